"""`thyrad train ptc_subtype` on a two-view cohort, from DICOM and a spreadsheet to the report.

    python -m benchmarks.training [--nodules 500] [--keep FOLDER]

The target is five minutes for 500 nodules on two cores; the default is a shorter run. Each nodule is a
phantom with a B-mode and a colour Doppler image at 0.1 mm, and a SEG on each; the outcomes overlap in their
looks, and one nodule in ten has a second reader's outlines. Drawing them and compiling the feature engine
are not timed. The whole command is, as a process with an empty cache: reading, 2,250 features a nodule,
nine candidates cross-validated, and the report. It is then run again, to time what the cache leaves.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from tests.support.training import outline_again
from thyrad import features
from thyrad_service.demo.training_cohorts import DESIGNS, write_cohort
from thyrad_service.processes import cores

TARGET_NODULES, TARGET_S = 500, 300
OVERLAPPING = {"Benign": (0.35, 0.3), "FV-PTC": (0.5, 0.6), "Classical PTC": (0.65, 0.3)}


def cpu_s():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed(title, command, data_dir):
    started, spent = time.perf_counter(), cpu_s()
    environment = os.environ | {"THYRAD_DATA_DIR": str(data_dir)}
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True)
    wall_s, result = time.perf_counter() - started, json.loads(done.stdout)
    print(
        f"{title}: {wall_s:.0f} s, {cpu_s() - spent:.0f} CPU s, on {cores()} cores; {result['nodules']} "
        f"nodules; {result['description']}, test AUC {result['auc']:.3f}"
    )
    return wall_s


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--nodules", type=int, default=120)
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the report")
    arguments = parser.parse_args()
    design = replace(DESIGNS["ptc_subtype"], patients=arguments.nodules, outcomes=OVERLAPPING, spacing_mm=0.1)
    features.warm()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        studies, table = write_cohort(design, folder)
        outline_again(sorted(studies.iterdir())[::10], folder / "second")
        command = [sys.executable, "-m", "thyrad_service", "train", design.plugin, studies, "--facts", table]
        command += ["--second-reader", folder / "second", "--out", arguments.keep or folder, "--json"]
        wall_s = timed("First run", command, folder / "data")
        timed("From the cache", command, folder / "data")
    if arguments.nodules == TARGET_NODULES:
        print(f"The first run took {wall_s / TARGET_S:.2f} of the {TARGET_S} s allowed.")


if __name__ == "__main__":
    main()
