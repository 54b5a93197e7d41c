"""Training and evaluating, from what a person offers to the files that they get."""

import dataclasses
import itertools
import math
import shutil
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from thyrad import learning
from thyrad.errors import InputError
from thyrad.learning import Member, Plan, Predictions, Recipe
from thyrad.learning.report import Validation, page
from thyrad.models import ModelFile
from thyrad.models.terms import fact_of
from thyrad.plugin import Plugin
from thyrad.results import Origin
from thyrad.wording import fact_names
from thyrad_service.pipeline import Scorer
from thyrad_service.settings import Settings
from thyrad_service.training import output, seen
from thyrad_service.training.gather import Gathered, Sources, gather
from thyrad_service.training.output import Finished
from thyrad_service.training.parallel import Setup

REPORT, MODEL, NODULES = "report.html", "model.json", "nodules.csv"


def train(settings: Settings, name: str, sources: Sources, plan: Plan, out: Path | None) -> Finished:
    """Fit a model, validate it and install it. It is not activated."""
    scorer = Scorer(settings)
    plugin = scorer.registry.get(name)
    recipe = _recipe(plugin, sources)
    if not sources.facts and recipe.unlabelled is None:
        raise InputError(f"{name} needs --facts, a table with the column {recipe.target.column!r}")
    folder = _folder(out, f"{name}-training", sources)
    setup, validation = Setup(settings, name, None, sources.all_segments), None
    with _gathering(setup, recipe, sources, folder) as (gathered, step):
        if sources.facts:
            training = learning.train(plugin, gathered.cohort, dataclasses.replace(plan, progress=step))
            seen_by_model = training.train.cohort
            used = {*seen_by_model.members, *training.test.cohort.members}
            _leave_out_incomplete(gathered, used, seen_by_model.columns)
            validation = Validation.of_training(plugin, training, _causes(gathered), gathered.notes)
            model = validation.model
        else:
            model = learning.train_unlabelled(plugin, gathered.cohort)
            seen_by_model = gathered.cohort.having(model.inputs)
            _leave_out_incomplete(gathered, set(seen_by_model.members), model.inputs)
    files = _write(folder, validation, gathered)
    model.write(folder / MODEL)
    seen.remember(scorer.shelf.folder, model, (gathered.members[member] for member in seen_by_model.members))
    scorer.shelf.install(plugin, model)
    if validation:  # a model keeps its evidence, whatever becomes of the folder
        shutil.copyfile(folder / REPORT, scorer.shelf.path(plugin, model.id).with_suffix(".html"))
    return Finished(model, validation, gathered, [*files, folder / MODEL])


def evaluate(
    settings: Settings,
    name: str,
    sources: Sources,
    which: str | None,
    out: Path | None,
    *,
    by_patient_id: bool,
) -> Finished:
    """Test a model on a cohort. `which` is an installed model's id or a file; by default, the active one."""
    scorer = Scorer(settings)
    plugin = scorer.registry.get(name)
    recipe, model = _recipe(plugin, sources), _model(scorer, plugin, which)
    folder = _folder(out, f"{name}-evaluation", sources)
    setup = Setup(settings, name, model, sources.all_segments)
    with _gathering(setup, recipe, sources, folder) as (gathered, _):
        if model.origin is Origin.SYNTHETIC and not all(member.phantom for member in gathered.members):
            raise InputError(f"the model {model.id} is synthetic, so it scores only phantoms")
        checked = seen.leave_out_seen(scorer.shelf.folder, model, gathered, by_patient_id=by_patient_id)
        predictions = _predict(recipe, model, gathered)
        validation = Validation.of_evaluation(
            plugin, model, predictions, _causes(gathered), gathered.notes, known_new=checked
        )
    return Finished(model, validation, gathered, _write(folder, validation, gathered))


def _recipe(plugin: Plugin, sources: Sources) -> Recipe:
    if (recipe := plugin.recipe()) is None:
        raise InputError(f"{plugin.name} has no recipe, so it is neither trained nor evaluated")
    if plugin.views and not sources.paths:
        raise InputError(f"{plugin.name} needs images: give a folder of studies")
    return recipe


def _model(scorer: Scorer, plugin: Plugin, which: str | None) -> ModelFile:
    if which is None:
        model = scorer.shelf.active(plugin)
    else:
        model = ModelFile.read(Path(which)) if Path(which).is_file() else scorer.shelf.find(plugin, which)
    if model is None:
        raise InputError(f"{plugin.name} has no active model; name one with --model")
    model.verify(plugin)
    return model


def _folder(out: Path | None, default: str, sources: Sources) -> Path:
    """The one that was asked for; else a new one, so that no earlier report is written over."""
    fresh = (Path(default + (f"-{number}" if number > 1 else "")) for number in itertools.count(1))
    folder = out or next(
        path for path in fresh if not any((path / name).exists() for name in (REPORT, MODEL))
    )
    if sources.facts and sources.facts.resolve() == (folder / NODULES).resolve():
        raise InputError(f"the results would replace {sources.facts}; choose another folder with --out")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None
    return folder


@contextmanager
def _gathering(
    setup: Setup, recipe: Recipe, sources: Sources, folder: Path
) -> Iterator[tuple[Gathered, output.Step]]:
    """If the cohort is then refused, the person still learns what was left out of it."""
    with output.progress() as step:
        gathered = gather(setup, recipe.target, sources, partial(step, "Studies"))
        try:
            yield gathered, step
        except InputError as error:
            if not gathered.left_out:
                raise
            output.write_nodules(folder / NODULES, gathered, {})
            raise InputError(f"{error}\nWhat was left out is listed in {folder / NODULES}") from None
        finally:
            output.say([*gathered.warnings, *output.left_out_lines(gathered.left_out)], "yellow", stderr=True)


def _predict(recipe: Recipe, model: ModelFile, gathered: Gathered) -> Predictions:
    scored: tuple[Member, ...] = ()
    try:
        predictions = recipe.predict(model, gathered.cohort)
        scored = predictions.cohort.members
    finally:
        _leave_out_incomplete(gathered, set(scored), model.inputs)
    return predictions


def _leave_out_incomplete(gathered: Gathered, used: Collection[Member], inputs: Collection[str]) -> None:
    for member in [member for member in gathered.members if member not in used]:
        lacking = [name for name in inputs if not math.isfinite(member.inputs.get(name, math.nan))]
        facts = dict.fromkeys(filter(None, map(fact_of, lacking)))
        gathered.leave_out(
            member, f"Needs {fact_names(facts)}." if facts else "An input could not be computed."
        )


def _causes(gathered: Gathered) -> Mapping[str, int]:
    """Rows of the table alone, so that the report's counts add up to it."""
    return Counter(entry.cause for entry in gathered.left_out if entry.item.row)


def _write(folder: Path, validation: Validation | None, gathered: Gathered) -> list[Path]:
    output.write_nodules(folder / NODULES, gathered, validation.sets if validation else {})
    if validation is None:
        (folder / REPORT).unlink(missing_ok=True)  # another model's
        return [folder / NODULES]
    (folder / REPORT).write_text(page(validation).html(), encoding="utf-8")
    return [folder / REPORT, folder / NODULES]
