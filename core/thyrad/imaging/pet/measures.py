"""The measures of a lesion in an SUV volume, and its fixed-threshold region."""

import functools
import itertools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thyrad.imaging import shapes
from thyrad.imaging.shapes import Box, Mask
from thyrad.measurements import Quantity
from thyrad.views import View

GROWTH_MM = 10.0  # how far from the segment its threshold region may reach
FILTER_MARGIN_MM = 24.0  # eight times the largest sigma of a Laplacian of Gaussian, 3 mm

_PEAK_RADIUS_MM = math.cbrt(3 * 1000 / (4 * math.pi))  # of 1 mL
_SUBDIVISIONS = 9


def measure(suv: NDArray[Any], mask: Mask, spacing_mm: tuple[float, ...]) -> dict[Quantity, float]:
    box = shapes.bounds(mask)
    values = suv[box][mask[box]]
    volume_ml = len(values) * math.prod(spacing_mm) / 1000
    measures = {
        Quantity.MAX_DIAMETER_MM: _diameter_mm(mask[box], spacing_mm),
        Quantity.VOLUME_ML: volume_ml,
        Quantity.SUV_MIN: values.min(),
        Quantity.SUV_MEAN: values.mean(),
        Quantity.SUV_MEDIAN: np.median(values),
        Quantity.SUV_MAX: values.max(),
        Quantity.SUV_PEAK: _peak(suv, mask, box, spacing_mm),
        Quantity.TLG_G: values.mean() * volume_ml,
    }
    return {quantity: float(value) for quantity, value in measures.items()}


def _diameter_mm(mask: Mask, spacing_mm: tuple[float, ...]) -> float:
    """Between the centres of two free faces of voxels, as PyRadiomics' Maximum3DDiameter."""
    outermost = mask.copy()
    for axis in range(3):  # only a voxel that ends all three of its lines can end the longest chord
        count = mask.cumsum(axis=axis, dtype=np.int16)
        outermost &= (count == 1) | (count == count.max(axis=axis, keepdims=True))
    centres = np.argwhere(outermost) * spacing_mm
    chords = (shapes.longest_chord(centres - half, centres + half) for half in np.diag(spacing_mm) / 2)
    return max(math.hypot(*chord) for chord in chords)


def _peak(suv: NDArray[Any], mask: Mask, box: Box, spacing_mm: tuple[float, ...]) -> float:
    """The highest mean of a 1 mL sphere centred on a voxel of the lesion.

    A hotter neighbour that the sphere takes in counts as no hotter than the lesion's own maximum.
    """
    weights = _sphere(spacing_mm)
    reach = tuple(length // 2 for length in weights.shape)
    outer = shapes.widened(box, reach, shapes.whole(suv.shape))
    padding = [
        (r - (b.start - o.start), r - (o.stop - b.stop)) for r, b, o in zip(reach, box, outer, strict=True)
    ]
    around = np.pad(np.minimum(suv[outer], suv[box][mask[box]].max()), padding, "edge")
    windows = np.lib.stride_tricks.sliding_window_view(around, weights.shape)
    planes = zip(windows, mask[box], strict=True)
    return max(
        float(np.tensordot(plane[inside], weights, 3).max()) for plane, inside in planes if inside.any()
    )


@functools.lru_cache(maxsize=8)
def _sphere(spacing_mm: tuple[float, ...]) -> NDArray[np.float64]:
    """Each voxel's share of the sphere."""
    counts = [2 * math.ceil(_PEAK_RADIUS_MM / step - 0.5) + 1 for step in spacing_mm]
    fine = [
        ((np.arange(count * _SUBDIVISIONS) + 0.5) / _SUBDIVISIONS - count / 2) * step
        for count, step in zip(counts, spacing_mm, strict=True)
    ]
    inside = sum(axis**2 for axis in np.ix_(*fine)) <= _PEAK_RADIUS_MM**2
    shares = np.reshape(inside, [n for count in counts for n in (count, _SUBDIVISIONS)]).sum(axis=(1, 3, 5))
    return np.asarray(shares / shares.sum())


def threshold_region(view: View, suv: float = 2.5) -> Mask:
    """The voxels at or above an SUV that join the segment face to face and lie within `GROWTH_MM` of it.

    The bound keeps the region out of the rest of a bright gland, the larynx and the nodes. The region is
    empty when no voxel of the segment reaches the threshold.
    """
    if view.spacing_mm is None or view.mask.ndim != 3:
        raise ValueError("a threshold region needs a PET view")
    reach = tuple(int(GROWTH_MM / step) for step in view.spacing_mm)
    box = shapes.widened(shapes.bounds(view.mask), reach, shapes.whole(view.mask.shape))
    allowed = _within_growth(view.mask[box], view.spacing_mm) & (view.pixels[box] >= suv)
    grown, size = view.mask[box] & allowed, -1
    while size < (size := int(grown.sum())):
        for axis, backwards in itertools.product(range(3), (1, -1)):
            line, free = (array.swapaxes(0, axis)[::backwards] for array in (grown, allowed))
            line[1:] |= line[:-1] & free[1:]
    region = np.zeros_like(view.mask)
    region[box] = grown
    return region


def _within_growth(mask: Mask, spacing_mm: tuple[float, ...]) -> Mask:
    """The Euclidean distance transform, one axis at a time, as far as it matters."""
    squares = np.where(mask, 0, np.inf)
    for axis, step_mm in enumerate(spacing_mm):
        line = squares.swapaxes(0, axis)
        before = line.copy()
        for shift in range(1, int(GROWTH_MM / step_mm) + 1):
            np.minimum(line[shift:], before[:-shift] + (shift * step_mm) ** 2, out=line[shift:])
            np.minimum(line[:-shift], before[shift:] + (shift * step_mm) ** 2, out=line[:-shift])
    return squares <= GROWTH_MM**2
