"""What the colour round a nodule is: marks, a tint, flow or an elastogram.

Chroma is a complex number: its angle is the hue, with red at 0, and its length is how much colour there is.
"""

from enum import Enum, auto

import numpy as np
from numpy.typing import NDArray

from thyrad.imaging.display import Picture, luma
from thyrad.imaging.shapes import Box, Mask, bounds, lengths, whole, widened

_VIVID = 36  # chroma that JPEG's fringes round white text don't reach
_FAINT = 20
_LIT = 24  # the brightness from which a tint shows
_TINTED = 0.8  # the share of lit pixels that a tint colours
_MARK_WIDTH = 4  # pixels: calipers and lettering are no thicker, up to 800 rows
_LARGEST_MARKS = 300  # pixels, in the middles of bold calipers and logos
_SKIN_LINE = 0.08  # of a pane's height: the probe's marker sits up here
_SAMPLES = 4096
_PRIMARIES = np.exp(2j * np.pi * np.arange(3) / 3)
_RED, _AMBER, _GREEN, _BLUE = (-0.4, 0.6), (0.15, 1.1), (1.4, 3.1), (-2.7, -1.7)  # hues, in radians


class Colour(Enum):
    NONE = auto()  # grey or evenly tinted, perhaps with calipers
    AMBER = auto()  # the map in which scanners show contrast
    FLOW = auto()
    ELASTOGRAM = auto()


