"""Turning a classifier's scores into probabilities."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from thyrad.learning.predictions import Indices
from thyrad.learning.selection import spread
from thyrad.models import Calibration
from thyrad.models.arrays import Floats

# Scores that carry no signal get nearly the prevalence, and are never turned upside down.
_LEAST_SLOPE = 1e-3


def calibrate(scores: Floats, truth: Indices) -> tuple[list[Calibration], Floats]:
    """Platt's sigmoid for one column of held-out scores, or a softmax for one column to each outcome.

    Returns each column's calibration, and the probabilities that they give.
    """
    centre, scale = scores.mean(axis=0), spread(scores.std(axis=0))
    standard = (scores - centre) / scale
    columns, counts = scores.shape[1], np.bincount(truth)
    # Platt (1999): targets short of 0 and 1, so that a separable cohort does not give certainty.
    wanted = (np.diag(counts) + 1)[truth] / (counts + len(counts))[truth, None]

    def log_probabilities(parameters: Floats) -> Floats:
        logits = standard * parameters[:columns] + parameters[columns:]
        logs: Floats = log_softmax(np.pad(logits, ((0, 0), (len(counts) - columns, 0))), axis=1)
        return logs

    def loss(parameters: Floats) -> tuple[float, Floats]:
        logs = log_probabilities(parameters)
        error = (np.exp(logs) - wanted)[:, -columns:]
        return -(wanted * logs).sum(), np.concatenate([(error * standard).sum(axis=0), error.sum(axis=0)])

    bounds = [(_LEAST_SLOPE, None)] * columns + [(None, None)] * columns
    best = minimize(loss, np.repeat([1.0, 0.0], columns), jac=True, method="L-BFGS-B", bounds=bounds).x
    slopes = best[:columns] / scale
    pairs = zip(slopes.tolist(), (best[columns:] - slopes * centre).tolist(), strict=True)
    return [Calibration(slope, intercept) for slope, intercept in pairs], np.exp(log_probabilities(best))
