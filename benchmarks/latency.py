"""From the close of the SEG's association to the report being in Orthanc.

Each study is new: a full-size phantom image, or a 300-slice PET, and then its SEG over an association of its
own. Orthanc's list of changes is read every 3 ms. The first study after the start is shown apart, and the
service is at rest before each.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import requests

from tests.support.sending import send, storescu
from tests.support.servers import Orthanc, Thyrad, backend, memory_mb, wait_for
from thyrad_service.demo import dicom, phantoms


def ultrasound(seed):
    drawn = phantoms.bmode(phantoms.Lesion(size_mm=10 + 3 * (seed % 7)), seed, spacing_mm=0.07)
    image = dicom.ultrasound(dicom.Exam(patient_id=dicom.new_uid()), drawn.pixels, drawn.spacing_mm)
    return [image], dicom.segmentation(image, dicom.Segment(drawn.mask))


def pet(seed):
    drawn = phantoms.pet(phantoms.Lesion(size_mm=20), seed)
    margins = [
        ((whole - part) // 2,) * 2 for whole, part in zip((300, 168, 168), drawn.mask.shape, strict=True)
    ]
    suv, mask = np.pad(drawn.pixels, margins, mode="edge"), np.pad(drawn.mask, margins)
    slices = dicom.pet_series(dicom.Exam(patient_id=dicom.new_uid()), suv, (drawn.spacing_mm,) * 3)
    return slices, dicom.segmentation(slices, dicom.Segment(mask))


def milliseconds(images, seg, thyrad, pacs, folder):
    storescu(thyrad.port, *dicom.save(images, folder)).check_returncode()
    thyrad.wait_for(thyrad.is_at_rest)
    with requests.Session() as session:
        changes = f"{pacs.url}/changes?since={max(session.get(f'{pacs.url}/changes?last').json()['Last'], 0)}"
        assert send(thyrad.port, seg) == [0]
        closed = time.perf_counter()
        wait_for(lambda: '"NewInstance"' in session.get(changes).text, every_s=0.003)
        taken = time.perf_counter() - closed
    thyrad.wait_for(thyrad.is_at_rest)
    assert len(pacs.reports(seg.StudyInstanceUID)) == 1
    return 1000 * taken


def measure(folder, counts, *, scaled):
    with (
        backend(folder, scaled=scaled) as (urls, _),
        Orthanc(folder / "orthanc") as pacs,
        Thyrad(folder / "thyrad", roles=["listener", "worker"], pacs=pacs.address, **urls) as thyrad,
    ):
        for make, count in counts.items():
            first, *rest = (milliseconds(*make(seed), thyrad, pacs, folder) for seed in range(count + 1))
            median = statistics.median(rest)
            print(f"  {make.__name__}: median {median:.0f} ms, slowest {max(rest):.0f}, first {first:.0f}")
        listener, worker = (memory_mb(pid, "VmHWM") for pid in (*thyrad.pids("listener"), *thyrad.pool()))
        print(f"  peak memory: listener {listener:.0f} MB, worker {worker:.0f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ultrasound", type=int, default=20)
    parser.add_argument("--pet", type=int, default=3)
    arguments = parser.parse_args()
    for name in ("embedded", "scaled"):
        print(name)
        with tempfile.TemporaryDirectory() as folder:
            measure(
                Path(folder), {ultrasound: arguments.ultrasound, pet: arguments.pet}, scaled=name == "scaled"
            )


if __name__ == "__main__":
    main()
