"""Picking out and counting, without branches: on speckle, no branch can be predicted.

These loops take one pixel at a time. So callers work out flags and keys beforehand, in loops of their own
that take many pixels to an instruction.
"""

import numpy as np
from numpy.typing import NDArray

from thyrad.features.kernel import kernel

Counts = NDArray[np.uint32]
Places = NDArray[np.uint32]

_TURNS = 8


@kernel
def flagged(flags: NDArray[np.uint8]) -> Places:
    """The places of the flags that are 1 rather than 0."""
    places, n = np.empty(len(flags), np.uint32), np.uintp(0)
    for k in range(len(flags)):
        places[n] = k
        n += flags[k]
    return places[:n]


@kernel
def count(keys: Places, tally: Counts) -> None:
    """Neighbours mostly share a key, and each increment waits for the last. So several tallies take turns."""
    rounds = len(keys) // _TURNS if 6 * len(tally) < len(keys) else 0
    turns = np.zeros((_TURNS if rounds else 0, len(tally)), np.uint32)
    for k in range(rounds):
        for turn in range(_TURNS):
            turns[turn, keys[_TURNS * k + turn]] += np.uint32(1)
    for turn in range(len(turns)):
        for key in range(len(tally)):
            tally[key] += turns[turn, key]
    for k in range(_TURNS * rounds, len(keys)):
        tally[keys[np.uintp(k)]] += np.uint32(1)
