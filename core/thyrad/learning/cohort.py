"""The nodules on which a model is trained or evaluated."""

import datetime as dt
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from thyrad.facts import Facts
from thyrad.models.arrays import Floats

_COMPLETE_SHARE = 0.7


@dataclass(frozen=True, kw_only=True, eq=False)
class Member:
    """One nodule."""

    patient: str = field(repr=False)  # any key that is the same for all of one patient's nodules
    inputs: Mapping[str, float] = field(repr=False)  # from `Plugin.inputs`
    outcome: str | None = None  # the key of one of the target's groups
    date: dt.date | None = None
    second_reader: Mapping[str, float] | None = field(default=None, repr=False)  # on another's outlines
    repeat: Mapping[str, float] | None = field(default=None, repr=False)  # on the same reader's, drawn again
    phantom: bool = False

    # For the report alone.
    label: str = field(default="", repr=False)  # lets the site find the nodule again
    facts: Facts = field(default_factory=Facts, repr=False)
    level: str | None = None  # the guideline's, such as "TR4"
    guideline_fna: bool | None = None  # whether the guideline advises FNA
    readers: Mapping[str, float] = field(default_factory=dict)  # by reader, their suspicion of malignancy


@dataclass(frozen=True, eq=False)
class Cohort:
    members: tuple[Member, ...] = field(repr=False)
    columns: Mapping[str, Floats] = field(repr=False)  # by input; NaN where a nodule lacks it

    @classmethod
    def of(cls, members: Iterable[Member]) -> Self:
        listed = tuple(members)
        names = list(dict.fromkeys(name for member in listed for name in member.inputs))
        return cls(listed, dict(zip(names, tabulate([m.inputs for m in listed], names).T, strict=True)))

    def __len__(self) -> int:
        return len(self.members)

    @property
    def outcomes(self) -> NDArray[np.str_]:
        """Each nodule's outcome; empty where it is unknown."""
        return np.array([member.outcome or "" for member in self.members], np.str_)

    def table(self, names: Sequence[str]) -> Floats:
        """One row for each nodule, one column for each name."""
        absent = np.full(len(self), np.nan)
        return np.array([self.columns.get(name, absent) for name in names]).reshape(len(names), len(self)).T

    def take(self, rows: NDArray[Any]) -> Self:
        """Some of the nodules, by index or by mask."""
        members = tuple(self.members[row] for row in np.arange(len(self))[rows])
        return type(self)(members, {name: column[rows] for name, column in self.columns.items()})

    def having(self, names: Sequence[str]) -> Self:
        """The nodules that have all of these inputs."""
        return self.take(np.isnan(self.table(names)).sum(axis=1) == 0)

    def complete(self) -> Self:
        """A cohort with no gap, since nothing is ever filled in.

        The inputs that are most often missing go, until most nodules have all the rest; then the nodules
        that still lack one go. Outcomes play no part, so this cannot leak.
        """
        names = list(self.columns)
        gaps = np.isnan(self.table(names))
        per_input, per_nodule = gaps.sum(axis=0), gaps.sum(axis=1)
        worst = 0
        for count in sorted(set(per_input.tolist()), reverse=True):
            if (per_nodule == 0).mean() >= _COMPLETE_SHARE:
                worst = count
                break
            per_nodule -= gaps[:, per_input == count].sum(axis=1)
        kept = {n: self.columns[n] for n, count in zip(names, per_input, strict=True) if count <= worst}
        return type(self)(self.members, kept).take(per_nodule == 0)


def tabulate(readings: Sequence[Mapping[str, float]], names: Sequence[str]) -> Floats:
    table = np.array([[reading.get(name, np.nan) for name in names] for reading in readings], np.float64)
    return np.where(np.isfinite(table), table, np.nan).reshape(len(readings), len(names))
