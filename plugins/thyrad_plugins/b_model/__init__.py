"""The B-Model: a nodule's Bethesda group, forecast before FNA (doi 10.3389/fmed.2025.1641266)."""

import dataclasses
from collections.abc import Iterator
from typing import TYPE_CHECKING

from thyrad.codes import private
from thyrad.facts.vocabulary import Cytology
from thyrad.models import ModelError, ModelFile
from thyrad.models.inputs import active_model, check_inputs, check_outcomes, from_facts, refuse_cyst, require
from thyrad.models.scoring import explained
from thyrad.models.terms import unknown_facts
from thyrad.plugin import Case, Plugin
from thyrad.results import Category, Outcome, Probabilities, Result, Score
from thyrad.roles import CytologyForecast
from thyrad.wording import fact_names
from thyrad_plugins.b_model import cascade
from thyrad_plugins.b_model.variables import CLINICAL, LABS

if TYPE_CHECKING:
    from thyrad.learning import Recipe

OUTCOMES = {
    "II": Outcome("II", private("BETHESDA_II", "Bethesda II, benign")),
    "I/III": Outcome("I/III", private("BETHESDA_I_III", "Bethesda I or III, nondiagnostic or atypia")),
    "IV": Outcome("IV", private("BETHESDA_IV", "Bethesda IV, follicular neoplasm")),
    "V/VI": Outcome("V/VI", private("BETHESDA_V_VI", "Bethesda V or VI, suspicious or malignant")),
}
FORECAST = private("BETHESDA_GROUP", "Forecast Bethesda group")

# Figure 3 of the paper.
WORK_UP = {
    "II": "FNA alone",
    "I/III": "FNA with molecular testing",
    "IV": "FNA with molecular testing",
    "V/VI": "FNA alone",
}
LOBECTOMY = (
    "The paper also offers direct lobectomy for a forecast IV, on the strength of three correct forecasts."
)

# The equations on the way to each group, and whether a high or a low value leads there.
PATHS = {
    "II": {"p1": -1},
    "V/VI": {"p1": 1, "p2": 1},
    "IV": {"p1": 1, "p2": -1, "p3": 1},
    "I/III": {"p1": 1, "p2": -1, "p3": -1},
}


class BModel(Plugin):
    name = "b_model"
    title = "B-Model"
    version = "1"
    provides = (CytologyForecast,)
    precedence = 30

    def score(self, case: Case) -> Result:
        inputs = self.inputs(case)
        model = active_model(case)
        used = {equation: _version(model, equation, inputs) for equation in cascade.EQUATIONS}
        require(case, [name for stage in used.values() for name in model.inputs_of(stage)])
        p = cascade.chances(model, inputs)
        group = cascade.GROUPS[cascade.assigned(p)[0]]
        chances = dict(zip(OUTCOMES.values(), cascade.probabilities(p)[0].tolist(), strict=True))

        result = explained(case, inputs, {used[name]: sign for name, sign in PATHS[group].items()}, group)
        labs = unknown_facts(case.facts, [name for name in model.inputs if name not in inputs])
        return dataclasses.replace(
            result,
            probabilities=Probabilities(chances, model.prevalence, forecast=True),
            category=Category(FORECAST, OUTCOMES[group]),
            scores=tuple(
                Score(name, private(f"B_MODEL_{name.upper()}", title), float(p[name][0]))
                for name, (title, _, _) in cascade.EQUATIONS.items()
            ),
            notes=(*result.notes, *_notes(group, max(chances, key=chances.__getitem__).key, labs)),
            needs=labs,
            provides=(CytologyForecast(frozenset(map(Cytology, group.split("/")))),),
        )

    def inputs(self, case: Case) -> dict[str, float]:
        refuse_cyst(case)
        return from_facts(case, CLINICAL + LABS)

    def check(self, model: ModelFile) -> None:
        optional = {cascade.WITHOUT_LABS.format(equation) for equation in cascade.EQUATIONS}
        if model.stages.keys() - optional != cascade.EQUATIONS.keys():
            raise ModelError(
                "a B-Model has the stages p1, p2 and p3, and may have p1_without_labs and the like"
            )
        check_outcomes(model, ())
        check_inputs(model, {})

    def recipe(self) -> "Recipe":
        from thyrad_plugins.b_model.recipe import RECIPE

        return RECIPE


def _version(model: ModelFile, equation: str, inputs: dict[str, float]) -> str:
    """The first version whose inputs are known; failing that, the one that asks for least."""
    stages = cascade.versions(model, equation)
    return next((stage for stage in stages if inputs.keys() >= set(model.inputs_of(stage))), stages[-1])


def _notes(group: str, likeliest: str, lacking_labs: tuple[str, ...]) -> Iterator[str]:
    yield f"If the nodule is referred for FNA, the paper's work-up is {WORK_UP[group]}."
    if group == "IV":
        yield LOBECTOMY
    if group != likeliest:
        yield "The group follows the three equations in turn, so it need not be the likeliest."
    if lacking_labs:
        yield f"Equations without labs were used, for want of {fact_names(lacking_labs)}."
