"""Retention, and purging a patient. Neither drops a report that has not been delivered."""

import datetime as dt
import logging
import shutil
from contextlib import closing, suppress
from dataclasses import dataclass

from sqlalchemy import ColumnElement, delete, exists, func, select, tuple_, update
from sqlalchemy.orm import Session

from thyrad.errors import InputError
from thyrad_service.store import Store, Transaction
from thyrad_service.store.columns import now
from thyrad_service.store.foci import FOCUS_COUNTS_FOR
from thyrad_service.store.outbox import latest_report
from thyrad_service.store.studies import audit, lock_study, of_patient
from thyrad_service.store.tables import (
    AuditRow,
    FocusRow,
    InstanceRow,
    LabRow,
    OutboxRow,
    Standing,
    State,
    StudyRow,
)

_FINISHED = (State.REPORTED, State.WAITING, State.NOT_SCORED)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Holdings:
    """All that is stored of one patient."""

    studies: list[StudyRow]
    labs: list[LabRow]
    strays: list[InstanceRow]  # the patient's objects in studies that go by another's id

    def __str__(self) -> str:
        strays = f", objects in others' studies: {len(self.strays)}" if self.strays else ""
        return f"studies: {len(self.studies)}, lab values: {len(self.labs)}{strays}"


def holdings(db: Session, patient_id: str, issuer: str) -> Holdings:
    if not patient_id:
        raise InputError("give a patient id")
    patient = {"patient_id": patient_id, "issuer": issuer}
    theirs = of_patient(patient_id, issuer)
    # One result is stored under each of the ids that its message gave.
    result = (LabRow.order, LabRow.name, LabRow.received_at)
    labs = select(LabRow).where(tuple_(*result).in_(select(*result).filter_by(**patient).correlate(None)))
    found = Holdings(
        studies=list(db.scalars(select(StudyRow).where(theirs).order_by(StudyRow.id))),
        labs=list(db.scalars(labs)),
        strays=list(db.scalars(select(InstanceRow).filter_by(**patient).join(StudyRow).where(~theirs))),
    )
    if not (found.studies or found.labs or found.strays):
        raise InputError(f"nothing is stored of this patient. {namesakes(db, patient_id, issuer)}")
    return found


def namesakes(db: Session, patient_id: str, issuer: str) -> str:
    """A note, if the same id is stored under other issuers. Only the administrator knows who they are."""
    issuers = select(StudyRow.issuer).filter_by(patient_id=patient_id)
    known = db.scalars(issuers.union(select(LabRow.issuer).filter_by(patient_id=patient_id)))
    others = " and ".join(map(repr, sorted(set(known) - {issuer})))
    return others and f"That id is also stored with --issuer {others}, which is left alone."


def purge(store: Store, patient_id: str, issuer: str, actor: str, *, unsent: bool = False) -> Holdings:
    """Delete all of it, or none. `unsent` includes reports that were never meant for any archive."""
    with store.write() as db:
        found = holdings(db, patient_id, issuer)
        for study in found.studies:
            if lock_study(db, study.id) and (obstacle := _obstacle(db, study, unsent)):
                raise InputError(f"nothing was deleted, since study {study.uid} {obstacle}")
        for stray in found.strays:
            if (host := lock_study(db, stray.study_id)) and stray.standing is not Standing.SET_ASIDE:
                raise InputError(
                    f"nothing was deleted, since study {host.uid} uses an object of this patient under "
                    "another id or issuer; resolve its hold, or purge that patient first"
                )
        for stray in found.strays:
            (store.spool.root / stray.path).unlink(missing_ok=True)
        for row in (*found.strays, *found.labs):
            db.delete(row)
        for study in found.studies:
            _delete_study(store, db, study, actor, "study.purge")
        with suppress(FileNotFoundError):  # all of it, since it does not say whose features it holds
            shutil.rmtree(store.settings.training_cache)
        audit(db, actor, "patient.purge", studies=len(found.studies), labs=len(found.labs))
    if store.engine.name == "sqlite":
        _empty_write_ahead_log(store)
    return found


def _empty_write_ahead_log(store: Store) -> None:
    """It still holds the deleted rows. Writers wait meanwhile, so a long reader is not waited for."""
    with closing(store.engine.raw_connection()) as connection:
        connection.detach()
        for pragma in ("busy_timeout=1000", "wal_checkpoint(TRUNCATE)"):
            connection.cursor().execute(f"PRAGMA {pragma}")


def expire(store: Store) -> None:
    """Delete what is past `keep_days`, one study at a time."""
    if store.settings.keep_days is None:
        return
    limit = now() - dt.timedelta(days=store.settings.keep_days)
    with store.read() as db:
        study_ids = db.scalars(select(StudyRow.id).where(*_expired(limit))).all()
    for study_id in study_ids:
        with store.write() as db:
            study = lock_study(db, study_id)
            still = db.scalar(select(func.count()).where(StudyRow.id == study_id, *_expired(limit)))
            if study and still and not _obstacle(db, study, unsent=False):
                _delete_study(store, db, study, "thyrad", "study.expire")
                log.info("A study has expired", extra={"study": study_id})
    has_study = exists().where(StudyRow.patient_id == LabRow.patient_id, StudyRow.issuer == LabRow.issuer)
    last_of_use = limit.date() - dt.timedelta(days=store.settings.lab_valid_days)
    with store.write() as db:
        db.execute(delete(LabRow).where(LabRow.taken < last_of_use, LabRow.received_at < limit, ~has_study))


def _expired(limit: dt.datetime) -> tuple[ColumnElement[bool], ...]:
    # A PET focus bears on the patient's ultrasound studies of the next six months.
    has_focus = exists().where(FocusRow.study_id == StudyRow.id)
    return (
        StudyRow.state.in_(_FINISHED),
        StudyRow.updated_at < limit,
        ~has_focus | (StudyRow.updated_at < limit - FOCUS_COUNTS_FOR),
    )


def _obstacle(db: Session, study: StudyRow, unsent: bool) -> str | None:
    if study.state is State.HELD:
        return "is held; `thyrad jobs explain` shows the choice"
    if study.state is State.QUEUED:
        return "is about to be scored; try again when its report has been delivered"
    if destination := db.scalar(select(OutboxRow.destination).filter_by(study_id=study.id).limit(1)):
        return f"has a report that {destination} has not yet taken"
    if not unsent and (report := latest_report(db, study)) and not report.posted:
        return "has a report that was sent nowhere; send it with `thyrad jobs resend`, or add --unsent"
    return None


def _delete_study(store: Store, db: Transaction, study: StudyRow, actor: str, action: str) -> None:
    db.execute(delete(StudyRow).filter_by(id=study.id))
    # The trail keeps who did what and when, but not the values that readers entered.
    db.execute(update(AuditRow).filter_by(study_uid=study.uid, action="fact.set").values(detail={}))
    audit(db, actor, action, study.uid)
    # Before the commit: after a crash the rows remain, and a repeat finds whatever files do.
    with suppress(FileNotFoundError):
        shutil.rmtree(store.spool.folder(study.uid))
