import dataclasses

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import Lasso

from tests.support.cohorts import simulated
from thyrad.learning import Cohort, Member, classifiers, steps
from thyrad.learning.calibration import calibrate
from thyrad.learning.logistic import Logistic
from thyrad.learning.predictions import truth_of
from thyrad.learning.selection import Sample
from thyrad.learning.statistics import auc
from thyrad.models import ModelFile
from thyrad.results import Origin

NAMES = [f"f{n}" for n in range(40)]


def sample(outcomes="ab", count=150, planted=("f3",), **changes):
    cohort = simulated(outcomes, count, features=NAMES, planted=planted, **changes)
    return Sample(cohort, truth_of(cohort, tuple(outcomes)), 0, names=tuple(NAMES))


def sample_of(truth, **columns):
    rows = [dict(zip(columns, map(float, row), strict=True)) for row in zip(*columns.values(), strict=True)]
    cohort = Cohort.of(Member(patient=str(n), inputs=row) for n, row in enumerate(rows))
    return Sample(cohort, np.asarray(truth, int), 0, names=tuple(columns))


@pytest.mark.parametrize(
    ("step", "reference"), [(steps.anova(), stats.f_oneway), (steps.univariate(), stats.kruskal)]
)
def test_a_screens_p_values_are_scipys(step, reference):
    rng = np.random.default_rng(0)
    truth = np.arange(90) % 3
    start = sample_of(
        truth, tied=rng.integers(4, size=90), weak=rng.normal(truth * 0.4), flat=np.full(90, 0.1)
    )
    found = step(start).traces[-1].detail.values
    for name in ("tied", "weak"):
        expected = reference(*(start.cohort.columns[name][truth == k] for k in range(3))).pvalue
        assert found[name] == pytest.approx(expected)
    assert found["flat"] == 1


def test_icc_drops_what_either_reading_does_not_reproduce():
    start, rng = sample(), np.random.default_rng(1)

    def again(member, noisy):
        return member.inputs | {noisy: rng.choice(start.cohort.columns[noisy])}

    members = [
        dataclasses.replace(m, second_reader=again(m, "f1"), repeat={n: again(m, "f2")[n] for n in NAMES[:5]})
        for m in start.cohort.members[:30]
    ]
    twice = dataclasses.replace(start, cohort=Cohort.of([*members, *start.cohort.members[30:]]))
    assert set(NAMES) - set(steps.icc()(twice).names) == {"f1", "f2"}
    once = steps.icc()(start)
    assert once.names == start.names
    assert "Not applied" in once.traces[-1].note


def test_of_two_correlated_inputs_the_more_telling_stays():
    rng = np.random.default_rng(0)
    truth = np.arange(200) % 2
    good = rng.normal(2 * truth)
    start = sample_of(
        truth, copy=np.exp(-good + rng.normal(0, 0.5, 200)), good=good, other=rng.normal(size=200)
    )
    assert steps.spearman(0.8)(start).names == ("good", "other")


@pytest.mark.parametrize("step", [steps.stability_selection(), steps.l1_svm()])
def test_sparse_selection_finds_each_outcomes_input(step):
    assert {"f3", "f25"} <= set(step(sample("abc", planted=("f3", "f25"), shift=3)).names) < set(NAMES)


def test_near_copies_of_a_feature_do_not_split_the_vote():
    rng = np.random.default_rng(0)
    truth = np.arange(150) % 2
    signal = rng.normal(truth)
    copies = {f"copy{n}": signal + rng.normal(0, 0.1, 150) for n in range(12)}
    kept = steps.stability_selection()(sample_of(truth, noise=rng.normal(size=150), **copies)).names
    assert set(kept) >= set(copies)


