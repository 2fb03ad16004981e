"""Many threads on the same arrays, and long runs in which every shape is new.

Set SOAK_SECONDS to keep the soak going for that long, and SHARING_STEPS to lengthen the
threads' work.
"""

import inspect
import os
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cxarray as cx
from interpreter import run_python

THREADS = 8
SHARING_STEPS = int(os.environ.get("SHARING_STEPS", "25"))
SOAK_SECONDS = float(os.environ.get("SOAK_SECONDS", "0"))

READS = [
    lambda xp, x: (x * x + 1).sum(0),
    lambda xp, x: abs(x.T.real).max(1),
    lambda xp, x: xp.roll(x, 3, 1)[::2] - x[1::2],
    lambda xp, x: x @ x[:4].T,
    lambda xp, x: x.cumsum(1),
    lambda xp, x: xp.sort(x.real, None),
    lambda xp, x: x.real.argmax(0),
    lambda xp, x: x[x.real > 0],
    lambda xp, x: x[xp.arange(500) % 7],
    lambda xp, x: xp.fft.fft(x, 4) + 0,
    lambda xp, x: xp.concatenate([x, -x], 1),
]


@pytest.mark.devices("cpu", "mixed")
def test_eight_threads_share_arrays(device, machinery):
    data = np.random.default_rng(0).integers(-3, 4, (2, 64, 300))
    data = data[0] + 1j * data[1]
    wanted = [read(np, data) for read in READS]
    shared = [cx.asarray(data)]
    rows, counts = cx.zeros((THREADS, 5000)), cx.zeros(100, int)

    def work(thread):
        choose = random.Random(thread).randrange
        for step in range(1, SHARING_STEPS + 1):
            which = choose(len(READS))
            assert np.array_equal(np.array(READS[which](cx, shared[0])), wanted[which])
            shared[0] = shared[0] * 1  # Left pending, for whoever reads it next.
            rows[thread] += 1
            cx.add.at(counts, cx.arange(1000) % 100, 1)
            assert float(rows[thread, choose(5000)]) == step

    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(work, range(THREADS)))
    assert (np.array(rows) == SHARING_STEPS).all()
    assert (np.array(counts) == 10 * THREADS * SHARING_STEPS).all()


def soak_step(rng):
    m, n = (int(2 ** rng.uniform(1, 8)) for _ in range(2))
    dtype = rng.choice(["f4", "f8", "c8", "c16"])
    x = cx.random.default_rng(rng.randrange(2**32)).random((m, n)).astype(dtype)
    for _ in range(rng.randrange(1, 12)):
        x = rng.choice([cx.sin, cx.negative, cx.conj, cx.tanh, cx.square])(x / 2)
    index = cx.arange(n * 3) % m
    cx.add.at(x, index, 1)
    x[rng.randrange(m) :] += x[0]
    results = [
        cx.fft.fft(x.ravel()[: rng.randrange(1, x.size + 1)]),
        cx.einsum("ij,kj->ik", x, x),
        cx.sort(x.real, 0).cumsum(1),
        cx.roll(x, rng.randrange(n), 1)[index].sum(0),
        cx.linalg.solve(cx.eye(m) + 1 / m, x),
        cx.grad(lambda y: (abs(y) ** 2).sum())(x),
    ]
    # The rest are dropped while they are pending.
    cx.eval(rng.sample(results, 4))


@pytest.mark.devices("cpu")
def test_memory_and_caches_stay_bounded_while_shapes_change():
    run_python(
        "import random, resource, sys, time",
        "import cxarray as cx",
        inspect.getsource(soak_step),
        f"""
def peak():
    size = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return size if sys.platform == "darwin" else size * 1024

rng, steps, end = random.Random(0), 0, time.monotonic() + {SOAK_SECONDS}
while steps < 1500 or time.monotonic() < end:
    soak_step(rng)
    steps += 1
    if steps == 750:
        early = peak()
    if steps % 250 == 0:
        pool = cx._core.pool_usage()
        assert pool["live_bytes"] < 40 << 20, pool  # The FFT's tables take 32 MB.
        assert pool["cached_bytes"] < 160 << 20, pool
        assert cx._core.cached_plans() <= 1024
        assert cx._core.backlog()["nodes"] == 0
assert peak() - early < 64 << 20, (early, peak())
print(steps, "steps, peak", early >> 20, "MB and then", peak() >> 20)
""",
        timeout=SOAK_SECONDS + 120,
    )
