import dataclasses
import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from thyrad_service.cli.options import Config

if TYPE_CHECKING:
    from thyrad.models import Shelf
    from thyrad.registry import Registry

models = typer.Typer()

PluginName = Annotated[str, typer.Argument(metavar="PLUGIN", help="Such as ptc_subtype.")]


@models.callback(invoke_without_command=True)
def _alone(context: typer.Context) -> None:
    """List, install, activate and roll back models."""
    if context.invoked_subcommand is None:
        list_models()


@models.command("list")
def list_models(
    plugin: Annotated[str | None, typer.Argument(metavar="[PLUGIN]", help="Only this plugin's.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    config: Config = None,
) -> None:
    """Show the installed models, and which are active."""
    from thyrad_service.training.inventory import inventory, print_inventory

    registry, shelf = _open(config)
    entries = inventory(shelf, [registry.get(plugin)] if plugin else registry.plugins)
    if as_json:
        print(json.dumps({"models": [dataclasses.asdict(entry) for entry in entries]}, allow_nan=False))
    else:
        print_inventory(entries)


@models.command()
def install(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A model file.")],
    activated: Annotated[bool, typer.Option("--activate", help="Also make it the active model.")] = False,
    config: Config = None,
) -> None:
    """Check a model file and keep a copy of it."""
    from thyrad.models import ModelFile

    registry, shelf = _open(config)
    model = ModelFile.read(file)
    shelf.install(registry.get(model.plugin), model)
    typer.echo(f"Installed {model.plugin} {model.id}.")
    if activated:
        activate(model.plugin, model.id, config=config)
    else:
        typer.echo(f"To score with it: thyrad models activate {model.plugin} {model.id}")


@models.command()
def activate(
    plugin: PluginName,
    model_id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="Its id, or the start of it. By default, the newest.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Even if it did no better than chance.")] = False,
    config: Config = None,
) -> None:
    """Score new studies with an installed model. Running workers take it up; old reports stay as they are."""
    from thyrad.errors import InputError

    registry, shelf = _open(config)
    chosen = registry.get(plugin)
    if not (installed := shelf.ids(chosen)):
        raise InputError(f"{plugin} has no installed model; train or install one first")
    model = shelf.find(chosen, installed[-1] if model_id is None else model_id)
    if model.failed_its_test and not force:
        raise InputError(
            f"the model {model.id} did no better than chance on its test set, so it was not activated; "
            f"to insist: thyrad models activate {plugin} {model.id} --force"
        )
    shelf.activate(chosen, model.id)
    _say_active(registry, shelf, plugin)


@models.command()
def rollback(plugin: PluginName, config: Config = None) -> None:
    """Undo a plugin's latest activation."""
    registry, shelf = _open(config)
    shelf.rollback(registry.get(plugin))
    _say_active(registry, shelf, plugin)


@models.command()
def deactivate(plugin: PluginName, config: Config = None) -> None:
    """Go back to the model that the plugin ships with, or to none."""
    registry, shelf = _open(config)
    shelf.deactivate(registry.get(plugin))
    _say_active(registry, shelf, plugin)


def _open(config: Path | None) -> "tuple[Registry, Shelf]":
    from thyrad_service.pipeline import Scorer
    from thyrad_service.settings import load_settings

    scorer = Scorer(load_settings(config))
    return scorer.registry, scorer.shelf


def _say_active(registry: "Registry", shelf: "Shelf", plugin: str) -> None:
    from thyrad.results import Origin

    model = shelf.active(registry.get(plugin))
    if model is None:
        typer.echo(f"{plugin} now has no active model.")
    else:
        limit = " It scores phantoms only." if model.origin is Origin.SYNTHETIC else ""
        typer.echo(f"{plugin} now scores new studies with {model.id} ({model.origin}).{limit}")
