"""Running parts as processes, and starting again one that dies."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress

from thyrad.errors import InputError

_LOOK_EVERY_S = 0.1
_SETTLED_S = 20  # a part that fails sooner is started again only after a pause
_LONGEST_PAUSE_S = 4
_FINISH_S = 25  # within the 30 s that orchestrators commonly allow

# Each worker scores one study on one core, so a library's own threads would only compete with the others.
_DEFAULTS = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS": "1"}

log = logging.getLogger(__name__)


class Child:
    def __init__(self, name: str, environment: Mapping[str, str]) -> None:
        self._name, self._environment = name, environment
        self._restarts = 0
        self._pause_s = 0.0
        self._restart_at: float | None = None
        self._start()

    def _start(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "thyrad_service.parts", self._name],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,  # what a library prints has not been through the log's filter
            env=self._environment,
            process_group=0,  # so that Ctrl-C reaches only the supervisor, and a pool can be ended whole
        )
        self._started_at, self._restart_at = time.monotonic(), None

    def keep_alive(self) -> None:
        if self._restart_at is None and (status := self.process.poll()) is not None:
            self.end()
            settled = time.monotonic() - self._started_at > _SETTLED_S
            if status == os.EX_CONFIG and not self._restarts:
                raise InputError(f"the {self._name} part could not start; its last log line says why")
            log.error("A part died, and will be started again", extra={"role": self._name, "status": status})
            self._pause_s = 0 if settled or status < 0 else min(2 * self._pause_s + 0.5, _LONGEST_PAUSE_S)
            self._restart_at = time.monotonic() + self._pause_s
        if self._restart_at is not None and time.monotonic() >= self._restart_at:
            self._restarts += 1
            self._start()

    def end(self) -> None:
        """Leave nothing of it running."""
        if self.process.stdin and not self.process.stdin.closed:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.stdin.close()
        self.process.wait()


def supervise(names: Iterable[str], environment: Mapping[str, str]) -> None:
    """Until SIGTERM or Ctrl-C, after which each part may finish what it has in hand."""
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    children = [Child(name, {**_DEFAULTS, **environment}) for name in names]
    try:
        while not stopping.is_set():
            for child in children:
                child.keep_alive()
            time.sleep(_LOOK_EVERY_S)
    finally:
        for child in children:
            child.process.terminate()
        deadline = time.monotonic() + _FINISH_S
        for child in children:
            with suppress(subprocess.TimeoutExpired):
                child.process.wait(deadline - time.monotonic())
            child.end()
        log.info("Stopped")
