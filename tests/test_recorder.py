"""The recording hook."""

import numpy as np
import pytest

import cxarray as cx
from cxarray import _core
from oracle import sample


@pytest.mark.usefixtures("machinery")
@pytest.mark.parametrize("dtype", ["float16", "float64", "complex128"])
@pytest.mark.parametrize("size", [3, 40])
def test_the_recorder_hears_each_op_once(dtype, size):
    a = cx.asarray(sample((size, size), dtype))
    three = cx.asarray(3, dtype)
    heard = []
    recorder = _core.Recorder(lambda kind, op, *_: heard.append((kind, op)))
    recorder.start()
    try:
        b = cx.exp(a.T[::-1]) ** three
        again = cx.exp(a.T[::-1])
        b[0] = (b @ again).sum(0)
        cx.eval(cx.concatenate([_core.roll(b, (1, 0)), a]).astype(np.complex64))
    finally:
        recorder.stop()
    assert heard == [
        ("map", "exp"),
        ("map", "power"),
        ("map", "exp"),
        ("matmul", None),
        ("reduce", "add"),
        ("update", None),
        ("roll", None),
        ("join", None),
        ("cast", None),
    ]
