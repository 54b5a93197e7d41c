"""Whether the probabilities can be taken at their word, and what acting on them would change."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from thyrad.facts.vocabulary import Cytology
from thyrad.learning import statistics
from thyrad.learning.recipe import Exhibit
from thyrad.learning.report import wording
from thyrad.learning.report.charts import performance
from thyrad.learning.report.charts.performance import Series
from thyrad.learning.report.layout import Block, Figure, Paragraph, Row, Table
from thyrad.learning.report.validation import Validation

Mask = NDArray[np.bool_]

_INDETERMINATE = {Cytology.NONDIAGNOSTIC, Cytology.ATYPIA, Cytology.FOLLICULAR_NEOPLASM}


def blocks(v: Validation) -> Iterator[Block]:
    if v.held_out.are_probabilities:
        if v.shows(Exhibit.CALIBRATION):
            yield from _calibration(v)
        if v.shows(Exhibit.DECISION_CURVE):
            yield _decision_curves(v)
        if v.shows(Exhibit.RECLASSIFICATION):
            yield from _reclassification(v)
    if v.shows(Exhibit.UNNECESSARY_FNA):
        yield _unnecessary_fna(v)
    if v.shows(Exhibit.REPEAT_FNA):
        yield _repeat_fna(v)


def _calibration(v: Validation) -> Iterator[Block]:
    plots = v.by_set()
    note = "Nodules are grouped by their prediction; the bars are 95% intervals."
    if v.training is None and v.binary and v.model.prevalence:
        (own,) = plots[""]
        shift = logit(own.truth.mean()) - logit(v.model.prevalence)
        plots[""].append(Series("Shifted to this prevalence", own.truth, expit(logit(own.score) + shift)))
        note += (
            f" The model's probabilities hold at a prevalence of {v.model.prevalence:.0%}, and this "
            f"cohort's is {own.truth.mean():.0%}; the second curve allows for that alone."
        )
    yield Figure("Calibration", performance.calibration(plots), note)

    rows = []
    for title, curves in plots.items():
        rows += [Row([title])] if title else []
        rows += [
            _fit(series, fitted_here=series.label != v.held_out_title, indented=bool(title))
            for series in curves
        ]
    head = [
        "",
        "Observed,\n%",
        "Mean\npredicted, %",
        "Brier\nscore",
        "Hosmer-Lemeshow\n\N{GREEK SMALL LETTER CHI}\N{SUPERSCRIPT TWO}",
        "Degrees of\nfreedom",
        "p",
    ]
    yield Table(
        "Goodness of fit",
        head,
        rows,
        "A small p speaks against the calibration; a large one in a small set proves little.",
    )


def _fit(series: Series, *, fitted_here: bool, indented: bool) -> Row:
    test = statistics.hosmer_lemeshow(series.truth, series.score, series.risk_groups, fitted_here=fitted_here)
    cells = [
        series.label,
        wording.number(100 * series.truth.mean(), 1),
        wording.number(100 * series.score.mean(), 1),
        wording.number(statistics.brier_score(series.truth, series.score)),
        wording.significant(test.statistic),
        str(max(test.degrees_of_freedom, 0)),
        wording.p_value(test.p),
    ]
    return Row(cells, indented=indented)


def _decision_curves(v: Validation) -> Figure:
    note = "The net benefit of acting on each nodule whose probability reaches the threshold."
    return Figure(f"Decision curves {v.where}", performance.decision_curves(v.by_rival()), note)


def _reclassification(v: Validation) -> Iterator[Table]:
    rows = []
    compared = v.compared()
    for title, calls in compared.items():
        (_, chosen), *others = calls.items()
        rows += [Row([title])] if others and len(compared) > 1 else []
        for label, other in others:
            gains = (
                gain(chosen.truth, chosen.score, other.score) for gain in (statistics.nri, statistics.idi)
            )
            rows.append(
                Row(
                    [
                        label,
                        *(
                            cell
                            for g in gains
                            for cell in (wording.interval(g.estimate), wording.p_value(g.p))
                        ),
                    ]
                )
            )
    if rows:
        note = (
            "NRI: net reclassification improvement, category-free. IDI: integrated discrimination "
            "improvement."
        )
        head = ["The chosen model against", "NRI (95% CI)", "p", "IDI (95% CI)", "p"]
        yield Table(f"Reclassification {v.where}", head, rows, note)


def _malignant(v: Validation) -> Mask:
    groups = {group.key: group.malignant for group in v.recipe.target.groups}
    return np.array([groups[outcome] for outcome in v.held_out.outcomes])


def _guideline(v: Validation) -> tuple[Mask, Mask]:
    """The held-out nodules for which the guideline's advice is known, and those for which it is FNA."""
    advice = [member.guideline_fna for member in v.held_out.cohort.members]
    return np.array([each is not None for each in advice]), np.array([bool(each) for each in advice])


