"""Facts to and from text. `parse` reads what people type, and whatever `spell` wrote."""

import functools
import math
import re
import unicodedata
from collections.abc import Mapping
from enum import StrEnum

from thyrad.errors import InputError
from thyrad.facts import scalars
from thyrad.facts import vocabulary as v
from thyrad.facts.fields import FIELDS, Field
from thyrad.facts.labs import ANALYTES, Lab
from thyrad.facts.record import Value
from thyrad.facts.scalars import NUMBER, keyword

_ROMAN = ("0", "i", "ii", "iii", "iv", "v", "vi")

_YES_NO = {
    **dict.fromkeys(("yes", "y", "true", "1", "present"), True),
    **dict.fromkeys(("no", "n", "false", "0", "absent", "none"), False),
}

# The guidelines' and papers' own wording for a value.
_SYNONYMS: tuple[tuple[StrEnum, str], ...] = (
    (v.Composition.CYSTIC, "cyst, almost completely cystic, cystic or almost completely cystic"),
    (v.Composition.MIXED, "mixed cystic and solid, mixed solid and cystic"),
    (v.Composition.SOLID, "almost completely solid, solid or almost completely solid"),
    (v.Composition.UNDETERMINED, "cannot be determined"),
    (v.Echogenicity.VERY_HYPOECHOIC, "markedly hypoechoic"),
    (v.Echogenicity.UNDETERMINED, "cannot be determined"),
    (v.Margin.EXTRATHYROIDAL_EXTENSION, "ete, extension"),
    (v.Margin.UNDETERMINED, "cannot be determined"),
    (v.Focus.NONE, "absent, no, none or large comet tail artifacts"),
    (v.Focus.COMET_TAIL, "large comet tail, large comet tail artifacts, comet tail artifacts"),
    (v.Focus.RIM, "peripheral, peripheral calcification, rim calcification, peripheral rim calcification"),
    (v.Focus.PUNCTATE, "punctate foci, punctate echogenic foci, microcalcification"),
    (v.Site.LEFT, "l, lt, left lobe"),
    (v.Site.RIGHT, "r, rt, right lobe"),
    (v.Pole.MID, "middle"),
    (v.Halo.ABSENT, "none, no"),
    (v.Texture.HETEROGENEOUS, "inhomogeneous"),
    (v.EnhancementPeak.HYPO, "hypoenhancement"),
    (v.EnhancementPeak.ISO, "isoenhancement"),
    (v.EnhancementPeak.HYPER, "hyperenhancement"),
    (v.Scintigraphy.NOT_HOT, "cold"),
    (v.Cytology.NONE, "no"),
    *(
        (category, f"{n}, bethesda {n}, bethesda {category}, {category.name}")
        for n, category in enumerate(v.Cytology)
        if n
    ),
    (v.Sex.FEMALE, "f, woman"),
    (v.Sex.MALE, "m, man"),
    (v.Sex.OTHER, "o"),
)

# By a fact's own unit, the others that it may be given in.
_UNITS: dict[str, Mapping[str, float]] = {
    "mm": {"mm": 1, "cm": 10},
    "mL": {"ml": 1, "cc": 1, "cm3": 1, "mm3": 0.001},
    "kPa": {"kpa": 1},
    "years": dict.fromkeys(("years", "year", "yrs", "yr", "y"), 1),
    "": {},
}

_QUANTITY = re.compile(rf"(?P<number>{NUMBER})\s*(?P<unit>[^\W\d]\S*)?")
_LAB = re.compile(
    rf"(?P<bound>[<>]?)=?\s*(?P<number>{NUMBER})\s*(?P<unit>[^\W\d][^\s(]*)?"
    r"\s*(?:\((?P<range>[^)]*)\))?\s*(?:\bon\s+(?P<date>.+))?"
)
_RANGE = re.compile(rf"(?P<low>{NUMBER})?\s*(?:-|\N{{EN DASH}}|to|<)\s*(?P<high>{NUMBER})?")


