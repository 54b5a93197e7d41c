"""Images of at most 256 values, which are sorted and binned by value rather than pixel by pixel."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thyrad.features.counting import Counts, count
from thyrad.features.kernel import Floats, kernel

Codes = NDArray[np.uint8]

_BYTES = np.arange(256.0)


@dataclass(frozen=True)
class Tabled:
    """The region's values are `table[codes]`. The table never falls."""

    table: Floats
    codes: Codes
    counts: Counts  # of each code

    @classmethod
    def of(cls, codes: Codes) -> "Tabled":
        counts = np.zeros(len(_BYTES), np.uint32)
        count(codes.astype(np.uint32), counts)
        return cls(_BYTES, codes, counts)

    def sorted(self) -> Floats:
        return _repeated(self.table, self.counts, len(self.codes))


Values = NDArray[Any] | Tabled  # a region's, in raster order


@kernel
def _repeated(table: Floats, counts: Counts, total: int) -> Floats:
    values, done = np.empty(total), np.uintp(0)
    for code in range(len(table)):
        value = table[code]
        for k in range(counts[code]):
            values[done + np.uintp(k)] = value
        done += counts[code]
    return values
