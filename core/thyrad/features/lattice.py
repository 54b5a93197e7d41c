"""Which of a region's pixels are neighbours.

The region lies in a flat array with an empty border, so that a direction is one offset, in 2D and 3D alike,
and no loop has to look out for an edge.
"""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from math import prod

import numpy as np
from numpy.typing import NDArray

from thyrad.errors import LimitError
from thyrad.features import matrices
from thyrad.features.counting import Counts, Places, flagged
from thyrad.features.kernel import kernel
from thyrad.features.matrices import Integers
from thyrad.features.settings import Norm

Steps = Integers  # one row for each direction, one column for each axis

MAX_NEIGHBOURS = 2**16 - 1


class Lattice:
    def __init__(
        self,
        inside: NDArray[np.bool_],
        spacing: tuple[float, ...],
        distances: tuple[int, ...],
        skipped_axis: int | None,
    ) -> None:
        self.spacing = spacing
        self.longest_run = max(inside.shape)
        self._inside = inside
        farthest = max(distances)
        reach = [max(1, min(farthest, size - 1)) for size in inside.shape]
        if skipped_axis is not None:
            reach[skipped_axis] = 0
        padded = bordered(inside, reach)
        # A skipped axis is laid out first, so that pixels side by side in memory are always neighbours.
        first_axis = skipped_axis or 0
        others = padded.shape[:first_axis] + padded.shape[first_axis + 1 :]
        spans = [prod(others[axis + 1 :]) for axis in range(len(others))]
        strides = np.array([*spans[:first_axis], prod(others), *spans[first_axis:]])
        self.occupied = (np.moveaxis(padded, first_axis, 0) if first_axis else padded).ravel()
        self.spans, self.where = _layout(padded.reshape(-1, *padded.shape[-2:]), strides)

        # To the neighbours at the chosen distances, one of each opposite pair.
        self.steps = _steps(tuple(reach), distances)
        self.offsets: Integers = self.steps.dot(strides)
        self.unit_steps = _steps(tuple(reach), (1,))
        self._unit_offsets: Integers = self.unit_steps.dot(strides)
        # From a line of pixels to each line that touches it, the earlier ones first.
        self.across: Integers = _across(tuple(reach), first_axis).dot(strides)

    @cached_property
    def neighbour_counts(self) -> Counts:
        return matrices.neighbour_sums(self.occupied.astype(np.uint16), self.offsets)

    @cached_property
    def run_directions(self) -> tuple[Steps, Integers]:
        """As steps and as offsets. PyRadiomics counts runs only where some line meets the region twice."""
        steps, offsets = self.unit_steps, self._unit_offsets
        paired = _have_pairs(self.occupied, self.where, offsets).tolist()
        if all(paired):
            return steps, offsets
        kept = [has_pair or self._meets_twice(step) for has_pair, step in zip(paired, steps, strict=True)]
        return steps[kept], offsets[kept]

    def makes_one_matrix(self, steps: Steps, norm: Norm | None) -> bool:
        """PyRadiomics drops empty matrices, unless there is only one. Some of its sums over that are 0."""
        return bool(norm or (np.abs(steps) < self._inside.shape).all(axis=1).sum() == 1)

    def _meets_twice(self, step: Integers) -> bool:
        points = np.argwhere(self._inside)
        line_starts = points - points[:, [np.flatnonzero(step)[0]]] * step
        return len(np.unique(line_starts, axis=0)) < len(points)


@kernel
def _layout(padded: NDArray[np.bool_], strides: Integers) -> tuple[Places, Places]:
    """The region's places in raster order: as spans of (first place, length), and one by one."""
    pixels = padded.ravel()
    total = 0
    for p in range(len(pixels)):
        total += pixels[p]
    where, n = np.empty(total + 1, np.uint32), np.uintp(0)
    for z in range(padded.shape[0]):
        for y in range(padded.shape[1]):
            line, step = z * strides[0] + y * strides[-2], strides[-1]
            for x in range(padded.shape[2]):
                where[n] = line + x * step
                n += np.uintp(padded[z, y, x])

    is_last = np.ones(total, np.uint8)
    for k in range(total - 1):
        is_last[k] = where[k + 1] != where[k] + 1
    lasts = flagged(is_last)
    spans, first = np.empty((len(lasts), 2), np.uint32), 0
    for span in range(len(lasts)):
        spans[span, 0], spans[span, 1] = where[first], lasts[span] + 1 - first
        first = lasts[span] + 1
    return spans, where[:total]


@kernel
def _have_pairs(occupied: NDArray[np.bool_], where: Places, offsets: Integers) -> NDArray[np.bool_]:
    found = np.zeros(len(offsets), np.bool_)
    for direction in range(len(offsets)):
        for p in where:
            if occupied[p + offsets[direction]]:
                found[direction] = True
                break
    return found


def bordered(region: NDArray[np.bool_], widths: Sequence[int]) -> NDArray[np.bool_]:
    sizes = list(zip(region.shape, widths, strict=True))
    padded = np.zeros([size + 2 * width for size, width in sizes], bool)
    padded[tuple(slice(width, width + size) for size, width in sizes)] = region
    return padded


@lru_cache
def _steps(reach: tuple[int, ...], distances: tuple[int, ...]) -> Steps:
    """One of each opposite pair of steps whose Chebyshev length is among the distances."""
    if prod(2 * far + 1 for far in reach) > MAX_NEIGHBOURS:
        raise LimitError(f"the setting distances reaches over more than {MAX_NEIGHBOURS:,} pixels")
    every = np.indices([2 * far + 1 for far in reach]).reshape(len(reach), -1).T - reach
    forward: Steps = every[len(every) // 2 + 1 :]
    return forward[np.isin(np.abs(forward).max(axis=1), distances)]


@lru_cache
def _across(reach: tuple[int, ...], first_axis: int) -> Steps:
    steps = _steps(reach, (1,))
    later = steps[steps[:, -2 if first_axis == len(reach) - 1 else -1] == 0]
    return np.concatenate([-later, later])
