"""The statistics against the papers' own numbers, published examples and other implementations.

Figures marked R were printed by pROC 1.19.1, Hmisc 5.2.6 and R's `fisher.test` for the same data.
"""

import math
from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats
from sklearn import metrics

from thyrad.learning import statistics as s

ROWS = np.arange(60)
TRUTH = (ROWS * 7) % 5 < 2
FIRST = ((ROWS * 37) % 23 + 9 * TRUTH + 1) / 34
SECOND = ((ROWS * 11) % 7 + 1.5 * TRUTH + 1) / 10

tied_scores = st.lists(st.tuples(st.booleans(), st.integers(0, 6)), min_size=2, max_size=40).filter(
    lambda rows: len({truth for truth, _ in rows}) == 2
)


# The subtype paper's Table 3: follicular variant, classical, benign. Every cell that it marks as Pearson's.
@pytest.mark.parametrize(
    ("table", "printed"),
    [
        ([[24, 19, 52], [78, 154, 56]], "<0.0001"),
        ([[8, 6, 16], [17, 38, 11]], "0.0003"),
        ([[45, 44, 73], [57, 129, 35]], "<0.0001"),
        ([[9, 8, 21], [16, 36, 6]], "<0.0001"),
        ([[27, 95, 27], [75, 78, 81]], "<0.0001"),
        ([[9, 30, 6], [16, 14, 21]], "0.0004"),
        ([[74, 152, 29], [28, 21, 79]], "<0.0001"),
        ([[18, 38, 4], [7, 6, 23]], "<0.0001"),
        ([[100, 172, 69], [2, 1, 39]], "<0.0001"),
        ([[10, 10, 33], [92, 163, 75]], "<0.0001"),
        ([[2, 5, 14], [23, 39, 13]], "<0.0001"),
    ],
)
def test_the_subtype_papers_pearson_p_values_are_reproduced(table, printed):
    found = s.compare_counts(table)
    assert found.method is s.Method.PEARSON
    assert ("<0.0001" if found.p < 0.0001 else f"{found.p:.4f}") == printed


@pytest.mark.parametrize(
    "table",
    [
        [[24, 43, 17], [1, 1, 10]],
        [[31, 21, 14], [1, 0, 17], [70, 152, 77]],
        [[10, 2, 5], [0, 0, 7], [15, 42, 15]],
        [[0, 0, 1], [0, 0, 6], [10, 7, 10], [15, 37, 10]],
    ],
)
def test_fishers_test_is_chosen_where_the_subtype_paper_chose_it(table):
    found = s.compare_counts(table)
    assert found.method is s.Method.FISHER
    assert found.p < 0.001


def test_fishers_test_of_a_larger_table_agrees_with_r():
    assert s.compare_counts([[6, 1], [13, 6], [99, 27], [265, 62]]).p == approx(0.53237, abs=0.01)


def test_a_table_with_more_cells_than_nodules_is_tested():
    assert s.compare_counts([[2, 0], [0, 1], [0, 1]]).p == approx(1 / 3, abs=0.02)


def test_a_two_by_two_table_is_not_corrected_for_continuity():
    assert round(s.compare_counts([[101, 23], [282, 73]]).p, 3) == 0.629  # sex, in the paper's Table 2


@pytest.mark.parametrize(
    ("counts", "printed"),
    [
        ((14, 11, 5, 66), [0.560, 0.930, 0.737, 0.857, 0.833, 0.636]),
        ((36, 8, 12, 40), [0.818, 0.769, 0.750, 0.833, 0.792, 0.783]),
        ((21, 6, 8, 61), [0.778, 0.884, 0.724, 0.910, 0.854, 0.750]),
    ],
)
def test_the_subtype_papers_test_rows_are_reproduced(counts, printed):
    c = s.Counts.of(np.repeat([1, 1, 0, 0], counts), np.repeat([1, 0, 1, 0], counts))
    assert astuple(c) == counts
    assert [
        round(e.value, 3) for e in (c.sensitivity, c.specificity, c.ppv, c.npv, c.accuracy, c.f1)
    ] == printed


def test_the_b_model_papers_fall_in_repeat_fna_is_reproduced():
    # Of 672 nodules 255 were indeterminate, and the model called 153 of those definite.
    sizes = [102, 153, 417]
    found = s.repeat_fna(np.repeat([1, 1, 0], sizes), np.repeat([1, 0, 0], sizes))
    assert (found.without_model, found.with_model) == (255, 153)
    assert found.reduction.value == approx(0.40)


