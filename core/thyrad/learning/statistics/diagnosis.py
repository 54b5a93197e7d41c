"""The accuracy of a yes-or-no call."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from thyrad.learning.statistics.estimates import Z_95, Estimate, paired, proportion


@dataclass(frozen=True)
class Counts:
    """A two-by-two table, and the figures that follow from it."""

    tp: int
    fn: int
    fp: int
    tn: int

    @classmethod
    def of(cls, truth: ArrayLike, called: ArrayLike) -> Self:
        outcomes, calls = paired(truth, called)
        (tn, fp), (fn, tp) = confusion_matrix(outcomes, calls > 0, 2).tolist()
        return cls(tp, fn, fp, tn)

    @property
    def sensitivity(self) -> Estimate:
        return proportion(self.tp, self.tp + self.fn)

    @property
    def specificity(self) -> Estimate:
        return proportion(self.tn, self.tn + self.fp)

    @property
    def ppv(self) -> Estimate:
        return proportion(self.tp, self.tp + self.fp)

    @property
    def npv(self) -> Estimate:
        return proportion(self.tn, self.tn + self.fn)

    @property
    def accuracy(self) -> Estimate:
        return proportion(self.tp + self.tn, self.tp + self.fn + self.fp + self.tn)

    @property
    def f1(self) -> Estimate:
        # F1 rises with TP / (TP + FN + FP), a binomial proportion whose interval therefore carries over.
        overlap = proportion(self.tp, self.tp + self.fn + self.fp)
        return Estimate(*(2 * share / (1 + share) for share in (overlap.value, overlap.low, overlap.high)))

    @property
    def positive_likelihood_ratio(self) -> Estimate:
        return self._ratio(self.tp, self.fp)

    @property
    def negative_likelihood_ratio(self) -> Estimate:
        """(1 - sensitivity) / specificity: below 1 for a useful test. ELTIRADS prints its reciprocal."""
        return self._ratio(self.fn, self.tn)

    def _ratio(self, among_positives: int, among_negatives: int) -> Estimate:
        """With the interval of Simel, Samsa and Matchar (J Clin Epidemiol 1991;44:763)."""
        positives, negatives = self.tp + self.fn, self.fp + self.tn
        if not positives or not negatives or among_positives == among_negatives == 0:
            return Estimate(math.nan)
        if not among_positives or not among_negatives:
            return Estimate(math.inf if among_positives else 0.0)
        ratio = (among_positives / positives) / (among_negatives / negatives)
        error = math.sqrt(1 / among_positives - 1 / positives + 1 / among_negatives - 1 / negatives)
        return Estimate(ratio, ratio * math.exp(-Z_95 * error), ratio * math.exp(Z_95 * error))


def confusion_matrix(classes: ArrayLike, called: ArrayLike, size: int) -> NDArray[np.intp]:
    """Nodules counted by true class (rows) and called class (columns)."""
    cells = np.asarray(classes, dtype=np.intp) * size + np.asarray(called, dtype=np.intp)
    return np.bincount(cells, minlength=size * size).reshape(size, size)
