"""Charts of how well predictions match outcomes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox
from numpy.typing import NDArray

from thyrad.learning import statistics
from thyrad.learning.report import wording
from thyrad.learning.report.charts.canvas import COLOURS, GUIDE, chart, line, panels, wrap

_UNIT = (-0.02, 1.02)
_LEGEND_LINE_INCHES = 0.155


@dataclass(frozen=True)
class Series:
    """One model's scores for a yes-or-no question."""

    label: str
    truth: NDArray[np.bool_]
    score: NDArray[np.float64]

    @property
    def decidable(self) -> bool:
        """Whether there are nodules on both sides."""
        return bool(self.truth.any() and not self.truth.all())

    @property
    def risk_groups(self) -> int:
        """Tenths, or fewer groups where each would hold under ten nodules."""
        return min(max(self.truth.size // 10, 3), 10)


def _panels_over_legends(plots: Mapping[str, Sequence[Series]], more: int = 0) -> tuple[Figure, list[Axes]]:
    """Square panels, placed by hand: automatic layout cuts off a long legend under a fixed aspect."""
    figure, axes = panels(list(plots))
    rows, columns = axes[0].get_gridspec().get_geometry()  # type: ignore[union-attr]
    cell_width = figure.get_figwidth() / columns
    side = min(cell_width - 0.75, 2.8)
    below = 0.7 + _LEGEND_LINE_INCHES * (more + max(map(len, plots.values())))
    cell_height = below + side + (0.3 if any(plots) else 0.1)
    figure.set_layout_engine("none")
    figure.set_figheight(rows * cell_height)
    for index, panel in enumerate(axes):
        row, column = divmod(index, columns)
        left, bottom = (
            column * cell_width + (cell_width - side) / 2 + 0.22,
            (rows - row - 1) * cell_height + below,
        )
        inches = Bbox.from_bounds(left, bottom, side, side)
        panel.set_position(inches.transformed(figure.dpi_scale_trans + figure.transFigure.inverted()))
    return figure, axes


def _legend_below(panel: Axes) -> None:
    panel.legend(loc="upper center", bbox_to_anchor=(0.45, 0), borderaxespad=4.6, handlelength=2.4)


@chart
def roc(plots: Mapping[str, Sequence[Series]]) -> Figure:
    figure, axes = _panels_over_legends(plots)
    for panel, curves in zip(axes, plots.values(), strict=True):
        panel.plot([0, 1], [0, 1], **GUIDE)
        for index, series in enumerate(curves):
            curve = statistics.roc_curve(series.truth, series.score)
            label = f"{series.label}, AUC {wording.number(statistics.auc(series.truth, series.score))}"
            panel.plot(
                curve.false_positive_rate, curve.sensitivity, label=label, zorder=20 - index, **line(index)
            )
        panel.set(xlim=_UNIT, ylim=_UNIT, xlabel="1 \N{MINUS SIGN} specificity", ylabel="Sensitivity")
        _legend_below(panel)
    return figure


@chart
def calibration(plots: Mapping[str, Sequence[Series]]) -> Figure:
    figure, axes = _panels_over_legends(plots)
    for panel, curves in zip(axes, plots.values(), strict=True):
        panel.plot([0, 1], [0, 1], **GUIDE)
        for index, series in enumerate(curves):
            found = statistics.risk_groups(series.truth, series.score, series.risk_groups)
            predicted = [group.predicted for group in found]
            low, high = [g.observed.low for g in found], [g.observed.high for g in found]
            panel.vlines(predicted, low, high, color=COLOURS[index], linewidth=0.7, alpha=0.5)
            observed = [group.observed.value for group in found]
            panel.plot(
                predicted, observed, marker="os"[index % 2], markersize=3.5, label=series.label, **line(index)
            )
        panel.set(xlim=_UNIT, ylim=_UNIT, xlabel="Predicted probability", ylabel="Observed proportion")
        _legend_below(panel)
    return figure


@chart
def decision_curves(plots: Mapping[str, Sequence[Series]]) -> Figure:
    figure, axes = _panels_over_legends(plots, more=2)
    thresholds = np.linspace(0.01, 0.95, 95)
    for panel, curves in zip(axes, plots.values(), strict=True):
        for index, series in enumerate(curves):
            benefit = statistics.net_benefit(series.truth, series.score, thresholds)
            panel.plot(thresholds, benefit, label=series.label, zorder=20 - index, **line(index))
        truth = curves[0].truth
        everyone = statistics.net_benefit(truth, np.ones(truth.size), thresholds)
        panel.plot(thresholds, everyone, color="#999999", linewidth=0.9, label="Treat all")
        panel.axhline(0, color="black", linewidth=0.7, label="Treat none")
        top = 1.08 * truth.mean()
        panel.set(xlim=(0, 1), ylim=(-0.2 * top, top), xlabel="Threshold probability", ylabel="Net benefit")
        _legend_below(panel)
    return figure


@chart
def confusion(matrices: Mapping[str, NDArray[np.intp]], classes: Sequence[str]) -> Figure:
    figure, axes = panels(list(matrices), size=(2.3 + 0.45 * len(classes), 1.9 + 0.4 * len(classes)))
    names = [wrap(name, 9) for name in classes]
    edges = np.arange(len(classes) + 1) - 0.5
    for panel, counts in zip(axes, matrices.values(), strict=True):
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        panel.pcolormesh(edges, edges, shares, cmap="Blues", vmin=0, vmax=1, edgecolor="white")
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if shares[row, column] > 0.55 else "black"
            panel.text(
                column, row, f"{count}\n{shares[row, column]:.0%}", ha="center", va="center", color=colour
            )
        panel.set_xticks(range(len(classes)), names)
        panel.set_yticks(range(len(classes)), names)
        panel.set(xlabel="Predicted", ylabel="True", aspect=1)
        panel.invert_yaxis()
        panel.tick_params(length=0)
        panel.spines[:].set_visible(False)
    return figure


@chart
def distributions(
    plots: Sequence[Series], classes: Sequence[str], quantity: str, cutoff: float | None
) -> Figure:
    """Each nodule's score, by outcome. `classes` names the negatives, then the positives."""
    figure, axes = panels([series.label for series in plots], size=(3.3, 3.0))
    random = np.random.default_rng(0)
    for panel, series in zip(axes, plots, strict=True):
        for index, scores in enumerate((series.score[~series.truth], series.score[series.truth])):
            if np.unique(scores).size > 1:
                panel.violinplot(scores, [index], widths=0.8, showextrema=False)
                panel.collections[-1].set(facecolor=COLOURS[index], alpha=0.2)
            jitter = random.uniform(-0.13, 0.13, scores.size)
            panel.scatter(index + jitter, scores, s=6, color=COLOURS[index], linewidths=0, alpha=0.8)
        if cutoff is not None:
            panel.axhline(cutoff, color="black", linewidth=0.7, linestyle="--")
        panel.set_xticks([0, 1], classes)
        panel.set(ylabel=quantity, xlim=(-0.6, 1.6))
        if panel is not axes[0]:
            panel.sharey(axes[0])
    axes[0].autoscale(axis="y")
    return figure


@chart
def permutation(test: statistics.PermutationTest, nodules: int) -> Figure:
    figure, (panel,) = panels([""], size=(5.5, 2.8))
    # A shuffle moves the accuracy by two nodules at a time, so bins of an even number fill evenly.
    step = 2 * round(nodules / 100) or 1
    edges = (np.arange(0, nodules + step + 1, step) - 0.5) / nodules
    panel.hist(test.shuffled, edges.tolist(), color="#999999", alpha=0.8, label="Shuffled labels")
    panel.hist(test.resampled, edges.tolist(), color=COLOURS[0], alpha=0.7, label="True labels, resampled")
    panel.axvline(test.accuracy, color="black", linewidth=0.9, linestyle="--", label="Observed")
    panel.set(xlim=(0, 1 + 0.5 / nodules), xlabel="Accuracy", ylabel="Rounds")
    panel.legend(loc="upper left")
    return figure
