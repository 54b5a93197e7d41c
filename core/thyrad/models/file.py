"""The model file: JSON that holds everything needed to predict, and no code."""

import dataclasses
import datetime as dt
import hashlib
import json
import math
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, TypeAdapter, ValidationError

from thyrad.errors import InputError
from thyrad.models.arrays import Floats
from thyrad.models.stages import Part, Stage
from thyrad.plugin import CannotScore, Plugin
from thyrad.results import Origin

FORMAT = 1
LARGEST_BYTES = 256 * 2**20

Inputs = Mapping[str, float]
Columns = Mapping[str, ArrayLike]  # by input, its value for each of several nodules

# An input is outside when it passes the cohort's range by this share of that range. Among hundreds of
# inputs a few always are, so a nodule is far outside only when many are, or one is by a long way.
_OUTSIDE = 0.25
_MANY = 0.05
_LONG_WAY = 3.0


class ModelError(InputError):
    """A model file that cannot be read, or that does not fit the installed plugin."""


@dataclass(frozen=True)
class Spread(Part):
    """An input over the training cohort."""

    low: float
    mean: float
    high: float

    def excess(self, value: float) -> float:
        """How far a value lies outside the range, as a multiple of the range."""
        beyond = max(self.low - value, value - self.high, 0)
        return beyond / max(self.high - self.low, 1e-9)


@dataclass(frozen=True)
class Check(Part):
    """A worked example: what each stage must give for these inputs."""

    inputs: Mapping[str, float]
    values: Mapping[str, float]
    tolerance: float = 1e-6


