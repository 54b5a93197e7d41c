"""The texture matrices of the IBSI reference manual (Zwanenburg et al., arXiv:1612.07003).

`levels` holds the grey levels on a Lattice, with 0 outside the region, and `where` the region's places in
it, rising. Fine bins make the matrices large and nearly empty, so each is a list of its occupied cells.
On speckle no branch can be predicted, so the loops over pixels use arithmetic instead.
"""

import numpy as np
from numpy.typing import NDArray

from thyrad.features.kernel import Floats, kernel

Levels = NDArray[np.uint16]
Places = NDArray[np.uint32]
Offsets = NDArray[np.int64]
Cells = Floats  # rows of (row, column, count)


@kernel
def _put(cells: Cells, n: int, row: int, column: int, count: int) -> int:
    """Write a cell at the end of a list, and return the list's length, which an empty cell does not raise."""
    cells[n, 0], cells[n, 1], cells[n, 2] = row, column, count
    return n + (count > 0)


@kernel
def cooccurrences(
    levels: Levels, where: Places, offset: int, symmetric: bool, tally: NDArray[np.uint32], width: int
) -> Cells:
    """GLCM: how often level j lies `offset` beyond level i. `tally` is width² zeros, and is left so."""
    touched = np.empty(min(len(where), len(tally)) + 1, np.uint32)
    ahead = levels[offset:]
    distinct = 0
    for p in where:
        cell = np.uintp(levels[p] * width + ahead[p])
        count = tally[cell]
        touched[np.uintp(distinct)] = cell
        distinct += count == 0
        tally[cell] = count + 1

    cells = np.empty((2 * distinct + 1, 3))
    n = np.int64(0)
    for cell in touched[:distinct]:
        i, j = divmod(np.int64(cell), width)
        count = np.int64(tally[cell]) * (j > 0)
        if symmetric:
            count += tally[j * width + i]
            tally[j * width + i] = 0
            n = _put(cells, n, j, i, count * (i != j))
        n = _put(cells, n, i, j, count)
        tally[cell] = 0
    return cells[:n]


@kernel
def runs(levels: Levels, where: Places, offset: int, top_level: int, longest: int) -> Cells:
    """GLRLM: how many runs of level i have length j."""
    width = longest + 2
    reaching = np.zeros((top_level + 1) * width, np.uint32)  # runs of at least that length
    so_far = np.empty(len(levels), np.uint32)
    for p in where:
        behind = np.uintp(p - offset)
        length = np.int64(so_far[behind]) * (levels[behind] == levels[p]) + 1
        so_far[p] = length
        reaching[np.uintp(levels[p] * width + length)] += 1

    cells = np.empty((min(len(where), len(reaching)) + 1, 3))
    n = np.int64(0)
    for level in range(1, top_level + 1):
        row = level * width
        for length in range(1, width - 1):
            if reaching[row + length] == 0:
                break
            n = _put(cells, n, level, length, np.int64(reaching[row + length] - reaching[row + length + 1]))
    return cells[:n]


@kernel
def _root(parent: Places, run: np.uint32) -> np.uint32:
    while parent[run] != run:
        parent[run] = parent[parent[run]]
        run = parent[run]
    return run


@kernel
def zones(levels: Levels, where: Places, along: int, across: Offsets, top_level: int) -> Cells:
    """GLSZM: how many connected zones of level i have j pixels. Zones are runs, joined by union-find."""
    run_at = np.empty(len(levels), np.uint32)
    start = np.empty(len(where) + 1, np.uint32)
    size = np.zeros(len(where), np.uint32)
    count = 0
    for p in where:
        behind = np.uintp(p - along)
        continues = levels[behind] == levels[p]
        run = np.uintp(count + continues * (run_at[behind] - count))
        run_at[p] = run
        size[run] += 1
        start[np.uintp(count)] = p
        count += 1 - continues

    parent = np.empty(count, np.uint32)
    for run in range(count):
        parent[run] = run
    # Of two runs that touch, the one that starts later has the other beside its start, or one step back.
    for p in start[:count]:
        for offset in across:
            beside = np.uintp(p + offset - along * (levels[np.uintp(p + offset)] != levels[p]))
            if levels[beside] == levels[p]:
                one, other = _root(parent, run_at[p]), _root(parent, run_at[beside])
                parent[max(one, other)] = min(one, other)

    for run in range(count - 1, -1, -1):  # a parent precedes its children
        own = size[run]
        size[run] = 0
        size[parent[run]] += own
    return _count_zones(levels, start, size[:count], top_level)


