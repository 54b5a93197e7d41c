"""The papers' classifiers. A library fits each; what is kept is a stage of plain arrays.

Settings are fixed, since a cohort of a few hundred is too small to tune on and then trust.
"""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

from thyrad.learning.contest import Classifier
from thyrad.learning.logistic import Logistic
from thyrad.learning.selection import Sample
from thyrad.learning.steps import standardise
from thyrad.models import Linear, Rbf, Scale, Stage, Trees
from thyrad.models.arrays import Floats
from thyrad.models.stages import LEAF

_Nodes = tuple[Any, Any, Any, Any, Any]  # one tree's split_on, threshold, left, right and value

RECALIBRATED = Classifier("recalibrated", None)  # the selection's last stage, as a logit
SCORE = Classifier("score", None, gives_probabilities=False)  # the same, left as a bare score


def logistic_regression() -> Classifier:
    def fit(sample: Sample, truth: Floats) -> Stage:
        fitted = Logistic.fit(sample.names, sample.table, truth)
        return Linear(intercept=fitted.intercept, weights=_by_name(sample, fitted.weights))

    return Classifier("logistic regression", fit)


def linear_svm(cost: float = 1.0) -> Classifier:
    def fit(sample: Sample, truth: Floats) -> Stage:
        scaling, rows = _scaled(sample)
        machine = LinearSVC(C=cost, dual=False).fit(rows, truth)
        weights = _by_name(sample, machine.coef_[0])
        stage = Linear(intercept=float(machine.intercept_[0]), weights=weights, scaling=scaling)
        return _faithful(stage, sample, machine.decision_function(rows))

    return Classifier("linear SVM", fit)


def rbf_svm(cost: float = 1.0, gamma: float | None = None, clip: float | None = None) -> Classifier:
    """Without `gamma`, one over the inputs' total variance. `clip` limits scaled inputs, either side of 0."""

    def fit(sample: Sample, truth: Floats) -> Stage:
        scaling, rows = _scaled(sample)
        rows = rows.clip(-clip, clip) if clip else rows
        width = gamma or 1 / max(float(rows.var(axis=0).sum()), 1e-9)
        machine = SVC(C=cost, gamma=width, class_weight="balanced").fit(rows, truth)
        stage = Rbf(
            inputs=sample.names,
            scaling=scaling,
            clip=(-clip, clip) if clip else None,
            gamma=width,
            intercept=float(machine.intercept_[0]),
            coefficients=machine.dual_coef_[0],
            support_vectors=machine.support_vectors_,
        )
        return _faithful(stage, sample, machine.decision_function(rows))

    return Classifier("SVM", fit)


def random_forest(depth: int | None = None, trees: int = 100) -> Classifier:
    def fit(sample: Sample, truth: Floats) -> Stage:
        rows = _single(sample)
        forest = RandomForestClassifier(trees, max_depth=depth, random_state=sample.seed).fit(rows, truth)
        nodes = [_nodes(tree.tree_, tree.tree_.value[:, 0, 1] / trees) for tree in forest.estimators_]
        return _faithful(_trees(sample, nodes), sample, forest.predict_proba(rows)[:, 1])

    return Classifier("random forest", fit)


def gradient_boosting(depth: int = 5, trees: int = 100) -> Classifier:
    def fit(sample: Sample, truth: Floats) -> Stage:
        rows = _single(sample)
        booster = GradientBoostingClassifier(
            init="zero",
            n_estimators=trees,
            learning_rate=0.05,
            max_depth=depth,
            min_samples_leaf=5,
            max_features="sqrt",
            random_state=sample.seed,
        ).fit(rows, truth)
        fitted = [tree.tree_ for tree in booster.estimators_[:, 0]]
        nodes = [_nodes(tree, tree.value[:, 0, 0] * booster.learning_rate) for tree in fitted]
        return _faithful(_trees(sample, nodes), sample, booster.decision_function(rows))

    return Classifier("GBDT", fit)


