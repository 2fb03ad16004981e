"""Under a cap on the address space, a kernel gives its answer or MemoryError."""

import sys

import pytest

from interpreter import run_python

pytestmark = [
    pytest.mark.devices("cpu"),
    pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS and /proc"),
]

# Each sets `y`. `v` has 2 MiB, `m` is a matrix of as much, and `i` permutes `v`.
PROGRAMS = {
    "fused": "y = xp.exp(v) + v[::-1]",
    "reduction": "y = (m[:, None, :8] * m[:, :8]).sum(axis=2)",
    "scan": "y = xp.cumsum(m, axis=0)",
    "sort": "y = xp.sort(v)",
    "argsort": "y = xp.argsort(m, axis=0)",
    "fft": "y = xp.fft.fft(v)",
    "fft of a prime length": "y = xp.fft.fft(v[:65537])",
    "fft2": "y = xp.fft.rfft2(m)",
    "blas": "y = m @ m[::-1]",
    "integer product": "y = i.reshape(-1, 64) @ i[:4096].reshape(64, 64)",
    "one matrix": "y = xp.linalg.solve(m + 99 * xp.eye(512), v[:512])",
    "many matrices": "y = xp.linalg.svdvals(v[:65536].reshape(-1, 32, 32))",
    "gather": "y = v[i]",
    "scatter": "y = xp.zeros(v.size); y[i] = v",
    "ufunc.at": "y = xp.zeros(v.size); xp.add.at(y, i // 2, v)",
    "write": "y = v + 1; y[::3] = 0",
}

SWEEP = """
import os, resource, signal, traceback
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # NumPy's, which would outlast no fork.
import numpy as np, cxarray as cx, cxarray.fft, cxarray.linalg, cxarray._at
from cxarray import _core

def cap(room):
    with open("/proc/self/statm") as statm:
        mapped = int(statm.read().split()[0]) * resource.getpagesize()
    hard = resource.getrlimit(resource.RLIMIT_AS)[1]
    soft = hard if room is None else mapped + room
    resource.setrlimit(resource.RLIMIT_AS, (soft, hard))

def operands(xp):
    return {"xp": xp, **{name: xp.array(x) for name, x in HOST.items()}}

def is_refused(program, room, want):
    names, small = operands(cx), cx.asarray(np.zeros(2000))
    cx.eval(total := small.sum())  # While it lives, a scalar needs no new pages.
    cap(room)
    try:
        exec(program, names)
        cx.eval(names["y"])
        refused = False
    except MemoryError as error:
        assert str(error).startswith("Unable to allocate"), error
        assert _core.pool_usage()["cached_bytes"] < 1 << 20
        refused = True
    small[1:] = small[:-1] + 1
    small[:5] = 0
    assert small.sum() == total + 1995
    cap(None)
    if refused:
        exec(program, names)
    assert np.allclose(names["y"], want)
    return refused

def sweep(program):
    exec(program, names := operands(np))
    outcomes = set()
    for mib in ROOMS:
        if (child := os.fork()) == 0:
            signal.alarm(30)
            try:
                os._exit(100 + is_refused(program, int(mib * 2**20), names["y"]))
            except BaseException:
                traceback.print_exc()
                os._exit(1)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert code in (100, 101), f"it ended with {code}, given {mib} MiB"
        outcomes.add(code)
    assert outcomes == {100, 101}

rng = np.random.default_rng(0)
HOST = {"v": rng.random(2**18), "m": rng.random((512, 512))}
HOST["i"] = rng.permutation(2**18)
# Past each lies another allocation: results, scratch, stacks, BLAS and its buffers.
ROOMS = [0.5, 3, 5, 7, 11, 20, 36, 60, 90, 110, 200, 350, 700]
cx.set_options(threads=3)
"""


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_kernel_answers_or_raises_and_work_goes_on(name):
    run_python(SWEEP, f"sweep({PROGRAMS[name]!r})")


def test_writes_that_were_refused_all_land_once_there_is_room():
    run_python(
        SWEEP,
        """
def program(xp, between):
    a, b = xp.array(HOST["v"]), xp.array(HOST["v"][::-1])
    c = a + 1
    from_a, from_b = 2 * a[:9000], 3 * b[:9000]
    between(0)
    c[5] = 1
    a[1:] = a[:-1] + b[1:]  # It needs a temporary, and reads what is written next.
    b[:9000] = from_a
    del from_a
    between(None)
    a[:9000] += from_b
    b[-1] = c[5]
    return a, b, c

cx.eval(cx.ones(9000) * 2, cx.ones(100).sum())
for got, want in zip(program(cx, cap), program(np, bool), strict=True):
    assert (np.array(got) == want).all()
""",
    )


def test_scratch_takes_the_room_of_cached_buffers():
    run_python(
        SWEEP,
        """
x = cx.asarray(HOST["v"][:200_003])
held = np.asarray(cx.empty(4 << 20, cx.uint8))
np.asarray(cx.empty(200 << 20, cx.uint8))
del held
cap(0)
assert np.isfinite(cx.fft.fft(x)[0].item())
""",
    )
