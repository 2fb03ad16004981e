"""Polynomials as vectors of coefficients, the highest power first."""

import operator
import warnings
from collections.abc import Callable, Iterator
from typing import Any, SupportsIndex, SupportsInt

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from cxarray import _core, _matrices, linalg
from cxarray._conventions import any_in_batch, on_common_device, require_room
from cxarray._core import asarray, iota, ndarray, where
from cxarray._dtypes import kind_of, result_type
from cxarray._signals import convolve
from cxarray._sorting import sort
from cxarray._statistics import widen_half
from cxarray._type_checks import as_inexact, isscalar

__all__ = [
    "poly",
    "poly1d",
    "polyadd",
    "polyder",
    "polydiv",
    "polyfit",
    "polyint",
    "polymul",
    "polysub",
    "polyval",
    "roots",
]

# `polydiv` drops leading coefficients of the remainder that are no larger than this.
_NEGLIGIBLE = 1e-8


def _is_polynomial(p: object) -> bool:
    return isinstance(p, poly1d | np.poly1d)


def _coefficients(p: Any) -> ndarray:
    return _core.array(p.coeffs if _is_polynomial(p) else p, copy=None, ndmin=1)


def _like(result: ndarray, *operands: object) -> Any:
    """Give a `poly1d` if any operand was one."""
    return poly1d(result) if any(map(_is_polynomial, operands)) else result


def _first_true(mask: ndarray) -> int:
    """Count the false elements in front of a vector's first true one. It waits."""
    return int(where(mask, iota(len(mask)), len(mask)).min(initial=len(mask)))


def _trimmed(c: ndarray, counts: ndarray) -> ndarray:
    """Drop the coefficients before the first that counts. It waits.

    Traced ones all stay, since a zero has a derivative, and may differ within a batch.
    """
    return c if _core.is_traced(c) else c[_first_true(counts) :]


def _zero_extended(c: ndarray, length: int) -> ndarray:
    """Add zero coefficients for higher powers, up to a length."""
    if len(c) >= length:
        return c
    return _core.concatenate([_core.full(length - len(c), 0, c.dtype), c])


def _order(m: SupportsInt, caller: str) -> int:
    if int(m) < 0:
        raise ValueError(f"{caller}: the order must not be negative, but it is {m}.")
    return int(m)


@on_common_device
def polyval(p: Any, x: Any) -> Any:
    """Evaluate a polynomial by Horner's rule, or compose it with a `poly1d`.

    Examples:
        >>> cx.polyval([1, 0, -1], [0, 1, 3])
        array([-1,  0,  8])
    """
    coefficients = asarray(p.coeffs if _is_polynomial(p) else p)
    points: Any = poly1d(x) if _is_polynomial(x) else asarray(x)
    total: Any = 0 if _is_polynomial(x) else _core.full(points.shape, 0, points.dtype)
    for coefficient in coefficients:
        total = total * points + coefficient
    return total


def _termwise(combine: Callable[..., ndarray], a1: Any, a2: Any) -> Any:
    first, second = _coefficients(a1), _coefficients(a2)
    length = max(len(first), len(second))
    result = combine(_zero_extended(first, length), _zero_extended(second, length))
    return _like(result, a1, a2)


@on_common_device
def polyadd(a1: Any, a2: Any) -> Any:
    """Add two polynomials. The result is a `poly1d` if either is.

    Examples:
        >>> cx.polyadd([1, 2, 3], [10, 20])
        array([ 1, 12, 23])
    """
    return _termwise(operator.add, a1, a2)


@on_common_device
def polysub(a1: Any, a2: Any) -> Any:
    """Subtract one polynomial from another. The result is a `poly1d` if either is.

    Examples:
        >>> cx.polysub([1, 2, 3], [1, 1])
        array([1, 1, 2])
    """
    return _termwise(operator.sub, a1, a2)


@on_common_device
def polymul(a1: Any, a2: Any) -> Any:
    """Multiply two polynomials. It evaluates them, to drop their leading zeros.

    Examples:
        >>> cx.polymul([1, 1], [1, -1])
        array([ 1,  0, -1])
    """
    return _like(convolve(poly1d(a1).coeffs, poly1d(a2).coeffs), a1, a2)


