"""`thyrad features`, from DICOM files to a table."""

import csv
import subprocess
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

from thyrad.features import ULTRASOUND_1125, extract_arrays
from thyrad_service.cli.app import app
from thyrad_service.demo import dicom

PIXELS = np.random.default_rng(0).integers(1, 256, (60, 64), dtype=np.uint8)
MASK = np.hypot(*np.ogrid[-30:30, -32:32]) < 15


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    folder = tmp_path_factory.mktemp("studies")
    for accession, spacing_mm, label in [("A", 0.1, "=1+1 nodule"), ("B", None, 'Nodule "ä", 2')]:
        image = dicom.ultrasound(dicom.Exam(accession=accession), PIXELS, spacing_mm=spacing_mm)
        dicom.save([image, dicom.segmentation(image, dicom.Segment(MASK, label=label))], folder)
    suv = 1 + 5 * np.random.default_rng(0).random((12, 20, 20))
    slices = dicom.pet_series(dicom.Exam(accession="PET"), suv, spacing_mm=(3.1, 3.3, 3.3))
    dicom.save(
        [
            *slices,
            dicom.segmentation(slices, dicom.Segment(np.pad(np.ones((4, 4, 4), bool), ((4,), (8,), (8,))))),
        ],
        folder,
    )
    dicom.save([dicom.ultrasound(dicom.Exam(accession="No SEG"), PIXELS)], folder)
    (folder / "broken.dcm").write_bytes(b"not DICOM")
    return folder


def by_accession(lines):
    return {row["accession"]: row for row in csv.DictReader(lines)}


def run(*arguments):
    return CliRunner().invoke(app, ["features", "--jobs", "1", *map(str, arguments)])


def test_a_table_of_ultrasound_and_pet_from_several_processes(studies, tmp_path):
    out = tmp_path / "features.csv"
    command = [sys.executable, "-m", "thyrad_service", "features", studies, "--out", out, "--jobs", "2"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "broken.dcm" in done.stderr
    assert "Measured 3 region(s); 1 more could not be" in done.stderr
    with out.open(encoding="utf-8-sig", newline="") as file:
        rows = by_accession(file)

    for accession, spacing_mm, unit in [("A", (0.1, 0.1), "mm"), ("B", None, "pixel")]:
        expected = extract_arrays(PIXELS, MASK, spacing_mm, ULTRASOUND_1125)
        assert {name: float(rows[accession][name]) for name in expected} == pytest.approx(expected)
        assert rows[accession]["length_unit"] == unit
    assert rows["A"]["nodule"] == "'=1+1 nodule"
    assert rows["B"]["nodule"] == 'Nodule "ä", 2'
    assert (
        sum(
            bool(cell)
            for name, cell in rows["PET"].items()
            if name.count("_") == 2 and name != "sop_instance_uid"
        )
        == 960
    )
    assert "no segmentation" in rows["No SEG"]["problem"]


def test_a_parameter_file_chooses_the_columns(studies, tmp_path):
    params = tmp_path / "params.yaml"
    params.write_text("setting:\n  resampledPixelSpacing: [0.2, 0.2]\nfeatureClass:\n  firstorder: [Mean]\n")
    rows = by_accession(run(studies, "--params", params).stdout.splitlines())
    assert list(rows["A"])[-2:] == ["problem", "original_firstorder_Mean"]
    assert float(rows["A"]["original_firstorder_Mean"]) == pytest.approx(128, abs=8)
    assert "not calibrated" in rows["B"]["problem"]
    assert "resampledPixelSpacing" in rows["PET"]["problem"]


def test_the_reference_engine_takes_a_setting_that_ours_refuses(studies, tmp_path):
    pytest.importorskip("radiomics")
    params = tmp_path / "params.json"
    params.write_text('{"setting": {"lbp3DLevels": 2}, "featureClass": {"firstorder": ["Maximum"]}}')
    assert "lbp3DLevels" in str(run(studies, "--params", params).exception)
    rows = by_accession(run(studies, "--params", params, "--engine", "pyradiomics").stdout.splitlines())
    assert float(rows["A"]["original_firstorder_Maximum"]) == PIXELS[MASK].max()


def test_a_failed_run_leaves_an_earlier_table_alone(tmp_path):
    out = tmp_path / "features.csv"
    out.write_text("earlier")
    assert "no DICOM study" in str(run(tmp_path, "--out", out).exception)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_malformed_parameter_file_is_named(studies, tmp_path):
    params = tmp_path / "params.yaml"
    params.write_text("setting: [")
    assert "params.yaml" in str(run(studies, "--params", params).exception)
