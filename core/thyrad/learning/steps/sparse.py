"""Steps that select by an L1 penalty. As in glmnet, the penalty falls on standardised inputs."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import compress

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_expit
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, enet_path
from sklearn.svm import LinearSVC

from thyrad.learning import splits
from thyrad.learning.predictions import Indices
from thyrad.learning.selection import Sample, Step, spread, standardised, targets
from thyrad.learning.statistics import macro_auc
from thyrad.learning.steps.filters import passing, ranking
from thyrad.learning.traces import LassoPath
from thyrad.models import Linear, Scale
from thyrad.models.arrays import Floats

# From standardised rows, a 0/1 outcome and falling penalties to a row of weights and an intercept for each.
_Solver = Callable[[Floats, Floats, Floats], tuple[Floats, Floats]]

_SVM_COSTS = np.geomspace(0.01, 10, 7)

# Under a plain LASSO, near-copies of one feature split the resamples between them, and none gets a majority.
# A ridge term makes them enter together (Zou and Hastie 2005, J R Stat Soc B 67:301).
_STABILITY_RIDGE = 0.5
_STABILITY_Z = 1.5


def least_squares_lasso(name: str, folds: int = 10) -> Step:
    """Replace the inputs by the score `name`, at the penalty with the least cross-validated error."""
    return _lasso(name, folds, _least_squares, "Mean squared error", lambda y, score: (y - score) ** 2)


def logistic_lasso(name: str, folds: int = 10) -> Step:
    """The same, for a score that is a logit."""
    return _lasso(name, folds, _logistic, "Binomial deviance", lambda y, s: -2 * log_expit((2 * y - 1) * s))


def stability_selection(resamples: int = 100, over: float = 0.5) -> Step:
    """Keep what an elastic net selects, for any outcome against the rest, in most bootstrap resamples.

    Its penalty admits an input whose correlation with the residual is 1.5 standard errors from zero.
    """

    def step(sample: Sample) -> Sample:
        table, questions = standardised(sample.table).astype(np.float32), targets(sample.truth)
        generator = np.random.default_rng(sample.seed)
        chosen = np.zeros((resamples, len(sample.names)), bool)
        with _quick():
            for selected in chosen:
                drawn = np.bincount(generator.integers(len(table), size=len(table)), minlength=len(table))
                selected[:] = _selected(table[drawn > 0], questions[:, drawn > 0], drawn[drawn > 0])
        share = chosen.mean(axis=0)
        title = f"Stability selection, over {over:.0%} of {resamples} resamples"
        return passing(sample, title, share > over, share, ranking(sample, "Share selected", share, over))

    return step


def l1_svm(folds: int = 5) -> Step:
    """Keep what a linear SVM with an L1 penalty uses, each outcome against the rest; its cost by AUC."""

    def step(sample: Sample) -> Sample:
        table, truth = standardised(sample.table), sample.truth
        machines = [LinearSVC(penalty="l1", dual=False, C=c, tol=1e-3, random_state=0) for c in _SVM_COSTS]
        aucs = np.zeros(len(machines))
        with _quick():
            for held in splits.folds(sample.cohort, truth, folds, sample.seed):
                for index, machine in enumerate(machines):
                    margins = machine.fit(table[~held], truth[~held]).decision_function(table[held])
                    scores = margins if margins.ndim == 2 else np.column_stack([-margins, margins])
                    aucs[index] += np.nan_to_num(macro_auc(truth[held], scores))
            weights = np.abs(machines[aucs.argmax()].fit(table, truth).coef_).max(axis=0)
        return passing(sample, f"L1 linear SVM, {folds}-fold", weights > 0, weights)

    return step


def _lasso(
    name: str, folds: int, solve: _Solver, loss_title: str, loss: Callable[[Floats, Floats], Floats]
) -> Step:
    def step(sample: Sample) -> Sample:
        (truth,) = targets(sample.truth)
        table = sample.table
        rows = standardised(table)
        pull = np.abs(rows.T @ truth) / len(truth)
        penalties = _penalties(float(pull.max()), truth)
        errors = []
        with _quick():
            for held in splits.folds(sample.cohort, sample.truth, folds, sample.seed):
                weights, intercepts = solve(rows[~held], truth[~held], penalties)
                errors.append(loss(truth[held, None], rows[held] @ weights.T + intercepts).mean(axis=0))
            weights, intercepts = solve(rows, truth, penalties)
        error, deviation = np.mean(errors, axis=0), np.std(errors, axis=0, ddof=1)
        chosen = int(error.argmin())
        path = LassoPath(sample.names, penalties, weights, loss_title, error, deviation / folds**0.5, chosen)
        used = weights[chosen] != 0
        used[pull.argmax()] |= not used.any()
        sample = sample.keeping(f"LASSO, {folds}-fold", compress(sample.names, used), path)
        return sample.summarised_by(name, _rescaled(sample, weights[chosen, used], intercepts[chosen]))

    return step


def _penalties(first_entry: float, truth: Floats) -> Floats:
    """From just under the penalty at which the first input enters, so that no score is empty.

    The path ends at a third of a correlation's standard error: beyond it lie only noise and slow fits.
    """
    start = 0.95 * max(first_entry, 1e-6)
    return np.geomspace(start, min(truth.std() / np.sqrt(len(truth)) / 3, start / 2), 20)


def _rescaled(sample: Sample, weights: Floats, intercept: float) -> Linear:
    """An equation in standardised inputs, rewritten for the sample's own scaling."""
    table = sample.table
    scales = [sample.scaling.get(name, Scale(0, 1)) for name in sample.names]
    slopes = weights / spread(table.std(axis=0))
    shift = slopes @ ([scale.subtract for scale in scales] - table.mean(axis=0))
    rescaled = slopes * [scale.divide_by for scale in scales]
    return Linear(
        intercept=float(intercept + shift),
        weights=dict(zip(sample.names, rescaled.tolist(), strict=True)),
        scaling=sample.scaling_of(sample.names),
    )


