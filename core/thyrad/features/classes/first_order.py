"""First-order statistics of the region's values, and of their grey levels."""

from collections.abc import Collection
from math import log2, prod, sqrt

import numpy as np

from thyrad.features.counting import Counts
from thyrad.features.kernel import Floats, entropy_term, kernel, summing_kernel
from thyrad.features.percentiles import percentiles, sorted_percentiles
from thyrad.features.sample import Sample

_SHARES = np.array([0.1, 0.25, 0.5, 0.75, 0.9])

NAMES = (
    "10Percentile", "90Percentile", "Energy", "Entropy", "InterquartileRange", "Kurtosis", "Maximum", "Mean",
    "MeanAbsoluteDeviation", "Median", "Minimum", "Range", "RobustMeanAbsoluteDeviation", "RootMeanSquared",
    "Skewness", "StandardDeviation", "TotalEnergy", "Uniformity", "Variance",
)  # fmt: skip


def features(sample: Sample, _wanted: Collection[str]) -> list[float]:
    values, count, minimum, maximum = sample.values, len(sample.values), sample.minimum, sample.maximum
    p10, p25, median, p75, p90 = (
        sorted_percentiles(values, _SHARES)
        if sample.is_sorted
        else percentiles(values, minimum, maximum, _SHARES)
    ).tolist()
    # Numpy's own sum: a flat region's skewness and kurtosis come from how this mean is rounded.
    mean = float(np.add.reduce(values)) / count
    deviation, m2, m3, m4, energy = _moments(values, mean, sample.settings.voxel_array_shift)
    entropy, uniformity = _disorder(sample.histogram, count)
    found = {
        "10Percentile": p10,
        "90Percentile": p90,
        "Energy": energy,
        "Entropy": entropy,
        "InterquartileRange": p75 - p25,
        "Kurtosis": m4 / m2 / m2 if m2 else 0.0,  # not excess kurtosis
        "Maximum": maximum,
        "Mean": mean,
        "MeanAbsoluteDeviation": deviation,
        "Median": median,
        "Minimum": minimum,
        "Range": maximum - minimum,
        "RobustMeanAbsoluteDeviation": _deviation_between(values, p10, p90),
        "RootMeanSquared": sqrt(energy / count),
        "Skewness": m3 / m2 / sqrt(m2) if m2 else 0.0,
        "StandardDeviation": sqrt(m2),
        "TotalEnergy": energy * prod(sample.lattice.spacing),
        "Uniformity": uniformity,
        "Variance": m2,
    }
    return list(map(found.__getitem__, NAMES))


@summing_kernel
def _moments(values: Floats, mean: float, shift: float) -> tuple[float, float, float, float, float]:
    """The mean absolute deviation, the second to fourth central moments, and the energy."""
    absolute = second = third = fourth = energy = 0.0
    for k in range(len(values)):
        deviation = values[k] - mean
        square = deviation * deviation
        absolute += abs(deviation)
        second += square
        third += square * deviation
        fourth += square * square
        energy += (values[k] + shift) * (values[k] + shift)
    count = len(values)
    return absolute / count, second / count, third / count, fourth / count, energy


@summing_kernel
def _deviation_between(values: Floats, low: float, high: float) -> float:
    """The mean absolute deviation of the values from `low` to `high`."""
    count = total = absolute = 0.0
    for k in range(len(values)):
        within = np.float64((low <= values[k]) & (values[k] <= high))
        count += within
        total += within * values[k]
    mean = total / count
    for k in range(len(values)):
        absolute += np.float64((low <= values[k]) & (values[k] <= high)) * abs(values[k] - mean)
    return float(absolute / count)


@kernel
def _disorder(histogram: Counts, count: int) -> tuple[float, float]:
    entropy = uniformity = 0.0
    for pixels in histogram:
        entropy += entropy_term(float(pixels), float(count), log2(count))
        uniformity += (pixels / count) * (pixels / count)
    return entropy, uniformity
