"""Outlines, ellipses and boxes, from a viewer or a report."""

import functools
from collections.abc import Iterable, Mapping

import numpy as np

from thyrad.drawings import Drawing
from thyrad.errors import InputError
from thyrad.imaging import limits, shapes
from thyrad.imaging.attributes import Reference
from thyrad.imaging.geometry import Floats
from thyrad.imaging.instance import Instance, ObjectKind
from thyrad.imaging.regions.region import Contour, Region
from thyrad.views import Form

_FARTHEST = 1e6  # pixels or millimetres from the origin


def read_drawings(drawings: Iterable[Drawing], instances: Mapping[str, Instance]) -> list[Region]:
    """One region each; but drawings of one lesion, made together on the slices of a PET, are one volume."""
    together: dict[object, list[Drawing]] = {}
    # Several of our reports may repeat one drawing. Filled twice, it would cancel out.
    for drawing in {drawing.key: drawing for drawing in drawings}.values():
        image = instances.get(drawing.sop_instance_uid or "")
        on_slices = drawing.sop_instance_uid is None or (image is not None and image.kind is ObjectKind.PET)
        lesion = drawing.tracking_uid if on_slices else None
        together.setdefault((lesion, drawing.time) if lesion else drawing.key, []).append(drawing)
    return [_region(sorted(group, key=lambda drawing: drawing.key)) for group in together.values()]


def _region(drawings: list[Drawing]) -> Region:
    first = drawings[0]
    return Region(
        key=first.key,
        label=first.label,
        pieces=functools.partial(_contours, drawings),
        form=first.form,
        tracking_uid=first.tracking_uid or "",
        tracking_id=first.tracking_id or "",
        codes=first.codes,
        time=first.time,
        frame_of_reference_uid=max(drawing.frame_of_reference_uid or "" for drawing in drawings),
        site=first.site,
        plane=first.plane,
        kind=first.kind,
    )


def _contours(drawings: list[Drawing]) -> list[Contour]:
    limits.check(sum(len(drawing.points) for drawing in drawings), limits.MAX_OUTLINE_POINTS, "points drawn")
    return [Contour(references=_references(drawing), points=_polygon(drawing)) for drawing in drawings]


def _references(drawing: Drawing) -> tuple[Reference, ...]:
    frames = () if drawing.frame is None else (drawing.frame,)
    return (Reference(drawing.sop_instance_uid, frames=frames),) if drawing.sop_instance_uid else ()


def _polygon(drawing: Drawing) -> Floats:
    if {len(point) for point in drawing.points} not in ({2}, {3}):
        raise InputError("its points are not all pairs or all triples")
    points = np.array(drawing.points, float)
    if not (np.abs(points) < _FARTHEST).all():
        raise InputError("one of its points is not a number, or lies far outside any image")
    match drawing.form, points.shape:
        case Form.ELLIPSE, (4, _):
            return shapes.ellipse(points)
        case Form.BOX, (2, 2):
            return shapes.rectangle(*points)
        case Form.BOX, (4, _):
            # Viewers list corners in either order. The one opposite the first is the farthest from it.
            _, near, far, opposite = np.argsort(np.linalg.norm(points - points[0], axis=1), kind="stable")
            return points[[0, near, opposite, far]]
        case Form.BOX, (5, _):
            return points[:4]
        case Form.OUTLINE | Form.MASK, (count, _) if count >= 3:
            return points
    raise InputError(f"{len(points)} points do not make the {drawing.form} that it is said to be")
