"""Masks and outlines, and from each to the other. Points are (column, row), as in a SCOORD."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thyrad.imaging import limits
from thyrad.imaging.geometry import Floats
from thyrad.views import Point

Mask = NDArray[np.bool_]
Box = tuple[slice, ...]

_SIDES = np.array([(0, -1), (1, 0), (0, 1), (-1, 0)])  # of a pixel, clockwise from its top


def bounds(mask: NDArray[Any]) -> Box:
    """The smallest box that holds every element that is not zero. There must be one."""
    box: list[slice] = []
    for axis in range(mask.ndim):
        others = tuple(other for other in range(mask.ndim) if other != axis)
        used = np.flatnonzero(mask[tuple(box)].any(axis=others))
        box.append(slice(int(used[0]), int(used[-1]) + 1))
    return tuple(box)


def whole(shape: tuple[int, ...]) -> Box:
    return tuple(slice(0, length) for length in shape)


def widened(box: Box, margins: tuple[int, ...], within: Box) -> Box:
    return tuple(
        slice(max(side.start - margin, limit.start), min(side.stop + margin, limit.stop))
        for side, margin, limit in zip(box, margins, within, strict=True)
    )


def lengths(box: Box) -> tuple[int, ...]:
    return tuple(side.stop - side.start for side in box)


def fill(polygon: Floats, shape: tuple[int, ...]) -> Mask:
    """The pixels whose centres lie inside, by the even-odd rule."""
    mask = np.zeros(shape, bool)
    (x0, y0), (x1, y1) = polygon.T, np.roll(polygon, -1, axis=0).T
    first, last = (np.clip(np.ceil(y - 0.5), 0, shape[0]).astype(int) for y in np.sort([y0, y1], axis=0))
    counts = last - first
    limits.check(int(counts.sum()), 10 * limits.MAX_OUTLINE_POINTS, "crossings of a row by one outline")
    if not counts.any():
        return mask
    edge = np.repeat(np.arange(len(counts)), counts)
    rows = np.arange(len(edge)) + (last - counts.cumsum())[edge]
    crossings = x0[edge] + (rows + 0.5 - y0[edge]) * (x1 - x0)[edge] / (y1 - y0)[edge]
    columns = np.clip(np.ceil(crossings - 0.5), 0, shape[1]).astype(int)
    top, left, bottom, right = rows.min(), columns.min(), rows.max() + 1, columns.max()
    toggles = np.zeros((bottom - top, right - left + 1), bool)
    np.logical_xor.at(toggles, (rows - top, columns - left), True)
    mask[top:bottom, left:right] = np.logical_xor.accumulate(toggles, axis=1)[:, :-1]
    return mask


def outlines(mask: Mask) -> list[Floats]:
    """The outer edge of each piece, largest first, through the midpoints of its pixels' free sides.

    That is the mesh of IBSI and PyRadiomics. Pixels that touch at a corner are one piece.
    """
    rows, columns = bounds(mask)
    padded = np.pad(mask[rows, columns], 1)
    width, inside = padded.shape[1], padded.ravel()
    step = _SIDES @ (1, width)
    sides = np.flatnonzero(np.stack([inside & ~np.roll(inside, -offset) for offset in step], axis=1))
    limits.check(len(sides), limits.MAX_OUTLINE_POINTS, "points in the outline of one mask")
    pixel, side = np.divmod(sides, 4)
    # Going clockwise: on to the pixel diagonally ahead, else the one straight ahead, else round this one.
    ahead = pixel + step[(side + 1) % 4]
    diagonal = ahead + step[side]
    following = np.where(inside[ahead], 4 * ahead + side, 4 * pixel + (side + 1) % 4)
    following = np.where(inside[diagonal], 4 * diagonal + (side - 1) % 4, following)
    points = (
        np.column_stack([pixel % width + columns.start, pixel // width + rows.start]) + (_SIDES[side] - 1) / 2
    )
    loops = [_corners(points[loop]) for loop in _cycles(np.searchsorted(sides, following).tolist())]
    return sorted((loop for loop in loops if area(loop) > 0), key=area, reverse=True)


def _cycles(following: list[int]) -> list[list[int]]:
    cycles = []
    for at in range(len(following)):
        cycle = []
        while following[at] >= 0:
            cycle.append(at)
            following[at], at = -1, following[at]
        if cycle:
            cycles.append(cycle)
    return cycles


def _corners(loop: Floats) -> Floats:
    steps = np.diff(np.concatenate([loop[-1:], loop, loop[:1]]), axis=0)
    corners: Floats = loop[(steps[1:] != steps[:-1]).any(axis=1)]
    return corners


def area(polygon: Floats) -> float:
    """Positive if the polygon runs clockwise on the screen."""
    x, y = polygon.T
    return float(x[:-1] @ y[1:] - x[1:] @ y[:-1] + x[-1] * y[0] - x[0] * y[-1]) / 2


def closed(polygon: Floats) -> tuple[Point, ...]:
    points = [(x, y) for x, y in polygon.tolist()]
    return tuple(points if points[0] == points[-1] else [*points, points[0]])


def rectangle(corner: Floats, opposite: Floats) -> Floats:
    (left, top), (right, bottom) = np.sort([corner, opposite], axis=0)
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)], float)


def ellipse(axis_ends: Floats, vertices: int = 64) -> Floats:
    """A polygon that passes through the ends of both axes."""
    angles = np.linspace(0, 2 * math.pi, vertices, endpoint=False)
    half_axes = (axis_ends[[0, 2]] - axis_ends[[1, 3]]) / 2
    polygon: Floats = (
        axis_ends[:2].mean(axis=0) + np.column_stack([np.cos(angles), np.sin(angles)]) @ half_axes
    )
    return polygon


def longest_chord(starts: Floats, ends: Floats) -> Floats:
    """The longest vector from one of `starts` to one of `ends`."""
    starts, ends = starts - ends[0], ends - ends[0]  # near the origin, the squares below keep their precision
    best = np.zeros(starts.shape[1])
    for part in np.array_split(starts, 1 + len(starts) * len(ends) // 2**20):
        squares = (-2 * part) @ ends.T
        squares += (part**2).sum(axis=1)[:, np.newaxis]
        squares += (ends**2).sum(axis=1)
        start, end = divmod(int(squares.argmax()), len(ends))
        best = max(best, ends[end] - part[start], key=lambda chord: float(chord @ chord))
    return best


def extremes(points: Floats, directions: int = 360) -> Floats:
    """Of many points in a plane, those that lie farthest in some direction. They hold the longest chord,
    to within 4 parts in 100,000."""
    if len(points) <= directions:
        return points
    angles = np.linspace(0, 2 * math.pi, directions, endpoint=False)
    units = np.column_stack([np.cos(angles), np.sin(angles)])
    parts = np.array_split(units, 1 + len(points) // 4096)
    farthest = np.unique(np.concatenate([(part @ points.T).argmax(axis=1) for part in parts]))
    return points.take(farthest, axis=0)
