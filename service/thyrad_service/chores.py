"""What the listener's process does from time to time, each chore in a thread of its own."""

import datetime as dt
import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import or_, select, update

from thyrad_service import readiness
from thyrad_service.broker import BrokerUnavailable
from thyrad_service.delivery.courier import explain_orphans
from thyrad_service.delivery.fetching import fetch_missing
from thyrad_service.ops.deletion import expire
from thyrad_service.store import Store, Unavailable
from thyrad_service.store.columns import now
from thyrad_service.store.tables import JobRow

_LOST_AFTER = dt.timedelta(seconds=2)
_WOKEN_AT_ONCE = 200

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Chore:
    every_s: float
    run: Callable[[Store], None]


def sweep(store: Store) -> None:
    """Wake workers for jobs that have come due, whose lease has lapsed, or whose message is lost.

    A message counts as lost only when the broker holds none, so that a backlog is not queued twice.
    """
    due = select(JobRow.study_id).where(JobRow.due_at <= now()).order_by(JobRow.due_at).limit(_WOKEN_AT_ONCE)
    unwoken = JobRow.woken_at.is_(None)
    with store.read() as db:
        study_ids = db.scalars(due.where(or_(unwoken, JobRow.woken_at < now() - _LOST_AFTER))).all()
        if study_ids and store.broker.backlog():
            study_ids = db.scalars(due.where(unwoken)).all()
    if study_ids:
        with store.write() as db:
            db.execute(update(JobRow).where(JobRow.study_id.in_(study_ids)).values(woken_at=now()))
            db.due_studies.update(study_ids)


def beat(store: Store) -> None:
    readiness.beat(store, readiness.LISTENER)


CHORES = [
    Chore(0.25, sweep),
    Chore(readiness.BEAT_S, beat),
    Chore(1, fetch_missing),
    Chore(3600, expire),
    Chore(30, explain_orphans),
]


def repeat(chore: Chore, store: Store, stopping: threading.Event) -> None:
    failing = False
    while not stopping.is_set():
        try:
            chore.run(store)
            failing = False
        except Exception as error:  # it may work next time, and the listener must carry on
            if not failing:
                outage = isinstance(error, Unavailable | BrokerUnavailable)
                level = logging.WARNING if outage else logging.ERROR
                log.log(level, "A chore failed", extra={"chore": chore.run.__name__}, exc_info=True)
            failing = True
        stopping.wait(chore.every_s)
