"""What the heading of a facts table's column means."""

import difflib
import re
from collections.abc import Collection
from dataclasses import dataclass, replace

from thyrad.facts.fields import FIELDS
from thyrad.facts.labs import ANALYTES
from thyrad.facts.scalars import keyword

IDENTITY = ("study_uid", "accession", "patient_id", "study_date", "nodule")
LAB_PARTS = ("unit", "low", "high", "range", "date")

_ALIASES = {
    "study_instance_uid": "study_uid",
    "accession_number": "accession",
    "accession_no": "accession",
    "patient": "patient_id",
    "mrn": "patient_id",
    "date": "study_date",
    "nodule_label": "nodule",
    "nodule_id": "nodule",
    "gender": "sex",
    "patient_sex": "sex",
    "patient_age": "age",
    "fdg": "fdg_uptake",
    "previous_cytology": "earlier_cytology",
    "prior_cytology": "earlier_cytology",
    "suspicious_lymph_nodes": "suspicious_nodes",
    "side": "site",
    "laterality": "site",
    "margins": "margin",
    "foci": "echogenic_foci",
    "tpoab": "anti_tpo",
    "tgab": "anti_tg",
    **{keyword(field.title): name for name, field in FIELDS.items()},
    **{re.sub("_(mm|ml|kpa)$", "", name): name for name in FIELDS},
    **{name: name for name in (*FIELDS, *IDENTITY, "lab_date")},
    **{f"{lab}_value": lab for lab in ANALYTES},
    **{f"{lab}_{part}": f"{lab}_{part}" for lab in ANALYTES for part in LAB_PARTS},
}
_BY_LETTERS = {alias.replace("_", ""): name for alias, name in _ALIASES.items()}
_LABS_WITH_UNIT = {  # as in tsh_miu_l
    keyword(f"{lab} {unit}"): (lab, unit) for lab, analyte in ANALYTES.items() for unit in analyte.factors
}
_WITH_UNIT = re.compile(r"(.+?)\s*[(\[]\s*(?:in\s+)?(.+?)\s*[)\]]|(.+?)[\s_,]+(?:in[\s_])?([^\s_]+)")


@dataclass(frozen=True)
class Column:
    heading: str
    name: str
    unit: str = ""


def recognise(heading: str, extra: Collection[str] = ()) -> Column | None:
    """The column that a heading such as "Echogenic foci", "size_mm" or "FT4 (ng/dL)" names."""
    if column := _named(heading, extra):
        return column
    if lab_and_unit := _LABS_WITH_UNIT.get(keyword(heading)):
        return Column(heading, *lab_and_unit)
    if not (match := _WITH_UNIT.fullmatch(heading)) or not (column := _named(match[1] or match[3], extra)):
        return None
    field = FIELDS.get(column.name)
    if match[2]:  # brackets that hold no unit hold a remark, as in "Sex (M/F)"
        return replace(column, heading=heading, unit=match[2] if field and field.unit else "")
    if field and field.unit and re.fullmatch(r"cm|mm|ml|cc|kpa|years|yrs|\S+/\S+", match[4].lower()):
        return replace(column, heading=heading, unit=match[4])
    return None


def near_miss(heading: str) -> str | None:
    """The fact of which an unknown heading looks like a misspelling."""
    if re.search(r"\d", heading):  # "margin 2" is another reader's, not a slip
        return None
    return next(iter(difflib.get_close_matches(keyword(heading), FIELDS, n=1, cutoff=0.85)), None)


def _named(heading: str, extra: Collection[str]) -> Column | None:
    letters = keyword(heading).replace("_", "")
    name = {keyword(name).replace("_", ""): name for name in extra}.get(letters) or _BY_LETTERS.get(letters)
    if name is None:
        return None
    return Column(heading, name, "mm" if name.endswith("_mm") and letters.endswith("mm") else "")
