"""The whole service against the baseline in benchmarks/baseline: latency, studies an hour, and memory.

Both run one model that needs all 1,125 (PET: 960) features, and nothing else; thyrad's key images are off.
DCMTK's `storescu` sends each study over one association, and its `storescp` stands for the PACS. Latency
runs from the end of `storescu` to the time at which the report's file was written. The two take turns, and
the first study of each kind warms them. Ultrasound is TN5000's whole images with an ellipse in each box; PET
is the 545-slice head-and-neck series with one of its lesions. Throughput has four senders and two workers.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from benchmarks import studies
from tests.support.outside import ROOT, program
from tests.support.packages import register
from tests.support.servers import HOST, Server, Thyrad, children, memory_mb, wait_for
from thyrad.registry import discover

NO_DELAY = os.environ | {"TCP_NODELAY": "1"}


class Pacs(Server):
    def spawn(self):
        self.launch(program("storescp"), "--fork", "+B", "-od", self.folder, self.port, env=NO_DELAY)

    def reports(self):
        return [entry for entry in os.scandir(self.folder) if entry.name.startswith("SR")]

    def time_of_last(self, count, every_s):
        """Wait for so many reports, and clear them away."""
        wait_for(lambda: len(self.reports()) >= count, every_s=every_s, timeout_s=600)
        time.sleep(0.1)
        assert len(self.reports()) == count, "a study was reported twice"
        written = max(entry.stat().st_mtime for entry in self.reports())
        for entry in self.reports():
            Path(entry).unlink()
        return written


class Baseline(Server):
    def __init__(self, folder, pacs):
        super().__init__(folder)
        self.pacs = pacs

    def spawn(self):
        arguments = self.port, self.pacs.port, self.folder, 2
        self.launch(sys.executable, "-m", "benchmarks.baseline.service", *arguments, cwd=ROOT)


def thyrad_with_the_same_model(folder, pacs, **settings):
    package = register(folder / "package", all_features="benchmarks.baseline.plugin:AllFeatures")
    return Thyrad(
        folder,
        environment={"PYTHONPATH": os.pathsep.join(map(str, (package, ROOT)))},
        pacs=f"PACS@{HOST}:{pacs.port}",
        disabled_plugins=[plugin.name for plugin in discover().plugins],
        key_images=False,
        **settings,
    )


def send(paths, service):
    subprocess.run([program("storescu"), "-R", HOST, str(service.port), *paths], check=True, env=NO_DELAY)


def latency_s(paths, service, pacs):
    send(paths, service)
    sent = time.time()
    return pacs.time_of_last(1, every_s=0.02) - sent


def an_hour(batch, service, pacs):
    started = time.time()
    with ThreadPoolExecutor(4) as senders:
        list(senders.map(lambda paths: send(paths, service), batch))
    return 3600 * len(batch) / (pacs.time_of_last(len(batch), every_s=0.25) - started)


def compare_latency(title, batch, thyrad, baseline, pacs):
    pairs = [[latency_s(paths, service, pacs) for service in (thyrad, baseline)] for paths in batch][1:]
    ours, theirs = (1000 * statistics.median(column) for column in zip(*pairs, strict=True))
    print(f"{title}: thyrad {ours:.0f} ms, baseline {theirs:.0f} ms: {theirs / ours:.1f} times")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=120, help="for throughput")
    count = parser.parse_args().studies
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        pacs = stack.enter_context(Pacs(folder / "pacs"))
        ultrasound = studies.ultrasound(21 + count, folder / "ultrasound")
        single, batch = ultrasound[:21], ultrasound[21:]
        with (
            thyrad_with_the_same_model(folder / "thyrad", pacs, workers=2) as thyrad,
            Baseline(folder / "baseline", pacs) as baseline,
        ):
            compare_latency("Ultrasound to report", single, thyrad, baseline, pacs)
            ours, theirs = (an_hour(batch, service, pacs) for service in (thyrad, baseline))
            print(f"Studies an hour: thyrad {ours:,.0f}, baseline {theirs:,.0f}: {ours / theirs:.1f} times")
            compare_latency(
                "Whole-body PET to report", studies.pet(5, folder / "pet"), thyrad, baseline, pacs
            )
            worker = max(memory_mb(pid, "VmHWM") for pid in children(*thyrad.pids("worker")))
            listener = memory_mb(*thyrad.pids("listener"), "VmHWM")
            print(f"Peak memory: worker {worker:.0f} MB, listener {listener:.0f} MB")


if __name__ == "__main__":
    main()
