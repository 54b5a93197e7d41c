"""Tables as people save them (CSV, xlsx, JSON), and tables that are safe to open in a spreadsheet."""

import csv
import datetime as dt
import io
import json
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO

from thyrad.errors import InputError, LimitError

MAX_FILE_BYTES = 50 * 2**20
MAX_EXPANDED_BYTES = 200 * 2**20
MAX_ROWS = 200_000
_MAX_COLUMNS = 2_000
_HEADER_WITHIN_ROWS = 30
_SLASHED_DATE = re.compile(r"(\d\d?)[/-](\d\d?)[/-]((?:19|20)\d\d)(?: \d\d?:.*)?")

Grid = list[list[str]]


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[tuple[int, Sequence[str]]]  # numbered as a spreadsheet would; as wide as the header
    decimal_mark: str = "."


def read_table(path: Path, is_column: Callable[[str], bool]) -> Table:
    """Read the rows under the header, which is the row with most cells that `is_column` knows."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise LimitError(f"{path.name} is larger than {MAX_FILE_BYTES >> 20} MB")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    try:
        match path.suffix.lower():
            case ".xlsx" | ".xlsm":
                return _from_workbook(content, is_column)
            case ".json":
                return _from_json(content)
            case ".xls" | ".ods" | ".numbers":
                raise InputError("this format is not read; save the table as xlsx or CSV")
            case _:
                return _from_csv(content, is_column)
    except (InputError, csv.Error) as error:
        raise InputError(f"{path.name}: {error}") from None


def write_csv(file: TextIO, rows: Iterable[Iterable[object]]) -> None:
    """Write rows in which no text can run as a formula. Open `file` with `newline=""`."""
    csv.writer(file).writerows([_inert(cell) for cell in row] for row in rows)


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[-=+@]|[\t\r]", cell) else cell


def _from_csv(content: bytes, is_column: Callable[[str], bool]) -> Table:
    from bs4 import UnicodeDammit

    text = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""

    def rows(delimiter: str, *, strict: bool = False) -> Iterator[list[str]]:
        return csv.reader(
            io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict
        )

    delimiter = max(",;\t|", key=lambda d: _find_header(rows(d), is_column)[0])
    grid = _grid(rows(delimiter))
    if any(cell.count(delimiter) > 1 and "\n" in cell for row in grid for cell in row):
        _grid(rows(delimiter, strict=True))  # a quote left open would swallow the rows after it
    marks = {m[1] for row in grid for cell in row if (m := re.fullmatch(r"\d+([.,])(\d\d?|\d{4,})", cell))}
    by_convention = "," if delimiter == ";" else "."
    return _under_header(grid, is_column, marks.pop() if len(marks) == 1 else by_convention)


def _from_workbook(content: bytes, is_column: Callable[[str], bool]) -> Table:
    import openpyxl

    try:
        if (
            sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist())
            > MAX_EXPANDED_BYTES
        ):
            raise LimitError(f"the workbook expands to more than {MAX_EXPANDED_BYTES >> 20} MB")
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        grids = {}
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some writers state them wrongly
            if sheet.sheet_state == "visible":
                grids[sheet.title] = _grid(sheet.iter_rows(values_only=True))
    except (zipfile.BadZipFile, KeyError, SyntaxError):
        raise InputError("not a readable xlsx workbook; is it damaged, or locked with a password?") from None
    known = {title: _find_header(grid, is_column)[0] for title, grid in grids.items()}
    tables = [title for title, count in known.items() if count > 1]
    if len(tables) > 1:
        raise InputError(f"the sheets {tables[0]!r} and {tables[1]!r} both hold a table; keep one")
    return _under_header(grids[max(known, key=known.__getitem__)], is_column, ".")


def _from_json(content: bytes) -> Table:
    try:
        records = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not valid JSON: {error}") from None
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise InputError("expected a list with one object for each row")
    header = list({key: None for record in records for key in record})
    if len(header) > _MAX_COLUMNS:
        raise LimitError(f"more than {_MAX_COLUMNS:,} columns")
    return Table(header, list(enumerate(_grid(map(record.get, header) for record in records), start=1)))


def _grid(rows: Iterable[Iterable[object]]) -> Grid:
    grid = [[_text(cell) for cell in islice(row, _MAX_COLUMNS)] for row in islice(rows, MAX_ROWS + 1)]
    if len(grid) > MAX_ROWS and any(grid[-1]):
        raise LimitError(f"more than {MAX_ROWS:,} rows")
    return grid


def _text(cell: object) -> str:
    match cell:
        case None:
            return ""
        case dt.datetime():
            return cell.date().isoformat()
        case float() if cell.is_integer():
            return str(int(cell))
        case list():
            return "+".join(map(_text, cell))
        case _:
            return str(cell).strip()


def _find_header(rows: Iterable[list[str]], is_column: Callable[[str], bool]) -> tuple[int, int]:
    """How many known columns the header has, and its index."""
    counts = [sum(is_column(cell) for cell in row if cell) for row in islice(rows, _HEADER_WITHIN_ROWS)]
    return (max(counts), counts.index(max(counts))) if counts else (0, 0)


def _under_header(grid: Grid, is_column: Callable[[str], bool], decimal_mark: str) -> Table:
    known, index = _find_header(grid, is_column)
    if not known:
        raise InputError("found no header row with a known column name")
    header = grid[index]
    rows = []
    for number, cells in enumerate(grid[index + 1 :], start=index + 2):
        if any(cells[len(header) :]):
            raise InputError(f"row {number} has more cells than the header; is a decimal comma unquoted?")
        if any(cells) and cells != header:
            rows.append((number, (cells + [""] * len(header))[: len(header)]))
    for column in range(len(header)):
        _settle_dates([cells for _, cells in rows], column)
    return Table(header, rows, decimal_mark)


def _settle_dates(rows: Grid, column: int) -> None:
    """Rewrite 03/04/2026 in ISO order where other dates in its column show whether the day comes first."""
    dates = [(row, match) for row in rows if (match := _SLASHED_DATE.fullmatch(row[column]))]
    day_first, month_first = (any(int(match[part]) > 12 for _, match in dates) for part in (1, 2))
    if day_first != month_first:
        for row, match in dates:
            row[column] = match.expand(r"\3-\2-\1" if day_first else r"\3-\1-\2")
