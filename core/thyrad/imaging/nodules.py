"""Views into nodules. When in doubt they stay apart, and the reader can join them."""

import dataclasses
import datetime as dt
import itertools
import re
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from thyrad.facts import Fact, Facts, Source
from thyrad.facts.vocabulary import Site
from thyrad.imaging import naming
from thyrad.imaging.regions.region import Region
from thyrad.study import Nodule
from thyrad.views import View, ViewKind

_UID = re.compile(r"(0|[1-9]\d*)(\.(0|[1-9]\d*))+")
_SAME_OUTLINE = 0.5  # intersection over union


@dataclass(frozen=True, eq=False)
class Sighting:
    """A view, with what its region says of whose view it is."""

    view: View
    region: Region
    site: Site | None
    drawn_on: tuple[str, int]  # the image and its frame, or the PET series
    zone: dt.tzinfo  # of its region's time, if that states none
    first_slice: int = 0  # of a PET view, in its series

    @cached_property
    def name(self) -> str:
        return naming.name_in_label(self.region.label)

    @cached_property
    def names(self) -> set[str]:
        return {self.name, naming.name_in_tracking_id(self.region.tracking_id)} - {""}

    @property
    def age(self) -> tuple[dt.datetime, str]:
        """Orders sightings from the oldest, the same way whatever order they came in."""
        # Without a time, a drawing is taken for a correction, and a segment for what it corrects.
        time = self.region.time or (dt.datetime.min if self.region.source else dt.datetime.max)
        return time.replace(tzinfo=time.tzinfo or self.zone), self.view.key

    def shares_picture_with(self, other: "Sighting") -> bool:
        return self.drawn_on == other.drawn_on and self.view.pane == other.view.pane

    def made_with(self, other: "Sighting") -> bool:
        """Whether the two were saved together, so that neither is a correction of the other."""
        ours, theirs = self.region, other.region
        if ours.source or theirs.source:
            return ours.source is theirs.source
        return ours.time is not None and ours.time == theirs.time


@dataclass(eq=False)
class _Group:
    sightings: list[Sighting] = field(default_factory=list)
    id: str = ""  # the stored one

    @property
    def sites(self) -> set[Site]:
        return {sighting.site for sighting in self.sightings if sighting.site}

    @property
    def names(self) -> set[str]:
        return {name for sighting in self.sightings for name in sighting.names}

    @property
    def tracking_uids(self) -> list[str]:
        return [sighting.region.tracking_uid for sighting in self.sightings if sighting.region.tracking_uid]


def gather(
    sightings: Iterable[Sighting],
    study_uid: str,
    stored_ids: Mapping[str, str],
    patient_facts: Sequence[Fact],
) -> tuple[Nodule, ...]:
    groups: dict[str, _Group] = {}
    for sighting in sorted(sightings, key=lambda sighting: sighting.age):
        stored = stored_ids.get(sighting.view.key, "")
        groups.setdefault(stored or sighting.view.key, _Group(id=stored)).sightings.append(sighting)
    joined = list(groups.values())
    for linked in (_by_region, _by_stored_id, _by_tracking_uid, _by_name, _by_overlap):
        _join(joined, linked)
    taken = set(stored_ids.values())
    for group in joined:
        group.sightings.sort(key=lambda sighting: sighting.age)
        group.id = group.id or _new_id(group, study_uid, taken)
        taken.add(group.id)
    return _told_apart(sorted((_nodule(group, patient_facts) for group in joined), key=_listing))


def _join(groups: list[_Group], linked: Callable[[_Group, _Group], bool]) -> None:
    """Move each group without a stored id into those that it is linked to, unless they are at odds."""
    for group in sorted(groups, key=lambda group: not group.sites):
        if group.id:
            continue
        partners = [other for other in groups if other is not group and linked(group, other)]
        if linked is _by_name:
            # A name without a side may fit a nodule on each. Only its group can tell, so that one joins.
            partners = [other for other in partners if other.sites or other.id or not group.sites]
            if len({site for other in partners for site in other.sites}) > 1:
                continue
        stored = [other for other in partners if other.id]
        if partners and len(stored) < 2:
            (stored or partners)[0].sightings += group.sightings
            groups.remove(group)


def _by_region(a: _Group, b: _Group) -> bool:
    return any(x.region is y.region for x in a.sightings for y in b.sightings)


def _by_stored_id(a: _Group, b: _Group) -> bool:
    return b.id in a.tracking_uids


