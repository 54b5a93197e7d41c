"""`thyrad demo --train`: from DICOM and a spreadsheet, through `train`, to an SR from the running service."""

import io
import re
from types import SimpleNamespace

import pytest
from pydicom import dcmread
from pydicom.dataset import FileMetaDataset
from pydicom.uid import ExplicitVRLittleEndian
from rich.console import Console

from tests.support.browser import chromium, new_page
from tests.support.reports import dciodvfy_errors, dsrdump_errors
from tests.support.training import read_rows
from thyrad.models import ModelFile
from thyrad.results import Origin
from thyrad_service.batch import score_files
from thyrad_service.demo import training
from thyrad_service.demo.running import running_service
from thyrad_service.demo.training_cohorts import DESIGNS, phantom
from thyrad_service.pipeline import Scorer
from thyrad_service.training.commands import MODEL, NODULES, REPORT
from thyrad_sr import read_report

EVERY_REPORT = ["Characteristics of the nodules", "Area under the ROC curve", "Confusion matrix", "F1 score"]
EXHIBITS = {
    "ptc_subtype": ["DeLong comparisons", "Pairwise ROC", "Decision curves", "SHAP values"],
    "b_model": ["Odds ratio", "Repeat FNA", "Accuracy of the candidates"],
    "eltirads": [
        "readers",
        "Youden cut-offs",
        "Permutation test",
        "Partial dependence",
        "heat map",
        "misfits",
    ],
    "pet_radscore": ["LASSO path", "Youden cut-offs", "equations"],
    "ceus_nomogram": ["LASSO path", "Nomogram.", "Hosmer-Lemeshow", "NRI", "IDI", "Unnecessary FNA"],
}

each_plugin = pytest.mark.parametrize("plugin", DESIGNS)


@pytest.fixture(scope="module")
def demo():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("THYRAD_DICOM_PORT", "0")
        patch.setenv("THYRAD_HTTP_PORT", "0")
        with running_service() as service:
            service.wait_until_ready()
            early = phantom(DESIGNS["eltirads"], 1000)
            service.send(early.objects)
            service.assessment(early.exam.study_uid)
            early_report = service.reports[early.exam.study_uid]
            printed = io.StringIO()
            training.train_and_score(service, Console(file=printed, width=200))
            yield SimpleNamespace(service=service, early_report=early_report, printed=printed.getvalue())


def result_of(plugin, assessment):
    return next(r for algorithm, r in assessment.nodules[0].results.items() if algorithm.name == plugin)


@each_plugin
def test_the_new_model_scores_over_dicom_in_a_valid_report(demo, plugin, tmp_path):
    model = ModelFile.read(demo.service.folder / plugin / MODEL)
    (report,) = (
        r for r in demo.service.reports.values() if plugin in r.PatientID and r is not demo.early_report
    )
    report.file_meta = FileMetaDataset()
    report.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    report.save_as(tmp_path / "sr.dcm", enforce_file_format=True)

    result = result_of(plugin, read_report(dcmread(tmp_path / "sr.dcm")))
    assert (result.model, result.origin) == (model.id, Origin.SYNTHETIC)
    assert result.drivers
    assert re.search(rf"│ {plugin} [^╯]*\[synthetic\]", demo.printed)
    assert dciodvfy_errors(tmp_path / "sr.dcm") == []
    assert dsrdump_errors(tmp_path / "sr.dcm") == []


@each_plugin
def test_the_service_gives_a_test_nodule_what_training_gave_it(demo, plugin):
    folder = demo.service.folder / plugin
    line = next(line for line in read_rows(folder / NODULES) if line["set"] == "Test set")
    study, scorer = folder / "studies" / line["accession"], Scorer(demo.service.settings)
    (assessment,) = score_files(scorer, [study], folder / "outcomes.csv", None, False, lambda _: None)
    result = result_of(plugin, assessment)
    if result.probabilities:
        found = {f"p_{outcome.key}": p for outcome, p in result.probabilities.values.items()}
    else:
        found = {"score": next(score.value for score in result.scores if score.key == "radscore")}
    assert found == pytest.approx({column: float(line[column]) for column in found})


def test_a_study_from_before_an_activation_is_not_scored_again(demo):
    uid = demo.early_report.StudyInstanceUID
    assert getattr(result_of("eltirads", demo.service.assessment(uid)), "model", None) is None
    assert demo.service.reports[uid] is demo.early_report


@each_plugin
def test_the_report_shows_what_the_paper_does_and_names_nobody(demo, plugin):
    html = (demo.service.folder / plugin / REPORT).read_text(encoding="utf-8")
    text = re.sub(r'src="[^"]*"', "", html)
    assert [title for title in EVERY_REPORT + EXHIBITS[plugin] if title not in text] == []
    assert "say nothing about patients" in text
    assert not re.search(r"\b(nan|inf)\b", text)
    lines = read_rows(demo.service.folder / plugin / NODULES)
    identifiers = [
        "PHANTOM-",
        "Phantom^",
        *(line[key] for line in lines for key in ("accession", "study_uid")),
    ]
    assert [identifier for identifier in identifiers if identifier in text] == []


def test_every_report_loads_by_itself_and_fits_a_printed_page(demo):
    with chromium() as browser:
        page, requests = new_page(browser, width=680), []  # A4, less its margins
        page.on("request", lambda request: requests.append(request.url))
        page.emulate_media(media="print")
        for plugin in DESIGNS:
            page.set_content((demo.service.folder / plugin / REPORT).read_text(encoding="utf-8"))
            widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
            assert len(widths) >= 3
            assert min(widths) > 200
            assert page.evaluate("document.documentElement.scrollWidth") <= 680, plugin
    assert [url for url in requests if not url.startswith("data:")] == []
