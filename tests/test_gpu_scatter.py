"""Scatters whose updates race: the atomics, the winner pass, and what falls back."""

import re
from pathlib import Path

import numpy as np
import pytest

import cxarray as cx
import metal_sim
from cxarray import _core
from metal_sim import executor
from on_gpu import needs_gpu, needs_simulator, only_gpu, random_bits
from oracle import needs_memory, tuned

pytestmark = needs_gpu
both_devices = pytest.mark.devices("cpu", "gpu")

RACERS = 100_000
# Of a view that starts one element in. Some share a word with idle ones.
CELLS = [0, 1, 3, 6]
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
# The largest whole number up to which each is exact.
EXACT_UP_TO = {
    "float8_e5m2": 8,
    "float8_e4m3fn": 16,
    "bfloat16": 256,
    "float16": 2**11,
    "complex32": 2**11,
    "float32": 2**24,
    "complex64": 2**24,
    "float64": 2**53,
    "complex128": 2**53,
}
# NumPy has none of these, so it computes the same exact result in a wider dtype.
WIDER = {
    "float8_e5m2": "float32",
    "float8_e4m3fn": "float32",
    "bfloat16": "float32",
    "complex32": "complex64",
}
DTYPES = ["bool", *INTEGERS, *EXACT_UP_TO]
ARITHMETIC = ["add", "subtract", "multiply", "minimum", "maximum"]
BITWISE = ["bitwise_and", "bitwise_or", "bitwise_xor"]
LOGICAL = ["logical_and", "logical_or", "logical_xor"]
CASES = [
    *((op, dtype) for op in ARITHMETIC for dtype in DTYPES[op == "subtract" :]),
    *((op, dtype) for op in BITWISE for dtype in ["bool", *INTEGERS]),
    *((op, dtype) for op in LOGICAL for dtype in ["bool", "int16", "float32"]),
]


@pytest.fixture(params=["whole", "split and wide"])
def dispatches(request):
    small = {"gpu_batch_work": 20_000, "gpu_index_limit": 0}
    with tuned(**({} if request.param == "whole" else small)):
        yield request.param


def racing_values(op, name, count, rng):
    """Draw updates for which every order gives the exact result."""
    dtype = np.dtype(WIDER.get(name, name))

    def sprinkled(background, few):
        values = np.array(np.broadcast_to(background, count), dtype)
        values[rng.choice(count, len(few), replace=False)] = few
        return values

    if op in LOGICAL or dtype.kind == "b":
        if op.endswith("xor"):
            return rng.integers(0, 2, count).astype(dtype)
        narrows = op.endswith("and") or op in ("multiply", "minimum")
        return sprinkled(narrows, [not narrows] * 2)
    if dtype.kind in "iu":
        if op in ("bitwise_and", "bitwise_or"):
            bits = dtype.type(1) << rng.integers(0, 8 * dtype.itemsize, 9).astype(dtype)
            return sprinkled(0, bits) if op == "bitwise_or" else ~sprinkled(0, bits)
        return random_bits(rng, dtype, count) | dtype.type(op == "multiply")
    units = [1, -1, 1j, -1j] if dtype.kind == "c" else [1, -1]
    if op == "multiply":
        return sprinkled(rng.choice(units, count), [2, 2, 0.5])
    if op in ("add", "subtract"):
        few = min(EXACT_UP_TO[name] - 3, count)
        return sprinkled(0, rng.choice(units, few))
    noise = rng.choice(units, count) * rng.integers(0, 4, count)
    return sprinkled(noise, [-8, -7, -6, 6, 7, 8])


def race(op, name, count):
    rng = np.random.default_rng(count)
    values = racing_values(op, name, count, rng)
    index = rng.choice(CELLS, count)
    want = (np.arange(10) % 4 if op.endswith("or") else np.arange(10) % 3 + 1).astype(
        values.dtype
    )
    dtype = getattr(cx, name)
    x = cx.asarray(want).astype(dtype)
    getattr(cx, op).at(x[1:], index, cx.asarray(values).astype(dtype))
    getattr(np, op).at(want[1:], index, values)
    np.testing.assert_array_equal(np.asarray(x.astype(want.dtype)), want, strict=True)


