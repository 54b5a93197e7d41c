"""Alignment, normalisation and resampling, which need an image's place in space or ITK's own rounding."""

from typing import Any, get_args

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray

from thyrad.errors import InputError, LimitError
from thyrad.features import spline
from thyrad.features.kernel import Floats
from thyrad.features.scan import Box, Scan, find_region
from thyrad.features.settings import Interpolator, Settings

MAX_RESAMPLED_VOXELS = 2**26


def as_image(pixels: NDArray[Any], grid: sitk.Image) -> sitk.Image:
    image = sitk.GetImageFromArray(pixels, isVector=False)
    image.CopyInformation(grid)
    return image


def as_mask(mask: NDArray[Any], spacing: tuple[float, ...], label: int) -> sitk.Image:
    if mask.dtype == bool:
        mask = mask.view(np.uint8) if label == 1 else mask * np.uint32(label)
    image = sitk.GetImageFromArray(mask, isVector=False)
    image.SetSpacing(spacing[::-1])
    return image


def from_images(image: sitk.Image, mask: sitk.Image, settings: Settings) -> Scan:
    """The scan may share its pixels with `image`, which must outlive it."""
    _check(image, mask)
    return prepare(sitk.GetArrayViewFromImage(image), image, _channel(mask, settings.label_channel), settings)


def prepare(pixels: NDArray[Any], grid: sitk.Image, mask: sitk.Image, settings: Settings) -> Scan:
    """`grid` says only where the pixels lie: a whole-body volume takes longer to copy than to measure."""
    if settings.normalize:
        pixels = _normalised(as_image(pixels, grid), settings)
    aligned = _same_grid(grid, mask, settings.geometry_tolerance)
    if settings.resamples:
        box = _box_within(grid, mask, settings.label)
        spacing = _new_spacing(mask, box, settings)
        if not np.allclose(grid.GetSpacing(), spacing):
            resampler = _resampler(mask, box, spacing, settings.pad_distance)
            region = _region(resampler.Execute(mask), settings.label)
            return Scan(_resampled(pixels, grid, resampler, settings), tuple(spacing.tolist()[::-1]), *region)
    elif not aligned:
        if not settings.correct_mask:
            raise InputError("the mask is not on the image's grid; set correctMask or geometryTolerance")
        _box_within(grid, mask, settings.label)
    if not aligned:
        mask = sitk.Resample(mask, grid, interpolator=sitk.sitkNearestNeighbor)
    scan = Scan(pixels, grid.GetSpacing()[::-1], *_region(mask, settings.label))
    return scan.cropped(settings.pad_distance) if settings.resamples else scan


def _check(image: sitk.Image, mask: sitk.Image) -> None:
    kind = image.GetPixelIDTypeAsString()
    if image.GetDimension() not in (2, 3) or not kind[0].isdigit():  # "vector of ...", "complex of ..."
        raise InputError(f"features need a grey 2D or 3D image, not a {image.GetDimension()}D one of {kind}")
    if mask.GetDimension() != image.GetDimension():
        raise InputError(f"the image is {image.GetDimension()}D and the mask is {mask.GetDimension()}D")


def _channel(mask: sitk.Image, channel: int) -> sitk.Image:
    if "vector" not in mask.GetPixelIDTypeAsString():
        return mask
    if channel >= mask.GetNumberOfComponentsPerPixel():
        raise InputError(f"label_channel is {channel}, and the mask has no such channel")
    selected: sitk.Image = sitk.VectorIndexSelectionCast(mask, channel)
    return selected


def _region(mask: sitk.Image, label: int) -> tuple[Box, NDArray[np.bool_]]:
    return find_region(sitk.GetArrayViewFromImage(mask), label)


def _normalised(image: sitk.Image, settings: Settings) -> Floats:
    scores: Floats = sitk.GetArrayFromImage(sitk.Normalize(image))
    if limit := settings.remove_outliers:
        scores.clip(-limit, limit, out=scores)
    scores *= settings.normalize_scale
    return scores


