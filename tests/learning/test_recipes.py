"""Each paper's recipe, on tables of inputs: simulated ones, and public ones."""

import csv
from functools import partial

import numpy as np
import pytest

from benchmarks.recipes import cohort_of, image_recipes
from tests.support.cohorts import cascade, shuffled, simulated, tn5000
from tests.support.outside import data
from thyrad.learning import MALIGNANCY, Candidate, Cohort, Member, Plan, Selection, classifiers, train
from thyrad.learning.contest import Arena, Question
from thyrad.models import ModelFile
from thyrad.models.inputs import feature_inputs
from thyrad.results import Origin
from thyrad_plugins import b_model, ceus_nomogram, eltirads, pet_radscore, ptc_subtype
from thyrad_plugins.eltirads import textures

# The first two equations' odds ratios are the paper's; the intercepts and the third are the simulation's.
EQUATIONS = (
    (
        -0.6,
        {
            "echogenicity=hypoechoic": 4.703,
            "echogenicity=very_hypoechoic": 10.286,
            "posterior_features=enhancement": 1.853,
        },
    ),
    (-1.8, {"site=isthmus": 4.0, "shape=taller_than_wide": 5.165, "log1p(trab)": 1.628}),
    (-1.8, {"halo=regular": 6.0}),
)
QUICK = Plan(folds=2, test_share=0.5)


def with_signal(outcomes, features, descriptors=(), also=()):
    features = [*dict.fromkeys([*features[:: len(features) // 60], *also])]
    planted = [features[5], features[45]]
    return simulated(
        outcomes, 300, features=features, descriptors=descriptors, planted=planted, shift=2.5
    ), planted


def cohort_for(plugin):
    match plugin.name:
        case "ptc_subtype":
            outcomes = [outcome.key for outcome in ptc_subtype.OUTCOMES]
            return with_signal(outcomes, feature_inputs(ptc_subtype.VIEWS), ptc_subtype.DESCRIPTORS)
        case "eltirads":
            return with_signal(MALIGNANCY.keys, textures.names(), eltirads.DESCRIPTORS + eltirads.STIFFNESS)
        case "pet_radscore":
            return with_signal(
                MALIGNANCY.keys, feature_inputs(pet_radscore.VIEWS), also=pet_radscore.PUBLISHED.names
            )
        case "ceus_nomogram":
            return with_signal(MALIGNANCY.keys, feature_inputs(ceus_nomogram.VIEWS), ceus_nomogram.CLINICAL)
    strong = [
        (intercept, {name: odds**3 for name, odds in ratios.items()}) for intercept, ratios in EQUATIONS
    ]
    return cascade([(i * 2.5, r) for i, r in strong], b_model.CLINICAL + b_model.LABS, 600), ["site=isthmus"]


PLUGINS = [
    ptc_subtype.PtcSubtype,
    b_model.BModel,
    eltirads.Eltirads,
    pet_radscore.PetRadscore,
    ceus_nomogram.CeusNomogram,
]


@pytest.mark.parametrize("kind", PLUGINS)
def test_a_planted_signal_is_found_and_saved(kind, tmp_path):
    plugin = kind()
    cohort, planted = cohort_for(plugin)
    training = train(plugin, cohort, QUICK)
    assert training.test.auc > 0.85
    assert set(planted) <= set(training.model.inputs)
    assert training.contests[0].chosen.out_of_fold.cohort.columns.keys() == cohort.columns.keys()
    training.model.write(tmp_path / "model.json")
    saved = ModelFile.read(tmp_path / "model.json")
    saved.verify(plugin)
    np.testing.assert_allclose(
        training.recipe.predict(saved, training.test.cohort).scores, training.test.scores
    )


@pytest.mark.parametrize("kind", PLUGINS)
def test_shuffled_labels_give_chance(kind):
    plugin = kind()
    training = train(plugin, shuffled(cohort_for(plugin)[0]), QUICK)
    assert training.test.auc == pytest.approx(0.5, abs=0.1)


def test_the_cascades_fitter_recovers_planted_odds_ratios():
    cohort = cascade(EQUATIONS, b_model.CLINICAL + b_model.LABS, 6000)
    training = train(b_model.BModel(), cohort, Plan(folds=2, test_share=0.1, variant="With labs"))
    for contest, (_, planted) in zip(training.contests, EQUATIONS, strict=True):
        found = contest.chosen.traces[-1].detail.inputs
        for name, odds in planted.items():
            assert found[name].low < odds < found[name].high
            assert found[name].value == pytest.approx(odds, rel=0.25)


def test_xi_2022_is_reproduced_within_a_hundredth():
    with data("xi2022/thyroid_clean.csv").open() as file:
        rows = list(csv.DictReader(file))
    coded = {"site": "12", "echo_strength": "1234", "composition": "12"}
    numbers = [name for name in rows[0] if name not in ("id", "mal", *coded)]
    assert len(numbers) + len(coded) == 18

    def inputs(row):
        levels = {f"{name}={level}": float(row[name] == level) for name in coded for level in coded[name]}
        return {name: float(row[name]) for name in numbers} | levels

    cohort = Cohort.of(Member(patient=row["id"], outcome=row["mal"], inputs=inputs(row)) for row in rows)
    everything = Selection("All", ["*"])
    candidates = [
        Candidate(everything, c) for c in (classifiers.logistic_regression(), classifiers.random_forest())
    ]
    arena = Arena(cohort, 10, Plan(), partial(ModelFile, plugin="xi", origin=Origin.PUBLIC_DATA))
    contest = arena.contest(Question("Malignancy", ("0", "1"), {"0": "0", "1": "1"}), candidates)
    assert [trial.out_of_fold.auc for trial in contest.trials] == pytest.approx([0.842, 0.854], abs=0.01)


def test_the_image_recipes_find_cancer_in_tn5000():
    labels, views = zip(*tn5000(data("tn5000"), 160), strict=True)
    found = {
        plugin.name: train(plugin, cohort_of(labels, inputs), QUICK)
        for plugin, inputs in image_recipes(views)
    }
    assert len(found) == 4
    assert all(training.test.told_apart for training in found.values())
