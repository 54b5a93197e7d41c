"""The parts of a frame that show tissue, and their scale (PS3.3 C.8.5.5)."""

import math
from dataclasses import dataclass

import numpy as np

from thyrad.imaging.elements import Elements
from thyrad.imaging.shapes import Mask, lengths, whole

_TWO_DIMENSIONAL = 1  # Region Spatial Format
_TISSUE, _COLOUR_FLOW = 1, 2  # Region Data Type
_CENTIMETRES = 3  # Physical Units
_OVERHANG = 0.02  # of the frame: scanners write regions that end a few pixels past its edge
_HELD = 0.9  # the share of a nodule that must lie in a pane
_SMALLEST_SIDE = 8  # pixels; a smaller region is a placeholder
_SPACINGS_MM = (0.002, 1.0)  # exclusive. No probe gives others, and 1 is what converters write for "unknown"


@dataclass(frozen=True, eq=False)
class Pane:
    box: tuple[slice, slice]
    spacing_mm: tuple[float, float] | None  # between rows, and between columns
    why_uncalibrated: str = ""
    colour_flow: bool = False

    @property
    def area(self) -> int:
        return math.prod(lengths(self.box))

    def share_of(self, mask: Mask) -> float:
        return np.count_nonzero(mask[self.box]) / np.count_nonzero(mask)

    def overlap(self, other: "Pane") -> float:
        """The share of the smaller of two panes that lies in the larger."""
        sides = (
            min(a.stop, b.stop) - max(a.start, b.start) for a, b in zip(self.box, other.box, strict=True)
        )
        return math.prod(max(int(side), 0) for side in sides) / min(self.area, other.area)


class Panes:
    """The two-dimensional regions that a header declares."""

    def __init__(self, header: Elements, shape: tuple[int, int]) -> None:
        self._header, self._shape = header, shape
        self._fit = True
        declared = [self._pane(item) for item in header.items("SequenceOfUltrasoundRegions")]
        self.all = [pane for pane in declared if pane] if self._fit else []

    def holding(self, mask: Mask) -> Pane:
        """The pane of a nodule, or else the whole frame."""
        holders = [pane for pane in self.all if pane.share_of(mask) >= _HELD]
        if not holders:
            return self._whole_frame()
        # A colour box lies within its picture, at the same scale. A zoomed inset lies on top of it.
        holders.sort(key=lambda pane: (pane.spacing_mm is None, pane.colour_flow, pane.area))
        best = holders[0]
        for other in holders[1:]:
            if other.spacing_mm and other.area == best.area and not _same_scale(best, other):
                return Pane(best.box, None, "two ultrasound regions hold the nodule, at different scales")
        return (
            best
            if best.spacing_mm or any(pane.spacing_mm for pane in self.all)
            else self._by_pixel_spacing(best.box)
        )

    def side_by_side(self) -> list[Pane]:
        """The calibrated pictures of tissue that overlap no other."""
        tissue = [pane for pane in self.all if pane.spacing_mm and not pane.colour_flow]
        return [a for a in tissue if all(a is b or a.overlap(b) < 1 - _HELD for b in tissue)]

    def twin_of(self, pane: Pane) -> Pane | None:
        """The other half of a dual display: as large, and at the same scale."""
        panes = self.side_by_side()
        twins = [
            other
            for other in panes
            if other is not pane
            and _same_scale(pane, other)
            and np.allclose(lengths(pane.box), lengths(other.box), rtol=_OVERHANG, atol=2)
        ]
        return twins[0] if pane in panes and len(twins) == 1 else None

    def _pane(self, item: Elements) -> Pane | None:
        data_type = item.integer("RegionDataType", _TISSUE)
        if (
            item.integer("RegionSpatialFormat", _TWO_DIMENSIONAL) != _TWO_DIMENSIONAL
            or data_type > _COLOUR_FLOW
        ):
            return None
        starts = item.integer("RegionLocationMinY0"), item.integer("RegionLocationMinX0")
        stops = item.integer("RegionLocationMaxY1") + 1, item.integer("RegionLocationMaxX1") + 1
        spacing_mm = None
        if all(item.integer(f"PhysicalUnits{axis}Direction") == _CENTIMETRES for axis in "YX"):
            spacing_mm = _plausible(
                tuple(10 * abs(item.number(f"PhysicalDelta{axis}") or 0) for axis in "YX")
            )
        if spacing_mm and any(
            stop > (1 + _OVERHANG) * n + 1 for stop, n in zip(stops, self._shape, strict=True)
        ):
            self._fit = False
        rows, columns = (
            slice(max(a, 0), min(b, n)) for a, b, n in zip(starts, stops, self._shape, strict=True)
        )
        if min(lengths((rows, columns))) < _SMALLEST_SIDE:
            return None
        why = "" if spacing_mm else "the ultrasound region that holds the nodule has no scale"
        return Pane((rows, columns), spacing_mm, why, data_type == _COLOUR_FLOW)

    def _whole_frame(self) -> Pane:
        rows, columns = whole(self._shape)
        if not self._fit:
            why = "the ultrasound regions do not fit the image, which has been resized or cropped"
        elif any(pane.spacing_mm for pane in self.all):
            why = "the nodule does not lie within one calibrated ultrasound region"
        else:
            return self._by_pixel_spacing((rows, columns))
        return Pane((rows, columns), None, why)

    def _by_pixel_spacing(self, box: tuple[slice, slice]) -> Pane:
        spacing_mm = _plausible(self._header.numbers("PixelSpacing"))
        return Pane(box, spacing_mm, "" if spacing_mm else "the image has no calibration")


def _plausible(spacing_mm: tuple[float, ...]) -> tuple[float, float] | None:
    low, high = _SPACINGS_MM
    usable = len(spacing_mm) == 2 and all(low < value < high for value in spacing_mm)
    return (spacing_mm[0], spacing_mm[1]) if usable else None


def _same_scale(a: Pane, b: Pane) -> bool:
    return bool(a.spacing_mm and b.spacing_mm and np.allclose(a.spacing_mm, b.spacing_mm, rtol=0.01))
