"""Features of the grey level co-occurrence matrix (Haralick, Shanmugam and Dinstein, 1973)."""

from collections.abc import Collection
from math import e, exp, inf, log2, nan, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from thyrad.features import matrices
from thyrad.features.classes import directions
from thyrad.features.kernel import EPSILON, Floats, entropy_term, kernel
from thyrad.features.matrices import Cells, Integers
from thyrad.features.sample import Sample
from thyrad.features.singular import mean_second_singular_value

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
_COUNT = len(Glcm._fields)


def features(sample: Sample, wanted: Collection[str]) -> list[float]:
    lattice, settings, present = sample.lattice, sample.settings, sample.present_levels
    symmetric = settings.symmetrical_glcm
    glcm = matrices.cooccurrences(sample.levels, lattice.where, lattice.offsets, symmetric, sample.top_level)
    if norm := settings.weighting_norm:
        glcm = directions.merged(glcm, lattice.steps * lattice.spacing, norm, lambda mm: np.exp(-(mm**2)))
    means, least_imc2 = _average(*glcm, symmetric, sample.top_level)
    found, is_faint = means.tolist(), least_imc2 < _FAINT_IMC2
    if least_imc2 == inf and lattice.makes_one_matrix(lattice.steps, norm):  # and that one is empty
        found[NAMES.index("InverseVariance")] = 0.0 if sample.top_level == 1 else nan
        return [*found, nan]
    if len(present) == 1 or not (is_faint or "MCC" in wanted):
        return [*found, 1.0 if len(present) == 1 else nan]
    p, scaled = _in_full(*glcm, symmetric, present)
    if is_faint:
        found[NAMES.index("Imc1")], found[NAMES.index("Imc2")] = _faint_information(p)
        if not symmetric:
            found[NAMES.index("Correlation")] = _faint_correlation(p, present)
    if symmetric and not norm and not is_faint:
        # Haralick's Q is then similar to the square of `scaled`.
        return [*found, mean_second_singular_value(scaled)]
    return [*found, _maximal_correlation(p) if "MCC" in wanted else nan]


@kernel
def _average(cells: Cells, bounds: Integers, symmetric: bool, top_level: int) -> tuple[Floats, float]:
    """Each feature's mean over the directions that have any pair of pixels; and the least Imc2 of these."""
    means, used, least_imc2 = np.zeros(_COUNT), 0.0, inf
    for direction in range(len(bounds) - 1):
        if bounds[direction] < bounds[direction + 1]:
            found = _formulas(cells[bounds[direction] : bounds[direction + 1]], symmetric, top_level)
            for k in range(_COUNT):
                means[k] += found[k]
            used += 1
            least_imc2 = min(least_imc2, found.Imc2)
    for k in range(_COUNT):
        means[k] /= used
    return means, least_imc2


@kernel
def _describe(counts: Floats, total: float) -> tuple[float, float, float]:
    """The mean, variance and entropy of the distribution in which k has been seen counts[k] times."""
    mean = variance = entropy = 0.0
    log2_total = log2(total)
    for k in range(len(counts)):
        mean += k * counts[k]
    mean /= total
    for k in range(len(counts)):
        variance += (k - mean) * (k - mean) * counts[k]
        entropy += entropy_term(counts[k], total, log2_total)
    return mean, variance / total, entropy


@kernel
def _copies(i: float, j: float, symmetric: bool) -> float:
    """How many of the matrix's cells a listed one stands for."""
    return 1.0 + (symmetric & (i != j))


@kernel
def _formulas(cells: Cells, symmetric: bool, top_level: int) -> Glcm:
    # The marginal counts: of i, of j, of |i - j| and of i + j.
    of_i, of_j = np.zeros(top_level + 1), np.zeros(top_level + 1)
    of_difference, of_sum = np.zeros(top_level + 1), np.zeros(2 * top_level + 1)
    total = 0.0
    for c in range(len(cells)):
        i, j = cells[c, 0], cells[c, 1]
        count = cells[c, 2] * _copies(i, j, symmetric)
        of_i[np.uint32(i)] += count
        of_j[np.uint32(j)] += count
        of_difference[np.uint32(abs(i - j))] += count
        of_sum[np.uint32(i + j)] += count
        total += count
    for level in range(len(of_i) if symmetric else 0):
        of_i[level] = of_j[level] = (of_i[level] + of_j[level]) / 2
    mean_i, variance_i, entropy_i = _describe(of_i, total)
    mean_j, variance_j, entropy_j = _describe(of_j, total)
    mean_difference, variance_difference, entropy_difference = _describe(of_difference, total)
    mean_sum, variance_sum, entropy_sum = _describe(of_sum, total)

    covariance = energy = entropy = largest = 0.0
    log2_total, unit = log2(total), 1 / total
    for c in range(len(cells)):
        i, j, p = cells[c, 0], cells[c, 1], cells[c, 2] * unit
        copies = _copies(i, j, symmetric)
        covariance += copies * p * (i - mean_i) * (j - mean_j)
        energy += copies * p * p
        entropy += copies * entropy_term(cells[c, 2], total, log2_total)
        largest = max(largest, p)

    shade = prominence = 0.0
    for k in range(len(of_sum)):
        cube = (k - mean_sum) * (k - mean_sum) * (k - mean_sum) * of_sum[k]
        shade += cube
        prominence += cube * (k - mean_sum)

    inverse = inverse_moment = inverse_normalised = inverse_moment_normalised = inverse_variance = 0.0
    for k in range(top_level):
        if of_difference[k] == 0:
            continue
        p, share = of_difference[k] * unit, k / top_level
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


