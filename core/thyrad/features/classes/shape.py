"""Shape features, from the region's mesh and its principal axes."""

from math import cbrt, pi, prod, sqrt

import numpy as np
from numpy.typing import NDArray

from thyrad.features.classes import mesh
from thyrad.features.lattice import bordered

FLAT_NAMES = (
    "Elongation", "MajorAxisLength", "MaximumDiameter", "MeshSurface", "MinorAxisLength", "Perimeter",
    "PerimeterSurfaceRatio", "PixelSurface", "Sphericity",
)  # fmt: skip
SOLID_NAMES = (
    "Elongation", "Flatness", "LeastAxisLength", "MajorAxisLength", "Maximum2DDiameterColumn",
    "Maximum2DDiameterRow", "Maximum2DDiameterSlice", "Maximum3DDiameter", "MeshVolume", "MinorAxisLength",
    "Sphericity", "SurfaceArea", "SurfaceVolumeRatio", "VoxelVolume",
)  # fmt: skip


def flat(inside: NDArray[np.bool_], spacing: tuple[float, ...]) -> dict[str, float]:
    region = bordered(inside, (1, 1))
    area, perimeter = mesh.area_and_perimeter(region, spacing)
    minor, major = _axis_lengths(inside, spacing)
    sphericity = 2 * sqrt(pi * area) / perimeter
    return {
        "Elongation": minor / major,
        "MajorAxisLength": major,
        "MaximumDiameter": mesh.diameters(region, spacing)[0],
        "MeshSurface": area,
        "MinorAxisLength": minor,
        "Perimeter": perimeter,
        "PerimeterSurfaceRatio": perimeter / area,
        "PixelSurface": int(np.count_nonzero(inside)) * prod(spacing),
        "SphericalDisproportion": 1 / sphericity,
        "Sphericity": sphericity,
    }


def solid(inside: NDArray[np.bool_], spacing: tuple[float, ...]) -> dict[str, float]:
    region = bordered(inside, (1, 1, 1))
    volume, area = mesh.volume_and_area(region, spacing)
    diameter, in_slice, in_column, in_row = mesh.diameters(region, spacing)
    least, minor, major = _axis_lengths(inside, spacing)
    sphericity = cbrt(36 * pi * volume**2) / area
    return {
        "Compactness1": volume / sqrt(pi * area**3),
        "Compactness2": sphericity**3,
        "Elongation": minor / major,
        "Flatness": least / major,
        "LeastAxisLength": least,
        "MajorAxisLength": major,
        "Maximum2DDiameterColumn": in_column,
        "Maximum2DDiameterRow": in_row,
        "Maximum2DDiameterSlice": in_slice,
        "Maximum3DDiameter": diameter,
        "MeshVolume": volume,
        "MinorAxisLength": minor,
        "SphericalDisproportion": 1 / sphericity,
        "Sphericity": sphericity,
        "SurfaceArea": area,
        "SurfaceVolumeRatio": area / volume,
        "VoxelVolume": int(np.count_nonzero(inside)) * prod(spacing),
    }


def _axis_lengths(inside: NDArray[np.bool_], spacing: tuple[float, ...]) -> list[float]:
    """Four standard deviations along each principal axis, the shortest first."""
    points = np.array(inside.nonzero(), np.float64)
    points -= points.mean(axis=1, keepdims=True)
    covariance = np.einsum("ap,bp->ab", points, points) / points.shape[1] * np.outer(spacing, spacing)
    return [4 * sqrt(max(variance, 0.0)) for variance in np.linalg.eigvalsh(covariance).tolist()]
