"""The values of a DICOM data set (PS3.5 section 7), found without converting any that are not asked for.

pydicom builds objects for every element and item, which is most of the time that a PET series or a SEG takes
to read, and it passes over a truncated value in silence. This reader keeps only offsets, within the limits.
"""

import datetime as dt
import functools
import math
import re
import struct
from dataclasses import dataclass
from typing import Self

from pydicom.charset import convert_encodings, decode_bytes
from pydicom.datadict import dictionary_has_tag, dictionary_VR, keyword_dict
from pydicom.valuerep import EXPLICIT_VR_LENGTH_16, EXPLICIT_VR_LENGTH_32, TEXT_VR_DELIMS

from thyrad.errors import InputError, LimitError
from thyrad.imaging import limits

UNDEFINED_LENGTH = 0xFFFFFFFF
ITEM, SEQUENCE_END = 0xFFFEE000, 0xFFFEE0DD
_CHARACTER_SET = 0x00080005

_SHORT_VRS = frozenset(vr.encode() for vr in EXPLICIT_VR_LENGTH_16)
_LONG_VRS = frozenset(vr.encode() for vr in EXPLICIT_VR_LENGTH_32)
VRS = _SHORT_VRS | _LONG_VRS
_BINARY_FORMATS = {"US": "H", "SS": "h", "UL": "I", "SL": "i", "FL": "f", "FD": "d", "US or SS": "H"}
_UNPACK = {
    order: (struct.Struct(f"{order}HH2sH").unpack_from, struct.Struct(f"{order}I").unpack_from)
    for order in "<>"
}
_TIME = re.compile(r"(\d\d):?(\d\d)?:?(\d\d(?:\.\d*)?)?")
_DATE = re.compile(r"(\d{4})[.-]?(\d\d)[.-]?(\d\d)")  # with separators in ACR-NEMA

Key = str | int  # a keyword, or a private tag
Span = tuple[int, int, bytes]  # where a value starts and ends, and its VR if that is stated


class Truncated(InputError):
    def __init__(self) -> None:
        super().__init__("the file is truncated or damaged: it ends in the middle of a value")


class TooDeep(LimitError):
    def __init__(self) -> None:
        super().__init__(f"sequences are nested deeper than the limit of {limits.MAX_NESTING}")


@dataclass(frozen=True)
class Encoded:
    """Bytes that hold data elements."""

    data: bytes
    explicit: bool = True
    order: str = "<"

    def spans(self, at: int, end: int, stop: range = range(0)) -> list[tuple[int, Span]]:
        """The outermost elements or items. One whose tag is in `stop` comes last, and is not looked into.

        Every header passes through this loop, so it is kept flat.
        """
        found: list[tuple[int, Span]] = []
        data, depth = self.data, 0
        short_vrs, long_vrs = (_SHORT_VRS, _LONG_VRS) if self.explicit else (frozenset(), frozenset())
        head, long = _UNPACK[self.order]
        for _ in range(limits.MAX_ELEMENTS):
            if at + 8 > end:
                if at != end or depth:
                    raise Truncated
                return found
            group, number, vr, length = head(data, at)
            at += 8
            if group == 0xFFFE or (vr not in short_vrs and vr not in long_vrs):
                # Items have no VR, and neither has anything inside a UN sequence (PS3.5 6.2.2).
                vr, (length,) = b"", long(data, at - 4)
            elif vr in long_vrs:
                at += 4
                if at > end:
                    raise Truncated
                (length,) = long(data, at - 4)
            tag = group << 16 | number
            if not depth:
                found.append((tag, (at, at + length, vr)))
                if tag in stop:
                    return found
                if len(found) > limits.MAX_ITEMS:
                    raise LimitError(
                        f"more elements or items side by side than the limit of {limits.MAX_ITEMS:,}"
                    )
            if length == UNDEFINED_LENGTH:
                depth += 1
                if depth > 2 * limits.MAX_NESTING:  # each level is a sequence and its item
                    raise TooDeep
                continue
            if depth and group == 0xFFFE and tag != ITEM:  # a delimiter
                depth -= 1
                if not depth:
                    tag, (start, _, vr) = found[-1]
                    found[-1] = tag, (start, at - 8, vr)
            at += length
        raise LimitError(f"more elements in one header or sequence than the limit of {limits.MAX_ELEMENTS:,}")


