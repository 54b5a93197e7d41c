"""What a report is about: a model, and its predictions for one or two sets of nodules."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from thyrad.errors import InputError
from thyrad.learning.cohort import Cohort
from thyrad.learning.contest import Contest, Trial
from thyrad.learning.predictions import Indices, Predictions
from thyrad.learning.recipe import Exhibit, Recipe
from thyrad.learning.report.charts.performance import Series
from thyrad.learning.report.wording import capital
from thyrad.learning.statistics import Counts
from thyrad.learning.training import Training
from thyrad.models import ModelFile
from thyrad.plugin import Plugin


@dataclass(frozen=True)
class Call:
    """One outcome against the rest."""

    title: str
    truth: NDArray[np.bool_]
    score: NDArray[np.float64]
    called: NDArray[np.bool_]

    @property
    def counts(self) -> Counts:
        return Counts.of(self.truth, self.called)

    def series(self, label: str) -> Series:
        return Series(label, self.truth, self.score)


@dataclass(frozen=True, kw_only=True, eq=False)
class Validation:
    plugin: Plugin
    recipe: Recipe
    model: ModelFile
    sets: Mapping[str, Predictions]  # by title; the last is the one that the model has not seen
    left_out: Mapping[str, int]  # rows of the table, by cause
    notes: Sequence[str]
    training: Training | None = None
    known_new: bool = True  # no patient of the last set was in the training set

    @classmethod
    def of_training(
        cls, plugin: Plugin, training: Training, left_out: Mapping[str, int], notes: Sequence[str] = ()
    ) -> Self:
        return cls(
            plugin=plugin,
            recipe=training.recipe,
            model=training.model,
            sets={"Training set": training.train, "Test set": training.test},
            left_out=left_out,
            notes=(*notes, *training.notes),
            training=training,
        )

    @classmethod
    def of_evaluation(
        cls,
        plugin: Plugin,
        model: ModelFile,
        predictions: Predictions,
        left_out: Mapping[str, int],
        notes: Sequence[str] = (),
        *,
        known_new: bool,
    ) -> Self:
        recipe = plugin.recipe()
        assert recipe
        if len(set(predictions.truth)) < 2:
            only = predictions.outcomes[predictions.truth[0]]
            raise InputError(f"every usable nodule is {only}; an evaluation needs at least two outcomes")
        sets = {"Evaluation cohort": predictions}
        return cls(
            plugin=plugin,
            recipe=recipe,
            model=model,
            sets=sets,
            left_out=left_out,
            notes=notes,
            known_new=known_new,
        )

    @property
    def held_out(self) -> Predictions:
        return self.sets[self.held_out_title]

    @property
    def held_out_title(self) -> str:
        return list(self.sets)[-1]

    @property
    def where(self) -> str:
        return f"in the {self.held_out_title.lower()}"

    @property
    def contests(self) -> tuple[Contest, ...]:
        return self.training.contests if self.training else ()

    @property
    def binary(self) -> bool:
        return len(self.held_out.outcomes) == 2

    @property
    def outcome_titles(self) -> list[str]:
        return [self.title_of(outcome) for outcome in self.held_out.outcomes]

    @property
    def quantity(self) -> str:
        return "probability" if self.held_out.are_probabilities else "score"

    @property
    def threshold(self) -> float:
        """Of two outcomes, the second is called from here."""
        return 0.5 if self.model.cutoff is None else self.model.cutoff

    @cached_property
    def cohort(self) -> Cohort:
        """Every set together."""
        return Cohort.of(member for each in self.sets.values() for member in each.cohort.members)

    @property
    def truth(self) -> Indices:
        return np.concatenate([each.truth for each in self.sets.values()])

    @property
    def unbiased_sets(self) -> Mapping[str, Predictions]:
        """The sets, with out-of-fold predictions for the training set where the recipe has them."""
        if len(self.contests) != 1:
            return self.sets
        return {
            "Training set, cross-validated": self.contests[0].chosen.out_of_fold,
            self.held_out_title: self.held_out,
        }

    @cached_property
    def tested(self) -> Mapping[Trial, Predictions]:
        """Each candidate on the test set."""
        return {
            trial: trial.predict(self.held_out.cohort)
            for contest in self.contests
            for trial in contest.trials
        }

    def rivals(self, contest: Contest) -> dict[str, Trial]:
        """The chosen candidate, then its classifier on each of the other sets of inputs."""
        chosen = contest.chosen
        ranked = sorted(
            contest.trials,
            key=lambda t: (
                t.candidate.classifier.title != chosen.candidate.classifier.title,
                -t.out_of_fold.auc,
            ),
        )
        titles = dict.fromkeys(trial.candidate.selection.title for trial in (chosen, *contest.trials))
        return {
            title: next(t for t in (chosen, *ranked) if t.candidate.selection.title == title)
            for title in titles
        }

    def compared(self) -> dict[str, dict[str, Call]]:
        """For each question that the held-out set can decide, the calls of the model and of its rivals."""
        if not self.contests:
            return {call.title: {"Model": call} for call in self.calls(self.held_out) if call.truth.any()}
        questions: dict[str, dict[str, Call]] = {}
        for contest in self.contests:
            for label, trial in self.rivals(contest).items():
                for call in self.calls(self.tested[trial]):
                    title = call.title if len(self.contests) == 1 else contest.question.title
                    questions.setdefault(title, {})[label] = call
        return questions

    def by_rival(self) -> dict[str, list[Series]]:
        """`compared`, as the panels of a chart."""
        return {
            "" if self.binary else title: [call.series(label) for label, call in calls.items()]
            for title, calls in self.compared().items()
        }

    def by_set(self) -> dict[str, list[Series]]:
        """The model's scores for each question, as the panels of a chart, with the held-out set's first."""
        plots: dict[str, list[Series]] = {}
        for title, predictions in reversed(list(self.unbiased_sets.items())):
            for call in self.calls(predictions):
                plots.setdefault("" if self.binary else call.title, []).append(call.series(title))
        return plots

    def calls(self, predictions: Predictions) -> list[Call]:
        """Of two outcomes, the second alone: the first would say the same."""
        calls = [
            Call(
                self.title_of(key), predictions.truth == i, predictions.scores[:, i], predictions.called == i
            )
            for i, key in enumerate(predictions.outcomes)
        ]
        return calls[1:] if len(calls) == 2 else calls

    def title_of(self, outcome: str) -> str:
        return next((g.title for g in self.recipe.target.groups if g.key == outcome), capital(outcome))

    def shows(self, exhibit: Exhibit) -> bool:
        return exhibit in self.recipe.exhibits
