"""Jobs, revisions and what readers and laboratories add, on both databases."""

import datetime as dt

import pytest
from sqlalchemy import delete, update

from tests.support.sending import phantom_study, second_nodule
from thyrad.codes import THYROID_NODULE
from thyrad.drawings import Drawing
from thyrad.views import Form
from thyrad_service.chores import sweep
from thyrad_service.demo import dicom, phantoms
from thyrad_service.store.columns import now
from thyrad_service.store.holds import resolve_hold
from thyrad_service.store.inputs import DRAWING
from thyrad_service.store.studies import lock_study, revise
from thyrad_service.store.tables import (
    DrawingRow,
    FactRow,
    FocusLinkRow,
    HoldRow,
    JobRow,
    KeyImageRow,
    LabRow,
    OutboxRow,
    ReportRow,
    ResultRow,
    State,
    ViewRow,
)
from thyrad_service.worker import jobs, reports


def edit(bench, study, *rows):
    with bench.store.write() as db:
        revise(db, lock_study(db, study.id))
        db.add_all(rows)


def result(bench, study):
    (row,) = bench.rows(ResultRow, study_id=study.id)
    return row.study_json


def let_time_pass(bench):
    with bench.store.write() as db:
        db.execute(update(JobRow).where(JobRow.due_at.is_not(None)).values(due_at=now(), not_before=now()))


def pet_study(**exam):
    drawn = phantoms.pet(phantoms.Lesion(size_mm=20), 0)
    slices = dicom.pet_series(dicom.Exam(**exam), drawn.pixels, (drawn.spacing_mm,) * 3)
    return slices, dicom.segmentation(slices, dicom.Segment(drawn.mask))


def test_images_without_an_outline_trouble_no_worker(bench):
    study = bench.receive(phantom_study()[0])
    assert (study.state, bench.rows(JobRow)) == (State.WAITING, [])
    assert "outline" in study.reason


def test_a_report_is_written_only_when_it_has_something_new_to_say(bench):
    study = bench.score(*phantom_study())
    edit(bench, study)
    bench.work()
    assert len(bench.rows(ReportRow)) == 1

    (view,) = bench.rows(ViewRow)
    edit(
        bench,
        study,
        FactRow(study_id=study.id, nodule_id=view.nodule_id, name="composition", value="cystic", author="a"),
    )
    bench.work()
    first, second = bench.rows(ReportRow)
    assert second.study_json["nodules"][0]["results"]["acr_tirads"]["category"] == "TR1"
    assert first.sop_instance_uid.encode() in second.dicom
    assert [row.key_image_id is None for row in bench.rows(OutboxRow)] == [True, False, True, False]


def test_a_result_is_dropped_if_the_input_changed_meanwhile(bench, monkeypatch):
    image, seg = phantom_study()
    lease = jobs.claim(bench.store, bench.receive(image, seg).id)
    assess = bench.scorer.assess
    with monkeypatch.context() as patch:
        patch.setattr(
            bench.scorer, "assess", lambda study: bench.receive(second_nodule(image)) and assess(study)
        )
        bench.attempt(lease)
    assert bench.rows(ReportRow) == []
    bench.work()
    (report,) = bench.rows(ReportRow)
    assert len(report.study_json["nodules"]) == 2


def test_a_worker_whose_lease_lapsed_writes_nothing(bench):
    study = bench.receive(*phantom_study())
    slow = jobs.claim(bench.store, study.id)
    assert jobs.claim(bench.store, study.id) is None
    let_time_pass(bench)
    successor = jobs.claim(bench.store, study.id)

    bench.attempt(slow)
    assert bench.rows(ReportRow) == []
    bench.attempt(successor)
    assert (len(bench.rows(ReportRow)), bench.rows(JobRow)) == (1, [])


