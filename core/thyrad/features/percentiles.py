"""Numpy's percentiles without sorting everything: only the buckets that hold the wanted ranks are sorted."""

import numpy as np

from thyrad.features.counting import count
from thyrad.features.kernel import Floats, kernel
from thyrad.features.matrices import Integers

_BUCKETS = 512


def percentiles(values: Floats, minimum: float, maximum: float, shares: Floats) -> Floats:
    """`shares` rise, and lie between 0 and 1."""
    candidates, skipped = _candidates(values, minimum, maximum, shares)
    candidates.sort()
    return _interpolate(candidates, skipped, len(values), shares)


def sorted_percentiles(ordered: Floats, shares: Floats) -> Floats:
    return _interpolate(ordered, np.zeros(len(shares), np.int64), len(ordered), shares)


@kernel
def _candidates(values: Floats, minimum: float, maximum: float, shares: Floats) -> tuple[Floats, Integers]:
    """Values that include the two round each percentile, and how many were left out below those."""
    per_unit = (_BUCKETS - 1) / max(maximum - minimum, 1e-300)
    buckets = np.empty(len(values), np.uint32)
    for k in range(len(values)):
        buckets[k] = np.int32((values[k] - minimum) * per_unit)
    sizes = np.zeros(_BUCKETS, np.uint32)
    count(buckets, sizes)

    kept, skipped = np.zeros(_BUCKETS, np.uint8), np.zeros(len(shares), np.int64)
    share, seen, dropped, owed = 0, 0, 0, 0
    for bucket in range(_BUCKETS):
        kept[bucket] = seen < owed  # it may hold the upper value of the last percentile
        seen += sizes[bucket]
        while share < len(shares) and int((len(values) - 1) * shares[share]) < seen:
            rank = int((len(values) - 1) * shares[share])
            kept[bucket], skipped[share], owed = 1, dropped, rank + 2
            share += 1
        if not kept[bucket]:
            dropped += sizes[bucket]

    n = np.uintp(0)
    for k in range(len(values)):  # the candidates' places overwrite the buckets that have been read
        is_kept = kept[buckets[k]]
        buckets[n] = k
        n += is_kept
    places = buckets[:n]
    candidates = np.empty(len(places))
    for k in range(len(places)):
        candidates[k] = values[places[k]]
    return candidates, skipped


@kernel
def _interpolate(ordered: Floats, skipped: Integers, total: int, shares: Floats) -> Floats:
    """Linearly, and from the nearer of the two values."""
    found = np.empty(len(shares))
    for k in range(len(shares)):
        rank = int((total - 1) * shares[k])
        below, above = ordered[rank - skipped[k]], ordered[rank - skipped[k] + 1]
        part = (total - 1) * shares[k] - rank
        found[k] = below + (above - below) * part if part < 0.5 else above - (above - below) * (1 - part)
    return found
