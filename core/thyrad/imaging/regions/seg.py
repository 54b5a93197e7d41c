"""Segmentation objects: binary, fractional and label-map (PS3.3 A.51)."""

import functools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thyrad.errors import InputError
from thyrad.imaging import decode, limits
from thyrad.imaging.attributes import ANATOMY, codes, frame_headers, references, written_at
from thyrad.imaging.elements import Elements
from thyrad.imaging.geometry import Grid
from thyrad.imaging.instance import Instance
from thyrad.imaging.regions.region import Bitmap, Region
from thyrad.imaging.shapes import Mask, bounds


def read_seg(seg: Instance) -> list[Region]:
    header = seg.elements
    segments = header.items("SegmentSequence")
    limits.check(len(segments), limits.MAX_SEGMENTS, "segments")
    numbers = [segment.integer("SegmentNumber", place) for place, segment in enumerate(segments, 1)]
    if not numbers or len(set(numbers)) < len(numbers):
        raise InputError("its segments are not described, or two have the same number")
    frames = _Frames(seg, numbers)
    series = header.items("ReferencedSeriesSequence")
    named = [reference for item in series for reference in references(item, "ReferencedInstanceSequence")]
    return [
        Region(
            key=f"{seg.sop_instance_uid}:{number}",
            label=segment.text("SegmentLabel") or f"Segment {number}",
            pieces=functools.partial(frames.bitmaps, number),
            description=segment.text("SegmentDescription"),
            tracking_uid=segment.text("TrackingUID"),
            tracking_id=segment.text("TrackingID"),
            codes=codes(segment, "SegmentedPropertyTypeCodeSequence", *ANATOMY),
            time=written_at(header),
            source=seg,
            segment_number=number,
            frame_of_reference_uid=seg.frame_of_reference_uid,
            series_uids=tuple(item.text("SeriesInstanceUID") for item in series),
            references=frames.source_images or tuple(named),
        )
        for number, segment in zip(numbers, segments, strict=True)
        if not frames.is_background(number)
    ]


class _Frames:
    """The frames of one SEG, which its segments share."""

    def __init__(self, seg: Instance, numbers: list[int]) -> None:
        self._seg = seg
        self._numbers = numbers
        self._type = seg.elements.text("SegmentationType")
        self.source_images = references(seg.elements, "SourceImageSequence")

    def is_background(self, number: int) -> bool:
        return self._type == "LABELMAP" and number in (0, self._seg.elements.number("PixelPaddingValue"))

    def bitmaps(self, number: int) -> list[Bitmap]:
        indices = (self._by_label if self._type == "LABELMAP" else self._by_segment)[number]
        found, voxels = [], 0
        for index, frame in zip(indices, self._decode(indices), strict=True):
            mask = self._mask(frame.values, number)
            if mask.any():
                found.append(self._bitmap(mask, self._headers[index]))
                voxels += found[-1].cropped.size
                limits.check(voxels, limits.MAX_VOXELS, "voxels in one segment")
        return found

    def _decode(self, indices: Sequence[int]) -> Iterator[decode.Frame]:
        pixels = len(indices) * math.prod(decode.frame_shape(self._seg))
        limits.check(pixels, limits.MAX_SEGMENT_PIXELS, "pixels in the frames of one segment")
        return decode.frames(self._seg, indices)

    def _mask(self, values: NDArray[Any], number: int) -> Mask:
        if values.ndim != 2:
            raise InputError("its pixels are colours, not segments")
        if self._type == "LABELMAP":
            return np.asarray(values == number)
        if self._type == "FRACTIONAL":
            return values >= max(self._seg.elements.integer("MaximumFractionalValue", 255), 1) / 2
        return np.asarray(values != 0)

    def _bitmap(self, mask: Mask, header: Elements) -> Bitmap:
        box = bounds(mask)
        derivations = header.items("DerivationImageSequence")
        return Bitmap(
            references=tuple(ref for item in derivations for ref in references(item, "SourceImageSequence")),
            cropped=mask[box].copy(),
            box=box,
            shape=(mask.shape[0], mask.shape[1]),
            grid=Grid.of(header),
            spacing_mm=abs(header.number("SpacingBetweenSlices") or 0) or None,
            thickness_mm=abs(header.number("SliceThickness") or 0) or None,
        )

    @functools.cached_property
    def _headers(self) -> list[Elements]:
        return list(frame_headers(self._seg))

    @functools.cached_property
    def _by_label(self) -> dict[int, list[int]]:
        indices = defaultdict(list)
        for index, frame in enumerate(self._decode(range(self._seg.frames))):
            for label in np.unique(frame.values[frame.values != 0]).tolist():
                indices[label].append(index)
        return indices

    @functools.cached_property
    def _by_segment(self) -> dict[int, list[int]]:
        only = self._numbers[0] if len(self._numbers) == 1 else -1
        indices = defaultdict(list)
        for index, header in enumerate(self._headers):
            indices[header.integer("ReferencedSegmentNumber", only)].append(index)
        if not set(indices) <= set(self._numbers):
            raise InputError("one of its frames belongs to no segment that it describes")
        return indices
