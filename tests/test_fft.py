"""cx.fft. The kernels' paths depend on a line's length, its count and its strides."""

import functools

import ml_dtypes
import numpy as np
import pytest

import cxarray as cx
from comparisons import bits
from cxarray import _core
from oracle import (
    DTYPES,
    assert_matches_numpy,
    interrupts,
    is_double_single,
    on_cpu,
    sample,
    tuned,
)

ONE_AXIS = ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]
MANY_AXES = ["fftn", "ifftn", "rfftn", "irfftn", "fft2", "ifft2", "rfft2", "irfft2"]
FORMS = ["fft", "rfft", "irfft"]
ULPS = 16
# The most that the cache of tables holds, with the pool's rounding.
CACHED_BYTES = 40 << 20

each_precision = pytest.mark.parametrize("precision", ["f", "d"])


def tolerance(precision):
    if precision == "f":
        return 1e-6
    return 1e-13 if is_double_single(float) else 2e-15


def operand(name, shape, precision="d"):
    """Draw what a function takes. Single precision holds the values exactly."""
    is_real = name.startswith(("rfft", "ihfft"))
    dtype = precision if is_real else precision.upper()
    return sample(shape, "f" if is_real else "F").astype(dtype)


def assert_close(got, want, precision, context=None):
    assert got.shape == want.shape, context
    assert got.dtype.char == (
        precision.upper() if want.dtype.kind == "c" else precision
    )
    error = np.linalg.norm((np.array(got) - want).ravel()) / np.linalg.norm(
        want.ravel()
    )
    assert error < tolerance(precision), context


def check(name, shape, axis=-1, precisions="fd"):
    """Transform lines of `shape[axis]` points, and compare with a wider transform."""
    n, extents = shape[axis], list(shape)
    if name in ("irfft", "hfft"):
        extents[axis] = n // 2 + 1
    x = operand(name, extents)
    # Extended precision is slow on large arrays, so there NumPy's error counts as ours.
    wide = np.result_type(x, np.longdouble) if x.size < 10_000 else x.dtype
    want = getattr(np.fft, name)(x.astype(wide), n, axis).astype(
        float if name in ("irfft", "hfft") else complex
    )
    for precision in precisions:
        own = x.astype(precision if x.dtype.kind == "f" else precision.upper())
        got = getattr(cx.fft, name)(own, n, axis)
        assert_close(got, want, precision, (name, shape, axis, precision))


def matches(name, *inputs, **keywords):
    assert_matches_numpy(
        lambda xp, x: getattr(xp.fft, name)(x, **keywords), *inputs, ulps=ULPS
    )


# Accuracy


@pytest.mark.parametrize("name", FORMS)
def test_every_length_to_512(name, instruction_set):
    for n in range(1, 513):
        check(name, (3, n))


@pytest.mark.parametrize("n", [2, 3, 16, 45, 77, 101, 202, 360])
@pytest.mark.parametrize("name", ONE_AXIS)
def test_short_lines(name, n):
    check(name, (2, n))


@pytest.mark.parametrize("n", [4099, 6144])
@pytest.mark.parametrize("name", FORMS)
def test_lines_of_thousands(name, n):
    check(name, (n,))


@pytest.mark.parametrize(
    "n", [2, 5, 12, 97, 101, 128, 202, 315, 11 * 89, 1024, 1155, 1031, 2062, 4099, 6144]
)
def test_each_arrangement_of_lines(n, instruction_set):
    for name in ONE_AXIS:
        check(name, (n,))
    for name in ONE_AXIS if n < 1000 else FORMS:
        check(name, (17, n))
        check(name, (n, 19), axis=0)
    check("fft", (3, n, 3), axis=1)


