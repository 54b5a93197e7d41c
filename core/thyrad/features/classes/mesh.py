"""The mesh round a region, with its vertices midway between the pixels inside and outside.

Marching squares in 2D and marching cubes (Lorensen and Cline, 1987) in 3D. A cell's part of the mesh depends
only on which of its corners are inside, so the mesh is measured without being built.
"""

from collections.abc import Sequence
from functools import cache
from math import hypot, prod

import numpy as np
from numpy.typing import NDArray

from thyrad.features.kernel import Floats, kernel

Region = NDArray[np.bool_]  # with an empty border
Points = NDArray[np.int64]  # one row for each axis, in half pixels

_SQUARE = ((0, 0), (0, 1), (1, 1), (1, 0))
_CUBE = tuple((z, *corner) for z in (0, 1) for corner in _SQUARE)
_CUBE_EDGES = ((0, 1), (1, 2), (2, 3), (3, 0), (4, 5), (5, 6), (6, 7), (7, 4), (0, 4), (1, 5), (2, 6), (3, 7))

# The triangles for each set of corners without the last, as three edges each, in hexadecimal. A cube can be
# cut in several ways, whose areas differ; these are PyRadiomics' choices.
_TRIANGLES = """
    - 083 190 183198 12a 08312a 92a029 2832a8a98 b23 b2008b 190b23 b2119b98b 3a1ba3 a1008a8ba 9033b9ba9
    98aba8 478 043473 190478 194147173 12a478 34730412a 92a902478 2a9297273479 478b23 b47b24204
    190478b23 47b94bb29192 3a1ba3478 ba114b10447b 4789033b9ba9 47b4b99ba 954 954083 054015 854835315
    12a954 08312a954 2a5542240 2a5325354834 954b23 b2008b954 054015b23 215258b28548 3a1ba3954
    549a1008a8ba 54050ba5bb03 548a58ba8 789579 309539357 780017715 157173 78957912a 12a309395357
    0288258572a5 2a5253357 579789b23 579972209b27 b23018178157 21b17b157 7895793a1ba3 5705097b0a10ba0
    ba003ba50078570 ba557b 65a 08365a 19065a 18319865a 165126 165126083 965906026 598582526832 b2365a
    b2008b65a 190b2365a b2119b98b65a 63b653513 08b0b50515b6 63b036065059 65969bb98 47865a 04347365a
    19047865a 19414717365a 478165126 043473165126 478965906026 739479329596269 b2347865a b47b2420465a
    190b2347865a 47b94bb2919265a 47863b653513 51b5b610b47b04b 47863b036065059 65969b4797b9 a4964a
    a4964a083 01aa60640 18316886461a 149124264 149124264083 024426 832824426 b23a4964a b2008ba4964a
    b2301aa60640 64161a148b2118b 964369139b63 18b081b61149641 63b036640 86468b 67a78a89a 67a0a709a073
    67a1a7178018 67a1a7173 126168189678 269129679309739 078706602 273267 b2367a78a89a 207b2709767a9a7
    67a1a7178018b23 b2117ba61167 896678169b63136 09167b 07870603bb60 67b
"""


def area_and_perimeter(region: Region, spacing: tuple[float, ...]) -> tuple[float, float]:
    cells = np.bincount(_cases(region, _SQUARE).ravel(), minlength=16).tolist()
    one, three = (sum(cells[case] for case in cases) for cases in ((1, 2, 4, 8), (7, 11, 13, 14)))
    one += 2 * (cells[5] + cells[10])  # corners that touch only diagonally stay apart
    level, upright = cells[3] + cells[12], cells[6] + cells[9]
    height, width = spacing
    area = (one / 8 + (level + upright) / 2 + three * 7 / 8 + cells[15]) * height * width
    return area, (one + three) * hypot(height, width) / 2 + level * width + upright * height


def volume_and_area(region: Region, spacing: tuple[float, ...]) -> tuple[float, float]:
    cases = _cases(region, _CUBE)
    places = np.nonzero((cases != 0) & (cases != 255))
    cut = cases[places]
    counts = np.bincount(cut, minlength=256)
    normals, fluxes, cones = _triangle_tables()
    # The divergence theorem: the signed volumes of the cones from the origin to every triangle.
    volume = counts @ cones + sum(place @ flux[cut] for place, flux in zip(places, fluxes, strict=True))
    stretched = normals * (prod(spacing) / np.array(spacing))
    area = counts @ np.sqrt(np.einsum("cta,cta->ct", stretched, stretched)).sum(axis=1) / 2
    return float(volume) * prod(spacing) / 6, float(area)


