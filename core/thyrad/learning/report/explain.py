"""What a fitted model does with its inputs, found by asking it for predictions."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import optimize
from scipy.cluster import hierarchy

from thyrad.learning.statistics import confusion_matrix

Floats = NDArray[np.float64]
Predict = Callable[[Floats], Floats]  # (nodules, inputs) to (nodules, outcomes)
Columns = Sequence[int]  # inputs that change together, such as the levels of one descriptor

_GRID_POINTS = 25


def influence(predict: Predict, rows: Floats, players: Sequence[Columns]) -> Floats:
    """How far predictions move, on average, when each player takes another nodule's values."""
    usual, others = predict(rows), np.random.default_rng(0).permutation(rows)
    return np.array([np.abs(predict(_with(rows, p, others[:, p])) - usual).mean() for p in players])


def shapley_values(predict: Predict, rows: Floats, background: Floats, players: Sequence[Columns]) -> Floats:
    """SHAP values as (outcomes, nodules, players), by sampling (Strumbelj and Kononenko 2014).

    Each background nodule is turned into each of `rows` one player at a time, in a random order and in its
    reverse. That is exact up to pairwise interactions, and a nodule's values always add up to its
    prediction less the background's mean.
    """
    random = np.random.default_rng(0)
    totals = np.zeros((len(players), *predict(rows).shape))
    for start in background:
        order = random.permutation(len(players))
        for walk in (order, order[::-1]):
            mixed = np.tile(start, (len(rows), 1))
            before = predict(mixed[:1])
            for player in walk:
                mixed[:, players[player]] = rows[:, players[player]]
                after = predict(mixed)
                totals[player] += after - before
                before = after
    return totals.T / (2 * len(background))


def partial_dependence(predict: Predict, rows: Floats, column: int) -> tuple[Floats, Floats]:
    """A grid over the middle 90% of an input, and the mean prediction with every nodule set to each point."""
    low, high = np.quantile(rows[:, column], (0.05, 0.95))
    grid = np.linspace(low, high, _GRID_POINTS)
    return grid, np.array([predict(_with(rows, [column], value)).mean(axis=0) for value in grid])


def misfits(tree: Floats, truth: NDArray[np.intp]) -> NDArray[np.bool_]:
    """With the tree cut into one cluster for each outcome, the nodules outside their outcome's cluster."""
    outcomes, index = np.unique(truth, return_inverse=True)
    cluster = hierarchy.fcluster(tree, len(outcomes), "maxclust") - 1
    _, home = optimize.linear_sum_assignment(confusion_matrix(index, cluster, len(outcomes)), maximize=True)
    return np.asarray(cluster != home[index])


def _with(rows: Floats, columns: Columns, values: Floats) -> Floats:
    changed = rows.copy()
    changed[:, columns] = values
    return changed