def test_a_study_that_always_fails_is_set_aside_without_quoting_the_error(bench, monkeypatch):
    monkeypatch.setattr(bench.scorer, "assess", lambda study: {}[study.patient.name])
    image, seg = phantom_study(patient_name="Secret^Name")
    bench.receive(image, seg)
    for _ in range(bench.settings.max_attempts):
        assert bench.study(image).state is State.QUEUED
        let_time_pass(bench)
        bench.work()
    study = bench.study(image)
    assert study.state is State.FAILED
    assert "KeyError" in study.reason
    assert "Secret" not in study.reason


def test_a_crash_before_the_key_image_loses_neither_it_nor_the_report(bench, monkeypatch):
    def crash(*_):
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(reports, "key_images", crash)
        bench.score(*phantom_study())
    assert len(bench.rows(OutboxRow)) == 1
    let_time_pass(bench)
    bench.work()
    assert [len(bench.rows(table)) for table in (ReportRow, KeyImageRow, OutboxRow)] == [1, 1, 2]


def test_the_sweep_replaces_lost_messages_but_does_not_double_a_backlog(bench):
    bench.receive(*phantom_study())
    with bench.store.write() as db:
        db.execute(update(JobRow).values(woken_at=now() - dt.timedelta(minutes=1)))
    sweep(bench.store)
    assert bench.store.broker.backlog() == 1

    for message in (bench.settings.data_dir / "broker").glob("*studies/*"):
        message.unlink()
    sweep(bench.store)
    assert bench.store.broker.backlog() == 1


def test_a_settle_time_keeps_workers_off(bench_with):
    bench = bench_with(settle_s=3600)
    assert bench.score(*phantom_study()).state is State.QUEUED
    let_time_pass(bench)
    bench.work()
    assert len(bench.rows(ReportRow)) == 1


def test_slices_that_trickle_in_do_not_each_start_a_reading(bench_with, monkeypatch):
    monkeypatch.setattr("thyrad_service.listener.recording.HOLD_S", 3600)
    bench = bench_with()
    slices, seg = pet_study()
    bench.score(seg)
    readings = []
    assess = bench.scorer.assess
    monkeypatch.setattr(bench.scorer, "assess", lambda study: readings.append(study) or assess(study))
    for each in slices:
        bench.score(each)
    assert len(bench.rows(ReportRow)) == 1
    assert len(readings) < len(slices) / 2


def test_labs_reach_only_their_own_patient_and_only_while_current(bench):
    today = dt.date.today()
    with bench.store.write() as db:
        for issuer, name, value, taken in [
            ("A", "tsh", "0.1 mIU/L", today),
            ("B", "ft4", "15 pmol/L", today),
            ("A", "tg", "9 ng/mL", today - dt.timedelta(days=400)),
        ]:
            db.add(LabRow(patient_id="7", issuer=issuer, name=name, value=f"{value} on {taken}", taken=taken))
    found = result(bench, bench.score(*phantom_study(patient_id="7", issuer="A")))
    assert {"tsh", "ft4", "tg"} & found["nodules"][0]["facts"].keys() == {"tsh"}
    assert found["skipped"] == []


def test_a_study_whose_first_object_lacks_the_issuer_still_finds_its_labs(bench):
    with bench.store.write() as db:
        db.add(LabRow(patient_id="7", issuer="A", name="tsh", value="0.1 mIU/L", taken=dt.date.today()))
    image, seg = phantom_study(patient_id="7", issuer="A", accession="A1")
    del seg.IssuerOfPatientID, seg.AccessionNumber
    study = bench.score(seg, image)
    assert (study.issuer, study.accession) == ("A", "A1")
    assert "tsh" in result(bench, study)["nodules"][0]["facts"]


def test_a_report_is_withdrawn_when_its_last_nodule_goes(bench):
    image, _ = phantom_study()
    points = ((20.0, 20.0), (60.0, 50.0))
    box = Drawing(
        key="a", form=Form.BOX, points=points, sop_instance_uid=image.SOPInstanceUID, codes=(THYROID_NODULE,)
    )
    study = bench.receive(image)
    edit(
        bench,
        study,
        DrawingRow(study_id=study.id, key="a", drawing=DRAWING.dump_python(box, mode="json"), author="a"),
    )
    bench.work()
    with bench.store.write() as db:
        revise(db, lock_study(db, study.id))
        db.execute(delete(DrawingRow))
    bench.work()
    assert [len(report.study_json["nodules"]) for report in bench.rows(ReportRow)] == [1, 0]
    assert bench.study(image).state is State.WAITING


