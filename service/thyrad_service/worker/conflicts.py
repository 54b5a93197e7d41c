"""Finding what must not be scored until an administrator has chosen."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sqlalchemy import delete, select, update

from thyrad.errors import InputError
from thyrad.imaging import Instance, same_content
from thyrad_service.store import Transaction
from thyrad_service.store.holds import differ_in_patient
from thyrad_service.store.spool import Spool
from thyrad_service.store.tables import HoldKind, HoldRow, InstanceRow, Standing, State, StudyRow


@dataclass
class Verdicts:
    """What became of the objects whose UIDs had come before."""

    repeats: list[InstanceRow] = field(default_factory=list)  # they add nothing
    admitted: list[int] = field(default_factory=list)  # they contradict nothing
    holds: list[HoldRow] = field(default_factory=list)


def judge(spool: Spool, contests: Sequence[Sequence[InstanceRow]]) -> Verdicts:
    """This decodes pixels, so it runs outside any transaction."""
    verdicts, disputes = Verdicts(), defaultdict(list)
    for contest in contests:
        versions, repeats = _versions(spool, contest)
        verdicts.repeats += repeats
        if len(versions) > 1:
            disputes[None if differ_in_patient(*versions) else contest[-1].series_uid].append(versions)
        elif versions[0].standing is Standing.RIVAL:
            verdicts.admitted.append(versions[0].id)
    for series_uid, (first, *others) in disputes.items():
        more = f", and {len(others)} more," if others else ""
        how = "with other pixels or geometry" if series_uid else "for another patient"
        reason = f"The object {first[0].sop_instance_uid}{more} came again {how}."
        verdicts.holds.append(
            HoldRow(kind=HoldKind.CONTENT, reason=reason, choices=sorted(v.id for v in first))
        )
    return verdicts


def _versions(spool: Spool, contest: Sequence[InstanceRow]) -> tuple[list[InstanceRow], list[InstanceRow]]:
    """One object for each content, this study's where there is a choice; and the rivals that repeat one."""
    study_id = contest[-1].study_id
    versions: list[InstanceRow] = []
    repeats = []
    for row in sorted(contest, key=lambda row: (row.standing is Standing.RIVAL, row.study_id != study_id)):
        twin = next((version for version in versions if _same(spool, version, row)), None)
        if twin is None:
            versions.append(row)
        elif row.standing is Standing.RIVAL and twin.study_id == study_id:
            repeats.append(row)
        elif row.standing is Standing.RIVAL:
            versions[versions.index(twin)] = row
    return versions, repeats


def _same(spool: Spool, *rows: InstanceRow) -> bool:
    one, other = (Instance.from_record(row.record, spool.root / row.path) for row in rows)
    try:
        return not one.identity_conflict(other) and same_content(one, other)
    except InputError:
        return False  # what cannot be decoded cannot be shown to be the same


def enact(db: Transaction, verdicts: Verdicts) -> None:
    db.execute(delete(InstanceRow).where(InstanceRow.id.in_([row.id for row in verdicts.repeats])))
    db.execute(
        update(InstanceRow).where(InstanceRow.id.in_(verdicts.admitted)).values(standing=Standing.IN_USE)
    )


def patient_holds(instances: Mapping[int, Instance]) -> list[HoldRow]:
    spellings: dict[object, int] = {}
    for row_id, instance in instances.items():
        spellings.setdefault((instance.patient, instance.birth_date), row_id)
    conflicts = {
        one: attribute
        for one in spellings.values()
        for other in spellings.values()
        if (attribute := instances[one].identity_conflict(instances[other]))
    }
    if not conflicts:
        return []
    reason = f"The study's objects differ in {' and '.join(dict.fromkeys(conflicts.values()))}."
    return [HoldRow(kind=HoldKind.PATIENT, reason=reason, choices=list(conflicts))]


def hold(db: Transaction, study: StudyRow, holds: Sequence[HoldRow]) -> None:
    """Make these the study's holds. One that an administrator may be looking at keeps its id."""
    wanted = {(new.kind, tuple(new.choices)): new for new in holds}
    for old in db.scalars(select(HoldRow).filter_by(study_id=study.id)):
        if wanted.pop((old.kind, tuple(old.choices)), None) is None:
            db.delete(old)
    for new in wanted.values():
        new.study_id = study.id
        db.add(new)
    if holds:
        more = f" There are {len(holds) - 1} more conflicts." if len(holds) > 1 else ""
        study.enter(State.HELD, f"{holds[0].reason}{more} An administrator must choose which to keep.")
