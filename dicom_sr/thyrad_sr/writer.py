"""An assessment as a Comprehensive SR that follows TID 1500. docs/report.md shows its shape."""

import dataclasses
import datetime as dt
import hashlib
import json
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator

from pydicom.dataset import Dataset
from pydicom.uid import ComprehensiveSRStorage, SegmentationStorage

from thyrad import codes
from thyrad.assessment import AssessedNodule, Assessment
from thyrad.codes import private
from thyrad.measurements import Quantity
from thyrad.study import SkipKind
from thyrad.views import InstanceRef, ViewSummary
from thyrad_sr import concepts as c
from thyrad_sr.action_items import action_item
from thyrad_sr.content import (
    Graphic,
    Item,
    Reference,
    Relation,
    as_printed,
    attributes,
    coded,
    container,
    numeric,
    text,
)
from thyrad_sr.encoding import Attributes, encode_file
from thyrad_sr.fact_items import fact_containers
from thyrad_sr.header import MODEL_NAME, Uids, new_object, patient_and_study, sop_reference
from thyrad_sr.measurement_items import length, measurement_items
from thyrad_sr.result_items import result_items
from thyrad_sr.wording import RESEARCH_USE

FORMAT = 1
_SERIES_NUMBER = 9000
_DEVICE_UID = "2.25.203817946152783590418626531049273968114"
_MOST_POINTS = 4000  # Graphic Data has a 16-bit length
_SCHEME = {
    "CodingSchemeDesignator": codes.PRIVATE_SCHEME,
    "CodingSchemeName": "thyrad private codes",
    "CodingSchemeResponsibleOrganization": "The thyrad project",
}
SR_DOCUMENT = {
    "SOPClassUID": ComprehensiveSRStorage,
    "Modality": "SR",
    "VerificationFlag": "UNVERIFIED",
    "CodingSchemeIdentificationSequence": [_SCHEME],
    "ReferencedPerformedProcedureStepSequence": [],
    "PerformedProcedureCodeSequence": [],
}


def write_report(
    assessment: Assessment,
    source_header: Dataset,
    *,
    uids: Uids,
    time: dt.datetime,
    predecessor: InstanceRef | None = None,
    number: int = 1,
    features: bool = False,
) -> bytes:
    """A DICOM file in the patient and study of `source_header`. `features` adds each model's inputs."""
    study_uid = assessment.study_uid
    if source_header.get("StudyInstanceUID") != study_uid:
        raise ValueError("the source header belongs to another study")
    views = [view for nodule in assessment.nodules for view in nodule.views]
    evidence = [instance for view in views for instance in (view.image, view.segmentation) if instance]
    references = {
        "CurrentRequestedProcedureEvidenceSequence": _by_series(study_uid, evidence),
        "PredecessorDocumentsSequence": _by_series(study_uid, [predecessor] if predecessor else []),
    }
    waiting = any(skipped.kind is SkipKind.WAITING for skipped in assessment.skipped)
    return encode_file(
        {
            **new_object(source_header, uids, time, number),
            **SR_DOCUMENT,
            "SeriesNumber": _SERIES_NUMBER,
            "SeriesDescription": "thyrad report (for research use)",
            "CompletionFlag": "PARTIAL" if waiting else "COMPLETE",
            **{keyword: items for keyword, items in references.items() if items},
            **attributes(_content(assessment, features=features)),
        }
    )


def report_digest(assessment: Assessment, source_header: Dataset | None = None) -> str:
    """Equal for two reports that print the same, and, given the header, for the same patient and study."""
    subject = patient_and_study(source_header) if source_header else None
    said = [subject, *as_printed(_content(assessment, features=False))]
    return hashlib.sha256(json.dumps(said).encode()).hexdigest()


def _by_series(study_uid: str, instances: Iterable[InstanceRef]) -> list[Attributes]:
    by_series = defaultdict(list)
    for instance in dict.fromkeys(instances):
        by_series[instance.series_uid].append(sop_reference(instance))
    series = [{"SeriesInstanceUID": uid, "ReferencedSOPSequence": items} for uid, items in by_series.items()]
    return [{"StudyInstanceUID": study_uid, "ReferencedSeriesSequence": series}] if series else []


def _content(assessment: Assessment, *, features: bool) -> Item:
    groups = [group for nodule in assessment.nodules for group in _groups(nodule, features)]
    images = dict.fromkeys(view.image for nodule in assessment.nodules for view in nodule.views)
    library = container(
        c.IMAGE_LIBRARY_GROUP, *(Item(Relation.CONTAINS, "IMAGE", None, Reference(i)) for i in images)
    )
    outlined = [container(c.IMAGE_LIBRARY, library), container(c.MEASUREMENTS, *groups)]
    evaluations = container(c.EVALUATIONS, *_evaluations(assessment, features))
    return measurement_report(MODEL_NAME, *(outlined if groups else []), evaluations)


