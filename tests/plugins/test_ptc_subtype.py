import numpy as np
import pytest

from tests.support.cohorts import picture
from tests.support.models import assessed, chances, scores, toy_model, training_inputs
from tests.support.nodules import TR3, TR4, TR5, nodule
from thyrad.models import Linear, ModelError, Spread
from thyrad.plugin import CannotScore
from thyrad.results import Origin
from thyrad.views import Form, ViewKind
from thyrad_plugins.ptc_subtype import OUTCOMES, PtcSubtype

BRIGHTNESS = "doppler:original_firstorder_Mean"
MODEL = toy_model(
    plugin="ptc_subtype",
    outcomes=tuple(outcome.key for outcome in OUTCOMES),
    prevalence=0.72,
    stages={
        "benign": Linear(intercept=0, weights={"halo=regular": 1}),
        "classical_ptc": Linear(intercept=-4, weights={"tirads_level": 1}),
        "follicular_variant_ptc": Linear(intercept=-1, weights={BRIGHTNESS: 0.01}),
    },
    cohort={"tirads_level": Spread(2, 4, 5), BRIGHTNESS: Spread(50, 100, 120)},
)


def seen(kind, level=100, **fields):
    pixels = (np.indices((24, 24)).sum(axis=0) % 2 * 40 + level - 20).astype(np.uint8)
    return picture(pixels, np.pad(np.ones((16, 16), bool), 4), kind, **fields)


@pytest.mark.parametrize(
    ("facts", "points", "favoured"),
    [
        (TR3, 0, "follicular_variant_ptc"),
        (TR3 | {"margin": "irregular", "echogenic_foci": "rim"}, 6, "follicular_variant_ptc"),
        (TR5, 8, "classical_ptc"),
        (TR5 | {"margin": "lobulated", "echogenicity": "very_hypoechoic"}, 11, "classical_ptc"),
    ],
)
def test_ngs_score_runs_at_once(facts, points, favoured):
    result, _ = assessed(PtcSubtype(), nodule(**facts))
    assert (result.origin, scores(result), result.category.value.key) == (
        Origin.PUBLISHED,
        {"ng_score": points},
        favoured,
    )
    assert "only if the nodule is a papillary carcinoma" in result.notes[0]
    assert result.needs == ("model", "bmode", "doppler")


def test_a_missing_descriptor_scores_no_points_by_default():
    result, _ = assessed(PtcSubtype(), nodule(echogenicity="hypoechoic", echogenic_foci="none"))
    assert "Ng's score needs margin" in result.reason


def test_a_cyst_is_not_scored():
    assert "cystic" in assessed(PtcSubtype(), nodule(**TR3 | {"composition": "cystic"}), MODEL)[0].reason


def test_a_model_gives_three_probabilities_beside_ngs_score():
    MODEL.verify(PtcSubtype())
    result, _ = assessed(PtcSubtype(), nodule(views=[seen(ViewKind.DOPPLER)], halo="absent", **TR5), MODEL)
    assert list(chances(result).values()) == pytest.approx(np.array([1, np.e, 1]) / (2 + np.e))
    assert (result.origin, result.probabilities.prevalence, scores(result)) == (
        Origin.SITE,
        0.72,
        {"ng_score": 8},
    )
    assert [(driver.text, driver.towards) for driver in result.drivers] == [
        ("TI-RADS level: TR5", "classical_ptc")
    ]
    assert result.out_of_range is None


def test_a_nodule_unlike_the_cohort_or_drawn_as_a_box_says_so():
    bright = seen(ViewKind.DOPPLER, 200, form=Form.BOX)
    result, _ = assessed(PtcSubtype(), nodule(views=[bright], halo="absent", **TR5), MODEL)
    assert result.out_of_range == "Far outside the training cohort. Level of brightness on colour Doppler."
    assert result.notes[0].startswith("Drawn as a box on colour Doppler")


def test_a_model_that_lacks_inputs_names_them_and_leaves_ngs_score():
    result, _ = assessed(PtcSubtype(), nodule(**{k: v for k, v in TR4.items() if k != "shape"}), MODEL)
    assert (result.probabilities, result.needs) == (None, ("doppler", "halo", "shape"))


def test_training_takes_both_views():
    both = [seen(ViewKind.BMODE), seen(ViewKind.DOPPLER)]
    assert (
        len(training_inputs(PtcSubtype(), nodule(views=both, halo="absent", vascularity="none", **TR4)))
        == 2259
    )
    with pytest.raises(CannotScore, match="colour Doppler"):
        training_inputs(PtcSubtype(), nodule(views=both[:1], **TR4))


def test_a_model_of_other_outcomes_is_refused():
    with pytest.raises(ModelError, match="classical_ptc"):
        toy_model(plugin="ptc_subtype").verify(PtcSubtype())