def colour_at(picture: Picture, mask: Mask, pane: Box) -> Colour:
    if picture.ndim == 2:
        return Colour.NONE
    box = bounds(mask)
    pane, side = _tissue(picture, pane, box), max(lengths(box))
    near, far = (widened(box, (margin, margin), pane) for margin in (side // 6 + 2, side))
    # Power Doppler can be as evenly orange as contrast, but it is at full brightness and stays in its box.
    if is_amber(picture[near]) and (is_amber(picture[pane]) or np.median(picture[near][..., 0]) < 200):
        return Colour.AMBER
    excess = np.zeros(mask.shape, np.uint8)
    excess[far] = _excess(picture[far], _tint(picture[pane]))
    if not _has_overlay(picture, excess, near, far):
        return Colour.NONE
    covered = np.mean(excess[box][mask[box]] > _VIVID) > 0.8
    return Colour.ELASTOGRAM if covered and _is_elastogram(picture[box]) else Colour.FLOW


def is_amber(picture: Picture) -> bool:
    tint = _tint(picture)
    return bool(abs(tint) > 0.45 and _AMBER[0] < np.angle(tint) < _AMBER[1])


def grey_without_marks(picture: Picture, pane: Box | None = None) -> Picture:
    """Brightness, with coloured calipers and lettering filled in from the tissue beside them."""
    grey = luma(picture)
    if picture.ndim == 2:
        return grey
    marks = _marks(picture, pane or whole(grey.shape))
    rows, columns = np.divmod(np.flatnonzero(marks), grey.shape[1])
    down, across = np.indices((3, 3)).reshape(2, 9, 1) - 1
    for _ in range(_MARK_WIDTH if len(rows) < grey.size / 10 else 0):  # more than that is not marks
        around = np.clip(rows + down, 0, grey.shape[0] - 1), np.clip(columns + across, 0, grey.shape[1] - 1)
        known = ~marks[around]
        counts = known.sum(axis=0)
        edge = counts > 0
        grey[rows[edge], columns[edge]] = np.rint((grey[around] * known).sum(axis=0)[edge] / counts[edge])
        marks[rows[edge], columns[edge]] = False
        rows, columns = rows[~edge], columns[~edge]
    return grey


def _marks(picture: Picture, pane: Box) -> Mask:
    """Vivid pixels, and the fainter fringe that JPEG leaves on them."""
    excess = np.zeros(picture.shape[:2], np.uint8)
    excess[pane] = _excess(picture[pane], _tint(picture[pane]))
    excess[_banners(picture)] = 0
    marks = excess > _VIVID + _FAINT
    inner = marks[widened(bounds(marks), (2, 2), pane)] if marks.any() else marks[:0]
    for line in (inner, inner.T) * 2:
        line[1:] |= line[:-1]
        line[:-1] |= line[1:]
    return marks & (excess > _FAINT)


def _has_overlay(picture: Picture, excess: Picture, near: Box, far: Box) -> bool:
    """Marks are thin, sparse and of one colour. An overlay fails to be one of these."""
    vivid = excess > _VIVID
    if not vivid.any():
        return False
    hues = np.angle(picture[near][vivid[near]] @ _PRIMARIES)
    if len(hues) > 0.3 * vivid[near].size or min(_count(hues, _RED), _count(hues, _BLUE)) >= 30:
        return True
    solid, extent = np.zeros(vivid.shape, bool), bounds(vivid)
    solid[extent] = _solid(excess[extent], _MARK_WIDTH * max(len(picture), 800) // 800)
    # Flow always shows red or blue. Calipers are mostly yellow or green, and a few scanners draw them bold.
    hues = np.angle(picture[near][solid[near]] @ _PRIMARIES)
    if _count(hues, _RED) + _count(hues, _BLUE) >= 3:
        return True
    return bool(np.count_nonzero(solid) >= max(solid[far].size / 200, _LARGEST_MARKS))


def _solid(excess: Picture, width: int) -> Mask:
    """The middles of patches over `width` pixels thick. JPEG smears a line as wide, but not as evenly."""
    least = most = np.pad(excess, (width // 2, width - width // 2))
    for _ in range(2):  # down the rows, then along them
        windows = [slice(shift, len(least) - width + shift) for shift in range(width + 1)]
        least = np.minimum.reduce([least[window] for window in windows]).T
        most = np.maximum.reduce([most[window] for window in windows]).T
    return (least > _VIVID) & (least > most // 2)


def _is_elastogram(picture: Picture) -> bool:
    """It is smooth, and runs through green or lets tissue show. Flow is opaque, and aliases in a mosaic."""
    chroma = picture @ _PRIMARIES
    smooth = min(chroma.shape) > 2 and np.mean(np.abs(chroma[2:] - chroma[:-2]) > _VIVID) < 0.15
    hues = np.angle(chroma)
    warm = _count(hues, (_RED[0], _AMBER[1] + 0.1)) > 0.95 * hues.size
    translucent = np.median(picture.min(axis=2)) > _FAINT / 2
    return bool(smooth and not warm and (translucent or _count(hues, _GREEN) > hues.size / 20))


def _count(hues: NDArray[np.float64], within: tuple[float, float]) -> int:
    return int(np.count_nonzero((hues > within[0]) & (hues < within[1])))


def _brightest_and_spread(picture: Picture) -> tuple[Picture, Picture]:
    """Of each pixel's three samples. Reducing along so short an axis is many times slower."""
    red, green, blue = np.moveaxis(picture, -1, 0).copy()
    brightest = np.maximum(np.maximum(red, green), blue)
    return brightest, brightest - np.minimum(np.minimum(red, green), blue)


def _tint(picture: Picture) -> complex:
    """The chroma per level of brightness that nearly all lit pixels share, or 0."""
    if picture.ndim == 2:
        return 0
    stride = int(np.sqrt(picture.size / 3 / _SAMPLES)) + 1
    sample = picture[::stride, ::stride]
    brightest, spread = _brightest_and_spread(sample)
    lit = brightest >= _LIT
    if np.count_nonzero(lit & (spread > 0)) <= max(lit.size / 20, _TINTED * np.count_nonzero(lit)):
        return 0
    ratios = sample[lit] @ _PRIMARIES / brightest[lit]
    tint = complex(np.median(ratios.real), np.median(ratios.imag))
    alike = (np.abs(ratios) > abs(tint) / 3) & (np.abs(np.angle(ratios * tint.conjugate())) < 0.4)
    return tint if abs(tint) > 0.05 and alike.mean() > _TINTED else 0


def _excess(picture: Picture, tint: complex) -> Picture:
    """How much of each pixel's colour a grey scale with this tint does not explain."""
    brightest, spread = _brightest_and_spread(picture)
    if 0 < abs(tint) < 0.6:  # a stronger one is an overlay that fills the pane
        coloured = spread > _FAINT
        turned = picture[coloured] @ _PRIMARIES * (tint.conjugate() / abs(tint))
        explained = np.clip(turned.real, 0, 1.5 * abs(tint) * brightest[coloured])
        spread[coloured] = np.minimum(np.abs(turned - explained), 255)
    return spread


def _banners(picture: Picture) -> NDArray[np.intp]:
    """The rows of coloured bars, which run from edge to edge."""
    ends = picture[:, [0, -1]]
    return np.flatnonzero((np.ptp(ends, axis=2) > _FAINT).all(axis=1))


def _tissue(picture: Picture, pane: Box, nodule: Box) -> Box:
    """A pane without the banners and markers above and below the nodule."""
    (rows, columns), (own_rows, own_columns), barred = pane, nodule, _banners(picture)
    top = max(
        [rows.start + int(_SKIN_LINE * (rows.stop - rows.start)), *(barred[barred < own_rows.start] + 1)]
    )
    bottom = min([rows.stop, *barred[barred >= own_rows.stop]])
    return (
        slice(min(int(top), own_rows.start), max(int(bottom), own_rows.stop)),
        slice(min(columns.start, own_columns.start), max(columns.stop, own_columns.stop)),
    )
