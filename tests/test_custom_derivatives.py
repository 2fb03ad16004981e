"""`stop_gradient`, `custom_vjp` and `checkpoint`."""

from types import SimpleNamespace

import numpy as np
import pytest

import cxarray as cx
from cxarray import _core
from derivatives import assert_close, assert_maps, assert_transforms, leaves
from oracle import sample, tuned


def test_stop_gradient_hides_from_derivatives_but_not_from_vmap():
    def loss(x):
        frozen = cx.stop_gradient({"x": x, "label": "a"})
        return (x * frozen["x"]).sum() * len(frozen["label"])

    x = cx.asarray([[1.0, 2.0], [3.0, 4.0]])
    for gradient in (cx.grad, cx.jacfwd):
        assert cx.vmap(gradient(loss))(x).tolist() == x.tolist()
        assert gradient(lambda x: cx.vmap(loss)(x).sum())(x).tolist() == x.tolist()
    assert cx.hessian(loss)(x[0]).tolist() == [[0, 0], [0, 0]]


@cx.custom_vjp
def wave(z, pair, power):
    return {"field": cx.exp(z) * pair[0] ** power, "count": cx.asarray(power)}


def wave_forward(z, pair, power):
    output = wave(z, pair, power)
    return output, (output["field"], pair[0], power)


def wave_backward(saved, g):
    field, scale, power = saved
    dz = field.conj() * g["field"]
    return dz, ((dz.real * power / scale).sum(), None), None


wave.defvjp(wave_forward, wave_backward)


def test_a_custom_rule_serves_every_transform():
    def function(z, scale):
        return wave(z, (scale, None), 3)["field"] * z

    assert_transforms(function, sample((4,), "complex128"), np.array(1.5))


@cx.custom_vjp
def tripled_slope(x):
    return x * 1


tripled_slope.defvjp(lambda x: (x * 1, None), lambda _, g: (3 * g,))


@pytest.mark.parametrize("gradient", [cx.grad, cx.jacfwd])
def test_the_custom_rule_is_the_one_that_counts(gradient):
    x = cx.ones(2)
    assert gradient(lambda x: tripled_slope(x).sum())(x).tolist() == [3, 3]
    assert gradient(lambda x: cx.vmap(tripled_slope)(x).sum())(x).tolist() == [3, 3]
    assert cx.vmap(gradient(tripled_slope))(x).tolist() == [3, 3]
    assert gradient(lambda x: cx.checkpoint(tripled_slope)(x).sum())(x).tolist() == [
        3,
        3,
    ]


def test_a_custom_function_may_leave_the_graph():
    @cx.custom_vjp
    def on_host(x):
        return cx.asarray(np.sin(np.array(x)))

    on_host.defvjp(lambda x: (on_host(x), x), lambda x, g: (np.cos(np.array(x)) * g,))

    def loss(x):
        y = on_host(x)
        x[...] = 100  # The rule must see it as it was.
        return y.sum()

    assert cx.grad(loss)(cx.zeros(2)).tolist() == [1, 1]


@pytest.mark.parametrize(
    ("fwd", "bwd", "error", "message"),
    [
        (None, None, TypeError, "defvjp"),
        (lambda x: x, lambda _, g: (g,), TypeError, "residuals"),
        (lambda x: (x, None), lambda _, g: g, TypeError, "a tuple of 1"),
        (lambda x: (x, None), lambda _, g: (g[:1],), ValueError, "shape"),
    ],
)
def test_a_bad_rule_is_refused(fwd, bwd, error, message):
    function = cx.custom_vjp(lambda x: x)
    if fwd:
        function.defvjp(fwd, bwd)
    with pytest.raises(error, match=message):
        cx.grad(lambda x: function(x).sum())(cx.ones(2))


@pytest.mark.parametrize("use", [lambda y: y * 2, lambda y: y[[0, 0]], cx.linalg.norm])
def test_a_custom_function_may_not_hide_a_traced_array(use):
    def loss(y):
        function = cx.custom_vjp(lambda x: x * use(y))
        function.defvjp(lambda x: (x * use(y), None), lambda _, g: (g,))
        return function(y).sum()

    with pytest.raises(TypeError, match="not among its arguments"):
        cx.grad(loss)(cx.ones(2))


def test_a_checkpoint_repeats_what_was_done_and_not_the_function():
    def program(x, wrap):
        calls, kept = [], []
        for t in range(1, 4):

            def step():
                calls.append(t)  # noqa: B023
                x[t:] *= cx.fft.ifft(cx.sin(x * t))[:-t]  # noqa: B023
                kept.append(x[[0, t]] ** 2)  # noqa: B023

            wrap(step)()
        assert calls == [1, 2, 3]
        return x, cx.stack(kept)

    x = sample((5,), "complex128") / 4
    assert_transforms(lambda x: program(x, cx.checkpoint), x)


