"""Linear recurrences and associative scans, against loops in NumPy."""

import itertools
import math
from collections import namedtuple

import ml_dtypes
import numpy as np
import pytest

import cxarray as cx
from comparisons import assert_close
from oracle import epsilon, sample, tuned

INEXACT = ["float32", "float64", "complex64", "complex128"]
# Enough lines for the GPU to give each a thread.
ABUNDANT = 4096
SERIAL = itertools.count()

on_gpu = pytest.mark.devices("gpu")


def loop(a, b, axis=0):
    a, b = (np.moveaxis(x, axis, 0) for x in np.broadcast_arrays(a, b))
    h = b.astype(np.result_type(a, b))
    with np.errstate(all="ignore"):
        for t in range(1, len(h)):
            h[t] = a[t] * h[t - 1] + b[t]
    return np.moveaxis(h, 0, axis)


def operands(shape, dtype):
    """Draw factors that forget slowly, so that a lost carry shows."""
    a = sample(shape, dtype, seed=1)
    return (a / np.hypot(abs(a), 0.1)).astype(dtype), sample(shape, dtype)


def assert_solves(got, a, b, axis=0):
    assert_close(got, loop(a, b, axis))


def check(a, b, axis=0, view=lambda xp, x: x):
    own = (view(cx, cx.asarray(x)) for x in (a, b))
    assert_solves(cx.linear_recurrence(*own, axis), view(np, a), view(np, b), axis)


# linear_recurrence


@pytest.mark.parametrize("dtype", INEXACT)
@pytest.mark.parametrize(
    "shape", [(2,), (700,), (67, 3), (7, 130), (45, 37), (5, 19, 18)], ids=str
)
def test_along_each_axis(shape, dtype, machinery):
    for axis in range(-1, len(shape) - 1):
        check(*operands(shape, dtype), axis)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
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
def test_any_strides(view, dtype, machinery):
    for axis in range(3):
        check(*operands((6, 19, 35), dtype), axis, view)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("part", [(), (33,), (40, 1), "F"], ids=str)
def test_operands_with_different_layouts(part, dtype, machinery):
    full = operands((40, 33), dtype)
    other = map(np.asfortranarray, full) if part == "F" else operands(part, dtype)
    a, b = map(np.asarray, other)
    for axis in range(2):
        check(a, full[1], axis)
        check(full[0], b, axis)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_elements_that_are_not_aligned(dtype):
    a, b = operands((70, 20), dtype)
    own = [
        cx.asarray(np.pad(x.view("uint8"), ((0, 0), (1, 2))))[:, 1:-2].view(dtype)
        for x in (a, b)
    ]
    for axis in range(2):
        assert_solves(cx.linear_recurrence(*own, axis), a, b, axis)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_operands_in_numpy_memory(dtype):
    a, b = operands((300, 5), dtype)
    shared = (cx.asarray(x, copy=False) for x in (a, b))
    assert_solves(cx.linear_recurrence(*shared), a, b)


@pytest.mark.parametrize("dtype", INEXACT)
def test_bits_are_those_of_a_loop_in_any_layout(dtype, instruction_set, machinery):
    a, b = operands((90, 39), dtype)
    a[0] = np.nan
    b[50, :4] = np.inf, np.nan, -0.0, 1e-40
    factors, rows = cx.asarray(a), list(cx.asarray(b))
    for t in range(1, len(rows)):
        rows[t] = factors[t] * rows[t - 1] + rows[t]
    want = np.array(cx.stack(rows))
    for threads, order, lines in itertools.product((1, 3), "CF", (1, 2, 3, 6, 39)):
        own = (cx.asarray(x[:, :lines].copy(order)) for x in (a, b))
        with cx.options(threads=threads):
            got = np.array(cx.linear_recurrence(*own))
        np.testing.assert_array_equal(got.real, want.real[:, :lines])
        np.testing.assert_array_equal(got.imag, want.imag[:, :lines])


@pytest.mark.devices("cpu")
@pytest.mark.parametrize("axis", [0, 1])
def test_a_result_larger_than_the_cache(axis):
    check(*operands((1100, 1001), "complex128"), axis)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("spent", ["a", "b"])
