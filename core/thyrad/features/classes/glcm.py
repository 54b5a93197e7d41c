"""Features of the grey level co-occurrence matrix (Haralick, Shanmugam and Dinstein, 1973)."""

from collections.abc import Collection, Sequence
from math import e, exp, nan, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from thyrad.features import matrices
from thyrad.features.classes import directions
from thyrad.features.kernel import EPSILON, Floats, entropy_term, kernel
from thyrad.features.matrices import Cells
from thyrad.features.sample import Sample

# Below this Imc2, a direction's mutual information is so small that rounding shows in it.
_FAINT_IMC2 = 0.01


class Glcm(NamedTuple):
    Autocorrelation: float
    ClusterProminence: float
    ClusterShade: float
    ClusterTendency: float
    Contrast: float
    Correlation: float
    DifferenceAverage: float
    DifferenceEntropy: float
    DifferenceVariance: float
    Id: float
    Idm: float
    Idmn: float
    Idn: float
    Imc1: float
    Imc2: float
    InverseVariance: float
    JointAverage: float
    JointEnergy: float
    JointEntropy: float
    MaximumProbability: float
    SumAverage: float
    SumEntropy: float
    SumSquares: float


NAMES = (*Glcm._fields, "MCC")


def features(sample: Sample, wanted: Collection[str]) -> dict[str, float]:
    by_direction = _matrices(sample)
    rows = [_formulas(cells, sample.top_level) for cells in by_direction]
    found = dict(zip(Glcm._fields, directions.average(rows, len(Glcm._fields)), strict=True))
    (present,) = sample.histogram.nonzero()
    if len(present) == 1:
        return found | {"MCC": 1.0}
    if any(row.Imc2 < _FAINT_IMC2 for row in rows):
        found["Imc1"], found["Imc2"] = _faint_information(_probabilities(by_direction, present))
    if "MCC" in wanted:
        found["MCC"] = _maximal_correlation(_probabilities(by_direction, present)) if rows else nan
    return found


def _matrices(sample: Sample) -> list[Cells]:
    lattice, settings, width = sample.lattice, sample.settings, sample.top_level + 1
    tally = np.zeros(width * width, np.uint32)
    found = [
        matrices.cooccurrences(sample.levels, lattice.where, offset, settings.symmetrical_glcm, tally, width)
        for offset in lattice.offsets(lattice.steps)
    ]
    match settings.weighting_norm:
        case None:
            return [cells for cells in found if len(cells)]
        case "no_weighting":
            return directions.merged(found, np.ones(len(found)))
        case norm:
            lengths = directions.lengths(lattice.steps, lattice.spacing, norm)
            return directions.merged(found, np.exp(-(lengths**2)))


@kernel
def _describe(counts: Floats, total: float) -> tuple[float, float, float]:
    """The mean, variance and entropy of the distribution in which k has been seen counts[k] times."""
    mean = variance = entropy = 0.0
    for k in range(len(counts)):
        mean += k * counts[k]
    mean /= total
    for k in range(len(counts)):
        variance += (k - mean) * (k - mean) * counts[k]
        entropy += entropy_term(counts[k] / total)
    return mean, variance / total, entropy


