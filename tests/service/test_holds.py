"""Conflicting objects hold their study until an administrator chooses."""

import io
from copy import deepcopy

import numpy as np
import pydicom
import pytest
from pydicom.uid import ImplicitVRLittleEndian, RLELossless

from tests.support.sending import phantom_study, second_nodule
from thyrad.errors import InputError
from thyrad_service.demo import dicom
from thyrad_service.store.holds import resolve_hold
from thyrad_service.store.studies import lock_study
from thyrad_service.store.tables import HoldKind, HoldRow, InstanceRow, OutboxRow, ReportRow, Standing, State


def choose(bench, position):
    (hold,) = bench.rows(HoldRow)
    with bench.store.write() as db:
        resolve_hold(db, lock_study(db, hold.study_id), hold, hold.choices[position])
    bench.work()


def with_other_pixels(image):
    other = deepcopy(image)
    other.PixelData = (image.pixel_array // 2).tobytes()
    return other


def test_the_same_object_again_changes_nothing_however_it_is_encoded(bench):
    image, seg = phantom_study()
    revision = bench.score(image, seg).revision
    assert bench.score(image, seg).revision == revision

    image.compress(RLELossless, generate_instance_uid=False)
    seg.file_meta.TransferSyntaxUID = ImplicitVRLittleEndian
    study = bench.score(image, seg)
    assert study.state is State.DELIVERING
    assert (len(bench.rows(ReportRow)), len(bench.rows(InstanceRow))) == (1, 2)
    assert len(list(bench.store.spool.folder(study.uid).iterdir())) == 3  # with the key image


@pytest.mark.parametrize("position", [0, 1])
def test_one_uid_with_other_pixels_is_held_and_both_are_kept(bench, position):
    image, seg = phantom_study()
    bench.score(image, seg)
    assert bench.score(with_other_pixels(image)).state is State.HELD
    assert bench.score(with_other_pixels(image), second_nodule(image)).state is State.HELD
    assert len(bench.rows(ReportRow)) == 1

    choose(bench, position)
    assert bench.score(image, with_other_pixels(image)).state is State.DELIVERING
    versions = bench.rows(InstanceRow, sop_instance_uid=image.SOPInstanceUID)
    assert [row.standing is Standing.IN_USE for row in versions] == [position == 0, position == 1]
    assert all((bench.store.spool.root / row.path).exists() for row in versions)


def test_one_choice_settles_a_series_that_came_again(bench):
    slices = dicom.pet_series(dicom.Exam(), np.random.default_rng(0).random((5, 8, 8)))
    bench.score(*slices)
    assert "and 4 more" in bench.score(*map(with_other_pixels, slices)).reason
    choose(bench, 1)
    assert [row.standing for row in bench.rows(InstanceRow)] == [Standing.SET_ASIDE] * 5 + [
        Standing.IN_USE
    ] * 5


def test_a_segmentation_of_another_patient_holds_the_study(bench):
    image, seg = phantom_study(patient_id="ONE")
    seg.PatientID = "OTHER"
    study = bench.score(image, seg)
    assert (study.state, bench.rows(ReportRow)) == (State.HELD, [])
    assert "Patient ID" in study.reason
    assert "OTHER" not in study.reason

    choose(bench, 0)
    assert bench.study(image).state is State.WAITING
    seg.PatientID = "ONE"
    assert bench.score(seg).state is State.DELIVERING


def test_images_of_two_patients_are_held_before_any_outline(bench):
    one, _ = phantom_study(patient_id="ONE")
    other, _ = phantom_study(patient_id="OTHER", study_uid=one.StudyInstanceUID)
    assert bench.score(one, other).state is State.HELD
    choose(bench, 1)
    assert (bench.study(one).state, bench.study(one).patient_id) == (State.WAITING, "OTHER")


@pytest.mark.parametrize("nameless_first", [False, True])
def test_after_a_correction_no_undelivered_report_names_the_wrong_patient(bench, nameless_first):
    objects = phantom_study(patient_id="WRONG")
    if nameless_first:
        bench.receive(phantom_study(patient_id="", study_uid=objects[0].StudyInstanceUID)[0])
    bench.score(*objects)
    for dataset in objects:
        dataset.PatientID = "RIGHT"
    assert bench.score(*objects).state is State.HELD

    choose(bench, 1)  # one choice settles every object of that patient
    _, corrected = bench.rows(ReportRow)
    assert pydicom.dcmread(io.BytesIO(corrected.dicom)).PatientID == "RIGHT"
    assert {row.report_id for row in bench.rows(OutboxRow)} == {corrected.id}


def test_an_object_in_a_second_study_is_held_only_if_it_differs(bench):
    image, seg = phantom_study()
    bench.score(image, seg)
    moved, changed = deepcopy(image), with_other_pixels(image)
    moved.StudyInstanceUID, changed.StudyInstanceUID = dicom.new_uid(), dicom.new_uid()
    assert bench.score(moved).state is State.WAITING
    assert bench.score(changed).state is State.HELD
    assert bench.study(image).state is State.DELIVERING


def test_only_one_of_the_offered_objects_can_be_chosen(bench):
    image, seg = phantom_study()
    study = bench.score(image, seg, with_other_pixels(image))
    (hold,), (outside,) = bench.rows(HoldRow), bench.rows(InstanceRow, sop_instance_uid=seg.SOPInstanceUID)
    assert hold.kind is HoldKind.CONTENT
    with pytest.raises(InputError, match="choose one of"), bench.store.write() as db:
        resolve_hold(db, lock_study(db, study.id), hold, outside.id)
