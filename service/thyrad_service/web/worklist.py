"""Finding studies."""

import datetime as dt
from dataclasses import dataclass
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import ColumnElement, Text, cast, select, tuple_
from sqlalchemy.orm import Session

from thyrad.errors import InputError
from thyrad.study import Patient
from thyrad_service.store.studies import search_form
from thyrad_service.store.tables import State, StudyRow

_KEY_TIME = "%Y%m%dT%H%M%S.%f"


class Search(BaseModel):
    model_config = ConfigDict(extra="forbid", str_max_length=256)

    q: str = Field(default="", description="Words, each a part of the accession, patient id or name.")
    accession: str = Field(default="", description="Matched exactly.")
    patient_id: str = Field(default="", description="Matched exactly.")
    state: list[State] = Field(default=[], description="Any of these.")
    since: dt.date | None = Field(default=None, description="The earliest study date.")
    until: dt.date | None = Field(default=None, description="The latest study date.")

    def conditions(self) -> list[ColumnElement[bool]]:
        words = search_form(
            self.q.replace(",", " ")
        ).split()  # names are shown, and typed, as "Family, Given"
        found = [StudyRow.search_text.contains(word, autoescape=True) for word in words]
        if self.accession:
            found.append(StudyRow.accession == self.accession)
        if self.patient_id:
            found.append(StudyRow.patient_id == self.patient_id)
        if self.state:
            # With words, the cast keeps SQLite off the index by state, which does not hold them.
            found.append((cast(StudyRow.state, Text) if words else StudyRow.state).in_(self.state))
        if self.since:
            found.append(StudyRow.date >= self.since)
        if self.until:
            found.append(StudyRow.date <= self.until)
        return found


class PagedSearch(Search):
    after: str = Field(default="", description="The `next` of the page before.")
    limit: int = Field(default=50, ge=1, le=500)


@dataclass(frozen=True)
class Heading:
    """Whose study it is, and how far it has come."""

    study_uid: str
    accession: str
    date: dt.date | None
    description: str
    patient: Patient
    state: State
    reason: str
    updated_at: dt.datetime

    @classmethod
    def of(cls, row: StudyRow, **more: Any) -> Self:
        identity = row.uid, row.accession, row.date, row.description, row.patient
        return cls(*identity, row.state, row.reason, row.updated_at, **more)


@dataclass(frozen=True)
class Entry(Heading):
    nodules: list[dict[str, Any]]  # each one's label, site and action


@dataclass(frozen=True)
class Page:
    studies: list[Entry]
    next: str | None


def page(db: Session, search: PagedSearch) -> Page:
    rows, following = rows_of(db, search)
    return Page([Entry.of(row, nodules=_summary(row)) for row in rows], following)


def _summary(row: StudyRow) -> list[dict[str, Any]]:
    return row.summary["nodules"] if row.summary and row.state is not State.HELD else []


def rows_of(db: Session, search: PagedSearch) -> tuple[list[StudyRow], str | None]:
    """The studies that changed last come first. A page starts at a key, so it costs the same at any depth."""
    conditions = search.conditions() + ([_older_than(search.after)] if search.after else [])
    order = StudyRow.updated_at.desc(), StudyRow.id.desc()
    ids = (
        select(StudyRow.id).where(*conditions).order_by(*order).limit(search.limit + 1)
    )  # from an index alone
    rows = list(db.scalars(select(StudyRow).where(StudyRow.id.in_(ids)).order_by(*order)))
    if len(rows) <= search.limit:
        return rows, None
    last = rows[search.limit - 1]
    return rows[: search.limit], f"{last.updated_at:{_KEY_TIME}}_{last.id}"


def _older_than(key: str) -> ColumnElement[bool]:
    time, _, row_id = key.partition("_")
    try:
        last = dt.datetime.strptime(time, _KEY_TIME).replace(tzinfo=dt.UTC), int(row_id[:18])
    except ValueError:
        raise InputError("`after` takes the `next` of an earlier page") from None
    return tuple_(StudyRow.updated_at, StudyRow.id) < last
