"""The tests of a cohort table: does a variable differ between groups of nodules?"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

_FEWEST_EXPECTED = 5
_RANDOM_TABLES = 19_999


class Method(StrEnum):
    NONE = "not tested"
    PEARSON = "Pearson's chi-square test"
    FISHER = "Fisher's exact test"
    STUDENT = "Student's t test"
    ANOVA = "one-way ANOVA"
    MANN_WHITNEY = "Mann-Whitney U test"
    KRUSKAL_WALLIS = "Kruskal-Wallis test"


@dataclass(frozen=True)
class GroupTest:
    method: Method
    p: float


_NOT_TESTED = GroupTest(Method.NONE, math.nan)


def compare_counts(table: ArrayLike) -> GroupTest:
    """Counts by level and group: Pearson's test, uncorrected, or Fisher's where a cell expects under five."""
    counts = np.asarray(table, dtype=np.int64)
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    if min(counts.shape) < 2:
        return _NOT_TESTED
    pearson = stats.chi2_contingency(counts, correction=False)
    if pearson.expected_freq.min() >= _FEWEST_EXPECTED:
        return GroupTest(Method.PEARSON, float(pearson.pvalue))
    sampling = stats.MonteCarloMethod(n_resamples=_RANDOM_TABLES, rng=np.random.default_rng(0))
    fisher = stats.fisher_exact(counts, method=None if counts.shape == (2, 2) else sampling)
    # SciPy gives an array of one p for a table with more cells than nodules.
    return GroupTest(Method.FISHER, np.asarray(fisher.pvalue).item())


def compare_categories(values: ArrayLike, groups: ArrayLike) -> GroupTest:
    """`compare_counts`, from each nodule's level and group."""
    return compare_counts(stats.contingency.crosstab(values, groups).count)


def compare_values(samples: Sequence[ArrayLike]) -> GroupTest:
    """One sample for each group: by means where all look normal, else by ranks."""
    groups = [np.asarray(sample, dtype=np.float64) for sample in samples if np.size(sample)]
    if len(groups) > 1 and all(map(_looks_normal, groups)):
        return GroupTest(
            Method.STUDENT if len(groups) == 2 else Method.ANOVA, float(stats.f_oneway(*groups)[1])
        )
    return compare_ranks(groups)


def compare_ranks(samples: Sequence[ArrayLike]) -> GroupTest:
    groups = [np.asarray(sample, dtype=np.float64) for sample in samples if np.size(sample)]
    if len(groups) < 2 or np.ptp(np.concatenate(groups)) == 0:
        return _NOT_TESTED
    if len(groups) == 2:
        return GroupTest(Method.MANN_WHITNEY, float(stats.mannwhitneyu(*groups).pvalue))
    return GroupTest(Method.KRUSKAL_WALLIS, float(stats.kruskal(*groups).pvalue))


def _looks_normal(sample: NDArray[np.float64]) -> bool:
    # Shapiro and Wilk's p holds for 3 to 5,000 values.
    return bool(3 <= sample.size <= 5000 and np.ptp(sample) > 0 and stats.shapiro(sample).pvalue >= 0.05)
