"""The recording hook."""

import threading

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
        ("roll", None),
        ("join", None),
        ("cast", None),
    ]


def test_a_recorder_hears_operations_and_may_cancel_them():
    heard = []

    def listen(kind, op, operands, result):
        heard.append((kind, op, [x.tolist() for x in operands], (result + 0).tolist()))
        if op == "subtract":
            raise ZeroDivisionError

    x, recorder = cx.asarray([1.0, 2.0]), _core.Recorder(listen)
    recorder.start()
    try:
        x * 3
        with pytest.raises(ZeroDivisionError):
            x -= 1
    finally:
        recorder.stop()
    x + 1
    assert heard == [
        ("map", "multiply", [[1, 2], 3], [3, 6]),
        ("map", "subtract", [[1, 2], 1], [0, 1]),
    ]
    assert x.tolist() == [1, 2]


def test_a_recorder_stops_only_where_it_started():
    refusals = []

    def try_to_stop(*_):
        try:
            recorder.stop()
        except RuntimeError as error:
            refusals.append(error)

    x, recorder = cx.asarray([1.0]), _core.Recorder(try_to_stop)
    recorder.start()
    x + x
    thread = threading.Thread(target=try_to_stop)
    thread.start()
    thread.join()
    recorder.stop()
    assert len(refusals) == 2
