"""A marked region: what its author called it, and its pieces on planes."""

import datetime as dt
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from thyrad.codes import Code
from thyrad.errors import InputError
from thyrad.facts.vocabulary import Site
from thyrad.imaging.attributes import Reference
from thyrad.imaging.geometry import Floats, Grid
from thyrad.imaging.instance import Instance
from thyrad.imaging.shapes import Box, Mask
from thyrad.views import Form, Plane, ViewKind


class Waiting(InputError):
    """The region's images are not all here."""

    def __init__(self, reason: str, instances: Sequence[str] = (), series: Sequence[str] = ()) -> None:
        super().__init__(reason)
        self.instances = tuple(instances)
        self.series = tuple(series)


@dataclass(frozen=True, eq=False, kw_only=True)
class Bitmap:
    """One frame of a segment, cropped to the pixels that are set."""

    references: tuple[Reference, ...]
    cropped: Mask
    box: Box
    shape: tuple[int, int]  # of the whole frame
    grid: Grid | None
    spacing_mm: float | None = None  # between frames
    thickness_mm: float | None = None

    @property
    def in_patient(self) -> bool:
        return self.grid is not None


@dataclass(frozen=True, eq=False, kw_only=True)
class Contour:
    """A closed polygon: SCOORD pairs on the image that it references, or triples in the patient."""

    references: tuple[Reference, ...]
    points: Floats

    @property
    def in_patient(self) -> bool:
        return bool(self.points.shape[1] == 3)


Piece = Bitmap | Contour


@dataclass(frozen=True, eq=False, kw_only=True)
class Region:
    key: str
    label: str
    pieces: Callable[[], Sequence[Piece]]  # decoded only for a region that is used
    form: Form = Form.MASK
    description: str = ""
    tracking_uid: str = ""
    tracking_id: str = ""
    codes: tuple[Code, ...] = ()  # what it is and where
    time: dt.datetime | None = None

    source: Instance | None = None  # its SEG or RTSTRUCT
    segment_number: int | None = None
    frame_of_reference_uid: str = ""
    series_uids: tuple[str, ...] = ()  # the series and the images that the source names as a whole
    references: tuple[Reference, ...] = ()

    # A reader's word.
    site: Site | None = None
    plane: Plane | None = None
    kind: ViewKind | None = None

    @property
    def texts(self) -> tuple[str, ...]:
        return self.label, self.tracking_id, self.description
