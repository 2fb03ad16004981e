"""What `grad`, `vjp`, `jvp`, the Jacobians and `vmap` take, give and refuse."""

import collections
import copy
import gc
import itertools
import math
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import special

import cxarray as cx
from cxarray import _core
from cxarray._transforms import traces
from derivatives import assert_close, assert_maps, leaves
from oracle import sample

Point = collections.namedtuple("Point", "x y")


def forward(function):
    """Make the gradient of a function of one number or vector by forward mode."""
    return cx.jacfwd(function)


both_modes = pytest.mark.parametrize("gradient", [cx.grad, forward])


# Arguments and results.


def test_containers_keep_their_structure():
    def loss(tree, scale, *, shift):
        first = tree["point"].x * tree["point"].y
        return scale * (first + (abs(tree["waves"][0]) ** 2).sum()) + shift

    tree = {"point": Point(2.0, np.float32(3)), "waves": [np.array([1j]), None]}
    got, slope = cx.grad(loss, (0, -1))(tree, 2.0, shift=1)
    assert got["point"] == Point(6, 4)
    assert got["point"].y.dtype == np.float32
    assert (got["waves"][0].tolist(), got["waves"][1], slope) == ([4j], None, 7)


def test_extra_results_are_not_differentiated():
    def loss(x):
        return x * x, {"cube": x**3, "label": "fit"}

    assert cx.grad(loss, has_aux=True)(2.0) == (4, {"cube": 8, "label": "fit"})
    (value, extra), slope = cx.value_and_grad(loss, has_aux=True)(2.0)
    assert (value, float(extra["cube"]), slope) == (4, 8, 4)
    assert cx.jvp(loss, (2.0,), (1.0,), has_aux=True)[1:] == (4, extra)
    for transform in (cx.jacfwd, cx.jacrev):
        assert transform(loss, has_aux=True)(2.0) == (4, extra)
    assert cx.hessian(loss, has_aux=True)(2.0) == (2, extra)


@pytest.mark.parametrize("transform", [cx.grad, cx.jacfwd, cx.vmap])
def test_the_function_changes_only_its_own_copy(transform):
    def loss(x):
        x[0] = 7
        x *= x
        return x.sum()

    x = cx.ones((2, 2))
    cx.eval(transform(loss)(x))
    assert x.tolist() == [[1, 1], [1, 1]]


def test_results_alias_nothing():
    x = cx.ones(3)
    y, pull_back = cx.vjp(lambda a, b: a + b, x, x)
    seed = cx.arange(3.0)
    first, second = pull_back(seed)
    for each in (x, y, first):
        each[1:] = -1
    assert second.tolist() == seed.tolist() == pull_back(seed)[0].tolist() == [0, 1, 2]


def test_a_constant_function_has_a_gradient_of_zeros():
    assert cx.grad(lambda x: 1.0)(cx.ones(2)).tolist() == [0, 0]
    assert cx.jvp(lambda x: cx.ones(2), (1.0,), (1.0,))[1].tolist() == [0, 0]


@pytest.mark.devices("cpu", "gpu")
@both_modes
def test_a_derivative_stays_on_its_device(gradient, device):
    with cx.options(device="auto"):
        x = cx.asarray([1.0, 2.0], device=device)
        got = gradient(lambda x: (x[[1, 1]] * x.cumsum()).sum())(x)
    assert (got.device, got.tolist()) == (device, [4, 6])


# Ordinary code.


@both_modes
def test_reads_that_lose_no_gradient_work(gradient, capsys):
    def loss(x):
        y = x[0] * x[1]
        print(x, repr(x), y, f"{y:.2f}", int(y), round(y), math.floor(y), sep="|")
        cx.eval(y)
        return y * float(cx.stop_gradient(y)) if y > 0 and y else -y

    assert gradient(loss)(cx.asarray([2.0, 3.0])).tolist() == [18, 12]
    assert capsys.readouterr().out == "[2. 3.]|array([2., 3.])|6.0|6.00|6|6|6\n"


