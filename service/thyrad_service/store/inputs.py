"""A study's input, read back from the tables as the pipeline takes it."""

import datetime as dt
from typing import TYPE_CHECKING

from pydantic import TypeAdapter
from sqlalchemy import select
from sqlalchemy.orm import Session

from thyrad.drawings import Drawing
from thyrad.facts import Fact, Source
from thyrad.facts.text import parse
from thyrad.facts.vocabulary import FdgUptake
from thyrad.imaging import Instance
from thyrad.options import Options
from thyrad.views import ViewKind
from thyrad_service.store.foci import foci_before
from thyrad_service.store.spool import Spool
from thyrad_service.store.tables import (
    DrawingRow,
    FactRow,
    FocusLinkRow,
    InstanceRow,
    LabRow,
    Standing,
    StudyRow,
    ViewRow,
)

if TYPE_CHECKING:
    from thyrad_service.pipeline import Edits

DRAWING = TypeAdapter(Drawing)


def instances_by_id(db: Session, spool: Spool, study: StudyRow) -> dict[int, Instance]:
    """The objects in use, in the order of their arrival."""
    rows = db.execute(
        select(InstanceRow.id, InstanceRow.record, InstanceRow.path)
        .where(InstanceRow.study_id == study.id, InstanceRow.standing == Standing.IN_USE)
        .order_by(InstanceRow.id)
    )
    return {row_id: Instance.from_record(record, spool.root / path) for row_id, record, path in rows}


def instances_of(db: Session, spool: Spool, study: StudyRow) -> list[Instance]:
    return list(instances_by_id(db, spool, study).values())


def edits_of(db: Session, study: StudyRow, options: Options = Options()) -> "Edits":
    from thyrad_service.pipeline import Edits

    views = db.scalars(select(ViewRow).where(ViewRow.study_id == study.id)).all()
    drawings = select(DrawingRow.drawing).where(DrawingRow.study_id == study.id).order_by(DrawingRow.key)
    links = db.scalars(select(FocusLinkRow).where(FocusLinkRow.study_id == study.id)).all()
    linked = [
        Fact("fdg_uptake", FdgUptake.FOCAL, Source.READER, link.nodule_id, link.entered_at)
        for link in links
        if link.nodule_id
    ]
    settled = {link.focus_id for link in links}
    arrivals = select(InstanceRow.sop_instance_uid, InstanceRow.received_at)
    in_use = db.execute(arrivals.filter_by(study_id=study.id, standing=Standing.IN_USE))
    return Edits(
        received=dict(in_use.all()),
        facts=[*_labs(db, study, options.lab_valid_days), *_entered(db, study), *linked],
        drawings=[DRAWING.validate_python(drawing) for drawing in db.scalars(drawings)],
        nodule_ids={view.key: view.nodule_id for view in views},
        view_kinds={view.key: ViewKind(view.kind) for view in views if view.kind},
        earlier_foci=[focus for focus in foci_before(db, study) if focus.nodule_id not in settled],
    )


def _entered(db: Session, study: StudyRow) -> list[Fact]:
    query = select(FactRow).where(FactRow.study_id == study.id).order_by(FactRow.nodule_id, FactRow.name)
    return [
        Fact(row.name, parse(row.name, row.value), Source.READER, row.nodule_id or None, row.entered_at)
        for row in db.scalars(query)
    ]


def _labs(db: Session, study: StudyRow, valid_days: int) -> list[Fact]:
    if not study.patient_id:
        return []
    margin = dt.timedelta(days=valid_days)
    query = select(LabRow).filter_by(patient_id=study.patient_id, issuer=study.issuer).order_by(LabRow.id)
    return [
        Fact(row.name, parse(row.name, row.value), Source.LABORATORY, time=row.received_at)
        for row in db.scalars(query)
        if abs(row.taken - study.day) <= margin
    ]
