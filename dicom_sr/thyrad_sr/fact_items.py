"""Single facts as content items, and back: by a standard code where one is known, else by our own."""

import dataclasses
import datetime as dt
import re
from collections.abc import Iterator
from enum import StrEnum
from typing import cast

from thyrad.codes import NO_UNITS, PRIVATE_SCHEME, Code, private, ucum
from thyrad.errors import InputError
from thyrad.facts import ANALYTES, FIELDS, Fact, Facts, Lab, Source, Value
from thyrad.facts import vocabulary as v
from thyrad.facts.text import parse, spell
from thyrad_sr import concepts as c
from thyrad_sr.content import Item, Number, Relation, coded, container, number, numeric, text

SOURCES = {
    Source.READER: private("from_reader", "Facts entered by a reader"),
    Source.LABORATORY: private("from_laboratory", "Facts from the laboratory"),
    Source.REPORT: private("from_report", "Facts from another report"),
    Source.HEADER: private("from_header", "Facts from the image or segment headers"),
    Source.MEASURED: private("from_image", "Facts measured by thyrad"),
}

PRIVATE_CONCEPTS = {name: private(name, field.title) for name, field in FIELDS.items()}
STANDARD_CONCEPTS = {
    "echogenicity": Code("110849", "DCM", "Echogenicity"),
    "shape": Code("300842002", "SCT", "Shape"),
    "margin": Code("111037", "DCM", "Margins"),
    "posterior_features": Code("111366", "DCM", "Posterior acoustic features"),
    "vascularity": Code("111372", "DCM", "Vascularity"),
    "age": Code("121033", "DCM", "Subject Age"),
    "sex": Code("121032", "DCM", "Subject Sex"),
} | {name: Code(analyte.loinc[0], "LN", analyte.title) for name, analyte in ANALYTES.items()}
NAMES: dict[Code | None, str] = {
    **{concept: name for table in (PRIVATE_CONCEPTS, STANDARD_CONCEPTS) for name, concept in table.items()},
    **{Code(loinc, "LN", ""): name for name, analyte in ANALYTES.items() for loinc in analyte.loinc},
    Code("111360", "DCM", "Echo pattern"): "echogenicity",
    Code("107644003", "SCT", "Shape finding"): "shape",
}

# Members of different enums can be equal ("none"), so these are pairs and not a mapping.
STANDARD_VALUES: tuple[tuple[StrEnum | bool, Code], ...] = (
    (True, c.YES),
    (False, c.NO),
    (v.Echogenicity.ANECHOIC, Code("111361", "DCM", "Anechoic")),
    (v.Echogenicity.HYPERECHOIC, Code("111362", "DCM", "Hyperechoic")),
    (v.Echogenicity.HYPOECHOIC, Code("111364", "DCM", "Hypoechoic")),
    (v.Echogenicity.ISOECHOIC, Code("111365", "DCM", "Isoechoic")),
    (v.Margin.SMOOTH, Code("82280004", "SCT", "Smooth")),
    (v.Margin.ILL_DEFINED, Code("129741003", "SCT", "Indistinct lesion")),
    (v.Margin.LOBULATED, Code("112135", "DCM", "Lobulated")),
    (v.Margin.IRREGULAR, Code("49608001", "SCT", "Irregular")),
    (v.Focus.MACROCALCIFICATION, Code("111345", "DCM", "Macrocalcifications")),
    (v.Focus.RIM, Code("129751002", "SCT", "Eggshell calcification")),
    (v.Focus.PUNCTATE, Code("129755006", "SCT", "Punctate calcification")),
    (v.Posterior.NONE, Code("111367", "DCM", "No posterior acoustic features")),
    (v.Posterior.ENHANCEMENT, Code("111368", "DCM", "Posterior enhancement")),
    (v.Posterior.SHADOWING, Code("111369", "DCM", "Posterior shadowing")),
    (v.Vascularity.NONE, Code("111373", "DCM", "Vascularity not present")),
    (v.Sex.FEMALE, Code("F", "DCM", "Female")),
    (v.Sex.MALE, Code("M", "DCM", "Male")),
    *c.SITES.items(),
)

_LOWER_LIMIT = Code("385524004", "SCT", "Normal Range Lower Limit")
_UPPER_LIMIT = Code("371933006", "SCT", "Normal Range Upper Limit")
_BOUND = private("bound", "The assay gave only a limit")

# UCUM units that `parse` does not know, as one that it does and the factor to it.
_UNITS = {
    "1": ("", 1), "{ratio}": ("", 1), "a": ("years", 1), "mo": ("years", 1 / 12), "wk": ("years", 7 / 365.25),
    "d": ("years", 1 / 365.25), "m": ("mm", 1000), "um": ("mm", 0.001), "Pa": ("kPa", 0.001),
}  # fmt: skip
_OHIF_UNIT = re.compile(r"\[arb'U\]\{([cm]m) US Region\}")  # a length by the scanner's calibration


