"""The kernels in each library, written as its own users would, on all of its threads.

A library gives the ways in which it can run a case: none, if it lacks the case or the
dtype. Each way has its inputs in the library's own arrays, and waits for its result.
A gradient's way gives a list: the loss, and then its gradient in each parameter.
"""

import importlib.util
import os
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

import cxarray as cx
from gradients import GRADIENTS, Problem
from kernels import KERNELS, LARGE_GRID, RESONANCES, SMALL_GRID, fft, fft2
from programs.support import Array

Run = Callable[[], Any]

GRIDS = {"scatter_small": SMALL_GRID, "scatter_large": LARGE_GRID}
_AMPLITUDE = " + ".join(f"{c} / ({m * m} - x - {1j * m * g})" for c, m, g in RESONANCES)
# The elementwise cases, for numexpr. Its own sum has one thread, so NumPy adds up.
FORMULAS = {
    "multiply_add": "x * y + z",
    "shared_sum": "(x + y) + (x + y)",
    "phase_screen": "exp(5j * x) / x",
    "breit_wigner": f"log(real(abs({_AMPLITUDE})) ** 2)",
    "structure_factor": "x * exp(1j * y)",
}


class Library(NamedTuple):
    name: str
    package: str
    ways: Callable[[str, list[Array]], list[Run]]  # Given a case and its inputs.
    to_numpy: Callable[[Any], Array] = np.asarray
    gradient_ways: Callable[[str, Problem], list[Run]] | None = None
    # Whether its complex gradients are the conjugates of ours.
    conjugates: bool = False


def _is_single(inputs: list[Array]) -> bool:
    return any(x.dtype in (np.float32, np.complex64) for x in inputs)


def _fft_axes(case: str) -> tuple[int, ...] | None:
    axes: dict[object, tuple[int, ...]] = {fft: (-1,), fft2: (-2, -1)}
    return axes.get(KERNELS[case].compute)


def _import_jax() -> Any:
    jax = import_module("jax")
    jax.config.update("jax_enable_x64", True)
    return jax


def _import_torch() -> Any:
    torch = import_module("torch")
    torch.set_num_threads(os.cpu_count() or 1)
    return torch


def with_numpy(case: str, inputs: list[Array]) -> list[Run]:
    return [partial(KERNELS[case].compute, np, *inputs)]


def with_cxarray(case: str, inputs: list[Array]) -> list[Run]:
    own = [cx.asarray(x) for x in inputs]
    cx.eval(own)

    def run() -> Array:
        result = KERNELS[case].compute(cx, *own)
        cx.eval(result)
        return result

    return [run]


def with_scipy(case: str, inputs: list[Array]) -> list[Run]:
    if not (axes := _fft_axes(case)):
        return []
    return [partial(import_module("scipy.fft").fftn, *inputs, axes=axes, workers=-1)]


def with_ducc(case: str, inputs: list[Array]) -> list[Run]:
    if not (axes := _fft_axes(case)):
        return []
    return [partial(import_module("ducc0").fft.c2c, *inputs, axes=axes, nthreads=0)]


def with_numexpr(case: str, inputs: list[Array]) -> list[Run]:
    """It has no complex64."""
    if case not in FORMULAS or _is_single(inputs):
        return []
    numexpr = import_module("numexpr")
    numexpr.set_num_threads(min(os.cpu_count() or 1, numexpr.MAX_THREADS))

    def evaluate(*arrays: Array) -> Array:
        return numexpr.evaluate(FORMULAS[case], dict(zip("xyz", arrays, strict=False)))

    own: dict[str, Callable[..., Array]] = {
        "breit_wigner": lambda s: evaluate(s).sum(),
        "structure_factor": lambda f, q, r: evaluate(f, q @ r.T).sum(axis=1),
    }
    return [partial(own.get(case, evaluate), *inputs)]


def with_jax(case: str, inputs: list[Array]) -> list[Run]:
    """Compile the case with `jit`, at its first call, for the CPU."""
    if case == "tiny_ops":  # Compiling the loop would leave no calls to time.
        return []
    jax = _import_jax()

    def scatter(index: Array, values: Array) -> Array:
        return jax.numpy.zeros(GRIDS[case], values.dtype).at[index].add(values)

    def recurrence(a: Array, b: Array) -> Array:
        def step(h: Array, row: tuple[Array, Array]) -> tuple[Array, Array]:
            h = row[0] * h + row[1]
            return h, h

        return jax.lax.scan(step, jax.numpy.zeros_like(b[0]), (a, b))[1]

    own = {"recurrence": recurrence, **dict.fromkeys(GRIDS, scatter)}
    compiled = jax.jit(own.get(case, partial(KERNELS[case].compute, jax.numpy)))
    arrays = jax.device_put(inputs, jax.devices("cpu")[0])
    return [lambda: compiled(*arrays).block_until_ready()]


