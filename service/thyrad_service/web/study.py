"""One study as a reader sees it: the latest assessment, and what has been entered since."""

import datetime as dt
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from thyrad.imaging import Instance
from thyrad.study import Patient
from thyrad_service.store import Store
from thyrad_service.store.outbox import latest_report
from thyrad_service.store.tables import (
    DrawingRow,
    FactRow,
    FocusLinkRow,
    HoldKind,
    HoldRow,
    InstanceRow,
    ResultRow,
    State,
    StudyRow,
)
from thyrad_service.web.errors import Conflict, NotFound
from thyrad_service.web.tables import VersionRow
from thyrad_service.web.worklist import Heading

PATIENT = ""  # in place of a nodule's id, for the facts about the patient

Json = dict[str, Any]


@dataclass(frozen=True)
class Entered:
    value: str
    author: str
    time: dt.datetime


@dataclass
class Entries:
    """What readers have entered for one nodule. A change must quote `version`."""

    version: int = 0
    facts: dict[str, Entered] = field(default_factory=dict)


@dataclass(frozen=True)
class Report:
    number: int
    sop_instance_uid: str
    created_at: dt.datetime


@dataclass(frozen=True)
class Choice:
    id: int
    patient: Patient
    birth_date: dt.date | None
    modality: str
    sop_instance_uid: str
    sender: str
    received_at: dt.datetime


@dataclass(frozen=True)
class Hold:
    id: int
    kind: HoldKind
    reason: str
    choices: list[Choice]


@dataclass(frozen=True)
class FocusLink:
    focus_id: str
    nodule_id: str | None  # None if the focus was dismissed
    author: str


@dataclass(frozen=True)
class Study(Heading):
    """`nodules`, `skipped` and `earlier_foci` are as `thyrad score --json` prints them."""

    revision: int
    scored_revision: int  # the results are behind the input while this is lower
    nodules: list[Json]
    skipped: list[Json]
    earlier_foci: list[Json]
    entries: dict[str, Entries]  # by nodule id; under "", for the patient
    drawings: list[str]  # the keys of the views that readers drew
    focus_links: list[FocusLink]
    holds: list[Hold]
    report: Report | None


def find(db: Session, study_uid: str) -> StudyRow:
    return known(db.scalar(select(StudyRow).filter_by(uid=study_uid)))


def known(study: StudyRow | None) -> StudyRow:
    if study is None:
        raise NotFound("thyrad has not received this study.")
    return study


def unheld(study: StudyRow) -> StudyRow:
    if study.state is State.HELD:
        raise Conflict("This study is held until an administrator has chosen.")
    return study


def assessment(db: Session, study: StudyRow) -> Json:
    """A held study shows no results, since they may be another patient's."""
    result = None if study.state is State.HELD else db.get(ResultRow, study.id)
    return {key: result.study_json[key] if result else [] for key in ("nodules", "skipped", "earlier_foci")}


def describe(store: Store, study_uid: str) -> Study:
    with store.read() as db:
        study = find(db, study_uid)
        report = None if study.state is State.HELD else latest_report(db, study)
        links = db.scalars(select(FocusLinkRow).filter_by(study_id=study.id).order_by(FocusLinkRow.focus_id))
        return Study.of(
            study,
            revision=study.revision,
            scored_revision=study.scored_revision,
            **assessment(db, study),
            entries=_entries(db, study),
            drawings=sorted(db.scalars(select(DrawingRow.key).filter_by(study_id=study.id))),
            focus_links=[FocusLink(link.focus_id, link.nodule_id, link.author) for link in links],
            holds=_holds(store, db, study),
            report=report and Report(report.number, report.sop_instance_uid, report.created_at),
        )


def instance_of(store: Store, row: InstanceRow) -> Instance:
    return Instance.from_record(row.record, store.spool.root / row.path)


def _entries(db: Session, study: StudyRow) -> dict[str, Entries]:
    entries: dict[str, Entries] = defaultdict(Entries)
    # Versions are read first: one that was newer than the facts would let a reader overwrite them unseen.
    for row in db.scalars(select(VersionRow).filter_by(study_id=study.id)):
        entries[row.nodule_id].version = row.version
    for fact in db.scalars(select(FactRow).filter_by(study_id=study.id)):
        entries[fact.nodule_id].facts[fact.name] = Entered(fact.value, fact.author, fact.entered_at)
    return dict(entries)


def _holds(store: Store, db: Session, study: StudyRow) -> list[Hold]:
    holds = []
    for hold in db.scalars(select(HoldRow).filter_by(study_id=study.id).order_by(HoldRow.id)).all():
        rows = db.scalars(
            select(InstanceRow).where(InstanceRow.id.in_(hold.choices)).order_by(InstanceRow.id)
        )
        holds.append(Hold(hold.id, hold.kind, hold.reason, [_choice(store, row) for row in rows]))
    return holds


def _choice(store: Store, row: InstanceRow) -> Choice:
    item = instance_of(store, row)
    return Choice(
        row.id, row.patient, item.birth_date, item.modality, row.sop_instance_uid, row.sender, row.received_at
    )