def xgboost(depth: int = 5, trees: int = 100) -> Classifier:
    def fit(sample: Sample, truth: Floats) -> Stage:
        from xgboost import DMatrix, train

        rows = DMatrix(_single(sample), truth, nthread=1)
        settings = {
            "objective": "binary:logistic",
            "base_score": 0.5,  # a margin of zero
            "eta": 0.1,
            "max_depth": depth,
            "max_bin": 64,
            "subsample": 0.8,
            "colsample_bytree": 0.5,
            "seed": sample.seed,
            "nthread": 1,
        }
        booster = train(settings, rows, trees)
        saved = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]
        stage = _trees(sample, [_xgboost_nodes(tree) for tree in saved])
        return _faithful(stage, sample, booster.predict(rows, output_margin=True))

    return Classifier("XGBoost", fit)


def rusboost(depth: int = 2, trees: int = 30) -> Classifier:
    def fit(sample: Sample, truth: Floats) -> Stage:
        from imblearn.ensemble import RUSBoostClassifier

        rows = _single(sample)
        learner = DecisionTreeClassifier(max_depth=depth)
        booster = RUSBoostClassifier(learner, n_estimators=trees, learning_rate=0.1, random_state=sample.seed)
        try:
            booster.fit(rows, truth)
        except ValueError:  # its first tree was no better than chance, so there is nothing to boost
            return Linear(intercept=0.0, weights={sample.names[0]: 0.0})
        # SAMME: each tree casts its weight for one outcome and against the other.
        votes = 2 * booster.estimator_weights_ / booster.estimator_weights_.sum()
        nodes = [
            _nodes(tree.tree_, np.where(tree.tree_.value[:, 0].argmax(axis=1), vote, -vote))
            for tree, vote in zip(booster.estimators_, votes, strict=False)
        ]
        return _faithful(_trees(sample, nodes), sample, booster.decision_function(rows))

    return Classifier("RUSBoost", fit)


def _faithful(stage: Stage, sample: Sample, expected: Floats) -> Stage:
    """A later release of a library could lay its model out otherwise. That must never pass unseen."""
    if not np.allclose(stage.predict(sample.table), expected, rtol=1e-4, atol=1e-4):
        raise RuntimeError(f"the saved {stage.kind} model does not predict what the fitted one does")
    return stage


def _by_name(sample: Sample, weights: Floats) -> dict[str, float]:
    return dict(zip(sample.names, weights.tolist(), strict=True))


def _scaled(sample: Sample) -> tuple[dict[str, Scale], Floats]:
    """As the steps scaled them. A machine that measures distances standardises those that no step did."""
    scaling = dict(standardise(sample).scaling) | sample.scaling_of(sample.names)
    subtract, divide_by = np.array([(scale.subtract, scale.divide_by) for scale in scaling.values()]).T
    return scaling, (sample.table - subtract) / divide_by


def _single(sample: Sample) -> Floats:
    """Trees work in single precision, where an unscaled feature could overflow or count as constant."""
    return _scaled(sample)[1].astype(np.float32)


def _nodes(tree: Any, values: Floats) -> _Nodes:
    split_on = np.where(tree.children_left < 0, LEAF, tree.feature)
    return split_on, tree.threshold, tree.children_left, tree.children_right, values


def _xgboost_nodes(tree: dict[str, list[float]]) -> _Nodes:
    left, right = np.array(tree["left_children"]), np.array(tree["right_children"])
    # This one list holds a fork's threshold and a leaf's value. XGBoost goes left strictly below it.
    conditions = np.array(tree["split_conditions"], np.float32)
    thresholds = np.nextafter(conditions, np.float32(-np.inf))
    return np.where(left < 0, LEAF, tree["split_indices"]), thresholds, left, right, conditions


def _trees(sample: Sample, trees: Sequence[_Nodes]) -> Trees:
    sizes = [len(tree[0]) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    split_on, threshold, left, right, value = map(np.concatenate, zip(*trees, strict=True))
    return Trees(
        inputs=sample.names,
        scaling=_scaled(sample)[0],
        intercept=0.0,
        roots=roots.astype(np.int32),
        split_on=split_on.astype(np.int32),
        threshold=threshold.astype(np.float64),
        left=(left + roots.repeat(sizes)).astype(np.int32),
        right=(right + roots.repeat(sizes)).astype(np.int32),
        value=value.astype(np.float64),
    )
