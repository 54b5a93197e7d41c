"""What a reader may change in a study. Each change is audited, and has the study scored again."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from pydicom.uid import generate_uid
from sqlalchemy import delete, select, update

from thyrad.drawings import Drawing
from thyrad.errors import InputError
from thyrad.facts import FIELDS
from thyrad.facts.text import parse, spell
from thyrad.views import ViewKind
from thyrad.wording import fact_names
from thyrad_service.store import Store, Transaction
from thyrad_service.store.columns import now
from thyrad_service.store.foci import foci_before
from thyrad_service.store.inputs import DRAWING
from thyrad_service.store.studies import audit, lock_study, revise
from thyrad_service.store.tables import DrawingRow, FactRow, FocusLinkRow, StudyRow, ViewRow
from thyrad_service.web.errors import Conflict, NotFound
from thyrad_service.web.study import PATIENT, assessment, known, unheld
from thyrad_service.web.tables import VersionRow


def new_id() -> str:
    return generate_uid(prefix=None)


@contextmanager
def editing(store: Store, study_uid: str, author: str) -> Iterator["Editor"]:
    with store.write() as db:
        study = unheld(known(lock_study(db, study_uid)))
        yield Editor(db, study, author)
        revise(db, study)


class Editor:
    """One person's changes to one locked study.

    A change to a nodule quotes the version that its author saw, and is refused if that is not the latest.
    """

    def __init__(self, db: Transaction, study: StudyRow, author: str) -> None:
        self._db, self._study, self._author = db, study, author

    def set_facts(self, nodule_id: str, version: int, texts: Mapping[str, str | None]) -> None:
        """A fact set to None is withdrawn."""
        self._claim(nodule_id, version)
        rows = self._facts(nodule_id)
        for name, text in texts.items():
            value, old = _stored_form(name, text, nodule_id), rows.get(name)
            self._audit("fact.set", nodule_id, name=name, old=old and old.value, new=value)
            if value is not None:
                self._put_fact(nodule_id, name, value)
            elif old:
                self._db.delete(old)

    def draw(self, drawing: Drawing, version: int | None) -> None:
        """Add an outline to the nodule `drawing.tracking_uid`, which is new if there is no `version`."""
        nodule_id = drawing.tracking_uid
        assert nodule_id
        if version is not None:
            self._claim(nodule_id, version)
        key = {"study_id": self._study.id, "key": drawing.key}
        self._db.add(
            DrawingRow(**key, drawing=DRAWING.dump_python(drawing, mode="json"), author=self._author)
        )
        self._db.add(ViewRow(**key, nodule_id=nodule_id))
        self._audit("drawing.add", nodule_id, view=drawing.key, form=drawing.form)

    def erase(self, key: str, version: int) -> None:
        drawing = self._db.get(DrawingRow, (self._study.id, key))
        if drawing is None:
            raise NotFound("There is no such drawing. Only what a reader drew can be removed.")
        nodule_id = self._view(key).nodule_id
        self._claim(nodule_id, version)
        self._db.delete(drawing)
        its_views = (ViewRow.key == key) | ViewRow.key.startswith(f"{key}:")
        self._db.execute(delete(ViewRow).filter_by(study_id=self._study.id).where(its_views))
        if not self._has_views(nodule_id):
            for table in (FactRow, FocusLinkRow):
                self._db.execute(delete(table).filter_by(study_id=self._study.id, nodule_id=nodule_id))
        self._audit("drawing.remove", nodule_id, view=key)

    def join(self, nodule_id: str, version: int, other_id: str, other_version: int) -> None:
        """Make the other nodule's views and facts this one's."""
        if len({nodule_id, other_id, PATIENT}) < 3:
            raise InputError("Choose two different nodules.")
        self._claim(nodule_id, version)
        self._claim(other_id, other_version)
        ours, theirs = self._facts(nodule_id), self._facts(other_id)
        differing = {name for name in ours.keys() & theirs.keys() if ours[name].value != theirs[name].value}
        if len({self._site(nodule_id), self._site(other_id)} - {None}) > 1:
            differing.add("site")
        if differing:
            raise InputError(f"These nodules differ in {fact_names(sorted(differing))}. Settle that first.")
        for name in ours.keys() & theirs.keys():
            self._db.delete(theirs[name])
        for table in (ViewRow, FactRow, FocusLinkRow):
            moved = update(table).filter_by(study_id=self._study.id, nodule_id=other_id)
            self._db.execute(moved.values(nodule_id=nodule_id))
        self._audit("nodule.join", nodule_id, other=other_id)

    def separate(self, key: str, version: int) -> None:
        """Make a view a nodule of its own. The facts stay with the nodule that it leaves."""
        view = self._view(key)
        self._claim(view.nodule_id, version)
        if len(self._shown(view.nodule_id).get("views", ())) < 2:
            raise InputError("This is the nodule's only view.")
        self._audit("view.separate", view.nodule_id, view=key)
        view.nodule_id = new_id()

    def set_kind(self, key: str, version: int, kind: ViewKind | None) -> None:
        view = self._view(key)
        self._claim(view.nodule_id, version)
        self._audit("view.kind", view.nodule_id, view=key, old=view.kind, new=kind)
        view.kind = kind

    def answer_focus(self, focus_id: str, nodule_id: str | None, version: int) -> None:
        """Say which nodule an earlier PET focus is; or, with None, that it is none of them."""
        if self._db.get(FocusLinkRow, (self._study.id, focus_id)):
            raise Conflict("Someone has already answered for this focus.")
        if focus_id not in {focus.nodule_id for focus in foci_before(self._db, self._study)}:
            raise NotFound("This patient has no such open PET focus.")
        if nodule_id is not None:
            self._claim(nodule_id, version)
        key = {"study_id": self._study.id, "focus_id": focus_id}
        self._db.add(FocusLinkRow(**key, nodule_id=nodule_id, author=self._author))
        self._audit("focus.link" if nodule_id else "focus.dismiss", nodule_id or PATIENT, focus=focus_id)

    def reopen_focus(self, focus_id: str) -> None:
        link = self._db.get(FocusLinkRow, (self._study.id, focus_id))
        if link is None:
            raise NotFound("This focus is neither linked nor dismissed.")
        self._db.delete(link)
        self._audit("focus.reopen", link.nodule_id or PATIENT, focus=focus_id)

    def rescore(self) -> None:
        self._audit("study.rescore", PATIENT)

    def _claim(self, nodule_id: str, version: int) -> None:
        row = self._db.get(VersionRow, (self._study.id, nodule_id))
        if row and row.version != version:
            subject = "the patient's facts" if nodule_id == PATIENT else "this nodule"
            raise Conflict(
                f"Not saved: {row.author} has changed {subject} meanwhile. Check it, then try again."
            )
        if nodule_id != PATIENT and not self._has_views(nodule_id):
            raise NotFound("This study has no such nodule.")
        key = {"study_id": self._study.id, "nodule_id": nodule_id}
        self._db.merge(VersionRow(**key, version=row.version + 1 if row else 1, author=self._author))

    def _has_views(self, nodule_id: str) -> bool:
        query = select(ViewRow.key).filter_by(study_id=self._study.id, nodule_id=nodule_id)
        return self._db.scalar(query.limit(1)) is not None

    def _view(self, key: str) -> ViewRow:
        view = self._db.get(ViewRow, (self._study.id, key))
        if view is None:
            raise NotFound("This study has no such view.")
        return view

    def _facts(self, nodule_id: str) -> dict[str, FactRow]:
        rows = self._db.scalars(select(FactRow).filter_by(study_id=self._study.id, nodule_id=nodule_id))
        return {row.name: row for row in rows}

    def _put_fact(self, nodule_id: str, name: str, value: str) -> None:
        key = {"study_id": self._study.id, "nodule_id": nodule_id, "name": name}
        self._db.merge(FactRow(**key, value=value, author=self._author, entered_at=now()))

    def _site(self, nodule_id: str) -> str | None:
        entered = self._facts(nodule_id).get("site")
        return entered.value if entered else self._shown(nodule_id).get("site")

    def _shown(self, nodule_id: str) -> dict[str, Any]:
        """The nodule in the latest assessment; empty if it is not there yet."""
        nodules = assessment(self._db, self._study)["nodules"]
        return next((nodule for nodule in nodules if nodule["id"] == nodule_id), {})

    def _audit(self, action: str, nodule_id: str, **detail: object) -> None:
        about = {"nodule": nodule_id} if nodule_id else {}
        audit(self._db, self._author, action, self._study.uid, **about, **detail)


def _stored_form(name: str, text: str | None, nodule_id: str) -> str | None:
    field = FIELDS.get(name)
    if field is None:
        raise InputError(f"There is no fact named {name!r}.")
    if field.patient != (nodule_id == PATIENT):
        raise InputError(f"{field.title} is a fact about {'the patient' if field.patient else 'a nodule'}.")
    try:
        return None if text is None else spell(name, parse(name, text))
    except InputError as error:
        raise InputError(f"{field.title}: {error}") from None
