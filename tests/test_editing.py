"""append, insert, delete, resize and trim_zeros."""

import numpy as np
import pytest

import cxarray as cx
from expressions import (
    ALL_DTYPES,
    assert_expression_matches,
    assert_matches_for_each,
    lines,
)
from oracle import sample

POSITIONS = [0, -1, 3, 4, 9, -9, np.array(1), [], [1], [2, 0, 2], [-1, 0], [0, 9]]
POSITIONS += [slice(None), slice(1, 3), slice(None, None, -2), slice(2, 1)]
POSITIONS += [np.array([True, False, False, True]), np.int8([1, 0]), [0.5, 1]]

CASES = lines("""
    xp.append(m, 1j), xp.append(t, t[:1], 0), xp.append(z, 1.0), xp.append([], s)
    xp.append(m, v, 0)
    xp.delete(m, [[0, 5], [1, 1]]), xp.delete(s, 0), xp.delete(e, 1, 1)
    xp.delete(v, i[0]),
    xp.delete(v, v > 0), xp.delete(v, v.argmax()), xp.delete(e, [], 0)
    d = xp.delete(v, []); d[0] = 7; n = xp.insert(v, [], 1); n[1] = 7; v
    xp.delete(v, True)
    xp.delete(m, 0, 2)
    xp.insert(m, 1, v[:3], 1), xp.insert(m, [1], v[:3], 1), xp.insert(m, 1, m, 0)
    xp.insert(m, [1], m[:, :1], 1), xp.insert(t, 2, m[:2], 1), xp.insert(m, 5, [1, 2])
    xp.insert(m, [3, 0], m[:, 1:3], 1), xp.insert(m, [3, 0], v[:4], 0)
    xp.insert(s, 0, 1),
    xp.insert(i, i, v[:5] * 9), xp.insert(e, [0, 0], 1, 0), xp.insert(v, 2, [])
    xp.insert(v, [[1]], 0)
    xp.insert(v, [1, 2], [1, 2, 3])
    xp.insert(m, 1, v, 1)
    xp.resize(m.T, (5, 3)), xp.resize(v, 2), xp.resize(s, (2, 2)), xp.resize(v, ())
    xp.resize(e, (2, 2)), xp.resize(v, (0, 2)), xp.resize([1, 2], 5)
    r = xp.resize(v, 6); r[0] = 7; q = xp.resize(s, 3); q[0] = 1; r, v, q
    xp.resize(v, (2, -1))
    xp.trim_zeros([0, 1, 0, 2, 0]), xp.trim_zeros((0, 0)), xp.trim_zeros(0)
    xp.trim_zeros([]),
    xp.trim_zeros(xp.asarray([0, np.nan, 1j, -0.0])), xp.trim_zeros(s), xp.trim_zeros(e)
    p = xp.pad(v, 2); xp.trim_zeros(p)[0] = 7; p
    xp.trim_zeros(v, "x")
""")


@pytest.mark.parametrize("source", CASES)
def test_expression(source):
    assert_expression_matches(source)


@pytest.mark.parametrize("call", ["delete(x, p, a)", "insert(x, p, 7.5, a)"])
def test_positions(call, machinery):
    arrays = [sample((4, 3, 4), "int16"), sample((3, 4), "float32").T]
    assert_matches_for_each(f"xp.{call}", x=arrays, p=POSITIONS, a=[0, -1])


def test_every_slice_is_deleted():
    ends = [None, 1, -2, 20]
    source = "xp.delete(xp.arange(11), slice(a, b, c))"
    assert_matches_for_each(source, a=ends, b=ends, c=[1, 2, 3, -1, -4, 2**70])


def test_fortran_order_is_kept():
    source = (
        "xp.delete(m.T, 1, 0), xp.insert(m.T, 1, 0, 1), xp.insert(m.T, [1, 2], 0, 0)"
    )
    assert_expression_matches(source, order=True)


def test_an_insertion_before_the_start_is_refused():
    with pytest.raises(IndexError, match="index -3 is out of bounds"):
        cx.insert([1, 2], [-3, 0], 7)


@pytest.mark.parametrize("dtype", ALL_DTYPES)
def test_dtypes(dtype):
    source = (
        "xp.insert(x, [1, 0], 1), xp.delete(x, [1]), xp.resize(x, 7), xp.trim_zeros(x)"
    )
    assert_expression_matches(source, x=np.array([0, 2, 0, 3, 0]).astype(dtype))


def test_trim_zeros_along_axes():
    assert_matches_for_each(
        "xp.trim_zeros(x, trim, axis)",
        x=[np.pad(np.eye(2), [(1, 2), (3, 0)]), np.zeros((2, 3))],
        trim=["f", "B", "bf"],
        axis=[None, 0, -1, (1, 0), (), (0, 0), 2],
    )


def test_deleting_a_slice_computes_nothing():
    x = cx.asarray(sample(5_000, "float32"))
    with cx.profile() as cost:
        cx.delete(x, slice(None, None, 3)), cx.delete(x, 5), cx.resize(x, 12_000)
    assert cost.kernels == 0
