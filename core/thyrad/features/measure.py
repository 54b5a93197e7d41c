"""From a prepared scan to its features: shape, then each derived image's intensities and textures."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thyrad.errors import InputError
from thyrad.features.classes import INTENSITY_CLASSES, shape
from thyrad.features.filters import FILTERS
from thyrad.features.lattice import Lattice
from thyrad.features.parameters import Parameters, Selection
from thyrad.features.sample import Sample
from thyrad.features.scan import Scan
from thyrad.features.settings import ImageSettings, Settings


def measure(scan: Scan, parameters: Parameters) -> dict[str, float]:
    settings = parameters.settings
    scan.check(settings)
    if settings.pre_crop and not settings.resamples:
        scan = scan.cropped(settings.pad_distance)
    outline = scan.inside
    if settings.resegment_range:
        drawn = np.zeros(scan.pixels.shape, bool)
        drawn[scan.box] = scan.inside
        scan = scan.resegmented(settings)
        scan.check(settings)
        # PyRadiomics cuts even the region as drawn to the resegmented one's bounding box.
        outline = scan.inside if settings.resegment_shape else drawn[scan.box]

    found = _shape_features(outline, scan.spacing, parameters)
    lattices: dict[object, Lattice] = {}
    for image, values, own in _derived_images(scan, parameters):
        key = (own.distances, own.skipped_axis)
        if key not in lattices:
            lattices[key] = Lattice(scan.inside, scan.spacing, *key)
        sample = Sample(image, values, lattices[key], own)
        for name, wanted in _intensity_selection(parameters, image).items():
            found.update(_named(INTENSITY_CLASSES[name].compute(sample, wanted), wanted))
    return found


def names(parameters: Parameters, dimensions: int) -> tuple[str, ...]:
    original = parameters.selection("original")
    groups = [original.get(name, {}) for name in _shape_classes(dimensions, parameters.settings)]
    for image_type, own in parameters.image_types.items():
        for image in FILTERS[image_type].names(own, dimensions):
            groups += _intensity_selection(parameters, image).values()
    return tuple(name for group in groups for name in group.values())


def _derived_images(scan: Scan, parameters: Parameters) -> Iterator[tuple[str, NDArray[Any], ImageSettings]]:
    for image_type, own in parameters.image_types.items():
        if own.force_2d and own.force_2d_dimension >= scan.pixels.ndim:
            raise InputError(f"force2Ddimension is {own.force_2d_dimension}, and the image has no such axis")
        image_filter = FILTERS[image_type]
        offered = image_filter.names(own, scan.pixels.ndim)
        if wanted := [image for image in offered if _intensity_selection(parameters, image)]:
            for image, values in image_filter.apply(scan, own, wanted):
                yield image, values, own


def _intensity_selection(parameters: Parameters, image: str) -> Selection:
    return {name: wanted for name, wanted in parameters.selection(image).items() if name in INTENSITY_CLASSES}


def _shape_classes(dimensions: int, settings: Settings) -> tuple[str, ...]:
    if dimensions == 2:
        return ("shape2D",)
    return ("shape", "shape2D") if settings.force_2d else ("shape",)


def _shape_features(
    region: NDArray[np.bool_], spacing: tuple[float, ...], parameters: Parameters
) -> dict[str, float]:
    found: dict[str, float] = {}
    axis = parameters.settings.force_2d_dimension
    for name in _shape_classes(region.ndim, parameters.settings):
        if not (wanted := parameters.selection("original").get(name)):
            continue
        if name == "shape":
            found.update(_named(shape.solid(region, spacing), wanted))
        elif region.ndim == 2:
            found.update(_named(shape.flat(region, spacing), wanted))
        elif region.shape[::-1][axis] > 1:  # PyRadiomics counts the axes from x here, and here alone
            if region.shape[axis] > 1:
                raise InputError("shape2D needs a region on one slice; leave it out of featureClass")
            in_plane = spacing[:axis] + spacing[axis + 1 :]
            found.update(_named(shape.flat(region.squeeze(axis), in_plane), wanted))
    return found


def _named(values: Mapping[str, float], wanted: Mapping[str, str]) -> dict[str, float]:
    return {name: values[feature] for feature, name in wanted.items()}
