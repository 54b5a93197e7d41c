"""From a prepared scan to its features: shape, then each derived image's intensities and textures."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from thyrad.errors import InputError
from thyrad.features.classes import INTENSITY_CLASSES, shape
from thyrad.features.filters import FILTERS
from thyrad.features.lattice import Lattice
from thyrad.features.parameters import Parameters
from thyrad.features.sample import Sample
from thyrad.features.scan import Scan
from thyrad.features.settings import Settings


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
        outline = scan.inside if settings.resegment_shape else drawn[scan.box].copy()

    return _shape_features(outline, scan.spacing, parameters) | _intensity_features(scan, parameters)


def names(parameters: Parameters, dimensions: int) -> tuple[str, ...]:
    choices = [
        parameters.choice("original", name) for name in _shape_classes(dimensions, parameters.settings)
    ]
    for image_type, own in parameters.image_types.items():
        for image in FILTERS[image_type].names(own, dimensions):
            choices += parameters.choices(image)
    return tuple(name for choice in choices for name in choice.names)


def _intensity_features(scan: Scan, parameters: Parameters) -> dict[str, float]:
    names: list[str] = []
    found: list[float] = []
    # Coarse bins leave several images with a single grey level, and those all have the same textures.
    plain: dict[object, Sequence[float]] = {}
    for sample in _samples(scan, parameters):
        for choice in parameters.choices(sample.image):
            feature_class = INTENSITY_CLASSES[choice.feature_class]
            if feature_class.is_texture and sample.top_level == 1:
                key = (choice.feature_class, sample.lattice, sample.settings.weighting_norm)
                values = plain[key] = plain.get(key) or feature_class.compute(sample, choice.features)
            else:
                values = feature_class.compute(sample, choice.features)
            names += choice.names
            found += choice.pick(values)
    return dict(zip(names, found, strict=True))


def _samples(scan: Scan, parameters: Parameters) -> Iterator[Sample]:
    lattices: dict[object, Lattice] = {}
    for image_type, own in parameters.image_types.items():
        if own.force_2d and own.force_2d_dimension >= scan.pixels.ndim:
            raise InputError(f"force2Ddimension is {own.force_2d_dimension}, and the image has no such axis")
        image_filter = FILTERS[image_type]
        wanted = [image for image in image_filter.names(own, scan.pixels.ndim) if parameters.choices(image)]
        if not wanted:
            continue
        neighbourhood = (own.distances, own.skipped_axis)
        if neighbourhood not in lattices:
            lattices[neighbourhood] = Lattice(scan.inside, scan.spacing, *neighbourhood)
        for image, values in image_filter.apply(scan, own, wanted):
            yield Sample(image, values, lattices[neighbourhood], own)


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
        choice = parameters.choice("original", name)
        if not choice.features:
            continue
        if name == "shape":
            values = shape.solid(region, spacing)
        elif region.ndim == 2:
            values = shape.flat(region, spacing)
        elif region.shape[::-1][axis] == 1:  # PyRadiomics skips this case, counting the axes from x
            continue
        elif region.shape[axis] == 1:
            values = shape.flat(region.squeeze(axis), spacing[:axis] + spacing[axis + 1 :])
        else:
            raise InputError("shape2D needs a region on one slice; leave it out of featureClass")
        found.update(zip(choice.names, (values[feature] for feature in choice.features), strict=True))
    return found
