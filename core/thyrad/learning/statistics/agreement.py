"""How well readers' measurements of the same nodules agree."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def icc(*readings: ArrayLike) -> NDArray[np.float64]:
    """ICC(2,1) of each feature, from one (nodules, features) array for each reading.

    Two-way random effects, absolute agreement, single measures (Shrout and Fleiss, Psychol Bull
    1979;86:420). A feature that never varies, or has a missing value, gets NaN and so passes no threshold.
    """
    values = np.stack([np.asarray(reading, dtype=np.float64) for reading in readings])
    readers, nodules = values.shape[:2]
    if readers < 2 or nodules < 2:
        raise ValueError("an ICC needs at least two readings of two nodules")
    values = values - values[0, 0]  # so that a constant feature is exactly zero, not rounding noise
    values -= values.mean(axis=(0, 1))
    by_nodule, by_reader = values.mean(axis=0), values.mean(axis=1)
    residuals = values - by_nodule - by_reader[:, np.newaxis]

    between_nodules = readers * np.square(by_nodule).sum(axis=0) / (nodules - 1)
    between_readers = nodules * np.square(by_reader).sum(axis=0) / (readers - 1)
    error = np.square(residuals).sum(axis=(0, 1)) / ((nodules - 1) * (readers - 1))
    total = between_nodules + (readers - 1) * error + readers * (between_readers - error) / nodules
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray((between_nodules - error) / total)
