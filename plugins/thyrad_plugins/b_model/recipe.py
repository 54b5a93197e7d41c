"""Training the B-Model: one contest between logistic regressions for each equation."""

from dataclasses import dataclass, replace

from thyrad.facts import ANALYTES
from thyrad.learning import (
    Candidate,
    Cohort,
    Exhibit,
    Fit,
    Group,
    Predictions,
    Recipe,
    Selection,
    Target,
    classifiers,
    steps,
)
from thyrad.learning.contest import Arena, Question, Trial, best
from thyrad.learning.predictions import truth_of
from thyrad.models import ModelFile, Stage
from thyrad.models.terms import fact_of
from thyrad_plugins.b_model import cascade
from thyrad_plugins.b_model.variables import CLINICAL, LABS

BETHESDA = Target(
    "bethesda",
    (
        Group("II", "Bethesda II", ("2", "benign")),
        Group("I/III", "Bethesda I or III", ("I", "III", "1", "3", "nondiagnostic", "atypia", "AUS", "FLUS")),
        Group("IV", "Bethesda IV", ("4", "follicular neoplasm")),
        Group("V/VI", "Bethesda V or VI", ("V", "VI", "5", "6", "suspicious", "malignant")),
    ),
    left_out=("none", "unknown"),
)

_clinical = Selection("Descriptors", CLINICAL, [steps.univariate(0.05)])
_labs = Selection("Labs", LABS, [steps.univariate(0.05)])
_logistic = classifiers.logistic_regression()

WITHOUT_LABS = Candidate(Selection("Without labs", [_clinical], [steps.backward_stepwise(0.05)]), _logistic)
WITH_LABS = Candidate(Selection("With labs", [_clinical, _labs], [steps.backward_stepwise(0.05)]), _logistic)
# The paper cut its first equation from ten variables to six, and does not say how.
REDUCED = Candidate(Selection("Reduced", [_clinical], [steps.backward_stepwise(0.001)]), _logistic)


@dataclass(frozen=True, kw_only=True)
class CascadeRecipe(Recipe):
    def fit(self, arena: Arena) -> Fit:
        stages: dict[str, Stage] = {}
        contests = []
        for equation, (title, below, above) in cascade.EQUATIONS.items():
            outcomes = (" or ".join(below), " or ".join(above))
            question = Question(
                title,
                outcomes,
                dict.fromkeys(below, outcomes[0]) | dict.fromkeys(above, outcomes[1]),
                cascade.THRESHOLD,
            )
            # A site that asks for the reduced first equation gets the later ones without labs too.
            later = equation != "p1"
            if later and (arena.plan.variant or "").casefold() == REDUCED.selection.title.casefold():
                arena = replace(arena, plan=replace(arena.plan, variant=WITHOUT_LABS.selection.title))
            contest = arena.contest(question, [c for c in self.candidates if not (later and c is REDUCED)])
            contests.append(contest)
            (stages[equation],) = contest.chosen.model.stages.values()
            lab_free = [trial for trial in contest.trials if not _uses_labs(trial)]
            if lab_free and _uses_labs(contest.chosen):
                (stages[cascade.WITHOUT_LABS.format(equation)],) = best(lab_free).model.stages.values()
        chosen = (
            f"{e.upper()} {c.chosen.candidate.selection.title.lower()}"
            for e, c in zip(cascade.EQUATIONS, contests, strict=True)
        )
        return Fit(stages, description=", ".join(chosen), contests=tuple(contests))

    def predict(self, model: ModelFile, cohort: Cohort) -> Predictions:
        least = [cascade.versions(model, equation)[-1] for equation in cascade.EQUATIONS]
        scored = self.scorable(cohort, [name for stage in least for name in model.inputs_of(stage)])
        p = cascade.chances(model, scored.columns)
        truth = truth_of(scored, cascade.GROUPS)
        return Predictions(scored, cascade.GROUPS, truth, cascade.probabilities(p), cascade.assigned(p))


def _uses_labs(trial: Trial) -> bool:
    return any(fact_of(name) in ANALYTES for name in trial.model.inputs)


RECIPE = CascadeRecipe(
    target=BETHESDA,
    candidates=(REDUCED, WITHOUT_LABS, WITH_LABS),  # the simplest first, which wins a tie
    by_date=True,
    test_share=0.3,
    fewest_per_outcome=15,
    fewest_patients=100,
    exhibits=(Exhibit.ODDS_RATIOS, Exhibit.CALIBRATION, Exhibit.REPEAT_FNA),
)