def _unnecessary_fna(v: Validation) -> Block:
    known, by_guideline = _guideline(v)
    if not known.any():
        return Paragraph("The unnecessary-FNA rate against TI-RADS needs each nodule's descriptors and size.")
    malignant, by_model = _malignant(v)[v.held_out.truth], _malignant(v)[v.held_out.called]
    rules = {
        "TI-RADS": by_guideline,
        "The model": by_model,
        "TI-RADS, where the model agrees": by_guideline & by_model,
    }
    if len(v.contests) == 1:
        _, *others = v.rivals(v.contests[0]).items()
        rules |= {label: _malignant(v)[v.tested[trial].called] for label, trial in others}
    rows = []
    for label, advised in rules.items():
        counts = statistics.Counts.of(malignant[known], advised[known])
        rate = wording.percent(statistics.unnecessary_fna(malignant[known], advised[known]))
        p = statistics.mcnemar(advised[known & ~malignant], by_guideline[known & ~malignant])
        cells = [label, str(counts.tp + counts.fp), str(counts.fp), rate, str(counts.fn)]
        rows.append(Row([*cells, "" if advised is by_guideline else wording.p_value(p)]))
    head = [
        "FNA as advised by",
        "FNAs",
        "Of benign\nnodules",
        "Unnecessary-FNA\nrate, % (95% CI)",
        "Cancers\nnot sampled",
        "p",
    ]
    note = (
        f"Among the {known.sum()} nodules whose TI-RADS advice is known, {malignant[known].sum()} of them "
        "malignant. The rate is the share of benign nodules among those sampled. p compares the number of "
        "benign nodules sampled with TI-RADS's (McNemar's exact test). In service, no model cancels an FNA "
        "that TI-RADS calls for."
    )
    return Table(f"Unnecessary FNA {v.where}", head, rows, note)


def _repeat_fna(v: Validation) -> Table:
    """For outcomes that are groups of Bethesda categories, with keys such as "I/III"."""
    indeterminate = np.array([set(key.split("/")) <= _INDETERMINATE for key in v.held_out.outcomes])
    truth, foreseen = indeterminate[v.held_out.truth], indeterminate[v.held_out.called]
    known, by_guideline = _guideline(v)
    groups = {"All nodules": np.ones_like(known)} | (
        {"Advised FNA by TI-RADS": by_guideline} if known.any() else {}
    )
    rows = []
    for label, members in groups.items():
        found = statistics.repeat_fna(truth[members], foreseen[members])
        total = int(members.sum())
        repeats = (wording.share(count, total) for count in (found.without_model, found.with_model))
        rows.append(
            Row(
                [
                    label,
                    str(members.sum()),
                    *repeats,
                    wording.percent(found.reduction),
                    str(found.needless_tests),
                ]
            )
        )
    head = [
        "",
        "Nodules",
        "Repeats without\nthe model, n (%)",
        "With it,\nn (%)",
        "Fall, %\n(95% CI)",
        "Needless\nmolecular tests",
    ]
    note = (
        "Indeterminate cytology needs a repeat FNA, unless the model foresaw it and a molecular test went "
        "with the first. A test is needless where the model foresaw indeterminate cytology and it was "
        "definite."
    )
    return Table(f"Repeat FNA {v.where}", head, rows, note)