@kernel
def _count_zones(levels: Levels, start: Places, size: Places, top_level: int) -> Cells:
    """Chain the zones of each level together, then tally each chain by size."""
    head = np.zeros(top_level + 1, np.uint32)  # these links count from 1, and 0 ends a chain
    link = np.empty(len(size), np.uint32)
    largest = 0
    for zone in range(len(size)):
        level = np.uintp(levels[start[zone]] * (size[zone] > 0))
        link[zone], head[level] = head[level], zone + 1
        largest = max(largest, size[zone])

    tally = np.zeros(largest + 1, np.uint32)
    cells = np.empty((len(size) + 1, 3))
    n = np.int64(0)
    for level in range(1, top_level + 1):
        zone = np.int64(head[level])
        while zone:
            tally[size[zone - 1]] += 1
            zone = link[zone - 1]
        zone = np.int64(head[level])
        while zone:
            n = _put(cells, n, level, np.int64(size[zone - 1]), np.int64(tally[size[zone - 1]]))
            tally[size[zone - 1]] = 0
            zone = link[zone - 1]
    return cells[:n]


@kernel
def dependences(levels: Levels, where: Places, neighbours: Offsets, tolerance: int, top_level: int) -> Cells:
    """GLDM: how many pixels of level i have j - 1 neighbours within `tolerance` of that level."""
    first, stop = np.int64(where[0]), where[-1] + 1
    alike = np.zeros(len(levels), np.uint32)
    centres, counts = levels[first:stop], alike[first:stop]
    for offset in neighbours:
        others = levels[first + offset : stop + offset]
        for k in range(len(centres)):
            gap = np.uint16(max(centres[k], others[k]) - min(centres[k], others[k]))
            counts[k] += (gap <= np.uint16(tolerance)) & (others[k] != 0)

    width = len(neighbours) + 1
    tally = np.zeros((top_level + 1) * width, np.uint32)
    for p in where:
        tally[np.uintp(levels[p] * width + alike[p])] += 1
    cells = np.empty((min(len(where), len(tally)) + 1, 3))
    n = np.int64(0)
    for level in range(1, top_level + 1):
        for column in range(width):
            n = _put(cells, n, level, column + 1, np.int64(tally[level * width + column]))
    return cells[:n]


@kernel
def neighbour_sums(levels: Levels, neighbours: Offsets) -> NDArray[np.uint32]:
    sums = np.zeros(len(levels), np.uint32)
    for offset in neighbours:
        others, into = levels[max(offset, 0) :], sums[max(-offset, 0) :]
        for k in range(len(levels) - abs(offset)):
            into[k] += others[k]
    return sums


@kernel
def tone_differences(
    levels: Levels, where: Places, neighbours: Offsets, counts: NDArray[np.uint32], top_level: int
) -> Floats:
    """NGTDM: for each level, the sum over its pixels of |level - mean level of the neighbours|."""
    sums = neighbour_sums(levels, neighbours)
    width = len(neighbours) + 1
    scaled = np.zeros((top_level + 1) * width, np.int64)  # kept whole, by the number of neighbours
    for p in where:
        level, count = np.int64(levels[p]), np.int64(counts[p])
        scaled[np.uintp(level * width + count)] += abs(level * count - np.int64(sums[p]))
    differences = np.zeros(top_level + 1)
    for level in range(1, top_level + 1):
        for count in range(1, width):
            differences[level] += scaled[level * width + count] / count
    return differences
