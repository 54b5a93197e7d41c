"""Trains one network from random weights, and turns it into plain arrays. Needs PyTorch."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from thyrad_plugins.bmode_malignancy.network import Convolution, Network
from thyrad_plugins.bmode_malignancy.training.jitter import Surrounds
from thyrad_plugins.bmode_malignancy.window import Window

# Channels in and out, kernel size, stride.
_LAYERS = (
    (1, 16, 5, 2),
    (16, 32, 3, 2),
    (32, 32, 3, 1),
    (32, 64, 3, 2),
    (64, 64, 3, 1),
    (64, 96, 3, 2),
    (96, 96, 3, 1),
)
_BATCH = 32
_RATE = 4e-3
_MIXUP = 0.4  # Zhang et al., ICLR 2018
_DOUBT = 0.03  # the share of labels taken to be wrong


def fit(
    surrounds: Surrounds, malignant: NDArray[np.bool_], among: NDArray[np.intp], epochs: int, seed: int
) -> Network:
    torch.manual_seed(seed)
    random = np.random.default_rng(seed)
    body, head = _body(), nn.Linear(_LAYERS[-1][1], 1)
    # Shape has a term of its own, dropped afterwards, so the network learns what shape does not say.
    shape_weight = nn.Parameter(torch.zeros(1))
    optimiser = torch.optim.AdamW(
        [*body.parameters(), *head.parameters(), shape_weight], weight_decay=0.05, fused=True
    )
    steps = len(among) // _BATCH
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _RATE, epochs * steps, pct_start=0.15)
    targets = torch.from_numpy(np.where(malignant, 1 - _DOUBT, _DOUBT)).float()
    for _ in range(epochs):
        for batch in random.permutation(among)[: steps * _BATCH].reshape(steps, _BATCH):
            windows, share = surrounds.jittered(batch), random.beta(_MIXUP, _MIXUP)
            shapes = torch.tensor([window.log_height_over_width for window in windows])
            grey, shapes, wanted = (
                x.lerp(x.roll(1, 0), share) for x in (_stacked(windows), shapes, targets[batch])
            )
            logits = head(body(grey))[:, 0] + 4 * shape_weight * shapes
            optimiser.zero_grad()
            nn.functional.binary_cross_entropy_with_logits(logits, wanted).backward()
            optimiser.step()
            schedule.step()
    return _as_arrays(body.eval(), head, surrounds.windows[:_BATCH])


def _stacked(windows: Sequence[Window]) -> torch.Tensor:
    grey = torch.from_numpy(np.stack([window.grey for window in windows]))[:, None]
    return grey.contiguous(memory_format=torch.channels_last)


def _body() -> nn.Sequential:
    blocks = (
        nn.Sequential(
            nn.Conv2d(given, made, size, stride, size // 2, bias=False), nn.BatchNorm2d(made), nn.ReLU(True)
        )
        for given, made, size, stride in _LAYERS
    )
    body = nn.Sequential(*blocks, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Dropout(0.2))
    return body.to(memory_format=torch.channels_last)


def _as_arrays(body: nn.Sequential, head: nn.Linear, samples: Sequence[Window]) -> Network:
    layers = []
    for convolution, norm, _ in body[: len(_LAYERS)]:
        fused = nn.utils.fuse_conv_bn_eval(convolution, norm).requires_grad_(False)
        kernels = fused.weight.permute(2, 3, 1, 0).contiguous().half()
        layers.append(Convolution(kernels.numpy(), fused.bias.numpy(), fused.stride[0]))
    network = Network(tuple(layers), head.weight.detach()[0].numpy(), head.bias.item())
    expected = head(body(_stacked(samples))).detach()[:, 0].numpy()
    if not np.allclose([network(window.grey) for window in samples], expected, atol=0.02):
        raise RuntimeError("the saved network does not predict what the fitted one does")
    return network
