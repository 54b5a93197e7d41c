"""PET foci, which bear on the patient's ultrasound studies of the next six months."""

import datetime as dt

from sqlalchemy import delete, exists, select
from sqlalchemy.orm import Session

from thyrad.facts.vocabulary import Site
from thyrad.imaging import STORAGE_CLASSES, ObjectKind
from thyrad.study import EarlierFocus
from thyrad_service.store import Transaction
from thyrad_service.store.studies import lock_study, of_patient, revise
from thyrad_service.store.tables import FocusLinkRow, FocusRow, InstanceRow, StudyRow

FOCUS_COUNTS_FOR = dt.timedelta(days=184)  # the longest six months

# A focus changes no action in another PET, which would be reported again for nothing.
_HAS_ULTRASOUND = exists().where(
    InstanceRow.study_id == StudyRow.id,
    InstanceRow.sop_class_uid.in_(
        [uid for uid, kind in STORAGE_CLASSES.items() if kind is ObjectKind.ULTRASOUND]
    ),
)


def foci_before(db: Session, study: StudyRow) -> list[EarlierFocus]:
    """The patient's PET foci of the six months up to this study, whether or not a reader has seen to them."""
    rows = db.execute(
        select(FocusRow, StudyRow)
        .join(StudyRow)
        .where(of_patient(study.patient_id, study.issuer), StudyRow.id != study.id)
        .order_by(StudyRow.date, FocusRow.nodule_id)
    ).all()
    if not rows or not db.scalar(select(StudyRow.id).where(StudyRow.id == study.id, _HAS_ULTRASOUND)):
        return []
    return [
        EarlierFocus(focus.nodule_id, pet.uid, pet.day, Site(focus.site) if focus.site else None)
        for focus, pet in rows
        if _follows(study, pet)
    ]


def replace_foci(db: Transaction, pet: StudyRow, sites: dict[str, Site | None]) -> list[StudyRow]:
    """Make these, by nodule id, the foci of a locked study. Returns the studies whose input that changes."""
    stored = db.scalars(select(FocusRow).filter_by(study_id=pet.id)).all()
    if sites == {row.nodule_id: row.site for row in stored}:
        return []
    db.execute(delete(FocusRow).filter_by(study_id=pet.id))
    db.add_all(FocusRow(study_id=pet.id, nodule_id=nodule_id, site=site) for nodule_id, site in sites.items())
    others = select(StudyRow).where(of_patient(pet.patient_id, pet.issuer), StudyRow.id != pet.id)
    changed = []
    for other in db.scalars(others.where(StudyRow.outlined, _HAS_ULTRASOUND).order_by(StudyRow.id)).all():
        if _follows(other, pet) and (later := lock_study(db, other.id)):
            revise(db, later)
            changed.append(later)
    return changed


def unlink_study(db: Transaction, study: StudyRow) -> None:
    """Cut a locked study's ties to the others of its patient, who has turned out not to be its patient."""
    own = db.scalars(select(FocusRow.nodule_id).filter_by(study_id=study.id)).all()
    later = [row.id for row in replace_foci(db, study, {})]
    db.execute(delete(FocusLinkRow).where(FocusLinkRow.study_id.in_(later), FocusLinkRow.focus_id.in_(own)))
    db.execute(delete(FocusLinkRow).filter_by(study_id=study.id))


def _follows(study: StudyRow, pet: StudyRow) -> bool:
    return dt.timedelta() <= study.day - pet.day <= FOCUS_COUNTS_FOR
