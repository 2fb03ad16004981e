"""float64 and complex128 on the GPU: their error bounds, and what stays exact."""

import functools
import math

import numpy as np
import pytest
from mpmath import mp

import cxarray as cx
from cxarray import _core
from floating_ops import ROWS, TRUE_VALUES, error_floor
from on_gpu import (
    names_for,
    needs_gpu,
    only_gpu,
    random_bits,
    read_all,
    run_on_cpu,
    run_rows,
    same_values,
)
from precision import nearest_pair
from test_accuracy import hardest_angles, samples
from ulp import Reference, describe

pytestmark = [pytest.mark.own_device, needs_gpu]

FLOAT64 = np.dtype(np.float64)
ARITHMETIC = {"add", "subtract", "multiply", "divide", "square", "reciprocal", "sqrt"}
# These round, but to the same bits as on the CPU.
IEEE = {"fma", "ldexp", "remainder", "encode_float16"}


def rounds(name, dtype):
    """Tell whether a loop computes in double-single."""
    row = ROWS[name]
    if dtype == "complex128" or name == "cis":
        return row["complex_ulp"] > 0
    return row["max_ulp"] > 0 and name not in IEEE


def loops(rounding):
    return [
        (name, dtype)
        for dtype in ("float64", "complex128")
        for name in names_for(dtype)
        if rounds(name, dtype) == rounding
    ]


def allowed_ulp(name):
    """Give the bound. An ulp is as much as 2^-52 of a number."""
    return 2.0 ** (52 - (44 if name in ARITHMETIC else 42))


def check_bound(name, operands, got):
    floor = error_floor(name, operands[0].dtype)
    rounded = [nearest_pair(x) for x in operands]
    errors = Reference.compute(TRUE_VALUES[name], rounded, got.dtype, floor).errors(got)
    # The ulp of a subnormal is more than 2^-52 of it, so fewer are allowed.
    with np.errstate(all="ignore"):
        share = 1 if floor else np.fmin(abs(got) / np.finfo(FLOAT64).tiny, 1)
    wrong = np.flatnonzero(errors > allowed_ulp(name) * share + (share < 1))
    assert not len(wrong), describe(
        name, operands, got, wrong, lambda i: f"{errors[i]:.3g} ulp off"
    )


def check_same(name, operands, got, want):
    wrong = np.flatnonzero(~same_values(got, want))
    assert not len(wrong), describe(
        name, operands, got, wrong, lambda i: f"not {want[i].item()!r}"
    )


def awkward_doubles(rng, count):
    """Draw numbers whose last bits matter: beside integers, halves and the limits."""
    exponents = np.concatenate([rng.integers(-3, 56, 7), [-1074, -1022, 1023]])
    whole = rng.integers(1, 2 ** rng.integers(1, 54, count), dtype=np.int64)
    families = [
        whole * rng.choice([0.25, 0.5, 1], count),
        np.ldexp(1.0, rng.choice(exponents, count)),
        np.ldexp(1.0, rng.integers(-3, 56, count)),
        np.ldexp(rng.random(count), rng.integers(-3, 56, count)),
        np.ldexp(rng.random(count), rng.integers(-1074, -960, count)),
        random_bits(rng, FLOAT64, count),
        rng.choice([0, np.inf, np.nan, np.finfo(FLOAT64).max], count),
    ]
    bits = np.choose(rng.integers(0, len(families), count), families).view(np.int64)
    nudged = (bits + rng.choice([-1, 0, 0, 1], count)).view(FLOAT64)
    return np.copysign(nudged, rng.choice([-1, 1], count))


def awkward_operands(name, dtype, count=6000):
    rng = np.random.default_rng(0)
    parts = np.dtype(dtype).itemsize // 8
    operands = [
        awkward_doubles(rng, count * parts).view(dtype)
        for _ in range(ROWS[name]["arity"])
    ]
    first, last = operands[0], operands[-1]
    if name == "where":
        operands[0] = rng.random(count) < 0.5
    elif name == "ldexp":
        operands[1] = rng.integers(-2200, 2200, count, np.int32) >> rng.integers(
            0, 8, count, np.int32
        )
    elif len(operands) > 1:
        # Partners that differ only in bits that a pair of floats does not have.
        with np.errstate(all="ignore"):
            close = -first * operands[1] if name == "fma" else first
        bits = close[::3].copy().view(np.int64)
        last[::3] = (bits + rng.integers(-2, 3, len(bits))).view(dtype)
    return operands


