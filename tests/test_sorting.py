"""Sorting, binary search and distinct elements."""

import itertools

import numpy as np
import pytest

import cxarray as cx
from comparisons import assert_same_bits
from cxarray import _core
from oracle import DTYPES, assert_matches_numpy, sample, unaligned

INEXACT = [dtype for dtype in DTYPES if dtype.kind in "fc"]
VIEWS = {
    "transposed": lambda xp, x: x.transpose(2, 0, 1),
    "reversed": lambda xp, x: x[::-1, ::2, ::-3],
    "broadcast": lambda xp, x: xp.broadcast_to(x[:, :1], x.shape),
    "empty": lambda xp, x: x[:, :0],
    "thin": lambda xp, x: x[:1, :, :1],
}

# Functions of the positions, which defeat simple pivots or tie in their leading bits.
PATTERNS = {
    "constant": lambda i: 0.0 * i,
    "rising": lambda i: i - 9.5,
    "falling": lambda i: -i.astype("i4"),
    "up and down": lambda i: np.minimum(i, i[::-1]).astype("f4"),
    "periodic": lambda i: i % 64,
    "narrow and high": lambda i: ~(i * i % 300).astype("u8"),
    "narrow but for one": lambda i: np.where(i == 950, 30_000, i % 9 - 4).astype("i2"),
    "two values": lambda i: np.where(i * i % 7 < 2, -np.inf, np.inf),
    "extremes": lambda i: np.where(i % 3, 2**63 - 1, -(2**63)),
    "cluster": lambda i: np.where(i % 500, 1 + i * 37 % 1001 * 2.0**-52, -1e300 * i),
    "one real part": lambda i: (i == 7) + 1j * (1 + i * 37 % 101 * 2.0**-52) * (i > 0),
    "signed zeros": lambda i: np.sin(i) * (i % 3 == 0),
}


