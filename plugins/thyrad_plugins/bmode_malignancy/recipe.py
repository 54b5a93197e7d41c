"""A site's own model: the shipped one recalibrated, or its eight inputs weighed afresh.

These are the two updates that a few hundred cases can support (Steyerberg 2004, Stat Med 23:2567).
"""

from thyrad.learning import MALIGNANCY, Candidate, Exhibit, Recipe, Selection, classifiers, steps
from thyrad.models import ModelFile


def updating(shipped: ModelFile) -> Recipe:
    recalibrated = Selection("Recalibrated", shipped.inputs, [steps.fixed(shipped.stages)])
    retrained = Selection("Retrained", shipped.inputs)
    return Recipe(
        target=MALIGNANCY,
        candidates=[
            Candidate(recalibrated, classifiers.RECALIBRATED),
            Candidate(retrained, classifiers.logistic_regression()),
        ],
        features=shipped.features,
        exhibits=(
            Exhibit.DELONG_COMPARISONS,
            Exhibit.CALIBRATION,
            Exhibit.DECISION_CURVE,
            Exhibit.UNNECESSARY_FNA,
        ),
    )