@functools.cache
def batch(dtype):
    """Run every row, in the same kernels as test_gpu_ops.py compiles."""
    jobs = {
        name: samples(name, np.dtype(dtype))
        if rounds(name, dtype)
        else awkward_operands(name, dtype)
        for name in names_for(dtype)
    }
    return jobs, run_rows(jobs)


@pytest.mark.parametrize(("name", "dtype"), loops(rounding=True))
def test_op_meets_its_bound_over_the_whole_range(name, dtype):
    jobs, results = batch(dtype)
    step = 1 if dtype == "float64" else 3  # mpmath is slow on complex numbers.
    check_bound(name, [x[::step] for x in jobs[name]], results[name][::step])


@pytest.mark.parametrize(("name", "dtype"), loops(rounding=False))
def test_op_is_exact_on_all_53_bits(name, dtype):
    jobs, results = batch(dtype)
    check_same(name, jobs[name], results[name], run_on_cpu(name, jobs[name]))


def test_angles_nearest_to_a_quadrant_keep_their_digits():
    # A pair holds all 53 bits of some of these, and the rest move to the nearest pair.
    with mp.workprec(100):
        multiples = [float(k * mp.pi / 2) for k in range(1, 2**20, 4099)]
    angles = np.concatenate([hardest_angles("float64"), multiples])
    for name, got in run_rows({n: [angles] for n in ("sin", "cos", "tan")}).items():
        check_bound(name, [angles], got)


def test_log1p_keeps_its_digits_near_minus_one():
    # Halfway between two floats, where subtracting 1 from 1 + x would round.
    rng = np.random.default_rng(0)
    x = -1 + (rng.integers(1, 50, 1000) + 0.5) * 2.0**-24
    x += rng.integers(-(2**8), 2**8, 1000) * 2.0**-53
    check_bound("log1p", [x], run_rows({"log1p": [x]})["log1p"])


def test_results_overflow_and_underflow_where_float64_does():
    info = np.finfo(FLOAT64)
    least, most = info.smallest_subnormal, info.max
    cases = {
        "multiply": [
            (most, 1),
            (most, 1 + info.eps),
            (2.0**512, 2.0**512),
            (2.0**-537, 2.0**-537),
            (least, 0.5),
            (-least, 0.5 + 2.0**-50),
            (3 * least, 0.5),
            (info.tiny, 1 - 2.0**-53),
        ],
        "add": [
            (most, 2.0**970),
            (most, 2.0**969),
            (info.tiny, -least),
            (least, least),
        ],
        "divide": [(1, 2.0**-1024), (1, 2.0**-1023), (least, -2), (5 * least, 2)],
        "sqrt": [(least,), (2.0**1022,)],
        "exp2": [(1023,), (1024,), (-1074,), (-1074.9,), (-1075,)],
        "exp": [(709.7828,), (-745.1332,), (-745.1333,)],
        "power": [(2, 1024), (-2, 1023), (0.5, 1074), (-0.5, 1075), (10, -323)],
    }
    jobs = {name: list(np.array(rows, FLOAT64).T) for name, rows in cases.items()}
    for name, got in run_rows(jobs).items():
        check_same(name, jobs[name], got, run_on_cpu(name, jobs[name]))


def test_small_exact_results_are_exact():
    rng = np.random.default_rng(0)
    a, b = rng.integers(1, 2**45, (2, 2000))
    factor = rng.integers(1, 2 ** rng.integers(1, 45, 2000))
    cofactor = a // factor + 1
    n = np.arange(1, 2000)
    twos = np.arange(-1074, 1024)
    powers = [(x**y, x, y) for x in range(2, 300) for y in range(40) if x**y < 2**40]
    power, base, exponent = np.array(powers).T
    cases = {
        "add": (a + b, a, b),
        "subtract": (a - b, a, b),
        "multiply": (factor * cofactor, factor, cofactor),
        "divide": (cofactor, factor * cofactor, factor),
        "sqrt": (a >> 22, (a >> 22) ** 2),
        "cbrt": (-n, -(n**3)),
        "hypot": (5 * n, 3 * n, 4 * n),
        "power": (power, base, exponent),
        "float_power": (n, n**2, np.full(len(n), 0.5)),
        "exp2": (np.ldexp(1.0, twos), twos),
        "log2": (twos, np.ldexp(1.0, twos)),
        "log10": (np.arange(21), 10.0 ** np.arange(21)),
    }
    jobs = {name: [x.astype(FLOAT64) for x in case[1:]] for name, case in cases.items()}
    for name, got in run_rows(jobs).items():
        check_same(name, jobs[name], got, cases[name][0].astype(FLOAT64))


