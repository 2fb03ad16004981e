"""The Metal kernel for FFTs."""

import itertools

import numpy as np
import pytest

import cxarray as cx
import metal_sim
from cxarray import _core
from on_gpu import needs_gpu, needs_simulator, only_gpu
from oracle import needs_memory, tuned

pytestmark = needs_gpu

TOLERANCES = {"float32": 1e-6, "float64": 1e-13}
FORMS = ["complex", "from_real", "to_real"]
# Tiles of 1 KB, so that lines of a few hundred elements take several passes.
SMALL_TILES = {"gpu_thread_elements": 2}
# As on a Mac. The tests' own setting would cut a large pass into several dispatches.
WHOLE_PASSES = {"gpu_batch_work": 2**30}
# With small tiles: one pass, a convolution in one, two passes, three, and a convolution
# in several. Each is odd, and then even with the same path for its pairs.
PATHS = [15, 30, 17, 34, 195, 390, 1155, 2310, 131, 262]

each_precision = pytest.mark.parametrize("real", TOLERANCES)
each_form = pytest.mark.parametrize("form", FORMS)


def noise(shape, real, form="complex", seed=0):
    """Draw the input of a form."""
    parts = np.random.default_rng(seed).standard_normal((2, *np.atleast_1d(shape)))
    if form == "from_real":
        return parts[0].astype(real)
    return (parts[0] + 1j * parts[1]).astype(np.result_type(real, "complex64"))


def extent_for(n, form):
    return n // 2 + 1 if form == "to_real" else n


def reference(host, axes, form="complex", inverse=False, divisor="one", odd=False):
    """Do what `_core.fft` does, with NumPy in double precision."""
    host = host.astype(np.result_type(host, "float64"))
    n = np.prod([host.shape[axis] for axis in axes])
    if form == "complex":
        sums = np.fft.fftn(host.conj() if inverse else host, axes=axes)
    elif form == "from_real":
        sums = np.fft.rfft(host, axis=axes[0])
    else:
        n = 2 * (n - 1) + odd
        sums = np.fft.hfft(host.conj() if inverse else host, n, axes[0])
    sums = sums.conj() if inverse else sums
    return sums / {"one": 1, "root_of_n": np.sqrt(n), "n": n}[divisor]


def transform(x, axes, form="complex", inverse=False, divisor="one", odd=False):
    return _core.fft(x, axes, form, inverse, divisor, odd)


def assert_close(got, want, axes, real):
    """Hold each transform to the bound by itself."""
    assert got.shape == want.shape
    assert got.real.dtype == real
    assert got.dtype.kind == want.dtype.kind
    error, size = ((abs(x) ** 2).sum(tuple(axes)) for x in (got - want, want))
    assert np.sqrt(error / size).max() < TOLERANCES[real]


def check(host, axes, *settings, x=None):
    got = np.asarray(transform(cx.asarray(host) if x is None else x, axes, *settings))
    assert_close(got, reference(host, axes, *settings), axes, host.real.dtype.name)


def check_length(n, real, form, before=(), after=(), inverse=False, divisor="one"):
    host = noise((*before, extent_for(n, form), *after), real, form, seed=n)
    check(host, [len(before)], form, inverse, divisor, n % 2 == 1)


def dispatches(x, *arguments):
    cx.eval(x)
    before = metal_sim.counts()
    cx.eval(transform(x, *arguments))
    return (metal_sim.counts() - before).dispatches


@each_precision
@each_form
def test_every_length_to_512(real, form, request):
    every = form == "complex" or request.config.getoption("full")
    with only_gpu():
        for n in range(2, 513) if every else [*range(2, 70), *range(70, 513, 19)]:
            if extent_for(n, form) > 1:
                check_length(n, real, form, inverse=n % 3 == 0)


@each_precision
@each_form
@pytest.mark.parametrize("n", [2048, 4096, 4099, 6144, 8192, 13**3 * 7])
def test_lengths_around_a_full_tile(n, form, real):
    with only_gpu():
        check_length(n, real, form)


@pytest.mark.parametrize(
    ("n", "real"),
    [
        *itertools.product([10**6, 2**22], TOLERANCES),
        (2**23, "float32"),
        # The squares of its indices take over 32 bits.
        *itertools.product([70_001], TOLERANCES),
    ],
)
def test_long_lines(n, real, request):
    if (n, real) != (70_001, "float32") and not request.config.getoption("full"):
        pytest.skip("it needs --full")
    with only_gpu():
        check_length(n, real, "complex")


@each_precision
@each_form
def test_every_path_along_rows_and_columns(form, real):
    with tuned(**SMALL_TILES), only_gpu():
        for n in PATHS:
            check_length(n, real, form, before=(2,))
            check_length(n, real, form, after=(3,), inverse=True, divisor="n")


@each_form
def test_four_passes(form):
    with tuned(**SMALL_TILES), only_gpu():
        check_length(
            7 * 11 * 11 * 13 * (2 if form == "to_real" else 1), "float32", form
        )


