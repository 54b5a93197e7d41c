"""The SRs here are other people's files, or are built from highdicom's content items."""

import datetime as dt
import io
import zipfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import highdicom as hd
import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from tests.sr import examples as ex
from tests.support.outside import data
from thyrad.errors import InputError, LimitError
from thyrad.facts import Fact, Facts, Lab, Source
from thyrad.facts import vocabulary as v
from thyrad.study import Nodule, SkipKind, Study
from thyrad.views import Form, InstanceRef, Plane, ViewKind
from thyrad_sr import parsing, read_annotations

DCM, SCT = codes.DCM, codes.SCT
SQUARE = [(10, 10), (30, 10), (30, 20), (10, 20), (10, 10)]


def own(value):
    return Code(value, "99THYRAD", value)


def holding(item, children):
    if children:
        item.ContentSequence = list(children)
    return item


def num(concept, value, unit, *children):
    return holding(hd.sr.NumContentItem(concept, value, Code(unit, "UCUM", unit), None, "CONTAINS"), children)


def code(concept, value, *children):
    return holding(hd.sr.CodeContentItem(concept, value, "CONTAINS"), children)


def text(concept, value):
    return hd.sr.TextContentItem(concept, value, "CONTAINS")


def section(concept, *children):
    return holding(hd.sr.ContainerContentItem(concept, relationship_type="CONTAINS"), children)


def scoord(kind, points, concept=DCM.ImageRegion, frame=None):
    image = hd.sr.ImageContentItem(
        DCM.OriginalSource, ex.IMAGE.SOPClassUID, "2.25.50", frame, relationship_type="SELECTED FROM"
    )
    return holding(
        hd.sr.ScoordContentItem(concept, kind, np.array(points, float), None, None, "CONTAINS"), [image]
    )


def scoord3d(kind, points):
    return hd.sr.Scoord3DContentItem(
        DCM.ImageRegion, kind, np.array(points, float), "2.25.60", None, "CONTAINS"
    )


def group(*children, label="Nodule 1", uid=None, finding=SCT.ThyroidNodule):
    names = [
        label and text(DCM.TrackingIdentifier, label),
        uid and hd.sr.UIDRefContentItem(DCM.TrackingUniqueIdentifier, uid, "CONTAINS"),
        finding and code(DCM.Finding, finding),
    ]
    return section(DCM.MeasurementGroup, *filter(None, names), *children)


def site(value, *children):
    return code(Code("363698007", "SCT", "Finding Site"), value, *children)


def encoded(*children):
    report = pydicom.Dataset(
        section(DCM.ImagingMeasurementReport, section(DCM.ImagingMeasurements, *children))
    )
    report.update({"SOPInstanceUID": "2.25.70", "ContentDate": "20260304", "ContentTime": "1030"})
    buffer = io.BytesIO()
    pydicom.dcmwrite(buffer, report, implicit_vr=False, little_endian=True)
    return buffer.getvalue()


def read(*children):
    return read_annotations(pydicom.dcmread(io.BytesIO(encoded(*children)), force=True))


def values(*children):
    return {fact.name: fact.value for fact in read(*children).facts}


def nodule(nodule_id, label, side=None, **others):
    return Nodule(
        nodule_id, label, facts=Facts.of([Fact("site", side, Source.HEADER)] if side else []), **others
    )


def attached(annotations, *nodules):
    facts, skipped = annotations.facts_for(Study(uid="1", nodules=nodules))
    return {fact.nodule for fact in facts}, [item.reason for item in skipped]


SOLID = code(own("composition"), own("solid"))


def sample(name):
    with zipfile.ZipFile(data("sr-samples.zip")) as archive:
        return read_annotations(pydicom.dcmread(io.BytesIO(archive.read(name))))


