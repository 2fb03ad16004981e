"""Reading the arguments of linear algebra: their dtypes, shapes and values."""

from typing import Any

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import ArrayLike

from cxarray import _ufuncs as ufuncs
from cxarray._core import asarray, ndarray, whole_batch
from cxarray._dtypes import compute_dtype


def matrices(
    a: ArrayLike, caller: str, error: type[Exception] = LinAlgError
) -> ndarray:
    """Read a batch of matrices. NumPy raises LinAlgError, and SciPy ValueError."""
    x = asarray(a)
    if x.ndim < 2:
        raise error(
            f"{caller}: {x.ndim}-dimensional array given. Array must be at least "
            "two-dimensional."
        )
    return x


def squares(a: ArrayLike, caller: str, error: type[Exception] = LinAlgError) -> ndarray:
    """Read a batch of square matrices."""
    x = matrices(a, caller, error)
    if x.shape[-2] != x.shape[-1]:
        raise error(
            f"{caller}: Last 2 dimensions of the array must be square, but its shape "
            f"is {x.shape}."
        )
    return x


def columns(a: ndarray, b: ndarray, caller: str) -> ndarray:
    """View right-hand sides as matrices. Only an array of one axis is a vector."""
    sides = b[:, None] if b.ndim == 1 else b
    if sides.ndim == 0 or sides.shape[-2] != a.shape[-2]:
        raise ValueError(
            f"{caller}: shapes {a.shape} and {b.shape} do not fit. b must be a vector "
            f"of {a.shape[-2]} elements, or matrices of as many rows. For a batch of "
            "vectors, pass b[..., None]."
        )
    return sides


def _converted(arrays: tuple[ndarray, ...], dtypes: list[Any]) -> list[ndarray]:
    dtype = dtypes[0] if len(dtypes) == 1 else np.result_type(*dtypes)
    return [x.astype(dtype, copy=False) for x in arrays]


def _numpy_dtype(dtype: np.dtype[Any], caller: str) -> Any:
    if dtype == np.float16:
        raise TypeError(
            f"{caller}: array type float16 is unsupported in linalg. Convert it with "
            ".astype(cx.float32)."
        )
    if issubclass(dtype.type, np.inexact) and dtype.char in "fdFD":
        return dtype
    return np.promote_types(compute_dtype(dtype, caller), np.float64)


def promoted(caller: str, *arrays: ndarray) -> list[ndarray]:
    """Convert to the dtype of NumPy's results: double, unless all are single."""
    return _converted(arrays, [_numpy_dtype(x.dtype, caller) for x in arrays])


def least_promoted(caller: str, *arrays: ndarray) -> list[ndarray]:
    """Convert to the dtype of SciPy's results: the least that LAPACK has for all."""
    dtypes = [compute_dtype(x.dtype, caller) for x in arrays]
    return _converted(arrays, [*dtypes, np.float32])


def doubled(x: ndarray) -> ndarray:
    """Convert to double precision, so that a result of several steps rounds once."""
    return x.astype(np.promote_types(x.dtype, np.float64), copy=False)


def conjugated(x: ndarray) -> ndarray:
    """Conjugate, but without a copy of real numbers."""
    return x.conj() if x.dtype.kind == "c" else x


def require_finite(caller: str, *arrays: ndarray) -> None:
    """Raise ValueError for an infinity or a NaN, as SciPy's `check_finite` does."""
    if not all(whole_batch(ufuncs.isfinite(x)).all() for x in arrays):
        raise ValueError(f"{caller}: array must not contain infs or NaNs.")
