"""Storing results, and having the studies on which they bear scored again."""

import datetime as dt
from collections.abc import Collection, Sequence

from sqlalchemy import select

from thyrad.facts.text import spell
from thyrad_service.labs.results import Result
from thyrad_service.store import Store, Transaction
from thyrad_service.store.columns import now
from thyrad_service.store.studies import audit, lock_study, of_patient, revise
from thyrad_service.store.tables import LabRow, StudyRow


def record(store: Store, results: Sequence[Result], sender: str) -> int:
    """How many studies were revised. A message that comes twice changes nothing the second time."""
    with store.write() as db:
        changed = [row for result in results for row in _apply(db, result)]
        if not changed:
            return 0
        audit(db, sender, "labs.receive", names=sorted({row.name for row in changed}))
        revised = _revise(db, changed, store.settings.lab_valid_days, sender)
    # A study that arrived meanwhile was not seen above, and its worker may not have seen the results.
    with store.write() as db:
        return len(revised | _revise(db, changed, store.settings.lab_valid_days, sender, but=revised))


def _apply(db: Transaction, result: Result) -> list[LabRow]:
    """The rows that were removed or added."""
    changed, received_at = [], now()
    value, taken = (spell(result.name, result.lab), result.lab.taken) if result.lab else (None, None)
    for patient_id, issuer in result.patients:
        key = {"patient_id": patient_id, "issuer": issuer, "order": result.order, "name": result.name}
        # Laboratories use order numbers again, so only a correction reaches a result of another day.
        stored = db.scalars(select(LabRow).filter_by(**key).order_by(LabRow.taken)).all()
        replaced = [row for row in stored if row.taken == taken] or (stored[-1:] if result.corrects else [])
        replayed = not result.corrects and any(row.corrected for row in replaced)
        if replayed or [row.value for row in replaced] == [value]:
            continue
        for row in replaced:
            db.delete(row)
        new = LabRow(**key, value=value, taken=taken, corrected=result.corrects, received_at=received_at)
        added = [new] if value else []
        db.add_all(added)
        changed += [*replaced, *added]
    return changed


def _revise(
    db: Transaction, changed: Sequence[LabRow], valid_days: int, sender: str, but: Collection[int] = ()
) -> set[int]:
    margin = dt.timedelta(days=valid_days)
    bearing = {
        study.id
        for lab in changed
        for study in db.scalars(select(StudyRow).where(of_patient(lab.patient_id, lab.issuer)))
        if abs(study.day - lab.taken) <= margin and study.id not in but
    }
    revised = set()
    for study_id in sorted(bearing):
        if (study := lock_study(db, study_id)) and study.outlined:
            revise(db, study)
            audit(db, sender, "labs.revise", study.uid)
            revised.add(study_id)
    return revised
