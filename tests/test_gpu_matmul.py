"""The Metal kernels for matrix products."""

from fractions import Fraction

import numpy as np
import pytest

import cxarray as cx
import metal_sim
from on_gpu import needs_gpu, needs_simulator, only_gpu, same_values
from oracle import sample, tuned

pytestmark = needs_gpu

INEXACT = ["float32", "float64", "complex64", "complex128"]
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
# (m, k, n) for each form of kernel. Blocks have one column or several.
FORMS = {
    "tiles": (13, 21, 10),
    "vector": (9, 70, 1),
    "blocks": (3, 37, 11),
    "small": (3, 5, 2),
}
DOUBLE_ERROR = 2.0**-44

each_form = pytest.mark.parametrize("form", FORMS)


@pytest.fixture(autouse=True)
def _nothing_is_too_small_for_the_kernel():
    with tuned(blas_work=0):
        yield


def operands(sizes, dtype, other=None, batch=()):
    """Draw whole numbers, whose products are exact in any order."""

    def draw(shape, dtype, seed):
        parts = sample((2, *batch, *shape), "int64", seed)
        is_complex = np.dtype(dtype).kind == "c"
        return (parts[0] + 1j * parts[1] if is_complex else parts[0]).astype(dtype)

    m, k, n = sizes
    return draw((m, k), dtype, 0), draw((k, n), other or dtype, 1)


def multiply(a, b):
    with only_gpu() as cost:
        result = np.asarray(cx.asarray(a) @ cx.asarray(b))
    assert "matmul" in str(cost)
    return result


def check(a, b):
    np.testing.assert_array_equal(multiply(a, b), a @ b, strict=True)


def check_views(program, *hosts):
    """Check that a product of views is right, and that it is the only kernel."""
    with only_gpu() as cost:
        got = np.asarray(program(cx, *map(cx.asarray, hosts)))
    np.testing.assert_array_equal(got, program(np, *hosts), strict=True)
    assert cost.kernels == 1
    assert "matmul" in str(cost)


def assert_accurate(a, b):
    """Hold each part of a float64 product to the sum of its own terms' magnitudes."""
    got = multiply(a, b)
    if got.dtype.kind == "c":
        got = np.hstack([got.real, got.imag])
        a = np.hstack([a.real, a.imag])
        b = np.block([[b.real, b.imag], [-b.imag, b.real]])
    exact = np.vectorize(Fraction, otypes=[object])
    a, b = exact(a), exact(b)
    allowed = Fraction(DOUBLE_ERROR) * (abs(a) @ abs(b)) + Fraction(5e-324)
    assert (abs(exact(got) - a @ b) <= allowed).all()


def fractions(shape, dtype, seed):
    """Draw numbers that use every bit."""
    parts = np.random.default_rng(seed).standard_normal((2, *shape))
    return (parts[0] + 1j * parts[1] if "complex" in dtype else parts[0]).astype(dtype)


def skip_unless_full(request):
    if not request.config.getoption("full"):
        pytest.skip("needs --full")


@each_form
@pytest.mark.parametrize("dtype", INEXACT)
def test_inexact_types(form, dtype):
    check(*operands(FORMS[form], dtype, batch=(3,)))


@each_form
@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_wrap(form, dtype, request):
    if (form, dtype) not in {("tiles", "int8"), ("blocks", "uint64")}:
        skip_unless_full(request)
    m, k, n = FORMS[form]
    rng, limits = np.random.default_rng(0), np.iinfo(dtype)
    a, b = (
        rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)
        for shape in [(2, m, k), (2, k, n)]
    )
    check(a, b)
    with tuned(gpu_thread_elements=2):
        check(a, b)


@each_form
def test_booleans(form, request):
    if form != "vector":
        skip_unless_full(request)
    m, k, n = FORMS[form]
    rng = np.random.default_rng(0)
    check(rng.random((4, m, k)) < k**-0.5, rng.random((4, k, n)) < k**-0.5)
    check(np.ones((m, 512), bool), np.ones((512, n), bool))


