"""From a folder of studies and a spreadsheet to a cohort."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from thyrad.errors import InputError
from thyrad.facts.scalars import identifier
from thyrad.facts.table import FactsTable, Row
from thyrad.imaging import Found, Instance, find_instances
from thyrad.learning import Cohort, Member, Target
from thyrad_service.training import matching, readers
from thyrad_service.training.extraction import NO_NODULE, NoduleReading, StudyReading
from thyrad_service.training.ledger import Item, LeftOut
from thyrad_service.training.outcomes import Answer, Outcomes, read_outcomes
from thyrad_service.training.parallel import Job, Setup, read_all

PATIENT_ID, _PIXELS = "patient id", "pixels"


@dataclass(frozen=True, kw_only=True)
class Sources:
    """What the person offers."""

    paths: Sequence[Path] = ()
    facts: Path | None = None
    outcome_column: str | None = None
    second_reader: str | None = None  # a path, or a Content Creator's Name
    repeat: str | None = None
    all_segments: bool = False
    processes: int | None = None


@dataclass(frozen=True)
class Provenance:
    item: Item
    identities: Mapping[str, str]  # by kind, what another cohort might share with this nodule
    detail: str


@dataclass
class Gathered:
    members: dict[Member, Provenance] = field(default_factory=dict)
    left_out: list[LeftOut] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # fit for a report
    warnings: list[str] = field(default_factory=list)  # for the terminal alone

    @property
    def cohort(self) -> Cohort:
        return Cohort.of(self.members)

    def leave_out(self, member: Member, cause: str, detail: str = "") -> None:
        provenance = self.members.pop(member)
        self.left_out.append(LeftOut(provenance.item, cause, detail or provenance.detail))


def gather(setup: Setup, target: Target, sources: Sources, progress: Callable[[int, int], None]) -> Gathered:
    gathered = Gathered()
    table = read_outcomes(sources.facts, target, sources.outcome_column) if sources.facts else None
    if table and table.ignored_columns:
        gathered.warnings.append(f"Ignored the columns {', '.join(map(repr, table.ignored_columns))}.")
    answers = table.answers if table else {}
    jobs = []
    for job in _image_jobs(sources, table, gathered) if sources.paths else _table_jobs(sources, table):
        unlabelled = [row for row in job.rows if answers[row.number].outcome is None]
        gathered.left_out += [_without_outcome(row, answers[row.number]) for row in unlabelled]
        if not job.rows or len(unlabelled) < len(job.rows):
            jobs.append(job)
    for job, reading in zip(jobs, read_all(setup, jobs, sources.processes, progress), strict=True):
        _enrol(job, reading, answers, gathered)
    _leave_out_repeats(gathered)
    if nameless := sum(PATIENT_ID not in provenance.identities for provenance in gathered.members.values()):
        gathered.notes.append(
            f"Nodules without a patient id: {nameless}. Each of their studies counted as another patient's."
        )
    return gathered


def _table_jobs(sources: Sources, table: Outcomes | None) -> list[Job]:
    if table is None:
        raise InputError("give a folder of studies, or --facts, or both")
    if sources.second_reader or sources.repeat:
        raise InputError("further outlines need a folder of studies")
    return [Job((), rows) for rows in FactsTable(table.rows, ()).studies()]


def _image_jobs(sources: Sources, table: Outcomes | None, gathered: Gathered) -> list[Job]:
    found = find_instances(path.resolve() for path in sources.paths)
    if not found.studies:
        causes = [f"{name}: {why}" for name, why in found.rejected[:1]]
        raise InputError("; ".join(["found no DICOM study", *causes]))
    again = _further_readings(sources, found)
    gathered.left_out += [
        LeftOut(Item(file=name), "The file cannot be used.", why) for name, why in found.rejected
    ]
    if several := readers.with_several_readers(found.studies):
        gathered.warnings.append(
            f"Studies with SEGs by more than one person: {several}. Where two outline one nodule, the newer "
            "is used; to measure their agreement instead, name one of them with --second-reader."
        )
    rows: Mapping[str, Sequence[Row]] = dict.fromkeys(found.studies, ())
    if table:
        rows, unmatched = matching.match(table.rows, found.studies)
        gathered.left_out += unmatched
        if unnamed := sum(entry.item.row is None for entry in unmatched):
            gathered.notes.append(f"Studies that were offered, but that no row was matched to: {unnamed}.")
    return [
        Job(
            found.studies[uid],
            rows[uid],
            {name: drawn[uid] for name, drawn in again.items() if drawn.get(uid)},
        )
        for uid in rows
    ]


def _further_readings(sources: Sources, found: Found) -> dict[str, dict[str, list[Instance]]]:
    named = {"second_reader": sources.second_reader, "repeat": sources.repeat}
    return {name: readers.take_outlines(found, source) for name, source in named.items() if source}


def _without_outcome(row: Row, answer: Answer) -> LeftOut:
    cause = "The method leaves out this outcome." if answer.text else "The row has no outcome."
    return LeftOut(matching.item_of(row), cause, answer.text)


def _enrol(job: Job, study: StudyReading, answers: Mapping[int, Answer], gathered: Gathered) -> None:
    uid = job.instances[0].study_uid if job.instances else job.rows[0].study_uid
    accession = matching.accession_of(job.instances) if job.instances else job.rows[0].accession
    typed_patient = next((row.patient_id for row in job.rows if row.patient_id), "")
    patient = identifier(matching.patient_of(job.instances) or typed_patient)
    if not study.nodules:
        gathered.left_out.append(LeftOut(Item(None, uid, accession), NO_NODULE, study.skipped))
    for row, nodule in _pairs(job, study):
        answer = answers[row.number] if row else Answer("", None, {})
        if row and answer.outcome is None:
            continue
        item = Item(row.number if row else None, uid, accession, nodule.label or (row.nodule if row else ""))
        detail = "; ".join(filter(None, (nodule.detail, study.skipped)))
        if nodule.refusal:
            gathered.left_out.append(LeftOut(item, nodule.refusal, detail))
            continue
        member = Member(
            patient=patient or f"Study {uid or job.rows[0].study_key}",
            inputs=nodule.inputs,
            outcome=answer.outcome,
            date=(row.study_date if row else None) or study.date,
            second_reader=nodule.again.get("second_reader"),
            repeat=nodule.again.get("repeat"),
            phantom=study.phantom,
            label=f"{row.number}" if row else "",
            facts=nodule.parsed_facts(),
            level=nodule.level,
            guideline_fna=nodule.guideline_fna,
            readers=answer.readers,
        )
        identities = {PATIENT_ID: patient, "study UID": uid, _PIXELS: nodule.pictures}
        gathered.members[member] = Provenance(item, {k: v for k, v in identities.items() if v}, detail)


def _pairs(job: Job, study: StudyReading) -> Iterator[tuple[Row | None, NoduleReading]]:
    yield from ((row, study.nodules[place]) for row, place in zip(job.rows, study.of_rows, strict=True))
    yield from ((None, nodule) for place, nodule in enumerate(study.nodules) if place not in study.of_rows)


def _leave_out_repeats(gathered: Gathered) -> None:
    """A nodule listed twice, or exported again under other ids, could be tested on itself."""
    copies: dict[object, list[Member]] = defaultdict(list)
    for member, provenance in gathered.members.items():
        item = provenance.item
        key = provenance.identities.get(_PIXELS) or (
            member.patient,
            member.date,
            item.study_uid,
            item.accession,
            item.nodule,
        )
        copies[key].append(member)
    for members in copies.values():
        rows = ", ".join(member.label for member in members if member.label)
        detail = rows and f"rows {rows}"
        if len({member.outcome for member in members}) > 1:
            for member in members:
                gathered.leave_out(member, "The same nodule is given different outcomes.", detail)
        else:
            for member in members[1:]:
                gathered.leave_out(member, "The same nodule is already in the cohort.", detail)
