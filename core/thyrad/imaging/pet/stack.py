"""The slices of a PET series in order, and whether those round a lesion are all here."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from thyrad.errors import InputError
from thyrad.imaging import decode, limits
from thyrad.imaging.attributes import frame_headers
from thyrad.imaging.elements import Elements, title
from thyrad.imaging.geometry import Grid
from thyrad.imaging.instance import Instance
from thyrad.imaging.regions.region import Waiting

_SAME_PLACE_MM = 0.05
_EVEN = 0.1  # of a step, by which rounded positions may stray


@dataclass(frozen=True, eq=False)
class Slice:
    instance: Instance
    index: int  # of the frame
    position_mm: tuple[float, ...]
    frame_header: Elements | None = None

    @property
    def header(self) -> Elements:
        """A single-frame image is opened only now."""
        return self.frame_header or self.instance.elements

    @property
    def grid(self) -> Grid:
        grid = Grid.of(self.header)
        if grid is None:
            raise InputError("a slice of its PET series has no Image Orientation or Pixel Spacing")
        return grid


@dataclass(frozen=True, eq=False)
class Slab:
    """Evenly spaced slices on one grid, whose origin is that of the first."""

    slices: Sequence[Slice]
    first: int  # its place in the stack
    grid: Grid
    step_mm: float
    shape: tuple[int, int, int]


class Stack:
    def __init__(self, instances: Sequence[Instance]) -> None:
        self.series_uid = instances[0].series_uid
        slices = [each for instance in instances for each in _slices(instance)]
        if any(len(each.position_mm) != 3 for each in slices):
            raise InputError(f"a slice of its PET series has no {title('ImagePositionPatient')}")
        self.grid = slices[0].grid
        heights_mm = np.array([each.position_mm for each in slices]) @ self.grid.normal
        order = np.argsort(heights_mm, kind="stable")
        self.slices = [slices[index] for index in order]
        self._heights_mm = heights_mm[order]
        self._expected = slices[0].header.integer("NumberOfSlices")
        self.has_all = instances[0].frames > 1 or 0 < self._expected <= len(slices)

    def slab(self, low_mm: float, high_mm: float, margin_mm: float, *, more_named: bool) -> Slab:
        """The slices through a lesion that lies between two heights along the normal, and a margin more."""
        heights = self._heights_mm
        # The first slice at or past each end of the margin is included, which shows any gap across that end.
        first = max(int(np.searchsorted(heights, low_mm - margin_mm + _SAME_PLACE_MM)) - 1, 0)
        last = min(int(np.searchsorted(heights, high_mm + margin_mm - _SAME_PLACE_MM)), len(heights) - 1)
        for end, beyond_mm in ((0, heights[0] - low_mm), (-1, high_mm - heights[-1])):
            if beyond_mm > _SAME_PLACE_MM - margin_mm and self._may_continue(end, beyond_mm, more_named):
                raise self._incomplete(f"the slices beyond {heights[end]:.1f} mm")
        slices = self.slices[first : last + 1]
        step_mm = self._step_mm(slices, heights[first : last + 1])
        grid, (rows, columns) = slices[0].grid, decode.frame_shape(slices[0].instance)
        limits.check(len(slices) * rows * columns, limits.MAX_VOXELS, "voxels in the PET slices")
        slab = Slab(slices, first, grid, step_mm, (len(slices), rows, columns))
        _check_aligned(slab)
        return slab

    def _may_continue(self, end: int, lesion_beyond_mm: float, more_named: bool) -> bool:
        """Whether more slices may yet come past this end. Without a count, only the region can say so."""
        header = self.slices[end].header
        is_outermost = header.integer("ImageIndex", -1) in (1, self._expected) and len(self.slices) > 1
        if self.has_all or is_outermost:
            return False
        overhangs = lesion_beyond_mm > (header.number("SliceThickness") or 0) / 2 + _SAME_PLACE_MM
        return self._expected > 0 or more_named or overhangs

    def _step_mm(self, slices: Sequence[Slice], heights_mm: NDArray[np.float64]) -> float:
        steps = np.diff(heights_mm)
        if not len(steps):
            raise self._incomplete("the slices on either side")
        if steps.min() < _SAME_PLACE_MM:
            raise InputError(f"two PET slices lie at one position, {heights_mm[steps.argmin()]:.1f} mm")
        # Every other slice, on its own, would look even: the slices' numbers and thickness give it away.
        header = slices[0].header
        numbers = np.array([each.header.integer("ImageIndex") for each in slices])
        stated_mm = abs(header.number("SpacingBetweenSlices") or header.number("SliceThickness") or math.inf)
        gaps = steps > (1 + _EVEN) * steps.min()
        if not self.has_all:
            gaps |= np.abs(np.diff(numbers)) > 1 if numbers.all() else steps > 1.9 * stated_mm
        if gaps.any():
            below, above = heights_mm[gaps.argmax() :][:2]
            raise self._incomplete(f"the slices between {below:.1f} and {above:.1f} mm")
        return float(steps.mean())

    def _incomplete(self, what: str) -> InputError:
        if self.has_all:
            return InputError(f"its PET series has a gap or is unevenly spaced: it is missing {what}")
        return Waiting(f"its PET series is missing {what}")


def _slices(instance: Instance) -> list[Slice]:
    if instance.position and instance.frames == 1:
        return [Slice(instance, 0, instance.position)]
    return [
        Slice(instance, index, header.numbers("ImagePositionPatient"), header)
        for index, header in enumerate(frame_headers(instance))
    ]


def _check_aligned(slab: Slab) -> None:
    first = slab.slices[0].header
    offsets = slab.grid.to_indices(np.array([each.position_mm for each in slab.slices]))[:, 1:]
    for keyword in ("ImageOrientationPatient", "PixelSpacing"):
        values = {each.header.numbers(keyword) for each in slab.slices}
        expected = first.numbers(keyword)
        if any(
            len(value) != len(expected) or not np.allclose(value, expected, atol=1e-3) for value in values
        ):
            raise InputError(f"the slices of its PET series differ in {title(keyword)}")
    if np.abs(offsets).max() > _EVEN:
        raise InputError("the slices of its PET series are not stacked squarely")