def combine(function, x, index, values, *, reorderable=True):
    values = cx.asarray(values)
    combiner = _core.combiner(function, x.dtype, values.dtype, reorderable)
    _core.scatter(x, [index], [0], values, "at", combiner)


def assign(x, index, values, *, checked=True):
    _core.scatter(x, [index], [0], values, "assign", None, checked)


@both_devices
@pytest.mark.parametrize(("op", "dtype"), CASES)
def test_no_racing_update_is_lost(op, dtype, device):
    # Only a sum of 8-byte integers or of complex64 is wide and yet needs no sort.
    is_atomic = cx.dtype(getattr(cx, dtype)).itemsize <= 4 or (
        op in ("add", "subtract") and dtype in ("int64", "uint64", "complex64")
    )
    race(op, dtype, RACERS if is_atomic and device == "gpu" else 3000)


@pytest.mark.parametrize(
    ("op", "dtype"),
    [
        ("add", "int8"),
        ("subtract", "int64"),
        ("add", "complex64"),
        ("add", "complex32"),
    ],
)
def test_races_in_one_dispatch_or_many(op, dtype, dispatches):
    with only_gpu():
        race(op, dtype, 5000)


@both_devices
@pytest.mark.parametrize("dtype", ["float16", "float32", "complex32", "float8_e5m2"])
@pytest.mark.parametrize("op", ["add", "multiply", "minimum", "maximum"])
def test_a_nan_stays_and_ends_the_retries(op, dtype):
    index = np.arange(3000) % 3
    values = np.full(3000, op == "multiply", np.float32)
    values[1501] = np.nan
    dtype = getattr(cx, dtype)
    x = cx.asarray([np.nan, 1, 1, np.nan]).astype(dtype)
    getattr(cx, op).at(x, index, cx.asarray(values).astype(dtype))
    assert cx.isnan(x).tolist() == [True, True, False, True]


@both_devices
@pytest.mark.parametrize("dtype", ["float32", "complex64", "float64"])
def test_deterministic_sums_do_not_depend_on_the_schedule(dtype):
    rng = np.random.default_rng(0)
    index = rng.integers(0, 3, 3000)
    values = rng.lognormal(0, 3, 3000).astype(dtype)
    results = []
    for batch_work in (2**23, 2**23, 20_000):
        with tuned(gpu_batch_work=batch_work), cx.options(deterministic=True):
            x = cx.zeros(3, dtype)
            cx.add.at(x, index, values)
            results.append(np.array(x))
    assert len({result.tobytes() for result in results}) == 1
    want = np.bincount(index, values.real)
    np.testing.assert_allclose(results[0], want, rtol=100 * np.finfo(dtype).eps)


@both_devices
@pytest.mark.parametrize("dtype", DTYPES)
def test_the_last_assignment_wins(dtype):
    rng = np.random.default_rng(1)
    size = cx.dtype(getattr(cx, dtype)).itemsize
    top = 2 if dtype == "bool" else 256
    want = rng.integers(0, top, (10, size), np.uint8)
    values = rng.integers(0, top, (RACERS, size), np.uint8)
    index = rng.choice(CELLS, RACERS)
    raw = cx.array(want)
    raw.view(getattr(cx, dtype))[1:, 0][index] = cx.asarray(values).view(
        getattr(cx, dtype)
    )[:, 0]
    for cell in CELLS:
        want[1 + cell] = values[index == cell][-1]
    np.testing.assert_array_equal(raw, want)


