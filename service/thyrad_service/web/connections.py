"""Dropping silent connections. Uvicorn times one only between an answer and the next request's first byte."""

import asyncio

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol


def dropping_idle(timeout_s: float) -> type[H11Protocol]:
    class Protocol(H11Protocol):
        _silence: asyncio.TimerHandle

        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            self._silence = self.loop.call_later(timeout_s, self._on_silence)

        def data_received(self, data: bytes) -> None:
            self._wait_anew()
            super().data_received(data)

        def connection_lost(self, exc: Exception | None) -> None:
            self._silence.cancel()
            super().connection_lost(exc)

        def _wait_anew(self) -> None:
            self._silence.cancel()
            self._silence = self.loop.call_later(timeout_s, self._on_silence)

        def _on_silence(self) -> None:
            held_up = self.flow.read_paused or self.conn.they_are_waiting_for_100_continue
            if self.conn.their_state in (h11.IDLE, h11.SEND_BODY) and not held_up:
                self.transport.close()
            else:  # it is the peer who waits
                self._wait_anew()

    return Protocol
