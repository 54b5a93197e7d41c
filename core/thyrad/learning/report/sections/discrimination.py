"""How well scores rank the outcomes."""

import itertools
from collections.abc import Iterator

import numpy as np

from thyrad.learning import statistics
from thyrad.learning.recipe import Exhibit
from thyrad.learning.report import wording
from thyrad.learning.report.charts import performance
from thyrad.learning.report.charts.performance import Series
from thyrad.learning.report.layout import Block, Figure, Row, Table
from thyrad.learning.report.validation import Validation

_AUC = "AUC (95% CI)"
_AGAINST_CHANCE = "p tests an AUC of 0.5 (Mann-Whitney U test)."


def blocks(v: Validation) -> Iterator[Block]:
    yield _areas(v)
    yield from _curves(v)
    if v.shows(Exhibit.DELONG_COMPARISONS):
        yield from _comparisons(v)
    if v.shows(Exhibit.PAIRWISE_ROC) and not v.binary:
        yield _pairwise(v)
    if v.shows(Exhibit.READERS) and v.binary:
        yield from _readers(v)


def _curves(v: Validation) -> Iterator[Figure]:
    own = {title: [s for s in curves if s.decidable] for title, curves in v.by_set().items()}
    own = {title: curves for title, curves in own.items() if curves}
    rivals = v.by_rival()
    if all(len(curves) == 1 for curves in rivals.values()):
        yield Figure("ROC curves", performance.roc(own), _against_the_rest(v))
    elif v.binary:
        plots = {"The chosen model": own[""], f"Sets of inputs, {v.where}": rivals[""]}
        yield Figure("ROC curves", performance.roc(plots))
    else:
        yield Figure("ROC curves of the chosen model", performance.roc(own), _against_the_rest(v))
        note = "The first curve in each panel is the chosen model's."
        yield Figure(f"ROC curves of the sets of inputs {v.where}", performance.roc(rivals), note)


def _against_the_rest(v: Validation) -> str:
    return "" if v.binary else "Each outcome is set against the rest."


def _area(series: Series) -> list[str]:
    p = statistics.compare_ranks([series.score[series.truth], series.score[~series.truth]]).p
    sizes = f"{series.truth.sum()} / {(~series.truth).sum()}"
    area = wording.interval(statistics.auc_interval(series.truth, series.score))
    return [series.label, sizes, area, wording.p_value(p)]


def _areas(v: Validation) -> Table:
    rows = []
    *seen, _ = v.sets.items()
    for title, predictions in {**dict(seen), **v.unbiased_sets}.items():
        strong = predictions is v.held_out
        if v.binary:
            rows.append(Row(_area(v.calls(predictions)[0].series(title)), strong))
        else:
            rows += [
                Row([title]),
                *(Row(_area(c.series(c.title)), strong, indented=True) for c in v.calls(predictions)),
            ]
    apparent = (
        "The model has seen the training set, so only the test set's figures are free of optimism."
        * bool(seen)
    )
    sizes = " / ".join(reversed(v.outcome_titles)) if v.binary else "Outcome / rest"
    note = f"{_against_the_rest(v)} {_AGAINST_CHANCE} {apparent}"
    return Table("Area under the ROC curve", ["", sizes, _AUC, "p"], rows, note)


def _difference(difference: statistics.Difference) -> list[str]:
    return [
        wording.interval(difference.estimate),
        wording.number(difference.z, 2),
        wording.p_value(difference.p),
    ]


def _comparisons(v: Validation) -> Iterator[Table]:
    rows = []
    compared = {title: calls for title, calls in v.compared().items() if len(calls) > 1}
    for title, calls in compared.items():
        rows += [Row([title])] if len(compared) > 1 else []
        for (name, first), (other, second) in itertools.combinations(calls.items(), 2):
            rows.append(
                Row(
                    [
                        name,
                        other,
                        *_difference(statistics.compare_aucs(first.truth, first.score, second.score)),
                    ]
                )
            )
    if rows:
        head = ["Model", "Against", "Difference in AUC (95% CI)", "z", "p"]
        yield Table(f"DeLong comparisons {v.where}", head, rows, text_columns=2)


def _pairwise(v: Validation) -> Table:
    rows = []
    for (first, second), (truth, score) in statistics.pairwise(v.held_out.truth, v.held_out.scores).items():
        if truth.any() and not truth.all():
            counts = statistics.youden(truth, score).counts
            series = Series(f"{v.outcome_titles[first]} against {v.outcome_titles[second]}", truth, score)
            rows.append(
                Row([*_area(series), *map(wording.percent, (counts.sensitivity, counts.specificity))])
            )
    note = (
        f"Each pair is taken by itself. {_AGAINST_CHANCE} Sensitivity, for the first of the pair, and "
        "specificity are at the pair's own Youden cut-off, and so are optimistic."
    )
    head = ["", "Nodules", _AUC, "p", "Sensitivity, %", "Specificity, %"]
    return Table(f"Pairwise ROC analysis {v.where}", head, rows, note)


def _readers(v: Validation) -> Iterator[Block]:
    """The readers' own columns of the table, and the guideline's level from the descriptors."""
    members, (model,) = v.held_out.cohort.members, v.calls(v.held_out)
    names = dict.fromkeys(name for member in members for name in member.readers)
    opinions = {name: np.array([member.readers.get(name, np.nan) for member in members]) for name in names}
    levels = sorted({member.level for member in members if member.level})
    opinions["TI-RADS level"] = np.array([levels.index(m.level) if m.level else np.nan for m in members])
    curves, rows = [model.series("Model")], []
    for name, opinion in opinions.items():
        read = ~np.isnan(opinion)
        if len(set(model.truth[read])) == 2:
            curves.append(Series(name, model.truth[read], opinion[read]))
            difference = statistics.compare_aucs(model.truth[read], model.score[read], opinion[read])
            rows.append(Row([*_area(curves[-1])[:3], *_difference(difference)]))
    if rows:
        yield Figure(f"The model and the readers {v.where}", performance.roc({"": curves}))
        head = [
            "Reader",
            " / ".join(reversed(v.outcome_titles)),
            _AUC,
            "Model less reader (95% CI)",
            "z",
            "p",
        ]
        yield Table(
            f"The model against the readers {v.where}",
            head,
            rows,
            "DeLong's test, on the nodules that both judged.",
        )