# Every radix comes first and last, for 2 to 16 lanes, and the last square may overlap.
@on_cpu
@pytest.mark.parametrize(
    "n", [2, 4, 8, 16, 24, 32, 40, 64, 88, 128, 135, 160, 224, 272, 512, 768, 2000]
)
def test_passes_that_read_and_write_memory(n, instruction_set):
    for name in ("fft", "ifft"):
        check(name, (n, 70), axis=0)
        check(name, (1, n))
        check(name, (70, n))
    for name in ("rfft", "irfft"):
        check(name, (9, 2 * n))


@on_cpu
@pytest.mark.parametrize("name", FORMS)
def test_several_long_lines(name):
    check(name, (8, 36_000))


@on_cpu
@pytest.mark.parametrize("n", [101, 223, 1031, 2062, 4099])
@pytest.mark.parametrize("name", FORMS)
def test_many_lines_with_a_large_prime_factor(name, n, instruction_set):
    check(name, (65, n))


@pytest.mark.parametrize("n", [10**6, 2**22])
def test_long_lines(n, instruction_set, request):
    is_fastest = instruction_set == _core.instruction_sets()[-1]
    if n > 10**6 and not is_fastest and not request.config.getoption("full"):
        pytest.skip("needs --full")
    check("fft", (n,))


@on_cpu
@pytest.mark.parametrize("n", [3**11, 2 * 3**10, 2**18, 65537, 2 * 65537])
@pytest.mark.parametrize("name", ["ifft", "rfft", "irfft"])
def test_long_lines_of_each_form(name, n):
    check(name, (n,))


@on_cpu
@pytest.mark.parametrize("name", FORMS)
def test_a_prime_whose_tables_are_too_large_to_cache(name, request):
    if name != "fft" and not request.config.getoption("full"):
        pytest.skip("needs --full")
    check(name, (1_000_003,), precisions="d")


@on_cpu
@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_an_fft_of_two_to_the_21_points(dtype):
    spikes = np.zeros(2**21, dtype)
    spikes[[3, 70_001, 1_500_007]] = [1, 2j, -1 + 1j]
    assert_matches_numpy(lambda xp, z: xp.fft.fft(z)[::4099], spikes, ulps=16)


@on_cpu
def test_two_to_the_23_points():
    x = np.random.default_rng(0).random(2**24, np.float32).view(np.complex64)
    x -= 0.5 + 0.5j
    got = np.asarray(cx.fft.fft(x))
    # Every 64th term is the transform of the sum of the line's 64 parts, once turned.
    parts = x.reshape(64, -1)
    for first in (0, 37):
        weights = np.exp(-2j * np.pi * first * np.arange(64) / 64)
        turns = np.exp(-2j * np.pi * first * np.arange(parts.shape[1]) / x.size)
        folded = sum(weight * part for weight, part in zip(weights, parts, strict=True))
        assert_close(got[first::64], np.fft.fft(folded * turns), "f")


@on_cpu
def test_long_columns():
    check("fft", (2**15, 9), axis=0)
    check("irfft", (2**18, 2), axis=0)


@pytest.mark.parametrize("n", [1, 3, 9, 15, 101, 1001])
def test_an_odd_length_comes_back_from_its_spectrum(n):
    x = operand("rfft", (2, n))
    assert_close(cx.fft.irfft(cx.fft.rfft(x), n), x, "d")


@pytest.mark.parametrize("n", [7, 45, 4099, 6144])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_real_signal_of_any_length_comes_back_from_its_spectrum(n, dtype):
    def program(xp, x):
        return xp.fft.irfft(xp.fft.rfft(x), n=n)

    assert_matches_numpy(program, sample((2, n), dtype), ulps=16)


@pytest.mark.parametrize("n", [8, 9, 101, 202, 1024, 1031, 1155])
def test_terms_that_must_be_real_are_real_or_ignored(n):
    spectrum = np.array(cx.fft.rfft(operand("rfft", n)))
    ends = [0] if n % 2 else [0, -1]
    assert not spectrum.imag[ends].any()
    want = cx.fft.irfft(spectrum, n)
    spectrum.imag[ends] = np.nan
    assert bits(cx.fft.irfft(spectrum, n)) == bits(want)


