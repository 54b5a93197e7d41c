"""The things that an SR describes, and which of a study's nodules each one is."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from thyrad.codes import Code
from thyrad.errors import InputError
from thyrad.facts import FIELDS, Fact
from thyrad.facts.attach import find_nodule
from thyrad.facts.vocabulary import Site
from thyrad.imaging.naming import Claim, claim
from thyrad.study import Nodule, Study
from thyrad_sr import concepts as c
from thyrad_sr.content import Item, Reference
from thyrad_sr.fact_items import PRIVATE_CONCEPTS

_IDENTIFIER = Code("125010", "DCM", "Identifier")  # a scanner's name for a finding
_REFERENCE_GROUP = Code("130755", "DCM", "Reference Measurement Group")
_NAMES = (c.TRACKING_UID, c.TRACKING_ID, _IDENTIFIER, c.FINDING, c.FINDING_SITE)
_DESCRIPTORS = {concept for name, concept in PRIVATE_CONCEPTS.items() if not FIELDS[name].patient}
# OHIF and dcmjs put the tool in the tracking identifier, and the user's label in a code's meaning.
_TOOL = re.compile(r"cornerstone\w*@[^:]*:(\w+)", re.IGNORECASE)
_FREE_TEXT = "CORNERSTONEFREETEXT"


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One thing that an SR describes, with every name that it gives it."""

    uid: str
    label: str
    site: Site | None
    segments: frozenset[tuple[str, int | None]]  # a SEG's instance UID and a segment number
    codes: tuple[Code, ...]
    claim: Claim
    facts: tuple[Fact, ...] = ()

    @property
    def is_nodule(self) -> bool:
        return self.claim in (Claim.THYROID_NODULE, Claim.NODULE)

    @property
    def may_be_nodule(self) -> bool:
        return self.is_nodule or self.claim is Claim.SILENT

    def nodule_in(self, study: Study, *, alone: bool) -> Nodule:
        """By tracking UID, else by segment, else by label. Raises InputError if none or several fit.

        A nodule without a name is the study's only one, if it is `alone` in its report too.
        """
        same_side = [n for n in study.nodules if not self.site or n.facts.site in (None, self.site)]
        by_uid = [n for n in study.nodules if self.uid and self.uid in {n.id, *n.aliases}]
        match by_uid or [n for n in study.nodules if self.segments & _segments(n)]:
            case [nodule] if any(nodule is other for other in same_side):
                return nodule
            case [nodule]:
                raise InputError(f"its side, {self.site}, is not that of {nodule.label!r}")
        # A lobe or a node may be numbered as a nodule is, and what has no name may be reference tissue.
        named = self.label and (self.is_nodule if self.label.isdigit() else self.may_be_nodule)
        if not named and not (self.is_nodule and alone and not self.segments):
            raise InputError("it names no nodule of this study")
        try:
            return find_nodule(replace(study, nodules=tuple(same_side)), self.label)
        except InputError as error:
            raise InputError(f"{error} at the site {self.site}" if self.site else str(error)) from None


def groups_by_finding(report: Item) -> list[list[Item]]:
    """Groups describe one finding if they share a tracking UID, or a label and a side but no region."""
    found: dict[object, list[Item]] = defaultdict(list)
    for index, group in enumerate(_groups(report)):
        finding = describe([group])
        drawn = any(item.value_type.startswith("SCOORD") for item in group.walk())
        named = (finding.label, finding.site) if finding.label and not drawn else index
        found[finding.uid or named].append(group)
    return list(found.values())


def describe(groups: list[Item]) -> Finding:
    merged = replace(groups[0], children=tuple(item for group in groups for item in group.children))
    given = dict.fromkeys(merged.values(c.FINDING, Code) + merged.values(c.FINDING_SITE, Code))
    codes = tuple(code for code in given if code.value != _FREE_TEXT)
    label = merged.words(c.TRACKING_ID) or merged.words(_IDENTIFIER)
    if tool_of(merged):
        label = next((code.meaning for code in given if code.value == _FREE_TEXT), merged.words(c.COMMENT))
    said = claim(label, codes)
    described = any(item.concept in _DESCRIPTORS for item in merged.children)
    references = (item.value for item in merged.children if isinstance(item.value, Reference))
    return Finding(
        uid=merged.words(c.TRACKING_UID),
        label=label,
        site=_site(merged),
        segments=frozenset((r.instance.sop_instance_uid, r.segment) for r in references if r.segment),
        codes=codes,
        claim=Claim.THYROID_NODULE if described and said is not Claim.OTHER else said,
    )


def tool_of(group: Item) -> str:
    """The Cornerstone tool that made this group, if one did."""
    match = _TOOL.match(group.words(c.TRACKING_ID))
    return match[1] if match else ""


def _groups(holder: Item) -> Iterator[Item]:
    """Each container that is about one finding, with what its subsections hold. The root is one too."""
    inner = list[Item]()

    def contents(item: Item) -> Iterator[Item]:
        for child in item.children:
            if child.value_type != "CONTAINER":
                yield child
            elif _stands_alone(child, holder):
                inner.append(child)
            else:
                yield from (below for below in contents(child) if not _is_counter(below))

    yield replace(holder, children=tuple(contents(holder)))
    for group in inner:
        site = () if group.named(c.FINDING_SITE) else tuple(holder.named(c.FINDING_SITE))
        yield from _groups(replace(group, children=group.children + site))


def _stands_alone(container: Item, holder: Item) -> bool:
    """A nameless measurement group within a named section is one more measurement of that finding."""
    if container.concept == _REFERENCE_GROUP or _is_named(container):
        return True
    return container.concept == c.GROUP and (holder.concept == c.REPORT or not _is_named(holder))


def _is_named(container: Item) -> bool:
    return any(item.concept in _NAMES and not _is_counter(item) for item in container.children)


def _is_counter(item: Item) -> bool:
    """Scanners number their elastography boxes, several to a nodule."""
    return item.concept == _IDENTIFIER and str(item.value).isdigit()


def _site(group: Item) -> Site | None:
    sides = (holder.choice(c.LATERALITY, c.SIDES) for holder in [*group.named(c.FINDING_SITE), group])
    return group.choice(c.FINDING_SITE, c.SITES) or next(filter(None, sides), None)


def _segments(nodule: Nodule) -> set[tuple[str, int | None]]:
    return {(v.segmentation.sop_instance_uid, v.segment_number) for v in nodule.views if v.segmentation}
