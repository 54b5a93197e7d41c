"""The processes that make up the service. `python -m thyrad_service.parts NAME` is how each begins."""

import importlib
import logging
import multiprocessing
import os
import pkgutil
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass

from thyrad.errors import InputError
from thyrad_service import logs
from thyrad_service.settings import Settings, load_settings

log = logging.getLogger("thyrad_service.parts")


@dataclass(frozen=True)
class Part:
    role: str  # the `--role` that includes it
    function: str  # takes the settings, and returns after SIGTERM
    wanted: Callable[[Settings], bool] = lambda _: True
    without: tuple[str, ...] = ()  # optional modules that libraries would load, and that it never uses


PARTS = {
    "listener": Part(
        "listener", "thyrad_service.listener.part:run", without=("gdcm", "jpeg_ls", "pylibjpeg")
    ),
    "worker": Part("worker", "thyrad_service.worker.part:run"),
    "labs": Part("listener", "thyrad_service.labs.server:run", lambda settings: bool(settings.hl7_port)),
    "web": Part("web", "thyrad_service.web.server:run"),
}


def main(name: str) -> None:
    threading.Thread(target=_die_with_supervisor, daemon=True).start()
    settings = load_settings()
    logs.set_up(name, settings.log_level)
    try:
        _run(PARTS[name], settings)
    except InputError as error:
        log.critical("This part cannot start", extra={"cause": str(error)})
        sys.exit(os.EX_CONFIG)
    except SystemExit as refusal:  # how Uvicorn gives up on its port, having logged why
        sys.exit(os.EX_CONFIG if refusal.code else 0)


def _run(part: Part, settings: Settings) -> None:
    importlib.import_module("thyrad_service.store")  # once, for both sides of the fork
    # In a fork, so that Alembic does not stay in this process's memory.
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as fork:
        fork.submit(_await_database, settings).result()
    sys.modules.update(dict.fromkeys(part.without))  # type: ignore[arg-type]
    pkgutil.resolve_name(part.function)(settings)


def _die_with_supervisor() -> None:
    """Standard input is a pipe that closes when the supervisor ends, however it does."""
    os.read(0, 1)
    os.killpg(os.getpid(), signal.SIGKILL)


def _await_database(settings: Settings) -> None:
    from thyrad_service.store import Store, Unavailable

    store = Store(settings)
    while True:
        try:
            store.upgrade()
            return store.close()
        except Unavailable as error:
            log.warning("Waiting for the database", extra={"cause": str(error.orig)})
            time.sleep(1)


if __name__ == "__main__":
    main(sys.argv[1])
