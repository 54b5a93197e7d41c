"""A PyRadiomics parameter file, checked. Whatever the engine lacks is refused by name."""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from operator import itemgetter
from typing import Any, TypeVar

from pydantic import ValidationError

from thyrad.errors import InputError
from thyrad.features.classes import CLASSES, INTENSITY_CLASSES
from thyrad.features.filters import FILTERS
from thyrad.features.settings import ImageSettings, Settings

Model = TypeVar("Model", bound=ImageSettings)

_USE_REFERENCE = 'check the spelling, or use engine "pyradiomics"'


@dataclass(frozen=True)
class Choice:
    """The features that are wanted of one class on one image."""

    feature_class: str
    features: tuple[str, ...]
    names: tuple[str, ...]  # in full
    pick: Callable[[Sequence[float]], Sequence[float]]  # their values, from all of the class's


@dataclass(frozen=True)
class Parameters:
    settings: Settings
    image_types: Mapping[str, ImageSettings]
    classes: Mapping[str, tuple[str, ...]]
    only: frozenset[str] | None
    _choices: dict[str, list[Choice]] = field(default_factory=dict)

    def choices(self, image: str) -> list[Choice]:
        """The intensity and texture features that are wanted of one derived image, such as "wavelet-LH"."""
        if image not in self._choices:
            every = [self.choice(image, name) for name in self.classes if name in INTENSITY_CLASSES]
            self._choices[image] = [choice for choice in every if choice.features]
        return self._choices[image]

    def choice(self, image: str, feature_class: str) -> Choice:
        names = {name: f"{image}_{feature_class}_{name}" for name in self.classes.get(feature_class, ())}
        wanted = {name: full for name, full in names.items() if self.only is None or full in self.only}
        places = [CLASSES[feature_class].names.index(name) for name in wanted]
        pick = itemgetter(*places) if len(places) > 1 else lambda values: [values[place] for place in places]
        return Choice(feature_class, tuple(wanted), tuple(wanted.values()), pick)


def parse(params: Mapping[str, Any], only: Collection[str] | None = None) -> Parameters:
    return _parse(as_json(params), None if only is None else frozenset(only))


def as_json(params: Mapping[str, Any]) -> str:
    """The same text for equal parameters, whichever kinds of mapping, sequence and number hold them."""
    if not isinstance(params, Mapping):
        raise InputError("the parameters must be a mapping of setting, imageType and featureClass")
    return _ENCODER.encode(params)


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)


_ENCODER = json.JSONEncoder(default=_plain)


@lru_cache(maxsize=64)
def _parse(text: str, only: frozenset[str] | None) -> Parameters:
    params = json.loads(text)
    _refuse_unknown("section", params, ("setting", "imageType", "featureClass"))
    shared = _section(params, "setting")
    settings = _validate(Settings, shared, "setting")

    image_types = _section(params, "imageType") or {"Original": {}}
    _refuse_unknown("image type", image_types, FILTERS)
    inherited = {name: shared[name] for name in _names(ImageSettings) if name in shared}
    own = {
        name: _validate(ImageSettings, inherited | _section(image_types, name), f"{name} setting")
        for name in image_types
    }
    if "LoG" in own and not own["LoG"].sigma:
        raise InputError("the image type LoG needs the setting sigma, such as [1.0, 3.0]")

    classes = _section(params, "featureClass") or dict.fromkeys(CLASSES)
    _refuse_unknown("feature class", classes, CLASSES)
    return Parameters(settings, own, {name: _features(name, classes[name]) for name in classes}, only)


def _section(parent: Mapping[str, Any], name: str) -> dict[str, Any]:
    section = parent.get(name) or {}
    if not isinstance(section, dict):
        raise InputError(f"in the parameters, {name} must be a mapping of names to values")
    return section


def _names(model: type[ImageSettings]) -> list[str]:
    return [str(setting.alias) for setting in model.model_fields.values()]


def _validate(model: type[Model], values: Mapping[str, Any], what: str) -> Model:
    _refuse_unknown(what, values, _names(model))
    # A setting left blank takes its default, except that a blank interpolator turns resampling off.
    given = {name: value for name, value in values.items() if value is not None or name == "interpolator"}
    try:
        return model.model_validate(given)
    except ValidationError as error:
        fault = error.errors()[0]
        name = str(fault["loc"][0])
        raise InputError(f"the {what} {name} cannot be {values[name]!r}: {fault['msg']}") from None


def _features(feature_class: str, listed: object) -> tuple[str, ...]:
    known = [name for name in CLASSES[feature_class].names if name]
    if not listed:
        # PyRadiomics' order is that of its methods, get<name>FeatureValue.
        current = set(known) - set(CLASSES[feature_class].deprecated)
        return tuple(sorted(current, key=lambda name: name + "FeatureValue"))
    if not isinstance(listed, list):
        raise InputError(f"the feature class {feature_class} must be blank, or a list of features")
    _refuse_unknown(f"{feature_class} feature", listed, known)
    return tuple(listed)


def _refuse_unknown(what: str, given: Collection[object], known: Collection[str]) -> None:
    if unknown := [str(name) for name in given if name not in known]:
        raise InputError(f"the thyrad engine has no {what} {', '.join(unknown)}; {_USE_REFERENCE}")
