"""Asking the archive for images that an outline names and that have not come."""

import datetime as dt
import logging
import re
from contextlib import closing

from sqlalchemy import select

from thyrad.errors import InputError
from thyrad_service.delivery import archive_at
from thyrad_service.listener.recording import ingest
from thyrad_service.logs import describe
from thyrad_service.settings.peers import Peer
from thyrad_service.store import Store
from thyrad_service.store.columns import now
from thyrad_service.store.studies import audit, lock_study
from thyrad_service.store.tables import FetchRow, State, StudyRow

_FIRST_RETRY_S = 5
_MOST_ATTEMPTS = 15  # each after twice the wait of the last, so they span a day
_NOTE = " The archive was asked for them"

log = logging.getLogger(__name__)


def fetch_missing(store: Store) -> None:
    if store.settings.fetch_from is None:
        return
    due = select(FetchRow, StudyRow.uid).join(StudyRow).where(FetchRow.due_at <= now())
    with store.read() as db:
        fetches = db.execute(due.order_by(FetchRow.due_at).limit(20)).all()
    for fetch, study_uid in fetches:
        try:
            _ask(store, store.settings.fetch_from, study_uid, fetch.series)
            failure = ""
        except Exception as error:  # one study must not stop the rest
            failure = describe(error)
            fields = {"study": fetch.study_id, "cause": failure}
            log.warning("Images were not fetched", extra=fields, exc_info=not isinstance(error, InputError))
        _note_attempt(store, fetch.study_id, failure)


def _ask(store: Store, peer: Peer, study_uid: str, series: list[str]) -> None:
    # Anything else could widen a query, or lead out of a URL's path.
    if not all(re.fullmatch(r"[0-9]+(\.[0-9]+)*", uid) for uid in (study_uid, *series)):
        raise InputError("a UID is not digits and dots")
    with closing(archive_at(peer, store.settings)) as archive:
        for series_uid in series or [""]:
            archive.fetch(
                study_uid, series_uid or None, lambda file: ingest(store, [file], sender=peer.address)
            )


def _note_attempt(store: Store, study_id: int, failure: str) -> None:
    with store.write() as db:
        if (study := lock_study(db, study_id)) is None:
            return
        audit(db, "thyrad", "images.fetch", study.uid, failure=failure)
        if fetch := db.get(FetchRow, study_id):
            wait = dt.timedelta(seconds=_FIRST_RETRY_S * 2**fetch.attempts)
            fetch.attempts += 1
            fetch.due_at = now() + wait if fetch.attempts < _MOST_ATTEMPTS else None
        if study.state is State.WAITING:
            outcome = f", but {failure}." if failure else "."
            study.enter(State.WAITING, study.reason.partition(_NOTE)[0] + _NOTE + outcome)