def fact_containers(facts: Facts) -> Iterator[Item]:
    """One container for each source."""
    entries = [facts.entries[name] for name in FIELDS if name in facts.entries]
    for source, concept in SOURCES.items():
        if items := [item for fact in entries if fact.source is source for item in fact_items(fact)]:
            yield container(concept, *items)


def read_facts(group: Item, nodule_id: str) -> Iterator[Fact]:
    """The facts that `fact_containers` put in one of our own groups."""
    for source, concept in SOURCES.items():
        items = [item for holder in group.named(concept) for item in holder.children]
        for name in dict.fromkeys(NAMES[item.concept] for item in items if item.concept in NAMES):
            named = [item for item in items if NAMES.get(item.concept) == name]
            value = agreed(name, [read_value(name, item) for item in named])
            time = dt.datetime.fromisoformat(named[0].aside["time"]) if "time" in named[0].aside else None
            yield Fact(name, value, source, None if FIELDS[name].patient else nodule_id, time)


def read_value(name: str, item: Item) -> Value:
    """The item's value as the fact `name`, in that fact's unit. Raises InputError if it cannot be one."""
    match item.value:
        case Number() as amount if name in ANALYTES:
            return _read_lab(name, amount, item)
        case Number() as amount:
            return read_number(name, amount)
        case Code() as code:
            known = (spell(name, value) for value, standard in STANDARD_VALUES if standard == code)
            return parse(name, next(known, code.value if code.scheme == PRIVATE_SCHEME else code.meaning))
        case str(words):
            return parse(name, words)
    raise InputError("it has no value")


def read_number(name: str, amount: Number) -> Value:
    given = _OHIF_UNIT.sub(r"\1", amount.unit.value)
    unit, factor = _UNITS.get(given, (given, 1))
    if not unit and FIELDS[name].unit and name not in ANALYTES:
        raise InputError(f"{amount.printed} has no unit")  # dcmjs writes pixels so
    return parse(name, f"{amount.exact * factor:.10g}", unit)


def agreed(name: str, values: list[Value]) -> Value:
    """What several items say of one fact. Raises InputError if they contradict each other."""
    spelled = list(dict.fromkeys(spell(name, value) for value in values))
    if FIELDS[name].several:
        return parse(name, "+".join(spelled))
    if len(spelled) > 1:
        raise InputError(f"it is given as both {spelled[0]} and {spelled[1]}")
    return values[0]


def fact_items(fact: Fact) -> Iterator[Item]:
    concept = STANDARD_CONCEPTS.get(fact.name, PRIVATE_CONCEPTS[fact.name])
    aside = {"time": fact.time.isoformat()} if fact.time else {}
    unit = FIELDS[fact.name].unit
    match fact.value:
        case Lab() as lab:
            yield dataclasses.replace(
                _lab_item(concept, lab, ucum(unit.replace("IU", "[IU]"), unit)), aside=aside
            )
        case frozenset() as foci:
            yield from (coded(Relation.CONTAINS, concept, _code(focus), **aside) for focus in sorted(foci))
        case StrEnum() | bool() as choice:
            yield coded(Relation.CONTAINS, concept, _code(choice), **aside)
        case amount:
            ucum_unit = c.YEARS if unit == "years" else ucum(unit) if unit else NO_UNITS
            yield numeric(Relation.CONTAINS, concept, number(amount, ucum_unit, digits=6), **aside)


def _code(value: StrEnum | bool) -> Code:
    for known, code in STANDARD_VALUES:
        if known is value:
            return code
    assert isinstance(value, StrEnum)
    words = value.name.replace("_", " ").capitalize()
    return private(value.value, words if value.name.lower() == value else f"{value}, {words.lower()}")


def _lab_item(concept: Code, lab: Lab, unit: Code) -> Item:
    limits = {_LOWER_LIMIT: lab.low, _UPPER_LIMIT: lab.high}
    details = [
        numeric(Relation.PROPERTY, kind, number(at, unit)) for kind, at in limits.items() if at is not None
    ]
    details += [text(Relation.MODIFIER, _BOUND, lab.bound)] if lab.bound else []
    item = numeric(Relation.CONTAINS, concept, number(lab.value, unit), *details)
    return dataclasses.replace(
        item, observed=dt.datetime.combine(lab.taken, dt.time()) if lab.taken else None
    )


def _read_lab(name: str, amount: Number, item: Item) -> Lab:
    def converted(given: Number) -> float:
        return cast(Lab, read_number(name, given)).value

    limits = (item.first(concept, Number) for concept in (_LOWER_LIMIT, _UPPER_LIMIT))
    low, high = (converted(limit) if limit else None for limit in limits)
    bound = item.words(_BOUND) if item.words(_BOUND) in ("<", ">") else ""
    return Lab(converted(amount), low, high, item.observed.date() if item.observed else None, bound)
