import datetime as dt
import io
from dataclasses import replace
from pathlib import Path

import highdicom as hd
import pydicom
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydicom.sr.codedict import codes as standard

from tests.sr import examples as ex
from tests.sr.examples import BMODE, FOCUS, MIXED, NODULE, ULTRASOUND, assessment, report, written
from tests.support.reports import dciodvfy_errors, dcmqi_groups, dsrdump_errors, pixelmed_errors
from thyrad.assessment import ActionCode, Algorithm
from thyrad.codes import private
from thyrad.errors import InputError
from thyrad.facts import FIELDS, Fact, Facts, Lab, Source
from thyrad.measurements import Quantity
from thyrad.results import BENIGN, MALIGNANT, Origin, Outcome, Probabilities, Scored
from thyrad.views import InstanceRef
from thyrad_sr import Uids, is_own, read_report, report_digest, report_text

EARLIER = InstanceRef("2.25.11", pydicom.uid.ComprehensiveSRStorage, "2.25.99")
KINDS = {
    "ultrasound": ULTRASOUND,
    "pet": assessment(FOCUS),
    "mixed": MIXED,
    "nothing scored": assessment(skipped=ex.SKIPPED),
}


def saved(tmp_path, assessed, **options):
    path = tmp_path / "report.dcm"
    path.write_bytes(written(assessed, **options))
    return path


def groups(dataset):
    return hd.sr.MeasurementReport.from_sequence([dataset]).get_planar_roi_measurement_groups()


def numbers(dataset):
    """What the first group prints, as (meaning, text)."""
    section = next(i for i in dataset.ContentSequence if i.ConceptNameCodeSequence[0].CodeValue == "126010")
    return [
        (item.ConceptNameCodeSequence[0].CodeMeaning, str(item.MeasuredValueSequence[0].NumericValue))
        for item in section.ContentSequence[0].ContentSequence
        if item.ValueType == "NUM"
    ]


def with_result(result):
    return assessment(replace(NODULE, results={Algorithm("m", "A model", "1"): result}))


@pytest.mark.parametrize("kind", KINDS)
def test_dciodvfy_and_dsrdump_find_no_error(kind, tmp_path):
    path = saved(tmp_path, KINDS[kind], predecessor=EARLIER, features=True)
    assert dciodvfy_errors(path) == []
    assert dsrdump_errors(path) == []


@pytest.mark.parametrize("kind", ["ultrasound", "pet", "mixed"])
def test_pixelmed_finds_no_error_against_tid_1500(kind, tmp_path):
    assert pixelmed_errors(saved(tmp_path, KINDS[kind], features=kind == "mixed")) == []


def test_dcmqi_reads_the_numbers_back(tmp_path):
    bmode, _, pet = dcmqi_groups(saved(tmp_path, MIXED))
    first, second = bmode["measurementItems"][:2]
    assert (first["quantity"]["CodeValue"], first["value"], first["units"]["CodeValue"]) == (
        "111047",
        "31.2",
        "%",
    )
    assert first["measurementAlgorithmIdentification"]["AlgorithmVersion"] == "2.1"
    assert (second["quantity"]["CodeValue"], second["value"]) == ("103339001", "16.2")
    assert (bmode["TrackingUniqueIdentifier"], bmode["Laterality"]["CodeMeaning"]) == (NODULE.id, "Left")
    assert [item["value"] for item in pet["measurementItems"][:2]] == ["9.235", "1.935"]


def test_highdicom_finds_each_view_with_its_closed_outline():
    bmode, clip, pet = groups(hd.sr.ComprehensiveSR.from_dataset(report(MIXED)))
    assert [group.tracking_uid for group in (bmode, clip, pet)] == [NODULE.id, NODULE.id, FOCUS.id]
    assert bmode.roi.value.tolist() == [list(point) for point in ex.OUTLINE]
    assert clip.roi.ContentSequence[0].referenced_frame_numbers == [7]
    assert bmode.get_measurements(name=standard.DCM.ProbabilityOfCancer)[0].value == 31.25


@pytest.mark.parametrize("kind", KINDS)
def test_a_report_reads_back_as_its_assessment(kind):
    back = read_report(report(KINDS[kind]))
    assert back == KINDS[kind]
    assert [list(n.results) for n in back.nodules] == [list(n.results) for n in KINDS[kind].nodules]
    assert (back.accession, back.date) == ("A1", ex.TIME.date())


