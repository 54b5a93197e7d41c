"""ELTIRADS: malignancy from B-mode texture, TI-RADS descriptors and shear-wave stiffness.

The method is that of a prospective study of 181 nodules at Tehran University of Medical Sciences.
"""

import dataclasses
from itertools import combinations
from typing import TYPE_CHECKING

from thyrad.codes import private
from thyrad.models import ModelFile
from thyrad.models.inputs import (
    active_model,
    check_inputs,
    check_outcomes,
    features_used,
    from_facts,
    largest_view,
    refuse_cyst,
    require,
)
from thyrad.models.scoring import opinion_at, probability_result, with_rule
from thyrad.plugin import CannotScore, Case, Plugin
from thyrad.results import BENIGN, MALIGNANT, Category, Driver, Origin, Outcome, Result, Score, Scored
from thyrad.roles import Malignancy
from thyrad.views import ViewKind

if TYPE_CHECKING:
    from thyrad.learning import Recipe

DESCRIPTORS = (
    "composition=solid|undetermined",
    "echogenicity=hypoechoic",
    "echogenicity=very_hypoechoic",
    "shape=taller_than_wide",
    "margin=ill_defined",
    "margin=lobulated|irregular|extrathyroidal_extension",
    "echogenic_foci=macrocalcification",
    "echogenic_foci=rim",
    "echogenic_foci=punctate",
    "vascularity=peripheral|both",
    "vascularity=central|both",
    "microvascularity=peripheral|both",
    "microvascularity=central|both",
)
STIFFNESS = ("emax_kpa", "emean_kpa", "emin_kpa", "qbox_ratio")

QBOX_CUTOFF = 1.2
QBOX_PREVALENCE = 0.359
QBOX = private("ELTIRADS_QBOX", "Q-box ratio")
QBOX_CATEGORY = private("QBOX_CATEGORY", "Stiffness by the Q-box ratio")
STIFF = Outcome("stiff", private("QBOX_STIFF", f"Stiff: ratio {QBOX_CUTOFF} or more"))
SOFT = Outcome("soft", private("QBOX_SOFT", f"Soft: ratio under {QBOX_CUTOFF}"))


class Eltirads(Plugin):
    name = "eltirads"
    title = "ELTIRADS"
    version = "1"
    provides = (Malignancy,)
    precedence = 60

    def score(self, case: Case) -> Result:
        refuse_cyst(case)
        return with_rule(lambda: self._trained(case), lambda: _qbox(case))

    def inputs(self, case: Case) -> dict[str, float]:
        refuse_cyst(case)
        values = from_facts(case, DESCRIPTORS + STIFFNESS)
        # A cohort without images can still compare the other two kinds of input.
        if (
            features_used(case.model.inputs, ViewKind.BMODE)
            if case.model
            else case.nodule.views_of(ViewKind.BMODE)
        ):
            from thyrad_plugins.eltirads.textures import textures

            values |= textures(largest_view(case, ViewKind.BMODE), case.options.engine)
        return values

    def check(self, model: ModelFile) -> None:
        from thyrad_plugins.eltirads.textures import names

        check_outcomes(model, (BENIGN.key, MALIGNANT.key))
        check_inputs(model, {}, names())

    def recipe(self) -> "Recipe":
        from thyrad.learning import MALIGNANCY, Candidate, Exhibit, Recipe, Selection, classifiers, steps
        from thyrad_plugins.eltirads.textures import ENGINE_PARAMS

        kinds = (
            Selection("Radiomics", ["bmode:*"], [steps.standardise]),
            Selection("TI-RADS", DESCRIPTORS, [steps.standardise]),
            Selection("Elastography", STIFFNESS, [steps.standardise]),
        )
        joined = [group for size in (2, 3) for group in combinations(kinds, size)]
        seven = [*kinds, *(Selection(" + ".join(kind.title for kind in group), group) for group in joined)]
        four = (
            classifiers.rbf_svm(),
            classifiers.random_forest(),
            classifiers.rusboost(),
            classifiers.logistic_regression(),
        )
        return Recipe(
            target=MALIGNANCY,
            candidates=[Candidate(selection, classifier) for selection in seven for classifier in four],
            test_share=0.2,
            folds=5,
            features={ViewKind.BMODE.value: ENGINE_PARAMS},
            exhibits=(
                Exhibit.DELONG_COMPARISONS,
                Exhibit.READERS,
                Exhibit.YOUDEN_CUTOFFS,
                Exhibit.CALIBRATION,
                Exhibit.PERMUTATION_TEST,
                Exhibit.SHAP,
                Exhibit.PARTIAL_DEPENDENCE,
                Exhibit.HEAT_MAP,
            ),
        )

    def _trained(self, case: Case) -> Scored:
        model = active_model(case)
        require(case, model.inputs)
        inputs = self.inputs(case)
        result = probability_result(case, inputs)
        if model.prevalence is None:
            return result
        return dataclasses.replace(
            result, provides=(Malignancy.from_logit(model.value(inputs), model.prevalence),)
        )


def _qbox(case: Case) -> Scored:
    ratio = case.facts.qbox_ratio
    if ratio is None:
        raise CannotScore("The stiffness rule needs the Q-box ratio.", "qbox_ratio")
    opinion = opinion_at("A Q-box ratio", ratio, QBOX_CUTOFF, QBOX_PREVALENCE, "{:.2f}".format)
    return Scored(
        origin=Origin.PUBLISHED,
        category=Category(QBOX_CATEGORY, STIFF if opinion.biopsy else SOFT),
        scores=(Score("qbox_ratio", QBOX, ratio),),
        drivers=(Driver(f"Q-box ratio: {ratio:g}", ratio - QBOX_CUTOFF),),
        opinion=opinion,
        notes=(f"The published Q-box cut-off, {QBOX_CUTOFF}, was 75.4% sensitive and 73.7% specific.",),
    )
