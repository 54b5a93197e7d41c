"""The Laplacian of Gaussian, by Deriche's recursive filters (INRIA report 1893, 1993), as ITK has it.

Many lines run at once, and each pass keeps only the region's span of them for the next. Sums are in double
precision and every pass is stored in single, with the terms grouped as in ITK, so that both round alike.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from math import ceil, cos, exp, sin
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thyrad.features.kernel import Floats, kernel
from thyrad.features.scan import Scan
from thyrad.features.settings import ImageSettings

Singles = NDArray[np.float32]

# The Gaussian and its second derivative as two damped waves, (a cos(wx) + b sin(wx)) exp(lx), x in sigmas.
_FREQUENCIES = (0.6681, 2.0787)
_DAMPINGS = (-1.3932, -1.3732)
_GAUSSIAN = ((1.3530, 1.8151), (-0.3531, 0.0902))
_SECOND_DERIVATIVE = ((-1.3563, 5.2318), (0.3446, -2.2355))

_MARGIN_SIGMAS = 22  # a pixel further away has an influence under 1e-13
_LINES = 256  # filtered at a time, to stay in the processor's first cache


def scales(settings: ImageSettings, _dimensions: int) -> dict[str, float]:
    return {f"log-sigma-{str(sigma).replace('.', '-')}-mm-3D": sigma for sigma in settings.sigma}


def apply(scan: Scan, settings: ImageSettings, wanted: Sequence[str]) -> Iterator[tuple[str, Singles]]:
    """As in PyRadiomics, a scale is left out if the image is too small for it."""
    for name in wanted:
        sigma = scales(settings, scan.pixels.ndim)[name]
        sizes = zip(scan.pixels.shape, scan.spacing, strict=True)
        if all(size >= max(4, ceil(sigma / step) + 1) for size, step in sizes):
            yield name, _nearby_laplacian(scan, sigma)


def _nearby_laplacian(scan: Scan, sigma: float) -> Singles:
    near = scan.cropped(ceil(_MARGIN_SIGMAS * sigma / min(scan.spacing)))
    values = _laplacian(near, sigma)
    # Deep in flat tissue the response is rounding noise, and that depends on the whole of each line.
    if near.pixels.size < scan.pixels.size and np.abs(values).min() < 1e-9 * scan.peak:
        return _laplacian(scan, sigma)
    return values


def _laplacian(scan: Scan, sigma: float) -> Singles:
    axes = range(scan.pixels.ndim)[::-1]
    total = np.zeros(scan.inside.shape, np.float32)
    for axis in axes:
        step = scan.spacing[axis]
        part = _filtered(scan.pixels, axis, scan.box[axis], _recursions(sigma, step, derivative=True))
        for other in axes:
            if other != axis:
                smoothing = _recursions(sigma, scan.spacing[other], derivative=False)
                part = _filtered(part, other, scan.box[other], smoothing)
        total = (total + part * np.float64(1 / (step * step))).astype(np.float32)
    return total[scan.inside]


def _filtered(pixels: NDArray[Any], axis: int, span: slice, recursions: Floats) -> Singles:
    """The image filtered along an axis, and cut to a span of it."""
    lines = pixels.swapaxes(0, axis)
    dtype = np.uint8 if pixels.dtype == np.uint8 else np.result_type(pixels.dtype, np.float32)
    flat = lines.astype(dtype, order="C").reshape(len(lines), -1)
    filtered = np.empty((span.stop - span.start, flat.shape[1]), np.float32)
    _recurse(flat, recursions, span.start, filtered)
    return filtered.reshape(-1, *lines.shape[1:]).swapaxes(0, axis)


@lru_cache
def _recursions(sigma: float, step: float, *, derivative: bool) -> Floats:
    """The forward and the backward filter, each as weights: of inputs, of outputs, and of the edge value."""
    (c1, c2), (s1, s2) = ([wave(w / (sigma / step)) for w in _FREQUENCIES] for wave in (cos, sin))
    e1, e2 = (exp(damping / (sigma / step)) for damping in _DAMPINGS)

    def numerator(waves: tuple[tuple[float, float], ...]) -> Floats:
        (a1, b1), (a2, b2) = waves
        mixed = (a1 + a2) * c2 * c1 - (b1 * c2 * s1 + b2 * c1 * s2)
        return np.array([
            a1 + a2,
            e2 * (b2 * s2 - (a2 + 2 * a1) * c2) + e1 * (b1 * s1 - (a1 + 2 * a2) * c1),
            mixed * (2 * e1 * e2) + (a2 * e1 * e1 + a1 * e2 * e2),
            e2 * e1 * e1 * (b2 * s2 - a2 * c2) + e1 * e2 * e2 * (b1 * s1 - a1 * c1),
        ])  # fmt: skip

    feedback = np.array([
        -2 * (e2 * c2 + e1 * c1),
        4 * c2 * c1 * e1 * e2 + (e1 * e1 + e2 * e2),
        -2 * c1 * e1 * e2 * e2 + -2 * c2 * e2 * e1 * e1,
        e1 * e1 * e2 * e2,
    ])  # fmt: skip
    d0, d1, d2 = _moments(np.array([1.0, *feedback]))
    forward = numerator(_GAUSSIAN)
    if derivative:
        # Add as much Gaussian as makes a constant give 0, then scale so that x²/2 gives sigma².
        curved = numerator(_SECOND_DERIVATIVE)
        share = -(2 * _moments(curved)[0] - d0 * curved[0]) / (2 * _moments(forward)[0] - d0 * forward[0])
        n0, n1, n2 = _moments(curved) + share * _moments(forward)
        gain = (n2 * d0 * d0 - d2 * n0 * d0 - 2 * n1 * d1 * d0 + 2 * d1 * d1 * n0) / (d0 * d0 * d0)
        forward = (curved + share * forward) * (sigma * sigma / gain)
    else:
        forward = forward * (1 / (2 * _moments(forward)[0] / d0 - forward[0]))
    backward = np.append(forward[1:], 0) - feedback * forward[0]
    return np.array([[way, feedback, feedback * _moments(way)[0] / d0] for way in (forward, backward)])


def _moments(weights: Floats) -> Floats:
    """The sums of w[k], k w[k] and k² w[k], each added from left to right."""
    terms: Floats = np.arange(len(weights)) ** np.arange(3)[:, None] * weights
    return terms.cumsum(axis=1)[:, -1]


@kernel
def _recurse(lines: NDArray[Any], recursions: Floats, start: int, filtered: Singles) -> None:
    """Filter each column of `lines` forwards and backwards, and keep the sum from row `start` on."""
    length, stop = len(lines), start + len(filtered)
    inputs, outputs = np.empty((8, _LINES)), np.empty((8, _LINES))  # the latest rows, in a ring
    forwards = np.empty((len(filtered), _LINES))
    for left in range(0, lines.shape[1], _LINES):
        width = min(_LINES, lines.shape[1] - left)
        for backwards in range(2):
            weights = recursions[backwards]
            edge = lines[length - 1 if backwards else 0, left:]
            for slot in range(8):
                for k in range(width):
                    inputs[slot, k] = outputs[slot, k] = edge[k]
            for age in range(length - start if backwards else stop):
                row = length - 1 - age if backwards else age
                source, newest = lines[min(row + backwards, length - 1), left:], inputs[age & 7]
                for k in range(width):
                    newest[k] = source[k]
                _advance(inputs, outputs, weights, age, width)
                if start <= row < stop:
                    latest, kept, into = outputs[age & 7], forwards[row - start], filtered[row - start, left:]
                    if backwards:
                        for k in range(width):
                            into[k] = kept[k] + latest[k]
                    else:
                        for k in range(width):
                            kept[k] = latest[k]


@kernel
def _advance(inputs: Floats, outputs: Floats, weights: Floats, age: int, width: int) -> None:
    """One step of a fourth-order recursion. Outputs from before the edge are the edge value, weighted."""
    n0, n1, n2, n3 = weights[0, 0], weights[0, 1], weights[0, 2], weights[0, 3]
    d1, d2 = weights[1 + (age < 1), 0], weights[1 + (age < 2), 1]
    d3, d4 = weights[1 + (age < 3), 2], weights[1 + (age < 4), 3]
    now, t1, t2, t3, t4 = age & 7, (age - 1) & 7, (age - 2) & 7, (age - 3) & 7, (age - 4) & 7
    x0, x1, x2, x3 = inputs[now], inputs[t1], inputs[t2], inputs[t3]
    y0, y1, y2, y3, y4 = outputs[now], outputs[t1], outputs[t2], outputs[t3], outputs[t4]
    for k in range(width):
        fed = x0[k] * n0 + x1[k] * n1 + x2[k] * n2 + x3[k] * n3
        y0[k] = fed - (y1[k] * d1 + y2[k] * d2 + y3[k] * d3 + y4[k] * d4)
