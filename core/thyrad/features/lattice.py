"""Which of a region's pixels are neighbours.

The region lies in a flat array with an empty border, so that a direction is one offset, in 2D and 3D alike,
and no loop has to look out for an edge.
"""

from functools import cached_property, lru_cache
from math import prod

import numpy as np
from numpy.typing import NDArray

from thyrad.errors import LimitError
from thyrad.features import matrices
from thyrad.features.matrices import Counts, Integers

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
        reach = tuple(
            0 if axis == skipped_axis else max(1, min(max(distances), size - 1))
            for axis, size in enumerate(inside.shape)
        )
        if prod(2 * far + 1 for far in reach) > MAX_NEIGHBOURS:
            raise LimitError(f"the setting distances reaches over more than {MAX_NEIGHBOURS} pixels")
        self.steps = _steps(reach, distances)  # to the neighbours at the chosen distances
        self._unit_steps = _steps(reach, (1,))

        # A skipped axis is laid out first, so that pixels side by side in memory are always neighbours.
        order = sorted(range(inside.ndim), key=lambda axis: axis != skipped_axis)
        padded = bordered(inside, reach)
        laid_out = np.ascontiguousarray(padded.transpose(order))
        places = np.arange(padded.size, dtype=np.uint32).reshape(laid_out.shape).transpose(np.argsort(order))
        self._last_axis = order[-1]
        self._strides = np.array(places.strides) // places.itemsize
        self.occupied = laid_out.ravel()
        self.where = places[padded]  # in raster order

    @cached_property
    def offsets(self) -> Integers:
        return self.steps @ self._strides

    @cached_property
    def neighbours(self) -> Integers:
        return np.concatenate([self.offsets, -self.offsets])

    @cached_property
    def neighbour_counts(self) -> Counts:
        return matrices.neighbour_sums(self.occupied.astype(np.uint16), self.neighbours)

    @cached_property
    def across(self) -> Integers:
        """The offsets from a line of pixels to each line that touches it."""
        forward = self._unit_steps[self._unit_steps[:, self._last_axis] == 0] @ self._strides
        return np.concatenate([forward, -forward])

    @cached_property
    def run_steps(self) -> Steps:
        """PyRadiomics counts runs only in directions in which some line meets the region twice."""
        kept = [
            np.count_nonzero(self.occupied[offset:] & self.occupied[:-offset]) > 0 or self._meets_twice(step)
            for step, offset in zip(
                self._unit_steps, (self._unit_steps @ self._strides).tolist(), strict=True
            )
        ]
        return self._unit_steps[kept]

    @cached_property
    def run_offsets(self) -> Integers:
        return self.run_steps @ self._strides

    def _meets_twice(self, step: Integers) -> bool:
        points = np.argwhere(self._inside)
        line_starts = points - points[:, [np.flatnonzero(step)[0]]] * step
        return len(np.unique(line_starts, axis=0)) < len(points)


def bordered(region: NDArray[np.bool_], widths: tuple[int, ...]) -> NDArray[np.bool_]:
    sizes = list(zip(region.shape, widths, strict=True))
    padded = np.zeros([size + 2 * width for size, width in sizes], bool)
    padded[tuple(slice(width, width + size) for size, width in sizes)] = region
    return padded


@lru_cache
def _steps(reach: tuple[int, ...], distances: tuple[int, ...]) -> Steps:
    """One of each opposite pair of steps whose Chebyshev length is among the distances."""
    every = np.indices([2 * far + 1 for far in reach]).reshape(len(reach), -1).T - reach
    forward: Steps = every[len(every) // 2 + 1 :]
    return forward[np.isin(np.abs(forward).max(axis=1), distances)]
