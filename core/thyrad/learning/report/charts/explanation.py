"""Charts of what a model has learnt."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from numpy.typing import NDArray
from scipy import stats
from scipy.cluster import hierarchy

from thyrad.learning.report.charts.canvas import COLOURS, GUIDE, PAGE_INCHES, chart, line, panels, wrap

Floats = NDArray[np.float64]

_LOW_TO_HIGH = LinearSegmentedColormap.from_list("", [COLOURS[0], "#BBBBBB", COLOURS[1]])
_LABEL_CHARACTERS = 46


@chart
def shap(effects: Mapping[str, Floats], values: Floats, names: Sequence[str]) -> Figure:
    """For each outcome, a (nodules, inputs) array of effects. `values` colours the dots; NaN is grey."""
    figure, axes = panels(list(effects), size=(7.0, 1.0 + 0.3 * len(names)))
    ranks = stats.rankdata(values, axis=0)
    shades = (ranks - ranks.min(axis=0)) / np.maximum(np.ptp(ranks, axis=0), 1)
    colours = _LOW_TO_HIGH.with_extremes(bad="#777777")
    for panel, columns in zip(axes, effects.values(), strict=True):
        heights = np.column_stack([row + _swarm(c, np.ptp(columns) / 60) for row, c in enumerate(columns.T)])
        panel.axvline(0, **GUIDE)
        dots = panel.scatter(
            columns, heights, c=shades, cmap=colours, vmin=0, vmax=1, s=7, linewidths=0, plotnonfinite=True
        )
        dots.set_rasterized(True)
        labels = [wrap(name, _LABEL_CHARACTERS) if panel is axes[0] else "" for name in names]
        panel.set_yticks(range(len(names)), labels, fontsize=7.5)
        panel.set(ylim=(len(names) - 0.4, -0.6), xlabel="SHAP value")
        panel.tick_params(axis="y", length=0, pad=10)
        panel.locator_params(axis="x", nbins=9 // len(axes), prune="both" if len(axes) > 1 else None)
        panel.spines["left"].set_visible(False)
    bar = figure.colorbar(dots, ax=axes[-1], aspect=35, shrink=0.7)
    bar.set_ticks([0, 1], labels=["Low", "High"])
    bar.set_label("Value of the input", labelpad=-12)
    return figure


def _swarm(values: Floats, width: float) -> Floats:
    """Offsets that spread dots with nearly the same value to either side of their line."""
    bins = np.round(values / (width or 1))
    place = stats.rankdata(bins, "ordinal") - stats.rankdata(bins, "min")
    offsets = np.ceil(place / 2) * (-1) ** place
    return np.asarray(0.36 * offsets / max(np.abs(offsets).max(), 4))


@chart
def partial_dependence(
    curves: Mapping[str, tuple[Floats, Floats, Floats]], outcomes: Sequence[str]
) -> Figure:
    """By input: the grid, the mean probability of each outcome along it, and the values observed."""
    figure, axes = panels([""] * len(curves), size=(3.4, 2.4))
    everything = np.concatenate([chances for _, chances, _ in curves.values()])
    limits = everything.min() - 0.05, everything.max() + 0.05
    for panel, (name, (grid, chances, observed)) in zip(axes, curves.items(), strict=True):
        for index, outcome in enumerate(outcomes):
            panel.plot(grid, chances[:, index], label=outcome, **line(index))
        deciles = np.quantile(observed, np.linspace(0.1, 0.9, 9))
        panel.vlines(deciles, 0, 0.04, transform=panel.get_xaxis_transform(), color="black", linewidth=0.6)
        panel.set(ylim=limits, xlabel=wrap(name, 44), ylabel="Mean probability")
    figure.legend(handles=axes[0].get_lines(), loc="outside lower center", ncols=len(outcomes))
    return figure


@chart
def heat_map(
    scores: Floats,
    names: Sequence[str],
    tree: Floats,
    truth: NDArray[np.intp],
    outcomes: Sequence[str],
    misfits: NDArray[np.bool_],
) -> Figure:
    """Standard scores of (nodules, inputs), in the order of the nodules' `tree` and of one of the inputs."""
    body_inches = 0.5 + 0.24 * len(names)
    figure = Figure(figsize=(PAGE_INCHES, 2 + body_inches), layout="constrained")
    axes = figure.subplot_mosaic(
        [[".", "nodules"], [".", "truth"], [".", "misfits"], ["inputs", "body"]],
        height_ratios=[0.9, 0.16, 0.16, body_inches],
        width_ratios=[1, 10],
    )
    columns = _dendrogram(axes["nodules"], tree, "top")
    rows = _dendrogram(axes["inputs"], hierarchy.linkage(scores.T, "ward"), "left")[::-1]
    strips: dict[str, tuple[Any, ...]] = {
        "truth": (
            [truth[columns]],
            ListedColormap(COLOURS[: len(outcomes)]),
            0,
            len(outcomes) - 1,
            ["Outcome"],
        ),
        "misfits": ([misfits[columns]], "Greys", 0, 1, ["Misfits"]),
        "body": (scores[columns].T[rows], "PuOr_r", -3, 3, [wrap(names[r], _LABEL_CHARACTERS) for r in rows]),
    }
    for key, (cells, colours, low, high, labels) in strips.items():
        image = axes[key].imshow(
            cells, cmap=colours, vmin=low, vmax=high, aspect="auto", interpolation="nearest"
        )
        axes[key].set_yticks(range(len(labels)), labels, fontsize=7.5)
        axes[key].tick_params(length=0, labelleft=False, labelright=True, labelbottom=False)
        axes[key].spines[:].set_visible(False)
    figure.colorbar(image, ax=axes["body"], location="bottom", shrink=0.4, aspect=25, label="Standard score")
    patches = [Patch(color=colour, label=name) for colour, name in zip(COLOURS, outcomes, strict=False)]
    figure.legend(handles=patches, loc="upper right")
    return figure


def _dendrogram(panel: Axes, tree: Floats, side: str) -> list[int]:
    drawn = hierarchy.dendrogram(
        tree, ax=panel, orientation=side, no_labels=True, link_color_func=lambda _: "k"
    )
    for branches in panel.collections:
        branches.set_linewidth(0.6)
    panel.set_axis_off()
    return list(drawn["leaves"])
