"""The feature classes, under PyRadiomics' names. Each module holds one family's formulas."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from thyrad.features.classes import first_order, glcm, ngtdm, shape, sizes
from thyrad.features.sample import Sample


@dataclass(frozen=True)
class FeatureClass:
    standard: tuple[str, ...]
    on_request: tuple[str, ...] = ()  # PyRadiomics deprecates these, and gives them only when they are named


@dataclass(frozen=True, kw_only=True)
class IntensityClass(FeatureClass):
    compute: Callable[[Sample, Collection[str]], Mapping[str, float]]  # at least the features asked for


INTENSITY_CLASSES = {
    "firstorder": IntensityClass(first_order.NAMES, ("StandardDeviation",), compute=first_order.features),
    "glcm": IntensityClass(glcm.NAMES, compute=glcm.features),
    "gldm": IntensityClass(tuple(sizes.GLDM), compute=sizes.gldm),
    "glrlm": IntensityClass(tuple(sizes.GLRLM), compute=sizes.glrlm),
    "glszm": IntensityClass(tuple(sizes.GLSZM), compute=sizes.glszm),
    "ngtdm": IntensityClass(ngtdm.Ngtdm._fields, compute=ngtdm.features),
}

CLASSES: Mapping[str, FeatureClass] = {
    "shape": FeatureClass(shape.SOLID_NAMES, ("Compactness1", "Compactness2", "SphericalDisproportion")),
    "shape2D": FeatureClass(shape.FLAT_NAMES, ("SphericalDisproportion",)),
    **INTENSITY_CLASSES,
}