@kernel
def _formulas(cells: Cells, top_level: int) -> Glcm:
    # The marginal counts: of i, of j, of |i - j| and of i + j.
    of_i, of_j = np.zeros(top_level + 1), np.zeros(top_level + 1)
    of_difference, of_sum = np.zeros(top_level + 1), np.zeros(2 * top_level + 1)
    total = 0.0
    for c in range(len(cells)):
        i, j, count = cells[c, 0], cells[c, 1], cells[c, 2]
        of_i[np.uint32(i)] += count
        of_j[np.uint32(j)] += count
        of_difference[np.uint32(abs(i - j))] += count
        of_sum[np.uint32(i + j)] += count
        total += count
    mean_i, variance_i, entropy_i = _describe(of_i, total)
    mean_j, variance_j, entropy_j = _describe(of_j, total)
    mean_difference, variance_difference, entropy_difference = _describe(of_difference, total)
    mean_sum, variance_sum, entropy_sum = _describe(of_sum, total)

    covariance = energy = entropy = largest = 0.0
    for c in range(len(cells)):
        p = cells[c, 2] / total
        covariance += p * (cells[c, 0] - mean_i) * (cells[c, 1] - mean_j)
        energy += p * p
        entropy += entropy_term(p)
        largest = max(largest, p)

    shade = prominence = 0.0
    for k in range(len(of_sum)):
        cube = (k - mean_sum) * (k - mean_sum) * (k - mean_sum) * of_sum[k]
        shade += cube
        prominence += cube * (k - mean_sum)

    inverse = inverse_moment = inverse_normalised = inverse_moment_normalised = inverse_variance = 0.0
    for k in range(top_level):
        p, share = of_difference[k] / total, k / top_level
        inverse += p / (1 + k)
        inverse_moment += p / (1 + k * k)
        inverse_normalised += p / (1 + share)
        inverse_moment_normalised += p / (1 + share * share)
        inverse_variance += p / (k * k) if k else 0.0

    # Haralick's HXY1 and HXY2 both equal HX + HY, which spares a logarithm for every empty cell.
    information = max(entropy_i + entropy_j - entropy, 0.0)
    spread = sqrt(variance_i * variance_j)
    correlation = covariance / (spread + EPSILON) if spread else 1.0
    imc1 = -information / max(entropy_i, entropy_j) if information else 0.0
    return Glcm(
        Autocorrelation=covariance + mean_i * mean_j,
        ClusterProminence=prominence / total,
        ClusterShade=shade / total,
        ClusterTendency=variance_sum,
        Contrast=variance_difference + mean_difference * mean_difference,
        Correlation=correlation,
        DifferenceAverage=mean_difference,
        DifferenceEntropy=entropy_difference,
        DifferenceVariance=variance_difference,
        Id=inverse,
        Idm=inverse_moment,
        Idmn=inverse_moment_normalised,
        Idn=inverse_normalised,
        Imc1=imc1,
        Imc2=sqrt(1 - exp(-2 * information)),
        InverseVariance=inverse_variance,
        JointAverage=mean_i,
        JointEnergy=energy,
        JointEntropy=entropy,
        MaximumProbability=largest,
        SumAverage=mean_sum,
        SumEntropy=entropy_sum,
        SumSquares=variance_i,
    )


def _probabilities(by_direction: Sequence[Cells], present: NDArray[np.intp]) -> Floats:
    """The matrices in full, as (direction, i, j), over the levels that occur."""
    rank = np.zeros(present[-1] + 1, np.int64)
    rank[present] = np.arange(len(present))
    full = np.zeros((len(by_direction), len(present), len(present)))
    for cells, matrix in zip(by_direction, full, strict=True):
        _spread_out(cells, rank, matrix)
    return full


@kernel
def _spread_out(cells: Cells, rank: NDArray[np.int64], matrix: Floats) -> None:
    total = 0.0
    for c in range(len(cells)):
        total += cells[c, 2]
    for c in range(len(cells)):
        matrix[rank[int(cells[c, 0])], rank[int(cells[c, 1])]] = cells[c, 2] / total


def _independent(p: Floats) -> Floats:
    """What the probabilities would be if i and j were independent."""
    product: Floats = p.sum(axis=2, keepdims=True) * p.sum(axis=1, keepdims=True)
    return product


def _maximal_correlation(p: Floats) -> float:
    """The root of the second eigenvalue of Haralick's Q, which is similar to this symmetric product."""
    scaled = p / np.sqrt(_independent(p) + EPSILON)
    second = np.linalg.eigvalsh(scaled @ scaled.mT)[:, -2]
    return float(np.sqrt(np.maximum(second, 0)).sum()) / len(p)


def _faint_information(p: Floats) -> tuple[float, float]:
    """Imc1 and Imc2 term by term, as Haralick writes them, so that they round as PyRadiomics' do."""

    def cross_entropy(weights: Floats, of: Floats) -> Floats:
        terms = (weights * np.log2(of + EPSILON)).reshape(len(p), -1)
        return -terms.cumsum(axis=1)[:, -1]

    of_i, of_j, product = p.sum(axis=2), p.sum(axis=1), _independent(p)
    hxy, hxy1, hxy2 = cross_entropy(p, p), cross_entropy(p, product), cross_entropy(product, product)
    imc1 = (hxy - hxy1) / np.maximum(cross_entropy(of_i, of_i), cross_entropy(of_j, of_j))
    squares = 1 - e ** (-2 * (hxy2 - hxy))
    imc2 = np.sqrt(squares[squares >= 0])  # PyRadiomics leaves out a direction that rounds below zero
    return float(imc1.mean()), float(imc2.mean()) if imc2.size else nan