class Elements:
    """A data set or one item. An absent value reads as empty or None; an unreadable number raises."""

    __slots__ = ("_character_set", "_encoded", "spans")

    def __init__(self, encoded: Encoded, spans: dict[int, Span], character_set: str = "") -> None:
        self._encoded = encoded
        self.spans = spans
        self._character_set = character_set
        if _CHARACTER_SET in spans:
            self._character_set = self.raw(_CHARACTER_SET).decode("latin-1").replace("\0", "").strip()

    def __contains__(self, key: Key) -> bool:
        return _tag(key) in self.spans

    def raw(self, key: Key) -> bytes:
        span = self.spans.get(_tag(key))
        return self._encoded.data[span[0] : span[1]] if span else b""

    def text(self, key: Key) -> str:
        raw = self.raw(key)
        if raw.isascii() and b"\x1b" not in raw:
            return raw.decode().strip(" \0")
        encodings = convert_encodings(self._character_set.split("\\"))
        return decode_bytes(raw, encodings, TEXT_VR_DELIMS).strip(" \0")

    def words(self, key: Key) -> list[str]:
        """The values of a text element that may have several."""
        text = self.text(key)
        return [word.strip() for word in text.split("\\")] if text else []

    def numbers(self, key: Key) -> tuple[float, ...]:
        tag, raw = _tag(key), self.raw(key)
        if not raw:
            return ()
        vr = self.spans[tag][2].decode()
        if vr in ("", "UN"):
            vr = standard_vr(tag) or "DS"
        try:
            if form := _BINARY_FORMATS.get(vr):
                values = struct.unpack(f"{self._encoded.order}{len(raw) // struct.calcsize(form)}{form}", raw)
            else:
                text = raw.strip(b" \0")
                values = tuple(map(float, text.split(b"\\"))) if text else ()
        except (ValueError, struct.error):
            values = (math.nan,)
        if not math.isfinite(sum(values)):
            raise InputError(f"{title(key)} is not a number")
        return values

    def number(self, key: Key) -> float | None:
        return next(iter(self.numbers(key)), None)

    def integer(self, key: Key, default: int = 0) -> int:
        value = self.number(key)
        return default if value is None else int(value)

    def date(self, key: Key) -> dt.date | None:
        """A DA, or the date of a DT."""
        match = _DATE.match(self.text(key))
        try:
            return dt.date(*map(int, match.groups())) if match else None
        except ValueError:
            return None

    def time_of_day_s(self, key: Key) -> float | None:
        """A TM, or the time of a DT, in seconds since midnight."""
        is_dated = standard_vr(_tag(key)) != "TM"
        match = _TIME.match(self.text(key), 8 if is_dated else 0)
        if not match:
            return None
        hours, minutes, seconds = (float(part or 0) for part in match.groups())
        return 3600 * hours + 60 * minutes + seconds if hours < 24 and minutes < 60 else None

    def items(self, key: Key) -> list[Self]:
        span = self.spans.get(_tag(key))
        if not span:
            return []
        encoded = self._encoded
        return [
            type(self)(encoded, dict(encoded.spans(start, end)), self._character_set)
            for tag, (start, end, _) in encoded.spans(span[0], span[1])
            if tag == ITEM
        ]

    def item(self, key: Key) -> Self:
        """The first item of a sequence, or an empty one."""
        return next(iter(self.items(key)), None) or self.empty()

    def empty(self) -> Self:
        return type(self)(self._encoded, {})

    def overlaid(self, *others: Self) -> Self:
        """These elements, with those of other items of the same object laid over them."""
        spans = self.spans.copy()
        for other in others:
            spans.update(other.spans)
        spans.pop(_CHARACTER_SET, None)
        return type(self)(self._encoded, spans, self._character_set)


def title(key: Key) -> str:
    """An attribute as messages name it, such as `PatientWeight (0010,1030)`."""
    tag = _tag(key)
    return f"{key if isinstance(key, str) else 'the private tag'} ({tag >> 16:04X},{tag & 0xFFFF:04X})"


@functools.lru_cache(maxsize=4096)
def standard_vr(tag: int) -> str:
    """Empty for a private tag."""
    return dictionary_VR(tag) if dictionary_has_tag(tag) else ""


def _tag(key: Key) -> int:
    return keyword_dict[key] if isinstance(key, str) else key
