"""Indexing by arrays, lists and masks, for reading and for writing."""

import random
import sys

import numpy as np
import pytest

import cxarray as cx
from cxarray import _core
from interpreter import python_calls
from oracle import DTYPES, assert_matches_numpy, sample

ALL = slice(None)
ROWS = np.array([True, False, True])
KEYS = [
    *([2, 0, 2], [], [[]], [[0, -1], [1, 1]], range(2), ((0, 1),), np.uint64([2, 0])),
    *(True, False, np.True_, np.array(False), (True, False), (0, True), (..., True)),
    *((ALL, [1, 3]), (..., [4, -5]), ([0, 1], ALL, [2, 3]), (ALL, [0], ..., [1])),
    *((0, ALL, [1, 2]), (ALL, 0, [1, 2]), (None, [0], None, [1]), ([[0], [2]], [1, 3])),
    *((np.array(1), [0, 1]), (np.int8(-1), ALL, [0]), ([9], []), ([0], slice(0))),
    *(ROWS, list(ROWS), (ROWS, [0, 3]), (ROWS, ..., 1), np.zeros(0, bool)),
    *(sample((3, 4), bool), (ALL, sample((4, 5), bool)), sample((3, 4, 5), bool)),
    np.array([1, 0], ">i2"),
]
BAD_KEYS = [
    *([3], [-4], (0, [4]), (3, [0]), (3, []), ([3], slice(0)), [2**63 - 1], [2**70]),
    *([0.0], np.zeros(0), np.array(1.0), ["a"], [None], [ALL], "a", 1.5, {0}, [[0], 1]),
    *(([0, 1], [0, 1, 2]), ([0],) * 4, (..., [0], ...), [True], (ALL, ROWS)),
    *(np.ones((3, 4, 5, 1), bool), ([0], slice(0.5)), ([0], *[None] * 62)),
]


def own(xp, key):
    """Put the arrays of a key into a namespace."""
    if isinstance(key, tuple):
        return tuple(own(xp, item) for item in key)
    return xp.asarray(key) if isinstance(key, np.ndarray) else key


def pending(values):
    """Give an index that is too long to be computed as it is recorded."""
    index = cx.asarray(np.resize(values, 3000) - 1) + 1
    assert cx.explain(index)
    return index


def read_and_write(xp, x, key):
    before = x[key]
    x[key] = xp.arange(before.size).reshape(before.shape)
    assigned = x.copy()
    x[key] += 2
    added = x.copy()
    x[key] = -1
    return before, assigned, added, x


@pytest.mark.parametrize("key", KEYS, ids=range(len(KEYS)))
def test_keys_match_numpy(key, machinery):
    x = sample((3, 4, 5), "int32")
    assert_matches_numpy(lambda xp, x: read_and_write(xp, x, key), x)
    assert_matches_numpy(lambda xp, x: read_and_write(xp, x, own(xp, key)), x)


@pytest.mark.parametrize("key", BAD_KEYS, ids=range(len(BAD_KEYS)))
def test_bad_keys_raise_what_numpy_does(key):
    host, x = np.zeros((3, 4, 5)), cx.zeros((3, 4, 5))
    with pytest.raises((IndexError, TypeError, ValueError)) as wanted:
        host[key]
    with pytest.raises(wanted.type):
        x[key]
    with pytest.raises(wanted.type):
        x[key] = 1
    assert not np.array(x).any()


def random_key(draw, shape):
    rng = np.random.default_rng(draw.randrange(2**32))
    block = draw.choices([0, *[1, 2, 3, 7] * 3], k=draw.randint(1, 2))
    items, axis = [], 0
    while axis < len(shape) and draw.random() < 0.9:
        length, roll, width = shape[axis], draw.random(), 1
        if roll < 0.4:
            part = [draw.choice([n, n, 1]) for n in block[draw.randint(0, 2) :]]
            index = rng.integers(-length, max(length, 1), part, draw.choice("bhil"))
            item = draw.choice([index, index, index.tolist(), index[()]])
        elif roll < 0.55:
            width = draw.randint(0, len(shape) - axis)
            item = np.asarray(rng.random(shape[axis : axis + width]) < 0.6)
        elif roll < 0.65:
            item = draw.randint(-length, length)
        elif roll < 0.72:
            item, width = None, 0
        elif roll < 0.8:
            item, width = ..., draw.randint(0, len(shape) - axis)
        else:
            item = slice(draw.choice([None, 1, -2]), None, draw.choice([1, -1, 2]))
        items.append(item)
        axis += width
    return tuple(items)


