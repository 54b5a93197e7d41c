"""The facts and actions in words, from which the cards build their forms."""

from dataclasses import dataclass
from typing import Literal

from thyrad.assessment import ActionCode
from thyrad.facts import FIELDS, Field, Lab
from thyrad.views import ViewKind

_LABELS = {
    "ill_defined": "Ill-defined",
    "extrathyroidal_extension": "Extra-thyroidal extension",
}


@dataclass(frozen=True)
class FactForm:
    title: str
    control: Literal["one", "several", "number", "lab"]
    choices: dict[str, str]  # each value's label
    unit: str
    patient: bool


@dataclass(frozen=True)
class Vocabulary:
    facts: dict[str, FactForm]
    actions: dict[str, str]
    view_kinds: dict[str, str]


def vocabulary() -> Vocabulary:
    return Vocabulary(
        facts={name: _form(field) for name, field in FIELDS.items()},
        actions={code: code.headline for code in ActionCode},
        view_kinds={kind: kind.title_text for kind in ViewKind},
    )


def _form(field: Field) -> FactForm:
    values = ("yes", "no") if field.kind is bool else field.choices
    choices = {value: _label(value) for value in values}
    if choices:
        return FactForm(field.title, "several" if field.several else "one", choices, "", field.patient)
    return FactForm(field.title, "lab" if field.kind is Lab else "number", {}, field.unit, field.patient)


def _label(value: str) -> str:
    return _LABELS.get(value) or value[0].upper() + value[1:].replace("_", " ")
