"""Comparing candidates by cross-validation, with every step refitted inside each fold."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from thyrad.errors import InputError
from thyrad.learning import splits
from thyrad.learning.calibration import calibrate
from thyrad.learning.cohort import Cohort
from thyrad.learning.predictions import Indices, Predictions, call
from thyrad.learning.selection import Sample, Selection, Selector, targets
from thyrad.learning.statistics import youden
from thyrad.learning.traces import Trace
from thyrad.models import Calibration, ModelFile, Stage
from thyrad.models.arrays import Floats


@dataclass(frozen=True)
class Classifier:
    title: str
    # Fits one yes-or-no question, given as 0 and 1. None takes the selection's last stage as it stands.
    fit: Callable[[Sample, Floats], Stage] | None
    gives_probabilities: bool = True


@dataclass(frozen=True)
class Candidate:
    selection: Selection
    classifier: Classifier
    comparator: bool = False  # reported, and chosen only by name

    @property
    def title(self) -> str:
        return f"{self.selection.title}, {self.classifier.title}"


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What the person who trains may choose. None leaves it to the recipe."""

    seed: int = 0
    by_date: bool | None = None
    test_share: float | None = None
    folds: int | None = None
    variant: str | None = None  # only the selection with this title
    classifier: str | None = None  # only the classifier with this title
    progress: Callable[[str, int, int], None] = lambda _title, _done, _total: None

    def __post_init__(self) -> None:
        if self.test_share is not None and not 0.1 <= self.test_share <= 0.5:
            raise InputError("the test set's share must lie between 0.1 and 0.5")
        if self.folds is not None and not 2 <= self.folds <= 20:
            raise InputError("cross-validation takes from 2 to 20 folds")


@dataclass(frozen=True, eq=False)
class Question:
    """What one contest is about: all of a recipe's outcomes, or one stage of a cascade."""

    title: str
    outcomes: tuple[str, ...]
    answers: Mapping[str, str]  # for each outcome of the cohort that takes part, which of `outcomes` it is
    cutoff: float | None = None  # where the method fixes it; else Youden's, of the out-of-fold scores

    @property
    def stage_names(self) -> tuple[str, ...]:
        """Two outcomes need one logit, the second's; more need one each."""
        return self.outcomes if len(self.outcomes) > 2 else self.outcomes[1:]

    def put_to(self, cohort: Cohort) -> tuple[Cohort, Indices]:
        asked = cohort.take(np.isin(cohort.outcomes, list(self.answers)))
        return asked, np.array([self.outcomes.index(self.answers[o]) for o in asked.outcomes], np.intp)


@dataclass(frozen=True, eq=False)
class Trial:
    """A candidate, fitted on the whole training set and calibrated on its out-of-fold scores."""

    candidate: Candidate
    question: Question
    model: ModelFile
    out_of_fold: Predictions
    traces: tuple[Trace, ...]

    def predict(self, cohort: Cohort) -> Predictions:
        asked, truth = self.question.put_to(cohort)
        return Predictions.of(self.model, asked, self.question.outcomes, truth)


