"""Seeded pictures of one thyroid lobe with a nodule. They say nothing about patients.

The anatomy is a map of echo strength, in millimetres from the midline (x) and the skin (y). Speckle
comes from random scatterers blurred by the beam, and the picture is the envelope, log-compressed.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from thyrad.facts.vocabulary import (
    Composition,
    Echogenicity,
    EnhancementDirection,
    EnhancementPeak,
    Focus,
    Margin,
    Shape,
    Site,
    Vascularity,
)
from thyrad.views import Plane

Map = NDArray[Any]

_FIELD_MM = (40, 52)  # depth and width
_MIDLINE_MM = 7  # from the picture's medial edge
_RANGE_DB = (-34, 20)  # black and white, where the gland is 0
_ECHO = {
    Echogenicity.ANECHOIC: 0.03,
    Echogenicity.VERY_HYPOECHOIC: 0.17,
    Echogenicity.HYPOECHOIC: 0.4,
    Echogenicity.ISOECHOIC: 0.95,
    Echogenicity.HYPERECHOIC: 1.6,
}
_MUSCLE, _FLUID = 0.26, 0.03
# The harmonics that ripple a margin, their size as a share of the radius, and its blur in millimetres.
_SMOOTH = (range(2, 4), 0.02, 0.15)
_MARGINS = {
    Margin.ILL_DEFINED: (range(2, 6), 0.04, 1.0),
    Margin.LOBULATED: (range(4, 7), 0.08, 0.2),
    Margin.IRREGULAR: (range(3, 14), 0.10, 0.45),
    Margin.EXTRATHYROIDAL_EXTENSION: (range(3, 14), 0.12, 0.6),
}
_ENHANCEMENT = {
    EnhancementPeak.NONE: 0.03,
    EnhancementPeak.HYPO: 0.45,
    EnhancementPeak.ISO: 1.0,
    EnhancementPeak.HYPER: 1.45,
}


@dataclass(frozen=True, kw_only=True)
class Lesion:
    size_mm: float = 16  # the largest diameter, to about 28
    site: Site = Site.LEFT  # either lobe
    composition: Composition = Composition.SOLID
    echogenicity: Echogenicity = Echogenicity.HYPOECHOIC
    shape: Shape = Shape.WIDER_THAN_TALL
    margin: Margin = Margin.SMOOTH
    echogenic_foci: frozenset[Focus] = frozenset({Focus.NONE})
    halo: bool = False
    heterogeneity: float = 0.15  # the spread of the log of its echo strength
    vascularity: Vascularity = Vascularity.PERIPHERAL
    enhancement_peak: EnhancementPeak = EnhancementPeak.ISO
    enhancement_direction: EnhancementDirection = EnhancementDirection.SCATTERED
    suv_max: float = 8.0


@dataclass(frozen=True)
class Picture:
    pixels: NDArray[Any]
    mask: NDArray[np.bool_]
    spacing_mm: float


def bmode(
    lesion: Lesion, seed: int = 0, *, plane: Plane = Plane.TRANSVERSE, spacing_mm: float = 0.1
) -> Picture:
    scene = _Scene(lesion, seed, plane, spacing_mm)
    return scene.picture(scene.grey())


def doppler(lesion: Lesion, seed: int = 0, *, spacing_mm: float = 0.1) -> Picture:
    """The B-mode picture of the same seed, in RGB, with flow in the nodule's vessels and the carotid."""
    scene = _Scene(lesion, seed, Plane.TRANSVERSE, spacing_mm)
    rgb = np.repeat(scene.grey()[..., np.newaxis], 3, axis=2)
    threshold = np.where((scene.gland > 0.5) & (scene.radius > 1), 2.5, np.inf)
    if lesion.vascularity in (Vascularity.PERIPHERAL, Vascularity.BOTH):
        threshold[abs(scene.radius - 1) < 0.13] = 0.7
    if lesion.vascularity in (Vascularity.CENTRAL, Vascularity.BOTH):
        threshold[scene.radius < 0.8] = 1.1
    velocity = scene.noise(0.9)
    velocity[scene.carotid], threshold[scene.carotid] = 2.2 + 0.3 * velocity[scene.carotid], 0
    flowing = abs(velocity) > threshold
    fast = np.clip(abs(velocity[flowing]) / 3, 0, 1)
    towards = np.stack([150 + 105 * fast, 190 * fast**3, 0 * fast], axis=1)
    rgb[flowing] = np.where(velocity[flowing, np.newaxis] > 0, towards, towards[:, ::-1])
    return scene.picture(rgb)


