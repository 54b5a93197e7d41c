"""Sonographic signs as numbers: maps of the window, each averaged over zones of the nodule.

Grey levels count only against the window's own, so gain changes nothing. The zones join left with right,
so turning the probe round changes nothing either.
"""

import math
from collections.abc import Iterator
from functools import cache

import numpy as np

from thyrad_plugins.bmode_malignancy.filters import Picture, blur
from thyrad_plugins.bmode_malignancy.window import BOX_PX, WINDOW_PX, Window

_SCALES_PX = {"fine": 0.7, "medium": 1.4, "coarse": 2.8}
_LEVELS = {"anechoic": -1.5, "dark": -0.7, "even": 0.0, "bright": 0.8, "echogenic": 1.8}  # in deviations
_PERCENTILES = (1, 5, 25, 50, 75, 95, 99)

# Positions are in half-widths of the box, so that an oval nodule's margin lies at a radius of 1.
_DOWN, _ACROSS = (np.indices((WINDOW_PX, WINDOW_PX), np.float32) - (WINDOW_PX - 1) / 2) / (BOX_PX / 2)
_RADIUS = np.hypot(_DOWN, _ACROSS)
_SINE, _COSINE = _DOWN / _RADIUS, _ACROSS / _RADIUS
_RINGS = {"inner": (0.6, 0.15), "rim": (0.85, 0.09), "margin": (1.05, 0.09), "outside": (1.35, 0.17)}
_SECTORS = {"front": _SINE.clip(max=0) ** 2, "sides": _COSINE**2, "back": _SINE.clip(min=0) ** 2}

Maps = Iterator[tuple[str, Picture]]


def measure(window: Window) -> dict[str, float]:
    """Every measure, named `family:measure` or `family:measure:zone`."""
    smooth = {scale: blur(window.grey, sigma) for scale, sigma in _SCALES_PX.items()}
    plain, energies = dict(_echogenicity(smooth["medium"])), {}
    finer = window.grey
    for scale, picture in smooth.items():
        slopes = _slopes(picture, _SCALES_PX[scale])
        plain |= _directions(scale, *slopes)
        plain[f"texture:{scale}_skew"] = np.tanh(20 * (finer - picture))
        energies[f"texture:{scale}_energy"] = (finer - picture) ** 2
        energies[f"foci:{scale}"] = _spots(_SCALES_PX[scale], *slopes) ** 2
        finer = picture
    return {
        "echogenicity:log_contrast": math.log(window.contrast),
        **_histogram("inside", smooth["fine"][_RADIUS < 0.8]),
        **_histogram("gland", smooth["medium"][(_RADIUS > 1.1) & (_RADIUS < 1.5)]),
        **_by_zone(plain),
        **{name: math.log(energy + 1e-6) for name, energy in _by_zone(energies).items()},
    }


def sign_of(measure: str) -> str:
    """The sign that a measure speaks of."""
    match measure.split(":"):
        case [_, _, "outside_back"]:
            return "echoes_behind_the_nodule"
        case [_, _, "outside_front" | "outside_sides"]:
            return "surrounding_tissue"
        case [_, _, "margin_front" | "margin_sides" | "margin_back"]:
            return "margin_and_halo"
        case ["edges", _, "rim_front" | "rim_sides" | "rim_back"]:
            return "margin_and_halo"
        case ["echogenicity", *_]:
            return "echogenicity_against_the_gland"
        case ["foci", *_]:
            return "echogenic_foci"
    return "internal_echotexture"


def _echogenicity(grey: Picture) -> Maps:
    yield "echogenicity:mean", grey
    for name, level in _LEVELS.items():
        yield f"echogenicity:over_{name}", np.tanh(2 * (grey - level))


def _histogram(place: str, levels: Picture) -> dict[str, float]:
    values = np.percentile(levels, _PERCENTILES).tolist()
    return {f"echogenicity:{place}_p{p}": value for p, value in zip(_PERCENTILES, values, strict=True)}


def _slopes(picture: Picture, sigma_px: float) -> tuple[Picture, Picture]:
    down, across = np.gradient(sigma_px * picture)
    return down, across


def _directions(scale: str, down: Picture, across: Picture) -> Maps:
    """How edges lie: round the nodule as a smooth capsule does, flat as layers do, or any way at all."""
    energy = down**2 + across**2
    outward = down * _SINE + across * _COSINE
    yield f"edges:{scale}_outward", outward / (np.sqrt(energy) + 0.03)
    yield f"edges:{scale}_concentric", (2 * outward**2 - energy) / (energy + 0.002)
    yield f"edges:{scale}_layered", (down**2 - across**2) / (energy + 0.002)
    tensor = blur(np.stack([across**2 - down**2, 2 * across * down, energy]), 2 * _SCALES_PX[scale])
    yield f"edges:{scale}_coherent", np.sqrt(tensor[0] ** 2 + tensor[1] ** 2) / (tensor[2] + 1e-4)


def _spots(sigma_px: float, down: Picture, across: Picture) -> Picture:
    """Brightness that falls away in every direction: the Hessian's greater eigenvalue, where negative."""
    vertical, mixed = _slopes(down, sigma_px)
    _, horizontal = _slopes(across, sigma_px)
    greater: Picture = (horizontal + vertical) / 2 + np.sqrt((horizontal - vertical) ** 2 / 4 + mixed**2)
    return greater.clip(max=0)


def _by_zone(maps: dict[str, Picture]) -> dict[str, float]:
    zones, weights = _zones()
    means = np.reshape(list(maps.values()), (len(maps), -1)) @ weights
    return dict(
        zip((f"{name}:{zone}" for name in maps for zone in zones), means.ravel().tolist(), strict=True)
    )


@cache
def _zones() -> tuple[tuple[str, ...], Picture]:
    """Soft-edged, so that a box drawn a little differently gives nearly the same numbers."""
    zones = {"core": np.exp(-((_RADIUS / 0.4) ** 4))}
    for ring, (radius, width) in _RINGS.items():
        for sector, share in _SECTORS.items():
            zones[f"{ring}_{sector}"] = np.exp(-(((_RADIUS - radius) / width) ** 2) / 2) * share
    weights = np.column_stack([np.where(zone > 1e-6, zone, 0).ravel() for zone in zones.values()])
    return tuple(zones), weights / weights.sum(axis=0)
