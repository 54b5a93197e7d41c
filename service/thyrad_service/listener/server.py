"""The DICOM listener: a thread for each association, which serves C-ECHO and C-STORE."""

import logging
import socket
import socketserver
import struct
import threading
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

from pydicom.uid import UID

from thyrad.errors import InputError
from thyrad.imaging import STORAGE_CLASSES
from thyrad_service import tls
from thyrad_service.listener.indexer import Indexer
from thyrad_service.listener.intake import Refused, Status, receive
from thyrad_service.listener.negotiation import IMPLEMENTATION_CLASS_UID, Agreement, Rejection, negotiate
from thyrad_service.listener.wire import C_ECHO, C_STORE, Broken, Command, Pdu, Released, Wire
from thyrad_service.logs import describe
from thyrad_service.settings.peers import Caller
from thyrad_service.store import Store

_PLACEHOLDER = "ANY-SCP"  # what DCMTK and pynetdicom call when they are given no AE title
_GREETING_S = 10  # for a new connection to finish TLS and ask for an association

log = logging.getLogger(__name__)


class Listener(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 512

    def __init__(self, store: Store, indexer: Indexer) -> None:
        self.settings = settings = store.settings
        self._spool, self._indexer = store.spool, indexer
        self._callers = [Caller.parse(entry) for entry in settings.allowed_callers]
        self._tls = tls.listening_context(settings) if settings.dicom_tls else None
        self._places = threading.BoundedSemaphore(settings.max_associations)
        self.address_family = socket.AF_INET6 if ":" in settings.dicom_host else socket.AF_INET
        try:
            super().__init__((settings.dicom_host, settings.dicom_port), socketserver.BaseRequestHandler)
        except OSError as error:
            place = f"{settings.dicom_host}:{settings.dicom_port}"
            raise InputError(f"cannot listen for DICOM on {place}: {describe(error)}") from None

    def finish_request(self, request: Any, client_address: Any) -> None:
        address = client_address[0]
        request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        request.settimeout(min(_GREETING_S, self.settings.idle_timeout_s))
        try:
            connection = self._tls.wrap_socket(request, server_side=True) if self._tls else request
        except OSError as error:
            log.warning("A caller failed at TLS", extra={"address": address, "cause": describe(error)})
            return
        with connection:
            self._converse(connection, address)

    def handle_error(self, request: Any, client_address: Any) -> None:
        log.exception("An association failed", extra={"address": client_address[0]})

    def _converse(self, connection: socket.socket, address: str) -> None:
        wire = Wire(connection)
        try:
            request = wire.association_request()
        except Broken as error:
            log.info("A connection made no association", extra={"address": address, "cause": str(error)})
            return
        connection.settimeout(self.settings.idle_timeout_s)
        try:
            agreement = negotiate(request)
            if rejection := self._admit(agreement, address):
                titles = {"caller": agreement.calling_ae_title, "called": agreement.called_ae_title}
                log.warning(
                    "A caller was refused", extra={"address": address, "cause": rejection.name} | titles
                )
                wire.send(rejection.encode())
                return
            try:
                self._serve(wire, agreement, f"{agreement.calling_ae_title}@{address}")
            finally:
                self._places.release()
        except Broken as error:
            log.warning("An association was dropped", extra={"address": address, "cause": str(error)})
            with suppress(Broken):
                wire.send_pdu(Pdu.ABORT)

    def _admit(self, agreement: Agreement, address: str) -> Rejection | None:
        """None if the caller has been given a place."""
        if self._callers and not any(c.admits(agreement.calling_ae_title, address) for c in self._callers):
            return Rejection.UNKNOWN_CALLER
        unaddressed = agreement.called_ae_title == _PLACEHOLDER and not self._callers
        if agreement.called_ae_title != self.settings.ae_title and not unaddressed:
            return Rejection.WRONG_CALLED_AE_TITLE
        return None if self._places.acquire(blocking=False) else Rejection.TOO_MANY_ASSOCIATIONS

    def _serve(self, wire: Wire, agreement: Agreement, sender: str) -> None:
        if agreement.rejected:
            log.info("Contexts were rejected", extra={"sender": sender, "contexts": agreement.rejected})
        wire.send(agreement.answer)
        try:
            while True:
                try:
                    command = wire.command()
                except Released:
                    wire.send_pdu(Pdu.RELEASE_RP)
                    return
                if command.context_id not in agreement.syntaxes:
                    raise Broken("a command came in a context that was not accepted")
                self._answer(wire, command, agreement.syntaxes[command.context_id], sender)
        finally:
            self._indexer.closed(wire)

    def _answer(self, wire: Wire, command: Command, syntax: UID, sender: str) -> None:
        chunks = wire.data_set(command)
        status = Status.SUCCESS if command.field in (C_ECHO, C_STORE) else Status.UNRECOGNISED_OPERATION
        comment = ""
        if (
            command.field == C_STORE
            and command.sop_class_uid.decode("latin-1").strip("\0 ") in STORAGE_CLASSES
        ):
            try:
                arrival = receive(self._spool, chain([_file_start(command, syntax)], chunks), sender)
                if arrival.wanted:
                    self._indexer.arrived(wire, arrival)
            except Refused as error:
                log.error("An object was refused", extra={"sender": sender, "cause": str(error)})
                status, comment = error.status, str(error)
        _drain(chunks)
        wire.respond(command, status, comment)


def _drain(chunks: Iterator[bytes]) -> None:
    for _ in chunks:
        pass


def _file_start(command: Command, syntax: UID) -> bytes:
    """The preamble and the File Meta Information (PS3.10 7.1), which pydicom takes a millisecond to write."""
    uids = {
        0x0002: command.sop_class_uid,
        0x0003: command.sop_instance_uid,
        0x0010: syntax.encode(),
        0x0012: IMPLEMENTATION_CLASS_UID.encode(),
    }
    group = struct.pack("<HH2sHL2s", 2, 0x0001, b"OB", 0, 2, b"\0\1")
    for element, value in uids.items():
        length = len(value) + len(value) % 2
        group += struct.pack(f"<HH2sH{length}s", 2, element, b"UI", length, value)
    return struct.pack("<128x4sHH2sHL", b"DICM", 2, 0x0000, b"UL", 4, len(group)) + group