def into_numpy(x):
    np.zeros(2)[...] = x


LOSSES_OF_GRADIENT = {
    "float": lambda x: float(x[0]),
    "complex": lambda x: complex(x[0]),
    "math": lambda x: math.sin(x[0]),
    "item": lambda x: x.item(0),
    "tolist": lambda x: x.tolist(),
    "tobytes": lambda x: x.tobytes(),
    "asarray": np.asarray,
    "array": np.array,
    "assignment to NumPy": into_numpy,
    "out in NumPy": lambda x: cx.sin(x, out=np.zeros(2)),
    "shared memory": lambda x: cx.asarray(np.ones(3), copy=False)[1:].fill(x[0]),
    "DLPack": np.from_dlpack,
    "pickle": pickle.dumps,
    "foreign ufunc": special.erfinv,
    "narrow": lambda x: float(x.astype(np.float16)[0]),
    "bits": lambda x: (x.view(np.int64) + 1).view(np.float64),
    "half of the bits": lambda x: x.view(np.float32) * 2,
    "straddling": lambda x: x.view(np.uint8)[4:12].view(np.float64) * 2,
    "written bits": lambda x: x.view(np.int64)[:1].fill(0),
    "no derivative": lambda x: cx.nextafter(x, 9),
    "no derivative of a reduction": cx.power.reduce,
    "another thread": lambda x: ThreadPoolExecutor(1).submit(cx.sin, x).result(),
}


@both_modes
@pytest.mark.parametrize("name", LOSSES_OF_GRADIENT)
def test_what_would_drop_a_gradient_raises(name, gradient):
    def loss(x):
        return cx.asarray(LOSSES_OF_GRADIENT[name](x * 1)).sum()

    with pytest.raises(TypeError, match="stop_gradient"):
        gradient(loss)(cx.asarray([0.25, 0.5]))
    assert cx.grad(cx.sin)(0.0) == 1


def test_an_op_off_the_path_needs_no_derivative():
    assert cx.grad(lambda x: (cx.nextafter(x, 9), x * 2)[1])(1.0) == 2


@both_modes
def test_copies_and_conversions_keep_the_gradient(gradient):
    def loss(x):
        parts = [copy.deepcopy(x), cx.array(x), cx.asarray([x[1], 2.0]), np.sin(x)]
        return cx.stack(parts).sum()

    assert gradient(loss)(cx.zeros(2)).tolist() == [3, 4]


@both_modes
@pytest.mark.parametrize("size", [3, 40_000])
def test_a_numpy_operand_counts_as_it_was(gradient, size):
    def loss(x):
        weights = np.ones(size)
        total = (x * weights).sum()
        weights[:] = 5
        return total

    assert gradient(loss)(1.0) == size


@pytest.mark.parametrize("eager", [False, True])
def test_derivatives_survive_flushes(eager):
    steps = 2 * _core.get_tuning()["flush_nodes"] + 1

    def program(x):
        for _ in range(steps):
            x = cx.sin(x)
        return x

    x = sample((300,))
    with cx.options(eager=eager):
        with cx.profile() as cost:
            _, pull_back = cx.vjp(program, x)
        got = [pull_back(np.ones(300))[0], cx.jvp(program, (x,), (np.ones(300),))[1]]
    assert cost.kernels > 0
    want = np.ones_like(x)
    for _ in range(steps):
        want, x = want * np.cos(x), np.sin(x)
    assert_close(leaves(got), [want, want], 1e-10)


@pytest.mark.parametrize("transform", ["vjp", "jvp", "vmap"])
def test_element_writes_never_copy_the_array(transform):
    def program(x):
        a = cx.zeros(100_000) + x
        for i in range(1, 50):
            a[i] = a[i - 1] * x
        return a[49]

    with cx.profile() as cost:
        if transform == "vjp":
            assert cx.grad(program)(1.0) == 50
        elif transform == "jvp":
            assert cx.jvp(program, (1.0,), (1.0,)) == (1, 50)
        else:
            assert cx.vmap(program)(cx.asarray([1.0, -1.0])).tolist() == [1, 1]
    assert cost.bytes_allocated < 6 * 800_000


