"""Python functions over arrays, and `ufunc.reduceat`."""

import math

import numpy as np
import pytest

import cxarray as cx
from expressions import assert_expression_matches, assert_matches_for_each, lines
from oracle import DTYPES, sample

CASES = lines("""
    xp.apply_along_axis(xp.sum, 1, t), xp.apply_along_axis(xp.sort, 0, t)
    xp.apply_along_axis(xp.diag, 1, t), xp.apply_along_axis(len, -1, e.T)
    xp.apply_along_axis(xp.max, 0, v), xp.apply_along_axis(xp.clip, 0, m, 0, a_max=1)
    xp.apply_along_axis(lambda r: [r[0], 1], 1, m), xp.apply_along_axis(abs, 0, [-1])
    xp.apply_along_axis(lambda r: 0.5 if r[0] else 1, 1, [[0], [1]])
    b = xp.zeros(4); xp.apply_along_axis(lambda r: xp.add(r, 1, out=b), 1, m)
    xp.apply_along_axis(lambda r: r.fill(1) or 0, 1, m[1:]); m
    xp.apply_along_axis(xp.sum, 1, e)
    xp.apply_along_axis(xp.sum, 2, m)
    xp.apply_along_axis(lambda r: xp.zeros(r[0]), 1, [[2], [3]])
    xp.apply_over_axes(xp.sum, t, [0, -1]), xp.apply_over_axes(xp.cumsum, t, 1)
    xp.apply_over_axes(lambda x, axis: x.sum(), t, 0)
    xp.fromfunction(lambda a, b, k: a * k + b, (2, 3), k=2),
    xp.fromfunction(lambda: 1, ()),
    xp.fromfunction(lambda a, b: (a, b), (2, 3), dtype="i1", like=v)
    xp.fromfunction(lambda a, b: a.__iadd__(b), (2, 3)), xp.fromfunction(abs, (0,))
    xp.vectorize(lambda a, b: max(a, b))(m.T, v[:3]), xp.vectorize(abs)(s)
    xp.vectorize(abs)(z),
    xp.vectorize(divmod)(t, 3), xp.vectorize(divmod, "fi")([7], 2)
    xp.vectorize(len)(["ab"]),
    xp.vectorize(lambda a: a if a else 0)([0, 1.5]), xp.vectorize(xp.negative)(i)
    xp.vectorize(abs, [float])(e), xp.vectorize(divmod, "dd")(e, 1)
    xp.vectorize(lambda: 1)(),
    xp.vectorize(lambda a, p, q: a + len(p) + q, excluded={1})(i, [1, 2], q=i)
    xp.vectorize(lambda a, p: a * p[0], excluded={"p"})(i, p=(2, 3))
    f = xp.vectorize(otypes=[complex], doc="text")(abs); f(i), f.__name__, f.__doc__
    c = []; xp.vectorize(lambda a: c.append(a) or 1, cache=True)(i); len(c)
    c = []; xp.vectorize(lambda a: c.append(type(a)) or 1)(v); c
    xp.vectorize(abs)(e)
    xp.vectorize(max)(v, i)
    xp.vectorize(lambda a: [a, a])(v)
    xp.vectorize(3)
    xp.vectorize(xp.dot, signature="(m, n),(n)->(m)")(t, t[:, None, 0])
    xp.vectorize(lambda a: (a.min(), a[:2]), "dl", signature="(n)->(),(k)")(t)
    xp.vectorize(xp.sum, signature="(n)->()")(i),
    xp.vectorize(abs, "d", signature="(n)->(n)")(e),
    xp.vectorize(lambda a: xp.arange(2) * a, signature="()->(n)")(i)
    xp.vectorize(abs, signature="(n)->(n)")(e)
    xp.vectorize(abs, "d", signature="(n)->(k)")(e)
    xp.vectorize(xp.dot, signature="(n),(n)->()")(v, i)
    xp.vectorize(abs, signature="(n)->(n),(n)")(v)
    xp.vectorize(abs, signature="(m,n)->()")(v)
    xp.vectorize(abs, signature="(n)->(n)")(v, v)
    xp.vectorize(abs, signature="n->n")
""")


@pytest.mark.parametrize("source", CASES)
def test_expression(source):
    assert_expression_matches(source, ulps=1)


@pytest.mark.devices("cpu")
def test_the_indices_of_fromfunction_take_no_memory():
    with cx.profile() as cost:
        assert cx.fromfunction(lambda i, j: i - j, (400, 400)).sum() == 0
    assert cost.bytes_allocated < 100_000


def reduce_segments(xp, name):
    return getattr(xp, name).reduceat


def test_reduceat_segments(machinery):
    assert_matches_for_each(
        "method(xp, 'add')(x, starts, axis)",
        ulps=16,
        method=[reduce_segments],
        x=[sample(1200), sample((100, 70), "int8").T, sample((0, 70))],
        starts=[[0], [], [3, 4, 69], [5, 5, 0, 60, 2], [0, 1200], [-1], 0, np.ones(1)],
        axis=[0, -1],
    )


@pytest.mark.parametrize("dtype", DTYPES)
def test_reduceat_ufuncs(dtype):
    assert_matches_for_each(
        "method(xp, name)(x, [1, 4, 2, 6])",
        ulps=4,
        method=[reduce_segments],
        name=["add", "subtract", "multiply", "maximum", "logical_or", "bitwise_xor"],
        x=[sample((9, 2), dtype)],
    )


@pytest.mark.parametrize(
    "source",
    lines("""
        o = xp.zeros(2); f(xp, "add")(i, [0, 2], out=(o,)) is o, o
        f(xp, "add")(i, [0, 2], dtype="f4"), f(xp, "power")(i, [0, 2])
        f(xp, "power")(-i, [1])
        f(xp, "add")(i, [0, 2], out=xp.zeros(3))
        f(xp, "sin")(v, [0])
        f(xp, "add")(s, [0])
    """),
)
def test_reduceat_arguments(source):
    assert_expression_matches(source, f=reduce_segments)


@pytest.mark.parametrize("out", [(), (None, None)])
def test_reduceat_takes_one_destination(out):
    with pytest.raises(ValueError, match=r"add\.reduceat: .* exactly one entry"):
        cx.add.reduceat([1, 2, 3], [0], out=out)


def test_a_long_segment_keeps_its_digits():
    x = np.full(100_000, 0.1, np.float32)
    total = cx.add.reduceat(x, [0, 10]).tolist()[1]
    assert total == pytest.approx(math.fsum(x[10:].tolist()), rel=1e-6)
