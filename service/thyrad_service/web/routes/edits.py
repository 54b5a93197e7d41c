"""Changing a study. Each route answers with the study, whose results follow a moment later."""

from fastapi import APIRouter

from thyrad_service.store import outbox
from thyrad_service.store.holds import resolve_hold
from thyrad_service.store.studies import audit, lock_study
from thyrad_service.store.tables import HoldRow
from thyrad_service.web import bodies
from thyrad_service.web.access import Admin, Reader, TheStore
from thyrad_service.web.drawings import checked_drawing
from thyrad_service.web.editing import editing
from thyrad_service.web.errors import Conflict
from thyrad_service.web.routes.studies import RowId
from thyrad_service.web.study import PATIENT, Study, describe, known

router = APIRouter(
    prefix="/api/studies/{study_uid}",
    tags=["Changes"],
    responses={409: {"description": "Someone else has changed the nodule, or the study is held."}},
)


@router.patch("/nodules/{nodule_id}/facts")
def set_facts(study_uid: str, nodule_id: str, body: bodies.FactChanges, by: Reader, store: TheStore) -> Study:
    with editing(store, study_uid, by.name) as editor:
        editor.set_facts(nodule_id, body.version, body.facts)
    return describe(store, study_uid)


@router.patch("/patient/facts")
def set_patient_facts(study_uid: str, body: bodies.FactChanges, by: Reader, store: TheStore) -> Study:
    return set_facts(study_uid, PATIENT, body, by, store)


@router.post("/drawings", status_code=201)
def add_drawing(study_uid: str, body: bodies.NewDrawing, by: Reader, store: TheStore) -> Study:
    drawing = checked_drawing(store, study_uid, body)
    with editing(store, study_uid, by.name) as editor:
        editor.draw(drawing, body.version)
    return describe(store, study_uid)


@router.post("/views/remove")
def remove_drawing(study_uid: str, body: bodies.ViewChange, by: Reader, store: TheStore) -> Study:
    with editing(store, study_uid, by.name) as editor:
        editor.erase(body.key, body.version)
    return describe(store, study_uid)


@router.post("/views/separate")
def separate_view(study_uid: str, body: bodies.ViewChange, by: Reader, store: TheStore) -> Study:
    with editing(store, study_uid, by.name) as editor:
        editor.separate(body.key, body.version)
    return describe(store, study_uid)


@router.post("/views/kind")
def set_view_kind(study_uid: str, body: bodies.KindChange, by: Reader, store: TheStore) -> Study:
    with editing(store, study_uid, by.name) as editor:
        editor.set_kind(body.key, body.version, body.kind)
    return describe(store, study_uid)


@router.post("/nodules/{nodule_id}/join")
def join_nodules(study_uid: str, nodule_id: str, body: bodies.Join, by: Reader, store: TheStore) -> Study:
    with editing(store, study_uid, by.name) as editor:
        editor.join(nodule_id, body.version, body.other_id, body.other_version)
    return describe(store, study_uid)


@router.put("/foci/{focus_id}")
def answer_focus(
    study_uid: str, focus_id: str, body: bodies.FocusAnswer, by: Reader, store: TheStore
) -> Study:
    """Link an earlier PET focus to a nodule, or dismiss it."""
    with editing(store, study_uid, by.name) as editor:
        editor.answer_focus(focus_id, body.nodule_id, body.version)
    return describe(store, study_uid)


@router.delete("/foci/{focus_id}")
def reopen_focus(study_uid: str, focus_id: str, by: Reader, store: TheStore) -> Study:
    with editing(store, study_uid, by.name) as editor:
        editor.reopen_focus(focus_id)
    return describe(store, study_uid)


@router.post("/rescore")
def rescore(study_uid: str, by: Reader, store: TheStore) -> Study:
    """Score it with the models that are active now. A report follows only if it says something new."""
    with editing(store, study_uid, by.name) as editor:
        editor.rescore()
    return describe(store, study_uid)


@router.post("/resend")
def resend(study_uid: str, by: Reader, store: TheStore) -> Study:
    with store.write() as db:
        outbox.resend(db, known(lock_study(db, study_uid)), store.settings.recipients)
        audit(db, by.name, "report.resend", study_uid)
    return describe(store, study_uid)


@router.post("/holds/{hold_id}")
def resolve(study_uid: str, hold_id: RowId, body: bodies.HoldChoice, by: Admin, store: TheStore) -> Study:
    """Keep one of the hold's choices, and set aside what contradicts it."""
    with store.write() as db:
        study, hold = known(lock_study(db, study_uid)), db.get(HoldRow, hold_id)
        if hold is None:
            raise Conflict("This hold has already been resolved.")
        audit(db, by.name, "hold.resolve", study_uid, kind=hold.kind, kept=body.keep)
        resolve_hold(db, study, hold, body.keep)
    return describe(store, study_uid)
