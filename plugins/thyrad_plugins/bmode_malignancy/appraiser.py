"""From a window to the model's inputs: a score for each sign, and one for the picture as a whole.

The model file's stages are linear in these. So the mean of several views' inputs gives the mean of their
logits, each input's share of a result is exact, and a site needs few cases to weigh them afresh.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from statistics import fmean
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from thyrad.models import ModelError, ModelFile, Rbf
from thyrad.models.arrays import Floats
from thyrad.models.stages import Part
from thyrad_plugins.bmode_malignancy import signs
from thyrad_plugins.bmode_malignancy.network import Network
from thyrad_plugins.bmode_malignancy.window import Window

SHAPE = "log_height_over_width"
APPEARANCE = "overall_appearance"


@dataclass(frozen=True, eq=False)
class SignScorer(Part):
    machine: Rbf
    farthest: float  # the greatest `distance` in training

    def distance(self, rows: Floats) -> Floats:
        """From the training cohort's mean: the root mean square of the measures, in deviations."""
        scales = [self.machine.scaling[name] for name in self.machine.inputs]
        scaled = (rows - [scale.subtract for scale in scales]) / [scale.divide_by for scale in scales]
        distances: Floats = np.sqrt((scaled**2).mean(axis=1))
        return distances


@dataclass(frozen=True)
class Appraisal:
    inputs: dict[str, float]
    unfamiliar: tuple[str, ...]  # the signs that look unlike any in training


@dataclass(frozen=True, eq=False)
class Appraiser(Part):
    """What was learned from images. A model file holds it as its `features`."""

    scorers: Mapping[str, SignScorer]
    networks: tuple[Network, ...]

    def __call__(self, window: Window) -> Appraisal:
        measures = signs.measure(window)
        inputs, unfamiliar = {SHAPE: window.log_height_over_width}, []
        for sign, scorer in self.scorers.items():
            row = np.array([[measures[name] for name in scorer.machine.inputs]])
            inputs[sign] = scorer.machine.predict(row).item()
            if scorer.distance(row).item() > scorer.farthest:
                unfamiliar.append(sign)
        inputs[APPEARANCE] = fmean(network(window.grey) for network in self.networks)
        return Appraisal(inputs, tuple(unfamiliar))

    def as_features(self) -> dict[str, Any]:
        features: dict[str, Any] = TypeAdapter(Appraiser).dump_python(self, mode="json")
        return features


@lru_cache(maxsize=2)
def appraiser_of(model: ModelFile) -> Appraiser:
    try:
        return TypeAdapter(Appraiser).validate_python(model.features)
    except ValidationError:
        raise ModelError(f"the model {model.id} lacks valid weights for reading B-mode images") from None
