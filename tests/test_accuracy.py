"""Every floating op meets the error bound in its row, on every instruction set."""

import functools
import os

import numpy as np
import pytest
from mpmath import mp

from floating_ops import (
    ROWS,
    TRUE_VALUES,
    cases,
    error_floor,
    make_complex,
    operand_dtypes,
    run,
    run_numpy,
    stated_bound,
)
from ulp import Reference, describe

PER_FAMILY = int(os.environ.get("ACCURACY_SAMPLES", "40"))
# The references carry about 106 bits, so a tie can seem to be a hair over a half.
SLACK = 1e-9

pytestmark = pytest.mark.usefixtures("instruction_set")


def signs(rng):
    return rng.choice([-1.0, 1.0], PER_FAMILY)


def spread(rng, low, high):
    """Draw numbers of either sign, with binary exponents between the limits."""
    return signs(rng) * np.exp2(rng.uniform(low, high, PER_FAMILY))


def real_families(rng, info):
    """Draw from each region where an algorithm changes or a formula is fragile."""

    def uniform(limit):
        return rng.uniform(-limit, limit, PER_FAMILY)

    def near(centre):
        return centre * (1 + spread(rng, -info.nmant, -1))

    lowest = info.minexp - info.nmant
    return [
        uniform(1),
        uniform(4),
        uniform(40),
        uniform(1.1 * info.maxexp),
        spread(rng, -info.nmant - 4, info.nmant + 4),
        spread(rng, lowest, info.maxexp),
        spread(rng, lowest, info.minexp + 2),
        spread(rng, info.maxexp - 2, info.maxexp),
        near(signs(rng)),
        near(signs(rng) * 2.0 ** (info.maxexp // 2)),  # Squares overflow.
        signs(rng) * info.maxexp * np.log(2) + uniform(1.5),  # exp overflows.
        np.rint(spread(rng, 0, info.nmant)) * (np.pi / 2),
        np.rint(uniform(12)) / 2,
    ]


def complex_families(rng, info):
    def paired(reals, imaginaries):
        return make_complex(np.ravel(reals), np.ravel(imaginaries))

    def turn():
        return np.exp(1j * rng.uniform(-np.pi, np.pi, PER_FAMILY))

    def small():
        return spread(rng, -info.nmant, -1)

    branch_points = rng.choice([1, -1, 1j, -1j], PER_FAMILY)
    beside = 1j * spread(rng, info.minexp - info.nmant, -1)
    mixed = [rng.permutation(np.ravel(real_families(rng, info))) for _ in range(2)]
    return [
        paired(real_families(rng, info), real_families(rng, info)),
        paired(*mixed)[: 6 * PER_FAMILY],
        turn() * (1 + small()),
        turn() - 1,
        branch_points + turn() * small(),
        branch_points * (1 + beside),
        branch_points * (rng.uniform(0, 3, PER_FAMILY) + beside),  # Along the cuts.
        branch_points * (rng.integers(1, 9, PER_FAMILY) * np.pi / 2 + turn() * small()),
    ]


def draw(rng, dtype, loop):
    info = np.finfo(loop)
    if dtype.kind in "bi":
        count = len(draw(rng, loop, loop))
        reach = 3 * info.maxexp
        low, high = (0, 2) if dtype.kind == "b" else (-reach, reach)
        return rng.integers(low, high, count)
    families = complex_families if loop.kind == "c" else real_families
    values = np.concatenate(families(rng, info))
    return values if dtype.kind == "c" else values.real


def hard_partners(rng, name, operands, info):
    """Choose last operands that cancel against the others, or strain the op."""
    x = operands[0]
    closeness = np.exp2(-rng.uniform(0, info.nmant, len(x)))
    nudge = 1 + rng.uniform(-1, 1, len(x)) * closeness
    if name in ("power", "float_power"):
        whole_range = rng.uniform(-1.1, 1.02, len(x)) * info.maxexp / np.log2(abs(x))
        return np.where(
            rng.random(len(x)) < 0.5, whole_range, rng.integers(-9, 10, len(x))
        )
    if name == "logaddexp":
        return np.log(-np.expm1(x)) * nudge
    if name == "logaddexp2":
        return np.log2(1 - np.exp2(x)) * nudge
    if name in ("fma", "multiply_add"):
        return -x * operands[1] * nudge
    return x * nudge * rng.choice([-1, 1], len(x))


def within_promise(name, operands, info):
    """Select the operands that a bound covers. For most ops, that is all of them."""
    is_complex = np.iscomplexobj(operands[0])
    if name == "multiply_add" or (is_complex and name in ("multiply", "square")):
        # As in NumPy, a product that overflows may spoil the sum that it is part of.
        a, b = operands * 2 if name == "square" else operands[:2]
        return abs(a) * abs(b) < info.max
    if name in ("power", "float_power") and is_complex:
        # The same goes for whole powers. And a huge angle has no correct digits.
        exponent = operands[1] * np.log(operands[0])
        return (exponent.real < np.log(info.max)) & (abs(exponent) < 4 * info.maxexp)
    return np.ones(len(operands[0]), bool)


@functools.cache
def samples(name, dtype):
    """Give finite, nonzero operands. test_special_values.py covers the others."""
    rng = np.random.default_rng(0)
    dtypes = operand_dtypes(name, dtype)
    with np.errstate(all="ignore"):
        operands = [draw(rng, d, dtype).astype(d) for d in dtypes]
        if len(dtypes) > 1 and dtypes[0] == dtypes[-1]:
            *others, last = operands
            partners = hard_partners(rng, name, operands, np.finfo(dtype)).astype(dtype)
            operands = [np.tile(x, 3) for x in others]
            operands.append(np.concatenate([last, rng.permutation(last), partners]))
        keep = within_promise(name, operands, np.finfo(dtype))
    for x in operands:
        if x.dtype.kind in "fc":
            keep &= np.isfinite(x) & (x != 0)
    if dtype.kind == "c" and dtypes[0] == dtype:
        # mpmath has no signed zero with which to choose a side of a branch cut.
        keep &= (operands[0].real != 0) & (operands[0].imag != 0)
    assert keep.mean() > 0.5
    return [x[keep] for x in operands]


@functools.cache
def reference(name, dtype, result_dtype):
    return Reference.compute(
        TRUE_VALUES[name], samples(name, dtype), result_dtype, error_floor(name, dtype)
    )


@pytest.mark.parametrize(("name", "dtype"), cases())
def test_op_meets_its_stated_bound(name, dtype):
    operands = samples(name, dtype)
    got, numpy = run(name, operands), run_numpy(name, operands)
    assert got.dtype == numpy.dtype

    bound = stated_bound(name, operands, got)
    if bound == 0 or got.dtype.kind not in "fc":
        np.testing.assert_array_equal(got, numpy)
        return

    assert name in TRUE_VALUES, f"add {name} to TRUE_VALUES in floating_ops.py"
    errors = reference(name, dtype, got.dtype).errors(got)
    wrong = np.argsort(-errors)[: np.count_nonzero(errors > bound + SLACK)]
    assert not len(wrong), describe(
        name, operands, got, wrong, lambda i: f"{errors[i]:.3g} ulp off (bound {bound})"
    )


@functools.cache
def hardest_angles(dtype):
    """Give, for every few exponents, the number nearest to a multiple of pi / 2.

    Its significand is a denominator of the continued fraction of `2^exponent / (pi/2)`.
    """
    info = np.finfo(dtype)
    digits = info.nmant + 1
    angles = []
    with mp.workprec(info.maxexp + 4 * digits):
        top = info.maxexp - digits
        for exponent in [*range(2 - digits, 30), *range(top, 30, -3)]:
            rest, previous, best = mp.frac(mp.ldexp(2 / mp.pi, exponent)), 0, 1
            while (following := int(1 / rest) * best + previous) < 2**digits:
                rest, previous, best = mp.frac(1 / rest), best, following
            angles.append(np.ldexp(float(best), exponent))
    return np.array(angles, dtype)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
def test_angles_nearest_to_a_quadrant_keep_their_digits(name, dtype):
    angles = [hardest_angles(dtype)]
    errors = Reference.compute(TRUE_VALUES[name], angles, dtype).errors(
        run(name, angles)
    )
    assert errors.max() <= ROWS[name]["max_ulp"]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_representable_results_are_exact(dtype):
    def check(name, want, *operands):
        got = run(name, [np.array(x, dtype) for x in operands])
        np.testing.assert_array_equal(got, np.array(want, dtype), err_msg=name)

    info = np.finfo(dtype)
    limit = 2 ** (info.nmant + 1)
    powers = [(b**n, b, n) for b in range(2, 200) for n in range(54) if b**n < limit]
    check("power", *zip(*powers, strict=True))
    check("log10", *zip(*[(n, p) for p, b, n in powers if b == 10], strict=True))

    exponents = np.arange(info.minexp - info.nmant, info.maxexp)
    twos = np.ldexp(1.0, exponents)
    check("exp2", twos, exponents)
    check("log2", exponents, twos)
    check("power", twos, np.full(len(twos), 2), exponents)

    n = np.arange(1, 250)
    check("cbrt", -n, -(n**3))
    check("power", n, n**2, np.full(len(n), 0.5))
    check("hypot", 5 * n, 3 * n, 4 * n)
    check(
        "arctan2",
        np.pi * np.array([0.25, 0.5, 1, -0.75]),
        [1, 1, 0, -1],
        [1, 0, -1, -1],
    )


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_the_measure_counts_ulp(dtype):
    x = np.array([1.25, -3000, np.finfo(dtype).smallest_subnormal], dtype)
    measure = Reference.compute(lambda value: value, [x], dtype)
    assert measure.errors(x).tolist() == [0, 0, 0]
    assert measure.errors(x + 3 * np.spacing(x)).tolist() == [3, 3, 3]
    assert measure.errors(np.full_like(x, np.nan)).tolist() == [np.inf] * 3
