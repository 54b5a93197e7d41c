"""Leases. Of all the workers that a study's messages wake, one has it at a time."""

import datetime as dt
import logging
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from sqlalchemy import update

from thyrad_service.store import Store, Transaction
from thyrad_service.store.columns import now
from thyrad_service.store.studies import lock_study, schedule
from thyrad_service.store.tables import JobRow, State, StudyRow

_DIED = "the worker died or ran out of time"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Lease:
    study_id: int
    revision: int
    token: str


class Superseded(Exception):
    """The study has changed since it was read, or has gone to another worker."""


def claim(store: Store, study_id: int) -> Lease | None:
    with store.write() as db:
        study = lock_study(db, study_id)
        job = db.get(JobRow, study_id)
        if study is None or job is None or job.due_at is None or job.due_at > now():
            return None
        if job.lease:
            job.lease, job.error = None, _DIED
        if job.attempts >= store.settings.max_attempts:
            _set_aside(study, job)
            return None
        job.attempts += 1
        job.lease, job.due_at, job.woken_at = secrets.token_hex(8), _lease_end(store), None
        return Lease(study_id, study.revision, job.lease)


def renew(store: Store, lease: Lease) -> None:
    with store.write() as db:
        db.execute(
            update(JobRow)
            .filter_by(study_id=lease.study_id, lease=lease.token)
            .values(due_at=_lease_end(store))
        )


@contextmanager
def holding(store: Store, lease: Lease) -> Iterator[tuple[Transaction, StudyRow]]:
    """A transaction on the locked study, if the revision and the lease still hold."""
    with store.write() as db:
        study = lock_study(db, lease.study_id)
        job = db.get(JobRow, lease.study_id)
        if study is None or job is None or (job.lease, study.revision) != (lease.token, lease.revision):
            raise Superseded
        yield db, study


def finish(db: Transaction, study: StudyRow) -> None:
    db.delete(db.get_one(JobRow, study.id))


def give_back(store: Store, lease: Lease, error: str = "") -> None:
    """Let the job be taken again: when its new input has settled or, after an error, a little later."""
    with store.write() as db:
        study = lock_study(db, lease.study_id)
        job = db.get(JobRow, lease.study_id)
        if study is None or job is None or job.lease != lease.token:
            return
        job.lease, job.error = None, error
        if job.attempts >= store.settings.max_attempts:
            _set_aside(study, job)
        else:
            schedule(db, job, max((job.not_before - now()).total_seconds(), job.attempts if error else 0))


def _set_aside(study: StudyRow, job: JobRow) -> None:
    job.due_at = None
    reason = (
        f"Set aside after {job.attempts} tries. At the last: {job.error}. `thyrad jobs retry` tries again."
    )
    study.enter(State.FAILED, reason)
    log.error("A study was set aside", extra={"study": study.id})


def _lease_end(store: Store) -> dt.datetime:
    return now() + dt.timedelta(seconds=store.settings.lease_s)
