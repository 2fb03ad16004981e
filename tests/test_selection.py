"""take, put, nonzero, repeat, bincount and their relatives."""

import itertools

import numpy as np
import pytest

import cxarray as cx
from oracle import DTYPES, assert_matches_numpy, sample

MODES = ["raise", "wrap", "clip"]
INDICES = [1, -1, [], [2, 0, -3], [[0], [1]], [70, -70], [True], [1.5], np.array([1.0])]
SHAPES = [(), (0,), (7,), (3, 0), (3, 4), (2, 3, 50)]


@pytest.mark.parametrize("mode", MODES)
def test_take(mode):
    def program(xp, x, indices, axis):
        return xp.take(x, indices, axis, mode=mode), x.T.take(indices, axis, None, mode)

    cases = itertools.product([(), (0, 3), (3, 4)], INDICES, [None, 0, -1, 2])
    for shape, indices, axis in cases:
        assert_matches_numpy(program, sample(shape, "float32"), indices, axis)


def test_an_unknown_mode_is_refused():
    for call in (lambda x: x.take(0, mode="w"), lambda x: x.put(0, 1, mode="w")):
        with pytest.raises(ValueError, match="mode must be"):
            call(cx.zeros(2))


def test_take_and_compress_into_out():
    def program(xp, x, out):
        first = xp.take(x, [2, 0], 1, out) is out, out.copy()
        return first, x.compress([0, 1, 1], 1, out) is out, out

    for shape in ((3, 2), (2, 3)):
        assert_matches_numpy(program, sample((3, 4)), np.zeros(shape))


@pytest.mark.parametrize("mode", MODES)
def test_put(mode):
    def program(xp, x, indices, values):
        xp.put(x, indices, values, mode)
        first = x.copy()
        x.T[::-1].put(indices, values, mode=mode)
        return first, x

    values = [7, [], [1, 2], [[1.5, 2], [3, 4]]]
    for shape, indices, given in itertools.product([(0,), (3, 4)], INDICES, values):
        assert_matches_numpy(program, sample(shape, "int32"), indices, given)


def test_put_writes_to_a_numpy_array_at_once_and_refuses_a_list():
    for dtype in ("<f4", ">f4"):
        host = np.zeros((2, 2), dtype)
        with cx.options(fallback="allow"):
            cx.put(host.T, [1], cx.ones(1))
            cx.put_along_axis(host, cx.asarray([[1], [1]]), 2, 1)
        assert host.tolist() == [[0, 2], [1, 2]]
    with pytest.raises(TypeError, match="must be an array, not list"):
        cx.put([1, 2], 0, 1)


@pytest.mark.parametrize("axis", [0, 1, -1, 3])
def test_along_an_axis(axis, machinery):
    def program(xp, x, indices):
        taken = xp.take_along_axis(x, indices, axis)
        xp.put_along_axis(x, indices, xp.arange(taken.size).reshape(taken.shape), axis)
        return taken, x

    for shape, wanted in itertools.product(
        [(5, 6, 7), (5, 1, 7)], [(5, 6, 7), (1, 1, 9), (5, 40, 1), (5, 6), (0, 6, 7)]
    ):
        indices = sample(wanted, "int16") % shape[axis % 3] - 1
        assert_matches_numpy(program, sample(shape, "int32"), indices)
    assert_matches_numpy(program, sample((2, 2, 2)), np.ones((2, 2, 2)))


def test_along_the_flattened_array():
    x = cx.asarray([[1, 2], [3, 4]]).T
    assert cx.take_along_axis(x, cx.asarray([1, -1]), None).tolist() == [3, 4]
    cx.put_along_axis(x, cx.asarray([1]), 9, None)
    assert x.tolist() == [[1, 9], [2, 4]]
    with pytest.raises(ValueError, match="1 dimensions"):
        cx.take_along_axis(x, cx.asarray([[0]]), None)


def find(xp, x):
    return xp.nonzero(x), x.T.nonzero(), xp.where(x), xp.flatnonzero(x.T)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_nonzero_and_its_relatives(shape, machinery):
    for x in (sample(shape, bool), np.zeros(shape, bool), np.ones(shape, bool)):
        assert_matches_numpy(find, x)
        assert_matches_numpy(lambda xp, x: (xp.argwhere(x), xp.flatnonzero(x)), x)
        for axis in (None, 0, (0, -1)):
            assert_matches_numpy(
                lambda xp, x, axis: xp.count_nonzero(x, axis, keepdims=True), x, axis
            )


