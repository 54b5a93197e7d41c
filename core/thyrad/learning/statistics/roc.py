"""Discrimination: ROC curves, their areas, and the comparison of two of them.

A higher score speaks for the outcome. Variances are DeLong's (Biometrics 1988;44:837), which treat
nodules as independent.
"""

import itertools
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from thyrad.learning.statistics.diagnosis import Counts
from thyrad.learning.statistics.estimates import Difference, Estimate, paired

_Floats = NDArray[np.float64]


@dataclass(frozen=True)
class RocCurve:
    """From (0, 0) to (1, 1). At each point, a score at or above its threshold is called positive."""

    false_positive_rate: _Floats
    sensitivity: _Floats
    thresholds: _Floats


@dataclass(frozen=True)
class Cutoff:
    threshold: float  # a score at or above it is called positive
    counts: Counts


def auc(truth: ArrayLike, score: ArrayLike) -> float:
    """The chance that a positive outscores a negative, ties counting half. NaN without both."""
    positives, _ = _placements(truth, score)
    return float(positives.mean()) if positives.size else math.nan


def auc_interval(truth: ArrayLike, score: ArrayLike) -> Estimate:
    positives, negatives = _placements(truth, score)
    if not positives.size:
        return Estimate(math.nan)
    if positives.mean() in (0, 1):
        # DeLong's variance is zero without overlap, however few the nodules. Each of so many disjoint
        # pairs was ranked the same way, which gives an exact binomial bound instead.
        bound = 0.025 ** (1 / min(positives.size, negatives.size))
        return Estimate(1.0, bound, 1.0) if positives.mean() else Estimate(0.0, 0.0, 1 - bound)
    return Estimate.normal(positives.mean(), _error(positives, negatives), within=(0, 1))


def compare_aucs(truth: ArrayLike, score: ArrayLike, other: ArrayLike) -> Difference:
    """The AUC of `score` less that of `other`, on the same nodules."""
    positives, negatives = map(np.subtract, _placements(truth, score), _placements(truth, other))
    return Difference.normal(positives.mean() if positives.size else math.nan, _error(positives, negatives))


def one_against_rest(classes: ArrayLike, probabilities: ArrayLike) -> list[Estimate]:
    """The AUC of each column of `probabilities`; `classes` holds each nodule's true column."""
    columns = np.asarray(probabilities).T
    return [auc_interval(np.asarray(classes) == index, column) for index, column in enumerate(columns)]


def macro_auc(classes: ArrayLike, probabilities: ArrayLike) -> float:
    """The mean one-against-rest AUC over the classes that occur. With two classes it is the plain AUC."""
    truth, chances = np.asarray(classes), np.asarray(probabilities)
    return float(np.mean([auc(truth == index, chances[:, index]) for index in np.unique(truth)]))


def pairwise(
    classes: ArrayLike, probabilities: ArrayLike
) -> dict[tuple[int, int], tuple[NDArray[np.bool_], _Floats]]:
    """For each pair of classes (a, b), the truth and score of a against b among those nodules alone."""
    truth, chances = np.asarray(classes), np.asarray(probabilities, dtype=np.float64)
    contests = {}
    for first, second in itertools.combinations(range(chances.shape[1]), 2):
        rows = np.isin(truth, (first, second))
        both = chances[rows, first] + chances[rows, second]
        share = np.divide(chances[rows, first], both, out=np.full(both.shape, 0.5), where=both > 0)
        contests[first, second] = (truth[rows] == first, share)
    return contests


def roc_curve(truth: ArrayLike, score: ArrayLike) -> RocCurve:
    """Thresholds lie midway between neighbouring scores, so that rounding one changes no call."""
    outcomes, scores = paired(truth, score)
    if outcomes.all() or not outcomes.any():
        raise ValueError("a ROC curve needs both outcomes")
    levels = np.unique(scores)[::-1]
    thresholds = np.concatenate([[np.inf], (levels[:-1] + levels[1:]) / 2, levels[-1:]])

    def rate(group: _Floats) -> _Floats:
        return np.append(0, 1 - np.searchsorted(np.sort(group), levels) / group.size)

    return RocCurve(rate(scores[~outcomes]), rate(scores[outcomes]), thresholds)


def youden(truth: ArrayLike, score: ArrayLike) -> Cutoff:
    """The cut-off with the highest sensitivity plus specificity; of equals, the most sensitive."""
    curve = roc_curve(truth, score)
    index = curve.sensitivity - curve.false_positive_rate
    threshold = float(
        curve.thresholds[np.flatnonzero(np.isclose(index, index.max(), rtol=0, atol=1e-12))[-1]]
    )
    return Cutoff(threshold, Counts.of(truth, np.asarray(score) >= threshold))


def _placements(truth: ArrayLike, score: ArrayLike) -> tuple[_Floats, _Floats]:
    """For each positive, and each negative, the share of the other group ranked rightly against it."""
    outcomes, scores = paired(truth, score)
    positives, negatives = scores[outcomes], scores[~outcomes]
    if not positives.size or not negatives.size:
        return np.empty(0), np.empty(0)
    return _share_below(negatives, positives), 1 - _share_below(positives, negatives)


def _share_below(group: _Floats, values: _Floats) -> _Floats:
    ordered = np.sort(group)
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")) / (2 * group.size)


def _error(positives: _Floats, negatives: _Floats) -> float:
    if min(positives.size, negatives.size) < 2:
        return math.nan
    return math.sqrt(positives.var(ddof=1) / positives.size + negatives.var(ddof=1) / negatives.size)
