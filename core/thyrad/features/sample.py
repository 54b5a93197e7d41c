"""The region's values on one derived image, and their grey levels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from thyrad.errors import InputError, LimitError
from thyrad.features.kernel import Floats, kernel
from thyrad.features.lattice import Lattice
from thyrad.features.matrices import Integers, Levels, Places
from thyrad.features.settings import ImageSettings

MAX_GREY_LEVELS = 16_383
_HUGE = 1e37  # counts as infinite, since a float32 range would overflow


class Sample:
    def __init__(self, image: str, values: NDArray[Any], lattice: Lattice, settings: ImageSettings) -> None:
        self.image = image
        self.lattice = lattice
        self.settings = settings
        self.values: Floats = values.astype(np.float64, copy=False)
        low, high = np.minimum.reduce(values), np.maximum.reduce(values)
        self.minimum, self.maximum = float(low), float(high)
        edges = _bin_edges(image, low, high, settings)
        self.levels: Levels = np.zeros(len(lattice.occupied), np.uint16)  # from 1; 0 is outside the region
        self.histogram = np.zeros(len(edges) + 1, np.int64)
        _discretise(self.values, edges, lattice.where, self.levels, self.histogram)
        (self.present_levels,) = self.histogram.nonzero()
        self.top_level = int(self.present_levels[-1])


def _bin_edges(image: str, low: Any, high: Any, settings: ImageSettings) -> Floats:
    """Each bin's lower edge. Float32 extremes stay float32, and move the edges as they do in PyRadiomics."""
    if not -_HUGE < float(low) <= float(high) < _HUGE:
        raise InputError(f"the {image} image is not finite in the region: the input is blank, or holds NaN")
    width = settings.bin_width
    if (count := settings.bin_count or (float(high) - float(low)) / width + 2) > MAX_GREY_LEVELS:
        raise LimitError(
            f"the {image} image would have {count:.0f} grey levels, and the limit is {MAX_GREY_LEVELS}; "
            "set a larger binWidth or a smaller binCount"
        )
    if settings.bin_count:
        spread = 0.5 if low == high else 0.0
        edges = np.linspace(low - spread, high + spread, settings.bin_count + 1)[:-1]
    else:
        edges = np.arange(low - low % width, high + 2 * width, width)
    if not len(edges) or (len(edges) > 1 and edges[0] == edges[1]):
        raise InputError(f"the bins of the {image} image would be narrower than its numbers can tell apart")
    return edges.astype(np.float64, copy=False)


@kernel
def _discretise(values: Floats, edges: Floats, where: Places, levels: Levels, histogram: Integers) -> None:
    """A value's level is the number of edges at or below it. Division finds the nearest edge."""
    last, lowest = len(edges) - 1, edges[0]
    per_unit = last / max(edges[last] - lowest, 1e-300)
    found = np.empty(len(values), np.uint32)
    for k in range(len(values)):
        found[k] = min(np.int32((values[k] - lowest) * per_unit + 0.5), np.int32(last))
    for k in range(len(values)):
        level = np.uint16(found[k] + (values[k] >= edges[found[k]]))
        levels[where[k]] = level
        histogram[level] += 1
