"""What the engine promises by itself: refusals, `only`, invariances, and few compilations."""

import subprocess
import sys

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numba.core.dispatcher import Dispatcher
from scipy import ndimage

from tests.support.radiomics import disagreements, images
from thyrad.errors import InputError, LimitError
from thyrad.features import PET_960, ULTRASOUND_1125, check, extract, extract_arrays, spline, warm
from thyrad.features.percentiles import percentiles
from thyrad.features.singular import mean_second_singular_value

PIXELS = np.random.default_rng(0).integers(1, 256, (30, 32), dtype=np.uint8)
MASK = np.hypot(*np.ogrid[-14:16, -15:17]) < 11


@pytest.mark.parametrize(
    ("params", "name"),
    [
        ({"setting": {"binwidth": 5}}, "binwidth"),
        ({"setting": {"lbp3DLevels": 2}}, "lbp3DLevels"),
        ({"setting": {"binWidth": 0}}, "binWidth"),
        ({"setting": {"interpolator": "cubic"}}, "interpolator"),
        ({"setting": {"distances": []}}, "distances"),
        ({"setting": [1]}, "setting"),
        ({"settings": {}}, "settings"),
        ({"voxelSetting": {"kernelRadius": 2}}, "voxelSetting"),
        ({"imageType": {"LBP3D": {}}}, "LBP3D"),
        ({"imageType": {"LoG": {}}}, "sigma"),
        ({"imageType": {"LBP2D": {"lbp2DMethod": "var"}}}, "lbp2DMethod"),
        ({"imageType": {"Wavelet": {"wavelet": "morl"}}}, "morl"),
        ({"imageType": {"Original": {"normalize": True}}}, "normalize"),
        ({"featureClass": {"gldzm": None}}, "gldzm"),
        ({"featureClass": {"glcm": ["Homogeneity1"]}}, "Homogeneity1"),
        ({"featureClass": {"glcm": "Contrast"}}, "glcm"),
    ],
)
def test_what_the_engine_lacks_is_refused_by_name(params, name):
    with pytest.raises(InputError, match=name):
        extract(*images(PIXELS, MASK, (1, 1)), params)
    with pytest.raises(InputError, match=name):
        check(params)


@pytest.mark.parametrize(
    ("pixels", "mask", "spacing", "cause"),
    [
        (PIXELS, MASK & False, None, "empty"),
        (PIXELS, np.arange(960).reshape(30, 32) == 40, None, "single pixel"),
        (PIXELS, MASK & (np.arange(32) == 15), None, "minimumROIDimensions"),
        (PIXELS, MASK[1:], None, "shape"),
        (PIXELS, MASK, (0.1, 0.0), "spacing"),
        (PIXELS[0], MASK[0], None, "2D or 3D"),
        (PIXELS * 0, MASK, None, "blank"),
        (np.where(PIXELS > 250, np.nan, PIXELS), MASK, None, "NaN"),
    ],
)
def test_an_unusable_region_is_refused_with_its_cause(pixels, mask, spacing, cause):
    with pytest.raises(InputError, match=cause):
        extract_arrays(pixels, mask, spacing, ULTRASOUND_1125)


def test_a_colour_image_and_a_misplaced_mask_are_refused():
    image, mask = images(PIXELS, MASK, (1, 1))
    with pytest.raises(InputError, match="grey"):
        extract(sitk.Compose(image, image, image), mask, {})
    mask.SetOrigin((3, 0))
    with pytest.raises(InputError, match="correctMask"):
        extract(image, mask, {})


@pytest.mark.parametrize("setting", [{"binWidth": 1e-9}, {"resampledPixelSpacing": [1e-5, 1e-5]}])
def test_settings_that_would_exhaust_memory_are_refused(setting):
    with pytest.raises(LimitError, match=next(iter(setting))):
        extract_arrays(PIXELS, MASK, None, {"setting": setting})


def test_only_gives_the_same_values_and_no_others():
    everything = extract_arrays(PIXELS, MASK, None, ULTRASOUND_1125)
    for seed in range(20):
        only = np.random.default_rng(seed).choice(list(everything), 1 + seed).tolist()
        found = extract_arrays(PIXELS, MASK, None, ULTRASOUND_1125, only=only)
        assert found == {name: everything[name] for name in only}
    with pytest.raises(InputError, match="original_glcm_Nothing"):
        extract_arrays(PIXELS, MASK, None, ULTRASOUND_1125, only=["original_glcm_Nothing"])


