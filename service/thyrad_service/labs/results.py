"""What an ORU message says of the lab values that thyrad knows (HL7 2.5.1, chapter 7)."""

import datetime as dt
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from thyrad.errors import InputError
from thyrad.facts.labs import ANALYTES, Lab
from thyrad.facts.scalars import NUMBER
from thyrad.facts.text import parse
from thyrad_service.labs.messages import Condition, Fault, Segment
from thyrad_service.settings.labs import LabSettings

_BY_LOINC = {code: name for name, analyte in ANALYTES.items() for code in analyte.loinc}

# Table 0085. A result that is not yet verified is left alone.
_FINAL, _CORRECTED, _WITHDRAWN = ("F", "U", "V", "B", ""), ("C", "A"), ("D", "W", "X")
_CANCELLED_ORDER = ("CA", "CR", "OC")  # table 0119

# Table 0203: identifiers of a person. An account's or a visit's number could equal another patient's id.
_PERSON_ID_TYPES = ("MR", "MRN", "", "PI", "PT", "PN", "PE", "NH", "NI", "JHN")
_LONGEST_ID, _MOST_IDS = 256, 20

_VALUE = re.compile(rf"(?:[<>]=?)?\s*{NUMBER}")
_LIMIT = r"\d*[.,]?\d+"
_RANGE = re.compile(
    rf"(?:(?P<low>{_LIMIT})\s*(?:-|to)\s*(?P<high>{_LIMIT})|<=?\s*(?P<below>{_LIMIT})|>=?\s*(?P<above>{_LIMIT}))"
    r"\D*"
)
_SIGNS = str.maketrans(
    {"\N{LESS-THAN OR EQUAL TO}": "<", "\N{GREATER-THAN OR EQUAL TO}": ">", "\N{EN DASH}": "-"}
)
_LONGEST_VALUE = 100


@dataclass(frozen=True)
class Result:
    patients: tuple[tuple[str, str], ...]  # each id of the one patient, with its issuer as DICOM names it
    order: str
    name: str
    lab: Lab | None  # None withdraws the order's result
    corrects: bool  # it replaces the order's result even if that has another date


@dataclass
class Reading:
    results: list[Result] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)


@dataclass
class _Order:
    patient: Segment
    control: Segment
    request: Segment
    observations: list[Segment] = field(default_factory=list)

    @property
    def number(self) -> str:
        """The filler's, else the placer's."""
        numbers = (segment.text(n) for n in (3, 2) for segment in (self.request, self.control))
        return next(filter(None, numbers), "")


def read_results(segments: Sequence[Segment], settings: LabSettings) -> Reading:
    """One result that cannot be used does not take the others with it."""
    header, reading = segments[0], Reading()
    if header.text(9) != "ORU":
        raise Fault(Condition.NOT_A_RESULT, "only ORU messages are taken")
    if header.text(11) not in ("P", ""):
        raise Fault(Condition.NOT_PRODUCTION, "only production messages are taken: MSH-11 must be P")
    for order in _orders(segments):
        try:
            _read_order(order, settings, reading)
        except Fault as fault:
            reading.faults.append(fault)
    return reading


def _orders(segments: Sequence[Segment]) -> list[_Order]:
    orders: list[_Order] = []
    patient = control = Segment()
    for segment in segments[1:]:
        match segment.name:
            case "MSH":
                raise Fault(Condition.MALFORMED, "send one message in each block")
            case "PID":
                patient, control = segment, Segment()
            case "ORC":
                control = segment
            case "OBR":
                orders.append(_Order(patient, control, segment))
                control = Segment()
            case "OBX":
                if not orders or orders[-1].patient is not patient:
                    orders.append(_Order(patient, control, Segment()))
                orders[-1].observations.append(segment)
    return orders


def _read_order(order: _Order, settings: LabSettings, reading: Reading) -> None:
    if order.number and (order.request.text(25) == "X" or order.control.text(1) in _CANCELLED_ORDER):
        patients = _patients(order.patient, settings.hl7_issuers)
        # Several requests may share a number, so one that names its tests cancels only those.
        named = {_analyte(obx, 3, settings.hl7_codes) for obx in order.observations}
        named = named or {_analyte(order.request, 4, settings.hl7_codes)} - {None} or set(ANALYTES)
        reading.results += [Result(patients, order.number, n, None, True) for n in ANALYTES if n in named]
        return
    for name, obx in _basal(order, settings.hl7_codes):
        status = obx.text(11) or order.request.text(25)
        if status not in (*_FINAL, *_CORRECTED, *_WITHDRAWN):
            continue
        patients, lab = _patients(order.patient, settings.hl7_issuers), None
        try:
            lab = None if status in _WITHDRAWN else _lab(name, obx, _taken(obx, order))
        except InputError as error:  # even so, the value that it corrects is known to be wrong
            reading.faults.append(
                Fault(Condition.UNREADABLE, f"{ANALYTES[name].title} was not used: {error}")
            )
        if lab or status not in _FINAL:
            number = order.number or _time(obx, order)
            reading.results.append(Result(patients, number, name, lab, status not in _FINAL))