@pytest.mark.devices("cpu")
def test_errstate_hears_a_function_that_is_differentiated():
    def loss(x):
        with cx.errstate(invalid="raise"):
            return cx.sqrt(x).sum()

    assert cx.grad(loss)(cx.asarray([4.0])).tolist() == [0.25]
    with pytest.raises(FloatingPointError, match="sqrt"):
        cx.grad(loss)(cx.asarray([-4.0]))


def test_a_value_and_its_gradient_take_one_pass_over_the_data():
    s = cx.asarray(sample((50_000,)))

    def loss(p):
        wave = (p[0] + 1j * p[1]) / (p[2] - s - 1j * p[3]) + p[4]
        return cx.log(abs(wave) ** 2).sum()

    with cx.profile() as cost:
        cx.eval(cx.value_and_grad(loss)(cx.asarray([1.0, 2.0, 0.5, 0.1, 1.0])))
    assert cost.bytes_allocated < s.nbytes


# Composition.


@pytest.mark.parametrize("outer", [cx.grad, forward])
@pytest.mark.parametrize("inner", [cx.grad, forward])
def test_nested_derivatives_keep_their_arguments_apart(outer, inner):
    assert outer(lambda x: x * inner(lambda y: x + y)(1.0))(1.0) == 1
    assert outer(lambda x: x * inner(lambda y: x * y * y)(x))(2.0) == 24


def test_a_fourth_derivative():
    got = cx.grad(forward(cx.grad(forward(lambda x: cx.exp(2 * x)))))(0.0)
    assert got == 16


def test_mapping_and_differentiating_commute():
    x, w = sample((3, 4), "complex128"), sample((4,), "complex128", 1)

    def loss(w, x):
        return (abs(cx.fft.fft(w * x)[[0, 1, 1]]) ** 4).sum()

    each = cx.vmap(cx.grad(loss), (None, 0))(w, x)
    whole = cx.grad(lambda w: cx.vmap(loss, (None, 0))(w, x).sum())(w)
    assert_close(leaves(whole), leaves(each.sum(0)), 1e-12)
    assert_maps(cx.grad(loss), sample((3, 4), "complex128", 2), x)


@pytest.mark.parametrize("jacobian", [cx.jacfwd, cx.jacrev])
def test_jacobians(jacobian):
    m, x, z = sample((2, 3), "complex128"), sample((3,)), sample((3,), "complex128")
    got = jacobian(lambda x, y: {"f": m @ (x * y), "g": y * y}, (0, 1))(x, 2.0)
    want = [2 * m, m @ x, np.zeros(3), np.array(4.0)]
    assert_close(leaves([*got["f"], *got["g"]]), want, 1e-12)
    assert_close(
        leaves(jacobian(lambda z: m @ z**2, holomorphic=True)(z)), [2 * m * z], 1e-12
    )
    assert_close(leaves(jacobian(lambda z: abs(z) ** 2)(z)), [np.diag(2 * z)], 1e-12)
    assert jacobian(lambda x: x.T)(np.ones((2, 3))).shape == (3, 2, 2, 3)
    assert jacobian(lambda x: x.sum(1))(np.ones((2, 0))).shape == (2, 2, 0)
    with pytest.raises(TypeError, match="holomorphic=True"):
        jacobian(cx.conj)(z)
    with pytest.raises(TypeError, match="must be complex"):
        jacobian(abs, holomorphic=True)(z)
    with pytest.raises(TypeError, match="int64"):
        jacobian(cx.argsort)(x)