def test_only_does_not_filter_images_that_it_has_no_use_for():
    only = ["original_firstorder_Mean"]  # the square of a blank image would be refused
    assert extract_arrays(PIXELS * 0, MASK, None, ULTRASOUND_1125, only=only) == {only[0]: 0}


@given(st.integers(0, 10**6), st.sampled_from([2, 3]))
def test_unfiltered_textures_do_not_depend_on_the_way_the_axes_lie(seed, dimensions):
    rng = np.random.default_rng(seed)
    shape, order = rng.integers(4, 9, dimensions), rng.permutation(dimensions)
    pixels, mask = rng.integers(0, 200, shape), rng.random(shape) < 0.7
    params = {"featureClass": dict.fromkeys(["firstorder", "glcm", "glrlm", "glszm", "gldm", "ngtdm"])}
    turned = (array.transpose(order)[::-1] for array in (pixels, mask))
    expected = extract_arrays(pixels, mask, None, params)
    assert disagreements(extract_arrays(*turned, None, params), expected, rounding=1e-7) == {}


@given(arrays(np.float64, array_shapes(max_dims=1, min_side=2, max_side=300), elements=st.floats(-1e6, 1e6)))
def test_percentiles_are_numpys(values):
    shares = np.array([0.1, 0.25, 0.5, 0.75, 0.9])
    found = percentiles(values.copy(), values.min(), values.max(), shares)
    assert found.tolist() == np.quantile(values, shares).tolist()


@given(st.integers(0, 10**6), st.integers(2, 40))
def test_the_second_singular_value_is_lapacks(seed, size):
    rng = np.random.default_rng(seed)
    matrices = rng.normal(size=(3, size, size)) * (rng.random((3, size, size)) < rng.random())
    matrices = (matrices + matrices.mT) / (10 * size)
    expected = np.linalg.svdvals(matrices)[:, 1].mean()
    assert mean_second_singular_value(matrices) == pytest.approx(expected, rel=1e-8, abs=1e-15)


def test_the_spline_is_scipys_and_gives_way_where_rounding_decides():
    pixels = np.random.default_rng(0).random((70, 9))
    positions = [np.linspace(30.1, 41.3, 12), np.linspace(-0.3, 8.2, 15)]
    expected = ndimage.map_coordinates(pixels, np.meshgrid(*positions, indexing="ij"), mode="mirror")
    assert spline.resample(pixels, positions) == pytest.approx(expected, abs=1e-11)
    assert spline.resample(np.full((70, 9), 5, np.int16), positions) is None


def test_nothing_is_compiled_after_warming_up():
    def compilations():
        modules = [module for name, module in sys.modules.items() if name.startswith("thyrad.features")]
        kernels = {
            item for module in modules for item in vars(module).values() if isinstance(item, Dispatcher)
        }
        return sum(len(kernel.signatures) for kernel in kernels)

    warm()
    before = compilations()
    odd = {"weightingNorm": "euclidean", "force2D": True, "force2Ddimension": 1, "binCount": 9}
    for dtype in ("u1", "i2", "i8", "f4", "f8"):
        pixels = np.asfortranarray(PIXELS, dtype)
        pixels.flags.writeable = False
        extract_arrays(pixels, np.asfortranarray(MASK), (1, 2), ULTRASOUND_1125)
        extract_arrays(pixels, MASK, None, {**ULTRASOUND_1125, "setting": odd})
        extract_arrays(
            np.stack([pixels] * 5),
            np.stack([MASK] * 5),
            (3, 3, 3),
            {**PET_960, "setting": {"resampledPixelSpacing": [4, 4, 4]}},
        )
    assert compilations() == before


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, thyrad.features; print({'numba', 'SimpleITK', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("dtype", [bool, np.uint16, np.float32])
@pytest.mark.parametrize("order", "CF")
def test_a_region_is_found_anywhere_in_a_large_mask(dtype, order):
    pixels = np.ones((61, 67, 71))
    params = {"featureClass": {"shape": ["VoxelVolume"]}}
    for slices in ([0, 1], [13, 14], [59, 60], [0, 60]):
        mask = np.zeros(pixels.shape, dtype, order)
        mask[slices, -2:, -2:] = 1
        assert extract_arrays(pixels, mask, None, params) == {"original_shape_VoxelVolume": 8}
        assert mask.flags.writeable
    with pytest.raises(InputError, match="empty"):
        extract_arrays(pixels, np.zeros_like(mask), None, params)
