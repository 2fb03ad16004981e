"""Kernels that fail, run out of memory or are interrupted."""

import collections
import itertools
import pickle

import numpy as np
import pytest

import cxarray as cx
from cxarray import _core
from interpreter import run_python
from oracle import epsilon, interrupt, interrupts, is_double_single, sample, signalled


def fail_next_kernel():
    _core.set_tuning(failing_kernels=1)


@pytest.fixture(autouse=True)
def restore_tuning():
    before = _core.get_tuning()
    yield
    _core.set_tuning(**before)


@pytest.fixture(autouse=True)
def two_threads():
    """On many cores, a kernel could end before the timer that should interrupt it."""
    with cx.options(threads=2):
        yield


def test_a_failure_raises_at_each_read_and_passes_to_dependants(device):
    host = sample(1000)
    x = cx.asarray(host)
    total = (x * 2).sum()
    before, unrelated = total + x, x + 1
    fail_next_kernel()
    for read in (total.item, total.item, before.tolist, lambda: (total * 3).item()):
        with pytest.raises(RuntimeError, match="the kernel failed"):
            read()
    np.testing.assert_array_equal(np.array(unrelated), host + 1)


def test_a_failed_array_stays_failed_until_it_is_all_overwritten(device):
    y = cx.asarray(sample(1000)) * 2
    view = y[::2]
    fail_next_kernel()
    with pytest.raises(RuntimeError):
        cx.eval(y)
    y[:10] = 1
    with pytest.raises(RuntimeError):
        np.asarray(view)
    y[:] = 3
    assert view.tolist() == [3] * 500


def test_a_failure_in_a_flush_waits_for_a_read(device):
    y = cx.asarray(sample(1000))
    fail_next_kernel()
    for _ in range(3000):
        y = y + 1
    with pytest.raises(RuntimeError, match="the kernel failed"):
        y.tolist()


def test_a_late_error_names_the_line_that_recorded_the_operation(device):
    a = cx.asarray(sample((64, 64)))
    product = a @ a
    fail_next_kernel()
    line = r"recorded at test_failure\.py:\d+ and ran"
    with pytest.raises(RuntimeError, match=line):
        cx.eval(product)


@pytest.mark.devices("cpu")
def test_a_line_may_be_in_a_module_whose_name_is_not_unicode():
    run_python(
        "import cxarray as cx",
        "__name__ = '\\udc80'",
        "a = cx.ones((99, 99))",
        "assert (a @ a).sum() == 99**3",
    )


def test_a_result_too_large_to_store_can_still_be_used(device):
    x = cx.asarray(np.ones(1 << 22))
    outer = x[:, None] * (x + 1)
    with pytest.raises(MemoryError):
        cx.eval(outer)
    assert outer[5, :1000].sum() == 2000


def rows_for(device):
    """Give enough rows of 1000 for a `slow` kernel to outlast a few interrupts."""
    _core.set_tuning(slice_microseconds=200, gpu_batch_work=2**22)
    return 40 if device == "gpu" else 1000


def assert_rounded_alike(got, want):
    allowed = 16 * epsilon(float) if is_double_single(float) else 0
    np.testing.assert_allclose(np.array(got), want, 0, allowed)


def slow(xp, x):
    for _ in range(30):
        x = xp.sqrt(x + 1)
    return x


@pytest.mark.parametrize(
    "statement",
    ["x = slow(xp, x)", "x[1:] = slow(xp, x[1:])", "x = slow(xp, x).max(axis=0)"],
)
def test_an_interrupted_kernel_resumes_and_applies_nothing_twice(statement, device):
    host = abs(sample((rows_for(device), 1000)))
    want = {"xp": np, "slow": lambda xp, x: slow(xp, x) + x, "x": host.copy()}
    got = {**want, "xp": cx, "x": cx.asarray(host)}
    exec(statement, want)
    exec(statement, got)
    with interrupts() as persist, cx.profile() as cost:
        assert persist(lambda: cx.eval(got["x"])) > 1
    assert cost.kernels == 1
    assert cost.bytes_allocated < host.nbytes  # It ran in place.
    assert_rounded_alike(got["x"], want["x"])


@pytest.mark.devices("cpu")
@pytest.mark.parametrize(
    "expression",
    [
        *("cx.cumsum(x)", "cx.linear_recurrence(x / 9, x)", "cx.sort(x)", "x[index]"),
        *("cx.argsort(x)", "cx.fft.fft(x)", "m @ m", "cx.bincount(index, x, x.size)"),
        "cx.linalg.det(x.reshape(-1, 20, 20))",
    ],
)
def test_each_family_of_kernel_can_be_interrupted_and_resumed(expression):
    _core.set_tuning(slice_microseconds=200)
    host = sample(1_000_000)
    x, index = cx.asarray(host), cx.asarray(np.arange(host.size) * 7919 % host.size)
    names = {"cx": cx, "x": x, "index": index, "m": x.reshape(1000, 1000)}
    want = np.array(eval(expression, names))

    def is_interrupted():
        got = eval(expression, names)
        with interrupts() as persist:
            count = persist(lambda: cx.eval(got))
        assert (np.array(got) == want).all() and (np.array(x) == host).all()
        return count > 0

    # The quickest kernels can end before the timer fires.
    assert any(is_interrupted() for _ in range(1000))