@pytest.mark.parametrize(
    "sizes",
    [
        *[(64, 16, 64), (65, 17, 63), (130, 33, 9), (5, 15, 131), (17, 5, 33)],
        *[(9, 1100, 9), (1, 9, 300), (300, 9, 1), (2, 9000, 1), (1, 257, 5)],
        *[(8, 3000, 8), (4, 31, 70), (70, 16, 2), (5, 9, 7), (1030, 5, 3)],
    ],
    ids=str,
)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_awkward_sizes_in_each_order(sizes, dtype, request):
    if dtype == "float64":
        skip_unless_full(request)
    a, b = operands(sizes, dtype)
    check_views(lambda xp, a, b: a @ b, a, b)
    check_views(lambda xp, a, b: a.T @ b.T, a.T.copy(), b.T.copy())


@pytest.mark.parametrize("side", range(2, 9))
def test_batches_of_small_matrices(side):
    for sizes in [(side, side, side), (side, side, 1), (1, 10 - side, side)]:
        a, b = operands(sizes, "float32", batch=(70,))
        check(a, b)
        check_views(lambda xp, a, b: b.mT @ a.mT, a, b)


@each_form
@pytest.mark.parametrize(
    "program",
    [
        lambda xp, a, b: a[::-1, :, ::-1] @ b[:, ::-1, ::-1, ::-1],
        lambda xp, a, b: a[:, :1] @ b[0],
        lambda xp, a, b: a @ b[0, 0],
        lambda xp, a, b: a[:, ::2] @ b[0, 0],
        lambda xp, a, b: a[0, 0] @ b,
        lambda xp, a, b: xp.broadcast_to(a[..., :1], a.shape) @ b,
        lambda xp, a, b: a @ xp.broadcast_to(b[..., :1], b.shape),
    ],
    ids=["reversed", "crossed", "stacked", "gaps", "one left", "along k", "along n"],
)
def test_any_strides(form, program):
    check_views(program, *operands(FORMS[form], "float32", batch=(2, 3)))


def test_a_batch_of_rows_times_one_matrix():
    a, b = operands((1, 20, 12), "float32", batch=(5, 7))
    check_views(lambda xp, a, b: a @ b[0, 0], a, b)


@each_form
@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_conjugates_take_no_copy(form, dtype):
    a, b = operands(FORMS[form], dtype)
    check_views(lambda xp, a, b: a.conj() @ b, a, b)
    check_views(lambda xp, a, b: b.conj().T @ a.T, a, b)
    check_views(lambda xp, a, b: a.conj() @ b.conj(), a, b)


@each_form
@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_a_real_side_is_not_widened(form, dtype, request):
    if (form, dtype) not in {("tiles", "complex128"), ("blocks", "complex64")}:
        skip_unless_full(request)
    real = np.finfo(dtype).dtype
    check_views(lambda xp, a, b: a @ b.conj(), *operands(FORMS[form], real, dtype))
    check_views(lambda xp, a, b: a @ b, *operands(FORMS[form], dtype, real))


@each_form
def test_elements_that_are_not_aligned(form, request):
    if form != "small":
        skip_unless_full(request)
    a, b = operands(FORMS[form], "complex128")
    raw = np.pad(a.view("uint8"), ((0, 0), (1, 2)))
    with only_gpu():
        got = np.asarray(cx.asarray(raw)[:, 1:-2].view(a.dtype) @ cx.asarray(b))
    np.testing.assert_array_equal(got, a @ b)


@pytest.mark.parametrize("sides", [(9, 9), (2, 1)], ids=str)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_long_sums_of_one_sign_keep_their_digits(sides, dtype):
    (m, n), k = sides, 12_000
    a, b = np.full((k, m), 0.1, dtype).T, np.full((k, n), 0.7, dtype)
    want = float(k * Fraction(float(a[0, 0])) * Fraction(float(b[0, 0])))
    # As few parts as there can be, and then as many.
    for elements in (2**20, 8):
        with tuned(gpu_thread_elements=elements, gpu_batch_work=2**30):
            got = multiply(a, b)
        bound = DOUBLE_ERROR if dtype == "float64" else 1e-6
        np.testing.assert_allclose(got, want, rtol=bound)


