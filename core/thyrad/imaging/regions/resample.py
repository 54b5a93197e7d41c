"""Pieces that lie somewhere in the patient, put on an image's grid. A voxel goes by its centre."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from thyrad.errors import InputError
from thyrad.imaging import shapes
from thyrad.imaging.geometry import Floats, Grid
from thyrad.imaging.regions.region import Bitmap
from thyrad.imaging.shapes import Mask

_CORNERS = np.indices((2, 2, 2)).reshape(3, -1).T
_ON_SLICE = 0.05  # of the step between slices


@dataclass(frozen=True, eq=False)
class Sheet:
    """A bitmap on a known plane."""

    bitmap: Bitmap
    grid: Grid

    @property
    def _start(self) -> tuple[int, ...]:
        return 0, *(side.start for side in self.bitmap.box)

    def corners_mm(self, thickness_mm: float) -> Floats:
        """Of the slab that the set pixels fill."""
        indices = _CORNERS * (1, *self.bitmap.cropped.shape) + self._start - 0.5
        return self.grid.to_patient(indices, thickness_mm)

    def paint(self, mask: Mask, target: Grid, step_mm: float, thickness_mm: float) -> None:
        corners = target.to_indices(self.corners_mm(thickness_mm), step_mm)
        edges = np.ceil([corners.min(axis=0) - 0.01, corners.max(axis=0) + 0.01])
        box = tuple(map(slice, *np.clip(edges, 0, mask.shape).astype(int)))
        # From the target's indices to the bitmap's, as a matrix and an offset. The nudge sends a voxel that
        # is midway between two pixels to the same one, however the frame is flipped.
        matrix = target.steps_mm(step_mm) @ np.linalg.inv(self.grid.steps_mm(thickness_mm))
        nudge = np.where(self.grid.directions @ (1, 1e-2, 1e-4) > 0, 1e-3, -1e-3)
        offset = self.grid.to_indices(target.origin_mm, thickness_mm) - self._start + 0.5 + nudge
        down, across = np.ogrid[box[1:]]
        rows, columns = self.bitmap.cropped.shape
        for index in range(box[0].start, box[0].stop):
            depth, row, column = (
                np.floor(start + down * by_row + across * by_column).astype(int)
                for start, by_row, by_column in zip(
                    offset + index * matrix[0], matrix[1], matrix[2], strict=True
                )
            )
            inside = (depth == 0) & (row >= 0) & (row < rows) & (column >= 0) & (column < columns)
            mask[index][box[1:]][inside] |= self.bitmap.cropped[row[inside], column[inside]]


def voxelise(pieces: Sequence[Sheet | Floats], target: Grid, step_mm: float, shape: tuple[int, ...]) -> Mask:
    """The mask of sheets, or of polygons in patient coordinates, on evenly spaced slices."""
    mask = np.zeros(shape, bool)
    if sheets := [piece for piece in pieces if isinstance(piece, Sheet)]:
        thickness_mm = _thickness_mm(sheets, target, step_mm)
        for sheet in sheets:
            sheet.paint(mask, target, step_mm, thickness_mm)
    if polygons := [piece for piece in pieces if not isinstance(piece, Sheet)]:
        _fill(mask, [target.to_indices(polygon, step_mm) for polygon in polygons])
    return mask


def _thickness_mm(sheets: Sequence[Sheet], target: Grid, step_mm: float) -> float:
    """How much tissue each frame stands for. Slice Thickness comes last, for slices may overlap."""
    first, origins_mm = sheets[0], np.array([sheet.grid.origin_mm for sheet in sheets])
    gaps_mm = np.diff(np.sort(origins_mm @ first.grid.normal))
    nearest_mm = float(gaps_mm[gaps_mm > _ON_SLICE].min(initial=np.inf))
    on_slices = first.grid.is_parallel_to(target) and _on_slices(target.to_indices(origins_mm, step_mm)[:, 0])
    if on_slices and (first.bitmap.spacing_mm or 0) < (1 + _ON_SLICE) * step_mm:
        return step_mm
    if first.bitmap.spacing_mm:
        return min(first.bitmap.spacing_mm, nearest_mm) * (1 + 1e-4)  # rounded positions leave no cracks
    thickness_mm = first.bitmap.thickness_mm or step_mm
    return nearest_mm * (1 + 1e-4) if nearest_mm < 1.9 * thickness_mm else thickness_mm


def _on_slices(heights: Floats) -> bool:
    return bool(np.abs(heights - heights.round()).max() < _ON_SLICE)


def _fill(mask: Mask, polygons: Sequence[Floats]) -> None:
    """Each slice takes the polygons of the nearest plane, as far as half the spacing of those planes.

    Polygons in one plane combine by exclusive or, so that one inside another is a hole.
    """
    if max(np.ptp(polygon[:, 0]) for polygon in polygons) > 0.5:
        raise InputError("its contours are not parallel to the slices")
    heights = np.array([polygon[:, 0].mean() for polygon in polygons]).round(2)
    planes = np.unique(heights)
    reach = 0.5 if len(planes) == 1 or _on_slices(planes) else np.diff(planes).min() / 2 + 0.005
    for index, plane in enumerate(mask):
        nearest = planes[np.abs(planes - index).argmin()]
        if -reach < index - nearest <= reach:
            for at in np.flatnonzero(heights == nearest).tolist():
                plane ^= shapes.fill(polygons[at][:, :0:-1] + 0.5, plane.shape)
