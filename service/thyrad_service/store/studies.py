"""Changing a study. Whoever does so locks its row first, which puts all changes to one study in order."""

import datetime as dt
from typing import Any

from sqlalchemy import ColumnElement, and_, false, select
from sqlalchemy.orm import Session

from thyrad.study import Patient
from thyrad_service.store import Transaction
from thyrad_service.store.columns import now
from thyrad_service.store.tables import AuditRow, JobRow, State, StudyRow

_LONGEST_SEARCH_TEXT = 600  # a row of an index holds 2.7 kB on PostgreSQL


def lock_study(db: Transaction, key: str | int) -> StudyRow | None:
    """The study with this UID or id, which is the transaction's alone from here on."""
    column = StudyRow.uid if isinstance(key, str) else StudyRow.id
    query = select(StudyRow).where(column == key).with_for_update(key_share=True)
    return db.scalar(query.execution_options(populate_existing=True))


def revise(db: Transaction, study: StudyRow, *, delay_s: float = 0) -> None:
    """Note that the input of a locked study has changed, and have it scored again."""
    study.revision += 1
    study.outlined = True
    study.awaited = None
    if study.state is not State.HELD:
        study.enter(State.QUEUED, "Waiting for a worker.")
    job = db.get(JobRow, study.id)
    if job is None:
        db.add(job := JobRow(study_id=study.id))
    job.attempts, job.error = 0, ""
    schedule(db, job, delay_s)


def schedule(db: Transaction, job: JobRow, delay_s: float) -> None:
    job.not_before = now() + dt.timedelta(seconds=delay_s)
    if job.lease is None:  # a worker that has the job schedules it again when it lets go
        job.due_at, job.woken_at = job.not_before, None
        if delay_s <= 0:
            job.woken_at = job.due_at
            db.due_studies.add(job.study_id)


def name_patient(study: StudyRow, patient: Patient) -> None:
    study.patient_id, study.issuer, study.patient_name = patient.id, patient.issuer, patient.name
    study.search_text = search_form(f"{study.accession} {patient.id} {patient.name}")[:_LONGEST_SEARCH_TEXT]


def search_form(text: str) -> str:
    return " ".join(text.replace("^", " ").casefold().split())


def of_patient(patient_id: str, issuer: str) -> ColumnElement[bool]:
    """A condition on studies. Those that have no patient id belong to nobody."""
    return and_(StudyRow.patient_id == patient_id, StudyRow.issuer == issuer) if patient_id else false()


def audit(db: Session, actor: str, action: str, study_uid: str | None = None, **detail: Any) -> None:
    """The trail outlives a purge, so `detail` holds no patient's name or id."""
    db.add(AuditRow(actor=actor, action=action, study_uid=study_uid, detail=detail))
