"""From a folder and a table to a cohort, with every row and study accounted for."""

import shutil
from dataclasses import replace

import pytest
from pydicom import dcmread

from tests.support.training import outline_again, read_rows, write_rows
from thyrad.errors import InputError
from thyrad.learning import MALIGNANCY
from thyrad.views import ViewKind
from thyrad_plugins.b_model.recipe import BETHESDA
from thyrad_plugins.eltirads import Eltirads
from thyrad_service.demo import dicom
from thyrad_service.demo.training_cohorts import DESIGNS, phantom, write_cohort
from thyrad_service.settings import Settings
from thyrad_service.training.gather import Sources, gather
from thyrad_service.training.outcomes import read_outcomes
from thyrad_service.training.parallel import Setup

DESIGN = replace(DESIGNS["eltirads"], patients=6, spacing_mm=0.4)


class Site:
    """Six studies, whose rows are 2 to 7 of the table."""

    def __init__(self, folder, design=DESIGN):
        self.folder, self.plugin = folder, design.plugin
        self.studies, self.table = write_cohort(design, folder)
        self.rows = read_rows(self.table)

    def gather(self, progress=lambda *_: None, **sources):
        setup = Setup(Settings(data_dir=self.folder / "data"), self.plugin, None, False)
        sources = Sources(paths=[self.studies], facts=write_rows(self.table, self.rows), **sources)
        return gather(setup, MALIGNANCY, sources, progress)

    def study(self, index):
        return sorted(self.studies.iterdir())[index]


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


@pytest.fixture
def computed(monkeypatch):
    """The nodules whose inputs are computed."""
    cases, inputs = [], Eltirads.inputs
    monkeypatch.setattr(Eltirads, "inputs", lambda self, case: cases.append(case) or inputs(self, case))
    return cases


def rows_in(gathered):
    return sorted(provenance.item.row for provenance in gathered.members.values())


def causes(gathered):
    return {entry.item.row: entry.cause for entry in gathered.left_out if entry.item.row}


def test_each_row_becomes_a_member_with_its_outcome_facts_and_advice(site):
    site.rows[0] |= {"composition": "spongiform", "Senior reader": "TR2"}
    site.rows[1] |= {"composition": "solid", "echogenicity": "very hypoechoic", "shape": "Taller than wide"}
    first, second, *others = site.gather().members
    assert (first.outcome, first.level, first.guideline_fna) == ("benign", "TR1", False)
    assert (second.outcome, second.level, second.guideline_fna) == ("malignant", "TR5", True)
    assert first.readers == {"Senior reader": 2}
    assert first.inputs["emax_kpa"] == first.facts.emax_kpa == float(site.rows[0]["emax_kpa"])
    assert len({member.patient for member in (first, second, *others)}) == 6
    assert first.phantom
    assert first.date < second.date


def test_every_row_study_and_file_that_is_left_out_has_its_reason(site):
    site.rows[0]["diagnosis"] = ""
    site.rows[1]["diagnosis"] = "Bethesda III"
    site.rows[2]["accession"] = "elsewhere"
    site.rows[3]["nodule"] = "Nodule 7"
    site.rows[4]["composition"] = "cystic"
    next(site.study(5).glob("SEG*")).unlink()
    (site.studies / "cut.dcm").write_bytes(next(site.study(0).glob("US*")).read_bytes()[:900])
    gathered = site.gather()
    expected = [
        "no outcome",
        "leaves out",
        "not among the images",
        "not name one nodule",
        "cystic",
        "no usable",
    ]
    assert not gathered.members
    assert [words in causes(gathered)[row] for row, words in enumerate(expected, start=2)] == [True] * 6
    others = {entry.cause: entry.item for entry in gathered.left_out if not entry.item.row}
    assert others["No row of the table names the study."].accession == site.study(2).name
    assert others["No row of the table names the nodule."].accession == site.study(3).name
    assert others["The file cannot be used."].file.endswith("cut.dcm")


def test_a_row_may_name_its_study_by_a_patient_who_has_only_one(site):
    for number, row in enumerate(site.rows):
        row |= {"accession": "", "patient_id": f"PHANTOM-eltirads-{number:04}"}
    later = phantom(DESIGN, 50)
    for dataset in later.objects:
        dataset.PatientID, dataset.PatientName = site.rows[0]["patient_id"], "Phantom^0000"
    dicom.save(later.objects, site.studies / "later")
    assert causes(site.gather()) == {2: "The row fits more than one study; give its study_uid."}

    site.rows.append(site.rows[0] | {"study_date": f"{later.exam.time:%Y-%m-%d}"})
    site.rows[0]["study_date"] = "2023-01-02"
    members = list(site.gather().members)
    assert len(members) == 7
    assert members[0].patient == members[-1].patient


def test_a_wrong_calibration_costs_one_nodule(site):
    path = next(site.study(0).glob("US*"))
    image = dcmread(path)
    (region,) = image.SequenceOfUltrasoundRegions
    region.PhysicalDeltaX = region.PhysicalDeltaY = 0.0005
    image.save_as(path)
    site.rows[0]["size_mm"] = ""
    assert causes(site.gather()) == {2: "The nodule cannot be measured."}


def test_a_row_that_names_another_patient_does_not_label_the_study(site):
    site.rows[0]["patient_id"] = "PHANTOM-eltirads-0001"
    assert causes(site.gather()) == {2: "The row names another patient than its study does."}