def test_familiar_identities_hold():
    rng = np.random.default_rng(0)
    with only_gpu():
        x, y = map(cx.asarray, rng.normal(size=(2, 2000)))
        z = cx.asarray(rng.normal(size=4000).view(np.complex128))
        truths = read_all(
            {
                "sums commute": x + y == y + x,
                "products commute": x * y == y * x,
                "a norm is real": (z * z.conj()).imag == 0,
                "a number divides itself": z / z == 1,
                "no angle passes pi": cx.arctan2(x * 1e-20, -abs(y)) <= np.pi,
            }
        )
    assert [claim for claim, holds in truths.items() if not holds.all()] == []


# One of each way in which a result is passed on: still split, as bits, or cast.
CONSUMERS = {
    "subtract": lambda v, x: v - x,
    "multiply": lambda v, x: v * 2.0**600,
    "equal": lambda v, x: v == x,
    "less": lambda v, x: v < -v * x,
    "maximum": lambda v, x: cx.maximum(v, x) + x,
    "copysign": lambda v, x: cx.copysign(x, -v),
    "floor": lambda v, x: cx.floor(v) - v,
    "float32": lambda v, x: v.astype(cx.float32),
    "bits": lambda v, x: ~v.view(cx.uint64),
}


@pytest.mark.parametrize("name", ["add", "divide"])
def test_a_result_is_the_same_fused_or_stored(name):
    operands = awkward_operands(name, "float64")

    def consume(stores):
        x, y = map(cx.asarray, operands)
        value = _core.apply_row(name, x, y)
        if stores:
            cx.eval(value)
        return read_all({key: f(value, x) for key, f in CONSUMERS.items()})

    with only_gpu() as fused_cost:
        fused = consume(stores=False)
    with only_gpu() as stored_cost:
        stored = consume(stores=True)
    assert (fused_cost.kernels, stored_cost.kernels) == (1, 2)
    for key in CONSUMERS:
        check_same(key, operands, fused[key], stored[key])


@pytest.mark.parametrize("axis", [0, 1])
def test_sums_of_one_sign_stay_accurate(axis):
    # Equal terms round the same way each time, which random ones would hide.
    count = 100_000
    rng = np.random.default_rng(0)
    rows = np.stack([np.full(count, 0.1), rng.random(count) * 1e-300, np.arange(count)])
    with only_gpu():
        got = np.array(cx.asarray(rows if axis else rows.T.copy()).sum(axis))
    want = np.array([math.fsum(row) for row in rows])
    assert (abs(got / want - 1) < 2.0**-46).all()
    assert got[2] == want[2]


def test_sums_keep_special_values_and_cancel_exactly():
    rows = [
        [-0.0, -0.0, -0.0],
        [1, np.inf, 1e308],
        [np.inf, 1, -np.inf],
        [1e308, 1e308, 1],
        [1, 2.0**-40, -1],
        [5e-324, 5e-324, 5e-324],
    ]
    with only_gpu():
        got = np.array(cx.asarray(rows).sum(axis=1))
    want = np.array([0, np.inf, np.nan, np.inf, 2.0**-40, 1.5e-323])
    assert same_values(got, want).all()


def test_extremes_of_stored_values_keep_all_53_bits():
    x = 0.1 + np.spacing(0.1) * np.random.default_rng(0).permutation(1000)
    with only_gpu():
        values = cx.asarray(x)
        got = read_all({"max": values.max(), "min": values.min()})
    assert (got["max"], got["min"]) == (x.max(), x.min())
