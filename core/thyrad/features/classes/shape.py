"""Shape features, from the region's mesh and its principal axes."""

from math import cbrt, pi, prod, sqrt

import numpy as np
from numpy.typing import NDArray

from thyrad.features.classes import mesh
from thyrad.features.kernel import Floats, kernel
from thyrad.features.lattice import bordered

FLAT_NAMES = (
    "Elongation", "MajorAxisLength", "MaximumDiameter", "MeshSurface", "MinorAxisLength", "Perimeter",
    "PerimeterSurfaceRatio", "PixelSurface", "SphericalDisproportion", "Sphericity",
)  # fmt: skip
SOLID_NAMES = (
    "Compactness1", "Compactness2", "Elongation", "Flatness", "LeastAxisLength", "MajorAxisLength",
    "Maximum2DDiameterColumn", "Maximum2DDiameterRow", "Maximum2DDiameterSlice", "Maximum3DDiameter",
    "MeshVolume", "MinorAxisLength", "SphericalDisproportion", "Sphericity", "SurfaceArea",
    "SurfaceVolumeRatio", "VoxelVolume",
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
    moments = _moments(inside.reshape(-1, *inside.shape[-2:]))
    axes, count = slice(4 - inside.ndim, 4), moments[0, 0]
    means = moments[0, axes] / count
    covariance = (moments[axes, axes] / count - np.outer(means, means)) * np.outer(spacing, spacing)
    return [4 * sqrt(max(variance, 0.0)) for variance in np.linalg.eigvalsh(covariance).tolist()]


@kernel
def _moments(inside: NDArray[np.bool_]) -> Floats:
    """The sum over the region of the products of 1, z, y and x with one another."""
    moments = np.zeros((4, 4))
    for z in range(inside.shape[0]):
        for y in range(inside.shape[1]):
            count = sum_x = sum_xx = 0
            for x in range(inside.shape[2]):
                count += inside[z, y, x]
                sum_x += inside[z, y, x] * x
                sum_xx += inside[z, y, x] * x * x
            line = (1.0, float(z), float(y))
            for a in range(3):
                for b in range(3):
                    moments[a, b] += count * line[a] * line[b]
                moments[a, 3] = moments[3, a] = moments[a, 3] + sum_x * line[a]
            moments[3, 3] += sum_xx
    return moments
