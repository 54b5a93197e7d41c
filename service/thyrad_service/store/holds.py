"""Settling a conflict, which only an administrator can do."""

from collections import defaultdict
from pathlib import Path

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from thyrad.errors import InputError
from thyrad.imaging import Instance
from thyrad_service.store import Transaction
from thyrad_service.store.foci import unlink_study
from thyrad_service.store.studies import lock_study, name_patient, revise
from thyrad_service.store.tables import (
    FactRow,
    HoldKind,
    HoldRow,
    InstanceRow,
    OutboxRow,
    Standing,
    State,
    StudyRow,
)


def contests(db: Session, study: StudyRow) -> list[list[InstanceRow]]:
    """For each rival's UID: the objects in use under it, in any study, and then this study's rivals."""
    in_order = select(InstanceRow).order_by(InstanceRow.id)
    rivals = db.scalars(in_order.filter_by(study_id=study.id, standing=Standing.RIVAL)).all()
    if not rivals:
        return []
    contested = InstanceRow.sop_instance_uid.in_({rival.sop_instance_uid for rival in rivals})
    groups = defaultdict(list)
    for row in [*db.scalars(in_order.filter_by(standing=Standing.IN_USE).where(contested)), *rivals]:
        groups[row.sop_instance_uid].append(row)
    return list(groups.values())


def differ_in_patient(*rows: InstanceRow) -> bool:
    first, *others = (Instance.from_record(row.record, Path(row.path)) for row in rows)
    return any(first.identity_conflict(other) for other in others)


def resolve_hold(db: Transaction, study: StudyRow, hold: HoldRow, keep_id: int) -> None:
    """Keep the instance `keep_id`, one of the hold's choices, and set aside what contradicts it.

    One choice settles a whole series that came again, and every object of a patient who is not chosen.
    """
    kept = db.get(InstanceRow, keep_id)
    if kept is None or keep_id not in hold.choices or hold.study_id != study.id:
        raise InputError(f"choose one of the objects {', '.join(map(str, hold.choices))}")
    offered = db.scalars(select(InstanceRow).where(InstanceRow.id.in_(hold.choices))).all()
    rejected = _choose_version(db, study, kept) if hold.kind is HoldKind.CONTENT else []
    if kept.study_id == study.id and differ_in_patient(kept, *offered):
        rejected += _choose_patient(db, study, kept)
    for row in rejected:
        row.standing = Standing.SET_ASIDE
    db.execute(delete(HoldRow).filter_by(study_id=study.id))  # the worker finds those that remain
    study.state = State.QUEUED
    for study_id in sorted({study.id} | {row.study_id for row in rejected}):
        if changed := lock_study(db, study_id):
            revise(db, changed)


def _choose_version(db: Session, study: StudyRow, kept: InstanceRow) -> list[InstanceRow]:
    """Of each contested object in the series, keep the version that came in the same turn as `kept`."""
    groups = contests(db, study)
    own = next((group for group in groups if kept in group), [])
    rejected = []
    for group in groups:
        if len(group) == len(own) and group[-1].series_uid == own[-1].series_uid:
            chosen = group[own.index(kept)]
            chosen.standing = Standing.IN_USE
            rejected += [row for row in group if row is not chosen]
    return rejected


def _choose_patient(db: Transaction, study: StudyRow, kept: InstanceRow) -> list[InstanceRow]:
    standing = InstanceRow.standing.in_([Standing.IN_USE, Standing.RIVAL])
    mine = db.scalars(
        select(InstanceRow).filter_by(study_id=study.id).where(standing).order_by(InstanceRow.id)
    ).all()
    rejected = [row for row in mine if differ_in_patient(row, kept)]
    first_named = next((row for row in mine if row.patient_id), mine[0])
    if first_named in rejected:  # the study has gone by the wrong patient so far
        unlink_study(db, study)
        db.execute(delete(FactRow).filter_by(study_id=study.id))  # some came from that patient's chart
        name_patient(study, kept.patient)
        db.execute(delete(OutboxRow).filter_by(study_id=study.id))
    return rejected
