"""Kernels on arrays large enough to take many tiles, in every kind of layout."""

import itertools
import math

import numpy as np
import pytest

import cxarray as cx
from oracle import assert_matches_numpy, needs_memory, sample

# One dtype of each size and number of planes.
MOVED = ["uint8", "int16", "float32", "float64", "complex64", "complex128"]
LAYOUTS = [
    "x",
    "x.T",
    "x[::-1, ::-1, ::-1]",
    "x[1:, ::2, 3:]",
    "x[..., :3]",
    "x[..., ::3]",
    "x.transpose(2, 0, 1)",
    "xp.broadcast_to(x[:, :1], x.shape)",
    "xp.broadcast_to(x[..., :1], x.shape)",
    "xp.roll(x, (2, 30, -50), (0, 1, 2))",
    "xp.roll(x, 3, 1)[:, ::-2].T",
    "x.ravel()[:4096].reshape((2,) * 12).transpose(np.arange(12) * 5 % 12)",
]


def whole_numbers(shape, dtype):
    values = sample(shape, dtype)
    return np.round(4 * values) if values.dtype.kind in "fc" else values


@pytest.mark.parametrize("dtype", MOVED)
def test_loads_and_stores_in_every_layout(instruction_set, machinery, dtype):
    def program(xp, x):
        results = []
        for layout in LAYOUTS:
            view = eval(layout, {"np": np, "xp": xp, "x": x})
            target = xp.zeros(
                [2 * n for n in view.shape[:3]] + [*view.shape[3:]], dtype
            )
            target[::-2, 1::2, : view.shape[2]] = view
            results += [view.copy("C") + view, view.copy("F"), target]
        return results

    assert_matches_numpy(program, sample((5, 41, 131), dtype))


@pytest.mark.parametrize("dtype", ["int16", "float32", "complex128"])
@pytest.mark.parametrize("layout", LAYOUTS[:-1])
def test_reductions_along_every_set_of_axes(device, machinery, dtype, layout):
    def program(xp, x):
        view = eval(layout, {"xp": xp, "x": x})
        sets = [a for n in (1, 2, 3) for a in itertools.combinations(range(3), n)]
        results = [[view.sum(axes), view.real.max(axes)] for axes in sets]
        return results, [xp.subtract.reduce(view, axis) for axis in range(3)]

    assert_matches_numpy(program, whole_numbers((5, 41, 131), dtype))


@pytest.mark.parametrize("dtype", ["uint8", "float32", "complex128"])
def test_outputs_larger_than_the_cache(instruction_set, dtype):
    row = sample(1001, dtype)
    rows = (17 << 20) // row.nbytes

    def program(xp):
        # The join puts the rows at an odd offset.
        table = xp.asarray(row) + xp.arange(rows).astype(dtype)[:, None]
        return xp.concatenate([xp.asarray(row[:3]), table.ravel()])

    assert np.array_equal(np.asarray(program(cx)), program(np))


@pytest.mark.parametrize("dtype", ["uint8", "float32", "complex128"])
def test_kernels_that_wait_on_memory(dtype):
    columns = 1013
    x = whole_numbers(
        ((17 << 20) // np.dtype(dtype).itemsize // columns, columns), dtype
    )

    def program(xp, x):
        y = x[:, 1:] + x[::-1, :-1] * x[:, :1]
        y += xp.roll(x, 5, 1)[:, 1:]
        batch = xp.arange(3).astype(dtype)[:, None, None] + x
        return y, x + xp.arange(columns).astype(dtype), x == x[::-1], batch

    for got, want in zip(program(cx, cx.asarray(x)), program(np, x), strict=True):
        assert np.array_equal(np.asarray(got), want)


@pytest.mark.parametrize("dtype", MOVED)
def test_small_strided_operands_that_are_read_many_times(device, machinery, dtype):
    def program(xp, x, table):
        return x + table[0, ::-1, 1], (x * table[:, :, 2]).sum(0), x + table[..., 0]

    assert_matches_numpy(
        program, whole_numbers((70, 2, 50), dtype), whole_numbers((2, 50, 3), dtype)
    )


@pytest.mark.parametrize(
    ("shape", "axis"),
    [((1 << 22,), 0), ((1 << 20, 3), 0), ((4096, 1024), 0), ((3, 1 << 20), 1)],
)
def test_sums_are_pairwise_along_every_axis(device, shape, axis):
    x = cx.asarray(np.full(shape, 0.1, np.float32))
    exact = float(np.float32(0.1)) * shape[axis]
    error = abs(np.array(x.sum(axis), float) / exact - 1).max()
    assert error <= math.log2(shape[axis]) / 4 * np.finfo(np.float32).eps


@pytest.mark.devices("cpu")
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_the_number_of_threads_changes_no_bit(machinery, axis):
    x = cx.asarray(sample((700, 900), "complex64"))
    results = []
    for threads in (1, 2, 3, 7):
        with cx.options(device="cpu", threads=threads):
            results.append(np.array((cx.exp(x) * x).sum(axis)))
    for result in results[1:]:
        np.testing.assert_array_equal(result, results[0])


# test_gpu_kernels.py has a case that the simulator can run.
@pytest.mark.devices("cpu")
@needs_memory
def test_indices_and_offsets_pass_32_bits(device):
    n = 2**33 + 5
    assert (cx.arange(n) * 2)[-3000::1000].tolist() == [
        2 * (n - k) for k in (3000, 2000, 1000)
    ]
    ones = cx.broadcast_to(cx.ones(1 << 16, cx.uint8), (2**16 + 1, 1 << 16))
    assert ones.sum() == 2**32 + 2**16


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.parametrize("columns", [1, 7, 128, 333])
def test_complex_sums_on_pairs(dtype, columns):
    def program(xp, a, b):
        shifted = xp.roll(a, (1, 3), (0, 1)) - b[0]
        a[1:, 1:] += -b[:-1, :-1]
        return shifted, a, b + b, xp.concatenate([a[:, 1:], b], 1)

    inputs = (sample((2, columns), dtype, seed) for seed in (0, 1))
    assert_matches_numpy(program, *inputs)
