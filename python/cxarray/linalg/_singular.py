"""The singular value decomposition, and the rank and pseudo-inverse that it gives."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cxarray._conventions import MISSING, as_constant, on_common_device
from cxarray._core import asarray, ndarray, to_scalar, where
from cxarray._selection import take_along_axis
from cxarray._sorting import argsort, sort
from cxarray.linalg import _routines
from cxarray.linalg._operands import conjugated, doubled, matrices, promoted, squares

_DEFAULT_RCOND = 1e-15


class SVDResult(NamedTuple):
    U: ndarray
    S: ndarray
    Vh: ndarray


def _operand(a: ArrayLike, hermitian: bool, caller: str) -> ndarray:
    return promoted(caller, (squares if hermitian else matrices)(a, caller))[0]


def _values(x: ndarray, hermitian: bool) -> ndarray:
    if not hermitian:
        return _routines.svdvals(x)
    return sort(abs(_routines.eigh(x, vectors=False)[0]))[..., ::-1]


def _decomposed(x: ndarray, complete: bool, hermitian: bool) -> SVDResult:
    if not hermitian:
        return SVDResult(*_routines.svd(x, complete=complete))
    values, vectors = _routines.eigh(x, vectors=True)
    order = argsort(abs(values))[..., ::-1]
    values = take_along_axis(values, order)
    u = take_along_axis(vectors, order[..., None, :])
    v = where(values[..., None, :] < 0, -u, u)
    return SVDResult(u, abs(values), conjugated(v).mT)


def svd(
    a: ArrayLike,
    full_matrices: bool = True,
    compute_uv: bool = True,
    hermitian: bool = False,
) -> Any:
    """Factor matrices as `U @ diag(S) @ Vh`, with the singular values S descending.

    Args:
        a: Matrices of m rows and n columns.
        full_matrices: Whether U and Vh are square. If not, U has `min(m, n)` columns
            and Vh as many rows.
        compute_uv: If false, the result is S alone.
        hermitian: Whether to take the matrices as Hermitian, which is faster.

    Raises:
        LinAlgError: If a matrix has a NaN, or the iteration does not converge.

    Examples:
        >>> u, s, vh = cx.linalg.svd([[0, 2, 0], [3, 0, 0]])
        >>> u.shape, s.tolist(), vh.shape
        ((2, 2), [3.0, 2.0], (3, 3))
    """
    x = _operand(a, hermitian, "svd")
    if not compute_uv:
        return _values(x, hermitian)
    return _decomposed(x, bool(full_matrices), hermitian)


def svdvals(x: ArrayLike, /) -> ndarray:
    """Give the singular values of matrices, in descending order.

    Examples:
        >>> cx.linalg.svdvals([[0, 2j], [3, 0]])
        array([3., 2.])
    """
    return _routines.svdvals(_operand(x, False, "svdvals"))


def _fraction_of_largest(values: ndarray, fraction: ArrayLike) -> ndarray:
    return asarray(fraction)[..., None] * values.max(-1, keepdims=True, initial=0)


def _rounding_level(x: ndarray) -> Any:
    """Give the singular value, over the largest, that rounding alone can cause."""
    return max(x.shape[-2:]) * np.finfo(x.dtype).eps


@on_common_device
def matrix_rank(
    A: ArrayLike,
    tol: ArrayLike | None = None,
    hermitian: bool = False,
    *,
    rtol: ArrayLike | None = None,
) -> Any:
    """Count the singular values above a threshold.

    Args:
        A: Matrices, or one vector.
        tol: The threshold, for all the matrices or for each.
        hermitian: Whether to take the matrices as Hermitian, which is faster.
        rtol: The threshold as a fraction of the largest singular value. The default is
            the dtype's epsilon times the longer side.

    Examples:
        >>> cx.linalg.matrix_rank([[1, 2], [2, 4]])
        1
    """
    if tol is not None and rtol is not None:
        raise ValueError("matrix_rank: `tol` and `rtol` can't be both set.")
    x = asarray(A)
    if x.ndim < 2:
        return int(x.any())
    x = _operand(x, hermitian, "matrix_rank")
    values = _values(x, hermitian)
    if tol is not None:
        threshold = asarray(tol)[..., None]
    else:
        fraction = _rounding_level(x) if rtol is None else rtol
        threshold = _fraction_of_largest(values, fraction)
    return to_scalar((values > threshold).sum(-1))


@on_common_device
def pinv(
    a: ArrayLike,
    rcond: ArrayLike | None = None,
    hermitian: bool = False,
    *,
    rtol: ArrayLike | None = MISSING,
) -> ndarray:
    """Give the Moore-Penrose pseudo-inverse of matrices.

    Args:
        a: The matrices.
        rcond: Singular values up to this fraction of the largest count as zero. It may
            differ for each matrix. The default is 1e-15.
        hermitian: Whether to take the matrices as Hermitian, which is faster.
        rtol: As `rcond`, but None is the dtype's epsilon times the longer side.

    Examples:
        >>> cx.linalg.pinv([[2, 0, 0]]).tolist()
        [[0.5], [0.0], [0.0]]
    """
    if rcond is not None and rtol is not MISSING:
        raise ValueError("pinv: `rtol` and `rcond` can't be both set.")
    x = _operand(a, hermitian, "pinv")
    if rcond is None:
        rcond = _DEFAULT_RCOND if rtol is MISSING else rtol
    wide = doubled(x)
    u, values, vh = _decomposed(as_constant(wide), False, hermitian)
    fraction = _rounding_level(x) if rcond is None else rcond
    dropped = ~(values > _fraction_of_largest(values, fraction))
    inverses = where(dropped, 0, 1 / where(dropped, 1, values))
    adjoint = (u * inverses[..., None, :]) @ vh
    result = _routines.pseudo_inverse(
        wide, conjugated(adjoint).mT, ~dropped, hermitian=hermitian
    )
    return result.astype(x.dtype, order="C")
