"""Making one set of features out of a matrix for each direction."""

from collections.abc import Sequence
from math import nan

import numpy as np

from thyrad.features.kernel import Floats
from thyrad.features.lattice import Steps
from thyrad.features.matrices import Cells
from thyrad.features.settings import Norm


def average(rows: Sequence[Sequence[float]], width: int) -> list[float]:
    """Each feature's mean over the directions. NaN without any: no two pixels are neighbours."""
    count = len(rows)
    return [sum(column) / count for column in zip(*rows, strict=True)] if count else [nan] * width


def lengths(steps: Steps, spacing: tuple[float, ...], norm: Norm) -> Floats:
    order = {"euclidean": 2, "manhattan": 1, "infinity": np.inf}[norm]
    found: Floats = np.linalg.norm(steps * spacing, order, axis=1)
    return found


def merged(matrices: Sequence[Cells], weights: Floats) -> list[Cells]:
    """The weighted sum of the matrices, as the only one; or none, if it is empty."""
    weighted = [cells * (1, 1, weight) for cells, weight in zip(matrices, weights, strict=True)]
    cells = np.concatenate([np.empty((0, 3)), *weighted])
    cells = cells[cells[:, 2] > 0]
    places, index = np.unique(cells[:, :2], axis=0, return_inverse=True)
    return [np.column_stack([places, np.bincount(index.ravel(), cells[:, 2])])] if len(cells) else []
