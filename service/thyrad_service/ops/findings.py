"""What `thyrad doctor` says."""

from dataclasses import dataclass
from enum import StrEnum


class Level(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAULT = "FAULT"  # studies are not, or would not be, scored and reported as set up


@dataclass(frozen=True)
class Finding:
    level: Level
    subject: str
    text: str
    mend: str = ""


def ok(subject: str, text: str) -> Finding:
    return Finding(Level.OK, subject, text)


def warning(subject: str, text: str, mend: str) -> Finding:
    return Finding(Level.WARNING, subject, text, mend)


def fault(subject: str, text: str, mend: str) -> Finding:
    return Finding(Level.FAULT, subject, text, mend)
