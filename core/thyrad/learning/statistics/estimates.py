"""A figure with its 95% confidence interval."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Z_95 = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Estimate:
    """NaN stands for a figure that the data do not define, such as a sensitivity with no cancers."""

    value: float
    low: float = math.nan
    high: float = math.nan

    @classmethod
    def normal(cls, value: float, error: float, within: tuple[float, float] = (-math.inf, math.inf)) -> Self:
        low, high = np.clip([value - Z_95 * error, value + Z_95 * error], *within)
        return cls(float(value), float(low), float(high))


@dataclass(frozen=True)
class Difference:
    """An estimate, and the two-sided test of its being zero."""

    estimate: Estimate
    error: float
    z: float
    p: float

    @classmethod
    def normal(cls, value: float, error: float) -> Self:
        with np.errstate(divide="ignore"):
            z = 0.0 if value == error == 0 else float(np.divide(value, error))
        return cls(Estimate.normal(value, error), float(error), z, math.erfc(abs(z) / math.sqrt(2)))


def proportion(count: int, total: int) -> Estimate:
    """With Wilson's score interval, which holds its coverage near 0 and 1 and in small groups."""
    if total == 0:
        return Estimate(math.nan)
    z2 = Z_95**2
    centre = (count + z2 / 2) / (total + z2)
    half = Z_95 * math.sqrt(count * (total - count) / total + z2 / 4) / (total + z2)
    return Estimate(count / total, max(0.0, centre - half), min(1.0, centre + half))


def paired(truth: ArrayLike, values: ArrayLike) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
    """Yes-or-no outcomes and one finite number for each."""
    outcomes: NDArray[Any] = np.asarray(truth)
    numbers = np.asarray(values, dtype=np.float64)
    if outcomes.ndim != 1 or outcomes.shape != numbers.shape:
        raise ValueError(f"expected one value for each outcome, not {numbers.shape} for {outcomes.shape}")
    if not np.isin(outcomes, (0, 1)).all():
        raise ValueError("outcomes must be true or false")
    if not np.isfinite(numbers).all():
        raise ValueError("values must be finite")
    return outcomes.astype(bool), numbers
