"""Which images a region lies on: by reference or by geometry, and never by a guess."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from pydicom import uid

from thyrad.errors import InputError
from thyrad.imaging.attributes import Reference, frame_headers
from thyrad.imaging.instance import STORAGE_CLASSES, Instance, ObjectKind
from thyrad.imaging.pet.suv import is_attenuation_corrected
from thyrad.imaging.regions.region import Bitmap, Piece, Region, Waiting
from thyrad.imaging.shapes import area


@dataclass(frozen=True)
class OnUltrasound:
    image: Instance
    frame: int  # from 1
    pieces: Sequence[Piece]


@dataclass(frozen=True)
class OnPet:
    slices: Sequence[Instance]  # of the whole series
    pieces: Sequence[Piece]
    missing: Sequence[str]  # slices that the pieces name, and that are not here
    more_named: bool  # the region's source names both slices that are here and slices that are not

    @property
    def image(self) -> Instance:
        return self.slices[0]


class Images:
    """The images of a study that have arrived."""

    def __init__(self, instances: Mapping[str, Instance]) -> None:
        self._instances = instances
        self._pet: dict[str, list[Instance]] = defaultdict(list)
        for instance in instances.values():
            if instance.kind is ObjectKind.PET:
                self._pet[instance.series_uid].append(instance)

    def under(self, region: Region) -> Sequence[OnUltrasound | OnPet]:
        """Raises `Waiting` until the region's images are here."""
        pieces = region.pieces()
        if not pieces:
            raise InputError("it is empty: it marks no pixels")
        own = [reference for piece in pieces for reference in piece.references]
        named = list(own)
        if not all(piece.references for piece in pieces):
            named += region.references or self._in_frame_of_reference(region)
        kinds = {self._kind(reference) for reference in named}
        if kinds == {ObjectKind.ULTRASOUND}:
            return self._on_ultrasound(pieces, named, region)
        slices = self._pet_series(region, named, kinds)
        missing = [ref.sop_instance_uid for ref in own if self._kind(ref) in (ObjectKind.PET, None)]
        listed = {ref.sop_instance_uid for ref in region.references if self._kind(ref) is ObjectKind.PET}
        more_named = {each in self._instances for each in listed} == {True, False}
        return [OnPet(slices, pieces, sorted(set(missing) - self._instances.keys()), more_named)]

    def _kind(self, reference: Reference) -> ObjectKind | None:
        """None if the image is not here and its class is not stated."""
        if image := self._instances.get(reference.sop_instance_uid):
            return image.kind
        stated = reference.sop_class_uid
        return STORAGE_CLASSES.get(stated, ObjectKind.OTHER) if stated else None

    def _in_frame_of_reference(self, region: Region) -> list[Reference]:
        """The ultrasound images that a region with no references may lie on."""
        if not region.frame_of_reference_uid:
            raise InputError("it names neither an image nor a frame of reference")
        return [
            Reference(image.sop_instance_uid)
            for image in self._instances.values()
            if image.kind is ObjectKind.ULTRASOUND
            and image.frame_of_reference_uid == region.frame_of_reference_uid
        ]

    def _absent(self, named: Iterable[Reference], region: Region) -> Waiting:
        missing = sorted({reference.sop_instance_uid for reference in named} - self._instances.keys())
        what = f"{len(missing)} of its images have" if len(missing) > 1 else "its image has"
        if not missing:
            what = "the images of its frame of reference have"
        return Waiting(f"{what} not arrived", missing, [series for series in region.series_uids if series])

    def _on_ultrasound(
        self, pieces: Sequence[Piece], named: Sequence[Reference], region: Region
    ) -> list[OnUltrasound]:
        """One placing on each image. Of several frames of a clip, the one where the region is largest."""
        if any(reference.sop_instance_uid not in self._instances for reference in named):
            raise self._absent(named, region)
        on: dict[str, dict[int, list[Piece]]] = defaultdict(lambda: defaultdict(list))
        for piece in pieces:
            image, frame = self._frame_of(piece, piece.references or named)
            on[image][frame].append(piece)
        placings = []
        for image, frames in on.items():
            frame = max(sorted(frames), key=lambda number: sum(map(_size, frames[number])))
            placings.append(OnUltrasound(self._instances[image], frame, frames[frame]))
        return placings

    def _frame_of(self, piece: Piece, named: Sequence[Reference]) -> tuple[str, int]:
        images = {ref.sop_instance_uid: self._instances[ref.sop_instance_uid] for ref in named}
        if len(images) > 1 and isinstance(piece, Bitmap) and (grid := piece.grid):
            images = {
                key: image
                for key, image in images.items()
                if len(image.position) == 3 and abs(grid.to_indices(np.array(image.position))[0]) < 0.05
            }
        if len(images) != 1:
            raise InputError("it is ambiguous: it does not say which of several images it lies on")
        (image,) = images.values()
        frames = {n for ref in named if ref.sop_instance_uid == image.sop_instance_uid for n in ref.frames}
        if len(frames) > 1 or (not frames and image.frames > 1):
            raise InputError("it is ambiguous: it does not say which frame of the clip it lies on")
        return image.sop_instance_uid, min(frames, default=1)

    def _pet_series(
        self, region: Region, named: Sequence[Reference], kinds: set[ObjectKind | None]
    ) -> list[Instance]:
        """The series that a region names or, if it was drawn on the CT, the one in its frame of reference."""
        here = (self._instances.get(reference.sop_instance_uid) for reference in named)
        series = ({image.series_uid for image in here if image} | set(region.series_uids)) & self._pet.keys()
        if not series and kinds & {ObjectKind.PET, None}:
            raise self._absent(named, region)
        if not series:
            series = self._sharing_frame(region, named)
        if len(series) > 1:
            raise InputError("it is ambiguous: it fits several PET series")
        return self._pet[series.pop()]

    def _sharing_frame(self, region: Region, named: Sequence[Reference]) -> set[str]:
        sharing = {
            series
            for series, (first, *_) in self._pet.items()
            if first.frame_of_reference_uid == region.frame_of_reference_uid != ""
        }
        if corrected := {
            s for s in sharing if is_attenuation_corrected(next(frame_headers(self._pet[s][0])))
        }:
            return corrected
        if not named:
            raise self._absent(named, region)
        drawn_on = uid.UID(named[0].sop_class_uid, validation_mode=0).name.removesuffix(" Storage")[:64]
        reason = f"it was drawn on {drawn_on or 'an image'}, which is neither ultrasound nor PET"
        if not region.frame_of_reference_uid:
            raise InputError(reason)
        raise Waiting(f"{reason}, and no attenuation-corrected PET in its frame of reference has arrived")


def _size(piece: Piece) -> float:
    return int(piece.cropped.sum()) if isinstance(piece, Bitmap) else abs(area(piece.points[:, :2]))
