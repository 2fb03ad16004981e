"""Single expressions that each stress one part of an array library."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from programs.support import REAL, Array, Namespace, noise

RESONANCES = [  # coupling, mass, width
    (1.0 + 0.0j, 0.775, 0.149),
    (0.3 + 0.4j, 0.990, 0.055),
    (-0.5 + 0.2j, 1.275, 0.187),
]
TINY_STEPS = 10_000
INDICES = 2**22
TABLE = 2**20
SMALL_GRID = 2**16
LARGE_GRID = 2**22
# What a polynomial of full precision takes, with the reduction of its argument.
SINCOS_FLOPS = 30
LOG_FLOPS = 20


class Kernel(NamedTuple):
    inputs: Callable[[str], list[Array]]  # NumPy arrays, given the complex dtype.
    compute: Callable[..., Array]  # Takes the namespace, then the inputs.
    target: float  # The speed-up over the best peer that cxarray aims for.
    # The real operations that it needs. None if only the cost of a call matters.
    flops: float | None = 0


def complex_inputs(count: int, *shape: int) -> Callable[[str], list[Array]]:
    def inputs(dtype: str) -> list[Array]:
        rng = np.random.default_rng(0)
        return [noise(rng, *shape).astype(dtype) for _ in range(count)]

    return inputs


def real_inputs(*shapes: tuple[int, ...]) -> Callable[[str], list[Array]]:
    def inputs(dtype: str) -> list[Array]:
        rng = np.random.default_rng(0)
        return [rng.uniform(0.3, 3, shape).astype(REAL[dtype]) for shape in shapes]

    return inputs


def gather_inputs(size: int, count: int, dtype: str) -> list[Array]:
    rng = np.random.default_rng(0)
    return [noise(rng, size).astype(dtype), rng.integers(0, size, count)]


def scatter_inputs(size: int, count: int, dtype: str) -> list[Array]:
    rng = np.random.default_rng(0)
    return [rng.integers(0, size, count), noise(rng, count).astype(dtype)]


def recurrence_inputs(steps: int, lines: int, dtype: str) -> list[Array]:
    a, b = complex_inputs(2, steps, lines)(dtype)
    return [0.99 * a / abs(a), b]


def multiply_add(xp: Namespace, a: Array, b: Array, c: Array) -> Array:
    return a * b + c


def shared_sum(xp: Namespace, x: Array, y: Array) -> Array:
    z = x + y
    a = x + y
    return a + z


def phase_screen(xp: Namespace, r: Array) -> Array:
    return xp.exp(5j * r) / r


def breit_wigner(xp: Namespace, s: Array) -> Array:
    first, second, third = (c / (m * m - s - 1j * m * g) for c, m, g in RESONANCES)
    return xp.sum(xp.log(abs(first + second + third) ** 2))


def structure_factor(xp: Namespace, f: Array, q: Array, r: Array) -> Array:
    return xp.sum(f * xp.exp(1j * (q @ r.T)), axis=1)


def gather(xp: Namespace, table: Array, index: Array) -> Array:
    return table[index]


def scatter(size: int, xp: Namespace, index: Array, values: Array) -> Array:
    totals = xp.zeros(size, values.dtype)
    xp.add.at(totals, index, values)
    return totals


def cumsum(xp: Namespace, a: Array) -> Array:
    return xp.cumsum(a, axis=0)


def recurrence(xp: Namespace, a: Array, b: Array) -> Array:
    if hasattr(xp, "linear_recurrence"):
        return xp.linear_recurrence(a, b)
    h = xp.empty_like(b)
    h[0] = b[0]
    for t in range(1, len(b)):
        h[t] = a[t] * h[t - 1] + b[t]
    return h


def fft(xp: Namespace, a: Array) -> Array:
    return xp.fft.fft(a)


def fft2(xp: Namespace, a: Array) -> Array:
    return xp.fft.fft2(a)


def matmul(xp: Namespace, a: Array, b: Array) -> Array:
    return a @ b


def tiny_ops(xp: Namespace, a: Array, b: Array) -> Array:
    for _ in range(TINY_STEPS):
        a = a + b
    return a


def fft_case(compute: Callable[..., Array], target: float, *shape: int) -> Kernel:
    """Count 5 n log2(n) operations for n points, as is usual for any algorithm."""
    points = math.prod(shape) if compute is fft2 else shape[-1]
    flops = 5 * math.prod(shape) * math.log2(points)
    return Kernel(complex_inputs(1, *shape), compute, target, flops)


def scatter_case(size: int, target: float) -> Kernel:
    return Kernel(
        partial(scatter_inputs, size, INDICES), partial(scatter, size), target
    )


KERNELS = {
    "multiply_add": Kernel(complex_inputs(3, 2**22), multiply_add, 2),
    "shared_sum": Kernel(complex_inputs(2, 2**22), shared_sum, 1.5),
    "phase_screen": Kernel(
        real_inputs((2048, 2048)), phase_screen, 20, 2048**2 * (3 + SINCOS_FLOPS)
    ),
    "breit_wigner": Kernel(
        real_inputs((2**21,)), breit_wigner, 2, 2**21 * (44 + LOG_FLOPS)
    ),
    "structure_factor": Kernel(
        real_inputs((4096,), (4096, 3), (4096, 3)),
        structure_factor,
        20,
        4096**2 * (9 + SINCOS_FLOPS),
    ),
    "gather": Kernel(partial(gather_inputs, TABLE, INDICES), gather, 2),
    "scatter_small": scatter_case(SMALL_GRID, 1.1),
    "scatter_large": scatter_case(LARGE_GRID, 2),
    "fft2": fft_case(fft2, 1.5, 2048, 2048),
    "fft_batch": fft_case(fft, 1.5, 1024, 4096),
    "fft_mixed": fft_case(fft2, 1, 1000, 1000),
    "fft_long": fft_case(fft, 1, 2**22),
    "fft_prime": fft_case(fft, 1, 256, 4099),
    "matmul": Kernel(complex_inputs(2, 1024, 1024), matmul, 0.95, 8 * 1024**3),
    "small_matmul": Kernel(
        complex_inputs(2, 500_000, 3, 3), matmul, 5, 500_000 * 8 * 3**3
    ),
    "cumsum": Kernel(complex_inputs(1, 4096, 1024), cumsum, 5),
    "recurrence": Kernel(partial(recurrence_inputs, 4096, 1024), recurrence, 2.5),
    "tiny_ops": Kernel(complex_inputs(2, 16), tiny_ops, 0.7, None),
}
