"""Conflicts that only an administrator can settle."""

import re

from sqlalchemy import delete, select

from thyrad.errors import InputError
from thyrad.study import Patient
from thyrad_service.store import Transaction
from thyrad_service.store.studies import lock_study, name_patient, revise
from thyrad_service.store.tables import HoldKind, HoldRow, InstanceRow, OutboxRow, Standing, State, StudyRow


def conflict(one: Patient, other: Patient) -> bool:
    """Whether these may be two people. What an object leaves empty contradicts nothing."""
    pairs = (one.id, other.id), (one.issuer, other.issuer), *zip(_names(one), _names(other), strict=False)
    return any(first and second and first != second for first, second in pairs)


def _names(patient: Patient) -> list[str]:
    """The family name with the given name, in each script (PS3.5 6.2.1), whatever the case and spacing."""
    groups = patient.name.casefold().split("=")
    return [re.sub(r"\W", "", "".join(group.split("^")[:2])) for group in groups]


def resolve_hold(db: Transaction, study: StudyRow, hold: HoldRow, keep_id: int) -> None:
    """Keep the instance `keep_id`, one of the hold's choices, and set aside what contradicts it."""
    kept = db.get(InstanceRow, keep_id)
    if kept is None or keep_id not in hold.choices or hold.study_id != study.id:
        raise InputError(f"choose one of the objects {', '.join(map(str, hold.choices))}")
    if hold.kind is HoldKind.PATIENT:
        mine = db.scalars(select(InstanceRow).where(InstanceRow.study_id == study.id))
        rejected = [row for row in mine if conflict(row.patient, kept.patient)]
    else:
        choices = db.scalars(select(InstanceRow).where(InstanceRow.id.in_(hold.choices)))
        rejected = [row for row in choices if row is not kept]
        kept.standing = Standing.IN_USE
    for row in rejected:
        row.standing = Standing.SET_ASIDE
    if kept.study_id == study.id and conflict(study.patient, kept.patient):
        name_patient(study, kept.patient)
        db.execute(delete(OutboxRow).where(OutboxRow.study_id == study.id))  # they name the wrong patient
    db.execute(delete(HoldRow).where(HoldRow.study_id == study.id))  # the worker finds those that remain
    study.state = State.QUEUED
    for study_id in sorted({study.id} | {row.study_id for row in rejected}):
        if changed := lock_study(db, study_id):
            revise(db, changed)
