"""A site's installed models, and which of them is active.

Each plugin has a folder with its models, named by id, and `active.json`, the history of activations.
A file is only ever replaced whole, so a worker may look at any moment without a lock.
"""

import os
import uuid
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, ValidationError

from thyrad.models.file import ModelError, ModelFile
from thyrad.plugin import Plugin

_HISTORY = "active.json"


class _History(BaseModel):
    format: Literal[1] = 1
    # The last is active. None stands for the plugin as it was installed.
    activated: list[Annotated[str, Field(pattern="^[0-9a-f]+$")] | None] = []


class Shelf:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._loaded: dict[str, tuple[Path, ModelFile]] = {}

    def active(self, plugin: Plugin) -> ModelFile | None:
        """The active model, else the shipped one. Cheap enough to ask for every study.

        Raises ModelError if that model is damaged or no longer fits the plugin: no other takes its place.
        """
        model_id = self.active_id(plugin)
        path = self.path(plugin, model_id) if model_id else plugin.shipped_model
        if path is None:
            return None
        if plugin.name not in self._loaded or self._loaded[plugin.name][0] != path:
            model = self._read(plugin, model_id) if model_id else ModelFile.read(path)
            model.verify(plugin)
            self._loaded[plugin.name] = path, model
        return self._loaded[plugin.name][1]

    def active_id(self, plugin: Plugin) -> str | None:
        """The id of the site's own active model."""
        history = self._history(plugin).activated
        return history[-1] if history else None

    def path(self, plugin: Plugin, model_id: str) -> Path:
        return self.folder / plugin.name / f"{model_id}.json"

    def ids(self, plugin: Plugin) -> tuple[str, ...]:
        """The installed models, the oldest first."""
        paths = [path for path in (self.folder / plugin.name).glob("*.json") if path.name != _HISTORY]
        return tuple(path.stem for path in sorted(paths, key=lambda path: path.stat().st_mtime_ns))

    def find(self, plugin: Plugin, model_id: str) -> ModelFile:
        """An installed model, by its id or the start of it."""
        installed = self.ids(plugin)
        matches = [known for known in installed if model_id and known.startswith(model_id)]
        if len(matches) != 1:
            listed = ", ".join(installed) or "none"
            raise ModelError(f"{model_id!r} does not name one model of {plugin.name}; installed: {listed}")
        return self._read(plugin, matches[0])

    def install(self, plugin: Plugin, model: ModelFile) -> None:
        """Keep a model without activating it."""
        model.verify(plugin)
        _replace(self.path(plugin, model.id), model.content)

    def activate(self, plugin: Plugin, model_id: str) -> ModelFile:
        model = self.find(plugin, model_id)
        model.verify(plugin)
        self._switch(plugin, model.id)
        return model

    def deactivate(self, plugin: Plugin) -> None:
        """Go back to the shipped model, or to none."""
        self._switch(plugin, None)

    def rollback(self, plugin: Plugin) -> ModelFile | None:
        """Undo the latest activation, and return the model that is now active."""
        history = self._history(plugin)
        if not history.activated:
            raise ModelError(
                f"no model of {plugin.name} has been activated, so there is nothing to roll back"
            )
        history.activated.pop()
        if history.activated and (earlier := history.activated[-1]):
            self._read(plugin, earlier).verify(plugin)
        self._save(plugin, history)
        return self.active(plugin)

    def _switch(self, plugin: Plugin, model_id: str | None) -> None:
        if model_id != self.active_id(plugin):
            self._save(plugin, _History(activated=[*self._history(plugin).activated, model_id]))

    def _read(self, plugin: Plugin, model_id: str) -> ModelFile:
        model = ModelFile.read(self.path(plugin, model_id))
        if model.id != model_id:
            raise ModelError(f"the model {model_id} of {plugin.name} has changed since it was installed")
        return model

    def _history(self, plugin: Plugin) -> _History:
        path = self.folder / plugin.name / _HISTORY
        try:
            return _History.model_validate_json(path.read_bytes())
        except FileNotFoundError:
            return _History()
        except (OSError, ValidationError):
            raise ModelError(f"{path} cannot be read; remove it and activate a model again") from None

    def _save(self, plugin: Plugin, history: _History) -> None:
        _replace(self.folder / plugin.name / _HISTORY, history.model_dump_json().encode())


def _replace(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
