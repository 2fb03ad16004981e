"""Kinds of fault that people have reported in other array libraries."""

import multiprocessing
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cxarray as cx
from oracle import assert_matches_numpy, epsilon, needs_memory, sample

pytestmark = pytest.mark.usefixtures("device")

INF, NAN = np.inf, np.nan

# Each holds the values of a vector in another way.
LAYOUTS = {
    "contiguous": lambda xp, x: x,
    "backwards": lambda xp, x: x[::-1].copy()[::-1],
    "column": lambda xp, x: xp.stack([x, x, x], axis=1)[:, 1],
}

each_complex = pytest.mark.parametrize("dtype", ["complex64", "complex128"])


@pytest.fixture(params=LAYOUTS)
def laid_out(request):
    return LAYOUTS[request.param]


def assert_each_element_matches(name, x, ulps=8):
    """Compare one at a time, so that a huge result cannot excuse a tiny one."""
    got = np.array(getattr(cx, name)(x))
    with np.errstate(all="ignore"):
        want = getattr(np, name)(x)
    rtol = ulps * epsilon(want.dtype)
    np.testing.assert_allclose(got, want, rtol=rtol, strict=True)


def assert_succeeds_in_a_fork(work):
    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    child.join(30)
    child.kill()
    assert child.exitcode == 0


def test_python_and_numpy_numbers_make_arrays():
    assert_matches_numpy(
        lambda xp: (xp.add(1 + 2j, 3 + 4j), xp.array(1.0), xp.array(np.double(1.0)))
    )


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


@pytest.mark.parametrize("name", ["add", "subtract", "maximum"])
@pytest.mark.parametrize("dtype", ["int64", "uint64"])
def test_scattered_integers_carry_and_borrow_across_32_bits(name, dtype, laid_out):
    def program(xp, index, steps):
        out = laid_out(xp, xp.zeros(3, dtype))
        getattr(xp, name).at(out, index, steps)
        return out

    steps = np.array([2**32 - 1, 1, 2**60 + 1, -3, -(2**33)]).astype(dtype)
    assert_matches_numpy(program, np.array([0, 0, 1, 1, 2]), steps)


@pytest.mark.parametrize("dtype", ["int8", "float16", "complex64", "complex128"])
def test_the_last_of_repeated_assignments_wins_whole(dtype, laid_out):
    def program(xp, index, values):
        out = laid_out(xp, xp.zeros(5, dtype))
        out[index] = values
        return out

    index = np.random.default_rng(12).integers(0, 5, 5000)
    assert_matches_numpy(program, index, sample(5000, dtype))


OUT_OF_BOUNDS = {
    "gather": lambda x, index: x[index],
    "take": lambda x, index: cx.take(x, index),
    "take_along_axis": lambda x, index: cx.take_along_axis(x, index, 0),
    "scatter": lambda x, index: (x.__setitem__(index, 3), x)[1],
    "put": lambda x, index: (x.put(index, 3), x)[1],
    "at": lambda x, index: (cx.add.at(x, index, 3), x)[1],
}


@pytest.mark.parametrize("name", OUT_OF_BOUNDS)
@pytest.mark.parametrize("bad", [5, -6, 2**32])
def test_an_index_out_of_bounds_raises(name, bad, laid_out, machinery):
    x = laid_out(cx, cx.asarray(sample(5, np.complex64)))
    with pytest.raises(IndexError):
        np.array(OUT_OF_BOUNDS[name](x, cx.asarray([0, bad]) + 0))


@each_complex
def test_masks_select_some_rows_or_nothing(dtype, machinery):
    def program(xp, z):
        return z[abs(z) > 1], z[z[:, 0].real > 0], z[abs(z) < 0], z.T[z.T.imag > 0]

    assert_matches_numpy(program, sample((4, 5), dtype))


@pytest.mark.parametrize("dtype", ["int32", "float16", "complex128"])
def test_results_whose_size_depends_on_the_data(dtype, machinery):
    def program(xp, x):
        return *xp.nonzero(x), *xp.nonzero(x.T), *xp.unique(x, return_counts=True)

    assert_matches_numpy(program, np.array([[0, 4, 4], [9, 0, -1]], dtype))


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


@pytest.mark.devices("cpu")
@each_complex
def test_an_fft_of_two_to_the_21_points(dtype):
    spikes = np.zeros(2**21, dtype)
    spikes[[3, 70_001, 1_500_007]] = [1, 2j, -1 + 1j]
    assert_matches_numpy(lambda xp, z: xp.fft.fft(z)[::4099], spikes, ulps=16)


@pytest.mark.parametrize("n", [7, 45, 4099, 6144])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_real_signal_of_any_length_comes_back_from_its_spectrum(n, dtype):
    def program(xp, x):
        return xp.fft.irfft(xp.fft.rfft(x), n=n)

    assert_matches_numpy(program, sample((2, n), dtype), ulps=16)


@each_complex
def test_an_fft_of_the_leading_axes_of_a_high_rank(dtype):
    def program(xp, z):
        return [xp.fft.fftn(v, axes=(0, 1), norm="ortho") for v in (z, z.T)]

    assert_matches_numpy(program, sample((3, 4, 2, 1, 2, 3, 2), dtype), ulps=8)


@each_complex
def test_complex_eigenvectors_are_unitary(dtype):
    def program(xp, a):
        # Their phases are arbitrary, so these results do not depend on them.
        w, v = xp.linalg.eigh(a + a.conj().T)
        return w, v.conj().T @ v, (v * w) @ v.conj().T

    with cx.options(fallback="allow"):
        assert_matches_numpy(program, sample((6, 6), dtype), ulps=64)


def test_files_of_numpys_keep_their_dtype_and_order(tmp_path):
    z = sample((2, 3), np.complex128) / 3
    for host in (z.real.copy(), z.astype(np.complex64).T, z):
        np.save(tmp_path / "a.npy", host)
        got = np.array(cx.load(tmp_path / "a.npy"))
        np.testing.assert_array_equal(got, host, strict=True)


def test_strided_numpy_arrays_convert(machinery):
    z = sample((5, 8), np.complex64)
    for view in (z.T, z[::-2, 1::3], z.imag, np.broadcast_to(z[2], (4, 8))):
        np.testing.assert_array_equal(np.array(cx.asarray(view) * 1), view, strict=True)


@pytest.mark.parametrize("size", [2, 300])
def test_a_long_loop_needs_no_evaluation(size, device, request):
    is_long = request.config.getoption("full") and device == "cpu"

    def program(xp, x):
        for _ in range(250_000 if is_long else 30_000):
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

    assert_succeeds_in_a_fork(work)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_needs_no_change_of_device():
    host = sample(300, np.complex64)
    z = cx.asarray(host)
    cx.eval(z * z)

    def work():
        # A GPU does not survive a fork, so the child warns and uses the CPU.
        with warnings.catch_warnings(action="ignore"), cx.options(fallback="allow"):
            np.testing.assert_allclose(np.array(z * z + 1), host * host + 1, atol=1e-5)

    assert_succeeds_in_a_fork(work)
