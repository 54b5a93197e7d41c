"""A nodule as one image shows it."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thyrad.measurements import Quantity

# Column and row, as in a DICOM SCOORD: (0, 0) is the top left corner of the top left pixel.
Point = tuple[float, float]


class ViewKind(StrEnum):
    BMODE = auto()
    DOPPLER = auto()
    CONTRAST = auto()
    ELASTOGRAPHY = auto()
    PET = auto()

    @property
    def title_text(self) -> str:
        return {"bmode": "B-mode", "doppler": "colour Doppler", "pet": "PET"}.get(self, self.value)


class Plane(StrEnum):
    TRANSVERSE = auto()
    LONGITUDINAL = auto()


class Form(StrEnum):
    """How a region was drawn."""

    MASK = auto()
    OUTLINE = auto()
    ELLIPSE = auto()
    BOX = auto()


@dataclass(frozen=True)
class InstanceRef:
    series_uid: str
    sop_class_uid: str
    sop_instance_uid: str


@dataclass(frozen=True, kw_only=True)
class ViewSummary:
    """A view without its pixels: what a report says of it."""

    key: str  # names this region on this image, the same at every reading of the study
    kind: ViewKind
    image: InstanceRef  # on PET, the slice on which the lesion is largest
    frame: int | None = None  # from 1, in a multi-frame image
    outline: tuple[Point, ...]  # closed: the last point repeats the first
    form: Form = Form.MASK
    plane: Plane | None = None
    segmentation: InstanceRef | None = None
    segment_number: int | None = None
    measurements: Mapping[Quantity, float] = field(default_factory=dict)
    notes: tuple[str, ...] = ()  # such as why there are no millimetres


@dataclass(frozen=True, kw_only=True)
class View(ViewSummary):
    """Calibrated pixels and the nodule's region on them.

    Ultrasound: the grey levels of the whole frame, as (row, column). PET: SUVbw on the slices round
    the lesion, as (slice, row, column).
    """

    pixels: NDArray[Any] = field(repr=False, compare=False)
    mask: NDArray[np.bool_] = field(repr=False, compare=False)
    spacing_mm: tuple[float, ...] | None  # in the order of the axes of `pixels`; None if uncalibrated
    rgb: NDArray[np.uint8] | None = field(default=None, repr=False, compare=False)  # a colour frame
    pane: tuple[slice, slice] | None = field(default=None, compare=False)  # the scan's part of the frame
    tracer: str | None = None  # PET: "FDG", or another tracer's name; None if the header does not say

    def summary(self) -> ViewSummary:
        return ViewSummary(**{f.name: getattr(self, f.name) for f in dataclasses.fields(ViewSummary)})
