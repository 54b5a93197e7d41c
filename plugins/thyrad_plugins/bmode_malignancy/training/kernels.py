"""One kernel machine for each sign, all fitted together by least squares so that their scores add up."""

import dataclasses
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag
from sklearn.cluster import KMeans
from sklearn.metrics.pairwise import rbf_kernel

from thyrad.models import Rbf, Scale
from thyrad.models.arrays import Floats
from thyrad_plugins.bmode_malignancy.appraiser import SignScorer
from thyrad_plugins.bmode_malignancy.signs import sign_of

_CENTRES = 250  # kernels sit on clusters, not on nodules: the file is small, and holds nobody's measures
_WIDTH = 0.25  # gamma, times the number of measures
_RIDGE = 0.2  # for each copy of the cohort
_CLIP = 4.0  # deviations


def fit(
    names: Sequence[str], copies: Floats, shapes: Floats, malignant: NDArray[np.bool_]
) -> dict[str, SignScorer]:
    """`copies` is (copy, nodule, measure), and `shapes` (copy, nodule). The first copy is not jittered."""
    columns = {
        sign: [i for i, name in enumerate(names) if sign_of(name) == sign] for sign in map(sign_of, names)
    }
    machines, bases, penalties = {}, [], []
    for sign, own in columns.items():
        machines[sign], basis = _unfitted([names[i] for i in own], copies[:, :, own])
        bases.append(basis)
        similarity = rbf_kernel(machines[sign].support_vectors.astype(np.float64), gamma=machines[sign].gamma)
        penalties.append(_RIDGE * len(copies) * len(names) / len(own) * similarity)
    # Shape takes part, unpenalised, so that the signs are not credited with what it says.
    design = np.column_stack([*bases, shapes.ravel()])
    usual = design.mean(axis=0)
    design -= usual
    targets = np.tile(2.0 * malignant - 1, len(copies))
    solution = np.linalg.solve(design.T @ design + block_diag(*penalties, 0), design.T @ targets)
    scorers = {}
    for index, (sign, machine) in enumerate(machines.items()):
        part = slice(index * _CENTRES, (index + 1) * _CENTRES)
        fitted = dataclasses.replace(
            machine, coefficients=solution[part], intercept=-float(usual[part] @ solution[part])
        )
        farthest = SignScorer(fitted, 0).distance(copies[0][:, columns[sign]]).max()
        scorers[sign] = SignScorer(fitted, float(farthest))
    return scorers


def _unfitted(names: Sequence[str], copies: Floats) -> tuple[Rbf, Floats]:
    """A machine without coefficients, and the value of each of its kernels for each row."""
    means, deviations = copies[0].mean(axis=0), copies[0].std(axis=0)
    scaled = ((copies - means) / deviations).clip(-_CLIP, _CLIP)
    centres = KMeans(_CENTRES, n_init=1, max_iter=10, random_state=0).fit(scaled[0]).cluster_centers_
    machine = Rbf(
        intercept=0.0,
        inputs=tuple(names),
        scaling=dict(zip(names, map(Scale, means.tolist(), deviations.tolist()), strict=True)),
        clip=(-_CLIP, _CLIP),
        gamma=_WIDTH / len(names),
        coefficients=np.zeros(_CENTRES),
        support_vectors=centres.astype(np.float32),
    )
    return machine, rbf_kernel(scaled.reshape(-1, len(names)), machine.support_vectors, machine.gamma)
