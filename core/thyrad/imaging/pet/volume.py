"""SUV on the slices of a series, each decoded once and only if a lesion needs it."""

import functools

import numpy as np

from thyrad.errors import InputError
from thyrad.imaging import decode
from thyrad.imaging.geometry import Floats
from thyrad.imaging.pet.stack import Slab, Slice, Stack
from thyrad.imaging.pet.suv import NoSuv, acquired_s, suv_factor


class SuvVolume:
    def __init__(self, stack: Stack) -> None:
        self._slices = len(stack.slices)
        ends = stack.slices[0].header, stack.slices[-1].header  # the couch travels one way
        self._first_acquired = min(ends, key=functools.partial(acquired_s, like=ends[0]))
        self._planes = np.empty((0, 0, 0))
        self._held = range(0)
        self._filled: set[int] = set()

    def of(self, slab: Slab) -> Floats:
        """Neighbouring lesions share memory. Room that no slice is written to costs nothing."""
        count = len(slab.slices)
        needed = range(slab.first, slab.first + count)
        if not (
            needed[0] in self._held and needed[-1] in self._held and self._planes.shape[1:] == slab.shape[1:]
        ):
            self._held = range(max(needed.start - count, 0), min(needed.stop + count, self._slices))
            self._planes, self._filled = np.empty((len(self._held), *slab.shape[1:])), set()
        planes = self._planes[needed.start - self._held.start :][:count]
        for index, each, plane in zip(needed, slab.slices, planes, strict=True):
            if index not in self._filled:
                self._fill(plane, each)
                self._filled.add(index)
        return planes

    def _fill(self, plane: Floats, each: Slice) -> None:
        factor = suv_factor(each.header, self._first_acquired)
        slope = each.header.number("RescaleSlope")
        if slope is None:
            raise NoSuv("RescaleSlope")
        stored = decode.frame(each.instance, each.index).values
        if stored.shape != plane.shape:
            raise InputError("the slices of its PET series differ in size, or are in colour")
        np.multiply(stored, slope * factor, out=plane)
        if intercept := each.header.number("RescaleIntercept"):
            plane += intercept * factor
