"""The facts that someone else's content items state: descriptors, labs, sizes and stiffness."""

import datetime as dt
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from statistics import fmean
from typing import Any

from thyrad.codes import Code, ucum
from thyrad.errors import InputError
from thyrad.facts import FIELDS, Lab, Value
from thyrad_sr import concepts as c
from thyrad_sr.content import Item, Number, Relation, number, numeric
from thyrad_sr.fact_items import NAMES, agreed, read_value
from thyrad_sr.shapes import shapes

SIZES: dict[Code | None, str] = {
    c.LONG_AXIS: "size_mm",
    Code("81827009", "SCT", "Diameter"): "size_mm",
    Code("410668003", "SCT", "Length"): "length_mm",
    c.WIDTH: "width_mm",
    c.HEIGHT: "depth_mm",
    Code("131197000", "SCT", "Depth"): "depth_mm",
    c.VOLUME: "volume_ml",
    Code("121221", "DCM", "Volume of ellipsoid"): "volume_ml",
}
_ELASTICITY = Code("110830", "DCM", "Elasticity")
_SHEAR_WAVE_SPEED = Code("130611", "DCM", "Shear Wave Speed")
_STIFFNESS = {None: "emean_kpa", c.MEAN: "emean_kpa", c.MAXIMUM: "emax_kpa", c.MINIMUM: "emin_kpa"}
_M_S = {"m/s": 1, "cm/s": 0.01}

# How repeated measurements of one nodule add up. Any other fact must say the same each time.
_REPEATED: dict[str, Callable[[list[Any]], Value]] = {
    **dict.fromkeys([*SIZES.values(), "emax_kpa"], max),
    "emean_kpa": fmean,
    "emin_kpa": min,
}


def stated(items: list[Item], *, patient: bool) -> tuple[dict[str, Value], list[str]]:
    """The facts about the patient, or else about one nodule, and why any others could not be used."""
    named = defaultdict(list)
    for name, item in [*_coded(items), *_sizes(items), *_stiffness(items)]:
        if FIELDS[name].patient == patient and item.value is not None:
            named[name].append(item)
    facts, problems = {}, []
    for name, given in named.items():
        try:
            values = _latest([read_value(name, item) for item in given])
            facts[name] = _REPEATED[name](values) if name in _REPEATED else agreed(name, values)
        except InputError as error:
            title = FIELDS[name].title
            problems.append(str(error) if str(error).startswith(title) else f"{title}: {error}")
    return facts, problems


def _coded(items: list[Item]) -> Iterator[tuple[str, Item]]:
    return ((NAMES[item.concept], item) for item in items if item.concept in NAMES)


def _sizes(items: list[Item]) -> Iterator[tuple[str, Item]]:
    """Not those that a drawing tool worked out from its own outline: that is one plane, and we measure it."""
    for item in items:
        largest = item.first(c.DERIVATION, Code) in (None, c.MAXIMUM)
        if item.concept in SIZES and largest and not any(shapes([item], tool="")):
            yield SIZES[item.concept], item


def _stiffness(items: list[Item]) -> Iterator[tuple[str, Item]]:
    moduli = [item for item in items if item.concept == _ELASTICITY]
    for item in moduli or [item for item in items if item.concept == _SHEAR_WAVE_SPEED]:
        statistics: Iterable[tuple[Code | None, Item]] = [
            (item.first(c.DERIVATION, Code), item),
            *((child.concept, child) for child in item.children if child.concept in (c.MINIMUM, c.MAXIMUM)),
        ]
        for statistic, holder in statistics:
            if statistic in _STIFFNESS:
                yield _STIFFNESS[statistic], holder if moduli else _as_modulus(holder)


def _as_modulus(item: Item) -> Item:
    """Young's modulus is three times the density, 1,000 kg/m3, times the square of the speed."""
    if not isinstance(speed := item.value, Number) or speed.unit.value not in _M_S:
        return item
    m_s = speed.exact * _M_S[speed.unit.value]
    return numeric(Relation.CONTAINS, _ELASTICITY, number(3 * m_s * m_s, ucum("kPa")))


def _latest(values: list[Value]) -> list[Value]:
    def taken(value: Value) -> dt.date:
        return value.taken if isinstance(value, Lab) and value.taken else dt.date.min

    last = max(map(taken, values))
    return [value for value in values if taken(value) == last]
