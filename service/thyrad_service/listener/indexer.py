"""The thread that records arrivals in batches, and knows which studies are still being delivered."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Hashable, Iterable
from contextlib import suppress
from pathlib import Path

from thyrad_service.listener.intake import Arrival, Refused, examine
from thyrad_service.listener.recording import HOLD_S, record
from thyrad_service.store import Store, Unavailable
from thyrad_service.store.columns import now
from thyrad_service.store.studies import lock_study, schedule
from thyrad_service.store.tables import JobRow

_BATCH_S = 0.25  # the longest that an arrival waits while its association stays open
_RESCAN_S = 5
_RETRY_S = 1
_LARGEST_BATCH = 1000

log = logging.getLogger(__name__)


class Indexer:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._hurry = threading.Event()
        self._arrivals: list[Arrival] = []
        self._closed: set[str] = set()  # studies that an association has finished delivering
        self._senders: dict[str, set[Hashable]] = defaultdict(set)  # by study, its open associations
        self._last_object: dict[str, float] = {}  # by study

    def arrived(self, association: Hashable, arrival: Arrival) -> None:
        with self._lock:
            self._arrivals.append(arrival)
            self._senders[arrival.study_uid].add(association)
            self._last_object[arrival.study_uid] = time.monotonic()

    def closed(self, association: Hashable) -> None:
        with self._lock:
            for uid, associations in self._senders.items():
                if association in associations:
                    associations.remove(association)
                    self._closed.add(uid)
                    self._hurry.set()

    def run(self, stopping: threading.Event) -> None:
        rescan_at, rescan_age_s = 0.0, 0
        while not stopping.is_set():
            try:
                if time.monotonic() >= rescan_at:
                    self._recover(rescan_age_s)
                    rescan_at, rescan_age_s = time.monotonic() + _RESCAN_S, _RESCAN_S
                self._hurry.wait(_BATCH_S)
                self._flush()
            except Unavailable as error:
                log.warning("Objects wait in the inbox for the database", exc_info=error)
                with self._lock:
                    self._arrivals.clear()
                rescan_at, rescan_age_s = 0.0, 0
                stopping.wait(_RETRY_S)
        with suppress(Unavailable):
            self._flush()

    def _flush(self) -> None:
        self._hurry.clear()
        with self._lock:
            arrivals, self._arrivals = self._arrivals, []
            closed, self._closed = self._closed, set()
            delays = {uid: self._delay_s(uid) for uid in closed | {a.study_uid for a in arrivals}}
            for uid, at in list(self._last_object.items()):
                if not self._senders[uid] or at < time.monotonic() - HOLD_S:
                    del self._senders[uid], self._last_object[uid]
        changed = self._record(arrivals, delays)
        for uid in closed - changed:
            self._release(uid, delays[uid])

    def _delay_s(self, study_uid: str) -> float:
        quiet_s = time.monotonic() - self._last_object.get(study_uid, time.monotonic())
        return max(self._store.settings.settle_s, HOLD_S if self._senders.get(study_uid) else 0) - quiet_s

    def _record(self, arrivals: Iterable[Arrival], delays: dict[str, float]) -> set[str]:
        """Returns the studies that were changed."""
        by_study, changed = defaultdict(list), set()
        for arrival in arrivals:
            by_study[arrival.study_uid].append(arrival)
        for uid, batch in by_study.items():
            try:
                if record(self._store, batch, delays.get(uid, self._store.settings.settle_s)):
                    changed.add(uid)
            except Unavailable:
                raise
            except Exception:  # they stay in the inbox to be tried again, and other studies carry on
                log.exception("Objects could not be recorded", extra={"file": batch[0].path.name})
        return changed

    def _release(self, study_uid: str, delay_s: float) -> None:
        with self._store.write() as db:
            study = lock_study(db, study_uid)
            job = db.get(JobRow, study.id) if study and study.awaited is None else None
            if job and job.not_before > now():
                schedule(db, job, delay_s)

    def _recover(self, older_than_s: float) -> None:
        """Record what a crash or an outage left in the inbox."""
        self._store.spool.tidy_inbox()
        paths = self._store.spool.unindexed(older_than_s)
        with self._lock:
            pending = {arrival.path for arrival in self._arrivals}
        for start in range(0, len(paths), _LARGEST_BATCH):
            self._record(_examined(p for p in paths[start : start + _LARGEST_BATCH] if p not in pending), {})


def _examined(paths: Iterable[Path]) -> Iterable[Arrival]:
    for path in paths:
        try:
            yield examine(path, sender="")
        except Refused:
            log.exception("A file in the inbox is set aside", extra={"file": path.name})
            path.rename(path.with_suffix(".unreadable"))
        except FileNotFoundError:
            continue  # another part has just recorded it
