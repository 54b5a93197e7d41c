"""Filters that map each value by itself. Each is scaled to leave the image's peak where it is."""

from collections.abc import Callable

import numpy as np

from thyrad.features.kernel import Floats
from thyrad.features.scan import Scan
from thyrad.features.tabled import Tabled, Values

Curve = Callable[[Floats, np.float64], Floats]


def apply(curve: Curve, scan: Scan) -> Values:
    with np.errstate(all="ignore"):  # a blank image has no scale; its NaNs are refused when they are binned
        if scan.tabled:
            return Tabled(curve(scan.tabled.table, scan.peak), scan.tabled.codes, scan.tabled.counts)
        return curve(scan.values.astype(np.float64), scan.peak)


def square(values: Floats, peak: np.float64) -> Floats:
    scale: np.float64 = 1 / np.sqrt(peak)
    return np.square(values * scale)


def square_root(values: Floats, peak: np.float64) -> Floats:
    return np.asarray(np.sign(values) * np.sqrt(np.abs(values) * peak))


def logarithm(values: Floats, peak: np.float64) -> Floats:
    scale: np.float64 = peak / np.log(peak + 1)
    return np.asarray(np.sign(values) * np.log(np.abs(values) + 1) * scale)


def exponential(values: Floats, peak: np.float64) -> Floats:
    rate: np.float64 = np.log(peak) / peak
    return np.exp(values * rate)
