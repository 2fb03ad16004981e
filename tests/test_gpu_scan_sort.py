"""The Metal kernels for scans and sorts."""

import itertools
from fractions import Fraction

import numpy as np
import pytest

import cxarray as cx
import metal_sim
from cxarray import _core
from on_gpu import needs_gpu, needs_simulator, only_gpu, random_bits, same_values
from oracle import needs_memory, sample, tuned

pytestmark = needs_gpu

INEXACT = ["float32", "float64", "complex64", "complex128"]
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
TYPES = ["bool", *INTEGERS, *INEXACT]
# On both sides of a thread's run, a SIMD-group's, a block, and each number of merges.
LENGTHS = [2, 3, 7, 8, 9, 15, 16, 17, 33, 255, 256, 257, 2047, 2048, 2049, 4097, 8200]


def assert_same_bits(got, want):
    got = np.asarray(got)
    np.testing.assert_array_equal(got, want, strict=True)
    assert got.tobytes() == want.tobytes()


def accumulate(name, host, axis, keys=None):
    """Scan with NumPy, one segment at a time."""
    ufunc = getattr(np, name)
    if keys is None:
        return ufunc.accumulate(host, axis, host.dtype)
    result = np.empty_like(host)
    lines, labels, out = (np.moveaxis(each, axis, -1) for each in (host, keys, result))
    for at in np.ndindex(lines.shape[:-1]):
        segments = np.split(lines[at], 1 + np.flatnonzero(np.diff(labels[at])))
        out[at] = np.concatenate([accumulate(name, each, 0) for each in segments])
    return result


def check_scan(name, host, axis, keys=None, x=None):
    x = cx.asarray(host) if x is None else x
    got = _core.scan(name, x, axis, None if keys is None else cx.asarray(keys))
    assert_same_bits(got, accumulate(name, host, axis, keys))


def check_sort(host, axis, x=None):
    x = cx.asarray(host) if x is None else x
    order = np.argsort(host, axis, kind="stable")
    assert_same_bits(_core.argsort(x, axis), order)
    assert_same_bits(_core.sort(x, axis), np.take_along_axis(host, order, axis))


def check_all(host, axis, x=None):
    check_scan("add", host, axis, x=x)
    check_scan("subtract", host, axis, x=x)
    check_sort(host, axis, x)


def whole_numbers(shape, dtype):
    """Draw values whose sums are exact in any order."""
    host = sample(shape, "int64") + 1j * sample(shape, "int64", seed=1)
    return host.astype(dtype) if "complex" in dtype else host.real.astype(dtype)


def segment_keys(shape, axis, mean_length):
    """Draw keys that recur, and that differ only in their high words."""
    changes = np.random.default_rng(mean_length).random(shape) < 1 / mean_length
    return (changes.cumsum(axis) % 3) << 40


@pytest.mark.parametrize("length", LENGTHS)
def test_every_awkward_length(length):
    with only_gpu():
        check_all(sample(length, "int64"), 0)
        check_all(sample((3, length), "int64"), 1)
        check_all(sample((length, 2), "int64"), 0)


@pytest.mark.parametrize("shape", [(700, 3), (3, 700), (130, 70), (5, 67, 33)], ids=str)
def test_many_lines_along_each_axis(shape):
    with only_gpu():
        for axis in range(len(shape)):
            check_all(sample(shape, "int64"), axis)


@pytest.mark.parametrize(
    "view",
    [
        lambda xp, x: x[::-1, :, ::-2],
        lambda xp, x: x.transpose(2, 0, 1)[3:],
        lambda xp, x: xp.broadcast_to(x[:, 4:5], (6, 20, 35)),
        lambda xp, x: xp.roll(x, (2, -5), (0, 2)),
    ],
    ids=["reversed", "transposed", "broadcast", "rolled"],
)
def test_any_strides(view):
    host = sample((6, 19, 35), "int64")
    with only_gpu():
        for axis in range(3):
            check_all(view(np, host), axis, view(cx, cx.asarray(host)))


@pytest.mark.parametrize("dtype", ["int16", "complex128"])
def test_elements_that_are_not_aligned(dtype):
    def misaligned(host):
        raw = np.pad(host.view("uint8"), ((0, 0), (1, 2)))
        return cx.asarray(raw)[:, 1:-2].view(host.dtype)

    host, keys = whole_numbers((20, 40), dtype), segment_keys((20, 40), 1, 9)
    with only_gpu():
        check_sort(host, 0, misaligned(host))
        got = _core.scan("add", misaligned(host), 1, misaligned(keys))
        assert_same_bits(got, accumulate("add", host, 1, keys))


