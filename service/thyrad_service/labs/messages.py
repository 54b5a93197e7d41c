"""HL7 v2 messages and their acknowledgements (HL7 2.5.1, chapter 2)."""

import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any

import hl7

from thyrad.errors import InputError
from thyrad_service.store.columns import now

MAX_FIELDS = 100_000
_LONGEST_FIELD = 1000  # of those that are read; an id or a value that is cut here is refused later

# Table 0211, but for the sets in which a delimiter is not one ASCII byte.
CHARACTER_SETS = {
    "UNICODE UTF-8": "utf-8",
    "UTF-8": "utf-8",
    **{f"8859/{n}": f"iso8859-{n}" for n in (*range(1, 10), 15)},
    "GB 18030-2000": "gb18030",
    "KS X 1001": "euc-kr",
    "BIG-5": "big5",
}

_HEADER = re.compile(r"MSH([^\w\s])[^\w\s]{4,5}?\1")
# Layout means nothing in the fields that are read, and the library would repeat it as often as it is told.
_NO_LAYOUT = dict.fromkeys(("H", "N", ".br", ".sp", ".in", ".ti", ".sk", ".ce"), "")


class Condition(Enum):
    """Table 0357."""

    MALFORMED = 100, "Segment sequence error"
    MISSING = 101, "Required field missing"
    UNREADABLE = 102, "Data type error"
    NOT_A_RESULT = 200, "Unsupported message type"
    NOT_PRODUCTION = 202, "Unsupported processing id"
    INTERNAL = 207, "Application internal error"


class Fault(InputError):
    """Its text names fields, and quotes nothing that could identify a patient."""

    def __init__(self, condition: Condition, text: str) -> None:
        super().__init__(text)
        self.condition = condition


class Verdict(Enum):
    """Table 0008: the code in original mode, and in enhanced mode."""

    ACCEPTED = "AA", "CA"
    IN_ERROR = "AE", "CE"
    REJECTED = "AR", "CR"
    TRY_AGAIN = "AR", "CE"


@dataclass(frozen=True)
class Segment:
    """The library's segment, in which whatever is absent reads as empty. Positions count from 1."""

    parsed: Any = ()

    @property
    def name(self) -> str:
        return str(self.parsed[0])

    def repeats(self, field: int) -> range:
        return range(1, len(self.parsed[field]) + 1 if field < len(self.parsed) else 1)

    def text(self, field: int, component: int = 1, subcomponent: int = 1, *, repeat: int = 1) -> str:
        node = self.parsed
        for position in (field + 1, repeat, component, subcomponent):
            children = [node] if isinstance(node, str) else node
            node = children[position - 1] if position <= len(children) else ""
        if node in ("", '""'):  # the latter is HL7's null
            return ""
        try:
            return str(hl7.util.unescape(self.parsed, node[:_LONGEST_FIELD], _NO_LAYOUT)).strip()
        except (ValueError, OverflowError):
            raise Fault(Condition.UNREADABLE, f"field {field} has a faulty escape sequence") from None

    def raw(self, field: int) -> str:
        return str(self.parsed[field]) if field < len(self.parsed) else ""


def read_header(block: bytes) -> Segment:
    """MSH, byte for byte, so that it can be read before its character set is known, and echoed."""
    return _parse(b"".join(block.lstrip().splitlines()[:1]).decode("latin-1"))[0]


def read_segments(block: bytes, header: Segment, default_encoding: str) -> list[Segment]:
    named = header.text(18).upper()
    if named not in ("", "ASCII", *CHARACTER_SETS):
        raise Fault(Condition.UNREADABLE, f"MSH-18 must be one of ASCII, {', '.join(CHARACTER_SETS)}")
    # A stray byte in a name or a comment does no harm. In an id or a unit, its reader refuses it.
    return _parse(block.decode(CHARACTER_SETS.get(named, default_encoding), errors="replace"))


def _parse(text: str) -> list[Segment]:
    text = re.sub(r"[\r\n]+", "\r", text.strip())
    if not _HEADER.match(text) or len(set(text[3:8])) < 5:
        raise Fault(Condition.MALFORMED, "the message does not begin with MSH and its five delimiters")
    if sum(map(text.count, "\r" + text[3:8])) > MAX_FIELDS:
        raise Fault(Condition.MALFORMED, f"the message has more than {MAX_FIELDS:,} fields")
    return [Segment(segment) for segment in hl7.parse(text)]


def acknowledgement(header: Segment | None, verdict: Verdict, faults: Sequence[Fault] = ()) -> bytes:
    """In the sender's own delimiters. There is no header if the message could not be read that far."""
    header = header or read_header(rb"MSH|^~\&|")
    field, component = header.raw(1), header.raw(2)[0]
    enhanced = header.raw(15) in ("AL", "ER", "SU")
    texts = [hl7.util.escape(header.parsed, str(fault)) for fault in faults]
    trigger = "".join(header.raw(9).split(component)[1:2])
    segments = [
        [
            *("MSH", header.raw(2), header.raw(5) or "THYRAD", header.raw(6), header.raw(3), header.raw(4)),
            *(f"{now():%Y%m%d%H%M%S%z}", "", component.join(("ACK", trigger, "ACK")), secrets.token_hex(10)),
            *(header.raw(11) or "P", header.raw(12) or "2.5.1"),
        ],
        ["MSA", verdict.value[enhanced], header.raw(10), *texts[:1]],
    ]
    for fault, text in zip(faults, texts, strict=True):
        code = component.join(map(str, (*fault.condition.value, "HL70357")))
        segments.append(["ERR", "", "", code, "E", "", "", "", text])
    return "".join(field.join(segment) + "\r" for segment in segments).encode("latin-1", errors="replace")
