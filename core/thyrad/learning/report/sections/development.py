"""How the model came about, and what it is."""

from collections.abc import Iterator, Sequence

from thyrad.learning.contest import Contest
from thyrad.learning.recipe import Exhibit
from thyrad.learning.report import wording
from thyrad.learning.report.charts import fitting
from thyrad.learning.report.layout import Block, Figure, Paragraph, Row, Table
from thyrad.learning.report.validation import Validation
from thyrad.learning.statistics import Estimate, auc_interval
from thyrad.learning.traces import LassoPath, OddsRatios, Trace
from thyrad.models import Linear, words
from thyrad.models.nomogram import Nomogram

_LONGEST_EQUATION = 40


def blocks(v: Validation) -> Iterator[Block]:
    if v.contests:
        yield Paragraph(
            "Every selection and scaling step was refitted inside each fold of a cross-validation by "
            "patient. The out-of-fold predictions chose between the candidates and set any calibration and "
            "Youden cut-off. The model was then fitted on the whole training set, and not refitted after "
            "testing."
        )
        yield _candidates(v)
        yield from _selection(v)
    if v.shows(Exhibit.LASSO_PATH):
        yield from _lasso_paths(v)
    if v.shows(Exhibit.ODDS_RATIOS):
        yield from _odds_ratios(v)
    yield from _equations(v)
    if v.shows(Exhibit.NOMOGRAM) and (nomogram := Nomogram.of(v.model)):
        note = (
            "Read each input's points off the top line, add them up, and read the probability below the "
            "total. A number's line spans the training set."
        )
        yield Figure(
            "Nomogram", fitting.nomogram(nomogram, f"Probability: {v.outcome_titles[-1].lower()}"), note
        )


def _candidates(v: Validation) -> Table:
    rows = []
    for contest in v.contests:
        rows += _heading(v, contest)
        for trial in contest.trials:
            areas = [wording.interval(auc_interval(c.truth, c.score)) for c in v.calls(v.tested[trial])]
            titles = trial.candidate.selection.title, trial.candidate.classifier.title
            cells = [*titles, str(len(trial.model.inputs)), wording.number(trial.out_of_fold.auc), *areas]
            rows.append(Row(cells, strong=trial is contest.chosen))
    calls = v.calls(v.tested[v.contests[0].chosen])
    tested = ["Test AUC\n(95% CI)"] if len(calls) == 1 else [f"Test AUC,\n{call.title}" for call in calls]
    note = "Bold: chosen, by its cross-validated AUC and without regard to the test set."
    if len(calls) > 1:
        note += " Each outcome is set against the rest; the cross-validated AUC is their mean."
    if comparators := {
        t.candidate.selection.title: None for c in v.contests for t in c.trials if t.candidate.comparator
    }:
        note += f" For comparison only: {'; '.join(comparators)}."
    head = ["Inputs", "Classifier", "Number\nof inputs", "Cross-\nvalidated AUC", *tested]
    return Table("Candidate models", head, rows, note, text_columns=2)


def _selection(v: Validation) -> Iterator[Table]:
    notes = dict.fromkeys(trace.note for contest in v.contests for trace in _traces(contest) if trace.note)
    marks = {note: "*" * number for number, note in enumerate(notes, start=1)}
    rows = []
    for contest in v.contests:
        traces = _traces(contest)
        rows += _heading(v, contest) if traces else []
        for previous, trace in zip([None, *traces], traces, strict=False):
            title = "" if previous and previous.selection == trace.selection else trace.selection
            step = trace.step + marks.get(trace.note, "")
            rows.append(Row([title, step, str(trace.offered), str(len(trace.kept))]))
    if rows:
        head = ["Inputs", "Step", "Before", "After"]
        note = " ".join(mark + text for text, mark in marks.items())
        yield Table("Selection of inputs in the training set", head, rows, note, text_columns=2)


def _traces(contest: Contest) -> list[Trace]:
    """Each step once, however many candidates share it."""
    return list({(t.selection, t.step): t for trial in contest.trials for t in trial.traces}.values())


def _heading(v: Validation, contest: Contest) -> list[Row]:
    return [Row([contest.question.title])] if len(v.contests) > 1 else []


def _lasso_paths(v: Validation) -> Iterator[Figure]:
    paths = {t.selection: t.detail for c in v.contests for t in _traces(c) if isinstance(t.detail, LassoPath)}
    if paths:
        note = (
            "Left: the cross-validated error, with its standard error. Right: the coefficients of the "
            "standardised inputs; those that were kept are in colour. The dashed line is the chosen penalty."
        )
        yield Figure("LASSO path", fitting.lasso_paths(paths), note)


def _odds_ratios(v: Validation) -> Iterator[Table]:
    rows = []
    for contest in v.contests:
        for title, trial in v.rivals(contest).items():
            found = [trace.detail for trace in trial.traces if isinstance(trace.detail, OddsRatios)]
            if found and (trial is contest.chosen or len(v.contests) == 1):
                rows.append(Row([title if len(v.contests) == 1 else f"{contest.question.title}. {title}"]))
                for name, odds in found[-1].inputs.items():
                    ratio = wording.ratio(Estimate(odds.value, odds.low, odds.high))
                    rows.append(Row([words.title(name), ratio, wording.p_value(odds.p)], indented=True))
    if rows:
        note = (
            "For one unit more of a number, or for a level against those not listed. The fit is before any "
            "calibration. The intervals are Wald's and make no allowance for the selection of the inputs."
        )
        yield Table("Multivariable logistic regression", ["Input", "Odds ratio (95% CI)", "p"], rows, note)


def _equations(v: Validation) -> Iterator[Table]:
    stages = {name: stage for name, stage in v.model.stages.items() if isinstance(stage, Linear)}
    if len(stages) < len(v.model.stages) or any(len(s.names) > _LONGEST_EQUATION for s in stages.values()):
        return
    scaled = any(stage.scaling for stage in stages.values())
    rows = []
    for name, stage in stages.items():
        rows += [Row([words.title(name)])] if len(stages) > 1 else []
        rows += [Row(cells[: 4 if scaled else 2], indented=len(stages) > 1) for cells in _terms(stage)]
    note = "Weights include any calibration, and are rounded; the model file holds them in full."
    if scaled:
        note = f"Each input is first scaled by the two figures on its right. {note}"
    yield Table(
        "The model's equations", ["Term", "Weight", "Subtract", "Divide by"][: 4 if scaled else 2], rows, note
    )


def _terms(stage: Linear) -> Iterator[Sequence[str]]:
    slope = stage.calibration.slope
    yield ["Intercept", wording.significant(slope * stage.intercept + stage.calibration.intercept), "", ""]
    for name, weight in stage.weights.items():
        scale = stage.scaling.get(name)
        scaling = (
            [wording.significant(scale.subtract), wording.significant(scale.divide_by)] if scale else ["", ""]
        )
        yield [words.title(name), wording.significant(slope * weight), *scaling]
