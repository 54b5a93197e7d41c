"""Whether two objects with one UID hold the same thing, however each is encoded."""

import hashlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom import uid
from pydicom.datadict import keyword_dict

from thyrad.imaging import decode, limits
from thyrad.imaging.display import luma, renderer
from thyrad.imaging.elements import Elements, TooDeep, standard_vr
from thyrad.imaging.files import PIXEL_DATA
from thyrad.imaging.instance import Instance, ObjectKind

# Whose object it is, where its pixels lie and what they mean. A PACS may change the rest in passing.
_CONTENT = [
    keyword_dict[keyword]
    for keyword in """
        PatientID PatientName PatientBirthDate
        Rows Columns FrameOfReferenceUID ImagePositionPatient ImageOrientationPatient PixelSpacing
        SequenceOfUltrasoundRegions FrameTime FrameTimeVector
        RescaleSlope RescaleIntercept Units DecayCorrection PatientWeight
        RadiopharmaceuticalInformationSequence
        SegmentSequence SharedFunctionalGroupsSequence PerFrameFunctionalGroupsSequence
        StructureSetROISequence ROIContourSequence ContentSequence
    """.split()  # noqa: SIM905
]
_NUMERIC_VRS = ("DS", "IS", "US", "SS", "UL", "SL", "FL", "FD")
_LOSSY = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit, uid.JPEG2000, uid.HTJ2K)
_DECODERS_DIFFER_BY = 3  # grey levels, through rounding in the inverse transforms


def content_digest(instance: Instance) -> str:
    """Equal for a lossless transcoding; different for other pixels, geometry, regions or patient."""
    digest = hashlib.sha256(_description(instance).encode())
    for values in _pixels(instance):
        digest.update(np.ascontiguousarray(values, values.dtype.newbyteorder("<")).data)
    return digest.hexdigest()


def same_content(a: Instance, b: Instance) -> bool:
    """As comparing digests, but a lossy image also equals what another decoder made of it."""
    if _description(a) != _description(b):
        return False
    decompressed = (a.layout.syntax in _LOSSY) != (b.layout.syntax in _LOSSY)
    same = _nearly_equal if decompressed and a.kind is ObjectKind.ULTRASOUND else np.array_equal
    return all(same(x, y) for x, y in zip(_pixels(a), _pixels(b), strict=True))


def _nearly_equal(a: NDArray[np.uint8], b: NDArray[np.uint8]) -> bool:
    # Decoders also differ in how they restore chroma, which moves the brightness of clipped colours.
    difference = np.abs(luma(a).astype(np.int16) - luma(b))
    for picture in (a, b):
        if picture.ndim == 3:
            difference[np.ptp(picture, axis=2) > 8 * _DECODERS_DIFFER_BY] //= 16
    return bool(difference.max() <= _DECODERS_DIFFER_BY)


def _description(instance: Instance) -> str:
    header = instance.elements
    return repr((instance.kind.value, instance.frames, PIXEL_DATA in header, _values(header, _CONTENT)))


def _values(elements: Elements, tags: list[int], depth: int = 0) -> list[tuple[int, object]]:
    if depth > limits.MAX_NESTING:
        raise TooDeep
    values: list[tuple[int, object]] = []
    for tag in tags:
        vr = standard_vr(tag) or "UN"
        value: object = None  # private and bulk elements don't survive every transcoding
        if vr == "SQ":
            value = [_values(item, sorted(item.spans), depth + 1) for item in elements.items(tag)]
        elif vr in _NUMERIC_VRS:
            value = elements.numbers(tag)
        elif vr[0] != "O" and vr not in ("UN", "AT", "US or SS"):
            value = elements.text(tag).rstrip("^=")
        if value:
            values.append((tag, value))
    return values


def _pixels(instance: Instance) -> Iterator[NDArray[Any]]:
    if PIXEL_DATA not in instance.elements:
        return iter(())
    if instance.kind is ObjectKind.ULTRASOUND:
        return map(renderer(instance), decode.frames(instance))
    return (frame.values for frame in decode.frames(instance))