def test_likelihood_ratios_are_the_usual_ones_where_eltirads_prints_a_reciprocal():
    echogenicity = s.Counts(57, 8, 17, 99)  # 87.7% of 65 and 85.3% of 116
    assert round(echogenicity.positive_likelihood_ratio.value, 2) == 5.98
    assert round(1 / echogenicity.negative_likelihood_ratio.value, 2) == 6.93


def test_the_interval_of_a_likelihood_ratio_is_that_of_a_risk_ratio():
    expected = stats.contingency.relative_risk(57, 65, 17, 116).confidence_interval()
    assert astuple(s.Counts(57, 8, 17, 99).positive_likelihood_ratio)[1:] == approx(expected)


def test_a_proportions_interval_agrees_with_r():
    assert astuple(s.proportion(14, 25)) == approx((0.56, 0.370673318698, 0.733343611189))


def test_figures_that_the_counts_do_not_define_are_nan():
    nothing_called = s.Counts(0, 5, 0, 9)
    assert math.isnan(nothing_called.ppv.value)
    assert math.isnan(nothing_called.positive_likelihood_ratio.value)
    assert s.Counts(4, 1, 0, 9).positive_likelihood_ratio.value == math.inf
    assert math.isnan(s.auc_interval([1, 1], [0.2, 0.3]).value)


def test_delongs_interval_agrees_with_r():
    assert astuple(s.auc_interval(TRUTH, FIRST)) == approx((0.571759259259, 0.423231758115, 0.720286760404))
    assert astuple(s.auc_interval(TRUTH, SECOND)) == approx((0.729166666667, 0.601232787618, 0.857100545716))


def test_delongs_interval_of_hanley_and_mcneils_ratings_agrees_with_r():
    ratings = np.repeat([1, 2, 3, 4, 5] * 2, [33, 6, 6, 11, 2, 3, 2, 2, 11, 33])  # Radiology 1982;143:29
    found = s.auc_interval(np.repeat([0, 1], [58, 51]), ratings)
    assert astuple(found) == approx((0.893171061528, 0.832952327658, 0.953389795398))


def test_delongs_comparison_agrees_with_r():
    found = s.compare_aucs(TRUTH, FIRST, SECOND)
    assert (found.z, found.p) == approx((-1.7423315520409, 0.0814504454423))
    assert (found.estimate.low, found.estimate.high) == approx((-0.3344763751690, 0.0196615603542))


def test_a_model_does_not_differ_from_itself():
    assert s.compare_aucs(TRUTH, FIRST, FIRST).p == 1


def test_youdens_cutoff_agrees_with_r():
    found = s.youden(TRUTH, FIRST)
    assert (found.threshold, found.counts.specificity.value) == approx((0.279411764706, 0.194444444444))


def test_reclassification_agrees_with_r():
    nri, idi = s.nri(TRUTH, FIRST, SECOND), s.idi(TRUTH, FIRST, SECOND)
    assert (nri.estimate.value, nri.error) == approx((-0.1666666666667, 0.2611332732912))
    assert (idi.estimate.value, idi.error) == approx((-0.0857026143791, 0.0657814689856))


@given(tied_scores)
def test_curves_and_areas_agree_with_scikit_learn(rows):
    truth, score = zip(*rows, strict=True)
    false_positive_rate, sensitivity, _ = metrics.roc_curve(truth, score, drop_intermediate=False)
    curve = s.roc_curve(truth, score)
    assert curve.false_positive_rate == approx(false_positive_rate)
    assert curve.sensitivity == approx(sensitivity)
    assert s.auc(truth, score) == approx(metrics.roc_auc_score(truth, score))
    best = s.youden(truth, score).counts
    assert best.sensitivity.value + best.specificity.value - 1 == approx(
        max(sensitivity - false_positive_rate)
    )


