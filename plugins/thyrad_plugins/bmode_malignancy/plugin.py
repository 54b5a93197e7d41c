"""Scores each B-mode view of a nodule, and averages the logits."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING

from thyrad.models import ModelFile
from thyrad.plugin import CannotScore, Case, Plugin
from thyrad.results import BENIGN, MALIGNANT, Probabilities, Scored
from thyrad.roles import Malignancy
from thyrad.views import ViewKind
from thyrad_plugins.bmode_malignancy import wording
from thyrad_plugins.bmode_malignancy.appraiser import Appraisal, appraiser_of
from thyrad_plugins.bmode_malignancy.window import window_of

if TYPE_CHECKING:
    from thyrad.learning import Recipe

SHIPPED = Path(__file__).with_name("model.json")


class BmodeMalignancy(Plugin):
    name = "bmode_malignancy"
    title = "B-mode malignancy model"
    version = "1"
    views = (ViewKind.BMODE,)
    provides = (Malignancy,)
    precedence = 20
    shipped_model = SHIPPED

    def score(self, case: Case) -> Scored:
        model, prevalence = case.model, case.options.prevalence
        if model is None or model.prevalence is None:
            raise CannotScore("No calibrated model is active.", "model")
        views, notes = _appraised(case, model)
        inputs = _mean_inputs(views)
        each = [Malignancy.from_logit(model.value(view.inputs), model.prevalence) for view in views]
        evidence = Malignancy(fmean(view.log_likelihood_ratio for view in each))
        malignant = evidence.probability(prevalence)
        if len(each) > 1:
            notes.insert(0, wording.range_note([view.probability(prevalence) for view in each]))
        unusual = [name for view in views for name in (*view.unfamiliar, *model.outliers(view.inputs))]
        return Scored(
            origin=model.origin,
            probabilities=Probabilities({BENIGN: 1 - malignant, MALIGNANT: malignant}, prevalence),
            drivers=wording.drivers(model.explain(inputs), inputs),
            out_of_range=wording.out_of_range(unusual),
            notes=(*model.cautions, *notes),
            model=model.id,
            inputs=inputs,
            provides=(evidence,),
        )

    def inputs(self, case: Case) -> dict[str, float]:
        views, _ = _appraised(case, case.model or _shipped())
        return _mean_inputs(views)

    def recipe(self) -> "Recipe":
        from thyrad_plugins.bmode_malignancy.recipe import updating

        return updating(_shipped())


@cache
def _shipped() -> ModelFile:
    return ModelFile.read(SHIPPED)


def _appraised(case: Case, model: ModelFile) -> tuple[list[Appraisal], list[str]]:
    """Each view that can be scored, and a note on each that cannot."""
    if case.facts.cystic:
        raise CannotScore("The nodule is cystic, and the model is for solid and partly solid nodules.")
    appraisals, refusals = [], []
    for view in case.nodule.views_of(ViewKind.BMODE):
        try:
            appraisals.append(appraiser_of(model)(window_of(view)))
        except CannotScore as refusal:
            refusals.append(str(refusal))
    if not appraisals:
        raise CannotScore(" ".join(dict.fromkeys(refusals)) or "There is no B-mode view.", ViewKind.BMODE)
    return appraisals, [f"A B-mode view was left out. {refusal}" for refusal in refusals]


def _mean_inputs(views: Sequence[Appraisal]) -> dict[str, float]:
    return {name: fmean(view.inputs[name] for view in views) for name in views[0].inputs}
