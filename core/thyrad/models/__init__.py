"""Model files: read, write, predict and explain, with numpy alone. docs/model-files.md has the format."""

from thyrad.models.file import Check, ModelError, ModelFile, Spread
from thyrad.models.shelf import Shelf
from thyrad.models.stages import Calibration, Linear, Rbf, Scale, Stage, Trees

__all__ = [
    "Calibration",
    "Check",
    "Linear",
    "ModelError",
    "ModelFile",
    "Rbf",
    "Scale",
    "Shelf",
    "Spread",
    "Stage",
    "Trees",
]
