"""Which of a region's pixels are neighbours.

The region lies in a flat array with an empty border, so that a direction is one offset, in 2D and 3D alike,
and no loop has to look out for an edge.
"""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from thyrad.errors import LimitError
from thyrad.features import matrices
from thyrad.features.matrices import Counts, Integers, Places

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
        self._directions = _directions(padded.shape, tuple(reach), distances, first_axis)
        self.steps, self.offsets, self.neighbours, self.across = self._directions[:4]
        self.where: Places  # in raster order
        if first_axis:
            self.occupied = np.moveaxis(padded, first_axis, 0).ravel()
            self.where = (np.argwhere(padded) @ self._directions.strides).astype(np.uint32)
        else:
            self.occupied = padded.ravel()
            self.where = self.occupied.nonzero()[0].astype(np.uint32)

    @cached_property
    def neighbour_counts(self) -> Counts:
        return matrices.neighbour_sums(self.occupied.astype(np.uint16), self.neighbours)

    @cached_property
    def run_directions(self) -> tuple[Steps, Integers]:
        """As steps and as offsets. PyRadiomics counts runs only where some line meets the region twice."""
        steps, offsets = self._directions.unit_steps, self._directions.unit_offsets
        kept = self.occupied[self.where[len(self.where) // 2] + offsets]  # one pixel settles most directions
        for direction in (~kept).nonzero()[0]:
            offset = offsets[direction]
            has_pair = np.count_nonzero(self.occupied[offset:] & self.occupied[:-offset])
            kept[direction] = has_pair or self._meets_twice(steps[direction])
        return steps[kept], offsets[kept]

    def _meets_twice(self, step: Integers) -> bool:
        points = np.argwhere(self._inside)
        line_starts = points - points[:, [np.flatnonzero(step)[0]]] * step
        return len(np.unique(line_starts, axis=0)) < len(points)


class _Directions(NamedTuple):
    steps: Steps  # to the neighbours at the chosen distances, one of each opposite pair
    offsets: Integers  # the same in the flat array
    neighbours: Integers  # those offsets, both ways
    across: Integers  # from a line of pixels to each line that touches it
    unit_steps: Steps
    unit_offsets: Integers
    strides: Integers


def _directions(
    shape: tuple[int, ...], reach: tuple[int, ...], distances: tuple[int, ...], first_axis: int
) -> _Directions:
    others = shape[:first_axis] + shape[first_axis + 1 :]
    spans = [prod(others[axis + 1 :]) for axis in range(len(others))]
    strides = np.array([*spans[:first_axis], prod(others), *spans[first_axis:]])
    steps, unit_steps = _steps(reach, distances), _steps(reach, (1,))
    offsets, unit_offsets = steps @ strides, unit_steps @ strides
    across = unit_offsets[unit_steps[:, -2 if first_axis == len(shape) - 1 else -1] == 0]
    neighbours, across = np.concatenate([offsets, -offsets]), np.concatenate([across, -across])
    return _Directions(steps, offsets, neighbours, across, unit_steps, unit_offsets, strides)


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
