"""Steps that judge inputs one or two at a time."""

from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from thyrad.learning import statistics
from thyrad.learning.cohort import tabulate
from thyrad.learning.selection import Sample, Step, standardised
from thyrad.learning.traces import Ranking
from thyrad.models.arrays import Floats
from thyrad.models.terms import by_fact, is_indicator

_FEWEST_READ_TWICE = 10


def icc(over: float = 0.75) -> Step:
    """Keep what agrees between readers, and between one reader's two readings, where there are any."""
    title = f"ICC > {over:g}"

    def step(sample: Sample) -> Sample:
        between = _agreement(sample, [member.second_reader for member in sample.cohort.members])
        within = _agreement(sample, [member.repeat for member in sample.cohort.members])
        lowest = np.fmin(between, within)
        if np.isnan(lowest).all():
            note = f"Not applied: fewer than {_FEWEST_READ_TWICE} training nodules were outlined twice."
            return sample.keeping(title, sample.names, note=note)
        return passing(sample, title, ~(lowest <= over), lowest, ranking(sample, "ICC", lowest, over))

    return step


def anova(under: float = 0.05) -> Step:
    def step(sample: Sample) -> Sample:
        p = _p_values(sample, sample.table, ranks=False)
        return passing(sample, f"ANOVA, p < {under:g}", p < under, -p, ranking(sample, "p", p, under))

    return step


def univariate(under: float = 0.05) -> Step:
    """Kruskal-Wallis for a number; chi-square or Fisher's test for a descriptor, all its levels together."""

    def step(sample: Sample) -> Sample:
        table = sample.table
        p = _p_values(sample, table, ranks=True)
        for columns in by_fact(sample.names).values():
            if is_indicator(sample.names[columns[0]]):
                levels = np.unique(table[:, columns], axis=0, return_inverse=True)[1]
                p[columns] = np.nan_to_num(statistics.compare_categories(levels, sample.truth).p, nan=1)
        title = f"Univariate screen, p < {under:g}"
        return passing(sample, title, p < under, -p, ranking(sample, "p", p, under))

    return step


def spearman(under: float = 0.8) -> Step:
    """Of inputs that correlate this strongly, keep the one that best tells the outcomes apart."""

    def step(sample: Sample) -> Sample:
        table = sample.table
        ranks = standardised(stats.rankdata(table, axis=0))
        alike = np.abs(ranks.T @ ranks) / len(ranks) >= under
        kept = np.zeros(len(alike), bool)
        for column in _p_values(sample, table, ranks=True).argsort(kind="stable"):
            kept[column] = not (alike[column] & kept).any()
        return sample.keeping(f"Spearman's correlation < {under:g}", compress(sample.names, kept))

    return step


def passing(
    sample: Sample, title: str, passed: NDArray[np.bool_], merit: Floats, detail: Ranking | None = None
) -> Sample:
    if passed.any():
        return sample.keeping(title, compress(sample.names, passed), detail)
    best = sample.names[int(np.nanargmax(merit))]
    return sample.keeping(title, [best], detail, "No input passed, so the best one was kept.")


def ranking(sample: Sample, measure: str, values: Floats, threshold: float) -> Ranking:
    known = {n: value for n, value in zip(sample.names, values.tolist(), strict=True) if not np.isnan(value)}
    return Ranking(measure, known, threshold)


def _agreement(sample: Sample, readings: Sequence[Mapping[str, float] | None]) -> Floats:
    """Each input's ICC with another reading; NaN where too few nodules have one."""
    first = sample.table[[bool(reading) for reading in readings]]
    second = tabulate([reading for reading in readings if reading], sample.names)
    values = np.full(len(sample.names), np.nan)
    if len(second) < _FEWEST_READ_TWICE:
        return values
    # One view may have been outlined again more often than another.
    patterns, pattern_of = np.unique(~np.isnan(second), axis=1, return_inverse=True)
    for index, rows in enumerate(patterns.T):
        if rows.sum() >= _FEWEST_READ_TWICE:
            block = np.ix_(rows, pattern_of == index)
            values[pattern_of == index] = np.nan_to_num(statistics.icc(first[block], second[block]))
    return values


def _p_values(sample: Sample, table: Floats, *, ranks: bool) -> Floats:
    """ANOVA's F test, or on ranks Kruskal and Wallis's, of every column at once. 1 for a constant."""
    values = standardised(stats.rankdata(table, axis=0) if ranks else table)
    groups = np.eye(sample.truth.max() + 1)[:, sample.truth]
    explained = ((groups @ values) ** 2 / groups.sum(axis=1, keepdims=True)).sum(axis=0) / len(values)
    between, within = len(groups) - 1, len(values) - len(groups)
    # Both statistics are functions of the share of the variance that lies between the groups.
    if ranks:
        return np.asarray(stats.chi2.sf((len(values) - 1) * explained, between))
    return np.asarray(stats.beta.sf(explained, between / 2, within / 2))
