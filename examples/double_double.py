"""A dtype of about 31 digits, made of two float64, with no C++.

A number is the unevaluated sum `hi + lo`. The algorithms are Dekker's and Knuth's, and
need each float64 operation to be rounded just as written, which the CPU does even in a
fused kernel. On the GPU float64 itself has about 14 digits, and then so has this.
"""

from typing import Any

import cxarray as cx

Pair = tuple[Any, Any]


def two_sum(a: Any, b: Any) -> Pair:
    """Give a rounded sum and its error."""
    total = a + b
    b_part = total - a
    return total, (a - (total - b_part)) + (b - b_part)


def split(a: Any) -> Pair:
    """Give two halves of 26 bits, whose products are exact."""
    scale = cx.where(abs(a) > 2.0**995, 2.0**-28, 1.0)  # Or else it would overflow.
    scaled = a * scale
    spread = scaled * (2.0**27 + 1)
    upper = (spread - (spread - scaled)) / scale
    return upper, a - upper


def two_product(a: Any, b: Any) -> Pair:
    """Give a rounded product and its error."""
    product = a * b
    (a1, a2), (b1, b2) = split(a), split(b)
    return product, ((a1 * b1 - product) + a1 * b2 + a2 * b1) + a2 * b2


def normalize(hi: Any, lo: Any) -> Pair:
    """Move into `hi` all that it can hold. An infinity's error is NaN, so drop that."""
    total = hi + cx.where(cx.isfinite(lo), lo, 0.0)
    error = lo - (total - hi)
    return total, cx.where(cx.isfinite(error), error, 0.0)


def negative(x: Pair) -> Pair:
    """Compute `-x`."""
    return -x[0], -x[1]


def add(x: Pair, y: Pair) -> Pair:
    """Compute `x + y`."""
    hi, hi_error = two_sum(x[0], y[0])
    lo, lo_error = two_sum(x[1], y[1])
    hi, lo = normalize(hi, hi_error + lo)
    return normalize(hi, lo + lo_error)


def subtract(x: Pair, y: Pair) -> Pair:
    """Compute `x - y`."""
    return add(x, negative(y))


def multiply(x: Pair, y: Pair) -> Pair:
    """Compute `x * y`."""
    hi, lo = two_product(x[0], y[0])
    return normalize(hi, lo + (x[0] * y[1] + x[1] * y[0]))


def divide(x: Pair, y: Pair) -> Pair:
    """Compute `x / y`, as a guess and a correction."""
    guess = x[0] / y[0]
    remainder = subtract(x, multiply(y, (guess, 0.0)))
    return normalize(guess, remainder[0] / y[0])


def sqrt(x: Pair) -> Pair:
    """Take one Newton step from the float64 root."""
    guess = cx.sqrt(x[0])
    remainder = subtract(x, two_product(guess, guess))
    return normalize(guess, remainder[0] / (2 * guess))


def equal(x: Pair, y: Pair) -> Any:
    """Compute `x == y`."""
    return (x[0] == y[0]) & (x[1] == y[1])


def less(x: Pair, y: Pair) -> Any:
    """Compute `x < y`."""
    return (x[0] < y[0]) | ((x[0] == y[0]) & (x[1] < y[1]))


def choose(first: Any, x: Pair, y: Pair) -> Pair:
    """Take `x` where `first` is true, and `y` elsewhere."""
    return cx.where(first, x[0], y[0]), cx.where(first, x[1], y[1])


double_double = cx.register_dtype(
    [("hi", "float64"), ("lo", "float64")],
    storage=(cx.float64, cx.float64),
    compute=cx.float64,
    decode=lambda x: x[0] + x[1],
    encode=lambda x: (x, cx.zeros_like(x)),
    ops={
        "add": add,
        "subtract": subtract,
        "multiply": multiply,
        "divide": divide,
        "sqrt": sqrt,
        "negative": negative,
        "absolute": lambda x: choose(cx.signbit(x[0]), negative(x), x),
        "minimum": lambda x, y: choose(less(x, y) | cx.isnan(x[0]), x, y),
        "maximum": lambda x, y: choose(less(y, x) | cx.isnan(x[0]), x, y),
        "equal": equal,
        "not_equal": lambda x, y: ~equal(x, y),
        "less": less,
        "less_equal": lambda x, y: less(x, y) | equal(x, y),
        "greater": lambda x, y: less(y, x),
        "greater_equal": lambda x, y: less(y, x) | equal(x, y),
        "isnan": lambda x: cx.isnan(x[0]),
        "isfinite": lambda x: cx.isfinite(x[0]),
    },
)


def main() -> None:
    """Add up 1 / (k (k + 1)), whose first n terms come to n / (n + 1)."""
    n = 1_000_000
    dtypes: dict[str, Any] = {"float64": cx.float64, "double-double": double_double}
    for name, dtype in dtypes.items():
        k = cx.arange(1, n + 1, dtype=dtype, device="cpu")
        exact = cx.asarray(n, double_double) / (n + 1)
        error = (1 / (k * (k + 1))).sum().astype(double_double) - exact
        print(f"{name:>13}: the error is {abs(error):.1e}")


if __name__ == "__main__":
    main()
