"""The texture matrices of the IBSI reference manual (Zwanenburg et al., arXiv:1612.07003).

`levels` holds the grey levels on a Lattice, with 0 outside the region, and `where` the region's places in
it. Fine bins make the matrices large and nearly empty, so each is a list of its occupied cells.

Most work in two passes: one finds every pixel's cell, many pixels to an instruction, and one counts. On
speckle no branch can be predicted, so neither has any.
"""

import numpy as np
from numpy.typing import NDArray

from thyrad.features.kernel import Floats, kernel

Levels = NDArray[np.uint16]
Counts = NDArray[np.uint32]
Places = NDArray[np.uint32]
Integers = NDArray[np.int64]
Whole = int | np.int64
Cells = Floats  # rows of (row, column, count)
Matrices = tuple[Cells, Integers]  # one for each direction, end to end, and the bounds between them


@kernel
def _count(keys: Places, where: Places, tally: Counts) -> None:
    """Neighbours mostly share a key, and each increment waits for the last. Four tallies take turns."""
    one = np.uint32(1)
    fours = len(where) // 4 if 8 * len(tally) < len(where) else 0
    turns = np.zeros(4 * len(tally) if fours else 0, np.uint32)
    for k in range(fours):
        a, b, c, d = (
            keys[where[4 * k]],
            keys[where[4 * k + 1]],
            keys[where[4 * k + 2]],
            keys[where[4 * k + 3]],
        )
        turns[4 * a] += one
        turns[4 * b + 1] += one
        turns[4 * c + 2] += one
        turns[4 * d + 3] += one
    for key in range(len(turns) // 4):
        tally[key] += turns[4 * key] + turns[4 * key + 1] + turns[4 * key + 2] + turns[4 * key + 3]
    for p in where[4 * fours :]:
        tally[keys[p]] += one


@kernel
def _put(cells: Cells, n: np.int64, row: Whole, column: Whole, count: Whole) -> np.int64:
    """Write a cell at the end of a list, and return the list's length, which an empty cell does not raise."""
    cell = np.uintp(n)
    cells[cell, 0], cells[cell, 1], cells[cell, 2] = row, column, count
    return n + (count > 0)


@kernel
def cooccurrences(
    levels: Levels, where: Places, offsets: Integers, symmetric: bool, top_level: int
) -> Matrices:
    """GLCM: how often level j lies one offset beyond level i."""
    bits = 0  # a cell's key is i and j side by side
    while top_level >> bits:
        bits += 1
    keys, tally = np.empty(len(levels), np.uint32), np.zeros((top_level + 1) << bits, np.uint32)
    sparse = len(where) < len(tally)  # then the pixels lead to the occupied cells sooner than a search does
    cells = np.empty((len(offsets) * min(2 * len(where), len(tally)) + 1, 3))
    bounds = np.zeros(len(offsets) + 1, np.int64)
    n = np.int64(0)
    for direction in range(len(offsets)):
        ahead = levels[offsets[direction] :]
        for p in range(len(ahead)):
            keys[p] = np.uint32(levels[p] * np.uint32(1 << bits)) + ahead[p]
        _count(keys, where, tally)
        for k in range(len(where) if sparse else len(tally)):
            key = np.int64(keys[where[k]]) if sparse else k
            i, j = key >> bits, key & ((1 << bits) - 1)
            count = np.int64(tally[np.uintp(key)])
            tally[np.uintp(key)] = 0
            if count == 0 or j == 0:
                continue
            if symmetric:
                mirror = np.uintp(j << bits | i)
                count += count if i == j else np.int64(tally[mirror])
                tally[mirror] = 0
                n = _put(cells, n, j, i, count * (i != j))
            n = _put(cells, n, i, j, count)
        bounds[direction + 1] = n
    return cells, bounds


@kernel
def runs(levels: Levels, where: Places, offsets: Integers, longest: int, top_level: int) -> Matrices:
    """GLRLM: how many runs of level i have length j."""
    width = longest + 2
    keys = np.zeros(len(levels), np.uint32)
    reaching = np.zeros((top_level + 1) * width, np.uint32)  # runs of at least each length
    cells = np.empty((len(offsets) * min(len(where), len(reaching)) + 1, 3))
    bounds = np.zeros(len(offsets) + 1, np.int64)
    n = np.int64(0)
    for direction in range(len(offsets)):
        _lengths_so_far(levels, offsets[direction], np.uint32(width), keys)
        _count(keys, where, reaching)
        for level in range(1, top_level + 1):
            for length in range(1, width - 1):
                cell = np.uintp(level * width + length)
                if reaching[cell] == 0:
                    break
                n = _put(cells, n, level, length, np.int64(reaching[cell] - reaching[np.uintp(cell + 1)]))
                reaching[cell] = 0
        bounds[direction + 1] = n
    return cells, bounds


@kernel
def _lengths_so_far(levels: Levels, offset: int, width: np.uint32, keys: Places) -> None:
    """Give each pixel the key of its level and of its place in its run, from 1."""
    one = np.uint32(1)
    if offset == 1:
        before_run = 0
        for k in range(len(levels) - 1):
            before_run = max(before_run, k * (levels[k + 1] != levels[k]))
            keys[k + 1] = levels[k + 1] * width + (k + 1 - before_run)
        return
    for first in range(offset, len(levels), offset):  # within one offset, no pixel depends on another
        for k in range(min(offset, len(levels) - first)):
            p, behind = np.uintp(first + k), np.uintp(first - offset + k)
            continued, begun = keys[behind], np.uint32(levels[p] * width)
            keys[p] = (continued if levels[p] == levels[behind] else begun) + one


@kernel
def _root(parent: Places, run: np.uint32) -> np.uint32:
    while parent[run] != run:
        parent[run] = parent[parent[run]]
        run = parent[run]
    return run


@kernel
def zones(levels: Levels, across: Integers, top_level: int) -> Matrices:
    """GLSZM: how many connected zones of level i have j pixels. Zones are runs, joined by union-find."""
    run_at, start = np.zeros(len(levels), np.uint32), np.zeros(len(levels) + 1, np.uint32)
    count = 0  # the last run is the empty border, so it can be left out
    for k in range(len(levels) - 1):
        start[np.uintp(count + 1)] = k + 1
        count += levels[k + 1] != levels[k]
        run_at[k + 1] = count

    parent, size = np.empty(count, np.uint32), np.empty(count, np.uint32)
    for run in range(count):
        parent[run], size[run] = run, start[run + 1] - start[run]
    # Of two runs that touch, the one that starts later has the other beside its start, or one step back.
    for run in range(count):
        p = np.int64(start[run])
        level = levels[np.uintp(p)]
        for k in range(len(across) if level else 0):
            beside = np.uintp(p + across[k] - (levels[np.uintp(p + across[k])] != level))
            if levels[beside] == level:
                one, other = _root(parent, np.uint32(run)), _root(parent, run_at[beside])
                parent[max(one, other)] = min(one, other)

    for run in range(count - 1, -1, -1):  # a parent precedes its children
        own = size[run]
        size[run] = 0
        size[parent[run]] += own
    return _count_zones(levels, start, size, top_level)


@kernel
def _count_zones(levels: Levels, start: Places, size: Counts, top_level: int) -> Matrices:
    """Chain the zones of each level together, then tally each chain by size."""
    head = np.zeros(top_level + 1, np.uint32)  # 0 ends a chain: the first run is the border
    link = np.empty(len(size), np.uint32)
    largest = 0
    for zone in range(len(size)):
        level = np.uintp(levels[start[zone]] * (size[zone] > 0))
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
def dependences(
    levels: Levels, where: Places, neighbours: Integers, tolerance: int, top_level: int
) -> Matrices:
    """GLDM: how many pixels of level i have j - 1 neighbours within `tolerance` of that level."""
    alike = np.zeros(len(levels), np.uint16)
    for offset in neighbours:
        others, own, into = levels[max(offset, 0) :], levels[max(-offset, 0) :], alike[max(-offset, 0) :]
        for p in range(len(levels) - abs(offset)):
            gap = np.uint16(max(own[p], others[p]) - min(own[p], others[p]))
            into[p] += (gap <= np.uint16(tolerance)) & (others[p] != 0)

    width = len(neighbours) + 1
    keys, tally = np.empty(len(levels), np.uint32), np.zeros((top_level + 1) * width, np.uint32)
    for p in range(len(levels)):
        keys[p] = levels[p] * np.uint32(width) + alike[p]
    _count(keys, where, tally)
    cells, bounds = np.empty((min(len(where), len(tally)) + 1, 3)), np.zeros(2, np.int64)
    for level in range(1, top_level + 1):
        for column in range(width):
            bounds[1] = _put(cells, bounds[1], level, column + 1, np.int64(tally[level * width + column]))
    return cells, bounds


@kernel
def neighbour_sums(levels: Levels, neighbours: Integers) -> Counts:
    sums = np.zeros(len(levels), np.uint32)
    for offset in neighbours:
        others, into = levels[max(offset, 0) :], sums[max(-offset, 0) :]
        for p in range(len(levels) - abs(offset)):
            into[p] += others[p]
    return sums


@kernel
def tone_differences(
    levels: Levels, where: Places, neighbours: Integers, counts: Counts, top_level: int
) -> Floats:
    """NGTDM: for each level, the sum over its pixels of |level - mean level of the neighbours|.

    The sums stay whole numbers until the end, by being kept apart for each count of neighbours.
    """
    width = len(neighbours) + 1
    keys, amounts = np.empty(len(levels), np.uint32), neighbour_sums(levels, neighbours)
    for p in range(len(levels)):
        keys[p] = levels[p] * np.uint32(width) + counts[p]
        level_sum = np.uint32(levels[p] * counts[p])
        amounts[p] = max(level_sum, amounts[p]) - min(level_sum, amounts[p])
    totals = np.zeros((top_level + 1) * width, np.int64)
    for k in range(len(where)):
        totals[keys[where[k]]] += amounts[where[k]]
    differences = np.zeros(top_level + 1)
    for level in range(1, top_level + 1):
        for count in range(1, width):
            differences[level] += totals[level * width + count] / count
    return differences
