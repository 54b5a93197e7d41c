"""The feature classes, under PyRadiomics' names. Each module holds one family's formulas."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from thyrad.features.classes import first_order, glcm, ngtdm, shape, sizes
from thyrad.features.sample import Sample


@dataclass(frozen=True)
class FeatureClass:
    names: tuple[str | None, ...]  # None: a shared formula that this class has no use for
    deprecated: tuple[str, ...] = ()  # PyRadiomics gives these only when they are named


@dataclass(frozen=True, kw_only=True)
class IntensityClass(FeatureClass):
    # One value for each name. Those that are not among the wanted ones may be NaN.
    compute: Callable[[Sample, Collection[str]], Sequence[float]]
    is_texture: bool = True  # depends on the grey levels alone


INTENSITY_CLASSES = {
    "firstorder": IntensityClass(
        first_order.NAMES, ("StandardDeviation",), compute=first_order.features, is_texture=False
    ),
    "glcm": IntensityClass(glcm.NAMES, compute=glcm.features),
    "gldm": IntensityClass(sizes.GLDM, compute=sizes.gldm),
    "glrlm": IntensityClass(sizes.GLRLM, compute=sizes.glrlm),
    "glszm": IntensityClass(sizes.GLSZM, compute=sizes.glszm),
    "ngtdm": IntensityClass(ngtdm.NAMES, compute=ngtdm.features),
}

CLASSES: Mapping[str, FeatureClass] = {
    "shape": FeatureClass(shape.SOLID_NAMES, ("Compactness1", "Compactness2", "SphericalDisproportion")),
    "shape2D": FeatureClass(shape.FLAT_NAMES, ("SphericalDisproportion",)),
    **INTENSITY_CLASSES,
}
