import contextlib
import importlib.util
import sys
from enum import StrEnum, auto
from pathlib import Path
from typing import Annotated

import typer

from thyrad.errors import InputError
from thyrad_service.cli.models import PluginName, activate
from thyrad_service.cli.options import Config

Studies = Annotated[
    list[Path] | None, typer.Argument(metavar="[PATH]...", exists=True, help="DICOM files, folders and zips.")
]
Table = Annotated[
    Path | None,
    typer.Option("--facts", exists=True, dir_okay=False, help="A row for each nodule, with its outcome."),
]
OutcomeColumn = Annotated[
    str | None,
    typer.Option("--outcome", metavar="COLUMN", help="The outcomes' column, if it has another name."),
]
Folder = Annotated[Path | None, typer.Option("--out", file_okay=False, help="The folder for the results.")]
AllSegments = Annotated[bool, typer.Option("--all-segments", help="Treat every segment as a nodule.")]
Jobs = Annotated[
    int | None, typer.Option("--jobs", min=1, help="How many processes read studies. By default, all cores.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


class Split(StrEnum):
    PATIENT = auto()
    DATE = auto()


def train(
    plugin: PluginName,
    paths: Studies = None,
    facts: Table = None,
    outcome: OutcomeColumn = None,
    out: Folder = None,
    second_reader: Annotated[
        str | None,
        typer.Option(metavar="PATH|NAME", help="A second reader's SEGs, or their creator's name, for ICC."),
    ] = None,
    repeat: Annotated[
        str | None, typer.Option(metavar="PATH|NAME", help="The first reader's SEGs drawn again, for ICC.")
    ] = None,
    split: Annotated[Split | None, typer.Option(help="Test on random patients, or on the latest.")] = None,
    test_share: Annotated[float | None, typer.Option(help="The share of patients kept for the test.")] = None,
    folds: Annotated[int | None, typer.Option(help="Folds of the cross-validation.")] = None,
    variant: Annotated[
        str | None, typer.Option(help="Try only this set of inputs, as the report names it.")
    ] = None,
    classifier: Annotated[str | None, typer.Option(help="Try only this classifier.")] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31, help="Of the split and the classifiers.")] = 0,
    all_segments: AllSegments = False,
    jobs: Jobs = None,
    activated: Annotated[bool, typer.Option("--activate", help="Also make it the active model.")] = False,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Train a plugin on your own cohort by its paper's method, and write a validation report."""
    require_training_libraries()
    from thyrad.learning import Plan
    from thyrad_service.settings import load_settings
    from thyrad_service.training import commands, output
    from thyrad_service.training.gather import Sources

    sources = Sources(
        paths=paths or (),
        facts=facts,
        outcome_column=outcome,
        second_reader=second_reader,
        repeat=repeat,
        all_segments=all_segments,
        processes=jobs,
    )
    by_date = None if split is None else split is Split.DATE
    plan = Plan(
        seed=seed, by_date=by_date, test_share=test_share, folds=folds, variant=variant, classifier=classifier
    )
    finished = commands.train(load_settings(config), plugin, sources, plan, out)
    output.print_finished(finished, as_json)
    if activated:
        with contextlib.redirect_stdout(sys.stderr if as_json else sys.stdout):
            activate(plugin, finished.model.id, config=config)
    elif not as_json:
        typer.echo(f"To score with it: thyrad models activate {plugin} {finished.model.id}")


def require_training_libraries() -> None:
    if not all(map(importlib.util.find_spec, ("jinja2", "matplotlib", "sklearn", "xgboost"))):
        raise InputError("the training libraries are not installed; install thyrad with its `train` extra")
