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

MAX_RESAMPLED_VOXELS = 2**28


def as_images(
    pixels: NDArray[Any], mask: NDArray[Any], spacing: tuple[float, ...], label: int
) -> tuple[sitk.Image, sitk.Image]:
    labels = mask.view(np.uint8) * np.min_scalar_type(label).type(label) if mask.dtype == bool else mask
    images = sitk.GetImageFromArray(pixels, isVector=False), sitk.GetImageFromArray(labels, isVector=False)
    for image in images:
        image.SetSpacing(spacing[::-1])
    return images


def prepare(image: sitk.Image, mask: sitk.Image, settings: Settings) -> Scan:
    """The scan may share its pixels with `image`, which must outlive it."""
    given = image
    _check(image, mask)
    mask = _channel(mask, settings.label_channel)
    if settings.normalize:
        image = _normalised(image, settings)
    aligned = _same_grid(image, mask, settings.geometry_tolerance)
    if settings.resamples:
        box = _box_within(image, mask, settings.label)
        spacing = _new_spacing(mask, box, settings)
        if not np.allclose(image.GetSpacing(), spacing):
            return _resampled(image, mask, box, spacing, settings)
    elif not aligned:
        if not settings.correct_mask:
            raise InputError("the mask is not on the image's grid; set correctMask or geometryTolerance")
        _box_within(image, mask, settings.label)
    if not aligned:
        mask = sitk.Resample(mask, image, interpolator=sitk.sitkNearestNeighbor)
    pixels = sitk.GetArrayViewFromImage(image) if image is given else sitk.GetArrayFromImage(image)
    scan = Scan(pixels, image.GetSpacing()[::-1], *_region(mask, settings.label))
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


def _normalised(image: sitk.Image, settings: Settings) -> sitk.Image:
    scores: sitk.Image = sitk.Normalize(image)
    if limit := settings.remove_outliers:
        scores = sitk.Clamp(scores, lowerBound=-limit, upperBound=limit)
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
    box = np.array([(side.start, side.stop) for side in _region(mask, label)[0]])[::-1].T - 0.5
    corners = np.array([_index_in(image, mask.TransformContinuousIndexToPhysicalPoint(c)) for c in box])
    if (corners < -0.501).any() or (corners > np.array(image.GetSize()) - 0.499).any():
        raise InputError("the region reaches outside the image")
    return box


def _index_in(image: sitk.Image, point: tuple[float, ...]) -> Floats:
    return np.array(image.TransformPhysicalPointToContinuousIndex(point))


def _new_spacing(mask: sitk.Image, box: Floats, settings: Settings) -> Floats:
    asked = np.array(settings.resampled_pixel_spacing)
    if len(asked) != mask.GetDimension():
        raise InputError(
            f"resampledPixelSpacing has {len(asked)} numbers, for a {mask.GetDimension()}D image"
        )
    # A region one pixel thick is not resampled across that pixel.
    return np.where((asked == 0) | (box[1] - box[0] == 1), mask.GetSpacing(), asked)


def _resampled(image: sitk.Image, mask: sitk.Image, box: Floats, spacing: Floats, settings: Settings) -> Scan:
    """The new grid starts at the corner of the mask's, and covers only the region and `padDistance`."""
    old = np.array(mask.GetSpacing())
    ratio = old / spacing
    first = np.maximum(np.floor(box[0] * ratio - settings.pad_distance), 0)
    last = np.minimum(np.ceil(box[1] * ratio + settings.pad_distance), np.ceil(mask.GetSize() * ratio) - 1)
    if np.prod(last - first + 1) > MAX_RESAMPLED_VOXELS:
        raise LimitError(f"resampledPixelSpacing would give more than {MAX_RESAMPLED_VOXELS} voxels")
    size = (last - first + 1).astype(int).tolist()
    origin = mask.TransformContinuousIndexToPhysicalPoint(0.5 * (spacing - old) / old + first / ratio)

    resampler = sitk.ResampleImageFilter()
    resampler.SetNumberOfWorkUnits(1)  # callers run a process on each core
    resampler.SetSize(size)
    resampler.SetOutputOrigin(origin)
    resampler.SetOutputSpacing(spacing.tolist())
    resampler.SetOutputDirection(mask.GetDirection())
    resampler.SetInterpolator(sitk.sitkNearestNeighbor)
    region = _region(resampler.Execute(mask), settings.label)

    chosen = settings.interpolator
    interpolator = getattr(
        sitk, get_args(Interpolator)[chosen - 1] if isinstance(chosen, int) else str(chosen)
    )
    pixels = None
    # Normalising has read the whole image already, and leaves values whose last bits break ties in ITK's way.
    is_separable = interpolator == sitk.sitkBSpline and image.GetDirection() == mask.GetDirection()
    if is_separable and not settings.normalize:
        lines = zip(_index_in(image, origin), spacing / image.GetSpacing(), size, strict=True)
        positions = [start + step * np.arange(count) for start, step, count in lines]
        pixels = spline.resample(sitk.GetArrayViewFromImage(image), positions[::-1])
    if pixels is None:
        resampler.SetInterpolator(interpolator)
        pixels = sitk.GetArrayFromImage(resampler.Execute(image))
    return Scan(pixels, tuple(spacing.tolist()[::-1]), *region)
