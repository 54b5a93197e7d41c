import numpy as np
import pytest
from scipy.special import expit

from tests.support.cohorts import picture
from tests.support.models import assessed, chances, scores, training_inputs, typed_in
from tests.support.nodules import TR3, TR4, nodule
from thyrad.assessment import ActionCode
from thyrad.models import ModelError
from thyrad.views import ViewKind
from thyrad_plugins.ceus_nomogram import CeusNomogram

# For the template's nulls, in order. They are this test's own, and mean nothing.
NUMBERS = [0.5, 2, 1, 4, -1, 0.01, 0.2, 1, 0.5, -0.05, 0.8, 0.9, 1.2, 0.7, 0.3, -2, 0, 3, -1, 0.5, 2]
STRIPES = np.indices((24, 24))[1] % 2
MASK = np.pad(np.ones((16, 16), bool), 4)
VIEWS = [
    picture((STRIPES * 50 + 60).astype(np.uint8), MASK),
    picture(np.full((24, 24), 80, np.uint8), MASK, ViewKind.CONTRAST),
]
KNOWN = TR4 | {"age": 69, "size_mm": 20, "enhancement_direction": "centripetal"}


@pytest.fixture
def model(tmp_path):
    return typed_in(tmp_path, "models/ceus_nomogram.md", NUMBERS)


def test_a_nomogram_typed_into_the_documented_template_gives_the_sums_done_by_hand(model):
    model.verify(CeusNomogram())
    result, _ = assessed(CeusNomogram(), nodule(views=VIEWS, **KNOWN), model)
    # The stripes are two bins apart, in three directions of four; the low-pass band doubles a flat image.
    bmode, contrast = 0.5 + 2 * (3 - 1) / 4, -1 + 0.01 * 160
    points = 20 * ((bmode + 2) + 0.5 * (contrast + 1) + 0.7)
    assert scores(result) == pytest.approx(
        {"bmode_radscore": bmode, "contrast_radscore": contrast, "points": points}
    )
    assert chances(result)["malignant"] == pytest.approx(
        expit(0.2 + bmode + 0.5 * contrast - 0.05 * 69 + 0.7)
    )
    assert "not supplied: earlier cytology and earlier ablation" in result.notes[0]


def test_a_biopsy_that_might_be_spared_is_only_a_second_opinion(model):
    _, action = assessed(CeusNomogram(), nodule(views=VIEWS, **KNOWN), model)
    assert action.code is ActionCode.FNA
    assert "32% is under the cut-off of 52%, which would spare a biopsy" in action.second_opinions[0]
    assert "70% malignant" in action.second_opinions[0]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (TR3, "this nodule is TR3"),
        ({"earlier_cytology": "III"}, "sampled or ablated"),
        ({"earlier_ablation": "yes"}, "ablated"),
    ],
)
def test_it_says_where_it_does_not_apply(model, change, cause):
    result, _ = assessed(CeusNomogram(), nodule(views=VIEWS, **KNOWN | change), model)
    assert cause in result.reason
    assert result.needs == ()


def test_it_says_what_it_lacks(model):
    assert assessed(CeusNomogram(), nodule(views=VIEWS[:1], **TR4))[0].needs == ("model", "contrast")
    assert assessed(CeusNomogram(), nodule(views=VIEWS[:1], **TR4), model)[0].needs == (
        "contrast",
        "age",
        "enhancement_direction",
    )
    unsettled = {name: value for name, value in KNOWN.items() if name != "echogenicity"}
    assert assessed(CeusNomogram(), nodule(views=VIEWS, **unsettled), model)[0].needs == ("echogenicity",)


def test_a_typed_feature_needs_settings_that_give_it(tmp_path):
    def rename(document):
        document["stages"]["contrast_radscore"]["weights"] = {"contrast:square_firstorder_Mean": 0.01}

    def rename_and_set(document):
        rename(document)
        document["features"] = {
            "contrast": {"imageType": {"Square": {}}, "featureClass": {"firstorder": None}}
        }

    with pytest.raises(ModelError, match="cannot compute"):
        typed_in(tmp_path, "models/ceus_nomogram.md", NUMBERS, rename).verify(CeusNomogram())
    model = typed_in(tmp_path, "models/ceus_nomogram.md", NUMBERS, rename_and_set)
    model.verify(CeusNomogram())
    result, _ = assessed(CeusNomogram(), nodule(views=VIEWS, **KNOWN), model)
    assert scores(result)["contrast_radscore"] == pytest.approx(-1 + 0.8)


def test_training_takes_651_features_from_each_view():
    inputs = training_inputs(CeusNomogram(), nodule(views=VIEWS, **KNOWN))
    assert [sum(name.startswith(kind) for name in inputs) for kind in ("bmode:", "contrast:")] == [651, 651]
