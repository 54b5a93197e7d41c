"""The image recipes on real nodules: what their shared steps find, and how long they take.

    python -m benchmarks.recipes [--nodules 500] [--shuffled]

Nodules are drawn from TN5000's `train` split, half of them malignant, each outlined by the ellipse in its
box. Each recipe's radiomics-only candidates are trained by `thyrad.learning.train` on B-mode features and
tested on the part that the recipe holds out. TN5000 has no Doppler, contrast or PET, no subtypes and no
patient ids, so these AUCs show that the steps work on real texture; they are not the methods' accuracy.

The last line times the whole of `ptc_subtype`'s recipe on as many two-view nodules. The second view is the
first one transposed and halved, descriptors are random, and tall cancers stand in for one subtype.
Times are CPU seconds on one thread, and leave out the features.
"""

import argparse
import dataclasses
import time

import numpy as np
from threadpoolctl import threadpool_limits

from tests.support.cohorts import picture, random_facts, shuffled, tn5000
from tests.support.outside import DATA
from thyrad.features import ULTRASOUND_1125
from thyrad.learning import MALIGNANCY, Cohort, Member, Plan, train
from thyrad.models.inputs import from_view
from thyrad.models.terms import fact_inputs
from thyrad.plugin import Case
from thyrad.study import Nodule
from thyrad.views import ViewKind
from thyrad_plugins import ceus_nomogram, eltirads, pet_radscore, ptc_subtype


def features(view, params):
    return from_view(Case(Nodule("1", "Nodule 1", (view,))), view.kind, params)


def cohort_of(labels, inputs):
    pairs = enumerate(zip(labels, inputs, strict=True))
    return Cohort.of(Member(patient=str(row), outcome=label, inputs=values) for row, (label, values) in pairs)


def on_bmode(plugin, selection, keeps):
    """The plugin, with its recipe's candidates of one selection put to benign against malignant."""
    recipe = plugin.recipe()
    candidates = [
        dataclasses.replace(candidate, selection=keeps(candidate.selection), comparator=False)
        for candidate in recipe.candidates
        if candidate.selection.title == selection
    ]
    plugin.recipe = lambda: dataclasses.replace(recipe, target=MALIGNANCY, candidates=candidates)
    return plugin


def image_recipes(views):
    """For each image recipe, a plugin that trains on B-mode alone, and each view's inputs."""

    def any_input(selection):
        return dataclasses.replace(selection, sources=["*"])

    def first_mode(selection):
        return dataclasses.replace(selection, sources=selection.sources[:1])

    full = [features(view, ULTRASOUND_1125) for view in views]
    yield on_bmode(ptc_subtype.PtcSubtype(), "Radiomics", any_input), full
    yield on_bmode(pet_radscore.PetRadscore(), "LASSO", any_input), full
    yield (
        on_bmode(ceus_nomogram.CeusNomogram(), "Rad-scores", first_mode),
        [features(view, ceus_nomogram.RADIOMICS_651) for view in views],
    )
    plugin = on_bmode(eltirads.Eltirads(), "Radiomics", any_input)
    yield plugin, [plugin.inputs(Case(Nodule("1", "Nodule 1", (view,)))) for view in views]


def two_view_cohort(labels, views, bmode):
    rng = np.random.default_rng(0)
    heights = np.array([view.mask.any(axis=1).sum() / view.mask.any(axis=0).sum() for view in views])
    tall = heights > np.median(heights[np.array(labels) == "malignant"])
    subtypes = np.where(tall, ptc_subtype.CLASSICAL.key, ptc_subtype.FOLLICULAR.key)
    inputs = [
        first
        | features(picture(view.pixels.T[::2, ::2], view.mask.T[::2, ::2], ViewKind.DOPPLER), ULTRASOUND_1125)
        | fact_inputs(random_facts(rng, ptc_subtype.DESCRIPTORS), ptc_subtype.DESCRIPTORS)
        for view, first in zip(views, bmode, strict=True)
    ]
    return cohort_of(np.where(np.array(labels) == "benign", "benign", subtypes).tolist(), inputs)


def report(title, plugin, cohort):
    start = time.process_time()
    training = train(plugin, cohort, Plan())
    model = training.model
    seconds, inputs = time.process_time() - start, f"{len(model.inputs):3} of {len(cohort.columns):4} inputs"
    print(f"{title:24} test AUC {training.test.auc:.3f}  {inputs}  {seconds:5.1f} s  {model.description}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--nodules", type=int, default=500)
    parser.add_argument("--shuffled", action="store_true", help="also train each on shuffled labels")
    arguments = parser.parse_args()
    labels, views = zip(*tn5000(DATA / "tn5000", arguments.nodules), strict=True)
    inputs = {}
    for plugin, inputs[plugin.name] in image_recipes(views):
        cohort = cohort_of(labels, inputs[plugin.name])
        report(plugin.name, plugin, cohort)
        if arguments.shuffled:
            report("  shuffled", plugin, shuffled(cohort))
    whole = two_view_cohort(labels, views, inputs["ptc_subtype"])
    report("ptc_subtype, two views", ptc_subtype.PtcSubtype(), whole)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
