"""The texture matrices of the IBSI reference manual (Zwanenburg et al., arXiv:1612.07003).

`levels` holds the grey levels on a Lattice, with 0 outside the region, and `where` the region's places in
it. Fine bins make the matrices large and nearly empty, so each is a list of its occupied cells.

Most work in two passes: one finds the key of every pixel's cell, and one counts the keys.
"""

import numpy as np
from numpy.typing import NDArray

from thyrad.features.counting import Counts, Places, count, flagged
from thyrad.features.kernel import Floats, kernel

Levels = NDArray[np.uint16]
Integers = NDArray[np.int64]
Whole = int | np.int64
Cells = Floats  # rows of (row, column, count)
Matrices = tuple[Cells, Integers]  # one for each direction, end to end, and the bounds between them


@kernel
def _of_region(keys: Places, where: Places) -> Places:
    """The region's keys. If those outside are fewer they stay, as counting them costs less than sifting."""
    if len(keys) < 2 * len(where):
        return keys
    sifted = np.empty(len(where), np.uint32)
    for k in range(len(where)):
        sifted[k] = keys[where[k]]
    return sifted


@kernel
def _put(cells: Cells, n: np.int64, row: Whole, column: Whole, amount: Whole) -> np.int64:
    """Write a cell at the end of a list, and return the list's length, which an empty cell does not raise."""
    cell = np.uintp(n)
    cells[cell, 0], cells[cell, 1], cells[cell, 2] = row, column, amount
    return n + (amount > 0)


@kernel
def cooccurrences(
    levels: Levels, where: Places, offsets: Integers, symmetric: bool, top_level: int
) -> Matrices:
    """GLCM: how often level j lies one offset beyond level i. If symmetric, only i <= j is listed."""
    bits = 0  # a cell's key is i and j side by side
    while top_level >> bits:
        bits += 1
    keys, tally = np.zeros(len(levels), np.uint32), np.zeros((top_level + 1) << bits, np.uint32)
    cells = np.empty((len(offsets) * min(len(where), len(tally)) + 1, 3))
    bounds = np.zeros(len(offsets) + 1, np.int64)
    n = np.int64(0)
    for direction in range(len(offsets)):
        ahead = levels[offsets[direction] :]
        for p in range(len(ahead)):
            first, second = levels[p], ahead[p]
            if symmetric:
                first, second = min(first, second), max(first, second)
            keys[p] = np.uint32(first * np.uint32(1 << bits)) + second
        counted = _of_region(keys[: len(ahead)], where)
        count(counted, tally)
        for key in _occupied(counted, tally):
            i, j = key >> bits, key & ((1 << bits) - 1)
            pairs = np.int64(tally[key]) * (min(i, j) > 0)
            tally[key] = 0
            n = _put(cells, n, i, j, pairs * (1 + (symmetric & (i == j))))
        bounds[direction + 1] = n
    return cells, bounds


@kernel
def _occupied(keys: Places, tally: Counts) -> Places:
    """The keys that were counted, some perhaps more than once."""
    if 4 * len(keys) < len(tally):
        return keys
    flags = np.empty(len(tally), np.uint8)
    for key in range(len(tally)):
        flags[key] = tally[key] != 0
    return flagged(flags)


@kernel
def run_ends(levels: Levels) -> Places:
    """Where each run along the flat array ends. The first is the empty border; so is the last, left out."""
    flags = np.empty(len(levels) - 1, np.uint8)
    for p in range(len(flags)):
        flags[p] = levels[p] != levels[p + 1]
    return flagged(flags)


@kernel
def runs(
    levels: Levels, where: Places, ends: Places, offsets: Integers, longest: int, top_level: int
) -> Matrices:
    """GLRLM: how many runs of level i have length j."""
    width = np.uint32(longest + 2)
    keys = np.zeros(len(levels), np.uint32)
    tally = np.zeros((top_level + 1) * width, np.uint32)
    cells = np.empty((len(offsets) * min(len(where), len(tally)) + 1, 3))
    bounds = np.zeros(len(offsets) + 1, np.int64)
    n = np.int64(0)
    for direction in range(len(offsets)):
        if offsets[direction] == 1:
            _count_reaching(levels, ends, width, tally)
        else:
            _lengths_so_far(levels, offsets[direction], width, keys)
            count(_of_region(keys, where), tally)
        for level in range(1, top_level + 1):  # the tally holds the runs of at least each length
            for length in range(1, width - 1):
                cell = np.uintp(level * width + length)
                if tally[cell] == 0:
                    break
                n = _put(cells, n, level, length, np.int64(tally[cell] - tally[np.uintp(cell + 1)]))
                tally[cell] = 0
        bounds[direction + 1] = n
    return cells, bounds


