"""The model's inputs and findings, in a radiologist's words."""

from collections.abc import Mapping, Sequence

from thyrad.results import Driver

_MOST_DRIVERS = 4
_LEAST_EFFECT = 0.1  # on the logit


def sign_of(name: str) -> str:
    """The sonographic sign that an input helps to measure."""
    match name.split(":"):
        case ["shape", _]:
            return "Height against width"
        case [_, _, "outside_back"]:
            return "Echoes behind the nodule"
        case [_, _, "outside_front" | "outside_sides"]:
            return "Surrounding tissue"
        case [_, _, "margin_front" | "margin_sides" | "margin_back"]:
            return "Margin and halo"
        case ["edges", _, "rim_front" | "rim_sides" | "rim_back"]:
            return "Margin and halo"
        case ["echogenicity", *_]:
            return "Echogenicity against the gland"
        case ["foci", *_]:
            return "Echogenic foci"
        case ["edges" | "texture", *_]:
            return "Internal echotexture"
    return "Overall appearance"


def drivers(effects: Mapping[str, float]) -> tuple[Driver, ...]:
    strongest = sorted(effects, key=lambda sign: -abs(effects[sign]))[:_MOST_DRIVERS]
    return tuple(Driver(sign, effects[sign]) for sign in strongest if abs(effects[sign]) >= _LEAST_EFFECT)


def out_of_range(outliers: Sequence[str]) -> str | None:
    if not outliers:
        return None
    signs = list(dict.fromkeys(sign_of(name).lower() for name in outliers))[:_MOST_DRIVERS]
    return f"Unlike the nodules that the model was trained on: {'; '.join(signs)}."


def range_note(probabilities: Sequence[float]) -> str:
    low, high = min(probabilities), max(probabilities)
    return f"Combines {len(probabilities)} B-mode views, which alone give {low:.1%} to {high:.1%}."
