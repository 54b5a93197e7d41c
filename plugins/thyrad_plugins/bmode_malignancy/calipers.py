"""Finds the sonographer's calipers, which are burned into the pixels, and paints them out.

Left in, they read as calcifications, and their style tells a model which scanner took the image.
Every threshold is a ratio of grey levels, so gain does not change what is found.
"""

import numpy as np
from numpy.typing import NDArray

from thyrad_plugins.bmode_malignancy.filters import Picture, blur

_UPRIGHT = np.array([(-1, 0), (1, 0), (0, -1), (0, 1)])
_DIAGONAL = np.array([(-1, -1), (1, 1), (1, -1), (-1, 1)])
# The directions of a cross's arms, the pixels along them that must be lit, where tissue shows between
# them, and how bright that may be against the arms. Layers of skin and muscle can mimic a hollow cross.
_CROSSES = (
    (_UPRIGHT, range(1, 4), 2 * _DIAGONAL, 0.8),
    (_UPRIGHT, range(2, 6), 4 * _DIAGONAL, 0.8),  # bold
    (_UPRIGHT, range(4, 7), 3 * _DIAGONAL, 0.55),  # hollow
    (_DIAGONAL, range(1, 4), 3 * _UPRIGHT, 0.75),
    (_DIAGONAL, range(1, 6), 6 * _UPRIGHT, 0.8),  # bold
    (_DIAGONAL, range(2, 5), 4 * _UPRIGHT, 0.6),  # hollow
)
_BORDER_PX = 12
_REACH_PX = 30  # from a cross to the far side of the numeral beside it
_MOST_CROSSES = 40  # more are a pattern in the picture, not measurements


def find_crosses(picture: Picture) -> dict[tuple[int, int], float]:
    """By the row and column of its centre, the brightness of each + or x."""
    padded = np.pad(picture, _BORDER_PX)
    grey, stride = padded.ravel(), np.array([padded.shape[1], 1])
    ink = 0.6 * grey.max()
    bright = np.flatnonzero(grey > ink)
    found: dict[tuple[int, int], float] = {}
    for arms, lit, gaps, brightest_gap in _CROSSES:
        first, *others = lit[-1] * arms @ stride
        centres = bright - first
        for tip in others:
            centres = centres[grey[centres + tip] > ink]
        strokes = grey[centres + np.outer(lit, arms @ stride).reshape(-1, 1)]
        tissue = np.sort(grey[centres + (gaps @ stride)[:, None]], axis=0)[-2]  # a numeral may fill one gap
        dimmest = strokes.min(axis=0)
        crossed = (tissue < brightest_gap * dimmest) & (dimmest > 0.7 * strokes.max(axis=0))
        for centre, level in zip(centres[crossed].tolist(), strokes.mean(axis=0)[crossed], strict=True):
            row, column = divmod(centre, padded.shape[1])
            if not any(abs(row - _BORDER_PX - r) + abs(column - _BORDER_PX - c) < 6 for r, c in found):
                found[row - _BORDER_PX, column - _BORDER_PX] = float(level)
            if len(found) > _MOST_CROSSES:
                return {}
    return found


def without_calipers(picture: Picture) -> Picture:
    """The picture with each cross, and the numeral beside it, replaced by the tissue round about."""
    cleaned = picture.copy()
    for centre, ink in find_crosses(picture).items():
        near = tuple(slice(max(middle - _REACH_PX, 0), middle + _REACH_PX) for middle in centre)
        cleaned[near] = _painted_over(cleaned[near], _marks(picture[near], ink))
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
