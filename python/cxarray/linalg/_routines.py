"""The primitives of linear algebra. Nothing else calls `_core.linalg`.

Each takes arrays by position and settings by keyword. The arrays are matrices of one
dtype (float32, float64, complex64 or complex128) whose shapes have been checked, after
batch axes that broadcast. They may be empty. Each returns an array or a tuple of them,
never a scalar. One that can fail evaluates at the call, and raises there.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numpy.linalg import LinAlgError

from cxarray import _core
from cxarray._conventions import warn
from cxarray._core import ndarray
from cxarray._matrices import eye

# As in cxarray/ops/routines.h.
_VECTORS, _COMPLETE, _LOWER, _UNIT_DIAGONAL, _TRANSPOSED = 1, 2, 4, 8, 16
_NOT_FINITE = -1

_FAILURES = {
    "solve": "Singular matrix",
    "inv": "Singular matrix",
    "cholesky": "Matrix is not positive definite",
    "solve_triangular": "singular matrix: its diagonal has a zero",
    "eigh": "Eigenvalues did not converge",
    "eig": "Eigenvalues did not converge",
    "svd": "SVD did not converge",
    "lstsq": "SVD did not converge in Linear Least Squares",
    "schur": "Schur form not found",
    "reorder_schur": "Eigenvalues could not be separated for reordering",
}


_Routine = TypeVar("_Routine", bound=Callable[..., Any])


def _traceable(routine: _Routine) -> _Routine:
    """Have `grad` and `vmap` use the routine's rules, and not look inside."""

    @functools.wraps(routine)
    def call(*arrays: ndarray, **settings: Any) -> Any:
        if not _core.is_traced(*arrays):
            return routine(*arrays, **settings)
        from cxarray.linalg import _derivatives

        return _derivatives.call(routine, arrays, settings)

    return cast("_Routine", call)


def _first_failure(status: ndarray) -> tuple[int, str] | None:
    """Give the first status that is not zero, and words that say where it is."""
    if not (status.item() if status.size == 1 else status.any()):
        return None
    statuses = np.array(status)
    index = tuple(np.argwhere(statuses)[0].tolist())
    return int(statuses[index]), f" (at index {index} of the batch)" if index else ""


def _computed(routine: str, operands: list[ndarray], options: int = 0) -> list[ndarray]:
    """Run a routine now, so that no result keeps the bytes of the others alive."""
    results = _core.linalg(routine, operands, options)
    _core.eval(*results)
    return results


def _checked(routine: str, operands: list[ndarray], options: int = 0) -> list[ndarray]:
    """Give a routine's results before its status, or raise LinAlgError."""
    *results, status = _computed(routine, operands, options)
    if failure := _first_failure(status):
        code, place = failure
        hint = " Array must not contain infs or NaNs." if code == _NOT_FINITE else ""
        raise LinAlgError(f"{routine}: {_FAILURES[routine]}{place}.{hint}")
    return results


def _filled(x: ndarray, value: ndarray | int) -> ndarray:
    """Give another value to a result for empty matrices, which the core makes zero."""
    return _core.full(x.shape, value, x.dtype, device=x.device)


def _identities(x: ndarray) -> ndarray:
    rows, columns = x.shape[-2:]
    return _filled(x, eye(rows, columns, dtype=x.dtype, device=x.device))


@_traceable
def solve(a: ndarray, b: ndarray) -> ndarray:
    """Solve `a @ x = b`."""
    return _checked("solve", [a, b])[0]


@_traceable
def solve_or_nan(a: ndarray, b: ndarray) -> ndarray:
    """Solve lazily, with NaNs for a singular matrix."""
    x, status = _core.linalg("solve", [a, b])
    return _core.where(status[..., None, None] == 0, x, np.nan)


@_traceable
def inv(a: ndarray) -> ndarray:
    """Invert."""
    return _checked("inv", [a])[0]


@_traceable
def det(a: ndarray) -> ndarray:
    """Give the determinant, lazily."""
    (value,) = _core.linalg("det", [a])
    return value if a.size else _filled(value, 1)


@_traceable
def slogdet(a: ndarray) -> tuple[ndarray, ndarray]:
    """Give the determinant's sign and the logarithm of its magnitude, lazily."""
    sign, logarithm = _core.linalg("slogdet", [a])
    return sign if a.size else _filled(sign, 1), logarithm


