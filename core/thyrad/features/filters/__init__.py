"""The image types, under PyRadiomics' names. A filter gives its values in the region only, in raster order.

Each keeps the floating-point type of PyRadiomics' image, because that decides where the bins' edges fall.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from thyrad.features.filters import laplacian, local, point, wavelet
from thyrad.features.scan import Scan
from thyrad.features.settings import ImageSettings
from thyrad.features.tabled import Values


@dataclass(frozen=True)
class Filter:
    names: Callable[[ImageSettings, int], Iterable[str]]  # of the images that it makes, in so many dimensions
    apply: Callable[[Scan, ImageSettings, Sequence[str]], Iterable[tuple[str, Values]]]  # those named


def _single(name: str, values: Callable[[Scan, ImageSettings], Values]) -> Filter:
    return Filter(lambda *_: [name], lambda scan, settings, _: [(name, values(scan, settings))])


def _pointwise(name: str, curve: point.Curve) -> Filter:
    return _single(name, lambda scan, _: point.apply(curve, scan))


FILTERS = {
    "Original": _single("original", lambda scan, _: scan.tabled or scan.values),
    "Wavelet": Filter(wavelet.bands, wavelet.apply),
    "LoG": Filter(laplacian.scales, laplacian.apply),
    "Square": _pointwise("square", point.square),
    "SquareRoot": _pointwise("squareroot", point.square_root),
    "Logarithm": _pointwise("logarithm", point.logarithm),
    "Exponential": _pointwise("exponential", point.exponential),
    "Gradient": _single("gradient", local.gradient),
    "LBP2D": _single("lbp-2D", local.binary_patterns),
}
