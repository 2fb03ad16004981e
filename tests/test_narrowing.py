"""No constant, double, 64-bit integer or offset is silently narrowed."""

import numpy as np
import pytest

import cxarray as cx
from oracle import (
    assert_each_element_matches,
    assert_matches_numpy,
    needs_memory,
    sample,
)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_fusion_keeps_every_digit_of_a_constant(dtype, machinery):
    def program(xp, x):
        return x * x * (3 / 11), x * 5**-0.5, x + 1e-9, xp.full(2, 1 / 3, dtype)

    assert_matches_numpy(program, sample(600, dtype), ulps=0)


@pytest.mark.parametrize("name", ["sin", "cos", "exp", "log", "sqrt"])
def test_double_functions_are_not_computed_in_single(name, machinery):
    assert_each_element_matches(name, np.linspace(1.1, 1.5, 300), ulps=64)


def test_double_values_are_never_narrowed(machinery):
    x = np.array([np.nextafter(1, 2), np.e, 1e-300])
    assert_matches_numpy(lambda xp, x: (x, xp.asarray(x.tolist()), x * 1j), x)
    assert_matches_numpy(lambda xp, z: z * z, sample(300, np.complex128), ulps=2)
    assert_matches_numpy(lambda xp, z: xp.fft.fft(z), sample(16, np.complex128), ulps=8)


def test_int64_keeps_its_high_bits(machinery):
    def program(xp, n):
        return n + 1, n.sum(), xp.eye(3, dtype=xp.int64) @ n

    assert_matches_numpy(program, np.array([2**32 - 1, 2**61 + 1, -(2**35)]))


@pytest.mark.parametrize("name", ["add", "subtract", "maximum"])
@pytest.mark.parametrize("dtype", ["int64", "uint64"])
def test_scattered_integers_carry_and_borrow_across_32_bits(name, dtype, laid_out):
    def program(xp, index, steps):
        out = laid_out(xp, xp.zeros(3, dtype))
        getattr(xp, name).at(out, index, steps)
        return out

    steps = np.array([2**32 - 1, 1, 2**60 + 1, -3, -(2**33)]).astype(dtype)
    assert_matches_numpy(program, np.array([0, 0, 1, 1, 2]), steps)


def test_offsets_pass_32_bits():
    grid = cx.arange(2**17)[:, None] * 2**16 + cx.arange(2**16)
    assert grid[-1, 3:5].copy().tolist() == [2**33 - 2**16 + 3, 2**33 - 2**16 + 4]


@needs_memory
@pytest.mark.devices("cpu")
def test_a_gather_reaches_past_two_to_the_31(request):
    shape = 2**15 + 2, 2**16
    if request.config.getoption("full"):
        big = cx.zeros(shape, cx.uint8)
    else:  # Pages that nothing touches take no memory and no time.
        big = cx.asarray(np.zeros(shape, np.uint8), copy=False)
    big[-1, 5:8] = 77
    want = np.zeros((3, 10), np.uint8)
    want[2, 5:8] = 77
    assert big[cx.asarray([0, 2**15, 2**15 + 1])][:, :10].tolist() == want.tolist()
