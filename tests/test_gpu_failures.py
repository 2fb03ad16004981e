"""What the user sees when Metal fails. The stand-in runtime injects each fault."""

import numpy as np
import pytest

import cxarray as cx
import metal_sim
from cxarray import _core
from interpreter import run_python
from on_gpu import needs_gpu, needs_simulator
from oracle import tuned

PRELUDE = """
import os, signal, warnings
import numpy as np
import cxarray as cx

cx._core.set_tuning(gpu_work=1000)
HOST = np.arange(5000, dtype=np.int32)

def warnings_of_work(device):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for n in (2, 3):
            x = cx.asarray(HOST, device=device)
            assert (np.asarray(x * n) == HOST * n).all()
            assert (x + n).sum() == (HOST + n).sum()
    assert all((w.category, w.filename) == (RuntimeWarning, "<string>") for w in caught)
    return [str(w.message) for w in caught]
"""


def on_gpu(size=1000):
    return cx.asarray(np.arange(size, dtype=np.int32), device="gpu")


@needs_simulator
@pytest.mark.parametrize(
    ("fault", "words"), [("no_device", "no device"), ("failed_self_test", "self-test")]
)
def test_without_a_usable_gpu_auto_warns_once_and_gpu_raises(fault, words, monkeypatch):
    monkeypatch.setenv("METAL_SIM_INJECT", fault)
    run_python(
        PRELUDE,
        f"""
(message,) = warnings_of_work("auto")
assert "using the CPU" in message and {words!r} in message, message
assert cx.devices() == ("auto", "cpu")
try:
    cx.zeros(3, device="gpu")
    raise AssertionError
except RuntimeError as error:
    assert {words!r} in str(error)
""",
        gpu=True,
    )


@needs_simulator
def test_a_small_program_never_opens_the_gpu(monkeypatch):
    monkeypatch.setenv("METAL_SIM_INJECT", "no_device")
    run_python(
        "import cxarray as cx; assert cx.ones(9999, 'f4').sum() == 9999", gpu=True
    )


@needs_simulator
@pytest.mark.parametrize("device_name", ["gpu", "auto"])
def test_a_kernel_that_does_not_compile_runs_on_the_cpu(device_name):
    x = on_gpu().to_device(device_name)
    # A warning comes once in a process, so each case has its own op.
    op = {"gpu": np.left_shift, "auto": np.bitwise_xor}[device_name]
    with tuned(gpu_work=0), metal_sim.inject(compile_error=1), cx.profile() as cost:
        with pytest.warns(RuntimeWarning, match="did not compile.*Metal") as caught:
            for size in (1000, 1000, 700):
                np.testing.assert_array_equal(op(x[:size], 2), op(np.arange(size), 2))
        assert (len(caught), cost.fallbacks, cost.gpu_kernels) == (1, 3, 0)

        with cx.options(fallback="error"):
            refused = op(x, 3)
        allowed = op(x, 4)
        np.testing.assert_array_equal(allowed, op(np.arange(1000), 4))
        with pytest.raises(RuntimeError, match=r"(?s)compile.*fallback=\"allow\""):
            cx.eval(refused)


@needs_simulator
@pytest.mark.filterwarnings("ignore:cxarray is using the CPU")
def test_a_fallback_does_not_recompute_what_the_gpu_has_rounded():
    _core.clear_caches()
    x = cx.asarray(np.linspace(1, 2, 1000), device="gpu")
    cx.eval(x * 3)  # So that a kernel that stores `y` is compiled already.
    y = x * 1.1
    largest = y.max()
    cx.eval(largest)
    with metal_sim.inject(compile_error=True), cx.profile() as cost:
        assert np.asarray(y == largest).sum() == 1
    assert cost.fallbacks == 1


@needs_simulator
@pytest.mark.parametrize("device_name", ["gpu", "cpu"])
def test_a_known_failure_spares_what_is_evaluated_beside_it(device_name):
    x = on_gpu().to_device(device_name)
    failed = on_gpu() * 2
    with metal_sim.inject(failed_command_buffer=1), pytest.raises(RuntimeError):
        cx.eval(failed)
    good = x * 3
    with pytest.raises(RuntimeError, match="GPU failed"):
        cx.eval(failed.to_device(device_name) * 2, good)
    assert good.sum() == 3 * 499_500


@needs_simulator
def test_an_array_too_large_for_metal_is_never_lost():
    _core.release_pool()
    x = cx.asarray(np.ones(200_000, np.float32))
    with tuned(gpu_work=0), metal_sim.inject(max_buffer_length=1 << 19):
        with cx.profile() as cost:
            x *= x + 1
            x.to_device("gpu")[:5] = 3
            assert x[:7].tolist() == [3, 3, 3, 3, 3, 2, 2]
        assert cost.fallbacks == cost.kernels == 2
        with pytest.raises(MemoryError):
            cx.eval(x.to_device("gpu") + 1)
        assert np.asarray(x)[-1] == 2