def contrast(lesion: Lesion, seed: int = 0, *, frames: int = 24, spacing_mm: float = 0.2) -> Picture:
    """A bolus washing in and out, as (frame, row, column), over the B-mode picture of the same seed.

    The gland peaks two fifths of the way through.
    """
    scene = _Scene(lesion, seed, Plane.TRANSVERSE, spacing_mm)
    within = np.clip(scene.radius, 0, 1)
    lag = {
        EnhancementDirection.CENTRIPETAL: 1 - within,
        EnhancementDirection.CENTRIFUGAL: within - 1,
        EnhancementDirection.SCATTERED: 0.1 * scene.noise(1.0),
    }[lesion.enhancement_direction]
    own = _ENHANCEMENT[lesion.enhancement_peak] * np.exp(lesion.heterogeneity * scene.noise(1.2))
    peak = _mix(0.15 + 0.85 * scene.gland + scene.carotid, own, scene.nodule)
    arrival = 0.1 + 0.1 * lag * scene.nodule
    levels = []
    for time in np.linspace(0, 1, frames):
        since = np.clip(time - arrival, 0, None) / 0.3
        bolus = since**2 * np.exp(2 - 2 * since)  # a gamma variate that peaks at 1
        levels.append(np.clip((6 + 150 * peak * bolus) * scene.speckle() ** 0.35, 0, 255))
    return scene.picture(np.array(levels, np.uint8))


def pet(lesion: Lesion, seed: int = 0, *, spacing_mm: float = 3.0) -> Picture:
    """SUVbw in the neck, as (slice, row, column). The mask is the focus above 40% of its maximum."""
    rng = np.random.default_rng(seed)
    z, y, x = np.ix_(*(np.arange(-half, half, spacing_mm) for half in (60, 96, 96)))
    side = -1 if lesion.site is Site.RIGHT else 1  # x runs to the patient's left

    def ellipsoid(centre: tuple[float, float], radii: tuple[float, float, float]) -> Map:
        across = np.hypot((x - centre[0]) / radii[0], (y - centre[1]) / radii[1])
        return np.asarray(np.hypot(across, z / radii[2]) < 1)

    def blur(volume: Map, sigma_mm: float) -> Map:
        return np.asarray(ndimage.gaussian_filter(volume.astype(np.float32), sigma_mm / spacing_mm))

    def noise(sigma_mm: float) -> Map:
        values = blur(rng.standard_normal(neck.shape), sigma_mm)
        return np.asarray(values / values.std())

    neck = ellipsoid((0, 0), (64, 60, 400))
    lobes = ellipsoid((-19, -30), (11, 11, 24)) | ellipsoid((19, -30), (11, 11, 24))
    tissue = 0.7 * (neck & ~ellipsoid((0, -32), (9, 9, 400))) + 0.8 * lobes
    tissue = blur(tissue + 0.9 * ellipsoid((0, 4), (14, 11, 400)), 2.5) * np.exp(0.1 * noise(2.5))
    radius = lesion.size_mm / 2
    focus = ellipsoid((19 * side, -30), (0.85 * radius, 0.85 * radius, radius))
    focus = blur(focus * np.exp(2 * lesion.heterogeneity * noise(3)), 2.5)
    focus = focus / focus.max()
    return Picture(_mix(tissue, lesion.suv_max, focus), focus > 0.4, spacing_mm)


def _mix(under: Map, over: Map | float, share: Map) -> Map:
    return np.asarray(under + (over - under) * share)


def _inside(distance_mm: Map, blur_mm: float = 0.25) -> Map:
    """From 1 where a signed distance is negative to 0 where it is positive."""
    return np.asarray(np.clip(0.5 - distance_mm / (4 * blur_mm), 0, 1))


def _line(distance_mm: Map, width_mm: float = 0.3) -> Map:
    return np.asarray(np.clip(1 - abs(distance_mm) / (2 * width_mm), 0, 1) ** 2)


