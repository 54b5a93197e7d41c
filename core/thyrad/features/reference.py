"""PyRadiomics itself: the reference, and the way to use a setting that our engine refuses."""

import json
import logging
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import SimpleITK as sitk
from numpy.typing import NDArray

from thyrad.errors import InputError
from thyrad.features.itk import as_image, as_mask
from thyrad.features.parameters import as_json


def extract(image: sitk.Image, mask: sitk.Image, params: Mapping[str, Any]) -> dict[str, float]:
    execute = extractor(params).execute
    try:
        found = execute(image, mask)
    except (AssertionError, RuntimeError, ValueError) as error:
        raise InputError(f"PyRadiomics cannot measure this region: {error}") from error
    return {name: float(value) for name, value in found.items()}


def extract_arrays(
    pixels: NDArray[Any], mask: NDArray[Any], spacing: tuple[float, ...], params: Mapping[str, Any]
) -> dict[str, float]:
    labels = as_mask(mask, spacing, extractor(params).settings["label"])
    return extract(as_image(pixels, labels), labels, params)


def extractor(params: Mapping[str, Any]) -> Any:
    return _extractor(as_json(params))


@lru_cache(maxsize=8)
def _extractor(text: str) -> Any:
    try:
        from pykwalify.errors import PyKwalifyException  # type: ignore[import-untyped]
        from radiomics.featureextractor import RadiomicsFeatureExtractor
    except ImportError as error:
        raise InputError(
            'the engine "pyradiomics" needs the extra: pip install "thyrad[pyradiomics]"'
        ) from error
    # It warns on every image of things that it also documents, such as that SumAverage is redundant.
    logging.getLogger("radiomics").setLevel(logging.ERROR)
    logging.getLogger("pykwalify").setLevel(logging.CRITICAL)
    params = json.loads(text)
    params["setting"] = (params.get("setting") or {}) | {"additionalInfo": False}
    try:
        made = RadiomicsFeatureExtractor(params)
    except (PyKwalifyException, TypeError, ValueError) as error:
        raise InputError(f"PyRadiomics refuses these parameters: {error}") from error
    # Under numpy 2, a whole-number width overflows on an 8-bit image, and gives wrong values with no error.
    made.settings["binWidth"] = float(made.settings.get("binWidth", 25))
    for own in made.enabledImagetypes.values():
        if "binWidth" in own:
            own["binWidth"] = float(own["binWidth"])
    return made
