"""The same model, for thyrad."""

from benchmarks.baseline.model import PARAMS, probability
from thyrad import features
from thyrad.plugin import Plugin
from thyrad.results import BENIGN, MALIGNANT, Origin, Probabilities, Scored


class AllFeatures(Plugin):
    name, title, version = "all_features", "All features", "1"

    def score(self, case):
        (view,) = case.nodule.views
        p = probability(case.radiomics(view, PARAMS[view.pixels.ndim]))
        return Scored(origin=Origin.SYNTHETIC, probabilities=Probabilities({BENIGN: 1 - p, MALIGNANT: p}))

    def warm(self):
        features.warm()
