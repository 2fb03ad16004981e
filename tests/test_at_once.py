"""Small calls that skip the graph give what the graph gives, and what NumPy does."""

import itertools
import operator

import numpy as np
import pytest

import cxarray as cx
from cxarray import _core
from oracle import DTYPES, assert_matches_numpy, sample, tuned

pytestmark = pytest.mark.devices("cpu")

SPECIAL = [0.0, -0.0, 1.5, -3.0, 5e-324, 1e308, np.inf, -np.inf, np.nan]
VIEWS = [
    lambda xp, x: x,
    lambda xp, x: x.transpose(2, 0, 1),
    lambda xp, x: x[::-1, ::2, ::-3],
    lambda xp, x: xp.broadcast_to(x[:, :1], x.shape),
    lambda xp, x: x[:1, :, :1],
]


def bits(x):
    """Give the bytes of an array, with every NaN alike."""
    x = np.array(x)
    if x.dtype.kind == "f":
        x[x != x] = np.nan
    return x.dtype, x.shape, x.tobytes()


@pytest.mark.parametrize("dtype", ["?", "i2", "f2", "f4", "f8", "c16"])
@pytest.mark.parametrize("view", VIEWS)
def test_joins(view, dtype, machinery):
    def program(xp, x, y):
        parts = view(xp, x), view(xp, y), view(xp, x).copy()
        joined = [xp.concatenate(parts, axis) for axis in range(3)]
        padded = xp.concatenate([parts[0][:0], parts[1], parts[0][:1]])
        return joined, padded, [xp.stack(parts, axis) for axis in (0, -1)]

    shape = (3, 3, 11)
    assert_matches_numpy(program, sample(shape, dtype), sample(shape, dtype, seed=1))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("name", ["add", "multiply", "maximum", "subtract"])
def test_a_scan_has_the_bits_of_its_kernel(name, dtype, instruction_set):
    if (name, dtype.kind) == ("subtract", "b"):
        with pytest.raises(TypeError):
            cx.subtract.accumulate(cx.ones(3, dtype), 0, dtype)
        return
    x = cx.asarray(sample((3, 5, 11), dtype))
    cases = [(view(cx, x), axis) for view in VIEWS for axis in (0, 2)]

    def totals():
        results = [getattr(cx, name).accumulate(*case, dtype) for case in cases]
        return [(each.strides, each.tobytes()) for each in results]

    at_once = totals()
    with tuned(tiny_elements=0):
        assert totals() == at_once


def test_only_small_ready_operands_skip_the_graph():
    small, large = cx.asarray(sample(1000)), cx.asarray(sample(100_000))
    for function in (cx.cumsum, lambda x: cx.concatenate([x, x])):
        assert _core.is_at_hand(function(small))
        assert not _core.is_at_hand(function(small * 2))
        assert not _core.is_at_hand(function(large))


@pytest.mark.parametrize(
    "name", ["add", "sub", "mul", "truediv", "mod", "lt", "le", "eq", "ne", "gt", "ge"]
)
def test_arithmetic_on_scalars(name):
    operate = getattr(operator, name)
    for a, b in itertools.product(SPECIAL, [*SPECIAL, 0, -7, 2**53 + 1, 2**70]):
        theirs, ours = np.float64(a), cx.asarray([a])[0]
        with np.errstate(all="ignore"):
            want = operate(theirs, b), operate(b, theirs), operate(theirs, theirs)
        got = operate(ours, b), operate(b, ours), operate(ours, ours)
        assert all(isinstance(each, _core.scalar) for each in got)
        assert list(map(bits, got)) == list(map(bits, want)), (a, b)


def test_scalar_arithmetic_keeps_devices_and_is_heard():
    t = cx.ones(2, device="cpu")[0]
    assert {(1 + t).device, (t < 2).device, (cx.ones(1)[0] * t).device} == {"cpu"}
    assert float(cx.grad(lambda x: x[0] * x[0] / 4)(cx.ones(1))[0]) == 0.5
    with cx.errstate(divide="raise"), pytest.raises(FloatingPointError):
        t / 0


@pytest.mark.parametrize("dtype", [None, float, int, "f4"])
def test_ranges_of_python_numbers(dtype):
    starts, steps = [0, -0.0, 3, 0.1, -1e-17, 2**51 + 1], [1, -2, 0.1, -0.3, 1.0]
    for start, step in itertools.product(starts, steps):
        ends = start, start + 7.5 * step, step
        for arguments in (ends, (start, int(ends[1]), step)):
            got, want = (xp.arange(*arguments, dtype=dtype) for xp in (cx, np))
            assert bits(got) == bits(want), arguments