@pytest.mark.filterwarnings("ignore:The value length")
@pytest.mark.parametrize(
    ("name", "forms"),
    [
        ("dcmjs/sample-sr.dcm", []),
        ("dcmjs/structured_report.dcm", [Form.ELLIPSE, Form.ELLIPSE]),
        ("highdicom/sr_document.dcm", [Form.ELLIPSE]),
        ("highdicom/sr_document_with_multiple_groups.dcm", [Form.ELLIPSE, Form.BOX]),
        ("dicom4qi/liver-measurements.dcm", []),
        ("dicom4qi/pixelmed-length.dcm", []),
        ("dicom4qi/pyradiomics-features.dcm", []),
    ],
)
def test_other_peoples_reports_give_their_regions_and_no_fact_for_our_nodule(name, forms):
    found = sample(name)
    assert [drawing.form for drawing in found.drawings] == forms
    assert all(drawing.sop_instance_uid and drawing.tracking_uid for drawing in found.drawings)
    assert attached(found, nodule("1", "Nodule 1"))[0] <= {None}


@pytest.mark.filterwarnings("ignore:The value length")
def test_dcmjs_sizes_are_read_by_their_retired_codes_but_not_in_pixels():
    assert [f.value for f in sample("dcmjs/structured_report.dcm").facts if f.name == "size_mm"] == [93.9]
    in_pixels = sample("dcmjs/sample-sr.dcm")
    assert not in_pixels.facts
    assert "has no unit" in in_pixels.skipped[0].reason


def test_an_outline_keeps_its_image_frame_names_side_and_plane():
    side = site(SCT.Thyroid, code(SCT.Laterality, SCT.Right))
    outline = scoord("POLYLINE", [(1, 1), (9, 2), (5, 8), (1, 1)], frame=3)
    (drawing,) = read(group(side, code(DCM.ImageView, SCT.Longitudinal), outline, uid="2.25.2")).drawings
    assert (drawing.form, drawing.points) == (Form.OUTLINE, ((1, 1), (9, 2), (5, 8)))
    assert (drawing.sop_instance_uid, drawing.frame, drawing.time) == ("2.25.50", 3, ex.TIME)
    assert (drawing.label, drawing.tracking_uid) == ("Nodule 1", "2.25.2")
    assert (drawing.site, drawing.plane) == (v.Site.RIGHT, Plane.LONGITUDINAL)


def test_a_circle_is_an_ellipse_and_an_upright_rectangle_a_box():
    circle, box = read(group(scoord("CIRCLE", [(10, 10), (13, 14)]), scoord("POLYLINE", SQUARE))).drawings
    assert (circle.form, circle.points) == (Form.ELLIPSE, ((5, 10), (15, 10), (10, 5), (10, 15)))
    assert (box.form, box.points) == (Form.BOX, tuple(SQUARE[:4]))


def test_a_polygon_in_patient_coordinates_is_read_and_an_ellipsoid_refused():
    polygon = scoord3d("POLYGON", [(0, 0, 5), (9, 1, 5), (4, 8, 5), (0, 0, 5)])
    ellipsoid = scoord3d("ELLIPSOID", np.repeat(np.eye(3), 2, axis=0) * [[1], [-1], [1], [-1], [1], [-1]])
    found = read(group(polygon, ellipsoid))
    assert [(d.frame_of_reference_uid, d.sop_instance_uid, len(d.points)) for d in found.drawings] == [
        ("2.25.60", None, 3)
    ]
    assert [(item.kind, "ELLIPSOID" in item.reason) for item in found.skipped] == [(SkipKind.REFUSED, True)]


def ohif(tool, points, area):
    numbers = [(SCT.Perimeter, 60, "mm"), (SCT.Area, area, "mm2")]
    return group(
        site(Code("CORNERSTONEFREETEXT", "CORNERSTONEJS", "Nodule 2")),
        *(num(*number, scoord("POLYLINE", points, DCM.SourceOfMeasurement)) for number in numbers),
        label=f"Cornerstone3DTools@^0.1.0:{tool}",
        finding=None,
    )


