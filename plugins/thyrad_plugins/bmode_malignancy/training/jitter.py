"""Windows as another reader and another scanner might have given them. Needs PyTorch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from thyrad_plugins.bmode_malignancy.training import alterations
from thyrad_plugins.bmode_malignancy.training.tn5000 import Example
from thyrad_plugins.bmode_malignancy.window import BOX_PX, WINDOW_PX, Window, cut, window_of

_MARGIN_PX = 40  # room for a looser, shifted and tilted window
_SURROUND_PX = BOX_PX + 2 * _MARGIN_PX


@dataclass(frozen=True)
class Surrounds:
    """Each example's window as it is scored, and a wider one from which to cut others."""

    windows: Sequence[Window]
    wider: NDArray[np.float16]  # (example, copy, row, column): as it is, twice, and altered in two ways

    @classmethod
    def of(cls, examples: Sequence[Example]) -> Self:
        random = np.random.default_rng(0)
        windows, wider = [], np.empty((len(examples), 4, _SURROUND_PX, _SURROUND_PX), np.float16)
        for copies, example in zip(wider, examples, strict=True):
            boxed = example.load_as_grey()
            windows.append(window_of(boxed.view()))
            altered = (boxed, alterations.at_random(boxed, random), alterations.at_random(boxed, random))
            copies[1:] = [cut(copy.pixels, copy.rows, copy.columns, _MARGIN_PX) for copy in altered]
            copies[0] = copies[1]
        return cls(windows, wider)

    def jittered(self, indices: NDArray[np.intp]) -> list[Window]:
        """Drawn with PyTorch's generator."""
        count = len(indices)
        copies = torch.randint(self.wider.shape[1], (count,)).numpy()
        wider = torch.from_numpy(self.wider[indices, copies]).float()[:, None]
        levels, stretch = _redrawn(wider)
        return [
            Window.of(picture, self.windows[index].log_height_over_width + change)
            for picture, index, change in zip(
                _rescanned(levels)[:, 0].numpy(), indices, stretch.tolist(), strict=True
            )
        ]


def _within(reach: float, count: int) -> torch.Tensor:
    return reach * (2 * torch.rand(count) - 1)


def _redrawn(wider: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The window of a box drawn otherwise, and the change in the logarithm of its height over width."""
    count, scale = len(wider), WINDOW_PX / _SURROUND_PX
    looser = 0.03 + _within(0.14, count)  # outlines are more often generous than tight
    wide, tall = looser + _within(0.07, count), looser + _within(0.07, count)
    mirror = 2 * torch.randint(2, (count,)) - 1
    across = [scale * wide.exp() * mirror, scale * _within(0.1, count), _within(0.05, count)]
    down = [scale * _within(0.2, count), scale * tall.exp(), _within(0.05, count)]
    affine = torch.stack([*across, *down], dim=1).view(count, 2, 3)
    grid = functional.affine_grid(affine, [count, 1, WINDOW_PX, WINDOW_PX], align_corners=False)
    return functional.grid_sample(wider, grid, align_corners=False), tall - wide


def _rescanned(levels: torch.Tensor) -> torch.Tensor:
    """With another grey map, gain with depth, sharpness and speckle."""
    count, each = len(levels), (-1, 1, 1, 1)
    levels = (levels / 255 + 1e-4) ** _within(0.4, count).exp().view(each)
    depth = torch.linspace(-1, 1, WINDOW_PX).view(1, 1, -1, 1)
    levels = levels * (1 + _within(0.15, count).view(each) * depth)
    smooth = functional.avg_pool2d(levels, 3, 1, 1, count_include_pad=False)
    levels = levels + (levels - smooth) * (0.2 + _within(0.8, count)).view(each)
    noise = torch.randn(count, 1, WINDOW_PX, WINDOW_PX + 1)
    speckle = noise[..., 1:] + noise[..., :-1]  # a grain is wider than it is tall
    return levels * (1 + 0.07 * torch.rand(count).view(each) ** 2 * speckle)
