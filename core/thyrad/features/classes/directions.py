"""Merging the matrices of all directions into one, for the setting weightingNorm."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from thyrad.features.kernel import Floats
from thyrad.features.matrices import Matrices
from thyrad.features.settings import Norm

_ORDERS = {"manhattan": 1, "euclidean": 2, "infinity": np.inf}


def merged(
    matrices: Matrices, steps_mm: ArrayLike, norm: Norm, weight: Callable[[Floats], Floats]
) -> Matrices:
    """The sum of the matrices, each weighted by a function of the length of its step."""
    cells, bounds = matrices
    counts = cells[: bounds[-1], 2]
    if norm != "no_weighting":
        counts = counts * weight(
            np.linalg.norm(np.asarray(steps_mm, np.float64), _ORDERS[norm], axis=1)
        ).repeat(np.diff(bounds))
    (kept,) = counts.nonzero()
    places, index = np.unique(cells[kept, :2], axis=0, return_inverse=True)
    summed = np.column_stack([places, np.bincount(index.ravel(), counts[kept])])
    return np.ascontiguousarray(summed), np.array([0, len(places)])
