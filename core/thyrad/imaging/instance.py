"""One DICOM object: what identifies it, and the way to the rest."""

import dataclasses
import datetime as dt
import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import StrEnum, auto
from functools import cached_property
from pathlib import Path
from typing import IO, Any, Self

import pydicom
from pydicom import uid

from thyrad.errors import InputError
from thyrad.imaging import limits
from thyrad.imaging.elements import Elements, title
from thyrad.imaging.files import PIXEL_DATA, Layout, Location, read_layout
from thyrad.study import Patient
from thyrad.views import InstanceRef

RECORD_FORMAT = 1


class ObjectKind(StrEnum):
    ULTRASOUND = auto()
    PET = auto()
    SEG = auto()
    RTSTRUCT = auto()
    REPORT = auto()
    OTHER = auto()  # of no use to any model


STORAGE_CLASSES: dict[str, ObjectKind] = {
    uid.UltrasoundImageStorage: ObjectKind.ULTRASOUND,
    uid.UltrasoundMultiFrameImageStorage: ObjectKind.ULTRASOUND,
    "1.2.840.10008.5.1.4.1.1.6": ObjectKind.ULTRASOUND,  # retired
    "1.2.840.10008.5.1.4.1.1.3": ObjectKind.ULTRASOUND,  # retired, multi-frame
    # Secondary captures count only when their modality is US.
    uid.SecondaryCaptureImageStorage: ObjectKind.ULTRASOUND,
    uid.MultiFrameGrayscaleByteSecondaryCaptureImageStorage: ObjectKind.ULTRASOUND,
    uid.MultiFrameTrueColorSecondaryCaptureImageStorage: ObjectKind.ULTRASOUND,
    uid.PositronEmissionTomographyImageStorage: ObjectKind.PET,
    uid.LegacyConvertedEnhancedPETImageStorage: ObjectKind.PET,
    uid.EnhancedPETImageStorage: ObjectKind.PET,
    uid.SegmentationStorage: ObjectKind.SEG,
    "1.2.840.10008.5.1.4.1.1.66.7": ObjectKind.SEG,  # label map
    uid.RTStructureSetStorage: ObjectKind.RTSTRUCT,
    uid.BasicTextSRStorage: ObjectKind.REPORT,
    uid.EnhancedSRStorage: ObjectKind.REPORT,
    uid.ComprehensiveSRStorage: ObjectKind.REPORT,
    uid.Comprehensive3DSRStorage: ObjectKind.REPORT,
}
_WITH_PIXELS = (ObjectKind.ULTRASOUND, ObjectKind.PET, ObjectKind.SEG)
_UIDS = {
    "sop_class_uid": "SOPClassUID",
    "sop_instance_uid": "SOPInstanceUID",
    "series_uid": "SeriesInstanceUID",
    "study_uid": "StudyInstanceUID",
}