# Layouts


@pytest.mark.parametrize("axis", range(4))
@pytest.mark.parametrize("name", FORMS)
def test_leading_axes_of_a_high_rank(name, axis):
    check(name, (6, 5, 4, 7, 2, 1, 3, 2), axis)


def test_many_axes_at_once():
    matches("fftn", operand("fft", (2, 3, 1, 2, 5, 2, 2, 3, 2, 4)))


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_an_fft_of_the_leading_axes_of_a_high_rank(dtype):
    def program(xp, z):
        return [xp.fft.fftn(v, axes=(0, 1), norm="ortho") for v in (z, z.T)]

    assert_matches_numpy(program, sample((3, 4, 2, 1, 2, 3, 2), dtype), ulps=8)


VIEWS = {
    "reversed": lambda xp, x: x[::-1, ::-1],
    "stepped": lambda xp, x: x[::2, 1::3],
    "transposed": lambda xp, x: x.T,
    "real part": lambda xp, x: x.real,
    "one row repeated": lambda xp, x: xp.broadcast_to(x[1], x.shape),
    "one column repeated": lambda xp, x: xp.broadcast_to(x[:, :1], x.shape),
    "rolled": lambda xp, x: xp.roll(x, (2, 3), (0, 1)),
    "unaligned": lambda xp, x: (
        xp.concatenate([xp.zeros(1, "u1"), x.ravel().view("u1")])[1:]
        .view(x.dtype)
        .reshape(x.shape)
    ),
}


@each_precision
@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize(
    "shape", [(18, 36), (32, 128), (2, 3150), (2, 1575), (2, 1031)], ids=str
)
def test_strided_input(shape, view, precision):
    for name in FORMS:
        x = operand(name, shape, precision)
        own = cx.asarray(x)
        for axis in (0, 1):
            n = VIEWS[view](np, x).shape[axis]
            wide = VIEWS[view](np, x.astype(np.result_type(x, float)))
            got = getattr(cx.fft, name)(VIEWS[view](cx, own), n, axis)
            assert_close(got, getattr(np.fft, name)(wide, n, axis), precision, name)
        assert bits(own) == bits(x)


@pytest.mark.parametrize(
    "shape", [(24, 40), (64, 128), (1200,), (1031,), (2, 600)], ids=str
)
def test_an_input_that_is_dropped_or_overwritten(shape, machinery):
    def program(xp, x):
        y = xp.fft.ifftn(xp.fft.fftn(x * 2) * 3)
        return y, xp.fft.fft(x, out=x), x

    assert_matches_numpy(program, operand("fft", shape), ulps=ULPS)


@on_cpu
def test_a_dropped_input_lends_its_buffer():
    host = operand("fft", (512, 1024))
    x = cx.asarray(host)
    with cx.options(threads=1), cx.profile() as cost:
        x = cx.fft.fft2(x)
        cx.eval(x)
    assert cost.kernels == 1
    assert cost.bytes_allocated < host.nbytes / 8
    assert_close(x, np.fft.fft2(host), "d")


# Independence


@pytest.mark.parametrize("poison", [np.nan, np.inf, 1e300])
@pytest.mark.parametrize("n", [12, 15, 101, 1024])
@pytest.mark.parametrize("name", FORMS)
def test_a_line_never_touches_its_neighbours(name, n, poison):
    transform = functools.partial(getattr(cx.fft, name), n=n)
    for lines, order in [(2, "C"), (11, "C"), (11, "F")]:
        x = np.array(operand(name, (lines, n)), order=order)
        want = np.array(transform(x))
        x[1::2, 1] = poison
        got = np.array(transform(x))
        assert bits(got[::2]) == bits(want[::2])
        assert not (abs(got[1::2]) < 1e200).all(axis=1).any()


