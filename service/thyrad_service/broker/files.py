"""Celery's filesystem transport, made safe for several producers and rid of its polling.

Each queue is a folder. A message appears there whole, by a rename, and belongs to whoever removes it.
A named pipe beside the folder is its doorbell.
"""

import os
import select
import time
import uuid
from contextlib import suppress
from pathlib import Path
from queue import Empty
from typing import Any

from kombu.transport import filesystem, virtual
from kombu.utils.json import dumps, loads

_RECHECK_S = 0.5  # for a ring that a busy consumer took from an idle one


class Channel(filesystem.Channel):
    supports_fanout = False  # which keeps the routing table in memory, where no crash can tear it
    do_restore = False  # the sweep does that
    get_table = virtual.Channel.get_table
    _delete = virtual.Channel._delete

    def _put(self, queue: str, payload: Any, **kwargs: Any) -> None:  # type: ignore[override]
        bell = self.connection.bell(queue)
        name = f"{time.time_ns():016x}{uuid.uuid4().hex}"
        draft = self.connection.folder / f"{name}.part"
        draft.write_text(dumps(payload))
        draft.rename(self.connection.folder / queue / name)
        _ring(bell)

    def _get(self, queue: str, timeout: object = None) -> Any:
        for name in sorted(self._names(queue)):
            path = self.connection.folder / queue / name
            # Another consumer may be first, and a power cut may have emptied the file.
            with suppress(FileNotFoundError, ValueError):
                content = path.read_bytes()
                path.unlink()
                return loads(content)
        raise Empty

    def _size(self, queue: str) -> int:
        return len(self._names(queue))

    def _names(self, queue: str) -> list[str]:
        self.connection.bell(queue)
        return os.listdir(self.connection.folder / queue)  # noqa: PTH208 (a Path for each is slow)


class Transport(filesystem.Transport):
    Channel = Channel
    cycle: Any
    implements = filesystem.Transport.implements.extend(asynchronous=True)

    def __init__(self, client: Any, **kwargs: Any) -> None:
        super().__init__(client, **kwargs)  # type: ignore[no-untyped-call]
        self.folder = Path(client.transport_options["folder"])
        self._consumed = client.transport_options["consumed"]  # by the worker, which says so only later
        self._bells: dict[str, int] = {}

    def bell(self, queue: str) -> int:
        """The queue's pipe. The queue is made if it is new."""
        if queue not in self._bells:
            (self.folder / queue).mkdir(parents=True, exist_ok=True)
            pipe = self.folder / f"{queue}.bell"
            with suppress(FileExistsError):
                os.mkfifo(pipe, 0o600)
            self._bells[queue] = os.open(pipe, os.O_RDWR | os.O_NONBLOCK)
        return self._bells[queue]

    def close_connection(self, connection: Any) -> None:
        super().close_connection(connection)  # type: ignore[no-untyped-call]
        while self._bells:
            os.close(self._bells.popitem()[1])

    def drain_events(self, connection: Any, timeout: float | None = None, **kwargs: Any) -> None:
        if not self._deliver_waiting():
            poll = select.poll()
            for queue in self._callbacks:
                poll.register(self.bell(queue), select.POLLIN)
            for bell, _ in poll.poll(1000 * (_RECHECK_S if timeout is None else timeout)):
                _silence(bell)
            if not self._deliver_waiting():
                raise TimeoutError

    def register_with_event_loop(self, connection: Any, loop: Any) -> None:
        def deliver() -> None:
            # The pool hands out tasks in a tick of its own, which may have run before this one. Ringing
            # makes the loop turn again at once; else the task would wait until the poll timed out.
            if self._deliver_waiting():
                for queue in self._consumed:
                    _ring(self.bell(queue))

        for queue in self._consumed:
            loop.add_reader(self.bell(queue), _silence, self.bell(queue))
        loop.on_tick.add(deliver)
        loop.call_repeatedly(_RECHECK_S, deliver)

    def _deliver_waiting(self) -> int:
        count = 0
        with suppress(Empty):
            while True:
                self.cycle.get(self._deliver)
                count += 1
        return count


def _ring(bell: int) -> None:
    with suppress(BlockingIOError):  # it has been rung often enough
        os.write(bell, b"!")


def _silence(bell: int) -> None:
    with suppress(BlockingIOError):
        os.read(bell, 1)
