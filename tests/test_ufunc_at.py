"""`ufunc.at`, on each of its paths. test_gpu_scatter.py has the races."""

import itertools

import ml_dtypes
import numpy as np
import pytest

import cxarray as cx
from cxarray import _at, _core
from oracle import DTYPES, assert_matches_numpy, sample, tuned

REORDERABLE = ["add", "subtract", "multiply", "minimum", "maximum", "fmin", "fmax"]
REORDERABLE += ["bitwise_and", "bitwise_or", "bitwise_xor"]
REORDERABLE += ["logical_and", "logical_or", "logical_xor"]
# These round as NumPy's do, on real numbers.
EXACT = [*REORDERABLE, "divide", "floor_divide", "remainder", "copysign", "less"]
EXACT += ["left_shift", "gcd", "negative", "absolute", "invert", "square", "isnan"]
INDEX = np.random.default_rng(0).integers(-40, 40, 120)

quietly = pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")


def at(xp, name, x, key, *updates):
    getattr(xp, name).at(x, key, *updates)
    return x


def whole(shape, dtype, seed=0):
    """Draw numbers whose sums and products are exact in any order."""
    values = sample(shape, dtype, seed)
    return values.round() if values.dtype.kind in "fc" else values


@quietly
@pytest.mark.devices("cpu")
@pytest.mark.parametrize("name", EXACT)
def test_every_dtype_has_numpys_order_and_bits(name):
    for dtype in DTYPES:
        # NumPy's complex products depend on whether it was built to fuse them.
        draw = whole if dtype.kind == "c" else sample
        updates = [draw(120, dtype, 1)][: getattr(np, name).nin - 1]
        rounds_otherwise = dtype.kind == "c" and name in ("divide", "absolute")
        # No integer is defined for an infinite quotient.
        if not rounds_otherwise and (name != "divide" or dtype.kind == "f"):
            x = draw(40, dtype)
            assert_matches_numpy(at, name, x, INDEX, *updates)


@quietly
@pytest.mark.devices("cpu")
@pytest.mark.parametrize("name", ["add", "maximum", "bitwise_or", "logical_xor"])
def test_promotion_and_casting_are_numpys(name):
    numbers = [True, 1, 300, -1, 0.1, 1j, np.float32(0.1)]
    for element in DTYPES:
        # A negative float has no defined value as an unsigned integer.
        arrays = [abs(sample(120, dtype, 1)).astype(dtype) for dtype in DTYPES]
        x = sample(40, element) + element.type(20 if element.kind == "u" else 0)
        for updates in arrays + numbers:
            assert_matches_numpy(at, name, x, INDEX, updates)


@pytest.mark.devices("gpu", "mixed")
@pytest.mark.parametrize(
    ("name", "element", "update"),
    [
        *itertools.product(["add", "subtract"], ["f8", "c8", "u8"], [None]),
        *[("multiply", "c8", None), ("multiply", "i8", None), ("add", "c16", None)],
        *[("maximum", "c16", None), ("fmin", "f8", "f4"), ("bitwise_xor", "i8", "i1")],
        *[("add", "f2", None), ("add", "f4", "f8"), ("add", "c8", "f4")],
        *[("add", "c8", "f8"), ("add", "u1", "i8"), ("logical_xor", "f8", "i4")],
    ],
)
def test_the_gpu_needs_no_fallback(name, element, update):
    x = whole(40, element)
    updates = whole(120, update or element, 1)
    assert_matches_numpy(at, name, x, INDEX, updates)


@pytest.mark.devices("gpu")
def test_an_order_that_matters_is_kept_by_a_counted_fallback():
    x, updates = sample(40, "float32"), sample(120, "float32", 1)
    with cx.options(fallback="allow"), cx.profile() as cost:
        assert_matches_numpy(at, "copysign", x, INDEX, updates)
        assert_matches_numpy(at, "add", sample(40, "int32"), INDEX, updates)
    assert cost.fallbacks == 2
    assert_matches_numpy(at, "negative", x, INDEX)
    assert_matches_numpy(at, "add", sample(40, "int32"), INDEX, -1.5)


KEYS = [
    *(1, (1, 2, 0), slice(1, None), ..., [], [2, 2, -1], ([[0], [0]], [1, 3, 1])),
    *((slice(None), [1, 1]), ([0, 0], slice(None), [4, -1]), (..., [[0, 0], [1, 0]])),
    *(sample((3, 4), bool), (sample(3, bool), None, [1]), True, [3], ([3], slice(0))),
]


