"""The CPU's loops for gathers, scatters and masks, and the short ways to them."""

import threading

import numpy as np
import pytest

import cxarray as cx
from cxarray import _core
from interpreter import python_calls
from oracle import assert_matches_numpy, interrupts, sample, tuned

pytestmark = pytest.mark.devices("cpu")

ITEMS = ["int8", "float16", "float32", "int64", "complex64", "complex128"]


def masks(size):
    draws = np.random.default_rng(size).random(size)
    runs = np.arange(size) // 150 % 2 == 0
    return [draws < 0.5, draws < 0.01, runs, runs | (draws < 0.9), draws < 0, draws < 1]


@pytest.mark.parametrize("dtype", ITEMS)
@pytest.mark.parametrize("size", [1, 63, 64, 65, 700, 4099])
def test_masks_match_numpy(size, dtype, machinery):
    def program(xp, mask, x, rows):
        picked = x[1::2][mask], x[::-2][mask[::-1]], rows[mask], rows.T[:, mask]
        kept = xp.compress(mask, rows, 0), xp.extract(mask, x[:size]), rows[mask, 1]
        x[:size][mask] = picked[0][::-1]
        x[size:][mask] = 3
        x[::2][mask] = x[: len(picked[0])].copy()
        rows[mask] = picked[2][::-1]
        assigned = rows.copy()
        rows[~mask] = rows[0].copy()
        rows[mask, 1:] = 2
        rows[:, ::2][mask] = 1
        found = xp.flatnonzero(mask), xp.count_nonzero(mask)
        return picked, kept, found, x, assigned, rows

    for mask in masks(size):
        arrays = sample(2 * size, dtype), sample((size, 3), dtype)
        assert_matches_numpy(program, mask, *arrays)


@pytest.mark.parametrize("shape", [(300, 1), (7, 130), (1, 90), (5, 1, 6, 33)])
def test_masks_with_several_axes_match_numpy(shape, machinery):
    def program(xp, mask, x):
        found = xp.nonzero(mask), xp.where(mask.T), x[mask], x.T[mask.T]
        x.T[mask.T] = found[2]
        x[mask] += 1
        return found, xp.count_nonzero(mask.T), x

    for mask in masks(np.prod(shape)):
        assert_matches_numpy(program, mask.reshape(shape), sample(shape, "int16"))


def test_whatever_is_not_zero_counts():
    def program(xp, x, data):
        mask = data.view(bool)
        found = xp.nonzero(x), xp.flatnonzero(mask), data[mask]
        return found, xp.count_nonzero(x), xp.count_nonzero(mask)

    x = np.resize([0.0, -0.0, np.nan, 1j, 5e-324], 5000)
    assert_matches_numpy(program, x, np.resize(np.uint8([0, 2, 128, 255, 1]), 5000))


def test_a_mask_of_two_axes_takes_both_before_an_integer():
    def program(xp, x, mask):
        return x[mask, 4]

    assert_matches_numpy(program, sample((3, 4, 5)), sample((3, 4), bool))


@pytest.mark.parametrize("dtype", ITEMS)
@pytest.mark.parametrize("count", [1, 51, 1300, 17_001])
def test_gathers_and_scatters_match_numpy(count, dtype, machinery):
    def program(xp, x, m, i, j, values):
        picked = x[i], x[::-1][j], m[i], m[i, 1:], m[i, j], m[:, j[:5]], m.T[:, i]
        taken = xp.take(m, i, 0), m.take(i), xp.roll(m, 1, 0)[i], xp.roll(m[i], 1, 1)
        x[i] = values
        xp.add.at(x[::-1], j, values[::-1])
        xp.subtract.at(x, i, x[0].copy())
        m[i] = picked[2][::-1]
        xp.add.at(m, i, m[0].copy())
        m[i[::3], j[::3]] = values[::3]
        m[i[:9]] = 1
        m[:, j[:2]] = picked[5][:, :1]
        xp.add.at(m, i, values[:, None])
        return picked, taken, x, m

    rng = np.random.default_rng(count)
    i, j = rng.integers(0, 400, count), rng.integers(-9, 9, count, np.int32)
    x, m, values = (sample(shape, dtype) for shape in (400, (400, 9), count))
    assert_matches_numpy(program, x, m, i, j, values)


@pytest.mark.parametrize("count", [51, 17_001])
def test_indices_may_be_unaligned(count, machinery):
    def program(xp, table, data):
        index = data[1:].view("int64")
        picked = table[index], table[index] + 1
        xp.add.at(table, index, 3)
        xp.maximum.at(table, index, picked[0][::-1])
        return picked, table

    index = np.random.default_rng(count).integers(0, 400, count)
    data = np.frombuffer(b"\0" + index.tobytes(), "uint8")
    assert_matches_numpy(program, sample(400, "int8"), data)


