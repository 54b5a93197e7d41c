"""A radiomics score for thyroid incidentalomas on FDG PET (Lee 2025, doi 10.3390/cancers17020331)."""

import dataclasses
from typing import TYPE_CHECKING

import numpy as np

from thyrad.codes import private, ucum
from thyrad.facts.vocabulary import FdgUptake
from thyrad.features import PET_960
from thyrad.models import Linear, ModelFile
from thyrad.models.inputs import check_inputs, check_outcomes, largest_view, radiomics
from thyrad.models.scoring import explained, opinion_at, with_rule
from thyrad.plugin import CannotScore, Case, Plugin
from thyrad.results import Origin, Result, Score, Scored
from thyrad.views import View, ViewKind

if TYPE_CHECKING:
    from thyrad.learning import Cohort, Fit, Recipe

THRESHOLD_SUV = 2.5
STAGE = "pet_radscore"
VIEWS = {ViewKind.PET: PET_960}

# Table 3. The paper scaled each cohort by its own extremes, so its inputs never left 0 to 1.
PUBLISHED = Linear(
    intercept=0.338331853,
    weights={
        "pet:log-sigma-2-0-mm-3D_glszm_SmallAreaEmphasis": 0.077752305,
        "pet:log-sigma-3-0-mm-3D_glrlm_RunLengthNonUniformityNormalized": 0.04486966,
        "pet:log-sigma-3-0-mm-3D_glrlm_ShortRunEmphasis": 0.002361339,
        "pet:wavelet-LHH_glrlm_LongRunLowGrayLevelEmphasis": -0.013308531,
        "pet:wavelet-LHH_glszm_GrayLevelNonUniformityNormalized": -0.035576602,
        "pet:wavelet-LHH_glszm_SmallAreaEmphasis": 0.00323665,
        "pet:wavelet-HLH_glrlm_ShortRunEmphasis": 0.129276943,
        "pet:wavelet-HLH_gldm_LargeDependenceLowGrayLevelEmphasis": -0.235840268,
        "pet:wavelet-HHL_gldm_LargeDependenceLowGrayLevelEmphasis": -0.048990086,
    },
    clip=(0, 1),
)
PUBLISHED_CUTOFF = 0.40
PUBLISHED_PREVALENCE = 41 / 106

RADSCORE = private("PET_RADSCORE", "PET radiomics score")
SUV = ucum("g/ml{SUVbw}", "Standardized Uptake Value body weight")


class PetRadscore(Plugin):
    name = "pet_radscore"
    title = "PET radiomics score"
    version = "1"
    views = (ViewKind.PET,)
    precedence = 70

    def score(self, case: Case) -> Result:
        lesion = _lesion(case)
        return with_rule(lambda: _radscore(case, lesion), lambda: _uptake(lesion))

    def inputs(self, case: Case) -> dict[str, float]:
        return _features(case, _lesion(case))

    def check(self, model: ModelFile) -> None:
        check_outcomes(model, ())
        check_inputs(model, VIEWS)

    def recipe(self) -> "Recipe":
        from thyrad.learning import MALIGNANCY, Candidate, Exhibit, Fit, Recipe, Selection, classifiers, steps
        from thyrad.learning.selection import run_unlabelled

        refitted = Selection("LASSO", ["pet:*"], [steps.min_max, steps.least_squares_lasso(STAGE, folds=10)])
        published = Selection("Published", PUBLISHED.names, [steps.equation(STAGE, PUBLISHED, steps.min_max)])

        def scale(cohort: "Cohort") -> "Fit":
            description = "The published weights and cut-off, scaled by this site's lesions"
            return Fit(run_unlabelled(published, cohort), cutoff=PUBLISHED_CUTOFF, description=description)

        return Recipe(
            target=MALIGNANCY,
            candidates=[Candidate(refitted, classifiers.SCORE), Candidate(published, classifiers.SCORE)],
            test_share=0.3,
            features={ViewKind.PET.value: PET_960},
            exhibits=(Exhibit.LASSO_PATH, Exhibit.YOUDEN_CUTOFFS, Exhibit.DELONG_COMPARISONS),
            unlabelled=scale,
        )


def _lesion(case: Case) -> View:
    """The PET view, with the paper's region in place of the segment as drawn."""
    from thyrad.imaging import threshold_region

    view = largest_view(case, ViewKind.PET)
    if view.tracer not in ("FDG", None):
        raise CannotScore(f"The score is for FDG only, and the tracer is {view.tracer}.")
    if case.facts.fdg_uptake in (FdgUptake.DIFFUSE, FdgUptake.NONE):
        raise CannotScore("The score is for focal uptake only.")
    region = threshold_region(view, THRESHOLD_SUV)
    if not region.any():
        raise CannotScore(f"No part of the lesion reaches SUV {THRESHOLD_SUV}, which defines the region.")
    return dataclasses.replace(view, mask=region)


def _features(case: Case, lesion: View) -> dict[str, float]:
    """Some scanners write only the nuclide, which PSMA and choline share: then someone must say it is FDG."""
    tracer = lesion.tracer or case.options.plugin_options.get(PetRadscore.name, {}).get("unnamed_tracer")
    if str(tracer).upper() != "FDG" and case.facts.fdg_uptake is not FdgUptake.FOCAL:
        raise CannotScore(
            "The score is for FDG only, and the header does not name the tracer. "
            "Record the FDG uptake as focal, or have the option unnamed_tracer set.",
            "fdg_uptake",
        )
    return radiomics(case, lesion, PET_960)


def _uptake(lesion: View) -> Scored:
    suv = lesion.pixels[lesion.mask].astype(np.float64)
    volume_ml = suv.size * float(np.prod(lesion.spacing_mm or np.nan)) / 1000
    measures = (
        ("suv_max", "PET25_MAX", "Maximum SUV", suv.max(), SUV),
        ("suv_mean", "PET25_MEAN", "Mean SUV", suv.mean(), SUV),
        ("volume_ml", "PET25_VOLUME", "Metabolic volume", volume_ml, ucum("mL")),
        ("tlg_g", "PET25_TLG", "Total lesion glycolysis", suv.mean() * volume_ml, ucum("g")),
    )
    scores = tuple(
        Score(key, private(code, f"{title} of the SUV {THRESHOLD_SUV} region"), float(value), unit)
        for key, code, title, value, unit in measures
    )
    return Scored(origin=Origin.PUBLISHED, scores=scores)


def _radscore(case: Case, lesion: View) -> Scored:
    if case.model is None:
        raise CannotScore("Needs a model trained, or scaled, on this site's lesions.", "model")
    model = case.model
    inputs = _features(case, lesion)
    value = model.value(inputs)
    result = explained(case, inputs)
    published = any(isinstance(s, Linear) and s.weights == PUBLISHED.weights for s in model.stages.values())
    prevalence = model.prevalence or (PUBLISHED_PREVALENCE if published else None)
    notes = ["The score is not a probability."]
    if model.features.get(ViewKind.PET, PET_960) == PET_960:
        notes.append(
            f"The bin width, {PET_960['setting']['binWidth']} SUV, is our choice: the paper gives none."
        )
    if published:
        notes.append(
            "The nine weights are the published ones, with an AUC of 0.668 on the paper's other scanner."
        )
    return dataclasses.replace(
        result,
        scores=(Score("radscore", RADSCORE, value),),
        opinion=None
        if model.cutoff is None
        else opinion_at("A score", value, model.cutoff, prevalence, "{:.2f}".format),
        notes=(*result.notes, *notes),
    )