@pytest.mark.parametrize("length", [900, 200_000], ids=["direct", "hashed"])
def test_both_parts_come_from_the_last_writer(length, dispatches):
    index = np.random.default_rng(2).integers(0, 900, 4096) * (length // 900)
    values = np.arange(4096) * (1 - 1j) + 0.1
    want = np.zeros(length, complex)
    with only_gpu():
        x = cx.array(want)
        # The second time, the scratch may still hold the first one's winners.
        for order in (slice(None), slice(None, 1000, -1)):
            assign(x, index[order], values[order])
            for cell, value in zip(index[order], values[order], strict=True):
                want[cell] = value
            np.testing.assert_array_equal(x, want)


@needs_memory
def test_an_assignment_costs_nothing_for_the_rest_of_the_table():
    far = (4 << 30) + 5
    with only_gpu():
        x = cx.empty(5 << 30, cx.uint8)  # Untouched pages take no memory.
        x[:1] = 0
        cx.eval(x)
        with cx.profile() as cost:
            assign(x, [5, far, 5, far], np.uint8([1, 2, 3, 4]))
            combine(cx.add, x, [far, far], np.uint8([10, 20]))
            assert x[5 :: 4 << 30].tolist() == [3, 34]
    assert cost.bytes_allocated < 10_000


@pytest.mark.parametrize("adds", [False, True])
def test_a_scatter_absorbs_gathers_rolls_scalars_and_indices(adds, dispatches):
    rng = np.random.default_rng(3)
    table = rng.integers(0, 99, 50, np.int32)
    picks, index = rng.integers(-50, 50, (2, 700))
    want = np.ones(100, np.int32)
    with only_gpu():
        x, *operands = arrays = [cx.array(a) for a in (want, table, picks, index)]
        cx.eval(arrays)
        with cx.profile() as cost:
            picked = _core.gather(operands[0], [operands[1]], [0], "take")
            values = picked * 3 + cx.arange(700, dtype=cx.int32)
            rolled = cx.roll(operands[2], 9)
            how = _core.combiner(cx.add, "int32", "int32", True) if adds else None
            _core.scatter(x[::-2], [rolled], [0], values, "at", how, False)
            cx.eval(x)
    assert cost.kernels == 1
    view = want[::-2]
    for i, row in enumerate(np.roll(index, 9)):
        view[row] = adds * view[row] + table[picks[i]] * 3 + i
    np.testing.assert_array_equal(x, want)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, update: x + 3,
        lambda x, update: (update * 0 + 7).astype("int16"),
        lambda x, update: (x + update * 2.0).astype("int16"),
    ],
    ids=["no update", "no element", "wider update"],
)
def test_a_combiner_with_scalars(function):
    index, values = np.arange(600) % 3, np.arange(600.0) % 7
    want = np.arange(5, dtype=np.int16)
    with only_gpu():
        x = cx.array(want)
        combine(function, x, index, values)
        cx.eval(x)
    for cell, value in zip(index, values, strict=True):
        want[cell] = function(want[cell], value)
    np.testing.assert_array_equal(x, want)


def test_a_producer_and_a_combiner_that_both_fill_the_constants():
    def add_with_many_scalars(x, update):
        for i in range(1, 301):
            x = x + i
        return x + update

    hosts = [np.full(40, i, np.int32) for i in range(40)]
    with only_gpu():
        x = cx.zeros(2, cx.int32)
        values = sum(cx.asarray(host) * (i + 2) for i, host in enumerate(hosts))
        combine(add_with_many_scalars, x, np.arange(40) % 2, values)
        each = sum(range(301)) + sum(i * (i + 2) for i in range(40))
        assert x.tolist() == [20 * each] * 2


def test_shared_memory_as_the_target():
    host = np.arange(23, dtype=np.int8)
    want = host.copy()
    index = np.arange(999) % 4
    with only_gpu():
        x = cx.asarray(host[20:0:-3], copy=False)
        combine(cx.add, x, index, np.int8(1))
        assign(x, [5, 6, 5], np.int8([-1, -2, -3]))
    np.add.at(want[20:0:-3], index, 1)
    want[20:0:-3][5:] = -3, -2
    np.testing.assert_array_equal(host, want)


def test_assigning_to_elements_that_are_not_aligned():
    want = np.zeros(43, np.uint8)
    with only_gpu():
        raw = cx.array(want)
        assign(raw[3:].view("float64"), [4, 0, 1, 4], [0.1, 0.2, 0.3, 0.7])
        cx.eval(raw)
    want[3:].view("float64")[[0, 1, 4]] = 0.2, 0.3, 0.7
    np.testing.assert_array_equal(raw, want)


