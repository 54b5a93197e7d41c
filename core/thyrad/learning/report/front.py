"""The head of the report, and the order of its sections."""

import datetime as dt
from collections.abc import Iterator

import numpy as np

import thyrad
from thyrad.learning.report import wording
from thyrad.learning.report.layout import Page, Paragraph, Section
from thyrad.learning.report.sections import (
    accuracy,
    clinic,
    cohort,
    development,
    discrimination,
    interpretation,
)
from thyrad.learning.report.validation import Validation
from thyrad.learning.statistics import auc_interval
from thyrad.results import Origin

_FEWEST_FOR_PRECISION = 30

_METHODS = (
    "Intervals are 95% and tests two-sided, without correction for multiple comparisons. Intervals and "
    "comparisons of AUCs are DeLong's, intervals of proportions Wilson's, and those of likelihood ratios "
    "Simel's. An AUC of 1 has no DeLong interval, and gets an exact binomial bound. All treat nodules as "
    "independent, so they are somewhat narrow where patients have several.",
    "An outcome counts as recognised better than by chance where a one-sided Mann-Whitney test against the "
    "rest has p < 0.025, divided by the number of outcomes where there are more than two.",
    "Predictive values, calibration and net benefit hold at this cohort's prevalence and case mix, and may "
    "not hold in another clinic or on another scanner.",
)


def page(v: Validation) -> Page:
    sections = (
        Section("Cohort", list(cohort.blocks(v))),
        Section("Model", list(development.blocks(v))),
        Section("Discrimination", list(discrimination.blocks(v))),
        Section("Diagnostic accuracy", list(accuracy.blocks(v))),
        Section("Calibration and clinical use", list(clinic.blocks(v))),
        Section("Interpretation", list(interpretation.blocks(v))),
        Section("Statistical methods", [Paragraph(text) for text in _METHODS]),
    )
    subtitle = (v.plugin.name, f"model {v.model.id}", f"{dt.date.today()}", f"thyrad {thyrad.__version__}")
    return Page(v.plugin.title, " \N{MIDDLE DOT} ".join(subtitle), list(cautions(v)), summary(v), sections)


def summary(v: Validation) -> list[tuple[str, str]]:
    counts = np.bincount(v.truth, minlength=len(v.outcome_titles))
    outcomes = ", ".join(f"{title} {count}" for title, count in zip(v.outcome_titles, counts, strict=True))
    patients = len({member.patient for member in v.cohort.members})
    calls = v.calls(v.held_out)
    areas = (
        ("" if v.binary else f"{call.title} ") + wording.interval(auc_interval(call.truth, call.score))
        for call in calls
    )
    lines = [
        ("Model", f"{v.model.description.rstrip('.')}. Origin: {v.model.origin}.".lstrip(". ")),
        ("Cohort", f"{len(v.cohort)} nodules of {patients} patients: {outcomes}."),
        ("Validation", _design(v)),
        ("AUC (95% CI)", "; ".join(areas) + ("." if v.binary else ", each against the rest.")),
    ]
    if v.binary:
        sensitivity, specificity = calls[0].counts.sensitivity, calls[0].counts.specificity
        measures = (
            f"Sensitivity {wording.percent(sensitivity, '%')}, specificity "
            f"{wording.percent(specificity, '%')}."
        )
        lines.append(("Cut-off", f"{wording.number(v.threshold)}. {measures}"))
    return lines


def cautions(v: Validation) -> Iterator[str]:
    if v.model.origin is Origin.SYNTHETIC or any(member.phantom for member in v.cohort.members):
        yield "The cohort holds phantoms. These results say nothing about patients."
    told_apart = v.held_out.told_apart
    if unproven := [v.title_of(outcome) for outcome in v.held_out.outcomes if outcome not in told_apart]:
        which = f" at recognising {'; '.join(unproven)}" if told_apart else ""
        yield f"The model is not shown to be better than chance {v.where}{which}."
    if not v.known_new and v.model.origin in (Origin.SITE, Origin.SYNTHETIC):
        yield (
            "It could not be checked that these patients were not in the training set. Any who were "
            "flatter the results."
        )
    fewest = np.bincount(v.held_out.truth, minlength=len(v.outcome_titles)).min()
    if fewest < _FEWEST_FOR_PRECISION:
        yield (
            f"The rarest outcome has {fewest} nodules {v.where}, so the figures are imprecise. Read the "
            "intervals."
        )


def _design(v: Validation) -> str:
    if v.training is None:
        return "The model was applied as it stands; nothing was fitted on this cohort."
    how = "the latest patients" if v.training.by_date else "patients drawn at random"
    return (
        f"Trained on {len(v.training.train.cohort)} nodules. Tested on {len(v.held_out.cohort)} others, of "
        f"{how}, which played no part in selection, calibration or the choice of model."
    )
