"""Which of a region's pixels are neighbours.

The region lies in a flat array with an empty border, so that a direction is one offset, in 2D and 3D alike,
and no loop has to look out for an edge.
"""

from functools import cached_property, lru_cache
from math import prod

import numpy as np
from numpy.typing import NDArray

from thyrad.features import matrices

Steps = NDArray[np.int64]  # one row for each direction, one column for each axis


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
        self._padded = bordered(inside, reach)
        self.size = self._padded.size
        self.where = np.flatnonzero(self._padded).astype(np.uint32)
        self._strides = np.array([prod(self._padded.shape[axis + 1 :]) for axis in range(inside.ndim)])
        self._run_axis = max(axis for axis, far in enumerate(reach) if far)
        self.steps = _steps(reach, distances)  # to the neighbours at the chosen distances
        self._unit_steps = _steps(reach, (1,))

    def offsets(self, steps: Steps) -> list[int]:
        return list((steps @ self._strides).tolist())

    @cached_property
    def neighbours(self) -> NDArray[np.int64]:
        """The offsets of `steps`, both ways."""
        return np.concatenate([self.steps, -self.steps]) @ self._strides

    @cached_property
    def neighbour_counts(self) -> NDArray[np.uint32]:
        return matrices.neighbour_sums(self._padded.ravel().astype(np.uint16), self.neighbours)

    @cached_property
    def lines(self) -> tuple[int, NDArray[np.int64]]:
        """The offset along a line of pixels, and those across to each line that touches it."""
        across = self._unit_steps[self._unit_steps[:, self._run_axis] == 0] @ self._strides
        return int(self._strides[self._run_axis]), np.concatenate([across, -across])

    @cached_property
    def run_steps(self) -> Steps:
        """PyRadiomics counts runs only in directions in which some line meets the region twice."""
        flat = self._padded.ravel()
        kept = [
            (flat[offset:] & flat[:-offset]).any() or self._meets_twice(step)
            for step, offset in zip(self._unit_steps, self.offsets(self._unit_steps), strict=True)
        ]
        return self._unit_steps[kept]

    def _meets_twice(self, step: NDArray[np.int64]) -> bool:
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
