"""Score files and a facts table in this process, with no service."""

import datetime as dt
import uuid
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pydicom.uid import generate_uid

from thyrad.assessment import Assessment
from thyrad.errors import InputError
from thyrad.facts.attach import attach
from thyrad.facts.scalars import identifier, keyword
from thyrad.facts.table import FactsTable, Row, contradictions, read_facts
from thyrad.imaging import Instance, find_instances
from thyrad.options import Options
from thyrad.study import Nodule, Study
from thyrad_service.pipeline import Edits, Scorer, load_study

Warn = Callable[[str], None]


def score_files(
    scorer: Scorer,
    paths: Sequence[Path],
    facts: Path | None,
    out: Path | None,
    all_segments: bool,
    warn: Warn,
) -> Iterator[Assessment]:
    """One assessment for each study; with `out`, also its Structured Report."""
    table = read_facts(facts) if facts else FactsTable((), ())
    if table.ignored_columns:
        warn(f"ignored the columns {', '.join(map(repr, table.ignored_columns))}")
    unnamed = [row for row in table.rows if not (row.study_uid or row.accession or row.patient_id)]
    if unnamed and len(unnamed) < len(table.rows):  # as under a merged cell: it may or may not mean "ditto"
        raise InputError(f"row {unnamed[0].number} of the facts table names no study, though others do")
    if not paths:
        if not table.rows:
            raise InputError("the facts table has no rows")
        yield from (scorer.assess(table_study(rows, scorer.options)) for rows in table.studies())
        return

    found = find_instances(paths)
    for path, reason in found.rejected:
        warn(f"{path}: {reason}")
    if not found.studies:
        raise InputError("found no DICOM study")
    rows = _rows_by_study(table, found.studies, warn)
    for uid, instances in found.studies.items():
        edits = Edits(facts=[fact for row in rows[uid] for fact in row.facts])
        assessment = scorer.assess(load_study(instances, edits, scorer.options, all_segments))
        if out and assessment.nodules:
            _save_report(assessment, instances, out)
        yield assessment


def _rows_by_study(
    table: FactsTable, studies: Mapping[str, Sequence[Instance]], warn: Warn
) -> dict[str, tuple[Row, ...]]:
    unnamed = tuple(row for row in table.rows if not row.study_uid and not row.accession)
    if unnamed and len(studies) > 1:
        raise InputError(f"row {unnamed[0].number} of the facts table needs a study_uid or an accession")
    rows = {}
    for uid, instances in studies.items():
        accession = next((instance.accession for instance in instances if instance.accession), "")
        rows[uid] = table.for_study(uid, accession) + unnamed
        if errors := contradictions(rows[uid]):
            raise InputError(f"in the facts table, {errors[0]}")
        patients = {identifier(instance.patient.id) for instance in instances}
        for row in rows[uid]:
            if row.patient_id and identifier(row.patient_id) not in patients:
                raise InputError(
                    f"row {row.number} of the facts table names another patient than its study does"
                )
    uses = Counter(row.number for study in rows.values() for row in study)
    if shared := [number for number, count in uses.items() if count > 1]:
        raise InputError(f"the accession in row {shared[0]} belongs to several studies; give its study_uid")
    if unused := [str(row.number) for row in table.rows if row.number not in uses]:
        warn(f"rows of the facts table that match no study here: {', '.join(unused)}")
    return rows


def table_study(rows: Sequence[Row], options: Options) -> Study:
    """The study that these rows describe, without images."""
    nodules: dict[str, Nodule] = {}
    facts = []
    for row in rows:
        label = row.nodule or f"Row {row.number}"
        uid = f"2.25.{uuid.uuid5(uuid.NAMESPACE_OID, repr((row.study_key, keyword(label)))).int}"
        nodules.setdefault(uid, Nodule(uid, label))
        facts += [fact if fact.nodule is None else replace(fact, nodule=uid) for fact in row.facts]
    first = rows[0]
    study = Study(uid=first.study_uid, accession=first.accession, date=first.study_date)
    return attach(replace(study, nodules=tuple(nodules.values())), facts, options)


def _save_report(assessment: Assessment, instances: Sequence[Instance], folder: Path) -> None:
    from thyrad_sr import Uids, write_report

    image_uid = assessment.nodules[0].views[0].image.sop_instance_uid
    source = next(instance for instance in instances if instance.sop_instance_uid == image_uid)
    uids = Uids(series=generate_uid(None), instance=generate_uid(None))
    report = write_report(assessment, source.header, uids=uids, time=dt.datetime.now().astimezone())
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"SR.{uids.instance}.dcm").write_bytes(report)