def test_three_classes_are_scored_against_the_rest_and_in_pairs():
    random = np.random.default_rng(0)
    classes, probabilities = random.integers(3, size=90), random.dirichlet([1, 1, 1], 90)
    expected = metrics.roc_auc_score(classes, probabilities, multi_class="ovr", average=None)
    assert [e.value for e in s.one_against_rest(classes, probabilities)] == approx(expected)
    assert s.macro_auc(classes, probabilities) == approx(expected.mean())
    truth, score = s.pairwise(classes, probabilities)[0, 2]
    rows = classes != 1
    odds = probabilities[rows, 0] / probabilities[rows, 2]
    assert s.auc(truth, score) == approx(metrics.roc_auc_score(classes[rows] == 0, odds))


def test_icc_reproduces_shrout_and_fleiss_for_each_feature_at_once():
    judges = np.array([[9, 6, 8, 7, 10, 6], [2, 1, 4, 1, 5, 2], [5, 3, 6, 2, 6, 4], [8, 2, 8, 6, 9, 7]])
    readings = [np.column_stack([j, 1e6 + 1e-3 * j, judges[0], np.full(6, 0.1)]) for j in judges]
    as_printed, rescaled, identical, constant = s.icc(*readings)
    assert round(as_printed, 2) == 0.29
    assert rescaled == approx(as_printed)
    assert identical == approx(1)
    assert math.isnan(constant)


def test_hosmer_lemeshow_is_pearsons_statistic_over_the_risk_groups():
    probability = np.repeat([0.1, 0.3, 0.6, 0.9], 20)
    events = np.array([4, 5, 15, 17])
    truth = np.concatenate([np.arange(20) < count for count in events])
    expected = np.array([2, 6, 12, 18])
    pearson = stats.chisquare([*events, *(20 - events)], [*expected, *(20 - expected)], ddof=5)
    found = s.hosmer_lemeshow(truth, probability, fitted_here=True)
    assert astuple(found) == approx((pearson.statistic, 2, pearson.pvalue))


def test_hosmer_lemeshow_rejects_true_probabilities_one_time_in_twenty():
    random = np.random.default_rng(1)
    chances = random.uniform(0.05, 0.95, (600, 300))
    rejected = [s.hosmer_lemeshow(random.random(300) < p, p).p < 0.05 for p in chances]
    assert 0.03 < np.mean(rejected) < 0.07


def test_net_benefit_weighs_needless_biopsies_by_the_thresholds_odds():
    truth = np.repeat([1, 1, 0, 0], [30, 10, 20, 40])
    probability = np.repeat([0.8, 0.1, 0.8, 0.1], [30, 10, 20, 40])
    assert s.net_benefit(truth, probability, [0.2, 0.9]) == approx([0.30 - 0.20 / 4, 0])
    assert s.net_benefit(truth, np.ones(100), [0.4]) == approx([0])
    assert s.unnecessary_fna(truth, probability > 0.5).value == approx(20 / 50)


def test_the_permutation_test_tells_skill_from_the_commonest_answer():
    assert s.permutation_test(TRUTH, TRUTH).p == approx(1 / 1001)
    assert s.permutation_test(TRUTH, np.zeros(60, bool)).p == 1


def test_skewed_values_are_compared_by_rank_and_normal_ones_by_mean():
    normal = stats.norm.ppf(np.linspace(0.02, 0.98, 40))
    by_mean = s.compare_values([normal, normal + 0.5])
    assert astuple(by_mean) == (s.Method.STUDENT, approx(stats.ttest_ind(normal, normal + 0.5).pvalue))
    assert s.compare_values([np.exp(2 * normal), normal]).method is s.Method.MANN_WHITNEY
    assert s.compare_values([np.exp(2 * normal), normal, normal]).method is s.Method.KRUSKAL_WALLIS
    assert s.compare_values([[1, 1], [1, 1]]).method is s.Method.NONE
    assert s.compare_categories(["a", "a"], [0, 1]).method is s.Method.NONE


@pytest.mark.parametrize(("truth", "score"), [([0, 1, 2], [1, 2, 3]), ([0, 1], [1, np.nan]), ([0, 1], [1])])
def test_malformed_arrays_are_refused(truth, score):
    with pytest.raises(ValueError, match=r"must be|expected"):
        s.auc(truth, score)


def test_a_perfect_auc_on_few_nodules_keeps_a_wide_interval():
    expected = stats.binomtest(3, 3).proportion_ci()
    assert astuple(s.auc_interval([0, 0, 0, 1, 1, 1, 1], range(7))) == approx((1, *expected))
