"""Discrete Fourier transforms."""

import operator
from collections.abc import Iterable, Sequence
from typing import Any, Literal, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from cxarray import _core
from cxarray._assembly import roll
from cxarray._conventions import (
    Integers,
    Out,
    as_extent,
    as_integers,
    deliver,
    normalize_axis,
    on_common_device,
)
from cxarray._core import asarray, ndarray
from cxarray._dtypes import as_dtype, compute_dtype, kind_of

__all__ = [
    "fft",
    "fft2",
    "fftfreq",
    "fftn",
    "fftshift",
    "hfft",
    "ifft",
    "ifft2",
    "ifftn",
    "ifftshift",
    "ihfft",
    "irfft",
    "irfft2",
    "irfftn",
    "rfft",
    "rfft2",
    "rfftfreq",
    "rfftn",
]


def __dir__() -> list[str]:
    return __all__


_Norm: TypeAlias = Literal["backward", "ortho", "forward"] | None
_Divisor: TypeAlias = Literal["one", "root_of_n", "n"]
_Form: TypeAlias = Literal["complex", "from_real", "to_real"]
_Lengths: TypeAlias = Sequence[SupportsIndex | None] | None
_AxisList: TypeAlias = Sequence[SupportsIndex] | None
_Step: TypeAlias = tuple[int, int]  # An axis, and the length of its transform.

_COMPLEX64: np.dtype[Any] = np.dtype(np.complex64)
_COMPLEX128: np.dtype[Any] = np.dtype(np.complex128)
_PARTS: dict[np.dtype[Any], type] = {_COMPLEX64: np.float32, _COMPLEX128: np.float64}


def _divisor(norm: _Norm, inverse: bool, caller: str) -> _Divisor:
    if norm is None or norm == "backward":
        return "n" if inverse else "one"
    if norm == "forward":
        return "one" if inverse else "n"
    if norm == "ortho":
        return "root_of_n"
    raise ValueError(
        f"{caller}: invalid norm {norm!r}. Pass 'backward', 'ortho' or 'forward'."
    )


def _operand(x: ndarray, form: _Form, caller: str) -> ndarray:
    """Cast to the real or complex dtype that a kernel of that form takes."""
    if form != "from_real" and x.dtype in _PARTS:
        return x
    own = compute_dtype(x.dtype, caller)
    dtype = _COMPLEX64 if own.char in "efF" else _COMPLEX128
    if form != "from_real":
        return x.astype(dtype, copy=False)
    if own.kind == "c":
        raise TypeError(
            f"{caller}: the input must be real, not {x.dtype}. Pass its .real, or use "
            "a complex transform."
        )
    return x.astype(_PARTS[dtype], copy=False)


def _step(x: ndarray, n: Any, axis: SupportsIndex, form: _Form, caller: str) -> _Step:
    index = normalize_axis(axis, x.ndim, caller)
    if n is not None:
        length = operator.index(n)
    elif form == "to_real":
        length = 2 * (x.shape[index] - 1)
    else:
        length = x.shape[index]
    if length < 1:
        raise ValueError(
            f"{caller}: invalid number of FFT data points ({length}) along axis "
            f"{index} of shape {x.shape}. Pass a length of at least 1."
        )
    return index, length


def _steps(
    x: ndarray, s: _Lengths, axes: _AxisList, form: _Form, caller: str
) -> list[_Step]:
    """Pair each axis with its length. Only the last has a form other than complex."""
    if s is None and axes is None and form == "complex" and x.size:
        return list(enumerate(x.shape))
    if axes is None:
        axes = range(-(x.ndim if s is None else len(s)), 0)
    if s is None:
        s = (None,) * len(as_integers(axes))
    elif len(s) != len(axes):
        raise ValueError(f"{caller}: s {s} and axes {axes} have different lengths.")
    if form != "complex" and len(axes) == 0:
        raise IndexError(f"{caller}: there must be at least one axis to transform.")
    steps = []
    for i, (n, axis) in enumerate(zip(s, axes, strict=True), start=1):
        if n is not None and operator.index(n) == -1:
            steps.append(_step(x, None, axis, "complex", caller))
        else:
            steps.append(_step(x, n, axis, "complex" if i < len(s) else form, caller))
    return steps


def _resized(x: ndarray, axis: int, extent: int) -> ndarray:
    """Crop the end of an axis, or pad it with zeros."""
    shape = list(x.shape)
    if extent == shape[axis]:
        return x
    if extent < shape[axis]:
        return x[(slice(None),) * axis + (slice(extent),)]
    shape[axis] = extent - shape[axis]
    zeros = _core.full(shape, 0, x.dtype, "C", device=x.device, caller="fft")
    return _core.concatenate((x, zeros), axis)


