"""The papers' feature sets, as parsed PyRadiomics parameter files."""

from collections.abc import Mapping
from typing import Any

# 9 shape features, and 93 on each of 12 images. That count needs a true 2D image, with force2D off.
ULTRASOUND_1125: Mapping[str, Any] = {
    "setting": {"binWidth": 25.0},
    "imageType": {
        "Original": {},
        "Wavelet": {},
        "LoG": {"sigma": [1.0]},
        "Square": {},
        "SquareRoot": {},
        "Logarithm": {},
        "Exponential": {},
        "Gradient": {},
        "LBP2D": {},
    },
    "featureClass": dict.fromkeys(["shape2D", "firstorder", "glcm", "glrlm", "glszm", "gldm", "ngtdm"]),
}

# 14 shape features, and 86 on each of 11 images. The paper gives the count and the voxel size; the bin
# width, in SUV, is our choice.
PET_960: Mapping[str, Any] = {
    "setting": {"binWidth": 0.25, "resampledPixelSpacing": [2.0, 2.0, 2.0], "interpolator": "sitkBSpline"},
    "imageType": {"Original": {}, "LoG": {"sigma": [2.0, 3.0]}, "Wavelet": {}},
    "featureClass": {
        "shape": None,
        "firstorder": None,
        "glcm": [  # all but MCC and SumAverage
            "Autocorrelation", "ClusterProminence", "ClusterShade", "ClusterTendency", "Contrast",
            "Correlation", "DifferenceAverage", "DifferenceEntropy", "DifferenceVariance", "Id", "Idm",
            "Idmn", "Idn", "Imc1", "Imc2", "InverseVariance", "JointAverage", "JointEnergy", "JointEntropy",
            "MaximumProbability", "SumEntropy", "SumSquares",
        ],
        "glrlm": None,
        "glszm": None,
        "gldm": None,
    },
}  # fmt: skip