@on_common_device
def polydiv(u: Any, v: Any) -> tuple[Any, Any]:
    """Give the quotient and remainder. It evaluates, to find the remainder's degree.

    Examples:
        >>> cx.polydiv([1, 0, 1], [1, -1])
        (array([1., 1.]), array([2.]))
    """
    rest, divisor = as_inexact(_coefficients(u)), as_inexact(_coefficients(v))
    if rest.size == 0 or divisor.size == 0:
        raise IndexError("polydiv: each polynomial needs at least one coefficient.")
    device = divisor.device if rest.device == "auto" else rest.device
    rest = rest.astype(result_type(rest, divisor), device=device)
    steps, scale = max(len(rest) - len(divisor) + 1, 0), 1.0 / divisor[0]
    for k in range(steps):  # Each term of the quotient replaces the one that it clears.
        rest[k] *= scale
        rest[k + 1 : k + len(divisor)] -= rest[k] * divisor[1:]
    quotient, rest = (_zero_extended(c, 1) for c in (rest[:steps], rest[steps:]))
    rest = _trimmed(rest, ~(abs(rest[:-1]) <= _NEGLIGIBLE))
    return _like(quotient.copy(), u, v), _like(rest.copy(), u, v)


@on_common_device
def polyder(p: Any, m: SupportsInt = 1) -> Any:
    """Differentiate a polynomial `m` times.

    Examples:
        >>> cx.polyder([1, 1, 1, 1])
        array([3, 2, 1])
    """
    c = _coefficients(p)
    for _ in range(min(_order(m, "polyder"), len(c) + 1)):
        c = c[:-1] * (len(c) - 1 - iota(len(c[:-1])))
    return _like(c, p)


@on_common_device
def polyint(p: Any, m: SupportsInt = 1, k: ArrayLike | None = None) -> Any:
    """Integrate a polynomial `m` times.

    Args:
        p: The polynomial.
        m: How many times.
        k: The constant of each integration in turn, or one for all. The default is 0.

    Examples:
        >>> cx.polyint([3, 2, 1], k=5)
        array([1., 1., 1., 5.])
    """
    c, times = _coefficients(p), _order(m, "polyint")
    constants = _coefficients(0.0 if k is None else k)
    if len(constants) != 1 and len(constants) < times:
        raise ValueError(
            f"polyint: k has {len(constants)} constants. Give one, or {times}."
        )
    require_room(times, "polyint", c.itemsize)
    for i in range(times):
        constant = constants[i % len(constants)]
        c = _core.concatenate([c / (len(c) - iota(len(c))), constant[None]])
    return _like(c, p)


@on_common_device
def poly(seq_of_zeros: ArrayLike) -> Any:
    """Give the monic polynomial with some roots, or a matrix's characteristic one.

    Complex roots are evaluated, since conjugate pairs give real coefficients.

    Examples:
        >>> cx.poly([1, 2])
        array([ 1., -3.,  2.])
    """
    zeros = _coefficients(seq_of_zeros)
    if zeros.ndim == 2 and zeros.shape[0] == zeros.shape[1] != 0:
        zeros = linalg.eigvals(zeros)
    elif zeros.ndim != 1:
        raise ValueError(
            "poly: the input must be 1d or a non-empty square matrix, but it has shape "
            f"{zeros.shape}."
        )
    if len(zeros) == 0:
        return 1.0
    is_complex = kind_of(zeros.dtype) == "c"
    if zeros.dtype not in (np.float32, np.complex64):
        zeros = zeros.astype(np.complex128 if is_complex else np.float64, copy=False)
    require_room(len(zeros), "poly", zeros.itemsize)
    c = _core.full(1, 1, zeros.dtype)
    for zero in zeros:
        shifted = -zero * c
        c = _core.concatenate([c[:1], c[1:] + shifted[:-1], shifted[-1:]])
    if is_complex and not any_in_batch(sort(zeros) != sort(zeros.conj())):
        return c.real.copy()
    return c


@on_common_device
def roots(p: Any) -> ndarray:
    """Find a polynomial's roots, as the eigenvalues of its companion matrix.

    It evaluates. The result is real if the coefficients and all the roots are.

    Examples:
        >>> cx.sort(cx.roots([1, -3, 2]))
        array([1., 2.])
    """
    c = _coefficients(p)
    if c.ndim != 1:
        raise ValueError(f"roots: the input must be a vector, not of shape {c.shape}.")
    if any_in_batch(c[:1] == 0):
        c = c[_first_true(c != 0) :]
    c = widen_half(as_inexact(c))
    at_zero = len(c) - len(_trimmed(c[::-1], c[::-1] != 0))
    degree = len(c) - at_zero - 1
    if degree < 1:
        return _core.full(at_zero, 0.0)
    top = -c[None, 1 : degree + 1] / c[0]
    below = _matrices.eye(degree - 1, degree, dtype=c.dtype)
    found = linalg.eigvals(_core.concatenate([top, below]))
    if kind_of(c.dtype) != "c" and not any_in_batch(found.imag):
        found = found.real
    return _core.concatenate([found, _core.full(at_zero, 0, found.dtype)])


