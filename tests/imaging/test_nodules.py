import datetime as dt
import itertools

import numpy as np
import pytest

from tests.support.imaging import changed, image, item, oval, pet, read, seg, skip_of, view_of
from thyrad import codes
from thyrad.codes import Code
from thyrad.drawings import Drawing
from thyrad.errors import InputError
from thyrad.facts import Source
from thyrad.facts.attach import find_nodule
from thyrad.facts.vocabulary import Sex, Site
from thyrad.imaging import naming
from thyrad.study import SkipKind
from thyrad.views import Form, Plane
from thyrad_service.demo import dicom

TISSUE = Code("85756007", "SCT", "Gewebe")
MASS = Code("4147007", "SCT", "Mass")
LIVER = Code("10200004", "SCT", "Liver")
LEFT, RIGHT = oval((60, 40)), oval((60, 120))


@pytest.mark.parametrize(
    ("study", "label", "finding", "is_nodule"),
    [
        ("Abdomen", "Segment 1", codes.THYROID_NODULE, True),
        ("", "Thyroid nodule", TISSUE, True),
        ("", "Schilddrüsenknoten", TISSUE, True),
        ("", "甲状腺结节", TISSUE, True),
        ("", "갑상선 결절", TISSUE, True),
        ("", "thyroid_lesion_2", TISSUE, True),
        ("US neck", "Nodule 1", TISSUE, True),
        ("US THYROID", "Segment_1", TISSUE, True),
        ("Échographie thyroïdienne", "A", MASS, True),
        ("Thyroid", "Nodule by the carotid", TISSUE, True),
        ("Thyroid", "Nodule, left lobe", codes.THYROID, True),
        ("USTHYROID", "Segment 1", TISSUE, True),
        ("", "Thyroid nodule", Code("1", "99X", "Goitre"), True),
        ("Thyroid", "Thyroid 1", Code("49755003", "SCT", "Morphologically abnormal structure"), True),
        ("Thyroid", "Normal tissue", TISSUE, False),
        ("Thyroid", "Level VI", TISSUE, False),
        ("US parathyroid", "Segment 1", TISSUE, False),
        ("", "Segment 1", TISSUE, False),
        ("US breast", "Nodule 1", MASS, False),
        ("Thyroid", "Segment 1", LIVER, False),
        ("Thyroid", "Segment 1", Code("1", "99X", "Sternum"), False),
        ("Thyroid", "Segment 1", codes.THYROID, False),
        ("Thyroid", "Thyroid gland", TISSUE, False),
        ("Thyroid", "Right lobe", TISSUE, False),
        ("Thyroid", "Isthmus", TISSUE, False),
        ("Thyroid", "Carotid", TISSUE, False),
        ("Thyroid", "Lymph node level IV", codes.THYROID_NODULE, False),
        ("Thyroid", "Parathyroid adenoma", TISSUE, False),
        ("Thyroid", "LungNodule", TISSUE, False),
    ],
)
def test_codes_labels_and_the_study_say_what_is_a_thyroid_nodule(study, label, finding, is_nodule):
    picture = image(StudyDescription=study)
    objects = picture, seg(picture, label=label, finding=finding)
    found = read(*objects)
    assert len(found.nodules) == is_nodule
    assert [skipped.kind for skipped in found.skipped] == [SkipKind.NOT_A_NODULE] * (not is_nodule)
    assert len(read(*objects, all_segments=True).nodules) == 1


def test_a_nodule_on_a_whole_body_pet_must_say_that_it_is_in_the_thyroid():
    slices, mask = pet(np.ones((3, 6, 6)), StudyDescription="PET/CT"), np.ones((3, 6, 6), bool)
    assert skip_of(*slices, seg(slices, mask, finding=MASS)).kind is SkipKind.NOT_A_NODULE
    assert read(*slices, seg(slices, mask, finding=MASS, site=Site.LEFT)).nodules[0].facts.site is Site.LEFT


def marked(*segments):
    """An image and a SEG for each, a second apart."""
    objects = []
    for second, segment in enumerate(segments):
        picture = image()
        objects += [picture, at(second, seg(picture, **segment))]
    return objects


def at(second, segment):
    return changed(segment, ContentDate="20250101", ContentTime=f"1000{second:02}")


