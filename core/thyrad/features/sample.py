"""The region's values on one derived image, and their grey levels."""

from functools import cached_property
from math import isfinite
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thyrad.errors import InputError, LimitError
from thyrad.features.kernel import Floats, kernel
from thyrad.features.lattice import Lattice
from thyrad.features.matrices import Levels
from thyrad.features.settings import ImageSettings

MAX_GREY_LEVELS = 16_384


class Sample:
    def __init__(self, image: str, values: NDArray[Any], lattice: Lattice, settings: ImageSettings) -> None:
        self.lattice = lattice
        self.settings = settings
        self.values: Floats = values.astype(np.float64, copy=False)
        self._native = values
        edges = _bin_edges(image, values.min(), values.max(), settings)
        self.levels: Levels = np.zeros(lattice.size, np.uint16)  # from 1; 0 is outside the region
        self.histogram = np.zeros(len(edges) + 1, np.int64)
        self.top_level = _discretise(self.values, edges, lattice.where, self.levels, self.histogram)

    @cached_property
    def ordered(self) -> Floats:
        # Numpy sorts fastest in 32 bits, where those are enough.
        narrow = self._native.astype(np.float32) if self._native.itemsize < 4 else self._native.copy()
        narrow.sort()
        return narrow.astype(np.float64, copy=False)


def _bin_edges(image: str, low: Any, high: Any, settings: ImageSettings) -> Floats:
    """The extremes keep the image's own type: float32 arithmetic moves the edges, here as in PyRadiomics."""
    if not (isfinite(low) and isfinite(high)):
        raise InputError(f"the {image} image is not finite in the region: the input is blank, or holds NaN")
    width = settings.bin_width
    if (count := settings.bin_count or (float(high) - float(low)) / width) > MAX_GREY_LEVELS:
        raise LimitError(
            f"the {image} image would have {count:.0f} grey levels, and the limit is {MAX_GREY_LEVELS}; "
            "set a larger binWidth or a smaller binCount"
        )
    if settings.bin_count:
        edges = _equal_bins(low, high, settings.bin_count)
    else:
        edges = np.arange(low - low % width, high + 2 * width, width)
    return edges.astype(np.float64, copy=False) if len(edges) > 1 else np.array([low, np.inf])


def _equal_bins(low: Any, high: Any, count: int) -> NDArray[Any]:
    if low == high:
        low, high = low - 0.5, high + 0.5
    edges: NDArray[Any] = np.linspace(low, high, count + 1)
    edges[-1] = np.inf  # the maximum belongs to the last bin
    return edges


@kernel
def _discretise(
    values: Floats, edges: Floats, where: NDArray[np.uint32], levels: Levels, histogram: NDArray[np.int64]
) -> int:
    """A value's level is the number of edges at or below it. Division finds it, but for rounding."""
    last = len(edges) - 1
    lowest, per_unit = edges[0], 1 / max(edges[1] - edges[0], 1e-300)
    top = 0
    for k in range(len(values)):
        value = values[k]
        below = int(min((value - lowest) * per_unit, last - 1))
        while below > 0 and value < edges[np.uintp(below)]:
            below -= 1
        while below < last and value >= edges[np.uintp(below + 1)]:
            below += 1
        levels[where[k]] = below + 1
        histogram[np.uintp(below + 1)] += 1
        top = max(top, below + 1)
    return top
