"""Fits the shipped model on TN5000's `train` split."""

from pathlib import Path

import numpy as np
import typer
from sklearn.linear_model import LogisticRegression

from thyrad.models import Linear, ModelFile
from thyrad.results import Origin
from thyrad_plugins.bmode_malignancy import BmodeMalignancy, signs
from thyrad_plugins.bmode_malignancy.training import kernel, tn5000
from thyrad_plugins.bmode_malignancy.window import window_of

CENTRES = 100


def main(data: Path, out: Path = BmodeMalignancy.shipped_model) -> None:
    """Train on the TN5000 folder DATA."""
    examples = tn5000.read_split(data, "train")
    measured = [signs.measure(window_of(example.load().view())) for example in examples]
    names, table = list(measured[0]), np.array([[list(row.values()) for row in measured]])
    malignant = np.array([example.malignant for example in examples])
    folds = np.array([example.fold for example in examples])
    unseen = np.empty((len(examples), 1))
    for held in (folds == fold for fold in range(tn5000.FOLDS)):
        unseen[held, 0] = kernel.fit(names, table[:, ~held], malignant[~held], CENTRES).predict(
            table[0, held]
        )
    platt = LogisticRegression(C=1e6).fit(unseen, malignant)
    ModelFile(
        plugin=BmodeMalignancy.name,
        origin=Origin.PUBLIC_DATA,
        description="Trained on TN5000 (Zhang et al., Sci Data 12:1437, 2025; CC BY 4.0).",
        outcomes=("benign", "malignant"),
        prevalence=float(malignant.mean()),
        stages={
            "signs": kernel.fit(names, table, malignant, CENTRES),
            "malignant": Linear(intercept=platt.intercept_.item(), weights={"signs": platt.coef_.item()}),
        },
    ).with_cohort(dict(zip(names, table[0].T, strict=True))).write(out)


if __name__ == "__main__":
    typer.run(main)
