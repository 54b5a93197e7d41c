"""A logistic equation as points, by the usual convention: the input with the widest reach spans 0 to 100."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from thyrad.models.file import ModelFile
from thyrad.models.stages import Linear
from thyrad.models.terms import by_fact, is_indicator


@dataclass(frozen=True)
class Axis:
    """One line of a nomogram: a number, or the levels of one descriptor (whose baseline has all at 0)."""

    slopes: Mapping[str, float]  # by input, points for one unit more
    at_zero: float  # the points when those inputs are zero
    low: float  # the range of a number in the training cohort
    high: float

    def points(self, inputs: Mapping[str, float]) -> float:
        return self.at_zero + sum(slope * inputs[name] for name, slope in self.slopes.items())


@dataclass(frozen=True)
class Nomogram:
    axes: tuple[Axis, ...]
    logit_at_zero: float
    logit_per_point: float

    @classmethod
    def of(cls, model: ModelFile) -> Self | None:
        """None unless the last stage is linear, and the file gives the range of each number in it."""
        stage = list(model.stages.values())[-1]
        if not isinstance(stage, Linear) or not all(
            is_indicator(n) or n in model.cohort for n in stage.names
        ):
            return None
        slopes = stage.slopes()
        lines = []
        for columns in by_fact(stage.names).values():
            names = [stage.names[column] for column in columns]
            spread = None if is_indicator(names[0]) else model.cohort[names[0]]
            ends = (spread.low, spread.high) if spread else (0, 1)
            logits = [slopes[name] * end for name in names for end in ends]
            lines.append((names, ends, min(logits), max(logits)))
        per_point = max(most - least for *_, least, most in lines) / 100 or 1
        axes = tuple(
            Axis({name: slopes[name] / per_point for name in names}, -least / per_point, *ends)
            for names, ends, least, _ in lines
        )
        return cls(axes, stage.at_zero() + sum(least for *_, least, _ in lines), per_point)

    def points(self, inputs: Mapping[str, float]) -> float:
        return sum(axis.points(inputs) for axis in self.axes)

    def logit(self, points: float) -> float:
        return self.logit_at_zero + self.logit_per_point * points
