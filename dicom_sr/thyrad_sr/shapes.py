"""The closed regions among a group's coordinates. Points, calipers and angles enclose nothing."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from thyrad.views import Form
from thyrad_sr import concepts as c
from thyrad_sr.content import Graphic, Item, Number, Reference

Points = tuple[tuple[float, ...], ...]

_ROUND = ("CIRCLE", "ELLIPSE", "ELLIPSOID")


@dataclass(frozen=True)
class Shape:
    form: Form
    points: Points
    image: Reference | None
    frame_of_reference_uid: str | None


def shapes(items: list[Item], tool: str) -> Iterator[Shape]:
    """TID 1410 puts a region directly in its group; dcmjs and OHIF put it under each number of it."""
    has_area = any(i.concept == c.AREA and isinstance(i.value, Number) and i.value.exact > 0 for i in items)
    for item in (below for top in items for below in top.walk()):
        if isinstance(graphic := item.value, Graphic):
            closed = has_area or item.concept == c.IMAGE_REGION
            if region := _region(graphic, closed=closed, rectangle=tool.lower().startswith("rectangle")):
                image = next((i.value for i in item.children if isinstance(i.value, Reference)), None)
                yield Shape(*region, image, graphic.frame_of_reference_uid)


def unusable(items: list[Item]) -> Iterator[str]:
    """Why each of the other coordinates that were meant to enclose something does not."""
    for item in (below for top in items for below in top.walk() if below.value_type.startswith("SCOORD")):
        if not isinstance(graphic := item.value, Graphic):
            yield "its coordinates are missing or are not numbers"
        elif graphic.type in _ROUND and not _region(graphic, closed=True, rectangle=False):
            yield f"this {graphic.type} does not fix a region in one plane; use an outline, ellipse or box"


def _region(graphic: Graphic, *, closed: bool, rectangle: bool) -> tuple[Form, Points] | None:
    points = graphic.points
    match graphic.type, points:
        case "ELLIPSE", (_, _, _, _):
            return Form.ELLIPSE, points
        case "CIRCLE", ((x, y), edge):
            radius = math.dist((x, y), edge)
            return Form.ELLIPSE, ((x - radius, y), (x + radius, y), (x, y - radius), (x, y + radius))
        case "POLYLINE" | "POLYGON", _:
            corners = points[:-1] if points[0] == points[-1] else points
            if len(corners) == 4 and rectangle:
                return Form.BOX, corners
            if len(corners) > 2 and (closed or corners != points or graphic.type == "POLYGON"):
                return Form.BOX if _is_upright_box(corners) else Form.OUTLINE, corners
    return None


def _is_upright_box(corners: Points) -> bool:
    levels = sorted(len({round(value, 2) for value in axis}) for axis in zip(*corners, strict=True))
    return len(corners) == 4 and levels in ([2, 2], [1, 2, 2])
