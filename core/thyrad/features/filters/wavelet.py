"""The undecimated wavelet transform, as PyRadiomics takes it from PyWavelets.

The image is made even in size by repeating its first line, and is then periodic. Every level applies the
same filters to the last one's approximation, without spreading their taps.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product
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
    taps, depth = len(bank["L"]), settings.start_level + settings.level
    lead, trail = taps - 1 - taps // 2, taps // 2
    window = _periodic_window(scan, axes, depth * lead, depth * trail).astype(dtype, order="C")
    strides = [stride // window.itemsize for stride in window.strides]
    occupied = np.zeros(window.shape, bool)
    occupied[tuple(map(slice, scan.inside.shape))] = scan.inside
    where = np.flatnonzero(occupied)

    # Filtering the flat window shifts it by `lead` along the axis, and leaves waste that is never read.
    route = [("", window.ravel())]
    for name in wanted:
        while not passes[name].startswith(route[-1][0]):
            route.pop()
        for kind in passes[name][len(route[-1][0]) :]:
            done, values = route[-1]
            stride = strides[axes[len(done) % len(axes)]]
            filtered = np.zeros(len(values) - (taps - 1) * stride, dtype)
            _convolve(values, bank[kind], stride, filtered)
            route.append((done + kind, filtered))
        unused_levels = depth - len(passes[name]) // len(axes)
        yield name, route[-1][1][unused_levels * lead * sum(strides[axis] for axis in axes) :].take(where)


def _axes(settings: ImageSettings, dimensions: int) -> list[int]:
    return [axis for axis in reversed(range(dimensions)) if axis != settings.skipped_axis]


@cache
def _filter_bank(name: str, dtype: type) -> dict[str, NDArray[Any]]:
    import pywt

    if name not in pywt.wavelist(kind="discrete"):
        raise InputError(f"the setting wavelet cannot be {name!r}: PyWavelets has no such discrete wavelet")
    wavelet = pywt.Wavelet(name)
    return {"L": np.array(wavelet.dec_lo, dtype), "H": np.array(wavelet.dec_hi, dtype)}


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
    for start in range(0, len(filtered), _BLOCK):
        block = filtered[start : start + _BLOCK]
        for tap in range(len(taps)):
            weight, source = taps[tap], values[start + (len(taps) - 1 - tap) * stride :]
            for k in range(len(block)):
                block[k] += weight * source[k]
