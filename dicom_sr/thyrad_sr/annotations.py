"""The facts and outlines in anyone's SR. From our own, only what a reader entered."""

import datetime as dt
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from pydicom.dataset import Dataset

from thyrad.codes import Code
from thyrad.drawings import Drawing
from thyrad.errors import InputError
from thyrad.facts import FIELDS, Fact, Source
from thyrad.facts.vocabulary import Site
from thyrad.imaging.naming import Claim, claim
from thyrad.study import SkipKind, Skipped, Study
from thyrad.views import Form
from thyrad_sr import concepts as c
from thyrad_sr.content import Item, Reference
from thyrad_sr.fact_items import PRIVATE_CONCEPTS, read_facts
from thyrad_sr.findings import Finding
from thyrad_sr.header import is_own
from thyrad_sr.parsing import listed, moment, parse, refusing_damage
from thyrad_sr.reader import groups_by_nodule, read_view
from thyrad_sr.shapes import shapes
from thyrad_sr.stated_facts import SIZES, stated

_KEY_PREFIX = "sr:"
_LABEL = "Structured Report"
_IDENTIFIER = Code("125010", "DCM", "Identifier")  # a scanner's name for a finding
# OHIF and dcmjs put the tool in the tracking identifier, and the user's label in a code's meaning.
_TOOL = re.compile(r"cornerstone\w*@[^:]*:(\w+).*", re.IGNORECASE)
_FREE_TEXT = "CORNERSTONEFREETEXT"
_DESCRIPTORS = {concept for name, concept in PRIVATE_CONCEPTS.items() if not FIELDS[name].patient}


