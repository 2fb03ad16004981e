"""How linear algebra runs: its kernels, memory, threads and guards."""

import contextlib
import itertools
import sys

import numpy as np
import pytest

import cxarray as cx
from cxarray import _core
from interpreter import run_python
from linalg_cases import (
    assert_close,
    fallbacks_allowed,  # noqa: F401
    hermitian,
    invertible,
    positive,
)
from oracle import on_cpu, sample, tuned

ROUTINES = [
    *("solve", "inv", "det", "slogdet", "cholesky", "lu_factor", "lu_solve", "qr"),
    *("solve_triangular", "householder", "eigh", "eig", "svd", "lstsq", "schur"),
    "reorder_schur",
]


@pytest.mark.devices("gpu")
@pytest.mark.unsampled
def test_lapack_is_a_counted_fallback():
    a = cx.asarray(hermitian((3, 3), "f4"))
    with cx.profile() as cost:
        values = cx.linalg.eigvalsh(a)
    assert cost.fallbacks == cost.cpu_kernels == 1
    assert_close(values, np.linalg.eigvalsh(np.array(a)))
    with cx.options(fallback="error"), pytest.raises(RuntimeError, match="svd"):
        cx.linalg.svd(a)


@pytest.mark.devices("gpu")
def test_small_exponentials_stay_on_the_gpu():
    with cx.options(fallback="error"):
        rotation = cx.linalg.expm(np.array([[0, -3.0], [3, 0]]))
        assert_close(rotation[:, 0], np.array([np.cos(3), np.sin(3)]))


@on_cpu
@pytest.mark.parametrize(
    "name", ["inv", "det", "eigvalsh", "svdvals", "pinv", "expm", "cond"]
)
@pytest.mark.parametrize("size", [0, 3])
def test_results_keep_the_operands_device(name, size):
    a = cx.eye(size or 1, device="cpu")[: size or None] * cx.ones((size, 1, 1))
    assert getattr(cx.linalg, name)(a).device == "cpu"


@on_cpu
def test_det_is_lazy_and_reads_its_operand_as_it_was():
    host = invertible((50, 6, 6))
    a = cx.asarray(host)
    with cx.profile() as cost:
        results = cx.linalg.det(a), cx.linalg.slogdet(a).logabsdet
    assert cost.kernels == 0
    a[3] = 0
    assert_close(results[0], np.linalg.det(host))
    assert_close(results[1], np.linalg.slogdet(host).logabsdet)


@pytest.mark.parametrize("name", ["inv", "qr", "eigh", "eig", "svd", "lu_factor"])
@pytest.mark.parametrize("shared", [False, True])
def test_results_alias_nothing(name, shared, machinery):
    def results():
        result = getattr(cx.linalg, name)(a)
        return list(result) if isinstance(result, tuple) else [result]

    a = cx.asarray(positive((2, 9, 9)))
    arrays = [a, *results(), *results()]
    want = [np.array(x) for x in arrays]
    for i, x in reversed(list(enumerate(arrays))):
        assert x.base is None and x.flags.c_contiguous
        (np.asarray(x) if shared else x)[1:] = want[i][1:] = i
        for got, expected in zip(arrays, want, strict=True):
            np.testing.assert_array_equal(np.array(got), expected)
        if i == 1:
            np.testing.assert_array_equal(results()[0][0], want[1][0])
            assert (results()[0][1] != 1).any()


@on_cpu
@pytest.mark.parametrize(
    "name, index", [("eigh", 0), ("eig", 0), ("svd", 1), ("qr", 1)]
)
def test_a_small_result_does_not_keep_the_large_ones(name, index):
    a = cx.asarray(sample((4000, 4) if name == "qr" else (100, 100)))
    before = _core.pool_usage()["live_bytes"]
    kept = getattr(cx.linalg, name)(a)[index]
    assert _core.pool_usage()["live_bytes"] - before <= 2 * kept.nbytes + 4096


@on_cpu
def test_an_inverse_is_not_copied():
    a = cx.asarray(invertible((1000, 4, 4)))
    with cx.profile() as cost:
        np.asarray(cx.linalg.inv(a))
    assert cost.bytes_allocated < 1.2 * a.nbytes


@on_cpu
@pytest.mark.parametrize("n", [3, 14])
def test_threads_and_chunks_change_no_bit(n):
    def results():
        a = cx.asarray(positive((7, 30, n, n), "c16"))[:, ::2]
        names = ("inv", "det", "cholesky", "eigvals", "eigvalsh", "pinv")
        return [getattr(cx.linalg, name)(a).tobytes() for name in names]

    with cx.options(threads=1):
        want = results()
    with cx.options(threads=4), tuned(chunk_work=200, slice_microseconds=0):
        assert results() == want


