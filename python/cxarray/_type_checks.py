"""Questions about the kind of an array, or of each of its numbers."""

from collections.abc import Container, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cxarray import _core
from cxarray import _ufuncs as ufuncs
from cxarray._conventions import Out, acyclic, any_in_batch, on_common_device
from cxarray._core import asarray, ndarray
from cxarray._dtypes import finfo, kind_of, part_dtype
from cxarray._manipulation import broadcast_shapes
from cxarray._protocols import run_in_numpy

__all__ = [
    "array_equiv",
    "common_type",
    "fix",
    "iscomplex",
    "iscomplexobj",
    "isneginf",
    "isposinf",
    "isreal",
    "isrealobj",
    "isscalar",
    "min_scalar_type",
    "mintypecode",
    "real_if_close",
]


def host_value(x: Any) -> Any:
    """Read an array into NumPy, as a scalar if it has no axes. Leave anything else."""
    return np.array(x)[()] if isinstance(x, ndarray) else x


def as_inexact(x: ArrayLike) -> ndarray:
    """Convert to an array, and bools or integers to float64."""
    values = asarray(x)
    return values if kind_of(values.dtype) in "fc" else values.astype(np.float64)


def _without_values(x: Any) -> Any:
    """Stand an empty NumPy array in for an array of which only the dtype matters."""
    return np.empty(0, x.dtype) if isinstance(x, ndarray) else acyclic(x)


def isscalar(element: object) -> bool:
    """Tell whether it is a scalar of Python's, of NumPy's, or a lazy one.

    Examples:
        >>> cx.isscalar(cx.ones(3).sum()), cx.isscalar(cx.array(3.0))
        (True, False)
    """
    return isinstance(element, _core.scalar) or bool(np.isscalar(element))


def iscomplexobj(x: Any) -> bool:
    """Tell whether the dtype is complex, whatever the values.

    Examples:
        >>> cx.iscomplexobj([1, 2 + 0j])
        True
    """
    if isinstance(x, (list, tuple)):
        return any(map(iscomplexobj, x))
    dtype = getattr(x, "dtype", None)
    if isinstance(dtype, np.dtype):
        return kind_of(dtype) == "c"
    return bool(np.iscomplexobj(x))


def isrealobj(x: Any) -> bool:
    """Tell whether the dtype is not complex, whatever the values.

    Examples:
        >>> cx.isrealobj([1, 2 + 0j])
        False
    """
    return not iscomplexobj(x)


def iscomplex(x: ArrayLike) -> ndarray:
    """Tell which elements have an imaginary part other than zero.

    Examples:
        >>> cx.iscomplex([1 + 0j, 2j])
        array([False,  True])
    """
    return asarray(x).imag != 0


def isreal(x: ArrayLike) -> ndarray:
    """Tell which elements have an imaginary part of zero.

    Examples:
        >>> cx.isreal([1 + 0j, 2j])
        array([ True, False])
    """
    return asarray(x).imag == 0


def _is_signed_infinity(x: ArrayLike, negative: bool, out: Out, caller: str) -> ndarray:
    values = asarray(x)
    if kind_of(values.dtype) == "c":
        raise TypeError(
            f"{caller}: a {values.dtype} infinity has no sign. Test .real or .imag."
        )
    has_sign = values < 0 if negative else values > 0
    result: ndarray = ufuncs.logical_and(ufuncs.isinf(values), has_sign, out=out)
    return result


@on_common_device
def isneginf(x: ArrayLike, out: Out = None) -> ndarray:
    """Tell which real elements are negative infinity.

    Examples:
        >>> cx.isneginf([-cx.inf, -1, cx.inf])
        array([ True, False, False])
    """
    return _is_signed_infinity(x, True, out, "isneginf")


@on_common_device
def isposinf(x: ArrayLike, out: Out = None) -> ndarray:
    """Tell which real elements are positive infinity.

    Examples:
        >>> cx.isposinf([-cx.inf, 1, cx.inf])
        array([False, False,  True])
    """
    return _is_signed_infinity(x, False, out, "isposinf")


def fix(x: ArrayLike, out: Out = None) -> ndarray:
    """Round towards zero, as `trunc` does.

    Examples:
        >>> cx.fix([2.7, -2.7])
        array([ 2., -2.])
    """
    result: ndarray = ufuncs.trunc(x, out=out)
    return result


def real_if_close(a: ArrayLike, tol: float = 100) -> ndarray:
    """View the real parts if every imaginary part is negligible. It evaluates.

    Args:
        a: The values.
        tol: The bound, in units of the dtype's epsilon, or absolute if at most 1.

    Examples:
        >>> cx.real_if_close([2 + 1e-15j])
        array([2.])
    """
    x = asarray(a)
    if kind_of(x.dtype) != "c":
        return x
    bound = tol * float(finfo(part_dtype(x.dtype)).eps) if tol > 1 else tol
    return x if any_in_batch(~(abs(x.imag) < bound)) else x.real


@on_common_device
def array_equiv(a1: ArrayLike, a2: ArrayLike) -> bool:
    """Tell whether two arrays are equal once broadcast. It evaluates.

    Examples:
        >>> cx.array_equiv([1, 2], [[1, 2], [1, 2]])
        True
    """
    try:
        x, y = asarray(a1), asarray(a2)
        shape = broadcast_shapes(x.shape, y.shape)
    except TypeError:  # Strings, objects and long doubles can be equal too.
        return bool(run_in_numpy(np.array_equiv, a1, a2))
    except ValueError:  # They are not arrays, or do not broadcast.
        return False
    return 0 in shape or bool((x == y).all())


def common_type(*arrays: Any) -> type[np.inexact[Any]]:
    """Give the least inexact scalar type for all the arrays. Integers need float64.

    Examples:
        >>> cx.common_type(cx.arange(2), cx.zeros(2, cx.complex64))
        <class 'numpy.complex128'>
    """
    common: type[np.inexact[Any]] = np.common_type(*map(_without_values, arrays))
    return common


def min_scalar_type(a: ArrayLike, /) -> np.dtype[Any]:
    """Give the smallest dtype that holds a scalar's value, or an array's own dtype.

    Examples:
        >>> cx.min_scalar_type(cx.asarray([100, 200]).sum())
        dtype('uint16')
    """
    if isinstance(a, ndarray) and a.ndim:
        return a.dtype
    return np.min_scalar_type(host_value(acyclic(a)))


def mintypecode(
    typechars: Iterable[Any], typeset: Container[str] = "GDFgdf", default: str = "d"
) -> str:
    """Give the code of the least type that holds the given codes or arrays.

    Args:
        typechars: Characters as in `dtype.char`, or arrays.
        typeset: The codes that count.
        default: The result if none of them is given.

    Examples:
        >>> cx.mintypecode(["d", cx.zeros(2, cx.complex64)])
        'D'
    """
    return np.mintypecode(list(map(_without_values, typechars)), typeset, default)
