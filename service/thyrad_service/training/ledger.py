"""What became of each row, study and file that was offered."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Item:
    """How the site finds something again. Only `row` is fit for a report."""

    row: int | None = None
    study_uid: str = ""
    accession: str = ""
    nodule: str = ""
    file: str = ""


@dataclass(frozen=True)
class LeftOut:
    item: Item
    cause: str  # shared by many, and free of anything that the site typed
    detail: str = ""