class _Scene:
    """A left lobe; `picture` mirrors it for a right one."""

    def __init__(self, lesion: Lesion, seed: int, plane: Plane, spacing_mm: float) -> None:
        self.lesion, self.spacing_mm = lesion, spacing_mm
        self.transverse = plane is Plane.TRANSVERSE
        self.rng = rng = np.random.default_rng([seed, self.transverse])
        self.y, x = np.ix_(*(np.arange(0, mm, spacing_mm, dtype=np.float32) for mm in _FIELD_MM))
        self.x = x - _MIDLINE_MM
        self.shape = (self.y.size, self.x.size)
        self.warp = 0.35 * self.noise(5)

        long, short = lesion.size_mm / 2, lesion.size_mm / 2 * rng.uniform(0.62, 0.78)
        half_width, half_height = (short, long) if lesion.shape is Shape.TALLER_THAN_WIDE else (long, short)
        lobe = max(11.5, half_width + 2.5), max(10, half_height + 2.5)
        centre = 7.5 + lobe[0], 8.5 + lobe[1]
        if self.transverse:
            self.trachea = self._distance((-1.5, 21.5), (9.5, 9.5))
            isthmus = np.maximum(self._distance((1, 19), (22, 11)), self.y - 20)
            self.capsule = np.maximum(np.minimum(self._distance(centre, lobe), isthmus), -self.trachea)
            self.artery = self._distance((centre[0] + lobe[0] + 4, centre[1] + 2), (3.4, 3.4))
        else:
            self.capsule = self._distance(centre, (27, lobe[1]))
            self.trachea = self.artery = np.full(self.shape, 99, np.float32)
        self.gland, self.carotid = _inside(self.capsule), self.artery < 0

        harmonics, ripple, blur_mm = _MARGINS.get(lesion.margin, _SMOOTH)
        room = max(0.0, min(lobe[0] - half_width, lobe[1] - half_height) - 2.5)
        self.centre = tuple(float(at + rng.uniform(-room, room) / 2) for at in centre)
        across, down = (self.x - self.centre[0]) / half_width, (self.y - self.centre[1]) / half_height
        angles = np.linspace(-np.pi, np.pi, 256)
        waves = sum(np.cos(k * angles + rng.uniform(0, 2 * np.pi)) for k in harmonics)
        reach = 1 + ripple * (waves / np.sqrt(len(harmonics)) - 0.7)
        edge = reach.astype(np.float32)[((np.arctan2(down, across) + np.pi) * (255 / 2 / np.pi)).astype(int)]
        self.radius = np.sqrt(across**2 + down**2) / edge  # 1 on the nodule's margin
        self.margin_mm = (self.radius - 1) * short
        self.nodule = _inside(self.margin_mm, blur_mm)

    def picture(self, pixels: Map) -> Picture:
        mask = self.radius < 1
        if self.transverse and self.lesion.site is Site.RIGHT:
            pixels, mask = np.flip(pixels, 1 if pixels.shape[:2] == self.shape else 2), mask[:, ::-1]
        return Picture(np.ascontiguousarray(pixels), np.ascontiguousarray(mask), self.spacing_mm)

    def grey(self) -> NDArray[np.uint8]:
        own, absorption = self._nodule_echo()
        echo = _mix(self._anatomy(), own, self.nodule)
        if self.lesion.halo:
            echo = _mix(echo, 0.12, _line(self.margin_mm, 0.55))
        echo, calcified = self._with_foci(echo)
        absorption = absorption + 0.7 * (self.trachea < -1.2) - 0.05 * self.carotid + 1.3 * calcified
        shadow = np.exp(-np.cumsum(absorption + 0.006, axis=0, dtype=np.float32) * self.spacing_mm)
        echo = echo * ndimage.uniform_filter1d(shadow, round(1.2 / self.spacing_mm), axis=1)
        decibels = 20 * np.log10((echo + 0.022) * self.speckle()) + self.rng.uniform(-1.5, 1.5)
        low, high = _RANGE_DB
        return np.asarray(255 * np.clip((decibels - low) / (high - low), 0, 1) ** 1.35, np.uint8)

    def speckle(self) -> Map:
        """The envelope of two compounded looks, with a mean square of 1."""
        scatterers = self.rng.standard_normal((4, *self.shape), np.float32)
        beam = (0, 0.07 / self.spacing_mm, 0.2 / self.spacing_mm)
        power = np.square(ndimage.gaussian_filter(scatterers, beam, truncate=2.5)).sum(axis=0)
        return np.asarray(np.sqrt(power / power.mean()))

    def noise(self, down_mm: float, across_mm: float | None = None) -> Map:
        """A smooth random field of unit spread, with blobs of about this size."""

        def weights(length: int, size_mm: float) -> Map:
            at = np.arange(length, dtype=np.float32)[:, np.newaxis] * (self.spacing_mm / size_mm)
            bumps = np.clip(1 - ((at - np.arange(-1, at.max() + 2, dtype=np.float32)) / 1.8) ** 2, 0, 1) ** 2
            return np.asarray(bumps / np.linalg.norm(bumps, axis=1, keepdims=True))

        down, across = weights(self.shape[0], down_mm), weights(self.shape[1], across_mm or down_mm)
        return np.asarray(
            down @ self.rng.standard_normal((down.shape[1], across.shape[1]), np.float32) @ across.T
        )

    def _distance(self, centre: tuple[float, float], radii: tuple[float, float]) -> Map:
        radius = np.sqrt(((self.x - centre[0]) / radii[0]) ** 2 + ((self.y - centre[1]) / radii[1]) ** 2)
        return np.asarray((radius - 1) * min(radii) + self.warp)

    def _anatomy(self) -> Map:
        depth = self.y + self.warp
        fibres = np.exp(0.5 * self.noise(0.3, 1.8))
        echo = 0.55 * fibres * np.exp(0.35 * self.noise(1.2, 3))  # fat and connective tissue
        if self.transverse:
            muscles = [((12, 6.2), (21, 2.4)), ((41, 8), (15, 4.6)), ((25, 36), (11, 4.5))]
        else:
            muscles = [((19, 6.2), (60, 2.4)), ((19, 37), (60, 4.5))]
        for muscle in muscles:
            fascia = self._distance(*muscle)
            echo = _mix(echo, _MUSCLE * fibres, _inside(fascia)) + 1.3 * fibres * _line(fascia)
        echo = _mix(echo, 2.2, _inside(self.y - 1.1, 0.1)) + 1.2 * _line(depth - 2.6)
        echo = _mix(echo, np.exp(0.08 * self.noise(1.0)), self.gland) + 0.9 * fibres * _line(self.capsule)
        facing = np.clip((21.5 - self.y) / 9.5, 0, 1)  # a wall is brightest square to the beam
        echo = _mix(echo, 0.15, _inside(self.trachea)) + 6 * facing * _line(self.trachea + 1.3, 0.4)
        return _mix(echo, _FLUID, _inside(self.artery, 0.1)) + 1.6 * _line(self.artery - 0.3)

    def _nodule_echo(self) -> tuple[Map, Map]:
        """Its echo strength, and its absorption: fluid absorbs less, which brightens what lies behind."""
        lesion = self.lesion
        solid = _ECHO.get(lesion.echogenicity, 0.6) * np.exp(lesion.heterogeneity * self.noise(1.0, 1.4))
        if lesion.composition is Composition.MIXED:
            fluid = _inside(0.1 - self.noise(lesion.size_mm / 5), 0.08)
        elif lesion.composition is Composition.SPONGIFORM:
            fluid = _inside(0.2 - self.noise(0.45, 0.8), 0.2)
        else:
            fluid = np.full(self.shape, lesion.composition is Composition.CYSTIC, np.float32)
        return _mix(solid, _FLUID, fluid), -0.05 * fluid * self.nodule

    def _with_foci(self, echo: Map) -> tuple[Map, Map]:
        """The echo with the nodule's bright foci, and those of them that cast a shadow."""
        foci = self.lesion.echogenic_foci
        core = np.argwhere(self.radius < 0.75)

        def spots(count: int, down_mm: float, across_mm: float) -> Map:
            y, x = core[self.rng.integers(len(core), size=count)].T
            down = np.exp(-np.minimum(((self.y - self.y[y, 0]) / down_mm) ** 2, 30))
            return np.asarray(down @ np.exp(-np.minimum(((self.x - self.x.T[x]) / across_mm) ** 2, 30)))

        calcified = np.zeros(self.shape, np.float32)
        if Focus.PUNCTATE in foci:
            echo = echo + 5 * spots(round(0.8 * self.lesion.size_mm), 0.16, 0.26)
        if Focus.COMET_TAIL in foci:
            echo = echo + 4 * spots(3, 0.7, 0.25)
        if Focus.MACROCALCIFICATION in foci:
            calcified += spots(1, 0.6, 1.5)
        if Focus.RIM in foci:
            calcified += 0.6 * _line(self.margin_mm, 0.4) * (self.y < self.centre[1])
        return echo + 9 * calcified, calcified
