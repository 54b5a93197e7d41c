"""One look for every chart, legible in grey and to colour-blind readers."""

import base64
import functools
import io
import math
import string
import textwrap
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

P = ParamSpec("P")

PAGE_INCHES = 8.0
# Okabe and Ito's palette.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#777777")
_DASHES = ("-", "--", "-.", ":")
GUIDE: dict[str, Any] = {"color": "#888888", "linewidth": 0.7, "linestyle": ":", "zorder": 0}

_STYLE: dict[Any, Any] = {
    "font.size": 8.5,
    "font.sans-serif": ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"],
    "text.parse_math": False,  # a dollar sign in a label stays one
    "axes.titlesize": 9,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.linewidth": 0.7,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 7.5,
    "lines.linewidth": 1.3,
    "svg.fonttype": "none",
    "svg.hashsalt": "thyrad",  # the same data give the same bytes
    "savefig.dpi": 200,
}


def chart(draw: Callable[P, Figure]) -> Callable[P, str]:
    """Draw in the report's style, and return the figure as a data URL."""

    @functools.wraps(draw)
    def as_url(*args: P.args, **kwargs: P.kwargs) -> str:
        svg = io.BytesIO()
        with mpl.rc_context(_STYLE):
            draw(*args, **kwargs).savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
        return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()

    return as_url


def panels(
    titles: Sequence[str], *, size: tuple[float, float] = (3.9, 3.5), across: int = 3
) -> tuple[Figure, list[Axes]]:
    """A lettered panel for each title. `size`, in inches, narrows where a row would not fit the page."""
    columns = 2 if len(titles) == 4 and across == 3 else min(len(titles), across)
    rows = math.ceil(len(titles) / columns)
    width = min(size[0], PAGE_INCHES / columns)
    figure = Figure(figsize=(width * columns, size[1] * rows), layout="constrained")
    axes = [figure.add_subplot(rows, columns, index + 1) for index in range(len(titles))]
    for letter, panel, title in zip(string.ascii_lowercase, axes, titles, strict=False):
        panel.set_title(textwrap.fill(f"({letter}) {title}" if len(axes) > 1 else title, int(13 * width)))
    return figure, axes


def line(index: int) -> dict[str, Any]:
    return {"color": COLOURS[index % len(COLOURS)], "linestyle": _DASHES[index % len(_DASHES)]}


def wrap(label: str, width: int = 14) -> str:
    return textwrap.fill(label, width, break_long_words=False)