def test_a_hessian_of_several_arguments():
    got = cx.hessian(lambda a, b: a * (b**2).sum(), (0, 1))(3.0, cx.asarray([1.0, 2.0]))
    want = [[0, [2, 4]], [[2, 4], [[6, 0], [0, 6]]]]
    assert [[block.tolist() for block in row] for row in got] == want


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: cx.grad(cx.sin)(1), TypeError, "not int64"),
        (lambda: cx.grad(cx.sum)(np.arange(3)), TypeError, "not int64"),
        (lambda: cx.jvp(cx.sin, (True,), (True,)), TypeError, "not bool"),
        (lambda: cx.grad(cx.sin)(1j), TypeError, "only a real loss"),
        (lambda: cx.grad(cx.sin)(cx.ones(2)), TypeError, r"shape \(2,\)"),
        (lambda: cx.grad(lambda x: x > 0)(1.0), TypeError, "bool"),
        (lambda: cx.grad(lambda x: (x, x))(1.0), TypeError, "has_aux"),
        (lambda: cx.grad(lambda x: None)(1.0), TypeError, "one real number"),
        (lambda: cx.grad(cx.sin, has_aux=True)(1.0), TypeError, "a pair"),
        (lambda: cx.grad(cx.sin, 1)(1.0), TypeError, "argnums"),
        (lambda: cx.grad(cx.add, (0, -2))(1.0, 2.0), ValueError, "twice"),
        (lambda: cx.grad(len)("text"), TypeError, "holds a str"),
        (lambda: cx.grad(3), TypeError, "expected a function"),
        (lambda: cx.jvp(cx.sin, 1.0, 1.0), TypeError, "tuples"),
        (lambda: cx.jvp(cx.sin, (1.0,), (1.0, 2.0)), TypeError, "structure"),
        (lambda: cx.jvp(cx.sin, (1.0,), (1j,)), TypeError, "real part"),
        (lambda: cx.vjp(cx.sin, cx.ones(2))[1](1.0), ValueError, "shape"),
        (lambda: cx.vmap(cx.add)(cx.ones(2), cx.ones(3)), ValueError, r"\[2, 3\]"),
        (lambda: cx.vmap(cx.sin)(1.0), ValueError, "no axis"),
        (lambda: cx.vmap(cx.sin, None)(cx.ones(2)), ValueError, "no argument"),
        (lambda: cx.vmap(cx.sin, (0, 0))(cx.ones(2)), ValueError, "in_axes"),
        (lambda: cx.vmap(cx.sin, 1)(cx.ones(2)), np.exceptions.AxisError, "vmap"),
        (lambda: cx.vmap(cx.sin, 0, None)(cx.ones(2)), ValueError, "out_axes"),
        (lambda: cx.vmap(lambda x: x or 1)(cx.ones(2)), TypeError, "cx.where"),
        (lambda: cx.vmap(lambda x: x[x > 0])(cx.eye(2)), TypeError, "set a shape"),
        (lambda: cx.vmap(lambda x: 2**x)(cx.asarray([1, -1])), ValueError, "negative"),
    ],
)
def test_bad_calls(call, error, message):
    with pytest.raises(error, match=message):
        call()


# vmap.


def test_axes_follow_containers():
    a, b = sample((2, 3, 4)), sample((4, 3), seed=1)

    def function(pair, label, *, extra):
        return {"sum": pair["a"] + pair["b"] + extra, "same": cx.ones(2) * len(label)}

    got = cx.vmap(function, ({"b": -1, "a": 1}, None), {"sum": -1, "same": None})(
        {"a": a, "b": b}, "abc", extra=np.arange(3.0)
    )
    want = a.transpose(0, 2, 1) + b + np.arange(3.0)
    assert_close(leaves([got["sum"], got["same"]]), [want, np.full(2, 3.0)], 1e-13)


def test_a_result_that_is_not_mapped_repeats():
    got = cx.vmap(lambda: cx.arange(2), axis_size=3)()
    got[0, 0] = 9
    assert got.tolist() == [[9, 1], [0, 1], [0, 1]]


def test_maps_nest():
    a, b = sample((2, 3)), sample((4, 3), seed=1)
    table = cx.vmap(lambda u: cx.vmap(lambda v: cx.sort(u * v)[[0, 2]])(b))(a)
    assert_close(leaves(table), [np.sort(a[:, None] * b)[..., [0, 2]]], 1e-13)