def peak_of(function):
    """Give the most bytes that arrays took during a call, and its results."""
    _core.reset_peak()
    before = _core.pool_usage()["live_bytes"]
    results = leaves(function())
    return _core.pool_usage()["peak_bytes"] - before, results


@pytest.mark.devices("cpu")
def test_a_checkpoint_cuts_the_memory_of_a_long_simulation():
    psi = cx.asarray(sample((2048,), "complex128") / 8)
    drift = cx.exp(1j * cx.linspace(0, 1, psi.size))

    def simulate(potential, wrap):
        def advance(psi, start):
            for t in range(start, start + 25):
                kicked = psi * cx.exp(1j * (potential * (t % 3) + abs(psi) ** 2) / 100)
                psi = cx.fft.ifft(cx.fft.fft(kicked) * drift * (1 - 1e-6 * t))
            return psi

        state = psi
        for start in range(0, 1000, 25):
            state = wrap(advance)(state, start)
        return (abs(state[:100]) ** 2).sum()

    potential = cx.asarray(sample(psi.shape))
    with tuned(flush_nodes=128):
        plain, want = peak_of(lambda: cx.grad(simulate)(potential, lambda f: f))
        saving, got = peak_of(lambda: cx.grad(simulate)(potential, cx.checkpoint))
        forwards, _ = peak_of(
            lambda: cx.jvp(
                lambda v: simulate(v, lambda f: f), (potential,), (potential,)
            )
        )
    assert_close(got, want, 1e-10)
    assert plain > 1000 * psi.nbytes
    assert saving < plain / 10
    assert forwards < plain / 10


def test_a_checkpoint_under_vmap():
    step = cx.checkpoint(lambda x: cx.cumsum(cx.sin(x) * x[::-1]))
    x = sample((3, 4))
    assert_maps(cx.grad(lambda x: step(step(x)).sum()), x)
    assert_transforms(cx.vmap(lambda x: step(step(x))), x)


@pytest.mark.devices("cpu")
@pytest.mark.parametrize("is_traced", [True, False])
def test_checkpoints_that_fill_in_a_history_do_not_copy_it(is_traced):
    def simulate(x, wrap):
        history = cx.zeros((200, x.size))

        def advance(state, t):
            history[t] = state if is_traced else t
            return cx.sin(state) + history[t - 1] / 8

        for t in range(len(history)):
            x = wrap(advance)(x, t)
        return history.sum() + x.sum()

    x = cx.asarray(sample((64,)))
    peak, got = peak_of(lambda: cx.grad(simulate)(x, cx.checkpoint))
    assert_close(got, leaves(cx.grad(simulate)(x, lambda f: f)), 1e-10)
    assert peak < 10 * 200 * x.nbytes


def test_small_writes_in_a_checkpoint_mix_with_reads_and_large_writes():
    def program(x):
        a = cx.tile(x, 10)

        def step():
            size = abs(a[:2])
            a[0] = a[1] * x[0]
            a[2:4] += size**2
            a[5] = cx.sin(a).sum()
            a[1:] *= cx.cos(a[:-1])

        cx.checkpoint(lambda: [cx.checkpoint(step)(), step()])()
        return a

    assert_transforms(program, sample((2,), "complex128") / 4, second=False)


def test_a_numpy_residual_counts_as_it_was():
    scale = cx.custom_vjp(lambda x, k: x * k)
    scale.defvjp(lambda x, k: (x * k, k), lambda k, g: (g * k, None))

    def loss(x, wrap):
        k = np.array([2.0, 3.0])
        y = wrap(lambda x: scale(x, k))(x)
        k[:] = 0
        return y.sum()

    for wrap in (lambda f: f, cx.vmap):
        assert cx.grad(loss)(cx.ones((1, 2)), wrap).tolist() == [[2, 3]]


def test_a_residual_may_be_a_function():
    sine = cx.custom_vjp(cx.sin)
    sine.defvjp(lambda x: cx.vjp(cx.sin, x), lambda pull_back, g: pull_back(g))
    assert_transforms(cx.vmap(sine), sample((3,)))


def test_an_array_inside_an_object_does_not_get_round_a_rule():
    rounded = cx.custom_vjp(lambda box: cx.rint(box.x))
    rounded.defvjp(lambda box: (cx.rint(box.x), None), lambda _, g: (g,))
    with pytest.raises(TypeError, match="not among its arguments"):
        cx.grad(lambda x: rounded(SimpleNamespace(x=x)))(1.5)
    with pytest.raises(TypeError, match="SimpleNamespace"):
        cx.grad(lambda x: cx.stop_gradient(SimpleNamespace(x=x)).x)(1.5)