def check_random_expression(seed):
    draw = random.Random(seed)
    shape = draw.choices([0, *[1, 2, 3, 5, 9] * 4], k=draw.randint(1, 4))
    base = sample(shape, draw.choice(DTYPES[1:5] + DTYPES[9:]), seed).round()
    axes = draw.sample(range(base.ndim), base.ndim)
    window = tuple(slice(None, None, draw.choice([1, 1, -1, 2])) for _ in shape)
    key = random_key(draw, base[window].transpose(axes).shape)
    # Axes that the assigned values lack, and whether the rest have length 1.
    dropped, thin = draw.randint(0, 3), draw.random() < 0.3

    def program(xp, base):
        x, ours = base[window].transpose(axes), own(xp, key)
        before = x[ours].copy()
        fit = [1 if thin else n for n in before.shape[dropped:]]
        x[ours] = xp.asarray(sample(fit, "int8", seed))
        assigned = base.copy()
        x[ours] *= 2
        xp.add.at(x, ours, before)
        return before, assigned, base

    try:
        assert_matches_numpy(program, base)
    except Exception as error:
        error.add_note(f"seed {seed}: shape {shape}, axes {axes}, key {key}")
        raise


@pytest.mark.devices("cpu")
def test_random_expressions_match_numpy(machinery):
    for seed in range(800):
        check_random_expression(seed)


@pytest.mark.devices("gpu", "mixed")
@pytest.mark.parametrize("seed", range(20))
def test_random_expressions_match_numpy_on_the_gpu(seed):
    check_random_expression(seed)


@pytest.mark.parametrize("dtype", [*DTYPES[1:5], *DTYPES[9:]], ids=str)
def test_reads_and_assignments_move_bits(dtype):
    size = dtype.itemsize
    bits = np.random.default_rng(0).integers(0, 256, (400, size), np.uint8)
    bits[::3, -1], bits[::3, 0] = 0x7C if size == 2 else 0x7F, 1  # Some are NaN.

    def program(xp, bits, index, mask):
        x = bits.view(dtype)[:, 0]
        picked = x[index]
        x[index[::-1]] = picked
        x[mask] = picked[0]
        return picked.view("u1"), bits

    index = np.random.default_rng(1).integers(0, 400, 300)
    assert_matches_numpy(program, bits, index, sample(400, bool))


@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
@pytest.mark.devices("cpu")
@pytest.mark.parametrize("key", [[2, 0], ROWS], ids=["list", "mask"])
def test_assigned_values_convert_and_broadcast_as_in_numpy(key):
    def program(xp, x, value):
        x[key] = value
        return x

    values = [300, -1, 2.7, 1j, [1, 2], [1, 2, 3], [5], [[1, 2]], [[5]], [], (1, 300)]
    values += [np.int64(300), np.array(300), np.array([1.5, 2 + 1j]), np.ones((2, 1))]
    for dtype in ("bool", "uint8", "int8", "float16", "complex64"):
        for value in values:
            assert_matches_numpy(program, sample(3, dtype), value)
            assert_matches_numpy(program, sample((3, 2), dtype), value)


@pytest.mark.unsampled
def test_the_last_assignment_wins_and_overlap_reads_first(machinery):
    def program(xp, x, index):
        earlier = x[index]
        x[index % 3] = xp.arange(500)
        x[index] = x[::-1].copy() if xp is np else x[::-1]
        index[index] = 7
        return earlier, x, index

    index = np.random.default_rng(0).permutation(500)
    assert_matches_numpy(program, sample(500, "int32"), index)


@pytest.mark.parametrize("dtype", ["int8", "float16", "complex64", "complex128"])
def test_the_last_of_repeated_assignments_wins_whole(dtype, laid_out):
    def program(xp, index, values):
        out = laid_out(xp, xp.zeros(5, dtype))
        out[index] = values
        return out

    index = np.random.default_rng(12).integers(0, 5, 5000)
    assert_matches_numpy(program, index, sample(5000, dtype))


def test_results_alias_nothing_and_writes_go_through_views():
    def program(xp, z):
        z[[0, 1]][...] = 0
        z.imag[::-1][[0, 2]] = 5
        z.T[z.T.real > 0] = 1j
        return z, z[0, 0][True], z[[xp.argmax(z.imag[:, 0]), 0]]

    assert_matches_numpy(program, sample((4, 3), "complex64"))
    with pytest.raises(ValueError, match="read-only"):
        cx.broadcast_to(1.0, 3)[[0]] = 2


def test_another_librarys_array_is_an_index():
    class Tensor:
        def __init__(self, values):
            self.values = np.array(values)

        def __array__(self, dtype=None, copy=None):
            return self.values

        def __getitem__(self, key):
            return Tensor(self.values[key])

        def __index__(self):
            return self.values.__index__()

    for key in (Tensor(1), Tensor([2, 0]), (0, Tensor([True, False]))):
        assert_matches_numpy(read_and_write, sample((3, 2), "int32"), key)


