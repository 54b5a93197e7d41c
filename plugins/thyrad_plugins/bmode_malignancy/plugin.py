"""Scores each B-mode view of a nodule, and averages the logits."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean

from thyrad.plugin import CannotScore, Case, Plugin
from thyrad.results import BENIGN, MALIGNANT, Probabilities, Scored
from thyrad.roles import Malignancy
from thyrad.views import ViewKind
from thyrad_plugins.bmode_malignancy import signs, wording
from thyrad_plugins.bmode_malignancy.window import window_of


class BmodeMalignancy(Plugin):
    name = "bmode_malignancy"
    title = "B-mode malignancy model"
    version = "1"
    views = (ViewKind.BMODE,)
    provides = (Malignancy,)
    precedence = 20
    shipped_model = Path(__file__).with_name("model.json")

    def score(self, case: Case) -> Scored:
        model, prevalence = case.model, case.options.prevalence
        if model is None or model.prevalence is None:
            raise CannotScore("No calibrated model is active.", "model")
        views, notes = _measured_views(case)
        each = [Malignancy.from_logit(model.value(view), model.prevalence) for view in views]
        evidence = Malignancy(fmean(view.log_likelihood_ratio for view in each))
        malignant = evidence.probability(prevalence)
        if len(each) > 1:
            notes.insert(0, wording.range_note([view.probability(prevalence) for view in each]))
        return Scored(
            origin=model.origin,
            probabilities=Probabilities({BENIGN: 1 - malignant, MALIGNANT: malignant}, prevalence),
            drivers=wording.drivers(_mean([model.explain(view, group=wording.sign_of) for view in views])),
            out_of_range=wording.out_of_range([name for view in views for name in model.outliers(view)]),
            notes=tuple(notes),
            model=model.id,
            inputs=_mean(views),
            provides=(evidence,),
        )

    def inputs(self, case: Case) -> dict[str, float]:
        return _mean(_measured_views(case)[0])


def _measured_views(case: Case) -> tuple[list[dict[str, float]], list[str]]:
    """The inputs of each view that can be scored, and a note on each that cannot."""
    if case.facts.cystic:
        raise CannotScore("The nodule is cystic, and the model is for solid and partly solid nodules.")
    measured, refusals = [], []
    for view in case.nodule.views_of(ViewKind.BMODE):
        try:
            measured.append(signs.measure(window_of(view)))
        except CannotScore as refusal:
            refusals.append(str(refusal))
    if not measured:
        raise CannotScore(" ".join(dict.fromkeys(refusals)) or "There is no B-mode view.", ViewKind.BMODE)
    return measured, [f"A B-mode view was left out. {refusal}" for refusal in refusals]


def _mean(views: Sequence[Mapping[str, float]]) -> dict[str, float]:
    return {name: fmean(view[name] for view in views) for name in views[0]}
