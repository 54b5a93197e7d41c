import math
import subprocess
import sys

import numpy as np
import pytest

from tests.support.cohorts import picture
from tests.support.models import toy_model
from tests.support.nodules import nodule, view
from thyrad.features import ULTRASOUND_1125, feature_names
from thyrad.models import Linear, ModelError, words
from thyrad.models.inputs import from_facts, from_view, largest_view, require
from thyrad.models.terms import fact_inputs, term
from thyrad.plugin import CannotScore, Case
from thyrad.views import Form, ViewKind


@pytest.mark.parametrize(
    ("name", "facts", "expected"),
    [
        ("age", {"age": 41}, 41),
        ("log1p(tsh)", {"tsh": "2 mIU/L"}, math.log(3)),
        ("margin=lobulated|irregular", {"margin": "irregular"}, 1),
        ("margin=lobulated|irregular", {"margin": "smooth"}, 0),
        ("margin=lobulated|irregular", {}, None),
        ("echogenic_foci=punctate", {"echogenic_foci": "rim+punctate"}, 1),
        ("echogenic_foci=rim+punctate", {"echogenic_foci": "punctate"}, 0),
        ("enhancement_ring=yes", {"enhancement_ring": "no"}, 0),
        ("adler_grade=0", {"adler_grade": 0}, 1),
        ("size_mm=5..10", {"size_mm": 5}, 0),
        ("size_mm=5..10", {"size_mm": 10}, 1),
        ("size_mm=..5|20..", {"size_mm": 21}, 1),
        ("tsh=high", {"tsh": "5 mIU/L (0.4-4)"}, 1),
        ("tsh=normal", {"tsh": "4 mIU/L (0.4-4)"}, 1),
        ("tsh=low", {"tsh": "<0.4 mIU/L (0.4-4)"}, 1),
        ("tsh=high", {"tsh": "5 mIU/L"}, None),
    ],
)
def test_an_inputs_name_is_its_definition(name, facts, expected):
    assert fact_inputs(nodule(**facts).facts, [name]).get(name) == pytest.approx(expected)


@pytest.mark.parametrize(
    "name", ["margin", "margin=spiky", "age=old", "size_mm=10..5", "adler_grade=7", "margn=smooth"]
)
def test_a_name_that_could_never_be_true_is_refused(name):
    with pytest.raises(ModelError):
        term(name)


def test_the_measured_size_serves_where_no_reader_gave_one():
    assert from_facts(Case(nodule(views=[view(12)])), ["size_mm"]) == {"size_mm": 12}
    assert from_facts(Case(nodule(views=[view(12)], size_mm=14)), ["size_mm"]) == {"size_mm": 14}


def test_everything_that_is_lacking_is_named_at_once():
    with pytest.raises(CannotScore, match=r"colour Doppler view and halo and TRAb.*range of TRAb") as caught:
        require(Case(nodule(trab="2 IU/L")), ["doppler:original_glcm_Id", "halo=regular", "trab=high"])
    assert caught.value.needs == ("doppler", "halo", "trab")


def speckle():
    mask = np.zeros((120, 200), bool)
    mask[40:70, 30:70] = True
    return np.random.default_rng(0).integers(20, 140, mask.shape).astype(np.uint8), mask


def test_scoring_computes_only_the_models_features_with_their_training_values():
    seen = nodule(views=[picture(*speckle(), spacing_mm=(0.2, 0.2))])
    trained = from_view(Case(seen), ViewKind.BMODE, ULTRASOUND_1125)
    used = list(trained)[::140]
    model = toy_model(stages={"s": Linear(intercept=0, weights=dict.fromkeys(used, 1))})
    assert len(trained) == 1125
    assert from_view(Case(seen, model=model), ViewKind.BMODE, ULTRASOUND_1125) == {
        n: trained[n] for n in used
    }
    assert from_view(Case(seen, model=model), ViewKind.DOPPLER, ULTRASOUND_1125) == {}


def test_burned_in_text_and_the_other_pane_change_no_feature():
    pixels, mask = speckle()
    marked = pixels.copy()
    marked[:, 80:] = 255
    views = (picture(p, mask, spacing_mm=(0.2, 0.2), pane=np.s_[0:120, 0:80]) for p in (pixels, marked))
    clean, labelled = (from_view(Case(nodule(views=[v])), ViewKind.BMODE, ULTRASOUND_1125) for v in views)
    assert clean == labelled


def test_the_largest_calibrated_outline_is_measured():
    pixels, mask = speckle()
    small, large = picture(pixels, mask), picture(pixels, mask, spacing_mm=(0.2, 0.2))
    box, uncalibrated = (
        picture(pixels, mask, spacing_mm=(1, 1), form=Form.BOX),
        picture(pixels, ~mask, spacing_mm=None),
    )
    assert largest_view(Case(nodule(views=[box, small, large, uncalibrated])), ViewKind.BMODE) is large
    with pytest.raises(CannotScore, match="known pixel spacing"):
        from_view(Case(nodule(views=[uncalibrated])), ViewKind.BMODE, ULTRASOUND_1125)


def test_findings_are_in_a_radiologists_words():
    facts = nodule(margin="ill defined", tsh="<0.01 mIU/L", echogenic_foci="rim+punctate").facts
    assert words.finding("margin=irregular", facts, {}) == "Margin: ill defined"
    assert words.finding("log1p(tsh)", facts, {}) == "TSH: <0.01 mIU/L"
    assert words.finding("echogenic_foci=rim", facts, {}) == "Echogenic foci: punctate and rim"
    assert words.finding("pet:original_firstorder_Maximum", facts, {}) == "Level of uptake on PET"
    assert words.title("size_mm=5..10") == "Largest diameter: over 5 up to 10 mm"
    assert len({words.finding(f"bmode:{name}", facts, {}) for name in feature_names(ULTRASOUND_1125, 2)}) == 8


def test_loading_the_published_plugins_imports_no_training_library():
    plugins = "b_model, ceus_nomogram, eltirads, pet_radscore, ptc_subtype"
    program = f"import sys; from thyrad_plugins import {plugins}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert not {"sklearn", "xgboost", "scipy", "numba", "thyrad.learning"} & set(loaded.stdout.split())
