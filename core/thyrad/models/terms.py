"""Model inputs that come from facts. The name is the definition, so any equation can be typed in.

age                           the number; for a lab, its value in the vocabulary's unit
log1p(tsh)                    the natural logarithm of one more than that
margin=lobulated|irregular    1 if the fact is any of these, else 0
size_mm=5..10                 1 if it is above 5 and at most 10; either end may be left open
trab=high                     a lab against its own reference range: low, normal or high
"""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from thyrad.facts import FIELDS, Facts, Field, Lab
from thyrad.models.file import ModelError

_NAME = re.compile(r"log1p\((?P<logged>\w+)\)|(?P<fact>\w+)(?:=(?P<levels>.+))?")
_BAND = re.compile(r"(\d+(?:\.\d+)?)?\.\.(\d+(?:\.\d+)?)?")

_Test = Callable[[Any], bool | None]  # None where the answer cannot be known


@dataclass(frozen=True)
class Term:
    fact: str
    tests: tuple[_Test, ...] = ()
    logged: bool = False

    def value(self, facts: Facts) -> float | None:
        known = getattr(facts, self.fact)
        if known is None:
            return None
        if not self.tests:
            return math.log1p(_number(known)) if self.logged else _number(known)
        answers = [test(known) for test in self.tests]
        return 1.0 if any(answers) else None if None in answers else 0.0


def is_indicator(name: str) -> bool:
    return "=" in name


def fact_of(name: str) -> str | None:
    """The fact behind an input; None for any other input, such as a radiomic feature."""
    match = _NAME.fullmatch(name)
    fact = match and (match["logged"] or match["fact"])
    return fact if fact in FIELDS else None


def by_fact(names: Sequence[str]) -> dict[str, list[int]]:
    """The positions of the names, with a descriptor's levels together."""
    groups: dict[str, list[int]] = {}
    for position, name in enumerate(names):
        groups.setdefault("".join(name.partition("=")[:2]), []).append(position)
    return groups


def fact_inputs(facts: Facts, names: Iterable[str]) -> dict[str, float]:
    """The values of those names that come from facts, where the facts are known."""
    values = {name: term(name).value(facts) for name in names if fact_of(name)}
    return {name: value for name, value in values.items() if value is not None}


def unknown_facts(facts: Facts, names: Iterable[str]) -> tuple[str, ...]:
    """The facts that these inputs still need."""
    terms = [term(name) for name in names if fact_of(name)]
    return tuple(dict.fromkeys(each.fact for each in terms if each.value(facts) is None))


@lru_cache(maxsize=1024)
def term(name: str) -> Term:
    match, fact = _NAME.fullmatch(name), fact_of(name)
    if match is None or fact is None:
        raise ModelError(f"the input {name!r} names no fact")
    field = FIELDS[fact]
    if match["levels"]:
        return Term(fact, tuple(_test(field, level) for level in match["levels"].split("|")))
    if field.kind not in (float, int, Lab):
        raise ModelError(f"the input {name!r} is not a number; write {fact}= and one of {_levels(field)}")
    return Term(fact, logged=bool(match["logged"]))


def _test(field: Field, level: str) -> _Test:
    if field.several and set(level.split("+")) <= set(field.choices):
        return lambda present: set(level.split("+")) <= present
    if level in field.choices or level in _grades(field):
        return lambda known: str(known) == level
    if field.kind is bool and level in ("yes", "no"):
        return lambda known: bool(known) == (level == "yes")
    if field.kind is Lab and level in ("low", "normal", "high"):
        return lambda lab: _against_range(lab, level)
    if field.kind in (float, int, Lab) and (band := _BAND.fullmatch(level)):
        low, high = float(band[1] or -math.inf), float(band[2] or math.inf)
        if low < high:
            return lambda known: low < _number(known) <= high
    raise ModelError(f"{field.name} has no level {level!r}; use {_levels(field)}")


def _grades(field: Field) -> list[str]:
    if field.kind is not int or field.within is None:
        return []
    return [str(grade) for grade in range(int(field.within[0]), int(field.within[1]) + 1)]


def _levels(field: Field) -> str:
    band = "a band such as 5..10"
    others = {bool: "yes, no", Lab: f"low, normal, high or {band}"}
    return ", ".join((*field.choices, *_grades(field))) or others.get(field.kind, band)


def _number(known: Lab | float) -> float:
    """A result given only as a limit, such as "<0.01", counts as just past that limit."""
    if not isinstance(known, Lab):
        return float(known)
    return math.nextafter(known.value, {"<": 0, ">": math.inf}.get(known.bound, known.value))


def _against_range(lab: Lab, level: str) -> bool | None:
    high = None if lab.high is None else _number(lab) > lab.high
    # An antibody's range is often given by its upper limit alone.
    low = None if lab.low is None and high is None else _number(lab) < (lab.low or 0)
    if level == "normal":
        return False if low else None if high is None else not high
    return high if level == "high" else low
