"""The key image, for a PACS that cannot show an SR: the outlined picture beside the summary."""

import datetime as dt
import functools
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont
from pydicom.dataset import Dataset
from pydicom.uid import SecondaryCaptureImageStorage

from thyrad.assessment import AssessedNodule
from thyrad.views import ViewKind, ViewSummary
from thyrad_sr.encoding import encode_file
from thyrad_sr.header import Uids, new_object, sop_reference
from thyrad_sr.wording import RESEARCH_USE, heading, headline, result_lines

_SERIES_NUMBER = 9001
_PICTURE_PX, _PANEL_PX, _MARGIN_PX = 560, 440, 18
_PET_FIELD = 6  # a PET slice is cut to this many times the lesion, and to no less than _PET_LEAST_PX
_PET_LEAST_PX = 64
_YELLOW, _WHITE, _GREY = (255, 214, 10), (240, 240, 240), (175, 175, 175)


class _Style(NamedTuple):
    size_px: int
    colour: tuple[int, int, int]


def key_image(
    nodule: AssessedNodule,
    view: ViewSummary,
    picture: NDArray[np.uint8],
    source_header: Dataset,
    *,
    uids: Uids,
    time: dt.datetime,
    number: int = 1,
) -> bytes:
    """A Secondary Capture file. `picture` is the view's frame as a viewer shows it, grey or RGB."""
    image = draw_key_image(nodule, view, picture)
    return encode_file(
        {
            **new_object(source_header, uids, time, number),
            "SOPClassUID": SecondaryCaptureImageStorage,
            "Modality": "OT",
            "ConversionType": "WSD",
            "SeriesNumber": _SERIES_NUMBER,
            "SeriesDescription": "thyrad key images (for research use)",
            "BodyPartExamined": "THYROID",
            "ImageType": ["DERIVED", "SECONDARY"],
            "ImageComments": " ".join(f"{heading(nodule)}. {headline(nodule.action)}".split())[:1024],
            "SourceImageSequence": [sop_reference(view.image, view.frame)],
            "PatientOrientation": "",
            "BurnedInAnnotation": "YES",  # a scanner's picture may show the patient's name
            "SamplesPerPixel": 3,
            "PhotometricInterpretation": "RGB",
            "PlanarConfiguration": 0,
            "Rows": image.height,
            "Columns": image.width,
            "BitsAllocated": 8,
            "BitsStored": 8,
            "HighBit": 7,
            "PixelRepresentation": 0,
            "PixelData": image.tobytes(),
        }
    )


def draw_key_image(nodule: AssessedNodule, view: ViewSummary, picture: NDArray[np.uint8]) -> Image.Image:
    outlined = _outlined(view, picture)
    lines, height = [], _MARGIN_PX
    for words, style in _summary(nodule):
        for line in _wrap(words, style.size_px):
            lines.append((height, line, style))
            height += round(1.3 * style.size_px)
        height += 9
    canvas = Image.new("RGB", (outlined.width + _PANEL_PX, max(outlined.height, height + _MARGIN_PX)))
    canvas.paste(outlined, (0, (canvas.height - outlined.height) // 2))
    for top, line, style in lines:
        left = float(outlined.width + _MARGIN_PX)
        for character in line:
            glyph, advance = _glyph(character, style.size_px)
            canvas.paste(style.colour, (round(left), top), glyph)
            left += advance
    return canvas


def _summary(nodule: AssessedNodule) -> Iterator[tuple[str, _Style]]:
    yield heading(nodule), _Style(18, _WHITE)
    yield headline(nodule.action), _Style(26, _YELLOW)
    yield nodule.action.text, _Style(16, _WHITE)
    yield from ((f"Second opinion. {words}", _Style(16, _WHITE)) for words in nodule.action.second_opinions)
    yield from ((line, _Style(15, _GREY)) for line in result_lines(nodule))
    yield RESEARCH_USE, _Style(13, _GREY)


def _outlined(view: ViewSummary, picture: NDArray[np.uint8]) -> Image.Image:
    outline = np.array(view.outline)
    start, end = np.zeros(2), np.array(picture.shape[1::-1])
    if view.kind is ViewKind.PET:
        half = max(_PET_FIELD * np.ptp(outline, axis=0).max(), _PET_LEAST_PX) / 2
        start, end = np.maximum(outline.mean(axis=0) - half, 0), np.minimum(outline.mean(axis=0) + half, end)
    # Small pictures are enlarged; large ones keep their pixels, since detail is what they are for.
    scale = max(_PICTURE_PX / (end - start).max(), 1)
    width, height = np.maximum(np.rint((end - start) * scale), 1).astype(int).tolist()
    image = Image.fromarray(picture).resize((width, height), Image.Resampling.BILINEAR, (*start, *end))
    image = image.convert("RGB")
    ImageDraw.Draw(image).line(((outline - start) * scale - 0.5).ravel().tolist(), _YELLOW, width=2)
    return image


def _wrap(words: str, size_px: int) -> Iterator[str]:
    # Pillow's font has only the Latin letters, so accents are dropped; the SR keeps a label as it is.
    plain = "".join(c for c in unicodedata.normalize("NFKD", words) if not unicodedata.combining(c))
    line, width = "", 0.0
    for word in plain.split():
        word_width = sum(_glyph(character, size_px)[1] for character in word)
        if line and width + word_width > _PANEL_PX - 2 * _MARGIN_PX:
            yield line
            line, width = "", 0
        line, width = f"{line}{word} ", width + word_width + _glyph(" ", size_px)[1]
    yield line


@functools.lru_cache(maxsize=2048)
def _glyph(character: str, size_px: int) -> tuple[Image.Image, float]:
    """A character's mask and advance. Pillow renders text afresh each time, at ten times the cost."""
    font = _font(size_px)
    mask = Image.new("L", (round(1.2 * size_px), round(1.3 * size_px)))
    ImageDraw.Draw(mask).text((0, 0), character, 255, font)
    return mask, size_px / 3.5 if character == " " else font.getlength(character)


@functools.cache
def _font(size_px: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size_px)
