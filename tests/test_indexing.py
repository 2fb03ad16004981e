"""Basic indexing, assignment and iteration."""

import itertools

import numpy as np
import pytest

import cxarray as cx
from oracle import DTYPES, assert_matches_numpy, sample

HUGE = 2**63 - 1
PARTS = [
    *(0, -1, 4, np.int8(1), None, ...),
    *(slice(None), slice(1, None), slice(None, None, -2), slice(3, 1), slice(-9, 9, 2)),
]
KEYS = [*PARTS, (), *itertools.product(PARTS, repeat=2), (1, 2, 3), (0, 0, 0, 0)]
KEYS += [(1, ..., 2, 3), (None, 1, None, ..., None, -1)]


def test_reads_match_numpy(device, machinery):
    def program(xp, x, key):
        return x[key], (x + 1)[key], x.T[key]

    for key in KEYS:
        assert_matches_numpy(program, sample((3, 4, 5)), key, order=True)
        assert_matches_numpy(program, sample((2, 0, 3)), key)
        assert_matches_numpy(lambda xp, x, key: x[key], sample(()), key)


def test_writes_match_numpy(device, machinery):
    def program(xp, x, key):
        before = x * 2
        x[key] = 7
        x[key] += before[key]
        return x, before

    for key in KEYS:
        assert_matches_numpy(program, sample((3, 4, 5)), key)
        assert_matches_numpy(program, sample(()), key)


def test_extreme_slices_do_not_overflow():
    bounds = [None, -HUGE - 1, -HUGE, -2, 3, HUGE, 10**30, -(10**30)]
    for key in itertools.starmap(slice, itertools.product(bounds, repeat=3)):
        assert_matches_numpy(lambda xp, x, key: x[key][key], np.arange(7.0), key)


def test_lazy_integers_are_indices(device):
    def program(xp, x):
        i = (x[0] > 0).sum() % 3
        row = x[xp.array(1)]  # An array, even a 0-d one, makes NumPy copy.
        row[...] = 0
        x[xp.array(2), i] = 5
        return x, x[i], x[i, i], x[i : i + 2], x[np.array(-1)], "abc"[i]

    assert_matches_numpy(program, sample((3, 300)))


def test_numpy_integers_index():
    def program(xp, z):
        return z[np.int64(-2)], z[np.uint8(1) : np.int16(5)]

    assert_matches_numpy(program, sample(7, np.complex64))


@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_assignment_converts_as_numpy_does(dtype, device):
    def program(xp, x, key, value):
        x[key] = value
        return x

    values = [True, 3, -1, 300, 2**63, 2.7, float("nan"), float("inf"), 1j]
    values += [np.int64(300), np.float32(2.5), np.array(300), np.array([1.5, 2.5 + 1j])]
    values += [[1, 2], [[1, 2]], (1, 300), np.ones((1, 1, 2)), np.ones(3), [5]]
    for key, value in itertools.product([0, slice(1, None)], values):
        # NumPy stores the truth of a sequence in a boolean element, and we refuse it.
        if key != 0 or dtype.kind != "b" or np.ndim(value) == 0:
            assert_matches_numpy(program, sample(3, dtype), key, value)


def test_a_tuple_of_scalars_is_assigned_lazily(device):
    track, x = cx.zeros((2, 3)), cx.arange(1000.0)
    track[1] = x.sum(), x.max(), 4
    assert track.tolist() == [[0, 0, 0], [499500, 999, 4]]


def test_overlapping_assignment_reads_first(device, machinery):
    def program(xp, x):
        x[1:] = x[:-1]
        x[::-1] = x
        x[:-3] += x[3:]
        x[0], x[1] = x[1], x[0]
        square = x.reshape(20, 20)
        square[...] = square.T
        return x

    assert_matches_numpy(program, sample(400))


def test_a_column_updates_from_itself(machinery):
    def program(xp, m):
        m[:, 2] = m[:, 2] * xp.asarray([-3], dtype=m.dtype)
        return m

    assert_matches_numpy(program, sample((4, 4), np.float32))


def test_element_writes_never_copy_the_array(device):
    a = cx.zeros(1_000_000, dtype=cx.float32, device=device)
    cx.eval(a)
    with cx.profile() as cost:
        for i in range(1, 1_000):
            a[i] = a[i - 1] + 1
            a[i : i + 1] += 0
        assert float(a[999]) == 999
    assert cost.bytes_copied < a.nbytes
    assert cost.bytes_allocated < a.nbytes


def test_reading_an_element_of_a_stored_array_runs_no_kernel():
    host = sample((300, 4), "complex64")
    x = cx.asarray(host, device="cpu")[::-1].imag
    with cx.profile() as cost:
        picks = x[7, -1], x[np.int8(7)][3], x[7, np.int8(3)]
    x[7, 3] = 0
    assert cost.kernels == 0
    assert [(t.item(), t.device) for t in picks] == [(host[-8, 3].imag, "cpu")] * 3


def test_an_update_of_a_slice_is_one_kernel(device):
    a, v = cx.asarray(sample(100_000)), cx.asarray(sample(50_000))
    with cx.profile() as cost:
        a[::2] += v
        cx.eval(a)
    assert (cost.kernels, cost.bytes_allocated) == (1, 0)


def test_iteration(device):
    def program(xp, x):
        for row in x:
            row += 1
        first, *rest = x[0]
        return x, first, rest, list(reversed(x)), len(x), list(x[:0])

    assert_matches_numpy(program, sample((3, 2)))
    assert_matches_numpy(lambda xp: iter(xp.array(1)))
    assert_matches_numpy(lambda xp: len(xp.array(1)))


def test_items_and_lists(device):
    def program(xp, x):
        picks = x.item(4), x.item(-1), x.T.item(1), x.item(1, -2), x.item((0, 1))
        return (
            picks,
            x[1:, 2:].item(),
            x.T.tolist(),
            x[0, 0].tolist(),
            x[:, :0].tolist(),
        )

    for dtype in DTYPES:
        assert_matches_numpy(program, sample((2, 3), dtype))


def test_fill(device):
    def program(xp, x):
        x[::2].fill(2.9)
        x[1:2].fill(x[0] + 1)
        return x

    assert_matches_numpy(program, sample(5, "int16"))


def test_reading_the_end_of_a_pending_array_stores_no_more(device):
    with cx.profile() as cost:
        tail = (cx.arange(2**27) * 2)[-3:]
        assert (
            tail.tolist() == np.array(tail).tolist() == [2**28 - n for n in (6, 4, 2)]
        )
    assert cost.bytes_allocated < 2**20
