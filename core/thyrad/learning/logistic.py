"""Logistic regression with standard errors, which stays finite when a descriptor separates the outcomes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import stats
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from thyrad.learning.selection import spread
from thyrad.learning.traces import OddsRatio
from thyrad.models.arrays import Floats
from thyrad.models.terms import is_indicator

# A normal prior on the log odds ratio of a descriptor, or of two standard deviations of a number; the
# scale is from Gelman 2008 (Ann Appl Stat 2:1360). It shrinks an estimate whose standard error is 0.25 by 1%.
_PRIOR_SD = 2.5


@dataclass(frozen=True, eq=False)
class Logistic:
    intercept: float
    weights: Floats  # for one unit of each input as it was given
    covariance: Floats  # of the weights

    @classmethod
    def fit(cls, names: Sequence[str], table: Floats, truth: Floats) -> Self:
        centre = table.mean(axis=0)
        unit = np.where(list(map(is_indicator, names)), 1, 2 * spread(table.std(axis=0)))
        rows = (table - centre) / unit
        machine = LogisticRegression(C=_PRIOR_SD**2, solver="newton-cholesky", tol=1e-7).fit(rows, truth)
        chances = expit(rows @ machine.coef_[0] + machine.intercept_[0])
        design = np.column_stack([np.ones(len(rows)), rows])
        prior = np.diag([0] + [_PRIOR_SD**-2] * len(names))
        covariance = np.linalg.inv((design.T * chances * (1 - chances)) @ design + prior)[1:, 1:]
        weights = machine.coef_[0] / unit
        return cls(
            float(machine.intercept_[0] - weights @ centre), weights, covariance / np.outer(unit, unit)
        )

    def wald_p(self, columns: Sequence[int]) -> float:
        """That these weights are all zero."""
        weights = self.weights[list(columns)]
        statistic = weights @ np.linalg.solve(self.covariance[np.ix_(columns, columns)], weights)
        return float(stats.chi2.sf(statistic, len(columns)))

    def odds_ratio(self, column: int) -> OddsRatio:
        reach = stats.norm.ppf(0.975) * np.sqrt(self.covariance[column, column])
        # One whole unit of an input that hardly varies could overflow.
        value, low, high = np.exp(
            (self.weights[column] + np.array([0, -reach, reach])).clip(max=700)
        ).tolist()
        return OddsRatio(value, low, high, self.wald_p([column]))
