"""Benign, classical or follicular-variant papillary carcinoma, from B-mode, Doppler and descriptors.

The method is that of a study of 479 surgical nodules at Lanzhou University Second Hospital.
"""

from typing import TYPE_CHECKING

from thyrad.codes import private
from thyrad.features import ULTRASOUND_1125
from thyrad.models import ModelFile
from thyrad.models.inputs import (
    active_model,
    check_inputs,
    check_outcomes,
    from_facts,
    from_view,
    refuse_cyst,
    require,
)
from thyrad.models.scoring import probability_result, with_rule
from thyrad.models.terms import fact_inputs, unknown_facts
from thyrad.models.words import TIRADS_LEVEL
from thyrad.plugin import CannotScore, Case, Plugin
from thyrad.results import BENIGN, Category, Driver, Origin, Outcome, Result, Score, Scored
from thyrad.roles import Guideline
from thyrad.views import ViewKind
from thyrad.wording import fact_names

if TYPE_CHECKING:
    from thyrad.learning import Recipe

CLASSICAL = Outcome("classical_ptc", private("PTC_CLASSICAL", "Classical papillary carcinoma"))
FOLLICULAR = Outcome(
    "follicular_variant_ptc", private("PTC_FOLLICULAR", "Follicular-variant papillary carcinoma")
)
OUTCOMES = (BENIGN, CLASSICAL, FOLLICULAR)

VIEWS = {ViewKind.BMODE: ULTRASOUND_1125, ViewKind.DOPPLER: ULTRASOUND_1125}
HYPOECHOIC = "echogenicity=hypoechoic|very_hypoechoic"
IRREGULAR = "margin=lobulated|irregular|extrathyroidal_extension"
DESCRIPTORS = (
    IRREGULAR,
    "shape=taller_than_wide",
    "halo=regular",
    "halo=irregular",
    HYPOECHOIC,
    "composition=solid|undetermined",
    "echogenic_foci=punctate",
    "vascularity=peripheral|both",
)

# Ng's score, as the paper quotes it.
NG_POINTS = {
    HYPOECHOIC: ("Hypoechoic", 5),
    "echogenic_foci=macrocalcification|rim|punctate": ("Calcification", 3),
    IRREGULAR: ("Irregular margin", 3),
}
NG_CLASSICAL_FROM = 8
NG_SCORE = private("NG_SCORE", "Ng's score for the classical subtype")
NG_FAVOURS = private("NG_FAVOURS", "Subtype favoured if the nodule is a papillary carcinoma")


class PtcSubtype(Plugin):
    name = "ptc_subtype"
    title = "PTC subtype"
    version = "1"
    consumes = (Guideline,)
    precedence = 50

    def score(self, case: Case) -> Result:
        refuse_cyst(case)
        return with_rule(lambda: self._trained(case), lambda: _ng(case))

    def inputs(self, case: Case) -> dict[str, float]:
        refuse_cyst(case)
        values = from_facts(case, DESCRIPTORS)
        if (guideline := case.role(Guideline)) and guideline.level:
            values[TIRADS_LEVEL] = guideline.scale.index(guideline.level) + 1
        for kind, params in VIEWS.items():
            values |= from_view(case, kind, params)
        return values

    def check(self, model: ModelFile) -> None:
        check_outcomes(model, (outcome.key for outcome in OUTCOMES))
        check_inputs(model, VIEWS, [TIRADS_LEVEL])

    def recipe(self) -> "Recipe":
        from thyrad.learning import Candidate, Exhibit, Group, Recipe, Selection, Target, classifiers, steps
        from thyrad.learning import targets as spelt

        conventional = Selection(
            "Conventional", [*DESCRIPTORS, TIRADS_LEVEL], [steps.min_max, steps.l1_svm(folds=5)]
        )
        radiomics = Selection(
            "Radiomics",
            ["bmode:*", "doppler:*"],
            [steps.icc(0.75), steps.min_max, steps.anova(0.05), steps.stability_selection(100, over=0.5)],
        )
        integrated = Selection("Integrated", [conventional, radiomics])
        four = (
            classifiers.rbf_svm(),
            classifiers.random_forest(depth=5),
            classifiers.gradient_boosting(depth=5),
            classifiers.xgboost(depth=5),
        )
        groups = (
            Group(BENIGN.key, "Benign", spelt.BENIGN_DIAGNOSES),
            Group(CLASSICAL.key, "Classical PTC", spelt.CLASSICAL_PTC, malignant=True),
            Group(FOLLICULAR.key, "Follicular-variant PTC", spelt.FOLLICULAR_VARIANT_PTC, malignant=True),
        )
        return Recipe(
            target=Target(
                "diagnosis", groups, left_out=("malignant", *spelt.OTHER_CANCERS, *spelt.UNSETTLED)
            ),
            candidates=[
                Candidate(conventional, classifiers.linear_svm()),
                *(
                    Candidate(selection, classifier)
                    for selection in (radiomics, integrated)
                    for classifier in four
                ),
            ],
            test_share=0.2,
            features={kind.value: params for kind, params in VIEWS.items()},
            exhibits=(
                Exhibit.PAIRWISE_ROC,
                Exhibit.DELONG_COMPARISONS,
                Exhibit.CALIBRATION,
                Exhibit.DECISION_CURVE,
                Exhibit.SHAP,
            ),
        )

    def _trained(self, case: Case) -> Scored:
        model, guideline = active_model(case, VIEWS), case.role(Guideline)
        unsettled = (
            guideline.missing if TIRADS_LEVEL in model.inputs and guideline and not guideline.level else ()
        )
        require(case, model.inputs, also=unsettled)
        return probability_result(case, self.inputs(case), OUTCOMES)


def _ng(case: Case) -> Scored:
    if missing := unknown_facts(case.facts, NG_POINTS):
        raise CannotScore(f"Ng's score needs {fact_names(missing)}.", *missing)
    present = [NG_POINTS[name] for name, value in fact_inputs(case.facts, NG_POINTS).items() if value]
    total = sum(points for _, points in present)
    return Scored(
        origin=Origin.PUBLISHED,
        category=Category(NG_FAVOURS, CLASSICAL if total >= NG_CLASSICAL_FROM else FOLLICULAR),
        scores=(Score("ng_score", NG_SCORE, total),),
        drivers=tuple(Driver(f"{text} (+{points})", points, CLASSICAL.key) for text, points in present),
        notes=(
            f"Ng's published score favours the classical subtype from {NG_CLASSICAL_FROM}. "
            "It means something only if the nodule is a papillary carcinoma, and does not say that it is.",
        ),
    )
