import dataclasses
import hashlib
import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.models import Toy, toy_model
from thyrad.features import DEFINITIONS_VERSION
from thyrad.models import Calibration, Check, Linear, ModelError, ModelFile, Rbf, Scale, Spread, Trees
from thyrad.models.nomogram import Nomogram
from thyrad.plugin import CannotScore

STUMP = {
    "inputs": ("a",),
    "intercept": 0.0,
    "roots": np.array([0]),
    "split_on": np.array([0, -1, -1]),
    "threshold": np.array([0.5, 0, 0]),
    "left": np.array([1, -1, -1]),
    "right": np.array([2, -1, -1]),
    "value": np.array([0, -1.0, 1.0]),
}


def every_kind():
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(5, 2)).astype(np.float32)
    stages = {
        "tree": Trees(**STUMP),
        "kernel": Rbf(
            inputs=("a", "b"),
            intercept=0.1,
            gamma=0.5,
            coefficients=rng.normal(size=5),
            support_vectors=vectors,
        ),
        "last": Linear(intercept=0.2, weights={"tree": 1.0, "kernel": 2.0, "b": -1.0}),
    }
    return toy_model(stages=stages).with_cohort({"a": rng.normal(size=30), "b": rng.normal(size=30)})


def reread(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "model.json"
    path.write_text(text, encoding)
    return ModelFile.read(path)


def test_a_file_read_back_has_the_same_id_and_predictions(tmp_path):
    model, path = every_kind(), tmp_path / "model.json"
    model.write(path)
    read = ModelFile.read(path)
    read.verify(Toy())
    assert read.id == model.id == hashlib.sha256(path.read_bytes()).hexdigest()[:12]
    assert read.value({"a": 0.7, "b": -2}) == model.value({"a": 0.7, "b": -2})
    assert dataclasses.replace(read, description="other").id != model.id


def test_a_stage_scales_then_clips_then_calibrates():
    stage = Linear(
        intercept=1,
        weights={"a": 2},
        scaling={"a": Scale(10, 4)},
        clip=(0, 1),
        calibration=Calibration(3, -1),
    )
    values = toy_model(stages={"s": stage}).predict({"a": [12, 99, np.nan]})
    np.testing.assert_equal(values, [3 * (1 + 2 * 0.5) - 1, 3 * (1 + 2) - 1, np.nan])


def test_three_outcomes_are_joined_by_a_softmax():
    stages = {
        name: Linear(intercept=math.log(odds), weights={"a": 1})
        for name, odds in zip("xyz", (1, 3, 4), strict=True)
    }
    chances = toy_model(outcomes=("z", "x", "y"), stages=stages).probabilities({"a": 900})
    assert chances == pytest.approx({"x": 1 / 8, "y": 3 / 8, "z": 1 / 2})


@pytest.mark.parametrize("inputs", [{"a": 1.0}, {"a": 1.0, "b": math.nan}, {"a": 1.0, "b": math.inf}])
def test_a_missing_input_is_never_filled_in(inputs):
    with pytest.raises(CannotScore, match="input b"):
        every_kind().probabilities(inputs)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_by_notepad_reads_like_a_clean_one(tmp_path, encoding):
    assert reread(tmp_path, toy_model().content.decode(), encoding).value({"a": 2}) == toy_model().value(
        {"a": 2}
    )


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"format": 1', '"format": 2', "has format 2"),
        ('"format": 1,', "", "does not state"),
        ('"a": 2.0', '"a": 2.0, "a": 3.0', "'a' is given twice"),
        ('"a": 2.0', '"a": NaN', "finite"),
        ('"a": 2.0', '"a": null', "weights.a"),
        ('"a": 2.0', '"a": 2,5', "line"),
        ('"a": 2.0', '"malignant": 2.0', "must come before"),
        ('"scaling": {}', '"scalng": {}', "scalng"),
        ('"scaling": {}', '"scaling": {"a": {"subtract": 0, "divide_by": 0}}', "above zero"),
        ('"scaling": {}', '"scaling": {"A": {"subtract": 0, "divide_by": 1}}', "not an input"),
        ('"format": 1', '"format": 1, "cutoff": 52.4', "between 0 and 1"),
        ('"format": 1', '"format": 1, "prevalence": 70', "prevalence"),
    ],
)
def test_a_slip_in_a_typed_file_is_named(tmp_path, old, new, cause):
    text = toy_model().content.decode()
    assert old in text
    with pytest.raises(ModelError, match=cause):
        reread(tmp_path, text.replace(old, new))