@pytest.mark.parametrize(
    ("first", "second", "joined"),
    [
        ({"label": "Nodule 2"}, {"label": "nodule_02"}, True),
        ({"label": "Nodule 2 trans"}, {"label": "Left nodule 2, sagittal Doppler"}, True),
        ({"label": "Nodule A"}, {"label": "Nodule A"}, True),
        ({"label": "x", "tracking_uid": "1.5"}, {"label": "y", "tracking_uid": "1.5"}, True),
        ({"label": "x", "tracking_id": "upper pole"}, {"label": "y", "tracking_id": "upper pole"}, True),
        ({"label": "Nodule 1", "tracking_uid": "1.5"}, {"label": "Nodule 1", "tracking_uid": "1.6"}, True),
        ({"label": "x", "tracking_id": "left nodule"}, {"label": "y", "tracking_id": "left nodule"}, True),
        ({"label": "x", "tracking_id": "Nodule 3"}, {"label": "Nodule 3"}, True),
        ({"label": "Nodule 1"}, {"label": "Nodule 2"}, False),
        ({"label": "Segment 1"}, {"label": "Segment 1"}, False),
        ({"label": "x", "tracking_id": "Segment_1"}, {"label": "y", "tracking_id": "Segment_1"}, False),
        ({"label": "Thyroid nodule"}, {"label": "Thyroid nodule"}, False),
        ({"label": "Left nodule TR4, 12 mm"}, {"label": "Left nodule TR4, 12 mm"}, False),
        ({"label": "Nodule 1", "site": Site.LEFT}, {"label": "Nodule 1 right"}, False),
    ],
)
def test_views_join_only_on_what_tells_nodules_apart(first, second, joined):
    assert [len(nodule.views) for nodule in read(*marked(first, second)).nodules] == (
        [2] if joined else [1, 1]
    )


def test_a_view_that_fits_two_nodules_stays_apart():
    sides = [{"site": Site.LEFT}, {}, {"site": Site.RIGHT}]
    for order in itertools.permutations(sides):
        assert len(read(*marked(*order)).nodules) == 3


def test_two_segments_of_one_seg_on_one_picture_are_two_nodules():
    picture = image()
    study = read(picture, dicom.segmentation(picture, dicom.Segment(LEFT), dicom.Segment(RIGHT)))
    assert len({nodule.id for nodule in study.nodules}) == 2
    assert [nodule.label for nodule in study.nodules] == ["Nodule 1 (1)", "Nodule 1 (2)"]
    with pytest.raises(InputError):
        find_nodule(study, "Nodule 1")


def test_an_unlabelled_drawing_takes_the_first_free_number():
    picture = image()
    box = Drawing(key="d", form=Form.BOX, points=((1, 1), (20, 20)), sop_instance_uid=picture.SOPInstanceUID)
    nodules = read(picture, seg(picture), drawings=[box]).nodules
    assert [(nodule.label, nodule.named) for nodule in nodules] == [("Nodule 1", True), ("Nodule 2", False)]


def test_a_nodule_is_labelled_for_itself_and_known_by_its_views_labels():
    (nodule,) = read(*marked({"label": "Nodule 2 trans"}, {"label": "Nodule 2, long"})).nodules
    assert (nodule.label, nodule.aliases, nodule.named) == (
        "Nodule 2",
        {"Nodule 2 trans", "Nodule 2, long"},
        True,
    )
    assert [view.plane for view in nodule.views] == [Plane.TRANSVERSE, Plane.LONGITUDINAL]
    assert not read(*marked({"label": "Segment 1"})).nodules[0].named


def test_ids_are_tracking_uids_or_the_same_at_every_reading():
    objects = marked(
        {"label": "Nodule 10"}, {"label": "Nodule 2", "tracking_uid": "1.5"}, {"label": "Nodule 10"}
    )
    ids = [nodule.id for nodule in read(*objects).nodules]
    assert ids[0] == "1.5" and ids[1].startswith("2.25.")
    assert [nodule.id for nodule in read(*objects[::-1]).nodules] == ids
    assert [nodule.id for nodule in read(*objects[:4]).nodules] == ids


def keys(objects):
    return [f"{segment.SOPInstanceUID}:1" for segment in objects[1::2]]


def members(study):
    return {nodule.id: {view.key for view in nodule.views} for nodule in study.nodules}