@each_precision
@each_form
def test_signs_and_divisors(form, real):
    with only_gpu():
        for n, inverse, divisor in itertools.product(
            [2, 3, 12, 19, 38], [False, True], ["one", "root_of_n", "n"]
        ):
            check_length(n, real, form, (2,), (), inverse, divisor)


@each_precision
@pytest.mark.parametrize("shape", [(700, 3), (3, 700), (5, 34, 33)], ids=str)
def test_many_lines_along_each_axis(shape, real):
    with only_gpu():
        for axis in range(len(shape)):
            check(noise(shape, real), [axis])


@each_form
def test_each_axis_of_a_high_rank_array(form):
    host = noise((5, 2, 3, 1, 4, 2, 3, 2), "float32", form)
    with only_gpu():
        for axis in np.flatnonzero(np.array(host.shape) > 1):
            check(host, [int(axis)], form, False, "one", True)


@each_precision
@pytest.mark.parametrize("axes", [[0, 1], [0, 2], [2, 1], [0, 1, 2]], ids=str)
def test_several_axes(axes, real):
    with tuned(**SMALL_TILES), only_gpu():
        check(noise((6, 17, 5), real), axes, "complex", True, "root_of_n")
        check(noise((135, 2, 3), real), axes, "complex", False, "n")
        check(noise((2, 3, 67), real), axes)


@needs_simulator
@each_precision
@pytest.mark.parametrize("shape", [(30, 9), (44, 12), (3, 64, 16), (26, 5, 7)], ids=str)
def test_a_pass_along_rows_takes_the_first_stage_of_the_columns(shape, real):
    host = noise(shape, real)
    axes = [shape.index(max(shape)), len(shape) - 1]
    # Rows that meet in that stage must share a scale.
    host[..., 1::3, :] *= 2.0**20
    with tuned(**SMALL_TILES), only_gpu():
        assert dispatches(cx.asarray(host), axes) == 2
        check(host, axes)
        check(host, axes, "complex", True, "n")
        x = cx.asarray(host) * 1
        cx.eval(x)
        x = transform(x, axes)  # It takes over its input.
        assert_close(np.asarray(x), reference(host, axes), axes, real)


@each_form
@pytest.mark.parametrize(
    "view",
    [
        lambda xp, x: x[::-1, :, ::-2],
        lambda xp, x: x.transpose(2, 0, 1)[3:],
        lambda xp, x: xp.broadcast_to(x[:, 4:5], (4, 6, 140)),
        lambda xp, x: xp.roll(x, (2, -5), (0, 2)),
    ],
    ids=["reversed", "transposed", "broadcast", "rolled"],
)
def test_any_strides(view, form):
    host = noise((4, 6, 140), "float32", form)
    with tuned(**SMALL_TILES), only_gpu():
        for axis in range(3):
            check(view(np, host), [axis], form, x=view(cx, cx.asarray(host)))


@each_precision
@each_form
def test_elements_that_are_not_aligned(form, real):
    host = noise((6, 10), real, form)
    raw = np.pad(host.view("uint8"), ((0, 0), (1, 2)))
    with only_gpu():
        for axis in range(2):
            check(host, [axis], form, x=cx.asarray(raw)[:, 1:-2].view(host.dtype))


def test_memory_that_numpy_owns():
    host = noise((12, 20), "float32")
    with only_gpu():
        check(host[::-1, ::2], [0, 1], x=cx.asarray(host[::-1, ::2], copy=False))


@each_precision
@each_form
def test_wide_indices(form, real):
    with tuned(gpu_index_limit=1, **SMALL_TILES), only_gpu():
        for n in [30, 17, 390, 131]:
            host = noise((2, extent_for(n, form)), real, form)
            x = cx.asarray(host)[::-1, ::-1]
            check(host[::-1, ::-1], [1], form, False, "one", n % 2 == 1, x=x)
        assert "Precision, ulong" in str(cx.explain(transform(x, [1], form)))


@needs_memory
def test_offsets_past_32_bits():
    host = noise(10, "float32")
    with only_gpu():
        # Untouched pages take no memory.
        x = cx.empty(5 << 27, cx.complex64)[5 :: 1 << 26]
        x[...] = cx.asarray(host)
        check(host[::-1], [0], x=x[::-1])


@each_precision
@pytest.mark.parametrize("n", [30, 17, 195, 1155, 131])
def test_the_result_takes_over_the_input(n, real):
    host = noise((3, n, 2), real)
    with tuned(**SMALL_TILES), only_gpu():
        x = cx.asarray(host) * 2
        address = np.asarray(x).ctypes.data
        x = transform(x, [1])
        got = np.asarray(x)
    assert got.ctypes.data == address
    assert_close(got, reference(2 * host, [1]), [1], real)