def test_an_ohif_rectangle_is_one_box_under_the_users_label():
    (drawing,) = read(ohif("RectangleROI", [(10, 10), (30, 10), (10, 20), (30, 20)], 200)).drawings
    assert (drawing.form, drawing.label, drawing.tracking_id, drawing.codes) == (
        Form.BOX,
        "Nodule 2",
        None,
        (),
    )


@pytest.mark.filterwarnings("ignore:The value length")
def test_what_ohif_saves_on_ultrasound_is_read():
    found = read_annotations(pydicom.dcmread(Path(__file__).with_name("ohif-3.13-on-a-phantom.dcm")))
    assert [(drawing.label, drawing.form) for drawing in found.drawings] == [
        ("Nodule 1", Form.BOX),
        ("", Form.ELLIPSE),
        ("Nodule 3", Form.ELLIPSE),
        ("Nodule 4", Form.OUTLINE),
    ]
    assert [(f.nodule, f.name, round(f.value, 2)) for f in found.facts] == [("Nodule 5", "size_mm", 2.14)]
    assert not found.skipped


def test_an_open_freehand_line_is_no_region():
    assert not read(ohif("PlanarFreehandROI", [(1, 1), (9, 2), (5, 8)], 0)).drawings


def test_descriptors_are_read_by_standard_codes_private_codes_and_words():
    assert values(
        group(
            SOLID,
            code(DCM.Echogenicity, DCM.Hypoechoic),
            code(DCM.Margins, Code("G-A402", "SRT", "Unregelmäßig")),
            text(own("shape"), "Taller than wide"),
            code(own("echogenic_foci"), SCT.PunctateCalcification),
            code(own("echogenic_foci"), own("rim")),
            code(own("enhancement_ring"), SCT.No),
        )
    ) == {
        "composition": v.Composition.SOLID,
        "echogenicity": v.Echogenicity.HYPOECHOIC,
        "margin": v.Margin.IRREGULAR,
        "shape": v.Shape.TALLER_THAN_WIDE,
        "echogenic_foci": {v.Focus.PUNCTATE, v.Focus.RIM},
        "enhancement_ring": False,
    }


def test_sizes_are_converted_and_the_largest_view_counts():
    views = [
        group(num(SCT.LongAxis, 1.8, "cm"), num(SCT.Volume, 1500, "mm3")),
        group(num(SCT.LongAxis, 12, "mm")),
    ]
    assert values(*views) == {"size_mm": 18, "volume_ml": 1.5}


def test_a_size_that_a_tool_derived_from_its_outline_is_not_the_readers():
    assert values(group(num(SCT.LongAxis, 12, "mm", scoord("POLYLINE", SQUARE)))) == {}


@pytest.mark.parametrize(
    "items",
    [
        [num(DCM.Elasticity, 48, "kPa", num(SCT.Maximum, 75, "kPa"), num(SCT.Minimum, 12, "kPa"))],
        [
            num(DCM.Elasticity, 1000 * kpa, "Pa", code(DCM.Derivation, how))
            for kpa, how in ((48, SCT.Mean), (75, SCT.Maximum), (12, SCT.Minimum), (3, SCT.StandardDeviation))
        ],
        [num(DCM.ShearWaveSpeed, 4, "m/s", num(SCT.Maximum, 500, "cm/s"), num(SCT.Minimum, 2, "m/s"))],
    ],
)
def test_stiffness_is_read_in_kilopascals(items):
    assert values(group(*items)) == {"emean_kpa": 48, "emax_kpa": 75, "emin_kpa": 12}


def test_the_stiffness_of_unnamed_tissue_is_given_to_no_nodule():
    found = read(group(num(DCM.Elasticity, 15, "kPa"), label=None, finding=None))
    assert attached(found, nodule("1", "Nodule 1")) == (set(), ["it names no nodule of this study"])


