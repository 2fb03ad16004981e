"""`cx.eval`, `cx.explain` and `cx.profile`."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cxarray as cx

SIZE = 20_000


@pytest.fixture
def x(device):
    """Give an array that is computed already, and too large for the tiny path."""
    return cx.asarray(np.linspace(0, 1, SIZE, dtype=np.float32))


def test_eval_finds_arrays_in_nested_containers(x):
    results = [x + i for i in range(1, 5)]
    tree = {"a": [results[0], (results[1], "text", None)], "b": {"c": results[2]}}
    tree["a"].append(tree)
    assert cx.eval(tree, np.zeros(3), 7) is None
    assert [len(cx.explain(y)) for y in results] == [0, 0, 0, 1]


def test_eval_takes_nothing_or_any_depth(x):
    cx.eval()
    tree = y = x + 1
    for _ in range(10_000):
        tree = [tree]
    cx.eval(tree)
    assert not cx.explain(y)


@pytest.mark.devices("cpu", "gpu")
def test_explain_runs_nothing_and_predicts_eval(x, device):
    y = cx.exp(x)
    results = y / y.sum(), x * 3
    with cx.profile() as cost:
        kernels = cx.explain(results)
        assert cost.kernels == 0
        cx.eval(results)
    assert cost.kernels == len(kernels) > 1
    assert {kernel.device for kernel in kernels} == {device}
    assert all(kernel.label in str(cost) for kernel in kernels)


@pytest.mark.devices("cpu", "gpu")
def test_an_explanation_prints_each_kernel(x, device):
    kernels = cx.explain(cx.sin(x) * x)
    (kernel,) = kernels
    assert (kernel.ops, kernel.domain) == (["sin", "multiply"], (SIZE,))
    assert (kernel.loads, kernel.stores) == (1, 1)
    assert str(kernels) == repr(kernels)
    assert str(kernels).startswith(f"kernel 1: {kernel.label} on {device}")
    assert "sin" in kernel.listing
    assert "nothing is pending" in str(cx.explain(x))


@pytest.mark.devices("cpu", "gpu")
def test_a_profile_counts_work_when_it_runs(x, device):
    earlier = x + 1
    with cx.profile() as cost:
        later = x + 2
        cx.eval(earlier)
    cx.eval(later)
    assert cost.kernels == getattr(cost, f"{device}_kernels") == 1
    assert x.nbytes <= cost.bytes_allocated < 2 * x.nbytes
    assert (cost.bytes_copied, cost.fallbacks) == (0, 0)


def test_copies_are_counted(x):
    with cx.profile() as cost:
        cx.eval(x[::2].copy())
    assert cost.bytes_copied == x.nbytes // 2


@pytest.mark.devices("cpu", "gpu")
def test_new_scalars_and_sizes_compile_nothing(x):
    cx.eval(cx.tanh(x * 0.3))
    with cx.profile() as cost:
        cx.eval(cx.tanh(x[5:] * 0.7))
    assert (cost.kernels, cost.compiles) == (1, 0)


def test_profiles_nest_and_see_every_thread(x):
    with cx.profile() as outer, ThreadPoolExecutor(1) as pool:
        cx.eval(cx.sin(x))
        with cx.profile() as inner:
            pool.submit(cx.eval, cx.cos(x)).result()
        cx.eval(cx.tan(x))
    assert (outer.kernels, inner.kernels) == (3, 1)
    assert "cos" in str(inner) and "sin" not in str(inner)
    assert all(name in str(outer) for name in ("sin", "cos", "tan"))


@pytest.mark.devices("cpu", "gpu")
def test_the_table_totals_the_calls_of_each_kernel(x, device):
    with cx.profile() as cost:
        for scale in (2, 3, 4):
            cx.eval(cx.sqrt(x) * scale)
    heading, row, *totals = str(cost).splitlines()
    assert heading.split() == ["ms", "device", "calls", "elements", "kernel"]
    assert row.split()[1:4] == [device, "3", f"{3 * SIZE:,}"]
    assert totals[0].startswith("kernels: 3 ")


def test_a_profile_ends_on_an_exception_and_can_start_afresh(x):
    cost = cx.profile()
    assert cost.kernels == 0
    with pytest.raises(RuntimeError, match="running"), cost:
        cx.eval(x + 1)
        with cost:
            pass
    cx.eval(x + 2)
    assert cost.kernels == 1
    with cost:
        pass
    assert cost.kernels == 0
