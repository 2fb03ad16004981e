"""The Metal kernels that factor small matrices."""

import mpmath as mp
import numpy as np
import pytest

import cxarray as cx
import metal_sim
from cxarray import _core
from on_gpu import needs_gpu, needs_simulator, only_gpu
from oracle import tuned

pytestmark = needs_gpu

INEXACT = ["float32", "float64", "complex64", "complex128"]
DOUBLES = ["float64", "complex128"]
LARGEST = 32


def run(routine, *operands):
    with only_gpu():
        results = _core.linalg(routine, [cx.asarray(each) for each in operands])
        return [np.asarray(each) for each in results]


def noise(shape, dtype, seed=0):
    parts = np.random.default_rng(seed).standard_normal((2, *shape))
    return (parts[0] + 1j * parts[1] if "complex" in dtype else parts[0]).astype(dtype)


def well_conditioned(shape, dtype):
    """Draw matrices whose singular values are from 1 to 2, and which need pivoting."""
    left, _, right = np.linalg.svd(noise(shape, dtype))
    return (left * np.linspace(1, 2, shape[-1]) @ right).astype(dtype)


def assert_close(got, want):
    """Single precision must be rounded from a double-precision result."""
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    bound = max(np.finfo(want.dtype).eps, 1e-13)
    np.testing.assert_allclose(got, want, rtol=bound, atol=1e-13 * abs(want).max())


def check_solve(a, b):
    x, status = run("solve", a, b)
    assert_close(x, np.linalg.solve(np.asarray(a), np.asarray(b)))
    np.testing.assert_array_equal(status, np.zeros(x.shape[:-2], "int32"), strict=True)


def check_all(a):
    check_solve(a, noise((*a.shape[:-1], 2), a.dtype.name, seed=1))
    inverse, status = run("inv", a)
    assert_close(inverse, np.linalg.inv(a))
    assert not status.any()
    assert_close(*run("det", a), np.linalg.det(a))
    sign, logarithm = run("slogdet", a * 3)
    assert_close(sign, np.linalg.slogdet(a * 3).sign)
    assert_close(logarithm, np.linalg.slogdet(a * 3).logabsdet)

    # Only the lower triangle counts.
    positive = np.tril(a @ a.conj().mT) + np.triu(np.full_like(a, np.nan), 1)
    factor, status = run("cholesky", positive)
    assert_close(factor, np.linalg.cholesky(positive))
    assert not status.any()
    assert not np.triu(factor, 1).any()


@pytest.mark.parametrize("dtype", INEXACT)
def test_every_routine(dtype):
    check_all(well_conditioned((3, 3), dtype))
    check_all(well_conditioned((2, 3, 7, 7), dtype))


