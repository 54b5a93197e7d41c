"""Anyone's Structured Report as a content tree. An item without a usable value is kept, without one."""

import datetime as dt
import json
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from pydicom.dataset import Dataset
from pydicom.errors import BytesLengthException
from pydicom.valuerep import DT

from thyrad.codes import NO_UNITS, Code
from thyrad.errors import InputError, LimitError
from thyrad.imaging.limits import MAX_SR_DEPTH
from thyrad.views import InstanceRef
from thyrad_sr.content import Graphic, Item, Number, Reference
from thyrad_sr.encoding import PRIVATE_CREATOR, PRIVATE_GROUP

MAX_ITEMS = 50_000

# pydicom decodes an element when it is first read, and these are the ways in which that fails.
_DAMAGE = (
    AssertionError, AttributeError, BytesLengthException, EOFError, LookupError, NotImplementedError,
    OSError, OverflowError, TypeError, ValueError, struct.error,
)  # fmt: skip
_TOO_DEEP = f"the report is nested more than {MAX_SR_DEPTH} levels deep"


def parse(report: Dataset) -> Item:
    if report.get("ValueType") != "CONTAINER":
        raise InputError("the object holds no Structured Report content")
    return _Parser(report).item(report, depth=0, observed=None)


@contextmanager
def refusing_damage() -> Iterator[None]:
    """The boundary round all reading of a report: whatever is wrong with it becomes an InputError."""
    try:
        yield
    except InputError:
        raise
    except RecursionError:
        raise LimitError(_TOO_DEEP) from None
    except _DAMAGE as error:
        raise InputError(f"the report's content is damaged ({type(error).__name__})") from error


def moment(value: object) -> dt.datetime | None:
    """A DICOM date and time, in local time; None if it is empty or malformed."""
    try:
        parsed = DT(str(value or ""))
        return dt.datetime.fromtimestamp(parsed.timestamp()) if parsed else None
    except (ValueError, OverflowError, OSError):
        return None


def listed(report: Dataset, keyword: str) -> Iterator[InstanceRef]:
    """The instances in a sequence of studies, series and instances, such as the evidence."""
    for study in report.get(keyword) or ():
        for series in study.get("ReferencedSeriesSequence") or ():
            for instance in series.get("ReferencedSOPSequence") or ():
                yield _instance(instance, series.get("SeriesInstanceUID", ""))


def _instance(item: Dataset, series_uid: str) -> InstanceRef:
    uids = series_uid, item.get("ReferencedSOPClassUID", ""), item.get("ReferencedSOPInstanceUID", "")
    return InstanceRef(*map(str, uids))


class _Parser:
    def __init__(self, report: Dataset) -> None:
        self.report = report
        self.items = 0
        evidence = listed(report, "CurrentRequestedProcedureEvidenceSequence")
        self.evidence = {instance.sop_instance_uid: instance for instance in evidence}

    def item(self, dataset: Dataset, depth: int, observed: dt.datetime | None) -> Item:
        if depth > MAX_SR_DEPTH:
            raise LimitError(_TOO_DEEP)
        children = dataset.get("ContentSequence") or ()
        self.items += len(children)
        if self.items > MAX_ITEMS:
            raise LimitError(f"the report has more than {MAX_ITEMS:,} content items")
        if "ObservationDateTime" in dataset:
            observed = moment(dataset.ObservationDateTime)
        target = self._target(dataset)
        return Item(
            relation=str(dataset.get("RelationshipType", "")),
            value_type=str(target.get("ValueType", "")),
            concept=_code(target, "ConceptNameCodeSequence"),
            value=self._value(target),
            children=tuple(self.item(child, depth + 1, observed) for child in children),
            observed=observed,
            aside=_aside(dataset),
        )

    def _target(self, dataset: Dataset) -> Dataset:
        """The image that an item names by its position in the tree (PS3.3 C.17.3.4), or else the item."""
        if "ReferencedContentItemIdentifier" not in dataset:
            return dataset
        target = self.report
        for position in np.atleast_1d(dataset.ReferencedContentItemIdentifier)[1:]:
            target = target.ContentSequence[position - 1]
        return target if target.get("ValueType") == "IMAGE" else dataset

    def _value(self, dataset: Dataset) -> str | Code | Number | Reference | Graphic | None:
        match dataset.get("ValueType"):
            case "TEXT":
                return str(dataset.get("TextValue") or "")
            case "UIDREF":
                return str(dataset.get("UID") or "")
            case "CODE":
                return _code(dataset, "ConceptCodeSequence")
            case "NUM" if measured := dataset.get("MeasuredValueSequence"):
                return _number(measured[0])
            case "IMAGE" | "COMPOSITE" if references := dataset.get("ReferencedSOPSequence"):
                return self._reference(references[0])
            case "SCOORD" | "SCOORD3D":
                return _graphic(dataset)
        return None

    def _reference(self, item: Dataset) -> Reference:
        instance = _instance(item, "")
        frame, segment = (
            int(np.atleast_1d(item.get(keyword) or 0)[0]) or None
            for keyword in ("ReferencedFrameNumber", "ReferencedSegmentNumber")
        )
        return Reference(self.evidence.get(instance.sop_instance_uid, instance), frame, segment)


def _code(dataset: Dataset, keyword: str) -> Code | None:
    if not (items := dataset.get(keyword)):
        return None
    item = items[0]
    value = str(item.get("CodeValue") or item.get("LongCodeValue") or item.get("URNCodeValue") or "")
    scheme = str(item.get("CodingSchemeDesignator") or "")
    if scheme in ("SRT", "SNM3"):  # SNOMED's retired identifiers, which dcmjs and scanners still write
        from pydicom.sr._snomed_dict import mapping

        if value in mapping["SRT"]:
            value, scheme = mapping["SRT"][value], "SCT"
    return Code(value, scheme, str(item.get("CodeMeaning") or "")[:64])


def _number(measured: Dataset) -> Number | None:
    printed = measured.get("NumericValue")
    exact = measured.get("FloatingPointValue", printed)
    if not isinstance(exact, float):
        return None
    return Number(str(printed), _code(measured, "MeasurementUnitsCodeSequence") or NO_UNITS, float(exact))


def _graphic(dataset: Dataset) -> Graphic | None:
    axes = 3 if dataset.ValueType == "SCOORD3D" else 2
    data = dataset.get("GraphicData") or []
    # Past 64 kB, Explicit VR can only hold the points as UN (PS3.5 6.2.2).
    values = np.frombuffer(data, "<f4") if isinstance(data, bytes) else np.array(data, float, ndmin=1)
    if not values.size or values.size % axes or not np.isfinite(values).all():
        return None
    points = tuple(map(tuple, values.reshape(-1, axes).tolist()))
    frame_of_reference_uid = str(dataset.get("ReferencedFrameOfReferenceUID") or "")
    return Graphic(str(dataset.get("GraphicType", "")), points, frame_of_reference_uid or None)


def _aside(dataset: Dataset) -> dict[str, Any]:
    if (PRIVATE_GROUP, 0x10) not in dataset or PRIVATE_CREATOR not in dataset.private_creators(PRIVATE_GROUP):
        return {}
    # After a transfer in Implicit VR it is bytes, which `loads` takes as well.
    return dict(json.loads(dataset.get_private_item(PRIVATE_GROUP, 0x01, PRIVATE_CREATOR).value))
