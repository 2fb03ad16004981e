"""Each family of Metal kernels with many axes, huge sizes, interrupts and no memory."""

import sys

import numpy as np
import pytest

import cxarray as cx
import metal_sim
from cxarray import _core
from interpreter import run_python
from on_gpu import needs_gpu, needs_simulator, only_gpu
from oracle import interrupts, tuned

pytestmark = needs_gpu

# Each sets `y`. `x` holds small whole numbers, and `i` permutes it.
PROGRAMS = {
    "map": "y = x * 3 + x[::-1]",
    "write": "x[1:] += x[:-1]; y = x",
    "reduction": "y = (x[:8, None] * x).sum(0)",
    "ordered reduction": "y = xp.subtract.reduce(x)",
    "scan": "y = xp.cumsum(x)",
    "sort": "y = xp.sort(x)",
    "fft": "y = xp.fft.fft(x[:4099])",
    "matmul": "m = x.reshape(16, -1); y = m @ m.T",
    "det": "y = xp.linalg.det(x[:2048].reshape(-1, 2, 2))",
    "assignment": "y = x * 0; y[i] = x",
    "ufunc.at": "xp.add.at(x, i // 2, 1); y = x",
}


def operands(xp, size=2**14):
    i = np.arange(size) * 7919 % size
    return {"xp": xp, "x": xp.array((i % 5).astype("float32")), "i": xp.array(i)}


def run(xp, program):
    exec(program, names := operands(xp))
    return names


def assert_same(got, want):
    for name in ("x", "y"):
        np.testing.assert_allclose(got[name], want[name], rtol=1e-5, atol=0.01)


def ones(shape, dtype="float32"):
    return cx.broadcast_to(cx.asarray(np.ones(1, dtype)), shape)


# Axes and sizes


@pytest.mark.parametrize(
    "expression",
    [
        "x + xp.roll(x, (1,) * 10, tuple(range(10))).swapaxes(0, 9)",
        "x.sum(tuple(range(0, 64, 2)))",
        "xp.cumsum(x[::-1], 3)",
        "xp.fft.fftn(x, axes=(0, 3, 9))",
        "x.T @ x.T",
        "xp.linalg.det(x.T)",
        "x[(i[:2] % 2,) * 10 + (i[:2] * 0,) * 40]",
    ],
)
def test_64_axes(expression):
    def compute(xp):
        names = operands(xp, 2**10)
        names["x"] = names["x"].reshape((2,) * 10 + (1,) * 54)
        return np.asarray(eval(expression, names))

    with only_gpu():
        got = compute(cx)
    assert np.allclose(got.ravel(), compute(np).ravel(), atol=1e-3)


def test_an_operation_whose_strides_overflow_the_constants_is_refused():
    with cx.options(device="gpu"):
        a, b, c = (
            cx.broadcast_to(cx.asarray(np.ones((2,) + (1,) * axes, "int8")), (2,) * 44)
            for axes in range(3)
        )
        with pytest.raises(RuntimeError, match="fewer axes"):
            cx.eval(cx.where(a > 0, b, c).sum())


@pytest.mark.parametrize(
    "expression",
    [
        "ones(2**60) + 1",
        "ones(2**60).sum()",
        "ones((2**59, 2)).sum(0)",
        "ones(2**60).cumsum()",
        "cx.sort(ones(2**60))",
        "cx.lexsort(ones(2**59))",
        "cx.fft.fft(ones(2**53 + 1))",
        "cx.fft.fftn(ones((2,) * 50))",
        "ones((2**29, 9)) @ ones((9, 2**30))",
        "cx.linalg.det(ones((2**55, 3, 3)))",
    ],
)
def test_what_no_memory_could_hold_is_refused_at_once(expression):
    with cx.options(device="gpu"), pytest.raises(MemoryError):
        cx.eval(eval(expression))


# Interrupts


@pytest.mark.parametrize("program", PROGRAMS.values(), ids=list(PROGRAMS))
def test_an_interrupted_kernel_keeps_its_operands_and_resumes(program):
    want = run(np, program)
    want["x"][5:] = 7
    with tuned(gpu_batch_work=2**12), cx.options(device="gpu", fallback="error"):
        cx.eval(run(cx, program)["y"])  # Compiling would take the interrupt.

        def is_interrupted():
            got = run(cx, program)
            once = iter([got["y"]])
            with interrupts() as persist:
                count = persist(lambda: cx.eval(list(once)))
            got["x"].to_device("cpu")[5:] = 7
            with interrupts() as persist:
                persist(lambda: cx.eval(got["x"], got["y"]))
            assert_same(got, want)
            return count > 0

        # The quickest kernels can end before the timer fires.
        assert any(is_interrupted() for _ in range(100))


