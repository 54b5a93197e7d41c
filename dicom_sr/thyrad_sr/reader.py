"""One of our own reports, read back as the assessment that it was written from."""

import datetime as dt
from collections import defaultdict

from pydicom.dataset import Dataset

from thyrad.assessment import AssessedNodule, Assessment
from thyrad.codes import Code
from thyrad.errors import InputError
from thyrad.facts import Facts
from thyrad.facts.vocabulary import Site
from thyrad.measurements import Quantity
from thyrad.study import EarlierFocus, SkipKind, Skipped
from thyrad.views import Form, ViewKind, ViewSummary
from thyrad_sr import concepts as c
from thyrad_sr.action_items import read_action
from thyrad_sr.content import Graphic, Item, Reference
from thyrad_sr.fact_items import read_facts
from thyrad_sr.header import is_own
from thyrad_sr.measurement_items import read_measurements
from thyrad_sr.parsing import moment, parse, refusing_damage
from thyrad_sr.result_items import is_result, read_results
from thyrad_sr.writer import FORMAT


@refusing_damage()
def read_report(dataset: Dataset) -> Assessment:
    if not is_own(dataset):
        raise InputError("this report was not written by thyrad")
    report = parse(dataset)
    if "format" not in report.aside:
        raise InputError("this report has lost its private attributes, and cannot be read back in full")
    if report.aside["format"] > FORMAT:
        raise InputError("this report was written by a later release of thyrad")
    evaluations = report.named(c.EVALUATIONS)[0]
    day = moment(dataset.get("StudyDate"))
    return Assessment(
        study_uid=str(dataset.StudyInstanceUID),
        accession=str(dataset.get("AccessionNumber") or ""),
        date=day.date() if day else None,
        nodules=tuple(_nodule(nodule_id, groups) for nodule_id, groups in groups_by_nodule(report).items()),
        skipped=tuple(map(_skipped, evaluations.named(c.NOT_USED))),
        earlier_foci=tuple(map(_earlier_focus, evaluations.named(c.EARLIER_FOCUS))),
    )


def groups_by_nodule(report: Item) -> dict[str, list[Item]]:
    groups = defaultdict(list)
    for item in report.walk():
        if item.concept in (c.GROUP, c.UNOUTLINED_NODULE):
            groups[item.words(c.TRACKING_UID)].append(item)
    return groups


def read_view(group: Item) -> ViewSummary:
    region = group.named(c.IMAGE_REGION)[0]
    assert isinstance(region.value, Graphic)
    image = region.values(c.ORIGINAL_SOURCE, Reference)[0]
    source = group.first(c.SEGMENTATION, Reference)
    return ViewSummary(
        key=group.aside.get("key", ""),
        kind=ViewKind(group.values(c.IMAGE_MODE, Code)[0].value),
        image=image.instance,
        frame=image.frame,
        outline=tuple((x, y) for x, y in region.value.points),
        form=Form(group.aside.get("form", Form.OUTLINE)),
        plane=group.choice(c.IMAGE_VIEW, c.PLANES),
        segmentation=source.instance if source else None,
        segment_number=source.segment or group.named(c.SEGMENTATION)[0].aside.get("segment")
        if source
        else None,
        measurements=read_measurements([item for item in group.children if not is_result(item)]),
        notes=tuple(str(item.value) for item in group.named(c.COMMENT) if not is_result(item)),
    )


def _nodule(nodule_id: str, groups: list[Item]) -> AssessedNodule:
    first = groups[0]
    label = first.named(c.TRACKING_ID)[0]
    return AssessedNodule(
        id=nodule_id,
        label=str(label.value),
        views=tuple(read_view(group) for group in groups if group.concept == c.GROUP),
        facts=Facts.of(read_facts(first, nodule_id)),
        measurements={Quantity(name): value for name, value in label.aside["measurements"].items()},
        results=read_results(first),
        action=read_action(first),
        highlighted=label.aside["highlighted"],
    )


def _skipped(item: Item) -> Skipped:
    aside = item.aside
    missing = tuple(aside["missing_instances"]), tuple(aside["missing_series"])
    return Skipped(
        SkipKind(aside["kind"]), aside["label"], aside["reason"], aside["sop_instance_uid"], *missing
    )


def _earlier_focus(item: Item) -> EarlierFocus:
    aside = item.aside
    site = Site(aside["site"]) if aside["site"] else None
    return EarlierFocus(aside["nodule_id"], aside["study_uid"], dt.date.fromisoformat(aside["date"]), site)
