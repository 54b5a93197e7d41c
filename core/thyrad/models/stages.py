"""A model's stages. Each turns named inputs into one number: a logit, or a score."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Literal

import numpy as np
from pydantic import ConfigDict, Field

from thyrad.models.arrays import Array, Floats

LEAF = -1


class Part:
    """A part of a model file. A misspelt key is refused, since ignoring it would change the result."""

    __pydantic_config__ = ConfigDict(extra="forbid", allow_inf_nan=False)


@dataclass(frozen=True)
class Scale(Part):
    subtract: float
    divide_by: float

    def __post_init__(self) -> None:
        if not self.divide_by > 0:
            raise ValueError("divide_by must be above zero")


@dataclass(frozen=True)
class Calibration(Part):
    slope: float = 1.0
    intercept: float = 0.0


@dataclass(frozen=True, kw_only=True, eq=False)
class _Stage(Part, ABC):
    kind: str
    intercept: float
    scaling: Mapping[str, Scale] = field(default_factory=dict)  # an input not named here is used as it is
    clip: tuple[float, float] | None = None  # the limits of every input, once scaled
    calibration: Calibration = Calibration()

    def __post_init__(self) -> None:
        if not self.names:
            raise ValueError("a stage needs at least one input")
        if unused := self.scaling.keys() - set(self.names):
            raise ValueError(f"the scaling names {min(unused)!r}, which is not an input of this stage")

    @property
    @abstractmethod
    def names(self) -> tuple[str, ...]:
        """The inputs, in the order of the columns that `predict` takes."""

    @abstractmethod
    def _sum(self, scaled: Floats) -> Floats: ...

    @cached_property
    def _scales(self) -> Floats:
        scales = [self.scaling.get(name, Scale(0, 1)) for name in self.names]
        return np.array([(scale.subtract, scale.divide_by) for scale in scales]).T

    def predict(self, rows: Floats) -> Floats:
        """The calibrated value of each row; NaN for a row that lacks an input."""
        scaled = (rows - self._scales[0]) / self._scales[1]
        complete = np.isfinite(scaled).all(axis=1)
        if self.clip:
            scaled = scaled.clip(*self.clip)
        values = np.full(len(rows), np.nan)
        values[complete] = self._calibrated(scaled[complete])
        return values

    def _calibrated(self, scaled: Floats) -> Floats:
        return self.calibration.slope * (self.intercept + self._sum(scaled)) + self.calibration.intercept


@dataclass(frozen=True, kw_only=True, eq=False)
class Linear(_Stage):
    kind: Literal["linear"] = "linear"
    weights: Mapping[str, float]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.weights)

    def slopes(self) -> dict[str, float]:
        """What one unit more of each input, before scaling, adds to the calibrated value."""
        slopes = self.calibration.slope * np.array(list(self.weights.values())) / self._scales[1]
        return dict(zip(self.names, slopes.tolist(), strict=True))

    def at_zero(self) -> float:
        """The calibrated value of the line where every input is zero."""
        return float(self._calibrated(-self._scales[0] / self._scales[1]))

    def _sum(self, scaled: Floats) -> Floats:
        total: Floats = scaled @ np.array(list(self.weights.values()))
        return total


@dataclass(frozen=True, kw_only=True, eq=False)
class Rbf(_Stage):
    """A kernel machine: the sum of coefficient * exp(-gamma * squared distance to its support vector)."""

    kind: Literal["rbf"] = "rbf"
    inputs: tuple[str, ...]
    gamma: float
    coefficients: Array
    support_vectors: Array  # one a row, already scaled; float32 halves the file

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.support_vectors.shape != (*self.coefficients.shape, len(self.inputs)):
            raise ValueError("there must be one support vector for each coefficient, as long as the inputs")

    @property
    def names(self) -> tuple[str, ...]:
        return self.inputs

    @cached_property
    def _vectors(self) -> tuple[Floats, Floats]:
        vectors = self.support_vectors.astype(np.float64)
        return vectors, np.einsum("ij,ij->i", vectors, vectors)

    def _sum(self, scaled: Floats) -> Floats:
        vectors, lengths = self._vectors
        distances = (scaled**2).sum(axis=1)[:, None] + lengths - 2 * scaled @ vectors.T
        total: Floats = np.exp(-self.gamma * distances.clip(0)) @ self.coefficients
        return total


@dataclass(frozen=True, kw_only=True, eq=False)
class Trees(_Stage):
    """The sum of one leaf from each tree. The arrays run over the nodes of all the trees."""

    kind: Literal["trees"] = "trees"
    inputs: tuple[str, ...]
    roots: Array
    split_on: Array  # an index into `inputs`, or LEAF
    threshold: Array  # go left at or below it
    left: Array
    right: Array
    value: Array

    def __post_init__(self) -> None:
        super().__post_init__()
        count = self.value.size
        indices = (self.split_on, self.left, self.right)
        if any(array.shape != (count,) for array in (*indices, self.threshold, self.value)):
            raise ValueError("the nodes' arrays must be of one length")
        if self.roots.ndim != 1 or any(array.dtype.kind != "i" for array in (*indices, self.roots)):
            raise ValueError("indices must be lists of whole numbers")
        # With every child after its parent, no walk can go round in a circle.
        forks = np.flatnonzero(self.split_on != LEAF)
        ranges = (
            (0, self.roots, count),
            (0, self.split_on[forks], len(self.inputs)),
            (forks + 1, self.left[forks], count),
            (forks + 1, self.right[forks], count),
        )
        if not all(((start <= index) & (index < stop)).all() for start, index, stop in ranges):
            raise ValueError("a node points outside its tree")

    @property
    def names(self) -> tuple[str, ...]:
        return self.inputs

    def _sum(self, scaled: Floats) -> Floats:
        # scikit-learn and XGBoost both compare in single precision.
        single = scaled.clip(-3e38, 3e38).astype(np.float32)
        rows = np.arange(len(single))[:, None]
        nodes = np.tile(self.roots, (len(single), 1))
        while ((split_on := self.split_on[nodes]) != LEAF).any():
            goes_left = single[rows, split_on] <= self.threshold[nodes]
            children = np.where(goes_left, self.left[nodes], self.right[nodes])
            nodes = np.where(split_on == LEAF, nodes, children)
        total: Floats = self.value[nodes].sum(axis=1)
        return total


Stage = Annotated[Linear | Rbf | Trees, Field(discriminator="kind")]