@each_form
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("spread", [0, 35, 45, 70, 480])
def test_doubles_are_accurate_however_their_exponents_spread(form, dtype, spread):
    m, k, n = FORMS[form]
    rng = np.random.default_rng(spread)
    a, b = fractions((m, k), dtype, 0), fractions((k, n), dtype, 1)
    rows, columns = (2.0 ** rng.integers(-500, 500, size) for size in [(m, 1), n])
    assert_accurate(a * rows, b * columns)
    # The largest of a row meets the least of a column, so every term counts.
    inner = 2.0 ** rng.integers(-spread, spread + 1, k)
    assert_accurate(a * inner, b / inner[:, None])
    assert_accurate(a * inner, b * inner[:, None] * (rng.random((k, n)) < 0.3))


@each_form
def test_doubles_at_the_ends_of_their_range(form):
    m, k, n = FORMS[form]
    a, b = fractions((m, k), "float64", 0), fractions((k, n), "float64", 1)
    assert_accurate(a * 1e-315, b * 1e300)
    assert_accurate(a * 1e-160, b * 1e-160)
    assert_accurate(a * 1e307, b * 1e-3)
    assert_accurate(a + 1e-200j * a[::-1], b + 1e-200j * b[::-1])
    np.testing.assert_array_equal(multiply(abs(a) * 1e200, abs(b) * -1e200), -np.inf)


@each_form
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("elements", [2, 64])
def test_infinities_and_nans_reach_only_their_own_results(form, dtype, elements):
    a, b = operands(FORMS[form], dtype, batch=(4,))
    b[:, 0], b[:, -1] = 2.0**-100, 2.0**100
    b[:, 1:-1], a[..., -1] = 0, 0
    a[0, 0, [0, -1]] = np.inf
    a[1, 1, [0, -1]] = np.inf, -np.inf
    a[2, 2, 1] = np.inf
    a[3, 0] = -0.0
    b[3, 2, 0] = np.nan
    with np.errstate(invalid="ignore"), tuned(gpu_thread_elements=elements):
        want = (a[..., None] * b[:, None]).sum(axis=-2) + 0
        assert same_values(multiply(a, b).ravel(), want.ravel()).all()


@each_form
def test_64_bit_indices(form, request):
    if form != "tiles":
        skip_unless_full(request)
    a, b = operands(FORMS[form], "float32", batch=(2, 3))
    with tuned(gpu_index_limit=0, gpu_thread_elements=2), only_gpu():
        product = cx.asarray(a)[::-1, :, ::-1] @ cx.asarray(b)
        assert "using Index = ulong" in cx.explain(product)[-1].source
        np.testing.assert_array_equal(np.asarray(product), a[::-1, :, ::-1] @ b)


def test_partial_sums_that_no_memory_could_hold():
    with cx.options(device="gpu"), tuned(gpu_batch_work=2**23):
        a = cx.broadcast_to(cx.asarray(np.ones(1, "complex128")), (2**10, 3 << 41))
        with pytest.raises(MemoryError, match="partial sums"):
            cx.eval(a @ a.T)


def test_new_sizes_orders_and_conjugates_compile_nothing():
    for sizes in FORMS.values():
        check(*operands(sizes, "complex64"))
    with cx.profile() as cost:
        for sizes in [(40, 9, 70), (9, 700, 9), (1, 5000, 3), (50, 9, 2), (8, 8, 8)]:
            a, b = operands(sizes, "complex64", batch=(2,))
            check_views(lambda xp, a, b: b.conj().mT @ a.mT, a, b)
    assert cost.compiles == 0


@needs_simulator
@pytest.mark.parametrize(
    ("batch", "sizes"),
    [(1, (130, 40, 70)), (1, (9, 3000, 9)), (1, (3, 50_000, 1)), (900, (3, 3, 3))],
    ids=str,
)
def test_long_work_is_split_over_command_buffers(batch, sizes):
    before = metal_sim.counts()
    with tuned(gpu_batch_work=5000):
        check(*operands(sizes, "float32", batch=(batch,)))
    assert (metal_sim.counts() - before).command_buffers >= 4


@needs_simulator
@pytest.mark.parametrize("threads", [32, 96])
def test_pipelines_with_few_threads(threads):
    with metal_sim.inject(max_threads=threads), tuned():
        for sizes in [(70, 20, 40), (20, 300, 1), (8, 8, 7), (3, 3, 3)]:
            check(*operands(sizes, "float64", batch=(3,)))
