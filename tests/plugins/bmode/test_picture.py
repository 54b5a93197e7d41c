"""The B-mode model's own image processing, against SciPy and Pillow where they do the same."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

from thyrad.plugin import CannotScore
from thyrad_plugins.bmode_malignancy import signs
from thyrad_plugins.bmode_malignancy.calipers import without_calipers
from thyrad_plugins.bmode_malignancy.filters import resampler
from thyrad_plugins.bmode_malignancy.network import Convolution
from thyrad_plugins.bmode_malignancy.training.alterations import mirrored, with_calipers
from thyrad_plugins.bmode_malignancy.training.tn5000 import Boxed
from thyrad_plugins.bmode_malignancy.window import window_of

RANDOM = np.random.default_rng(0)
TISSUE = ndimage.gaussian_filter(RANDOM.rayleigh(60, (200, 240)), (0.8, 2)).astype(np.uint8)
BOXED = Boxed(TISSUE, range(60, 130), range(70, 170))


@pytest.mark.parametrize(("size", "stride"), [(5, 2), (3, 1), (3, 2)])
def test_a_layer_is_scipys_correlation(size, stride):
    random = np.random.default_rng(size)
    maps, kernels, biases = (
        random.normal(size=(12, 12, 3)),
        random.normal(size=(size, size, 3, 2)),
        np.ones(2),
    )
    sums = [ndimage.correlate(maps, kernels[..., out], mode="constant")[:, :, 1] for out in range(2)]
    expected = (np.dstack(sums)[::stride, ::stride] + biases).clip(0)
    np.testing.assert_allclose(Convolution(kernels, biases, stride)(maps), expected, atol=1e-4)


@given(st.floats(10, 60), st.floats(15, 160))
def test_resampling_is_pillows(start, length):
    line = TISSUE[:1].astype(np.float32)
    expected = Image.fromarray(line).resize((96, 1), Image.Resampling.BILINEAR, (start, 0, start + length, 1))
    np.testing.assert_allclose(line @ resampler(240, start, start + length, 96).T, expected, atol=0.01)


@pytest.mark.parametrize(("arm_px", "stroke_px"), [(4, 1), (7, 2), (9, 3)])
def test_calipers_are_painted_out(arm_px, stroke_px):
    marked = with_calipers(BOXED, arm_px, stroke_px).pixels.astype(np.float32)
    assert np.abs(without_calipers(marked) - TISSUE).sum() < 0.5 * np.abs(marked - TISSUE).sum()
    assert (without_calipers(marked) > 200).sum() == 0


def test_calcifications_are_not_taken_for_calipers():
    picture = TISSUE.astype(np.float32)
    picture[80:83, 90:94] = picture[100:112, 120:140] = picture[70:72, 100:160] = 255
    np.testing.assert_array_equal(without_calipers(picture), picture)


def test_the_signs_are_the_same_in_a_mirror():
    assert signs.measure(window_of(mirrored(BOXED).view())) == pytest.approx(
        signs.measure(window_of(BOXED.view())), abs=2e-3
    )


@given(st.integers(0, 199), st.integers(1, 200), st.integers(0, 239), st.integers(1, 240), st.integers(1, 90))
def test_any_box_gets_finite_measures_or_a_reason(top, height, left, width, step):
    boxed = Boxed(TISSUE // step, range(top, top + height), range(left, left + width))
    try:
        measures = signs.measure(window_of(boxed.view()))
    except CannotScore as refusal:
        assert "pixels" in str(refusal) or "blank" in str(refusal)
    else:
        assert np.isfinite(list(measures.values())).all()