def test_stored_ids_join_and_split_and_take_in_new_views():
    objects = marked(
        {"label": "Segment 1"}, {"label": "Nodule 1"}, {"label": "Nodule 1", "tracking_uid": "1.5"}
    )
    a, b, c = keys(objects)
    assert members(read(*objects, nodule_ids={a: "1.8", b: "1.8"})) == {"1.8": {a, b, c}}
    assert members(read(*objects, nodule_ids={a: "1.8", b: "1.8", c: "1.9"})) == {"1.8": {a, b}, "1.9": {c}}
    assert members(read(*objects, nodule_ids={a: "1.5", b: "1.8"})) == {"1.5": {a, c}, "1.8": {b}}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"mask": LEFT}, {"mask": RIGHT}),
        (
            {"mask": LEFT, "tracking_uid": "1.5", "label": "x"},
            {"mask": RIGHT, "tracking_uid": "1.5", "label": "y"},
        ),
        ({"mask": oval(radii=(12, 22)), "label": "Segment 1"}, {"mask": oval(), "label": "Segment 1"}),
    ],
    ids=["label", "tracking UID", "overlap"],
)
def test_a_newer_outline_on_the_same_frame_replaces_the_older(old, new):
    picture = image()
    older, newer = at(1, seg(picture, **old)), at(2, seg(picture, **new))
    assert np.array_equal(view_of(picture, newer, older).mask, new["mask"])
    assert read(picture, newer, older).nodules[0].id == read(picture, older).nodules[0].id


def test_unnamed_outlines_in_different_places_are_different_nodules():
    picture = image()
    assert len(read(picture, *(seg(picture, mask, label="Segment 1") for mask in (LEFT, RIGHT))).nodules) == 2


def test_a_pet_lesion_saved_again_is_one_lesion():
    slices, shape = pet(np.ones((30, 9, 9))), (30, 9, 9)
    older, newer = (seg(slices, oval((15, 4, 4), (r, 3, 3), shape), label="Segment 1") for r in (3, 4))
    assert view_of(*slices, at(1, older), at(2, newer)).segmentation.sop_instance_uid == newer.SOPInstanceUID


def test_a_readers_drawing_corrects_the_nodule_whose_id_it_carries():
    picture = image()
    segment = at(0, seg(picture, site=Site.LEFT))
    (before,) = read(picture, segment).nodules
    drawing = Drawing(
        key="d", form=Form.BOX, points=((10, 10), (50, 50)), sop_instance_uid=picture.SOPInstanceUID,
        tracking_uid=before.id, time=dt.datetime(2025, 1, 1, 1, 5, tzinfo=dt.UTC),  # 10:05 in Seoul
    )  # fmt: skip
    (after,) = read(picture, segment, drawings=[drawing], nodule_ids={before.views[0].key: before.id}).nodules
    assert (after.id, after.label, after.facts.site) == (before.id, "Nodule 1", Site.LEFT)
    assert [view.key for view in after.views] == ["d"]


def test_a_segments_primary_anatomic_structure_gives_its_side():
    picture = image()
    segment, lobe = seg(picture), codes.LEFT_LOBE
    coded = item(CodeValue=lobe.value, CodingSchemeDesignator=lobe.scheme, CodeMeaning=lobe.meaning)
    segment.SegmentSequence[0].PrimaryAnatomicStructureSequence = [coded]
    assert read(picture, segment).nodules[0].facts.site is Site.LEFT


def box_on(picture, time):
    corners, uid = ((55, 45), (105, 75)), picture.SOPInstanceUID
    return Drawing(key="d", form=Form.BOX, points=corners, sop_instance_uid=uid, label="Nodule 1", time=time)


@pytest.mark.parametrize("hours_east", [-8, 0, 9])
@pytest.mark.parametrize(("minutes_later", "kept"), [(5, Form.BOX), (-5, Form.MASK)])
def test_a_drawing_and_a_seg_with_no_zone_are_ordered_in_any_zone(hours_east, minutes_later, kept):
    picture = image()
    segment = at(0, seg(picture))
    made = dt.datetime(2025, 1, 1, 10, tzinfo=dt.timezone(dt.timedelta(hours=hours_east)))
    drawing = box_on(picture, (made + dt.timedelta(minutes=minutes_later)).astimezone(dt.UTC))
    received = {segment.SOPInstanceUID: made + dt.timedelta(seconds=30)}
    assert view_of(picture, segment, drawings=[drawing], received=received).form is kept


def test_an_old_seg_that_is_sent_late_does_not_replace_a_drawing():
    picture, now = image(), dt.datetime(2025, 1, 3, tzinfo=dt.UTC)
    segment = at(0, seg(picture))
    received = {segment.SOPInstanceUID: now + dt.timedelta(hours=1)}
    assert view_of(picture, segment, drawings=[box_on(picture, now)], received=received).form is Form.BOX


@pytest.mark.parametrize("time", [dt.datetime(2025, 1, 1, 10, 5), None])
def test_a_correction_with_no_zone_or_no_time_replaces_a_seg_that_states_both(time):
    picture = image()
    segment = changed(at(0, seg(picture)), TimezoneOffsetFromUTC="-0500")
    assert view_of(picture, segment, drawings=[box_on(picture, time)]).form is Form.BOX


