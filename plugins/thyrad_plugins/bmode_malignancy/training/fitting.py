"""From TN5000's training split to a calibrated model."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import TypeAdapter
from rich.progress import track
from sklearn.linear_model import LogisticRegression

from thyrad.learning.statistics import auc
from thyrad.models import Linear, ModelFile
from thyrad.models.arrays import Floats
from thyrad.results import Origin
from thyrad_plugins.bmode_malignancy import BmodeMalignancy, signs
from thyrad_plugins.bmode_malignancy.appraiser import APPEARANCE, SHAPE, Appraiser
from thyrad_plugins.bmode_malignancy.network import Network
from thyrad_plugins.bmode_malignancy.training import kernels, networks, validation
from thyrad_plugins.bmode_malignancy.training.jitter import Surrounds
from thyrad_plugins.bmode_malignancy.training.tn5000 import Example

_NETWORKS = 3  # each is kept from one fold, and is weighed and calibrated on it
_EPOCHS = 40
_JITTERED_COPIES = 3


def fit(examples: Sequence[Example], work: Path) -> ModelFile:
    malignant = np.array([example.malignant for example in examples])
    folds = np.array([example.fold for example in examples])
    surrounds = Surrounds.of(examples)
    names, measures, shapes = _measured(surrounds)
    ensemble = []
    unseen: dict[int, dict[str, float]] = {}
    for fold in track(range(_NETWORKS), "Cross-validating"):
        kept = np.flatnonzero(folds != fold)
        ensemble.append(_network(surrounds, malignant, kept, fold, work))
        scorers = kernels.fit(names, measures[:, kept], shapes[:, kept], malignant[kept])
        appraise = Appraiser(scorers, (ensemble[-1],))
        unseen |= {i: appraise(surrounds.windows[i]).inputs for i in np.flatnonzero(folds == fold).tolist()}
    columns = {name: np.array([inputs[name] for inputs in unseen.values()]) for name in unseen[min(unseen)]}
    truth = malignant[list(unseen)]
    stage, figures = _weighed(columns, truth)
    return ModelFile(
        plugin=BmodeMalignancy.name,
        origin=Origin.PUBLIC_DATA,
        description="Trained on TN5000 (Zhang et al., Sci Data 12:1437, 2025; CC BY 4.0).",
        inputs_version=BmodeMalignancy.inputs_version,
        outcomes=("benign", "malignant"),
        prevalence=float(truth.mean()),  # of the folds that set the intercept
        validation={"training_nodules": len(examples), "cross_validation": figures},
        stages={"malignant": stage},
        features=Appraiser(kernels.fit(names, measures, shapes, malignant), tuple(ensemble)).as_features(),
    ).with_cohort(columns)


def _measured(surrounds: Surrounds) -> tuple[list[str], Floats, Floats]:
    """The signs' measures and the shapes of the windows as they are, and then of jittered copies."""
    torch.manual_seed(0)
    measures, shapes = [], []
    for index, window in enumerate(track(surrounds.windows, "Measuring")):
        copies = [window, *surrounds.jittered(np.full(_JITTERED_COPIES, index))]
        measures.append(np.array([list(signs.measure(copy).values()) for copy in copies]))
        shapes.append([copy.log_height_over_width for copy in copies])
    return list(signs.measure(surrounds.windows[0])), np.stack(measures, axis=1), np.transpose(shapes)


def _network(
    surrounds: Surrounds, malignant: NDArray[np.bool_], among: NDArray[np.intp], fold: int, work: Path
) -> Network:
    path, adapter = work / f"network-{fold}.json", TypeAdapter(Network)
    if not path.exists():
        work.mkdir(parents=True, exist_ok=True)
        path.write_bytes(adapter.dump_json(networks.fit(surrounds, malignant, among, _EPOCHS, seed=fold)))
    return adapter.validate_json(path.read_bytes())


def _weighed(columns: dict[str, Floats], malignant: NDArray[np.bool_]) -> tuple[Linear, dict[str, object]]:
    """Logistic regression on out-of-fold inputs, which also calibrates. The signs share one weight."""
    own = [name for name in columns if name not in (SHAPE, APPEARANCE)]
    parts = np.column_stack([columns[SHAPE], sum(columns[name] for name in own), columns[APPEARANCE]])
    fitted = LogisticRegression(C=1e6).fit(parts, malignant)
    shape, sign, appearance = fitted.coef_[0].tolist()
    weights = {SHAPE: shape, **dict.fromkeys(own, sign), APPEARANCE: appearance}
    figures = validation.performance(malignant, fitted.decision_function(parts), float(malignant.mean()))
    for name, kept in {"shape": [0], "shape_and_signs": [0, 1], "shape_and_network": [0, 2]}.items():
        alone = LogisticRegression(C=1e6).fit(parts[:, kept], malignant).decision_function(parts[:, kept])
        figures[f"auc_of_{name}"] = round(auc(malignant, alone), 4)
    return Linear(intercept=fitted.intercept_.item(), weights=weights), figures
