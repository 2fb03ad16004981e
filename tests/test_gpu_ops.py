"""Every op and cast on the GPU. test_double_single.py has float64's accuracy."""

import functools

import numpy as np
import pytest

import cxarray as cx
from floating_ops import INEXACT, ROWS, make_complex, run_numpy, stated_bound
from on_gpu import (
    names_for,
    needs_gpu,
    only_gpu,
    parts_of,
    random_bits,
    read_all,
    run_on_cpu,
    run_rows,
    same_values,
)
from test_accuracy import SLACK, hardest_angles, reference, samples
from test_special_values import agree, grid, magnification
from ulp import describe

pytestmark = needs_gpu

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
SINGLE = ["float32", "complex64"]
TINY = float(np.finfo(np.float32).tiny)


def loops(dtypes):
    return [(name, dtype) for dtype in dtypes for name in names_for(dtype)]


def check(name, operands, got, want, right):
    wrong = np.flatnonzero(~right)
    assert not len(wrong), describe(
        name, operands, got, wrong, lambda i: f"not {want[i].item()!r}"
    )


def flushed(x):
    """Replace float32 subnormals by zeros, as the GPU's arithmetic does."""
    if x.dtype.name not in SINGLE:
        return x
    parts = parts_of(x)
    return np.where(abs(parts) < TINY, np.copysign(0, parts), parts).view(x.dtype)[:, 0]


# Integers and booleans


def integer_values(rng, dtype):
    """Give the limits, every shift count, and numbers of every length."""
    if dtype == "bool":
        return np.array([False, True])
    limits = np.iinfo(dtype)
    edges = np.array([limits.min, limits.min + 1, limits.max - 1, limits.max], dtype)
    shifts = rng.integers(0, limits.bits, 60).astype(dtype)
    small = np.arange(-4, 67).astype(dtype)
    return np.concatenate([edges, small, random_bits(rng, dtype, 60) >> shifts])


