"""Which mode of ultrasound a pane shows. Wherever there is doubt, it is not taken for B-mode."""

from dataclasses import dataclass
from typing import Self

from thyrad.imaging import naming
from thyrad.imaging.elements import Elements
from thyrad.imaging.ultrasound.colour import Colour
from thyrad.views import ViewKind

_COLOUR_MODES = 0x0010 | 0x0100  # colour Doppler and colour power, in Image Type (PS3.3 C.8.5.6.1.1)
_OF_THE_IMAGE = ("ImageType", "ImageComments", "ProcessingFunction", "DerivationDescription")
_OF_THE_SERIES = ("SeriesDescription", "ProtocolName")


@dataclass(frozen=True)
class Declared:
    """The modes that a header names."""

    image: frozenset[ViewKind]
    series: frozenset[ViewKind]  # its plain images carry the same words, so these only put a name to colour

    @classmethod
    def by(cls, header: Elements) -> Self:
        image = naming.kinds_in(map(header.text, _OF_THE_IMAGE)) - {ViewKind.BMODE}
        series = naming.kinds_in(map(header.text, _OF_THE_SERIES))
        if _mode_bits(header) & _COLOUR_MODES:
            image.add(ViewKind.DOPPLER)
        agent = naming.plain(header.text("ContrastBolusAgent")) not in ("", "no", "none", "n a")
        # Contrast may be shown in grey, so no lack of colour rules it out. A protocol also covers the stills
        # that were taken before the injection.
        is_clip = header.integer("NumberOfFrames") > 1
        described = series if is_clip else naming.kinds_in([header.text("SeriesDescription")])
        if agent or header.items("ContrastBolusAgentSequence") or ViewKind.CONTRAST in described:
            image.add(ViewKind.CONTRAST)
        return cls(frozenset(image), frozenset(series))


def _mode_bits(header: Elements) -> int:
    try:
        return int(header.words("ImageType")[3], 16)
    except (IndexError, ValueError):
        return 0


def kind_of(
    colour: Colour, declared: Declared, labelled: ViewKind | None, *, in_colour_box: bool, is_reference: bool
) -> ViewKind:
    """`is_reference` marks the plain half of a dual display, to which the header's modes don't apply."""
    if labelled and labelled is not ViewKind.BMODE:
        return labelled
    named = frozenset() if is_reference else declared.image
    if colour is Colour.AMBER and ViewKind.CONTRAST in named:
        return ViewKind.CONTRAST
    if ViewKind.ELASTOGRAPHY in named:
        return ViewKind.ELASTOGRAPHY
    if colour in (Colour.FLOW, Colour.ELASTOGRAM):
        return _overlay(colour, declared)
    if in_colour_box or ViewKind.DOPPLER in named:
        return ViewKind.DOPPLER
    if colour is Colour.AMBER or (ViewKind.CONTRAST in named and not labelled):
        return ViewKind.CONTRAST
    return ViewKind.BMODE


def _overlay(colour: Colour, declared: Declared) -> ViewKind:
    overlays = {ViewKind.DOPPLER, ViewKind.ELASTOGRAPHY}
    named = naming.only(overlays & declared.image) or naming.only(overlays & declared.series)
    return named or (ViewKind.DOPPLER if colour is Colour.FLOW else ViewKind.ELASTOGRAPHY)