def test_it_reads_back_after_a_pacs_has_made_it_implicit():
    dataset, buffer = report(MIXED), io.BytesIO()
    dataset.file_meta.TransferSyntaxUID = pydicom.uid.ImplicitVRLittleEndian
    dataset.save_as(buffer)
    assert read_report(pydicom.dcmread(io.BytesIO(buffer.getvalue()))) == MIXED


def test_a_report_in_format_1_still_opens():
    stored = read_report(pydicom.dcmread(Path(__file__).with_name("format-1.dcm")))
    assert [(n.id, n.action, n.facts, n.results) for n in stored.nodules] == [
        (n.id, n.action, n.facts, n.results) for n in MIXED.nodules
    ]
    assert [view.outline for view in stored.nodules[0].views] == [ex.OUTLINE] * 2


def test_a_report_without_its_private_attributes_is_refused_by_name():
    dataset = report(ULTRASOUND)
    dataset.remove_private_tags()
    with pytest.raises(InputError, match="private attributes"):
        read_report(dataset)


@pytest.mark.parametrize("code", ActionCode)
def test_every_action_reads_back(code):
    assessed = assessment(replace(FOCUS, action=replace(FOCUS.action, code=code)))
    assert read_report(report(assessed)) == assessed


def values_of(field):
    if field.several:
        return [frozenset({choice}) for choice in field.choices]
    fixed = {bool: [True, False], Lab: [Lab(1.234567, high=4.0)], int: [2], float: [12.3456789]}
    return field.choices or fixed[field.kind]


@pytest.mark.parametrize("turn", range(7))
def test_every_fact_reads_back_with_its_source(turn, tmp_path):
    source = Source(turn % len(Source))
    entries = [Fact(name, (v := values_of(field))[turn % len(v)], source) for name, field in FIELDS.items()]
    path = saved(tmp_path, assessment(replace(FOCUS, facts=Facts.of(entries))))
    facts = read_report(pydicom.dcmread(path)).nodules[0].facts
    assert facts == Facts.of(entries)
    assert {entry.source for entry in facts.entries.values()} == {source}
    assert dciodvfy_errors(path) == []


@settings(max_examples=25)
@given(st.lists(st.floats(1e-12, 1), min_size=2, max_size=4))
def test_any_probabilities_read_back_and_fit_a_decimal_string(weights):
    outcomes = {
        Outcome(f"o{i}", private(f"O{i}", "An outcome")): w / sum(weights) for i, w in enumerate(weights)
    }
    result = Scored(origin=Origin.SITE, probabilities=Probabilities(outcomes))
    dataset = report(assessment(replace(FOCUS, results={Algorithm("m", "A model", "1"): result})))
    (back,) = read_report(dataset).nodules[0].results.values()
    assert back.probabilities.values == pytest.approx(outcomes)
    assert max(len(text) for _, text in numbers(dataset)) <= 16


def test_the_probability_and_the_size_are_the_first_numbers():
    assert numbers(report(ULTRASOUND))[:2] == [("Probability of cancer", "31.2"), ("Long axis", "16.2")]


def test_a_size_under_a_threshold_is_never_printed_at_it():
    view = replace(BMODE, measurements={Quantity.MAX_DIAMETER_MM: 14.97})
    dataset = report(
        assessment(replace(NODULE, views=(view,), measurements={Quantity.MAX_DIAMETER_MM: 14.9}))
    )
    assert numbers(dataset)[1] == ("Long axis", "14.9")
    assert groups(dataset)[0].get_measurements(name=standard.SCT.LongAxis)[0].value == 14.9


def test_a_size_from_elsewhere_comes_before_the_views_own():
    dataset = report(assessment(replace(NODULE, measurements={Quantity.MAX_DIAMETER_MM: 21.0})))
    assert numbers(dataset)[1:3] == [("Nodule size", "21.0"), ("Long axis", "16.2")]


def test_it_is_unverified_for_research_and_names_its_predecessor():
    dataset = report(MIXED, predecessor=EARLIER, number=2)
    earlier = dataset.PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0].ReferencedSOPSequence[0]
    assert (earlier.ReferencedSOPInstanceUID, dataset.InstanceNumber) == ("2.25.99", 2)
    assert (dataset.VerificationFlag, dataset.CompletionFlag) == ("UNVERIFIED", "PARTIAL")
    assert dataset.ContentSequence[-1].ContentSequence[0].TextValue.startswith("For research use")
    assert "PredecessorDocumentsSequence" not in report(MIXED)


