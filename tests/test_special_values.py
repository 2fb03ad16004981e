"""Zeros, infinities, NaN and the ends of the range, on every instruction set."""

import functools
import itertools

import numpy as np
import pytest

from floating_ops import (
    TRUE_VALUES,
    cases,
    error_floor,
    fused,
    make_complex,
    operand_dtypes,
    run,
    run_numpy,
    stated_bound,
)
from ulp import Reference, describe, split_parts

pytestmark = pytest.mark.usefixtures("instruction_set")

# NumPy's own error, on top of ours. test_accuracy.py holds ours to its bound.
NUMPY_ULP = 8


# Where NumPy misses the true value for finite operands, mpmath decides.
NUMPY_IS_INACCURATE = {
    "divide": "Smith's method overflows, and inverts a subnormal divisor",
    "divide_real": "it inverts a subnormal divisor",
    "reciprocal": "Smith's method overflows",
    "sign": "the magnitude overflows, or is subnormal",
    "expm1": "exp(x) overflows before its product with a sine",
    "log1p": "it rounds 1 + z first, and the magnitude overflows",
    "power": "it inverts a power that has overflowed or underflowed",
    "float_power": "as for power",
    "fma": "it has no fused product",
    "multiply_add": "it has no fused product",
}


def unfused_product(a, b):
    return make_complex(
        a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real
    )


def unfused_multiply_add(a, b, c):
    real = a.real * b.real + (c.real - a.imag * b.imag)
    return make_complex(real, a.real * b.imag + (c.imag + a.imag * b.real))


def fused_power(z, w):
    # NumPy fuses the products of `multiply`, but not those inside `power`.
    return np.where((w == 2) & (z != 0), z * z, np.power(z, w))


def divide_unbounded(a, b):
    quarter = make_complex(b.real / 4, b.imag / 4)
    return np.where(np.isinf(a) & (abs(b) > 4), a / quarter, a / b)


def standard_expm1(z):
    return np.where(np.isfinite(z) & (z != 0), np.expm1(z), np.exp(z) - 1)


def standard_tanh(z):
    limit = make_complex(np.sign(z.real), np.copysign(0, z.imag))
    return np.where(np.isinf(z.real), limit, np.tanh(z))


def standard_tan(z):
    turned = standard_tanh(make_complex(z.imag, z.real))
    return make_complex(turned.imag, turned.real)


# A second right answer, by name and kind of dtype.
ALSO_RIGHT = {
    # Whether a product is fused, and so escapes overflow, depends on the processor.
    ("multiply", "c"): unfused_product,
    ("square", "c"): lambda z: unfused_product(z, z),
    ("multiply_add", "c"): unfused_multiply_add,
    ("multiply_add", "f"): fused,
    ("power", "c"): fused_power,
    ("float_power", "c"): fused_power,
    # NumPy's denominator overflows, which turns an infinite quotient into NaN.
    ("divide", "c"): divide_unbounded,
    # NumPy multiplies inf by 0. The Array API gives expm1 the special values of exp.
    ("expm1", "c"): standard_expm1,
    # The Array API fixes the sign of the zero in a limit at infinity.
    ("tanh", "c"): standard_tanh,
    ("tan", "c"): standard_tan,
    # It prefers the floor of the quotient to Python's answer.
    ("floor_divide", "f"): lambda a, b: np.where(
        np.isinf([a, b]).any(0), a / b, a // b
    ),
}

# Which of two equal zeros NumPy takes varies with the dtype, layout and processor.
EITHER_ZERO = {"maximum", "minimum", "fmax", "fmin", "clip"}
# A part that underflows in between takes with it the sign of a zero in the result, or
# the direction of a power that overflows. NumPy loses them too, but at other steps.
LOSES_SUBNORMAL_PART = {"divide", "power", "float_power"}
# C99 leaves open the sign of a zero or infinite part whose partner is NaN.
UNSIGNED_BESIDE_NAN = {"sin", "cos", "sinh", "cosh"}


def special_values(dtype, sizes):
    """Give NaN and both signs of each size, or for a complex dtype all their pairs."""
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind == "i":
        limits = np.iinfo(dtype)
        return np.array(
            [limits.min, -1100, -140, -1, 0, 1, 140, 1100, limits.max], dtype
        )
    sizes = np.array(sizes, np.finfo(dtype).dtype)
    reals = np.concatenate([sizes, -sizes, [np.nan]], dtype=sizes.dtype)
    if dtype.kind == "f":
        return reals
    return np.array(list(itertools.product(reals, reals))).view(dtype).ravel()


@functools.cache
def grid(name, dtype):
    """Give every combination of special operands."""
    dtypes, info = operand_dtypes(name, dtype), np.finfo(dtype)
    sizes = [0, 1, np.inf, info.smallest_subnormal, info.max, 0.5, 2, 3, info.tiny]
    if dtype.kind == "c":
        sizes = sizes[: {1: 9, 2: 5, 3: 3}[len(dtypes)]]  # Keeps the product small.
    axes = [special_values(d, sizes) for d in dtypes]
    # An extreme exponent gives an angle with no correct digits, in NumPy or here.
    if dtype.kind == "c" and name in ("power", "float_power"):
        axes[1] = special_values(dtype, [0, 1, np.inf, 0.5, 2])
    if dtype.kind == "c" and name == "exp2":
        axes[0] = axes[0][abs(axes[0].imag) != info.max]
    return [x.ravel() for x in np.meshgrid(*axes, indexing="ij")]


