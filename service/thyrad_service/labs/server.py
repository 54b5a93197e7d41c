"""The HL7 part of `thyrad serve`: each MLLP block is answered once what it says is durable."""

import asyncio
import ipaddress
import logging
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

from thyrad.errors import InputError
from thyrad_service import tls
from thyrad_service.labs.messages import (
    Condition,
    Fault,
    Verdict,
    acknowledgement,
    read_header,
    read_segments,
)
from thyrad_service.labs.recording import record
from thyrad_service.labs.results import read_results
from thyrad_service.logs import describe
from thyrad_service.settings import Settings
from thyrad_service.store import Store, Unavailable

START, END = b"\x0b", b"\x1c\r"
MAX_MESSAGE_BYTES = 8 << 20  # room for a result that carries its own PDF
MAX_CONNECTIONS = 16

log = logging.getLogger(__name__)


def run(settings: Settings) -> None:
    """Until SIGTERM. A message that is cut off then has not been acknowledged, so it is sent again."""
    # One thread, so that a correction never overtakes the result that it corrects.
    with closing(Store(settings)) as store, ThreadPoolExecutor(1) as thread:
        asyncio.run(_Server(store, thread).serve())


def answer(store: Store, block: bytes, address: str) -> bytes:
    header = None
    try:
        header = read_header(block)
        reading = read_results(read_segments(block, header, store.settings.hl7_encoding), store.settings)
        revised = record(store, reading.results, f"laboratory ({address})") if reading.results else 0
    except Fault as fault:
        log.warning("An HL7 message was refused", extra={"address": address, "cause": str(fault)})
        return acknowledgement(header, Verdict.REJECTED, [fault])
    except Unavailable as error:
        log.warning("An HL7 message could not be stored", extra={"address": address}, exc_info=error)
        away = Fault(Condition.INTERNAL, "the database cannot take it now; send it again")
        return acknowledgement(header, Verdict.TRY_AGAIN, [away])
    # These faults may quote a value, so their text goes only to the laboratory.
    counts = {"results": len(reading.results), "unusable": len(reading.faults), "revised": revised}
    level = logging.WARNING if reading.faults else logging.INFO
    log.log(level, "An HL7 message was read", extra={"address": address} | counts)
    return acknowledgement(header, Verdict.IN_ERROR if reading.faults else Verdict.ACCEPTED, reading.faults)


class _Server:
    def __init__(self, store: Store, thread: ThreadPoolExecutor) -> None:
        self._store, self._settings, self._thread = store, store.settings, thread
        self._places = asyncio.Semaphore(MAX_CONNECTIONS)

    async def serve(self) -> None:
        settings, stopping = self._settings, asyncio.Event()
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stopping.set)
        if settings.hl7_tls and not (settings.tls_certificate and settings.tls_ca):
            raise InputError("hl7_tls needs tls_certificate, tls_key and tls_ca")
        context = tls.listening_context(settings) if settings.hl7_tls else None
        place = f"{settings.hl7_host}:{settings.hl7_port}"
        try:
            server = await asyncio.start_server(
                self._connected, settings.hl7_host, settings.hl7_port, limit=MAX_MESSAGE_BYTES, ssl=context
            )
        except OSError as error:
            raise InputError(f"cannot listen for HL7 on {place}: {describe(error)}") from None
        log.info("Listening for HL7", extra={"address": place})
        with closing(server):
            await stopping.wait()

    async def _connected(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        address = writer.get_extra_info("peername")[0]
        senders = self._settings.hl7_senders
        ended = suppress(OSError, asyncio.IncompleteReadError, asyncio.CancelledError)  # a timeout included
        with closing(writer), ended:
            if senders and not any(ipaddress.ip_address(address) in network for network in senders):
                log.warning("An HL7 sender is not in hl7_senders", extra={"address": address})
            elif self._places.locked():
                log.warning("Too many HL7 connections", extra={"address": address})
            else:
                async with self._places:
                    await self._converse(reader, writer, address)

    async def _converse(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, address: str
    ) -> None:
        loop = asyncio.get_running_loop()
        while True:
            try:
                async with asyncio.timeout(self._settings.hl7_idle_timeout_s):
                    await writer.drain()
                    block = (await reader.readuntil(END)).removesuffix(END).rpartition(START)[2]
            except asyncio.LimitOverrunError:
                log.warning("An HL7 message was too long", extra={"address": address})
                fault = Fault(Condition.MALFORMED, f"the message is over {MAX_MESSAGE_BYTES >> 20} MiB")
                writer.write(START + acknowledgement(None, Verdict.REJECTED, [fault]) + END)
                return
            reply = await loop.run_in_executor(self._thread, answer, self._store, block, address)
            writer.write(START + reply + END)
