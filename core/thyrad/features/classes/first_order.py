"""First-order statistics of the region's values, and of their grey levels."""

from collections.abc import Collection
from math import nan, prod, sqrt

import numpy as np
from numpy.typing import NDArray

from thyrad.features.kernel import Floats, entropy_term, kernel, summing_kernel
from thyrad.features.sample import Sample

NAMES = (
    "10Percentile", "90Percentile", "Energy", "Entropy", "InterquartileRange", "Kurtosis", "Maximum", "Mean",
    "MeanAbsoluteDeviation", "Median", "Minimum", "Range", "RobustMeanAbsoluteDeviation", "RootMeanSquared",
    "Skewness", "TotalEnergy", "Uniformity", "Variance",
)  # fmt: skip


def features(sample: Sample, _wanted: Collection[str]) -> dict[str, float]:
    ordered, count = sample.ordered, len(sample.values)
    minimum, p10, p25, median, p75, p90, maximum = (
        _quantile(ordered, share) for share in (0.0, 0.1, 0.25, 0.5, 0.75, 0.9, 1.0)
    )
    # Numpy's sum, in raster order: a flat region's skewness and kurtosis come from how this mean is rounded.
    mean = float(sample.values.sum()) / count
    deviation, m2, m3, m4, energy = _moments(sample.values, mean, sample.settings.voxel_array_shift)
    central = ordered[ordered.searchsorted(p10) : ordered.searchsorted(p90, "right")]
    robust = _moments(central, central.sum() / len(central), 0.0)[0] if len(central) else nan
    entropy, uniformity = _disorder(sample.histogram, count)
    return {
        "10Percentile": p10,
        "90Percentile": p90,
        "Energy": energy,
        "Entropy": entropy,
        "InterquartileRange": p75 - p25,
        "Kurtosis": m4 / m2**2 if m2 else 0.0,  # not excess kurtosis
        "Maximum": maximum,
        "Mean": mean,
        "MeanAbsoluteDeviation": deviation,
        "Median": median,
        "Minimum": minimum,
        "Range": maximum - minimum,
        "RobustMeanAbsoluteDeviation": robust,
        "RootMeanSquared": sqrt(energy / count),
        "Skewness": m3 / m2**1.5 if m2 else 0.0,
        "StandardDeviation": sqrt(m2),
        "TotalEnergy": energy * prod(sample.lattice.spacing),
        "Uniformity": uniformity,
        "Variance": m2,
    }


@kernel
def _quantile(ordered: Floats, share: float) -> float:
    """Linear interpolation, from the nearer of the two values, as numpy's."""
    position = (len(ordered) - 1) * share
    rank = int(position)
    below, above, part = ordered[rank], ordered[min(rank + 1, len(ordered) - 1)], position - rank
    return float(below + (above - below) * part if part < 0.5 else above - (above - below) * (1 - part))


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


@kernel
def _disorder(histogram: NDArray[np.int64], count: int) -> tuple[float, float]:
    entropy = uniformity = 0.0
    for pixels in histogram:
        entropy += entropy_term(pixels / count)
        uniformity += (pixels / count) * (pixels / count)
    return entropy, uniformity