@dataclass(frozen=True, eq=False)
class Contest:
    question: Question
    trials: tuple[Trial, ...]
    chosen: Trial  # by its cross-validated AUC
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Arena:
    """Holds contests on a training set. It never sees the test set."""

    cohort: Cohort
    folds: int
    plan: Plan
    new_model: Callable[..., ModelFile]  # takes a model file's `stages`, `outcomes` and `cutoff`

    def contest(self, question: Question, candidates: Sequence[Candidate]) -> Contest:
        cohort, truth = question.put_to(self.cohort)
        entered, notes = self._entered(candidates, cohort)
        names = question.stage_names
        folds = splits.folds(cohort, truth, self.folds, self.plan.seed)
        held_out = np.empty((len(entered), len(cohort), len(names)))
        for done, held in enumerate(folds):
            self.plan.progress(question.title, done, len(folds) + 1)
            select = Selector(cohort.take(~held), truth[~held], self.plan.seed, cohort)
            columns = cohort.take(held).columns
            for scores, candidate in zip(held_out, entered, strict=True):
                stages = _fit(candidate.classifier, select(candidate.selection), names)
                model = self.new_model(stages=stages)
                scores[held] = np.transpose([model.predict(columns, n) for n in list(stages)[-len(names) :]])
        self.plan.progress(question.title, len(folds), len(folds) + 1)
        select = Selector(cohort, truth, self.plan.seed, cohort)
        trials = tuple(
            self._trial(candidate, question, select(candidate.selection), scores)
            for candidate, scores in zip(entered, held_out, strict=True)
        )
        self.plan.progress(question.title, len(folds) + 1, len(folds) + 1)
        eligible = [trial for trial in trials if not trial.candidate.comparator] or trials
        return Contest(question, trials, best(eligible), notes)

    def _entered(
        self, candidates: Sequence[Candidate], cohort: Cohort
    ) -> tuple[list[Candidate], tuple[str, ...]]:
        wanted = _named(candidates, self.plan.variant, lambda c: c.selection.title)
        wanted = _named(wanted, self.plan.classifier, lambda c: c.classifier.title)
        entered = [candidate for candidate in wanted if not candidate.selection.lacking(cohort)]
        lacking = dict.fromkeys(part for c in wanted for part in c.selection.lacking(cohort))
        notes = tuple(
            f"Nothing that uses {part} was tried: its inputs are absent or constant." for part in lacking
        )
        if not entered:
            raise InputError(" ".join(notes))
        return entered, notes

    def _trial(self, candidate: Candidate, question: Question, sample: Sample, held_out: Floats) -> Trial:
        cohort, truth = question.put_to(self.cohort)
        names = question.stage_names
        stages = _fit(candidate.classifier, sample, names)
        calibrated = candidate.classifier.gives_probabilities
        if calibrated:
            calibrations, scores = calibrate(held_out, truth)
            for name, calibration in zip(list(stages)[-len(names) :], calibrations, strict=True):
                stages[name] = _then(stages[name], calibration)
        else:
            scores = np.hstack([1 - held_out, held_out])
        cutoff = question.cutoff
        if cutoff is None and len(names) == 1:
            cutoff = _cutoff(truth, scores[:, 1])
        model = self.new_model(stages=stages, outcomes=question.outcomes if calibrated else (), cutoff=cutoff)
        called = call(scores, cutoff)
        predictions = Predictions(cohort, question.outcomes, truth, scores, called, calibrated)
        return Trial(candidate, question, model.with_cohort(cohort.columns), predictions, sample.traces)


def best(trials: Sequence[Trial]) -> Trial:
    """By cross-validated AUC; among equals, the first."""
    return max(trials, key=lambda trial: trial.out_of_fold.auc)


def _cutoff(truth: Indices, scores: Floats) -> float:
    """Youden's, moved to the middle of the gap below it, which favours neither side in a new cohort."""
    threshold = youden(truth == 1, scores).threshold
    below = scores[scores < threshold]
    return float(threshold + below.max()) / 2 if below.size else threshold


def _named(
    candidates: Sequence[Candidate], wanted: str | None, title: Callable[[Candidate], str]
) -> Sequence[Candidate]:
    if wanted is None:
        return candidates
    if found := [candidate for candidate in candidates if title(candidate).casefold() == wanted.casefold()]:
        return found
    raise InputError(
        f"this recipe has no {wanted!r}; it has {'; '.join(dict.fromkeys(map(title, candidates)))}"
    )


def _fit(classifier: Classifier, sample: Sample, names: Sequence[str]) -> dict[str, Stage]:
    """The selection's stages that are still used, then one for each of `names`."""
    if classifier.fit is None:
        return dict(sample.stages)
    final = {n: classifier.fit(sample, truth) for n, truth in zip(names, targets(sample.truth), strict=True)}
    used = {name for stage in final.values() for name in stage.names}
    for name, stage in reversed(list(sample.stages.items())):
        if name in used:
            used.update(stage.names)
    return {name: stage for name, stage in sample.stages.items() if name in used} | final


def _then(stage: Stage, second: Calibration) -> Stage:
    first = stage.calibration
    both = Calibration(second.slope * first.slope, second.slope * first.intercept + second.intercept)
    return dataclasses.replace(stage, calibration=both)