@pytest.mark.parametrize("count", [1, 2, 50, 300])
@pytest.mark.parametrize("endpoint", [True, False])
def test_linspace_of_python_numbers(count, endpoint):
    for ends in itertools.product([0, -0.0, 1, 0.1, -7.3, 5e-324, 2**51], repeat=2):
        got, want = (xp.linspace(*ends, count, endpoint, True) for xp in (cx, np))
        assert list(map(bits, got)) == list(map(bits, want)), ends


@pytest.mark.parametrize(
    "knots", [[0, 1], [0, 1, 1, 2, 2], [-np.inf, 0, 0.3, 1.5, np.inf], range(-9, 9)]
)
def test_interp_has_the_bits_of_its_composition(knots):
    knots = np.array(knots, float)
    points = np.concatenate([SPECIAL, knots, 3 * sample(40), np.arange(-3, 3, 0.25)])
    rng = np.random.default_rng(0)
    for heights in [sample(len(knots)), *rng.choice(SPECIAL, (8, len(knots)))]:
        backwards = cx.asarray(heights[::-1].copy())[::-1]
        arguments = cx.asarray(points)[::-1], cx.asarray(knots), backwards
        with cx.profile() as cost:
            at_once = cx.interp(*arguments)
        assert cost.kernels == 1
        with tuned(tiny_elements=0):
            assert bits(cx.interp(*arguments)) == bits(at_once)


def test_diagonals():
    def program(xp, x):
        offsets = (0, 1, -2, 4, -5, 99)
        axes = itertools.permutations(range(-1, 2), 2)
        return [x[::-1].diagonal(k, *pair) for pair in axes for k in offsets]

    assert_matches_numpy(program, sample((3, 5, 4)))
    assert not cx.ones((2, 2)).diagonal().flags.writeable


def arrangements(size):
    """Give values in order, reversed, at random, all alike, and with special ones."""
    rising = np.linspace(-4, 4, size)
    spoilt = rising.copy()
    spoilt[::50] = np.resize(SPECIAL, len(spoilt[::50]))
    return rising, rising[::-1], 3 * sample(size), np.zeros(size), spoilt


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("dtype", ["i2", "f4", "f8", "c16"])
@pytest.mark.parametrize("size", [9, 64, 75, 20_003])
def test_a_search_of_ready_values_in_any_order(size, dtype, side):
    table = np.sort(np.round(sample(200) * 20) / 10).astype(dtype)
    for values in arrangements(size):
        with np.errstate(all="ignore"):
            values = values.astype(dtype)
        arguments = cx.asarray(table), cx.asarray(values)[::-1]
        with cx.profile() as cost:
            places = cx.searchsorted(*arguments, side)
        assert cost.kernels == 1
        assert bits(places) == bits(table.searchsorted(values[::-1], side))


@pytest.mark.parametrize("ends", [{}, {"left": 7}, {"right": -7}], ids=str)
@pytest.mark.parametrize("dtype", ["f8", "c16"])
def test_interp_of_many_ready_points(dtype, ends):
    knots, heights = np.sort(np.round(sample(300), 2)), sample(300, dtype)
    for points in arrangements(20_002):
        points = cx.asarray(points.reshape(2, -1)).T
        with cx.profile() as cost:
            at_once = cx.interp(points, knots, heights, **ends)
        assert cost.kernels > 0
        with tuned(tiny_elements=0):
            composed = cx.interp(points, knots, heights, **ends)
        np.testing.assert_array_equal(
            np.array(at_once), np.array(composed), strict=True
        )


def test_a_large_broadcast_is_searched_lazily():
    table = cx.asarray([1.0, 2.0, 3.0])
    values = cx.broadcast_to(cx.asarray(2.5), 10**6)
    with cx.profile() as cost:
        assert cx.searchsorted(table, values)[5] == 2
        assert cx.interp(values, table, table)[5] == 2.5
    assert cost.bytes_allocated < values.size


@pytest.mark.parametrize("dtype", ["i4", "f2", "f4", "f8"])
@pytest.mark.parametrize("size", [500, 20_000])
def test_a_histogram_counts_alike_by_sorting_and_by_dividing(size, dtype):
    x = (np.round(sample(size) * 20) / 2).astype(dtype)
    assert_matches_numpy(lambda xp, x: xp.histogram(x, 16, (-8, 8))[0], x)
