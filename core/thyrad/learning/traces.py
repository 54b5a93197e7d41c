"""What each selection step did, for the report."""

from collections.abc import Mapping
from dataclasses import dataclass

from thyrad.models.arrays import Floats


@dataclass(frozen=True, eq=False)
class LassoPath:
    names: tuple[str, ...]
    penalties: Floats  # falling
    coefficients: Floats  # a row for each penalty, a column for each name; of standardised inputs
    loss: str  # what `error` measures
    error: Floats  # cross-validated, for each penalty
    standard_error: Floats
    chosen: int


@dataclass(frozen=True)
class OddsRatio:
    """Of one unit more of an input, with its 95% Wald interval."""

    value: float
    low: float
    high: float
    p: float


@dataclass(frozen=True)
class OddsRatios:
    inputs: Mapping[str, OddsRatio]


@dataclass(frozen=True)
class Ranking:
    """One figure for each input offered to a step, and the threshold that the step applied."""

    measure: str
    values: Mapping[str, float]
    threshold: float


Detail = LassoPath | OddsRatios | Ranking


@dataclass(frozen=True)
class Trace:
    selection: str
    step: str
    offered: int
    kept: tuple[str, ...]
    detail: Detail | None = None
    note: str = ""
