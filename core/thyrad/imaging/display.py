"""Stored values as a screen shows them: eight bits of grey or of RGB, with colour converted exactly once."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydicom.pixels.processing import apply_color_lut

from thyrad.errors import InputError
from thyrad.imaging import decode
from thyrad.imaging.decode import Frame
from thyrad.imaging.instance import Instance, ObjectKind

Picture = NDArray[np.uint8]

# The inverses of PS3.3 C.7.6.3.1.2, as the weights of Y, Cb and Cr and the level of black.
_FULL = (((1, 0, 1.402), (1, -0.344136, -0.714136), (1, 1.772, 0)), 0)
_PARTIAL = (((1.164384, 0, 1.596027), (1.164384, -0.391762, -0.812968), (1.164384, 2.017232, 0)), 16)
_YBR = {"YBR_FULL": _FULL, "YBR_FULL_422": _FULL, "YBR_PARTIAL_422": _PARTIAL, "YBR_PARTIAL_420": _PARTIAL}
_RGB = ("RGB", "YBR_RCT", "YBR_ICT")  # a JPEG 2000 decoder undoes its own transform


def frame_image(instance: Instance, frame: int | None = None) -> Picture:
    """A frame (from 1) as (row, column) grey levels or, if it holds any colour, (row, column, RGB)."""
    return renderer(instance)(decode.frame(instance, 0 if frame is None else frame - 1))


def renderer(instance: Instance) -> Callable[[Frame], Picture]:
    """The function that displays any frame of this image, or any part of one."""
    is_palette = instance.elements.text("PhotometricInterpretation") == "PALETTE COLOR"
    palette = _palette(instance) if is_palette else None

    def render(frame: Frame) -> Picture:
        if frame.values.ndim == 3:
            return _grey_if_colourless(_rgb(frame, instance.elements.integer("BitsStored", 8)))
        if palette is not None:
            return _grey_if_colourless(palette.take(frame.values, axis=0, mode="clip"))
        if not frame.photometric.startswith("MONOCHROME"):
            raise _unsupported(frame)
        levels = _levels(frame.values, instance)
        return ~levels if frame.photometric == "MONOCHROME1" else levels

    return render


def luma(picture: Picture) -> Picture:
    """Brightness by ITU-R BT.601, which leaves a grey pixel as it is."""
    return picture if picture.ndim == 2 else np.array(Image.fromarray(picture).convert("L"))


def _rgb(frame: Frame, bits: int) -> Picture:
    values = frame.values if frame.values.itemsize == 1 else frame.values >> max(bits - 8, 0)
    values = np.ascontiguousarray(values, np.uint8)
    if frame.photometric in _RGB:
        return values
    if frame.photometric not in _YBR:
        raise _unsupported(frame)
    weights, black = _YBR[frame.photometric]
    matrix = tuple(x for y, cb, cr in weights for x in (y, cb, cr, -black * y - 128 * (cb + cr)))
    return np.asarray(Image.fromarray(values).convert("RGB", matrix))


def _grey_if_colourless(rgb: Picture) -> Picture:
    samples = rgb.reshape(-1)
    differs = samples[1:] != samples[:-1]
    differs[2::3] = False  # those compare one pixel with the next
    return rgb if differs.any() else rgb[..., 0].copy()


def _palette(instance: Instance) -> Picture:
    indices = np.arange(2 ** min(instance.elements.integer("BitsAllocated"), 16), dtype=np.uint16)
    header = instance.header
    try:
        colours = apply_color_lut(indices, header)[:, :3]
    except Exception as error:  # noqa: BLE001 (pydicom raises a dozen kinds on damaged input)
        raise InputError(f"the colour palette is absent or damaged ({type(error).__name__})") from None
    # Some scanners keep eight-bit colours in the low byte of sixteen.
    return (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)


def _levels(values: NDArray[Any], instance: Instance) -> Picture:
    header = instance.elements
    if values.dtype == np.uint8 and header.integer("BitsStored", 8) == 8:
        return np.require(values, requirements=["C", "W"])  # the scanner has already chosen these levels
    centre, width = header.number("WindowCenter"), header.number("WindowWidth")
    if instance.kind is ObjectKind.PET:
        low, high = 0.0, float(max(values.max(), 1))
    elif centre is not None and width is not None and width > 1:
        values = values * (header.number("RescaleSlope") or 1) + (header.number("RescaleIntercept") or 0)
        low, high = centre - width / 2, centre + width / 2 - 1  # PS3.3 C.11.2.1.2
    else:
        span = 2 ** header.integer("BitsStored", 8 * values.itemsize)
        low = -span / 2 if values.dtype.kind == "i" else 0.0
        high = low + span - 1
    levels: Picture = np.rint(np.clip((values - low) / (high - low), 0, 1) * 255).astype(np.uint8)
    return levels


def _unsupported(frame: Frame) -> InputError:
    return InputError(f"the photometric interpretation {frame.photometric[:16]!r} is not supported")
