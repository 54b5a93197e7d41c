"""The worker's process: Celery, with a pool that is forked from a warm parent."""

import gc
import logging
import threading
import time
from contextlib import suppress
from typing import Any

from celery import signals

from thyrad_service import readiness
from thyrad_service.broker import SCORE_TASK, STUDIES, Broker
from thyrad_service.pipeline import Scorer
from thyrad_service.settings import Settings
from thyrad_service.store import Store, Unavailable
from thyrad_service.worker import jobs
from thyrad_service.worker.scoring import Attempt

log = logging.getLogger(__name__)


class Worker:
    """One process of the pool."""

    def __init__(self, settings: Settings) -> None:
        self._store = Store(settings)  # which connects only after the fork
        self._scorer = Scorer(settings)
        self._scorer.warm()
        self._lease: jobs.Lease | None = None

    def start(self, **_: Any) -> None:
        threading.Thread(target=self._show_life, daemon=True).start()

    def score(self, study_id: int) -> None:
        try:
            self._lease = jobs.claim(self._store, study_id)
            if self._lease:
                Attempt(self._store, self._scorer, self._lease).run()
        except Unavailable:
            log.warning("A study waits for the database", extra={"study": study_id}, exc_info=True)
        finally:
            self._lease = None

    def _show_life(self) -> None:
        while True:
            with suppress(Unavailable):
                if lease := self._lease:
                    jobs.renew(self._store, lease)
                readiness.beat(self._store, readiness.WORKER)
            time.sleep(min(readiness.BEAT_S, self._store.settings.lease_s / 4))


def run(settings: Settings) -> None:
    """Until SIGTERM, after which the studies in hand are finished."""
    worker = Worker(settings)
    app = Broker(settings).app
    app.conf.update(
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        task_acks_late=True,  # with no prefetch, a busy worker leaves the next message to an idle one
        worker_prefetch_multiplier=1,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_proc_alive_timeout=60,
        worker_redirect_stdouts=False,
        task_time_limit=settings.job_timeout_s,
    )

    @app.task(name=SCORE_TASK)  # type: ignore[untyped-decorator]
    def score(study_id: int) -> None:
        worker.score(study_id)

    signals.worker_process_init.connect(worker.start, weak=False)
    signals.setup_logging.connect(lambda **_: None, weak=False)  # which keeps Celery's hands off ours
    gc.freeze()  # so that collections neither walk nor copy what the pool shares
    app.set_current()
    app.Worker(
        pool_cls="prefork",
        concurrency=settings.workers,
        queues=[STUDIES],
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    ).start()
