"""Putting reports on their way, and the state of a study that has one."""

from collections.abc import Iterable

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from thyrad.errors import InputError
from thyrad_service.store import Transaction
from thyrad_service.store.tables import KeyImageRow, OutboxRow, ReportRow, State, StudyRow


def latest_report(db: Session, study: StudyRow) -> ReportRow | None:
    query = select(ReportRow).where(ReportRow.study_id == study.id)
    return db.scalar(query.order_by(ReportRow.number.desc()).limit(1))


def post(
    db: Transaction, report: ReportRow, destinations: Iterable[str], image_id: int | None = None
) -> None:
    """Queue a report, or one of its key images."""
    for name in destinations:
        db.add(
            OutboxRow(study_id=report.study_id, report_id=report.id, key_image_id=image_id, destination=name)
        )
        db.fills_outbox = True


def resend(db: Transaction, study: StudyRow, destinations: Iterable[str]) -> None:
    """Send a locked study's latest report again, and whatever else of it is undelivered, without delay."""
    report, names = latest_report(db, study), list(destinations)
    if report is None:
        raise InputError("this study has no report yet")
    if study.state is State.HELD:
        raise InputError("this study is held; nothing is sent until an administrator has chosen")
    if not names:
        raise InputError("reports are sent nowhere: no destination is set, or shadow mode is on")
    db.execute(delete(OutboxRow).where(OutboxRow.report_id == report.id, OutboxRow.destination.in_(names)))
    for row in db.scalars(select(OutboxRow).where(OutboxRow.study_id == study.id)):
        row.due_at = row.created_at
    images = db.scalars(select(KeyImageRow.id).where(KeyImageRow.report_id == report.id)).all()
    for image_id in (None, *images):
        post(db, report, names, image_id)
    report.posted = True
    refresh_delivery(db, study)


def refresh_delivery(db: Session, study: StudyRow) -> None:
    """After a change to a locked study's outbox. A state that is not about delivery stands."""
    if study.state in (State.SCORED, State.DELIVERING, State.REPORTED) and (
        report := latest_report(db, study)
    ):
        show_delivery(db, study, report)


def show_delivery(db: Session, study: StudyRow, report: ReportRow) -> None:
    """Set the state of a locked study from how far its latest report has come."""
    rows = db.scalars(select(OutboxRow).where(OutboxRow.study_id == study.id).order_by(OutboxRow.id)).all()
    notes = [f"{row.destination}: {row.error}; trying again." for row in rows if row.error]
    notes += study.summary["notes"] if study.summary else []
    if any(row.key_image_id is None for row in rows):
        state, reason = State.DELIVERING, f"Report {report.number} is on its way."
    elif report.posted:
        state, reason = State.REPORTED, f"Report {report.number} has been delivered."
    else:
        state, reason = State.SCORED, "Not sent: no destination was set, or shadow mode was on."
    study.enter(state, " ".join([reason, *dict.fromkeys(notes)]))
