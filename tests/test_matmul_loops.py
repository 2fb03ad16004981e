"""The CPU's own loops for matrix products: each tile, block and shortcut."""

import ctypes
import itertools
import mmap

import numpy as np
import pytest

import cxarray as cx
from comparisons import bits
from matmul_cases import (
    BLAS_DTYPES,
    cost_of,
    default_thresholds,
    integers,
    product,
    with_any_conjugates,
)
from oracle import assert_matches_numpy, on_cpu, sample, tuned

pytestmark = pytest.mark.usefixtures("machinery")

MIXED_DTYPES = [("f4", "c8"), ("c8", "f4"), ("f8", "c16"), ("c16", "f8")]
# One for each of the CPU's sets of loops.
LOOP_DTYPES = [
    (t, t) for t in ["?", "i1", "u2", "i4", "u8", *BLAS_DTYPES]
] + MIXED_DTYPES


def factors(left, right, dtypes):
    """Draw operands. Booleans are mostly false, so that some results are too."""
    a, b = integers(left, dtypes[0], 1), integers(right, dtypes[1], 2)
    return (sample(left) > 1.5 if a.dtype == bool else a), b


@default_thresholds
@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize("dtypes", LOOP_DTYPES, ids=str)
def test_every_shape_of_tile(dtypes):
    columns = [*range(1, 18), 31, 33, 47, 64, 65, 127, 130]
    with tuned(blas_work=1):
        for m, n in itertools.product([2, 5, 7, 8], columns):
            operands = factors((3, m, 5), (3, 5, n), dtypes)
            assert_matches_numpy(with_any_conjugates, *operands)


@on_cpu
@pytest.mark.parametrize("dtypes", LOOP_DTYPES, ids=str)
@pytest.mark.parametrize(("m", "k", "n"), [(2, 2, 2), (4, 3, 3), (3, 3, 1), (8, 7, 5)])
def test_batches_of_small_matrices(m, k, n, dtypes):
    def program(xp, a, b):
        transposed = b.mT.copy().mT
        return (
            with_any_conjugates(xp, a, transposed),
            (a[0, 0] @ b, a @ transposed[0, 0], a[:, :1] @ b, a[::-2] @ b[1::2, ::-1]),
        )

    assert_matches_numpy(program, *factors((110, 3, m, k), (110, 3, k, n), dtypes))


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize("dtypes", LOOP_DTYPES, ids=str)
@pytest.mark.parametrize(
    ("m", "k", "n"),
    [(131, 140, 90), (7, 4500, 1), (1, 70, 4500), (30, 13, 1), (2, 9, 1100)],
)
def test_blocks_in_either_order_and_conjugated(m, k, n, dtypes, machinery):
    def program(xp, a, b):
        layouts = itertools.product([a, a.copy("F")], [b, b.copy("F")])
        return [with_any_conjugates(xp, x, y) for x, y in layouts]

    with tuned(chunk_work=2**12 if machinery == "small" else 2**18):
        assert_matches_numpy(program, *factors((m, k), (k, n), dtypes))


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize("dtypes", LOOP_DTYPES, ids=str)
def test_dot_products_of_any_length_and_stride(dtypes):
    def program(xp, a, b):
        rows, columns = a[:, None, :], b[:, :, None]
        pairs = [
            (a[0], b[0]),
            (a[1, ::-1], b[1]),
            (a[0, ::2], b[2, ::-2]),
            (a, b[0]),
            (rows, columns),
            (rows[::-2], columns[::2]),
            (rows.copy("F"), columns),
        ]
        return [with_any_conjugates(xp, x, y) for x, y in pairs]

    for k in [5, 8, 9, 12, 17, 64, 67, 300, 4099]:
        assert_matches_numpy(program, *factors((7, k), (7, k), dtypes))


@default_thresholds
@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize("dtypes", LOOP_DTYPES, ids=str)
def test_right_operands_that_are_copied_in_strips(dtypes):
    with tuned(blas_work=2**20):
        for k, n in [(64, 64), (150, 131), (20, 1100)]:
            assert_matches_numpy(product, *factors((2, 50, k), (2, k, n), dtypes))


