"""The nodule's box and a fixed margin round it, at one size: all that the model sees of an image."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from thyrad.plugin import CannotScore
from thyrad.views import View
from thyrad_plugins.bmode_malignancy.calipers import without_calipers
from thyrad_plugins.bmode_malignancy.filters import Picture, resampler

BOX_PX = 64
MARGIN_PX = 16
WINDOW_PX = BOX_PX + 2 * MARGIN_PX
SMALLEST_PX = 10  # a few grains of speckle; the smallest box in TN5000's training split has a side of 17

_GUARD_PX = 12  # of the image, past the margin: a caliper that the window cuts must be seen whole
_BLACK = 0.02  # of the brightest level: the screen round the scan
_FLAT = 0.002  # of the brightest level; half a grey level in 255


@dataclass(frozen=True)
class Window:
    grey: Picture  # square, whatever the shape of the box; in deviations from the tissue's mean
    contrast: float  # that deviation over that mean
    log_height_over_width: float

    @classmethod
    def of(cls, levels: Picture, log_height_over_width: float) -> Self:
        brightest = float(levels.max())
        tissue = levels[levels > _BLACK * brightest]
        mean, deviation = float(tissue.mean()), max(float(tissue.std()), _FLAT * brightest)
        return cls((levels - mean) / deviation, deviation / mean, log_height_over_width)


def window_of(view: View) -> Window:
    """Raises CannotScore for a region that is too small or too flat to show any sign."""
    pane = view.pane or np.s_[:, :]
    mask = view.mask[pane]
    rows, columns = _extent(mask.any(axis=1)), _extent(mask.any(axis=0))
    if min(len(rows), len(columns)) < SMALLEST_PX:
        raise CannotScore(
            f"The region is {len(columns)} by {len(rows)} pixels, and the model needs {SMALLEST_PX} each way."
        )
    grey = cut(view.pixels[pane], rows, columns)
    inside = grey[MARGIN_PX + 8 : -MARGIN_PX - 8, MARGIN_PX + 8 : -MARGIN_PX - 8]
    if not inside.std() > _FLAT * grey.max():
        raise CannotScore("The region is blank: it has no echoes to measure.")
    row_mm, column_mm = view.spacing_mm or (1, 1)  # without a calibration, pixels are as a viewer shows them
    return Window.of(grey, math.log(len(rows) * row_mm / (len(columns) * column_mm)))


def cut(pixels: NDArray[np.generic], rows: range, columns: range, margin_px: int = MARGIN_PX) -> Picture:
    """The box at BOX_PX each way, with its margin. The image is cut before anything is computed."""
    down, to_rows = _axis(rows, pixels.shape[0], margin_px)
    across, to_columns = _axis(columns, pixels.shape[1], margin_px)
    return to_rows @ without_calipers(pixels[down, across].astype(np.float32)) @ to_columns.T


def _extent(present: NDArray[np.bool_] | np.bool_) -> range:
    indices = np.flatnonzero(present)
    return range(indices[0], indices[-1] + 1) if indices.size else range(0)


def _axis(box: range, size: int, margin_px: int) -> tuple[slice, Picture]:
    margin = len(box) * margin_px / BOX_PX
    reach = math.ceil(margin) + _GUARD_PX
    first, last = max(box.start - reach, 0), min(box.stop + reach, size)
    start, stop = box.start - first - margin, box.stop - first + margin
    return slice(first, last), resampler(last - first, start, stop, BOX_PX + 2 * margin_px)