@dataclass(frozen=True, kw_only=True)
class Instance:
    location: Location = field(repr=False)
    sop_class_uid: str
    sop_instance_uid: str
    series_uid: str
    study_uid: str
    modality: str
    patient: Patient
    birth_date: dt.date | None = field(repr=False)
    study_date: dt.date | None
    accession: str = field(repr=False)
    manufacturer: str
    model: str
    frame_of_reference_uid: str
    position: tuple[float, ...]  # Image Position (Patient), or empty
    frames: int

    @classmethod
    def read(cls, path: Path | str) -> Self:
        """Index a file. One that is truncated, damaged or past a limit raises `InputError`."""
        return cls.at(Location(Path(path)))

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return cls.at(Location(data=data))

    @classmethod
    def at(cls, location: Location) -> Self:
        # Once an object is indexed, an OSError is the disk's fault and not the sender's, and is left to rise.
        try:
            with location.open() as (file, size):
                header = read_layout(file, size).elements
        except OSError as error:
            raise InputError(f"the file cannot be read: {error.strerror}") from error
        uids = {name: header.text(keyword) for name, keyword in _UIDS.items()}
        if missing := [title(_UIDS[name]) for name, value in uids.items() if not value]:
            raise InputError(f"the object is truncated or incomplete: it has no {', '.join(missing)}")
        instance = cls(
            location=location,
            **uids,
            modality=header.text("Modality"),
            patient=Patient(*map(header.text, ("PatientID", "IssuerOfPatientID", "PatientName"))),
            birth_date=header.date("PatientBirthDate"),
            study_date=header.date("StudyDate"),
            accession=header.text("AccessionNumber"),
            manufacturer=header.text("Manufacturer"),
            model=header.text("ManufacturerModelName"),
            frame_of_reference_uid=header.text("FrameOfReferenceUID"),
            position=header.numbers("ImagePositionPatient"),
            frames=max(header.integer("NumberOfFrames"), 1),
        )
        if instance.kind in _WITH_PIXELS and PIXEL_DATA not in header:
            raise InputError(f"the object is truncated or incomplete: it has no {title('PixelData')}")
        limits.check(instance.frames, limits.MAX_FRAMES, "frames")
        return instance

    def record(self) -> dict[str, Any]:
        """What `from_record` needs, as JSON types. It names the patient."""
        return {
            **self._fields(without="location"),
            "format": RECORD_FORMAT,
            "patient": [self.patient.id, self.patient.issuer, self.patient.name],
            "birth_date": self.birth_date and self.birth_date.isoformat(),
            "study_date": self.study_date and self.study_date.isoformat(),
            "position": list(self.position),
        }

    @classmethod
    def from_record(cls, record: Mapping[str, Any], path: Path) -> Self:
        """The instance that gave this record, now kept at `path`. The file is not opened."""
        values: dict[str, Any] = dict(
            record, patient=Patient(*record["patient"]), position=tuple(record["position"])
        )
        del values["format"]
        for name in ("birth_date", "study_date"):
            values[name] = values[name] and dt.date.fromisoformat(values[name])
        return cls(location=Location(path), **values)

    def __getstate__(self) -> dict[str, Any]:
        """Another process reads the header again, which is quicker than sending it."""
        return self._fields()

    def _fields(self, without: str = "") -> dict[str, Any]:
        return {f.name: getattr(self, f.name) for f in dataclasses.fields(self) if f.name != without}

    @property
    def name(self) -> str:
        return str(self.location)

    @property
    def kind(self) -> ObjectKind:
        if self.sop_class_uid.startswith(uid.SecondaryCaptureImageStorage) and self.modality != "US":
            return ObjectKind.OTHER
        return STORAGE_CLASSES.get(self.sop_class_uid, ObjectKind.OTHER)

    @property
    def ref(self) -> InstanceRef:
        return InstanceRef(self.series_uid, self.sop_class_uid, self.sop_instance_uid)

    @cached_property
    def layout(self) -> Layout:
        with self.location.open() as (file, size):
            return read_layout(file, size)

    @property
    def elements(self) -> Elements:
        return self.layout.elements

    @cached_property
    def header(self) -> pydicom.Dataset:
        """Everything but the pixels."""
        return self.dataset(pixels=False)

    def dataset(self, *, pixels: bool = True) -> pydicom.Dataset:
        with self.open() as file:
            try:
                return pydicom.dcmread(file, stop_before_pixels=not pixels, force=True)
            except Exception as error:  # noqa: BLE001 (pydicom raises a dozen kinds on damaged input)
                raise InputError(f"the file is damaged ({type(error).__name__})") from None

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with self.location.open() as (file, _):
            yield file

    @contextmanager
    def open_pixels(self) -> Iterator[IO[bytes]]:
        """The stream into which the layout's offsets point."""
        if self.layout.inflated is not None:
            yield io.BytesIO(self.layout.inflated)
        else:
            with self.open() as file:
                yield file

    def identity_conflict(self, other: "Instance") -> str | None:
        """The attribute by which two objects name different patients. An empty one contradicts nothing."""
        ours, theirs = self.patient, other.patient
        for name, a, b in (
            ("Patient ID", ours.id, theirs.id),
            ("Issuer of Patient ID", ours.issuer, theirs.issuer),
            ("Patient's Birth Date", self.birth_date, other.birth_date),
        ):
            if a and b and a != b:
                return name
        if ours.name == theirs.name:
            return None
        spellings = _spellings(ours.name), _spellings(theirs.name)
        return "Patient's Name" if all(spellings) and not set.intersection(*spellings) else None


def _spellings(name: str) -> set[str]:
    """The family and given name in each script that a Person Name holds (PS3.5 6.2.1)."""
    short = ("".join(group.split("^")[:2]).casefold() for group in name.split("="))
    return {"".join(filter(str.isalnum, spelling)) for spelling in short} - {""}
