"""The feature engine against PyRadiomics and pictologics: `python -m benchmarks.features`.

One thread, CPU time, both sides warm. Each region goes to both in turn, as the same SimpleITK images, with
PyRadiomics' diagnostics off. Ours is the median of three runs. Every value is also compared.

- Ultrasound: 1,125 features of TN5000 `val` nodules on their whole images, as boxes and as ellipses. TN5000
  has no spacing, and it matters to the LoG's width and the gradient's grey levels, so half the nodules are
  measured in pixels and half at a typical 0.07 mm.
- PET: 960 features of the 11 head-and-neck lesions, each on the whole-body volume.
- pictologics, given `--pictologics PYTHON` (its own environment, on Python 3.12 or later): first-order and
  the five texture families on the unfiltered image, with no resampling. Shape is left out because its shape
  includes far more, and MCC because it has none. Its pipeline is the counterpart of `extract`, and both get
  the whole image, then just the region's bounding box. On the box, its bare functions are timed as well.
"""

import argparse
import json
import os
import tempfile
import time
from collections import defaultdict
from functools import partial
from pathlib import Path
from statistics import median
from subprocess import PIPE, Popen

import numpy as np
import SimpleITK as sitk
from scipy.ndimage import find_objects
from threadpoolctl import threadpool_limits

from tests.support.radiomics import boxed_nodules, disagreements, images, pet_lesions
from thyrad.features import PET_960, ULTRASOUND_1125, extract, extract_arrays

UNFILTERED = {**PET_960["featureClass"], "ngtdm": None}
del UNFILTERED["shape"]
# Unless told not to, pictologics compiles every kernel that it has on import, which takes minutes.
PEER_SETTINGS = {"NUMBA_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "PICTOLOGICS_DISABLE_WARMUP": "1"}


def timed(call, runs):
    """The median CPU time in milliseconds, and the result."""
    times = []
    for _ in range(runs):
        start = time.process_time()
        result = call()
        times.append(time.process_time() - start)
    return 1000 * median(times), result


def report(title, peer, ours_ms, theirs_ms):
    ratios = np.divide(theirs_ms, ours_ms)
    print(
        f"{title} ({len(ratios)}): thyrad {median(ours_ms):.2f} ms, {peer} {median(theirs_ms):.2f} ms; "
        f"ratio {median(ratios):.1f} in the median, {ratios.min():.1f} at least",
        flush=True,
    )


def against_pyradiomics(title, regions, params):
    ours_ms, theirs_ms, wrong = [], [], []
    for number, region in enumerate(regions):
        measure = partial(extract, *images(*region), params)
        if number == 0:
            measure(), measure(engine="pyradiomics")
        theirs, expected = timed(partial(measure, engine="pyradiomics"), 1)
        ours, found = timed(measure, 3)
        ours_ms.append(ours)
        theirs_ms.append(theirs)
        wrong += disagreements(found, expected).items()
    report(title, "PyRadiomics", ours_ms, theirs_ms)
    print(f"    values more than 1e-6 apart: {len(wrong)} of {len(found) * len(ours_ms):,}", *wrong[:5])


def against_pictologics(title, regions, bin_width, python):
    params = {"setting": {"binWidth": bin_width}, "featureClass": UNFILTERED}
    times = defaultdict(list)
    command = [python, Path(__file__).with_name("features_pictologics.py")]
    with (
        tempfile.TemporaryDirectory() as folder,
        Popen(command, stdin=PIPE, stdout=PIPE, text=True, env=os.environ | PEER_SETTINGS) as peer,
    ):
        for whole, whole_mask, spacing in regions:
            (box,) = find_objects(whole_mask.astype(np.uint8))
            for extent, window in (("whole image", ...), ("bounding box", box)):
                pixels, mask = whole[window].astype(np.float64), whole_mask[window].copy()
                np.savez(path := Path(folder, "region.npz"), pixels=pixels, mask=mask, bin_width=bin_width)
                print(json.dumps([str(path), window is box]), file=peer.stdin, flush=True)
                theirs = json.loads(peer.stdout.readline())
                ours = timed(partial(extract_arrays, pixels, mask, spacing, params), 7)[0]
                for way in theirs:
                    times[extent, way].append((ours, theirs[way]))
    for (extent, way), pairs in times.items():
        report(f"{title}, {extent}", f"pictologics' {way}", *zip(*pairs, strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--nodules", type=int, default=100, help="how many ultrasound nodules")
    parser.add_argument("--pictologics", metavar="PYTHON", default=os.environ.get("THYRAD_TEST_PICTOLOGICS"))
    arguments = parser.parse_args()
    threadpool_limits(1)
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)

    nodules = list(boxed_nodules(arguments.nodules, "val"))
    half = len(nodules) // 2
    in_pixels = [(*nodule, (1.0, 1.0)) for nodule in nodules[:half]]
    calibrated = [(*nodule, (0.07, 0.07)) for nodule in nodules[half:]]
    lesions = [(view.pixels, view.mask, view.spacing_mm) for view in pet_lesions()]
    against_pyradiomics("1,125 ultrasound features, in pixels", in_pixels, ULTRASOUND_1125)
    against_pyradiomics("1,125 ultrasound features, at 0.07 mm", calibrated, ULTRASOUND_1125)
    against_pyradiomics("960 PET features", lesions, PET_960)
    if arguments.pictologics:
        against_pictologics("Unfiltered ultrasound", in_pixels + calibrated, 25.0, arguments.pictologics)
        against_pictologics("Unfiltered PET", lesions, 0.25, arguments.pictologics)
    else:
        print("pictologics was not timed: give --pictologics PYTHON")


if __name__ == "__main__":
    main()
