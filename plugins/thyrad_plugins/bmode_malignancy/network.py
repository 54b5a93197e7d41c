"""A small convolutional network, as plain arrays."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from thyrad.models.arrays import Array
from thyrad.models.stages import Part
from thyrad_plugins.bmode_malignancy.filters import Picture


@dataclass(frozen=True, eq=False)
class Convolution(Part):
    """Zero padding, a convolution, and a rectifier."""

    kernels: Array  # (row, column, channel in, channel out)
    biases: Array
    stride: int

    @cached_property
    def _matrix(self) -> Picture:
        return self.kernels.reshape(-1, self.kernels.shape[-1]).astype(np.float32)

    def __call__(self, maps: Picture) -> Picture:
        """`maps` is (row, column, channel)."""
        size, border = len(self.kernels), len(self.kernels) // 2
        padded = np.zeros((maps.shape[0] + 2 * border, maps.shape[1] + 2 * border, maps.shape[2]), np.float32)
        padded[border:-border, border:-border] = maps
        patches = sliding_window_view(padded, (size, size, maps.shape[2]))[:: self.stride, :: self.stride]
        sums: Picture = patches.reshape(-1, len(self._matrix)) @ self._matrix
        sums += self.biases
        return np.maximum(sums, 0, out=sums).reshape(*patches.shape[:2], -1)


@dataclass(frozen=True, eq=False)
class Network(Part):
    """Convolutions, the mean of each channel, and a weighted sum."""

    layers: tuple[Convolution, ...]
    weights: Array
    bias: float

    def __call__(self, grey: Picture) -> float:
        maps = grey[:, :, None]
        for layer in self.layers:
            maps = layer(maps)
        return float(maps.mean(axis=(0, 1)) @ self.weights) + self.bias
