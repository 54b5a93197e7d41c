"""Finds the sonographer's calipers, which are burned into the pixels, and paints them out.

Left in, they read as calcifications, and their style tells a model which scanner took the image.
Every threshold is a ratio of grey levels, so gain does not change what is found.
"""

import numpy as np
from numpy.typing import NDArray

from thyrad_plugins.bmode_malignancy.filters import Picture, blur

_UPRIGHT = np.array([(-1, 0), (1, 0), (0, -1), (0, 1)])
_DIAGONAL = np.array([(-1, -1), (1, 1), (1, -1), (-1, 1)])
# The directions of a cross's arms, the length in pixels that they must reach, and where tissue shows between.
_CROSSES = (
    (_UPRIGHT, 3, 2 * _DIAGONAL),
    (_UPRIGHT, 5, 4 * _DIAGONAL),
    (_DIAGONAL, 3, 3 * _UPRIGHT),
    (_DIAGONAL, 5, 6 * _UPRIGHT),
)
_BORDER_PX = 6
_REACH_PX = 30  # from a cross to the far side of the numeral beside it


def find_crosses(picture: Picture) -> NDArray[np.intp]:
    """The row and column of each pixel that is the centre of a bright + or x."""
    padded = np.pad(picture, _BORDER_PX)
    grey, stride = padded.ravel(), np.array([padded.shape[1], 1])
    ink = 0.6 * grey.max()
    bright = np.flatnonzero(grey > ink)
    found = []
    for arms, length, gaps in _CROSSES:
        centres = bright
        for tip in length * arms @ stride:
            centres = centres[grey[centres + tip] > ink]
        strokes = grey[centres + np.outer(np.arange(1, length + 1), arms @ stride).reshape(-1, 1)]
        tissue = np.sort(grey[centres + (gaps @ stride)[:, None]], axis=0)[-2]  # a numeral may fill one gap
        dimmest = strokes.min(axis=0)
        found.append(centres[(tissue < 0.8 * dimmest) & (dimmest > 0.7 * strokes.max(axis=0))])
    return np.column_stack(np.unravel_index(np.unique(np.concatenate(found)), padded.shape)) - _BORDER_PX


def without_calipers(picture: Picture) -> Picture:
    """The picture with each cross, and the numeral beside it, replaced by the tissue round about."""
    cleaned = picture.copy()
    done = np.zeros(picture.shape, dtype=bool)
    for row, column in find_crosses(picture):
        if not done[row, column]:
            near = np.s_[
                max(row - _REACH_PX, 0) : row + _REACH_PX, max(column - _REACH_PX, 0) : column + _REACH_PX
            ]
            marks = _marks(picture[near], ink=picture[row, column])
            cleaned[near] = _painted_over(cleaned[near], marks)
            done[max(row - 4, 0) : row + 5, max(column - 4, 0) : column + 5] = True
    return cleaned


def _marks(patch: Picture, ink: float) -> NDArray[np.bool_]:
    """Thin strokes about as bright as the cross, with the fringe that compression gives them."""
    tissue = _spread(_spread(patch, np.minimum, 3), np.maximum, 3)  # an opening, wider than any stroke
    strokes = (patch > 0.8 * ink) & (patch - tissue > 0.2 * ink)
    marks: NDArray[np.bool_] = _spread(strokes.astype(np.float32), np.maximum, 2) > 0
    return marks


def _spread(patch: Picture, extreme: np.ufunc, radius: int) -> Picture:
    """The minimum or maximum over a square round each pixel."""
    for _ in ("rows", "columns"):
        result = patch.copy()
        for step in range(1, radius + 1):
            extreme(result[step:], patch[:-step], out=result[step:])
            extreme(result[:-step], patch[step:], out=result[:-step])
        patch = result.T
    return patch


def _painted_over(patch: Picture, marks: NDArray[np.bool_]) -> Picture:
    known = (~marks).astype(np.float32)
    sums, weights = blur(np.stack([patch * known, known]), 2.0)
    return np.where(marks & (weights > 1e-6), sums / np.maximum(weights, 1e-6), patch)
