"""Cubic B-spline resampling onto a grid with the same axes (Unser, IEEE Signal Process. Mag. 16(6), 1999).

ITK finds the spline's coefficients for the whole image, then sums 64 of them for each voxel. But both steps
are linear and separable, and a sample's influence soon fades. So here each axis is one small matrix, applied
to the lesion's surroundings alone.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thyrad.features.kernel import Floats

_POLE = 3**0.5 - 2
_REACH = 22  # samples; the influence of one further away is under 1e-12

# A sample's part in the coefficients round it; and the same for each of the four that a point depends on.
_PREFILTER = 3**0.5 * _POLE ** np.abs(np.arange(-_REACH, _REACH + 1))
_PREFILTERS = np.array([np.pad(_PREFILTER, (knot, 3 - knot)) for knot in range(4)])
# The four basis functions between two knots, as coefficients of 1, t, t² and t³.
_BASIS = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6


def resample(pixels: NDArray[Any], positions: Sequence[Floats]) -> NDArray[Any] | None:
    """The image at these continuous indices along each axis, in its own type, with 0 beyond its edge.

    None where only ITK's own rounding would give PyRadiomics' values.
    """
    lines = list(zip(positions, pixels.shape, strict=True))
    if any((np.abs(np.abs(line - (size - 1) / 2) - size / 2) < 1e-6).any() for line, size in lines):
        return None  # a point on the image's very edge
    if pixels.dtype == np.float64 and any(_has_mirror_pair(line, size) for line, size in lines):
        return None  # their values are equal but for noise, which double precision keeps
    spans, matrices = zip(*(_weights(line, size) for line, size in lines), strict=True)
    values = pixels[spans].astype(np.float64)
    for matrix in matrices:  # each product takes the first axis and leaves the new one last
        values = (values.reshape(len(values), -1).T @ matrix.T).reshape(*values.shape[1:], -1)

    # How far ITK's values may lie from these. At the start of an axis, it cuts a series short.
    tie = np.abs(values).max() * (1e-9 if any(line[0] < 6 for line in positions) else 2e-12)
    if not np.isfinite(tie):
        return None
    if pixels.dtype.kind == "f":
        # On flat tissue, or on old voxels, the spline returns its samples, and then noise breaks their ties.
        # One or two such values in thousands are chance.
        nearest = pixels[spans]
        for axis, matrix in enumerate(matrices):
            nearest = nearest.take(matrix.argmax(axis=1), axis)
        ties = np.count_nonzero((np.abs(values - nearest) < tie) & (values != 0))
        return None if ties > min(2, values.size // 1000) else values.astype(pixels.dtype)
    whole = np.rint(values)
    if ((np.abs(values - whole) < tie) & (whole != 0)).any():
        return None  # the cast truncates
    limits = np.iinfo(pixels.dtype)
    return np.array(values.clip(limits.min, limits.max), pixels.dtype)


def _has_mirror_pair(positions: Floats, size: int) -> bool:
    """Whether a point within the image, but beyond its first or last sample, is another's reflection."""
    overhangs = positions - positions.clip(0, size - 1)
    reflections = (positions - 2 * overhangs)[(np.abs(overhangs) > 1e-6) & (np.abs(overhangs) < 0.5)]
    return bool((np.abs(reflections[:, None] - positions) < 1e-6).any())


def _weights(positions: Floats, size: int) -> tuple[slice, Floats]:
    """The span of samples that matter, and their weights at each position. The image's ends are mirrors."""
    knots = np.floor(positions)
    weights = np.vander(positions - knots, 4, increasing=True) @ _BASIS @ _PREFILTERS
    weights[(positions < -0.5) | (positions >= size - 0.5)] = 0
    period = max(2 * size - 2, 1)
    samples = (knots.astype(int)[:, None] + np.arange(-_REACH - 1, _REACH + 3)) % period
    samples = np.minimum(samples, period - samples)
    first, stop = int(samples.min()), int(samples.max()) + 1
    cells = samples - first + (stop - first) * np.arange(len(positions))[:, None]
    matrix = np.bincount(cells.ravel(), weights.ravel(), len(positions) * (stop - first))
    return slice(first, stop), matrix.astype(np.float64, copy=False).reshape(len(positions), -1)
