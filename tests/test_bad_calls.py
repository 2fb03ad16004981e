"""No public name crashes, hangs, leaks an internal error or answers wrongly.

A fixed sample of the wrong calls runs. BAD_CALLS=1 makes every one, BAD_CALLS=10 one in
ten, and BAD_CALLS_SEED picks other samples.
"""

import os
import subprocess
import sys

import pytest

import bad_calls
import cxarray as cx
from public_calls import evaluate, public_names

pytestmark = [
    pytest.mark.devices("cpu"),
    pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS and /proc"),
]


def report(folder, share, seed, pattern="", prelude=""):
    """Give a line for each fault, and the number of calls."""
    code = f"{prelude}\nimport bad_calls; bad_calls.main({share}, {seed}, {pattern!r})"
    paths = [os.path.dirname(bad_calls.__file__), os.environ.get("PYTHONPATH", "")]
    done = subprocess.run(
        [sys.executable, "-c", code],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        cwd=folder,
        env={
            **os.environ,
            "OPENBLAS_NUM_THREADS": "1",
            "PYTHONPATH": os.pathsep.join(paths),
        },
    )
    assert done.returncode == 0, done.stderr
    *faults, total = done.stdout.splitlines()
    return faults, int(total.split()[0])


@pytest.mark.parametrize("planned", [False, True], ids=["at once", "planned"])
def test_wrong_calls_raise_or_answer_as_numpy_does(planned, tmp_path):
    seed = 2 * int(os.environ.get("BAD_CALLS_SEED", 0)) + planned
    faults, calls = report(tmp_path, int(os.environ.get("BAD_CALLS", 56)), seed)
    assert not faults, "\n".join(faults)
    assert calls > 1000


@pytest.mark.parametrize(
    ("source", "error", "message"),
    [
        ("xp.random.default_rng(loop)", ValueError, "contains itself"),
        ("rng.normal(loop)", ValueError, "contains itself"),
        ("xp.grad(xp.sum)(loop)", ValueError, "contains itself"),
        ("xp.pad(m, loop)", ValueError, "contains itself"),
        ("xp.shares_memory(m, loop)", ValueError, "contains itself"),
        ("xp.arange(loop)", TypeError, "arange.*list"),
        ("rng.random(xp.broadcast_to(1, 2**59))", ValueError, "at most 64"),
        ("xp.indices(range(2**62))", ValueError, "at most 64"),
        ("xp.fft.fftn(m, axes=xp.broadcast_to(1, 2**59))", ValueError, "at most 64"),
        ("xp.ravel_multi_index(xp.broadcast_to(1, 2**59), 3)", ValueError, "needs 1"),
        ("xp.broadcast_to(1, 2**59).dumps()", MemoryError, "pickle"),
        ("xp.array_split(m, 2**64)", MemoryError, "array_split"),
        ("rng.spawn(2**62)", MemoryError, "spawn"),
        ("xp.polyint(v, 2**62)", MemoryError, "polyint"),
        ("xp.poly1d(v) ** 1e300", MemoryError, "poly1d"),
        ("xp.vectorize(abs, signature=1)", TypeError, "signature must be a str"),
    ],
)
def test_what_could_never_end_is_refused_at_once(source, error, message):
    with pytest.raises(error, match=message):
        evaluate(source, cx)


def test_a_huge_axis_of_an_empty_array_costs_nothing():
    empty = cx.zeros((2**59, 0), int)
    assert cx.interp(empty, [0, 1], [0, 1]).shape == empty.shape
    assert cx.power.reduce(empty).shape == (0,)


def test_each_kind_of_fault_is_caught_and_named(tmp_path):
    prelude = """
import os, cxarray as cx

def ndim(a):
    if a is None:
        os.abort()
    while a is ...:
        abs(0)
    return {}[0] if a is float else 7 if a is True else 1 / "text"

ndim.__module__, cx.ndim = "cxarray", ndim
"""
    faults, _ = report(tmp_path, 1, 0, r"xp\.ndim$", prelude)
    assert [line.split()[:2] for line in faults] == [
        ["xp.ndim(None)", "died"],
        ["xp.ndim(...)", "hangs"],
        ["xp.ndim(float)", "leaks"],
        ["xp.ndim(True)", "gives"],
    ]


def test_every_function_is_found():
    functions, _ = public_names()
    sources = {function.source for function in functions}
    assert {f"xp.fft.{name}" for name in cx.fft.__all__} <= sources
    assert {"xp.eval", "xp.grad", "xp.add.at", "m.sum", "rng.normal"} <= sources