@pytest.mark.parametrize("key", KEYS, ids=range(len(KEYS)))
def test_any_key_through_a_view(key, machinery):
    def program(xp, z):
        x = z.imag.transpose(2, 1, 0)[::-1]
        shape = x[key].shape
        xp.add.at(x, key, xp.arange(np.prod(shape)).reshape(shape))
        np.subtract.at(x, key, xp.ones(shape[-1:]))
        return z

    assert_matches_numpy(program, whole((5, 4, 3), "complex128"))


def test_updates_and_indices_are_read_first(machinery):
    def program(xp, x):
        earlier = x + 1
        xp.add.at(x, x, x[::-1])
        return earlier, x

    assert_matches_numpy(program, sample(400, "uint32"))


@pytest.mark.parametrize("dtype", ["<f8", ">f8", "O"])
def test_a_numpy_destination_is_written_at_once(dtype):
    host = np.zeros(4, dtype)
    with cx.options(fallback="allow"):
        cx.add.at(host[::-1], [0, 0, 1], [1, 2, 4])
        np.add.at(host, cx.asarray([0, 0]), cx.ones(2) * 3)
    assert host.tolist() == [6, 0, 4, 3]


@pytest.mark.devices("cpu")
def test_numpys_own_methods_stay_lazy():
    x, index = cx.asarray(sample(50_000)), cx.asarray(np.arange(50_000))
    y = cx.asarray(sample(50_000))
    with cx.profile() as cost:
        np.add.at(x, index, 1)
        sums = np.add.accumulate(y)
    assert cost.kernels == 0
    np.testing.assert_array_equal(np.array(x), sample(50_000) + 1)
    np.testing.assert_array_equal(np.array(sums), sample(50_000).cumsum())


def test_accumulate_takes_numpys_arguments():
    def program(xp, x, out):
        returned = np.maximum.accumulate(x, 1, out=out)
        return returned is out, out, xp.add.accumulate(x, dtype="int32"), x.cumsum(1)

    assert_matches_numpy(program, sample((3, 4), "int32"), np.zeros((3, 4), "int32"))


@pytest.mark.devices("cpu")
def test_bad_calls_raise_what_numpy_does():
    x = np.arange(3)
    calls = [("add", x, [0]), ("negative", x, [0], 1), ("add", [1], [0], 1)]
    calls += [("divmod", x, [0], 1), ("matmul", x, [0], 1), ("add", x, [0.5], 1)]
    calls += [("add", x, [0, 1], [1, 2, 3]), ("add", x, [0, 1], [[1, 2]])]
    calls += [
        ("power", x, [0, 1], [2, -1]),
        ("add", x, [0], 1, 2),
        ("add", x, 0, [1, 2]),
    ]
    for name, *arguments in calls:
        with pytest.raises((TypeError, ValueError, IndexError)) as wanted:
            getattr(np, name).at(*arguments)
        with pytest.raises(wanted.type):
            getattr(cx, name).at(*arguments)
    with pytest.raises(TypeError, match="must be an array"):
        cx.add.at(cx.ones(2).sum(), (), 1)


@pytest.mark.devices("cpu")
def test_powers_and_transcendental_functions():
    assert_matches_numpy(at, "power", sample(40, "int32"), INDEX, sample(120, "uint8"))
    assert_matches_numpy(at, "hypot", sample(40), INDEX, sample(120), ulps=8)
    assert_matches_numpy(at, "sin", sample(40, "float32"), INDEX, ulps=8)


@pytest.mark.devices("cpu")
def test_dropping_an_imaginary_part_warns_every_time():
    x = cx.zeros(2)
    for _ in range(2):
        with pytest.warns(np.exceptions.ComplexWarning):
            cx.add.at(x, [0], 1 + 1j)
    assert x.tolist() == [2, 0]


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn", "complex32"])
def test_narrow_dtypes(name, device):
    def program(xp):
        x = xp.asarray(np.arange(4.0).astype(dtype))
        xp.add.at(x, [0, 3, 0], x[[1, 2, 3]])
        x[[1, 1]] = x[2:]
        x[xp.asarray([False, False, True, False])] = 7
        return np.array(x).tobytes()

    dtype = getattr(ml_dtypes, name)
    for deterministic in (False, True):
        with cx.options(deterministic=deterministic):
            assert program(cx) == np.array([4.0, 5, 7, 5]).astype(dtype).tobytes()


