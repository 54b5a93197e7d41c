"""The view that a region gives on a PET series."""

import dataclasses
import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from thyrad.errors import InputError
from thyrad.imaging import decode, shapes
from thyrad.imaging.attributes import Reference
from thyrad.imaging.geometry import Floats
from thyrad.imaging.instance import Instance
from thyrad.imaging.pet.measures import FILTER_MARGIN_MM, GROWTH_MM, measure
from thyrad.imaging.pet.stack import Slab, Slice, Stack
from thyrad.imaging.pet.suv import tracer
from thyrad.imaging.pet.volume import SuvVolume
from thyrad.imaging.placing import OnPet
from thyrad.imaging.regions.region import Bitmap, Contour, Piece, Region, Waiting
from thyrad.imaging.regions.resample import Sheet, voxelise
from thyrad.imaging.shapes import Mask
from thyrad.measurements import Quantity
from thyrad.views import View, ViewKind

_HIGHEST_SUV = 1000  # urine reaches a few hundred
_VOXELS_MM = (0.2, 20)


class Series:
    """A PET series, which all the regions on it share."""

    def __init__(self, instances: Sequence[Instance], *, whole: bool) -> None:
        self._stack = Stack(instances)
        self._margin_mm = math.inf if whole else GROWTH_MM + FILTER_MARGIN_MM
        self._by_reference = {
            (each.instance.sop_instance_uid, each.index + 1): each for each in self._stack.slices
        }
        self._suv = SuvVolume(self._stack)

    def view(self, region: Region, placing: OnPet) -> tuple[View, int]:
        """The view, and the place of its first slice in the series."""
        try:
            slab, mask = self._place(region, placing)
        except Waiting as wait:
            raise Waiting(str(wait), placing.missing, [self._stack.series_uid]) from None
        spacing_mm = (slab.step_mm, *slab.grid.spacing_mm)
        if not all(_VOXELS_MM[0] <= side <= _VOXELS_MM[1] for side in spacing_mm):
            raise InputError("the voxels of its PET series are not of a possible size")
        if not mask.any():
            raise InputError("it covers no voxel of its PET series")
        suv = self._suv.of(slab)
        measurements = measure(suv, mask, spacing_mm)
        if not abs(measurements[Quantity.SUV_MAX]) < _HIGHEST_SUV:
            raise InputError("no SUV: the header's units, dose and weight give an impossible one")
        largest = int(np.argmax([np.count_nonzero(plane) for plane in mask]))
        shown = slab.slices[largest]
        view = View(
            key=region.key,
            kind=ViewKind.PET,
            image=shown.instance.ref,
            frame=shown.index + 1 if shown.instance.frames > 1 else None,
            outline=shapes.closed(shapes.outlines(mask[largest])[0]),
            form=region.form,
            measurements=measurements,
            notes=tuple(_notes(mask, placing.pieces)),
            pixels=suv,
            mask=mask,
            spacing_mm=spacing_mm,
            tracer=tracer(shown.header),
        )
        return view, slab.first

    def _place(self, region: Region, placing: OnPet) -> tuple[Slab, Mask]:
        stack, pieces, missing = self._stack, placing.pieces, placing.missing
        shared_frame = region.frame_of_reference_uid == stack.slices[0].instance.frame_of_reference_uid
        # A series that was exported again keeps its frame of reference under new UIDs. So where none of the
        # named slices is here, geometry alone says whether any is missing.
        named = {reference.sop_instance_uid for piece in pieces for reference in piece.references}
        by_geometry = (
            shared_frame and len(missing) == len(named) and all(piece.in_patient for piece in pieces)
        )
        if missing and not (stack.has_all or by_geometry):
            raise Waiting(f"its PET series is missing {len(missing)} of the slices on which it was drawn")
        placed = [self._in_patient(piece, shared_frame) for piece in pieces]
        corners_mm = [piece.corners_mm(0) if isinstance(piece, Sheet) else piece for piece in placed]
        heights_mm = np.concatenate(corners_mm) @ stack.grid.normal
        low_mm, high_mm = float(heights_mm.min()), float(heights_mm.max())
        slab = stack.slab(low_mm, high_mm, self._margin_mm, more_named=placing.more_named)
        return slab, voxelise(placed, slab.grid, slab.step_mm, slab.shape)

    def _in_patient(self, piece: Piece, shared_frame: bool) -> Sheet | Floats:
        """A piece in the series' own coordinates: by its geometry, or else by the one slice that it names."""
        if shared_frame and isinstance(piece, Bitmap) and piece.grid:
            return Sheet(piece, piece.grid)
        if shared_frame and isinstance(piece, Contour) and piece.in_patient:
            return piece.points
        on = _one_slice(piece.references, self._by_reference)
        if on is None or (isinstance(piece, Contour) and piece.in_patient):
            raise InputError(
                "it shares no frame of reference with its PET series, and names no one slice of it"
            )
        if isinstance(piece, Contour):
            return on.grid.to_patient(np.insert(piece.points[:, ::-1] - 0.5, 0, 0, axis=1))
        moved = piece.references[0].same_grid is False or (piece.grid and not piece.grid.matches(on.grid))
        if moved or piece.shape != decode.frame_shape(on.instance):
            raise InputError(
                "it is not on the grid of its PET slices, and has no geometry in common with them"
            )
        return Sheet(dataclasses.replace(piece, spacing_mm=None, thickness_mm=None), on.grid)


def _notes(mask: Mask, pieces: Sequence[Piece]) -> Iterator[str]:
    if len(pieces) == 1 and isinstance(pieces[0], Contour):
        yield "Drawn on one slice: the volume and the SUVs are of that slice alone."
    if mask[0].any() or mask[-1].any():
        yield "The lesion reaches the end of the scan, and may go on beyond it."


def _one_slice(references: Sequence[Reference], slices: Mapping[tuple[str, int], Slice]) -> Slice | None:
    named = {(ref.sop_instance_uid, frame) for ref in references for frame in ref.frames or (1,)}
    found = slices.get(named.pop()) if len(named) == 1 else None
    return found if found and (found.instance.frames == 1 or references[0].frames) else None