@default_thresholds
@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize("dtype", BLAS_DTYPES)
@pytest.mark.parametrize("k", [2, 3, 4])
def test_a_thin_product_has_the_same_bits_fused_or_not(k, dtype):
    a, b = sample((150, k), dtype, 1), sample((k, 141), dtype, 2)
    # Their products underflow to zeros of either sign.
    a[0] *= np.finfo(dtype).tiny
    b[:, :9] *= np.finfo(dtype).tiny
    a, b = cx.asarray(a), cx.asarray(b)
    for x, y in itertools.product([a, a.conj()], [b, b.conj(), b.copy("F"), b[:, 0]]):
        cx.eval(x, y)
        thin = x @ y
        fused = bits(+thin)
        assert bits(thin) == fused
        assert bits(x[:3] @ y) == bits(thin[:3])
    assert bits(a[:20].conj() @ b.conj()) == bits(+(a.conj() @ b.conj())[:20])


@on_cpu
@default_thresholds
def test_a_thin_product_alone_runs_as_a_matmul():
    q, r = cx.asarray(sample((300, 3))), cx.asarray(sample((200, 3), seed=1))
    with cx.profile() as cost:
        cx.eval(q @ r.T)
    assert cost.kernels == 1
    assert "matmul" in str(cost)


@on_cpu
@default_thresholds
@pytest.mark.parametrize("dtype", BLAS_DTYPES)
def test_a_small_product_runs_at_the_call_with_the_kernels_bits(dtype):
    for left, right in [
        ((3,), (3,)),
        ((7,), (7,)),
        ((9000,), (9000,)),
        ((3, 4), (4,)),
        ((3,), (3, 5)),
        ((20, 30), (30,)),
        ((20, 30), (30, 25)),
        ((6, 1, 40), (6, 40, 1)),
        ((2, 1, 4, 3), (5, 3, 2)),
    ]:
        a, b = cx.asarray(sample(left, dtype, 1)), cx.asarray(sample(right, dtype, 2))
        for x, y in [(a, b), (b.T, a.T)] if a.ndim <= 2 else [(a, b)]:
            now = x @ y
            assert len(cx.explain(now)) == 0
            with tuned(tiny_elements=0):
                assert bits(x @ y) == bits(now)


@on_cpu
@default_thresholds
def test_a_long_dot_product_stores_no_operand():
    x = cx.asarray(np.ones(2**22 + 1))
    kernels, extra_bytes = cost_of(lambda: (2 * x) @ x)
    assert (kernels, extra_bytes // 2**16) == (1, 0)


def test_any_byte_but_zero_is_true():
    a, b = (sample(shape, "u1", 3) * 16 for shape in [(40, 6), (6, 70)])
    a[a > 32] = 0
    got = cx.asarray(a).view(bool) @ cx.asarray(b).view(bool)
    np.testing.assert_array_equal(np.asarray(got).view("u1"), (a > 0) @ (b > 0))


def test_a_conjugate_leaves_an_exact_zero_positive():
    a = cx.asarray(np.ones((300, 3, 3), "c8"))
    for result in with_any_conjugates(cx, a, a):
        assert not np.signbit(np.asarray(result).imag).any()


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize("dtypes", LOOP_DTYPES, ids=str)
def test_operands_may_end_at_a_page_that_cannot_be_read(dtypes):
    size = 16 * mmap.PAGESIZE

    def at_end_of_memory(x):
        memory = np.frombuffer(mmap.mmap(-1, size + mmap.PAGESIZE), "u1")
        guard = ctypes.c_void_p(memory.ctypes.data + size)
        assert ctypes.CDLL(None).mprotect(guard, mmap.PAGESIZE, 0) == 0
        last = memory[size - x.nbytes : size].view(x.dtype).reshape(x.shape)
        last[...] = x
        return cx.asarray(last, copy=False)

    for left, right in [
        ((9, 3, 5), (9, 5, 3)),
        ((9, 3, 3), (9, 3, 3)),
        ((5, 13), (13,)),
        ((13,), (13, 35)),
        ((77,), (77,)),
    ]:
        a, b = factors(left, right, dtypes)
        got = at_end_of_memory(a) @ at_end_of_memory(b)
        np.testing.assert_array_equal(np.asarray(got), a @ b)
