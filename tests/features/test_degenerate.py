"""Cases in which PyRadiomics' values come from empty sums or from rounding, rather than from the formulas."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from tests.support.radiomics import disagreements
from thyrad.features import extract_arrays

pytest.importorskip("radiomics")


def assert_agrees(pixels, mask, spacing, setting, classes):
    arguments = (pixels, mask, spacing, {"setting": setting, "featureClass": classes})
    expected = extract_arrays(*arguments, engine="pyradiomics")
    assert disagreements(extract_arrays(*arguments), expected, rounding=1e-10) == {}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("setting", [{}, {"force2D": True}, {"weightingNorm": "euclidean"}])
@pytest.mark.parametrize("second_value", [10, 90])
def test_pixels_that_do_not_line_up(setting, second_value):
    pixels = np.zeros((8, 8), np.uint8)
    pixels[1, 1], pixels[3, 6] = 10, second_value
    assert_agrees(pixels, pixels > 0, (1.0, 1.0), setting, dict.fromkeys(["glcm", "glrlm"]))


def test_correlation_when_every_pair_ends_at_one_level():
    rng = np.random.default_rng(0)
    for _ in range(40):
        pixels = rng.integers(0, 250, (2, 12), dtype=np.uint8)
        pixels[1] = pixels[1, 0]
        setting = {"symmetricalGLCM": False}
        assert_agrees(pixels, np.ones(pixels.shape, bool), (1.0, 1.0), setting, {"glcm": ["Correlation"]})


def test_resampled_points_that_mirror_one_another_at_the_edge():
    rng = np.random.default_rng(0)
    for _ in range(40):
        pixels = gaussian_filter(rng.random((7, 7)), 1) * 120
        setting = {"resampledPixelSpacing": [1, 1]}
        assert_agrees(pixels, rng.random(pixels.shape) < 0.7, (2.0, 2.0), setting, {"firstorder": None})