@pytest.mark.parametrize("shape", [(200, 50), (10_000,), (3, ABUNDANT)], ids=str)
def test_the_result_takes_over_a_spent_operand(shape, spent, dtype, machinery):
    a, b = operands(shape, dtype)
    own = {"a": cx.asarray(a), "b": cx.asarray(b)}
    cx.eval(own)
    with cx.profile() as cost:
        h = cx.linear_recurrence(**own)
        del own[spent]
        cx.eval(h)
    assert_solves(h, a, b)
    ((name, kept),) = own.items()
    np.testing.assert_array_equal(kept, {"a": a, "b": b}[name])
    if cost.gpu_kernels == 0:  # The GPU's scratch counts too.
        assert cost.bytes_allocated < b.nbytes


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_a_broadcast_factor_is_never_expanded(dtype):
    a, b = operands(ABUNDANT, dtype)[0], sample((9, ABUNDANT), "complex64")
    factors, terms = cx.broadcast_to(cx.asarray(a), b.shape), cx.asarray(b)
    cx.eval(factors, terms)
    with cx.profile() as cost:
        h = cx.linear_recurrence(factors, terms)
        cx.eval(h)
    assert_solves(h, a, b)
    assert cost.kernels == 1 + (a.dtype != b.dtype)
    assert cost.bytes_allocated < 1.5 * b.nbytes


@pytest.mark.parametrize("shape", [(0,), (0, 3), (3, 0), (1,), (1, 4)], ids=str)
@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_nothing_to_combine(shape, dtype):
    b = cx.ones(shape, dtype)
    h = cx.linear_recurrence(2, b)
    np.testing.assert_array_equal(h, np.ones(shape, dtype), strict=True)
    h += 1
    assert (b == 1).all()


@pytest.mark.parametrize(
    ("a", "dtype"),
    [
        (0.5, "float32"),
        (0.5j, "float32"),
        (0.5, "int16"),
        (np.float64(0.5), "complex64"),
        ([1, -1, 0], "float32"),
        (True, "float32"),
    ],
)
def test_promotion_is_that_of_a_product(a, dtype):
    b = sample((20, 3), dtype)
    assert_solves(cx.linear_recurrence(a, b), np.asarray(a, (a * b).dtype), b)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint32", "int64"])
def test_integers_are_exact_and_wrap(dtype):
    a, b = sample((75, 4), dtype, seed=1) | True, sample((75, 4), dtype)
    a[30, 0] = 0
    for factors, axis in ((a, 0), (a[0], 0), (a[0], 1)):
        got = cx.linear_recurrence(factors, b, axis)
        np.testing.assert_array_equal(got, loop(factors, b, axis), strict=True)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_narrow_dtypes_keep_a_wide_state(dtype):
    h = cx.linear_recurrence(1, cx.ones(5000, dtype))
    want = np.arange(1, 5001).astype(np.float32).astype(dtype)
    np.testing.assert_array_equal(np.asarray(h), want, strict=True)


def test_a_dtype_with_its_own_arithmetic_goes_step_by_step():
    saturating = cx.register_dtype(
        [(f"saturating{next(SERIAL)}", "i2")],
        storage=cx.int16,
        compute=cx.int16,
        decode=lambda bits: bits,
        encode=lambda x: x,
        ops={"add": lambda a, b: cx.minimum(a + b, 9), "multiply": lambda a, b: a * b},
    )
    h = cx.linear_recurrence(1, cx.asarray([5, 5, 5, -4, 1], saturating))
    assert (h.dtype, h.tolist()) == (saturating, [5, 9, 9, 5, 6])


