"""The kernels for the positions of extremes, and for partitions."""

import itertools

import numpy as np
import pytest

import cxarray as cx
from comparisons import assert_same_bits
from oracle import DTYPES, on_cpu, sample
from test_sorting import PATTERNS, awkward

MACHINE = [dtype for dtype in DTYPES if dtype != np.float16]


def assert_locates(x, view=lambda x: x):
    ours, theirs = view(cx.asarray(x)), view(x)
    for name, axis in itertools.product(["argmin", "argmax"], [None, *range(x.ndim)]):
        assert_same_bits(getattr(ours, name)(axis), getattr(theirs, name)(axis))


def numbers(count, dtype, seed=0):
    """Draw awkward elements, none of which is NaN."""
    x = awkward(count, dtype, seed)
    with np.errstate(invalid="ignore"):
        return np.where(x == x, x, x.dtype.type(1))


@pytest.mark.parametrize("dtype", MACHINE, ids=str)
def test_extremes_in_every_layout(dtype, machinery, instruction_set):
    for shape in [
        (1,),
        (3,),
        (65,),
        (4099,),
        (300, 3),
        (5, 4100),
        (520, 67),
        (4, 9, 70),
    ]:
        size = np.prod(shape)
        for x in (sample(size, dtype), numbers(size, dtype), awkward(size, dtype)):
            assert_locates(x.reshape(shape))
        assert_locates(sample(shape, dtype), lambda x: x[..., ::-2].T)


@pytest.mark.parametrize("dtype", ["?", "u1", "i2", "f4", "f8"])
def test_a_lone_extreme_is_found_in_every_place(dtype, instruction_set):
    for length in (7, 8, 33, 131, 2048 // np.dtype(dtype).itemsize + 3):
        places = np.r_[: min(length, 70), max(length - 70, 0) : length]
        ones = (places[:, None] == np.arange(length)).astype(dtype)
        for x in (ones, np.where(ones, np.nan, ones)):
            assert_same_bits(cx.argmax(x, 1), places)
            assert_same_bits(cx.argmax(x.T.copy(), 0), places)


@on_cpu
@pytest.mark.parametrize("place", [0, 9, 70_000, None])
def test_the_first_true_element_of_a_long_mask(place):
    mask = np.zeros(80_000, "u1")
    if place is not None:
        mask[place:], mask[-1] = 1, 2
    for each in (mask.view("?"), mask == 0):
        assert_locates(each)


@on_cpu
def test_an_extreme_takes_one_kernel_and_a_small_one_no_plan():
    small, large = cx.asarray(sample(1000)), cx.asarray(sample(100_000))
    assert not cx.explain(small.argmax())
    assert not cx.explain(cx.sort(small))
    assert [kernel.label for kernel in cx.explain(large.argmin())] == ["argmin"]


@on_cpu
def test_a_part_of_a_pending_array_is_searched_without_storing_the_rest():
    x = sample(200_000)
    ours = cx.asarray(x)
    with cx.profile() as cost:
        assert abs(ours)[:999].argmin() == abs(x)[:999].argmin()
    assert cost.bytes_allocated < x.size


@pytest.mark.parametrize("axis", [None, 0, 1])
@pytest.mark.parametrize("keepdims", [False, True])
def test_extremes_under_vmap(axis, keepdims):
    x = sample((4, 5, 6), "f4")
    got = cx.vmap(lambda each: each.argmax(axis, keepdims=keepdims))(cx.asarray(x))
    assert_same_bits(got, np.stack([m.argmax(axis, keepdims=keepdims) for m in x]))


def assert_partitions(x, kth):
    """Check the last axis, by the ranks of the distinct elements."""

    def ranks(values):
        return np.searchsorted(np.sort(x, None), values)

    def items(values):
        return np.sort(values.view(f"V{x.itemsize}"))

    want = np.sort(ranks(x))
    order = np.asarray(cx.argpartition(x, kth))
    assert (np.sort(order) == np.arange(x.shape[-1])).all()
    values = np.asarray(cx.partition(x, kth))
    assert items(values).tobytes() == items(x).tobytes()
    for got, k in itertools.product(
        [ranks(values), ranks(np.take_along_axis(x, order, -1))], np.ravel(kth)
    ):
        assert (got[..., :k].max(-1, initial=0) <= want[..., k]).all()
        assert (got[..., k] == want[..., k]).all()
        assert (got[..., k:].min(-1) == want[..., k]).all()


@pytest.mark.parametrize("dtype", ["u1", "i2", "i4", "u8", "f2", "f4", "f8", "c16"])
def test_partitions(dtype, machinery):
    x = awkward(1500, dtype)
    for kth in (0, 700, -1, [300, 301], [5, 1400]):
        assert_partitions(x, kth)
    assert_partitions(x.reshape(6, 250), 100)


@pytest.mark.parametrize("pattern", PATTERNS)
def test_partitions_of_patterns(pattern, machinery, instruction_set):
    for kth in (3, [999, 1000]):
        assert_partitions(PATTERNS[pattern](np.arange(2001)), kth)


@on_cpu
@pytest.mark.parametrize("function", [cx.partition, cx.argpartition])
@pytest.mark.parametrize("lines", [1, 2, 3])
def test_a_partition_is_the_same_on_any_number_of_threads(function, lines):
    x, results = sample((lines, 70_000)), set()
    for threads in (1, 2, 3):
        with cx.options(threads=threads):
            results.add(np.asarray(function(x, 1234)).tobytes())
    assert len(results) == 1


@on_cpu
@pytest.mark.parametrize("length", [999, 1000])
def test_medians_and_single_quantiles_only_select(length, machinery):
    x = sample((5, length))
    x[1, 3], x[2, 500], x[3, :700] = np.nan, -np.nan, np.nan
    for find in (lambda xp, x: xp.median(x, 1), lambda xp, x: xp.quantile(x, 0.1, 1)):
        got = find(cx, cx.asarray(x) + 0)
        assert machinery == "small" or "partition" in {k.label for k in cx.explain(got)}
        np.testing.assert_allclose(np.asarray(got), find(np, x), 1e-15)
