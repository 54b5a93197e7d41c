"""`thyrad train`, `thyrad evaluate` and `thyrad models`, as a person types them."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tests.support.outside import ROOT
from tests.support.training import read_rows, write_rows
from thyrad.errors import InputError
from thyrad.models import ModelFile
from thyrad_plugins.ptc_subtype import PtcSubtype
from thyrad_service.demo.training_cohorts import DESIGNS, write_cohort
from thyrad_service.training.outcomes import read_outcomes

QUICK = ("--classifier", "logistic regression")


def stiffness_table(name, patients, signal=25):
    random = np.random.default_rng(patients[0])
    rows = [
        {
            "MRN": f"MRN-{number}",
            "Diagnosis": ("Benign", "Malignant")[number % 2],
            "Emax (kPa)": round(random.uniform(20, 60) + signal * (number % 2), 1),
            "Q-box ratio": round(random.uniform(0.8, 2), 2),
        }
        for number in patients
    ]
    return write_rows(Path(name), rows)


def active(thyrad, plugin):
    return [model["id"] for model in thyrad("models", "list", plugin, "--json")["models"] if model["active"]]


def test_two_commands_lead_from_a_spreadsheet_to_an_active_model_and_a_third_tests_it(thyrad):
    table = stiffness_table("cases.csv", range(80))
    rows = read_rows(table)
    rows[0]["Emax (kPa)"], rows[1]["Diagnosis"] = "", ""
    printed = thyrad("train", "eltirads", "--facts", write_rows(table, rows), *QUICK)
    model = ModelFile.read(Path("eltirads-training/model.json"))
    assert (model.origin, active(thyrad, "eltirads")) == ("site", [])
    thyrad(*re.search(r"thyrad (models activate .*)", printed)[1].split())
    assert active(thyrad, "eltirads") == [model.id]
    assert b"MRN" not in model.content

    lines = read_rows(Path("eltirads-training/nodules.csv"))
    assert [line["row"] for line in lines] == [str(row) for row in range(2, 82)]
    assert [line["reason"] for line in lines[:3]] == ["Needs emax.", "The row has no outcome.", ""]
    assert "row 2" in printed

    later = stiffness_table("later.csv", range(40, 140))
    seen = sum(line["set"] == "Training set" for line in lines[40:])
    result = thyrad("evaluate", "eltirads", "--facts", later, "--json")
    assert (result["nodules"], result["left_out"]) == (100 - seen, seen)
    assert result["auc"] > 0.8
    html = Path(result["files"]["report"]).read_text(encoding="utf-8")
    assert "The patient was in the model&#39;s training set" in html
    assert "could not be checked" not in html
    assert thyrad("evaluate", "eltirads", "--facts", later, "--other-site", "--json")["left_out"] == 0

    shutil.rmtree("data")
    elsewhere = thyrad("evaluate", "eltirads", "--facts", later, "--model", "eltirads-training/model.json")
    assert "could not be checked" in elsewhere
    with pytest.raises(InputError, match="at least two outcomes"):
        benign = stiffness_table("benign.csv", range(0, 20, 2))
        thyrad("evaluate", "eltirads", "--facts", benign, "--model", "eltirads-training/model.json")


def test_a_model_no_better_than_chance_is_activated_only_by_force(thyrad):
    table = stiffness_table("noise.csv", range(80), signal=0)
    with pytest.raises(InputError, match="no better than chance"):
        thyrad("train", "eltirads", "--facts", table, *QUICK, "--activate")
    assert "not shown to be better than chance" in Path("eltirads-training/report.html").read_text("utf-8")
    assert active(thyrad, "eltirads") == []
    thyrad("models", "activate", "eltirads", "--force")
    assert len(active(thyrad, "eltirads")) == 1


def test_a_small_cohort_is_refused_and_what_was_left_out_is_still_listed(thyrad):
    rows = read_rows(stiffness_table("few.csv", range(30)))
    rows[4]["Diagnosis"] = "indeterminate"
    with pytest.raises(InputError, match=r"(?s)too small.*nodules\.csv"):
        thyrad("train", "eltirads", "--facts", write_rows(Path("few.csv"), rows), "--out", "out")
    assert read_rows(Path("out/nodules.csv"))[4]["reason"] == "The method leaves out this outcome."
    assert thyrad("models", "list", "eltirads", "--json") == {"models": []}


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train acr_tirads --facts nodules.csv", "has no recipe"),
        ("train eltirad --facts nodules.csv", "there is no plugin"),
        ("train eltirads .", "needs --facts"),
        ("train pet_radscore --facts nodules.csv", "needs images"),
        ("train eltirads . --facts nodules.csv", "found no DICOM"),
        ("train eltirads --facts nodules.csv --second-reader .", "need a folder of studies"),
        ("train eltirads --facts nodules.csv --out .", "would replace"),
        ("train eltirads --facts nodules.csv --split date", "needs every nodule's date"),
        ("train eltirads --facts nodules.csv --variant Stiff", "it has Radiomics; TI-RADS"),
        ("evaluate eltirads --facts nodules.csv", "no active model"),
        ("models activate eltirads", "no installed model"),
        ("models rollback eltirads", "nothing to roll back"),
        ("models install nodules.csv", "cannot be read as a model file"),
    ],
)
def test_a_command_that_cannot_work_says_why(thyrad, command, cause):
    stiffness_table("nodules.csv", range(60))
    with pytest.raises(InputError, match=cause):
        thyrad(*command.split())


def typed_in(name, weight, **fields):
    stage = {"kind": "linear", "intercept": -3, "weights": {"emax_kpa": weight}}
    document = {"format": 1, "plugin": "eltirads", "origin": "site", "outcomes": ["benign", "malignant"]}
    Path(name).write_text(json.dumps(document | {"stages": {"malignant": stage}} | fields))
    return ModelFile.read(Path(name)).id


def test_models_are_installed_activated_and_rolled_back_in_order(thyrad):
    first, second = typed_in("first.json", 0.05), typed_in("second.json", 0.06)
    thyrad("models", "install", "first.json", "--activate")
    thyrad("models", "install", "second.json")
    assert active(thyrad, "eltirads") == [first]
    thyrad("models", "activate", "eltirads", second[:6])
    assert re.search(rf"eltirads +{second} +active +site", thyrad("models"))
    assert "no active model" in thyrad("models", "deactivate", "eltirads")
    assert second in thyrad("models", "rollback", "eltirads")
    assert first in thyrad("models", "rollback", "eltirads")
    assert active(thyrad, "eltirads") == [first]


def test_a_damaged_model_is_listed_with_its_fault_beside_the_others(thyrad):
    model_id = typed_in("model.json", 0.05)
    thyrad("models", "install", "model.json", "--activate")
    Path(f"data/models/eltirads/{model_id}.json").write_text("{")
    models = {model["plugin"]: model for model in thyrad("models", "list", "--json")["models"]}
    assert "cannot be read" in models["eltirads"]["problem"]
    assert models["bmode_malignancy"]["shipped"]


def test_a_persons_text_stays_text_in_the_report_and_the_spreadsheet(thyrad):
    typed_in("model.json", 0.05, description="<script>alert(1)</script> [bold]$x$")
    rows = read_rows(stiffness_table("cases.csv", range(20)))
    rows[0]["nodule"] = "=1+1"
    printed = thyrad(
        "evaluate", "eltirads", "--facts", write_rows(Path("cases.csv"), rows), "--model", "model.json"
    )
    html = Path("eltirads-evaluation/report.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;" in html
    assert "<script" not in html
    assert "[bold]$x$" in printed
    assert read_rows(Path("eltirads-evaluation/nodules.csv"))[0]["nodule"] == "'=1+1"


def test_a_synthetic_model_is_not_evaluated_on_patients(thyrad):
    typed_in("model.json", 0.05, origin="synthetic")
    with pytest.raises(InputError, match="only phantoms"):
        thyrad(
            "evaluate", "eltirads", "--facts", stiffness_table("t.csv", range(20)), "--model", "model.json"
        )


def test_the_pet_score_is_scaled_from_lesions_without_outcomes(thyrad, tmp_path):
    studies, _ = write_cohort(replace(DESIGNS["pet_radscore"], patients=20), tmp_path)
    result = thyrad("train", "pet_radscore", studies, "--activate", "--json")
    model = ModelFile.read(Path(result["files"]["model"]))
    assert (len(model.inputs), model.cutoff, result["nodules"]) == (9, 0.40, 20)
    assert "untested" in result["cautions"][0]
    (nodule,) = thyrad("score", next(studies.iterdir()), "--json")["studies"][0]["nodules"]
    assert nodule["results"]["pet_radscore"]["model"] == model.id


def test_the_shipped_model_is_evaluated_recalibrated_and_rolled_back_to(thyrad, tmp_path):
    studies, table = write_cohort(replace(DESIGNS["eltirads"], patients=60, spacing_mm=0.3), tmp_path)
    cohort, (shipped,) = (
        ("bmode_malignancy", studies, "--facts", table, "--json"),
        active(thyrad, "bmode_malignancy"),
    )
    assert thyrad("evaluate", *cohort)["id"] == shipped
    result = thyrad("train", *cohort, "--variant", "Recalibrated")
    assert (result["origin"], result["nodules"]) == ("synthetic", 60)
    assert result["description"].startswith("Recalibrated")
    assert "phantoms only" in thyrad("models", "activate", "bmode_malignancy", "--force")
    assert shipped in thyrad("models", "rollback", "bmode_malignancy")


def test_the_manuals_commands_and_table_are_accepted_as_printed(thyrad):
    manual = (ROOT / "docs" / "training.md").read_text(encoding="utf-8")
    for name in ("studies", "later-studies", "second-segs", "outcomes.xlsx", "later.xlsx"):
        Path(name).touch()
    commands = re.findall(r"^thyrad (.*)", manual, re.MULTILINE)
    assert len(commands) > 4
    for command in commands:
        with pytest.raises(InputError, match=r"xlsx workbook|no DICOM study|no (installed|active) model"):
            thyrad(*command.split())
    Path("example.csv").write_text(re.search(r"```csv\n(.*?)```", manual, re.DOTALL)[1])
    answers = read_outcomes(Path("example.csv"), PtcSubtype().recipe().target).answers.values()
    assert [answer.outcome for answer in answers] == ["classical_ptc", "benign"]