def test_an_accession_still_matches_after_a_spreadsheet_drops_its_zeros(site):
    extra = phantom(DESIGN, 50)
    for dataset in extra.objects:
        dataset.AccessionNumber = "004711"
    dicom.save(extra.objects, site.studies / "extra")
    site.rows.append(site.rows[0] | {"accession": "4711"})
    assert rows_in(site.gather()) == [2, 3, 4, 5, 6, 7, 8]


def test_a_nodule_counts_once_and_not_at_all_if_its_outcomes_conflict(site):
    anonymised = phantom(replace(DESIGN, plugin="copy"), 2)
    dicom.save(anonymised.objects, site.studies / "copy")
    site.rows += [
        dict(site.rows[0]),
        site.rows[1] | {"diagnosis": "benign"},
        site.rows[2] | {"accession": anonymised.exam.accession},
    ]
    gathered = site.gather()
    assert rows_in(gathered) == [2, 4, 5, 6, 7]
    assert {row for row, cause in causes(gathered).items() if "different outcomes" in cause} == {3, 9}
    assert {row for row, cause in causes(gathered).items() if "already" in cause} == {8, 10}


def test_a_stopped_run_carries_on_and_only_changed_studies_are_read_again(site, computed):
    def stop(done, _total):
        if done == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        site.gather(stop)
    before = [member.inputs for member in site.gather().members]
    assert len(computed) == 6

    site.rows[0]["diagnosis"] = "Malignant"
    site.rows[1]["emax_kpa"] = "123"
    image = next(site.study(2).glob("US*"))
    image.write_bytes(image.read_bytes()[:-5000] + bytes(5000))
    members = list(site.gather().members)
    assert len(computed) == 8
    assert (members[0].outcome, members[0].inputs) == ("malignant", before[0])
    assert members[1].inputs["emax_kpa"] == 123


def test_a_damaged_cache_is_made_again(site):
    before = [member.inputs for member in site.gather().members]
    for path in (site.folder / "data" / "cache" / "training").iterdir():
        path.write_bytes(path.read_bytes()[:100])
    assert [member.inputs for member in site.gather().members] == before


def test_several_processes_give_what_one_does(site):
    alone = [member.inputs for member in site.gather(processes=1).members]
    shutil.rmtree(site.folder / "data")
    assert [member.inputs for member in site.gather(processes=2).members] == alone


def test_a_plugins_fault_costs_one_nodule_and_is_not_remembered(site, monkeypatch):
    inputs, stiffness = Eltirads.inputs, float(site.rows[0]["emax_kpa"])
    with monkeypatch.context() as patch:
        patch.setattr(
            Eltirads, "inputs", lambda self, c: inputs(self, c) if 1 / (c.facts.emax_kpa - stiffness) else {}
        )
        assert causes(site.gather()) == {2: "The plugin failed (ZeroDivisionError)."}
    assert causes(site.gather()) == {}


@pytest.mark.parametrize("given_as", ["folder", "folder among the studies", "name"])
def test_a_second_readers_outlines_are_measured_beside_the_firsts(site, given_as):
    alone = [member.inputs for member in site.gather().members]
    folder = site.folder / "second" if given_as == "folder" else site.studies / "second"
    outline_again([site.study(0), site.study(1)], folder)
    members = list(site.gather(second_reader="second reader" if given_as == "name" else str(folder)).members)
    assert [member.inputs for member in members] == alone
    assert [bool(member.second_reader) for member in members] == [True, True, False, False, False, False]
    assert members[0].second_reader.keys() == alone[0].keys()
    assert members[0].second_reader != alone[0]


def test_a_view_that_the_second_reader_did_not_outline_has_no_second_reading(tmp_path):
    site = Site(tmp_path, replace(DESIGNS["ptc_subtype"], patients=1, spacing_mm=0.4))
    outline_again([site.study(0)], tmp_path / "second")
    next((tmp_path / "second").iterdir()).unlink()
    (member,) = site.gather(second_reader=str(tmp_path / "second")).members
    views = {name.partition(":")[0] for name in member.second_reader} & {ViewKind.BMODE, ViewKind.DOPPLER}
    assert len(views) == 1


def test_a_copy_of_the_first_readers_outlines_is_no_second_reading(site):
    shutil.copytree(site.studies, site.folder / "copy")
    with pytest.raises(InputError, match="no further outlines"):
        site.gather(second_reader=str(site.folder / "copy"))
    with pytest.raises(InputError, match="neither a path nor"):
        site.gather(second_reader="Nobody")


def test_outcomes_are_read_as_people_type_them(tmp_path):
    typed = ["IV", "4", " iv ", "Bethesda 4", "2", "III", "Malignant", ""]
    table = write_rows(tmp_path / "t.csv", [{"Age": 50, "Bethesda": cell} for cell in typed])
    found = [answer.outcome for answer in read_outcomes(table, BETHESDA).answers.values()]
    assert found == ["IV", "IV", "IV", "IV", "II", "I/III", "V/VI", None]


def test_an_unknown_outcome_is_refused_with_its_row_its_column_and_the_values_allowed(tmp_path):
    table = write_rows(tmp_path / "t.csv", [{"age": 50, "Histology": cell} for cell in ("benign", "PTC?")])
    with pytest.raises(InputError, match=r"one of 'Histology', name it with --outcome"):
        read_outcomes(table, MALIGNANCY)
    with pytest.raises(InputError, match=r"row 3, column 'Histology'.*'PTC\?'.*benign, malignant"):
        read_outcomes(table, MALIGNANCY, "Histology")