@dataclass(frozen=True)
class Annotations:
    findings: tuple[Finding, ...] = ()
    patient_facts: tuple[Fact, ...] = ()
    drawings: tuple[Drawing, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    replaces: tuple[str, ...] = ()  # the instance UIDs of the SRs that this one supersedes

    @property
    def facts(self) -> tuple[Fact, ...]:
        return (*self.patient_facts, *(fact for finding in self.findings for fact in finding.facts))

    def facts_for(self, study: Study) -> tuple[list[Fact], list[Skipped]]:
        """The facts, each under its nodule's id, and the findings that fit no one nodule."""
        facts, skipped = list(self.patient_facts), []
        for finding in self.findings:
            try:
                nodule = finding.nodule_in(study)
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
        found = _own(report, uid, time) if is_own(dataset) else _foreign(report, uid, time)
        earlier = (instance.sop_instance_uid for instance in listed(dataset, "PredecessorDocumentsSequence"))
        return replace(found, replaces=tuple(other for other in earlier if other != uid))


def _own(report: Item, uid: str, time: dt.datetime | None) -> Annotations:
    findings, patient_facts, drawings = [], dict[str, Fact](), list[Drawing]()
    for nodule_id, groups in groups_by_nodule(report).items():
        entered = [fact for fact in read_facts(groups[0], nodule_id) if fact.source is Source.READER]
        entered = [replace(fact, time=fact.time or time) for fact in entered]
        patient_facts |= {fact.name: fact for fact in entered if fact.nodule is None}
        finding = _finding(groups)
        if facts := tuple(fact for fact in entered if fact.nodule):
            findings.append(replace(finding, site=None, facts=facts))  # a reader may have corrected the side
        views = [read_view(group) for group in groups if group.concept == c.GROUP]
        drawings += [
            replace(
                _drawing(finding, groups[0], view.key or f"{_KEY_PREFIX}{uid}:{nodule_id}:{index}", time),
                form=Form.BOX if view.form is Form.BOX and len(view.outline) == 5 else Form.OUTLINE,
                points=view.outline[:-1],
                sop_instance_uid=view.image.sop_instance_uid,
                frame=view.frame,
                kind=view.kind,
                plane=view.plane,
            )
            for index, view in enumerate(views)
            if not view.segmentation and not view.key.startswith(_KEY_PREFIX)
        ]
    return Annotations(tuple(findings), tuple(patient_facts.values()), tuple(drawings))


def _foreign(report: Item, uid: str, time: dt.datetime | None) -> Annotations:
    values, problems = stated(list(report.walk()), patient=True)
    patient_facts = tuple(Fact(name, value, Source.REPORT, None, time) for name, value in values.items())
    skipped = [Skipped(SkipKind.UNUSED_FACT, _LABEL, problem, uid) for problem in problems]
    findings, drawings = [], list[Drawing]()
    for groups in _groups_by_finding(report):
        finding = _finding(groups)
        values, problems = stated([item for group in groups for item in group.children], patient=False)
        if values:
            values = {"site": finding.site, **values} if finding.site else values
            name = finding.label or finding.uid or None
            facts = tuple(Fact(fact, value, Source.REPORT, name, time) for fact, value in values.items())
            findings.append(replace(finding, facts=facts))
        if finding.is_nodule:
            skipped += [Skipped(SkipKind.UNUSED_FACT, finding.label or _LABEL, p, uid) for p in problems]
        for group in groups:
            tool = _TOOL.fullmatch(group.words(c.TRACKING_ID))
            for shape in dict.fromkeys(shapes(list(group.children), tool[1] if tool else "")):
                drawing = replace(
                    _drawing(finding, group, f"{_KEY_PREFIX}{uid}:{len(drawings) + 1}", time),
                    tracking_id=None if tool else finding.label or None,
                    form=shape.form,
                    points=shape.points,
                    sop_instance_uid=shape.image.instance.sop_instance_uid if shape.image else None,
                    frame=shape.image.frame if shape.image else None,
                    frame_of_reference_uid=shape.frame_of_reference_uid,
                )
                drawings.append(drawing)
    return Annotations(tuple(findings), patient_facts, tuple(drawings), tuple(skipped))


def _groups_by_finding(report: Item) -> list[list[Item]]:
    """Groups describe one finding if they share a tracking UID or, lacking one, a label and a side."""
    found: dict[object, list[Item]] = defaultdict(list)
    for index, group in enumerate(_groups(report)):
        finding = _finding([group])
        found[finding.uid or ((finding.label, finding.site) if finding.label else index)].append(group)
    return list(found.values())


def _groups(holder: Item) -> Iterator[Item]:
    """Each container that names a finding, with what its plain subsections hold. The root is one too."""
    inner = list[Item]()

    def contents(item: Item) -> Iterator[Item]:
        for child in item.children:
            if child.value_type != "CONTAINER":
                yield child
            elif _names_a_finding(child):
                inner.append(child)
            else:
                yield from contents(child)

    yield replace(holder, children=tuple(contents(holder)))
    for group in inner:
        yield from _groups(group)


def _names_a_finding(item: Item) -> bool:
    names = (c.TRACKING_UID, c.TRACKING_ID, _IDENTIFIER, c.FINDING, c.FINDING_SITE)
    return item.concept == c.GROUP or any(child.concept in names for child in item.children)


def _finding(groups: list[Item]) -> Finding:
    merged = replace(groups[0], children=tuple(item for group in groups for item in group.children))
    label = _label(merged)
    said = claim(label, _codes(merged))
    described = any(item.concept in _DESCRIPTORS for item in merged.children)
    return Finding(
        uid=merged.words(c.TRACKING_UID),
        label=label,
        site=_site(merged),
        segments=frozenset(
            (item.value.instance.sop_instance_uid, item.value.segment)
            for item in merged.children
            if isinstance(item.value, Reference) and item.value.segment
        ),
        claim=Claim.THYROID_NODULE if described and said is not Claim.OTHER else said,
    )


def _codes(group: Item) -> tuple[Code, ...]:
    return tuple(code for code in _findings_and_sites(group) if code.value != _FREE_TEXT)


def _findings_and_sites(group: Item) -> tuple[Code, ...]:
    return group.values(c.FINDING, Code) + group.values(c.FINDING_SITE, Code)


def _label(group: Item) -> str:
    name = group.words(c.TRACKING_ID) or group.words(_IDENTIFIER)
    if not _TOOL.fullmatch(name):
        return name
    typed = (code.meaning for code in _findings_and_sites(group) if code.value == _FREE_TEXT)
    return next(typed, group.words(c.COMMENT))


def _site(group: Item) -> Site | None:
    sides = (holder.choice(c.LATERALITY, c.SIDES) for holder in [*group.named(c.FINDING_SITE), group])
    return group.choice(c.FINDING_SITE, c.SITES) or next(filter(None, sides), None)


def _drawing(finding: Finding, group: Item, key: str, time: dt.datetime | None) -> Drawing:
    """All of a drawing but its geometry."""
    return Drawing(
        key=key,
        form=Form.OUTLINE,
        points=(),
        label=finding.label,
        tracking_uid=finding.uid or None,
        codes=_codes(group),
        site=finding.site,
        plane=group.choice(c.IMAGE_VIEW, c.PLANES),
        time=time,
    )
