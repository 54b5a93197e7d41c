"""An image and the region to be measured on it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import isfinite
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thyrad.errors import InputError
from thyrad.features.kernel import kernel
from thyrad.features.settings import Settings

Box = tuple[slice, ...]


@dataclass(frozen=True)
class Scan:
    pixels: NDArray[Any]
    spacing: tuple[float, ...]  # in the order of the axes of `pixels`
    box: Box  # the region's bounding box
    inside: NDArray[np.bool_]  # the region, within that box

    @cached_property
    def values(self) -> NDArray[Any]:
        """The region's pixels in raster order, which is also the order in which filters give theirs."""
        return self.pixels[self.box][self.inside]

    @cached_property
    def peak(self) -> np.float64:
        """The largest magnitude in the whole image."""
        return max(np.float64(self.pixels.max()), -np.float64(self.pixels.min()))

    def cropped(self, margin: int) -> "Scan":
        window = tuple(slice(max(side.start - margin, 0), side.stop + margin) for side in self.box)
        return replace(self, pixels=self.pixels[window], box=_shifted(self.box, [-w.start for w in window]))

    def resegmented(self, settings: Settings) -> "Scan":
        """Without the pixels whose values lie outside the resegmentation range."""
        limits: list[Any] = sorted(settings.resegment_range or ())
        if settings.resegment_mode == "relative":
            limits = [self.values.max() * limit for limit in limits]
        elif settings.resegment_mode == "sigma":
            limits = [self.values.mean() + self.values.std() * limit for limit in limits]
        pixels = self.pixels[self.box]
        kept = self.inside & (pixels >= limits[0])
        if len(limits) == 2:
            kept &= pixels <= limits[1]
        if not kept.any():
            raise InputError("no pixel of the region lies within resegmentRange")
        box, inside = find_region(kept, settings.label)
        return replace(self, box=_shifted(box, [side.start for side in self.box]), inside=inside)

    def check(self, settings: Settings) -> None:
        dimensions = sum(size > 1 for size in self.inside.shape)
        if dimensions == 0:
            raise InputError("the region is a single pixel")
        if dimensions < settings.minimum_roi_dimensions:
            raise InputError(
                f"the region extends in {dimensions} dimension(s), "
                f"and minimumROIDimensions is {settings.minimum_roi_dimensions}"
            )
        if settings.minimum_roi_size and len(self.values) <= settings.minimum_roi_size:
            raise InputError(
                f"the region has {len(self.values)} pixels, and minimumROISize is {settings.minimum_roi_size}"
            )


def checked_spacing(
    pixels: NDArray[Any], mask: NDArray[Any], spacing_mm: Sequence[float] | None
) -> tuple[float, ...]:
    if pixels.ndim not in (2, 3) or pixels.dtype.kind not in "iuf" or not pixels.size:
        raise InputError(f"features need a grey 2D or 3D image, not {pixels.dtype} of shape {pixels.shape}")
    if mask.shape != pixels.shape:
        raise InputError(f"the mask's shape {mask.shape} is not the image's, {pixels.shape}")
    spacing = (1.0,) * pixels.ndim if spacing_mm is None else tuple(map(float, spacing_mm))
    if len(spacing) != pixels.ndim or not all(isfinite(step) and step > 0 for step in spacing):
        raise InputError(f"the spacing {spacing} is not one positive number for each of the image's axes")
    return spacing


def from_arrays(
    pixels: NDArray[Any], mask: NDArray[Any], spacing: tuple[float, ...], settings: Settings
) -> Scan:
    if settings.normalize or settings.resamples:
        from thyrad.features import itk

        labels = itk.as_mask(mask, spacing, settings.label)
        return itk.prepare(pixels, labels, labels, settings)
    return Scan(pixels, spacing, *find_region(mask, settings.label))


def find_region(mask: NDArray[Any], label: int) -> tuple[Box, NDArray[np.bool_]]:
    """The bounding box of a label, or of a boolean mask, and the region within it."""
    if mask.dtype == bool:
        mask, label = mask.view(np.uint8), 1
    # One quick pass leaves the few slices of a whole-body mask that are worth comparing.
    (slices,) = (np.maximum.reduce(mask.reshape(len(mask), -1), axis=1) >= label).nonzero()
    first, stop = (int(slices[0]), int(slices[-1]) + 1) if len(slices) else (0, 1)
    region = np.equal(
        np.trunc(mask[first:stop]) if mask.dtype.kind == "f" else mask[first:stop], label, order="C"
    )
    box = tuple(slice(*side) for side in _bounds(region.reshape(-1, *region.shape[-2:]))[-mask.ndim :])
    if not box[0].stop:
        raise InputError(f"the region is empty: no pixel of the mask has the label {label}")
    return (slice(box[0].start + first, box[0].stop + first), *box[1:]), region[box].copy()


@kernel
def _bounds(region: NDArray[np.bool_]) -> tuple[tuple[int, int], ...]:
    """Where the region starts and stops along each of three axes. An empty one stops at 0."""
    z0, y0, x0 = region.shape
    z1 = y1 = x1 = 0
    columns = np.zeros(region.shape[2], np.bool_)
    for z in range(region.shape[0]):
        for y in range(region.shape[1]):
            occupied = False
            for x in range(region.shape[2]):
                occupied |= region[z, y, x]
                columns[x] |= region[z, y, x]
            if occupied:
                z0, z1, y0, y1 = min(z0, z), z + 1, min(y0, y), max(y1, y + 1)
    for x in range(len(columns)):
        if columns[x]:
            x0, x1 = min(x0, x), x + 1
    return (z0, z1), (y0, y1), (x0, x1)


def _shifted(box: Box, shifts: Sequence[int]) -> Box:
    return tuple(slice(side.start + by, side.stop + by) for side, by in zip(box, shifts, strict=True))
