import dataclasses
import json

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy.special import logit

from tests.support.outside import data
from thyrad.facts import Facts
from thyrad.facts.vocabulary import Composition
from thyrad.learning import Cohort, Member, Plan, train
from thyrad.learning.statistics import auc
from thyrad.models import ModelFile
from thyrad.options import Options
from thyrad.plugin import CannotScore, Case
from thyrad.results import MALIGNANT, Origin
from thyrad.study import Nodule
from thyrad_plugins.bmode_malignancy import BmodeMalignancy
from thyrad_plugins.bmode_malignancy.training import alterations, validation
from thyrad_plugins.bmode_malignancy.training.tn5000 import Boxed, read_split

PLUGIN = BmodeMalignancy()


@pytest.fixture(scope="module")
def model():
    return ModelFile.read(PLUGIN.shipped_model)


@pytest.fixture(scope="module")
def examples():
    return read_split(data("tn5000"), "val")


@pytest.fixture(scope="module")
def images(examples):
    return [example.load() for example in examples]


@pytest.fixture(scope="module")
def scored(model, images):
    return [score(model, boxed.view()) for boxed in images]


def score(model, *views, prevalence=0.1, **facts):
    return PLUGIN.score(Case(Nodule("1", "Nodule 1", views, Facts(**facts)), Options(prevalence), model))


def chance(result):
    return result.probabilities.values[MALIGNANT]


def speckled(seed=0, rows=range(80, 140), columns=range(90, 170)):
    pixels = np.random.default_rng(seed).rayleigh(60, (120, 70)).clip(0, 255).astype(np.uint8)
    pixels = np.array(Image.fromarray(pixels).resize((280, 240), Image.Resampling.BICUBIC))
    pixels[rows.start : rows.stop, columns.start : columns.stop] //= 2
    return Boxed(pixels, rows, columns)


def test_the_shipped_model_fits_the_plugin(model):
    model.verify(PLUGIN)
    result = score(model, speckled().view())
    assert (result.origin, result.model) == (Origin.PUBLIC_DATA, model.id)


def test_it_tells_malignant_from_benign_on_images_that_it_never_saw(model, examples, scored):
    found = auc(np.array([example.malignant for example in examples]), np.array([chance(r) for r in scored]))
    assert found >= 0.945
    assert found == pytest.approx(model.validation["val"]["auc"][0], abs=5e-4)


@pytest.mark.parametrize(
    "trial", ["zoom 0.75", "zoom 1.5", "gain -20%", "gain +20%", "JPEG at quality 85", "calipers"]
)
def test_how_the_image_was_displayed_hardly_matters(model, images, scored, trial):
    clean = [i for i in range(0, len(images), 8) if not validation.has_calipers(images[i])]
    before = [scored[i].provides[0].probability(model.prevalence) for i in clean]
    after = validation.probabilities(model, (alterations.TRIALS[trial](images[i]) for i in clean))
    assert np.median(np.abs(after - before)) < 0.05


def test_an_image_and_its_training_crop_give_the_same_inputs(model, images, scored):
    for boxed, whole in zip(images[::25], scored[::25], strict=True):
        rows, columns, reach = boxed.rows, boxed.columns, max(len(boxed.rows), len(boxed.columns))
        top, left = max(rows.start - reach, 0), max(columns.start - reach, 0)
        crop = Boxed(
            boxed.pixels[top : rows.stop + reach, left : columns.stop + reach],
            range(rows.start - top, rows.stop - top),
            range(columns.start - left, columns.stop - left),
        )
        assert score(model, crop.view()).inputs == pytest.approx(whole.inputs, abs=1e-5)


def test_another_hospitals_outlines_get_a_spread_of_scores(model):
    folder, results = data("ddti-outlines"), []
    for name, outlines in json.loads((folder / "outlines.json").read_text()).items():
        image = Image.open(folder / name).convert("L")
        mask = Image.new("1", image.size)
        ImageDraw.Draw(mask).polygon([tuple(point) for point in outlines[0]], 1)
        view = Boxed(np.asarray(image), range(0), range(0)).view()
        results.append(score(model, dataclasses.replace(view, mask=np.asarray(mask))))
    low, high = np.percentile([chance(result) for result in results], [20, 90])
    assert low < 0.05 < 0.2 < high
    assert sum(result.out_of_range is not None for result in results) <= 5


def test_an_outline_scores_as_its_box_does(model):
    box = speckled().view()
    rows, columns = np.indices(box.mask.shape)
    oval = np.hypot((rows - 109.5) / 30, (columns - 129.5) / 40) <= 1
    assert score(model, dataclasses.replace(box, mask=oval)).inputs == score(model, box).inputs


