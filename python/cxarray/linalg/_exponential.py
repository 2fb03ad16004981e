"""The matrix exponential, by scaling and squaring with a Padé approximant.

Every step is the same smooth function of the matrix, whatever zeros that has, so the
derivative of the steps is that of the exponential.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from cxarray import _ufuncs as ufuncs
from cxarray._conventions import on_common_device
from cxarray._core import asarray, ndarray, where, whole_batch
from cxarray._matrices import eye
from cxarray._type_checks import as_inexact
from cxarray.linalg import _routines
from cxarray.linalg._norms import matrix_norm
from cxarray.linalg._operands import doubled, least_promoted, squares

_DEGREE = 9
_COEFFICIENTS = [
    math.comb(_DEGREE, k) / math.perm(2 * _DEGREE, k) for k in range(_DEGREE + 1)
]
# Up to a 1-norm of 2 ** _REACH, the approximant's error is below float64's rounding.
_REACH = 1


def _small_expm1(a: ndarray, identity: ndarray) -> ndarray:
    """Give `expm(a) - identity`, for matrices within the approximant's reach."""
    second = a @ a
    fourth = second @ second
    powers = [identity, second, fourth, fourth @ second, fourth @ fourth]

    def series(coefficients: list[float]) -> ndarray:
        terms = [c * power for c, power in zip(coefficients, powers, strict=True)]
        return sum(terms[-2::-1], terms[-1])

    even, odd = series(_COEFFICIENTS[0::2]), a @ series(_COEFFICIENTS[1::2])
    return _routines.solve_or_nan(even - odd, 2 * odd)


def _squared(rest: ndarray, squarings: ndarray, identity: ndarray) -> ndarray:
    """Square `identity + rest` as many times as each matrix needs.

    A matrix is held as a diagonal of ones and zeros, and the rest. An element of the
    diagonal that is near 1 then keeps the digits of its difference from 1, which
    squaring magnifies, and one that has decayed keeps its own. So a matrix loses little
    by being halved more often than its eigenvalues require.
    """
    ones = identity.diagonal()
    for done in range(int(whole_batch(squarings).max(initial=0))):
        near_one = (rest.diagonal(0, -2, -1).real + ones > 0.5).astype(np.float64)
        rest = rest + identity * (ones - near_one)[..., None]
        ones = near_one
        square = rest @ rest + (ones[..., None] + ones[..., None, :]) * rest
        rest = where(done < squarings, square, rest)
    return rest + identity * ones[..., None]


@on_common_device
def expm(A: ArrayLike) -> ndarray:
    """Give the exponential of square matrices.

    Each matrix is scaled by its own norm, so a large one costs the others of its batch
    no accuracy. A matrix with an infinity or a NaN gives NaNs, unless it has one row.

    Examples:
        >>> cx.linalg.expm([[0, 3], [0, 0]]).tolist()
        [[1.0, 3.0], [0.0, 1.0]]
    """
    x = asarray(A)
    if x.size == 1 and x.ndim < 2:
        x = x.reshape(1, 1)
    (x,) = least_promoted("expm", as_inexact(squares(x, "expm")))
    result = doubled(x)
    if x.size == 0 or x.shape[-1] == 1:
        result = ufuncs.exp(result)
    else:
        identity = eye(x.shape[-1])
        _, exponents = ufuncs.frexp(matrix_norm(result, ord=1, keepdims=True))
        halvings = ufuncs.maximum(exponents - _REACH, 0)
        small = result * ufuncs.ldexp(np.float64(1), -halvings)
        result = _squared(_small_expm1(small, identity), halvings, identity)
    return result.astype(x.dtype, copy=False)
