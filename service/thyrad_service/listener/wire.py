"""An established association's bytes: P-DATA (PS3.8 9.3.5) and the commands in it (PS3.7 9.3).

pynetdicom's own loop sleeps between polls in two threads for each sender, and gathers an object in memory.
This one blocks on the socket and hands on an object's bytes as they come.
"""

import io
import socket
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

C_STORE, C_ECHO = 0x0001, 0x0030

_PDU_HEADER = struct.Struct(">BxL")
_VALUE_HEADER = struct.Struct(">LBB")
_ELEMENT_HEADER = struct.Struct("<HHL")  # commands are in Implicit VR Little Endian
_IS_COMMAND, _IS_LAST = 1, 2
_NO_DATA_SET = b"\x01\x01"
_IS_RESPONSE = 0x8000
_CHUNK_BYTES = 256 << 10
_LONGEST_REQUEST_BYTES = 256 << 10  # 128 contexts with every transfer syntax come to 200 kB
_LONGEST_COMMAND_BYTES = 16 << 10
_QUICK_ACK = getattr(socket, "TCP_QUICKACK", None)


class Pdu(IntEnum):
    ASSOCIATE_RQ = 1
    DATA = 4
    RELEASE_RQ = 5
    RELEASE_RP = 6
    ABORT = 7


class Element(IntEnum):
    """Of group 0000."""

    GROUP_LENGTH = 0x0000
    SOP_CLASS = 0x0002
    COMMAND_FIELD = 0x0100
    MESSAGE_ID = 0x0110
    RESPONDING_TO = 0x0120
    DATA_SET_TYPE = 0x0800
    STATUS = 0x0900
    ERROR_COMMENT = 0x0902
    SOP_INSTANCE = 0x1000


class Broken(Exception):
    """The peer went away, or broke the protocol. It is no OSError, which would mean the disk."""


class Released(Broken):
    """The peer asked to end the association, which is in order between messages."""


@dataclass(frozen=True)
class Command:
    context_id: int
    field: int
    message_id: bytes
    sop_class_uid: bytes
    sop_instance_uid: bytes
    has_data_set: bool


def acknowledge_at_once(connection: socket.socket) -> None:
    """Until our next send. A peer that leaves Nagle's algorithm on waits 40 ms for each delayed ACK."""
    if _QUICK_ACK:
        connection.setsockopt(socket.IPPROTO_TCP, _QUICK_ACK, 1)


class _Source(io.RawIOBase):
    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        acknowledge_at_once(self._connection)
        return self._connection.recv_into(buffer)


class Wire:
    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._stream = io.BufferedReader(_Source(connection), _CHUNK_BYTES // 2)
        self._left_in_pdu = 0

    def association_request(self) -> bytes:
        header = self._read(_PDU_HEADER.size)
        kind, length = _PDU_HEADER.unpack(header)
        if kind != Pdu.ASSOCIATE_RQ or length > _LONGEST_REQUEST_BYTES:
            raise Broken("what came is no association request; does only one side use TLS?")
        return header + self._read(length)

    def command(self) -> Command:
        encoded, is_last = b"", False
        while not is_last:
            length, context_id, is_last = self._next_value(_IS_COMMAND)
            if len(encoded) + length > _LONGEST_COMMAND_BYTES:
                raise Broken("a command is too long")
            encoded += self._read(length)
        values = dict(_elements(encoded))
        return Command(
            context_id,
            int.from_bytes(values.get(Element.COMMAND_FIELD, b""), "little"),
            values.get(Element.MESSAGE_ID, b"\0\0"),
            values.get(Element.SOP_CLASS, b""),
            values.get(Element.SOP_INSTANCE, b""),
            values.get(Element.DATA_SET_TYPE, _NO_DATA_SET) != _NO_DATA_SET,
        )

    def data_set(self, command: Command) -> Iterator[bytes]:
        is_last = not command.has_data_set
        while not is_last:
            length, context_id, is_last = self._next_value(0)
            if context_id != command.context_id:
                raise Broken("an object came in another context than its command")
            for start in range(0, length, _CHUNK_BYTES):
                yield self._read(min(_CHUNK_BYTES, length - start))

    def respond(self, command: Command, status: int, comment: str = "") -> None:
        values = {
            Element.SOP_CLASS: command.sop_class_uid,
            Element.COMMAND_FIELD: (command.field | _IS_RESPONSE).to_bytes(2, "little"),
            Element.RESPONDING_TO: command.message_id,
            Element.DATA_SET_TYPE: _NO_DATA_SET,
            Element.STATUS: status.to_bytes(2, "little"),
            Element.ERROR_COMMENT: comment.ljust(64).encode("ascii", "replace")[:64] if comment else b"",
            Element.SOP_INSTANCE: command.sop_instance_uid,
        }
        body = b"".join(_encoded(element, value) for element, value in values.items() if value)
        body = _encoded(Element.GROUP_LENGTH, len(body).to_bytes(4, "little")) + body
        header = _VALUE_HEADER.pack(len(body) + 2, command.context_id, _IS_COMMAND | _IS_LAST)
        self.send_pdu(Pdu.DATA, header + body)

    def send_pdu(self, kind: Pdu, body: bytes = bytes(4)) -> None:
        self.send(_PDU_HEADER.pack(kind, len(body)) + body)

    def send(self, encoded: bytes) -> None:
        try:
            self._connection.sendall(encoded)
        except OSError as error:
            raise Broken("the peer stopped listening") from error

    def _next_value(self, expected: int) -> tuple[int, int, bool]:
        """The next fragment's length, its context's id, and whether it is its message's last."""
        if not self._left_in_pdu:
            kind, self._left_in_pdu = _PDU_HEADER.unpack(self._read(_PDU_HEADER.size))
            if kind == Pdu.RELEASE_RQ:
                self._read(4)
                raise Released("the peer released the association in mid-message")
            if kind != Pdu.DATA:
                raise Broken("the peer aborted" if kind == Pdu.ABORT else f"a PDU of type {kind} came")
        length, context_id, flags = _VALUE_HEADER.unpack(self._read(_VALUE_HEADER.size))
        self._left_in_pdu -= length + 4
        if length < 2 or self._left_in_pdu < 0 or flags & _IS_COMMAND != expected:
            raise Broken("a fragment is malformed or out of turn")
        return length - 2, context_id, bool(flags & _IS_LAST)

    def _read(self, length: int) -> bytes:
        try:
            content = self._stream.read(length)
        except TimeoutError:
            raise Broken("the peer stayed silent for too long") from None
        except OSError as error:
            raise Broken(f"the connection failed: {error.strerror}") from None
        if len(content) < length:
            raise Broken("the peer closed the connection")
        return content


def _elements(encoded: bytes) -> Iterator[tuple[int, bytes]]:
    start = 0
    while start + _ELEMENT_HEADER.size <= len(encoded):
        _, element, length = _ELEMENT_HEADER.unpack_from(encoded, start)
        start += _ELEMENT_HEADER.size + length
        yield element, encoded[start - length : start]


def _encoded(element: Element, value: bytes) -> bytes:
    value += b"\0" * (len(value) % 2)
    return _ELEMENT_HEADER.pack(0, element, len(value)) + value