def _complex(
    x: ndarray, steps: Iterable[_Step], inverse: bool, divisor: _Divisor
) -> ndarray:
    """Take the steps in order, as many in each kernel as it can do."""
    axes: list[int] = []
    for axis, n in steps:
        extent = x.shape[axis]
        # Padding as late as possible spares the other axes the lines of zeros.
        if axes and (n > extent or axis in axes):
            x = _core.fft(x, axes, "complex", inverse, divisor) if x.size else x
            axes = []
        if n != extent:
            x = _resized(x, axis, n)
        if n > 1:
            axes.append(axis)
    return _core.fft(x, axes, "complex", inverse, divisor) if axes and x.size else x


def _from_real(x: ndarray, step: _Step, inverse: bool, divisor: _Divisor) -> ndarray:
    axis, n = step
    x = _resized(x, axis, n)
    if n > 1 and x.size:
        return _core.fft(x, (axis,), "from_real", inverse, divisor)
    return _operand(_resized(x, axis, n // 2 + 1), "complex", "rfft")


def _to_real(x: ndarray, step: _Step, inverse: bool, divisor: _Divisor) -> ndarray:
    axis, n = step
    x = _resized(x, axis, n // 2 + 1)
    if n > 1 and x.size:
        return _core.fft(x, (axis,), "to_real", inverse, divisor, n % 2 == 1)
    return _resized(x.real, axis, n).copy()


def _transform(
    x: ndarray,
    steps: list[_Step],
    form: _Form,
    inverse: bool,
    norm: _Norm,
    out: Out,
    caller: str,
) -> ndarray:
    """Take the steps in NumPy's order, which shows where an axis repeats."""
    divisor = _divisor(norm, inverse, caller)
    result = _operand(x, form, caller) if steps else x
    if form == "complex":
        result = _complex(result, reversed(steps), inverse, divisor)
        if result.size == 0 or all(n == 1 for _, n in steps):
            result = result.copy("K")  # No kernel ran, so it may be a view of `x`.
    elif form == "from_real":
        result = _from_real(result, steps[-1], inverse, divisor)
        result = _complex(result, reversed(steps[:-1]), inverse, divisor)
    else:
        result = _complex(result, steps[:-1], inverse, divisor)
        result = _to_real(result, steps[-1], inverse, divisor)
        if out is None and len(steps) == 1 and x.dtype == np.float16:
            result = result.astype(np.float16)
    return result if out is None else deliver(result, out, caller, "same_kind")


def _along_one(
    a: ArrayLike,
    n: SupportsIndex | None,
    axis: SupportsIndex,
    norm: _Norm,
    out: Out,
    caller: str,
    form: _Form,
    inverse: bool,
) -> ndarray:
    x = asarray(a)
    steps = [_step(x, n, axis, form, caller)]
    return _transform(x, steps, form, inverse, norm, out, caller)


def _along_many(
    a: ArrayLike,
    s: _Lengths,
    axes: _AxisList,
    norm: _Norm,
    out: Out,
    caller: str,
    form: _Form,
    inverse: bool,
) -> ndarray:
    x = asarray(a)
    steps = _steps(x, s, axes, form, caller)
    return _transform(x, steps, form, inverse, norm, out, caller)


def fft(
    a: ArrayLike,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: _Norm = None,
    out: Out = None,
) -> ndarray:
    """Give the sums over j of `a[j] * exp(-2j * pi * j * k / n)` along an axis.

    Args:
        a: The values. Single and narrower precisions give complex64.
        n: The length, to which the axis is first cropped or padded with zeros.
        axis: The axis to transform.
        norm: Which direction is divided by `n`: "backward", the default, or "forward".
            With "ortho", both are divided by its square root.
        out: Where to store the result.

    Examples:
        >>> cx.fft.fft([1, 2, 3, 4])
        array([10.+0.j, -2.+2.j, -2.+0.j, -2.-2.j])
    """
    return _along_one(a, n, axis, norm, out, "fft", "complex", inverse=False)


def ifft(
    a: ArrayLike,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: _Norm = None,
    out: Out = None,
) -> ndarray:
    """Invert `fft`, whose arguments it takes.

    Examples:
        >>> cx.fft.ifft([10, -2 + 2j, -2, -2 - 2j]).real.tolist()
        [1.0, 2.0, 3.0, 4.0]
    """
    return _along_one(a, n, axis, norm, out, "ifft", "complex", inverse=True)


def rfft(
    a: ArrayLike,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: _Norm = None,
    out: Out = None,
) -> ndarray:
    """Give the first `n // 2 + 1` terms of the `fft` of real values.

    The others are their conjugates.

    Examples:
        >>> cx.fft.rfft([1, 2, 3, 4])
        array([10.+0.j, -2.+2.j, -2.+0.j])
    """
    return _along_one(a, n, axis, norm, out, "rfft", "from_real", inverse=False)


def irfft(
    a: ArrayLike,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: _Norm = None,
    out: Out = None,
) -> ndarray:
    """Invert `rfft`.

    `n` is the length of the result. Its default is even, so pass it if it may be odd.
    The imaginary parts of term 0, and of term `n / 2` if there is one, are ignored.

    Examples:
        >>> cx.fft.irfft([10, -2 + 2j, -2]).tolist()
        [1.0, 2.0, 3.0, 4.0]
    """
    return _along_one(a, n, axis, norm, out, "irfft", "to_real", inverse=True)


def hfft(
    a: ArrayLike,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: _Norm = None,
    out: Out = None,
) -> ndarray:
    """Give the real `fft` of a Hermitian signal, from its first half.

    `n` is the length of the result, as in `irfft`.

    Examples:
        >>> cx.fft.hfft([1, 1j, 2]).tolist()
        [3.0, 1.0, 3.0, -3.0]
    """
    return _along_one(a, n, axis, norm, out, "hfft", "to_real", inverse=False)


def ihfft(
    a: ArrayLike,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: _Norm = None,
    out: Out = None,
) -> ndarray:
    """Invert `hfft`.

    Examples:
        >>> cx.fft.ihfft([3, 1, 3, -3])
        array([1.+0.j, 0.+1.j, 2.+0.j])
    """
    return _along_one(a, n, axis, norm, out, "ihfft", "from_real", inverse=True)


def fftn(
    a: ArrayLike,
    s: _Lengths = None,
    axes: _AxisList = None,
    norm: _Norm = None,
    out: Out = None,
) -> ndarray:
    """Apply `fft` along several axes.

    Args:
        a: The values.
        s: The `n` of each axis. -1 keeps the length that it has.
        axes: The default is all of them, or the last `len(s)`. One that is named twice
            is transformed twice.
        norm: As in `fft`.
        out: Where to store the result.

    Examples:
        >>> cx.fft.fftn([[1, 2], [3, 4]]).real.tolist()
        [[10.0, -2.0], [-4.0, 0.0]]
    """
    return _along_many(a, s, axes, norm, out, "fftn", "complex", inverse=False)


def ifftn(
    a: ArrayLike,
    s: _Lengths = None,
    axes: _AxisList = None,
    norm: _Norm = None,
    out: Out = None,
) -> ndarray:
    """Invert `fftn`, whose arguments it takes.

    Examples:
        >>> cx.fft.ifftn([[10, -2], [-4, 0]]).real.tolist()
        [[1.0, 2.0], [3.0, 4.0]]
    """
    return _along_many(a, s, axes, norm, out, "ifftn", "complex", inverse=True)


def rfftn(
    a: ArrayLike,
    s: _Lengths = None,
    axes: _AxisList = None,
    norm: _Norm = None,
    out: Out = None,
) -> ndarray:
    """Apply `rfft` along the last of `axes`, and `fft` along the others.

    Examples:
        >>> cx.fft.rfftn([[1, 2], [3, 4]]).real.tolist()
        [[10.0, -2.0], [-4.0, 0.0]]
    """
    return _along_many(a, s, axes, norm, out, "rfftn", "from_real", inverse=False)


def irfftn(
    a: ArrayLike,
    s: _Lengths = None,
    axes: _AxisList = None,
    norm: _Norm = None,
    out: Out = None,
) -> ndarray:
    """Invert `rfftn`. `s` has the lengths of the result, as in `irfft`.

    Examples:
        >>> cx.fft.irfftn([[10, -2], [-4, 0]]).tolist()
        [[1.0, 2.0], [3.0, 4.0]]
    """
    return _along_many(a, s, axes, norm, out, "irfftn", "to_real", inverse=True)


def fft2(
    a: ArrayLike,
    s: _Lengths = None,
    axes: _AxisList = (-2, -1),
    norm: _Norm = None,
    out: Out = None,
) -> ndarray:
    """Apply `fftn`, by default along the last two axes.

    Examples:
        >>> cx.fft.fft2([[1, 2], [3, 4]]).real.tolist()
        [[10.0, -2.0], [-4.0, 0.0]]
    """
    return _along_many(a, s, axes, norm, out, "fft2", "complex", inverse=False)


def ifft2(
    a: ArrayLike,
    s: _Lengths = None,
    axes: _AxisList = (-2, -1),
    norm: _Norm = None,
    out: Out = None,
) -> ndarray:
    """Apply `ifftn`, by default along the last two axes.

    Examples:
        >>> cx.fft.ifft2([[10, -2], [-4, 0]]).real.tolist()
        [[1.0, 2.0], [3.0, 4.0]]
    """
    return _along_many(a, s, axes, norm, out, "ifft2", "complex", inverse=True)


def rfft2(
    a: ArrayLike,
    s: _Lengths = None,
    axes: _AxisList = (-2, -1),
    norm: _Norm = None,
    out: Out = None,
) -> ndarray:
    """Apply `rfftn`, by default along the last two axes.

    Examples:
        >>> cx.fft.rfft2([[1, 2], [3, 4]]).real.tolist()
        [[10.0, -2.0], [-4.0, 0.0]]
    """
    return _along_many(a, s, axes, norm, out, "rfft2", "from_real", inverse=False)


def irfft2(
    a: ArrayLike,
    s: _Lengths = None,
    axes: _AxisList = (-2, -1),
    norm: _Norm = None,
    out: Out = None,
) -> ndarray:
    """Apply `irfftn`, by default along the last two axes.

    Examples:
        >>> cx.fft.irfft2([[10, -2], [-4, 0]]).tolist()
        [[1.0, 2.0], [3.0, 4.0]]
    """
    return _along_many(a, s, axes, norm, out, "irfft2", "to_real", inverse=True)


def _window(n: Any, caller: str) -> int:
    if not isinstance(n, int | np.integer) and not (
        isinstance(n, ndarray) and n.ndim == 0 and n.dtype.kind in "iu"
    ):
        raise ValueError(f"{caller}: n should be an integer, not {n!r}.")
    return as_extent(n, caller)


def _frequencies(
    cycles: ndarray, n: int, d: Any, dtype: DTypeLike | None, caller: str
) -> ndarray:
    with np.errstate(all="ignore"):
        spacing = 1.0 / (n * d)
    result: ndarray = cycles * spacing
    if dtype is None:
        return result
    if kind_of(dtype) != "f":
        raise ValueError(
            f"{caller}: dtype must be real and floating, not {as_dtype(dtype)}."
        )
    return result.astype(dtype, copy=False)


@on_common_device
def fftfreq(
    n: int, d: Any = 1.0, device: str | None = None, *, dtype: DTypeLike | None = None
) -> ndarray:
    """Give the frequency of each term of an `fft`, in cycles per unit of `d`.

    Args:
        n: The length of the transform.
        d: The spacing of the samples.
        device: Where operations on the result run.
        dtype: A real floating dtype. The default is float64.

    Examples:
        >>> cx.fft.fftfreq(4, 0.5).tolist()
        [0.0, 0.5, -1.0, -0.5]
    """
    count = _window(n, "fftfreq")
    index = _core.iota(count, device=device)
    cycles = index - count * (index > (count - 1) // 2)
    return _frequencies(cycles, n, d, dtype, "fftfreq")


@on_common_device
def rfftfreq(
    n: int, d: Any = 1.0, device: str | None = None, *, dtype: DTypeLike | None = None
) -> ndarray:
    """Give the frequency of each term of an `rfft`. See `fftfreq`.

    Examples:
        >>> cx.fft.rfftfreq(4, 0.5).tolist()
        [0.0, 0.5, 1.0]
    """
    cycles = _core.iota(_window(n, "rfftfreq") // 2 + 1, device=device)
    return _frequencies(cycles, n, d, dtype, "rfftfreq")


def _shift(x: ndarray, axes: Integers | None, sign: int, caller: str) -> ndarray:
    given = range(x.ndim) if axes is None else as_integers(axes)
    chosen = [normalize_axis(axis, x.ndim, caller) for axis in given]
    return roll(x, [sign * (x.shape[axis] // 2) for axis in chosen], chosen)


def fftshift(x: ArrayLike, axes: Integers | None = None) -> ndarray:
    """Move the term of frequency zero to the middle of each axis, or of `axes`.

    The shift is an index map, so it fuses into whatever reads the result.

    Examples:
        >>> cx.fft.fftshift([0, 1, 2, -2, -1]).tolist()
        [-2, -1, 0, 1, 2]
    """
    return _shift(asarray(x), axes, 1, "fftshift")


def ifftshift(x: ArrayLike, axes: Integers | None = None) -> ndarray:
    """Invert `fftshift`, from which it differs along axes of odd length.

    Examples:
        >>> cx.fft.ifftshift([-2, -1, 0, 1, 2]).tolist()
        [0, 1, 2, -2, -1]
    """
    return _shift(asarray(x), axes, -1, "ifftshift")
