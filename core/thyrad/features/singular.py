"""The second singular value of small symmetric matrices (Golub and Van Loan, Matrix Computations, 8.3, 8.4).

LAPACK would do, but on matrices of ten rows its setting up costs several times the work.
"""

from math import copysign, sqrt

import numpy as np

from thyrad.features.kernel import Floats, kernel, summing_kernel


@kernel
def mean_second_singular_value(matrices: Floats) -> float:
    """The matrices' eigenvalues must lie between -1 and 1. The matrices are overwritten."""
    total = 0.0
    for k in range(len(matrices)):
        matrix = matrices[k]
        _tridiagonalise(matrix)
        low, high = 0.0, 1.0
        while high - low > 1e-10 * high + 1e-18:
            middle = (low + high) / 2
            low, high = (middle, high) if _count_beyond(matrix, middle) >= 2 else (low, middle)
        total += low
    return total / len(matrices)


@summing_kernel
def _tridiagonalise(a: Floats) -> None:
    """Householder's reflections, from the last row up. The result is on the diagonal and just below it."""
    w = np.empty(len(a))
    for n in range(len(a) - 1, 1, -1):
        squares = 0.0
        for i in range(n):
            squares += a[n, i] * a[n, i]
        if squares < 1e-200:
            continue
        norm = copysign(sqrt(squares), a[n, n - 1])
        scale = 1 / (squares + norm * a[n, n - 1])
        a[n, n - 1] += norm  # row n is now the normal of the mirror
        along = 0.0
        for i in range(n):
            product = 0.0
            for j in range(n):
                product += a[i, j] * a[n, j]
            w[i] = scale * product
            along += w[i] * a[n, i]
        for i in range(n):
            w[i] -= scale * along / 2 * a[n, i]
        for i in range(n):
            v_i, w_i = a[n, i], w[i]
            for j in range(n):
                a[i, j] -= v_i * w[j] + w_i * a[n, j]
        a[n, n - 1] = norm


@kernel
def _count_beyond(a: Floats, limit: float) -> int:
    """How many eigenvalues of a tridiagonal matrix exceed the limit in size, by Sturm's sequences."""
    count, upper, lower = 0, 1.0, 1.0
    for k in range(len(a)):
        coupling = a[k, k - 1] * a[k, k - 1] + 1e-300 if k else 0.0
        upper = limit - a[k, k] - coupling / upper
        lower = limit + a[k, k] - coupling / lower
        count += int(upper < 0) + int(lower < 0)
    return count