@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("size", [50, 70_001], ids=["cached", "owned"])
def test_shared_scatters_keep_numpys_order(size, dtype, threads):
    def program(xp, x, index, values):
        xp.add.at(x, index, values)
        xp.add.at(x[::-1], index - size, values + values)
        xp.subtract.at(x, index, values / 4 / 2 / 2)
        added = x.copy()
        x[index] = values
        x[index[::2] // 2] = 1
        return added, x

    rng = np.random.default_rng(0)
    index = (rng.random(60_001) ** 3 * size).astype(int)
    with tuned(chunk_work=4096, tile_elements=64), cx.options(threads=threads):
        arrays = sample(size, dtype), index, sample(index.size, dtype)
        assert_matches_numpy(program, *arrays)


@pytest.mark.parametrize("dtype", ["float32", "int64", "complex128"])
def test_a_gather_that_bypasses_the_cache_matches_numpy(dtype):
    index = np.resize(np.arange(999, dtype="i2"), 2**24 // np.dtype(dtype).itemsize + 3)
    table = sample(999, dtype)
    assert (np.asarray(cx.asarray(table)[index]) == table[index]).all()


def test_a_gather_may_overwrite_its_own_indices(machinery):
    def program(xp, table, index):
        index[:] = table[index]
        return table[table[index]], index

    index = np.random.default_rng(0).permutation(20_000)
    assert_matches_numpy(program, index[::-1].copy(), index)


@pytest.mark.parametrize("kind", ["indices", "mask"])
def test_a_write_in_place_spares_whatever_else_sees_the_old_elements(kind):
    def program(xp, x, y, z, key):
        copy, reader = x.copy(), y * 2
        x[key] = 7
        y[key] = 7
        z[key] = z[:500].copy() if xp is np else z[:500]
        return copy, reader, x, y, z

    key = np.arange(1, 1000, 2) if kind == "indices" else np.arange(1000) % 2 == 1
    assert_matches_numpy(program, *(sample(1000, seed=s) for s in range(3)), key)


@pytest.mark.parametrize("kind", ["indices", "mask"])
def test_a_write_in_place_drops_what_was_known_of_indices(kind):
    x, index = cx.asarray(np.zeros(40_000)), cx.flatnonzero(cx.ones(40_000))
    cx.eval(x[index])
    index[cx.asarray([3] if kind == "indices" else np.arange(40_000) == 3)] = 40_000
    with pytest.raises(IndexError, match="index 40000 "):
        x[index]


def test_ready_operands_need_no_plan_and_no_python():
    x, m = cx.asarray(sample(2000)), cx.asarray(sample((2000, 4)))
    i, mask = cx.asarray(np.arange(300)), cx.asarray(sample(2000, bool))
    cases = [(x, i), (x, mask), (x, [1, -2]), (x, np.int32([4])), (m, mask)]
    cases += [(m, i), (m, (i[:4], i[:4])), (m, (..., i[:2])), (m, (mask, 0))]
    plans = _core.counters()["plans"]

    def index():
        for array, key in cases:
            array[key] = array[key]
            array[key] = 1

    assert python_calls(index) == ["index"]
    assert not cx.explain(x, m)
    assert _core.counters()["plans"] == plans


def test_threads_lose_no_masked_write():
    x, owner = cx.asarray(np.zeros(3000)), cx.asarray(np.arange(3000) % 3)

    def count_up(own):
        for _ in range(60):
            x[owner == own] += 1

    threads = [threading.Thread(target=count_up, args=(i,)) for i in range(3)]
    with tuned(chunk_work=64):
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    assert x.tolist() == [60] * 3000


def test_an_interrupted_selection_leaves_its_operands_valid():
    host = sample(20_000)
    x, results = cx.asarray(host), []
    with tuned(chunk_work=64, slice_microseconds=0), interrupts() as persist:
        for _ in range(20):
            persist(lambda: results.append(x[x > 0]))
    for result in results:
        np.testing.assert_array_equal(result, host[host > 0])


@pytest.mark.parametrize(
    "use",
    [
        "row[mask]",
        "x[below]",
        "x[below, None]",
        "xp.flatnonzero(below)",
        "xp.compress(below, x)",
        "x.__setitem__(mask, row[:3]) or x",
        "x.__setitem__(below, x[-2:]) or x",
        "row[::-1][[1, -2]]",
        "xp.sort(row[::-1])",
        "xp.argsort(row[::-1])",
        "xp.cumsum(row)",
        "xp.fft.fft(row[:2])",
        "xp.linalg.solve(table[1:2, 2:3], row[:1] + 4)",
    ],
)
def test_a_slice_of_an_array_too_large_to_store_is_stored_alone(use):
    def program(xp, rows):
        x = xp.asarray(np.arange(1e6))
        table = x[:rows, None] * x
        names = {"row": table[5], "below": (table < 9)[5], "mask": x < 3}
        return np.array(eval(use, {"xp": xp, "x": x, "table": table, **names}))

    np.testing.assert_array_equal(program(cx, None), program(np, 6), strict=True)