def _check_samples(x: ndarray, y: ndarray, w: ndarray | None) -> None:
    if x.ndim != 1 or x.size == 0:
        raise TypeError(
            f"polyfit: x must be a non-empty vector, not of shape {x.shape}."
        )
    if y.ndim not in (1, 2) or len(y) != len(x):
        raise TypeError(
            f"polyfit: y must be a vector or matrix of length {len(x)}, as x is, but "
            f"it has shape {y.shape}."
        )
    if w is not None and w.shape != x.shape:
        raise TypeError(f"polyfit: w has shape {w.shape}, but x has {x.shape}.")


@on_common_device
def polyfit(
    x: ArrayLike,
    y: ArrayLike,
    deg: SupportsInt,
    rcond: float | None = None,
    full: bool = False,
    w: ArrayLike | None = None,
    cov: bool | str = False,
) -> Any:
    """Fit a polynomial by least squares. It evaluates.

    Args:
        x: The coordinates of the samples.
        y: Their values, or a column of them for each of several fits.
        deg: The degree.
        rcond: Singular values below this share of the largest count as zero. The
            default is `len(x)` times the epsilon of `x`.
        full: Whether to add the squared residuals, rank, singular values and `rcond`.
        w: The factor of each residual, such as one over its standard deviation.
        cov: Whether to add the covariance of the coefficients. It is scaled to the
            residuals, unless this is "unscaled".

    Returns:
        The coefficients, or a tuple of them and whatever else was asked for.

    Examples:
        >>> cx.polyfit([0, 1, 2], [1, 3, 5], 1).round(9)
        array([2., 1.])
    """
    terms = _order(deg, "polyfit") + 1
    points, values = (widen_half(as_inexact(each)) for each in (x, y))
    weights = None if w is None else as_inexact(w)
    _check_samples(points, values, weights)
    cutoff = len(points) * np.finfo(points.dtype).eps if rcond is None else rcond

    design = _matrices.vander(points, terms)
    if weights is not None:
        design = design * weights[:, None]
        values = (values.T * weights).T.astype(values.dtype, casting="same_kind")
    # Columns of one length make the problem far better conditioned.
    lengths = linalg.vector_norm(design, axis=0)
    design = design / lengths
    solution, residuals, rank, singular = linalg.lstsq(design, values, cutoff)
    c = (solution.T / lengths).T
    if full:
        return c, residuals, rank, singular, cutoff
    if any_in_batch(rank != terms):
        message = "Polyfit may be poorly conditioned"
        warnings.warn(message, np.exceptions.RankWarning, stacklevel=3)
    if not cov:
        return c

    covariance = linalg.inv(design.T @ design) / (lengths[:, None] * lengths)
    if values.ndim == 2:
        covariance = covariance[:, :, None]
    if cov == "unscaled":
        return c, covariance
    if len(points) <= terms:
        raise ValueError(
            f"polyfit: scaling the covariance takes more than {terms} points, but "
            f"there are {len(points)}. Pass cov='unscaled'."
        )
    return c, covariance * (residuals / (len(points) - terms))


