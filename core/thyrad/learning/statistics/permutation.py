"""Whether a model's accuracy on held-out nodules could be chance."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True)
class PermutationTest:
    accuracy: float
    shuffled: NDArray[np.float64]  # the accuracy against each shuffle of the labels
    resampled: NDArray[np.float64]  # the accuracy on each bootstrap sample, with the true labels
    p: float


def permutation_test(
    classes: ArrayLike, called: ArrayLike, rounds: int = 1000, seed: int = 0
) -> PermutationTest:
    """The calls must come from a model that never saw these labels: then no refit is needed."""
    truth, calls = np.asarray(classes), np.asarray(called)
    random = np.random.default_rng(seed)
    right = truth == calls
    shuffled = np.array([(random.permutation(truth) == calls).mean() for _ in range(rounds)])
    resampled = random.binomial(right.size, right.mean(), rounds) / right.size
    # The true labelling is one of the permutations, so p is never zero (Phipson and Smyth 2010).
    p = (np.count_nonzero(shuffled >= right.mean()) + 1) / (rounds + 1)
    return PermutationTest(float(right.mean()), shuffled, resampled, float(p))