def measurement_report(observer: str, *sections: Item) -> Item:
    """The root of TID 1500, from a device of this name."""
    context = (
        coded(Relation.MODIFIER, c.LANGUAGE, c.ENGLISH),
        coded(Relation.CONTEXT, c.OBSERVER_TYPE, c.DEVICE),
        Item(Relation.CONTEXT, "UIDREF", c.DEVICE_UID, _DEVICE_UID),
        text(Relation.CONTEXT, c.DEVICE_NAME, observer),
        coded(Relation.MODIFIER, c.PROCEDURE_REPORTED, c.IMAGING_PROCEDURE),
    )
    return Item(
        "", "CONTAINER", c.REPORT, None, context + sections, template="1500", aside={"format": FORMAT}
    )


def _groups(nodule: AssessedNodule, features: bool) -> Iterator[Item]:
    """A planar group for each view, PET too: PixelMed rejects a report that also has volumetric ones."""
    for index, view in enumerate(nodule.views):
        measured = measurement_items(view)
        yield container(
            c.GROUP,
            *_identity(nodule),
            *(measured if index else _conclusions(nodule, measured, features)),
            *_region(view),
            template="1410",
            key=view.key,
            form=view.form,
        )


def _identity(nodule: AssessedNodule) -> Iterator[Item]:
    aside = {"highlighted": nodule.highlighted, "measurements": dict(nodule.measurements)}
    yield text(Relation.CONTEXT, c.TRACKING_ID, nodule.label, **aside)
    yield Item(Relation.CONTEXT, "UIDREF", c.TRACKING_UID, nodule.id)
    yield coded(Relation.CONTAINS, c.FINDING, codes.THYROID_NODULE)
    site = nodule.facts.site
    side = [coded(Relation.MODIFIER, c.LATERALITY, c.SIDES[site])] if site in c.SIDES else []
    yield coded(Relation.MODIFIER, c.FINDING_SITE, c.SITES[site] if site else codes.THYROID, *side)


def _conclusions(nodule: AssessedNodule, measured: list[Item], features: bool) -> Iterator[Item]:
    """The action, then the probability and the size, which are the first numbers that OHIF prints."""
    results = [
        result_items(algorithm, result, rank, features=features)
        for rank, (algorithm, result) in enumerate(nodule.results.items())
    ]
    results.sort(key=lambda items: items[0].value_type == "TEXT")  # those without a value go last
    leading = next((items for items in results if items[0].concept == codes.PROBABILITY_OF_CANCER), [])
    yield action_item(nodule.action)
    yield from leading[:1]
    size = nodule.measurements.get(Quantity.MAX_DIAMETER_MM)
    if size and not any((item.concept, item.value) == (c.LONG_AXIS, length(size)) for item in measured):
        yield numeric(Relation.CONTAINS, c.NODULE_SIZE, length(size))
    yield from measured
    yield from (item for items in results for item in (items[1:] if items is leading else items))
    yield from fact_containers(nodule.facts)


def _region(view: ViewSummary) -> Iterator[Item]:
    yield coded(Relation.CONTAINS, c.IMAGE_MODE, private(view.kind, view.kind.title_text))
    if view.plane:
        yield coded(Relation.CONTAINS, c.IMAGE_VIEW, c.PLANES[view.plane])
    yield from (text(Relation.CONTAINS, c.COMMENT, note) for note in view.notes)
    kept = view.outline[: -1 : math.ceil(len(view.outline) / _MOST_POINTS)] + view.outline[:1]
    outline = Graphic("POLYLINE", kept)
    image = Item(Relation.SELECTED_FROM, "IMAGE", c.ORIGINAL_SOURCE, Reference(view.image, view.frame))
    yield Item(Relation.CONTAINS, "SCOORD", c.IMAGE_REGION, outline, (image,))
    if source := view.segmentation:
        if source.sop_class_uid == SegmentationStorage:
            yield Item(
                Relation.CONTAINS, "IMAGE", c.SEGMENTATION, Reference(source, segment=view.segment_number)
            )
        else:  # a structure set or a label map, for which validators allow no segment number
            aside = {"segment": view.segment_number}
            yield Item(Relation.CONTAINS, "COMPOSITE", c.SEGMENTATION, Reference(source), aside=aside)


def _evaluations(assessment: Assessment, features: bool) -> Iterator[Item]:
    yield text(Relation.CONTAINS, c.COMMENT, RESEARCH_USE)
    for nodule in assessment.nodules:
        if not nodule.views:  # as a measurement group, it would blank OHIF's viewport
            yield container(c.UNOUTLINED_NODULE, *_identity(nodule), *_conclusions(nodule, [], features))
    for skipped in assessment.skipped:
        yield text(
            Relation.CONTAINS, c.NOT_USED, f"{skipped.label}: {skipped.reason}", **dataclasses.asdict(skipped)
        )
    for focus in assessment.earlier_foci:
        said = f"{focus.date}, {focus.site or 'side not given'}; no reader has linked or dismissed it"
        yield text(Relation.CONTAINS, c.EARLIER_FOCUS, said, **vars(focus) | {"date": str(focus.date)})
