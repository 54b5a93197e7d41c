"""From DICOM files to calibrated pixels and masks: `thyrad.imaging` against pydicom and highdicom.

Both sides start from the same files, in the page cache, and end with the same masks, which is checked. The
baseline reads each file whole, stacks the PET and scales it to SUV; it measures and checks nothing.
Figures are medians of processor time on one thread, with the two sides run in turn.

    python -m benchmarks.reading
"""

import statistics
import tempfile
import time
import warnings
import zipfile
from collections.abc import Callable
from pathlib import Path

import highdicom as hd
import numpy as np
import pydicom
from numpy.typing import NDArray

from tests.support.outside import DATA
from thyrad.imaging import find_instances, read_study
from thyrad_service.demo import dicom, phantoms

Reader = Callable[[Path], list[int]]  # the number of pixels in each mask


def ours(folder: Path) -> list[int]:
    (instances,) = find_instances([folder]).studies.values()
    return [int(nodule.views[0].mask.sum()) for nodule in read_study(instances, all_segments=True).nodules]


def baseline(folder: Path) -> list[int]:
    datasets = [pydicom.dcmread(path) for path in folder.rglob("*.dcm")]
    (seg,) = (hd.seg.Segmentation.from_dataset(d, copy=False) for d in datasets if d.Modality == "SEG")
    images = [each for each in datasets if each.Modality in ("US", "PT")]
    pixels = _suv(images) if images[0].Modality == "PT" else images[0].pixel_array
    named = {uid for *_, uid in seg.get_source_image_uids()}
    masks = seg.get_pixels_by_source_instance(
        [each.SOPInstanceUID for each in images if each.SOPInstanceUID in named],
        ignore_spatial_locations=True,
    )
    assert masks.shape[1:3] == pixels.shape[-2:]
    return [np.count_nonzero(masks[..., index]) for index in range(masks.shape[-1])]


def _suv(slices: list[pydicom.Dataset]) -> NDArray[np.float64]:
    slices.sort(key=lambda each: float(each.ImagePositionPatient[2]))
    first, drug = slices[0], slices[0].RadiopharmaceuticalInformationSequence[0]
    start, injection = (
        int(t[:2]) * 3600 + int(t[2:4]) * 60 + float(t[4:])
        for t in (first.SeriesTime, drug.RadiopharmaceuticalStartTime)
    )
    dose_bq = drug.RadionuclideTotalDose * 0.5 ** ((start - injection) / drug.RadionuclideHalfLife)
    factor = 1000 * first.PatientWeight / dose_bq
    return np.stack([each.pixel_array * (each.RescaleSlope * factor) for each in slices])


def _milliseconds(read: Reader, folder: Path) -> float:
    start = time.process_time()
    read(folder)
    return 1000 * (time.process_time() - start)


def compare(name: str, folder: Path, rounds: int) -> None:
    assert sorted(ours(folder)) == sorted(baseline(folder))
    times = [(_milliseconds(ours, folder), _milliseconds(baseline, folder)) for _ in range(rounds)]
    ours_ms, baseline_ms = map(statistics.median, zip(*times, strict=True))
    print(f"{name:<44}{ours_ms:8.1f} ms{baseline_ms:9.1f} ms{baseline_ms / ours_ms:7.1f} times")


def main() -> None:
    warnings.simplefilter("ignore")
    print(f"{'':<44}{'thyrad':>11}{'baseline':>12}")
    with tempfile.TemporaryDirectory() as scratch:
        for spacing_mm in (0.06, 0.02):
            picture, folder = (
                phantoms.bmode(phantoms.Lesion(), 1, spacing_mm=spacing_mm),
                Path(scratch, str(spacing_mm)),
            )
            image = dicom.ultrasound(dicom.Exam(), picture.pixels, spacing_mm)
            dicom.save([image, dicom.segmentation(image, dicom.Segment(picture.mask))], folder)
            compare(f"Ultrasound, {image.Rows} by {image.Columns}", folder, rounds=30)
        with zipfile.ZipFile(DATA / "pet-head-neck" / "study.zip") as archive:
            archive.extractall(Path(scratch, "pet"))
        compare("PET, 545 slices and 11 segments", Path(scratch, "pet"), rounds=5)


if __name__ == "__main__":
    main()
