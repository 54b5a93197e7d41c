"""The listener's process, which also runs the sweep, the couriers and the other chores."""

import logging
import signal
import threading
from collections.abc import Callable
from functools import partial

from thyrad_service import chores
from thyrad_service.delivery.courier import Courier, listen_for_calls
from thyrad_service.listener.indexer import Indexer
from thyrad_service.listener.server import Listener
from thyrad_service.settings import Settings
from thyrad_service.store import Store

_FINISH_S = 5

log = logging.getLogger(__name__)


def run(settings: Settings) -> None:
    """Until SIGTERM. An object that is cut off then has not been acknowledged, so its sender tries again."""
    stopping = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    store = Store(settings)
    indexer = Indexer(store)
    couriers = [Courier(store, name, peer) for name, peer in settings.recipients.items()]
    with Listener(store, indexer) as listener:
        tasks: list[Callable[[], None]] = [
            partial(listener.serve_forever, poll_interval=0.2),
            partial(indexer.run, stopping),
            partial(listen_for_calls, store, couriers, stopping),
            *(partial(courier.run, stopping) for courier in couriers),
            *(partial(chores.repeat, chore, store, stopping) for chore in chores.CHORES),
        ]
        threads = [threading.Thread(target=task, daemon=True) for task in tasks]
        for thread in threads:
            thread.start()
        log.info(
            "Listening", extra={"address": f"{settings.ae_title}@{settings.dicom_host}:{settings.dicom_port}"}
        )
        # A thread that dies takes the process with it, and the supervisor starts another.
        while all(thread.is_alive() for thread in threads) and not stopping.wait(1):
            pass
        stopping.set()
        listener.shutdown()
    for thread in threads:
        thread.join(_FINISH_S)
