"""ELTIRADS' six texture families. The paper names them and gives no settings; these are the usual ones."""

from collections.abc import Iterator
from functools import cache
from itertools import combinations_with_replacement, pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from thyrad.errors import InputError
from thyrad.features import extract_arrays, feature_names
from thyrad.models.arrays import Floats
from thyrad.models.inputs import window
from thyrad.options import Engine
from thyrad.plugin import CannotScore
from thyrad.views import View

Mask = NDArray[np.bool_]

_MARGIN = 32  # pixels: the reach of Tamura's largest window

# Haralick's fourteen under PyRadiomics' names, on 32 grey levels; and the four bands of one wavelet level.
_HARALICK = [
    "JointEnergy", "Contrast", "Correlation", "SumSquares", "Idm", "SumAverage", "ClusterTendency",
    "SumEntropy", "JointEntropy", "DifferenceVariance", "DifferenceEntropy", "Imc1", "Imc2", "MCC",
]  # fmt: skip
ENGINE_PARAMS = {
    "setting": {"binWidth": 1 / 32},
    "imageType": {"Original": {}, "Wavelet": {}},
    "featureClass": {"glcm": _HARALICK, "firstorder": ["RootMeanSquared", "Variance", "Entropy"]},
}

_LAWS = {
    "L5": (1, 4, 6, 4, 1),
    "E5": (-1, -2, 0, 2, 1),
    "S5": (-1, 0, 2, 0, -1),
    "W5": (-1, 2, 0, -2, 1),
    "R5": (1, -4, 6, -4, 1),
}
_LAWS_PAIRS = list(combinations_with_replacement(_LAWS, 2))[1:]  # L5L5 is brightness, not texture
_RING = ((-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1))


@cache
def names() -> tuple[str, ...]:
    own = (
        *(f"tamura_{name}" for name in ("coarseness", "contrast", "directionality")),
        *(f"laws_{first}{second}" for first, second in _LAWS_PAIRS),
        *(f"sfta_{layer}_{name}" for layer in range(1, 6) for name in ("dimension", "mean", "share")),
        *(f"lbp_{code}" for code in range(10)),
    )
    return tuple(f"bmode:{name}" for name in (*_from_engine(), *own))


def textures(view: View, engine: Engine = "thyrad") -> dict[str, float]:
    """Of the nodule, with the tissue round it scaled to run from 0 to 1."""
    pixels, mask = window(view, (_MARGIN, _MARGIN))
    if np.ptp(pixels[mask]) == 0:
        raise CannotScore("The nodule's pixels are all alike, so it has no texture.")
    image = (pixels - pixels.min()) / np.float64(np.ptp(pixels))
    try:
        measured = extract_arrays(image, mask, None, ENGINE_PARAMS, engine=engine, only=_from_engine())
    except InputError as cause:
        raise CannotScore(f"No features on the B-mode view: {cause}") from cause
    values = [measured[name] for name in _from_engine()]
    for family in (tamura, laws, sfta, lbp):
        values.extend(family(image, mask))
    return dict(zip(names(), map(float, values), strict=True))


def tamura(image: Floats, mask: Mask) -> tuple[float, float, float]:
    """Coarseness in pixels, contrast and directionality (Tamura 1978, IEEE Trans SMC 8:460)."""
    sizes = 2 ** np.arange(1, 6)
    steps = []
    for size in sizes:
        means = np.pad(ndimage.uniform_filter(image, size), size // 2, mode="edge")
        middle = slice(size // 2, -size // 2)
        down, across = (
            means[size:, middle] - means[:-size, middle],
            means[middle, size:] - means[middle, :-size],
        )
        steps.append(np.maximum(np.abs(down), np.abs(across))[mask])
    # Of sizes that tie, Tamura takes the largest.
    coarseness = sizes[::-1][np.round(steps, 9)[::-1].argmax(axis=0)].mean()

    deviations = image[mask] - image[mask].mean()
    contrast = np.mean(deviations**2) / np.mean(deviations**4) ** 0.25

    down, across = (ndimage.prewitt(image, axis)[mask] for axis in (0, 1))
    edges = (np.abs(down) + np.abs(across)) / 2 >= 12 / 255
    # The length of the mean doubled angle stands in for Tamura's sharpness of the histogram's peaks, which
    # needs them picked by eye: 0 for edges that run every way, 1 for edges that are all parallel.
    doubled = np.exp(2j * np.arctan2(down[edges], across[edges]))
    return coarseness, contrast, abs(doubled.sum()) / max(len(doubled), 1)


def laws(image: Floats, mask: Mask) -> Iterator[float]:
    """The mean absolute response to each 5 by 5 mask, averaged with that to its transpose (Laws 1980)."""
    down = {name: ndimage.correlate1d(image, vector, axis=0) for name, vector in _LAWS.items()}
    for pair in _LAWS_PAIRS:
        responses = [ndimage.correlate1d(down[a], _LAWS[b], axis=1)[mask] for a, b in {pair, pair[::-1]}]
        yield sum(np.abs(response).mean() for response in responses) / len(responses)


def sfta(image: Floats, mask: Mask) -> Iterator[float]:
    """Segmentation-based fractal texture analysis with three thresholds (Costa 2012, SIBGRAPI, 39)."""
    box = ndimage.find_objects(mask.astype(np.uint8))[0]
    image, mask = image[box], mask[box]
    values = image[mask]
    middle = _otsu(values)
    thresholds = (_otsu(values[values <= middle]), middle, _otsu(values[values > middle]))
    for low, high in (*((threshold, 1) for threshold in thresholds), *pairwise(thresholds)):
        layer = mask & (image > low) & (image <= high)
        border = layer & ~ndimage.binary_erosion(layer, np.ones((3, 3)))
        yield _box_dimension(border)
        yield image[layer].mean() if layer.any() else low
        yield layer.sum() / values.size


def lbp(image: Floats, mask: Mask) -> Floats:
    """The shares of the ten rotation-invariant uniform patterns of eight neighbours (Ojala 2002)."""
    padded = np.pad(image, 1, mode="edge")
    rows, columns = np.nonzero(mask)
    signs = np.array([padded[rows + 1 + down, columns + 1 + across] >= image[mask] for down, across in _RING])
    uniform = (signs != np.roll(signs, 1, axis=0)).sum(axis=0) <= 2
    return np.bincount(np.where(uniform, signs.sum(axis=0), 9), minlength=10) / len(rows)


@cache
def _from_engine() -> tuple[str, ...]:
    every = feature_names(ENGINE_PARAMS, 2)
    return tuple(name for name in every if name.startswith("original") == ("_glcm_" in name))


def _otsu(values: Floats) -> float:
    """The level at or below which the darker class lies."""
    levels, counts = np.unique(values, return_counts=True)
    if len(levels) == 1:
        return float(levels[0])
    share = np.cumsum(counts)[:-1] / values.size
    moment = np.cumsum(counts * (levels - values.mean()))[:-1]
    return float(levels[np.argmax(moment**2 / (share * (1 - share)))])


def _box_dimension(border: Mask) -> float:
    if not border.any():
        return 0.0
    counts = [border.sum()]
    while border.size > 1:
        for axis in (0, 1):
            border = np.logical_or.reduceat(border, np.arange(0, border.shape[axis], 2), axis)
        counts.append(border.sum())
    return -float(np.polyfit(np.arange(len(counts)), np.log2(counts), 1)[0])
