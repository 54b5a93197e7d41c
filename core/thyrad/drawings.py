"""Regions given as coordinates: drawn in a viewer, or found in someone else's report."""

import datetime as dt
from dataclasses import dataclass

from thyrad.codes import Code
from thyrad.facts.vocabulary import Site
from thyrad.views import Form, Plane, ViewKind


@dataclass(frozen=True, kw_only=True)
class Drawing:
    """An outline (its vertices), a box (two opposite corners, or all four) or an ellipse (the ends of
    its two axes).

    Points are SCOORD pairs on the image `sop_instance_uid`, or SCOORD3D triples in `frame_of_reference_uid`.
    """

    key: str  # becomes the key of its view
    form: Form
    points: tuple[tuple[float, ...], ...]
    sop_instance_uid: str | None = None
    frame: int | None = None
    frame_of_reference_uid: str | None = None
    label: str = ""
    tracking_uid: str | None = None
    tracking_id: str | None = None
    codes: tuple[Code, ...] = ()  # the finding and its site, as their author coded them
    site: Site | None = None
    kind: ViewKind | None = None  # the reader's word, which outranks what the image suggests
    plane: Plane | None = None
    time: dt.datetime | None = None
