"""DICOM objects for the tests of `thyrad.imaging`, and ways to bend them as scanners and tools do."""

import copy
import io
import subprocess

import numpy as np
import pydicom
from pydicom import Dataset
from pydicom.encaps import encapsulate
from pydicom.pixels import pack_bits

from tests.support.outside import program
from thyrad.imaging import Instance, read_study
from thyrad_service.demo import dicom

SHAPE = (120, 160)


def encoded(dataset):
    file = io.BytesIO()
    pydicom.dcmwrite(file, dataset, enforce_file_format=True)
    return file.getvalue()


def instance(thing):
    if isinstance(thing, Instance):
        return thing
    return Instance.from_bytes(thing if isinstance(thing, bytes) else encoded(thing))


def read(*objects, **options):
    return read_study(map(instance, objects), **options)


def view_of(*objects, **options):
    study = read(*objects, **options)
    assert study.skipped == ()
    (nodule,) = study.nodules
    (view,) = nodule.views
    return view


def skip_of(*objects, **options):
    study = read(*objects, **options)
    assert study.nodules == ()
    (skipped,) = study.skipped
    return skipped


def item(**values):
    return changed(Dataset(), **values)


def changed(dataset, **values):
    """Set attributes in place; None removes one."""
    for keyword, value in values.items():
        if value is None:
            dataset.pop(keyword, None)
        else:
            setattr(dataset, keyword, value)
    return dataset


def speckle(shape=SHAPE, seed=0):
    return np.random.default_rng(seed).integers(40, 160, shape, dtype=np.uint8)


def oval(centre=(60, 80), radii=(15, 25), shape=SHAPE):
    axes = np.ogrid[tuple(slice(length) for length in shape)]
    return sum(((axis - at) / radius) ** 2 for axis, at, radius in zip(axes, centre, radii, strict=True)) <= 1


def image(pixels=None, spacing_mm=0.1, exam=None, **attributes):
    pixels = speckle() if pixels is None else pixels
    return changed(dicom.ultrasound(exam or dicom.Exam(study_uid="1.2.3"), pixels, spacing_mm), **attributes)


def clip(frames, **attributes):
    frames = np.asarray(frames, np.uint8)
    made = changed(image(frames[0]), NumberOfFrames=len(frames), FrameTime=500, PixelData=frames.tobytes())
    return changed(made, SOPClassUID=pydicom.uid.UltrasoundMultiFrameImageStorage, **attributes)


def seg(source, mask=None, *, frame=1, **segment):
    return dicom.segmentation(source, dicom.Segment(oval() if mask is None else mask, **segment), frame=frame)


def region(left, top, right, bottom, spacing_mm=0.1, **attributes):
    made = item(
        RegionSpatialFormat=1,
        RegionDataType=1,
        RegionFlags=0,
        RegionLocationMinX0=left,
        RegionLocationMinY0=top,
        RegionLocationMaxX1=right,
        RegionLocationMaxY1=bottom,
        PhysicalUnitsXDirection=3,
        PhysicalUnitsYDirection=3,
        PhysicalDeltaX=spacing_mm / 10,
        PhysicalDeltaY=spacing_mm / 10,
    )
    return changed(made, **attributes)


def pet(suv, spacing_mm=(4.0, 3.0, 2.0), **attributes):
    slices = dicom.pet_series(dicom.Exam(study_uid="1.2.3"), np.asarray(suv, float), spacing_mm)
    return [changed(each, **attributes) for each in slices]


def seg_on_grid(template, volume, origin_mm, steps_mm, order=None):
    """A SEG with no image references, whose (frame, row, column) axes take these steps in the patient."""
    made = copy.deepcopy(template)
    steps_mm = np.asarray(steps_mm, float)
    lengths = np.linalg.norm(steps_mm, axis=1)
    order = range(len(volume)) if order is None else order
    made.SharedFunctionalGroupsSequence = [
        item(
            PixelMeasuresSequence=[
                item(PixelSpacing=_decimals(lengths[1:]), SpacingBetweenSlices=f"{lengths[0]:.6f}")
            ],
            PlaneOrientationSequence=[
                item(
                    ImageOrientationPatient=_decimals([*steps_mm[2] / lengths[2], *steps_mm[1] / lengths[1]])
                )
            ],
            SegmentIdentificationSequence=[item(ReferencedSegmentNumber=1)],
        )
    ]
    made.PerFrameFunctionalGroupsSequence = [
        item(PlanePositionSequence=[item(ImagePositionPatient=_decimals(origin_mm + index * steps_mm[0]))])
        for index in order
    ]
    frames = np.ascontiguousarray(volume[list(order)], np.uint8)
    changed(made, NumberOfFrames=len(frames), Rows=frames.shape[1], Columns=frames.shape[2])
    return changed(made, PixelData=pack_bits(frames), ReferencedSeriesSequence=None)


def square(first, slice_index, low, high):
    x, y, _ = first.ImagePositionPatient
    corners = [(low, low), (high, low), (high, high), (low, high)]
    return [(x + 2 * (column - 0.5), y + 3 * (row - 0.5), 4.0 * slice_index) for column, row in corners]


def rtstruct(datasets, contours):
    made = changed(
        seg(datasets[0], np.ones((datasets[0].Rows, datasets[0].Columns), bool)),
        SOPClassUID="1.2.840.10008.5.1.4.1.1.481.3",
        PixelData=None,
    )
    items = [
        item(ContourGeometricType="CLOSED_PLANAR", ContourData=np.ravel(each).tolist()) for each in contours
    ]
    roi = item(
        ROINumber=7, ROIName="GTV thyroid left", ReferencedFrameOfReferenceUID=datasets[0].FrameOfReferenceUID
    )
    return changed(
        made,
        StructureSetROISequence=[roi],
        ROIContourSequence=[item(ReferencedROINumber=7, ContourSequence=items)],
    )


def _decimals(values):
    return [f"{value:.6f}" for value in values]


def compressed(picture, syntax, frames):
    picture.file_meta.TransferSyntaxUID = syntax
    return changed(picture, PixelData=encapsulate(frames))


def transcoded(dataset, folder, tool, *options):
    """The object as one of DCMTK's tools writes it again."""
    before, after = folder / "before.dcm", folder / "after.dcm"
    before.write_bytes(dataset if isinstance(dataset, bytes) else encoded(dataset))
    subprocess.run([program(tool), *options, before, after], check=True, capture_output=True)
    return after.read_bytes()
