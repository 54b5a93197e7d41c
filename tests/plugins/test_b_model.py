import dataclasses

import pytest
from scipy.special import expit

from tests.support.cohorts import cascade
from tests.support.models import assessed, chances, documented, scores, toy_model, typed_in
from tests.support.nodules import TR4, nodule
from thyrad.assessment import ActionCode
from thyrad.learning import Plan, train
from thyrad.learning.report import Validation, cautions
from thyrad.models import Linear, ModelError, ModelFile
from thyrad.results import Origin
from thyrad_plugins.b_model import CLINICAL, LABS, BModel

# For the template's nulls, in order. They are this test's own, and mean nothing.
NUMBERS = [-1, 1.5, 2, 0.5, 0.1, 0.6, 1, 0.4, -0.02, 1.4, 1.1, 0.7, 0.3, 1.6, 0.2, 0.5, -3, 0.01]
KNOWN = TR4 | {"age": 50, "site": "isthmus", "size_mm": 20, "contour": "oval", "posterior_features": "none"}


def constant(p1, p2, p3):
    logits = {"p1": p1, "p2": p2, "p3": p3}
    stages = {name: Linear(intercept=logit, weights={"site=isthmus": 0.0}) for name, logit in logits.items()}
    return toy_model(plugin="b_model", outcomes=(), stages=stages)


def test_nothing_runs_without_a_model():
    assert assessed(BModel(), nodule(**KNOWN))[0].needs == ("model",)


@pytest.mark.parametrize(
    ("logits", "group", "action"),
    [
        ((-0.1, 3, 3), "II", ActionCode.FNA),
        ((0, 0, 3), "V/VI", ActionCode.FNA),
        ((1, -1, 0), "IV", ActionCode.FNA_MOLECULAR),
        ((1, -1, -0.1), "I/III", ActionCode.FNA_MOLECULAR),
    ],
)
def test_the_first_equation_to_decide_sets_the_group_and_the_work_up(logits, group, action):
    result, decided = assessed(BModel(), nodule(**KNOWN), constant(*logits))
    assert (result.category.value.key, decided.code) == (group, action)
    assert result.probabilities.forecast
    assert any("lobectomy" in note for note in result.notes) == (group == "IV")


def test_every_result_of_a_model_that_failed_its_test_says_so():
    passed = constant(1, -1, 0)
    failed = dataclasses.replace(passed, validation={"beats_chance": False})
    notes = [" ".join(assessed(BModel(), nodule(**KNOWN), model)[0].notes) for model in (passed, failed)]
    assert ["no better than chance" in text for text in notes] == [False, True]


def test_the_report_names_the_groups_that_the_cascade_only_guesses():
    equations = [(-2, {"shape=taller_than_wide": 100}), (-2, {"site=isthmus": 100}), (0, {})]
    training = train(BModel(), cascade(equations, CLINICAL, 300), Plan(folds=2))
    scores = training.test.scores.copy()
    scores[:, 2] = 0.1
    guessing = dataclasses.replace(training, test=dataclasses.replace(training.test, scores=scores))
    first = next(cautions(Validation.of_training(BModel(), guessing, {})))
    assert "not shown to be better than chance" in first
    assert ("Bethesda IV" in first, "Bethesda II;" in first) == (True, False)


def test_equations_typed_into_the_documented_template_give_the_sums_done_by_hand(tmp_path):
    model = typed_in(tmp_path, "models/b_model.md", NUMBERS)
    model.verify(BModel())
    result, _ = assessed(BModel(), nodule(**KNOWN, trab="3 IU/L (0-1.75)"), model)
    p1, p2, p3 = expit([-1 + 1.5, 0.4 - 0.02 * 50 + 1.4 + 0.7 + 0.3 + 0.5, -3 + 0.01 * 50])
    assert scores(result) == pytest.approx({"p1": p1, "p2": p2, "p3": p3})
    expected = {"II": 1 - p1, "I/III": p1 * (1 - p2) * (1 - p3), "IV": p1 * (1 - p2) * p3, "V/VI": p1 * p2}
    assert chances(result) == pytest.approx(expected)
    assert (result.origin, result.drivers[0].text, result.drivers[0].towards) == (
        Origin.PUBLISHED,
        "Echogenicity: hypoechoic",
        "V/VI",
    )
    assert assessed(BModel(), nodule(**KNOWN), model)[0].needs == ("trab",)


def test_the_template_cannot_be_installed_unfilled(tmp_path):
    (tmp_path / "model.json").write_text(documented("models/b_model.md", "json"))
    with pytest.raises(ModelError, match="intercept"):
        ModelFile.read(tmp_path / "model.json")


@pytest.mark.parametrize(
    ("slip", "cause"),
    [
        (lambda stages: stages.pop("p3"), "has the stages p1, p2 and p3"),
        (lambda stages: stages["p3"]["weights"].update({"halo=thin": 1}), "use absent, regular, irregular"),
        (
            lambda stages: stages["p3"]["weights"].update({"hallo=regular": 1}),
            "cannot compute the input 'hallo",
        ),
    ],
)
def test_a_slip_in_typed_equations_is_refused_at_installation(tmp_path, slip, cause):
    model = typed_in(tmp_path, "models/b_model.md", NUMBERS, lambda document: slip(document["stages"]))
    with pytest.raises(ModelError, match=cause):
        model.verify(BModel())


def test_a_trained_cascade_scores_as_it_was_tested_and_does_without_labs():
    equations = [(0, {"shape=taller_than_wide": 8}), (-3, {"log1p(trab)": 8}), (-1, {"halo=regular": 5})]
    training = train(BModel(), cascade(equations, CLINICAL + LABS, 500), Plan(folds=2))
    facts = training.test.cohort.members[0].facts
    with_labs, _ = assessed(BModel(), dataclasses.replace(nodule(), facts=facts), training.model)
    assert list(chances(with_labs).values()) == pytest.approx(training.test.scores[0])
    lacking = dataclasses.replace(nodule(), facts=dataclasses.replace(facts, trab=None))
    without, _ = assessed(BModel(), lacking, training.model)
    assert without.needs == ("trab",)
    assert "without labs" in without.notes[-1]
    assert scores(without)["p2"] != scores(with_labs)["p2"]
