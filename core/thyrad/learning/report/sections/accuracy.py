"""How often the model's calls are right."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np

from thyrad.facts import FIELDS
from thyrad.learning import statistics
from thyrad.learning.predictions import Indices
from thyrad.learning.recipe import Exhibit
from thyrad.learning.report import wording
from thyrad.learning.report.charts import performance
from thyrad.learning.report.layout import Block, Figure, Row, Table
from thyrad.learning.report.validation import Call, Validation
from thyrad.learning.statistics import Counts
from thyrad.models import words
from thyrad.models.arrays import Floats

_MEASURES: Mapping[str, Callable[[Counts], str]] = {
    "True positives / false negatives": lambda c: f"{c.tp} / {c.fn}",
    "False positives / true negatives": lambda c: f"{c.fp} / {c.tn}",
    "Sensitivity, %": lambda c: wording.percent(c.sensitivity),
    "Specificity, %": lambda c: wording.percent(c.specificity),
    "Positive predictive value, %": lambda c: wording.percent(c.ppv),
    "Negative predictive value, %": lambda c: wording.percent(c.npv),
    "Positive likelihood ratio": lambda c: wording.interval(c.positive_likelihood_ratio, 2),
    "Negative likelihood ratio": lambda c: wording.interval(c.negative_likelihood_ratio, 2),
    "Accuracy, %": lambda c: wording.percent(c.accuracy),
    "F1 score": lambda c: wording.interval(c.f1),
}


def blocks(v: Validation) -> Iterator[Block]:
    sets = v.unbiased_sets
    if v.binary:
        calls = {title: v.calls(predictions)[0] for title, predictions in sets.items()}
        rule = (
            f"{v.outcome_titles[1]} is positive, and is called from a {v.quantity} of "
            f"{wording.number(v.threshold)}."
        )
        yield _measures("Diagnostic accuracy", calls, rule)
    else:
        for title, predictions in sets.items():
            calls = {call.title: call for call in v.calls(predictions)}
            overall = statistics.proportion(
                int((predictions.truth == predictions.called).sum()), len(predictions.truth)
            )
            rule = (
                f"Each outcome is set against the rest. Over all outcomes, {wording.percent(overall, '%')} "
                "of the calls are right."
            )
            yield _measures(f"Diagnostic accuracy: {title.lower()}", calls, rule)
    matrices = {
        title: statistics.confusion_matrix(p.truth, p.called, len(p.outcomes)) for title, p in sets.items()
    }
    yield Figure(
        "Confusion matrix", performance.confusion(matrices, v.outcome_titles), "Percentages are of each row."
    )
    if v.binary:
        series = [v.calls(predictions)[0].series(title) for title, predictions in sets.items()]
        source = performance.distributions(series, v.outcome_titles, wording.capital(v.quantity), v.threshold)
        yield Figure(f"Each nodule's {v.quantity}, by outcome", source, "The dashed line is the cut-off.")
    if any(len(c.trials) > 1 and len(c.question.outcomes) == 2 for c in v.contests):
        yield _candidates(v)
    if v.shows(Exhibit.YOUDEN_CUTOFFS) and v.binary:
        yield _cutoffs(v)
    if v.shows(Exhibit.PERMUTATION_TEST):
        yield _permutation(v)


def _measures(caption: str, calls: Mapping[str, Call], rule: str) -> Table:
    rows = [
        Row([name, *(measure(call.counts) for call in calls.values())]) for name, measure in _MEASURES.items()
    ]
    note = (
        f"{rule} Brackets hold 95% intervals. The negative likelihood ratio is (1 \N{MINUS SIGN} "
        "sensitivity) / specificity."
    )
    return Table(caption, ["", *calls], rows, note)


def _candidates(v: Validation) -> Table:
    """The chosen classifier on each set of inputs, and each classifier on the chosen set."""
    rows = []
    for contest in v.contests:
        rows += [Row([contest.question.title])] if len(v.contests) > 1 else []
        rivals = v.rivals(contest).values()
        for trial in contest.trials:
            if trial in rivals or trial.candidate.selection is contest.chosen.candidate.selection:
                c = v.calls(v.tested[trial])[0].counts
                shares = (c.sensitivity, c.specificity, c.ppv, c.npv, c.accuracy)
                cells = [wording.number(100 * share.value, 1) for share in shares]
                rows.append(
                    Row([trial.candidate.title, *cells, wording.number(c.f1.value)], trial is contest.chosen)
                )
    head = ["", "Sensitivity", "Specificity", "PPV", "NPV", "Accuracy", "F1"]
    note = "Each at its own cut-off from the training set; all but F1 in %. PPV, NPV: predictive values."
    return Table(f"Accuracy of the candidates {v.where}", head, rows, note)


def _cutoffs(v: Validation) -> Table:
    """Of the model, and of each measured fact by itself, such as stiffness."""
    first, last = next(iter(v.unbiased_sets.values())), v.held_out
    scores = last.scores[:, 1]
    threshold = v.threshold if v.training else statistics.youden(last.truth, scores).threshold
    rows = [_cutoff(f"The model's {v.quantity}", last.truth, scores, threshold, 1)]
    for name, chosen_on in first.cohort.columns.items():
        tested_on = last.cohort.columns[name]
        if name in FIELDS and FIELDS[name].kind is float and np.isfinite([*chosen_on, *tested_on]).all():
            sign = 1 if statistics.auc(first.truth, chosen_on) >= 0.5 else -1
            threshold = statistics.youden(first.truth, sign * chosen_on).threshold
            rows.append(_cutoff(words.title(name), last.truth, sign * tested_on, threshold, sign))
    if v.training:
        note = "Each cut-off was chosen in the training set; all other figures are from the test set."
    else:
        note = (
            "Each cut-off was chosen in this cohort, so its figures are optimistic. The model itself keeps "
            f"its cut-off of {wording.number(v.threshold)}."
        )
    head = ["", "AUC (95% CI)", "Positive", "Sensitivity, %", "Specificity, %", "Youden's J"]
    return Table("Youden cut-offs", head, rows, note)


def _cutoff(title: str, truth: Indices, scores: Floats, threshold: float, sign: int) -> Row:
    """Where a low value speaks for cancer, `sign` is -1 and the scores and threshold are negated."""
    counts = Counts.of(truth, scores >= threshold)
    side = "\N{GREATER-THAN OR EQUAL TO}" if sign > 0 else "\N{LESS-THAN OR EQUAL TO}"
    return Row(
        [
            title,
            wording.interval(statistics.auc_interval(truth, scores)),
            f"{side} {wording.significant(sign * threshold)}",
            wording.percent(counts.sensitivity),
            wording.percent(counts.specificity),
            wording.number(counts.sensitivity.value + counts.specificity.value - 1),
        ]
    )


def _permutation(v: Validation) -> Figure:
    test = statistics.permutation_test(v.held_out.truth, v.held_out.called)
    note = (
        f"The accuracy is {wording.number(test.accuracy)}, against a mean of "
        f"{wording.number(test.shuffled.mean())} over {len(test.shuffled):,} shuffles of the labels (p "
        f"{wording.p_equals(test.p)}). The model is held fixed."
    )
    return Figure(f"Permutation test {v.where}", performance.permutation(test, len(v.held_out.truth)), note)
