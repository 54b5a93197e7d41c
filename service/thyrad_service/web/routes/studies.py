"""Looking at studies, their images and their reports."""

import io
from typing import Annotated

import pydicom
from fastapi import APIRouter, Depends, Path, Query, Response
from fastapi.responses import PlainTextResponse
from pydantic import Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from thyrad.imaging import frame_image
from thyrad_service.store.outbox import latest_report
from thyrad_service.store.studies import audit
from thyrad_service.store.tables import HoldRow, InstanceRow, ReportRow, StudyRow
from thyrad_service.web import pictures, study, worklist
from thyrad_service.web.access import Admin, Reader, TheStore, needs
from thyrad_service.web.errors import NotFound
from thyrad_service.web.export import export
from thyrad_service.web.roles import Role
from thyrad_service.web.vocabulary import Vocabulary, vocabulary
from thyrad_sr import draw_key_image, read_report

router = APIRouter(prefix="/api", tags=["Studies"], dependencies=[Depends(needs(Role.READER))])

RowId = Annotated[int, Path(ge=0, lt=2**63)]
Number = Annotated[int | None, Query(ge=1, lt=2**31, description="Of the report; by default, the latest.")]


class Png(Response):
    media_type = "image/png"


class Dicom(Response):
    media_type = "application/dicom"


class Csv(Response):
    media_type = "text/csv"


class ExportSearch(worklist.Search):
    inputs: bool = Field(default=False, description="Add the features that each model used.")


@router.get("/vocabulary")
def get_vocabulary() -> Vocabulary:
    return vocabulary()


@router.get("/studies")
def list_studies(search: Annotated[worklist.PagedSearch, Query()], store: TheStore) -> worklist.Page:
    with store.read() as db:
        return worklist.page(db, search)


@router.get("/export.csv", response_class=Csv)
def export_results(search: Annotated[ExportSearch, Query()], caller: Reader, store: TheStore) -> Csv:
    with store.read() as db:
        table = export(db, search, inputs=search.inputs)
    with store.write() as db:
        audit(db, caller.name, "export")
    return Csv(table, headers=_download("thyrad.csv"))


@router.get("/studies/{study_uid}")
def get_study(study_uid: str, store: TheStore) -> study.Study:
    return study.describe(store, study_uid)


@router.get("/studies/{study_uid}/images")
def list_images(study_uid: str, store: TheStore) -> list[pictures.Picture]:
    with store.read() as db:
        return pictures.pictures(store, db, study.unheld(study.find(db, study_uid)))


@router.get("/studies/{study_uid}/images/{sop_instance_uid}", response_class=Png)
def get_image(
    study_uid: str,
    sop_instance_uid: str,
    store: TheStore,
    frame: Annotated[int | None, Query(ge=1)] = None,
    thumbnail: bool = False,
) -> Png:
    with store.read() as db:
        image = pictures.find_image(store, db, study.unheld(study.find(db, study_uid)), sop_instance_uid)
    return Png(pictures.frame_png(image, frame, thumbnail=thumbnail))


@router.get("/studies/{study_uid}/holds/{hold_id}/choices/{choice_id}", response_class=Png)
def get_choice(study_uid: str, hold_id: RowId, choice_id: RowId, _: Admin, store: TheStore) -> Png:
    """The image that an administrator would keep."""
    with store.read() as db:
        hold = db.scalar(select(HoldRow).filter_by(id=hold_id, study_id=study.find(db, study_uid).id))
        row = db.get(InstanceRow, choice_id) if hold and choice_id in hold.choices else None
        if row is None:
            raise NotFound("This hold has no such choice.")
        return Png(pictures.frame_png(study.instance_of(store, row), None))


@router.get("/studies/{study_uid}/report", response_class=Dicom)
def get_report(study_uid: str, store: TheStore, number: Number = None) -> Dicom:
    """The Structured Report, byte for byte as it was sent."""
    with store.read() as db:
        report = _report(db, study.find(db, study_uid), number)
        return Dicom(report.dicom, headers=_download(f"{report.sop_instance_uid}.dcm"))


@router.get("/studies/{study_uid}/report/text", response_class=PlainTextResponse)
def get_report_text(study_uid: str, store: TheStore, number: Number = None) -> str:
    """The report in sentences, to paste into dictation."""
    with store.read() as db:
        return _report(db, study.find(db, study_uid), number).text


@router.get("/studies/{study_uid}/nodules/{nodule_id}/key-image", response_class=Png)
def get_key_image(study_uid: str, nodule_id: str, store: TheStore, number: Number = None) -> Png:
    """Drawn from the report, so it is there even where a site sends no key images."""
    with store.read() as db:
        row = study.find(db, study_uid)
        reported = read_report(pydicom.dcmread(io.BytesIO(_report(db, row, number).dicom)))
        nodule = next((nodule for nodule in reported.nodules if nodule.id == nodule_id), None)
        if nodule is None:
            raise NotFound("The report has no such nodule.")
        view = nodule.views[0]
        image = pictures.find_image(store, db, row, view.image.sop_instance_uid)
    return Png(pictures.png(draw_key_image(nodule, view, frame_image(image, view.frame))))


def _report(db: Session, row: StudyRow, number: int | None) -> ReportRow:
    study.unheld(row)
    query = select(ReportRow).filter_by(study_id=row.id, number=number)
    report = db.scalar(query) if number else latest_report(db, row)
    if report is None:
        raise NotFound("This study has no such report.")
    return report


def _download(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"'}
