"""Find the installed plugins, and remember why any cannot be used."""

import graphlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import EntryPoint, entry_points

from thyrad.errors import InputError
from thyrad.facts import FIELDS
from thyrad.plugin import CONTRACT, Plugin

GROUP = "thyrad.plugins"


@dataclass(frozen=True)
class Registry:
    plugins: tuple[Plugin, ...]
    unavailable: Mapping[str, str]  # by name, the reason

    def get(self, name: str) -> Plugin:
        for plugin in self.plugins:
            if plugin.name == name:
                return plugin
        if name in self.unavailable:
            raise InputError(f"the plugin {name} is unavailable: {self.unavailable[name]}")
        raise InputError(f"there is no plugin {name!r}; use one of {', '.join(p.name for p in self.plugins)}")


def discover(disabled: Collection[str] = ()) -> Registry:
    plugins: list[Plugin] = []
    unavailable = {}
    for entry in sorted(entry_points(group=GROUP), key=lambda entry: entry.name):
        if entry.name in disabled:
            continue
        try:
            plugin = _load(entry)
            if any(other.name == plugin.name for other in plugins):
                raise TypeError("two installed packages register this name")
            running_order([*plugins, plugin])
        except Exception as error:  # noqa: BLE001 (one broken plugin must not stop the others)
            unavailable[entry.name] = f"{type(error).__name__}: {error}"
        else:
            plugins.append(plugin)
    return Registry(tuple(plugins), unavailable)


def running_order(plugins: Sequence[Plugin]) -> list[Plugin]:
    """Each plugin after those that provide a role which it consumes."""
    needs = {p: [q for q in plugins if q is not p and set(q.provides) & set(p.consumes)] for p in plugins}
    return list(graphlib.TopologicalSorter(needs).static_order())


def _load(entry: EntryPoint) -> Plugin:
    plugin = entry.load()()
    if not isinstance(plugin, Plugin):
        raise TypeError(f"{entry.value} is not a subclass of thyrad.plugin.Plugin")
    if plugin.contract != CONTRACT:
        raise TypeError(f"it was written for contract {plugin.contract}, and this thyrad has {CONTRACT}")
    if plugin.name != entry.name:
        raise TypeError(f"it is registered as {entry.name} but named {plugin.name}")
    if not plugin.title or not plugin.version:
        raise TypeError("it needs a title and a version")
    if unknown := set(plugin.facts) - set(FIELDS):
        raise TypeError(f"it needs unknown facts: {', '.join(sorted(unknown))}")
    return plugin