@pytest.fixture(scope="module")
def parallel():
    """Give a dtype of resistances, whose sum is that of resistors side by side."""
    return cx.register_dtype(
        [("parallel_ohms", "float64")],
        storage=cx.float64,
        compute=cx.float64,
        decode=lambda bits: bits,
        encode=lambda x: x,
        ops={"add": lambda a, b: a * b / (a + b)},
    )


def test_a_registered_dtype_keeps_its_own_arithmetic(parallel):
    x = cx.asarray([12.0, 6.0, 2.0]).astype(parallel)
    cx.add.at(x, [0, 1, 0, 0, 0, 0], x[[0, 1, 0, 0, 0, 0]])
    cx.add.at(x, [2, 2, 2], 2.0)
    np.testing.assert_allclose(np.array(x.astype(float)), [2, 3, 0.5], rtol=1e-12)
    x[[0, 0]] = x[1:]
    x[cx.asarray([False, True, False])] = 8
    np.testing.assert_allclose(np.array(x.astype(float)), [0.5, 8, 0.5], rtol=1e-12)
    with pytest.raises(TypeError, match="own arithmetic"):
        cx.multiply.at(x, [0], x[0])


@pytest.mark.parametrize("key", [INDEX, (slice(None), INDEX % 3)], ids=["0", "1"])
def test_a_ufunc_that_cannot_be_traced_is_applied_in_rounds(key, monkeypatch):
    monkeypatch.setattr(_at, "_combiner_for", lambda rule, reorderable: None)
    x = sample((40, 3), "float32")
    assert_matches_numpy(at, "copysign", x, key, sample(x[key].shape, "float32", 1))
    with pytest.raises(IndexError, match="index 40"):
        cx.copysign.at(cx.asarray(x), [0, 40], [[1], [2]])


@pytest.mark.devices("gpu", "mixed")
@pytest.mark.parametrize("dtype", ["float16", "float32", "complex64"])
def test_deterministic_sums_have_the_same_bits_on_every_run(dtype, device):
    index, updates = INDEX.repeat(10) % 3, sample(1200, dtype)
    with cx.options(deterministic=True):
        runs = [
            np.array(at(cx, "add", cx.zeros(3, dtype), index, updates)) for _ in "123"
        ]
    assert len({run.tobytes() for run in runs}) == 1
    if device == "auto":
        want = at(np, "add", np.zeros(3, dtype), index, updates)
        np.testing.assert_array_equal(runs[0], want)
    else:
        want = at(np, "add", np.zeros(3, complex), index, updates)
        np.testing.assert_allclose(runs[0], want, atol=200 * np.finfo(dtype).eps)


@pytest.mark.devices("gpu")
def test_a_million_adds_keep_their_digits_on_the_gpu():
    total = cx.zeros(2, cx.complex128)
    cx.add.at(total, np.zeros(1_000_000, np.int8), 0.1 + 0.1j)
    np.testing.assert_allclose(np.array(total), [1e5 + 1e5j, 0], rtol=1e-13, atol=0)


@pytest.mark.devices("cpu")
def test_a_new_size_or_number_traces_nothing(monkeypatch):
    cx.add.at(cx.zeros(3), [0, 1], 1.0)
    monkeypatch.setattr(_core, "combiner", None)
    x = cx.zeros(50)
    cx.add.at(x, INDEX, 2.0)
    assert x.sum() == 240


@pytest.mark.devices("cpu")
@pytest.mark.parametrize("threads", [2, 3, 11])
@pytest.mark.parametrize("dtype", ["int8", "uint16", "float32", "int64", "c8", "c16"])
def test_threads_that_share_a_scatter_keep_numpys_order(dtype, threads):
    rows = np.random.default_rng(0).integers(-70, 70, 3001) * 101

    def program(xp, table, values):
        xp.add.at(table[1:], rows, values)
        xp.subtract.at(table[::-1, 1], rows, values[:, 0])
        table[rows[::2], 0] = values[::2, 1]
        return np.array(table)

    table, values = sample((7200, 3), dtype), sample((3001, 3), dtype, 1)
    with tuned(chunk_work=64, tile_elements=64), cx.options(threads=threads):
        got = program(cx, cx.array(table), cx.array(values))
    np.testing.assert_array_equal(got, program(np, table, values), strict=True)