@needs_simulator
@pytest.mark.filterwarnings("error")
def test_a_warning_that_raises_loses_nothing():
    x = on_gpu()
    cx.eval(x)
    with tuned(), metal_sim.inject(compile_error=1):
        x[10:] |= 1
        with pytest.raises(RuntimeWarning, match="did not compile"):
            cx.eval(x)
        assert x[8:14].tolist() == [8, 9, 11, 11, 13, 13]


READS = {
    "eval": cx.eval,
    "asarray": np.asarray,
    "array": np.array,
    "repr": repr,
    "element": lambda y: int(y[3]),
    "dependant": lambda y: int((y + 1).sum()),
    "dependant on the cpu": lambda y: int((y.to_device("cpu") + 1).sum()),
    "few on the cpu": lambda y: (y[:3].to_device("cpu") + 1).tolist(),
}


@needs_simulator
@pytest.mark.parametrize("read", READS)
def test_a_failed_command_buffer_raises_at_every_read(read):
    x = on_gpu()
    y = x * 2
    with metal_sim.inject(failed_command_buffer=1):
        with pytest.raises(RuntimeError, match="GPU failed"):
            cx.eval(y)
        for _ in range(2):
            with pytest.raises(RuntimeError, match="GPU failed"):
                READS[read](y)
    assert x.sum() == 499_500
    y[...] = x
    assert y.sum() == 499_500


@needs_simulator
@pytest.mark.parametrize(
    "write", ["y[3] = 1", "y.to_device('cpu')[3] = 1", "y[1:] = 1"]
)
def test_a_partial_write_does_not_hide_a_failure(write):
    y = on_gpu() * 2
    with metal_sim.inject(failed_command_buffer=1), pytest.raises(RuntimeError):
        cx.eval(y)
    exec(write, {"y": y})
    with pytest.raises(RuntimeError, match="GPU failed"):
        int(y[0])


@needs_simulator
@pytest.mark.parametrize(
    "compute",
    [lambda x: x * 2, lambda x: x.sum(), lambda x: cx.concatenate([x, x[1:], x[2:]])],
    ids=["dispatches", "passes", "pieces"],
)
def test_a_failure_in_the_first_of_several_command_buffers_is_heard(compute):
    result = compute(on_gpu(5000))
    with (
        tuned(gpu_batch_work=2000, gpu_thread_elements=2),
        metal_sim.inject(failed_command_buffer=1),
        pytest.raises(RuntimeError),
    ):
        cx.eval(result)


@needs_simulator
@pytest.mark.parametrize("is_known", [False, True])
def test_a_failed_fft_leaves_no_filter_to_the_next(is_known):
    host = np.arange(101, dtype=np.complex64)
    x, y = (cx.asarray(host, device="gpu") for _ in range(2))
    with tuned(gpu_batch_work=1):
        failed = cx.zeros(102, cx.complex64, device="gpu")
        cx.eval(failed)
        with metal_sim.inject(failed_command_buffer=1):
            failed[1:] = cx.fft.fft(x)
            failed[0] = 1  # It queues the write before, and does not wait.
        if is_known:
            with pytest.raises(RuntimeError, match="GPU failed"):
                cx.eval(failed)
        for _ in range(2):
            np.testing.assert_allclose(cx.fft.fft(y), np.fft.fft(host), atol=0.01)
        with pytest.raises(RuntimeError, match="GPU failed"):
            cx.eval(failed)


@needs_simulator
def test_a_failed_write_leaves_numpys_memory_alone():
    host = np.zeros(1000, np.int32)
    with metal_sim.inject(failed_command_buffer=1), pytest.raises(RuntimeError):
        cx.add(on_gpu(), 1, out=host)
    assert not host.any()


@needs_simulator
@pytest.mark.parametrize(
    "fault", [{"max_buffer_length": 1 << 19}, {"failed_allocation": True}]
)
def test_a_buffer_that_metal_refuses_raises_memory_error(fault):
    _core.release_pool()
    x = cx.broadcast_to(on_gpu(), (200, 1000)) + 1
    with metal_sim.inject(**fault), pytest.raises(MemoryError, match='device="cpu"'):
        cx.eval(x)
    assert np.asarray(x)[-1, -1] == 1000


@needs_gpu
def test_a_forked_child_falls_back_with_one_warning():
    run_python(
        PRELUDE,
        """
assert warnings_of_work("gpu") == []
queued = cx.zeros(5000, np.int32, device="gpu")
queued[1:] = cx.asarray(HOST[1:])
queued[0] = 0
with warnings.catch_warnings(action="ignore"):
    child = os.fork()
if child == 0:
    signal.alarm(30)
    with cx.profile() as cost:
        (message,) = warnings_of_work("gpu")
    assert "fork" in message and cost.fallbacks == cost.kernels >= 4
    assert (np.asarray(queued) == HOST).all()
    assert warnings_of_work("auto") == []
    os._exit(0)
assert os.waitpid(child, 0)[1] == 0
assert warnings_of_work("gpu") == [] and (np.asarray(queued) == HOST).all()
""",
        gpu=True,
    )


@needs_gpu
def test_the_interpreter_exits_with_work_queued():
    run_python(
        "import cxarray as cx",
        "x = cx.zeros(1000, device='gpu')",
        "for i in range(100): x[i] = 1",
        gpu=True,
    )
