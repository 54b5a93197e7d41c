"""Whole commands, as a user runs them: the median of five runs, after one that fills the caches."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import studies
from tests.support.outside import data

ROW = "solid,hypoechoic,wider than tall,smooth,none,16"


def seconds(arguments, folder):
    command = [Path(sys.executable).with_name("thyrad"), *arguments]
    started = time.perf_counter()
    subprocess.run(
        command, check=True, capture_output=True, env=os.environ | {"THYRAD_DATA_DIR": str(folder)}
    )
    return time.perf_counter() - started


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        ultrasound = studies.ultrasound(100, folder / "ultrasound")
        table = folder / "facts.csv"
        table.write_text("composition,echogenicity,shape,margin,echogenic_foci,size_mm\n" + f"{ROW}\n" * 5000)
        commands = {
            "--help": ["--help"],
            "score, one ultrasound study": ["score", *ultrasound[0], "--out", folder / "out"],
            "score, 545 PET slices in a zip, 11 lesions": [
                "score",
                data("pet-head-neck/study.zip"),
                "--all-segments",
            ],
            "score, 100 ultrasound studies": ["score", folder / "ultrasound", "--json"],
            "score, a table of 5,000 nodules": ["score", "--facts", table, "--json"],
        }
        for title, arguments in commands.items():
            times = [seconds(arguments, folder / "data") for _ in range(6)][1:]
            print(f"thyrad {title}: {statistics.median(times):.2f} s")


if __name__ == "__main__":
    main()
