"""The CPU has several ways to compute one thing, and all must give the same bits."""

import numpy as np
import pytest

import cxarray as cx
from comparisons import assert_same_numbers
from cxarray import _core
from oracle import assert_matches_numpy, sample, tuned

pytestmark = pytest.mark.devices("cpu")

SPECIAL = [0.0, -0.0, np.inf, -np.inf, np.nan, 1e-30, -1e30]
ON_PAIRS = [
    "a + b",
    "a - 2j",
    "-a",
    "a * b",
    "0.5 * a",
    "a * a[:1]",
    "a.conj()",
    "xp.square(a)",
    "a / b.real",
    "a / 3",
    "abs(a)",
    "xp._core.apply_row('abs2', a)",
    "xp.where(b.imag > 0, a, b)",
    "a[::-1] * b + a",
    "a * xp.exp(1j * b.real)",
]


def awkward(size, dtype, seed):
    values = sample(size, dtype, seed)
    parts = values.view(values.real.dtype)
    rng = np.random.default_rng(seed)
    chosen = rng.random(parts.size) < 0.2
    parts[chosen] = rng.choice(SPECIAL, chosen.sum())
    return values


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.parametrize("size", [1, 3, 13, 256, 257, 1029, 9000])
def test_pairs_and_split_planes_agree(instruction_set, dtype, size):
    a, b = (cx.asarray(awkward(size, dtype, seed)) for seed in (0, 1))
    # A value that is made from its parts is split, and so is one whose parts are taken.
    with tuned(tiny_elements=0):
        split = {
            name: _core.apply_row("make_complex", x.real.copy(), x.imag.copy())
            for name, x in (("a", a), ("b", b))
        }
        for formula in ON_PAIRS:
            result = eval(formula, {"xp": cx, **split})
            want = np.array(result.real * 1), np.array(result.imag * 1)
            for tiny_elements in (0, 256):
                with tuned(tiny_elements=tiny_elements):
                    got = np.array(eval(formula, {"xp": cx, "a": a, "b": b}))
                assert_same_numbers((got.real, got.imag), np.array(want))


@pytest.mark.parametrize("dtype", ["float32", "complex64", "complex128"])
@pytest.mark.parametrize(
    "shape",
    [(37,), (256,), (5000,), (70_001,), (9, 1500), (333, 100), (1100, 3), (7, 9, 600)],
)
def test_a_sum_has_the_same_bits_however_it_is_fused(dtype, shape):
    x = cx.asarray(sample(shape, dtype))

    def crowded():
        """Give `x` from a program with many live values, which has small tiles."""
        values = [x * k for k in range(2, 30)]
        same = (sum(values) == sum(values[::-1])) | True
        return cx.where(same, x, values[0])

    for axis in (None, *range(len(shape)), (0, -1)[: len(shape)]):
        want = np.array(x.sum(axis))
        with tuned(tiny_elements=0):
            assert_same_numbers(crowded().sum(axis), want)
        with tuned(chunk_work=64):
            assert_same_numbers(x.sum(axis), want)


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.parametrize("shape", [(9, 3), (9, 130), (9, 260), (9, 4100), (9, 65, 4)])
def test_a_product_has_the_same_bits_whatever_its_tiles(dtype, shape):
    x = cx.asarray(np.exp(1j * sample(shape, "float64")).astype(dtype))
    for axis in range(len(shape)):
        want = np.array(x.prod(axis))
        for elements in (64, 128, 256):
            with tuned(tile_elements=elements):
                _core.clear_caches()
                assert_same_numbers(x.prod(axis), want)
        _core.clear_caches()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("size", [5, 64, 203, 700])
def test_extremes_see_every_element(instruction_set, dtype, size):
    rows = np.ones((size, size), dtype)
    for value in (np.nan, 2, 0, np.inf):
        np.fill_diagonal(rows, value)
        rows[0, 1] = -np.inf
        assert_matches_numpy(
            lambda xp, x: [x.max(1), x.min(1), x.max(0), x[-1].max(), x[1].min()], rows
        )


@pytest.mark.parametrize("place", [None, 0, 4321, 19_999])
def test_any_and_all_may_stop_early(machinery, place):
    flags = np.zeros(20_000, bool)
    if place is not None:
        flags[place] = True
    assert_matches_numpy(lambda xp, x: x.any(), flags)
    assert_matches_numpy(lambda xp, x: (~x).all(), flags)


@pytest.mark.parametrize("dtype", ["int8", "float32", "complex128"])
@pytest.mark.parametrize("size", [257, 320, 1000])
def test_a_lone_step_needs_no_plan(instruction_set, dtype, size):
    x = sample(2 * size, dtype)
    plans = _core.counters()["plans"]
    a = cx.asarray(x)
    for formula in [
        "a[:n] + a[n:]",
        "a[::2] - a[::-2]",
        "a[1:] + a[0]",
        "a[3:] == a[:-3]",
        "a[1:].astype('complex64')",
    ]:
        want = eval(formula, {"a": x, "n": size})
        got = np.array(eval(formula, {"a": a, "n": size}))
        np.testing.assert_array_equal(got, want, strict=True)
    assert _core.counters()["plans"] == plans


def test_a_lone_step_takes_only_a_buffer_that_nothing_else_needs():
    a, b = (cx.asarray(np.arange(1000.0)) for _ in range(2))
    earlier = a[::-1] * 2
    a += b
    cx.eval(a)
    b += 1
    with cx.profile() as cost:
        cx.eval(b)
    assert (cost.kernels, cost.bytes_allocated) == (1, 0)
    assert np.array_equal(earlier, np.array(a)[::-1])
    assert np.array_equal(b, np.arange(1, 1001))


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
@pytest.mark.parametrize("rows", [16, 48, 80, 176])
def test_a_value_can_be_stored_and_reduced_by_one_kernel(dtype, rows):
    """AddressSanitizer sees a read past the end of the array, into a freed one."""
    x = np.arange(rows * 3).reshape(rows, 3).astype(dtype)
    with tuned(tiny_elements=0):
        given = cx.asarray(x)
        freed = [cx.asarray(x) for _ in range(8)]
        del freed
        stored = given + 1
        total = stored.sum(0)
        cx.eval(stored, total)
    assert np.array_equal(np.array(stored), x + 1)
    assert np.array_equal(np.array(total), (x + 1).sum(0))