@pytest.mark.unsampled
@pytest.mark.devices("cpu", "gpu")
@pytest.mark.parametrize("dtype", INEXACT)
def test_products_of_factors_may_leave_the_range(dtype):
    reach = np.finfo(dtype).maxexp - 8
    huge, length = 2.0**reach, 400
    a, b = np.ones((length, 5), dtype), np.zeros((length, 5), dtype)
    # The state is zero while the factors are huge: from the start, and after a reset.
    a[:300, 0], b[300:, 0] = huge, 1
    b[:40, 1], a[40, 1], a[41:350, 1], b[390, 1] = 1, 0, huge, 3
    # It crosses the whole range, upwards and downwards.
    b[0, 2], a[100:102, 2], a[200:202, 2] = 1 / huge, huge, 1 / huge
    b[0, 3], a[100:102, 3], a[200:202, 3] = huge, 1 / huge, huge
    # The product vanishes, and the state does not.
    a[:, 4], b[:, 4] = 2.0**-100, 1
    got = cx.linear_recurrence(a, b)
    np.testing.assert_allclose(got, loop(a, b), rtol=epsilon(dtype), atol=0)


@on_gpu
@pytest.mark.unsampled
def test_the_exponent_of_a_product_cannot_wrap():
    length = 40_000  # The exponents add up to more than a double-single holds.
    a, b = np.full((length, 3), 2.0**1000), np.zeros((length, 3))
    a[-100:, 0], b[-100:, 0] = 1, 1
    a[: length // 2, 1], b[0, 1] = 2.0**-1000, 1
    a[length // 2 :, 2], b[0, 2] = 2.0**-1000, 1
    want = np.zeros((100, 3))
    want[:, 0], want[:, 2] = np.arange(1, 101), np.inf
    np.testing.assert_array_equal(cx.linear_recurrence(a, b)[-100:], want)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_infinities_and_nan_reach_only_what_follows(dtype, machinery):
    a, b = np.full((300, 5), 0.5, dtype), np.ones((300, 5), dtype)
    a[0, 0], a[70, 1], b[70, 2], b[70, 3] = np.nan, np.nan, np.nan, -np.inf
    b[70, 4], a[170, 4] = np.inf, 0
    np.testing.assert_allclose(cx.linear_recurrence(a, b), loop(a, b), rtol=1e-6)


@on_gpu
@pytest.mark.unsampled
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_every_schedule_runs_on_one_compiled_kernel(dtype):
    check(*operands(5, dtype))
    with cx.profile() as cost:
        for shape in [(16,), (17,), (257, 2), (4097,), (65, 32), (3, ABUNDANT)]:
            check(*operands(shape, dtype))
        check(*operands((ABUNDANT, 3), dtype), 1)
    assert (cost.gpu_kernels, cost.compiles) == (7, 0)


@on_gpu
@pytest.mark.unsampled
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_long_work_takes_many_dispatches(dtype):
    with tuned(gpu_thread_elements=2, gpu_batch_work=20_000):
        check(*operands((7, ABUNDANT), dtype))
        check(*operands((3, 300, 2), dtype), 1)


@on_gpu
@pytest.mark.unsampled
def test_indices_of_64_bits():
    a, b = operands((300, 7), "float32")
    with tuned(gpu_index_limit=1):
        (kernel,) = cx.explain(cx.linear_recurrence(cx.asarray(a), cx.asarray(b)))
        assert "using Index = ulong" in kernel.source
        check(a, b, 0, lambda xp, x: x[::-1])


@pytest.mark.devices("cpu")
@pytest.mark.parametrize("shape", [(3000,), (3000, 20)], ids=str)
def test_a_long_line_stops_and_resumes(shape):
    with tuned(chunk_work=64, slice_microseconds=0):
        check(*operands(shape, "float64"))


def test_bad_operands():
    with pytest.raises(ValueError, match=r"linear_recurrence.*\(3,\).*\(3, 2\)"):
        cx.linear_recurrence(cx.ones(3), cx.ones((3, 2)))
    with pytest.raises(np.exceptions.AxisError, match="linear_recurrence"):
        cx.linear_recurrence(1.0, cx.ones(3), axis=1)
    with pytest.raises(np.exceptions.AxisError):
        cx.linear_recurrence(1.0, 2.0)
    with pytest.raises(TypeError):
        cx.linear_recurrence(1.0, cx.ones(3), axis=None)
    with pytest.raises(TypeError):
        cx.linear_recurrence(1.0, ["a", "b"])
    with pytest.raises(OverflowError):
        cx.linear_recurrence(300, cx.ones(3, "int8"))


# associative_scan


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("length", [0, 1, 2, 3, 6, 7, 16, 33])
def test_a_function_that_does_not_commute(length, reverse):
    host = sample((length, 2, 2), "int64")
    step = -1 if reverse else 1
    want = np.array(list(itertools.accumulate(host[::step], np.matmul)), "int64")
    got = cx.associative_scan(cx.matmul, cx.asarray(host), reverse=reverse)
    np.testing.assert_array_equal(got, want[::step].reshape(host.shape), strict=True)


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_scan_along_each_axis(axis, machinery):
    host = sample((5, 21, 12), "int64").transpose(1, 0, 2)
    got = cx.associative_scan(cx.add, host, axis)
    np.testing.assert_array_equal(got, host.cumsum(axis), strict=True)


def test_nested_containers():
    Map = namedtuple("Map", ["a", "b"])
    a, b = operands((50, 3), "complex128")
    counts = sample(50, "int32")

    def combine(x, y):
        first, second = x["map"], y["map"]
        return {
            "rest": [(cx.maximum(x["rest"][0][0], y["rest"][0][0]),), None],
            "map": Map(second.a * first.a, second.a * first.b + second.b),
        }

    got = cx.associative_scan(combine, {"map": Map(a, b), "rest": [(counts,), None]})
    assert list(got) == ["map", "rest"]
    assert got["rest"][1] is None
    assert_solves(got["map"].b, a, b)
    want = np.maximum.accumulate(counts)
    np.testing.assert_array_equal(got["rest"][0][0], want, strict=True)


@pytest.mark.parametrize("length", [2, 100, 1023, 1024])
def test_work_is_linear_and_depth_logarithmic(length):
    sizes = []

    def add(x, y):
        sizes.append(len(x))
        return x + y

    assert cx.associative_scan(add, cx.ones(length, "int64"))[-1] == length
    assert min(sizes) > 0
    assert sum(sizes) < 2 * length
    assert len(sizes) <= 2 * math.log2(length)


def test_a_wider_result_is_not_narrowed():
    host = np.full(9, 100, "int8")
    got = cx.associative_scan(lambda x, y: x.astype("int64") + y, host)
    np.testing.assert_array_equal(got, host.cumsum(), strict=True)


@pytest.mark.parametrize("length", [1, 5])
def test_the_elements_are_left_alone(length):
    x = cx.arange(length)
    cx.associative_scan(lambda earlier, later: earlier, x)[...] = -1
    if length > 1:
        with pytest.raises(ValueError, match="read-only"):
            cx.associative_scan(lambda earlier, later: later.__iadd__(earlier), x)
    assert x.tolist() == list(range(length))


@pytest.mark.devices("cpu")
@pytest.mark.parametrize("name", list(map(str, cx.devices())))
def test_a_device_in_a_dict_governs_every_leaf(name):
    elems = {"host": np.arange(5), "own": cx.arange(5, device=name)}
    got = cx.associative_scan(lambda x, y: {key: x[key] + y[key] for key in x}, elems)
    assert got["host"].device == got["own"].device == name


@pytest.mark.parametrize(
    ("fn", "elems", "error", "message"),
    [
        (None, np.ones(4), TypeError, "callable"),
        (np.add, (), ValueError, "no arrays"),
        (np.add, [1, 2, 3], ValueError, "cx.asarray"),
        (np.add, (np.ones(4), np.ones(5)), ValueError, "same length"),
        (lambda x, y: x[0], (np.ones(4),), TypeError, r"structure \(\*,\)"),
        (lambda x, y: {"b": x["a"]}, {"a": np.ones(4)}, TypeError, "'b'"),
        (lambda x, y: None, np.ones(4), TypeError, "has None"),
        (lambda x, y: x.sum(), np.ones(4), ValueError, "keep the shape"),
    ],
)
def test_bad_scans(fn, elems, error, message):
    with pytest.raises(error, match=f"associative_scan: .*{message}"):
        cx.associative_scan(fn, elems)
