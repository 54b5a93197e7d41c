import dataclasses
import datetime as dt

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.cohorts import picture, relabelled, simulated
from tests.support.models import Toy, assessed, chances, documented, toy_model, training_inputs
from tests.support.nodules import TR4, nodule
from thyrad.errors import InputError
from thyrad.learning import (
    MALIGNANCY,
    Candidate,
    Cohort,
    Member,
    Plan,
    Predictions,
    Recipe,
    Selection,
    classifiers,
    splits,
    steps,
    train,
    train_unlabelled,
)
from thyrad.models import Linear
from thyrad.results import Origin

NAMES = [f"f{n}" for n in range(20)]
LOGISTIC = classifiers.logistic_regression()


def plugin_with(*candidates, **settings):
    plugin = Toy()
    screened = Candidate(Selection("Screened", ["*"], [steps.min_max, steps.anova()]), LOGISTIC)
    plugin.recipe = lambda: Recipe(target=MALIGNANCY, candidates=candidates or [screened], **settings)
    return plugin


def cohort(count=100, **by_row):
    plain = simulated(MALIGNANCY.keys, count, features=NAMES, planted=["f3"])
    return Cohort.of(
        dataclasses.replace(member, **{name: value(row, member) for name, value in by_row.items()})
        for row, member in enumerate(plain.members)
    )


def patients(cohort):
    return {member.patient for member in cohort.members}


@given(
    st.lists(st.tuples(st.integers(0, 40), st.integers(0, 2), st.integers(1, 30)), min_size=5),
    st.integers(0, 9),
)
def test_no_patient_is_ever_on_both_sides(rows, seed):
    nodules = Cohort.of(Member(patient=str(p), inputs={}, date=dt.date(2024, 1, day)) for p, _, day in rows)
    truth = np.array([outcome for _, outcome, _ in rows])
    folds = splits.folds(nodules, truth, 5, seed)
    assert (np.sum(folds, axis=0) == 1).all()
    for held in (*folds, splits.at_random(nodules, truth, 0.3, seed), splits.latest(nodules, 0.3)):
        assert not patients(nodules.take(held)) & patients(nodules.take(~held))


def test_a_split_keeps_a_rare_outcome_in_proportion():
    truth = (np.arange(100) < 10).astype(int)
    held = splits.at_random(cohort(), truth, 0.3, seed=4)
    assert np.bincount(truth[held]).tolist() == [27, 3]


def test_a_split_by_date_tests_on_the_latest_patients():
    dated = cohort(date=lambda row, _: dt.date(2024, 1, 1) + dt.timedelta(row))
    training = train(plugin_with(by_date=True), dated)
    assert patients(training.test.cohort) == {f"p{row}" for row in range(80, 100)}


def test_without_dates_a_recipes_split_gives_way_but_one_asked_for_does_not():
    assert "split by patient" in train(plugin_with(by_date=True), cohort()).notes[0]
    with pytest.raises(InputError, match="needs every nodule's date"):
        train(plugin_with(), cohort(), Plan(by_date=True))


def test_nothing_in_the_test_set_touches_the_model():
    noise = Candidate(Selection("Noise", ["f1?"], [steps.standardise]), classifiers.rbf_svm())
    plugin = plugin_with(noise, *plugin_with().recipe().candidates, by_date=True)

    def date(row, _):
        return dt.date(2024, 1, 1) + dt.timedelta(row)

    def spoilt(row, member):
        return member.inputs if row < 80 else {name: -1e3 * value for name, value in member.inputs.items()}

    first = train(plugin, cohort(date=date))
    other = cohort(date=date, inputs=spoilt)
    second = train(plugin, relabelled(other, [*other.outcomes[:80], *other.outcomes[80:][::-1]]))
    assert first.model.description == "Screened, logistic regression"
    assert first.test.auc != second.test.auc
    assert len({dataclasses.replace(each.model, validation={}).id for each in (first, second)}) == 1


def test_selection_inside_the_folds_is_not_fooled_by_thousands_of_noisy_inputs():
    noise = simulated(MALIGNANCY.keys, 120, features=[f"f{n}" for n in range(2000)])
    training = train(plugin_with(), noise)
    assert training.train.auc > 0.95
    assert training.contests[0].chosen.out_of_fold.auc < 0.65
    assert np.abs(training.test.scores - 0.5).max() < 0.25
    assert training.model.failed_its_test


def predicted(truth, scores):
    return Predictions(Cohort.of([]), tuple("abcd"[: scores.shape[1]]), truth, scores, scores.argmax(axis=1))


def test_guessing_seldom_passes_for_knowledge_even_with_rare_outcomes():
    rng, truth = np.random.default_rng(0), np.repeat(range(4), [16, 4, 3, 7])
    passed = [bool(predicted(truth, rng.dirichlet(np.ones(4), 30)).told_apart) for _ in range(200)]
    assert np.mean(passed) < 0.05


def test_a_faultless_model_passes_on_the_smallest_test_set_and_a_reversed_one_does_not():
    truth, score = np.repeat([0, 1], 4), np.linspace(0.1, 0.9, 8)
    assert predicted(truth, np.column_stack([1 - score, score])).told_apart == ("a", "b")
    assert predicted(truth, np.column_stack([score, 1 - score])).told_apart == ()


