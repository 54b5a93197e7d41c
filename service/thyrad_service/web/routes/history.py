"""Who changed what."""

import datetime as dt
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Query
from sqlalchemy import select

from thyrad_service.store import Store
from thyrad_service.store.tables import AuditRow
from thyrad_service.web.access import Admin, Reader, TheStore

router = APIRouter(prefix="/api", tags=["History"])

PAGE = 500

Before = Annotated[int, Query(ge=0, lt=2**63, description="The `id` of the last event of the page before.")]


@dataclass(frozen=True)
class Event:
    id: int
    at: dt.datetime
    actor: str
    action: str
    study_uid: str | None
    detail: dict[str, Any]


@router.get("/studies/{study_uid}/history")
def study_history(study_uid: str, _: Reader, store: TheStore, before: Before = 0) -> list[Event]:
    return _events(store, before, study_uid=study_uid)


@router.get("/audit")
def audit_trail(_: Admin, store: TheStore, before: Before = 0) -> list[Event]:
    return _events(store, before)


def _events(store: Store, before: int, **equal: str) -> list[Event]:
    query = select(AuditRow).filter_by(**equal).order_by(AuditRow.id.desc()).limit(PAGE)
    with store.read() as db:
        rows = db.scalars(query.where(AuditRow.id < before) if before else query)
        return [Event(row.id, row.at, row.actor, row.action, row.study_uid, row.detail) for row in rows]
