"""Seeded random parameter files and images: the engine gives PyRadiomics' values, or both refuse."""

import numpy as np
import pytest
import SimpleITK as sitk
from scipy.ndimage import gaussian_filter

from tests.support.radiomics import disagreements
from thyrad.errors import InputError
from thyrad.features import extract

pytest.importorskip("radiomics")

SETTINGS = [
    [{"binWidth": 5.0}, {"binWidth": 3.3}, {"binCount": 8}, {"binCount": 32}],
    [{"label": 2}, {"label": 255}],
    [{"force2D": True}, {"force2D": True, "force2Ddimension": 1}],
    [{"distances": [2]}, {"distances": [1, 3]}],
    [{"symmetricalGLCM": False}],
    [{"weightingNorm": norm} for norm in ("euclidean", "manhattan", "infinity", "no_weighting")],
    [{"gldm_a": 1}, {"gldm_a": 3}],
    [{"voxelArrayShift": 300}],
    [
        {"normalize": True, "normalizeScale": 100},
        {"normalize": True, "normalizeScale": 30.5, "removeOutliers": 1.5},
    ],
    [
        {"interpolator": "sitkLinear"},
        {"interpolator": 1},
        {"padDistance": 0},
        {"preCrop": True, "padDistance": 2},
    ],
    [
        {"resegmentRange": [10, 90]},
        {"resegmentRange": [0.3], "resegmentMode": "relative", "resegmentShape": True},
        {"resegmentRange": [-1, 1.5], "resegmentMode": "sigma"},
    ],
]
IMAGE_TYPES = {
    "Original": [{}],
    "Wavelet": [{}, {"wavelet": "db3", "level": 2, "binWidth": 7.0}, {"wavelet": "haar", "start_level": 1}],
    "LoG": [{"sigma": [1]}, {"sigma": [0.5, 2.5]}],
    "Square": [{}],
    "SquareRoot": [{}],
    "Logarithm": [{}],
    "Exponential": [{}],
    "Gradient": [{}, {"gradientUseSpacing": False}],
    "LBP2D": [
        {"binWidth": 1.0},
        {"lbp2DRadius": 1.5, "lbp2DSamples": 6, "lbp2DMethod": "ror", "binWidth": 2.0},
        {"lbp2DRadius": 2, "lbp2DSamples": 7, "lbp2DMethod": "default"},
    ],
}
CLASSES = ["shape", "firstorder", "glcm", "glrlm", "glszm", "gldm", "ngtdm"]


def random_params(rng, dimensions):
    setting = {}
    for options in SETTINGS:
        setting |= rng.choice(options) if rng.random() < 0.25 else {}
    if rng.random() < 0.4:
        setting["resampledPixelSpacing"] = rng.choice([0, 1, 1.3, 2], dimensions).tolist()
    kinds = {kind: rng.choice(IMAGE_TYPES[kind]) for kind in rng.choice(list(IMAGE_TYPES), 2).tolist()}
    classes = dict.fromkeys(CLASSES + ["shape2D"] * (dimensions == 2))
    return {"setting": setting, "imageType": kinds, "featureClass": classes}


def random_images(rng, dimensions, label):
    shape = rng.integers(9, 30 if dimensions == 2 else 13, dimensions)
    dtype = rng.choice(["u1", "i2", "u2", "i4", "f4", "f8"])
    pixels = gaussian_filter(rng.random(shape), 0.7)
    pixels = (pixels - pixels.min()) / np.ptp(pixels) * 120 - 40 * (dtype[0] != "u")
    field = gaussian_filter(rng.random(shape), rng.choice([0, 1.5]))
    labels = np.where(field > np.median(field), label, (label + 1) % 200 * (field < np.quantile(field, 0.1)))
    image = sitk.GetImageFromArray(pixels.astype(dtype))
    image.SetSpacing(rng.choice([0.7, 1, 1.37, 2, 3], dimensions))
    image.SetOrigin(rng.normal(0, 100, dimensions))
    image.SetDirection(np.linalg.qr(rng.normal(size=(dimensions, dimensions)))[0].ravel())
    mask = sitk.GetImageFromArray(labels.astype(rng.choice(["u1", "i2", "f4"])))
    mask.CopyInformation(image)
    return image, mask


@pytest.mark.parametrize("seed", range(80))
def test_random_settings(seed):
    rng = np.random.default_rng(seed)
    dimensions = 2 + seed % 2
    params = random_params(rng, dimensions)
    image, mask = random_images(rng, dimensions, params["setting"].get("label", 1))
    if seed % 10 == 0:
        mask.SetOrigin(np.add(mask.GetOrigin(), 1e-4))
        params["setting"]["correctMask"] = seed % 20 == 0
    try:
        expected = extract(image, mask, params, engine="pyradiomics")
    except InputError:
        with pytest.raises(InputError):
            extract(image, mask, params)
    else:
        assert disagreements(extract(image, mask, params), expected, rounding=1e-10) == {}


def test_named_features_come_in_their_order_even_if_deprecated():
    classes = {
        "shape": ["Compactness2", "SphericalDisproportion", "Compactness1"],
        "glcm": ["MCC"],
        "firstorder": ["StandardDeviation", "Mean"],
    }
    pair = random_images(np.random.default_rng(1), 3, 1)
    found = extract(*pair, {"featureClass": classes})
    assert len(found) == 6
    assert disagreements(found, extract(*pair, {"featureClass": classes}, engine="pyradiomics")) == {}


def test_one_slice_of_one_channel_of_a_mask():
    image, mask = random_images(np.random.default_rng(2), 3, 1)
    mask[:, :, 1:] = 0
    channels = sitk.Compose(mask * 0, mask)
    params = {"setting": {"label_channel": 1, "force2D": True}}
    found = extract(image, channels, params)
    assert "original_shape2D_Perimeter" in found
    assert disagreements(found, extract(image, channels, params, engine="pyradiomics")) == {}