def test_the_lasso_score_on_min_max_inputs_is_scikit_learns_fit():
    start = sample()
    done = steps.least_squares_lasso("score")(steps.min_max(start))
    path = done.traces[-1].detail
    rows = stats.zscore(start.table)
    expected = Lasso(path.penalties[path.chosen], tol=1e-8).fit(rows, start.truth).predict(rows)
    np.testing.assert_allclose(done.table[:, 0], expected, atol=0.01)
    assert done.stages["score"].scaling["f3"].subtract == start.cohort.columns["f3"].min()


def test_logistic_regression_agrees_with_statsmodels():
    from statsmodels.discrete.discrete_model import Logit

    rng = np.random.default_rng(0)
    table = np.column_stack([rng.normal(50, 12, 3000), rng.random(3000) < 0.3])
    truth = (rng.logistic(size=3000) < table @ [-0.04, 1.2] + 1.5).astype(float)
    ours, theirs = (
        Logistic.fit(["age", "sex=male"], table, truth),
        Logit(truth, np.c_[table, np.ones(3000)]).fit(disp=0),
    )
    np.testing.assert_allclose([*ours.weights, ours.intercept], theirs.params, rtol=0.005)
    ratio = ours.odds_ratio(1)
    np.testing.assert_allclose([ratio.low, ratio.high], np.exp(theirs.conf_int()[1]), rtol=0.005)


def test_stepwise_keeps_a_descriptor_that_separates_the_outcomes_with_all_its_levels():
    rng = np.random.default_rng(0)
    level = np.arange(90) % 3
    columns = {"halo=regular": level == 1, "halo=irregular": level == 2, "age": rng.normal(50, 9, 90)}
    done = steps.backward_stepwise()(sample_of(level == 2, **columns))
    assert done.names == ("halo=regular", "halo=irregular")


def test_a_step_that_nothing_passes_keeps_the_best_and_says_so():
    done = steps.anova(1e-300)(sample())
    assert done.names == ("f3",)
    assert "No input passed" in done.traces[-1].note


@pytest.mark.parametrize(
    "name",
    [
        "logistic_regression",
        "linear_svm",
        "rbf_svm",
        "random_forest",
        "gradient_boosting",
        "xgboost",
        "rusboost",
    ],
)
def test_each_classifier_survives_saving_and_finds_a_signal_in_new_nodules(name, tmp_path):
    whole = sample(count=240, shift=3)
    first = np.arange(240) < 160
    start = dataclasses.replace(whole, cohort=whole.cohort.take(first), truth=whole.truth[first])
    stage = getattr(classifiers, name)().fit(start, start.truth.astype(float))
    ModelFile(plugin="toy", origin=Origin.SITE, stages={"s": stage}).write(tmp_path / "model.json")
    saved = ModelFile.read(tmp_path / "model.json").predict(whole.cohort.columns)
    np.testing.assert_allclose(saved, stage.predict(whole.table), rtol=1e-12)
    assert auc(whole.truth[~first] == 1, saved[~first]) > 0.9


def test_an_export_that_differs_from_the_librarys_model_stops_training(monkeypatch):
    monkeypatch.setattr(classifiers.SVC, "decision_function", lambda self, rows: np.zeros(len(rows)))
    start = sample()
    with pytest.raises(RuntimeError, match="does not predict what the fitted one does"):
        classifiers.rbf_svm().fit(start, start.truth)


@pytest.mark.parametrize("outcomes", [2, 3])
def test_calibration_recovers_true_probabilities_from_distorted_scores(outcomes):
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(6000, outcomes)) * ([0, 1] if outcomes == 2 else 1)
    truth = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    _, chances = calibrate((7 * logits + 30)[:, outcomes == 2 :], truth)
    assert np.abs(chances - np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)).mean() < 0.015


def test_scores_that_point_the_wrong_way_are_flattened_and_not_reversed():
    truth = (np.arange(100) < 30).astype(int)
    (calibration,), chances = calibrate(-1.0 * truth[:, None], truth)
    assert calibration.slope > 0
    assert chances[:, 1] == pytest.approx(0.3, abs=0.01)