@pytest.mark.parametrize("n", range(1, LARGEST + 1))
def test_every_size(n, request):
    is_full = request.config.getoption("full")
    if not is_full and n not in (1, 2, 5, 17, LARGEST):
        pytest.skip("needs --full")
    # More than one group takes, and not a multiple of that.
    batch = min(256 // n, 1024 // n**2) + 1
    check_all(well_conditioned((batch, n, n), "float64"))
    if is_full and n % 8 == 0:
        check_all(well_conditioned((2, n, n), "complex128"))


@pytest.mark.parametrize("sides", [1, 3, 4, 24, 25, 500])
def test_any_number_of_right_hand_sides(sides):
    check_solve(well_conditioned((2, 3, 3), "float64"), noise((2, 3, sides), "float64"))


@pytest.mark.parametrize(
    "views",
    [
        lambda a, b: (a.mT, b[..., ::2]),
        lambda a, b: (a[::-1, :, ::-1], b[:, ::-1, ::-1, ::-1]),
        lambda a, b: (a[:, :1], b[0]),
        lambda a, b: (a[0, 0], b),
        lambda a, b: (a, b[0, 0, :4, :4].T),
    ],
    ids=["transposed", "reversed", "crossed", "one matrix", "one side"],
)
def test_any_strides(views):
    a, b = well_conditioned((2, 3, 4, 4), "float64"), noise((2, 3, 4, 5), "float64")
    with cx.options(device="gpu"):
        operands = views(cx.asarray(a), cx.asarray(b))
    assert_close(run("solve", *operands)[0], np.linalg.solve(*views(a, b)))


def test_unaligned_elements_and_64_bit_indices():
    a = well_conditioned((5, 3, 3), "float64")
    raw = np.pad(a.view("uint8"), ((0, 0), (0, 0), (1, 2)))
    with tuned(gpu_index_limit=0), only_gpu():
        inverse, _ = _core.linalg("inv", [cx.asarray(raw)[::-1, :, 1:-2].view(a.dtype)])
        assert "using Index = ulong" in cx.explain(inverse)[-1].source
        assert_close(np.asarray(inverse), np.linalg.inv(a[::-1]))


def test_single_precision_is_computed_in_double():
    hilbert = (1 / (1 + np.add.outer(range(5), range(5)))).astype("float32")
    want = np.array((mp.matrix(hilbert.tolist()) ** -1).tolist(), float)
    np.testing.assert_allclose(run("inv", hilbert)[0], want, rtol=1e-7)


@pytest.mark.parametrize("dtype", DOUBLES)
def test_a_singular_matrix_fails_alone(dtype):
    a = well_conditioned((6, 4, 4), dtype)
    a[1, 3] = a[1, 0]
    a[2, :, 1] = 0
    a[4] = 0
    is_singular = np.isin(range(6), [1, 2, 4])
    for routine, operands in [("inv", [a]), ("solve", [a, noise((4, 40), dtype)])]:
        result, status = run(routine, *operands)
        np.testing.assert_array_equal(status != 0, is_singular)
        np.testing.assert_array_equal(np.isnan(result).any(axis=(1, 2)), is_singular)
    sign, logarithm = run("slogdet", a)
    np.testing.assert_array_equal(run("det", a)[0] == 0, is_singular)
    np.testing.assert_array_equal(sign == 0, is_singular)
    np.testing.assert_array_equal(logarithm == -np.inf, is_singular)


@pytest.mark.parametrize("dtype", DOUBLES)
def test_a_rounded_multiplier_does_not_hide_that_rows_are_proportional(dtype):
    a = np.array([[[1, 2], [c, 2 * c]] for c in range(2, 40)], dtype)
    assert run("inv", a)[1].all()
    nearly = np.array([[1, 1], [1, 1 + 2.0**-51]], dtype)
    assert run("det", nearly)[0] == 2.0**-51


@pytest.mark.parametrize("dtype", DOUBLES)
@pytest.mark.parametrize("factor", [1, -2])
def test_a_repeated_row_or_column_is_always_singular(factor, dtype):
    a = noise((20, 5, 5), dtype)
    a[:, 3] = factor * a[:, 1]
    assert run("inv", np.stack([a, a.mT]))[1].all()


@pytest.mark.parametrize("dtype", DOUBLES)
def test_inverse_iteration_seldom_meets_a_zero_pivot(dtype):
    a = noise((200, 3, 3), dtype)
    a += a.conj().mT
    values, vectors = np.linalg.eigh(a)
    shifted = a - values[:, :1, None] * np.eye(3)
    x, status = run("solve", shifted, noise((3, 1), dtype, seed=1))
    assert (status != 0).mean() < (0.2 if dtype == "float64" else 0.05)
    x, wanted = x[status == 0, :, 0], vectors[status == 0, :, 0]
    np.testing.assert_allclose(abs(np.vecdot(wanted, x)), np.linalg.norm(x, axis=1))


@pytest.mark.parametrize("dtype", DOUBLES)
def test_cholesky_finds_a_singular_matrix_of_integers(dtype):
    # The upper triangle has no say in whether they are integers.
    a = np.array([[[c, 0.1], [2 * c, 4 * c]] for c in range(2, 12)], dtype)
    assert run("cholesky", a)[1].all()


@pytest.mark.parametrize("dtype", DOUBLES)
def test_a_matrix_that_is_not_positive_definite_fails_alone(dtype):
    a = np.array([[[4, 0], [2, c]] for c in (2, 1, 0.5, 1 + 1e-9, -np.inf)], dtype)
    factor, status = run("cholesky", np.concatenate([a, -a[:1]]))
    np.testing.assert_array_equal(status, [0, 2, 2, 0, 2, 1])
    np.testing.assert_array_equal(np.isnan(factor).any(axis=(1, 2)), status != 0)


@pytest.mark.parametrize("dtype", DOUBLES)
def test_nothing_overflows_in_between(dtype):
    a = well_conditioned((6, 6), dtype)
    scales = 2.0 ** np.array([900, 900, 900, -900, -900, -900])
    assert_close(*run("det", a * scales), np.linalg.det(a))
    for scale in (1e300, 1e-300):
        sign, logarithm = run("slogdet", a * scale)
        assert_close(sign, np.linalg.slogdet(a).sign)
        assert_close(logarithm, np.linalg.slogdet(a).logabsdet + 6 * np.log(scale))
        assert_close(run("inv", a * scale)[0] * scale, np.linalg.inv(a))
    assert np.isinf(*run("det", a * 1e300))
    assert run("det", a * 1e-300)[0] == 0


@pytest.mark.parametrize("dtype", DOUBLES)
@pytest.mark.parametrize("routine", ["inv", "det", "slogdet", "cholesky"])
def test_nan_spreads_as_in_numpy(routine, dtype):
    nan = np.nan
    for rows in [[[nan]], [[1, 1], [nan, 1]], [[1, nan], [1, 3]], np.full((5, 5), nan)]:
        a = np.array(rows, dtype)
        with np.errstate(invalid="ignore"):
            want = getattr(np.linalg, routine)(a)
        got = run(routine, a)
        if routine in ("inv", "cholesky"):
            assert got.pop() == 0
        want = np.reshape(want, np.shape(got))
        np.testing.assert_allclose(got, want, rtol=1e-13)


def test_an_infinite_pivot():
    a = np.array([[-np.inf, 0], [0, 2]])
    np.testing.assert_array_equal(run("inv", a)[0], np.linalg.inv(a))
    np.testing.assert_array_equal(run("slogdet", a), np.linalg.slogdet(a))
    assert run("det", a)[0] == -np.inf


def test_a_larger_matrix_is_refused_with_the_reason():
    with pytest.raises(RuntimeError, match=f"at most {LARGEST} rows"):
        run("inv", np.eye(LARGEST + 1))


def test_new_sizes_compile_nothing():
    check_all(well_conditioned((3, 3), "float64"))
    with cx.profile() as cost:
        check_all(well_conditioned((4, 9, 9), "float64"))
    assert cost.compiles == 0


@needs_simulator
def test_long_work_is_split_over_command_buffers():
    before = metal_sim.counts()
    with tuned(gpu_batch_work=5000):
        check_solve(well_conditioned((600, 2, 2), "float64"), np.ones((2, 1)))
    assert (metal_sim.counts() - before).command_buffers >= 4


@needs_simulator
def test_pipelines_with_few_threads():
    with metal_sim.inject(max_threads=32), tuned():
        for shape in [(20, 3, 3), (2, 20, 20)]:
            check_solve(well_conditioned(shape, "float64"), noise(shape, "float64"))
