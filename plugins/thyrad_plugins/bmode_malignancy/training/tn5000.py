"""TN5000 (Zhang et al., Sci Data 12:1437, 2025) as the views that the service would make of it."""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from thyrad.imaging import grey_without_marks
from thyrad.views import Form, InstanceRef, View, ViewKind

_FOLDS = 5
_BLOCK = 100  # files; neighbours are often one nodule, so they must share a fold


@dataclass(frozen=True)
class Boxed:
    """An image and the box round its nodule."""

    pixels: NDArray[np.uint8]
    rows: range
    columns: range

    def view(self) -> View:
        mask = np.zeros(self.pixels.shape, dtype=bool)
        mask[self.rows.start : self.rows.stop, self.columns.start : self.columns.stop] = True
        return View(
            key="box",
            kind=ViewKind.BMODE,
            image=InstanceRef("", "", ""),
            outline=(),
            form=Form.BOX,
            pixels=self.pixels,
            mask=mask,
            spacing_mm=None,
        )


@dataclass(frozen=True)
class Example:
    path: Path
    rows: range
    columns: range
    malignant: bool

    @property
    def fold(self) -> int:
        return int(self.path.stem) // _BLOCK % _FOLDS

    def load(self) -> Boxed:
        """With the grey levels that the service would score."""
        with Image.open(self.path) as image:
            return Boxed(grey_without_marks(np.array(image.convert("RGB"))), self.rows, self.columns)

    def load_as_grey(self) -> Boxed:
        """As a greyscale export has it. Coloured calipers stay in, which is the harder case to train on."""
        with Image.open(self.path) as image:
            return Boxed(np.asarray(image.convert("L")), self.rows, self.columns)


def read_split(folder: Path, split: str) -> list[Example]:
    with (folder / "index.csv").open(newline="", encoding="utf-8") as index:
        return [
            Example(
                folder / row["image"],
                range(int(row["ymin"]), int(row["ymax"])),
                range(int(row["xmin"]), int(row["xmax"])),
                row["label"] == "malignant",
            )
            for row in csv.DictReader(index)
            if row["split"] == split
        ]
