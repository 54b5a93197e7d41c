"""What every object of ours says of its patient, its study and its maker."""

import datetime as dt
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from pydicom.dataset import Dataset
from pydicom.multival import MultiValue

from thyrad import __version__
from thyrad.views import InstanceRef
from thyrad_sr.encoding import Attributes

MANUFACTURER = "thyrad"
MODEL_NAME = "thyrad"

# Type 2 attributes are written empty where the source lacks them; the others are then left out.
_REQUIRED = (
    "PatientName", "PatientID", "PatientBirthDate", "PatientSex", "StudyInstanceUID", "StudyDate",
    "StudyTime", "StudyID", "AccessionNumber", "ReferringPhysicianName",
)  # fmt: skip
_OPTIONAL = ("IssuerOfPatientID", "PatientAge", "StudyDescription")
_ISSUERS = ("IssuerOfPatientIDQualifiersSequence", "IssuerOfAccessionNumberSequence")
_ISSUER_PARTS = ("LocalNamespaceEntityID", "UniversalEntityID", "UniversalEntityIDType")


@dataclass(frozen=True)
class Uids:
    series: str
    instance: str


def is_own(dataset: Dataset) -> bool:
    """Whether thyrad wrote this report or key image. UIDs cannot tell, since a PACS may change them."""
    return (dataset.get("Manufacturer"), dataset.get("ManufacturerModelName")) == (MANUFACTURER, MODEL_NAME)


def patient_and_study(source: Dataset) -> Attributes:
    copied: dict[str, Any] = dict.fromkeys(_REQUIRED, "") | _copy(source, _REQUIRED + _OPTIONAL)
    for keyword in _ISSUERS:
        if items := [parts for item in source.get(keyword) or () if (parts := _copy(item, _ISSUER_PARTS))]:
            copied[keyword] = items
    # Older scanners write dates and times as ACR-NEMA did, and some a sex that DICOM does not define.
    for keyword, separator in (("PatientBirthDate", "."), ("StudyDate", "."), ("StudyTime", ":")):
        copied[keyword] = str(copied[keyword]).replace(separator, "")
    if copied["PatientSex"] not in ("M", "F", "O"):
        copied["PatientSex"] = ""
    return copied


def new_object(source: Dataset, uids: Uids, time: dt.datetime, number: int) -> Attributes:
    local = time.astimezone()  # as the study's own times are
    return {
        **patient_and_study(source),
        "SeriesInstanceUID": uids.series,
        "SOPInstanceUID": uids.instance,
        "InstanceNumber": number,
        "SeriesDate": f"{local:%Y%m%d}",
        "SeriesTime": f"{local:%H%M%S}",
        "ContentDate": f"{local:%Y%m%d}",
        "ContentTime": f"{local:%H%M%S.%f}",
        "Manufacturer": MANUFACTURER,
        "ManufacturerModelName": MODEL_NAME,
        "SoftwareVersions": __version__,
    }


def sop_reference(instance: InstanceRef, frame: int | None = None) -> dict[str, Any]:
    return {
        "ReferencedSOPClassUID": instance.sop_class_uid,
        "ReferencedSOPInstanceUID": instance.sop_instance_uid,
    } | ({"ReferencedFrameNumber": frame} if frame else {})


def _copy(source: Dataset, keywords: Iterable[str]) -> dict[str, Any]:
    return {
        keyword: [str(part) for part in value] if isinstance(value, MultiValue) else str(value)
        for keyword in keywords
        if (value := source.get(keyword))
    }
