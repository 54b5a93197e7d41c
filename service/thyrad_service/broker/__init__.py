"""The broker only wakes those who have work. A message holds a row's id at most, and may be lost."""

import logging
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from thyrad_service.settings import Settings

if TYPE_CHECKING:
    from celery import Celery

SCORE_TASK = "thyrad.score"
STUDIES, OUTBOX = "thyrad-studies", "thyrad-outbox"
_TIMEOUT_S = 2

log = logging.getLogger(__name__)


class BrokerUnavailable(Exception):
    pass


class Broker:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._connection: Any = None
        self._lock = threading.Lock()

    @cached_property
    def app(self) -> "Celery":
        from celery import Celery

        app = Celery("thyrad", set_as_current=False, fixups=[])
        options: dict[str, Any] = {"socket_timeout": _TIMEOUT_S * 5, "socket_connect_timeout": _TIMEOUT_S}
        if self._settings.broker_url is None:
            app.conf.broker_transport = "thyrad_service.broker.files:Transport"
            options = {"folder": str(self._settings.data_dir / "broker"), "consumed": [STUDIES]}
        app.conf.update(
            broker_url=self._settings.broker_url or "filesystem://localhost",
            broker_transport_options=options,
            task_default_queue=STUDIES,
            task_ignore_result=True,
            worker_enable_remote_control=False,
        )
        return app

    def wake_workers(self, study_ids: Collection[int]) -> None:
        if study_ids:
            with suppress(BrokerUnavailable), self._connected() as connection:
                producer = connection.Producer(auto_declare=False)
                for study_id in sorted(study_ids):
                    self.app.send_task(SCORE_TASK, (study_id,), producer=producer, retry=False)

    def wake_courier(self) -> None:
        with suppress(BrokerUnavailable), self._connected() as connection:
            if not _depth(connection, OUTBOX):
                connection.Producer().publish({}, routing_key=OUTBOX)

    def backlog(self) -> int:
        """How many messages no worker has taken."""
        with self._connected() as connection:
            return _depth(connection, STUDIES)

    def relay_courier_calls(self, wake: Callable[[], None], stopping: threading.Event) -> None:
        """Call `wake` whenever some part has filled the outbox, until stopped or cut off."""
        from kombu.entity import Queue

        with self.app.connection_for_read() as connection, _translated(connection):
            connection.connect()
            with connection.Consumer([Queue(OUTBOX)], on_message=lambda _: wake(), no_ack=True):
                while not stopping.is_set():
                    with suppress(TimeoutError):
                        connection.drain_events(timeout=0.5)

    def close(self) -> None:
        if self._connection is not None:
            self._connection.collect()
            self._connection = None

    @contextmanager
    def _connected(self) -> Iterator[Any]:
        with self._lock:
            connection = self._connection or self.app.connection_for_write(
                transport_options={"max_retries": 0}
            )
            self._connection = connection
            try:
                with _translated(connection):
                    yield connection
            except BrokerUnavailable:
                log.debug("The broker cannot be reached")
                self.close()
                raise


@contextmanager
def _translated(connection: Any) -> Iterator[None]:
    from kombu.exceptions import OperationalError

    try:
        yield
    except (OSError, OperationalError, *connection.connection_errors, *connection.channel_errors) as error:
        raise BrokerUnavailable(type(error).__name__) from error


def _depth(connection: Any, queue: str) -> int:
    return int(connection.default_channel.queue_declare(queue).message_count)
