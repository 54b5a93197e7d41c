"""What may happen to an image without changing its nodule. They serve to train, and to test robustness."""

import dataclasses
import io
from collections.abc import Callable
from functools import partial

import numpy as np
from PIL import Image, ImageDraw

from thyrad_plugins.bmode_malignancy.training.tn5000 import Boxed


def zoomed(boxed: Boxed, factor: float) -> Boxed:
    height, width = (round(side * factor) for side in boxed.pixels.shape)
    image = Image.fromarray(boxed.pixels).resize((width, height), Image.Resampling.BILINEAR)
    rows, columns = (
        range(round(r.start * factor), round(r.stop * factor)) for r in (boxed.rows, boxed.columns)
    )
    return Boxed(np.asarray(image), rows, columns)


def amplified(boxed: Boxed, gain: float) -> Boxed:
    return dataclasses.replace(boxed, pixels=(boxed.pixels * gain).round().clip(0, 255).astype(np.uint8))


def compressed(boxed: Boxed, quality: int) -> Boxed:
    # TN5000 is JPEG already, and compressing again on the same grid of blocks would lose almost nothing.
    file = io.BytesIO()
    Image.fromarray(np.pad(boxed.pixels, (3, 0), mode="edge")).save(file, "JPEG", quality=quality)
    return dataclasses.replace(boxed, pixels=np.asarray(Image.open(file))[3:, 3:])


def with_calipers(boxed: Boxed, arm_px: int = 7, stroke_px: int = 2, dotted: bool = False) -> Boxed:
    """A numbered pair of + across the nodule and a pair of x down it, joined by dots if `dotted`."""
    image = Image.fromarray(boxed.pixels).copy()  # or the pen would write into the array
    pen = ImageDraw.Draw(image)
    left, top, right, bottom = boxed.columns[0], boxed.rows[0], boxed.columns[-1], boxed.rows[-1]
    x, y = (left + right) // 2, (top + bottom) // 2
    pairs = {"1": ((left, y), (right, y), (1, 0)), "2": ((x, top), (x, bottom), (1, 1))}
    for numeral, (start, end, (a, b)) in pairs.items():
        for x, y in (start, end):
            for dx, dy in ((a * arm_px, b * arm_px), (-b * arm_px, a * arm_px)):
                pen.line((x - dx, y - dy, x + dx, y + dy), 255, stroke_px)
        pen.text((start[0] - arm_px - 8, start[1] + 2), numeral, 255)
        if dotted:
            for x, y in np.linspace(
                start, end, int(np.linalg.norm(np.subtract(start, end))) // 8, dtype=int
            ).tolist():
                pen.rectangle((x, y, x + stroke_px - 1, y + stroke_px - 1), 255)
    return dataclasses.replace(boxed, pixels=np.asarray(image))


def loosened(boxed: Boxed, share: float) -> Boxed:
    """With a box that is larger by this share each way."""
    rows, columns = (
        range(
            max(side.start - round(len(side) * share / 2), 0),
            min(side.stop + round(len(side) * share / 2), size),
        )
        for side, size in zip((boxed.rows, boxed.columns), boxed.pixels.shape, strict=True)
    )
    return Boxed(boxed.pixels, rows, columns)


def mirrored(boxed: Boxed) -> Boxed:
    width = boxed.pixels.shape[1]
    return Boxed(
        boxed.pixels[:, ::-1], boxed.rows, range(width - boxed.columns.stop, width - boxed.columns.start)
    )


def regraded(boxed: Boxed, gamma: float) -> Boxed:
    """As with another grey map."""
    return dataclasses.replace(boxed, pixels=(255 * (boxed.pixels / 255) ** gamma).round().astype(np.uint8))


def at_random(boxed: Boxed, random: np.random.Generator) -> Boxed:
    if random.random() < 0.5:
        boxed = with_calipers(
            boxed, int(random.integers(4, 10)), int(random.integers(1, 4)), random.random() < 0.4
        )
    return compressed(zoomed(boxed, random.uniform(0.6, 1.4)), int(random.integers(70, 96)))


TRIALS: dict[str, Callable[[Boxed], Boxed]] = {
    "zoom 0.75": partial(zoomed, factor=0.75),
    "zoom 1.5": partial(zoomed, factor=1.5),
    "gain -20%": partial(amplified, gain=0.8),
    "gain +20%": partial(amplified, gain=1.2),
    "JPEG at quality 85": partial(compressed, quality=85),
    "calipers": with_calipers,
    "calipers joined by dots": partial(with_calipers, dotted=True),
    "box 10% larger": partial(loosened, share=0.1),
    "mirrored": mirrored,
    "gamma 0.7": partial(regraded, gamma=0.7),
    "gamma 1.4": partial(regraded, gamma=1.4),
}
