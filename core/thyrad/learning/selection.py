"""Choosing and scaling inputs. Steps see only the nodules that they are given: one training fold."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import filter as matching
from typing import Self

import numpy as np

from thyrad.errors import InputError
from thyrad.learning.cohort import Cohort
from thyrad.learning.predictions import Indices
from thyrad.learning.traces import Detail, Trace
from thyrad.models import Scale, Stage
from thyrad.models.arrays import Floats


@dataclass(frozen=True, eq=False)
class Sample:
    """Training nodules, and the inputs that are still in play."""

    cohort: Cohort
    truth: Indices
    seed: int
    title: str = ""
    names: tuple[str, ...] = ()
    scaling: Mapping[str, Scale] = field(default_factory=dict)
    stages: Mapping[str, Stage] = field(default_factory=dict)  # whose values are among the cohort's columns
    traces: tuple[Trace, ...] = ()

    @property
    def table(self) -> Floats:
        """The inputs in play, before scaling."""
        return self.cohort.table(self.names)

    def keeping(self, step: str, names: Iterable[str], detail: Detail | None = None, note: str = "") -> Self:
        kept = tuple(names)
        trace = Trace(self.title, step, len(self.names), kept, detail, note)
        return dataclasses.replace(self, names=kept, traces=(*self.traces, trace))

    def scaling_of(self, names: Iterable[str]) -> dict[str, Scale]:
        return {name: self.scaling[name] for name in names if name in self.scaling}

    def summarised_by(self, name: str, stage: Stage) -> Self:
        """With a stage's value, such as a Rad-score, as the one input in play."""
        columns = {**self.cohort.columns, name: stage.predict(self.cohort.table(stage.names))}
        cohort = Cohort(self.cohort.members, columns)
        return dataclasses.replace(self, cohort=cohort, names=(name,), stages={**self.stages, name: stage})


Step = Callable[[Sample], Sample]


@dataclass(frozen=True, eq=False)
class Selection:
    """Some inputs, and the steps that they go through.

    A source is an input's name, a pattern such as "bmode:*", or another selection, whose survivors join in.
    """

    title: str
    sources: Sequence["str | Selection"]
    steps: Sequence[Step] = ()

    def offered(self, cohort: Cohort) -> list[str]:
        """The cohort's inputs that this selection's own names and patterns match, but for constant ones."""
        patterns = [source for source in self.sources if isinstance(source, str)]
        names = dict.fromkeys(name for pattern in patterns for name in matching(cohort.columns, pattern))
        return [name for name in names if np.ptp(cohort.columns[name]) > 0]

    def lacking(self, cohort: Cohort) -> list[str]:
        """The titles of the selections within this one for which the cohort has nothing."""
        inner = [source for source in self.sources if isinstance(source, Selection)]
        if not inner:
            return [] if self.offered(cohort) else [self.title]
        return [title for selection in inner for title in selection.lacking(cohort)]


class Selector:
    """Runs selections on one training fold, each once however many candidates share it."""

    def __init__(self, cohort: Cohort, truth: Indices, seed: int, whole: Cohort) -> None:
        self._start = Sample(cohort, truth, seed)
        self._whole = whole  # so that every fold starts from the same inputs
        self._done: dict[Selection, Sample] = {}

    def __call__(self, selection: Selection) -> Sample:
        if selection not in self._done:
            sample = self._gather(selection)
            for step in selection.steps:
                sample = step(sample)
            self._done[selection] = sample
        return self._done[selection]

    def _gather(self, selection: Selection) -> Sample:
        parts = [self(source) for source in selection.sources if isinstance(source, Selection)]
        names = [*selection.offered(self._whole), *(name for part in parts for name in part.names)]
        summaries = {name: part.cohort.columns[name] for part in parts for name in part.stages}
        return dataclasses.replace(
            self._start,
            cohort=Cohort(self._start.cohort.members, {**self._start.cohort.columns, **summaries}),
            title=selection.title,
            names=tuple(dict.fromkeys(names)),
            scaling={name: scale for part in parts for name, scale in part.scaling_of(part.names).items()},
            stages={name: stage for part in parts for name, stage in part.stages.items()},
            traces=tuple(trace for part in parts for trace in part.traces),
        )


def run_unlabelled(selection: Selection, cohort: Cohort) -> Mapping[str, Stage]:
    """The stages of a selection whose steps need no outcomes."""
    if selection.lacking(cohort):
        raise InputError("the cohort's nodules are all alike, so there is nothing to scale by")
    return Selector(cohort, np.zeros(len(cohort), np.intp), 0, cohort)(selection).stages


def spread(values: Floats) -> Floats:
    """Standard deviations or ranges made fit to divide by: a constant input stays constant."""
    return np.where(values > 0, values, 1.0)


def standardised(table: Floats) -> Floats:
    # The range is exactly zero for a constant column, where rounding may leave the deviation above it.
    varies = np.ptp(table, axis=0) > 0
    return np.where(varies, table - table.mean(axis=0), 0) / spread(table.std(axis=0))


def targets(truth: Indices) -> Floats:
    """A 0/1 row for each yes-or-no question: one for two outcomes, else each outcome against the rest."""
    against_rest: Floats = np.eye(truth.max() + 1)[:, truth]
    return against_rest[1:] if len(against_rest) == 2 else against_rest
