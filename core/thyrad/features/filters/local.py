"""Filters that look only at each pixel's near neighbours: the gradient, and local binary patterns."""

from functools import lru_cache
from math import ceil, floor, sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thyrad.features.kernel import Floats, kernel
from thyrad.features.scan import Box, Scan
from thyrad.features.settings import ImageSettings
from thyrad.features.tabled import Tabled, Values


def gradient(scan: Scan, settings: ImageSettings) -> NDArray[np.float32]:
    """The magnitude of the central differences, as ITK's; the image's edge is repeated."""
    window, beyond = _surroundings(scan.pixels, scan.box, (1,) * scan.pixels.ndim)
    if any(map(any, beyond)):
        window = np.pad(window, beyond, "edge")
    spacing = scan.spacing if settings.gradient_use_spacing else (1.0,) * window.ndim
    magnitudes = np.zeros(window.shape, np.float32)
    strides = np.array(window.strides[::-1]) // window.itemsize
    _gradient(window.ravel(), strides, np.array(spacing[::-1]), magnitudes.ravel())
    return magnitudes[(slice(1, -1),) * window.ndim][scan.inside]


@kernel
def _gradient(
    pixels: Floats, strides: NDArray[np.int64], spacing: Floats, magnitudes: NDArray[np.float32]
) -> None:
    """On a flat array, x first. What it gives on the window's edge is waste."""
    squares = np.zeros(len(pixels))
    for axis in range(len(strides)):
        after, into, scale = pixels[2 * strides[axis] :], squares[strides[axis] :], 0.5 / spacing[axis]
        for p in range(len(after)):
            slope = (after[p] - pixels[p]) * scale
            into[p] += slope * slope
    for p in range(len(pixels)):
        magnitudes[p] = sqrt(squares[p])


def binary_patterns(scan: Scan, settings: ImageSettings) -> Values:
    """Ojala, Pietikäinen and Mäenpää (2002), as scikit-image has them; slice by slice in a volume."""
    if scan.pixels.ndim == 2:
        codes = _codes(scan.pixels[None], (slice(0, 1), *scan.box), settings)[0]
        classes = _classified(codes[scan.inside], settings)
        return Tabled.of(classes) if classes.dtype == np.uint8 else classes
    axis, box = settings.force_2d_dimension, list(scan.box)
    box[0], box[axis] = box[axis], box[0]
    codes = _codes(scan.pixels.swapaxes(0, axis), tuple(box), settings).swapaxes(0, axis)
    return _classified(codes[scan.inside], settings).astype(scan.pixels.dtype)


def _surroundings(
    pixels: NDArray[Any], box: Box, margins: tuple[int, ...]
) -> tuple[Floats, list[tuple[int, int]]]:
    """The box with its margins, and how far these overhang the image, before and after on each axis."""
    spans = [(side.start - margin, side.stop + margin) for side, margin in zip(box, margins, strict=True)]
    beyond = [
        (max(-low, 0), max(high - size, 0)) for (low, high), size in zip(spans, pixels.shape, strict=True)
    ]
    return pixels[tuple(slice(max(low, 0), high) for low, high in spans)].astype(
        np.float64, order="C"
    ), beyond


def _codes(slices: NDArray[Any], box: Box, settings: ImageSettings) -> NDArray[np.uint32]:
    margin = ceil(settings.lbp_radius) + 1
    window, beyond = _surroundings(slices, box, (0, margin, margin))
    if any(map(any, beyond)):
        window = np.pad(window, beyond)
    circle = _circle(settings.lbp_samples, settings.lbp_radius)
    codes = np.zeros([side.stop - side.start for side in box], np.uint32)
    _compare_round_circle(window, circle, box[1].start, box[2].start, margin, codes)
    return codes


@lru_cache
def _circle(samples: int, radius: float) -> Floats:
    angles = 2 * np.pi * np.arange(samples) / samples
    circle: Floats = np.round(radius * np.array([-np.sin(angles), np.cos(angles)]), 5)
    return circle


@kernel
def _compare_round_circle(
    window: Floats, circle: Floats, top: int, left: int, margin: int, codes: NDArray[np.uint32]
) -> None:
    """Set a bit for each point of the circle that is at least as bright as its centre.

    Between equal pixels, rounding in the interpolation decides. So the weights come from positions in the
    whole image, as scikit-image's do.
    """
    slices, rows, columns = codes.shape
    rightward = np.empty(columns)
    for bit in range(circle.shape[1]):
        down, right = floor(circle[0, bit]), floor(circle[1, bit])
        for x in range(columns):
            rightward[x] = (left + x + circle[1, bit]) - (left + x + right)
        flag = np.uint32(1 << bit)
        for z in range(slices):
            for y in range(rows):
                downward = (top + y + circle[0, bit]) - (top + y + down)
                upper = window[z, margin + y + down, margin + right :]
                lower = window[z, margin + y + down + 1, margin + right :]
                centre, row = window[z, margin + y, margin:], codes[z, y]
                for x in range(columns):
                    above = (1 - rightward[x]) * upper[x] + rightward[x] * upper[x + 1]
                    below = (1 - rightward[x]) * lower[x] + rightward[x] * lower[x + 1]
                    row[x] |= flag * ((1 - downward) * above + downward * below >= centre[x])


def _classified(codes: NDArray[np.uint32], settings: ImageSettings) -> NDArray[Any]:
    samples = settings.lbp_samples
    every_bit = (1 << samples) - 1
    if settings.lbp_method == "uniform":
        changes = np.bitwise_count((codes ^ (codes >> 1)) & (every_bit >> 1))
        return np.where(changes <= 2, np.bitwise_count(codes), np.uint8(samples + 1))
    if settings.lbp_method == "ror":
        rotations = [(codes >> by | codes << (samples - by)) & every_bit for by in range(samples)]
        return np.array(np.minimum.reduce(rotations))
    return codes
