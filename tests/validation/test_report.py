"""The report's own arithmetic: explanations, and the tables that are built from them."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.cluster import hierarchy

from thyrad.facts import Facts
from thyrad.learning import Cohort, Member
from thyrad.learning.report import Validation, explain, page, wording
from thyrad.learning.report.layout import Table
from thyrad.learning.statistics import Estimate
from thyrad.models import Linear, ModelFile
from thyrad.results import Origin
from thyrad_plugins.b_model import BModel
from thyrad_plugins.ceus_nomogram import CeusNomogram
from thyrad_plugins.eltirads import Eltirads


def interacting(rows):
    return (2 * rows[:, 0] + rows[:, 1] * rows[:, 2] - rows[:, 3] ** 2)[:, np.newaxis]


def test_shap_values_are_those_of_shapleys_definition():
    random = np.random.default_rng(0)
    rows, background = random.normal(size=(5, 4)), random.normal(size=(6, 4))

    def worth(row, present):
        return interacting(np.where(np.isin(range(4), present), row, background)).mean()

    orders = list(itertools.permutations(range(4)))
    exact = [
        [
            np.mean([worth(row, o[: o.index(j) + 1]) - worth(row, o[: o.index(j)]) for o in orders])
            for j in range(4)
        ]
        for row in rows
    ]
    assert explain.shapley_values(interacting, rows, background, [[0], [1], [2], [3]])[0] == approx(
        np.array(exact)
    )


def test_partial_dependence_follows_the_one_input():
    grid, means = explain.partial_dependence(interacting, np.random.default_rng(0).normal(size=(50, 4)), 0)
    assert np.diff(means[:, 0]) == approx(2 * np.diff(grid))


def test_misfits_are_the_nodules_that_cluster_with_the_other_outcome():
    values = np.array([[0.0], [0.1], [0.2], [5.0], [5.1], [5.2], [5.3]])
    truth = np.array([1, 1, 0, 0, 0, 1, 0])
    assert np.flatnonzero(explain.misfits(hierarchy.linkage(values, "ward"), truth)).tolist() == [2, 5]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (wording.interval(Estimate(0.07, -0.02, 0.16), 2), "0.07 (\N{MINUS SIGN}0.02 to 0.16)"),
        (wording.interval(Estimate(-0.0001), 2), "0.00"),
        (wording.interval(Estimate(math.nan)), "\N{EM DASH}"),
        (wording.significant(0.012345), "0.0123"),
        (wording.p_value(0.0004), "<0.001"),
    ],
)
def test_figures_are_printed_as_a_journal_would(text, expected):
    assert text == expected


def tables(plugin, model, groups):
    """Each group is a number of nodules, their outcome, their age, and whether TI-RADS advises FNA."""
    members = [
        Member(
            patient=f"{index} {n}",
            inputs={"age": age},
            outcome=outcome,
            facts=Facts(age=age),
            guideline_fna=fna,
        )
        for index, (count, outcome, age, fna) in enumerate(groups)
        for n in range(count)
    ]
    predictions = plugin.recipe().predict(model, Cohort.of(members))
    report = page(Validation.of_evaluation(plugin, model, predictions, {}, known_new=True))
    blocks = (block for section in report.sections for block in section.blocks if isinstance(block, Table))
    return {
        block.caption.partition(" in the")[0]: {r.cells[0]: r.cells[1:] for r in block.rows}
        for block in blocks
    }


def over(age):
    return Linear(intercept=-age, weights={"age": 1})


def test_unnecessary_fna_is_counted_for_the_guideline_and_the_model():
    model = ModelFile(
        plugin="ceus_nomogram", origin=Origin.SITE, outcomes=("benign", "malignant"), stages={"m": over(50)}
    )
    groups = [(12, "malignant", 55, True), (3, "malignant", 55, False), (1, "malignant", 45, True)]
    groups += [
        (8, "benign", 45, True),
        (4, "benign", 55, True),
        (5, "benign", 45, False),
        (9, "benign", 55, None),
    ]
    found = tables(CeusNomogram(), model, groups)["Unnecessary FNA"]
    assert [cell[:4] for cell in found["TI-RADS"]] == ["25", "12", "48.0", "3", ""]
    assert [cell[:5] for cell in found["The model"]] == ["19", "4", "21.1 ", "1", "0.008"]  # p is 2 / 2**8


def test_the_b_model_papers_repeat_fna_appears_in_the_report_though_an_outcome_is_absent():
    stages = {"p1": over(30), "p2": over(70), "p3": over(90)}
    model = ModelFile(plugin="b_model", origin=Origin.SITE, stages=stages)
    groups = [
        (102, "I/III", 50, True),
        (153, "I/III", 80, False),
        (200, "II", 20, True),
        (217, "V/VI", 80, True),
    ]
    found = tables(BModel(), model, groups)["Repeat FNA"]
    assert [cell.split()[0] for cell in found["All nodules"]] == ["672", "255", "153", "40.0", "0"]
    assert found["Advised FNA by TI-RADS"][3].startswith("100.0")


@settings(max_examples=5)
@given(
    st.lists(st.tuples(st.sampled_from(["benign", "malignant"]), st.sampled_from([20, 50, 130])), max_size=5)
)
def test_the_smallest_and_most_lopsided_cohorts_still_get_a_report(others):
    model = ModelFile(
        plugin="eltirads",
        origin=Origin.SITE,
        outcomes=("benign", "malignant"),
        stages={"m": over(50)},
        prevalence=0.4,
    )
    nodules = [("benign", 50), ("malignant", 50), *others]
    found = tables(Eltirads(), model, [(1, outcome, age, None) for outcome, age in nodules])
    assert found["Nodules offered, left out and analysed"]["Evaluation cohort"][0] == str(len(nodules))
