"""The models that a site has, for `thyrad models list`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from rich.console import Console
from rich.table import Table

from thyrad.models import ModelError, ModelFile, Shelf
from thyrad.plugin import Plugin
from thyrad_service.console import plain_text


@dataclass(frozen=True, kw_only=True)
class Entry:
    plugin: str
    id: str
    active: bool
    shipped: bool = False
    origin: str | None = None
    created: str | None = None
    description: str = ""
    training_nodules: int | None = None
    test_auc: float | None = None
    problem: str | None = None  # why it cannot be used


def inventory(shelf: Shelf, plugins: Sequence[Plugin]) -> list[Entry]:
    entries = []
    for plugin in plugins:
        active = shelf.active_id(plugin)
        if plugin.shipped_model:
            model = ModelFile.read(plugin.shipped_model)
            entries.append(replace(_entry(model, active=active is None), shipped=True))
        for model_id in dict.fromkeys(filter(None, (*shelf.ids(plugin), active))):
            try:
                model = shelf.find(plugin, model_id)
                model.verify(plugin)
                entries.append(_entry(model, active=model_id == active))
            except ModelError as error:
                entries.append(
                    Entry(plugin=plugin.name, id=model_id, active=model_id == active, problem=str(error))
                )
    return entries


def print_inventory(entries: Sequence[Entry]) -> None:
    console = Console()
    if not entries:
        console.print("No model is installed.")
        return
    table = Table(box=None, pad_edge=False)
    for heading in ("Plugin", "Model", "State", "Origin", "Made", "Test AUC"):
        table.add_column(heading, no_wrap=True)
    for entry in entries:
        state = (
            "unusable" if entry.problem else "active" if entry.active else "shipped" if entry.shipped else ""
        )
        auc = "" if entry.test_auc is None else f"{entry.test_auc:.3f}"
        cells = (entry.plugin, entry.id, state, entry.origin or "", entry.created or "", auc)
        table.add_row(*map(plain_text, cells), style="bold" if entry.active else "")
    console.print(table)
    for entry in entries:
        if entry.problem:
            state = " (active)" if entry.active else ""
            console.print(plain_text(f"{entry.plugin} {entry.id}{state}: {entry.problem}", "red"))


def _entry(model: ModelFile, *, active: bool) -> Entry:
    auc, nodules = model.validation.get("test_auc"), model.validation.get("training_nodules")
    return Entry(
        plugin=model.plugin,
        id=model.id,
        active=active,
        origin=model.origin,
        created=model.created.isoformat() if model.created else None,
        description=model.description,
        training_nodules=nodules if isinstance(nodules, int) else None,
        test_auc=auc if isinstance(auc, float) else None,
    )
