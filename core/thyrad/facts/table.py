"""A facts table: one row for each nodule."""

import datetime as dt
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from thyrad.errors import InputError
from thyrad.facts import scalars, text
from thyrad.facts.columns import IDENTITY, LAB_PARTS, Column, near_miss, recognise
from thyrad.facts.fields import FIELDS
from thyrad.facts.labs import ANALYTES
from thyrad.facts.record import Fact, Source, Value
from thyrad.tables import read_table

_NOT_SUPPLIED = {"", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "na", "n/a", "#n/a", "nan", "null", "unknown"}
_ERRORS_SHOWN = 20


@dataclass(frozen=True, kw_only=True)
class Row:
    number: int
    study_uid: str
    accession: str
    patient_id: str
    study_date: dt.date | None
    nodule: str
    facts: tuple[Fact, ...]
    extra: Mapping[str, str]  # the caller's own columns, where filled in

    @property
    def study_key(self) -> tuple[str, ...]:
        """Equal for the rows of one study. A row that names no study or patient stands alone."""
        if self.study_uid or self.accession:
            return (self.study_uid or self.accession,)
        return (self.patient_id, str(self.study_date)) if self.patient_id else ("", "", str(self.number))


@dataclass(frozen=True)
class FactsTable:
    rows: tuple[Row, ...]
    ignored_columns: tuple[str, ...]

    def studies(self) -> list[list[Row]]:
        groups = defaultdict(list)
        for row in self.rows:
            groups[row.study_key].append(row)
        return list(groups.values())

    def for_study(self, uid: str, accession: str) -> tuple[Row, ...]:
        """The rows that name this study by its UID or, lacking one, by its accession number."""
        return (*self._by_name["uid", uid], *self._by_name["accession", scalars.identifier(accession)])

    @cached_property
    def _by_name(self) -> Mapping[tuple[str, str], Sequence[Row]]:
        index = defaultdict(list)
        for row in self.rows:
            if row.study_uid:
                index["uid", row.study_uid].append(row)
            elif row.accession:
                index["accession", scalars.identifier(row.accession)].append(row)
        return index


def read_facts(path: Path, extra_columns: Collection[str] = ()) -> FactsTable:
    """Read a whole table, or raise an InputError that gives each bad cell's row, column and cause."""
    table = read_table(path, lambda heading: recognise(heading, extra_columns) is not None)
    columns = [recognise(heading, extra_columns) for heading in table.header]
    ignored = [
        heading for heading, column in zip(table.header, columns, strict=True) if heading and not column
    ]
    known = [column for column in columns if column]
    errors = _heading_errors(known, ignored)
    rows = []
    for number, cells in table.rows if not errors else ():
        filled = {
            column.name: (column, cell)
            for column, cell in zip(columns, cells, strict=True)
            if column and cell.lower() not in _NOT_SUPPLIED
        }
        if (filled and any(cells[1:])) or "nodule" in filled or filled.keys() - IDENTITY:  # else a footnote
            rows.append(_row(number, filled, extra_columns, table.decimal_mark, errors))
    facts = FactsTable(tuple(rows), tuple(ignored))
    refuse(path, errors or [error for study in facts.studies() for error in contradictions(study)])
    return facts


def refuse(path: Path, errors: Sequence[str]) -> None:
    """Raise one InputError for all of a table's errors, if it has any."""
    if errors:
        more = [f"and {len(errors) - _ERRORS_SHOWN} more"] if len(errors) > _ERRORS_SHOWN else []
        raise InputError("\n".join(f"{path.name}: {error}" for error in [*errors[:_ERRORS_SHOWN], *more]))


def _heading_errors(columns: Sequence[Column], ignored: Sequence[str]) -> list[str]:
    first: dict[str, Column] = {}
    errors = [
        f"the columns {first[column.name].heading!r} and {column.heading!r} both mean {column.name}"
        for column in columns
        if first.setdefault(column.name, column) is not column
    ]
    return errors + [
        f"the column {heading!r} is unknown; is it {name}?"
        for heading in ignored
        if (name := near_miss(heading)) and name not in first
    ]


def _row(
    number: int,
    filled: Mapping[str, tuple[Column, str]],
    extra_columns: Collection[str],
    decimal_mark: str,
    errors: list[str],
) -> Row:
    cells = {name: cell for name, (_, cell) in filled.items()}
    facts, study_date = [], None
    for name, (column, cell) in filled.items():
        try:
            if name == "study_date":
                study_date = scalars.date(cell)
            elif name in FIELDS:
                subject = None if FIELDS[name].patient else cells.get("nodule", "")
                facts.append(Fact(name, _value(column, cells, decimal_mark), Source.READER, subject))
            elif name in ("accession", "patient_id") and re.fullmatch(r"\d[.,]\d+[eE]\+\d+", cell):
                raise InputError("a spreadsheet has rounded this number; format the column as text")
        except InputError as error:
            errors.append(f"row {number}, column {column.heading!r}: {error}")
    return Row(
        number=number,
        study_uid=cells.get("study_uid", ""),
        accession=cells.get("accession", ""),
        patient_id=cells.get("patient_id", ""),
        study_date=study_date,
        nodule=cells.get("nodule", ""),
        facts=tuple(facts),
        extra={name: cells[name] for name in extra_columns if name in cells},
    )


def _value(column: Column, cells: Mapping[str, str], decimal_mark: str) -> Value:
    cell, unit = cells[column.name], column.unit
    if column.name in ANALYTES:
        own_unit, low, high, reference, date = (cells.get(f"{column.name}_{part}", "") for part in LAB_PARTS)
        unit, date = own_unit or unit, date or cells.get("lab_date", "")
        if reference or low or high:
            cell += f" ({reference or f'{low}-{high}'})"
        if date:
            cell += f" on {date}"
    elif FIELDS[column.name].unit == "mm" and not unit and cell[-1].isdigit():
        raise InputError(f"{cell!r} could be mm or cm; name the column {column.name}, or give the unit")
    return text.parse(column.name, cell, unit, decimal_mark)


def contradictions(rows: Sequence[Row]) -> list[str]:
    """Where the rows of one study disagree about the patient, or about one nodule."""
    first: dict[object, tuple[int, Value]] = {}
    errors = []
    for row in rows:
        for fact in row.facts:
            subject = fact.nodule and scalars.keyword(fact.nodule)
            number, value = first.setdefault((subject, fact.name), (row.number, fact.value))
            if value != fact.value:
                whose = "patient" if fact.nodule is None else "nodule"
                errors.append(f"rows {number} and {row.number} give the same {whose} a different {fact.name}")
    return errors
