"""What the formulas share: their operands, their results and their arithmetic."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cxarray import _core
from cxarray._conventions import Out, out_dtype
from cxarray._core import asarray, ndarray
from cxarray._dtypes import compute_dtype, kind_of
from cxarray._errstate import errstate
from cxarray._transforms.primitive import Elementwise


def quietly() -> errstate:
    """Hide from `errstate` the overflows and NaNs of the branches not taken."""
    return errstate(all="ignore")


def loop_dtype(dtype: np.dtype[Any], caller: str, real: bool = False) -> np.dtype[Any]:
    """Give the dtype of SciPy's loop: single precision only for single precision."""
    is_complex = compute_dtype(dtype, caller).kind == "c"
    if is_complex and real:
        raise TypeError(
            f"{caller}: the argument must be real, not {dtype}. Pass its .real if the "
            "imaginary part is zero."
        )
    if dtype in (np.float32, np.complex64):
        return dtype
    return np.dtype(np.complex128 if is_complex else np.float64)


def as_operand(x: ArrayLike, caller: str, real: bool = False) -> ndarray:
    """Convert an argument to the dtype that it computes in."""
    values = asarray(x)
    return values.astype(loop_dtype(values.dtype, caller, real), copy=False)


def apply(
    function: Callable[[ndarray], ndarray], x: ndarray, out: Out, caller: str
) -> ndarray:
    """Give the result of a function as a ufunc would."""
    if isinstance(out, tuple) and len(out) == 1:
        (out,) = out
    with quietly():
        result = function(x)
    if out is None:
        return _core.to_scalar(result)
    out_dtype(out, caller)
    stored: ndarray = _core.store(out, result, caller=caller)
    return stored


def with_slope(
    slope: Callable[[ndarray, ndarray], ndarray],
) -> Callable[[Callable[[ndarray], ndarray]], Callable[[ndarray], ndarray]]:
    """Give a formula its derivative, a function of its operand and its result."""
    return lambda function: Elementwise(function, quietly()(slope)).of


def is_complex(x: ndarray) -> bool:
    """Tell whether an array is complex."""
    return kind_of(x.dtype) == "c"


def precision_of(x: ndarray) -> int:
    """Give the bytes in a real number of `x`, by which the generated tables go."""
    return x.itemsize // 2 if is_complex(x) else x.itemsize


def largest(x: ndarray) -> float:
    """Give the largest finite number of a dtype, less what double-single rounds up."""
    return float(np.finfo(x.dtype).max) * (1 - 2.0**-20)


def make_complex(real: ndarray, imag: ndarray) -> ndarray:
    """Join two parts, with none of the NaNs that `real + 1j * imag` can make."""
    return _core.apply_row("make_complex", real, imag)


def cis(angle: ndarray) -> ndarray:
    """Give `exp(1j * angle)`."""
    return _core.apply_row("cis", angle)


def multiply_add(a: ndarray, b: ndarray | float, c: ndarray | float) -> ndarray:
    """Give `a * b + c` as one operation. The arrays have one dtype."""
    rest: list[Any] = [x if isinstance(x, ndarray) else a.dtype.type(x) for x in (b, c)]
    return _core.apply_row("multiply_add", a, *rest)


def exact_product(a: ndarray, b: ndarray) -> tuple[ndarray, ndarray]:
    """Give `a * b`, and what its rounding left out."""
    product = a * b
    return product, _core.apply_row("fma", a, b, -product)


def horner(coefficients: Sequence[float], x: ndarray) -> ndarray:
    """Evaluate a polynomial of degree one or more, lowest power first."""
    *rest, second, highest = coefficients
    total = multiply_add(x, highest, second)
    for coefficient in reversed(rest):
        total = multiply_add(total, x, coefficient)
    return total


def polynomial(table: Mapping[int, Sequence[float]], x: ndarray) -> ndarray:
    """Evaluate the generated polynomial that suits the precision of `x`."""
    return horner(table[precision_of(x)], x)