def test_the_other_pane_is_not_seen(model):
    alone = speckled(columns=range(195, 275))
    beside = dataclasses.replace(alone, pixels=np.hstack([alone.pixels, speckled(1).pixels])).view()
    in_pane = dataclasses.replace(beside, pane=np.s_[0:240, 0:280])
    assert score(model, in_pane).inputs == score(model, alone.view()).inputs != score(model, beside).inputs


def test_shape_is_measured_in_millimetres(model):
    view = dataclasses.replace(speckled().view(), spacing_mm=(0.2, 0.1))
    assert "Height 1.50 times width" in [driver.text for driver in score(model, view).drivers]


def test_sixteen_bit_pixels_score_as_eight_bit_ones(model):
    view = speckled().view()
    deep = dataclasses.replace(view, pixels=view.pixels.astype(np.uint16) * 257)
    assert score(model, deep).inputs == pytest.approx(score(model, view).inputs, abs=1e-3)


def test_the_prevalence_moves_the_odds_and_not_the_evidence(model):
    rare, common = (score(model, speckled().view(), prevalence=p) for p in (0.1, 0.5))
    assert logit(chance(common)) - logit(chance(rare)) == pytest.approx(np.log(9))
    assert (rare.probabilities.prevalence, rare.provides) == (0.1, common.provides)


def test_views_are_averaged_as_logits_and_their_range_is_shown(model):
    views = speckled().view(), speckled(1, rows=range(60, 170)).view()
    low, high = sorted(chance(score(model, view)) for view in views)
    both = score(model, *views, prevalence=0.1)
    assert logit(chance(both)) == pytest.approx(logit([low, high]).mean())
    assert f"{low:.1%} to {high:.1%}" in both.notes[0]
    # Training and evaluation see only the averaged inputs, and must get this same number from them.
    assert model.value(both.inputs) == pytest.approx(logit(both.provides[0].probability(model.prevalence)))


def test_a_cyst_is_not_scored(model):
    with pytest.raises(CannotScore, match="cystic"):
        score(model, speckled().view(), composition=Composition.CYSTIC)


@pytest.mark.parametrize(
    ("boxed", "reason"),
    [
        (speckled(rows=range(80, 86)), "80 by 6 pixels"),
        (speckled(rows=range(0)), "0 by 0 pixels"),
        (dataclasses.replace(speckled(), pixels=np.zeros((240, 280), np.uint8)), "blank"),
        (dataclasses.replace(speckled(), pixels=np.full((240, 280), 200, np.uint8)), "blank"),
    ],
)
def test_a_meaningless_region_is_refused_and_spoils_no_other_view(model, boxed, reason):
    with pytest.raises(CannotScore, match=reason):
        score(model, boxed.view())
    result = score(model, boxed.view(), speckled().view())
    assert chance(result) == chance(score(model, speckled().view()))
    assert reason in result.notes[0]


def test_what_is_not_tissue_is_flagged_and_real_nodules_seldom_are(model, scored):
    squares = (np.indices((240, 280)) // 6).sum(axis=0) % 2 * 200 + 20
    assert score(model, dataclasses.replace(speckled(), pixels=squares).view()).out_of_range
    assert np.mean([result.out_of_range is not None for result in scored]) < 0.02


def test_drivers_point_the_way_of_a_clear_result(scored):
    ranked = sorted(scored, key=chance)
    assert all(result.drivers[0].effect < 0 for result in ranked[:20])
    assert all(result.drivers[0].effect > 0 for result in ranked[-20:])


@pytest.mark.parametrize("variant", ["Recalibrated", "Retrained"])
def test_a_site_trains_its_own_model_and_scores_with_it(examples, images, scored, variant, tmp_path):
    assert PLUGIN.inputs(Case(Nodule("1", "", (images[0].view(),)))) == scored[0].inputs
    members = (
        Member(patient=e.path.stem, inputs=result.inputs, outcome="malignant" if e.malignant else "benign")
        for e, result in zip(examples, scored, strict=True)
    )
    training = train(PLUGIN, Cohort.of(members), Plan(variant=variant))
    training.model.write(tmp_path / "site.json")
    site = ModelFile.read(tmp_path / "site.json")
    site.verify(PLUGIN)
    result = score(site, images[0].view(), prevalence=site.prevalence)
    assert training.test.auc > 0.9
    assert result.origin is Origin.SITE
    assert chance(result) == pytest.approx(training.model.probabilities(scored[0].inputs)["malignant"])


def test_shuffled_outcomes_teach_a_site_model_nothing(examples, scored):
    outcomes = np.random.default_rng(0).permutation(
        ["malignant" if e.malignant else "benign" for e in examples]
    )
    members = (
        Member(patient=str(i), inputs=r.inputs, outcome=str(outcomes[i])) for i, r in enumerate(scored)
    )
    assert train(PLUGIN, Cohort.of(members), Plan(test_share=0.5)).test.auc == pytest.approx(0.5, abs=0.12)