@pytest.mark.parametrize("size", [0, 1])
def test_short_batches(size):
    def function(x):
        x[[0, 2]] = cx.fft.fft(x).real[:2]
        return cx.sort(x.cumsum())[[1]] @ cx.ones((1, 2))

    got = cx.vmap(function)(cx.ones((size, 3)))
    assert (got.shape, got.tolist()) == ((size, 2), [[4, 4]] * size)


def test_a_batch_takes_as_many_kernels_as_one_element():
    x = cx.asarray(sample((64, 1000)))
    assert len(cx.explain(cx.vmap(lambda row: cx.exp(row[::2] * 2).sum())(x))) == 1


def test_a_mapped_array_prints_its_batch_and_cannot_escape(capsys):
    kept = []
    cx.vmap(lambda x: (print(x + 1), kept.append(x * 2), x)[2])(cx.eye(2))
    assert capsys.readouterr().out == "mapped [[2. 1.]\n [1. 2.]]\n"
    with pytest.raises(TypeError, match="no meaning outside"):
        kept[0] + 1


# Interrupts and threads.


def nested(x):
    """Use each kind of trace."""
    gradient = cx.grad(lambda x: cx.checkpoint(cx.sin)(x).sum())
    return cx.jvp(cx.vmap(gradient), (x,), (x,))[1]


@pytest.mark.devices("cpu")
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_an_interrupt_anywhere_leaves_no_trace_running():
    def interrupt(frame, event, argument):
        # Python looks for signals on entry to a function, and after a call.
        is_tracing = frame.f_code.co_filename.endswith(("traces.py", "contextlib.py"))
        if is_tracing and event in ("call", "c_return") and next(events) == moment:
            raise KeyboardInterrupt

    x = cx.asarray(sample((2, 3)))
    want = leaves(nested(x))
    gc.collect()
    before = _core.pool_usage()["live_bytes"]
    for moment in itertools.count():
        events = itertools.count()
        sys.setprofile(interrupt)
        try:
            nested(x)
        except KeyboardInterrupt:
            assert traces.attentive() == []
        finally:
            sys.setprofile(None)
        if next(events) <= moment:
            break
    assert moment > 20
    gc.collect()
    assert _core.pool_usage()["live_bytes"] <= before
    assert_close(leaves(nested(x)), want, 0)


@pytest.mark.devices("cpu")
def test_threads_differentiate_at_once():
    x = cx.asarray(sample((2, 20_000)))
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda k: leaves(nested(k * x)), range(12)))
    for k, got in enumerate(results):
        assert_close(got, leaves(-k * x * cx.sin(k * x)), 1e-12)


@both_modes
def test_an_assertion_may_read_a_traced_array(gradient):
    def loss(x):
        cx.testing.assert_allclose(x, 3)
        return x * x

    assert gradient(loss)(3.0) == 6


@pytest.mark.devices("gpu")
@pytest.mark.unsampled
def test_the_gradient_of_a_scatter_follows_its_arrays_to_the_gpu():
    def loss(x):
        x[cx.asarray([0], device="gpu")] = x[1]
        return (x * x).sum()

    with cx.options(device="auto"), cx.profile() as cost:
        slope = cx.grad(loss)(cx.asarray([1, 2], "float32", device="gpu"))
        assert slope.tolist() == [0, 8]
    assert cost.cpu_kernels == 0


def test_a_batch_may_not_share_a_draw_but_a_jacobian_does():
    rng = cx.random.default_rng(0)
    with pytest.raises(RuntimeError, match="whole batch"):
        cx.vmap(lambda x: x + rng.normal())(cx.ones(2))
    got = cx.jacfwd(lambda x: x * rng.normal(size=2))(cx.ones(2))
    assert got.diagonal().tolist() == cx.random.default_rng(0).normal(size=2).tolist()
