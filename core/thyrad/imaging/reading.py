"""From the objects of one study to its nodules."""

import dataclasses
import datetime as dt
import logging
import traceback
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from types import MappingProxyType

from thyrad.drawings import Drawing
from thyrad.errors import InputError
from thyrad.facts.vocabulary import Site
from thyrad.imaging import context, limits, naming
from thyrad.imaging.clock import local_zone
from thyrad.imaging.instance import Instance, ObjectKind
from thyrad.imaging.naming import Claim
from thyrad.imaging.nodules import Sighting, gather
from thyrad.imaging.pet.views import Series
from thyrad.imaging.placing import Images, OnPet, OnUltrasound
from thyrad.imaging.regions.drawn import read_drawings
from thyrad.imaging.regions.region import Region, Waiting
from thyrad.imaging.regions.rtstruct import read_rtstruct
from thyrad.imaging.regions.seg import read_seg
from thyrad.imaging.ultrasound.views import Scan
from thyrad.study import PHANTOM_MODEL_NAME, SkipKind, Skipped, Study
from thyrad.views import View, ViewKind

logger = logging.getLogger(__name__)

_READERS = {ObjectKind.SEG: read_seg, ObjectKind.RTSTRUCT: read_rtstruct}
_IMAGES = (ObjectKind.ULTRASOUND, ObjectKind.PET)
_NOT_NODULES = {
    Claim.GLAND: "it is the gland, not a nodule",
    Claim.OTHER: "it is labelled or coded as something other than a thyroid nodule",
}


class NotANodule(InputError):
    pass


def read_study(
    instances: Iterable[Instance],
    *,
    drawings: Iterable[Drawing] = (),
    nodule_ids: Mapping[str, str] = MappingProxyType({}),
    view_kinds: Mapping[str, ViewKind] = MappingProxyType({}),
    received: Mapping[str, dt.datetime] = MappingProxyType({}),
    all_segments: bool = False,
    whole_series: bool = False,
) -> Study:
    """Read one study. An object or a segment that cannot be used is listed in `skipped`, with the cause.

    `nodule_ids` and `view_kinds` are a reader's word on views, by key. `received` is when objects arrived, by
    UID. `all_segments` takes every segment for a nodule. `whole_series` gives a PET view every slice, not
    just those round its lesion.
    """
    by_uid = {
        each.sop_instance_uid: each for each in sorted(instances, key=lambda each: each.sop_instance_uid)
    }
    if not by_uid:
        raise InputError("a study needs at least one object")
    zone = local_zone(by_uid.values(), received)
    reader = _Reader(by_uid, view_kinds, zone, all_segments=all_segments, whole_series=whole_series)
    reader.read(drawings)
    images = reader.used or [each for each in by_uid.values() if each.kind in _IMAGES]
    first = images[0] if images else next(iter(by_uid.values()))
    facts = context.patient_facts(first) if reader.used else []
    return Study(
        uid=first.study_uid,
        accession=next(filter(None, (each.accession for each in (first, *by_uid.values()))), ""),
        date=first.study_date,
        patient=first.patient,
        nodules=gather(reader.sightings, first.study_uid, nodule_ids, facts),
        skipped=tuple(reader.skipped),
        phantom=bool(images) and all(image.model == PHANTOM_MODEL_NAME for image in images),
    )