CTRL_C = """
import os, signal, sys, threading, time
sys.path.insert(0, {tests!r})
import numpy as np, cxarray as cx, metal_sim

signal.signal(signal.SIGINT, signal.default_int_handler)
cx.set_options(device="gpu")
cx._core.set_tuning(gpu_batch_work={batch_work})
host = np.arange(2**14, dtype=np.float32) % 5
x = cx.asarray(host)
cx.eval((x[:8, None] * x).sum(0))

def press_at_a_wait(waits):
    while metal_sim.counts().waits == waits:
        time.sleep(1e-4)
    os.kill(os.getpid(), signal.SIGINT)

def interrupt(y):
    waits = metal_sim.counts().waits
    try:
        threading.Thread(target=press_at_a_wait, args=[waits]).start()
        cx.eval(y)
        time.sleep(30)  # A busy machine may run the thread late.
        raise AssertionError
    except KeyboardInterrupt:
        assert (np.array(x) == host).all()
"""


def run_with_ctrl_c(batch_work, code):
    tests = str(metal_sim.build.ROOT.parent)
    run_python(CTRL_C.format(tests=tests, batch_work=batch_work), code, gpu=True)


@needs_simulator
def test_ctrl_c_stops_a_kernel_that_would_take_hours():
    run_with_ctrl_c(
        2**16,
        "interrupt(cx.subtract.reduce(cx.broadcast_to(x, (2**40, x.size))))\n"
        "assert (np.array(x * 3 + x[::-1]) == host * 3 + host[::-1]).all()",
    )


@needs_simulator
def test_ctrl_c_in_the_wait_for_a_result_loses_nothing():
    run_with_ctrl_c(
        2**30,
        "interrupt(y := (x[:64, None] * x).sum(0))\n"
        "before = metal_sim.counts()\n"
        "assert (np.array(y) == host[:64].sum() * host).all()\n"
        "assert (metal_sim.counts() - before).dispatches == 0",
    )


# Memory


@needs_simulator
@pytest.mark.parametrize("name", ["map", "write", "scan", "sort", "fft", "assignment"])
def test_work_goes_on_after_metal_has_run_out_of_memory(name):
    with cx.options(device="gpu"):
        got = operands(cx)
        _core.release_pool()
        with metal_sim.inject(failed_allocation=True):
            exec(PROGRAMS[name], got)
            with pytest.raises(MemoryError, match="out of memory"):
                cx.eval(got["y"])
            assert cx.arange(5000, device="cpu").sum() == 12_497_500
        assert_same(got, run(np, PROGRAMS[name]))


@needs_simulator
def test_the_pool_makes_room_before_metal_is_asked_again():
    with only_gpu():
        _core.release_pool()
        cx.eval(ones(2**18) + 1)
        assert _core.pool_usage()["cached_bytes"] > 2**20
        with metal_sim.inject(failed_allocation=1):
            assert np.asarray(ones(2**16) + 1)[-1] == 2
        assert _core.pool_usage()["cached_bytes"] < 2**20


@needs_simulator
@pytest.mark.parametrize(
    "expression",
    [
        "(x[:64, None] * x).sum(0)",
        "xp.cumsum(x.astype('int32'), dtype='int32')",
        "xp.sort(x)",
        "xp.fft.fft(x[:30011])",
        "xp.linear_recurrence(x[::-1] * 0, x)",
        "x[:4096].reshape(64, 64) @ x.reshape(64, -1)",
    ],
)
def test_auto_uses_the_cpu_if_only_the_scratch_is_too_large_for_metal(expression):
    size = 2**16
    with cx.options(device="cpu"):
        want = np.asarray(eval(expression, operands(cx, size)))
    with (
        tuned(gpu_work=0, gpu_thread_elements=2, gpu_batch_work=2**10),
        metal_sim.inject(max_buffer_length=6 * size),
        cx.profile() as cost,
    ):
        _core.release_pool()
        got = np.asarray(eval(expression, operands(cx, size)))
    assert cost.fallbacks == 1
    np.testing.assert_allclose(got, want, rtol=1e-5, atol=0.05)


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS and /proc")
def test_under_a_cap_a_kernel_raises_and_work_goes_on():
    run_python(
        """
import resource, numpy as np, cxarray as cx, cxarray.fft
from cxarray import _core

def cap(room):
    with open("/proc/self/statm") as statm:
        mapped = int(statm.read().split()[0]) * resource.getpagesize()
    hard = resource.getrlimit(resource.RLIMIT_AS)[1]
    resource.setrlimit(resource.RLIMIT_AS, (mapped + room if room else hard, hard))

cx.set_options(device="gpu")
host = np.arange(2**16, dtype=np.float32) * 7919 % 5
x = cx.asarray(host)
for compute in (np.sort, np.fft.fft):
    cx.eval(compute(x))  # The simulator could not compile under the cap.
    # There is no room for the result, or there is none for the scratch beside it.
    for room in (host.nbytes // 2, compute(host).nbytes * 3 // 2):
        y = compute(x)
        _core.release_pool()
        cap(room)
        try:
            cx.eval(y)
            raise AssertionError
        except MemoryError as error:
            assert str(error).startswith("Unable to allocate"), error
        cap(None)
        assert np.allclose(np.array(y), compute(host), atol=0.1)
""",
        gpu=True,
    )
