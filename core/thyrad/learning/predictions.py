"""What a model says of a cohort, beside the truth."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.stats import mannwhitneyu

from thyrad.learning.cohort import Cohort
from thyrad.learning.statistics import macro_auc
from thyrad.models import ModelFile
from thyrad.models.arrays import Floats

Indices = NDArray[np.intp]

_BY_LUCK = 0.025  # how often a model that knows nothing may pass for one that does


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

    @property
    def told_apart(self) -> tuple[str, ...]:
        """The outcomes that are ranked above the rest better than by chance, with Bonferroni's correction.

        DeLong's interval cannot say: it is too narrow for the handful of nodules that a rare outcome has.
        """
        level = _BY_LUCK / (len(self.outcomes) if len(self.outcomes) > 2 else 1)
        p_values = {
            outcome: mannwhitneyu(score[has], score[~has], alternative="greater").pvalue
            for index, (outcome, score) in enumerate(zip(self.outcomes, self.scores.T, strict=True))
            if 0 < (has := self.truth == index).mean() < 1
        }
        return tuple(outcome for outcome, p in p_values.items() if p < level)


def call(scores: Floats, cutoff: float | None) -> Indices:
    called: Indices = scores.argmax(axis=1) if cutoff is None else (scores[:, -1] >= cutoff).astype(np.intp)
    return called


def truth_of(cohort: Cohort, outcomes: tuple[str, ...]) -> Indices:
    return np.array([outcomes.index(outcome) for outcome in cohort.outcomes], np.intp)
