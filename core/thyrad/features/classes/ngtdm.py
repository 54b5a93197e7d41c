"""Features of the neighbouring grey tone difference matrix (Amadasun and King, 1989)."""

from collections.abc import Collection

import numpy as np

from thyrad.features import matrices
from thyrad.features.counting import Counts
from thyrad.features.kernel import Floats, kernel
from thyrad.features.matrices import Integers
from thyrad.features.sample import Sample

NAMES = ("Busyness", "Coarseness", "Complexity", "Contrast", "Strength")


def features(sample: Sample, _wanted: Collection[str]) -> tuple[float, ...]:
    lattice = sample.lattice
    differences = matrices.tone_differences(
        sample.levels, lattice.where, lattice.offsets, lattice.neighbour_counts, sample.top_level
    )
    return _formulas(sample.present_levels, sample.histogram, differences, len(sample.values))


@kernel
def _formulas(present: Integers, histogram: Counts, s: Floats, count: int) -> tuple[float, ...]:
    """`p` is each level's share of the pixels, and `s` its summed difference from their neighbours."""
    p = np.empty(len(histogram))
    for level in range(len(p)):
        p[level] = histogram[level] / count
    difference = weighted_difference = contrast = busyness = complexity = strength = 0.0
    for i in present:
        difference += s[i]
        weighted_difference += p[i] * s[i]
        for j in present:
            contrast += p[i] * p[j] * (i - j) * (i - j)
            busyness += abs(i * p[i] - j * p[j])
            complexity += abs(i - j) * (p[i] * s[i] + p[j] * s[j]) / (p[i] + p[j])
            strength += (p[i] + p[j]) * (i - j) * (i - j)
    pairs = len(present) * (len(present) - 1)
    busyness = weighted_difference / busyness if busyness else 0.0
    coarseness = 1 / weighted_difference if weighted_difference else 1e6
    contrast = contrast / pairs * difference / count if pairs else 0.0
    strength = strength / difference if difference else 0.0
    return busyness, coarseness, complexity / count, contrast, strength
