"""The logarithm of the gamma function, and its derivatives."""

import math

from numpy.typing import ArrayLike

from cxarray import _ufuncs as ufuncs
from cxarray._conventions import Out, on_common_device
from cxarray._core import ndarray, where
from cxarray.special._coefficients import (
    BERNOULLI,
    GAMMALN,
    GAMMALN_CENTRE,
    SINC,
    STIRLING,
    STIRLING_CONSTANT,
    STIRLING_START,
)
from cxarray.special._formulas import (
    apply,
    as_operand,
    horner,
    multiply_add,
    polynomial,
    precision_of,
    with_slope,
)

_MOST_DERIVATIVES = 6
# By precision: the steps of the polygamma recurrence, and the terms of the series that
# follows. They suffice for `_MOST_DERIVATIVES`.
_POLYGAMMA_TERMS = {4: (6, 5), 8: (12, 12)}


def _power(x: ndarray, exponent: int) -> ndarray:
    """Raise to a small positive power, by products."""
    return x if exponent == 1 else x * _power(x, exponent - 1)


def _positive_polygamma(order: int, x: ndarray) -> ndarray:
    """Step up to where the asymptotic series holds, and add the steps' terms."""
    steps, terms = _POLYGAMMA_TERMS[precision_of(x)]
    inverse = 1 / (x + steps)
    coefficients = [
        number * math.factorial(2 * k + order - 1) / math.factorial(2 * k)
        for k, number in enumerate(BERNOULLI[:terms], 1)
    ]
    factorial = math.factorial(order)
    total = multiply_add(
        horner(coefficients, inverse * inverse), inverse, factorial / 2
    )
    if order:
        total = multiply_add(total, inverse, factorial / order) * _power(inverse, order)
    else:
        total = total * inverse - ufuncs.log(x + steps)
    for step in reversed(range(steps)):
        total = multiply_add(_power(1 / (x + step), order + 1), factorial, total)
    return total if order % 2 else -total


def _cotangent_derivative(order: int, x: ndarray) -> ndarray:
    """Differentiate `pi cot(pi x)`. A derivative is a polynomial in the cotangent."""
    coefficients = [0, 1]
    for _ in range(order):
        slope = [k * c for k, c in enumerate(coefficients)][1:]
        pairs = zip([*slope, 0, 0], [0, 0, *slope], strict=True)
        coefficients = [-a - b for a, b in pairs]
    # The cosine is a sine of its own, so that it is accurate near its zeros.
    fraction = x - ufuncs.rint(x)
    cosine = ufuncs.sin(math.pi * (0.5 - abs(fraction)))
    cotangent = cosine / ufuncs.sin(math.pi * fraction)
    return math.pi ** (order + 1) * horner(coefficients, cotangent)


def _polygamma(order: int, x: ndarray) -> ndarray:
    """Give the derivative of gammaln of `order + 1`."""
    if order >= _MOST_DERIVATIVES:
        raise NotImplementedError(
            f"gammaln: only the first {_MOST_DERIVATIVES} derivatives are available, "
            f"and this is derivative {order + 1}. Use scipy.special.polygamma."
        )

    @with_slope(lambda x, _: _polygamma(order + 1, x))
    def function(x: ndarray) -> ndarray:
        direct = _positive_polygamma(order, where(x < 0, 1 - x, x))
        reflected = (-1) ** order * direct - _cotangent_derivative(order, x)
        return where(x < 0, reflected, direct)

    return function(x)


@with_slope(lambda x, _: _polygamma(0, x))
def _gammaln(x: ndarray) -> ndarray:
    # Below 1 it comes from y = 1 + |x|, by the recurrence or else by reflection.
    size, below, negative = abs(x), x < 1, x < 0
    y = where(below, size + 1, size)
    logarithm = ufuncs.log(y)

    # The zeros at 1 and 2 are factors, taken from x since y has been rounded.
    zeros = (size - 1) * where(below, size, size - 2)
    near = zeros * polynomial(GAMMALN, logarithm - GAMMALN_CENTRE)
    inverse = 1 / y
    series = polynomial(STIRLING, inverse * inverse)
    far = multiply_add(
        y - 0.5, logarithm - 1, multiply_add(series, inverse, STIRLING_CONSTANT)
    )
    of_y = where(y < STIRLING_START, near, far)

    fraction = ufuncs.fmin(abs(size - ufuncs.rint(size)), 0.5)
    square = fraction * fraction
    sine = multiply_add(fraction * square, polynomial(SINC, square), fraction)
    divisor = where(negative, sine, ufuncs.minimum(size, 1))
    result = where(negative, -of_y, of_y + 0.0) - ufuncs.log(divisor)
    return where(divisor == 0, math.inf, result)


@on_common_device
def gammaln(x: ArrayLike, /, out: Out = None) -> ndarray:
    """Compute the logarithm of the absolute value of the gamma function.

    For positive `x` the relative error is at most 6 eps, next to the zeros at 1 and 2
    too. For negative `x` the error is at most 6 eps of the largest of the result, 1
    and `gammaln(1 - x)`. The poles give infinity. It can be differentiated six times.

    Examples:
        >>> cx.special.gammaln([0, 0.5, 1, 1000]).round(4).tolist()
        [inf, 0.5724, 0.0, 5905.2204]
    """
    return apply(_gammaln, as_operand(x, "gammaln", real=True), out, "gammaln")
