"""Telling the first reader's outlines from those drawn again to measure agreement."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from thyrad.errors import InputError
from thyrad.facts.scalars import keyword
from thyrad.imaging import Found, Instance, ObjectKind, find_instances

OUTLINES = (ObjectKind.SEG, ObjectKind.RTSTRUCT, ObjectKind.REPORT)


def take_outlines(found: Found, source: str) -> dict[str, list[Instance]]:
    """By study, the outlines at a path, or the SEGs by a named person. They are taken out of `found`."""
    taken = _at(Path(source), found) if Path(source).exists() else _by(source, found)
    for uid, outlines in taken.items():
        found.studies[uid] = [instance for instance in found.studies[uid] if instance not in outlines]
    return taken


def with_several_readers(studies: Mapping[str, Sequence[Instance]]) -> int:
    """How many studies have SEGs by more than one person."""
    return sum(len(set(map(_creator, _segs(instances))) - {""}) > 1 for instances in studies.values())


def _at(path: Path, found: Found) -> dict[str, list[Instance]]:
    offered = find_instances([path.resolve()])
    found.rejected.extend(rejected for rejected in offered.rejected if rejected not in found.rejected)
    taken = {}
    for uid in offered.studies.keys() & found.studies.keys():
        # A copy of the first reader's SEG would agree with it perfectly.
        first = {instance.sop_instance_uid: instance.location for instance in found.studies[uid]}
        taken[uid] = [
            instance
            for instance in offered.studies[uid]
            if instance.kind in OUTLINES and first.get(instance.sop_instance_uid) in (None, instance.location)
        ]
    if not any(taken.values()):
        raise InputError(f"{path} holds no further outlines of these studies")
    return taken


def _by(name: str, found: Found) -> dict[str, list[Instance]]:
    segs = {uid: _segs(instances) for uid, instances in found.studies.items()}
    taken = {uid: [seg for seg in segs[uid] if _creator(seg) == keyword(name)] for uid in segs}
    if not keyword(name) or not any(taken.values()):
        names = sorted({_creator(seg).replace("_", " ") for study in segs.values() for seg in study} - {""})
        known = f"; they name {', '.join(names)}" if names else ""
        raise InputError(f"{name!r} is neither a path nor the Content Creator's Name of any SEG{known}")
    return taken


def _segs(instances: Sequence[Instance]) -> list[Instance]:
    return [instance for instance in instances if instance.kind is ObjectKind.SEG]


def _creator(seg: Instance) -> str:
    return keyword(seg.elements.text("ContentCreatorName"))
