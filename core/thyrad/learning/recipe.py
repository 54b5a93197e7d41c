"""A paper's method, as a plugin carries it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Any

from thyrad.errors import InputError
from thyrad.learning.cohort import Cohort
from thyrad.learning.contest import Arena, Candidate, Contest, Question
from thyrad.learning.predictions import Predictions, truth_of
from thyrad.learning.targets import Target
from thyrad.models import ModelFile, Stage


class Exhibit(StrEnum):
    """The parts of a report that only some papers use.

    Every report has the cohort table, ROC curves, the confusion matrix and the measures that follow from it.
    """

    DELONG_COMPARISONS = auto()
    PAIRWISE_ROC = auto()
    YOUDEN_CUTOFFS = auto()
    CALIBRATION = auto()
    DECISION_CURVE = auto()
    RECLASSIFICATION = auto()  # NRI and IDI, against the first comparator
    PERMUTATION_TEST = auto()
    SHAP = auto()
    PARTIAL_DEPENDENCE = auto()
    HEAT_MAP = auto()
    READERS = auto()
    LASSO_PATH = auto()
    ODDS_RATIOS = auto()
    NOMOGRAM = auto()
    UNNECESSARY_FNA = auto()
    REPEAT_FNA = auto()


@dataclass(frozen=True)
class Fit:
    stages: Mapping[str, Stage]
    outcomes: tuple[str, ...] = ()
    cutoff: float | None = None
    description: str = ""
    contests: tuple[Contest, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """Candidates to compare on one target. A method with another shape overrides `fit` and `predict`."""

    target: Target
    candidates: Sequence[Candidate]
    test_share: float = 0.2
    by_date: bool = False
    folds: int = 5
    fewest_per_outcome: int = 20  # patients
    fewest_patients: int = 40
    features: Mapping[str, Any] = field(default_factory=dict)  # the radiomics settings behind the inputs
    exhibits: Sequence[Exhibit] = (Exhibit.CALIBRATION, Exhibit.DECISION_CURVE)
    unlabelled: Callable[[Cohort], Fit] | None = None  # a way to a model that needs no outcomes

    def fit(self, arena: Arena) -> Fit:
        keys = self.target.keys
        question = Question(self.target.column.capitalize(), keys, {key: key for key in keys})
        contest = arena.contest(question, self.candidates)
        model = contest.chosen.model
        return Fit(model.stages, model.outcomes, model.cutoff, contest.chosen.candidate.title, (contest,))

    def predict(self, model: ModelFile, cohort: Cohort) -> Predictions:
        """For those nodules that have an outcome and the model's inputs."""
        scored = self.scorable(cohort, model.inputs)
        return Predictions.of(model, scored, self.target.keys, truth_of(scored, self.target.keys))

    @staticmethod
    def scorable(cohort: Cohort, inputs: Sequence[str]) -> Cohort:
        scored = cohort.take(cohort.outcomes != "").having(inputs)
        if not scored:
            raise InputError("no nodule of this cohort has both an outcome and every input of the model")
        return scored
