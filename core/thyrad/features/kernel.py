"""How loops are compiled.

Kernels use IEEE arithmetic in the order written. That matters in the filters: on flat tissue their output
is rounding noise on either side of a bin's edge, and only the same noise gives PyRadiomics' textures.

Numba checks every signed index for being negative, so hot loops index with `np.uintp`. Each new argument
type costs a compilation, so callers pass writable, contiguous arrays of one type. The cache notices
changes to a kernel's own file only: after editing one that other files' kernels call, delete the cache.
"""

from collections.abc import Callable
from math import log2
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Function = TypeVar("Function", bound=Callable[..., Any])

EPSILON = 2.0**-52  # PyRadiomics adds this wherever it might take log(0) or divide by 0
_LOG2 = np.log2(np.arange(256.0).clip(1))


def kernel(function: Function, *, fastmath: set[str] | bool = False) -> Function:
    options: dict[str, Any] = {"error_model": "numpy", "fastmath": fastmath, "no_cfunc_wrapper": True}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # neither the package's folder nor the user's cache folder can be written
        return cast(Function, numba.njit(**options)(function))


def summing_kernel(function: Function) -> Function:
    """A kernel whose sums may be taken in any order, and so several terms at a time."""
    return kernel(function, fastmath={"reassoc", "nsz"})


@kernel
def entropy_term(count: float, total: float, log2_total: float) -> float:
    """-p log2(p), for p = count / total. Most counts are small whole numbers, whose logarithms are listed."""
    listed = np.uint8(min(count, 255.0))
    if listed == count and count < total:
        return float(count * (log2_total - _LOG2[listed]) / total)
    return -count / total * log2(count / total + EPSILON)
