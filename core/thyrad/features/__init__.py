"""The radiomics engine: PyRadiomics' names, parameter files and values, in two and three dimensions.

Importing this package is cheap. Numba loads at the first extraction, and SimpleITK only to resample or
normalise.
"""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from thyrad.errors import InputError
from thyrad.features.presets import PET_960, ULTRASOUND_1125

if TYPE_CHECKING:
    import SimpleITK as sitk

__all__ = [
    "DEFINITIONS_VERSION",
    "PET_960",
    "ULTRASOUND_1125",
    "check",
    "extract",
    "extract_arrays",
    "feature_names",
    "read_parameters",
    "warm",
]

# Model files record this. It rises whenever a feature's value changes for the same input.
DEFINITIONS_VERSION = 1


def extract(
    image: "sitk.Image", mask: "sitk.Image", params: Mapping[str, Any], *, engine: str = "thyrad"
) -> dict[str, float]:
    """The features of the region that `mask` labels, by a parsed PyRadiomics parameter file.

    Raises InputError for an unusable image or region, and for a setting that the engine lacks.
    """
    if _is_reference(engine):
        from thyrad.features import reference

        return reference.extract(image, mask, params)
    from thyrad.features import itk, measure, parameters

    parsed = parameters.parse(params)
    return measure.measure(itk.from_images(image, mask, parsed.settings), parsed)


def extract_arrays(
    pixels: NDArray[Any],
    mask: NDArray[Any],
    spacing_mm: Sequence[float] | None,
    params: Mapping[str, Any],
    *,
    engine: str = "thyrad",
    only: Collection[str] | None = None,
) -> dict[str, float]:
    """`extract` for arrays. The spacing is in the order of their axes; without one, lengths are in pixels.

    The mask is boolean, or holds labels. With `only`, just those features are computed and returned.
    """
    from thyrad.features import scan

    spacing = scan.checked_spacing(pixels, mask, spacing_mm)
    if _is_reference(engine):
        from thyrad.features import reference

        found = reference.extract_arrays(pixels, mask, spacing, params)
    else:
        from thyrad.features import measure, parameters

        parsed = parameters.parse(params, only)
        found = measure.measure(scan.from_arrays(pixels, mask, spacing, parsed.settings), parsed)
    if only is None:
        return found
    if missing := [name for name in only if name not in found]:
        raise InputError(f"these parameters do not give {missing[0]} on this image")
    return {name: found[name] for name in only}


def feature_names(params: Mapping[str, Any], dimensions: int) -> tuple[str, ...]:
    """The names that `extract` gives, in order, on a 2D or 3D image that is large enough for every filter."""
    from thyrad.features import measure, parameters

    return measure.names(parameters.parse(params), dimensions)


def read_parameters(path: Path) -> dict[str, Any]:
    """A PyRadiomics parameter file, in YAML or JSON."""
    import yaml

    try:
        params = yaml.safe_load(path.read_bytes())
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"cannot read the parameter file {path.name}: {error}") from None
    if not isinstance(params, dict):
        raise InputError(f"{path.name} is not a parameter file: it has no setting, imageType or featureClass")
    return params


def check(params: Mapping[str, Any], *, engine: str = "thyrad") -> None:
    """Raise InputError, before any image is read, for parameters that the engine cannot follow."""
    if _is_reference(engine):
        from thyrad.features import reference

        reference.extractor(params)
    else:
        feature_names(params, 3)


def warm() -> None:
    """Compile the kernels, or load them from their cache, so that the first real extraction does not wait."""
    params = {"imageType": ULTRASOUND_1125["imageType"]}
    for shape, dtype in (((6, 6), np.uint8), ((6, 6), np.float64), ((6, 6, 6), np.float32)):
        pixels = np.indices(shape).sum(axis=0).astype(dtype) * 20
        extract_arrays(pixels, pixels.astype(bool), None, params)
    pixels = np.pad(np.ones((2, 2)), 256)  # a large mask is searched in another way
    extract_arrays(pixels, pixels > 0, None, {})


def _is_reference(engine: str) -> bool:
    if engine not in ("thyrad", "pyradiomics"):
        raise InputError(f"there is no feature engine {engine!r}; choose thyrad or pyradiomics")
    return engine == "pyradiomics"