def awkward(count, dtype, seed=0):
    """Draw random bits, mixed with repeats, extremes, neighbours, zeros and NaN."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "b":
        return sample(count, dtype, seed)
    if dtype.kind == "c":
        return awkward(2 * count, np.finfo(dtype).dtype, seed).view(dtype)
    x = np.frombuffer(rng.bytes(count * dtype.itemsize), dtype).copy()
    if dtype.kind == "f":
        info = np.finfo(dtype)
        special = np.array([0, np.nan, np.inf, info.smallest_subnormal, 1], dtype)
        special = np.append(special, 1 + info.eps)
        special = np.append(special, -special)
    else:
        special = np.array([0, 1, np.iinfo(dtype).min, np.iinfo(dtype).max], dtype)
    x[rng.integers(0, count, count)] = rng.choice(special, count)
    return x


def assert_sorts_stably(x, axis=-1):
    order = np.argsort(x, axis, kind="stable")
    assert_same_bits(cx.argsort(x, axis), order)
    assert_same_bits(cx.sort(x, axis), np.take_along_axis(x, order, axis))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_a_sort_is_stable_and_keeps_every_bit(dtype, machinery):
    x = awkward(900, dtype)
    assert_sorts_stably(x)
    assert_sorts_stably(x.reshape(9, 100), 0)
    assert_sorts_stably(x.reshape(9, 100), 1)


@pytest.mark.unsampled
def test_a_pending_array_sorts_and_feeds_later_work():
    assert_matches_numpy(lambda xp, x: xp.sort(x * x)[::-1] + 1, sample(300, "f4"))


@pytest.mark.devices("cpu")
@pytest.mark.parametrize("dtype", ["i1", "u2", "i8", "f4", "f8", "c8", "c16"])
def test_long_lines(dtype):
    x = awkward(70_000, dtype)
    assert_sorts_stably(x)
    assert_sorts_stably(np.sort(x[:9000], kind="stable"))
    assert_sorts_stably(np.sort(x[:9000], kind="stable")[::-1])
    assert_sorts_stably(sample(9000, dtype))


@pytest.mark.devices("cpu")
def test_keys_of_every_magnitude(machinery):
    assert_sorts_stably(np.uint64(1) << awkward(4000, "u8") % np.uint64(64))


@pytest.mark.parametrize("dtype", ["f4", "i8"])
def test_every_short_length(dtype, instruction_set):
    for length in [*range(2, 300), *range(300, 1100, 29)]:
        assert_sorts_stably(awkward(length, dtype, length))


@pytest.mark.parametrize("dtype", ["i1", "u4", "f4", "f8"])
def test_many_short_lines(dtype, machinery, instruction_set):
    for length in range(2, 35):
        x = sample((2, 139, length), dtype)
        x[0, 70] = awkward(length, dtype)
        assert_sorts_stably(x[:, :-2])
        assert_sorts_stably(x[0].T.copy(), 0)


@pytest.mark.parametrize("pattern", PATTERNS)
def test_patterns(pattern, machinery, instruction_set):
    for length in (1000, 9001):
        assert_sorts_stably(PATTERNS[pattern](np.arange(length)))


@pytest.mark.devices("cpu")
@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    "shape", [(20_000, 2), (1500, 25), (7, 5000), (1, 40_000)], ids=str
)
def test_threads_share_out_the_lines(shape, threads, machinery):
    with cx.options(threads=threads):
        assert_sorts_stably(awkward(shape[0] * shape[1], "f4").reshape(shape))


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("dtype", ["f2", "f4"])
def test_any_strides(view, dtype):
    def program(xp, x):
        x = VIEWS[view](xp, x)
        return [
            function(x, axis, stable=True)
            for function in (xp.sort, xp.argsort)
            for axis in (0, 1, 2, None)
        ]

    assert_matches_numpy(program, sample((3, 30, 4), dtype), order=True)


@pytest.mark.devices("cpu")
@pytest.mark.parametrize("dtype", ["f8", "c16"])
def test_unaligned_memory(dtype):
    x = awkward(300, dtype)
    got = cx.sort(cx.asarray(unaligned(x), copy=False))
    assert_same_bits(got, np.sort(x, stable=True))


def test_a_sort_in_place_reaches_views_and_spares_earlier_results():
    def program(xp, x):
        before, view = x + 0, x[1]
        assert x[:, ::2].sort(axis=0) is None
        return before, view, x

    assert_matches_numpy(program, sample((5, 6), "i4"))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("side", ["left", "right"])
def test_a_search_follows_the_order_of_the_sort(side, dtype, machinery):
    table, values = np.sort(awkward(13, dtype)), awkward(300, dtype, seed=1)
    values[:13] = table
    assert_same_bits(
        cx.searchsorted(table, values, side), table.searchsorted(values, side)
    )


@pytest.mark.parametrize("length", [0, 1, 2, 3, 7, 8, 9, 1000])
def test_a_search_finds_every_place(length, machinery):
    assert_matches_numpy(
        lambda xp, a, v: xp.searchsorted(a, v),
        2 * np.arange(length),
        np.arange(-1, 2 * length + 1),
    )


@pytest.mark.parametrize("dtype", ["i4", "f4", "c8"])
def test_a_search_is_one_kernel(dtype):
    table, values = cx.arange(100, dtype=dtype), cx.asarray(sample(500, dtype))
    cx.eval(table, values)
    assert len(_core.explain(cx.searchsorted(table, 2 * values) + 1)) == 1


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_unique_tells_apart_all_that_differs(dtype):
    x = awkward(300, dtype).reshape(20, 15)
    for equal_nan in (True, False) if dtype in INEXACT else (True,):
        with np.errstate(invalid="ignore"):
            want = np.unique(x, True, True, True, equal_nan=equal_nan)
        got = cx.unique(x, True, True, True, equal_nan=equal_nan)
        for got_part, want_part in zip(got, want, strict=True):
            assert_same_bits(got_part, want_part)
        assert_same_bits(cx.unique(x, equal_nan=equal_nan), want[0])


@pytest.mark.parametrize("dtype", ["?", "i1", "f2", "f4", "c8"])
@pytest.mark.parametrize("shape", [(40, 1), (40, 5), (2, 30, 2)], ids=str)
def test_unique_slices(shape, dtype):
    x = sample(shape, "?").astype(dtype)
    if dtype in ("f4", "c8"):  # In slices of float16 alone, NumPy puts NaN first.
        x.flat[::17] = np.nan
    assert_matches_numpy(
        lambda xp, x: [xp.unique(x, True, True, True, axis) for axis in (-2, -1)], x
    )


def test_each_choice_of_what_unique_returns():
    choices = list(itertools.product([False, True], repeat=3))
    assert_matches_numpy(
        lambda xp, x: [xp.unique(x, *choice) for choice in choices], sample(30, "i4")
    )


@pytest.mark.parametrize("name", ["unique_all", "unique_counts", "unique_inverse"])
def test_the_named_results_of_unique(name):
    x = np.array([[2, np.nan], [1, 2]], "f4")
    x = np.vstack([x, [np.nan, 0]]) if name != "unique_inverse" else x
    assert getattr(cx, name)(x)._fields == getattr(np, name)(x)._fields
    assert_matches_numpy(lambda xp, x: tuple(getattr(xp, name)(x)), x)


CALLS = [
    "xp.sort(x, kind='mergesort'), xp.sort(x, 0, 'Quick'), x.argsort(0, 'stable')",
    "xp.sort(x, kind='tim')",
    "xp.sort(x, kind=1)",
    "xp.sort(x, kind='stable', stable=True)",
    "xp.argsort(x, order='name')",
    "xp.sort(x, 2)",
    "xp.sort(3)",
    "xp.argsort(3), xp.sort(3, None), xp.sort([])",
    "x.sort(None)",
    "xp.broadcast_to(x, (2, 3, 4)).sort()",
    "xp.sort_complex(x), xp.sort_complex(x.astype('i1')), xp.sort_complex(x * 1j)",
    "xp.searchsorted([1, 2, 3], 2), xp.searchsorted([], 2), xp.searchsorted([1], [])",
    "xp.arange(5).searchsorted(x.T / 2, 'right')",
    "xp.searchsorted(xp.asarray([0.1], 'f4'), 0.1, 'right')",
    "xp.searchsorted(xp.asarray([1, 255], 'u1'), [-1, 300])",
    "xp.searchsorted(x[0], x, sorter=x[0].argsort())",
    "xp.searchsorted(x[0], 1, sorter=[0, 1])",
    "xp.searchsorted(x[0], 1, sorter=[4, 4, 4, 4])",
    "xp.searchsorted(x[0], 1, sorter=[-1, -1, -1, -1])",
    "xp.searchsorted(x[0], 1, sorter=x[0] / 2)",
    "xp.searchsorted(x[0], 1, 'middle')",
    "xp.searchsorted(x[0], 1, None)",
    "xp.searchsorted(x, 1)",
    "xp.unique(3, True, True, True), xp.unique(x[:0], True, True, True)",
    "[xp.unique(x[:0], True, True, True, axis) for axis in (0, 1)]",
    "xp.unique([np.nan, 1, np.nan], axis=0)",
    "xp.unique(x, axis=2)",
    "xp.unique(3, axis=0)",
    "xp.sort(xp.unique_values([np.nan, 1, np.nan, 1]))",
]


@pytest.mark.parametrize("call", CALLS)
def test_arguments(call):
    def program(xp, x):
        return eval(call, {"xp": xp, "x": x, "np": np})

    assert_matches_numpy(program, sample((3, 4), "i4"))
