"""RT Structure Sets (PS3.3 A.19)."""

import functools

import numpy as np

from thyrad.errors import InputError
from thyrad.imaging import limits
from thyrad.imaging.attributes import ANATOMY, codes, references, written_at
from thyrad.imaging.elements import Elements
from thyrad.imaging.instance import Instance
from thyrad.imaging.regions.region import Contour, Region

_CLOSED = ("CLOSED_PLANAR", "CLOSEDPLANAR_XOR")


def read_rtstruct(rtstruct: Instance) -> list[Region]:
    header = rtstruct.elements
    structures = header.items("StructureSetROISequence")
    limits.check(len(structures), limits.MAX_SEGMENTS, "structures")
    numbers = [structure.integer("ROINumber") for structure in structures]
    if not numbers or len(set(numbers)) < len(numbers):
        raise InputError("it is truncated or incomplete: it lists no structures, or two with one number")
    if "ROIContourSequence" not in header:
        raise InputError("it is truncated or incomplete: it has no contours")
    contours, observations = (
        {item.integer("ReferencedROINumber"): item for item in header.items(sequence)}
        for sequence in ("ROIContourSequence", "RTROIObservationsSequence")
    )
    series = [
        item
        for frame in header.items("ReferencedFrameOfReferenceSequence")
        for study in frame.items("RTReferencedStudySequence")
        for item in study.items("RTReferencedSeriesSequence")
    ]
    named = tuple(reference for item in series for reference in references(item, "ContourImageSequence"))
    return [
        Region(
            key=f"{rtstruct.sop_instance_uid}:{number}",
            label=structure.text("ROIName") or f"ROI {number}",
            pieces=functools.partial(_contours, contours.get(number, header.empty())),
            description=structure.text("ROIDescription"),
            codes=codes(
                observations.get(number, header.empty()),
                "RTROIIdentificationCodeSequence",
                *ANATOMY,
            ),
            time=written_at(header),
            source=rtstruct,
            segment_number=number,
            frame_of_reference_uid=structure.text("ReferencedFrameOfReferenceUID")
            or rtstruct.frame_of_reference_uid,
            series_uids=tuple(item.text("SeriesInstanceUID") for item in series),
            references=named,
        )
        for number, structure in zip(numbers, structures, strict=True)
    ]


def _contours(structure: Elements) -> list[Contour]:
    items = [
        item for item in structure.items("ContourSequence") if item.text("ContourGeometricType") in _CLOSED
    ]
    points = sum(item.raw("ContourData").count(b"\\") + 1 for item in items) // 3
    limits.check(points, limits.MAX_OUTLINE_POINTS, "points in one structure")
    found = []
    for item in items:
        values = item.numbers("ContourData")
        if len(values) % 3:
            raise InputError("a contour's coordinates are not in threes")
        if len(values) >= 9:
            named = references(item, "ContourImageSequence")
            found.append(Contour(references=named, points=np.reshape(values, (-1, 3))))
    return found