def _basal(order: _Order, codes: Mapping[str, str]) -> Iterator[tuple[str, Segment]]:
    """Of a series in one order, as in a stimulation test, only the first sample. Comments are passed over."""
    series: dict[str, list[Segment]] = {}
    for obx in order.observations:
        if name := _analyte(obx, 3, codes):
            series.setdefault(name, []).append(obx)
    for name, found in series.items():
        standing = [obx for obx in found if obx.text(11) in (*_FINAL, *_CORRECTED)] or found
        numeric = [obx for obx in standing if _VALUE.fullmatch(_value(obx))] or standing
        yield name, min(numeric, key=lambda obx: (_time(obx, order), obx.text(11) not in _CORRECTED))


def _analyte(segment: Segment, position: int, codes: Mapping[str, str]) -> str | None:
    for first in (1, 4):  # the identifier, and its alternate
        code, system = segment.text(position, first), segment.text(position, first + 2).upper()
        if code in codes:
            return codes[code]
        if code in _BY_LOINC and system in ("LN", "LOINC", ""):
            return _BY_LOINC[code]
    return None


def _patients(pid: Segment, issuers: Mapping[str, str]) -> tuple[tuple[str, str], ...]:
    """One id for each issuer: the medical record number, if there is a choice."""
    repeats = [
        n
        for n in pid.repeats(3)[:_MOST_IDS]
        if pid.text(3, repeat=n) and pid.text(3, 5, repeat=n) in _PERSON_ID_TYPES
    ]
    by_issuer: dict[str, str] = {}
    for n in sorted(repeats, key=lambda n: _PERSON_ID_TYPES.index(pid.text(3, 5, repeat=n))):
        authority = pid.text(3, 4, repeat=n) or pid.text(3, 4, 2, repeat=n)
        by_issuer.setdefault(issuers.get(authority, authority), pid.text(3, repeat=n))
    if not by_issuer:
        raise Fault(Condition.MISSING, "PID-3 holds no patient id")
    for text in (*by_issuer, *by_issuer.values()):
        _check_legible(text, "PID-3")
    return tuple((patient_id, issuer) for issuer, patient_id in by_issuer.items())


def _check_legible(text: str, position: str) -> None:
    if "\N{REPLACEMENT CHARACTER}" in text:
        raise Fault(Condition.UNREADABLE, f"{position} is not in the character set of MSH-18 or hl7_encoding")
    if len(text) > _LONGEST_ID:
        raise Fault(Condition.UNREADABLE, f"{position} is over {_LONGEST_ID} characters long")


def _time(obx: Segment, order: _Order) -> str:
    """When the sample was drawn."""
    return obx.text(14) or order.request.text(7)


def _taken(obx: Segment, order: _Order) -> dt.date:
    """The laboratory's own calendar day, as a study's date is the scanner's."""
    try:
        return dt.date.fromisoformat(_time(obx, order)[:8])
    except ValueError:
        raise InputError("neither OBX-14 nor OBR-7 gives the day of the sample") from None


def _value(obx: Segment) -> str:
    # Structured numeric: comparator, number, separator, number. The last two make a titre or a range.
    parts = [obx.text(5, n) for n in (1, 2, 3, 4)] if obx.text(2) == "SN" else [obx.text(5)]
    text = " ".join(parts).translate(_SIGNS).strip().removeprefix("=").strip()
    return text if len(text) <= _LONGEST_VALUE and len(obx.repeats(5)) == 1 else ""


def _lab(name: str, obx: Segment, taken: dt.date) -> Lab:
    value, unit = _value(obx), obx.text(6) or obx.text(6, 2)
    if not _VALUE.fullmatch(value):
        raise InputError("OBX-5 is not one number")
    _check_legible(unit, "OBX-6")
    if obx.text(8) in ("<", ">") and value[0] not in "<>":  # table 0078: off the instrument's scale
        value = obx.text(8) + value
    limits = _RANGE.fullmatch(obx.text(7)[:_LONGEST_VALUE].translate(_SIGNS).lstrip("([ "))
    low = limits and (limits["low"] or limits["above"])
    high = limits and (limits["high"] or limits["below"])
    lab = parse(name, f"{value} ({low or ''}-{high or ''}) on {taken}", unit)
    assert isinstance(lab, Lab)
    return lab
