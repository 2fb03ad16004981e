"""Check derivatives against finite differences, and `vmap` against a loop."""

import numpy as np

import cxarray as cx
from oracle import sample

STEP = 2.0**-17


def leaves(result):
    """Give the arrays of a result on the host."""
    return [np.array(each) for each in as_list(result)]


def as_list(result):
    return list(result) if isinstance(result, tuple | list) else [result]


def pairing(left, right):
    return sum(np.vdot(a, b).real for a, b in zip(left, right, strict=True))


def assert_close(got, want, tolerance):
    for a, b in zip(got, want, strict=True):
        scale = tolerance * max(np.abs(b).max(initial=0), 1)
        np.testing.assert_allclose(
            a, b, rtol=0, atol=scale, equal_nan=False, strict=True
        )


def on_host(function):
    """Make a function of NumPy arrays, which it leaves as they are."""
    return lambda *inputs: leaves(function(*map(cx.array, inputs)))


def directions(inputs):
    """Give a real direction in each input alone, and an imaginary one if it has it."""
    for i, x in enumerate(inputs):
        for unit in (1, 1j) if x.dtype.kind == "c" else (1,):
            v = [np.zeros_like(each) for each in inputs]
            v[i][...] = unit * sample(x.shape, seed=20 + i)
            yield v


def assert_derivatives(function, *inputs, reference=None, tolerance=1e-6):
    """Check `jvp` against a central difference, and that `vjp` is its adjoint."""
    reference = reference or on_host(function)

    def listed(*arguments):
        return as_list(function(*arguments))

    outputs, pull_back = cx.vjp(listed, *inputs)
    assert_close(leaves(outputs), reference(*inputs), 1e-10)
    g = [sample(y.shape, y.dtype, seed=40 + i) for i, y in enumerate(outputs)]
    cotangents = leaves(pull_back(g))
    assert [(c.shape, c.dtype) for c in cotangents] == [
        (x.shape, x.dtype) for x in inputs
    ]
    for v in directions(inputs):
        ahead, behind = (
            reference(*(x + step * dx for x, dx in zip(inputs, v, strict=True)))
            for step in (STEP, -STEP)
        )
        slopes = [(a - b) / (2 * STEP) for a, b in zip(ahead, behind, strict=True)]
        tangents = leaves(cx.jvp(listed, inputs, v)[1])
        assert_close(tangents, slopes, tolerance)
        scale = max(pairing(map(abs, g), map(abs, tangents)), 1)
        assert abs(pairing(g, tangents) - pairing(cotangents, v)) < 1e-10 * scale


def assert_second_derivatives(function, *inputs, tolerance=1e-6):
    """Check the derivatives of a gradient, which takes both modes over reverse."""

    def loss(*arguments):
        outputs = enumerate(as_list(function(*arguments)))
        return sum(
            cx.sin(y * sample(y.shape, seed=i) / 4).real.sum() for i, y in outputs
        )

    gradient = cx.grad(loss, argnums=tuple(range(len(inputs))))
    assert_derivatives(gradient, *inputs, tolerance=tolerance)


def assert_maps(function, *batches, tolerance=1e-12):
    """Check `vmap` with every argument mapped, and with each alone."""
    count = len(batches)
    choices = {
        (0,) * count,
        *(tuple(0 if j == i else None for j in range(count)) for i in range(count)),
    }
    for axes in sorted(choices, key=str):
        given = [
            x if axis == 0 else x[0] for x, axis in zip(batches, axes, strict=True)
        ]
        rows = [
            on_host(function)(
                *(
                    x[i] if axis == 0 else x[0]
                    for x, axis in zip(batches, axes, strict=True)
                )
            )
            for i in range(len(batches[0]))
        ]
        got = leaves(cx.vmap(function, axes)(*map(cx.array, given)))
        want = [np.stack(column) for column in zip(*rows, strict=True)]
        for a, b in zip(got, want, strict=True):
            if b.dtype.kind in "fc":
                assert_close([a], [b], tolerance)
            else:
                np.testing.assert_array_equal(a, b, strict=True)


def assert_transforms(function, *inputs, second=True):
    """Check every transform near a point."""
    assert_derivatives(function, *inputs)
    if second:
        assert_second_derivatives(function, *inputs, tolerance=1e-5)
    batches = [x + sample((3, *x.shape), x.dtype, seed=60) / 64 for x in inputs]
    assert_maps(function, *batches)
