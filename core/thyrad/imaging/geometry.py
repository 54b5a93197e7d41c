"""Where a frame's pixels lie in the patient."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from thyrad.errors import InputError
from thyrad.imaging.elements import Elements

Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Grid:
    """A plane of pixels (PS3.3 C.7.6.2.1.1). Its indices are (slice, row, column), whole at pixel centres."""

    origin_mm: Floats
    directions: Floats  # unit vectors, one a row: the normal, down the rows, along the columns
    spacing_mm: tuple[float, float]  # between rows, and between columns

    @classmethod
    def of(cls, header: Elements) -> Self | None:
        """None unless the header has a position, an orientation and a spacing."""
        position = header.numbers("ImagePositionPatient")
        cosines = header.numbers("ImageOrientationPatient")
        spacing = header.numbers("PixelSpacing")
        if not (position and cosines and spacing):
            return None
        if (len(position), len(cosines), len(spacing)) != (3, 6, 2) or min(spacing) < 1e-6:
            raise InputError("its Image Position, Image Orientation or Pixel Spacing is malformed")
        a, b, c, d, e, f = cosines
        if (
            max(abs(a * a + b * b + c * c - 1), abs(d * d + e * e + f * f - 1), abs(a * d + b * e + c * f))
            > 0.01
        ):
            raise InputError("its Image Orientation is not two perpendicular unit vectors")
        normal = (b * f - c * e, c * d - a * f, a * e - b * d)
        return cls(np.array(position), np.array([normal, (d, e, f), (a, b, c)]), (spacing[0], spacing[1]))

    @property
    def normal(self) -> Floats:
        normal: Floats = self.directions[0]
        return normal

    def steps_mm(self, thickness_mm: float) -> Floats:
        return np.diag([thickness_mm, *self.spacing_mm]) @ self.directions

    def to_patient(self, indices: Floats, thickness_mm: float = 1) -> Floats:
        return self.origin_mm + indices @ self.steps_mm(thickness_mm)

    def to_indices(self, points_mm: Floats, thickness_mm: float = 1) -> Floats:
        return (points_mm - self.origin_mm) @ np.linalg.inv(self.steps_mm(thickness_mm))

    def matches(self, other: "Grid") -> bool:
        """Whether two planes have the same pixels, wherever along their normal they lie."""
        offset = self.to_indices(other.origin_mm)[1:]
        return np.allclose(self.steps_mm(1), other.steps_mm(1), atol=1e-3) and np.allclose(
            offset, 0, atol=0.1
        )

    def is_parallel_to(self, other: "Grid") -> bool:
        return abs(float(self.normal @ other.normal)) > 0.99999
