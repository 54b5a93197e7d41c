"""Whether predicted probabilities match what was observed."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from thyrad.learning.statistics.estimates import Estimate, paired, proportion

_SMALLEST = 1e-12  # keeps a prediction of exactly 0 or 1 from dividing by zero


@dataclass(frozen=True)
class RiskGroup:
    """Nodules with about the same prediction."""

    size: int
    events: int
    predicted: float  # their mean probability

    @property
    def observed(self) -> Estimate:
        return proportion(self.events, self.size)


@dataclass(frozen=True)
class HosmerLemeshow:
    statistic: float
    degrees_of_freedom: int
    p: float


def risk_groups(truth: ArrayLike, probability: ArrayLike, groups: int = 10) -> list[RiskGroup]:
    """Groups cut at quantiles of the prediction. Equal predictions stay together, so there may be fewer."""
    outcomes, chances = paired(truth, probability)
    edges = np.quantile(chances, np.linspace(0, 1, groups + 1)[1:-1])
    group = np.searchsorted(edges, chances)
    members = (group == index for index in np.unique(group))
    return [RiskGroup(int(m.sum()), int(outcomes[m].sum()), float(chances[m].mean())) for m in members]


def hosmer_lemeshow(
    truth: ArrayLike, probability: ArrayLike, groups: int = 10, *, fitted_here: bool = False
) -> HosmerLemeshow:
    """The C statistic. A model fitted on these very nodules has spent two degrees of freedom; on new
    nodules it has spent none (Hosmer, Lemeshow and Sturdivant, Applied Logistic Regression, 5.4).
    """
    found = risk_groups(truth, probability, groups)
    statistic = sum(
        (g.events - g.size * g.predicted) ** 2 / (g.size * max(g.predicted * (1 - g.predicted), _SMALLEST))
        for g in found
    )
    freedom = len(found) - 2 * fitted_here
    p = float(special.chdtrc(freedom, statistic)) if freedom > 0 else math.nan
    return HosmerLemeshow(statistic, freedom, p)


def brier_score(truth: ArrayLike, probability: ArrayLike) -> float:
    outcomes, chances = paired(truth, probability)
    return float(np.square(chances - outcomes).mean())
