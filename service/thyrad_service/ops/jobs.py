"""What an administrator sees of studies and does to them. Only `explain` names a patient."""

import datetime as dt
import json
from collections.abc import Iterator, Sequence

from sqlalchemy import func, or_, select, update
from sqlalchemy.orm import Session

from thyrad.errors import InputError
from thyrad_service.store import Transaction
from thyrad_service.store.columns import now
from thyrad_service.store.holds import resolve_hold
from thyrad_service.store.studies import audit, lock_study, revise
from thyrad_service.store.tables import (
    AuditRow,
    HoldRow,
    InstanceRow,
    JobRow,
    OutboxRow,
    ReportRow,
    State,
    StudyRow,
)


def find(db: Session, key: str) -> StudyRow:
    """By UID, accession number, or the number that the logs give it."""
    number = key.removeprefix("#")
    row_id = int(number) if number.isdecimal() and len(number) < 19 else 0
    named = or_(StudyRow.uid == key, StudyRow.accession == key, StudyRow.id == row_id)
    found = db.scalars(select(StudyRow).where(named).limit(10)).all() if key else []
    if not found:
        raise InputError("no study has that UID, accession number or number; `thyrad jobs list` shows them")
    if len(found) > 1:
        raise InputError(f"that could be any of these studies: {', '.join(study.uid for study in found)}")
    return found[0]


def locked(db: Transaction, key: str) -> StudyRow:
    return lock_study(db, find(db, key).id) or find(db, key)


def latest(db: Session, states: Sequence[str], limit: int) -> Sequence[StudyRow]:
    if set(states) - set(State):
        raise InputError(f"a state is one of {', '.join(State)}")
    query = select(StudyRow).order_by(StudyRow.updated_at.desc(), StudyRow.id.desc()).limit(limit)
    return db.scalars(query.where(StudyRow.state.in_(states)) if states else query).all()


def explain(db: Session, study: StudyRow) -> Iterator[tuple[str, str]]:
    """Lines, each with its heading."""
    yield "Study", f"#{study.id}  {study.uid}  {study.accession}  {study.day}  {study.description}"
    yield "Patient", _patient(study)
    yield "State", f"{study.state}, since {local(study.updated_at)}, at revision {study.revision}"
    yield "Reason", study.reason
    kinds = (InstanceRow.sender, InstanceRow.standing)
    objects = select(*kinds, func.count()).filter_by(study_id=study.id).group_by(*kinds).order_by(*kinds)
    for sender, standing, count in db.execute(objects):
        yield (
            "Objects",
            f"{count} {standing.replace('_', ' ')}, from {sender or 'the inbox, after a restart'}",
        )
    if job := db.get(JobRow, study.id):
        due = f"due {local(job.due_at)}" if job.due_at else "set aside"
        yield "Job", f"{'with a worker' if job.lease else due}; tries: {job.attempts}. {job.error}"
    for report in db.scalars(select(ReportRow).filter_by(study_id=study.id).order_by(ReportRow.number)):
        yield "Report", f"{report.number}, written {local(report.created_at)}  {report.sop_instance_uid}"
    for row in db.scalars(select(OutboxRow).filter_by(study_id=study.id).order_by(OutboxRow.id)):
        what = "a key image" if row.key_image_id else "a report"
        yield "Undelivered", f"{what} for {row.destination}, since {local(row.created_at)}. {row.error}"
    for hold in _holds(db, study):
        yield "Hold", f"{hold.reason} Choose with: thyrad jobs resolve {study.uid} --keep OBJECT"
        for choice in db.scalars(select(InstanceRow).where(InstanceRow.id.in_(hold.choices))):
            origin = f"from {choice.sender}, {local(choice.received_at)}"
            yield "Choice", f"object {choice.id}: {_patient(choice)}, {origin}"


def retry(db: Transaction, study: StudyRow, actor: str) -> None:
    """Send what is undelivered at once, and score the study again unless delivery is all that it lacks."""
    if study.state is State.HELD:
        raise InputError(f"study {study.uid} is held; `thyrad jobs explain` shows the choice to be made")
    db.execute(update(OutboxRow).filter_by(study_id=study.id).values(due_at=now(), attempts=0))
    db.fills_outbox = True
    if study.state is not State.DELIVERING:
        revise(db, study)
    audit(db, actor, "study.retry", study.uid)


def resolve(db: Transaction, study: StudyRow, keep_id: int, actor: str) -> None:
    hold = next((hold for hold in _holds(db, study) if keep_id in hold.choices), None)
    if hold is None:
        raise InputError(
            f"no hold of this study offers object {keep_id}; `thyrad jobs explain` shows the choices"
        )
    audit(db, actor, "hold.resolve", study.uid, kind=hold.kind, kept=keep_id)
    resolve_hold(db, study, hold, keep_id)


def event_line(row: AuditRow) -> str:
    detail = json.dumps(row.detail, ensure_ascii=False) if row.detail else ""
    return "  ".join(filter(None, (local(row.at), row.actor, row.action, row.study_uid, detail)))


def local(time: dt.datetime) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M:%S}"


def _holds(db: Session, study: StudyRow) -> Sequence[HoldRow]:
    return db.scalars(select(HoldRow).filter_by(study_id=study.id).order_by(HoldRow.id)).all()


def _patient(row: StudyRow | InstanceRow) -> str:
    return f"{row.patient_name} (id {row.patient_id!r}, issuer {row.issuer!r})"
