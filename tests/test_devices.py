"""Where operations run, and that an array has one value wherever that is."""

import numpy as np
import pytest

import cxarray as cx
from on_gpu import needs_gpu
from oracle import sample, tuned

pytestmark = [pytest.mark.own_device, needs_gpu]

SUBNORMAL = np.float32(1e-40)  # The GPU takes it for zero, which shows who computed.


def devices_of(*arrays):
    return [kernel.device for kernel in cx.explain(*arrays)]


@pytest.fixture
def low_threshold():
    """Make `auto` take some thousands of elements for large."""
    with tuned(gpu_work=10_000):
        yield


def test_auto_gives_the_gpu_large_kernels_with_no_double_arithmetic(low_threshold):
    single, double = (cx.asarray(sample(5000, dtype)) for dtype in ("c8", "c16"))
    assert devices_of(cx.exp(single)) == ["gpu"]
    assert devices_of(single.sum()) == ["gpu"]
    assert devices_of(double[::-1].copy()) == ["gpu"]
    assert devices_of(single[:300] + 1) == ["cpu"]
    assert devices_of(cx.exp(double)) == ["cpu"]
    assert devices_of(single.sum(dtype=complex)) == ["cpu"]
    assert devices_of((double * 3).astype("c8") * single) == ["cpu"]
    assert devices_of(cx.subtract.reduce(single)) == ["cpu"]


def test_an_operation_takes_its_operands_device():
    x = cx.asarray(sample(1000, "float32"))
    on_gpu, on_cpu = x.to_device("gpu"), x.to_device("cpu")
    assert [(x + y).device for y in (x, on_gpu, on_cpu)] == ["auto", "gpu", "cpu"]
    assert devices_of(x + on_gpu) == ["gpu"]
    with cx.options(device="gpu"):
        assert devices_of(x * 2) == ["gpu"]
        assert devices_of(on_cpu * 2) == ["cpu"]
    with pytest.raises(ValueError, match="to_device"):
        on_gpu + on_cpu
    with pytest.raises(ValueError, match="to_device"):
        cx.full_like(on_gpu, on_cpu)
    assert cx.full_like(on_gpu, on_cpu, device="auto").device == "auto"
    with pytest.raises(ValueError, match="to_device"):
        on_gpu[1:] = on_cpu[:-1]


def test_the_option_counts_when_an_operation_is_recorded():
    x = cx.asarray(sample(1000))
    earlier = x * 3
    with cx.options(device="gpu"):
        within = x * 5
        assert devices_of(earlier) == ["cpu"]
    assert devices_of(within) == ["gpu"]


# In each, only `x`, its matrix `m` and its element `s` name the device.
MIXED_WITH_AUTO = [
    "x + n, x * auto, x / [3] * 400, divmod(x, n)[0], cx.where(x > 0, n, auto)",
    "cx.concatenate([x, n]), cx.array([x, auto]), cx.clip(x, auto, n), x @ auto",
    "cx.multiply(auto, auto, out=x), cx.sum(auto.reshape(20, 20), 0, out=m[0])",
    "cx.vdot(auto, x), cx.vecdot(n, x), cx.einsum('ij,k->k', n.reshape(20, 20), x)",
    "cx.arange(s, 400), cx.linspace(s, 2, 400), cx.logspace(0, 2, 400, base=s)",
    "cx.isclose(x, auto), x.mean(where=n > 0), x.var(where=n > 0), m.argmin(0)",
    "cx.full_like(x, n), cx.array([auto, n], device=x.device), cx.tril(m)",
    "cx.full_like(auto, s), cx.full_like(n, x), cx.full(400, s)",
]


@pytest.mark.parametrize("expressions", MIXED_WITH_AUTO)
@pytest.mark.parametrize(("named", "option"), [("gpu", "cpu"), ("cpu", "gpu")])
def test_every_step_of_an_operation_runs_on_its_device(expressions, named, option):
    x = cx.asarray(sample(400), device=named)
    names = {"cx": cx, "x": x, "m": x.reshape(20, 20), "s": x[0]}
    names |= {"n": sample(400, "int32"), "auto": cx.asarray(sample(400, "float32"))}
    with cx.options(device=option), cx.profile() as cost:
        results = eval(expressions, names)
        cx.eval(results)
    assert {result.device for result in results} == {named}
    assert getattr(cost, f"{option}_kernels") == 0


