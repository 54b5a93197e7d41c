"""Features of the run length, size zone and dependence matrices.

Each counts things of a grey level and a size, so all three share Galloway's (1975) formulas and their later
additions, under different names.
"""

from collections.abc import Collection
from math import log2, nan
from typing import NamedTuple

import numpy as np

from thyrad.features import matrices
from thyrad.features.classes import directions
from thyrad.features.kernel import Floats, entropy_term, kernel
from thyrad.features.matrices import Cells, Integers
from thyrad.features.sample import Sample


class Formulas(NamedTuple):
    small: float
    large: float
    low: float
    high: float
    small_low: float
    small_high: float
    large_low: float
    large_high: float
    level_nonuniformity: float
    level_nonuniformity_normalised: float
    size_nonuniformity: float
    size_nonuniformity_normalised: float
    percentage: float
    level_variance: float
    size_variance: float
    entropy: float


# fmt: off
_NAMES = {
    # formula: its name in GLRLM, GLSZM and GLDM
    "small": ("ShortRunEmphasis", "SmallAreaEmphasis", "SmallDependenceEmphasis"),
    "large": ("LongRunEmphasis", "LargeAreaEmphasis", "LargeDependenceEmphasis"),
    "low": ("LowGrayLevelRunEmphasis", "LowGrayLevelZoneEmphasis", "LowGrayLevelEmphasis"),
    "high": ("HighGrayLevelRunEmphasis", "HighGrayLevelZoneEmphasis", "HighGrayLevelEmphasis"),
    "small_low": ("ShortRunLowGrayLevelEmphasis", "SmallAreaLowGrayLevelEmphasis",
                  "SmallDependenceLowGrayLevelEmphasis"),
    "small_high": ("ShortRunHighGrayLevelEmphasis", "SmallAreaHighGrayLevelEmphasis",
                   "SmallDependenceHighGrayLevelEmphasis"),
    "large_low": ("LongRunLowGrayLevelEmphasis", "LargeAreaLowGrayLevelEmphasis",
                  "LargeDependenceLowGrayLevelEmphasis"),
    "large_high": ("LongRunHighGrayLevelEmphasis", "LargeAreaHighGrayLevelEmphasis",
                   "LargeDependenceHighGrayLevelEmphasis"),
    "level_nonuniformity": ("GrayLevelNonUniformity",) * 3,
    "level_nonuniformity_normalised": ("GrayLevelNonUniformityNormalized",) * 2 + (None,),
    "size_nonuniformity": ("RunLengthNonUniformity", "SizeZoneNonUniformity", "DependenceNonUniformity"),
    "size_nonuniformity_normalised": ("RunLengthNonUniformityNormalized", "SizeZoneNonUniformityNormalized",
                                      "DependenceNonUniformityNormalized"),
    "percentage": ("RunPercentage", "ZonePercentage", None),
    "level_variance": ("GrayLevelVariance",) * 3,
    "size_variance": ("RunVariance", "ZoneVariance", "DependenceVariance"),
    "entropy": ("RunEntropy", "ZoneEntropy", "DependenceEntropy"),
}
# fmt: on

# Each family's name for every formula, in order; None where it has no use for one.
GLRLM, GLSZM, GLDM = zip(*(_NAMES[formula] for formula in Formulas._fields), strict=True)
_COUNT = len(Formulas._fields)


def glrlm(sample: Sample, _wanted: Collection[str]) -> list[float]:
    lattice = sample.lattice
    steps, offsets = lattice.run_directions
    if not len(steps):
        return _without_runs(sample)
    runs = matrices.runs(
        sample.levels, lattice.where, sample.run_ends, offsets, lattice.longest_run, sample.top_level
    )
    if norm := sample.settings.weighting_norm:
        runs = directions.merged(runs, steps * lattice.spacing, norm, lambda mm: mm)
    return list(_average(*runs).tolist())


def _without_runs(sample: Sample) -> list[float]:
    is_kept = sample.lattice.makes_one_matrix(sample.lattice.unit_steps, sample.settings.weighting_norm)
    return [0.0 if is_kept and name in ("size_variance", "entropy") else nan for name in Formulas._fields]


def glszm(sample: Sample, _wanted: Collection[str]) -> list[float]:
    zones = matrices.zones(sample.levels, sample.run_ends, sample.lattice.across, sample.top_level)
    return list(_average(*zones).tolist())


def gldm(sample: Sample, _wanted: Collection[str]) -> list[float]:
    lattice, tolerance = sample.lattice, min(sample.settings.gldm_a, sample.top_level)
    dependences = matrices.dependences(
        sample.levels, lattice.where, lattice.offsets, tolerance, sample.top_level
    )
    return list(_average(*dependences).tolist())


@kernel
def _average(cells: Cells, bounds: Integers) -> Floats:
    """Each formula's mean over the directions."""
    means = np.zeros(_COUNT)
    for direction in range(len(bounds) - 1):
        found = _formulas(cells[bounds[direction] : bounds[direction + 1]])
        for k in range(_COUNT):
            means[k] += found[k]
    for k in range(_COUNT):
        means[k] /= len(bounds) - 1
    return means


@kernel
def _formulas(cells: Cells) -> Formulas:
    total = mean_level = mean_size = top_level = top_size = 0.0
    for c in range(len(cells)):
        level, size, count = cells[c, 0], cells[c, 1], cells[c, 2]
        total += count
        mean_level += count * level
        mean_size += count * size
        top_level, top_size = max(top_level, level), max(top_size, size)
    mean_level /= total
    mean_size /= total

    of_level, of_size = np.zeros(int(top_level) + 1), np.zeros(int(top_size) + 1)
    small = large = low = high = small_low = small_high = large_low = large_high = 0.0
    level_variance = size_variance = entropy = 0.0
    log2_total, unit = log2(total), 1 / total
    for c in range(len(cells)):
        level, size, p = cells[c, 0], cells[c, 1], cells[c, 2] * unit
        highness, largeness = level * level, size * size
        lowness, smallness = 1 / highness, 1 / largeness
        small += p * smallness
        large += p * largeness
        low += p * lowness
        high += p * highness
        small_low += p * smallness * lowness
        small_high += p * smallness * highness
        large_low += p * largeness * lowness
        large_high += p * largeness * highness
        level_variance += p * (level - mean_level) * (level - mean_level)
        size_variance += p * (size - mean_size) * (size - mean_size)
        entropy += entropy_term(cells[c, 2], total, log2_total)
        of_level[np.uint32(level)] += p
        of_size[np.uint32(size)] += p

    # The sum of a marginal's squares, by way of the cells: most sizes of zone do not occur.
    same_level = same_size = 0.0
    for c in range(len(cells)):
        same_level += cells[c, 2] * of_level[np.uint32(cells[c, 0])]
        same_size += cells[c, 2] * of_size[np.uint32(cells[c, 1])]

    return Formulas(
        small, large, low, high, small_low, small_high, large_low, large_high,
        level_nonuniformity=same_level,
        level_nonuniformity_normalised=same_level / total,
        size_nonuniformity=same_size,
        size_nonuniformity_normalised=same_size / total,
        percentage=1 / mean_size,
        level_variance=level_variance,
        size_variance=size_variance,
        entropy=entropy,
    )  # fmt: skip
