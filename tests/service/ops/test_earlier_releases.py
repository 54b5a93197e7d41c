"""What each release wrote, as kept by tests/fixtures/make.py, opens whole in this one."""

import io
import json
import tarfile

import pydicom
import pytest
from sqlalchemy import select
from sqlalchemy.orm import undefer

from tests.support.administration import deliver, thyrad
from tests.support.outside import ROOT
from tests.support.web import PASSWORD
from thyrad.models import ModelFile, Shelf
from thyrad.registry import discover
from thyrad_service.listener.intake import examine
from thyrad_service.listener.recording import record
from thyrad_service.store.columns import Base
from thyrad_service.store.tables import ReportRow, ResultRow, StudyRow
from thyrad_service.web import accounts, passwords
from thyrad_service.web.study import describe
from thyrad_sr import read_report

ARCHIVES = sorted((ROOT / "tests" / "fixtures").glob("*.tar.xz"))


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.name)
def kept(request, tmp_path):
    with tarfile.open(request.param) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # absent before Python 3.11.4
        archive.extractall(tmp_path / "kept")
    return tmp_path / "kept"


def carries_on(bench):
    with bench.store.read() as db:
        for mapper in Base.registry.mappers:
            db.scalars(select(mapper).options(undefer("*"))).all()
        assert passwords.matches(PASSWORD, accounts.find(db, "reader").password_hash)
    delivered, undelivered = bench.rows(StudyRow)
    assert (delivered.state, undelivered.state) == ("reported", "delivering")
    reports = bench.rows(ReportRow)
    assert [len(read_report(pydicom.dcmread(io.BytesIO(r.dicom))).nodules) for r in reports] == [1, 1, 1]
    assert describe(bench.store, delivered.uid).accession == "DELIVERED"

    for study in (delivered, undelivered):
        thyrad(bench.settings, "jobs", "retry", study.uid)
    report, key_image = deliver(bench.store)
    assert report.SOPInstanceUID == reports[-1].sop_instance_uid and key_image.pixel_array.any()

    bench.work()
    (nodule,) = bench.rows(ResultRow, study_id=delivered.id)[0].study_json["nodules"]
    assert nodule["id"] == reports[0].study_json["nodules"][0]["id"]
    assert nodule["results"]["acr_tirads"]["points"] == 7  # from the reader's descriptors
    assert nodule["action"]["code"] == "radionuclide_scan"  # from the laboratory's TSH

    (path,) = bench.store.spool.unindexed()
    record(bench.store, [examine(path, "")], 0)
    assert bench.rows(StudyRow, accession="INBOX")


def test_a_data_folder_opens_and_its_work_carries_on(kept, bench_with, tmp_path):
    (kept / "data").rename(tmp_path / "data")
    carries_on(bench_with())


def test_a_backup_is_restored_and_its_work_carries_on(kept, bench):
    thyrad(bench.settings, "restore", kept / "backup")
    carries_on(bench)


def test_a_model_file_predicts_what_it_did(kept):
    model, then = ModelFile.read(kept / "model.json"), json.loads((kept / "predicted.json").read_text())
    values = {stage: model.value(then["inputs"], stage) for stage in model.stages}
    assert values == pytest.approx(then["values"], rel=1e-9)
    assert Shelf(kept / "data" / "models").active(discover().get(model.plugin)).id == model.id


def test_a_release_has_been_kept():
    assert ARCHIVES
