"""The CPU's loops give an element the same bits, whatever path it takes."""

import numpy as np
import pytest

import cxarray as cx
from comparisons import assert_same_bits
from cxarray import _core
from floating_ops import make_complex

pytestmark = pytest.mark.usefixtures("instruction_set")

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = ["float32", "float64"]


def near_powers_of_two(dtype):
    """Give both signs of each, in order of size, so that whole vectors are short."""
    info = np.iinfo(dtype)
    sizes = [2**bit + step for bit in range(info.bits + 1) for step in (-1, 0, 1)]
    signed = [sign * size for size in sizes for sign in (1, -1)]
    return np.array([x for x in signed if info.min <= x <= info.max], dtype)


@pytest.mark.parametrize("name", ["floor_divide", "remainder", "fmod"])
@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_division_is_exact(name, dtype):
    edges = near_powers_of_two(dtype)
    a, b = (x.ravel() for x in np.meshgrid(edges, edges))
    with np.errstate(all="ignore"):
        multiples = a // b * b
        for dividend in (a, multiples, multiples - 1):
            got = getattr(cx, name)(cx.asarray(dividend), cx.asarray(b))
            assert_same_bits(got, getattr(np, name)(dividend, b))
        for divisor in edges:
            near = edges // divisor * divisor
            dividend = np.concatenate([edges, near, near - 1])
            got = getattr(cx, name)(cx.asarray(dividend), divisor)
            assert_same_bits(got, getattr(np, name)(dividend, divisor))


@pytest.mark.parametrize("dtype", FLOATS)
def test_floats_truncate_to_long_integers(dtype):
    sizes = np.add.outer(2.0 ** np.arange(63), [-1, -0.5, -0.25, 0, 0.25, 0.5, 1, 1.5])
    for target, sign in [("int64", 1), ("int64", -1), ("uint64", 1)]:
        x = sign * sizes.ravel().astype(dtype)
        assert_same_bits(cx.asarray(x).astype(target), x.astype(target))


@pytest.mark.parametrize("dtype", FLOATS)
def test_a_real_divisor_rounds_each_part_once(dtype):
    re, im, x = np.random.default_rng(0).normal(size=(3, 50_000)).astype(dtype)
    x[::2] = np.nextafter(np.rint(4 * x[::2]) + 0.5, 0)  # The hardest to invert.
    got = _core.apply_row(
        "divide_real", cx.asarray(make_complex(re, im)), cx.asarray(x)
    )
    assert_same_bits(got, make_complex(re / x, im / x))


@pytest.mark.parametrize("dtype", FLOATS)
def test_exact_complex_quotients_are_exact(dtype):
    parts = np.random.default_rng(0).integers(1, 40, (4, 1000)).astype(dtype)
    ratio, b = make_complex(parts[0], -parts[1]), make_complex(-parts[2], parts[3])
    assert_same_bits(cx.asarray(ratio * b) / cx.asarray(b), ratio)


@pytest.mark.parametrize("name", ["sin", "cos", "log", "log10", "exp", "tanh"])
@pytest.mark.parametrize("dtype", FLOATS)
def test_length_and_place_do_not_show_in_a_result(name, dtype):
    function = getattr(cx, name)
    x = np.random.default_rng(0).uniform(0.1, 9, 1100).astype(dtype)
    x[[300, 301, 700, 701, 1099]] = [1e30, -1e30, -0.0, np.inf, np.nan]
    want = np.array(function(cx.asarray(x)))
    for length in (1, 7, 17, 33, 48, 129, 257, 528, 1099):
        for part in (slice(length), slice(-length, None)):
            y = cx.asarray(x[part])
            assert_same_bits(function(y), want[part])
            assert_same_bits(function(y, out=y), want[part])
