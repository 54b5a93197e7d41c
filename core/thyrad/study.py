"""A study as read: its patient, its nodules, and what could not be used."""

import datetime as dt
from dataclasses import dataclass, field
from enum import StrEnum, auto

from thyrad.facts import Facts
from thyrad.facts.vocabulary import Site
from thyrad.views import View, ViewKind

PHANTOM_MODEL_NAME = "thyrad phantom"  # the Manufacturer's Model Name of the demo's images


@dataclass(frozen=True)
class Patient:
    id: str = field(default="", repr=False)
    issuer: str = ""
    name: str = field(default="", repr=False)


@dataclass(frozen=True)
class Nodule:
    id: str  # its tracking UID
    label: str
    views: tuple[View, ...] = ()
    facts: Facts = field(default_factory=Facts)
    aliases: frozenset[str] = frozenset()  # the other labels, tracking ids and UIDs of its views
    named: bool = True  # by a label that tells nodules apart, not a tool's default or one of ours

    def views_of(self, kind: ViewKind) -> tuple[View, ...]:
        return tuple(view for view in self.views if view.kind is kind)


class SkipKind(StrEnum):
    WAITING = auto()  # for images that have not arrived
    NOT_A_NODULE = auto()
    REFUSED = auto()
    UNUSED_FACT = auto()  # an expired lab value, or a label that fits no one nodule


@dataclass(frozen=True)
class Skipped:
    """A segment, an object or a fact that was not used, and why."""

    kind: SkipKind
    label: str
    reason: str
    sop_instance_uid: str | None = None
    missing_instances: tuple[str, ...] = ()
    missing_series: tuple[str, ...] = ()


@dataclass(frozen=True)
class EarlierFocus:
    """A PET focus scored in another study of this patient, which no reader has linked or dismissed."""

    nodule_id: str
    study_uid: str
    date: dt.date
    site: Site | None


@dataclass(frozen=True, kw_only=True)
class Study:
    uid: str  # empty for nodules known only from a table
    accession: str = ""
    date: dt.date | None = None
    patient: Patient = Patient()
    nodules: tuple[Nodule, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    earlier_foci: tuple[EarlierFocus, ...] = ()
    phantom: bool = False
