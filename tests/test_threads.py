"""Results do not depend on threads, whether ours, Python's or those lost to a fork."""

import hashlib
import multiprocessing
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cxarray as cx
from interpreter import run_python
from oracle import assert_matches_numpy, sample

PROGRAMS = {
    "elementwise": lambda z: cx.exp(z) / (z.T + 3),
    "full sum": lambda z: (z * z).sum(),
    "row sums": lambda z: abs(z).sum(axis=1),
    "column sums": lambda z: z.sum(axis=0),
    "variance": lambda z: z.real.var(),
    "matrix product": lambda z: z @ z.T,
    "packed product": lambda z: z.real[::-1] @ z.imag,
    "batched product": lambda z: z.reshape(-1, 20, 20) @ z.reshape(-1, 20, 20),
    "matrix times vector": lambda z: z @ z[0],
    "long product": lambda z: z.reshape(2, -1) @ z.reshape(-1, 2),
    "inner product": lambda z: z.ravel() @ z.ravel(),
}

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

PRELUDE = """
import os, signal, warnings
import numpy as np, cxarray as cx

warnings.simplefilter("ignore", DeprecationWarning)  # About fork with threads.
cx.set_options(device="cpu")
a = np.random.default_rng(0).standard_normal((600, 600))

def work():
    x = cx.asarray(a)
    return np.array(cx.sin(x) @ x).tobytes()

def threads():
    return set(os.listdir("/proc/self/task"))
"""


def digest(x):
    return hashlib.sha256(np.array(x).tobytes()).hexdigest()


@pytest.mark.devices("cpu")
@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_bits_do_not_depend_on_the_thread_count(name, dtype, machinery):
    data = sample((400, 400), dtype)

    def run(threads):
        with cx.options(device="cpu", threads=threads):
            return digest(PROGRAMS[name](cx.asarray(data)))

    assert run(1) == run(2) == run(5)


def test_python_threads_compute_at_once_from_shared_arrays(device, machinery):
    size = 40 if device == "gpu" else 200
    data = sample((size, size), "complex128")
    want = {name: digest(run(2 * cx.asarray(data))) for name, run in PROGRAMS.items()}
    names = list(PROGRAMS) * 3
    shared = 2 * cx.asarray(data)

    def compute(name):
        with cx.options(threads=3):
            return digest(PROGRAMS[name](shared))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(compute, names)) == [want[name] for name in names]


def test_python_threads_read_one_pending_array(device, machinery):
    data = np.arange(200_000.0)
    with ThreadPoolExecutor(4) as pool:
        for shift in range(10):
            pending = cx.asarray(data) * 3 + shift
            for got in pool.map(np.array, [pending] * 4):
                np.testing.assert_array_equal(got, data * 3 + shift)


def test_other_threads_evaluate_what_this_one_recorded(machinery):
    def program(xp, z):
        pending = xp.exp(z) * 3
        with ThreadPoolExecutor(3) as pool:
            return list(pool.map(lambda k: xp.asarray(np.array(pending - k)), range(6)))

    assert_matches_numpy(program, sample(2000, np.complex64), ulps=8)


def test_python_threads_write_their_own_rows_of_one_array(device, machinery):
    table = cx.zeros((4, 20_000))

    def fill(row):
        for step in range(1, 31):
            table[row] += row + 1
            assert float(table[row, -1]) == step * (row + 1)

    with ThreadPoolExecutor(4) as pool, cx.profile() as cost:
        list(pool.map(fill, range(4)))
    assert cost.bytes_copied <= 121 * table.nbytes  # At worst, once for each write.
    assert (np.asarray(table).T == [30, 60, 90, 120]).all()


@pytest.mark.devices("cpu")
def test_a_forked_child_computes_the_same_bits():
    run_python(
        PRELUDE,
        """
cx.set_options(threads=3)
want = work()
for _ in range(3):
    if (child := os.fork()) == 0:
        signal.alarm(30)
        os._exit(work() != want)
    assert os.waitpid(child, 0)[1] == 0
    assert work() == want
""",
    )


def assert_succeeds_in_a_fork(work):
    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    child.join(30)
    child.kill()
    assert child.exitcode == 0


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_computes(machinery):
    x = cx.arange(300_000)
    cx.eval(x * x)  # Starts the worker threads, which a child does not inherit.

    def work():
        with cx.options(device="cpu"):
            assert (2 * x).sum() == x.size * (x.size - 1)

    assert_succeeds_in_a_fork(work)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_needs_no_change_of_device():
    host = sample(300, np.complex64)
    z = cx.asarray(host)
    cx.eval(z * z)

    def work():
        # A GPU does not survive a fork, so the child warns and uses the CPU.
        with warnings.catch_warnings(action="ignore"), cx.options(fallback="allow"):
            np.testing.assert_allclose(np.array(z * z + 1), host * host + 1, atol=1e-5)

    assert_succeeds_in_a_fork(work)