def with_torch(device: str, case: str, inputs: list[Array]) -> list[Run]:
    """Run the case eagerly. MPS has no double precision."""
    if device == "mps" and not _is_single(inputs):
        return []
    torch = _import_torch()

    def scatter(index: Array, values: Array) -> Array:
        return values.new_zeros(GRIDS[case]).index_add_(0, index, values)

    compute: Callable[..., Array] = (
        scatter if case in GRIDS else partial(KERNELS[case].compute, torch)
    )
    arrays = [torch.tensor(x, device=device) for x in inputs]

    def run() -> Array:
        result = compute(*arrays)
        if device == "mps":
            torch.mps.synchronize()
        return result

    return [run]


def with_mlx(device: str, case: str, inputs: list[Array]) -> list[Run]:
    """Run the case as it is, and an elementwise one compiled too. No complex128."""
    if not _is_single(inputs):
        return []
    mx = import_module("mlx.core")

    def scatter(index: Array, values: Array) -> Array:
        return mx.zeros(GRIDS[case], values.dtype).at[index].add(values)

    def recurrence(a: Array, b: Array) -> Array:
        rows = [b[0]]
        for t in range(1, len(b)):
            rows.append(a[t] * rows[-1] + b[t])
        return mx.stack(rows)

    own = {"recurrence": recurrence, **dict.fromkeys(GRIDS, scatter)}
    compute = own.get(case, partial(KERNELS[case].compute, mx))
    arrays = [mx.array(x) for x in inputs]

    def run(function: Callable[..., Array]) -> Array:
        with mx.stream(getattr(mx, device)):
            result = function(*arrays)
            mx.eval(result)
        return result

    functions = [compute, mx.compile(compute)] if case in FORMULAS else [compute]
    return [partial(run, function) for function in functions]


def gradient_with_cxarray(case: str, problem: Problem) -> list[Run]:
    parameters, constants = ([cx.asarray(x) for x in group] for group in problem)
    cx.eval(parameters, constants)
    both = cx.value_and_grad(partial(GRADIENTS[case].loss, cx))

    def run() -> list[Array]:
        loss, gradients = both(parameters, *constants)
        cx.eval(loss, gradients)
        return [loss, *gradients]

    return [run]


def value_with_cxarray(case: str, problem: Problem) -> list[Run]:
    parameters, constants = ([cx.asarray(x) for x in group] for group in problem)
    cx.eval(parameters, constants)

    def run() -> list[Array]:
        loss = GRADIENTS[case].loss(cx, parameters, *constants)
        cx.eval(loss)
        return [loss]

    return [run]


def gradient_with_jax(case: str, problem: Problem) -> list[Run]:
    jax = _import_jax()
    both = jax.jit(jax.value_and_grad(partial(GRADIENTS[case].loss, jax.numpy)))
    parameters, constants = jax.device_put(problem, jax.devices("cpu")[0])

    def run() -> list[Array]:
        loss, gradients = jax.block_until_ready(both(parameters, *constants))
        return [loss, *gradients]

    return [run]


def gradient_with_torch(case: str, problem: Problem) -> list[Run]:
    torch = _import_torch()
    parameters = [torch.tensor(x, requires_grad=True) for x in problem.parameters]
    constants = [torch.tensor(x) for x in problem.constants]

    def run() -> list[Array]:
        loss = GRADIENTS[case].loss(torch, parameters, *constants)
        return [loss.detach(), *torch.autograd.grad(loss, parameters)]

    return [run]


def _from_torch(tensor: Any) -> Array:
    return tensor.cpu().numpy()


NUMPY = Library("NumPy", "numpy", with_numpy)
CXARRAY = Library("cxarray", "cxarray", with_cxarray, np.asarray, gradient_with_cxarray)
# The loss without its gradient, which takes turns with the others but is no peer.
VALUE_ALONE = CXARRAY._replace(name="Value alone", gradient_ways=value_with_cxarray)
CPU_PEERS = [
    Library("SciPy", "scipy", with_scipy),
    Library("numexpr", "numexpr", with_numexpr),
    Library("JAX", "jax", with_jax, np.asarray, gradient_with_jax, conjugates=True),
    Library(
        "PyTorch", "torch", partial(with_torch, "cpu"), _from_torch, gradient_with_torch
    ),
    Library("MLX", "mlx", partial(with_mlx, "cpu")),
    Library("ducc0", "ducc0", with_ducc),
]
GPU_PEERS = [
    Library("MLX GPU", "mlx", partial(with_mlx, "gpu")),
    Library("PyTorch MPS", "torch", partial(with_torch, "mps"), _from_torch),
]


def _is_present(peer: Library) -> bool:
    if importlib.util.find_spec(peer.package) is None:
        return False
    if peer not in GPU_PEERS:
        return True
    if peer.package == "mlx":
        return bool(import_module("mlx.core").metal.is_available())
    return bool(import_module("torch").backends.mps.is_available())


def find_peers(device: str) -> tuple[list[Library], list[str]]:
    """Give the peers that can run here, NumPy first, and the names of the others."""
    wanted = CPU_PEERS if device == "cpu" else CPU_PEERS + GPU_PEERS
    present = [peer for peer in wanted if _is_present(peer)]
    return [NUMPY, *present], [peer.name for peer in wanted if peer not in present]
