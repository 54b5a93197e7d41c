"""What the colour round a nodule is: marks, a tint, flow or an elastogram."""

from enum import Enum, auto

import numpy as np
from numpy.typing import NDArray

from thyrad.imaging.display import Picture, luma
from thyrad.imaging.shapes import Box, Mask, bounds, lengths, widened

Chroma = NDArray[np.complex64]  # the angle is the hue, with red at 0; the length is how much colour there is

_VIVID = 36  # chroma that JPEG's fringes round white text don't reach
_FAINT = 20
_LIT = 24  # the brightness from which a tint shows
_MARK_WIDTH = 4  # pixels: calipers and lettering are no thicker, up to 800 rows
_AMBER = (0.15, 1.1)  # radians, between red and yellow
_TINTED = 0.8  # the share of lit pixels that a tint colours
_SAMPLES = 4096


class Colour(Enum):
    NONE = auto()  # grey or evenly tinted, perhaps with calipers
    AMBER = auto()  # the map in which scanners show contrast
    FLOW = auto()
    ELASTOGRAM = auto()


def colour_at(picture: Picture, mask: Mask, pane: Box) -> Colour:
    if picture.ndim == 2:
        return Colour.NONE
    box = bounds(mask)
    side = max(lengths(box))
    pane = _without_banners(picture, pane, box)
    near, far = (widened(box, (margin, margin), pane) for margin in (side // 6 + 2, side))
    if min(lengths(near)) < 1:
        near = far = box
    if is_amber(picture[near]):
        return Colour.AMBER
    tint, width = _tint(picture[pane]), _MARK_WIDTH * max(picture.shape[0], 800) // 800
    overlay = np.zeros(mask.shape, bool)
    overlay[far] = _coloured(picture[far], tint, _VIVID)
    if not overlay.any():
        return Colour.NONE
    solid, extent = np.zeros(mask.shape, bool), bounds(overlay)
    solid[extent] = _eroded(overlay[extent], width)
    # Further out there may be a logo or the probe's marker, so more colour is needed there.
    if (
        np.count_nonzero(solid[near]) < max(4, solid[near].size / 2000)
        and np.count_nonzero(solid) < solid[far].size / 100
    ):
        return Colour.NONE
    covered = overlay[box] & mask[box]
    if np.count_nonzero(covered) < 0.8 * np.count_nonzero(mask[box]):
        return Colour.FLOW
    hue = np.angle(_chroma(picture[box][covered]))
    return Colour.FLOW if np.mean((hue > -0.3) & (hue < _AMBER[1] + 0.1)) > 0.95 else Colour.ELASTOGRAM


def is_amber(picture: Picture) -> bool:
    tint = _tint(picture)
    return bool(abs(tint) > 0.45 and _AMBER[0] < np.angle(tint) < _AMBER[1])


def grey_without_marks(picture: Picture, pane: Box) -> Picture:
    """Brightness, with coloured calipers and lettering filled in from the tissue beside them."""
    grey = luma(picture)
    if picture.ndim == 2:
        return grey
    marks = np.zeros(grey.shape, bool)
    marks[pane] = _coloured(picture[pane], _tint(picture[pane]), _FAINT)
    rows, columns = np.divmod(np.flatnonzero(marks), grey.shape[1])
    down, across = np.indices((3, 3)).reshape(2, 9, 1) - 1
    for _ in range(_MARK_WIDTH if len(rows) < grey.size // 20 else 0):  # more than that is no mark
        around = np.clip(rows + down, 0, grey.shape[0] - 1), np.clip(columns + across, 0, grey.shape[1] - 1)
        known = ~marks[around]
        counts = known.sum(axis=0)
        edge = counts > 0
        grey[rows[edge], columns[edge]] = np.rint((grey[around] * known).sum(axis=0)[edge] / counts[edge])
        marks[rows[edge], columns[edge]] = False
        rows, columns = rows[~edge], columns[~edge]
    return grey


def _chroma(rgb: Picture) -> Chroma:
    primaries = np.exp(2j * np.pi * np.arange(3) / 3).astype(np.complex64)
    return rgb.astype(np.complex64) @ primaries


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
    ratios = _chroma(sample[lit]) / brightest[lit]
    tint = complex(np.median(ratios.real), np.median(ratios.imag))
    alike = (np.abs(ratios) > abs(tint) / 3) & (np.abs(np.angle(ratios * tint.conjugate())) < 0.4)
    return tint if abs(tint) > 0.05 and alike.mean() > _TINTED else 0


def _coloured(picture: Picture, tint: complex, least: int) -> Mask:
    """Pixels whose colour a grey scale with this tint does not explain."""
    brightest, spread = _brightest_and_spread(picture)
    coloured = spread > least
    if 0 < abs(tint) < 0.6:  # a stronger one is an overlay that fills the pane
        turned = _chroma(picture[coloured]) * (tint.conjugate() / abs(tint))
        explained = np.clip(turned.real, 0, 1.5 * abs(tint) * brightest[coloured])
        coloured[coloured] = np.abs(turned - explained) > least
    return coloured


def _eroded(mask: Mask, width: int) -> Mask:
    """What is left of shapes that are more than `width` pixels thick."""
    for _ in range(2):  # down the rows, then along them
        padded = np.pad(mask, ((width // 2, width - width // 2), (0, 0)))
        mask = np.logical_and.reduce([padded[shift : shift + len(mask)] for shift in range(width + 1)]).T
    return mask


def _without_banners(picture: Picture, pane: Box, nodule: Box) -> Box:
    """A pane less the coloured bars that run from edge to edge, above and below the nodule."""
    rows, columns = pane
    ends = picture[:, [columns.start + 1, columns.stop - 2] if columns.stop - columns.start > 2 else [0]]
    barred = np.flatnonzero((np.ptp(ends, axis=2) > _FAINT).all(axis=1))
    top = max([rows.start, *(barred[barred < nodule[0].start] + 1)])
    bottom = min([rows.stop, *barred[barred >= nodule[0].stop]])
    return slice(int(top), int(bottom)), columns