@kernel
def _count_reaching(levels: Levels, ends: Places, width: np.uint32, tally: Counts) -> None:
    """For each level, how many of the runs with these ends have at least each length."""
    keys = np.empty(len(ends) - 1, np.uint32)
    for k in range(len(keys)):
        keys[k] = levels[ends[k + 1]] * width + min(np.uint32(ends[k + 1] - ends[k]), np.uint32(width - 1))
    count(keys, tally)
    for row in range(width, len(tally), width):
        longer = np.uint32(0)
        for cell in range(row + width - 1, row, -1):
            longer = tally[np.uintp(cell)] = longer + tally[np.uintp(cell)]


@kernel
def _lengths_so_far(levels: Levels, offset: int, width: np.uint32, keys: Places) -> None:
    """Give each pixel the key of its level and of its place in its run, from 1; and 0 outside the region."""
    for first in range(offset, len(levels), offset):  # within one offset, no pixel depends on another
        for k in range(min(offset, len(levels) - first)):
            p, behind = np.uintp(first + k), np.uintp(first - offset + k)
            continued, begun = keys[behind], np.uint32(levels[p] * width)
            keys[p] = (continued if levels[p] == levels[behind] else begun) + (levels[p] != 0)


@kernel
def zones(levels: Levels, ends: Places, across: Integers, top_level: int) -> Matrices:
    """GLSZM: how many connected zones of level i have j pixels. Zones are runs, joined by union-find."""
    run_at = np.zeros(len(levels), np.uint32)
    for run in range(len(ends) - 1):
        run_at[np.uintp(ends[run] + 1)] = 1
    number = np.uint32(0)
    for p in range(len(levels)):
        number = run_at[p] = np.uint32(number + run_at[p])

    parent, touched = np.empty(len(ends), np.uint32), np.empty(len(ends), np.uint32)
    for run in range(len(ends)):
        parent[run] = run
    run_beside = run_at.copy()
    for line in range(len(across)):
        _look_across(levels, run_at, across[line], run_beside)
        for run in range(len(ends)):
            touched[run] = run_beside[ends[run]]
        if line == 0:  # an earlier line, and nothing is joined yet
            parent, touched = touched, parent
        else:
            _join(parent, touched)
        for run in range(len(ends)):  # a parent precedes its children, so now each is a root
            parent[run] = parent[parent[run]]

    size = np.zeros(len(ends), np.uint32)
    for run in range(len(ends) - 1):
        size[parent[run + 1]] += ends[run + 1] - ends[run]
    return _count_zones(levels, ends, size, top_level)


@kernel
def _look_across(levels: Levels, run_at: Places, offset: int, run_beside: Places) -> None:
    """For each pixel, a run of its level that it touches in another line; or else its own.

    Of two runs that touch, the one that ends sooner has the other beside its end, or one step on.
    """
    here, there, one = np.uintp(max(-offset, 0)), np.uintp(max(offset, 0)), np.uintp(1)
    for k in range(len(levels) - abs(offset) - 1):
        p, beside = here + np.uintp(k), there + np.uintp(k)
        level, own, opposite, onward = levels[p], run_at[p], run_at[beside], run_at[beside + one]
        found = onward if levels[beside + one] == level else own
        found = opposite if levels[beside] == level else found
        run_beside[p] = found if level else own


@kernel
def _join(parent: Places, touched: Places) -> None:
    """Give each run one root with the run that it touches. Most have that already."""
    apart = np.empty(len(parent), np.uint8)
    for run in range(len(parent)):
        apart[run] = parent[run] != parent[touched[run]]
    for run in flagged(apart):
        one, other = parent[parent[run]], parent[parent[touched[run]]]
        while (parent[one] ^ one) | (parent[other] ^ other):
            parent[one], parent[other] = parent[parent[one]], parent[parent[other]]
            one, other = parent[one], parent[other]
        parent[max(one, other)] = min(one, other)


