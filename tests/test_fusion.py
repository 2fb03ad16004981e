"""What the planner fuses, shares, stores and compiles."""

import itertools

import numpy as np
import pytest

import cxarray as cx
from comparisons import assert_close
from cxarray import _core
from oracle import DTYPES, assert_matches_numpy, epsilon, sample

N = 100_000
COMPLEX = ["complex64", "complex128"]


def ready(shape=N, dtype="complex128", count=1):
    """Give NumPy arrays, then the same as ready cxarray arrays."""
    hosts = [sample(shape, dtype, seed) for seed in range(count)]
    return *hosts, *map(cx.asarray, hosts)


@pytest.mark.parametrize("dtype", COMPLEX)
def test_a_shared_sum_is_one_kernel_one_addition_and_one_store(device, dtype):
    x, y, X, Y = ready(dtype=dtype, count=2)
    Z = X + Y
    A = X + Y
    total = A + Z
    (kernel,) = cx.explain(total)
    assert (kernel.ops, kernel.loads, kernel.stores) == (["add", "add"], 2, 1)
    with cx.profile() as cost:
        cx.eval(total)
    assert (cost.kernels, cost.bytes_allocated) == (1, total.nbytes)
    np.testing.assert_array_equal(np.array(total), (x + y) + (x + y))
    np.testing.assert_array_equal(np.array(Z), x + y)


@pytest.mark.parametrize(
    ("first", "second"), list(itertools.product(DTYPES, DTYPES)), ids=str
)
def test_every_pair_of_dtypes_fuses(device, first, second):
    def program(xp, x, y):
        results = []
        for alpha in (2, 0.5, 0.5 - 2j):
            with cx.profile() as cost:
                results.append(x + alpha * y)
                cx.eval(results[-1])
            if xp is cx:
                assert (cost.kernels, cost.bytes_allocated) == (1, results[-1].nbytes)
        return results

    assert_matches_numpy(program, sample(3000, first), sample(3000, second, 1), ulps=2)


@pytest.mark.parametrize("dtype", COMPLEX)
@pytest.mark.parametrize(
    ("expression", "loads"),
    [
        ("a * b", 2),
        ("abs(a)", 1),
        ("(a * b).real", 2),
        ("a.real * a.imag + abs(a)", 1),
        ("a.conj() * a", 1),
        ("(a * b).real + (a * b).imag", 2),
    ],
)
def test_each_complex_element_is_loaded_once(device, dtype, expression, loads):
    a, b, A, B = ready(dtype=dtype, count=2)
    result = eval(expression, {"a": A, "b": B})
    (kernel,) = cx.explain(result)
    assert (kernel.loads, kernel.stores) == (loads, 1)
    assert kernel.listing.count(f"{dtype} = load") == loads
    assert_close(result, eval(expression, {"a": a, "b": b}))


@pytest.mark.parametrize(
    "expression",
    [
        "(x * y)[::2, 1:] + 1",
        "(x + y).T * x",
        "x[:, :1] * y[3] - x[::-1]",
        "xp.roll(x, 1, 0) + xp.roll(x, -1, 1) - 2 * x",
        "xp.roll(x * y, (5, -7), (0, 1))[3:] + 1",
        "(x - y).reshape(30, 10, 300)[:, 2] * 2",
        "(x * y).conj().imag + 1",
        "(x * y).sum(axis=0)",
        "(abs(x - y) ** 2).max(axis=1)",
        "(x * y).T.sum()",
        "x[:, :3] @ y[:3] + x",
        "x * xp.arange(90_000).reshape(300, 300)",
    ],
)
def test_views_and_reductions_fold_into_one_kernel(device, expression):
    x, y, X, Y = ready((300, 300), count=2)
    with cx.profile() as cost:
        result = eval(expression, {"xp": cx, "x": X, "y": Y})
        cx.eval(result)
    partial_totals = x.nbytes / 16 * cost.gpu_kernels
    assert cost.kernels == 1
    assert 0 <= cost.bytes_allocated - result.nbytes <= partial_totals
    assert_close(result, eval(expression, {"xp": np, "x": x, "y": y}), ulps=100)