@functools.cache
def integer_batch(dtype):
    rng = np.random.default_rng(0)
    values = integer_values(rng, dtype)
    x, y = (np.tile(axis.ravel(), 2) for axis in np.meshgrid(values, values))
    z = np.concatenate([x[: len(x) // 2], rng.choice(values, len(x) // 2)])
    jobs = {name: [x, y, z][: ROWS[name]["arity"]] for name in names_for(dtype)}
    jobs["where"] = [z > y, x, y]
    if "power" in jobs:
        jobs["power"] = [x, y & np.iinfo(dtype).max]
    return jobs, run_rows(jobs)


@pytest.mark.parametrize(("name", "dtype"), loops(["bool", *INTEGERS]))
def test_integer_op_gives_what_the_cpu_does(name, dtype):
    jobs, results = integer_batch(dtype)
    got, want = results[name], run_on_cpu(name, jobs[name])
    check(name, jobs[name], got, want, same_values(got, want))


# float32 and complex64


@functools.cache
def single_batch(dtype):
    dtype = np.dtype(dtype)
    return run_rows({name: samples(name, dtype) for name in names_for(dtype)})


@pytest.mark.parametrize(("name", "dtype"), loops(SINGLE))
def test_single_precision_op_meets_its_stated_bound(name, dtype):
    dtype = np.dtype(dtype)
    operands, got = samples(name, dtype), single_batch(dtype.name)[name]
    normal = np.all([flushed(x) == x for x in operands], axis=0)
    assert normal.mean() > 0.5

    want, bound = run_numpy(name, operands), stated_bound(name, operands, got)
    if bound == 0 or got.dtype.kind not in "fc":
        right = flushed(got) == flushed(want)
    else:
        truth = reference(name, dtype, got.dtype)
        # A result, or each of the products in a complex one, may have been flushed.
        lost = np.ldexp(TINY * (3 if dtype.kind == "c" else 1), -truth.exponent)
        right = truth.errors(got) <= bound + lost + SLACK
    if name == "exp2" and dtype.kind == "c":
        normal &= abs(operands[0].imag) * np.log(2) > TINY  # The angle, too.
    check(name, operands, got, want, right | ~normal)


def test_single_precision_angles_keep_their_digits():
    angles = hardest_angles("float32")
    for name, got in run_rows({n: [angles] for n in ("sin", "cos", "tan")}).items():
        want = run_on_cpu(name, [angles.astype(np.float64)])
        assert (abs(got - want) <= ROWS[name]["max_ulp"] * abs(np.spacing(got))).all()


def test_tiny_normal_operands_give_right_normal_results():
    rng = np.random.default_rng(0)
    x, y = (TINY * rng.uniform(1, 8, (2, 500))).astype(np.float32)
    x[::2] *= -1
    x[:100] *= np.exp2(rng.uniform(0, 120, 100)).astype(np.float32)
    names = ("arctan2", "fmod", "remainder", "floor_divide")
    for name, got in run_rows({name: [x, y] for name in names}).items():
        want = flushed(run_on_cpu(name, [x, y]))
        check(name, [x, y], got, want, agree(got, want, ROWS[name]["max_ulp"]))


# Special values

# With a huge or tiny part, the sign of a zero or the NaN beside an infinity depends on
# what overflows or underflows in between. That is nothing in double-single, and sooner
# than on the CPU in float32. The tests of accuracy cover such operands.
DEPENDS_ON_RANGE = {
    "complex64": {"divide", "power", "exp2", "arcsin", "arcsinh"},
    "complex128": {"multiply", "square", "divide", "power", "float_power", "expm1"},
}
# 2^-44, against the 2^-52 of an ulp.
DOUBLE_SINGLE_ULP = 256


@functools.cache
def special_batch(dtype):
    dtype = np.dtype(dtype)
    jobs = {}
    for name in names_for(dtype):
        # Three complex operands have over 100,000 combinations.
        step = 11 if dtype.kind == "c" and ROWS[name]["arity"] == 3 else 1
        jobs[name] = [flushed(x[::step]) for x in grid(name, dtype)]
    return jobs, run_rows(jobs)


def has_extreme_part(x):
    sizes = abs(parts_of(x))
    return ((sizes > 0) & (sizes < 1e-30) | (sizes > 1e30) & (sizes < np.inf)).any(1)


@pytest.mark.parametrize(("name", "dtype"), loops(INEXACT))
def test_special_values_are_those_of_the_cpu(name, dtype):
    jobs, results = special_batch(dtype)
    operands = jobs[name]
    got, want = flushed(results[name]), flushed(run_on_cpu(name, operands))
    right = same_values(got, want)
    if got.dtype.kind in "fc" and (bound := stated_bound(name, operands, got)):
        ulps = 2 * bound if dtype in SINGLE else DOUBLE_SINGLE_ULP
        if name in ("power", "float_power") and got.dtype.kind == "c":
            ulps = ulps * magnification(name, operands)
        right = agree(got, want, ulps)
    if name in DEPENDS_ON_RANGE.get(dtype, ()):
        right |= np.any([has_extreme_part(x) for x in operands], axis=0)
    check(name, operands, got, want, right)


# Conversions and moves


def test_float16_converts_exactly_with_its_subnormals():
    bits = np.arange(2**16, dtype=np.uint16)
    with np.errstate(all="ignore"):
        halves = bits.view(np.float16).astype(np.float32)
        ties = halves + np.diff(halves, append=np.float32(0)) / 2
        ties[np.isinf(ties)] = 65520  # Between the largest float16 and 2^16.
    decoded = run_rows({"decode_float16": [bits]})["decode_float16"]
    assert same_values(decoded, halves).all()

    for dtype in (np.float32, np.float64):
        with np.errstate(all="ignore"):
            tie = ties.astype(dtype)
            beside = [np.nextafter(tie, -np.inf), np.nextafter(tie, np.inf)]
            x = np.concatenate([halves, tie, *beside, tie * 1e9, tie * 1e-9])
            want = x.astype(np.float16)
        got = run_rows({"encode_float16": [x]})["encode_float16"].view(np.float16)
        check("encode_float16", [x], got, want, same_values(got, want))


def cast_operands(dtype):
    """Give numbers at and beside the limits and ties of every other type."""
    rng = np.random.default_rng(0)
    if dtype == "bool":
        return np.array([False, True])
    if dtype in INTEGERS:
        near_ties = [
            (2**digits + odd << shift) + nudge
            for digits in (24, 53)
            for odd in (1, 3)
            for shift in range(64 - digits)
            for nudge in (-1, 0, 1)
        ]
        near_ties = np.array(near_ties, np.uint64).astype(dtype)
        return np.concatenate([integer_values(rng, dtype), near_ties, -near_ties])
    real = np.finfo(dtype).dtype
    twos = np.exp2([*range(-152, -122), *range(-2, 66), 127, 128])
    sizes = np.outer(twos, [1 - 2**-25, 1, 1 + 2**-24, 1 + 3 * 2**-24, 1.5]).ravel()
    with np.errstate(all="ignore"):
        sizes = np.append(sizes, [0, np.inf, np.nan]).astype(real)
        sizes = np.concatenate([sizes, *(np.nextafter(sizes, y) for y in (0, np.inf))])
        x = flushed(np.concatenate([sizes, -sizes, random_bits(rng, real, 1000)]))
    return x if real == dtype else make_complex(x, rng.permutation(x))


@functools.cache
def cast_batch():
    dtypes = ["bool", *INTEGERS, *INEXACT]
    sources = {dtype: np.resize(cast_operands(dtype), 5000) for dtype in dtypes}

    def convert_all():
        arrays = {dtype: cx.asarray(x) for dtype, x in sources.items()}
        return read_all(
            {
                (source, target): x.astype(target)
                for source, x in arrays.items()
                for target in dtypes
                if x.dtype.kind != "c" or np.dtype(target).kind in "bc"
            }
        )

    with only_gpu():
        got = convert_all()
    with cx.options(device="cpu"):
        return sources, got, convert_all()


@pytest.mark.parametrize("source", ["bool", *INTEGERS, *INEXACT])
def test_casts_give_what_the_cpu_does(source):
    sources, got, want = cast_batch()
    for key in [key for key in want if key[0] == source]:
        right = same_values(got[key], want[key])
        check(f"to_{key[1]}", [sources[source]], got[key], want[key], right)


def test_moves_and_bit_casts_keep_every_bit():
    def program(xp, x, mask):
        word = f"uint{np.finfo(x.dtype).bits}"
        chosen = xp.where(mask, x, x[::-1])
        return {
            "reversed": x[::-1].copy(),
            "chosen": chosen,
            "bits": ~xp.where(mask, x.real, x[::-1].imag).view(word),
            "from bits": xp.where(
                mask, (~x.real.view(word)).view(x.real.dtype), x.real
            ),
        }

    rng = np.random.default_rng(0)
    mask = rng.random(20_000) < 0.5
    for dtype in ("complex64", "complex128"):
        x = random_bits(rng, dtype, len(mask))
        with only_gpu():
            got = read_all(program(cx, cx.asarray(x), cx.asarray(mask)))
        for key, want in program(np, x, mask).items():
            assert got[key].tobytes() == want.tobytes(), key


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "int64", *INEXACT])
def test_each_reorderable_op_reduces(dtype):
    # Small whole numbers, so that no order of the operations rounds.
    rng = np.random.default_rng(0)
    x = rng.choice([-2, -1, 0, 1, 2], (5, 70), p=[0.05, 0.44, 0.01, 0.45, 0.05])
    if np.dtype(dtype).kind == "c":
        x = x * rng.choice([1, 1j], x.shape)
    x = x.astype(dtype)
    names = [name for name in names_for(dtype) if ROWS[name]["reorderable"]]

    def program(xp):
        values = xp.asarray(x)
        return {
            name: getattr(xp, name).reduce(
                values, axis=1, dtype=None if name.startswith("logical") else dtype
            )
            for name in names
        }

    with only_gpu():
        got = read_all(program(cx))
    for name, want in program(np).items():
        np.testing.assert_array_equal(got[name], want, strict=True, err_msg=name)
