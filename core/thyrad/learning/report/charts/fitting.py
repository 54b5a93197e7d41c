"""Charts of a fitted equation."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.special import logit

from thyrad.facts import FIELDS
from thyrad.learning.report.charts.canvas import COLOURS, PAGE_INCHES, chart, panels, wrap
from thyrad.learning.traces import LassoPath
from thyrad.models import words
from thyrad.models.nomogram import Axis, Nomogram
from thyrad.models.terms import fact_of, is_indicator

Ticks = Sequence[tuple[float, str]]  # each one's place, from 0 to 100, and its label

_PROBABILITIES = (0.5, 0.1, 0.9, 0.01, 0.99, 0.3, 0.7, 0.05, 0.95, 0.2, 0.8, 0.001, 0.999)  # by priority
_POINTS_FOR_A_CHARACTER = 1.15
_TIERS = (-0.2, 0.22, -0.42, 0.44)  # in rows; below the line is positive


@chart
def lasso_paths(paths: Mapping[str, LassoPath]) -> Figure:
    titles = [f"{title}: {part}" for title in paths for part in ("error", "coefficients")]
    figure, axes = panels(titles, size=(3.9, 2.8), across=2)
    for error, coefficients, path in zip(axes[::2], axes[1::2], paths.values(), strict=True):
        x, kept = np.log(path.penalties), path.coefficients[path.chosen] != 0
        error.errorbar(
            x, path.error, path.standard_error, fmt="o", ms=2, color=COLOURS[1], ecolor="#BBBBBB", lw=0.7
        )
        error.set_ylabel(path.loss[:1].upper() + path.loss[1:])
        coefficients.set_prop_cycle(color=COLOURS[:6])
        coefficients.plot(
            x, path.coefficients[:, path.coefficients.any(axis=0) & ~kept], color="#CCCCCC", lw=0.6
        )
        coefficients.plot(x, path.coefficients[:, kept], lw=1)
        coefficients.set_ylabel("Coefficient")
        for panel in (error, coefficients):
            panel.axvline(x[path.chosen], color="black", linewidth=0.7, linestyle="--")
            panel.set_xlabel("ln \N{GREEK SMALL LETTER LAMDA}")
    return figure


@chart
def nomogram(model: Nomogram, outcome: str) -> Figure:
    most = sum(max(place for place, _ in _axis(axis)[1]) for axis in model.axes) or 100
    totals = MaxNLocator(10, steps=[1, 2, 5, 10]).tick_values(0, most)
    per_point = 100 / totals[-1]
    chances = [
        ((logit(p) - model.logit_at_zero) / model.logit_per_point * per_point, f"{p:g}")
        for p in _PROBABILITIES
    ]
    lines = [
        ("Points", [(points, str(points)) for points in range(0, 101, 10)]),
        *map(_axis, model.axes),
        ("Total points", [(total * per_point, f"{total:g}") for total in totals]),
        (outcome, _legible([tick for tick in chances if 0 <= tick[0] <= 100])),
    ]
    figure = Figure(figsize=(PAGE_INCHES, 0.3 + 0.6 * len(lines)), layout="constrained")
    panel = figure.add_subplot(xlim=(-8, 106), ylim=(len(lines) - 0.4, -0.6), xticks=[], frame_on=False)
    panel.set_yticks(range(len(lines)), [wrap(title, 26) for title, _ in lines])
    panel.tick_params(length=0)
    for row, (_, ticks) in enumerate(lines):
        _ruler(panel, row, sorted(ticks))
    return figure


def _axis(axis: Axis) -> tuple[str, Ticks]:
    names = list(axis.slopes)
    if is_indicator(names[0]):
        levels = [
            (axis.at_zero + slope, words.title(name).partition(": ")[2])
            for name, slope in axis.slopes.items()
        ]
        return words.title(names[0]).partition(": ")[0], [(axis.at_zero, _baseline(names)), *levels]
    ends = [axis.points({names[0]: value}) for value in (axis.low, axis.high)]
    values = MaxNLocator(max(2, int(np.ptp(ends) / 9)), steps=[1, 2, 5, 10]).tick_values(axis.low, axis.high)
    inside = [
        (axis.points({names[0]: v}), f"{v:zg}".replace("-", "\N{MINUS SIGN}"))
        for v in values
        if axis.low <= v <= axis.high
    ]
    if len(inside) < 2 or np.ptp(ends) < 10:
        return words.title(names[0]), [(ends[0], f"{axis.low:.3g}"), (ends[1], f"{axis.high:.3g}")]
    return words.title(names[0]), [(ends[0], ""), *inside, (ends[1], "")]


def _baseline(names: Sequence[str]) -> str:
    listed = {level for name in names for level in name.partition("=")[2].split("|")}
    fact = fact_of(names[0])
    choices = ("no", "yes") if listed == {"yes"} else FIELDS[fact].choices if fact else ()
    others = [choice for choice in choices if choice not in listed]
    return others[0].replace("_", " ") if len(others) == 1 else "other"


def _overlap(first: tuple[float, str], second: tuple[float, str]) -> bool:
    return abs(first[0] - second[0]) < _POINTS_FOR_A_CHARACTER * (len(first[1] + second[1]) / 2 + 1)


def _legible(ticks: Ticks) -> Ticks:
    kept: list[tuple[float, str]] = []
    for tick in ticks:
        kept += [] if any(_overlap(tick, other) for other in kept) else [tick]
    return kept


def _ruler(panel: Axes, row: int, ticks: Ticks) -> None:
    """Each label takes the first tier, above the line or below it, in which it runs into no other."""
    panel.plot([place for place, _ in ticks], [row] * len(ticks), color="black", linewidth=0.8)
    last = dict.fromkeys(_TIERS, (-100.0, ""))
    for place, label in (tick for tick in ticks if tick[1]):
        tier = next((tier for tier in _TIERS if not _overlap((place, label), last[tier])), _TIERS[-1])
        last[tier] = place, label
        panel.plot([place, place], [row, row + math.copysign(0.08, tier)], color="black", linewidth=0.8)
        panel.text(place, row + tier, label, ha="center", va="center", fontsize=7.5)
