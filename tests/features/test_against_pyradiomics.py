"""The engine against PyRadiomics itself, on real nodules and on awkward regions."""

import numpy as np
import pytest

from tests.support.radiomics import boxed_nodules, disagreements, images, outlined_nodules, pet_lesions
from thyrad.features import PET_960, ULTRASOUND_1125, extract, extract_arrays, feature_names

pytest.importorskip("radiomics")


def assert_agrees(pixels, mask, spacing, params=ULTRASOUND_1125):
    pair = images(pixels, mask, spacing)
    ours = extract(*pair, params)
    assert disagreements(ours, extract(*pair, params, engine="pyradiomics")) == {}
    np.testing.assert_equal(extract_arrays(pixels, mask, spacing, params), ours)
    return ours


def test_1125_features_of_real_nodules():
    """benchmarks.features does the same for 200."""
    nodules = [*boxed_nodules(70, "train"), *boxed_nodules(10, "val"), *outlined_nodules(4)]
    for turn, (pixels, mask) in enumerate(nodules):
        found = assert_agrees(pixels, mask, [(1.0, 1.0), (0.08, 0.07), (0.2, 0.2)][turn % 3])
        assert tuple(found) == feature_names(ULTRASOUND_1125, 2)
        assert len(found) == 1125


def test_960_features_of_the_real_pet_lesions():
    lesions = pet_lesions()
    assert len(lesions) == 11
    for turn, view in enumerate(lesions):
        pixels = view.pixels.astype(np.float32) if turn % 2 else view.pixels
        found = assert_agrees(pixels, view.mask, view.spacing_mm, PET_960)
        assert tuple(found) == feature_names(PET_960, 3)
        assert len(found) == 960


AWKWARD = {
    "whole image": [np.s_[:, :]],
    "top left corner": [np.s_[:20, :25]],
    "bottom right corner": [np.s_[-20:, -25:]],
    "tiny": [np.s_[10:12, 10:12]],
    "three pixels": [np.s_[10, 10:12], np.s_[11, 10]],
    "two diagonal pixels": [np.s_[10, 10], np.s_[11, 11]],
    "holed": [np.s_[5:10, 5:40], np.s_[30:35, 5:40], np.s_[5:35, 5:9], np.s_[5:35, 33:40]],
    "two pieces": [np.s_[3:12, 3:15], np.s_[70:90, 60:75]],
    "two lines": [np.s_[10, 5:30], np.s_[14, 5:30]],
    "flat": [np.s_[45:100, 45:100]],
    "flat at the border": [np.s_[110:, 100:]],
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_regions(name):
    pixels = np.random.default_rng(0).rayleigh(45, (131, 120)).clip(0, 255).astype(np.uint8)
    pixels[40:, 40:] = 77
    mask = np.zeros(pixels.shape, bool)
    for part in AWKWARD[name]:
        mask[part] = True
    assert_agrees(pixels, mask, (1.0, 1.0))


@pytest.mark.parametrize("value", [np.uint8(100), np.float32(0.3), np.float64(91.7)])
def test_an_image_of_one_value(value):
    mask = np.zeros((40, 41), bool)
    mask[5:30, 8:33] = True
    assert_agrees(np.full(mask.shape, value), mask, (0.5, 0.5))


def test_the_reference_is_handed_a_whole_bin_width_as_a_float():
    pixels = np.random.default_rng(0).integers(0, 256, (20, 20), dtype=np.uint8)
    for params in ({"setting": {"binWidth": 25}}, {"imageType": {"Original": {"binWidth": 25}}}, {}):
        assert_agrees(pixels, pixels > 0, (1.0, 1.0), params)
