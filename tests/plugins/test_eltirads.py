import numpy as np
import pytest
from scipy import ndimage

from tests.support.cohorts import picture
from tests.support.models import assessed, chances, scores, toy_model
from tests.support.nodules import TR4, nodule
from thyrad.assessment import ActionCode
from thyrad.models import Linear
from thyrad.plugin import CannotScore
from thyrad.results import Origin
from thyrad_plugins.eltirads import Eltirads, textures

INSIDE = np.pad(np.ones((64, 64), bool), 32)
ROWS, COLUMNS = np.indices(INSIDE.shape)


def speckle(grain=1.0):
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=INSIDE.shape), grain)
    return (noise - noise.min()) / np.ptp(noise)


@pytest.mark.parametrize(("ratio", "category", "dissents"), [(1.19, "soft", True), (1.2, "stiff", False)])
def test_the_q_box_rule_runs_at_once_and_never_cancels_an_fna(ratio, category, dissents):
    result, action = assessed(Eltirads(), nodule(qbox_ratio=ratio, size_mm=20, **TR4))
    assert (result.origin, result.category.value.key, result.needs) == (
        Origin.PUBLISHED,
        category,
        ("model",),
    )
    assert (action.code, bool(action.second_opinions)) == (ActionCode.FNA, dissents)


def test_with_neither_a_model_nor_a_ratio_it_asks_for_both():
    assert assessed(Eltirads(), nodule(**TR4))[0].needs == ("model", "qbox_ratio")


def test_a_model_scores_an_uncalibrated_view_and_its_opinion_replaces_the_ratios():
    stage = Linear(intercept=-3, weights={"emax_kpa": 0.1, "bmode:tamura_directionality": 1.0})
    model = toy_model(plugin="eltirads", stages={"malignant": stage}, prevalence=0.5, cutoff=0.4)
    model.verify(Eltirads())
    stripes = picture((COLUMNS // 4 % 2 * 100).astype(np.uint8), INSIDE, spacing_mm=None)
    result, _ = assessed(Eltirads(), nodule(views=[stripes], emax_kpa=20, qbox_ratio=0.8), model)
    assert (chances(result)["malignant"], scores(result)) == (pytest.approx(0.5), {"qbox_ratio": 0.8})
    assert result.opinion.biopsy
    assert result.provides[0].probability(0.1) == pytest.approx(0.1)


def test_the_six_families_ignore_gain():
    pixels = (speckle() * 100).astype(np.uint8)
    plain, brighter = (textures.textures(picture(p, INSIDE)) for p in (pixels, 2 * pixels + 30))
    assert len(plain) == 68
    assert np.isfinite(list(plain.values())).all()
    assert brighter == pytest.approx(plain)


@pytest.mark.parametrize("region", [np.s_[:3, :3], np.s_[-9:, 50:52], np.s_[:, :]])
def test_a_tiny_region_or_one_at_the_border_has_finite_textures(region):
    mask = np.zeros_like(INSIDE)
    mask[region] = True
    assert np.isfinite(
        list(textures.textures(picture((speckle() * 255).astype(np.uint8), mask)).values())
    ).all()


def test_a_flat_region_is_refused():
    with pytest.raises(CannotScore, match="no texture"):
        textures.textures(picture(np.where(INSIDE, 0, 90).astype(np.uint8), INSIDE))


def test_tamuras_measures_follow_grain_spread_and_direction():
    fine, coarse = (textures.tamura(speckle(grain), INSIDE) for grain in (0.5, 4))
    assert coarse[0] > 2 * fine[0]
    assert fine[2] < 0.1
    assert textures.tamura((ROWS // 4 % 2).astype(float), INSIDE)[1:] == pytest.approx((0.5, 1))


def test_of_laws_masks_only_the_edge_one_sees_a_ramp():
    assert list(textures.laws(COLUMNS.astype(float), INSIDE)) == pytest.approx([16 * 8 / 2] + [0] * 13)


def test_local_binary_patterns_of_a_ramp_and_of_a_chessboard():
    assert textures.lbp(COLUMNS.astype(float), INSIDE)[5] == 1
    assert textures.lbp(((ROWS + COLUMNS) % 2).astype(float), INSIDE)[[8, 9]].tolist() == [0.5, 0.5]


def test_a_ragged_layer_has_a_higher_fractal_dimension_than_a_band():
    smooth, ragged = (list(textures.sfta(image, INSIDE))[3:6] for image in (COLUMNS / 127, speckle(0.3)))
    assert smooth[0] == pytest.approx(1.2, abs=0.15)
    assert ragged[0] == pytest.approx(1.9, abs=0.1)
    assert smooth[1:] == pytest.approx([79.5 / 127, 0.5])
