"""What a model would change in the clinic: net benefit, reclassification, and biopsies spared."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

from thyrad.learning.statistics.diagnosis import Counts
from thyrad.learning.statistics.estimates import Difference, Estimate, paired, proportion


@dataclass(frozen=True)
class RepeatFna:
    """Repeat aspirations, if each nodule foreseen as indeterminate had a molecular test at its first."""

    without_model: int
    with_model: int
    needless_tests: int  # foreseen as indeterminate, but the cytology was definite

    @property
    def reduction(self) -> Estimate:
        return proportion(self.without_model - self.with_model, self.without_model)


def net_benefit(truth: ArrayLike, probability: ArrayLike, thresholds: ArrayLike) -> NDArray[np.float64]:
    """A decision curve (Vickers and Elkin, Med Decis Making 2006;26:565). A probability of 1 treats all."""
    outcomes, chances = paired(truth, probability)
    limits = np.asarray(thresholds, dtype=np.float64)
    treated = chances >= limits[:, np.newaxis]
    found, needless = (treated & outcomes).mean(axis=1), (treated & ~outcomes).mean(axis=1)
    return np.asarray(found - needless * limits / (1 - limits))


def nri(truth: ArrayLike, probability: ArrayLike, reference: ArrayLike) -> Difference:
    """The category-free net reclassification improvement (Pencina et al., Stat Med 2011;30:11)."""
    return _gap(truth, np.sign(np.subtract(probability, reference, dtype=np.float64)), ddof=0)


def idi(truth: ArrayLike, probability: ArrayLike, reference: ArrayLike) -> Difference:
    """The integrated discrimination improvement (Pencina et al., Stat Med 2008;27:157)."""
    return _gap(truth, np.subtract(probability, reference, dtype=np.float64), ddof=1)


def unnecessary_fna(malignant: ArrayLike, advised: ArrayLike) -> Estimate:
    """The share of benign nodules among those for which FNA is advised."""
    counts = Counts.of(malignant, advised)
    return proportion(counts.fp, counts.fp + counts.tp)


def repeat_fna(indeterminate: ArrayLike, foreseen: ArrayLike) -> RepeatFna:
    """`indeterminate`: the cytology was Bethesda I, III or IV. `foreseen`: the model predicted so."""
    counts = Counts.of(indeterminate, foreseen)
    return RepeatFna(counts.tp + counts.fn, counts.fn, counts.fp)


def mcnemar(first: ArrayLike, second: ArrayLike) -> float:
    """The exact p of two rules saying yes equally often, on the same nodules."""
    counts = Counts.of(first, second)
    return float(stats.binomtest(counts.fn, counts.fn + counts.fp).pvalue) if counts.fn + counts.fp else 1.0


def _gap(truth: ArrayLike, change: ArrayLike, ddof: int) -> Difference:
    """The mean change among positives less that among negatives."""
    outcomes, changes = paired(truth, change)
    positives, negatives = changes[outcomes], changes[~outcomes]
    if min(positives.size, negatives.size) < 2:
        return Difference.normal(math.nan, math.nan)
    variance = positives.var(ddof=ddof) / positives.size + negatives.var(ddof=ddof) / negatives.size
    return Difference.normal(positives.mean() - negatives.mean(), math.sqrt(variance))
