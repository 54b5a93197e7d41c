"""What plugins tell each other and the action, without knowing each other's names."""

import math
from dataclasses import dataclass
from typing import ClassVar, Self

from thyrad.facts.vocabulary import Cytology


@dataclass(frozen=True)
class Level:
    """One row of a guideline's table. Sizes are inclusive; None means at no size."""

    name: str
    risk: float
    fna_from_mm: float | None = None
    follow_from_mm: float | None = None
    rescan_years: tuple[int, ...] = ()
    stands_in_over: float | None = None  # the probability above which a model may stand in for this level


@dataclass(frozen=True)
class Guideline:
    """Where a guideline places a nodule, as far as the known descriptors settle it."""

    role: ClassVar[str] = "guideline"

    scale: tuple[Level, ...]  # every level, lowest first
    possible: tuple[Level, ...]  # those that the missing descriptors leave open
    points: int  # the fewest that the nodule can have
    missing: tuple[str, ...] = ()

    @property
    def level(self) -> Level | None:
        return self.possible[0] if len(self.possible) == 1 else None


@dataclass(frozen=True)
class Malignancy:
    """The evidence for cancer, free of any one cohort's prevalence."""

    role: ClassVar[str] = "malignancy"

    log_likelihood_ratio: float

    @classmethod
    def from_logit(cls, logit: float, prevalence: float) -> Self:
        """From a logit that is calibrated in a cohort of that prevalence."""
        return cls(logit - _log_odds(prevalence))

    def probability(self, prevalence: float) -> float:
        return (1 + math.tanh((self.log_likelihood_ratio + _log_odds(prevalence)) / 2)) / 2


@dataclass(frozen=True)
class CytologyForecast:
    """The Bethesda categories that a model of cytology predicts for this very nodule."""

    role: ClassVar[str] = "cytology"

    predicted: frozenset[Cytology]


Role = Guideline | Malignancy | CytologyForecast


def _log_odds(probability: float) -> float:
    return math.log(probability / (1 - probability))