def _by_tracking_uid(a: _Group, b: _Group) -> bool:
    return not set(a.tracking_uids).isdisjoint(b.tracking_uids)


def _by_name(a: _Group, b: _Group) -> bool:
    return bool(a.names & b.names) and not _at_odds(a, b)


def _by_overlap(a: _Group, b: _Group) -> bool:
    """An outline that was saved again, by a tool that gives it neither a name nor a tracking UID."""
    if (a.tracking_uids and b.tracking_uids) or (a.names and b.names):
        return False
    pairs = ((x, y) for x in a.sightings for y in b.sightings if x.shares_picture_with(y))
    return not _at_odds(a, b) and any(_overlap(x, y) >= _SAME_OUTLINE for x, y in pairs)


def _at_odds(a: _Group, b: _Group) -> bool:
    """On different sides, or marked as two things on one picture."""
    pairs = ((x, y) for x in a.sightings for y in b.sightings)
    return len(a.sites | b.sites) > 1 or any(x.shares_picture_with(y) and x.made_with(y) for x, y in pairs)


def _overlap(a: Sighting, b: Sighting) -> float:
    """Two views of one PET series start at different slices, and are compared where both have some."""
    shift = b.first_slice - a.first_slice
    ours, theirs = a.view.mask[max(shift, 0) :], b.view.mask[max(-shift, 0) :]
    length = min(len(ours), len(theirs))
    both = np.count_nonzero(ours[:length] & theirs[:length])
    return both / (np.count_nonzero(a.view.mask) + np.count_nonzero(b.view.mask) - both)


def _new_id(group: _Group, study_uid: str, taken: set[str]) -> str:
    offered = (uid for uid in group.tracking_uids if len(uid) <= 64 and _UID.fullmatch(uid))
    derived = uuid.uuid5(uuid.NAMESPACE_OID, f"{study_uid}/{group.sightings[0].view.key}")
    while f"2.25.{derived.int}" in taken:  # the view has left the nodule that was named after it
        derived = uuid.uuid5(derived, "")
    return next((uid for uid in offered if uid not in taken), f"2.25.{derived.int}")  # PS3.5 B.2


def _nodule(group: _Group, patient_facts: Sequence[Fact]) -> Nodule:
    everyone = group.sightings
    current = [s for at, s in enumerate(everyone) if not any(_replaces(new, s) for new in everyone[at + 1 :])]
    kinds = list(ViewKind)
    views = sorted((sighting.view for sighting in current), key=lambda view: kinds.index(view.kind))
    site = naming.only(_Group(current).sites or group.sites)
    facts = [*patient_facts, *([Fact("site", site, Source.HEADER, group.id)] if site else [])]
    best = max(everyone, key=lambda s: (bool(s.name), bool(s.region.label), s.age))
    label = naming.without_view_words(best.region.label)
    known_as = {
        text for s in everyone for text in (s.region.label, s.region.tracking_id, s.region.tracking_uid)
    }
    return Nodule(
        id=group.id,
        label=label,
        views=tuple(views),
        facts=Facts.of(facts),
        aliases=frozenset(known_as - {"", label, group.id}),
        named=bool(group.names),
    )


def _replaces(new: Sighting, old: Sighting) -> bool:
    return new.shares_picture_with(old) and not new.made_with(old)


def _listing(nodule: Nodule) -> tuple[bool, str, str]:
    """`Nodule 2` before `Nodule 10`, and those without a label last."""
    label, key = (
        re.sub(r"\d+", lambda digits: digits[0].zfill(8), text)
        for text in (naming.plain(nodule.label), nodule.views[0].key)
    )
    return not nodule.label, label, key


def _told_apart(nodules: Sequence[Nodule]) -> tuple[Nodule, ...]:
    """Give each nodule its own label. A shared one becomes an alias, so a fact that uses it is ambiguous."""
    uses = Counter(nodule.label for nodule in nodules)
    taken = set(map(naming.plain, uses))
    result = []
    for nodule in nodules:
        if (given := nodule.label) == "" or uses[given] > 1:
            numbered = (f"{given} ({n})" if given else f"Nodule {n}" for n in itertools.count(1))
            label = next(label for label in numbered if naming.plain(label) not in taken)
            taken.add(naming.plain(label))
            nodule = dataclasses.replace(nodule, label=label, aliases=nodule.aliases | {given} - {""})
        result.append(nodule)
    return tuple(result)