def _cases(region: Region, corners: Sequence[tuple[int, ...]]) -> NDArray[np.uint8]:
    """For each cell, one bit for each corner that is inside."""
    cases = np.zeros([size - 1 for size in region.shape], np.uint8)
    for bit, corner in enumerate(corners):
        window = tuple(slice(1, None) if far else slice(-1) for far in corner)
        cases += region[window].view(np.uint8) * np.uint8(1 << bit)
    return cases


@cache
def _triangle_tables() -> tuple[Floats, Floats, Floats]:
    """By case, in a unit cube: the triangles' normals, their sum by axis, and 6 times their cones' volume."""
    midpoints = np.array(_CUBE)[np.array(_CUBE_EDGES)].mean(axis=1)
    triangles = np.zeros((256, 5, 3, 3))
    for case, edges in enumerate(_TRIANGLES.split()):
        found = midpoints[[int(edge, 16) for edge in edges.strip("-")]].reshape(-1, 3, 3)
        triangles[case, : len(found)] = found
        triangles[255 - case, : len(found)] = found[:, ::-1]  # the same surface, facing the other way
    a, b, c = np.moveaxis(triangles, 2, 0)
    normals = np.cross(b - a, c - a)
    return normals, normals.sum(axis=1).T.copy(), (normals * a).sum(axis=(1, 2))


def diameters(region: Region, spacing: tuple[float, ...]) -> list[float]:
    """The greatest distance between vertices; then, in 3D, the same within planes across each axis."""
    points = _vertices(region)
    scale = np.array(spacing)[:, None] / 2
    # A vertex between two others on a line along an axis cannot be one of the farthest pair.
    ends = np.array([_ends_a_line(points, axis, 2 * np.array(region.shape)) for axis in range(region.ndim)])
    outermost = points[:, ends.all(axis=0)]
    found = [_farthest(np.ascontiguousarray(outermost * scale), np.zeros(outermost.shape[1], np.int64))]
    for axis in range(3) if region.ndim == 3 else ():
        rims = points[:, ends[axis - 1] & ends[axis - 2]]
        rims = np.ascontiguousarray(rims[:, rims[axis].argsort()])
        found.append(_farthest(rims * scale, rims[axis]))
    return found


def _vertices(region: Region) -> Points:
    flat = region.ravel()
    by_axis = []
    for axis in range(region.ndim):
        step = prod(region.shape[axis + 1 :])
        crossings = 2 * np.array(np.unravel_index((flat[step:] != flat[:-step]).nonzero()[0], region.shape))
        crossings[axis] += 1
        by_axis.append(crossings)
    return np.concatenate(by_axis, axis=1)


@kernel
def _ends_a_line(points: Points, axis: int, sizes: NDArray[np.int64]) -> NDArray[np.bool_]:
    count = points.shape[1]
    line = np.zeros(count, np.int64)
    lines = 1
    for other in range(len(sizes)):
        if other != axis:
            for k in range(count):
                line[k] += lines * points[other, k]
            lines *= sizes[other]
    from_start, from_end = np.zeros(lines, np.int64), np.zeros(lines, np.int64)
    for k in range(count):
        from_start[line[k]] = max(from_start[line[k]], points[axis, k])
        from_end[line[k]] = max(from_end[line[k]], sizes[axis] - points[axis, k])
    ends = np.empty(count, np.bool_)
    for k in range(count):
        ends[k] = points[axis, k] == from_start[line[k]] or sizes[axis] - points[axis, k] == from_end[line[k]]
    return ends


@kernel
def _farthest(points: Floats, groups: NDArray[np.int64]) -> float:
    """The greatest distance between two points of one group. The groups are in order."""
    farthest = 0.0
    first = 0
    for k in range(len(groups)):
        if groups[k] != groups[first]:
            first = k
        for other in range(first, k):
            square = 0.0
            for axis in range(len(points)):
                gap = points[axis, k] - points[axis, np.uintp(other)]
                square += gap * gap
            farthest = max(farthest, square)
    return float(np.sqrt(farthest))