def test_an_interrupted_result_can_be_read_through_another_or_dropped(device):
    host = abs(sample(rows_for(device) * 1000))
    x = cx.asarray(host)
    live = _core.pool_usage()["live_bytes"]
    first, second = slow(cx, x), slow(cx, x + 1)
    interrupt(lambda: cx.eval(first, second))
    assert_rounded_alike(first - x, slow(np, host) - host)
    first = second = None
    assert _core.pool_usage()["live_bytes"] == live


@pytest.mark.devices("cpu")
def test_unrelated_work_does_not_resume_what_was_interrupted(device):
    host = abs(sample(rows_for(device) * 1000))
    mean = slow(cx, cx.asarray(host)).mean()
    interrupt(mean.item)
    y = cx.ones(1000)
    for _ in range(3000):
        y = y + 1
    with cx.profile() as cost:
        assert mean.item() == pytest.approx(slow(np, host).mean())
    assert cost.kernels > 0


@pytest.mark.parametrize(
    "statement", ["x[...] = values", "cx.add.at(x, index, values)"]
)
def test_an_interrupted_write_to_shared_memory_does_not_resume(statement, device):
    size = rows_for(device) * 1000
    x = cx.zeros(size, cx.float32)
    host = np.asarray(x)
    values = slow(cx, cx.asarray(np.ones(size, np.float32)))
    names = {"cx": cx, "x": x, "values": values, "index": cx.asarray(np.arange(size))}
    interrupt(lambda: exec(statement, names))
    host[:] = 0
    other = cx.zeros(5000)
    other[3] = 1
    assert (other.sum(), x.sum(), host.sum()) == (1, 0, 0)


@pytest.mark.devices("cpu")
@pytest.mark.parametrize(
    "expression",
    [
        *("np.array(x)", "np.array(x, 'f4')", "np.from_dlpack(x, copy=True)"),
        *("np.frombuffer(x.tobytes())", "np.frombuffer(bytes(x))"),
        *("cx.asarray(host)", "cx.asarray(host[::-1])", "x[::4].tolist()"),
        *("pickle.loads(pickle.dumps(x, 4))", "pickle.loads(state, buffers=buffers)"),
        *("cx.array(numbers)", "cx.array([numbers])[0]", "cx.array([host])[0]"),
    ],
)
def test_signals_are_answered_in_the_middle_of_a_long_copy(expression):
    host, numbers, buffers = np.zeros(2**22 + 1), [0.0] * (2**20 + 1), []
    x = cx.asarray(host, copy=False)
    state = pickle.dumps(x, 5, buffer_callback=buffers.append)
    names = {**globals(), **locals()}
    ticks = itertools.count(1.0)

    def mark_both_ends(*_):
        host[:: host.size - 1] = numbers[0] = numbers[-1] = next(ticks)

    def has_unequal_ends():
        with signalled(mark_both_ends):
            copy = eval(expression, names)
        return copy[0] != copy[-1]

    # A copy can end before the timer fires.
    assert any(has_unequal_ends() for _ in range(100))


@pytest.mark.devices("cpu")
@pytest.mark.parametrize("iterate", [iter, reversed])
def test_a_loop_in_c_over_an_array_can_be_interrupted(iterate):
    items = iterate(cx.broadcast_to(7, 2**24))
    interrupt(lambda: collections.deque(items, maxlen=0))
    assert next(items, None) == 7


@pytest.mark.devices("cpu")
def test_ctrl_c_stops_a_kernel_that_would_take_hours():
    run_python(
        "import os, signal, threading",
        "import cxarray as cx",
        "signal.signal(signal.SIGINT, signal.default_int_handler)",
        "x = cx.asarray(range(4_000_000), dtype=float)",
        "threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()",
        "try:",
        "    float(cx.sin(x[:, None] * x).sum())",
        "except KeyboardInterrupt:",
        "    assert x[-1] + 1 == 4e6",
        "else:",
        "    raise AssertionError",
    )


@pytest.mark.parametrize(
    ("statement", "error"),
    [
        ("x[index]", IndexError),
        ("x[index] = 0", IndexError),
        ("cx.add.at(x, index, 1)", IndexError),
        ("cx.take_along_axis(x, index, 0)", IndexError),
        ("cx.broadcast_to(x, (2**40, x.size)) + 1", MemoryError),
        *(
            (f"fail_next_kernel(); {each}", RuntimeError)
            for each in (
                *("x + 1", "x[::2] = x[1::2]", "x.sum()", "x.cumsum()", "cx.sort(x)"),
                *("cx.fft.fft(x)", "m @ m", "cx.linalg.det(m)", "cx.tile(x, 2)"),
            )
        ),
    ],
)
def test_eager_mode_stops_on_the_line_at_fault(statement, error, device):
    x, m = cx.asarray(sample(40_000)), cx.asarray(sample((99, 99)))
    names = {**globals(), "x": x, "m": m, "index": cx.arange(40_000) * 2}
    with cx.options(eager=True, fallback="allow"), pytest.raises(error):
        exec(statement, names)


@pytest.mark.devices("cpu")
def test_a_write_that_cannot_be_stored_stops_no_other_array(machinery):
    side = cx.asarray(np.ones(1 << 22))
    huge, other = side[:, None] * side, cx.zeros(5000)
    huge[0, 0] = 2
    for step in range(3):
        other[step:] += 1
        side[step] = 7
    assert (other.sum(), side[:4].tolist()) == (14_997, [7, 7, 7, 1])
    with pytest.raises(MemoryError):
        huge[0, 0].item()