def test_labs_are_converted_with_their_range_and_the_latest_counts():
    def ft4(value, day):
        item = num(Code("3024-7", "LN", "FT4"), value, "ng/dL", num(SCT.NormalRangeUpperLimit, 22, "pmol/L"))
        item.ObservationDateTime = day
        return item

    assert values(ft4(1.0, "20260301"), ft4(3.0, "20250101"), num(DCM.SubjectAge, 18, "mo")) == {
        "ft4": Lab(pytest.approx(12.872, abs=1e-3), None, 22, dt.date(2026, 3, 1)),
        "age": 1.5,
    }


@pytest.mark.parametrize(
    ("items", "reason"),
    [
        ([code(own("margin"), own("fuzzy"))], "Margin: 'fuzzy' is not allowed"),
        ([code(DCM.Margins, SCT.Smooth), code(DCM.Margins, SCT.Irregular)], "both smooth and irregular"),
        ([num(SCT.LongAxis, 12, "s")], "not in 's'"),
        ([num(Code("3016-3", "LN", "TSH"), 2, "g")], "cannot be given in 'g'"),
    ],
)
def test_a_value_that_cannot_be_used_is_named_and_the_rest_are_kept(items, reason):
    found = read(group(SOLID, *items))
    assert [fact.name for fact in found.facts] == ["composition"]
    assert reason in found.skipped[0].reason


def test_a_finding_is_matched_by_uid_then_segment_then_label():
    first, second = nodule("1", "Nodule 1"), nodule("2", "Nodule 2", aliases={"2.25.2"}, views=(ex.BMODE,))
    segment = hd.sr.ImageContentItem(
        DCM.ReferencedSegment, ex.SEG.sop_class_uid, ex.SEG.sop_instance_uid, None, 2, "CONTAINS"
    )
    assert attached(read(group(SOLID, uid="2.25.2")), first, second) == ({"2"}, [])
    assert attached(read(group(SOLID, segment, uid="2.25.3")), first, second) == ({"2"}, [])
    assert attached(read(group(SOLID, uid="2.25.3")), first, second) == ({"1"}, [])


def test_the_side_tells_equal_labels_apart_and_is_never_overruled():
    left, right = nodule("2.25.1", "Nodule 1", v.Site.LEFT), nodule("2.25.2", "Nodule 1", v.Site.RIGHT)
    on_the_right = site(SCT.RightLobeOfThyroid)
    assert attached(read(group(SOLID, on_the_right)), left, right) == ({"2.25.2"}, [])
    for found, nodules, reason in [
        (read(group(SOLID)), (left, right), "more than one nodule"),
        (read(group(SOLID, on_the_right)), (left,), "matches no nodule"),
        (read(group(SOLID, on_the_right, uid="2.25.1")), (left, right), "its side, right, is not"),
    ]:
        ids, reasons = attached(found, *nodules)
        assert not ids
        assert reason in reasons[0]


@pytest.mark.parametrize("finding", [SCT.LymphNode, SCT.LeftLobeOfThyroid])
@pytest.mark.parametrize("label", ["1", None])
def test_the_size_of_a_node_or_a_lobe_is_not_the_nodules(finding, label):
    found = read(group(num(SCT.LongAxis, 45, "mm"), label=label, finding=finding))
    assert attached(found, nodule("1", "Nodule 1")) == (set(), [])


def boxes(*kpa):
    return [
        group(text(DCM.Identifier, str(n)), num(DCM.Elasticity, value, "kPa"), label=None, finding=None)
        for n, value in enumerate(kpa, 1)
    ]


def test_a_scanners_numbered_boxes_belong_to_their_section_and_reference_tissue_does_not():
    reference = section(DCM.ReferenceMeasurementGroup, num(DCM.Elasticity, 10, "kPa"))
    found = read(section(DCM.Findings, text(DCM.Identifier, "Nodule 2"), *boxes(40, 50), reference))
    facts, _ = found.facts_for(Study(uid="1", nodules=(nodule("1", "Nodule 1"), nodule("2", "Nodule 2"))))
    assert [(fact.nodule, fact.name, fact.value) for fact in facts] == [("2", "emean_kpa", 45)]