def test_a_drawing_that_two_reports_repeat_counts_once():
    picture = image()
    drawings = [box_on(picture, dt.datetime(2025, 1, day)) for day in (1, 2)]
    assert view_of(picture, drawings=drawings).form is Form.BOX


@pytest.mark.parametrize(
    ("attributes", "segment", "site", "plane"),
    [
        ({}, {}, None, None),
        ({}, {"site": Site.ISTHMUS}, Site.ISTHMUS, None),
        ({}, {"label": "RT nodule SAG"}, Site.RIGHT, Plane.LONGITUDINAL),
        ({}, {"label": "Nodule L"}, None, None),
        ({}, {"label": "Right nodule", "site": Site.LEFT}, None, None),
        ({"ImageLaterality": "L", "ImageComments": "TRV"}, {}, Site.LEFT, Plane.TRANSVERSE),
        (
            {"ViewCodeSequence": [item(CodeMeaning="Sagittal")], "Laterality": "R"},
            {},
            Site.RIGHT,
            Plane.LONGITUDINAL,
        ),
        ({"SeriesDescription": "Left and right, trans and long"}, {}, None, None),
        ({"ImageLaterality": "R"}, {"site": Site.LEFT}, Site.LEFT, None),
    ],
)
def test_side_and_plane_are_read_and_never_guessed(attributes, segment, site, plane):
    picture = image(**attributes)
    (nodule,) = read(picture, seg(picture, **segment)).nodules
    assert (nodule.facts.site, nodule.views[0].plane) == (site, plane)


def test_a_side_is_read_from_the_modifier_of_a_code():
    picture = image()
    segment = seg(picture)
    left = item(CodeValue="7771000", CodingSchemeDesignator="SCT", CodeMeaning="Venstre")
    thyroid = item(CodeValue="69748006", CodingSchemeDesignator="SCT", AnatomicRegionModifierSequence=[left])
    segment.SegmentSequence[0].AnatomicRegionSequence = [thyroid]
    assert read(picture, segment).nodules[0].facts.site is Site.LEFT
    assert naming.site_in(["左叶"]) is Site.LEFT


@pytest.mark.parametrize(
    ("attributes", "age"),
    [
        ({"PatientAge": "017Y"}, 17),
        ({"PatientAge": "030M"}, 2),
        ({"PatientAge": None, "PatientBirthDate": "20070602", "StudyDate": "20250601"}, 17),
        ({"PatientAge": "000Y", "PatientBirthDate": "19000101"}, None),
        ({"PatientAge": "old"}, None),
    ],
)
@pytest.mark.filterwarnings("ignore:Invalid value")
def test_age_and_sex_come_from_the_header(attributes, age):
    picture = image(PatientSex="M", **attributes)
    facts = read(picture, seg(picture)).nodules[0].facts
    assert (facts.age, facts.sex, facts.entries["sex"].source) == (age, Sex.MALE, Source.HEADER)


@pytest.mark.parametrize(
    ("attributes", "conflict"),
    [
        ({"PatientID": "OTHER"}, "Patient ID"),
        ({"IssuerOfPatientID": "B"}, "Issuer of Patient ID"),
        ({"PatientName": "Other^Person"}, "Patient's Name"),
        ({"PatientBirthDate": "19710101"}, "Patient's Birth Date"),
        ({"PatientName": "PHANTOM^THYROID^^", "PatientBirthDate": "", "IssuerOfPatientID": None}, None),
    ],
)
def test_a_seg_of_another_patient_is_refused_without_naming_either(attributes, conflict):
    picture = image(IssuerOfPatientID="A", PatientBirthDate="19700101")
    study = read(picture, changed(seg(picture), **attributes))
    expected = [f"it and its images name different patients: they differ in {conflict}"] if conflict else []
    assert [skipped.reason for skipped in study.skipped] == expected
    assert (len(study.nodules), study.patient.id) == (not conflict, "PHANTOM")


def test_nodules_of_two_patients_never_share_a_study():
    first, second = image(), image(PatientID="OTHER")
    study = read(first, seg(first), second, seg(second))
    assert study.nodules == ()
    assert [skipped.reason for skipped in study.skipped] == [
        "the images of this study differ in Patient ID"
    ] * 2


def test_a_study_is_a_phantom_only_if_all_its_images_are():
    made, real = image(), image(exam=dicom.Exam(study_uid="1.2.3", phantom=False))
    assert read(made, seg(made)).phantom
    assert not read(made, seg(made), real, seg(real)).phantom
