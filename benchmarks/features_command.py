"""`thyrad features` against a script round PyRadiomics: `python -m benchmarks.features_command`.

The studies are TN5000 `val` images, each wrapped as a DICOM image and a SEG. Both sides find the
files, read them, compute the 1,125 features on every core and write a CSV; the time is the wall's, from the
start of the process to its end, with numba's cache filled. The script is the one in this file.

PyRadiomics takes minutes over 1,000 studies. So by default it gets the first 100, and its time for those,
less its time for 2, is scaled up. `--full` gives it all of them.
"""

import argparse
import csv
import logging
import os
import subprocess
import sys
import tempfile
import time
from multiprocessing import Pool
from pathlib import Path

import pydicom
import SimpleITK as sitk

from thyrad.features import ULTRASOUND_1125


def script_row(folder):
    files = {dataset.Modality: dataset for dataset in map(pydicom.dcmread, folder.iterdir())}
    region = files["US"].SequenceOfUltrasoundRegions[0]
    pair = [sitk.GetImageFromArray(files[modality].pixel_array) for modality in ("US", "SEG")]
    for image in pair:
        image.SetSpacing((region.PhysicalDeltaX * 10, region.PhysicalDeltaY * 10))
    return {"study_uid": files["US"].StudyInstanceUID, **extractor.execute(*pair)}


def script(folder, count, out):
    from radiomics.featureextractor import RadiomicsFeatureExtractor

    global extractor
    logging.getLogger("radiomics").setLevel(logging.ERROR)
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
    extractor = RadiomicsFeatureExtractor(dict(ULTRASOUND_1125), additionalInfo=False)
    with Pool(len(os.sched_getaffinity(0))) as pool:
        rows = pool.map(script_row, [folder / str(number) for number in range(count)], chunksize=1)
    with out.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def seconds(*arguments):
    start = time.perf_counter()
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    subprocess.run([sys.executable, "-m", *map(str, arguments)], check=True, env=environment)
    return time.perf_counter() - start


def read_table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    names = [name for name in rows[0] if name.count("_") == 2 and not name.endswith("_uid")]
    return {row["study_uid"]: {name: float(row[name]) for name in names} for row in rows}


def compare(count, sample):
    # Imported here, so that the script does not pay for them.
    from benchmarks.studies import ultrasound
    from tests.support.radiomics import disagreements

    with tempfile.TemporaryDirectory() as temporary:
        studies, ours, theirs = (Path(temporary, name) for name in ("studies", "ours.csv", "theirs.csv"))
        ultrasound(count, studies)
        seconds("thyrad_service", "features", studies / "0", "--out", ours)
        ours_s = seconds("thyrad_service", "features", studies, "--out", ours)
        start_s = seconds("benchmarks.features_command", "--script", studies, 2, theirs)
        sample_s = seconds("benchmarks.features_command", "--script", studies, sample, theirs)
        found, expected = read_table(ours), read_table(theirs)
    assert len(found) == count
    wrong = sum(len(disagreements(found[uid], expected[uid])) for uid in expected)
    theirs_s = start_s + (sample_s - start_s) * (count - 2) / (sample - 2)
    scaled = f" (scaled from {sample_s:.1f} s for {sample})" if sample < count else ""
    print(
        f"thyrad features, {count:,} studies on {len(os.sched_getaffinity(0))} cores: thyrad {ours_s:.1f} s, "
        f"PyRadiomics {theirs_s:.1f} s{scaled}; ratio {theirs_s / ours_s:.1f}\n"
        f"    values more than 1e-6 apart: {wrong} in {len(expected):,} studies"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--full", action="store_true", help="give PyRadiomics every study")
    parser.add_argument("--script", nargs=3, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.script:
        folder, count, out = arguments.script
        script(Path(folder), int(count), Path(out))
    else:
        compare(arguments.studies, arguments.studies if arguments.full else min(100, arguments.studies))


if __name__ == "__main__":
    main()
