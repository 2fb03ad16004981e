"""Triangular factorisations, and solving with their factors."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cxarray._conventions import on_common_device
from cxarray._core import asarray, ndarray, where
from cxarray.linalg import _routines
from cxarray.linalg._operands import (
    columns,
    conjugated,
    least_promoted,
    matrices,
    promoted,
    require_finite,
    squares,
)

_PLAIN, _TRANSPOSE, _ADJOINT = range(3)
_FORMS: dict[object, int] = {"N": _PLAIN, "T": _TRANSPOSE, "C": _ADJOINT}


class QRResult(NamedTuple):
    Q: ndarray
    R: ndarray


def cholesky(a: ArrayLike, /, *, upper: bool = False) -> ndarray:
    """Factor Hermitian positive definite matrices as `L @ L.conj().mT`.

    Args:
        a: The matrices. Only the triangle that the result fills is read.
        upper: Whether to give `L.conj().mT` instead.

    Raises:
        LinAlgError: If a matrix is not positive definite.

    Examples:
        >>> cx.linalg.cholesky([[4, 2], [2, 10]]).tolist()
        [[2.0, 0.0], [1.0, 3.0]]
    """
    (x,) = promoted("cholesky", squares(a, "cholesky"))
    return _routines.cholesky(x.mT).mT.copy() if upper else _routines.cholesky(x)


def qr(a: ArrayLike, mode: str = "reduced") -> Any:
    """Factor matrices as `Q @ R`: orthonormal columns times an upper triangle.

    Args:
        a: Matrices of m rows and n columns.
        mode: "reduced" gives Q `min(m, n)` columns, and "complete" makes it square. "r"
            gives R alone. "raw" gives LAPACK's reflectors, transposed, and factors.

    Examples:
        >>> cx.linalg.qr([[3], [4]]).R
        array([[-5.]])
    """
    if mode not in ("reduced", "complete", "r", "raw"):
        raise ValueError(
            f"qr: Unrecognized mode {mode!r}. Use 'reduced', 'complete', 'r' or 'raw'."
        )
    (x,) = promoted("qr", matrices(a, "qr"))
    if mode == "r":
        return _routines.qr_triangle(x)
    if mode == "raw":
        reflectors, factors = _routines.householder(x)
        return reflectors.mT, factors
    return QRResult(*_routines.qr(x, complete=mode == "complete"))


def lu_factor(
    a: ArrayLike, overwrite_a: bool = False, check_finite: bool = True
) -> tuple[ndarray, ndarray]:
    """Factor matrices for `lu_solve`, with partial pivoting.

    A singular matrix gives a RuntimeWarning.

    Args:
        a: The matrices, which need not be square.
        overwrite_a: Ignored. No input is ever overwritten.
        check_finite: Whether an infinity or a NaN raises ValueError.

    Returns:
        `lu`, which has U in its upper triangle and L, less its diagonal of ones, below
        that, and `piv`. Row `i` was swapped with row `piv[i]`.

    Examples:
        >>> lu, piv = cx.linalg.lu_factor([[1, 3], [2, 4]])
        >>> lu.tolist(), piv.tolist()
        ([[2.0, 4.0], [0.5, 1.0]], [1, 1])
    """
    (x,) = least_promoted("lu_factor", matrices(a, "lu_factor", ValueError))
    if check_finite:
        require_finite("lu_factor", x)
    return _routines.lu_factor(x)


def _form(trans: object, caller: str) -> int:
    """Read `trans`, which is a number or a letter."""
    form = _FORMS.get(trans, trans)
    if form not in _FORMS.values():
        raise ValueError(
            f"{caller}: trans must be 0, 1 or 2, or 'N', 'T' or 'C', not {trans!r}."
        )
    return int(form)  # type: ignore[call-overload,no-any-return]


def _swaps(piv: ArrayLike, rows: int) -> ndarray:
    """Convert pivots to int32, such that those out of range stay so."""
    swaps = asarray(piv)
    if swaps.shape[-1:] != (rows,) or (swaps.size and swaps.dtype.kind not in "iu"):
        raise ValueError(
            f"lu_solve: piv must have {rows} integers for each matrix, but is "
            f"{swaps.dtype} of shape {swaps.shape}."
        )
    if swaps.dtype == np.int32:
        return swaps
    return where((swaps >= 0) & (swaps < rows), swaps.astype(np.int32), -1)


def lu_solve(
    lu_and_piv: tuple[ArrayLike, ArrayLike],
    b: ArrayLike,
    trans: int | str = 0,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> ndarray:
    """Solve `a @ x = b`, given `lu_factor(a)`.

    Args:
        lu_and_piv: What `lu_factor` returned.
        b: One vector, or matrices.
        trans: 1 solves for the transpose of `a`, and 2 for its conjugate transpose.
        overwrite_b: Ignored.
        check_finite: Whether an infinity or a NaN in `b` raises ValueError.

    Examples:
        >>> cx.linalg.lu_solve(cx.linalg.lu_factor([[1, 3], [2, 4]]), [7, 10])
        array([1., 2.])
    """
    lu, piv = lu_and_piv
    return _lu_solve(lu, piv, b, _form(trans, "lu_solve"), check_finite)


@on_common_device
def _lu_solve(
    lu: ArrayLike, piv: ArrayLike, b: ArrayLike, form: int, check_finite: bool
) -> ndarray:
    factors = squares(lu, "lu_solve", ValueError)
    factors, y = least_promoted("lu_solve", factors, asarray(b))
    sides, swaps = columns(factors, y, "lu_solve"), _swaps(piv, factors.shape[-1])
    if check_finite:
        require_finite("lu_solve", y)
    if form == _ADJOINT:
        sides = conjugated(sides)
    x = _routines.lu_solve(factors, swaps, sides, transposed=form != _PLAIN)
    if form == _ADJOINT:
        x = conjugated(x)
    return x[..., 0] if y.ndim == 1 else x


@on_common_device
def solve_triangular(
    a: ArrayLike,
    b: ArrayLike,
    trans: int | str = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> ndarray:
    """Solve `a @ x = b` for triangular matrices.

    Args:
        a: Square matrices, of which one triangle is used.
        b: One vector, or matrices.
        trans: 1 or "T" solves for the transpose of `a`, and 2 or "C" for its conjugate
            transpose.
        lower: Whether to use the lower triangle.
        unit_diagonal: Whether to take the diagonal as ones.
        overwrite_b: Ignored.
        check_finite: Whether an infinity or a NaN raises ValueError.

    Raises:
        LinAlgError: If a diagonal has a zero.

    Examples:
        >>> cx.linalg.solve_triangular([[2, 1], [0, 4]], [4, 8])
        array([1., 2.])
    """
    caller = "solve_triangular"
    form = _form(trans, caller)
    triangle, y = least_promoted(caller, squares(a, caller, ValueError), asarray(b))
    sides = columns(triangle, y, caller)
    if check_finite:
        require_finite(caller, triangle, y)
    if form != _PLAIN:
        triangle = (conjugated(triangle) if form == _ADJOINT else triangle).mT
        lower = not lower
    x = _routines.solve_triangular(
        triangle, sides, lower=bool(lower), unit_diagonal=bool(unit_diagonal)
    )
    return x[..., 0] if y.ndim == 1 else x
