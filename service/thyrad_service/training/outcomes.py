"""A facts table's outcomes, and its readers' opinions."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from thyrad.errors import InputError
from thyrad.facts.table import Row, read_facts, refuse
from thyrad.learning import Target

READER_COLUMNS = ("senior_reader", "junior_reader", "reader_1", "reader_2", "reader_3", "reader_4")

_SUSPICION = re.compile(r"(?:TR|TI-?RADS)?[\s-]*(\d{1,3}(?:[.,]\d{1,2})?)", re.IGNORECASE)


@dataclass(frozen=True)
class Answer:
    text: str  # the outcome as it was typed
    outcome: str | None  # None where it is empty, or one that the method leaves out
    readers: Mapping[str, float]


@dataclass(frozen=True)
class Outcomes:
    rows: tuple[Row, ...]
    answers: Mapping[int, Answer]  # by row number
    ignored_columns: tuple[str, ...]


def read_outcomes(path: Path, target: Target, column: str | None = None) -> Outcomes:
    """Read a whole table, or raise an InputError that gives each bad cell's row, column and cause."""
    column = column or target.column
    table = read_facts(path, extra_columns=(column, *READER_COLUMNS))
    if not any(column in row.extra for row in table.rows):
        others = ", ".join(map(repr, table.ignored_columns))
        advice = f"; if they are in one of {others}, name it with --outcome" if others else ""
        raise InputError(f"{path.name} has no outcomes in a column {column!r}{advice}")
    answers, errors = {}, []
    for row in table.rows:
        outcome, readers = None, {}
        for name, cell in row.extra.items():
            try:
                if name == column:
                    outcome = target.read(cell)
                else:
                    readers[name.replace("_", " ").capitalize()] = _suspicion(cell)
            except InputError as error:
                errors.append(f"row {row.number}, column {name!r}: {error}")
        answers[row.number] = Answer(row.extra.get(column, ""), outcome, readers)
    refuse(path, errors)
    return Outcomes(table.rows, answers, table.ignored_columns)


def _suspicion(cell: str) -> float:
    if not (match := _SUSPICION.fullmatch(cell)):
        raise InputError(f"{cell[:40]!r} is not allowed; use a TI-RADS level such as TR4, or a number")
    return float(match[1].replace(",", "."))
