"""The facts and outlines in anyone's SR. From our own, only what a reader entered."""

import datetime as dt
from dataclasses import dataclass, replace

from pydicom.dataset import Dataset

from thyrad.drawings import Drawing
from thyrad.errors import InputError
from thyrad.facts import Fact, Source
from thyrad.imaging.attributes import utc_offset
from thyrad.study import SkipKind, Skipped, Study
from thyrad.views import Form
from thyrad_sr import concepts as c
from thyrad_sr.content import Item, Reference
from thyrad_sr.fact_items import read_facts
from thyrad_sr.findings import Finding, describe, groups_by_finding, tool_of
from thyrad_sr.header import is_own
from thyrad_sr.parsing import listed, moment, parse, refusing_damage
from thyrad_sr.reader import groups_by_nodule, read_view
from thyrad_sr.shapes import Shape, shapes, unusable
from thyrad_sr.stated_facts import SIZES, stated

_KEY_PREFIX = "sr:"
_LABEL = "Structured Report"


@dataclass(frozen=True)
class Annotations:
    findings: tuple[Finding, ...] = ()
    patient_facts: tuple[Fact, ...] = ()
    drawings: tuple[Drawing, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    replaces: tuple[str, ...] = ()  # the instance UIDs of the SRs that this one supersedes
    time: dt.datetime = dt.datetime.min  # when it was written; apply several reports in this order

    @property
    def facts(self) -> tuple[Fact, ...]:
        return (*self.patient_facts, *(fact for finding in self.findings for fact in finding.facts))

    def facts_for(self, study: Study) -> tuple[list[Fact], list[Skipped]]:
        """The facts, each under its nodule's id, and the findings that fit no one nodule."""
        facts, skipped = list(self.patient_facts), []
        alone = sum(finding.is_nodule for finding in self.findings) == 1
        for finding in self.findings:
            try:
                nodule = finding.nodule_in(study, alone=alone)
                facts += [replace(fact, nodule=nodule.id) for fact in finding.facts]
            except InputError as error:
                # The sizes of lobes and other organs are in most reports, and are not missed.
                if finding.is_nodule or {fact.name for fact in finding.facts} - {"site", *SIZES.values()}:
                    skipped.append(Skipped(SkipKind.UNUSED_FACT, finding.label or _LABEL, str(error)))
        return facts, skipped


def read_annotations(dataset: Dataset) -> Annotations:
    """Raises InputError for an SR that is damaged, and LimitError for one that is too deep or too long."""
    with refusing_damage():
        report, uid = parse(dataset), str(dataset.get("SOPInstanceUID", ""))
        time = moment(f"{dataset.get('ContentDate') or ''}{dataset.get('ContentTime') or ''}")
        zoned = time and time.replace(tzinfo=utc_offset(str(dataset.get("TimezoneOffsetFromUTC", ""))))
        found = _own(report, uid, zoned) if is_own(dataset) else _foreign(report, uid, zoned)
        earlier = (instance.sop_instance_uid for instance in listed(dataset, "PredecessorDocumentsSequence"))
        replaces = tuple(other for other in earlier if other != uid)
        return replace(found, replaces=replaces, time=time or dt.datetime.min)


def _own(report: Item, uid: str, time: dt.datetime | None) -> Annotations:
    findings, patient_facts, drawings = [], dict[str, Fact](), list[Drawing]()
    for nodule_id, groups in groups_by_nodule(report).items():
        # Without their times, so that what a user gives now, in a table, outranks them.
        entered = [
            replace(f, time=None) for f in read_facts(groups[0], nodule_id) if f.source is Source.READER
        ]
        patient_facts |= {fact.name: fact for fact in entered if fact.nodule is None}
        finding = describe(groups)
        if facts := tuple(fact for fact in entered if fact.nodule):
            corrected = any(fact.name == "site" for fact in facts)
            findings.append(replace(finding, site=None if corrected else finding.site, facts=facts))
        for group in filter(_drawn_by_a_reader, groups):
            view = read_view(group)
            form = Form.BOX if view.form is Form.BOX and len(view.outline) == 5 else Form.OUTLINE
            shape = Shape(form, view.outline[:-1], Reference(view.image, view.frame), None)
            drawing = _drawing(view.key or f"{uid}:{len(drawings)}", shape, finding, group, time)
            drawings.append(replace(drawing, kind=view.kind, tracking_id=None))
    return Annotations(tuple(findings), tuple(patient_facts.values()), tuple(drawings))


def _drawn_by_a_reader(group: Item) -> bool:
    """Any other region came from a SEG or another SR, which is read for itself."""
    borrowed = group.named(c.SEGMENTATION) or group.aside.get("key", "").startswith(_KEY_PREFIX)
    return group.concept == c.GROUP and not borrowed


def _foreign(report: Item, uid: str, time: dt.datetime | None) -> Annotations:
    values, problems = stated(list(report.walk()), patient=True)
    patient_facts = tuple(Fact(name, value, Source.REPORT, None, time) for name, value in values.items())
    skipped = [Skipped(SkipKind.UNUSED_FACT, _LABEL, problem, uid) for problem in problems]
    findings, drawings = [], list[Drawing]()
    for groups in groups_by_finding(report):
        finding, items = describe(groups), [item for group in groups for item in group.children]
        values, problems = stated(items, patient=False)
        if values:
            values = {"site": finding.site, **values} if finding.site else values
            name = finding.label or finding.uid or None
            facts = tuple(Fact(fact, value, Source.REPORT, name, time) for fact, value in values.items())
            findings.append(replace(finding, facts=facts))
        if finding.may_be_nodule:
            label = finding.label or _LABEL
            skipped += [Skipped(SkipKind.UNUSED_FACT, label, problem, uid) for problem in problems]
            skipped += [Skipped(SkipKind.REFUSED, label, why, uid) for why in dict.fromkeys(unusable(items))]
        for group in groups:
            for shape in dict.fromkeys(shapes(list(group.children), tool_of(group))):
                key = f"{_KEY_PREFIX}{uid}:{len(drawings) + 1}"
                drawings.append(_drawing(key, shape, finding, group, time))
    return Annotations(tuple(findings), patient_facts, tuple(drawings), tuple(skipped))


def _drawing(key: str, shape: Shape, finding: Finding, group: Item, time: dt.datetime | None) -> Drawing:
    return Drawing(
        key=key,
        form=shape.form,
        points=shape.points,
        sop_instance_uid=shape.image.instance.sop_instance_uid if shape.image else None,
        frame=shape.image.frame if shape.image else None,
        frame_of_reference_uid=shape.frame_of_reference_uid,
        label=finding.label,
        tracking_uid=finding.uid or None,
        tracking_id=None if tool_of(group) else finding.label or None,
        codes=finding.codes,
        site=finding.site,
        plane=group.choice(c.IMAGE_VIEW, c.PLANES),
        time=time,
    )
