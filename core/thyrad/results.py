"""What a plugin says of a nodule. Each part carries its codes, so any result can be shown unseen."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto

from thyrad import codes
from thyrad.codes import Code
from thyrad.roles import Role


class Origin(StrEnum):
    PUBLISHED = auto()  # complete in a paper
    DERIVED = auto()  # arithmetic on published figures
    PUBLIC_DATA = "public-data"  # trained on a named public set
    SITE = auto()  # fitted by the site
    SYNTHETIC = auto()  # fitted on phantoms


@dataclass(frozen=True)
class Outcome:
    key: str
    code: Code


BENIGN = Outcome("benign", codes.BENIGN)
MALIGNANT = Outcome("malignant", codes.MALIGNANT)


@dataclass(frozen=True)
class Probabilities:
    """Outcomes of which exactly one is true."""

    values: Mapping[Outcome, float]
    prevalence: float | None = None  # of malignancy, in the population for which they hold
    forecast: bool = False  # of a test that has not been done

    def __post_init__(self) -> None:
        chances = self.values.values()
        if not all(0 <= p <= 1 for p in chances) or not math.isclose(sum(chances), 1, abs_tol=1e-3):
            raise ValueError("probabilities must lie between 0 and 1 and add up to 1")


@dataclass(frozen=True)
class Category:
    concept: Code
    value: Outcome


@dataclass(frozen=True)
class Score:
    key: str
    concept: Code
    value: float
    unit: Code = codes.NO_UNITS

    def __post_init__(self) -> None:
        if not math.isfinite(self.value):
            raise ValueError(f"the score {self.key} is not a finite number")


@dataclass(frozen=True)
class Driver:
    """An input that moved a result, in a radiologist's words."""

    text: str
    effect: float  # above zero, towards `towards`; comparable only within one result
    towards: str = MALIGNANT.key


@dataclass(frozen=True)
class Opinion:
    """What a model's own cut-off advises. It is shown beside an action that says the opposite."""

    biopsy: bool
    text: str
    prevalence: float | None  # of malignancy, in the cohort that set the cut-off


@dataclass(frozen=True, kw_only=True)
class Scored:
    origin: Origin
    probabilities: Probabilities | None = None
    category: Category | None = None
    scores: tuple[Score, ...] = ()
    drivers: tuple[Driver, ...] = ()
    out_of_range: str | None = None  # how the nodule lies far outside the training cohort
    opinion: Opinion | None = None
    notes: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()  # what would let more of the plugin run
    model: str | None = None  # the id of the model file that was used
    inputs: Mapping[str, float] = field(default_factory=dict, repr=False, compare=False)
    provides: tuple[Role, ...] = field(default=(), repr=False, compare=False)


@dataclass(frozen=True)
class NotScored:
    reason: str
    needs: tuple[str, ...] = ()  # what would let it run: names of facts, kinds of view, or "model"
    failed: bool = False  # a fault in the plugin, not a limit of the input
    provides: tuple[Role, ...] = field(default=(), repr=False, compare=False)


Result = Scored | NotScored
