"""Running totals: `cumsum` and its kin, `ufunc.accumulate`, and their kernel."""

import itertools

import numpy as np
import pytest

import cxarray as cx
from comparisons import assert_same_bits
from cxarray import _core
from oracle import DTYPES, assert_matches_numpy, sample, tuned, unaligned

BINARY = [
    name
    for name, ufunc in _core.ufuncs.items()
    if (ufunc.nin, ufunc.nout, ufunc.signature) == (2, 1, None)
]
SMALL_PIECES = {"tile_elements": 64, "chunk_work": 64, "slice_microseconds": 0}
VIEWS = {
    "transposed": lambda xp, x: x.transpose(2, 0, 1),
    "reversed": lambda xp, x: x[::-1, ::2, ::-3],
    "broadcast": lambda xp, x: xp.broadcast_to(x[:, :1], x.shape),
    "rolled": lambda xp, x: xp.roll(x, 2, axis=1),
    "empty": lambda xp, x: x[:, :0],
    "thin": lambda xp, x: x[:1, :, :1],
}


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("name", ["cumsum", "cumprod"])
def test_each_dtype_along_each_axis(name, dtype):
    def program(xp, x):
        return [getattr(xp, name)(x, axis) for axis in (None, 0, -1)]

    assert_matches_numpy(program, sample((3, 9), dtype), ulps=8, order=True)


@pytest.mark.unsampled
def test_totals_of_a_pending_array_feed_later_work():
    assert_matches_numpy(lambda xp, x: (2 * x).cumsum()[::-1] + 1, sample(700, "i8"))


@pytest.mark.parametrize("view", VIEWS)
def test_any_strides(view, machinery):
    def program(xp, x):
        return [xp.cumsum(VIEWS[view](xp, x), axis) for axis in range(3)]

    assert_matches_numpy(program, sample((6, 21, 11), "i8"))


@pytest.mark.devices("cpu")
@pytest.mark.parametrize("shape", [(301,), (301, 20)], ids=str)
def test_unaligned_memory(shape):
    x = sample(shape, "c16")
    shared = cx.asarray(unaligned(x), copy=False)
    np.testing.assert_array_equal(np.asarray(cx.cumsum(shared, 0)), np.cumsum(x, 0))


@pytest.mark.devices("cpu")
@pytest.mark.parametrize("dtype", ["f4", "c16"])
@pytest.mark.parametrize("shape", [(9000,), (700, 3), (90, 333), (5, 40, 17)], ids=str)
def test_the_cpu_adds_in_numpys_order_on_any_threads(shape, dtype, machinery):
    x = sample(shape, dtype)
    for threads, axis in itertools.product((1, 3), range(x.ndim)):
        with cx.options(threads=threads):
            got = np.asarray(cx.cumsum(x, axis))
        np.testing.assert_array_equal(got, np.cumsum(x, axis), strict=True)


@pytest.mark.devices("cpu")
def test_a_result_that_streams_past_the_cache():
    x = np.tile(sample((41, 1001), "c16"), (26, 1))
    assert np.array_equal(np.asarray(cx.cumsum(x, 0)), np.cumsum(x, 0))


@pytest.mark.parametrize("name", ["add", "multiply", "maximum", "minimum"])
def test_a_lone_line_has_the_bits_of_one_among_many(name, instruction_set):
    for dtype in DTYPES:
        x = sample((30, 16), dtype)
        if dtype.kind == "f":
            x[:4, :8] = np.copysign(0, x[:4, :8])
            x[20, ::2] = np.nan
        accumulate = getattr(cx, name).accumulate
        together = accumulate(x, 0, dtype)
        apart = accumulate(x.T.copy(), 1, dtype).T
        assert_same_bits(together, np.array(apart))


@pytest.mark.parametrize("name", BINARY)
def test_every_binary_ufunc(name, device):
    for dtype in ["?", "i1", "u8", "f4", "c16"] if device == "cpu" else ["i4"]:
        assert_matches_numpy(
            lambda xp, x: [getattr(xp, name).accumulate(x, axis) for axis in (0, 1)],
            sample((4, 5), dtype),
            ulps=64,
        )


@pytest.mark.devices("cpu")
@pytest.mark.parametrize("shape", [(3000,), (600, 2), (70, 90)], ids=str)
def test_an_ordered_op_carries_across_pieces(shape, machinery):
    assert_matches_numpy(
        lambda xp, x: [xp.subtract.accumulate(x, axis) for axis in range(x.ndim)],
        sample(shape, "c8"),
    )


