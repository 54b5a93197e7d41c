"""Logs as JSON lines on standard error, free of patient data.

Libraries quote the values that they dislike, and so do exceptions. So of a library's message only its
place is kept, and of an exception only its type and frames, unless they are known to be safe.
"""

import datetime as dt
import json
import logging
import sys
import threading
import traceback
import warnings
from pathlib import Path
from types import TracebackType

from thyrad.errors import InputError

_OURS = ("thyrad", "thyrad_plugins", "thyrad_service", "thyrad_sr")
_SEE_NO_PATIENT = ("celery", "kombu", "uvicorn.error")
_BUILT_IN_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime"}

log = logging.getLogger(__name__)


def set_up(part: str, level: str) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(JsonLines(part))
    threshold = logging.getLevelNamesMapping()[level.upper()]
    logging.basicConfig(handlers=[handler], level=max(threshold, logging.WARNING), force=True)
    for package in _OURS:
        logging.getLogger(package).setLevel(threshold)
    logging.getLogger("pynetdicom").setLevel(logging.CRITICAL)  # the courier says what failed
    warnings.showwarning = _log_warning
    logging.raiseExceptions = False  # a faulty log call would print its arguments
    sys.excepthook = _log_uncaught
    threading.excepthook = lambda hook: log.critical("A thread failed", exc_info=hook.exc_value)


def _log_warning(
    message: object,
    category: type[Warning],
    filename: str,
    lineno: int,
    file: object = None,
    line: object = None,
) -> None:
    log.info("A library gave a %s at %s:%d", category.__name__, Path(filename).name, lineno)


def _log_uncaught(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
    log.critical("This part failed", exc_info=error)


def describe(error: BaseException) -> str:
    """What went wrong, in words that cannot hold a patient's name or id."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return type(error).__name__


class JsonLines(logging.Formatter):
    """Whatever our own code passes as `extra` becomes a field of the line."""

    def __init__(self, part: str) -> None:
        super().__init__()
        self._part = part

    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "time": dt.datetime.fromtimestamp(record.created, dt.UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "part": self._part,
            "pid": record.process,
            "logger": record.name,
        }
        if record.name.partition(".")[0] in _OURS:
            line["event"] = record.getMessage()
            line |= {name: value for name, value in vars(record).items() if name not in _BUILT_IN_FIELDS}
        elif record.name.startswith(_SEE_NO_PATIENT) and "Traceback" not in record.getMessage():
            line["event"] = record.getMessage().strip()
        else:
            line["event"] = f"A message from {record.filename}:{record.lineno} is withheld"
        if record.exc_info and (error := record.exc_info[1]):
            frames = traceback.extract_tb(error.__traceback__)
            line["error"] = describe(error)
            line["frames"] = [f"{Path(f.filename).name}:{f.lineno} {f.name}" for f in frames]
        return json.dumps(line, default=str)
