"""A model's inputs in the words of a radiologist."""

import re
from collections.abc import Mapping

from thyrad.facts import FIELDS, Facts, Lab
from thyrad.models.terms import fact_of
from thyrad.views import ViewKind

TIRADS_LEVEL = "tirads_level"  # the input that holds 1 for TR1, up to 5 for TR5

_SIGNALS = {
    ViewKind.BMODE: "echogenicity",
    ViewKind.DOPPLER: "brightness",
    ViewKind.CONTRAST: "enhancement",
    ViewKind.ELASTOGRAPHY: "brightness",
    ViewKind.PET: "uptake",
}

# The first pattern that a feature's name matches says what it describes.
_ASPECTS = (
    (r"_shape(2D)?_(Sphericity|Elongation|Flatness)", "Shape of the outline"),
    (r"_shape", "Size"),
    (r"^(log-sigma|gradient|laws)", "Edges and spots"),
    (r"^(lbp|wavelet-L*H)", "Fine texture"),
    (r"_firstorder_(Mean|Median|M..imum|\d+Percentile|RootMeanSquared|(Total)?Energy)$", "Level of {signal}"),
    (r"_firstorder_", "Unevenness of {signal}"),
    (r"^sfta", "Irregularity of the internal pattern"),
    (r"^tamura_directionality", "Streakiness"),
    (r"_(glszm|glrlm|gldm)_|(?i:coarseness)", "Coarseness of the texture"),
    (r"", "Heterogeneity of the texture"),
)


def title(name: str) -> str:
    """One input, exactly: for the axis of a figure."""
    if fact := fact_of(name):
        field, levels = FIELDS[fact], name.partition("=")[2]
        if levels:
            return f"{field.title}: {' or '.join(_level(level, field.unit) for level in levels.split('|'))}"
        unit = ", ".join(filter(None, (field.unit, "logarithm" if name != fact else "")))
        return f"{field.title} ({unit})" if unit else field.title
    if kind := _view_of(name):
        return _sentence(f"{kind.title_text} {name.partition(':')[2].replace('_', ' ')}")
    if name == TIRADS_LEVEL:
        return "TI-RADS level"
    if name.endswith("_radscore") and (kind := _view_of(name.replace("_", ":"))):
        return _sentence(f"{kind.title_text} Rad-score")
    return _sentence(name.replace("_", " ").replace("=", ": "))


def finding(name: str, facts: Facts, inputs: Mapping[str, float]) -> str:
    """What an input says of this nodule. Inputs that a reader would not tell apart share their words."""
    if fact := fact_of(name):
        return f"{FIELDS[fact].title}: {_stated(getattr(facts, fact), FIELDS[fact].unit)}"
    if kind := _view_of(name):
        feature = name.partition(":")[2]
        aspect = next(words for pattern, words in _ASPECTS if re.search(pattern, feature))
        return f"{aspect.format(signal=_SIGNALS[kind])} on {kind.title_text}"
    return f"{title(name)}: TR{inputs[name]:g}" if name == TIRADS_LEVEL else title(name)


def _view_of(name: str) -> ViewKind | None:
    return next((kind for kind in ViewKind if name.startswith(f"{kind}:")), None)


def _level(level: str, unit: str) -> str:
    low, band, high = level.partition("..")
    if not band:
        return level.replace("_", " ")
    return " ".join(filter(None, (low and f"over {low}", high and f"up to {high}", unit)))


def _stated(value: object, unit: str) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case Lab():
            return value.bound + _stated(value.value, unit)
        case float() | int():
            return f"{float(f'{value:.3g}'):g} {unit}".strip()
        case frozenset():
            return " and ".join(sorted(_stated(member, unit) for member in value))
    return str(value).replace("_", " ")


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:]
