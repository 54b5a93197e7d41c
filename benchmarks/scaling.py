"""Studies an hour from one worker and from two, fed from the queue.

The listener first takes in the same full-size phantom studies for each run, with no worker running. The rate
is that between the first report and the last. Key images are made, and nothing is sent.
"""

import argparse
import tempfile
from pathlib import Path

from sqlalchemy import func, select

from tests.support.sending import storescu
from tests.support.servers import Thyrad, backend, cpu_s
from thyrad_service.demo import dicom, phantoms
from thyrad_service.store.tables import JobRow, ReportRow


def write_studies(count, folder):
    pictures = [phantoms.bmode(phantoms.Lesion(size_mm=10 + 3 * n), n, spacing_mm=0.07) for n in range(7)]
    for number in range(count):
        drawn = pictures[number % len(pictures)]
        image = dicom.ultrasound(dicom.Exam(), drawn.pixels, drawn.spacing_mm)
        yield from dicom.save([image, dicom.segmentation(image, dicom.Segment(drawn.mask))], folder)


def per_hour(folder, paths, workers, *, scaled):
    with (
        backend(folder, scaled=scaled) as (urls, _),
        Thyrad(folder / "listener", roles=["listener"], **urls) as listener,
    ):
        storescu(listener.port, *paths).check_returncode()
        listener.wait_for(
            lambda: listener.count(JobRow, woken_at=None) == len(listener.store.spool.unindexed()) == 0
        )
        with Thyrad(folder / "workers", roles=["worker"], **listener.values | {"workers": workers}) as pool:
            listener.wait_for(listener.is_at_rest, timeout_s=3600, every_s=0.5)
            cpu_ms = 1000 * sum(map(cpu_s, pool.pool()))
        with listener.store.read() as db:
            made = ReportRow.created_at
            count, first, last = db.execute(select(func.count(), func.min(made), func.max(made))).one()
        assert count == len(paths) // 2
        return 3600 * (count - 1) / (last - first).total_seconds(), cpu_ms / count


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=120)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        paths = list(write_studies(arguments.studies, Path(folder)))
        for name in ("embedded", "scaled"):
            (one, cpu_ms), (two, _) = (
                per_hour(Path(folder, f"{name}{workers}"), paths, workers, scaled=name == "scaled")
                for workers in (1, 2)
            )
            print(
                f"{name}: {one:,.0f} an hour from one worker ({cpu_ms:.0f} ms CPU each), "
                f"{two:,.0f} from two: {two / one:.2f} times"
            )


if __name__ == "__main__":
    main()
