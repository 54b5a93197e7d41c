"""The figures of the model card, measured through the plugin's own `score`."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from thyrad.learning.logistic import Logistic
from thyrad.learning.statistics import Counts, Estimate, auc, auc_interval, brier_score
from thyrad.models import ModelFile
from thyrad.models.arrays import Floats
from thyrad.options import REFERENCE_PREVALENCE, Options
from thyrad.plugin import Case
from thyrad.results import MALIGNANT
from thyrad.study import Nodule
from thyrad_plugins.bmode_malignancy import BmodeMalignancy
from thyrad_plugins.bmode_malignancy.calipers import find_crosses
from thyrad_plugins.bmode_malignancy.training.alterations import TRIALS
from thyrad_plugins.bmode_malignancy.training.tn5000 import Boxed, Example

_STAND_INS = (0.05, 0.20)  # the probabilities at which the action takes the model for TR4 and TR5


def probabilities(model: ModelFile, images: Iterable[Boxed]) -> Floats:
    """At the training cohort's own prevalence."""
    options = Options(prevalence=model.prevalence or REFERENCE_PREVALENCE)
    cases = (Case(Nodule("", "", (boxed.view(),)), options, model) for boxed in images)
    found = (BmodeMalignancy().score(case).probabilities for case in cases)
    return np.array([each.values[MALIGNANT] for each in found if each])


def has_calipers(boxed: Boxed) -> bool:
    near = tuple(slice(max(side.start - 20, 0), side.stop + 20) for side in (boxed.rows, boxed.columns))
    return bool(find_crosses(boxed.pixels[near].astype(np.float32)))


def performance(malignant: NDArray[np.bool_], logits: Floats, prevalence: float) -> dict[str, object]:
    """Of logits that are calibrated at that prevalence."""
    line = Logistic.fit(["logit"], logits[:, None], malignant.astype(float))
    shifted = expit(logits - logit(prevalence) + logit(REFERENCE_PREVALENCE))
    counts = {f"over_{cut:.0%}_at_10%": Counts.of(malignant, shifted > cut) for cut in _STAND_INS}
    fifths = np.array_split(np.argsort(logits), 5)
    return {
        "nodules": len(malignant),
        "malignant": int(malignant.sum()),
        "auc": _rounded(auc_interval(malignant, logits)),
        "brier_score": round(brier_score(malignant, expit(logits)), 4),
        "calibration_slope": round(line.weights.item(), 3),
        "calibration_intercept": round(line.intercept, 3),
        "predicted_by_fifth": [round(float(expit(logits[fifth]).mean()), 3) for fifth in fifths],
        "observed_by_fifth": [round(float(malignant[fifth].mean()), 3) for fifth in fifths],
        "sensitivity": {name: _rounded(count.sensitivity) for name, count in counts.items()},
        "specificity": {name: _rounded(count.specificity) for name, count in counts.items()},
    }


def figures(model: ModelFile, examples: Sequence[Example]) -> dict[str, object]:
    images = [example.load() for example in examples]
    malignant = np.array([example.malignant for example in examples])
    marked = np.array([has_calipers(boxed) for boxed in images])
    plain = probabilities(model, images)
    robustness = {}
    for name, alter in TRIALS.items():
        among = np.flatnonzero(~marked if name.startswith("calipers") else np.ones_like(marked))
        altered = probabilities(model, (alter(images[i]) for i in among))
        change = altered - plain[among]
        robustness[name] = {
            "median_change": round(float(np.median(np.abs(change))), 4),
            "change_at_95th_percentile": round(float(np.percentile(np.abs(change), 95)), 4),
            "mean_signed_change": round(float(change.mean()), 4),
            "auc": round(auc(malignant[among], altered), 4),
        }
    return {
        **performance(malignant, logit(plain), model.prevalence or REFERENCE_PREVALENCE),
        "with_calipers": int(marked.sum()),
        "auc_with_calipers": _rounded(auc_interval(malignant[marked], plain[marked])),
        "auc_without_calipers": _rounded(auc_interval(malignant[~marked], plain[~marked])),
        "robustness": robustness,
    }


def _rounded(estimate: Estimate) -> list[float]:
    """The value and its 95% interval."""
    return [round(number, 4) for number in (estimate.value, estimate.low, estimate.high)]