@pytest.mark.devices("cpu")
def test_a_fork_and_the_exit_may_come_while_a_thread_selects_by_a_mask():
    run_python(
        PRELUDE,
        """
import threading

cx.set_options(threads=3)
x = cx.asarray(np.tile(a, (2, 2)))
mask, started = x > 0, threading.Event()

def select():
    return np.array(x[mask]).tobytes()

def select_forever():
    while True:
        x[mask], cx.nonzero(mask)
        started.set()

want = select()
threading.Thread(target=select_forever, daemon=True).start()
for _ in range(3):
    started.clear()
    started.wait()
    if (child := os.fork()) == 0:
        signal.alarm(30)
        x[~mask] = 0
        os._exit(select() != want)
    assert os.waitpid(child, 0)[1] == 0
""",
    )


@linux_only
@pytest.mark.devices("cpu")
def test_threads_start_only_when_needed_and_blas_starts_none():
    run_python(
        PRELUDE,
        """
before = threads()
with cx.options(threads=4):
    float((cx.arange(1000.0) ** 2).sum())
with cx.options(threads=1):
    work()
assert threads() == before
with cx.options(threads=3):
    work()
assert len(threads() - before) == 2
""",
    )


@linux_only
@pytest.mark.devices("cpu")
def test_the_default_thread_count_follows_the_affinity_mask():
    run_python(
        PRELUDE,
        """
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
before = threads()
work()
assert threads() == before
""",
    )


@linux_only
@pytest.mark.devices("cpu")
def test_workers_block_signals_and_the_caller_is_left_as_it_was():
    run_python(
        PRELUDE,
        """
def blocks_interrupt(thread):
    with open(f"/proc/self/task/{thread}/status") as status:
        mask = next(line.split()[1] for line in status if line.startswith("SigBlk"))
    return bool(int(mask, 16) >> (signal.SIGINT - 1) & 1)

before, cores = threads(), os.sched_getaffinity(0)
with cx.options(threads=3):
    work()
assert [blocks_interrupt(thread) for thread in threads() - before] == [True, True]
assert not blocks_interrupt(os.getpid())
assert os.sched_getaffinity(0) == cores
""",
    )


@pytest.mark.parametrize("target", ["whole", "view", "shared"])
def test_threads_write_through_masks_of_their_own(target, machinery):
    size, threads, rounds = 3000, 3, 6
    x = cx.zeros(size + (target == "view"), int)[:size]
    loan = np.asarray(x) if target == "shared" else None
    turns = np.arange(size) % (threads * rounds)
    barrier = threading.Barrier(threads)

    def fill(first):
        for turn in range(first, threads * rounds, threads):
            mask, other = cx.zeros(size, bool), cx.zeros(size, int)
            barrier.wait(60)
            mask[1:] = turns[1:] == turn  # Both writes are left pending.
            other[1:] = 1
            x[mask] = 1

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(fill, range(threads)))
    assert np.array(x if loan is None else loan).sum() == size - 1


@pytest.mark.devices("cpu")
def test_threads_write_their_own_rows_inside_errstate():
    run_python(
        PRELUDE,
        """
import sys
from concurrent.futures import ThreadPoolExecutor

sys.setswitchinterval(1e-5)

def fill(table, row):
    mask, index = cx.asarray(np.indices(table.shape)[0] == row), cx.asarray([row])
    with cx.errstate(all="raise"):
        for _ in range(20):
            table[row] += 1
            table[mask] = table[row, 0] + 1
            table[index] = table[row] + 1
            cx.add.at(table, index, 1)
            cx.add(table, 1, out=table, where=mask)

whole, lent = cx.zeros((4, 300)), cx.zeros((4, 300))
loan = np.asarray(lent)
for table in (whole, cx.zeros((4, 301))[:, 1:], cx.zeros((4, 300))[::-1], lent):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(fill, [table] * 4, range(4)))
    assert (table == 100).all(), table[:, 0]
""",
    )


@pytest.mark.parametrize("use", ["x[9, late]", "x.sum(late)", "x.swapaxes(0, late)"])
def test_a_call_keeps_the_shape_that_it_began_with(use):
    """The same holds if it is another thread that sets the shape meanwhile."""
    x = cx.arange(20).reshape(10, 2)

    class Late:
        def __index__(self):
            x.shape = 20
            return 1

    got = eval(use, {"x": x, "late": Late()})
    want = eval(use, {"x": np.arange(20).reshape(10, 2), "late": 1})
    np.testing.assert_array_equal(np.array(got), want, strict=True)
    assert x.shape == (20,) and x[19] == 19


def test_a_function_may_set_the_shape_of_its_result():
    def double(x):
        y = 2 * x
        y.shape = 2, 3
        return y

    weights = cx.arange(6.0).reshape(2, 3)
    gradient = cx.grad(lambda x: (cx.checkpoint(double)(x) * weights).sum())(cx.ones(6))
    assert gradient.tolist() == [0, 2, 4, 6, 8, 10]


def test_a_callback_sees_the_shape_that_it_sets():
    x, shapes = cx.arange(6.0), []

    def reshape(piece):
        x.shape = (2, 3)
        assert not x.flags.f_contiguous
        shapes.append(cx.grad(lambda y: (y * y).sum())(x).shape)
        return piece

    cx.piecewise(cx.ones(2), [cx.ones(2) > 0], [reshape])
    assert shapes == [(2, 3)]
