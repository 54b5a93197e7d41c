"""The undecimated wavelet transform, as PyRadiomics takes it from PyWavelets.

The image is made even in size by repeating its first line, and is then periodic. Every level applies the
same filters to the last one's approximation, without spreading their taps.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thyrad.errors import InputError
from thyrad.features.kernel import kernel
from thyrad.features.scan import Scan
from thyrad.features.settings import ImageSettings

_BLOCK = 1024  # values filtered at a time, to stay in the processor's first cache


def bands(settings: ImageSettings, dimensions: int) -> dict[str, str]:
    """Each band's name, and the low and high passes that lead to it, x first, through all the levels."""
    _filter_bank(settings.wavelet, np.float64)
    approximation, *details = map("".join, product("LH", repeat=len(_axes(settings, dimensions))))
    steps = [(level, band) for level in range(1, settings.level + 1) for band in details]
    return {
        f"wavelet{level if level > 1 else ''}-{band}": approximation * (settings.start_level + level - 1)
        + band
        for level, band in [*steps, (settings.level, approximation)]
    }


def apply(scan: Scan, settings: ImageSettings, wanted: Sequence[str]) -> Iterator[tuple[str, NDArray[Any]]]:
    dtype = np.float32 if scan.pixels.dtype == np.float32 else np.float64
    bank = _filter_bank(settings.wavelet, dtype)
    axes, passes = _axes(settings, scan.pixels.ndim), bands(settings, scan.pixels.ndim)
    depth = settings.start_level + settings.level
    trail = len(bank["L"]) // 2
    lead = trail - 1  # a pass needs this many values before a place, and `trail` after it

    # The passes that led to the latest band. The next band shares the first few.
    route = [("", _periodic_window(scan, axes, depth * lead, depth * trail).astype(dtype, order="C"))]
    for name in wanted:
        while not passes[name].startswith(route[-1][0]):
            route.pop()
        for kind in passes[name][len(route[-1][0]) :]:
            done, window = route[-1]
            level, axis = len(done) // len(axes) + 1, axes[len(done) % len(axes)]
            first = scan.box[axis].start - (depth - level) * lead
            route.append((done + kind, _filtered(window, bank[kind], axis, first, scan.pixels.shape[axis])))
        spare = (depth - len(passes[name]) // len(axes)) * lead
        starts = [spare * (axis in axes) for axis in range(scan.pixels.ndim)]
        box = tuple(slice(start, start + size) for start, size in zip(starts, scan.inside.shape, strict=True))
        yield name, route[-1][1][box][scan.inside]


def _filtered(window: NDArray[Any], taps: NDArray[Any], axis: int, first: int, size: int) -> NDArray[Any]:
    """One pass along an axis of this size. The result starts at index `first`, and ends in unused waste."""
    filtered = np.zeros(window.shape, window.dtype)
    _convolve(window.ravel(), taps, prod(window.shape[axis + 1 :]), filtered.ravel())
    # PyWavelets adds the taps that wrap round the far edge in reverse order, which rounds differently.
    period, places = size + size % 2, window.shape[axis] - len(taps) + 1
    for index in range(max(period - len(taps) // 2 + 2, 0), period):
        wrapped = index + len(taps) // 2 - period + 1
        for place in range((index - first) % period, places, period):
            order = [*reversed(range(wrapped)), *range(wrapped, len(taps))]
            lines = window.swapaxes(0, axis)[place : place + len(taps)][::-1]
            filtered.swapaxes(0, axis)[place] = sum(taps[tap] * lines[tap] for tap in order)
    return filtered


def _axes(settings: ImageSettings, dimensions: int) -> list[int]:
    return [axis for axis in reversed(range(dimensions)) if axis != settings.skipped_axis]


@cache
def _filter_bank(name: str, dtype: type) -> dict[str, NDArray[Any]]:
    import pywt

    if name not in pywt.wavelist(kind="discrete"):
        raise InputError(f"the setting wavelet cannot be {name!r}: PyWavelets has no such discrete wavelet")
    # Read off as the response to an impulse: in float32, some taps are not the listed ones rounded.
    taps = pywt.Wavelet(name).dec_len
    impulse: NDArray[Any] = np.zeros(taps, dtype)
    impulse[taps // 2] = 1
    return dict(zip("LH", pywt.swt(impulse, name, level=1)[0], strict=True))


def _periodic_window(scan: Scan, axes: Sequence[int], before: int, after: int) -> NDArray[Any]:
    window = scan.pixels
    for axis, (side, size) in enumerate(zip(scan.box, scan.pixels.shape, strict=True)):
        start, stop = (side.start - before, side.stop + after) if axis in axes else (side.start, side.stop)
        if start >= 0 and stop <= size:
            window = window[(slice(None),) * axis + (slice(start, stop),)]
        else:
            window = window.take(np.arange(start, stop) % (size + size % 2) % size, axis)
    return window


@kernel
def _convolve(values: NDArray[Any], taps: NDArray[Any], stride: int, filtered: NDArray[Any]) -> None:
    stop = len(values) - (len(taps) - 1) * stride
    for start in range(0, stop, _BLOCK):
        block = filtered[start : min(start + _BLOCK, stop)]
        for tap in range(len(taps)):
            weight, source = taps[tap], values[start + (len(taps) - 1 - tap) * stride :]
            for k in range(len(block)):
                block[k] += weight * source[k]