@pytest.mark.parametrize(
    ("dtype", "start", "reorderable", "reason"),
    [
        ("int32", 0, False, "in order"),
        ("float64", 0, True, "8-byte elements"),
        ("int32", 1, True, "aligned"),
    ],
)
def test_what_atomics_cannot_do_falls_back(dtype, start, reorderable, reason):
    def run():
        x = cx.zeros(17, cx.uint8)[start : start + 16].view(dtype)
        combine(cx.add, x, [1, 1], np.array([2, 3], dtype), reorderable=reorderable)
        return x[:2].tolist()

    with cx.options(device="gpu", fallback="allow"), cx.profile() as cost:
        assert run() == [0, 5]
    assert cost.fallbacks == 1
    with (
        cx.options(device="gpu", fallback="error"),
        pytest.raises(RuntimeError, match=reason),
    ):
        run()


def test_an_index_out_of_range_is_reported_and_stays_inside_the_view():
    with only_gpu():
        wild = cx.arange(-200, 200) * 2**40
        x = cx.zeros(12, cx.int8)
        assign(x[4:8], wild, np.int8(1), checked=False)
        assert x[:4].tolist() == x[8:].tolist() == [0] * 4
        combine(cx.add, x, cx.arange(200) * 3, np.int8(1))
        with pytest.raises(IndexError, match="597"):
            x.tolist()


@needs_simulator
@pytest.mark.parametrize("length", [100, 100_000], ids=["direct", "hashed"])
@pytest.mark.parametrize("adds", [False, True])
def test_garbage_from_a_failed_command_buffer_does_no_harm(length, adds):
    how = _core.combiner(cx.add, "int32", "int32", True) if adds else None
    # The offsets pass through memory, and each dispatch has its own command buffer.
    with cx.options(device="gpu"), tuned(kernel_instructions=4, gpu_batch_work=1):
        before, x, after = [cx.array(np.full(length, 5, np.int32)) for _ in range(3)]
        index = cx.asarray(np.arange(2000) % 100)
        with metal_sim.inject(failed_command_buffer=True), cx.profile() as cost:
            _core.scatter(x, [index + 1 - 1], [0], 1, "at", how, False)
            with pytest.raises(RuntimeError, match="GPU failed"):
                x.tolist()
    assert "scatter" in str(cost)
    assert before.tolist() == after.tolist() == [5] * length


def expanded(name):
    """Give the text of a header, with its includes written out."""
    text = (Path(__file__).parents[1] / name).read_text().replace("#pragma once", "")
    return re.sub(r'#include "(.*)"', lambda match: expanded(match[1]), text)


@needs_simulator
@pytest.mark.parametrize(
    ("msl", "name"),
    [
        ("char", "int8"),
        ("ushort", "uint16"),
        ("half", "float16"),
        ("float", "float32"),
        ("Complex<half>", "complex32"),
    ],
)
def test_the_atomics_that_only_custom_kernels_use(msl, name):
    source = (
        expanded("cxarray/backend/metal/kernels/atomics.h")
        + f"""// Generated from here on.
using namespace cx::msl;
[[kernel]] void race(device {msl}* x [[buffer(0)]], const device {msl}* y [[buffer(1)]],
                     uint i [[thread_position_in_grid]]) {{
  atomic_add(x + 1, y[5 * i]);
  atomic_subtract(x + 2, y[5 * i + 1]);
  atomic_multiply(x + 3, y[5 * i + 2]);
  atomic_min(x + 4, y[5 * i + 3]);
  atomic_max(x + 5, y[5 * i + 4]);
  atomic_store(x + 6, atomic_load(x));
}}"""
    )

    def stored(array):
        return array.view("f4").astype("f2") if name == "complex32" else array.copy()

    rng = np.random.default_rng(4)
    updates = np.stack([racing_values(op, name, 4096, rng) for op in ARITHMETIC], 1)
    want = np.array([3, 1, 1, 1, 1, 1, 1, 2], updates.dtype)
    x = stored(want)
    kernel = executor.compile(source)["race"]
    kernel.dispatch([x, stored(updates)], threadgroups=64, threads=64)
    for i, op in enumerate(ARITHMETIC):
        getattr(np, op).at(want, np.full(4096, 1 + i), updates[:, i])
    want[6] = 3
    np.testing.assert_array_equal(x, stored(want))