class poly1d:
    """A polynomial that can be called, indexed by power, and used in arithmetic.

    Making one evaluates its coefficients, to drop the leading zeros.

    Args:
        c_or_r: The coefficients, the highest power first, or another polynomial.
        r: Whether those are the roots instead.
        variable: The name to print. The default is "x".

    Examples:
        >>> p = cx.poly1d([1, -1])
        >>> p * p + 1
        poly1d([ 1, -2,  2])
        >>> p([0, 5])
        array([-1,  4])
    """

    __hash__ = None  # type: ignore[assignment]
    _coeffs: ndarray
    _variable: str

    def __init__(self, c_or_r: Any, r: bool = False, variable: str | None = None):
        if _is_polynomial(c_or_r):
            self._coeffs = asarray(c_or_r.coeffs)
            self._variable = c_or_r.variable if variable is None else variable
            return
        c = _coefficients(poly(c_or_r) if r else c_or_r)
        if c.ndim > 1:
            raise ValueError(f"poly1d: the input must be 1d, not of shape {c.shape}.")
        c = _trimmed(c, c != 0)
        self._coeffs = c if c.size else _core.full(1, 0, c.dtype, device=c.device)
        self._variable = "x" if variable is None else variable

    @property
    def coeffs(self) -> ndarray:
        """The coefficients, the highest power first. They can change in place."""
        return self._coeffs

    @coeffs.setter
    def coeffs(self, value: ndarray) -> None:
        if value is not self._coeffs:  # `p.coeffs += 1` assigns the same array.
            raise AttributeError("poly1d: cannot replace coeffs. Make a new poly1d.")

    @property
    def variable(self) -> str:
        """The name that it prints with."""
        return self._variable

    @property
    def order(self) -> int:
        """The degree."""
        return len(self._coeffs) - 1

    @property
    def roots(self) -> ndarray:
        """Where it is zero."""
        return roots(self._coeffs)

    c = coef = coefficients = coeffs
    o = order
    r = roots

    def deriv(self, m: SupportsInt = 1) -> "poly1d":
        """Differentiate `m` times."""
        return poly1d(polyder(self._coeffs, m))

    def integ(self, m: SupportsInt = 1, k: ArrayLike = 0) -> "poly1d":
        """Integrate `m` times, with the constants `k`. See `polyint`."""
        return poly1d(polyint(self._coeffs, m, k))

    def __call__(self, val: Any) -> Any:
        return polyval(self._coeffs, val)

    def __array__(
        self, dtype: DTypeLike | None = None, copy: bool | None = None
    ) -> np.ndarray[Any, Any]:
        return self._coeffs.__array__(dtype, copy=copy)

    def __repr__(self) -> str:
        return "poly1d" + repr(self._coeffs).removeprefix("array")

    def __str__(self) -> str:
        return str(np.poly1d(np.array(self._coeffs), variable=self._variable))

    def __len__(self) -> int:
        return self.order

    def __iter__(self) -> Iterator[ndarray]:
        return iter(self._coeffs)

    def __getitem__(self, power: SupportsIndex) -> ndarray:
        c, exponent = self._coeffs, operator.index(power)
        if 0 <= exponent < len(c):
            return c[-1 - exponent]
        return _core.to_scalar(_core.full((), 0, c.dtype, device=c.device))

    def __setitem__(self, power: SupportsIndex, value: ArrayLike) -> None:
        exponent = operator.index(power)
        if exponent < 0:
            raise ValueError(
                f"poly1d: negative powers, as {exponent}, are unsupported."
            )
        self._coeffs = _zero_extended(self._coeffs, exponent + 1)
        self._coeffs[-1 - exponent] = value

    def __eq__(self, other: Any) -> bool:
        if not _is_polynomial(other):
            return NotImplemented
        return len(self) == len(other) and bool((self._coeffs == other.coeffs).all())

    def __neg__(self) -> "poly1d":
        return poly1d(-self._coeffs)

    def __pos__(self) -> "poly1d":
        return self

    def __add__(self, other: Any) -> "poly1d":
        return poly1d(polyadd(self._coeffs, poly1d(other).coeffs))

    def __sub__(self, other: Any) -> "poly1d":
        return poly1d(polysub(self._coeffs, poly1d(other).coeffs))

    def __rsub__(self, other: Any) -> "poly1d":
        return poly1d(other) - self

    def __mul__(self, other: Any) -> "poly1d":
        c = self._coeffs
        return poly1d(
            c * other if isscalar(other) else polymul(c, poly1d(other).coeffs)
        )

    __radd__ = __add__
    __rmul__ = __mul__

    def __truediv__(self, other: Any) -> Any:
        if isscalar(other):
            return poly1d(self._coeffs / other)
        return polydiv(self, poly1d(other))

    def __rtruediv__(self, other: Any) -> Any:
        if isscalar(other):
            return poly1d(other / self._coeffs)
        return polydiv(poly1d(other), self)

    def __pow__(self, val: Any) -> "poly1d":
        if not isscalar(val) or int(val) != val or val < 0:
            raise ValueError(
                f"poly1d: the power must be a non-negative integer, not {val!r}."
            )
        require_room(int(val), "poly1d", self.coeffs.itemsize)
        power = poly1d([1])
        for _ in range(int(val)):
            power = self * power
        return power
