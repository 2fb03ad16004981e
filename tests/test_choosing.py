"""select, choose, piecewise, writes under masks, and packing bits."""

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

CASES = lines("""
    xp.select([m > 1, m > 0], [m, t], -1), xp.select([True], [1]), xp.select(m > 0, m)
    xp.select([z.real > 0], [z], 2.5), xp.select([t > 0], [1], t)
    xp.select([e > 0], [e]),
    xp.select([i > 1, False], [i > 2, True], False),
    xp.select([[True, False]], [[1, 2]], s),
    xp.select([], [])
    xp.select([v > 0], [v, v])
    xp.select([i], [i])
    xp.select([v > 0], [i])
    xp.choose(i[:4], z), xp.choose(i, [1, 2.5, i, s]), xp.choose(1, [3, 4]), i.choose(v)
    xp.choose(t > 0, (z[0], 2.5)), xp.choose(i[:, None] % 3, m), xp.choose(i * 0, [s])
    xp.choose(t, m, mode="wrap"), xp.choose(t, [1, m], mode="clip")
    xp.choose(i[:0], [1]),
    xp.choose(i * 7, xp.arange(30)),
    xp.choose(i * 7, [i * k for k in range(20)] + [1, 2]),
    xp.choose(t, xp.arange(80).reshape(20, 4), mode="wrap"),
    xp.choose(i > 1, xp.arange(20)),
    o = xp.zeros(5, int); xp.choose(i, v * 9, o) is o, o
    c = xp.choose(0, [v]); c[0] = 7; v
    xp.choose(i, [1, 2, 3])
    xp.choose(i - 1, v)
    xp.choose(i > 1, [1])
    xp.choose([0.0], [1])
    xp.choose(i, [v] * 4)
    xp.choose(0, [])
    xp.choose(i, v, mode="other")
    xp.piecewise(m, [m < 0, m > 1], [lambda x: x - x.min(), 5, xp.negative])
    xp.piecewise(t, [t > 0, t > 2], [1.5, lambda x, a, b: x * a + b], 2, b=0.5)
    xp.piecewise(v, v > 0, [1]), xp.piecewise(v, v > 0, [1, 2])
    xp.piecewise(m, [m > 0], [s]),
    xp.piecewise(s, s > 0, [1, 2]), xp.piecewise(3, [False, True], [1, lambda x: -x])
    xp.piecewise(v, [v > 9], [lambda x: 1 / 0]), xp.piecewise([1, 2], [[0, 1]], [7])
    xp.piecewise(z, z > 0, [1, 2, 3, 4]), xp.piecewise(e, [e > 0], [abs])
    xp.piecewise(v, [v > 0], [1, 2, 3])
    xp.piecewise(v, [i > 0], [1])
    xp.extract(m > 0, m.T), xp.extract(i, v), xp.extract(1, s), xp.extract(e, e)
    xp.extract(m, v)
    xp.putmask(v, v > 0, v[::-1].copy()); xp.place(m, m > 0, m.max()); v, m
    xp.putmask(i, i, v)
    xp.place(i, i, v)
    xp.putmask(v, i, 1)
    xp.place([1], [1], 1)
    xp.putmask(xp.broadcast_to(v, 6), v, 1)
    xp.packbits(v)
    xp.packbits(i, bitorder="middle")
    xp.packbits(i, 1)
    xp.unpackbits(i)
    xp.unpackbits(xp.arange(256).astype("u1")), xp.packbits(xp.unpackbits(t.view("u1")))
""")


@pytest.mark.parametrize("source", CASES)
def test_expression(source):
    assert_expression_matches(source)


@pytest.mark.parametrize("name", ["putmask", "place"])
def test_writing_under_a_mask(name, machinery):
    assert_matches_for_each(
        f"xp.{name}(x.T, (x.ravel() > least) * 2, values); x",
        x=[sample(shape, "int32") for shape in [(), (0, 2), (7,), (30, 9)]],
        least=[0, 9],
        values=[7.5, [], [1, 2, 3], np.arange(400, dtype="int16").reshape(2, -1)],
    )


@pytest.mark.parametrize("dtype", ALL_DTYPES)
def test_dtypes(dtype):
    source = (
        "c = xp.select([i > 1], [x], x[::-1]), xp.choose(i, x), xp.extract(i, x); "
        "xp.putmask(x, i < 3, x[:2].copy()); xp.place(x, i > 0, x[3:].copy()); c, x"
    )
    assert_expression_matches(source, x=np.arange(5).astype(dtype))


def test_choices_fuse_and_masked_writes_do_not_wait():
    x = cx.asarray(sample(5_000, "float32"))
    with cx.profile() as cost:
        chosen = cx.select([x < 0, x < 1], [-x, x * x], 1)
        chosen = cx.choose(x > 2, [chosen, x]) + cx.choose(
            x.astype(int), [x, 1], mode="clip"
        )
        cx.putmask(chosen, x < -2, 0)
        assert cost.kernels == 0
        cx.eval(chosen)
    assert cost.kernels == 1


@pytest.mark.parametrize("bitorder", ["big", "little"])
def test_packing_bits(bitorder):
    shapes = [(), (0,), (19,), (16, 3), (2, 0), (2, 9, 2)]
    arrays = [sample(shape, "int16").clip(0) * 256 for shape in shapes]
    assert_matches_for_each(
        f"xp.packbits(x.T, axis, {bitorder!r}), xp.packbits(x > 0, axis, {bitorder!r})",
        order=True,
        x=arrays,
        axis=[None, 0, -1],
    )


@pytest.mark.parametrize("bitorder", ["big", "little"])
def test_unpacking_bits(bitorder):
    assert_matches_for_each(
        f"xp.unpackbits(x.T, axis, count, {bitorder!r})",
        order=True,
        x=[sample(shape, "uint8") * 23 for shape in [(), (5,), (2, 3)]],
        axis=[None, 0, -1],
        count=[None, 0, 5, 60, -3, -8, -60],
    )


def test_bits_beyond_an_empty_array_are_zero():
    assert cx.unpackbits(cx.zeros(0, "uint8"), count=3).tolist() == [0, 0, 0]