def test_the_number_of_a_box_is_not_the_number_of_a_nodule():
    assert attached(read(*boxes(40, 50)), nodule("1", "Nodule 1"), nodule("2", "Nodule 2"))[0] == set()


def test_a_group_takes_the_side_of_its_section():
    found = read(section(DCM.Findings, site(SCT.RightLobeOfThyroid), group(SOLID)))
    both = nodule("1", "Nodule 1", v.Site.LEFT), nodule("2", "Nodule 1", v.Site.RIGHT)
    assert attached(found, *both) == ({"2"}, [])


def test_a_nodule_without_a_name_is_matched_only_if_the_report_and_the_study_have_just_one():
    unnamed = group(SOLID, label=None)
    assert attached(read(unnamed), nodule("1", "Nodule 1")) == ({"1"}, [])
    assert attached(read(unnamed, unnamed), nodule("1", "Nodule 1"))[0] == set()
    assert attached(read(unnamed), nodule("1", "Nodule 1"), nodule("2", "Nodule 2"))[0] == set()


@pytest.mark.parametrize("stripped", [False, True])
def test_our_own_report_gives_only_what_a_reader_entered(stripped):
    dataset = ex.report(ex.MIXED, predecessor=InstanceRef("1.2", "1.3", "2.25.99"))
    if stripped:
        dataset.remove_private_tags()
    found = read_annotations(dataset)
    assert {fact.name for fact in found.facts} == {
        "composition",
        "echogenic_foci",
        "levothyroxine",
        "size_mm",
    }
    assert {fact.source for fact in found.facts} == {Source.READER}
    assert [(d.kind, d.frame, d.tracking_uid) for d in found.drawings] == [
        (ViewKind.CONTRAST, 7, ex.NODULE.id)
    ]
    assert (found.replaces, found.time) == (("2.25.99",), ex.TIME)


def test_a_corrected_table_outranks_what_our_earlier_report_recorded():
    corrected = Fact("composition", v.Composition.MIXED, Source.READER)
    assert Facts.of([*read_annotations(ex.report(ex.ULTRASOUND)).facts, corrected]).composition == "mixed"


def test_an_outline_from_another_sr_does_not_come_back_through_ours():
    (drawing,) = read(group(scoord("POLYLINE", SQUARE))).drawings
    ours = ex.assessment(replace(ex.FOCUS, views=(replace(ex.CLIP, key=drawing.key),)))
    assert not read_annotations(ex.report(ours)).drawings


def test_a_report_too_deep_or_too_long_is_refused(monkeypatch):
    nested = SOLID
    for _ in range(40):
        nested = section(DCM.Findings, nested)
    with pytest.raises(LimitError, match="32 levels"):
        read(nested)
    monkeypatch.setattr(parsing, "MAX_ITEMS", 3)
    with pytest.raises(LimitError, match="content items"):
        read(group(SOLID, SOLID))


WHOLE = [
    encoded(
        group(SOLID, num(SCT.LongAxis, 12, "mm"), num(DCM.Elasticity, 9, "kPa"), scoord("POLYLINE", SQUARE))
    ),
    ex.written(ex.assessment(replace(ex.NODULE, results={}, views=(ex.CLIP,)))),
]


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.sampled_from(WHOLE), st.randoms(use_true_random=False))
def test_damaged_content_is_read_or_refused_but_never_crashes(whole, random):
    damaged = bytearray(whole)
    start = whole.index(b"\x40\x00\x30\xa7SQ") + 12
    for _ in range(4):
        damaged[random.randrange(start, len(whole) - 60)] = random.randrange(256)
    dataset = pydicom.dcmread(io.BytesIO(damaged), force=True)
    with suppress(InputError):
        assert {fact.name for fact in read_annotations(dataset).facts} <= set(Facts.__annotations__)