@pytest.mark.parametrize("split", [False, True], ids=["whole", "split"])
@pytest.mark.parametrize("index_limit", [2**31, 0], ids=["narrow", "wide"])
def test_each_index_width(index_limit, split):
    small = {"gpu_batch_work": 3000, "gpu_thread_elements": 3} if split else {}
    host = sample((3, 4500), "int64")
    with tuned(gpu_index_limit=index_limit, **small), only_gpu():
        x = cx.asarray(host)[::-1, ::-1]
        (kernel,) = cx.explain(_core.sort(x, 1))
        assert ("Index = ulong" in kernel.source) == (index_limit == 0)
        for axis in (0, 1):
            check_all(host[::-1, ::-1], axis, x)
            check_scan("add", host, axis, segment_keys(host.shape, axis, 50))


@needs_memory
def test_offsets_past_32_bits():
    host = np.array([3, 9, 1, 1, 7, 0, 8, 2, 2, 5], "uint8")
    with only_gpu():
        x = cx.empty(5 << 30, cx.uint8)[5 :: 1 << 29]  # Untouched pages take no memory.
        x[...] = cx.asarray(host)
        check_all(host[::-1], 0, x[::-1])


@pytest.mark.parametrize("dtype", TYPES)
def test_sums_of_every_type(dtype):
    host = sample(600, dtype) if dtype not in INEXACT else whole_numbers(600, dtype)
    with only_gpu():
        check_scan("add", host, 0)
        check_scan("add", host, 0, segment_keys(600, 0, 40))


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        ("multiply", "int32"),
        ("multiply", "float64"),
        ("multiply", "complex64"),
        ("bitwise_xor", "uint8"),
        ("logical_xor", "bool"),
        ("divide", "float32"),
        ("subtract", "complex128"),
    ],
)
def test_other_ops(name, dtype):
    values = {"i": [3, -1, 5], "f": [2, -0.5, 0.5, -2], "c": [1j, -1j, -1, 1]}
    choices = np.array(values.get(np.dtype(dtype).kind, [0, 1, 6]), dtype)
    host, keys = np.random.default_rng(0).choice(choices, 300), segment_keys(300, 0, 70)
    with tuned(gpu_batch_work=20_000), only_gpu():
        x = cx.asarray(host)
        plain, keyed = _core.scan(name, x, 0), _core.scan(name, x, 0, cx.asarray(keys))
        np.testing.assert_array_equal(plain, accumulate(name, host, 0))
        np.testing.assert_array_equal(keyed, accumulate(name, host, 0, keys))


@pytest.mark.parametrize("dtype", ["float64", "complex64"])
def test_a_running_product_leaves_the_range_only_where_numpys_does(dtype):
    large = 2.0 ** (np.finfo(dtype).maxexp - 8)
    host = np.ones((3, 600), dtype)
    host[0] = np.arange(600)
    host[1, [0, 300, 301]] = large, 1 / large, 1 / large
    host[2, [0, 300, 301]] = 1 / large, large, large
    with only_gpu():
        got = _core.scan("multiply", cx.asarray(host), 1)
        np.testing.assert_array_equal(got, host.cumprod(1))


@pytest.mark.parametrize("name", ["maximum", "fmin"])
def test_running_extremes_of_float64_are_exact(name):
    host = 1 + np.random.default_rng(0).integers(0, 2**20, 900) * 2.0**-52
    host[[0, 700]] = np.nan
    with only_gpu():
        check_scan(name, host[1:], 0)
        check_scan(name, host, 0, segment_keys(900, 0, 100))


@pytest.mark.parametrize("dtype", INEXACT)
def test_sums_of_zeros_and_infinities(dtype):
    host = np.full((4, 300), -0.0).astype(dtype)
    host[1, 270] = 0.0
    host[2, [20, 40]] = 1, -1
    host[3, [30, 280]] = np.inf, -np.inf
    if "complex" in dtype:
        host.imag = host.real[::-1]
    with only_gpu(), np.errstate(invalid="ignore"):
        got = np.asarray(_core.scan("add", cx.asarray(host), 1))
        assert same_values(got.ravel(), host.cumsum(1).ravel()).all()