@kernel
def _in_full(cells: Cells, bounds: Integers, symmetric: bool, present: Integers) -> tuple[Floats, Floats]:
    """p(i, j) and p(i, j) / sqrt(px(i) py(j)), as (direction, i, j), over the levels that occur."""
    size, rank = len(present), np.zeros(present[-1] + 1, np.int64)
    for k in range(size):
        rank[present[k]] = k
    p, scaled = np.zeros((len(bounds) - 1, size, size)), np.zeros((len(bounds) - 1, size, size))
    used = 0
    for direction in range(len(bounds) - 1):
        own = cells[bounds[direction] : bounds[direction + 1]]
        if not len(own):
            continue
        of_i, of_j, total = np.zeros(size), np.zeros(size), 0.0
        for c in range(len(own)):
            i, j = rank[int(own[c, 0])], rank[int(own[c, 1])]
            p[used, i, j] = own[c, 2]
            if symmetric:
                p[used, j, i] = own[c, 2]
        for i in range(size):
            for j in range(size):
                of_i[i] += p[used, i, j]
                of_j[j] += p[used, i, j]
            total += of_i[i]
        for i in range(size):
            for j in range(size):
                p[used, i, j] /= total
                scaled[used, i, j] = p[used, i, j] / sqrt(of_i[i] * of_j[j] * (1 / (total * total)) + EPSILON)
        used += 1
    return p[:used], scaled[:used]


def _independent(p: Floats) -> Floats:
    """px(i) py(j)."""
    product: Floats = p.sum(axis=2, keepdims=True) * p.sum(axis=1, keepdims=True)
    return product


def _maximal_correlation(p: Floats) -> float:
    """The root of the second eigenvalue of Haralick's Q, term by term."""
    divisors, q = _independent(p) + EPSILON, np.zeros_like(p)
    for k in range(p.shape[2]):
        q += p[:, :, None, k] * p[:, None, :, k] / divisors[:, :, None, k]
    return _mean_root(np.sort(np.linalg.eigvals(q))[:, -2])


def _mean_root(squares: NDArray[np.inexact]) -> float:
    """Over the directions. Like PyRadiomics, this leaves out one whose zero has rounded below zero."""
    kept = squares if np.iscomplexobj(squares) else squares[squares >= 0]
    return float(np.sqrt(kept).real.mean()) if kept.size else nan


def _faint_information(p: Floats) -> tuple[float, float]:
    """Imc1 and Imc2 term by term, as Haralick writes them, so that they round as PyRadiomics' do."""

    def cross_entropy(weights: Floats, of: Floats) -> Floats:
        return -_sums(weights * np.log2(of + EPSILON))

    of_i, of_j, product = p.sum(axis=2), p.sum(axis=1), _independent(p)
    hxy, hxy1, hxy2 = cross_entropy(p, p), cross_entropy(p, product), cross_entropy(product, product)
    imc1 = (hxy - hxy1) / np.maximum(cross_entropy(of_i, of_i), cross_entropy(of_j, of_j))
    return float(imc1.mean()), _mean_root(1 - e ** (-2 * (hxy2 - hxy)))


def _faint_correlation(p: Floats, present: Integers) -> float:
    """Term by term. Where every pair starts, or ends, at one level, rounding decides between 0 and 1."""
    i, j = (levels - _sums(levels * p)[:, None, None] for levels in (present[:, None], present[None, :]))
    spread = np.sqrt(_sums(p * i**2)) * np.sqrt(_sums(p * j**2))
    return float(np.where(spread == 0, 1, _sums(p * i * j) / (spread + EPSILON)).mean())


def _sums(terms: Floats) -> Floats:
    """For each direction, added one by one."""
    return terms.reshape(len(terms), -1).cumsum(axis=1)[:, -1]
