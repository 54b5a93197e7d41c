"""Taking one object in: when `receive` returns, it will survive a crash."""

import errno
import io
import logging
from collections.abc import Iterable
from dataclasses import astuple, dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import Any

import pydicom

from thyrad.errors import InputError, LimitError
from thyrad.imaging import Instance, ObjectKind, limits
from thyrad.study import Patient
from thyrad_service.logs import describe
from thyrad_service.store.spool import Incoming, Spool, once_whole
from thyrad_sr import MANUFACTURER, MODEL_NAME

LONGEST_TEXT = 256  # DICOM allows a UID or an id 64, and a name 194; an index can hold 2 kB
_SALVAGED_BYTES = 1 << 20

log = logging.getLogger(__name__)


class Status(IntEnum):
    """PS3.4 B.2.3 and PS3.7 annex C."""

    SUCCESS = 0x0000
    UNRECOGNISED_OPERATION = 0x0211
    OUT_OF_RESOURCES = 0xA700
    CANNOT_UNDERSTAND = 0xC000


class Refused(InputError):
    def __init__(self, status: Status, reason: str) -> None:
        super().__init__(reason)
        self.status = status


@dataclass(frozen=True, kw_only=True)
class Arrival:
    path: Path  # in the inbox
    sender: str
    study_uid: str
    series_uid: str
    sop_class_uid: str
    sop_instance_uid: str
    patient: Patient
    record: dict[str, Any] = field(repr=False)
    kind: ObjectKind | None  # None if it is damaged
    wanted: bool = True  # False for what no model can use, and for our own output


def receive(spool: Spool, chunks: Iterable[bytes], sender: str) -> Arrival:
    """Write a Part 10 file to the inbox, unless it turns out not to be wanted."""
    try:
        with Incoming(spool) as incoming:
            for chunk in chunks:
                incoming.write(chunk)
                limits.check(incoming.size_bytes, limits.MAX_OBJECT_BYTES, "bytes in one object")
            arrival = examine(incoming.path, sender)
            if arrival.wanted:
                incoming.commit()
            return arrival
    except Refused:
        raise
    except LimitError as error:
        raise Refused(Status.CANNOT_UNDERSTAND, str(error)) from None
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        cause = "the disk is full" if full else f"the object cannot be stored: {describe(error)}"
        raise Refused(Status.OUT_OF_RESOURCES, cause) from None


def examine(path: Path, sender: str) -> Arrival:
    try:
        instance = Instance.read(path)
    except InputError as error:
        arrival = _salvage(path, sender, str(error))
    else:
        is_own = (instance.manufacturer, instance.model) == (MANUFACTURER, MODEL_NAME)
        arrival = Arrival(
            path=once_whole(path),
            sender=sender,
            study_uid=instance.study_uid,
            series_uid=instance.series_uid,
            sop_class_uid=instance.sop_class_uid,
            sop_instance_uid=instance.sop_instance_uid,
            patient=instance.patient,
            record=instance.record(),
            kind=instance.kind,
            wanted=instance.kind is not ObjectKind.OTHER and not is_own,
        )
    keys = (arrival.study_uid, arrival.sop_instance_uid, *astuple(arrival.patient))
    if max(map(len, (*keys, arrival.record.get("accession", "")))) > LONGEST_TEXT:
        raise Refused(Status.CANNOT_UNDERSTAND, f"a UID, id or name is over {LONGEST_TEXT} characters long")
    return arrival


def _salvage(path: Path, sender: str, damage: str) -> Arrival:
    """A damaged object that names its study is kept, so that the study can say what is wrong."""
    keywords = (
        "StudyInstanceUID", "SeriesInstanceUID", "SOPClassUID", "SOPInstanceUID", "AccessionNumber",
        "PatientID", "IssuerOfPatientID", "PatientName",
    )  # fmt: skip
    with path.open("rb") as file:
        start = io.BytesIO(file.read(_SALVAGED_BYTES))
    try:
        header = pydicom.filereader.read_partial(start, lambda tag, *_: tag.group > 0x20, force=True)
        study, series, sop_class, sop, accession, *patient = (str(header.get(k) or "") for k in keywords)
    except Exception:  # noqa: BLE001 (pydicom raises a dozen kinds on damaged input)
        study = ""
    if not study:
        raise Refused(Status.CANNOT_UNDERSTAND, damage)
    return Arrival(
        path=once_whole(path),
        sender=sender,
        study_uid=study,
        series_uid=series,
        sop_class_uid=sop_class,
        sop_instance_uid=sop,
        patient=Patient(*patient),
        record={"damage": damage, "accession": accession},
        kind=None,
    )