def test_a_pickle_is_refused_unopened(tmp_path):
    (tmp_path / "model.pkl").write_bytes(b"\x80\x04\x95\x05\x00\x00\x00\x00\x00\x00\x00}\x94.")
    with pytest.raises(ModelError, match="cannot be read as a model file"):
        ModelFile.read(tmp_path / "model.pkl")


def test_a_tree_that_loops_is_refused():
    with pytest.raises(ValueError, match="outside its tree"):
        Trees(**STUMP | {"left": np.array([0, -1, -1])})


def places(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


@given(place=st.integers(0, 10**6), junk=st.sampled_from([None, -1, 0, 1e308, "", "int32", "AAAA", [], {}]))
def test_a_damaged_file_is_refused_or_still_predicts(tmp_path_factory, place, junk):
    document = json.loads(every_kind().content)
    spots = list(places(document))
    node, key = spots[place % len(spots)]
    node[key] = junk
    try:
        model = reread(tmp_path_factory.mktemp("damaged"), json.dumps(document))
        with np.errstate(all="ignore"):
            model.verify(Toy())
    except ModelError:
        return
    assert math.isfinite(model.value({"a": 0.0, "b": 0.0}))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"plugin": "other"}, "is for other"),
        ({"inputs_version": 2}, "version 2 of the plugin's inputs"),
        ({"definitions_version": DEFINITIONS_VERSION + 1}, "of the feature definitions"),
        ({"checks": (Check({"a": 1.0}, {"malignant": 1.001}),)}, "gives 1, not 1.001"),
        ({"checks": (Check({}, {"malignant": 1.0}),)}, "fails its check 1"),
    ],
)
def test_a_mismatch_fails_verification(change, cause):
    with pytest.raises(ModelError, match=cause):
        toy_model(**change).verify(Toy())


def test_a_linear_explanation_adds_up_to_the_distance_from_the_average_nodule():
    stage = Linear(intercept=1, weights={"a1": 2, "a2": 1, "b": -5})
    model = toy_model(stages={"s": stage}).with_cohort({"a1": [0, 2], "a2": [1, 3], "b": [0, 1]})
    effects = model.explain({"a1": 2, "a2": 2.5, "b": 1.5}, group=lambda name: name[0])
    assert list(effects.items()) == [("b", -5), ("a", 2.5)]


def test_without_a_cohort_only_descriptors_are_explained():
    model = toy_model(stages={"s": Linear(intercept=0, weights={"age": 0.1, "sex=male": 0.5})})
    assert model.explain({"age": 50, "sex=male": 1}) == {"sex=male": 0.5}


def test_a_nodule_is_far_outside_by_many_inputs_or_by_one_a_long_way():
    names = [f"f{n}" for n in range(100)]
    model = toy_model(cohort=dict.fromkeys(names, Spread(0, 0.5, 1)))
    usual = dict.fromkeys(names, 1.2)
    assert model.outliers(usual | {"f1": 2}) == ()
    assert model.outliers(usual | {"f1": 2, "f2": -4}) == ("f2",)
    assert model.outliers(usual | dict.fromkeys(names[:5], 2)) == tuple(names[:5])


def test_a_nomograms_points_give_back_the_models_logit():
    weights = {"age": -0.5, "margin=irregular": 1.0, "margin=lobulated": -0.25}
    stage = Linear(
        intercept=1, weights=weights, scaling={"age": Scale(40, 10)}, calibration=Calibration(0.8, 0.3)
    )
    model = toy_model(stages={"s": stage}, cohort={"age": Spread(20, 40, 70)})
    nomogram = Nomogram.of(model)
    mildest = {"age": 70, "margin=irregular": 0, "margin=lobulated": 1}
    worst = {"age": 20, "margin=irregular": 1, "margin=lobulated": 0}
    assert [nomogram.points(mildest), nomogram.points(worst)] == pytest.approx([0, 150])
    assert nomogram.logit(nomogram.points(worst)) == pytest.approx(model.value(worst))
    assert Nomogram.of(toy_model(stages={"s": stage})) is None
