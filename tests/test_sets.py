"""Set operations, partitions, lexsort, and searches for integers of any length."""

import numpy as np
import pytest

import cxarray as cx
from expressions import (
    ALL_DTYPES,
    assert_expression_matches,
    assert_matches_for_each,
    lines,
)
from oracle import DTYPES, sample

OPERATIONS = """(
    xp.isin(a, b), xp.isin(a, b[:3], invert=True), xp.union1d(a, b), xp.setdiff1d(a, b),
    xp.intersect1d(a, b), xp.intersect1d(a, b, return_indices=True), xp.setxor1d(a, b)
)"""

CASES = lines("""
    xp.isin(s, s), xp.isin(2, i), xp.isin(m.T, []), xp.isin(e, v), xp.isin([1, 2], 2.0)
    xp.isin(t.T, t[0], kind="table"), xp.isin(t, t[0] * 1, kind="sort")
    xp.isin(t, t[0] / 2),
    xp.isin(t.astype("u1"), t[0] - 250), xp.isin(t, t[0] * 10**8)
    xp.isin(t > 0, t[0] > 9),
    xp.isin(xp.arange(-128, 128).astype("i1"), xp.arange(-128, 128, 3).astype("i1"))
    xp.isin(v, v, kind="table")
    xp.isin(i, i, kind="hash")
    xp.intersect1d(e, v), xp.intersect1d(s, s), xp.setxor1d(e, e), xp.setdiff1d(v, e)
    xp.intersect1d(m, m.T[1:], True, True), xp.setxor1d(v, v[2:], True)
    xp.union1d(1, i),
    xp.setdiff1d(m, m[1], True), xp.intersect1d([], [], return_indices=True)
    xp.lexsort(t[0]), xp.lexsort(t), xp.lexsort(t, 0)
    xp.lexsort((v, i[i].repeat(2)[:6])),
    xp.lexsort([t, t.T.T // 3], 1), xp.lexsort([1, 2]), xp.lexsort(e.T)
    xp.lexsort([z[0]]),
    xp.lexsort(([3, 2, 1, 0], [np.nan, 1, np.nan, 1]))
    xp.lexsort(())
    xp.lexsort((v, i))
    xp.lexsort((v,), 1)
    xp.partition(v, 2)[2], xp.partition(m, [0, -1], 0)[::2]
    xp.partition(t, i, None)[:4],
    v[xp.argpartition(v, -2)[-2]], xp.argpartition(s, 0), xp.partition(e, 9)
    m.T.partition(1); m[1], m.argpartition(0, None)[0]
    xp.partition([np.nan, 2, 1], 2)[2], xp.partition(z, 1)[:, 1]
    xp.partition(v, 6)
    xp.argpartition(v, [0, -7])
    xp.partition(v, 1.0)
    xp.partition(v, True)
    xp.partition(v, [[1]])
    xp.partition(v, 1, kind="quick")
    xp.partition(v, 1, order="x")
    xp.partition(s, 0)
    v.partition(1, None)
    xp.broadcast_to(v, (2, 6)).partition(1)
""")


@pytest.mark.parametrize("source", CASES)
def test_expression(source):
    assert_expression_matches(source)


@pytest.mark.parametrize("dtype", [*ALL_DTYPES[::2], DTYPES[9]])
def test_dtypes(dtype):
    a, b = (sample(shape, "uint8", 7) * k for shape, k in (((5, 6), 2), (11, 3)))
    assert_expression_matches(OPERATIONS, a=a.astype(dtype), b=b.astype(dtype))


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128"])
def test_special_values(dtype):
    tiny, above_one = np.finfo(dtype).smallest_subnormal, 1 + np.finfo(dtype).eps
    a = np.array([np.nan, 0.0, np.inf, tiny, 1, above_one, np.nan, -np.inf], dtype)
    b = np.array([-0.0, np.nan, 1, np.inf, 2 * tiny, 5, 6, 7, 8, np.nan], dtype)
    assert_expression_matches(OPERATIONS, a=a, b=b)


@pytest.mark.parametrize("kind", [None, "sort", "table"])
@pytest.mark.parametrize("count", [2, 12])
def test_signed_and_unsigned_integers_compare_exactly(kind, count):
    for start in (2**63 - 2 * count, 2**64 - 2 * count):
        unsigned = np.array(range(start, start + 2 * count), np.uint64)
        signed = unsigned.astype(np.int64)
        for a, b in ((signed, unsigned[::2]), (unsigned, signed[::2])):
            want = [number in b.tolist() for number in a.tolist()]
            assert cx.isin(a, b, kind=kind).tolist() == want


@pytest.mark.parametrize("members", [[1, 2], range(40)])
def test_isin_fuses(members):
    x = cx.asarray(sample(50_000, "float32"))
    with cx.profile() as cost:
        cx.eval(cx.where(cx.isin(cx.floor(x), np.float32(members)), x, 0))
    assert cost.bytes_allocated < 1.1 * x.nbytes


@pytest.mark.parametrize("dtype", DTYPES[::3])
def test_lexsort_of_many_ties(dtype, machinery):
    keys = sample((3, 2, 150), "uint8").astype(dtype)
    assert_expression_matches("xp.lexsort(keys), xp.lexsort(keys, 0)", keys=keys)


def test_searching_for_integers_beyond_64_bits():
    assert_matches_for_each(
        "xp.searchsorted(a, sought, side)",
        a=[
            np.array([-(2**63), 0, 2**63 - 2, 2**63 - 1]),
            np.array([0, 2**64 - 1], np.uint64),
            np.array([False, True]),
            np.array([-np.inf, -(2.0**70), 1, 2.0**70, np.inf]),
            np.array([1, 2.0**70], np.float32),
            np.zeros(0, int),
        ],
        sought=[
            *(2**64, -(2**63) - 1, 2**70, 2**70 + 1, 2**70 - 1, 10**400, -(10**400)),
            [[2**70, 2**63 - 1], [0.5, -(2**70)]],
        ],
        side=["left", "right"],
    )
