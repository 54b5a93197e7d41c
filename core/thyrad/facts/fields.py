"""The vocabulary as data, for forms, tables and reports that must handle any fact."""

import dataclasses
from dataclasses import dataclass
from enum import StrEnum
from typing import get_args

from thyrad.facts.labs import ANALYTES
from thyrad.facts.record import Facts


@dataclass(frozen=True)
class Field:
    name: str
    title: str
    kind: type  # an enum of the vocabulary, Lab, float, int or bool
    several: bool  # the value is a frozenset of `kind`
    unit: str
    within: tuple[float, float] | None
    patient: bool  # about the patient, not one nodule

    @property
    def choices(self) -> tuple[StrEnum, ...]:
        return tuple(self.kind) if issubclass(self.kind, StrEnum) else ()


def _describe(field: dataclasses.Field[object]) -> Field:
    kind = get_args(field.type)[0]
    members = get_args(kind)
    about = dict(field.metadata)
    if field.name in ANALYTES:
        about["unit"] = ANALYTES[field.name].unit
    return Field(field.name, kind=members[0] if members else kind, several=bool(members), **about)


FIELDS = {field.name: _describe(field) for field in dataclasses.fields(Facts) if field.metadata}
