"""Everything that thyrad concludes about a study. It holds no pixels."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto

from thyrad.facts import Facts
from thyrad.measurements import Quantity
from thyrad.results import Result
from thyrad.study import EarlierFocus, Skipped
from thyrad.views import ViewSummary


class ActionCode(StrEnum):
    FNA = auto()
    FNA_MOLECULAR = auto()
    FOLLOW_UP = auto()
    NO_ACTION = auto()
    RADIONUCLIDE_SCAN = auto()
    ULTRASOUND = auto()
    READER_REVIEW = auto()
    INCOMPLETE = auto()

    @property
    def headline(self) -> str:
        return _HEADLINES[self]


_HEADLINES = {
    ActionCode.FNA: "FNA",
    ActionCode.FNA_MOLECULAR: "FNA with molecular testing",
    ActionCode.FOLLOW_UP: "Follow-up ultrasound",
    ActionCode.NO_ACTION: "No FNA or follow-up",
    ActionCode.RADIONUCLIDE_SCAN: "Radionuclide scan first",
    ActionCode.ULTRASOUND: "Thyroid ultrasound",
    ActionCode.READER_REVIEW: "Reader review",
    ActionCode.INCOMPLETE: "Incomplete",
}


@dataclass(frozen=True)
class Action:
    code: ActionCode
    basis: str  # the plugin or the rule that decided
    text: str  # why, in whole sentences
    provisional: bool = False
    rescan_years: tuple[int, ...] = ()
    needs: tuple[str, ...] = ()  # the facts that would make it firm
    not_supplied: tuple[str, ...] = ()  # facts that block nothing, but could change it
    second_opinions: tuple[str, ...] = ()


@dataclass(frozen=True)
class Algorithm:
    """The plugin behind a result."""

    name: str
    title: str
    version: str


@dataclass(frozen=True, kw_only=True)
class AssessedNodule:
    id: str
    label: str
    views: tuple[ViewSummary, ...]
    facts: Facts
    measurements: Mapping[Quantity, float]  # its MAX_DIAMETER_MM is the size on which the action rests
    results: Mapping[Algorithm, Result]  # in the order in which to show them
    action: Action
    highlighted: bool = True  # among the four that TI-RADS asks a report to describe


@dataclass(frozen=True, kw_only=True)
class Assessment:
    study_uid: str
    accession: str = field(default="", compare=False)
    date: dt.date | None = field(default=None, compare=False)
    nodules: tuple[AssessedNodule, ...]
    skipped: tuple[Skipped, ...] = ()
    earlier_foci: tuple[EarlierFocus, ...] = ()