def test_a_comparator_is_reported_but_chosen_only_by_name():
    weak, strong = (Selection(title, [name]) for title, name in (("Weak", "f15"), ("Strong", "f3")))
    plugin = plugin_with(Candidate(weak, LOGISTIC), Candidate(strong, LOGISTIC, comparator=True))
    assert train(plugin, cohort()).model.inputs == ("f15",)
    assert train(plugin, cohort(), Plan(variant="strong")).model.inputs == ("f3",)
    with pytest.raises(InputError, match="it has Weak; Strong"):
        train(plugin, cohort(), Plan(variant="other"))


def test_recalibration_keeps_the_weights_and_takes_up_the_local_prevalence():
    rng = np.random.default_rng(0)
    values = rng.normal(size=1500)
    outcomes = np.where(rng.logistic(size=1500) < values - 2, "malignant", "benign").tolist()
    local = Cohort.of(
        Member(patient=str(n), inputs={"a": values[n]}, outcome=outcomes[n]) for n in range(1500)
    )
    shipped = Selection("Shipped", ["*"], [steps.fixed(toy_model().stages)])
    model = train(plugin_with(Candidate(shipped, classifiers.RECALIBRATED)), local).model
    assert model.stages["malignant"].weights == {"a": 2.0}
    assert [model.value({"a": 0}), model.value({"a": 1})] == pytest.approx([-2, -1], abs=0.2)


def test_a_cohort_is_counted_in_patients_and_refused_when_small():
    with pytest.raises(
        InputError, match="needs 20 patients with each outcome, and has 19 benign, 19 malignant"
    ):
        train(plugin_with(), cohort(38))
    with pytest.raises(InputError, match="too small"):
        train(plugin_with(), cohort(200, patient=lambda row, _: str(row % 10)))
    with pytest.raises(InputError, match="too small"):
        train(plugin_with(), Cohort.of([]))
    with pytest.raises(InputError, match="without the column 'diagnosis'"):
        train_unlabelled(plugin_with(), cohort())


def test_gaps_are_left_out_and_never_filled():
    def gappy(row, member):
        return {
            n: v for n, v in member.inputs.items() if not (n == "f7" and row % 2) and (n, row) != ("f3", 0)
        }

    training = train(
        plugin_with(), cohort(inputs=gappy, outcome=lambda row, m: m.outcome if row != 1 else None)
    )
    assert len(training.train.cohort) + len(training.test.cohort) == 98
    assert [note.partition(": ")[2] for note in training.notes] == ["1.", "f7.", "1."]


def test_one_phantom_makes_the_model_synthetic():
    assert train(plugin_with(), cohort()).model.origin is Origin.SITE
    assert train(plugin_with(), cohort(phantom=lambda row, _: row == 5)).model.origin is Origin.SYNTHETIC


@pytest.mark.parametrize(
    ("text", "key"),
    [
        (" Benign. ", "benign"),
        ("\N{ROMAN NUMERAL TWO}", "benign"),
        ("1.0", "malignant"),
        ("fvptc", "malignant"),
        ("Bethesda VI", "malignant"),
        ("iii", None),
    ],
)
def test_a_diagnosis_is_read_however_it_is_spelt(text, key):
    assert MALIGNANCY.read(text) == key


@pytest.mark.parametrize("text", ["2", "PTC?", "not malignant", "-1", "I-I", "V I"])
def test_a_doubtful_diagnosis_is_refused(text):
    with pytest.raises(InputError, match="use one of benign, malignant"):
        MALIGNANCY.read(text)


def test_the_documented_plugin_trains_and_scores():
    namespace = {}
    exec(documented("recipes.md", "python"), namespace)
    plugin, rng = namespace["Brightness"](), np.random.default_rng(0)

    def seen(outcome):
        pixels = rng.normal(rng.normal(70 if outcome == "malignant" else 120, 5), 15, (20, 20)).astype(
            np.uint8
        )
        return nodule(
            views=[picture(pixels, np.pad(np.ones((12, 12), bool), 4))], age=rng.integers(20, 80), **TR4
        )

    outcomes = enumerate(MALIGNANCY.keys * 25)
    members = [
        Member(patient=str(n), outcome=o, inputs=training_inputs(plugin, seen(o))) for n, o in outcomes
    ]
    model = train(plugin, Cohort.of(members)).model
    model.verify(plugin)
    result, _ = assessed(plugin, seen("malignant"), model)
    assert chances(result)["malignant"] > 0.8
    assert result.drivers[0].text == "Level of echogenicity on B-mode"

    exec(documented("recipes.md", r"python(?=\nfrom dataclasses)"), namespace)
    result, _ = assessed(namespace["BandedBrightness"](), seen("malignant"), model)
    assert result.category.value.key == "high"
    assert result.provides[0].probability(model.prevalence) == pytest.approx(chances(result)["malignant"])


def test_drivers_follow_the_files_own_order_of_outcomes():
    namespace = {}
    exec(documented("recipes.md", "python"), namespace)
    stages = {"benign": Linear(intercept=0, weights={"shape=wider_than_tall": 2.0})}
    model = toy_model(outcomes=("malignant", "benign"), stages=stages)
    result, _ = assessed(namespace["Brightness"](), nodule(shape="wider_than_tall"), model)
    assert chances(result)["benign"] > 0.8
    assert (result.drivers[0].towards, result.drivers[0].effect) == ("benign", 2)


def test_a_candidate_for_which_the_cohort_has_nothing_is_skipped_by_name():
    absent = Candidate(Selection("Stiffness", ["emax_kpa"]), LOGISTIC)
    training = train(plugin_with(absent, *plugin_with().recipe().candidates), cohort())
    assert training.notes == ("Nothing that uses Stiffness was tried: its inputs are absent or constant.",)
    with pytest.raises(InputError, match="Stiffness"):
        train(plugin_with(absent), cohort())
