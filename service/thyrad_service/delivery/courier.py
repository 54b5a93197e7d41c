"""Emptying the outbox. Each destination has a courier, so one that is down delays no other."""

import datetime as dt
import logging
import threading
from collections.abc import Sequence
from contextlib import suppress

from sqlalchemy import ColumnElement, and_, bindparam, delete, select, update
from sqlalchemy.orm import aliased

from thyrad_service.broker import BrokerUnavailable
from thyrad_service.delivery import NotTaken, Unreachable, archive_at
from thyrad_service.logs import describe
from thyrad_service.settings.peers import Peer
from thyrad_service.store import Store, Unavailable
from thyrad_service.store.columns import now
from thyrad_service.store.outbox import refresh_delivery
from thyrad_service.store.studies import audit, lock_study
from thyrad_service.store.tables import KeyImageRow, OutboxRow, ReportRow, State, StudyRow

_LOOK_EVERY_S = 1  # for retries, and for a call that the broker lost
_LONGEST_PAUSE_S = 5  # between tries at an archive that is down
_LONGEST_RETRY_S = 900  # between tries at an object that it refuses

_earlier = aliased(OutboxRow)
# Reports before key images. Each waits for the study's earlier reports, and nothing waits for a key image.
_NEXT = (
    select(OutboxRow)
    .join(StudyRow)
    .where(
        OutboxRow.destination == bindparam("name"),
        OutboxRow.due_at <= bindparam("now"),
        StudyRow.state != State.HELD,
        ~select(_earlier.id)
        .where(_earlier.study_id == OutboxRow.study_id, _earlier.destination == OutboxRow.destination)
        .where(_earlier.key_image_id.is_(None), _earlier.report_id <= OutboxRow.report_id)
        .where(_earlier.id != OutboxRow.id)
        .exists(),
    )
    .order_by(OutboxRow.key_image_id.is_not(None), OutboxRow.id)
    .limit(1)
)

log = logging.getLogger(__name__)


class Courier:
    def __init__(self, store: Store, name: str, peer: Peer) -> None:
        self._store, self._name = store, name
        self._archive = archive_at(peer, store.settings)
        self.called = threading.Event()

    def run(self, stopping: threading.Event) -> None:
        pause_s = 0.0
        while not stopping.wait(pause_s):
            self.called.clear()
            try:
                self.deliver(stopping)
            except (Unreachable, Unavailable) as error:
                if not pause_s:
                    log.warning(
                        "Delivery is held up", extra={"destination": self._name, "cause": describe(error)}
                    )
                pause_s = min(2 * pause_s + 0.25, _LONGEST_PAUSE_S)
            else:
                pause_s = 0
                self.called.wait(_LOOK_EVERY_S)

    def deliver(self, stopping: threading.Event) -> None:
        """Send all that is due, over one association."""
        try:
            while not stopping.is_set() and (row := self._next()):
                self._send(row)
        except Unreachable as error:
            _explain_wait(self._store, OutboxRow.destination == self._name, str(error))
            raise
        finally:
            self._archive.close()

    def _next(self) -> OutboxRow | None:
        with self._store.read() as db:
            row: OutboxRow | None = db.scalar(_NEXT, {"name": self._name, "now": now()})
            return row

    def _send(self, row: OutboxRow) -> None:
        try:
            self._archive.store(self._content(row))
        except (Unreachable, Unavailable):
            raise
        except Exception as error:  # one object must not stop the rest
            fields = {"destination": self._name, "study": row.study_id, "cause": describe(error)}
            log.warning("An object was not delivered", extra=fields, exc_info=not isinstance(error, NotTaken))
            self._put_off(row, describe(error))
        else:
            self._tick_off(row)

    def _content(self, row: OutboxRow) -> bytes:
        with self._store.read() as db:
            if row.key_image_id is None:
                return db.scalars(select(ReportRow.dicom).filter_by(id=row.report_id)).one()
            return (self._store.spool.root / db.get_one(KeyImageRow, row.key_image_id).path).read_bytes()

    def _tick_off(self, row: OutboxRow) -> None:
        with self._store.write() as db:
            if study := lock_study(db, row.study_id):
                # SQLite gives a deleted row's id to the next, so the id alone might name another.
                db.execute(delete(OutboxRow).filter_by(id=row.id, created_at=row.created_at))
                if row.key_image_id is None:
                    audit(
                        db,
                        "thyrad",
                        "report.deliver",
                        study.uid,
                        destination=self._name,
                        report=row.report_id,
                    )
                if row.key_image_id is None or row.error:
                    refresh_delivery(db, study)
        if row.key_image_id is None:
            log.info("A report was delivered", extra={"destination": self._name, "study": row.study_id})

    def _put_off(self, row: OutboxRow, error: str) -> None:
        due_at = now() + dt.timedelta(seconds=min(2**row.attempts, _LONGEST_RETRY_S))
        with self._store.write() as db:
            if study := lock_study(db, row.study_id):
                retry = update(OutboxRow).values(attempts=row.attempts + 1, due_at=due_at, error=error)
                db.execute(retry.filter_by(id=row.id))
                refresh_delivery(db, study)


def explain_orphans(store: Store) -> None:
    """What waits for a destination that has left the settings is kept, in case it comes back."""
    orphans = OutboxRow.destination.not_in(store.settings.recipients)
    _explain_wait(store, orphans, "it is no longer a destination, or shadow mode is on")


def _explain_wait(store: Store, rows: ColumnElement[bool], error: str) -> None:
    unexplained = and_(rows, OutboxRow.error != error)
    with store.read() as db:
        study_ids = db.scalars(select(OutboxRow.study_id).where(unexplained).distinct().limit(100)).all()
    for study_id in study_ids:
        with store.write() as db:
            if study := lock_study(db, study_id):
                db.execute(
                    update(OutboxRow).where(unexplained).filter_by(study_id=study_id).values(error=error)
                )
                refresh_delivery(db, study)


def listen_for_calls(store: Store, couriers: Sequence[Courier], stopping: threading.Event) -> None:
    def call_all() -> None:
        for courier in couriers:
            courier.called.set()

    while not stopping.is_set():
        with suppress(BrokerUnavailable):
            store.broker.relay_courier_calls(call_all, stopping)
        stopping.wait(_LOOK_EVERY_S)
