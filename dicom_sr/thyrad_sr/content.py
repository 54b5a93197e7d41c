"""The content tree of a Structured Report (PS3.3 C.17.3), as small immutable values."""

import datetime as dt
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, TypeVar

import numpy as np

from thyrad.codes import Code
from thyrad.views import InstanceRef
from thyrad_sr.encoding import PRIVATE_CREATOR, Attributes, code_sequence
from thyrad_sr.header import sop_reference

V = TypeVar("V")

_CONTROL_CHARACTERS = dict.fromkeys([*range(10), *range(11, 32), 127], " ")  # all but the line feed


class Relation(StrEnum):
    CONTAINS = "CONTAINS"
    MODIFIER = "HAS CONCEPT MOD"
    CONTEXT = "HAS OBS CONTEXT"
    PROPERTY = "HAS PROPERTIES"
    INFERRED_FROM = "INFERRED FROM"
    SELECTED_FROM = "SELECTED FROM"


@dataclass(frozen=True)
class Number:
    printed: str
    unit: Code
    exact: float


@dataclass(frozen=True)
class Reference:
    instance: InstanceRef
    frame: int | None = None
    segment: int | None = None


@dataclass(frozen=True)
class Graphic:
    type: str
    points: tuple[tuple[float, ...], ...]
    frame_of_reference_uid: str | None = None


@dataclass(frozen=True)
class Item:
    relation: str
    value_type: str
    concept: Code | None
    value: str | Code | Number | Reference | Graphic | None = None
    children: tuple["Item", ...] = ()
    observed: dt.datetime | None = None
    template: str | None = None
    # What only a program needs, such as the JSON key of a score. It goes in a private attribute.
    aside: Mapping[str, Any] = field(default_factory=dict)

    def named(self, concept: Code) -> list["Item"]:
        return [child for child in self.children if child.concept == concept]

    def values(self, concept: Code, kind: type[V]) -> tuple[V, ...]:
        return tuple(child.value for child in self.named(concept) if isinstance(child.value, kind))

    def first(self, concept: Code, kind: type[V]) -> V | None:
        return next(iter(self.values(concept, kind)), None)

    def words(self, concept: Code) -> str:
        return self.first(concept, str) or ""

    def choice(self, concept: Code, options: Mapping[V, Code]) -> V | None:
        given = self.values(concept, Code)
        return next((option for option, code in options.items() if code in given), None)

    def walk(self) -> Iterator["Item"]:
        yield self
        for child in self.children:
            yield from child.walk()


def container(concept: Code, *children: Item, template: str | None = None, **aside: Any) -> Item:
    return Item(Relation.CONTAINS, "CONTAINER", concept, None, children, template=template, aside=aside)


def text(relation: Relation, concept: Code, value: str, *children: Item, **aside: Any) -> Item:
    value = value.translate(_CONTROL_CHARACTERS).strip() or "-"  # Text Value may not be empty
    return Item(relation, "TEXT", concept, value, children, aside=aside)


def coded(relation: Relation, concept: Code, value: Code, *children: Item, **aside: Any) -> Item:
    return Item(relation, "CODE", concept, value, children, aside=aside)


def numeric(relation: Relation, concept: Code, value: Number, *children: Item, **aside: Any) -> Item:
    return Item(relation, "NUM", concept, value, children, aside=aside)


def number(value: float, unit: Code, digits: int = 4) -> Number:
    rounded = float(f"{value:.{digits}g}")
    return Number(f"{rounded:.9g}", unit, float(value))


def as_printed(item: Item) -> Iterator[str]:
    """All that a reader of the item is told: not the unprinted digits, nor what is set aside."""
    for each in item.walk():
        match each.value:
            case Number(printed, unit):
                value = f"{printed} {unit.value}"
            case Code(code, _, meaning):
                value = f"{code} {meaning}"
            case Graphic(_, points):
                value = np.array(points, "<f4").tobytes().hex()
            case other:
                value = str(other)
        yield f"{each.concept and each.concept.meaning} {len(each.children)} {each.observed} {value}"


def attributes(item: Item) -> Attributes:
    """The item and all below it, ready to encode."""
    found: dict[str, Any] = {"ValueType": item.value_type, **_value_attributes(item)}
    if item.relation:
        found["RelationshipType"] = item.relation
    if item.concept:
        found["ConceptNameCodeSequence"] = code_sequence(item.concept)
    if item.children:
        found["ContentSequence"] = [attributes(child) for child in item.children]
    if item.observed:
        found["ObservationDateTime"] = f"{item.observed:%Y%m%d}"
    if item.template:
        found["ContentTemplateSequence"] = [{"MappingResource": "DCMR", "TemplateIdentifier": item.template}]
    if item.aside:
        found["PrivateCreator"], found["Aside"] = PRIVATE_CREATOR, json.dumps(item.aside, default=float)
    return found


def _value_attributes(item: Item) -> Attributes:
    match item.value:
        case None:
            return {"ContinuityOfContent": "SEPARATE"}
        case str(value):
            return {"UID" if item.value_type == "UIDREF" else "TextValue": value}
        case Code() as code:
            return {"ConceptCodeSequence": code_sequence(code)}
        case Number(printed, unit, exact):
            measured = {"NumericValue": printed, "MeasurementUnitsCodeSequence": code_sequence(unit)}
            precise = {} if float(printed) == exact else {"FloatingPointValue": exact}
            return {"MeasuredValueSequence": [{**measured, **precise}]}
        case Reference(instance, frame, segment):
            chosen = {"ReferencedSegmentNumber": segment} if segment else {}
            return {"ReferencedSOPSequence": [sop_reference(instance, frame) | chosen]}
        case Graphic(graphic_type, points):
            return {"GraphicType": graphic_type, "GraphicData": [axis for point in points for axis in point]}
