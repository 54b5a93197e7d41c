"""The parts of a report, and the page that shows them. Every string is text, never markup."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import jinja2


@dataclass(frozen=True)
class Row:
    cells: Sequence[str]  # a row of one cell heads the rows below it
    strong: bool = False
    indented: bool = False


@dataclass(frozen=True)
class Table:
    kind: ClassVar[str] = "table"

    caption: str
    head: Sequence[str]
    rows: Sequence[Row]
    note: str = ""
    text_columns: int = 1  # the first so many hold words, and the rest figures


@dataclass(frozen=True)
class Figure:
    kind: ClassVar[str] = "figure"

    caption: str
    source: str  # a data URL
    note: str = ""


@dataclass(frozen=True)
class Paragraph:
    kind: ClassVar[str] = "paragraph"

    text: str


Block = Table | Figure | Paragraph


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Page:
    title: str
    subtitle: str
    cautions: Sequence[str]
    summary: Sequence[tuple[str, str]]
    sections: Sequence[Section]

    def html(self) -> str:
        templates = jinja2.Environment(
            loader=jinja2.PackageLoader(__package__, "templates"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        return templates.get_template("page.html").render(page=self)