def test_features_are_there_only_on_request():
    texture = next(algorithm for algorithm in ex.RESULTS if algorithm.name == "texture")
    assert b"wavelet" not in written(ULTRASOUND)
    assert read_report(report(ULTRASOUND, features=True)).nodules[0].results[texture].inputs == (
        ex.RESULTS[texture].inputs
    )


@pytest.mark.parametrize("name", ["chrH31.dcm", "chrI2.dcm", "chrX2.dcm", "chrRuss.dcm", "chrArab.dcm"])
def test_a_name_in_any_script_is_copied_unchanged(name):
    source = pydicom.dcmread(pydicom.data.get_charset_files(name)[0])
    source.StudyInstanceUID = ex.EXAM.study_uid
    dataset = report(ULTRASOUND, source)
    assert not str(source.PatientName).isascii()
    assert (str(dataset.PatientName), dataset.PatientID) == (str(source.PatientName), source.PatientID)


@pytest.mark.filterwarnings("ignore:Invalid value")
def test_a_sparse_old_header_and_an_odd_label_still_give_a_valid_report(tmp_path):
    source = pydicom.Dataset()
    source.update({"StudyInstanceUID": "2.25.1", "StudyDate": "1997.04.24", "PatientSex": "U"})
    path = saved(tmp_path, assessment(replace(NODULE, label="结节\\1\x1b[0m")), header=source)
    assert dciodvfy_errors(path) == dsrdump_errors(path) == []
    assert read_report(pydicom.dcmread(path)).nodules[0].label == "结节\\1 [0m"


def test_a_header_from_another_study_is_refused():
    with pytest.raises(ValueError, match="another study"):
        written(replace(ULTRASOUND, study_uid="2.25.2"))


def test_a_very_long_outline_is_thinned_and_stays_closed():
    outline = (*((float(i), float(i % 7)) for i in range(20_000)), (0.0, 0.0))
    dataset = report(assessment(replace(NODULE, views=(replace(BMODE, outline=outline),))))
    back = read_report(dataset).nodules[0].views[0].outline
    assert back[0] == back[-1]
    assert len(back) > 1000
    assert set(back) <= set(outline)


def test_the_same_arguments_give_the_same_bytes_and_a_new_uid_is_still_ours():
    assert written(MIXED) == written(MIXED)
    assert is_own(report(MIXED, uids=Uids("1.2", "1.3")))
    assert not is_own(ex.IMAGE)


def test_the_digest_follows_what_is_printed():
    def digest(p):
        chances = Probabilities({BENIGN: 1 - p, MALIGNANT: p})
        return report_digest(with_result(Scored(origin=Origin.SITE, probabilities=chances)))

    assert digest(0.31) == digest(0.31 + 1e-9) != digest(0.32)
    entered_again = Facts.of(replace(fact, time=dt.datetime(2030, 1, 1)) for fact in ex.FACTS)
    assert report_digest(assessment(replace(NODULE, facts=entered_again))) == report_digest(ULTRASOUND)
    assert report_digest(read_report(report(MIXED))) == report_digest(MIXED)
    moved = replace(BMODE, outline=tuple((x + 1, y) for x, y in BMODE.outline))
    assert report_digest(assessment(replace(NODULE, views=(moved, ex.CLIP)))) != report_digest(ULTRASOUND)


def test_the_digest_changes_with_the_patient():
    other = pydicom.Dataset()
    other.update({"StudyInstanceUID": "2.25.1", "PatientID": "OTHER"})
    assert report_digest(ULTRASOUND, other) != report_digest(ULTRASOUND, ex.IMAGE)


def test_the_text_for_dictation_gives_each_number_its_origin():
    lines = report_text(MIXED).splitlines()
    assert lines[0] == "Nodule 1: left lobe, 16.2 mm."
    assert lines[2] == "A guideline (published). TI-RADS assessment: TR4; Points: 4."
    assert lines[3].startswith(
        "A texture model (public-data). 31% probability of malignancy, at 10% prevalence."
    )
    assert "A forecast, not a test result" in lines[4]
    assert "Recommendation: FNA (provisional). TR4 and at least 16.2 mm." in lines
    assert "Not used: Nodule 4: Its image has not come." in lines
    assert lines[-1].startswith("For research use")