@pytest.mark.parametrize("dtype", INEXACT)
def test_the_first_of_a_segment_keeps_its_bits(dtype):
    host = random_bits(np.random.default_rng(0), dtype, 2000)
    with only_gpu():
        got = _core.scan("add", cx.asarray(host), 0, cx.arange(2000) // 2)
        assert np.asarray(got)[::2].tobytes() == host[::2].tobytes()


@pytest.mark.parametrize("mean_length", [1, 3, 16, 300, 10_000])
def test_segments(mean_length):
    with only_gpu():
        for shape, axis in [((5000,), 0), ((3, 700), 1), ((2, 150, 33), 1)]:
            keys = segment_keys(shape, axis, mean_length)
            check_scan("add", sample(shape, "int64"), axis, keys)
            check_scan("subtract", sample(shape, "int64"), axis, keys)


def test_keys_have_strides_of_their_own():
    host, keys = sample((40, 50), "int64"), segment_keys(40, 0, 6)
    with only_gpu():
        labels = cx.broadcast_to(cx.asarray(keys)[::-1, None], host.shape)
        got = _core.scan("add", cx.asarray(host), 0, labels)
        assert_same_bits(got, accumulate("add", host, 0, np.asarray(labels)))


@pytest.mark.parametrize(
    ("dtype", "count", "tolerance"),
    [("complex128", 10**6, 1e-13), ("float32", 10**5, 1e-6)],
)
def test_a_long_segment_is_summed_as_a_tree(dtype, count, tolerance):
    term = np.array(0.1, dtype)
    with only_gpu():
        keys = cx.asarray(np.arange(count + 5) >= 5).astype("int64")
        x = cx.broadcast_to(cx.asarray(term), keys.shape)
        total = complex(_core.scan("add", x, 0, keys)[-1])
    assert abs(total / float(Fraction(float(term.real)) * count) - 1) < tolerance


@pytest.mark.parametrize("dtype", TYPES)
def test_sorts_of_every_type(dtype):
    rng = np.random.default_rng(0)
    values = sample(9, dtype) if dtype == "bool" else random_bits(rng, dtype, 900)
    with only_gpu():
        check_sort(rng.choice(values, 4200), 0)


@pytest.mark.parametrize("dtype", INEXACT)
def test_special_values_sort_as_in_numpy_and_keep_their_bits(dtype):
    limits = np.finfo(dtype)
    tiny = limits.smallest_subnormal
    parts = [0, tiny, 2 * tiny, 1, 1 + limits.eps, limits.max, np.inf, np.nan]
    parts = np.array(parts, limits.dtype)
    parts = np.concatenate([parts, -parts])
    if "complex" in dtype:
        parts = np.array(list(itertools.product(parts, parts))).view(dtype).ravel()
    with only_gpu():
        check_sort(np.random.default_rng(0).choice(parts, 2500), 0)


def test_lines_that_are_already_in_some_order():
    rising = np.arange(9000)
    with only_gpu():
        check_sort(np.stack([rising, -rising, 0 * rising, rising % 2048]), 1)


def test_new_sizes_axes_and_keys_compile_nothing():
    with only_gpu():
        x = cx.asarray(sample((30, 20), "int64"))
        cx.eval(_core.scan("add", x, 0), _core.sort(x, 0))
    with only_gpu() as cost:
        for shape, axis in [((5000,), 0), ((70, 40), 0), ((2, 3, 300), 2)]:
            host = sample(shape, "int64")
            check_scan("add", host, axis)
            check_scan("add", host, axis, segment_keys(shape, axis, 5))
            check_sort(host, axis)
    assert cost.compiles == 0


@needs_simulator
@pytest.mark.parametrize(
    ("launch", "length"),
    [
        (lambda x: _core.scan("add", x, 0), 50_000),
        (lambda x: _core.scan("subtract", x, 0), 1000),
        (lambda x: _core.sort(x, 0), 2048 * 4),
    ],
    ids=["tree", "ordered", "sort"],
)
def test_long_work_is_split_over_command_buffers(launch, length):
    with tuned(gpu_batch_work=50_000), only_gpu():
        x = cx.asarray(sample(length, "int64"))
        before = metal_sim.counts()
        np.asarray(launch(x))
        assert (metal_sim.counts() - before).command_buffers >= 4


@needs_simulator
@pytest.mark.parametrize("threads", [32, 96])
def test_pipelines_with_few_threads(threads):
    with metal_sim.inject(max_threads=threads), tuned(), only_gpu():
        check_all(sample((3, 2100), "int64"), 1)
        check_all(sample((300, 20), "int64"), 1)