@on_cpu
@pytest.mark.parametrize(
    "shape", [(70, 90), (4608,), (2, 2310), (1031,), (3, 2062), (2, 1155)], ids=str
)
@pytest.mark.parametrize("name", ["fftn", "rfftn", "irfftn"])
def test_threads_and_slices_change_no_bit(name, shape):
    x = operand(name, shape)
    transform = functools.partial(getattr(cx.fft, name), x, shape, range(len(shape)))
    with cx.options(threads=1):
        want = bits(transform())
    for threads in (1, 2, 5):
        with cx.options(threads=threads), tuned(chunk_work=64, slice_microseconds=0):
            assert bits(transform()) == want


@on_cpu
@each_precision
def test_threads_change_no_bit_of_special_values(precision):
    x = operand("fft", (64, 75), precision)
    x[:, ::3] = -0.0
    x[::5, 1::3] = [[np.nan], [-np.nan], [np.inf], [-np.inf]] * 3 + [[1]]
    results = set()
    for threads in (1, 2, 5):
        with cx.options(threads=threads), tuned(chunk_work=64):
            results.add(bits(cx.fft.ifft(x, axis=0)))
    assert len(results) == 1


@on_cpu
def test_one_long_line_can_be_interrupted():
    n = 2**24
    x = cx.zeros(n, cx.complex64)
    x[3] = 1
    cx.eval(x, cx.fft.fft(x))  # Makes the tables.
    with tuned(slice_microseconds=200), interrupts() as persist:
        result = []
        persist(lambda: result or result.append(cx.fft.fft(x)))
        # More often than between its two stages.
        assert persist(lambda: cx.eval(result)) > 4
    k = np.arange(0, n, 4099)
    assert_close(result[0][::4099], np.exp(-6j * np.pi * k / n), "f")


@on_cpu
def test_tables_are_cached_within_a_bound():
    def allocated(n):
        x = cx.asarray(operand("fft", n))
        with cx.profile() as cost:
            cx.eval(cx.fft.fft(x))
        return cost.bytes_allocated

    _core.clear_caches()
    before = _core.pool_usage()["live_bytes"]
    first = allocated(100_003)
    again = allocated(100_003)
    assert again < first
    # Each is a multiple of a large prime, with tables of 7 MB or more.
    for multiple in range(140, 148):
        allocated(1009 * multiple)
    assert _core.pool_usage()["live_bytes"] - before < CACHED_BYTES
    assert allocated(100_003) > again


# Arguments


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("name", [*ONE_AXIS, "irfft2"])
def test_dtypes(name, dtype):
    x = sample((2, 4), dtype)
    matches(name, x, **({"s": (2, 4)} if name == "irfft2" else {"n": 4}))


@pytest.mark.parametrize("dtype", [ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn])
@pytest.mark.parametrize("name", FORMS)
def test_narrow_dtypes_compute_in_single_precision(name, dtype):
    x = sample(12, "f").astype(dtype)
    assert_close(getattr(cx.fft, name)(x), getattr(np.fft, name)(x.astype(float)), "f")


@pytest.mark.parametrize("norm", [None, "backward", "ortho", "forward", "other"])
@pytest.mark.parametrize("name", ONE_AXIS + MANY_AXES)
def test_norm(name, norm):
    matches(name, operand(name, (2, 3, 6)), norm=norm)


@on_cpu
@pytest.mark.parametrize("n", [1024, 1031, 1155, 2062])
@pytest.mark.parametrize("name", ONE_AXIS)
def test_norm_of_a_single_line(name, n):
    matches(name, operand(name, n), n=n, norm="ortho")


@pytest.mark.parametrize("n", [None, -1, 0, 1, 2, 3, 5, 8, 13, 2.0])
@pytest.mark.parametrize("name", ONE_AXIS)
def test_n_crops_or_pads(name, n):
    for axis in (0, -1, 2):
        matches(name, operand(name, (5, 4)), n=n, axis=axis)


