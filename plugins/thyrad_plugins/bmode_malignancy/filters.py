"""Smoothing and resampling as matrix products, which on pictures this small beat any filter loop."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

Picture = NDArray[np.float32]


def blur(pictures: Picture, sigma_px: float) -> Picture:
    """A Gaussian blur of the last two axes."""
    rows, columns = pictures.shape[-2:]
    return _gaussian(rows, sigma_px) @ pictures @ _gaussian(columns, sigma_px).T


@lru_cache(maxsize=256)
def _gaussian(size: int, sigma_px: float) -> Picture:
    distances = np.subtract.outer(np.arange(size), np.arange(size)) / sigma_px
    weights = np.exp(-(distances**2) / 2) * (np.abs(distances) < 5)  # denormal tails would slow the product
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), dtype=np.float32)


def resampler(size: int, start: float, stop: float, samples: int) -> Picture:
    """The matrix that takes a line of `size` pixels to `samples` from `start` to `stop`, without aliasing.

    Whatever lies beyond the line's ends counts as black, like the screen round a scan.
    """
    step = (stop - start) / samples
    width = max(step, 1.0)
    centres = start + (np.arange(samples) + 0.5) * step - 0.5
    taps = np.floor(centres)[:, None] + np.arange(-np.ceil(width), np.ceil(width) + 1)
    weights = np.maximum(1 - np.abs(taps - centres[:, None]) / width, 0)
    matrix = np.zeros((samples, size + 2), dtype=np.float32)  # a spare column at each end takes the overhang
    np.put_along_axis(matrix, taps.clip(-1, size).astype(int) + 1, weights / weights.sum(1)[:, None], axis=1)
    return matrix[:, 1:-1]
