"""Storing what came of one revision of a locked study."""

import datetime as dt
from collections.abc import Collection, Iterable

from sqlalchemy import select

from thyrad.assessment import Assessment
from thyrad.facts.vocabulary import Site
from thyrad.imaging import Instance
from thyrad.serialise import study_json
from thyrad.study import Patient, SkipKind, Skipped
from thyrad.views import ViewKind
from thyrad_service.listener.recording import NO_OUTLINE
from thyrad_service.settings import Settings
from thyrad_service.store import Transaction
from thyrad_service.store.columns import now
from thyrad_service.store.foci import replace_foci
from thyrad_service.store.outbox import post, show_delivery
from thyrad_service.store.studies import name_patient
from thyrad_service.store.tables import (
    FetchRow,
    InstanceRow,
    ReportRow,
    ResultRow,
    Standing,
    State,
    StudyRow,
    ViewRow,
)

_MOST_NOTES = 6


def identify(study: StudyRow, instances: Collection[Instance]) -> None:
    """Its first object may have been a SEG that leaves out the issuer, the accession or the date."""
    if instances:
        known = zip(
            *((i.patient.id, i.patient.issuer, i.patient.name, i.accession) for i in instances), strict=True
        )
        *patient, study.accession = (next(filter(None, values), "") for values in known)
        study.date = next(filter(None, (instance.study_date for instance in instances)), None)
        name_patient(study, Patient(*patient))


def store_assessment(db: Transaction, study: StudyRow, assessment: Assessment, settings: Settings) -> None:
    db.merge(ResultRow(study_id=study.id, study_json=study_json(assessment)))
    study.summary = {
        "nodules": [
            {
                "label": n.label,
                "site": n.facts.site,
                "action": n.action.code,
                "provisional": n.action.provisional,
            }
            for n in assessment.nodules
        ],
        "notes": _notes(assessment),
    }
    _store_views(db, study, assessment)
    replace_foci(db, study, _foci(assessment))
    store_awaited(db, study, assessment.skipped)
    if settings.fetch_from:
        _order_images(db, study, _waiting(assessment.skipped), settings.fetch_after_s)


def store_report(db: Transaction, study: StudyRow, report: ReportRow, settings: Settings) -> None:
    report.study_id, report.revision = study.id, study.revision
    report.posted, report.illustrated = bool(settings.recipients), not settings.key_images
    db.add(report)
    db.flush()
    post(db, report, settings.recipients)


def show_state(db: Transaction, study: StudyRow, assessment: Assessment, report: ReportRow | None) -> None:
    notes = " ".join(_notes(assessment))
    if assessment.nodules and report:
        show_delivery(db, study, report)
    elif _waiting(assessment.skipped) or not assessment.skipped:
        study.enter(State.WAITING, notes or NO_OUTLINE)
    else:
        study.enter(State.NOT_SCORED, notes)


def store_awaited(db: Transaction, study: StudyRow, skipped: Iterable[Skipped]) -> None:
    """Tell the indexer which objects would let a waiting region be read. Some may have come meanwhile."""
    waiting = _waiting(skipped)
    present = select(InstanceRow.sop_instance_uid).filter_by(study_id=study.id, standing=Standing.IN_USE)
    here = set(db.scalars(present)) if waiting else set()
    study.awaited = [[uid for uid in item.missing_instances if uid not in here] for item in waiting]


def _waiting(skipped: Iterable[Skipped]) -> list[Skipped]:
    return [item for item in skipped if item.kind is SkipKind.WAITING]


def _notes(assessment: Assessment) -> list[str]:
    pairs = [(item.label, item.reason) for item in assessment.skipped]
    pairs += [(n.label, note) for n in assessment.nodules for view in n.views for note in view.notes]
    notes = list(dict.fromkeys(f"{label}: {text.rstrip('.')}." for label, text in pairs))
    more = [f"And {len(notes) - _MOST_NOTES} more."] if len(notes) > _MOST_NOTES else []
    return notes[:_MOST_NOTES] + more


def _store_views(db: Transaction, study: StudyRow, assessment: Assessment) -> None:
    known = set(db.scalars(select(ViewRow.key).filter_by(study_id=study.id)))
    db.add_all(
        ViewRow(study_id=study.id, key=view.key, nodule_id=nodule.id)
        for nodule in assessment.nodules
        for view in nodule.views
        if view.key not in known
    )


def _foci(assessment: Assessment) -> dict[str, Site | None]:
    return {
        nodule.id: nodule.facts.site
        for nodule in assessment.nodules
        if any(view.kind is ViewKind.PET for view in nodule.views)
    }


def _order_images(db: Transaction, study: StudyRow, waiting: list[Skipped], after_s: float) -> None:
    named = all(item.missing_series for item in waiting)
    series = sorted({uid for item in waiting for uid in item.missing_series}) if named else []
    order = db.get(FetchRow, study.id)
    if waiting and (order is None or order.series != series):
        due_at = now() + dt.timedelta(seconds=after_s)
        db.merge(FetchRow(study_id=study.id, series=series, attempts=0, due_at=due_at))
    elif order and not waiting:
        db.delete(order)
