"""Results have NumPy's memory order, which decides what a later reshape aliases."""

import itertools

import numpy as np
import pytest

import cxarray as cx

pytestmark = [pytest.mark.devices("cpu"), pytest.mark.usefixtures("machinery")]


def layouts(broadcasts):
    """Give a shape, an order of its axes, and which of them are broadcast."""
    for shape in [(3, 4), (3, 4, 5), (3, 1, 5), (1, 4, 5)]:
        orders = itertools.permutations(range(len(shape)))
        choices = itertools.product([False, broadcasts], repeat=len(shape))
        for order, repeated in itertools.product(orders, set(choices)):
            yield shape, order, repeated


def laid_out(xp, dtype, shape, order, repeated):
    stored = [1 if repeated[axis] else shape[axis] for axis in order]
    base = xp.array(np.arange(1, 1 + np.prod(stored), dtype=dtype).reshape(stored))
    return xp.broadcast_to(base.transpose(np.argsort(order).tolist()), shape)


def slowest_first(x):
    long_axes = [axis for axis in range(x.ndim) if x.shape[axis] > 1]
    return sorted(long_axes, key=lambda axis: -abs(x.strides[axis]))


def assert_numpys_order(call, layout):
    got, want = (
        eval(
            call,
            {
                "xp": xp,
                "x": laid_out(xp, "f8", *layout),
                "i": laid_out(xp, "i4", *layout),
                "c": xp.ones(layout[0]),
            },
        )
        for xp in (cx, np)
    )
    assert slowest_first(got) == slowest_first(want), layout
    np.testing.assert_allclose(np.array(got), want, atol=1e-9, strict=True)


@pytest.mark.parametrize(
    "call",
    [
        "x + i",
        "i * c",
        "x ** 2",
        "xp.where(x > 2, x, i)",
        "x.astype('f4')",
        "x.min(axis=())",
        "x.min(1)",
        "x.max(0, keepdims=True)",
        "x.max((), initial=0)",
        "i.sum(0)",
        "x.sum(0, where=c > 2)",
        "xp.subtract.reduce(x, ())",
        "xp.subtract.reduce(x, 1)",
        "xp.subtract.reduce(x, 0, initial=1)",
        "x.cumsum(0)",
        "i.cumsum(-1)",
        "xp.maximum.accumulate(x, 1)",
        "xp.concatenate([i, x])",
        "xp.concatenate([i, c], -1)",
        "xp.concatenate([i, i], dtype='f8')",
        "xp.stack([i, x], 1)",
        "xp.roll(x, 1, 0)",
    ],
)
def test_any_layout_gives_numpys_order(call):
    for layout in layouts(broadcasts=True):
        assert_numpys_order(call, layout)


@pytest.mark.parametrize("call", ["xp.fft.fft(x, 8)", "xp.fft.rfft(x, 8, 0)"])
def test_a_padded_transform_keeps_the_order(call):
    for layout in layouts(broadcasts=False):
        if 1 not in layout[0]:
            assert_numpys_order(call, layout)
