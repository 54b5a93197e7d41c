"""The model's findings, in a radiologist's words."""

import math
from collections.abc import Mapping, Sequence

from thyrad.models.words import title
from thyrad.results import Driver
from thyrad_plugins.bmode_malignancy.appraiser import SHAPE

_MOST_DRIVERS = 4
_LEAST_EFFECT = 0.1  # on the logit


def drivers(effects: Mapping[str, float], inputs: Mapping[str, float]) -> tuple[Driver, ...]:
    """`effects` has the largest first."""
    return tuple(
        Driver(f"Height {math.exp(inputs[name]):.2f} times width" if name == SHAPE else title(name), effect)
        for name, effect in list(effects.items())[:_MOST_DRIVERS]
        if abs(effect) >= _LEAST_EFFECT
    )


def out_of_range(names: Sequence[str]) -> str | None:
    if not names:
        return None
    signs = dict.fromkeys("shape" if name == SHAPE else title(name).lower() for name in names)
    return f"Unlike the nodules that the model was trained on: {'; '.join(signs)}."


def range_note(probabilities: Sequence[float]) -> str:
    low, high = min(probabilities), max(probabilities)
    return f"Combines {len(probabilities)} B-mode views, which alone give {low:.1%} to {high:.1%}."