@kernel
def _count_zones(levels: Levels, ends: Places, size: Counts, top_level: int) -> Matrices:
    """Chain the zones of each level together, then tally each chain by size."""
    head = np.zeros(top_level + 1, np.uint32)  # 0 ends a chain: the first run is the border
    link = np.empty(len(size), np.uint32)
    largest = 0
    is_zone = np.empty(len(size), np.uint8)
    for run in range(len(size)):
        is_zone[run] = size[run] > 0
    for zone in flagged(is_zone):
        level = levels[ends[zone]]
        link[zone], head[level] = head[level], zone
        largest = max(largest, size[zone])

    tally = np.zeros(largest + 1, np.uint32)
    cells, bounds = np.empty((len(size) + 1, 3)), np.zeros(2, np.int64)
    for row in range(1, top_level + 1):
        member = head[row]
        while member:
            tally[size[member]] += 1
            member = link[member]
        member = head[row]
        while member:
            bounds[1] = _put(cells, bounds[1], row, np.int64(size[member]), np.int64(tally[size[member]]))
            tally[size[member]] = 0
            member = link[member]
    return cells, bounds


@kernel
def dependences(levels: Levels, where: Places, offsets: Integers, tolerance: int, top_level: int) -> Matrices:
    """GLDM: how many pixels of level i have j - 1 neighbours within `tolerance` of that level."""
    alike = np.zeros(len(levels), np.uint16)
    for offset in offsets:
        own, ahead, into = levels[offset:], levels[2 * offset :], alike[offset:]
        for p in range(len(ahead)):
            into[p] += np.uint16(
                _is_alike(own[p], levels[p], tolerance) + _is_alike(own[p], ahead[p], tolerance)
            )

    width = 2 * len(offsets) + 1
    keys, tally = np.empty(len(levels), np.uint32), np.zeros((top_level + 1) * width, np.uint32)
    for p in range(len(levels)):
        keys[p] = levels[p] * np.uint32(width) + alike[p]
    count(_of_region(keys, where), tally)
    cells, bounds = np.empty((min(len(where), len(tally)) + 1, 3)), np.zeros(2, np.int64)
    for level in range(1, top_level + 1):
        for column in range(width):
            bounds[1] = _put(cells, bounds[1], level, column + 1, np.int64(tally[level * width + column]))
    return cells, bounds


@kernel
def _is_alike(own: np.uint16, other: np.uint16, tolerance: int) -> np.uint16:
    return np.uint16((np.uint16(max(own, other) - min(own, other)) <= np.uint16(tolerance)) & (other != 0))


@kernel
def neighbour_sums(levels: Levels, offsets: Integers) -> Counts:
    sums = np.zeros(len(levels), np.uint32)
    for offset in offsets:
        ahead, into = levels[2 * offset :], sums[offset:]
        for p in range(len(ahead)):
            into[p] += np.uint16(levels[p] + ahead[p])
    return sums


@kernel
def tone_differences(
    levels: Levels, where: Places, offsets: Integers, counts: Counts, top_level: int
) -> Floats:
    """NGTDM: for each level, the sum over its pixels of |level - mean level of the neighbours|.

    The sums stay whole numbers until the end, by being kept apart for each count of neighbours. As in
    `count`, four take turns.
    """
    width = 2 * len(offsets) + 1
    keys, amounts = np.empty(len(levels), np.uint32), neighbour_sums(levels, offsets)
    for p in range(len(levels)):
        keys[p] = 4 * (levels[p] * np.uint32(width) + counts[p]) + (p & 3)
        level_sum = np.uint32(levels[p] * counts[p])
        amounts[p] = max(level_sum, amounts[p]) - min(level_sum, amounts[p])
    totals = np.zeros(4 * (top_level + 1) * width, np.int64)
    for k in range(len(where)):
        totals[keys[where[k]]] += amounts[where[k]]
    differences = np.zeros(top_level + 1)
    for level in range(1, top_level + 1):
        for neighbours in range(1, width):
            cell = 4 * (level * width + neighbours)
            total = totals[cell] + totals[cell + 1] + totals[cell + 2] + totals[cell + 3]
            differences[level] += total / neighbours
    return differences