@_traceable
def cholesky(a: ndarray) -> ndarray:
    """Give the lower factor, from the lower triangle."""
    return _checked("cholesky", [a])[0]


@_traceable
def lu_factor(a: ndarray) -> tuple[ndarray, ndarray]:
    """Give L and U in one matrix, and the int32 row swaps. A zero pivot only warns."""
    factors, swaps, status = _computed("lu_factor", [a])
    if failure := _first_failure(status):
        number, place = failure
        warn(
            f"lu_factor: Diagonal number {number} is exactly zero{place}. Singular "
            "matrix."
        )
    return factors, swaps


@_traceable
def lu_solve(
    factors: ndarray, swaps: ndarray, b: ndarray, *, transposed: bool
) -> ndarray:
    """Solve with the results of `lu_factor`, for its matrix or for the transpose."""
    options = _TRANSPOSED * transposed
    x, status = _computed("lu_solve", [factors, b, swaps[..., None]], options)
    if failure := _first_failure(status):
        number, place = failure
        raise ValueError(
            f"lu_solve: pivot {number - 1}{place} is not one of the {b.shape[-2]} "
            "rows. Pass the pivots as lu_factor gave them."
        )
    return x


@_traceable
def solve_triangular(
    a: ndarray, b: ndarray, *, lower: bool, unit_diagonal: bool
) -> ndarray:
    """Solve `a @ x = b`, reading one triangle of `a`."""
    options = _LOWER * lower | _UNIT_DIAGONAL * unit_diagonal
    return _checked("solve_triangular", [a, b], options)[0]


@_traceable
def qr(a: ndarray, *, complete: bool) -> tuple[ndarray, ndarray]:
    """Give Q and R."""
    r, q = _computed("qr", [a], _VECTORS | _COMPLETE * complete)
    return q if a.size else _identities(q), r


@_traceable
def qr_triangle(a: ndarray) -> ndarray:
    """Give the R of the reduced form alone."""
    return _computed("qr", [a])[0]


@_traceable
def householder(a: ndarray) -> tuple[ndarray, ndarray]:
    """Give R with the reflectors below it, and the factor of each reflector."""
    reflectors, factors = _computed("householder", [a])
    return reflectors, factors


@_traceable
def eigh(a: ndarray, *, vectors: bool) -> tuple[ndarray, ...]:
    """Give `(values,)` or `(values, vectors)`, from the lower triangle."""
    return tuple(_checked("eigh", [a], _VECTORS * vectors))


@_traceable
def eig(a: ndarray, *, vectors: bool) -> tuple[ndarray, ...]:
    """Give `(values,)` or `(values, vectors)`, which are complex."""
    return tuple(_checked("eig", [a], _VECTORS * vectors))


@_traceable
def svd(a: ndarray, *, complete: bool) -> tuple[ndarray, ndarray, ndarray]:
    """Give U, the singular values and Vh."""
    values, u, vh = _checked("svd", [a], _VECTORS | _COMPLETE * complete)
    return (u, values, vh) if a.size else (_identities(u), values, _identities(vh))


@_traceable
def svdvals(a: ndarray) -> ndarray:
    """Give the singular values alone."""
    return _checked("svd", [a])[0]


@_traceable
def pseudo_inverse(
    a: ndarray, value: ndarray, kept: ndarray, *, hermitian: bool
) -> ndarray:
    """Give `value`, which inverts the `kept` singular values, as a function of `a`.

    It has a derivative even where equal singular values leave their vectors none.
    """
    return value.copy("K")


@_traceable
def lstsq(a: ndarray, b: ndarray, *, cutoff: float) -> tuple[ndarray, ...]:
    """Give x, the squared residuals, the int32 rank and the singular values.

    Neither array is empty. The residuals mean nothing unless `a` has full column rank.
    """
    cutoffs = _core.broadcast_to(_core.asarray(cutoff, np.float64), (a.shape[-2], 1))
    return tuple(_checked("lstsq", [a, b, cutoffs]))


@_traceable
def schur(a: ndarray) -> tuple[ndarray, ...]:
    """Give T, Z and the complex eigenvalues in the order of T's diagonal."""
    return tuple(_checked("schur", [a]))


@_traceable
def reorder_schur(t: ndarray, z: ndarray, chosen: ndarray) -> tuple[ndarray, ...]:
    """Give T and Z with the eigenvalues of a mask first, and how many those are."""
    flags = chosen.astype(np.int32)[..., None]
    return tuple(_checked("reorder_schur", [t, z, flags]))
