"""From a cohort to a validated model file."""

import dataclasses
import datetime as dt
from dataclasses import dataclass
from functools import partial

import numpy as np

from thyrad.errors import InputError
from thyrad.learning import splits
from thyrad.learning.cohort import Cohort
from thyrad.learning.contest import Arena, Contest, Plan
from thyrad.learning.predictions import Predictions, truth_of
from thyrad.learning.recipe import Fit, Recipe
from thyrad.learning.statistics import one_against_rest
from thyrad.models import ModelFile
from thyrad.plugin import Plugin
from thyrad.results import Origin

_FEWEST_IN_TEST = 2  # of each outcome; DeLong's variance needs two


@dataclass(frozen=True, eq=False)
class Training:
    recipe: Recipe
    model: ModelFile  # fitted on the training set alone, so the test figures are this very model's
    train: Predictions  # apparent, and so optimistic; each trial has its out-of-fold ones
    test: Predictions
    contests: tuple[Contest, ...]
    by_date: bool
    notes: tuple[str, ...]  # what was left out or not tried, and why


def train(plugin: Plugin, cohort: Cohort, plan: Plan | None = None) -> Training:
    recipe, plan = _recipe(plugin), plan or Plan()
    usable, notes = _usable(cohort)
    _require(recipe, usable, recipe.fewest_per_outcome, "the cohort", notes)
    _require_patients(recipe, usable, notes)
    by_date = recipe.by_date if plan.by_date is None else plan.by_date
    if by_date and not plan.by_date and len({member.date for member in usable.members}) == 1:
        by_date = False
        notes += ("The method splits by date, but the nodules have no dates or all one; split by patient.",)
    share = plan.test_share or recipe.test_share
    truth = truth_of(usable, recipe.target.keys)
    held = splits.latest(usable, share) if by_date else splits.at_random(usable, truth, share, plan.seed)
    training, test = usable.take(~held), usable.take(held)
    advice = ("A split by patient would keep the outcomes in proportion.",) if by_date else ()
    _require(recipe, training, recipe.fewest_per_outcome * 2 // 5, "the training set", advice)
    _require(recipe, test, _FEWEST_IN_TEST, "the test set", advice)

    new_model = partial(ModelFile, plugin=plugin.name, origin=_origin(usable))
    fit = recipe.fit(Arena(training, plan.folds or recipe.folds, plan, new_model))
    model = _model(plugin, recipe, fit, training)
    malignant = np.isin(training.outcomes, [group.key for group in recipe.target.groups if group.malignant])
    tested = recipe.predict(model, test)
    figures = {
        "training_nodules": len(training),
        "test_nodules": len(test),
        "split": "date" if by_date else "patient",
        "seed": plan.seed,
        "test_auc": tested.auc,
        "test_auc_with_interval": _aucs(tested),
        "beats_chance": bool(tested.told_apart),
    }
    prevalence = float(malignant.mean()) if 0 < malignant.mean() < 1 else None
    model = dataclasses.replace(model, prevalence=prevalence, validation=figures)
    notes += tuple(dict.fromkeys(note for contest in fit.contests for note in contest.notes))
    return Training(recipe, model, recipe.predict(model, training), tested, fit.contests, by_date, notes)


def train_unlabelled(plugin: Plugin, cohort: Cohort) -> ModelFile:
    recipe = _recipe(plugin)
    if recipe.unlabelled is None:
        raise InputError(f"{plugin.name} cannot be trained without the column {recipe.target.column!r}")
    usable = cohort.complete() if cohort else cohort
    if (patients := _patients(usable)) < recipe.fewest_per_outcome:
        raise InputError(f"the cohort is too small: {patients} patients, not {recipe.fewest_per_outcome}")
    model = _model(plugin, recipe, recipe.unlabelled(usable), usable)
    return dataclasses.replace(model, validation={"unlabelled_nodules": len(usable)})


def _recipe(plugin: Plugin) -> Recipe:
    if (recipe := plugin.recipe()) is None:
        raise InputError(f"{plugin.name} has no recipe, so it cannot be trained")
    return recipe


def _usable(cohort: Cohort) -> tuple[Cohort, tuple[str, ...]]:
    labelled = cohort.take(cohort.outcomes != "")
    usable = labelled.complete() if labelled else labelled
    dropped = list(dict.fromkeys(n.partition("=")[0] for n in cohort.columns if n not in usable.columns))
    notes = []
    if len(labelled) < len(cohort):
        notes.append(f"Nodules left out for want of an outcome: {len(cohort) - len(labelled)}.")
    if dropped:
        more = f" and {len(dropped) - 12} more" if len(dropped) > 12 else ""
        notes.append(f"Inputs left out as too often missing: {', '.join(dropped[:12])}{more}.")
    if len(usable) < len(labelled):
        notes.append(f"Nodules left out for want of an input that most have: {len(labelled) - len(usable)}.")
    return usable, tuple(notes)


def _patients(cohort: Cohort, outcome: str | None = None) -> int:
    return len({member.patient for member in cohort.members if outcome in (None, member.outcome)})


def _require(recipe: Recipe, cohort: Cohort, fewest: int, part: str, notes: tuple[str, ...]) -> None:
    counts = {key: _patients(cohort, key) for key in recipe.target.keys}
    if min(counts.values()) < fewest:
        found = ", ".join(f"{count} {key}" for key, count in counts.items())
        cause = f"{part} is too small: it needs {fewest} patients with each outcome, and has {found}."
        raise InputError(" ".join((cause, *notes)))


def _require_patients(recipe: Recipe, cohort: Cohort, notes: tuple[str, ...]) -> None:
    if (count := _patients(cohort)) < recipe.fewest_patients:
        cause = f"the cohort is too small: it needs {recipe.fewest_patients} patients, and has {count}."
        raise InputError(" ".join((cause, *notes)))


def _origin(cohort: Cohort) -> Origin:
    return Origin.SYNTHETIC if any(member.phantom for member in cohort.members) else Origin.SITE


def _model(plugin: Plugin, recipe: Recipe, fit: Fit, cohort: Cohort) -> ModelFile:
    model = ModelFile(
        plugin=plugin.name,
        origin=_origin(cohort),
        description=fit.description,
        created=dt.date.today(),
        inputs_version=plugin.inputs_version,
        outcomes=fit.outcomes,
        cutoff=fit.cutoff,
        stages=fit.stages,
    )
    if recipe.features:
        from thyrad.features import DEFINITIONS_VERSION

        model = dataclasses.replace(model, features=recipe.features, definitions_version=DEFINITIONS_VERSION)
    return model.with_cohort(cohort.columns)


def _aucs(predictions: Predictions) -> dict[str, tuple[float, float, float]]:
    """Each outcome against the rest."""
    estimates = one_against_rest(predictions.truth, predictions.scores)
    return {key: (e.value, e.low, e.high) for key, e in zip(predictions.outcomes, estimates, strict=True)}