@pytest.mark.parametrize("name", ["add", "bitwise_xor"])
@pytest.mark.parametrize("shape", [(1500,), (150, 12)], ids=str)
def test_a_scan_starts_afresh_where_the_key_changes(name, shape):
    x = sample(shape, "i8")
    keys = np.cumsum(sample(shape, "u8", seed=1) == 0, axis=0) % 2 << 40
    want = x.copy()
    for i in range(1, len(x)):
        continued = getattr(np, name)(want[i - 1], x[i])
        want[i] = np.where(keys[i] == keys[i - 1], continued, x[i])
    with tuned(**SMALL_PIECES):
        got = _core.scan(name, cx.asarray(x), 0, cx.asarray(keys))
        np.testing.assert_array_equal(np.asarray(got), want)


def test_float16_rounds_each_total_once():
    x = np.ones(3000, np.float16)
    want = np.arange(1, 3001).astype(np.float16)  # NumPy's own sums stop at 2048.
    np.testing.assert_array_equal(np.asarray(cx.cumsum(x)), want, strict=True)


CALLS = [
    "xp.cumsum(x, dtype='i1')",
    "xp.cumsum(x / 4, 1, 'i4')",
    "xp.cumsum(x > 0, dtype=bool)",
    "xp.cumsum(x / 4, 0, out=xp.zeros((3, 4), 'i4'))",
    "xp.cumsum(x.astype('f2') * 999, 0, out=xp.zeros((3, 4), 'f4'))",
    "xp.cumsum(x, 1, out=x[::-1]), x",
    "xp.cumsum(x, out=xp.zeros((3, 4)))",
    "xp.cumsum(x, out=[0])",
    "xp.cumsum(x, 2)",
    "xp.cumsum(x, (0,))",
    "xp.cumsum(3), xp.cumsum(3, 0), xp.cumprod([])",
    "x.cumsum(1), x.cumprod(axis=0, dtype='f4')",
    "xp.cumulative_sum(x)",
    "xp.cumulative_sum(x[0]), xp.cumulative_prod(x[0, 0])",
    "xp.cumulative_sum(x, axis=-1, include_initial=True)",
    "xp.cumulative_prod(x[:0], axis=0, include_initial=True)",
    "xp.cumulative_prod(x, axis=0, include_initial=True, out=xp.zeros((4, 4), 'f4'))",
    "xp.add.accumulate(x[0], None), xp.add.accumulate(x, (1,))",
    "xp.add.accumulate(x, None)",
    "xp.add.accumulate(x, [0])",
    "xp.add.accumulate(x[0, 0])",
    "xp.add.accumulate(x, out=(x,)), xp.add.accumulate(x, out=...)",
    "xp.add.accumulate(x, out=(x, x))",
    "xp.sin.accumulate(x)",
    "xp.divmod.accumulate(x)",
    "xp.power.accumulate(xp.asarray([-2, 3, 2]))",
    "xp.nextafter.accumulate(xp.asarray([1, 9, 9, 9], 'f2'))",
    "np.maximum.accumulate(x, axis=1)",
]


@pytest.mark.parametrize("call", CALLS)
def test_arguments(call):
    assert_matches_numpy(lambda xp, x: eval(call), sample((3, 4), "i4"))


def test_the_result_never_aliases_the_operand():
    x = cx.ones(1, int)
    cx.cumsum(x)[0] = 5
    assert x.tolist() == [1]


def test_a_cumsum_is_one_kernel_and_no_copy():
    x = cx.asarray(sample((40, 30), "c8"))
    cx.eval(x)
    assert len(_core.explain(cx.cumsum(x[::-1].T, 0))) == 1


def exceptions_met(xp, name, x, axis):
    met = set()
    with xp.errstate(all="call", call=lambda words, flags: met.add(words)):
        getattr(xp, name).accumulate(xp.asarray(x), axis)
    return met


@pytest.mark.devices("cpu")
@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("add", [[1e308, 1e308, np.inf], [1, 2, 3]]),
        ("add", [[np.inf, -np.inf, np.nan], [np.nan, 1, 2]]),
        ("multiply", [[1e-200, 1e-200, 0], [1, 1, 1]]),
        ("divide", [[1.0, 0.0], [2.0, 1.0]]),
        ("floor_divide", [[1, 0], [2, 1]]),
    ],
)
def test_errstate_judges_each_total_by_what_precedes_it(name, rows):
    assert (
        exceptions_met(cx, name, rows, 1) == exceptions_met(np, name, rows, 1) != set()
    )
    assert exceptions_met(cx, name, rows, 0) == set()


@pytest.mark.devices("cpu")
def test_errstate_names_the_accumulation():
    message = r"overflow encountered in accumulate \(add\)"
    with cx.errstate(over="raise"), pytest.raises(FloatingPointError, match=message):
        cx.cumsum([1e308, 1e308])
