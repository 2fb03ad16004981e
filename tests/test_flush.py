"""Programs that never call `eval` keep their memory and pending work bounded."""

import numpy as np
import pytest

import cxarray as cx
from cxarray import _core
from interpreter import run_python
from oracle import assert_matches_numpy, sample, tuned


@pytest.fixture
def scale(device):
    """Give a divisor for sizes, and divide the budgets by it. The simulator is slow."""
    divisor = 1 if device == "cpu" else 32
    budgets = _core.get_tuning()
    names = ["flush_work", "flush_pinned_bytes"]
    nodes = budgets["flush_nodes"] // min(divisor, 8)
    with tuned(flush_nodes=nodes, **{name: budgets[name] // divisor for name in names}):
        yield divisor


class Watch:
    """The most that was pending, and the most new memory in use, at each `look`."""

    def __init__(self):
        self.before = _core.backlog()
        self.most = dict.fromkeys(self.before, 0)
        self.live_bytes = _core.pool_usage()["live_bytes"]
        _core.reset_peak()

    def look(self):
        for name, amount in _core.backlog().items():
            self.most[name] = max(self.most[name], amount - self.before[name])

    @property
    def peak_bytes(self):
        return _core.pool_usage()["peak_bytes"] - self.live_bytes


@pytest.mark.devices("cpu")
def test_a_million_steps_stay_in_bounded_memory():
    run_python(
        "import resource, sys",
        "import cxarray as cx",
        "def peak():",
        "    size = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss",
        "    return size if sys.platform == 'darwin' else size * 1024",
        "x, t = cx.zeros(1000), cx.zeros(1000).sum()",
        "for step in range(1_000_000):",
        "    if step == 20_000:",
        "        early = peak()",
        "    x = x + 1",
        "    t += 0.5",
        "assert peak() - early < 8 << 20, peak() - early",
        "assert (x == 1e6).all() and t == 5e5",
    )


@pytest.mark.parametrize("size", [2, 300])
def test_a_long_loop_needs_no_evaluation(size, device, request):
    is_long = request.config.getoption("full") and device == "cpu"

    def program(xp, x):
        for _ in range(250_000 if is_long else 30_000):
            x = x * 0.75 + 1
        return x

    assert_matches_numpy(program, sample(size, np.float32))


def test_a_steady_loop_reuses_its_plans(scale):
    x, v = cx.asarray(sample(1000)), cx.zeros(1000)
    watch = Watch()

    def advance(steps):
        nonlocal x, v
        for _ in range(steps):
            v = v + 0.01 * (cx.roll(x, 1) + cx.roll(x, -1) - 2 * x)
            x = x + 0.01 * v
            watch.look()

    advance(1000 // scale + 30)
    plans = _core.counters()["plans"]
    with cx.profile() as cost:
        advance(2000 // scale)
    assert cost.kernels > 0
    assert (cost.compiles, _core.counters()["plans"]) == (0, plans)
    assert watch.most["nodes"] <= 2 * _core.get_tuning()["flush_nodes"]


def test_pending_work_is_bounded(scale):
    x = cx.asarray(sample(2**20 // scale, "float32"))
    watch = Watch()
    for _ in range(200):
        x = cx.sin(x)
        watch.look()
    assert watch.most["work"] <= _core.get_tuning()["flush_work"]
    assert watch.peak_bytes <= 2 * x.nbytes


def test_inputs_do_not_pile_up_behind_a_pending_total(scale):
    chunk = np.ones(2**19 // scale)
    total, watch = 0, Watch()
    for _ in range(100):
        total = total + cx.asarray(chunk).sum()
    assert total == 100 * chunk.size
    assert (
        watch.peak_bytes <= _core.get_tuning()["flush_pinned_bytes"] + 2 * chunk.nbytes
    )


def test_many_small_inputs_get_less_of_the_budget(scale):
    chunk = np.ones(2**15 // scale)
    total, watch = 0, Watch()
    for _ in range(100):
        total = total + cx.asarray(chunk)
    assert total[0] == 100
    assert watch.peak_bytes <= _core.get_tuning()["flush_pinned_bytes"] / 3


def test_samples_of_a_state_do_not_keep_every_state(scale):
    u = cx.zeros(2**19 // scale)
    history, watch = [], Watch()
    for _ in range(100):
        u = u + 1
        history.append(u[5])
        cx.eval(u)
    assert [float(value) for value in history] == list(range(1, 101))
    assert watch.peak_bytes <= _core.get_tuning()["flush_pinned_bytes"] + 3 * u.nbytes


def test_a_flush_leaves_a_result_much_larger_than_its_inputs_pending(scale):
    host = sample(4096 // min(scale, 4))
    x, y = cx.asarray(host), cx.zeros(1000)
    watch = Watch()
    outer = x[:, None] * x
    for _ in range(5000 // scale):
        y = y + 1
    assert float(outer.sum()) == pytest.approx(host.sum() ** 2)
    assert watch.peak_bytes < outer.nbytes / 100


@pytest.mark.devices("cpu")
def test_a_long_chain_is_evaluated_and_freed_without_recursion():
    run_python(
        "import cxarray as cx",
        "cx._core.set_tuning(flush_nodes=10**9, flush_work=10**15)",
        "for read in (True, False):",
        "    x = cx.zeros(300)",
        "    for _ in range(200_000):",
        "        x = x + 1",
        "    assert not read or x[7] == 200_000",
        "    del x",
        "assert cx._core.backlog()['nodes'] == 0",
    )