def test_to_device_moves_no_data():
    x = cx.zeros(1000, cx.float32)
    cx.eval(x)
    with cx.profile() as cost:
        view = x.to_device("gpu")
        view[::2] = 1
        assert np.asarray(x).sum() == 500
    assert (cost.gpu_kernels, cost.cpu_kernels, cost.bytes_allocated) == (1, 0, 0)


@pytest.mark.parametrize("device_name", ["auto", "cpu"])
def test_ieee_arithmetic_is_not_fused_into_the_gpu(device_name):
    host = sample(1000)
    third = cx.asarray(host, device=device_name) / 3
    moved = -third.to_device("gpu")
    assert devices_of(moved) == ["cpu", "gpu"]
    np.testing.assert_array_equal(moved, -(host / 3))
    np.testing.assert_array_equal(third, host / 3)


def test_double_single_arithmetic_is_not_fused_into_the_cpu():
    third = cx.asarray(sample(1000), device="gpu") / 3
    negated = np.array(-third.to_device("cpu"))
    np.testing.assert_array_equal(negated, -np.array(third))


@pytest.mark.parametrize("first", ["small", "large"])
def test_a_value_is_recomputed_where_it_was_first_computed(low_threshold, first):
    y = cx.asarray(np.full(5000, SUBNORMAL)) * 2
    reads = {
        "small": lambda: y[:9].view("i4").max(),
        "large": lambda: y.view("i4").max(),
    }
    seen = int(reads.pop(first)())
    assert (seen == 0) == (first == "large")
    assert int(reads.popitem()[1]()) == seen
    assert (np.asarray(y).view("i4") == seen).all()


def test_printing_a_large_array_does_not_keep_it_from_the_gpu(low_threshold):
    y = cx.asarray(np.full(5000, SUBNORMAL)) * 2
    assert str(y) == "[0. 0. 0. ... 0. 0. 0.]"
    assert devices_of(y) == ["gpu"]
    with cx.profile() as cost:
        str(cx.arange(10**6) * 3)
    assert cost.gpu_kernels == 0


def test_a_value_that_one_plan_uses_on_both_devices_is_stored():
    y = cx.asarray(np.full(1000, SUBNORMAL)) * 2
    bits = [y.to_device(name).view("i4") + 1 for name in ("cpu", "gpu")]
    cx.eval(bits)
    np.testing.assert_array_equal(*bits)


def test_the_cpu_waits_before_it_overwrites_what_the_gpu_reads():
    x = cx.asarray(np.arange(1000))
    copy = cx.zeros(1001, int, device="gpu")
    copy[1:] = x
    copy[0] = 0  # A second update sends the first to the queue.
    x[3] = -1
    x[500:] = -1
    np.testing.assert_array_equal(copy[1:], np.arange(1000))


def test_a_scatter_that_must_go_in_order_falls_back_and_is_counted():
    def divided_twice():
        x = cx.asarray(np.full(1000, 8, "float32"), device="gpu")
        cx.divide.at(x, [3, 3], np.float32([2, 4]))
        return x

    with cx.profile() as cost:
        assert (divided_twice() + 1)[2:5].tolist() == [9, 2, 9]
    assert (cost.fallbacks, cost.cpu_kernels) == (1, 1)
    assert cost.gpu_kernels > 0

    allowed = divided_twice()
    with cx.options(fallback="error"):
        with pytest.raises(RuntimeError, match=r"in order.*fallback=\"allow\""):
            cx.eval(divided_twice())
        assert allowed[2:5].tolist() == [8, 1, 8]


def test_errstate_computes_on_the_cpu_even_for_gpu_arrays():
    x = cx.asarray(np.full(1000, 1e-30, "float32"), device="gpu")
    with cx.errstate(invalid="raise"), cx.profile() as cost:
        y = x * 1e-10
        with pytest.raises(FloatingPointError):
            cx.sqrt(-x)
    assert (y.device, cost.gpu_kernels) == ("gpu", 0)
    assert np.asarray(y).all()
