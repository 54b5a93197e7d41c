"""Settling a conflict, which only an administrator can do."""

from pathlib import Path

from sqlalchemy import delete, select

from thyrad.errors import InputError
from thyrad.imaging import Instance
from thyrad_service.store import Transaction
from thyrad_service.store.studies import lock_study, name_patient, revise
from thyrad_service.store.tables import HoldKind, HoldRow, InstanceRow, OutboxRow, Standing, State, StudyRow


def resolve_hold(db: Transaction, study: StudyRow, hold: HoldRow, keep_id: int) -> None:
    """Keep the instance `keep_id`, one of the hold's choices, and set aside what contradicts it."""
    kept = db.get(InstanceRow, keep_id)
    if kept is None or keep_id not in hold.choices or hold.study_id != study.id:
        raise InputError(f"choose one of the objects {', '.join(map(str, hold.choices))}")
    if hold.kind is HoldKind.PATIENT:
        mine = db.scalars(select(InstanceRow).filter_by(study_id=study.id, standing=Standing.IN_USE))
        rejected = [row for row in mine if _differ_in_patient(row, kept)]
    else:
        choices = db.scalars(select(InstanceRow).where(InstanceRow.id.in_(hold.choices)))
        rejected = [row for row in choices if row is not kept]
    if kept.study_id == study.id and any(
        row.id < kept.id and _differ_in_patient(row, kept) for row in rejected
    ):
        name_patient(study, kept.patient)
        db.execute(delete(OutboxRow).where(OutboxRow.study_id == study.id))  # they name the wrong patient
    kept.standing = Standing.IN_USE
    for row in rejected:
        row.standing = Standing.SET_ASIDE
    db.execute(delete(HoldRow).where(HoldRow.study_id == study.id))  # the worker finds those that remain
    study.state = State.QUEUED
    for study_id in sorted({study.id} | {row.study_id for row in rejected}):
        if changed := lock_study(db, study_id):
            revise(db, changed)


def _differ_in_patient(*rows: InstanceRow) -> bool:
    one, other = (Instance.from_record(row.record, Path(row.path)) for row in rows)
    return one.identity_conflict(other) is not None