def test_basic_indexing_runs_no_python():
    x = cx.zeros((3, 4))
    keys = [1, (1, 2), (..., None), np.int8(1), np.array(1), (cx.array(1), ALL)]

    def index():
        for key in keys:
            x[key] = x[key]

    assert python_calls(index) == ["index"]


@pytest.mark.devices("gpu")
def test_masks_and_casts_follow_the_device_of_the_array():
    x = cx.asarray(sample(600, "float32"), device="gpu")
    with cx.options(device="auto"), cx.profile() as cost:
        mask = cx.asarray(sample(600, bool))
        x[mask] = cx.asarray(sample(600, "int8"))[: np.array(mask).sum()]
        picked = x[mask]
        cx.eval(picked)
    assert (picked.device, cost.cpu_kernels) == ("gpu", 0)


@pytest.mark.devices("cpu", "gpu")
def test_a_gather_fuses_into_its_reader():
    x = cx.asarray(sample(5000, "float32"))
    index = cx.asarray(np.arange(5000)[::-1] // 2)
    (kernel,) = cx.explain(x[index] * 2)
    assert kernel.stores == 1
    assert len(cx.explain(x.reshape(50, 100)[:, index[-150:]] * 2)) == 1


@pytest.mark.devices("cpu")
def test_pending_indices_and_values_are_not_stored():
    x, y = (cx.asarray(sample(50_000, seed=seed)) for seed in range(2))
    index = cx.asarray(np.arange(50_000))
    with cx.profile() as read:
        cx.eval(x[index // 2] * 2)
    assert read.kernels == 1
    assert read.bytes_allocated < 1.5 * x.nbytes
    with cx.profile() as write:
        x[index] = cx.exp(y) + 1
        cx.add.at(x, index, y * y)
        cx.eval(x)
    assert (write.kernels, write.bytes_allocated) == (2, 0)


@pytest.mark.parametrize("kind", ["number", "0-d", "pending", "row"])
def test_filling_a_mask_runs_nothing(kind):
    host = sample((2000, 3), "float32")
    x = cx.asarray(host)
    value = {"number": 2, "0-d": cx.array(2.0), "pending": x.max(), "row": x[0]}[kind]
    with cx.profile() as cost:
        x[x[:, 0] > 0 if kind == "row" else x > 0] = value
    assert cost.kernels == 0
    host[host[:, 0] > 0 if kind == "row" else host > 0] = np.array(value)
    np.testing.assert_array_equal(np.array(x), host)


WRITES = {
    "assign": lambda x, index: x.__setitem__(index, 1),
    "at": lambda x, index: cx.add.at(x, index, cx.ones(index.shape)),
    "put": lambda x, index: x.put(index, 1),
    "put, strided": lambda x, index: x.reshape(2, 5).T.put(index, 1),
    "put_along_axis": lambda x, index: cx.put_along_axis(x, index, 1, 0),
}
BAD_INDICES = [10, -11, 2**62, -(2**63) + 1]


@pytest.mark.parametrize("write", WRITES)
def test_a_known_bad_index_raises_at_the_call_and_writes_nothing(write):
    base = cx.zeros(30)
    for bad in BAD_INDICES:
        index = cx.asarray(np.resize([0, bad], 3000))
        with pytest.raises(IndexError, match=f"index {bad} is out of bounds.* size 10"):
            WRITES[write](base[10:20], index)
    assert not np.array(base).any()


OUT_OF_BOUNDS = {
    "gather": lambda x, index: x[index],
    "take": lambda x, index: cx.take(x, index),
    "take_along_axis": lambda x, index: cx.take_along_axis(x, index, 0),
    "scatter": lambda x, index: (x.__setitem__(index, 3), x)[1],
    "put": lambda x, index: (x.put(index, 3), x)[1],
    "at": lambda x, index: (cx.add.at(x, index, 3), x)[1],
}


@pytest.mark.parametrize("name", OUT_OF_BOUNDS)
@pytest.mark.parametrize("bad", [5, -6, 2**32])
def test_an_index_out_of_bounds_raises(name, bad, laid_out, machinery):
    x = laid_out(cx, cx.asarray(sample(5, np.complex64)))
    with pytest.raises(IndexError):
        np.array(OUT_OF_BOUNDS[name](x, cx.asarray([0, bad]) + 0))


@pytest.mark.parametrize("bad", BAD_INDICES)
def test_a_pending_bad_index_raises_at_each_read_and_names_the_line(bad):
    x, index = cx.asarray(sample((2, 10), "float32")), pending([0, bad])
    picked, line = x[:, index], sys._getframe().f_lineno
    message = rf"(?s)index {bad} is out of bounds for axis 1 .*indexing\.py:{line}\b"
    for read in (picked.tolist, picked.sum().item, picked[0, 0].item, picked.tolist):
        with pytest.raises(IndexError, match=message):
            read()
    np.testing.assert_array_equal(np.array(x), sample((2, 10), "float32"))


@pytest.mark.parametrize("write", WRITES)
def test_a_pending_bad_index_fails_the_array_until_it_is_overwritten(write):
    base, other = cx.asarray(np.zeros(30)), cx.asarray(np.zeros(30))
    earlier = base + 1
    WRITES[write](base[10:20], pending([0, 10, -11]))
    for _ in range(2):
        with pytest.raises(IndexError, match="out of bounds"):
            base.tolist()
    assert (earlier.tolist(), other.tolist()) == ([1] * 30, [0] * 30)
    base[...] = 2
    assert base.tolist() == [2] * 30


@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize("make_index", [cx.asarray, pending])
def test_a_bad_index_touches_nothing_that_numpy_shares(write, make_index):
    host = np.zeros(30)
    lender = cx.zeros(30)
    lent = np.asarray(lender)
    for x in (cx.asarray(host[10:20], copy=False), lender[10:20]):
        with pytest.raises(IndexError, match="out of bounds"):
            WRITES[write](x, make_index([0, 10, -11]))
        assert not np.array(x).any()
    assert not host.any()
    assert not lent.any()


@pytest.mark.parametrize("eager", [False, True])
@pytest.mark.parametrize("walk", [iter, reversed])
def test_a_deferred_error_does_not_end_an_iteration(walk, eager):
    picked = cx.zeros(10)[pending([0, 10])][:4]
    with cx.options(eager=eager), pytest.raises(IndexError, match="out of bounds"):
        [float(element) for element in walk(picked)]


def test_a_deferred_error_passes_through_whatever_takes_the_array():
    bad = cx.zeros(10, int)[pending([0, 10])]
    x = cx.zeros(5)
    uses = [np.array, cx.nonzero, cx.bincount, lambda a: 1 in a, lambda a: a[a > 0]]
    uses += [lambda a: cx.zeros(a[:2]), lambda a: x[a[0]], lambda a: np.array([a[0]])]
    for use in uses:
        with pytest.raises(IndexError, match="index 10 is out of bounds"):
            use(bad)


@pytest.mark.devices("cpu")
def test_a_long_loop_of_pending_gathers_runs_in_bounded_memory():
    step = np.random.default_rng(0).permutation(2000)
    table, index, want = cx.asarray(step), cx.arange(2000), np.arange(2000)
    cx.eval(table, index)
    start = _core.pool_usage()["live_bytes"]
    _core.reset_peak()
    for _ in range(10_000):
        index, want = table[index - 2000], step[want]
        assert _core.backlog()["nodes"] < 5000
    np.testing.assert_array_equal(np.array(index), want)
    assert _core.pool_usage()["peak_bytes"] - start < 200 * table.nbytes


@pytest.mark.devices("cpu")
def test_an_array_past_two_to_the_31_elements():
    # Pages that nothing touches take no memory.
    host = np.zeros(2**31 + 2**16, np.int8)
    x, far = cx.asarray(host, copy=False), 2**31 + 5
    x[[far, -1, 5]] = [1, 2, 3]
    cx.add.at(x, pending([far + 1, 6])[:20], 1)
    x.reshape(-1, 2**16)[np.int32([2**15]), np.int32([9])] = 4
    places = [far, host.size - 1, 5, far + 1, 6, 2**31 + 9, 9]
    assert host[places].tolist() == x[places].tolist() == [1, 2, 3, 10, 10, 4, 0]
    assert x[np.int32([-(2**16) + 5])].tolist() == [1]
    with pytest.raises(IndexError, match=str(host.size)):
        x[[host.size]]


@pytest.mark.devices("cpu")
def test_a_known_mask_of_rows_touches_only_those_rows():
    x, mask = cx.asarray(np.ones((2000, 500))), np.arange(2000) == 7
    with cx.profile() as cost:
        x[mask] = 0
        cx.eval(x)
    assert max(elements for *_, elements, _ in cost._rows()) < x.size / 100
    np.testing.assert_array_equal(x.sum(1), 500 * ~mask)


def test_a_view_of_indices_is_judged_by_its_own_elements():
    indices, x = cx.asarray([[0, 2, 1], [-3, 9, 0]]), cx.arange(3.0)
    for _ in range(2):
        assert x[indices[0]].tolist() == [0, 2, 1]
        assert x[indices[:, 0]].tolist() == [0, 0]
        with pytest.raises(IndexError, match="index 9 "):
            cx.eval(x[indices[1]])
    indices[0, 0] = 5
    with pytest.raises(IndexError, match="index 5 "):
        cx.eval(x[indices[0]])
