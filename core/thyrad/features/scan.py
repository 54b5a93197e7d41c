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
from thyrad.features.tabled import Tabled

Box = tuple[slice, ...]

_STREAM = 2**14  # bytes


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
    def tabled(self) -> Tabled | None:
        """The same, if the image has eight bits."""
        return Tabled.of(self.values) if self.pixels.dtype == np.uint8 else None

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
    first, stop = _occupied_slices(mask)
    region = np.equal(
        np.trunc(mask[first:stop]) if mask.dtype.kind == "f" else mask[first:stop], label, order="C"
    )
    box = tuple(slice(*side) for side in _bounds(region.reshape(-1, *region.shape[-2:]))[-mask.ndim :])
    if not box[0].stop:
        raise InputError(f"the region is empty: no pixel of the mask has the label {label}")
    return (slice(box[0].start + first, box[0].stop + first), *box[1:]), region[box].copy()


def _occupied_slices(mask: NDArray[Any]) -> tuple[int, int]:
    """One quick pass leaves the few slices of a whole-body mask that are worth comparing."""
    if mask.nbytes <= 4 * _STREAM:
        return 0, len(mask)
    memory = mask.ravel().view(np.uint8)
    memory.flags.writeable = False  # as SimpleITK's is, which spares a second compilation
    first, last = _nonzero_span(memory)
    per_slice = mask.nbytes // len(mask)
    return first // per_slice, last // per_slice + 1


@kernel
def _nonzero_span(memory: NDArray[np.uint8]) -> tuple[int, int]:
    """Two places between which lie all bytes that are not 0. Memory is read fastest in several streams."""
    first, last = len(memory), 0
    for block in range(0, len(memory), 4 * _STREAM):
        start = min(block, len(memory) - 4 * _STREAM)  # the last block overlaps the one before
        seen = np.uint8(0)
        for k in range(_STREAM):
            for stream in range(4):
                seen = np.uint8(seen | memory[np.uintp(start + stream * _STREAM + k)])
        if seen:
            first, last = min(first, start), start + 4 * _STREAM - 1
    return min(first, last), last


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