class _Reader:
    def __init__(
        self,
        instances: Mapping[str, Instance],
        view_kinds: Mapping[str, ViewKind],
        zone: dt.tzinfo,
        *,
        all_segments: bool,
        whole_series: bool,
    ) -> None:
        self._instances = instances
        self._view_kinds = view_kinds
        self._zone = zone
        self._all_segments = all_segments
        self._whole_series = whole_series
        self._images = Images(instances)
        self._scans: dict[str, Scan] = {}
        self._series: dict[str, Series] = {}
        self.sightings: list[Sighting] = []
        self.skipped: list[Skipped] = []
        self.used: list[Instance] = []  # an image of each sighting

    def read(self, drawings: Iterable[Drawing]) -> None:
        regions: list[Region] = []
        for instance in self._instances.values():
            if instance.kind in _READERS:
                with self._isolated(instance.kind.upper(), instance.sop_instance_uid):
                    regions += _READERS[instance.kind](instance)
        for region in (*regions, *read_drawings(drawings, self._instances)):
            with self._isolated(_title(region), _uid(region.source)):
                self._read(region)
        self._refuse_mixed_patients()

    @contextmanager
    def _isolated(self, label: str, uid: str | None) -> Iterator[None]:
        """One bad object or segment must not take the study's other nodules with it."""
        try:
            yield
        except Waiting as wait:
            self.skipped.append(Skipped(SkipKind.WAITING, label, str(wait), uid, wait.instances, wait.series))
        except InputError as error:
            kind = SkipKind.NOT_A_NODULE if isinstance(error, NotANodule) else SkipKind.REFUSED
            self.skipped.append(Skipped(kind, label, str(error), uid))
        except (ArithmeticError, LookupError, TypeError, ValueError) as error:
            # The message may quote a value, so only the place is logged.
            logger.error("%s at\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
            reason = f"it holds unexpected values, and could not be read ({type(error).__name__})"
            self.skipped.append(Skipped(SkipKind.REFUSED, label, reason, uid))

    def _read(self, region: Region) -> None:
        claim = Claim.THYROID_NODULE if self._all_segments else naming.claim(region.label, region.codes)
        if claim is Claim.SILENT:
            claim = naming.claim(region.description, region.codes)
        if claim in _NOT_NODULES:
            raise NotANodule(_NOT_NODULES[claim])
        self._check_room([])
        placings = self._images.under(region)
        for placing in placings:
            _check_patient(region, placing)
        if claim is not Claim.THYROID_NODULE:
            _check_is_thyroid(claim, region, placings[0].image)
        found: list[Sighting] = []
        for placing in placings:
            self._check_room(found)
            if isinstance(placing, OnPet):
                found.append(self._on_pet(region, placing))
            else:
                suffix = f":{placing.image.sop_instance_uid}" if len(placings) > 1 else ""
                found += self._on_ultrasound(region, region.key + suffix, placing)
        self.sightings += found
        self.used += [placing.image for placing in placings]

    def _check_room(self, pending: Sequence[Sighting]) -> None:
        masks = [sighting.view.mask for sighting in (*self.sightings, *pending)]
        limits.check(len(masks) + 1, limits.MAX_VIEWS, "views in one study")
        limits.check(sum(mask.size for mask in masks), limits.MAX_STUDY_VOXELS, "pixels in one study's views")

    def _on_pet(self, region: Region, placing: OnPet) -> Sighting:
        uid = placing.image.series_uid
        if uid not in self._series:
            self._series[uid] = Series(placing.slices, whole=self._whole_series)
        view, first_slice = self._series[uid].view(region, placing)
        view, site = _described(view, region, None)
        return Sighting(view, region, site, (uid, 0), self._zone, first_slice)

    def _on_ultrasound(self, region: Region, key: str, placing: OnUltrasound) -> list[Sighting]:
        uid = placing.image.sop_instance_uid
        if uid not in self._scans:
            self._scans[uid] = Scan(placing.image, self._view_kinds)
        views = self._scans[uid].views(region, key, placing.frame, placing.pieces)
        described = (_described(view, region, placing.image) for view in views)
        return [Sighting(view, region, site, (uid, placing.frame), self._zone) for view, site in described]

    def _refuse_mixed_patients(self) -> None:
        """A report names one patient, and there is no telling which of two is meant."""
        conflicts = (a.identity_conflict(b) for a in self.used for b in self.used if a is not b)
        if conflict := next(filter(None, conflicts), None):
            reason = f"the images of this study differ in {conflict}"
            for region in dict.fromkeys(sighting.region for sighting in self.sightings):
                self.skipped.append(Skipped(SkipKind.REFUSED, _title(region), reason, _uid(region.source)))
            self.sightings = []


def _title(region: Region) -> str:
    return region.label or "Drawing"


def _uid(source: Instance | None) -> str | None:
    return source.sop_instance_uid if source else None


def _check_patient(region: Region, placing: OnPet | OnUltrasound) -> None:
    images: Sequence[Instance] = placing.slices if isinstance(placing, OnPet) else [placing.image]
    for image in {(image.patient, image.birth_date): image for image in images}.values():
        if conflict := (region.source or images[0]).identity_conflict(image):
            raise InputError(f"it and its images name different patients: they differ in {conflict}")


def _check_is_thyroid(claim: Claim, region: Region, image: Instance) -> None:
    """A segment that does not name the thyroid takes its organ from the study."""
    texts = [text for each in (image, region.source) if each for text in context.exam_texts(each.elements)]
    if naming.names_thyroid([*texts, *region.texts]):
        return
    # An ultrasound study is of one organ, and this one names no other. A PET shows them all.
    if claim is Claim.NODULE and image.kind is ObjectKind.ULTRASOUND and not naming.names_other_organ(texts):
        return
    raise NotANodule("neither its label, its codes nor the study's description places it in the thyroid")


def _described(view: View, region: Region, picture: Instance | None) -> tuple[View, Site | None]:
    """With its plane, and its side: the reader's word, else the label and codes, else the picture's."""
    texts = [*region.texts, *naming.meanings(region.codes)]
    own = {region.site} if region.site else naming.sites_in(texts)
    shown = context.picture_sites(picture.elements) if picture else set()
    notes = view.notes
    if len(own) > 1:
        notes += ("No side: the label and the codes name more than one.",)
    elif own and shown and not own & shown and not region.site:
        notes += (f"The side is the segment's; the image's header says {' and '.join(sorted(shown))}.",)
    plane = (
        region.plane or naming.plane_in(texts) or naming.plane_in(context.picture_texts(picture.elements))
        if picture
        else None
    )
    is_seg = region.source is not None and region.source.kind is ObjectKind.SEG
    view = dataclasses.replace(
        view,
        plane=plane,
        notes=notes,
        segmentation=region.source.ref if region.source and is_seg else None,
        segment_number=region.segment_number,
    )
    return view, naming.only(own or shown)