def test_outputs_and_sibling_reductions_share_a_kernel(device):
    x, X = ready(dtype="float64")
    results = [cx.exp(X) + 1, cx.exp(X) * X, cx.exp(X).sum(), cx.exp(X).max()]
    (kernel,) = cx.explain(results)
    assert (kernel.ops.count("exp"), kernel.loads, kernel.stores) == (1, 1, 4)
    cx.eval(results)
    e = np.exp(x)
    for got, want in zip(results, [e + 1, e * x, e.sum(), e.max()], strict=True):
        assert_close(got, np.asarray(want))


def test_a_dear_producer_is_stored_before_it_is_broadcast(device):
    _, V = ready(1000, "float64")
    _, M = ready((1000, 200), "float64")
    first, second = cx.explain(cx.exp(V)[:, None] * M)
    assert (first.ops, first.domain, second.ops) == (["exp"], (1000,), ["multiply"])


def test_chained_stencils_do_not_blow_up(device):
    u, U = ready(dtype="float64")
    for _ in range(30):
        u, U = (0.25 * (a[2:] + a[:-2]) + 0.5 * a[1:-1] for a in (u, U))
    assert sum(len(kernel.ops) for kernel in cx.explain(U)) <= 30 * 4 * 3
    assert_close(U, u, ulps=30 if device == "gpu" else 0)


def test_a_named_value_that_is_used_again_and_again_gets_stored(device):
    _, _, X, Y = ready(dtype="float64", count=2)
    Z = X * Y + X
    for _ in range(2):
        float((Z + 1).sum())
    assert cx.explain(Z) == ()


def dear(x):
    return cx.sin(cx.exp(cx.cos(cx.tanh(x))))


def test_a_few_elements_of_a_dear_value_are_computed_alone(device):
    _, X = ready(10**5, "float32")
    Y = dear(X)
    with cx.profile() as cost:
        few = np.array(Y[:5])
    assert cost.bytes_allocated < 1000
    np.testing.assert_array_equal(few, np.array(Y)[:5])


def test_a_dear_value_is_stored_if_a_few_elements_need_all_of_it(device):
    _, X = ready(10**5, "float32")
    Y = dear(X)
    np.array((Y - Y.max())[:5])
    assert cx.explain(Y) == ()


def test_a_loop_that_watches_one_element_reuses_its_kernels(device):
    _, X = ready(10**5, "float32")
    with cx.profile() as cost:
        for _ in range(12):
            X = dear(X)
            float(X[0])
    assert cost.compiles <= 4


def test_an_outer_product_is_reduced_without_being_stored(device):
    q, Q = ready(512 if device == "gpu" else 2048, "float64")
    with cx.profile() as cost:
        phases = cx.exp(1j * (Q[:, None] * Q))
        total = phases.sum(axis=1)
        cx.eval(total)
    assert cost.bytes_allocated == total.nbytes
    assert_close(total, np.exp(1j * (q[:, None] * q)).sum(axis=1))


@pytest.mark.parametrize(
    ("expression", "used", "avoided"),
    [
        ("xp.exp(2j * x)", "cis", "exp"),
        ("abs(z) ** 2", "abs2", "absolute"),
        ("z / x", "divide_real", "divide"),
        ("x ** 2", "square", "power"),
        ("x ** 3", "multiply", "power"),
    ],
)
def test_rewrites_take_the_cheaper_op(device, expression, used, avoided):
    x, X = ready(dtype="float64")
    z, Z = ready()
    result = eval(expression, {"xp": cx, "x": X, "z": Z})
    (kernel,) = cx.explain(result)
    assert used in kernel.ops and avoided not in kernel.ops
    assert_close(result, eval(expression, {"xp": np, "x": x, "z": z}))


@pytest.mark.parametrize(
    "expression",
    [
        "xp.sqrt(1.0 - z)",
        "xp.exp(1j * x)",
        "xp.exp(-1j * x)",
        "z / x",
        "z * x",
        "z + x",
    ],
)
def test_rewrites_keep_signed_zeros_and_non_finite_parts(device, machinery, expression):
    values = [0.0, -0.0, 4.0, -4.0, np.inf, -np.inf, np.nan]
    parts = np.array(list(itertools.product(values, repeat=3)))
    x, z = parts[:, 0], parts[:, 1:].copy().view(complex)[:, 0]
    with np.errstate(all="ignore"):
        want = eval(expression, {"xp": np, "x": x, "z": z}).view(float)
    names = {"xp": cx, "x": cx.asarray(x), "z": cx.asarray(z)}
    got = np.array(eval(expression, names)).view(float)
    np.testing.assert_allclose(got, want, rtol=4 * epsilon(float))
    np.testing.assert_array_equal(
        np.signbit(got[want == 0]), np.signbit(want[want == 0])
    )