@dataclass(frozen=True, kw_only=True, eq=False)
class ModelFile(Part):
    """Named stages, in order; a stage may take an earlier one as an input. The last is the model's value.

    With two `outcomes`, that value is the logit of the second. With more, a stage named after each
    gives its logit. With none, the plugin says what the stages mean.
    """

    format: Literal[1] = 1
    plugin: str
    origin: Origin
    description: str = ""
    created: dt.date | None = None
    inputs_version: int = 1  # the plugin's
    definitions_version: int | None = None  # the feature engine's; None for a model without radiomics
    outcomes: tuple[str, ...] = ()
    prevalence: Annotated[float, Field(gt=0, lt=1)] | None = None  # of malignancy, in the training cohort
    cutoff: float | None = None  # positive from this probability, or from this score without `outcomes`
    validation: Mapping[str, Any] = field(default_factory=dict, repr=False)
    stages: Mapping[str, Stage] = field(repr=False)
    features: Mapping[str, Any] = field(default_factory=dict, repr=False)  # the feature settings
    cohort: Mapping[str, Spread] = field(default_factory=dict, repr=False)
    checks: tuple[Check, ...] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        names = list(self.stages)
        if not names:
            raise ValueError("a model needs at least one stage")
        for position, (name, stage) in enumerate(self.stages.items()):
            if later := set(stage.names) & set(names[position:]):
                raise ValueError(f"the stage {min(later)!r} must come before {name!r}, which uses it")
        if len(self.outcomes) == 1 or (len(self.outcomes) > 2 and not set(self.outcomes) <= set(names)):
            raise ValueError("a model has no outcomes, or two, or more with a stage named after each")
        if self.outcomes and self.cutoff is not None and not 0 < self.cutoff < 1:
            raise ValueError("the cutoff is a probability, between 0 and 1")

    @staticmethod
    def read(path: Path) -> "ModelFile":
        try:
            if path.stat().st_size > LARGEST_BYTES:
                raise ValueError(f"it is larger than {LARGEST_BYTES >> 20} MiB")
            content = path.read_bytes()
            model = _parse(content)
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, e['loc'])) or 'file'}: {e['msg']}" for e in error.errors()[:5])
            raise ModelError(f"{path.name} is not a valid model file: {'; '.join(faults)}") from None
        except (OSError, ValueError, RecursionError) as error:
            raise ModelError(f"{path.name} cannot be read as a model file: {error}") from None
        # Keeping the bytes keeps the id, however a later release would lay the file out.
        vars(model)["content"] = content
        return model

    def write(self, path: Path) -> None:
        path.write_bytes(self.content)

    @cached_property
    def content(self) -> bytes:
        return _adapter().dump_json(self, indent=2, exclude_none=True) + b"\n"

    @cached_property
    def id(self) -> str:
        """The start of the file's SHA-256."""
        return hashlib.sha256(self.content).hexdigest()[:12]

    @property
    def failed_its_test(self) -> bool:
        """Whether it was tested in training, and did no better than chance."""
        return self.validation.get("beats_chance") is False

    @property
    def cautions(self) -> tuple[str, ...]:
        """What each of its results must say."""
        return ("This model did no better than chance on its test set.",) if self.failed_its_test else ()

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        """What the plugin must compute."""
        return tuple(dict.fromkeys(name for stage in self.stages for name in self.inputs_of(stage)))

    def inputs_of(self, stage: str) -> tuple[str, ...]:
        """What one stage needs, itself or through the stages that it uses."""
        needed: list[str] = []
        for name in self.stages[stage].names:
            needed.extend(self.inputs_of(name) if name in self.stages else (name,))
        return tuple(dict.fromkeys(needed))

    def predict(self, columns: Columns, stage: str | None = None) -> Floats:
        """A stage's value (by default the last one's) for each nodule; NaN where an input is missing."""
        part = self.stages[self._named(stage)]
        arrays = [self._column(columns, name) for name in part.names]
        rows = np.empty((len(arrays), max(map(len, arrays), key=lambda length: length != 1)))
        for row, array in zip(rows, arrays, strict=True):
            row[:] = array
        return part.predict(rows.T)

    def predict_probabilities(self, columns: Columns) -> Floats:
        """One row for each nodule, one column for each of the `outcomes`."""
        if len(self.outcomes) > 2:
            logits = np.broadcast_arrays(*(self.predict(columns, outcome) for outcome in self.outcomes))
        else:
            logits = np.broadcast_arrays(0.0, self.predict(columns))
        odds: Floats = np.exp(logits - np.max(logits, axis=0))
        return np.transpose(odds / odds.sum(axis=0))

    def value(self, inputs: Inputs, stage: str | None = None) -> float:
        """A stage's value for one nodule."""
        self._require(inputs, self.inputs_of(self._named(stage)))
        return float(self.predict(inputs, stage)[0])

    def probabilities(self, inputs: Inputs) -> dict[str, float]:
        self._require(inputs, self.inputs)
        return dict(zip(self.outcomes, self.predict_probabilities(inputs)[0].tolist(), strict=True))

    def explain(
        self, inputs: Inputs, stage: str | None = None, group: Callable[[str], str] = str
    ) -> dict[str, float]:
        """By how much each group of inputs moved a stage's value, the largest first.

        That is the value less what it would be with that group at the cohort's means; for a linear stage,
        the SHAP value. Without a `cohort`, a descriptor is set against its baseline, and nothing else is.
        """
        names = self.inputs_of(self._named(stage))
        usual = {name: 0.0 for name in names if "=" in name}
        usual |= {name: self.cohort[name].mean for name in names if name in self.cohort}
        rows = {title: row for row, title in enumerate(dict.fromkeys(map(group, usual)), start=1)}
        columns = {name: np.full(len(rows) + 1, inputs[name], np.float64) for name in names}
        for name, value in usual.items():
            columns[name][rows[group(name)]] = value
        values = self.predict(columns, stage)
        effects = {title: float(values[0] - values[row]) for title, row in rows.items()}
        return dict(sorted(effects.items(), key=lambda item: -abs(item[1])))

    def outliers(self, inputs: Inputs) -> tuple[str, ...]:
        """The inputs that put a nodule far outside the training cohort, the farthest first. Usually none."""
        excess = {name: spread.excess(inputs[name]) for name, spread in self.cohort.items() if name in inputs}
        outside = sorted((name for name in excess if excess[name] > _OUTSIDE), key=lambda name: -excess[name])
        if len(outside) >= _MANY * len(excess):
            return tuple(outside)
        return tuple(name for name in outside if excess[name] > _LONG_WAY)

    def with_cohort(self, columns: Columns) -> Self:
        """This model with the spread of its stages' inputs over its cohort, and three check vectors.

        The vectors are quartiles, so that a file that leaves the site holds no one patient's row.
        """
        names = list(dict.fromkeys(name for stage in self.stages.values() for name in stage.names))
        table = np.array([self._column(columns, name) for name in names])
        spreads = np.array([np.nanmin(table, 1), np.nanmean(table, 1), np.nanmax(table, 1)]).T.tolist()
        checks = []
        for quartile in np.nanquantile(table, (0.25, 0.5, 0.75), axis=1).tolist():
            inputs = {n: value for n, value in zip(names, quartile, strict=True) if n not in self.stages}
            checks.append(Check(inputs, {stage: self.value(inputs, stage) for stage in self.stages}))
        cohort = {name: Spread(*spread) for name, spread in zip(names, spreads, strict=True)}
        return dataclasses.replace(self, cohort=cohort, checks=tuple(checks))

    def verify(self, plugin: Plugin) -> None:
        """Refuse a model that would not give here what it gave where it was made."""
        if self.plugin != plugin.name:
            raise ModelError(f"the model {self.id} is for {self.plugin}, not {plugin.name}")
        self._same_version("the plugin's inputs", self.inputs_version, plugin.inputs_version)
        if self.definitions_version is not None:
            from thyrad.features import DEFINITIONS_VERSION

            self._same_version("the feature definitions", self.definitions_version, DEFINITIONS_VERSION)
        plugin.check(self)
        for number, check in enumerate(self.checks, start=1):
            for stage, expected in check.values.items():
                found = self.predict(check.inputs, stage)[0] if stage in self.stages else math.nan
                if not math.isclose(found, expected, rel_tol=1e-9, abs_tol=check.tolerance):
                    raise ModelError(
                        f"the model {self.id} fails its check {number}: "
                        f"the stage {stage!r} gives {found:.7g}, not {expected:.7g}"
                    )

    def _same_version(self, of: str, trained: int, installed: int) -> None:
        if trained != installed:
            raise ModelError(
                f"the model {self.id} was trained on version {trained} of {of}, "
                f"and this release has version {installed}; train it again"
            )

    def _column(self, columns: Columns, name: str) -> Floats:
        values = self.predict(columns, name) if name in self.stages else columns.get(name, np.nan)
        return np.array(values, np.float64, ndmin=1, copy=None)

    def _named(self, stage: str | None) -> str:
        return stage or list(self.stages)[-1]

    @staticmethod
    def _require(inputs: Inputs, names: tuple[str, ...]) -> None:
        if lacking := [name for name in names if not math.isfinite(inputs.get(name, math.nan))]:
            raise CannotScore(f"The model's input {lacking[0]} could not be computed for this nodule.")


@cache
def _adapter() -> TypeAdapter[ModelFile]:
    return TypeAdapter(ModelFile)


def _parse(content: bytes) -> ModelFile:
    document = json.loads(content, object_pairs_hook=_without_repeats)
    version = document.get("format") if isinstance(document, dict) else None
    if version is None:
        raise ValueError('it does not state its "format"')
    if version != FORMAT:
        raise ValueError(f"it has format {version!r}, and this release reads format {FORMAT}")
    return _adapter().validate_python(document)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON readers keep the last of two equal keys, which would silently drop a typed weight."""
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise ValueError(f"{Counter(key for key, _ in pairs).most_common(1)[0][0]!r} is given twice")
    return mapping
