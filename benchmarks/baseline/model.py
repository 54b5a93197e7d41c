"""The model that both sides run. Its weights are random, and it needs every feature."""

import zlib

import numpy as np

from thyrad.features import PET_960, ULTRASOUND_1125

PARAMS = {2: ULTRASOUND_1125, 3: PET_960}  # by the image's dimensions


def probability(features):
    assert len(features) in (1125, 960)
    weights = np.array([zlib.crc32(name.encode()) / 2**31 - 1 for name in features])
    values = np.arcsinh(np.array(list(features.values()), float))
    return float(1 / (1 + np.exp(-weights @ values / 100)))
