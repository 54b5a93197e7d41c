"""A nomogram for TI-RADS 4 and 5 nodules, from B-mode and contrast Rad-scores and descriptors.

The method is that of a study of 312 nodules, "Dual-modal radiomics nomogram based on contrast-enhanced
ultrasound to improve differential diagnostic accuracy and reduce unnecessary biopsy rate".
"""

import dataclasses
from typing import TYPE_CHECKING

from thyrad.codes import private
from thyrad.facts.vocabulary import Cytology
from thyrad.models import ModelFile
from thyrad.models.inputs import active_model, check_inputs, check_outcomes, from_facts, from_view, require
from thyrad.models.nomogram import Nomogram
from thyrad.models.scoring import probability_result
from thyrad.plugin import CannotScore, Case, Plugin
from thyrad.results import BENIGN, MALIGNANT, Result, Score
from thyrad.roles import Guideline
from thyrad.views import ViewKind
from thyrad.wording import fact_names, listed

if TYPE_CHECKING:
    from thyrad.learning import Recipe

LEVELS = ("TR4", "TR5")

# The paper gives only the count, 651. These are 93 features on each of seven images.
RADIOMICS_651 = {
    "setting": {"binWidth": 25.0},
    "imageType": {"Original": {}, "Wavelet": {}, "LoG": {"sigma": [0.5, 1.0]}},
    "featureClass": dict.fromkeys(["firstorder", "glcm", "glrlm", "glszm", "gldm", "ngtdm"]),
}
VIEWS = {ViewKind.BMODE: RADIOMICS_651, ViewKind.CONTRAST: RADIOMICS_651}

CLINICAL = (
    "age",
    "sex=male",
    "size_mm",
    "site=left",
    "site=isthmus",
    "composition=solid|undetermined",
    "echogenicity=hypoechoic",
    "echogenicity=very_hypoechoic",
    "shape=taller_than_wide",
    "margin=lobulated|irregular",
    "margin=extrathyroidal_extension",
    "echogenic_foci=macrocalcification",
    "echogenic_foci=rim",
    "echogenic_foci=punctate",
    "enhancement_direction=centripetal",
    "enhancement_direction=centrifugal",
    "enhancement_pattern=heterogeneous",
    "enhancement_peak=none",
    "enhancement_peak=hypo",
    "enhancement_peak=hyper",
    "enhancement_ring=yes",
)

RADSCORES = {
    "bmode_radscore": private("BMODE_RADSCORE", "B-mode Rad-score"),
    "contrast_radscore": private("CEUS_RADSCORE", "Contrast Rad-score"),
}
POINTS = private("NOMOGRAM_POINTS", "Nomogram points")


class CeusNomogram(Plugin):
    name = "ceus_nomogram"
    title = "Contrast nomogram"
    version = "1"
    consumes = (Guideline,)
    precedence = 80

    def score(self, case: Case) -> Result:
        unsettled = _unsettled(case)
        model = active_model(case, VIEWS)
        require(case, model.inputs, also=unsettled)
        inputs = self.inputs(case)
        result = probability_result(case, inputs)
        stages = {name: model.value(inputs, name) for name in model.stages}
        scores = [Score(name, concept, stages[name]) for name, concept in RADSCORES.items() if name in stages]
        if nomogram := Nomogram.of(model):
            scores.append(Score("points", POINTS, nomogram.points(inputs | stages)))
        notes = result.notes
        if unknown := case.facts.missing(("earlier_cytology", "earlier_ablation")):
            notes += (
                f"Holds only for a nodule never sampled or ablated; not supplied: {fact_names(unknown)}.",
            )
        return dataclasses.replace(result, scores=tuple(scores), notes=notes)

    def inputs(self, case: Case) -> dict[str, float]:
        require(case, (), also=_unsettled(case))
        values = from_facts(case, CLINICAL)
        for kind, params in VIEWS.items():
            values |= from_view(case, kind, params)
        return values

    def check(self, model: ModelFile) -> None:
        check_outcomes(model, (BENIGN.key, MALIGNANT.key))
        check_inputs(model, VIEWS)

    def recipe(self) -> "Recipe":
        from thyrad.learning import MALIGNANCY, Candidate, Exhibit, Recipe, Selection, classifiers, steps

        def radscore(title: str, kind: ViewKind) -> Selection:
            screens = [steps.icc(0.75), steps.standardise, steps.univariate(0.05), steps.spearman(0.8)]
            return Selection(
                title, [f"{kind}:*"], [*screens, steps.logistic_lasso(f"{kind}_radscore", folds=10)]
            )

        radscores = [
            radscore("B-mode Rad-score", ViewKind.BMODE),
            radscore("Contrast Rad-score", ViewKind.CONTRAST),
        ]
        risk_factors = Selection("Risk factors", CLINICAL, [steps.univariate(0.05)])
        stepwise, logistic = [steps.backward_stepwise(0.05)], classifiers.logistic_regression()
        return Recipe(
            target=MALIGNANCY,
            candidates=[
                Candidate(Selection("Nomogram", [*radscores, risk_factors], stepwise), logistic),
                Candidate(Selection("Clinical", [risk_factors], stepwise), logistic, comparator=True),
                Candidate(Selection("Rad-scores", radscores, stepwise), logistic, comparator=True),
            ],
            test_share=0.3,
            features={kind.value: params for kind, params in VIEWS.items()},
            exhibits=(
                Exhibit.LASSO_PATH,
                Exhibit.ODDS_RATIOS,
                Exhibit.NOMOGRAM,
                Exhibit.DELONG_COMPARISONS,
                Exhibit.YOUDEN_CUTOFFS,
                Exhibit.CALIBRATION,
                Exhibit.DECISION_CURVE,
                Exhibit.RECLASSIFICATION,
                Exhibit.UNNECESSARY_FNA,
            ),
        )


def _unsettled(case: Case) -> tuple[str, ...]:
    """The descriptors that would settle whether the nomogram applies. Raises if it is known not to."""
    if case.facts.earlier_cytology not in (None, Cytology.NONE) or case.facts.earlier_ablation:
        raise CannotScore("The nomogram is not for a nodule that has been sampled or ablated.")
    guideline = case.role(Guideline)
    if guideline is None:
        raise CannotScore("The nomogram is for TR4 and TR5 only, and there is no TI-RADS level.")
    possible = [level.name for level in guideline.possible]
    if not set(possible) & set(LEVELS):
        raise CannotScore(
            f"The nomogram is for TR4 and TR5 only, and this nodule is {listed(possible, 'or')}."
        )
    return () if set(possible) <= set(LEVELS) else guideline.missing