@pytest.mark.parametrize("dtype", DTYPES[1::2] + DTYPES[-2:-1], ids=str)
def test_what_counts_as_nonzero(dtype):
    values = {"f": [np.nan, -0.0, np.inf], "c": [1j, -0.0, np.nan]}.get(dtype.kind, [])
    x = np.array([0, 2, *values, 0], dtype)
    assert_matches_numpy(lambda xp, x: (xp.nonzero(x), xp.count_nonzero(x)), x)


@pytest.mark.parametrize("dtype", ["int32", "float16", "complex128"])
def test_results_whose_size_depends_on_the_data(dtype, machinery):
    def program(xp, x):
        return *xp.nonzero(x), *xp.nonzero(x.T), *xp.unique(x, return_counts=True)

    assert_matches_numpy(program, np.array([[0, 4, 4], [9, 0, -1]], dtype))


def test_where_takes_both_choices_or_neither():
    with pytest.raises(ValueError, match="both x and y"):
        cx.where([True], 1)


@pytest.mark.parametrize("shape", [(2**15,), (181, 183)], ids=str)
def test_nonzero_of_a_long_mask(shape):
    chance = np.random.default_rng(0).random(shape)
    for share in (0, 0.01, 0.5, 1):
        assert_matches_numpy(lambda xp, x: x.T.nonzero(), chance < share)


@pytest.mark.devices("cpu")
def test_any_byte_but_zero_is_one_true_element():
    for size in (1000, 2**16):
        assert_matches_numpy(lambda xp, x: x.view(bool).nonzero(), sample(size, "u1"))


def test_put_takes_its_indices_in_c_order_and_checks_them_as_they_are():
    indices = sample((60, 50), "uint8").T
    assert_matches_numpy(
        lambda xp, x: (x.put(indices, xp.arange(3000)), x), np.arange(11)
    )
    with pytest.raises(IndexError, match="index 10"):
        cx.zeros(10).put(indices, 1)


def test_compress():
    def program(xp, x, condition, axis):
        return xp.compress(condition, x, axis)

    conditions = [[], [0, 2], [1, 0, 1, 0, 0], [0] * 400 + [1] * 400, [[1]], True]
    for condition, axis in itertools.product(conditions, [None, 0, 1]):
        assert_matches_numpy(program, sample((3, 4), "float32"), condition, axis)


def test_ix():
    def program(xp, x, *vectors):
        mesh = xp.ix_(*vectors)
        return mesh, x[mesh]

    for vectors in ([[2, 0], [True, False, True, True]], [[], [1]], [[[0]]], []):
        assert_matches_numpy(program, sample((3, 4), "float32"), *vectors)


@pytest.mark.parametrize("axis", [None, 0, -1])
def test_repeat(axis, machinery):
    def program(xp, x, repeats):
        result = x.repeat(repeats, axis)
        x[...] = 0
        return result

    counts = [
        0,
        1,
        3,
        -1,
        [2],
        [],
        [0, 0, 0],
        [2, 0, 400],
        [0, 1, 0],
        [1, -1, 1],
        [[1]],
    ]
    counts += [np.array([True, False, True]), np.ones(3), 2.5]
    for shape, repeats in itertools.product([(), (0,), (3,), (3, 2)], counts):
        assert_matches_numpy(program, sample(shape, "float32"), repeats)


@pytest.mark.parametrize("repeats", [2**62, [2**62] * 4, [2**63 - 1, 2**63 - 1, 5, 0]])
def test_too_many_repeats_raise(repeats):
    with pytest.raises(ValueError):
        cx.repeat([1, 2, 3, 4], repeats)


def test_bincount(machinery):
    def program(xp, x, weights, minlength):
        return xp.bincount(x, weights, minlength=minlength)

    x = sample(500, "uint8")
    for weights in (None, sample(500), sample(500, "int8"), x[1:], sample(500, "c8")):
        assert_matches_numpy(program, x, weights, 20)
    for other in ([], [True], [3, 0], [-1], [[1]], 1, np.ones(2), np.uint64([2])):
        assert_matches_numpy(program, other, None, 2)
    assert_matches_numpy(program, [], [], 2)
    assert_matches_numpy(program, x, None, -1)