def _least_squares(rows: Floats, truth: Floats, penalties: Floats) -> tuple[Floats, Floats]:
    centre = rows.mean(axis=0)
    weights = _descend(rows - centre, truth - truth.mean(), penalties)
    return weights, truth.mean() - weights @ centre


def _logistic(rows: Floats, truth: Floats, penalties: Floats) -> tuple[Floats, Floats]:
    # liblinear penalises the intercept too, unless its column is made large.
    machine = LogisticRegression(
        l1_ratio=1, solver="liblinear", intercept_scaling=30, tol=1e-3, random_state=0
    )
    weights, intercepts = np.empty((len(penalties), rows.shape[1])), np.empty(len(penalties))
    for index, penalty in enumerate(penalties):
        machine.C = 1 / (penalty * len(rows))
        machine.fit(rows, truth)
        weights[index], intercepts[index] = machine.coef_[0], machine.intercept_[0]
    return weights, intercepts


def _selected(rows: NDArray[np.float32], questions: Floats, counts: Indices) -> NDArray[np.bool_]:
    """The inputs used for any question, in a resample given as its distinct rows and their counts."""
    share = (counts / counts.sum()).astype(rows.dtype)
    root = np.sqrt(share * len(rows))
    centred = np.asfortranarray((rows - share @ rows) * root[:, None])
    used = np.zeros(rows.shape[1], bool)
    for truth in questions.astype(rows.dtype):
        rate = share @ truth
        penalty = _STABILITY_Z * np.sqrt(max(rate * (1 - rate), 1e-6) / counts.sum())
        total = penalty + _STABILITY_RIDGE
        used |= _descend(centred, (truth - rate) * root, np.array([total]), penalty / total)[0] != 0
    return used


def _descend(centred: Floats, truth: Floats, penalties: Floats, l1_share: float = 1) -> Floats:
    rows = np.asfortranarray(centred)
    settings = {"precompute": False, "copy_X": False, "check_input": False, "tol": 1e-3}
    return np.asarray(enet_path(rows, truth, alphas=penalties, l1_ratio=float(l1_share), **settings)[1].T)


@contextmanager
def _quick() -> Iterator[None]:
    """For hundreds of small fits. One that stops short of its tolerance still ranks the inputs."""
    with config_context(assume_finite=True, skip_parameter_validation=True), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        yield
