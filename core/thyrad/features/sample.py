"""The region's values on one derived image, and their grey levels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from thyrad.errors import InputError, LimitError
from thyrad.features.counting import Counts, Places, count
from thyrad.features.kernel import Floats, kernel
from thyrad.features.lattice import Lattice
from thyrad.features.matrices import Levels, run_ends
from thyrad.features.settings import ImageSettings
from thyrad.features.tabled import Codes, Tabled, Values

MAX_GREY_LEVELS = 16_383
_HUGE = 1e37  # counts as infinite, since a float32 range would overflow


class Sample:
    def __init__(self, image: str, values: Values, lattice: Lattice, settings: ImageSettings) -> None:
        self.image = image
        self.lattice = lattice
        self.settings = settings
        self.is_sorted = isinstance(values, Tabled)  # else `values` is in raster order
        if isinstance(values, Tabled):
            self.values: Floats = values.sorted()
            low, high = self.values.item(0), self.values.item(-1)
        else:
            self.values = values.astype(np.float64, copy=False)
            low, high = _extremes(values)
        self.minimum, self.maximum = float(low), float(high)
        edges = _bin_edges(image, low, high, settings)

        self.levels: Levels = np.zeros(len(lattice.occupied), np.uint16)  # from 1; 0 is outside the region
        self.histogram: Counts = np.zeros(len(edges) + 1, np.uint32)
        if isinstance(values, Tabled):
            found = _tabled_levels(values.table, values.codes, values.counts, edges, self.histogram)
        else:
            found = _levels(self.values, edges)
            count(found, self.histogram)
        _lay_out(found, lattice.spans, self.levels)
        (self.present_levels,) = self.histogram.nonzero()
        self.top_level = int(self.present_levels[-1])
        self.run_ends = run_ends(self.levels)


def _extremes(values: NDArray[Any]) -> tuple[Any, Any]:
    """Float32 extremes stay float32, and move the bins' edges as they do in PyRadiomics."""
    low, high = np.minimum.reduce(values), np.maximum.reduce(values)
    return (low, high) if values.dtype == np.float32 else (float(low), float(high))


def _bin_edges(image: str, low: Any, high: Any, settings: ImageSettings) -> Floats:
    """Each bin's lower edge."""
    if not -_HUGE < float(low) <= float(high) < _HUGE:
        raise InputError(f"the {image} image is not finite in the region: the input is blank, or holds NaN")
    width = settings.bin_width
    if (levels := settings.bin_count or (float(high) - float(low)) / width + 2) > MAX_GREY_LEVELS:
        raise LimitError(
            f"the {image} image would have {levels:.0f} grey levels, and the limit is {MAX_GREY_LEVELS}; "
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
def _levels(values: Floats, edges: Floats) -> Places:
    """A value's level is the number of edges at or below it. Division finds the nearest edge."""
    last, lowest = len(edges) - 1, edges[0]
    per_unit = last / max(edges[last] - lowest, 1e-300)
    found = np.empty(len(values), np.uint32)
    for k in range(len(values)):
        found[k] = min(np.int32((values[k] - lowest) * per_unit + 0.5), np.int32(last))
    for k in range(len(values)):
        found[k] += values[k] >= edges[found[k]]
    return found


@kernel
def _tabled_levels(table: Floats, codes: Codes, counts: Counts, edges: Floats, histogram: Counts) -> Places:
    occurring = np.empty(len(table))
    for code in range(len(table)):  # the others may lie beyond the edges
        occurring[code] = table[code] if counts[code] else edges[0]
    level_of = _levels(occurring, edges)
    for code in range(len(table)):
        histogram[level_of[code]] += counts[code]
    found = np.empty(len(codes), np.uint32)
    for k in range(len(codes)):
        found[k] = level_of[codes[k]]
    return found


@kernel
def _lay_out(found: Places, spans: Places, levels: Levels) -> None:
    done = np.uintp(0)
    for span in range(len(spans)):
        start, length = np.uintp(spans[span, 0]), np.uintp(spans[span, 1])
        for k in range(length):
            levels[start + k] = found[done + k]
        done += length
