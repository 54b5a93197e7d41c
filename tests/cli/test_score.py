import json
import os
import re
import subprocess
import sys
import tomllib
import zipfile

import pydicom
import pytest
from typer.testing import CliRunner

from tests.support.outside import ROOT
from tests.support.packages import register
from tests.support.sending import phantom_study
from thyrad.errors import InputError
from thyrad_service.cli.app import app
from thyrad_service.demo import dicom
from thyrad_service.demo.findings import findings_report
from thyrad_sr import read_report

TR5 = "solid,very hypoechoic,taller than wide,smooth,none"
COLUMNS = "composition,echogenicity,shape,margin,echogenic_foci"


@pytest.fixture(autouse=True)
def _own_data_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("THYRAD_DATA_DIR", str(tmp_path / "data"))


def run(*words):
    return CliRunner().invoke(app, ["score", *map(str, words)], catch_exceptions=False)


def studies(*words):
    return json.loads(run(*words, "--json").stdout)["studies"]


def block(page, language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)[1]


def table(folder, text):
    (folder / "facts.csv").write_text(text)
    return folder / "facts.csv"


def test_a_study_gives_the_documented_object(tmp_path):
    image, seg = phantom_study(2)
    (study,) = studies(*dicom.save([image, seg], tmp_path))
    (nodule,) = study["nodules"]
    assert study["study_uid"] == image.StudyInstanceUID
    assert {"kind": "bmode", "sop_instance_uid": image.SOPInstanceUID, "segment_number": 1}.items() <= nodule[
        "views"
    ][0].items()
    assert nodule["measurements"]["max_diameter_mm"] == pytest.approx(16, abs=1)
    results = nodule["results"]
    assert results["bmode_malignancy"]["origin"] == "public-data"
    assert list(results["bethesda_forecast"]["probabilities"]) == ["I", "II", "III", "IV", "V", "VI"]
    assert results["ceus_nomogram"]["status"] == "not_scored" and results["ceus_nomogram"]["reason"]
    assert not any(result.get("failed") for result in results.values())
    assert nodule["action"]["provisional"] or nodule["action"]["code"] == "incomplete"


def test_facts_reach_their_own_study_and_a_bad_file_stops_nothing(tmp_path):
    paths = dicom.save([*phantom_study(accession="A1"), *phantom_study(accession="A2")], tmp_path / "in")
    with zipfile.ZipFile(tmp_path / "studies.zip", "w") as archive:
        for path in paths:
            archive.write(path, path.name)
        archive.writestr("cut.dcm", paths[0].read_bytes()[:-500])
    facts = table(tmp_path, f"accession,nodule,{COLUMNS}\nA2,nodule 1,{TR5}\nA3,Nodule 1,{TR5}\n")
    result = run(tmp_path / "studies.zip", "--facts", facts, "--json")
    tirads = {
        s["accession"]: s["nodules"][0]["results"]["acr_tirads"] for s in json.loads(result.stdout)["studies"]
    }
    assert (tirads["A1"]["status"], tirads["A2"]["points"]) == ("not_scored", 8)
    assert "cut.dcm" in result.stderr and "match no study here: 3" in result.stderr


def test_a_row_that_could_belong_to_another_study_or_patient_is_refused(tmp_path):
    dicom.save([*phantom_study(accession="A1"), *phantom_study(accession="A1")], tmp_path / "in")
    for text, cause in [
        ("nodule,age\nNodule 1,50", "needs a study_uid or an accession"),
        ("accession,age\nA1,50", "belongs to several studies"),
        ("accession,patient_id,age\nA1,other,50", "names another patient"),
        ("accession,nodule,age\nB7,Nodule 1,15\n,Nodule 2,", "row 3 of the facts table names no study"),
    ]:
        with pytest.raises(InputError, match=cause):
            run(tmp_path / "in", "--facts", table(tmp_path, text))


def test_a_row_finds_its_study_though_a_spreadsheet_dropped_the_leading_zeros(tmp_path):
    paths = dicom.save(phantom_study(accession="00123", patient_id="0045"), tmp_path / "in")
    (study,) = studies(*paths, "--facts", table(tmp_path, f"accession,patient_id,{COLUMNS}\n123,45,{TR5}\n"))
    assert study["nodules"][0]["results"]["acr_tirads"]["category"] == "TR5"


def test_another_patients_report_gives_no_facts(tmp_path):
    image, seg = phantom_study()
    report = findings_report(image, {"Nodule 1": {"size_mm": 30.0}})
    (own,) = studies(*dicom.save([image, seg, report], tmp_path / "own"))
    report.PatientID = "someone else"
    (other,) = studies(*dicom.save([image, seg, report], tmp_path / "other"))
    assert ["size_mm" in study["nodules"][0]["facts"] for study in (own, other)] == [True, False]
    assert "differ in Patient ID" in other["skipped"][0]["reason"]


def test_a_written_report_gives_back_what_the_reader_entered(tmp_path):
    dicom.save(phantom_study(), tmp_path / "in")
    facts = table(tmp_path, f"{COLUMNS}\n{TR5}\n")
    (first,) = studies(tmp_path / "in", "--facts", facts, "--out", tmp_path / "out")
    (again,) = studies(tmp_path / "in", tmp_path / "out")
    assert again["nodules"][0]["action"] == first["nodules"][0]["action"]
    assert again["nodules"][0]["action"]["code"] == "fna"


def test_the_manuals_table_is_scored_alone(tmp_path):
    facts = table(tmp_path, block("facts.md", "csv"))
    (study,) = studies("--facts", facts)
    assert [n["action"]["code"] for n in study["nodules"]] == ["fna", "follow_up"]
    assert "TR4, 16.2 mm" in run("--facts", facts).stdout


def test_rows_of_no_study_do_not_limit_each_others_biopsies(tmp_path):
    facts = table(tmp_path, f"nodule,size_mm,{COLUMNS}\n" + f"[red]A\x1b[2J,20,{TR5}\n" * 3)
    assert [s["nodules"][0]["action"]["code"] for s in studies("--facts", facts)] == ["fna"] * 3
    assert "[red]A [2J" in run("--facts", facts).stdout


def test_the_manuals_plugin_is_found_and_appears_in_the_report(tmp_path):
    entry_points = tomllib.loads(block("plugins.md", "toml"))["project"]["entry-points"]["thyrad.plugins"]
    package = register(tmp_path / "package", **entry_points)
    (package / "relative_brightness.py").write_text(block("plugins.md", "python"))
    paths = dicom.save(phantom_study(), tmp_path / "in")
    command = [sys.executable, "-m", "thyrad_service", "score", *paths, "--out", tmp_path / "out"]
    subprocess.run(command, check=True, env=os.environ | {"PYTHONPATH": str(package)})
    (report,) = (tmp_path / "out").iterdir()
    results = {a.name: r for a, r in read_report(pydicom.dcmread(report)).nodules[0].results.items()}
    (score,) = results["relative_brightness"].scores
    assert score.concept.scheme == "99EXAMPLE" and 0.1 < score.value < 3
