"""The time-intensity curve of a contrast clip."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from thyrad.imaging import decode
from thyrad.imaging.display import luma, renderer
from thyrad.imaging.geometry import Floats
from thyrad.imaging.instance import Instance
from thyrad.imaging.shapes import Mask, bounds
from thyrad.measurements import Quantity

_FLASH_S = 0.5  # a burst that destroys the bubbles whitens the picture for no longer than this
_FLASH_LEVELS = 10


@dataclass(frozen=True)
class Peak:
    frame: int  # from 1
    rise: float  # above the lowest level before it
    measurements: dict[Quantity, float]
    notes: tuple[str, ...]


def peaks(clip: Instance, masks: Sequence[Mask]) -> list[Peak]:
    """The peak of the mean brightness in each mask, from one pass that holds one frame at a time."""
    render = renderer(clip)
    boxes = [bounds(mask) for mask in masks]
    curves = np.empty((len(masks), clip.frames))
    for index, frame in enumerate(decode.frames(clip)):
        for curve, mask, box in zip(curves, masks, boxes, strict=True):
            curve[index] = luma(render(decode.Frame(frame.values[box], frame.photometric)))[mask[box]].mean()
    times_s = _times_s(clip)
    return [_peak(curve, times_s) for curve in curves]


def _times_s(clip: Instance) -> Floats | None:
    """Of each frame, from the first (PS3.3 C.7.6.5.1)."""
    header = clip.elements
    steps_ms = np.array(header.numbers("FrameTimeVector"))
    if len(steps_ms) == clip.frames and steps_ms.min() >= 0 and steps_ms[1:].any():
        return np.asarray((steps_ms.cumsum() - steps_ms[0]) / 1000)
    rate = header.number("CineRate")
    step_ms = header.number("FrameTime") or (1000 / rate if rate else 0)
    return np.arange(clip.frames) * step_ms / 1000 if step_ms > 0 else None


def _peak(curve: Floats, times_s: Floats | None) -> Peak:
    frames_per_s = 0 if times_s is None else (len(curve) - 1) / times_s[-1]
    curve = _without_flashes(curve, int(np.clip(_FLASH_S * frames_per_s, 1, 50)))
    index = int(curve.argmax())
    measurements, notes = {Quantity.PEAK_INTENSITY: float(curve[index])}, []
    if times_s is None:
        notes.append("No time to peak: the clip has no Frame Time.")
    else:
        measurements[Quantity.TIME_TO_PEAK_S] = float(times_s[index])
    if index in (0, len(curve) - 1):
        notes.append(
            f"The clip's {'last' if index else 'first'} frame is its brightest, so it may miss the peak."
        )
    return Peak(index + 1, float(curve[index] - curve[: index + 1].min()), measurements, tuple(notes))


def _without_flashes(curve: Floats, reach: int) -> Floats:
    """A flash stands further above the running median than that ever moves. It is set to the lowest."""
    typical = np.median(sliding_window_view(np.pad(curve, reach, "edge"), 2 * reach + 1), axis=1)
    flashes = curve - typical > max(_FLASH_LEVELS, 2 * reach * np.abs(np.diff(typical)).max())
    return np.where(flashes, curve.min(), curve)