@pytest.mark.parametrize(
    ("s", "axes"),
    [
        (None, None),
        (None, (0,)),
        (None, (2, 0)),
        (None, (1, 1)),
        (None, (0, 2, 0)),
        (None, (3,)),
        (None, ()),
        ((4, 7), None),
        ((2, 8, 3), (0, 1, 2)),
        ((5, 1), (2, 0)),
        ((1, 1), (0, 1)),
        ((-1, -1), (0, 2)),
        ((None, 3), (0, 2)),
        ((3, None), (0, 2)),
        ((2, 5, 6), (0, 0, 1)),
        ((6, 3), (2, 2)),
        ((0, 3), (0, 1)),
        ((3,), (0, 1)),
    ],
    ids=str,
)
@pytest.mark.parametrize("name", MANY_AXES[:4])
def test_s_and_axes(name, s, axes):
    matches(name, operand(name, (3, 4, 5)), s=s, axes=axes, norm="ortho")


@pytest.mark.parametrize(
    "shape", [(), (1,), (3, 1), (0, 4), (4, 0), (0, 3, 4)], ids=str
)
@pytest.mark.parametrize("name", ONE_AXIS + MANY_AXES)
def test_empty_and_single_elements(name, shape):
    matches(name, operand(name, shape))


def test_an_empty_line_pads_to_zeros():
    for name in ONE_AXIS:
        assert not getattr(cx.fft, name)(cx.ones((2, 0)), 4).any()


@pytest.mark.parametrize("name", ONE_AXIS)
def test_a_result_of_length_one_is_a_new_array(name):
    x = cx.asarray(operand(name, (3, 2)))
    before = bits(x)
    getattr(cx.fft, name)(x, 1)[...] = 0
    assert bits(x) == before


@pytest.mark.parametrize("dtype", ["f8", "c8", "c16", "i8"])
@pytest.mark.parametrize("shape", [(3, 4), (3, 3), (3, 6)], ids=str)
@pytest.mark.parametrize("name", [*FORMS, "fftn", "rfftn", "irfftn"])
def test_out(name, shape, dtype):
    def program(xp, x):
        out = xp.zeros(shape, dtype)
        return getattr(xp.fft, name)(x, out=out) is out, out

    x = operand(name, (3, 4))
    if getattr(np.fft, name)(x).shape == shape:
        assert_matches_numpy(program, x, ulps=ULPS)
    else:
        with pytest.raises(ValueError, match="shape"):
            program(cx, x)


def test_lists_and_numpy_destinations():
    out = np.zeros(3, complex)
    assert cx.fft.rfft([1, 2, 3, 4], out=out) is out
    np.testing.assert_allclose(out, np.fft.rfft([1, 2, 3, 4]))


@pytest.mark.parametrize("name", ["fftfreq", "rfftfreq"])
@pytest.mark.parametrize("n", [0, 1, 2, 5, 8, np.int16(7), 3.0])
def test_frequencies(name, n):
    for d in (1.0, 0.3, -2, 0, np.float32(0.5)):
        assert_matches_numpy(lambda xp, d: getattr(xp.fft, name)(n, d), d)


@pytest.mark.parametrize("name", ["fftfreq", "rfftfreq"])
def test_frequencies_take_a_dtype_a_device_and_an_array(name, device):
    function = getattr(cx.fft, name)
    got = function(6, cx.asarray(0.25), device=device, dtype=cx.float32)
    assert got.device == device
    assert_close(got, getattr(np.fft, name)(6, 0.25), "f")
    with pytest.raises(ValueError, match="real and floating"):
        function(6, dtype=int)
    with pytest.raises(ValueError, match="negative"):
        function(-2)


@pytest.mark.parametrize("axes", [None, 0, -1, (0, 2), (1, 1), (), 3], ids=str)
@pytest.mark.parametrize("name", ["fftshift", "ifftshift"])
def test_shifts(name, axes):
    for shape in [(3, 4, 5), (2, 0, 1)]:
        matches(name, sample(shape, "i4"), axes=axes)
