"""What a model says of a cohort, beside the truth."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from thyrad.learning.cohort import Cohort
from thyrad.learning.statistics import macro_auc
from thyrad.models import ModelFile
from thyrad.models.arrays import Floats

Indices = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Predictions:
    cohort: Cohort
    outcomes: tuple[str, ...]
    truth: Indices  # into `outcomes`
    scores: Floats  # a row for each nodule, a column for each outcome
    called: Indices  # by the model's cut-off or rule, else the likeliest
    are_probabilities: bool = True  # if not, the last column is a bare score and the first is 1 less that

    @classmethod
    def of(cls, model: ModelFile, cohort: Cohort, outcomes: tuple[str, ...], truth: Indices) -> Self:
        if model.outcomes:
            order = [model.outcomes.index(outcome) for outcome in outcomes]
            scores = model.predict_probabilities(cohort.columns)[:, order]
        else:
            score = model.predict(cohort.columns)
            scores = np.column_stack([1 - score, score])
        return cls(cohort, outcomes, truth, scores, call(scores, model.cutoff), bool(model.outcomes))

    @property
    def auc(self) -> float:
        """With more than two outcomes, the mean of each against the rest."""
        return macro_auc(self.truth, self.scores)


def call(scores: Floats, cutoff: float | None) -> Indices:
    called: Indices = scores.argmax(axis=1) if cutoff is None else (scores[:, -1] >= cutoff).astype(np.intp)
    return called


def truth_of(cohort: Cohort, outcomes: tuple[str, ...]) -> Indices:
    return np.array([outcomes.index(outcome) for outcome in cohort.outcomes], np.intp)