@each_form
@pytest.mark.parametrize("n", [30, 17, 195, 262])
def test_each_line_of_doubles_has_its_own_range(n, form):
    scales = 2.0 ** np.array([[-1000], [1000], [0], [-140], [130], [-70]])
    host = noise((len(scales), extent_for(n, form)), "float64", form)
    settings = form, False, "one", n % 2 == 1
    with tuned(**SMALL_TILES), only_gpu():
        for order in "CF":
            plain, got = (
                np.asarray(transform(cx.asarray(x.copy(order)), [1], *settings))
                for x in (host, host * scales)
            )
            assert_close(got / scales, reference(host, [1], *settings), [1], "float64")
            np.testing.assert_array_equal(got[2], plain[2])


def test_the_ends_of_the_range_of_doubles():
    host = np.zeros((4, 8), "complex128")
    host[0, 1] = 3 * 5e-324
    host[1, 0] = 1.5 * 2.0**1023
    host[2] = 2.0**1023
    with only_gpu(), np.errstate(over="ignore", invalid="ignore"):
        got = np.asarray(transform(cx.asarray(host), [1]))
        np.testing.assert_array_equal(got[[0, 1, 3]], np.fft.fft(host)[[0, 1, 3]])
    np.testing.assert_array_equal(got[2], [np.inf] + [0] * 7)


@each_precision
@each_form
@pytest.mark.parametrize("n", [30, 17, 195, 262])
def test_infinity_and_nan_spoil_their_own_lines_alone(n, form, real):
    host = noise((5, extent_for(n, form)), real, form)
    settings = form, False, "one", n % 2 == 1
    want = reference(host, [1], *settings)
    host[1, 0] = np.inf
    host[3, 5] = np.nan
    with tuned(**SMALL_TILES), only_gpu():
        got = np.asarray(transform(cx.asarray(host), [1], *settings))
    assert not np.isfinite(got[1::2]).any()
    assert_close(got[::2], want[::2], [1], real)


@each_precision
@pytest.mark.parametrize("n", [2, 15, 30, 34, 390, 131])
def test_the_parts_that_symmetry_makes_zero(n, real):
    ends = [0] if n % 2 else [0, n // 2]
    host = noise(n // 2 + 1, real)
    want = reference(host, [0], "to_real", odd=n % 2)
    host.imag[ends] = np.nan
    with tuned(**SMALL_TILES), only_gpu():
        line = transform(cx.asarray(host), [0], "to_real", odd=n % 2 == 1)
        assert_close(np.asarray(line), want, [0], real)
        assert not np.asarray(transform(line, [0], "from_real")).imag[ends].any()


@each_precision
def test_new_lengths_batches_and_forms_compile_nothing(real):
    with only_gpu():
        check_length(8, real, "complex")
    with only_gpu() as cost:
        for n, form in itertools.product([6, 77, 101, 5000], FORMS):
            check_length(n, real, form, before=(n % 3 + 1,), inverse=True, divisor="n")
        check(noise((9, 4, 10), real), [0, 2])
    assert cost.compiles == 0


@needs_simulator
@pytest.mark.parametrize(
    ("shape", "real", "form", "count"),
    [
        ((3, 4096), "float32", "complex", 1),
        ((3, 2048), "float64", "complex", 1),
        ((3, 8192), "float32", "from_real", 1),
        ((3, 4097), "float32", "to_real", 1),
        ((5000, 4), "float32", "complex", 1),
        ((1, 8192), "float32", "complex", 2),
        # The first convolution of a length transforms its filter.
        ((3, 2039), "float32", "complex", 1 + 1),
        ((1, 4099), "float32", "complex", 2 + 3),
    ],
    ids=str,
)
def test_dispatches(shape, real, form, count):
    with tuned(**WHOLE_PASSES), only_gpu():
        assert dispatches(cx.asarray(noise(shape, real, form)), [1], form) == count


@needs_simulator
def test_a_large_square_takes_two_dispatches_and_no_scratch():
    host = noise((1024, 1024), "float32")
    with tuned(**WHOLE_PASSES), only_gpu():
        x = cx.asarray(host)
        before = metal_sim.counts()
        with cx.profile() as cost:
            got = np.asarray(transform(x, [0, 1]))
        assert (metal_sim.counts() - before).dispatches == 2
    assert cost.bytes_allocated < 1.01 * host.nbytes
    assert_close(got, reference(host, [0, 1]), [0, 1], "float32")


@needs_simulator
@each_precision
@pytest.mark.parametrize("shape", [(301, 16), (1, 6144), (3, 1031)], ids=str)
def test_long_work_is_split_over_command_buffers(shape, real):
    with tuned(gpu_batch_work=20_000), only_gpu():
        before = metal_sim.counts()
        check(noise(shape, real), [1])
        assert (metal_sim.counts() - before).command_buffers >= 3


@needs_simulator
@each_precision
@pytest.mark.parametrize("threads", [32, 96])
def test_pipelines_with_few_threads(threads, real):
    with metal_sim.inject(max_threads=threads), tuned(), only_gpu():
        check(noise((2, 2048), real), [0, 1])
        check(noise((3, 4100), real), [0])
