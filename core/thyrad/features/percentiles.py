"""Numpy's percentiles without sorting everything: only the buckets that hold the wanted ranks are sorted."""

import numpy as np

from thyrad.features.kernel import Floats, kernel
from thyrad.features.matrices import Integers

_BUCKETS = 512


def percentiles(values: Floats, minimum: float, maximum: float, shares: Floats) -> Floats:
    """`shares` rise, and lie between 0 and 1."""
    candidates, ranks = _candidates(values, minimum, maximum, shares)
    candidates.sort()
    return _interpolate(candidates, ranks, len(values), shares)


@kernel
def _candidates(values: Floats, minimum: float, maximum: float, shares: Floats) -> tuple[Floats, Integers]:
    """Values that include the two on either side of each percentile, and the lower one's rank among them."""
    per_unit = (_BUCKETS - 1) / max(maximum - minimum, 1e-300)
    buckets, sizes = np.empty(len(values), np.uint32), np.zeros(_BUCKETS, np.uint32)
    for k in range(len(values)):
        buckets[k] = np.int32((values[k] - minimum) * per_unit)
    for k in range(len(values)):
        sizes[buckets[k]] += np.uint32(1)

    kept, ranks = np.zeros(_BUCKETS, np.uint32), np.zeros(len(shares), np.int64)
    share, seen, dropped, owed = 0, 0, 0, 0
    for bucket in range(_BUCKETS):
        kept[bucket] = seen < owed  # it may hold the upper value of the last percentile
        seen += sizes[bucket]
        while share < len(shares) and int((len(values) - 1) * shares[share]) < seen:
            rank = int((len(values) - 1) * shares[share])
            kept[bucket], ranks[share], owed = 1, rank - dropped, rank + 2
            share += 1
        if not kept[bucket]:
            dropped += sizes[bucket]

    candidates = np.empty(len(values) - dropped)
    n = 0
    for k in range(len(values)):
        if kept[buckets[k]]:
            candidates[np.uintp(n)] = values[k]
            n += 1
    return candidates, ranks


@kernel
def _interpolate(ordered: Floats, ranks: Integers, count: int, shares: Floats) -> Floats:
    """Linearly, and from the nearer of the two values."""
    found = np.empty(len(shares))
    for k in range(len(shares)):
        below, above = ordered[ranks[k]], ordered[ranks[k] + 1]
        part = (count - 1) * shares[k] - int((count - 1) * shares[k])
        found[k] = below + (above - below) * part if part < 0.5 else above - (above - below) * (1 - part)
    return found