def _same_grid(image: sitk.Image, mask: sitk.Image, tolerance: float) -> bool:
    def agree(one: tuple[float, ...], other: tuple[float, ...], limit: float) -> bool:
        return all(abs(a - b) <= limit for a, b in zip(one, other, strict=True))

    distance = tolerance * image.GetSpacing()[0]
    return (
        image.GetSize() == mask.GetSize()
        and agree(image.GetOrigin(), mask.GetOrigin(), distance)
        and agree(image.GetSpacing(), mask.GetSpacing(), distance)
        and agree(image.GetDirection(), mask.GetDirection(), tolerance)
    )


def _box_within(image: sitk.Image, mask: sitk.Image, label: int) -> Floats:
    """The outer edges of the region's box, as two continuous indices of the mask, x first."""
    box: Floats = np.array([(side.start, side.stop) for side in _region(mask, label)[0]])[::-1].T - 0.5
    corners = np.array([_index_in(image, mask.TransformContinuousIndexToPhysicalPoint(c)) for c in box])
    if (corners < -0.501).any() or (corners > np.array(image.GetSize()) - 0.499).any():
        raise InputError("the region reaches outside the image")
    return box


def _index_in(image: sitk.Image, point: tuple[float, ...]) -> Floats:
    return np.array(image.TransformPhysicalPointToContinuousIndex(point), np.float64)


def _new_spacing(mask: sitk.Image, box: Floats, settings: Settings) -> Floats:
    asked = np.array(settings.resampled_pixel_spacing)
    if len(asked) != mask.GetDimension():
        raise InputError(
            f"resampledPixelSpacing has {len(asked)} numbers, for a {mask.GetDimension()}D image"
        )
    # A region one pixel thick is not resampled across that pixel.
    return np.where((asked == 0) | (box[1] - box[0] == 1), mask.GetSpacing(), asked)


def _resampler(mask: sitk.Image, box: Floats, spacing: Floats, margin: int) -> sitk.ResampleImageFilter:
    """Onto a grid that starts at the corner of the mask's, and covers only the region and its margin."""
    old = np.array(mask.GetSpacing())
    ratio = old / spacing
    first = np.maximum(np.floor(box[0] * ratio - margin), 0)
    last = np.minimum(np.ceil(box[1] * ratio + margin), np.ceil(mask.GetSize() * ratio) - 1)
    if np.prod(last - first + 1) > MAX_RESAMPLED_VOXELS:
        raise LimitError(f"resampledPixelSpacing would give more than {MAX_RESAMPLED_VOXELS:,} voxels")
    origin = mask.TransformContinuousIndexToPhysicalPoint(0.5 * (spacing - old) / old + first / ratio)
    resampler = sitk.ResampleImageFilter()
    resampler.SetNumberOfThreads(1)  # callers run a process on each core
    resampler.SetSize((last - first + 1).astype(int).tolist())
    resampler.SetOutputOrigin(origin)
    resampler.SetOutputSpacing(spacing.tolist())
    resampler.SetOutputDirection(mask.GetDirection())
    resampler.SetInterpolator(sitk.sitkNearestNeighbor)
    return resampler


def _resampled(
    pixels: NDArray[Any], grid: sitk.Image, resampler: sitk.ResampleImageFilter, settings: Settings
) -> NDArray[Any]:
    chosen = settings.interpolator
    name = get_args(Interpolator)[chosen - 1] if isinstance(chosen, int) else str(chosen)
    # Normalising leaves equal values that only ITK's own rounding tells apart in the same way.
    if (
        name == "sitkBSpline"
        and grid.GetDirection() == resampler.GetOutputDirection()
        and not settings.normalize
    ):
        starts = _index_in(grid, resampler.GetOutputOrigin())
        steps = np.divide(resampler.GetOutputSpacing(), grid.GetSpacing())
        lines = zip(starts, steps, resampler.GetSize(), strict=True)
        positions = [start + step * np.arange(count) for start, step, count in lines]
        if (quickly := spline.resample(pixels, positions[::-1])) is not None:
            return quickly
    resampler.SetInterpolator(getattr(sitk, name))
    return sitk.GetArrayFromImage(resampler.Execute(as_image(pixels, grid)))