def agree(got, want, ulps):
    """Compare parts: NaN with NaN, zeros by sign, and the rest to within `ulps`."""
    info = np.finfo(want.dtype)
    got, want = split_parts(got), split_parts(want)
    with np.errstate(all="ignore"):
        size = np.where(np.isfinite(want), abs(want), 0).max(axis=1, keepdims=True)
        unit = size * info.eps + info.smallest_subnormal
        close = abs(got - want) / unit <= np.reshape(ulps, (-1, 1))
    same_sign = np.signbit(got) == np.signbit(want)
    both_zero = (got == 0) & (want == 0)
    numbers = np.where(both_zero, same_sign, close | (got == want))
    return (numbers | (np.isnan(got) & np.isnan(want))).all(axis=1)


def magnification(name, operands):
    """Give the size of the exponent whose rounding a complex exponential inherits."""
    z = operands[0].astype(np.complex128)
    with np.errstate(all="ignore"):
        size = abs(z.imag if name == "exp2" else operands[1] * np.log(z))
    return np.where(np.isfinite(size), np.clip(size, 1, 1e20), 1)


def unsigned(z):
    return make_complex(abs(z.real), abs(z.imag))


@functools.cache
def true_value(name, dtype, result_dtype, index):
    operands = [x[[index]] for x in grid(name, dtype)]
    floor = error_floor(name, dtype) if dtype.kind == "c" else None
    return Reference.compute(TRUE_VALUES[name], operands, result_dtype, floor)


@pytest.mark.parametrize(("name", "dtype"), cases())
def test_special_values_follow_numpy(name, dtype):
    operands = grid(name, dtype)
    got, want = run(name, operands), run_numpy(name, operands)
    assert got.dtype == want.dtype
    if got.dtype.kind not in "fc":
        np.testing.assert_array_equal(got, want)
        return

    bound = stated_bound(name, operands, got)
    ulps = bound + NUMPY_ULP if bound else 0
    if name in ("exp2", "power", "float_power") and dtype.kind == "c":
        ulps = ulps * magnification(name, operands)
    right = agree(got, want, ulps)
    if alternative := ALSO_RIGHT.get((name, dtype.kind)):
        with np.errstate(all="ignore"):
            right |= agree(got, alternative(*operands), ulps)
    if name in EITHER_ZERO and dtype.kind == "f":
        right |= got == want
    if name in LOSES_SUBNORMAL_PART and dtype.kind == "c":
        least = np.finfo(dtype).smallest_subnormal
        faint = (abs(split_parts(operands[0])) == least).any(axis=1)
        both_overflow = np.isinf(got) & np.isinf(want) & (name != "divide")
        right |= faint & (agree(got + 0, want + 0, ulps) | both_overflow)
    if name in UNSIGNED_BESIDE_NAN and dtype.kind == "c":
        right |= np.isnan(want) & agree(unsigned(got), unsigned(want), ulps)
    if name in NUMPY_IS_INACCURATE:
        finite = np.all([np.isfinite(x) for x in operands], axis=0)
        for i in np.flatnonzero(finite & ~right):
            truth = true_value(name, dtype, got.dtype, i)
            overflowed = np.isfinite(got[i]) and not np.isfinite(want[i])
            misses = overflowed or truth.errors(want[[i]])[0] > bound
            right[i] = misses and truth.errors(got[[i]])[0] <= bound

    wrong = np.flatnonzero(~right)
    assert not len(wrong), describe(
        name, operands, got, wrong, lambda i: f"NumPy {want[i].item()!r}"
    )


@pytest.mark.parametrize(("name", "dtype"), cases())
def test_a_result_does_not_depend_on_its_neighbours(name, dtype):
    # One special lane sends its whole vector down the careful path.
    rng = np.random.default_rng(0)
    count = 1024
    specials = grid(name, dtype)
    picks = rng.integers(len(specials[0]), size=count)
    mixing = rng.permutation(2 * count)
    operands = []
    for special in specials:
        real, imag = rng.uniform(0.1, 0.9, (2, count))
        plain = real + 1j * imag if special.dtype.kind == "c" else real
        operands.append(np.concatenate([plain.astype(special.dtype), special[picks]]))

    apart = run(name, operands)[mixing]
    mixed = run(name, [x[mixing] for x in operands])
    same = agree(mixed, apart, 0) if mixed.dtype.kind in "fc" else mixed == apart
    wrong = np.flatnonzero(~same)
    assert not len(wrong), describe(
        name,
        [x[mixing] for x in operands],
        mixed,
        wrong,
        lambda i: f"but {apart[i].item()!r} among its own kind",
    )
