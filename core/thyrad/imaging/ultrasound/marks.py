"""A region on one ultrasound frame: its pixels, its outline and its size."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from thyrad.errors import InputError
from thyrad.imaging import shapes
from thyrad.imaging.decode import frame_shape
from thyrad.imaging.geometry import Floats, Grid
from thyrad.imaging.instance import Instance
from thyrad.imaging.regions.region import Bitmap, Contour, Piece, Region
from thyrad.imaging.regions.resample import Sheet
from thyrad.imaging.shapes import Mask
from thyrad.measurements import Quantity
from thyrad.views import Form

_NEAR = 0.25  # of the main piece's longer side: a piece further off than this is not part of the nodule


@dataclass(frozen=True, eq=False)
class Mark:
    mask: Mask
    outlines: Sequence[Floats]  # of each piece, largest first
    form: Form
    notes: tuple[str, ...] = ()

    @classmethod
    def of_mask(cls, mask: Mask) -> Self:
        rows, columns = box = shapes.bounds(mask)
        if mask[box].all() and min(shapes.lengths(box)) > 1:
            corners = np.array([(columns.start, rows.start), (columns.stop, rows.stop)], float)
            return cls(mask, [shapes.rectangle(*corners)], Form.BOX)
        main, *others = shapes.outlines(mask)
        near = [other for other in others if _is_near(main, other)]
        if len(near) == len(others):
            return cls(mask, [main, *near], Form.MASK)
        # A stray click would otherwise stretch the diameter and the box that the models see.
        points = np.concatenate([main, *near])
        kept = mask & shapes.fill(shapes.rectangle(points.min(axis=0), points.max(axis=0)), mask.shape)
        note = "Pieces of the segment that lie far from its largest were left out."
        return cls(kept, shapes.outlines(kept), Form.MASK, (note,))

    def moved(self, rows: int, columns: int, within: tuple[slice, slice]) -> Self:
        mask = np.zeros_like(self.mask)
        mask[within] = np.roll(self.mask, (rows, columns), axis=(0, 1))[within]
        return dataclasses.replace(
            self, mask=mask, outlines=[o + np.array([columns, rows]) for o in self.outlines]
        )

    def measure(self, spacing_mm: tuple[float, float]) -> dict[Quantity, float]:
        points = shapes.extremes(np.concatenate(self.outlines) * spacing_mm[::-1])
        width, height = np.ptp(points, axis=0).tolist()
        sizes = {Quantity.HEIGHT_MM: height, Quantity.WIDTH_MM: width}
        if self.form is Form.BOX:  # which says nothing of the area of what it holds
            short, long = sorted(math.dist(points[1], corner) for corner in points[[0, 2]])
        else:
            x, y = shapes.longest_chord(points, points).tolist()
            long = math.hypot(x, y)
            short = float(np.ptp(points @ (y, -x))) / long
            sizes[Quantity.AREA_MM2] = np.count_nonzero(self.mask) * math.prod(spacing_mm)
        sizes = {Quantity.MAX_DIAMETER_MM: long, Quantity.SHORT_AXIS_MM: short} | sizes
        # 100 pixels of 0.1 mm are 10 mm, not a float just under a guideline's threshold.
        return {quantity: round(float(value), 4) for quantity, value in sizes.items()}


def _is_near(main: Floats, other: Floats) -> bool:
    gaps = np.maximum(other.min(axis=0) - main.max(axis=0), main.min(axis=0) - other.max(axis=0))
    return bool(gaps.max() <= _NEAR * np.ptp(main, axis=0).max())


def mask_on(image: Instance, region: Region, pieces: Sequence[Piece]) -> Mask:
    """The pixels of an image that these pieces of a region, all on one of its frames, cover."""
    mask = np.zeros(frame_shape(image), bool)
    for piece in pieces:
        if isinstance(piece, Contour):
            mask ^= shapes.fill(polygon_on(image, region, piece), mask.shape)
        elif piece.grid and not _is_nominal(piece, mask.shape) and (grid := _shared_grid(image, region)):
            Sheet(piece, piece.grid).paint(mask[np.newaxis], grid, 1, max(piece.thickness_mm or 0, 1))
        else:
            _check_pixel_for_pixel(piece, mask.shape)
            mask[piece.box] |= piece.cropped
    return mask


def polygon_on(image: Instance, region: Region, contour: Contour) -> Floats:
    if not contour.in_patient:
        return contour.points
    grid = _shared_grid(image, region)
    if grid is None:
        raise InputError("it is given in patient coordinates, in which its image has no position")
    return grid.to_indices(contour.points)[:, :0:-1] + 0.5


def _shared_grid(image: Instance, region: Region) -> Grid | None:
    """Few ultrasound images say where they lie. A SEG on any other has a nominal geometry, or none."""
    shared = region.frame_of_reference_uid == image.frame_of_reference_uid != ""
    return Grid.of(image.elements) if shared else None


def _is_nominal(bitmap: Bitmap, shape: tuple[int, ...]) -> bool:
    """A tool that does not know the scale writes pixels of 1 mm, whatever its image says."""
    return bitmap.shape == shape and bitmap.grid is not None and bitmap.grid.spacing_mm == (1, 1)


def _check_pixel_for_pixel(bitmap: Bitmap, shape: tuple[int, ...]) -> None:
    if bitmap.shape != shape:
        sizes = "{} by {} pixels and its image {} by {}".format(*bitmap.shape, *shape)
        raise InputError(f"it is {sizes}, with no geometry in common by which to place it")
    said_moved = any(reference.same_grid is False for reference in bitmap.references)
    if _is_turned(bitmap.grid) if bitmap.grid else said_moved:
        raise InputError("it is flipped or moved against its image, which has no geometry to place it by")


def _is_turned(grid: Grid) -> bool:
    """Tools that need a geometry put an ultrasound image in the axial plane, the right way up."""
    return abs(grid.normal[2]) > 0.99 and not np.allclose(grid.directions, np.eye(3)[::-1], atol=0.01)
