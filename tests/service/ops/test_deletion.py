import datetime as dt

import pytest
from sqlalchemy import update

from tests.support.administration import TODAY, deliver, obx, oru, thyrad
from tests.support.sending import phantom_study
from tests.support.servers import HOST
from tests.support.web import of_two_patients
from thyrad.errors import InputError
from thyrad_service.labs.server import answer
from thyrad_service.ops.deletion import expire, purge
from thyrad_service.store.columns import now
from thyrad_service.store.tables import AuditRow, FocusRow, HoldRow, InstanceRow, LabRow, StudyRow

SECRET = {"patient_id": "SECRET7", "patient_name": "Secret^Sue"}


def age(bench, days):
    then = now() - dt.timedelta(days=days)
    with bench.store.write() as db:
        db.execute(update(StudyRow).values(updated_at=then))
        db.execute(update(LabRow).values(received_at=then))


def stored(bench):
    studies = bench.rows(StudyRow)
    folders = set(bench.store.spool.root.glob("studies/*/*"))
    assert folders == {bench.store.spool.folder(study.uid) for study in studies}
    return {study.patient_id for study in studies}


def test_a_purge_waits_for_delivery_and_then_leaves_no_trace(bench):
    answer(bench.store, oru(obx(), patient="SECRET7~SECRET8^^^NATIONAL"), HOST)
    answer(bench.store, oru(obx(), patient="OTHER"), HOST)
    bench.score(*phantom_study(patient_id="OTHER"))
    bench.receive(*phantom_study(**SECRET))
    assert "about to be scored" in thyrad(bench.settings, "purge", "SECRET7", "--yes", status=1)
    bench.work()
    assert "pacs has not yet taken" in thyrad(
        bench.settings, "purge", "SECRET7", "--yes", "--unsent", status=1
    )
    deliver(bench.store)
    thyrad(bench.settings, "purge", "SECRET7", typed="n\n", status=1)
    assert "--issuer ''" in thyrad(bench.settings, "purge", "SECRET7", "--issuer", "X", status=1)
    assert stored(bench) == {"SECRET7", "OTHER"}
    bench.settings.training_cache.mkdir(parents=True)
    (bench.settings.training_cache / "features.json").write_text("SECRET7")

    assert "studies: 1, lab values: 2" in thyrad(bench.settings, "purge", "SECRET7", typed="y\n")
    assert stored(bench) == {row.patient_id for row in bench.rows(LabRow)} == {"OTHER"}
    assert bench.rows(AuditRow, action="study.purge")
    files = [path for path in bench.settings.data_dir.rglob("*") if path.is_file()]
    assert not [path for path in files if b"secret7" in path.read_bytes().lower()]


def test_a_report_that_was_sent_nowhere_goes_only_when_asked_for_by_name(bench_with):
    bench = bench_with(shadow=True, keep_days=1)
    bench.score(*phantom_study(**SECRET))
    age(bench, 2)
    expire(bench.store)
    with pytest.raises(InputError, match="--unsent"):
        purge(bench.store, "SECRET7", "", "test")
    purge(bench.store, "SECRET7", "", "test", unsent=True)
    assert not stored(bench)


def test_a_purge_reaches_a_patients_objects_in_anothers_study(bench):
    study = bench.score(*of_two_patients())
    for patient_id in ("A1", "B2"):
        with pytest.raises(InputError, match="nothing was deleted"):
            purge(bench.store, patient_id, "", "test")
    thyrad(bench.settings, "jobs", "resolve", study.uid, "--keep", bench.rows(HoldRow)[0].choices[0])
    purge(bench.store, "B2", "", "test")
    assert [row.patient_id for row in bench.rows(InstanceRow)] == ["A1", "A1"]
    assert len(list(bench.store.spool.folder(study.uid).iterdir())) == 2


def test_retention_is_off_by_default_and_spares_all_that_is_unfinished_or_still_of_use(bench):
    for name in ("DONE", "FOCUS"):
        study = bench.score(*phantom_study(patient_id=name))
    with bench.store.write() as db:
        db.add(FocusRow(study_id=study.id, nodule_id="2.25.1"))
    deliver(bench.store)
    bench.score(*of_two_patients())
    bench.score(*phantom_study(patient_id="UNDELIVERED"))
    bench.receive(*phantom_study(patient_id="QUEUED"))
    for patient, days in (("DONE", 900), ("QUEUED", 900), ("EXPECTED", 40)):
        answer(bench.store, oru(obx(), patient=patient, day=TODAY - dt.timedelta(days=days)), HOST)
    unfinished = {"A1", "UNDELIVERED", "QUEUED"}

    for keep_days, days, left in (
        (None, 999, {"DONE", "FOCUS"}),
        (30, 29, {"DONE", "FOCUS"}),
        (30, 31, {"FOCUS"}),
        (30, 220, set()),
    ):
        bench.settings.keep_days = keep_days
        age(bench, days)
        expire(bench.store)
        assert stored(bench) == unfinished | left
    assert {row.patient_id for row in bench.rows(LabRow)} == {"QUEUED", "EXPECTED"}
