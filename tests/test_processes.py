"""Worker processes, and the interpreter's exit, after every part has been in use."""

import pytest

from interpreter import run_python
from on_gpu import HAS_GPU

pytestmark = pytest.mark.devices("cpu")

PRELUDE = f"""
import threading, warnings, numpy as np, cxarray as cx

warnings.filterwarnings("ignore", ".*fork")
DEVICE = {"gpu" if HAS_GPU else "cpu"!r}
HOST = np.random.default_rng(0).random((520, 520))
cx.set_options(device="cpu", threads=3)

STEPS = [
    lambda x: cx.sin(x).sum(),
    lambda x: x @ x,
    lambda x: cx.linalg.solve(x + 99 * cx.eye(520), x[0]),
    lambda x: cx.fft.fft2(x),
    lambda x: cx.sort(x, axis=None),
    lambda x: cx.bincount((x.ravel() * 9).astype(int)),
    lambda x: cx.random.default_rng(0).normal(x),
]

def forever(*steps):
    started = threading.Barrier(len(steps) + 1)
    def work(step):
        step()
        started.wait()
        while True:
            step()
    for step in steps:
        threading.Thread(target=work, args=[step], daemon=True).start()
    started.wait()

def queued_on_the_gpu():
    x = cx.zeros(5000, np.int32, device=DEVICE)
    for i in range(3):
        x[1:] += 1
    return x
"""

WORKERS = """
import concurrent.futures, multiprocessing, sys

def task(x):
    return [step(x) for step in STEPS], queued_on_the_gpu()

if __name__ == "__main__":
    context = multiprocessing.get_context(sys.argv[1])
    want, _ = task(cx.asarray(HOST))
    cx.eval(want)
    forever(lambda: cx.eval(STEPS[1](cx.asarray(HOST))))
    queued, pending = queued_on_the_gpu(), cx.asarray(HOST) * 1
    with context.Pool(1) as pool:
        results = pool.map(task, [pending])
    with concurrent.futures.ProcessPoolExecutor(1, context) as pool:
        results += pool.map(task, [pending])
    for got, counts in results:
        assert all(isinstance(each, cx.ndarray) for each in got)
        assert all(map(cx.allclose, got, want))
        assert counts.tolist() == queued.tolist() == [0] + [3] * 4999
"""


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_pools_of_workers_take_and_give_arrays(method, tmp_path):
    (tmp_path / "script.py").write_text(PRELUDE + WORKERS)
    run_python(
        "import os, sys",
        f"os.execv(sys.executable, [sys.executable, 'script.py', {method!r}])",
        cwd=tmp_path,
        gpu=True,
    )


ENDINGS = {
    "pending": "kept = [step(cx.asarray(HOST) + 1) for step in STEPS]; kept[1][0] = 1",
    "interrupted": """
import signal
signal.signal(signal.SIGALRM, lambda *_: exit())
x = cx.asarray(np.ones(4_000_000))
signal.setitimer(signal.ITIMER_REAL, 0.02)
cx.eval(total := cx.sin(x[:, None] * x).sum())
""",
    "read at exit": """
import atexit
x, y = queued_on_the_gpu(), cx.asarray(HOST) + 1
atexit.register(lambda: (x.tolist(), cx.eval(y @ y)))
class Reader:
    def __del__(self, z=y * 2, float=float):
        assert float(z.sum()) > 0
reader = Reader()
""",
    "daemon threads": """
forever(*(lambda step=step: cx.eval(step(cx.asarray(HOST))) for step in STEPS))
""",
    "daemon in lapack": "forever(lambda: STEPS[2](cx.asarray(HOST)))",
    "daemon on the gpu": "forever(lambda: queued_on_the_gpu().tolist())",
}


@pytest.mark.parametrize("name", ENDINGS)
def test_the_interpreter_exits_quietly(name):
    run_python(PRELUDE, ENDINGS[name], gpu=True)
