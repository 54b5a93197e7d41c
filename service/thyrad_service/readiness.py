"""Whether a study sent now would be scored, and the signs of life from which that is known."""

import datetime as dt
import os
import socket
from contextlib import suppress

from sqlalchemy import delete, select

from thyrad_service.broker import BrokerUnavailable
from thyrad_service.store import Store, Unavailable
from thyrad_service.store.columns import now
from thyrad_service.store.tables import PartRow

LISTENER, WORKER = "listener", "worker"
BEAT_S = 5
_SILENT_FOR = dt.timedelta(seconds=4 * BEAT_S)


def problems(store: Store) -> list[str]:
    """Empty when the service is ready."""
    found = [] if store.spool.has_room() else ["the data folder's disk is nearly full"]
    try:
        roles = {part.role for part in living_parts(store)}
        found += [f"no {role} is ready" for role in (LISTENER, WORKER) if role not in roles]
    except Unavailable:
        found.append("the database cannot be reached")
    try:
        store.broker.backlog()
    except BrokerUnavailable:
        found.append("the broker cannot be reached")
    return found


def living_parts(store: Store) -> list[PartRow]:
    with store.read() as db:
        parts = db.scalars(select(PartRow).where(PartRow.seen_at > now() - _SILENT_FOR))
        return [part for part in parts if part.host != socket.gethostname() or _runs(part.pid)]


def beat(store: Store, role: str) -> None:
    """Say that this process is ready. Repeat it every `BEAT_S`."""
    with store.write() as db:
        db.execute(delete(PartRow).where(PartRow.seen_at < now() - _SILENT_FOR))
        db.merge(PartRow(host=socket.gethostname(), pid=os.getpid(), role=role, seen_at=now()))


def _runs(pid: int) -> bool:
    try:
        with suppress(PermissionError):
            os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True