@on_cpu
def test_ctrl_c_stops_a_long_batch():
    run_python(
        """
import os, signal, threading
import numpy as np, cxarray as cx
signal.signal(signal.SIGINT, signal.default_int_handler)
rows = np.random.default_rng(0).random(1_000_000)
windows = cx._core.strided_view(cx.asarray(rows), (900_000, 300, 300), (8, 2400, 8))
threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    cx.eval(cx.linalg.det(windows))
except KeyboardInterrupt:
    assert cx.linalg.det([[2.0]]) == 2
else:
    raise AssertionError("it was not interrupted")
"""
    )


@on_cpu
@pytest.mark.skipif(sys.platform != "linux", reason="Accelerate has its own threads")
def test_one_large_matrix_takes_threads_and_survives_a_fork():
    run_python(
        """
import os, threading, warnings
os.environ["OPENBLAS_NUM_THREADS"] = "1"
import numpy as np, cxarray as cx
warnings.simplefilter("ignore", DeprecationWarning)
a = np.random.default_rng(0).random((520, 520)) + 30 * np.eye(520)
want = np.linalg.solve(a, a[0])

def check(threads):
    with cx.options(threads=threads):
        assert abs(np.array(cx.linalg.solve(a, a[0])) - want).max() < 1e-12
    return len(os.listdir("/proc/self/task"))

assert check(1) == 1
assert check(2) > 1
worker = threading.Thread(target=lambda: [check(2) for _ in range(6)])
worker.start()
for _ in range(3):
    if (child := os.fork()) == 0:
        check(2)
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
worker.join()
"""
    )


@on_cpu
@pytest.mark.parametrize("routine", ROUTINES)
def test_no_operand_crashes_a_routine(routine, capfd):
    rng = np.random.default_rng(0)
    shapes = [(), (3,), (3, 3), (3, 1), (1, 3), (2, 3, 3), (4, 3, 1), (0, 3), (3, 0)]
    hard = [0, 1, -2, 7, 1e308, 1e-320, np.inf, np.nan]
    ran = 0

    def attempt(operands, options):
        nonlocal ran
        with contextlib.suppress(TypeError, ValueError), np.errstate(all="ignore"):
            arrays = [
                cx.asarray(rng.choice(hard[: rng.integers(1, 9)], shape).astype(dtype))
                for shape, dtype in operands
            ]
            _core.eval(*_core.linalg(routine, arrays, options))
            ran += 1

    for _ in range(150):
        chosen = rng.integers(len(shapes), size=rng.integers(5))
        dtypes = rng.choice(["f8", "f8", "f8", "c8", "f2", "i4", "?"], len(chosen))
        operands = zip([shapes[i] for i in chosen], dtypes, strict=True)
        attempt(operands, rng.choice([0, 0, 1, 3, 255, 256, -1]))
    for dtype, third, count, options in itertools.product(
        ["f8", "c16"], ["i4", "f8"], [1, 2, 3], [0, 1, 2, 3, 12, 16]
    ):
        operands = [((9, 5, 5), dtype), ((5, 5), dtype), ((9, 5, 1), third)]
        attempt(operands[:count], options)
    assert ran
    assert capfd.readouterr() == ("", "")


@on_cpu
def test_operands_must_be_arrays():
    for operands in (None, 3, "ab", [np.eye(2)], [None], cx.ones((1, 2, 2))):
        with pytest.raises(TypeError, match="inv"):
            _core.linalg("inv", operands)
    with pytest.raises(ValueError, match="no routine"):
        _core.linalg("sqrtm", [cx.eye(2)])


@on_cpu
def test_sizes_that_lapack_cannot_count_are_refused():
    def ones(*shape):
        return cx.broadcast_to(1.0, shape)

    for call in [
        lambda: cx.linalg.det(ones(46341, 46341)),
        lambda: cx.linalg.eigh(ones(32768, 32768)),
        lambda: cx.linalg.svd(ones(1, 46341)),
        lambda: cx.linalg.qr(ones(46341, 1), "complete"),
        lambda: cx.linalg.svdvals(ones(2**32 + 2, 1)),
        lambda: cx.linalg.solve(ones(1, 1), ones(1, 2**31)),
        lambda: cx.linalg.lstsq(ones(1, 1), ones(1, 2**25)),
    ]:
        with pytest.raises(ValueError, match="too large for LAPACK"):
            call()
    with pytest.raises(ValueError, match="too big"):
        cx.linalg.solve(ones(2**40, 1, 2, 2), ones(2**40, 2, 2))
    with pytest.raises(MemoryError):
        cx.linalg.inv(ones(2**45, 2, 2))
