"""The views that a region gives on one ultrasound image."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from thyrad.errors import InputError
from thyrad.imaging import naming, shapes
from thyrad.imaging.decode import frame_shape
from thyrad.imaging.display import frame_image, luma
from thyrad.imaging.instance import Instance
from thyrad.imaging.regions.region import Contour, Piece, Region
from thyrad.imaging.ultrasound import contrast
from thyrad.imaging.ultrasound.colour import Colour, colour_at, grey_without_marks, is_amber
from thyrad.imaging.ultrasound.marks import Mark, mask_on, polygon_on
from thyrad.imaging.ultrasound.modes import Declared, kind_of
from thyrad.imaging.ultrasound.panes import Pane, Panes
from thyrad.views import View, ViewKind

_OWN_VIEW = 0.15  # the share of a segment that makes a second view of it, in another pane
_CLEARLY = 2  # times the other's rise in brightness, by which one of two grey panes shows the contrast


@dataclass(frozen=True, eq=False)
class _Spot:
    """A mark in its pane, on the frame on which it was drawn."""

    mark: Mark
    pane: Pane
    frame: int


class Scan:
    """An ultrasound image, which all the regions on it share."""

    def __init__(self, image: Instance, view_kinds: Mapping[str, ViewKind]) -> None:
        self._image = image
        self._view_kinds = view_kinds
        self._panes = Panes(image.elements, frame_shape(image))
        self._declared = Declared.by(image.elements)
        self._picture = functools.lru_cache(maxsize=4)(functools.partial(frame_image, image))
        self._peaks: dict[_Spot, contrast.Peak] = {}

    def views(self, region: Region, key: str, frame: int, pieces: Sequence[Piece]) -> Iterator[View]:
        for number, mark in enumerate(self._marks(region, pieces), 1):
            spot = _Spot(mark, self._panes.holding(mark.mask), frame)
            yield from self._views(region, key if number == 1 else f"{key}:pane{number}", spot)

    def _marks(self, region: Region, pieces: Sequence[Piece]) -> list[Mark]:
        mask = mask_on(self._image, region, pieces)
        if not mask.any():
            raise InputError("it covers no pixel of its image")
        if len(pieces) == 1 and isinstance(pieces[0], Contour):
            return [Mark(mask, [polygon_on(self._image, region, pieces[0])], region.form)]
        panes = [pane for pane in self._panes.side_by_side() if pane.share_of(mask) >= _OWN_VIEW]
        if len(panes) < 2 or len(shapes.outlines(mask)) < 2:
            return [Mark.of_mask(mask)]
        parts = np.zeros((len(panes), *mask.shape), bool)
        for part, pane in zip(parts, panes, strict=True):
            part[pane.box] = mask[pane.box]
        return [Mark.of_mask(part) for part in parts]

    def _views(self, region: Region, key: str, spot: _Spot) -> Iterator[View]:
        said = self._view_kinds.get(key) or region.kind
        labelled = naming.only(naming.kinds_in(region.texts))
        twin = self._twin(spot)
        enhancing = twin and self._enhancing(spot, twin, ViewKind.CONTRAST in (said, labelled))
        if twin and enhancing is twin:
            # The word "contrast" then describes the clip, not the pane that was drawn on.
            said, labelled = (None if kind is ViewKind.CONTRAST else kind for kind in (said, labelled))
            yield self._view(key, said or self._kind(spot, labelled, is_reference=True), spot)
            carried = f"{key}:contrast"
            yield self._view(carried, self._view_kinds.get(carried, ViewKind.CONTRAST), twin)
        elif enhancing:
            yield self._view(key, said or ViewKind.CONTRAST, spot)
        else:
            is_reference = twin is not None and self._colour(twin) is not Colour.NONE
            yield self._view(key, said or self._kind(spot, labelled, is_reference=is_reference), spot)

    def _twin(self, spot: _Spot) -> _Spot | None:
        """The same tissue in the other half of a dual display."""
        pane = self._panes.twin_of(spot.pane)
        if pane is None:
            return None
        rows, columns = (to.start - origin.start for origin, to in zip(spot.pane.box, pane.box, strict=True))
        mark = spot.mark.moved(rows, columns, pane.box)
        return _Spot(mark, pane, spot.frame) if mark.mask.any() else None

    def _enhancing(self, spot: _Spot, twin: _Spot, said_contrast: bool) -> _Spot | None:
        """Which half of a dual display shows contrast, if one clearly does."""
        named = said_contrast or ViewKind.CONTRAST in self._declared.image
        amber = [half for half in (spot, twin) if self._turns_amber(half.pane.box, spot.frame)]
        if len(amber) == 1 and (named or not self._declared.image):
            return amber[0]
        if not named or self._image.frames == 1:
            return None
        self._trace(spot, twin)
        low, high = sorted((spot, twin), key=lambda half: self._peaks[half].rise)
        return high if self._peaks[high].rise > _CLEARLY * self._peaks[low].rise else None

    def _turns_amber(self, box: shapes.Box, frame: int) -> bool:
        """A contrast pane is black until the bubbles arrive, so later frames are tried too."""
        frames = sorted({frame, (self._image.frames + 1) // 2, self._image.frames})
        return any(is_amber(self._picture(number)[box]) for number in frames)

    def _colour(self, spot: _Spot) -> Colour:
        colour = colour_at(self._picture(spot.frame), spot.mark.mask, spot.pane.box)
        if colour is Colour.NONE and self._turns_amber(shapes.bounds(spot.mark.mask), spot.frame):
            return Colour.AMBER
        return colour

    def _kind(self, spot: _Spot, labelled: ViewKind | None, *, is_reference: bool) -> ViewKind:
        boxed = any(pane.colour_flow and pane.share_of(spot.mark.mask) for pane in self._panes.all)
        return kind_of(
            self._colour(spot), self._declared, labelled, in_colour_box=boxed, is_reference=is_reference
        )

    def _trace(self, *spots: _Spot) -> None:
        if new := [spot for spot in spots if spot not in self._peaks]:
            peaks = contrast.peaks(self._image, [spot.mark.mask for spot in new])
            self._peaks.update(zip(new, peaks, strict=True))

    def _view(self, key: str, kind: ViewKind, spot: _Spot) -> View:
        if kind is ViewKind.PET:
            raise InputError("it is on an ultrasound image, so it cannot be a PET view")
        mark, pane, frame = spot.mark, spot.pane, spot.frame
        measurements = mark.measure(pane.spacing_mm) if pane.spacing_mm else {}
        notes = mark.notes if pane.spacing_mm else (*mark.notes, f"No millimetres: {pane.why_uncalibrated}.")
        if kind is ViewKind.CONTRAST and self._image.frames > 1:
            self._trace(spot)
            peak = self._peaks[spot]
            frame, measurements, notes = peak.frame, measurements | peak.measurements, notes + peak.notes
        picture = self._picture(frame)
        return View(
            key=key,
            kind=kind,
            image=self._image.ref,
            frame=frame if self._image.frames > 1 else None,
            outline=shapes.closed(mark.outlines[0]),
            form=mark.form,
            measurements=measurements,
            notes=notes,
            pixels=grey_without_marks(picture, pane.box) if kind is ViewKind.BMODE else luma(picture),
            mask=mark.mask,
            spacing_mm=pane.spacing_mm,
            rgb=picture if picture.ndim == 3 else None,
            pane=pane.box,
        )
