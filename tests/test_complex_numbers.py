"""Complex numbers keep both parts, their range and their branch cuts."""

import numpy as np
import pytest

import cxarray as cx
from oracle import assert_each_element_matches, assert_matches_numpy, sample

INF, NAN = np.inf, np.nan

each_complex = pytest.mark.parametrize("dtype", ["complex64", "complex128"])


@pytest.mark.parametrize("name", ["abs", "sqrt", "log", "sign", "arcsinh"])
def test_complex_functions_survive_squares_that_would_not(name, machinery):
    z = np.array([6e30 - 8e30j, 1e-28 + 2e-28j, -2e38, 3e-33j], np.complex64)
    assert_each_element_matches(name, z)
    assert_each_element_matches(name, np.array([3e250 + 4e250j, -5e-260 + 1e-259j]))


def test_complex_exp_is_finite_where_its_modulus_is_not(machinery):
    z = np.array([88.85 + 0.75j, 150, -150], np.complex64)
    assert_each_element_matches("exp", z)
    assert cx.isfinite(cx.exp(z)).tolist() == [True, False, True]
    assert_each_element_matches("exp", np.array([709.9 + 0.8j, 800, -800]))


@pytest.mark.parametrize("name", ["sqrt", "log", "arcsin", "arccos", "arctanh"])
@each_complex
def test_a_signed_zero_picks_the_side_of_a_branch_cut(name, dtype, machinery):
    z = [complex(real, zero) for real in (-2, 2) for zero in (0.0, -0.0)]
    assert_each_element_matches(name, np.array(z, dtype))


@pytest.mark.parametrize("exponent", [0, 1, 2, 3, 0.5, 2.3])
@each_complex
def test_complex_powers_at_zero_and_in_each_quadrant(exponent, dtype, machinery):
    z = np.array([0, -2, 3j, 1 + 2j, -1 + 2j, -1 - 2j, 1 - 2j], dtype)
    ulps = 0 if isinstance(exponent, int) else 8
    assert_matches_numpy(lambda xp, z: z**exponent, z, ulps=ulps)


@each_complex
def test_either_part_makes_a_number_infinite_or_nan(dtype, machinery):
    parts = [1, INF, -INF, NAN]
    z = np.array([complex(re, im) for re in parts for im in parts], dtype)
    assert_matches_numpy(lambda xp, z: (xp.isinf(z), xp.isnan(z), xp.isfinite(z)), z)


@each_complex
def test_the_spread_of_complex_numbers_is_real(dtype, machinery):
    def program(xp, z):
        return z.var(), z.std(axis=0), xp.nanstd(z.T, axis=0), xp.linalg.norm(z[::-2])

    assert_matches_numpy(program, sample((6, 9), dtype), ulps=8)


@each_complex
def test_complex_numbers_sort_with_nan_last(dtype, laid_out):
    def program(xp, z):
        z = laid_out(xp, z)
        return xp.argsort(z), xp.sort(z).imag, xp.argmax(z), xp.searchsorted(z[:1], z)

    z = np.array([4 + 1j, complex(-2, NAN), 4 - 1j, complex(NAN, 0), -7], dtype)
    assert_matches_numpy(program, z)


@each_complex
def test_products_keep_a_pending_conjugate(dtype, machinery):
    def program(xp, a, b):
        return (
            a[1].conj().T @ b[1],
            a @ b.conj().mT,
            xp.einsum("nij,nij->n", a.conj(), b),
        )

    a, b = (sample((2, 5, 6), dtype, seed) for seed in (1, 2))
    assert_matches_numpy(program, a, b, ulps=16)


def test_fusion_keeps_both_parts_of_a_complex_constant(machinery):
    def program(xp, x, z):
        return (x - z) * (1.5 + 3j) - 1j * x

    assert_matches_numpy(program, sample((70, 5), "f4"), sample(5, "c8"), ulps=4)


@each_complex
def test_repeated_indices_add_both_parts(dtype, laid_out, machinery):
    def program(xp, index, z):
        out = laid_out(xp, xp.zeros(7, dtype))
        xp.add.at(out, index, laid_out(xp, z))
        return out

    index = np.random.default_rng(10).integers(0, 7, 600)
    assert_matches_numpy(program, index, sample(600, dtype), ulps=32)


@each_complex
def test_an_imaginary_update_is_not_taken_for_no_change(dtype, laid_out):
    def program(xp, index, z):
        out = laid_out(xp, xp.ones(9, dtype))
        xp.add.at(out, index, z)
        return out

    assert_matches_numpy(program, np.array([8, 0, 3]), np.array([2j, -5j, 0.5j], dtype))


@each_complex
def test_masks_select_some_rows_or_nothing(dtype, machinery):
    def program(xp, z):
        return z[abs(z) > 1], z[z[:, 0].real > 0], z[abs(z) < 0], z.T[z.T.imag > 0]

    assert_matches_numpy(program, sample((4, 5), dtype))
