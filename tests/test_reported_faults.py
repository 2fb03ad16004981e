"""Kinds of fault that people have reported in other array libraries."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cxarray as cx
from oracle import assert_matches_numpy, epsilon, sample

pytestmark = pytest.mark.usefixtures("device")

INF, NAN = np.inf, np.nan


def assert_each_element_matches(name, x, ulps=8):
    """Compare one at a time, so that a huge result cannot excuse a tiny one."""
    got = np.array(getattr(cx, name)(x))
    with np.errstate(all="ignore"):
        want = getattr(np, name)(x)
    rtol = ulps * epsilon(want.dtype)
    np.testing.assert_allclose(got, want, rtol=rtol, strict=True)


def test_python_and_numpy_numbers_make_arrays():
    assert_matches_numpy(
        lambda xp: (xp.add(1 + 2j, 3 + 4j), xp.array(1.0), xp.array(np.double(1.0)))
    )


@pytest.mark.parametrize("name", ["abs", "sqrt", "log"])
def test_complex_functions_survive_squares_that_would_not(name, machinery):
    z = np.array([6e30 - 8e30j, 1e-28 + 2e-28j, -2e38, 3e-33j], np.complex64)
    assert_each_element_matches(name, z)


def test_complex_exp_is_finite_where_its_modulus_is_not(machinery):
    z = np.array([88.85 + 0.75j, 150, -150], np.complex64)
    assert_each_element_matches("exp", z)
    assert cx.isfinite(cx.exp(z)).tolist() == [True, False, True]


@pytest.mark.parametrize("name", ["sqrt", "log", "arcsin", "arccos", "arctanh"])
def test_a_signed_zero_picks_the_side_of_a_branch_cut(name, machinery):
    z = [complex(real, zero) for real in (-2, 2) for zero in (0.0, -0.0)]
    assert_each_element_matches(name, np.array(z, np.complex64))


@pytest.mark.parametrize("exponent", [0, 1, 2, 3, 0.5, 2.3])
def test_complex_powers_at_zero_and_in_each_quadrant(exponent, machinery):
    z = np.array([0, -2, 3j, 1 + 2j, -1 + 2j, -1 - 2j, 1 - 2j], np.complex64)
    ulps = 0 if isinstance(exponent, int) else 8
    assert_matches_numpy(lambda xp, z: z**exponent, z, ulps=ulps)


def test_either_part_makes_a_number_infinite_or_nan(machinery):
    parts = [1, INF, -INF, NAN]
    z = np.array([complex(re, im) for re in parts for im in parts], np.complex64)
    assert_matches_numpy(lambda xp, z: (xp.isinf(z), xp.isnan(z), xp.isfinite(z)), z)


def test_the_spread_of_complex_numbers_is_real(machinery):
    z = sample((6, 9), np.complex64)
    assert_matches_numpy(lambda xp, z: (z.var(), z.std(axis=0)), z, ulps=8)


def test_products_keep_a_pending_conjugate(machinery):
    def program(xp, a, b):
        return (
            a[1].conj().T @ b[1],
            a @ b.conj().mT,
            xp.einsum("nij,nij->n", a.conj(), b),
        )

    a, b = (sample((2, 5, 6), np.complex64, seed) for seed in (1, 2))
    assert_matches_numpy(program, a, b, ulps=16)


def test_fusion_keeps_both_parts_of_a_complex_constant(machinery):
    def program(xp, x, z):
        return (x - z) * (1.5 + 3j) - 1j * x

    assert_matches_numpy(program, sample((70, 5), "f4"), sample(5, "c8"), ulps=4)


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


def test_int64_keeps_its_high_bits(machinery):
    def program(xp, n):
        return n + 1, n.sum(), xp.eye(3, dtype=xp.int64) @ n

    assert_matches_numpy(program, np.array([2**32 - 1, 2**61 + 1, -(2**35)]))


def test_numpy_integers_index():
    def program(xp, z):
        return z[np.int64(-2)], z[np.uint8(1) : np.int16(5)]

    assert_matches_numpy(program, sample(7, np.complex64))


def test_a_column_updates_from_itself(machinery):
    def program(xp, m):
        m[:, 2] = m[:, 2] * xp.asarray([-3], dtype=m.dtype)
        return m

    assert_matches_numpy(program, sample((4, 4), np.float32))


def test_offsets_pass_32_bits():
    grid = cx.arange(2**17)[:, None] * 2**16 + cx.arange(2**16)
    assert grid[-1, 3:5].copy().tolist() == [2**33 - 2**16 + 3, 2**33 - 2**16 + 4]


def test_strided_numpy_arrays_convert(machinery):
    z = sample((5, 8), np.complex64)
    for view in (z.T, z[::-2, 1::3], z.imag, np.broadcast_to(z[2], (4, 8))):
        np.testing.assert_array_equal(np.array(cx.asarray(view) * 1), view, strict=True)


@pytest.mark.parametrize("size", [2, 300])
def test_a_long_loop_needs_no_evaluation(size):
    def program(xp, x):
        for _ in range(30_000):
            x = x * 0.75 + 1
        return x

    assert_matches_numpy(program, sample(size, np.float32))


def test_other_threads_evaluate_what_this_one_recorded(machinery):
    def program(xp, z):
        pending = xp.exp(z) * 3
        with ThreadPoolExecutor(3) as pool:
            return list(pool.map(lambda k: xp.asarray(np.array(pending - k)), range(6)))

    assert_matches_numpy(program, sample(2000, np.complex64), ulps=8)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_computes(machinery):
    x = cx.arange(300_000)
    cx.eval(x * x)  # Starts the worker threads, which a child does not inherit.

    def work():
        with cx.options(device="cpu"):
            assert (2 * x).sum() == x.size * (x.size - 1)

    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    child.join(30)
    child.kill()
    assert child.exitcode == 0
