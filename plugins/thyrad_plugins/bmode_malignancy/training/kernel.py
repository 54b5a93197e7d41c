"""A least-squares kernel machine on the signs, kept small by centring its kernels on clusters."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from sklearn.metrics.pairwise import rbf_kernel

from thyrad.models import Rbf, Scale
from thyrad_plugins.bmode_malignancy.signs import SHAPE

_WIDTH = 0.3  # gamma, times the number of inputs
_RIDGE = 0.3  # for each copy of the cohort
_SHAPE_WEIGHT = 5  # alone among hundreds of inputs, height over width would be drowned
_CLIP = 4  # deviations


def fit(names: Sequence[str], copies: NDArray[np.float64], malignant: NDArray[np.bool_], centres: int) -> Rbf:
    """`copies` is (copy, nodule, input): the cohort as it is, then any altered copies of it."""
    means, deviations = copies[0].mean(axis=0), copies[0].std(axis=0)
    deviations[names.index(SHAPE)] /= _SHAPE_WEIGHT
    limit = _CLIP * _SHAPE_WEIGHT
    scaled = ((copies - means) / deviations).clip(-limit, limit)
    clusters = KMeans(centres, n_init=1, max_iter=10, random_state=0).fit(scaled.mean(axis=0))
    vectors = clusters.cluster_centers_.astype(np.float32)
    gamma = _WIDTH / len(names)
    kernels = rbf_kernel(scaled.reshape(-1, len(names)), vectors, gamma)
    usual, targets = kernels.mean(axis=0), np.tile(2.0 * malignant - 1, len(copies))
    kernels -= usual
    penalty = _RIDGE * len(copies) * rbf_kernel(vectors.astype(np.float64), gamma=gamma)
    coefficients = np.linalg.solve(kernels.T @ kernels + penalty, kernels.T @ targets)
    return Rbf(
        intercept=float(targets.mean() - usual @ coefficients),
        inputs=tuple(names),
        scaling={n: Scale(m, d) for n, m, d in zip(names, means.tolist(), deviations.tolist(), strict=True)},
        clip=(-limit, limit),
        gamma=gamma,
        coefficients=coefficients,
        support_vectors=vectors,
    )