def parse(name: str, text: str, unit: str = "", decimal_mark: str = ".") -> Value:
    """The value of the fact `name`. `unit` serves a number that is written without one.

    A lab value reads `0.2 mIU/L (0.4-4.0) on 2024-03-01`; all but the number is optional.
    """
    if name not in FIELDS:
        raise InputError(f"there is no fact named {name!r}")
    field, text = FIELDS[name], unicodedata.normalize("NFKC", text).strip()
    if field.kind is Lab:
        return _lab(name, text, unit, decimal_mark)
    if field.several:
        return _foci(field, text)
    if field.choices:
        return _choice(field, text)
    if field.kind is bool:
        return _yes_or_no(text)
    return _quantity(field, text, unit, decimal_mark)


def spell(name: str, value: Value) -> str:
    """The text that `parse` turns back into this value."""
    match value:
        case bool():
            return "yes" if value else "no"
        case frozenset():
            return "+".join(focus for focus in v.Focus if focus in value)
        case Lab():
            low, high = ("" if limit is None else f"{limit:.10g}" for limit in (value.low, value.high))
            reference = f" ({low}-{high})" if low or high else ""
            taken = f" on {value.taken}" if value.taken else ""
            return f"{value.bound}{value.value:.10g} {ANALYTES[name].unit}{reference}{taken}"
        case StrEnum():
            return value.value
        case _:
            return f"{value:.10g}"


def _choice(field: Field, text: str) -> StrEnum:
    spellings = [(choice, choice.value) for choice in field.choices]
    spellings += [(c, word) for c, words in _SYNONYMS if type(c) is field.kind for word in words.split(",")]
    for choice, spelling in spellings:
        if _letters(spelling) == _letters(text) and "?" not in text:
            return choice
    raise InputError(f"{text!r} is not allowed; use one of {', '.join(field.choices)}")


@functools.lru_cache(maxsize=1024)
def _letters(text: str) -> str:
    """Without spaces or a plural; and 4 for 4.0, which pandas writes in a column that has gaps."""
    return keyword(text.removesuffix(".0")).replace("_", "").removesuffix("s")


def _yes_or_no(text: str) -> bool:
    word = keyword(text.removesuffix(".0"))
    if word not in _YES_NO or "?" in text or text.startswith("-"):
        raise InputError(f"{text!r} is not allowed; use yes or no")
    return _YES_NO[word]


def _foci(field: Field, text: str) -> frozenset[v.Focus]:
    foci = frozenset(v.Focus(_choice(field, part.strip())) for part in re.split(r"[+,;&]|\band\b", text))
    if v.Focus.NONE in foci and len(foci) > 1:
        raise InputError(f"{text!r} joins none with a kind of focus")
    return foci


def _quantity(field: Field, text: str, unit: str, decimal_mark: str) -> float:
    if field.kind is int and text.lower() in _ROMAN:
        text = str(_ROMAN.index(text.lower()))
    match = _QUANTITY.fullmatch(text)
    if not match:
        raise InputError(f"{text!r} is not one number")
    value = scalars.number(match["number"], decimal_mark)
    if unit := match["unit"] or unit:
        factors = _UNITS[field.unit]
        if keyword(unit) not in factors:
            raise InputError(
                f"{field.title} is given in {' or '.join(factors) or 'no unit'}, not in {unit!r}"
            )
        value = round(value * factors[keyword(unit)], 9)
    assert field.within
    low, high = field.within
    if not low <= value <= high or (field.kind is int and not value.is_integer()):
        kind = "a whole number" if field.kind is int else "a number"
        raise InputError(f"{text!r} is not allowed; use {kind} from {low:g} to {high:g} {field.unit}".strip())
    return int(value) if field.kind is int else value


def _lab(name: str, text: str, unit: str, decimal_mark: str) -> Lab:
    match = _LAB.fullmatch(text)
    limits = _RANGE.fullmatch((match["range"] or "-").strip()) if match else None
    if not match or not limits:
        raise InputError(f"{text!r} is not a lab value such as '1.2 {ANALYTES[name].unit} (0.4-4.0)'")
    value = scalars.number(match["number"], decimal_mark)
    low, high = (scalars.number(limit, decimal_mark) if limit else None for limit in limits.groups())
    if not 0 <= value < math.inf:
        raise InputError(f"{text!r} is not a possible concentration")
    if low is not None and high is not None and low > high:
        raise InputError(f"the reference range in {text!r} ends below its start")
    taken = scalars.date(match["date"]) if match["date"] else None
    return ANALYTES[name].lab(value, match["unit"] or unit, low, high, taken, match["bound"])