def test_arithmetic_is_not_contracted_and_float16_rounds_at_each_op(device):
    for dtype in ("float16", "float32", "float64"):
        inputs = [sample(5000, dtype, seed) for seed in range(3)]
        assert_matches_numpy(lambda xp, a, b, c: (a * b + c) * a - b / c, *inputs)


@pytest.mark.parametrize("dtype", ["float32", "float64", *COMPLEX])
def test_an_array_has_one_value_whether_stored_or_recomputed(device, dtype):
    x = sample(3001, dtype)
    x[::97] *= 1e9  # These send their vectors down the careful paths.
    X = cx.asarray(x)

    def chain(a):
        return cx.log(cx.sin(a.real) * cx.exp(-abs(a)) + 2) / cx.sqrt(a * a + 1)

    whole = np.array(chain(X))
    for part in (np.s_[1::3], np.s_[::-1], np.s_[5:40], np.s_[7:8]):
        np.testing.assert_array_equal(np.array(chain(X)[part].copy()), whole[part])
        np.testing.assert_array_equal(np.array(chain(X[part])), whole[part])
    y = abs(chain(X))
    assert (y == y.max()).any()


def test_new_scalars_bounds_shifts_and_sizes_compile_nothing(device):
    _, X = ready()

    def step(k):
        part = X[k : 50_000 + 2 * k]
        cx.eval((cx.roll(part, k) * (k + 0.5j) + part).sum())

    step(1)
    with cx.profile() as cost:
        for k in range(2, 20):
            step(k)
    assert (cost.kernels, cost.compiles) == (18, 0)


def test_new_scalars_and_offsets_reuse_the_plan(device):
    _, X = ready()
    cx.eval(X[1:1001] * 1.5 + X[5000:6000])
    plans = _core.counters()["plans"]
    for k in range(2, 20):
        cx.eval(X[k : k + 1000] * (k + 0.5) + X[5000 - k : 6000 - k])
    assert _core.counters()["plans"] == plans


def test_the_plan_cache_is_bounded():
    X = cx.asarray(np.ones(4000))
    for size in range(300, 3300):
        cx.eval(2 * X[:size] + 1)
    assert 100 < _core.cached_plans() <= 1024


def test_kernels_respect_the_limits_of_the_backend(device, machinery):
    hosts = [sample(500, seed=seed) for seed in range(100)]
    arrays = [cx.asarray(host) for host in hosts]
    total = sum(arrays)
    limits = _core.get_tuning()
    for kernel in cx.explain(total):
        assert kernel.loads + kernel.stores <= limits["kernel_buffers"]
    np.testing.assert_array_equal(np.array(total), sum(hosts))


@pytest.mark.devices("cpu")
def test_tiny_ready_operands_are_computed_at_once():
    a = cx.asarray([1.0, 2.0, 3.0])
    plans = _core.counters()["plans"]
    b = cx.exp(a * 2 + a[::-1])
    assert cx.explain(b) == () and _core.counters()["plans"] == plans
    assert_close(b, np.exp([5.0, 6.0, 7.0]))


@pytest.mark.parametrize("shape", [(200, 200), (70_001, 3), (3, 70_001), (40, 9, 333)])
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.devices("cpu", "gpu")
def test_a_sum_has_the_same_bits_whatever_is_fused_into_it(machinery, shape, dtype):
    x, X = ready(shape, dtype)
    transposed = cx.asarray(x.T.copy()).T

    def terms():
        return cx.sin(X) * X[..., :1] + cx.roll(X, 5, 0) * transposed

    stored = terms()
    cx.eval(stored)
    for axis in (None, 0, -1, (0, -1)):
        fused, _ = sums = terms().sum(axis), abs(terms()).sum(axis, dtype=float)
        cx.eval(sums)
        np.testing.assert_array_equal(np.array(fused), np.array(stored.sum(axis)))