@pytest.mark.filterwarnings("ignore:Invalid value for VR UI")
def test_a_study_whose_uid_and_label_are_shaped_like_paths_is_scored_in_place(bench_with, tmp_path):
    bench = bench_with()
    image, seg = phantom_study(study_uid="../../escaped")
    seg.SegmentSequence[0].SegmentLabel = "../../escaped nodule"
    assert bench.score(image, seg).state is State.DELIVERING
    assert len(bench.rows(KeyImageRow)) == 1
    assert not list(tmp_path.rglob("*escaped*"))


def test_a_pet_focus_reaches_the_next_six_months_until_a_reader_links_it(bench):
    def days_on(days, patient_id="7"):
        return {"patient_id": patient_id, "time": dt.datetime(2024, 1, 10) + dt.timedelta(days=days)}

    soon, late, stranger = (bench.score(*phantom_study(**days_on(*a))) for a in [(30,), (200,), (30, "8")])
    slices, seg = pet_study(**days_on(0))
    pet = bench.score(*slices, seg)
    assert [len(result(bench, study)["earlier_foci"]) for study in (soon, late, stranger)] == [1, 0, 0]

    focus_id, nodule_id = (result(bench, study)["nodules"][0]["id"] for study in (pet, soon))
    edit(bench, soon, FocusLinkRow(study_id=soon.id, focus_id=focus_id, nodule_id=nodule_id, author="a"))
    bench.work()
    assert result(bench, soon)["earlier_foci"] == []
    assert result(bench, soon)["nodules"][0]["facts"]["fdg_uptake"]["value"] == "focal"


def test_two_pets_of_one_patient_are_each_reported_once(bench):
    for slices, seg in (pet_study(patient_id="7"), pet_study(patient_id="7")):
        bench.score(*slices, seg)
    assert [row.study_json["earlier_foci"] for row in bench.rows(ReportRow)] == [[], []]


def test_a_pet_that_proves_to_be_another_patients_takes_its_focus_along(bench):
    wrong, right = (bench.score(*phantom_study(patient_id=name)) for name in ("WRONG", "RIGHT"))
    slices, seg = pet_study(patient_id="WRONG")
    pet = bench.score(*slices, seg)
    focus_id, nodule_id = (result(bench, study)["nodules"][0]["id"] for study in (pet, wrong))
    edit(bench, wrong, FocusLinkRow(study_id=wrong.id, focus_id=focus_id, nodule_id=nodule_id, author="a"))
    edit(bench, pet, FactRow(study_id=pet.id, nodule_id="", name="age", value="12", author="a"))
    for dataset in (*slices, seg):
        dataset.PatientID = "RIGHT"
    bench.score(*slices, seg)

    (hold,) = bench.rows(HoldRow)
    with bench.store.write() as db:
        resolve_hold(db, lock_study(db, pet.id), hold, hold.choices[1])
    bench.work()
    assert [len(result(bench, study)["earlier_foci"]) for study in (wrong, right)] == [0, 1]
    assert "fdg_uptake" not in result(bench, wrong)["nodules"][0]["facts"]
    assert result(bench, pet)["nodules"][0]["facts"]["age"]["source"] == "header"


def test_shadow_mode_scores_and_sends_nothing(bench_with):
    bench = bench_with(shadow=True)
    assert bench.score(*phantom_study()).state is State.SCORED
    assert (len(bench.rows(ReportRow)), bench.rows(OutboxRow)) == (1, [])


def test_key_images_can_be_turned_off(bench_with):
    bench = bench_with(key_images=False)
    bench.score(*phantom_study())
    assert (len(bench.rows(OutboxRow)), bench.rows(KeyImageRow)) == (1, [])
