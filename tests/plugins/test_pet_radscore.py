import tomllib

import numpy as np
import pytest

from tests.support.cohorts import picture
from tests.support.models import assessed, documented, scores, training_inputs
from tests.support.nodules import nodule
from tests.support.outside import data
from thyrad.errors import InputError
from thyrad.imaging import find_instances, read_study
from thyrad.learning import Cohort, Member, train_unlabelled
from thyrad.options import Options
from thyrad.plugin import Case
from thyrad.results import Origin
from thyrad.views import ViewKind
from thyrad_plugins.pet_radscore import PUBLISHED, PetRadscore


def lesion(peak_suv=8.0, seed=0, tracer="FDG", **facts):
    rng = np.random.default_rng(seed)
    radius = np.linalg.norm(np.indices((25, 25, 25)) - 12, axis=0)
    suv = peak_suv * np.exp(-((radius / rng.uniform(2.5, 4)) ** 2)) * rng.uniform(0.8, 1, radius.shape)
    return nodule(views=[picture(suv, radius <= 1, ViewKind.PET, (3.0, 3.0, 3.0), tracer=tracer)], **facts)


def unlabelled(lesions):
    inputs = [training_inputs(PetRadscore(), each) for each in lesions]
    return Cohort.of(Member(patient=str(n), inputs=values) for n, values in enumerate(inputs))


@pytest.fixture(scope="module")
def cohort():
    return unlabelled(lesion(5 + seed / 2, seed) for seed in range(20))


def test_the_nine_published_terms_span_what_the_papers_table_gives():
    worst = np.array([weight > 0 for weight in PUBLISHED.weights.values()], float)
    ends = PUBLISHED.predict(
        np.array([1 - worst, worst, 1 - 50 * worst + 50 * (1 - worst), 100 * worst - 50])
    )
    assert len(PUBLISHED.weights) == 9
    assert ends.round(6).tolist() == [0.004616, 0.595829] * 2


def test_suv_measures_of_the_papers_region_run_at_once():
    focus = lesion()
    suv = focus.views[0].pixels[focus.views[0].pixels >= 2.5]
    result, _ = assessed(PetRadscore(), focus)
    expected = {
        "suv_max": suv.max(),
        "suv_mean": suv.mean(),
        "volume_ml": suv.size * 0.027,
        "tlg_g": suv.sum() * 0.027,
    }
    assert scores(result) == pytest.approx(expected)
    assert (result.origin, result.needs) == (Origin.PUBLISHED, ("model",))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"tracer": "PSMA"}, "the tracer is PSMA"),
        ({"peak_suv": 2.4}, "reaches SUV 2.5"),
        ({"fdg_uptake": "diffuse"}, "focal uptake only"),
    ],
)
def test_it_says_where_it_does_not_apply(change, cause):
    assert cause in assessed(PetRadscore(), lesion(**change))[0].reason


def test_unlabelled_lesions_let_the_published_score_run(cohort):
    assert len(cohort.columns) == 960
    model = train_unlabelled(PetRadscore(), cohort)
    model.verify(PetRadscore())
    table = cohort.table(PUBLISHED.names)
    scaled = (table[4] - table.min(axis=0)) / np.ptp(table, axis=0)
    expected = 0.338331853 + scaled @ list(PUBLISHED.weights.values())
    result, _ = assessed(PetRadscore(), lesion(7, 4), model)
    assert scores(result)["radscore"] == pytest.approx(expected)
    assert result.probabilities is None
    assert (result.opinion.biopsy, result.opinion.prevalence) == (expected >= 0.4, 41 / 106)
    assert "0.25 SUV, is our choice" in " ".join(result.notes)
    assert all(driver.text.endswith("on PET") for driver in result.drivers)


def test_a_few_lesions_are_too_few_to_scale_by(cohort):
    with pytest.raises(InputError, match="too small"):
        train_unlabelled(PetRadscore(), cohort.take(np.arange(19)))


def test_a_tracer_that_the_header_does_not_name_is_not_taken_for_fdg(cohort):
    model = train_unlabelled(PetRadscore(), cohort)
    unnamed, _ = assessed(PetRadscore(), lesion(tracer=None), model)
    assert (next(iter(scores(unnamed))), unnamed.needs) == ("suv_max", ("fdg_uptake",))
    assert "radscore" in scores(assessed(PetRadscore(), lesion(tracer=None, fdg_uptake="focal"), model)[0])


def test_real_lesions_score_within_the_published_span(cohort):
    (instances,) = find_instances([data("pet-head-neck")]).studies.values()
    model = train_unlabelled(PetRadscore(), cohort)
    options = Options(
        plugin_options=tomllib.loads(documented("models/pet_radscore.md", "toml"))["plugin_options"]
    )
    lesions = read_study(instances, all_segments=True).nodules
    results = [PetRadscore().score(Case(each, options, model)) for each in lesions]
    assert len(results) == 11
    assert all(0.0046 < scores(result)["radscore"] < 0.5959 for result in results)
