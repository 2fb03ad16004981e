"""Eigenvalues, eigenvectors and the Schur form."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cxarray._conventions import on_common_device
from cxarray._core import asarray, ndarray
from cxarray._type_checks import as_inexact
from cxarray.linalg import _routines
from cxarray.linalg._operands import (
    conjugated,
    doubled,
    least_promoted,
    promoted,
    require_finite,
    squares,
)

_REGIONS: dict[str, Callable[[ndarray], ndarray]] = {
    "lhp": lambda values: values.real < 0,
    "rhp": lambda values: values.real >= 0,
    "iuc": lambda values: abs(values) <= 1,
    "ouc": lambda values: abs(values) > 1,
}


class EigResult(NamedTuple):
    eigenvalues: ndarray
    eigenvectors: ndarray


class EighResult(NamedTuple):
    eigenvalues: ndarray
    eigenvectors: ndarray


def eig(a: ArrayLike) -> EigResult:
    """Give the eigenvalues of square matrices, and right eigenvectors as unit columns.

    Both are always complex, and come in no particular order.

    Raises:
        LinAlgError: If a matrix is not finite, or the iteration does not converge.

    Examples:
        >>> cx.linalg.eig([[0, -1], [1, 0]]).eigenvalues
        array([0.+1.j, 0.-1.j])
    """
    (x,) = promoted("eig", squares(a, "eig"))
    return EigResult(*_routines.eig(x, vectors=True))


def eigvals(a: ArrayLike) -> ndarray:
    """Give the eigenvalues of `eig` alone.

    Examples:
        >>> cx.linalg.eigvals([[2, 1], [0, 3]])
        array([2.+0.j, 3.+0.j])
    """
    (x,) = promoted("eigvals", squares(a, "eigvals"))
    return _routines.eig(x, vectors=False)[0]


def _lower_triangle(a: ArrayLike, triangle: str, caller: str) -> ndarray:
    """Read Hermitian matrices, such that the lower triangle is the one to use."""
    if triangle not in ("L", "U", "l", "u"):
        raise ValueError(
            f"{caller}: UPLO argument must be 'L' or 'U', not {triangle!r}."
        )
    (x,) = promoted(caller, squares(a, caller))
    return x if triangle in "Ll" else conjugated(x).mT


def eigh(a: ArrayLike, UPLO: str = "L") -> EighResult:
    """Give the ascending eigenvalues of Hermitian matrices, and column eigenvectors.

    Args:
        a: The matrices. The imaginary part of the diagonal is ignored.
        UPLO: Whether to read the lower triangle, "L", or the upper, "U".

    Raises:
        LinAlgError: If the iteration does not converge.

    Examples:
        >>> cx.linalg.eigh([[0, -1j], [1j, 0]]).eigenvalues
        array([-1.,  1.])
    """
    return EighResult(*_routines.eigh(_lower_triangle(a, UPLO, "eigh"), vectors=True))


def eigvalsh(a: ArrayLike, UPLO: str = "L") -> ndarray:
    """Give the eigenvalues of `eigh` alone.

    Examples:
        >>> cx.linalg.eigvalsh([[2, 1], [1, 2]])
        array([1., 3.])
    """
    return _routines.eigh(_lower_triangle(a, UPLO, "eigvalsh"), vectors=False)[0]


def _takes_two_arguments(function: Callable[..., object]) -> bool:
    import inspect

    try:
        inspect.signature(function).bind(0.0, 0.0)
    except (TypeError, ValueError):
        return False
    return True


def _chosen(values: ndarray, sort: Any, is_real: bool) -> ndarray:
    """Tell which eigenvalues `sort` selects."""
    if not callable(sort):
        return _REGIONS[sort](values)
    numbers = values.reshape(-1).tolist()
    if not is_real:
        choices = [sort(z) for z in numbers]
    elif _takes_two_arguments(sort):
        choices = [sort(z.real, z.imag) for z in numbers]
    else:
        choices = [sort(z.real) for z in numbers]
    return asarray(list(map(bool, choices)), np.bool_).reshape(values.shape)


@on_common_device
def schur(
    a: ArrayLike,
    output: str = "real",
    lwork: int | None = None,
    overwrite_a: bool = False,
    sort: str | Callable[..., object] | None = None,
    check_finite: bool = True,
) -> tuple[Any, ...]:
    """Factor square matrices as `Z @ T @ Z.conj().mT`, with Z unitary and T triangular.

    Args:
        a: The matrices.
        output: "real" keeps real matrices real, so T has a block of two rows on its
            diagonal for each complex pair of eigenvalues. "complex" has no blocks.
        lwork: Ignored. The workspace has the size that LAPACK asks for.
        overwrite_a: Ignored.
        sort: Which eigenvalues to put first: "lhp" or "rhp" (real part below zero, or
            not), "iuc" or "ouc" (magnitude up to 1, or over), or a function of one. For
            a real T the function gets the real part and, if it takes a second argument,
            the imaginary part, and either of a pair selects both.
        check_finite: Whether an infinity or a NaN raises ValueError, not LinAlgError.

    Returns:
        T and Z, and with `sort` the number of eigenvalues selected.

    Examples:
        >>> t, z, count = cx.linalg.schur([[1, 0], [0, -2]], sort="lhp")
        >>> t.diagonal(), count
        (array([-2.,  1.]), 1)
    """
    if output not in ("real", "complex", "r", "c"):
        raise ValueError(f"schur: output must be 'real' or 'complex', not {output!r}.")
    if not (sort is None or callable(sort) or sort in tuple(_REGIONS)):
        raise ValueError(
            f"schur: sort must be None, a callable or one of {tuple(_REGIONS)}, not "
            f"{sort!r}."
        )
    x = squares(a, "schur", ValueError)
    (x,) = least_promoted("schur", x if x.dtype == np.bool_ else as_inexact(x))
    if output in ("complex", "c"):
        x = x.astype(np.promote_types(x.dtype, np.complex64), copy=False)
    if check_finite:
        require_finite("schur", x)
    if sort is None:
        return _routines.schur(x)[:2]
    t, z, values = _routines.schur(doubled(x))
    chosen = _chosen(values, sort, x.dtype.kind == "f")
    t, z, count = _routines.reorder_schur(t, z, chosen)
    t, z = (factor.astype(x.dtype, copy=False) for factor in (t, z))
    return t, z, count.astype(np.int64) if count.ndim else int(count)
