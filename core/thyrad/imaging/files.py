"""Where an object's bytes are kept, and the layout of a DICOM file (PS3.10)."""

import functools
import io
import os
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from pydicom import uid

from thyrad.errors import InputError
from thyrad.imaging import limits
from thyrad.imaging.elements import (
    ITEM,
    SEQUENCE_END,
    UNDEFINED_LENGTH,
    VRS,
    Elements,
    Encoded,
    Truncated,
)

PIXEL_DATA = 0x7FE00010
_TRANSFER_SYNTAX = 0x00020010
_PREAMBLE_BYTES = 132
_FIRST_READ_BYTES = 8192  # holds most image headers
_AFTER_META = range(0x00030000, 2**32)
_FROM_PIXELS = range(0x7FE00008, ITEM)


class NotDicom(InputError):
    def __init__(self) -> None:
        super().__init__("not a DICOM file")


@dataclass(frozen=True)
class Location:
    """A file, a member of a zip, or bytes in memory."""

    path: Path | None = None
    member: str | None = None
    data: bytes = field(default=b"", repr=False)

    def __str__(self) -> str:
        return "/".join(str(part) for part in (self.path or "(in memory)", self.member) if part)

    @contextmanager
    def open(self) -> Iterator[tuple[IO[bytes], int]]:
        """The bytes as a stream, and their number."""
        try:
            if self.path is None:
                yield io.BytesIO(self.data), len(self.data)
            elif self.member is None:
                with self.path.open("rb") as file:
                    yield file, os.fstat(file.fileno()).st_size
            else:
                with _open_member(self.path, self.member) as file:
                    yield file, archive(self.path).getinfo(self.member).file_size
        except (EOFError, zlib.error, zipfile.BadZipFile) as error:
            raise InputError("the file's compressed bytes are truncated or damaged") from error


def archive(path: Path) -> zipfile.ZipFile:
    """An open zip, shared by its members. A forked process must not share its file position."""
    status = path.stat()
    return _archive(path, status.st_mtime_ns, status.st_size, os.getpid())


@functools.lru_cache(maxsize=8)
def _archive(path: Path, *_identity: int) -> zipfile.ZipFile:
    return zipfile.ZipFile(path)


def _open_member(path: Path, member: str) -> IO[bytes]:
    try:
        return archive(path).open(member)
    except RuntimeError as error:  # NotImplementedError too
        raise InputError("the zip is encrypted, or compressed by a method that is not supported") from error


@dataclass(frozen=True)
class Layout:
    """What a file holds before its pixels, and where those are."""

    elements: Elements
    syntax: uid.UID
    pixels_at: int = 0
    pixel_bytes: int = 0  # of native pixels
    pixel_vr: str = "OW"
    fragments: tuple[tuple[int, int], ...] = ()  # the start and length of each, if encapsulated
    inflated: bytes | None = None  # a deflated data set, into which the offsets then point


def read_layout(file: IO[bytes], size: int) -> Layout:
    """Read no more than the header, and check that the pixels are all there."""
    limits.check(size, limits.MAX_OBJECT_BYTES, "bytes in one object")
    data = file.read(_FIRST_READ_BYTES)
    syntax, start = _transfer_syntax(data)
    inflated = None
    if syntax == uid.DeflatedExplicitVRLittleEndian:
        data = inflated = _inflate(data[start:] + file.read(limits.MAX_HEADER_BYTES))
        file, size, start = io.BytesIO(data), len(data), 0
    elements = _header(file, size, data, start, syntax)
    if PIXEL_DATA not in elements:
        return Layout(elements, syntax)
    at, end, vr = elements.spans[PIXEL_DATA]
    if end - at == UNDEFINED_LENGTH:
        return Layout(elements, syntax, fragments=_fragments(file, at, size))
    if end > size:
        raise _short_of_pixels()
    return Layout(elements, syntax, at, end - at, vr.decode() or "OW", inflated=inflated)


def _transfer_syntax(data: bytes) -> tuple[uid.UID, int]:
    """The transfer syntax, and where the data set starts."""
    if data[_PREAMBLE_BYTES - 4 : _PREAMBLE_BYTES] == b"DICM":
        start = _PREAMBLE_BYTES
    elif data[:2] in (b"\2\0", b"\x08\0"):  # older archives leave out the preamble, or all of the meta group
        start = 0
    else:
        raise NotDicom
    syntax = b""
    for tag, (at, end, _) in Encoded(data).spans(start, len(data), stop=_AFTER_META):
        if tag == _TRANSFER_SYNTAX:
            syntax = data[at:end]
        if tag not in _AFTER_META:
            start = end
    name = syntax.decode("latin-1").strip(" \0") or uid.ImplicitVRLittleEndian
    return uid.UID(name, validation_mode=0), start


def _header(file: IO[bytes], size: int, data: bytes, start: int, syntax: uid.UID) -> Elements:
    order = ">" if syntax == uid.ExplicitVRBigEndian else "<"
    # Writers mislabel this often enough that the first element is the better witness.
    explicit = data[start + 4 : start + 6] in VRS
    while True:
        encoded = Encoded(data, explicit, order)
        try:
            spans = dict(encoded.spans(start, len(data), stop=_FROM_PIXELS))
            if len(data) >= size or next(reversed(spans), 0) in _FROM_PIXELS:
                return Elements(encoded, spans)
        except Truncated:
            if len(data) >= size:
                raise
        limits.check(len(data) + 1, limits.MAX_HEADER_BYTES, "bytes of header")
        more = file.read(min(15 * len(data), limits.MAX_HEADER_BYTES - len(data)))
        if not more:
            raise Truncated
        data += more


def _inflate(deflated: bytes) -> bytes:
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)
    data = inflater.decompress(deflated, limits.MAX_HEADER_BYTES + 1)
    limits.check(len(data), limits.MAX_HEADER_BYTES, "bytes in a deflated object")
    if not inflater.eof:
        raise Truncated
    return data


def _fragments(file: IO[bytes], at: int, size: int) -> tuple[tuple[int, int], ...]:
    found: list[tuple[int, int]] = []
    while at + 8 <= size:
        file.seek(at)
        group, number, length = struct.unpack("<HHI", file.read(8).ljust(8, b"\0"))
        if group << 16 | number == SEQUENCE_END:
            return tuple(found[1:])  # the first is the offset table
        if group << 16 | number != ITEM:
            raise InputError("the file is damaged: its compressed pixels are not a series of fragments")
        found.append((at + 8, length))
        limits.check(len(found), limits.MAX_ELEMENTS, "fragments of compressed pixels")
        at += 8 + length
    raise _short_of_pixels()


def _short_of_pixels() -> InputError:
    return InputError("the file is truncated: it ends before its pixels do")
