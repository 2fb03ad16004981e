"""Single expressions that each stress one part of an array library."""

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
SMALL_TARGET = 2**16
LARGE_TARGET = 2**22


class Kernel(NamedTuple):
    inputs: Callable[[str], list[Array]]  # NumPy arrays, given the complex dtype.
    compute: Callable[..., Array]  # Takes the namespace, then the inputs.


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


def gather_inputs(dtype: str) -> list[Array]:
    rng = np.random.default_rng(0)
    return [noise(rng, TABLE).astype(dtype), rng.integers(0, TABLE, INDICES)]


def scatter_inputs(size: int, dtype: str) -> list[Array]:
    rng = np.random.default_rng(0)
    return [rng.integers(0, size, INDICES), noise(rng, INDICES).astype(dtype)]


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


def matmul(xp: Namespace, a: Array, b: Array) -> Array:
    return a @ b


def tiny_ops(xp: Namespace, a: Array, b: Array) -> Array:
    for _ in range(TINY_STEPS):
        a = a + b
    return a


KERNELS = {
    "multiply_add": Kernel(complex_inputs(3, 2**22), multiply_add),
    "shared_sum": Kernel(complex_inputs(2, 2**22), shared_sum),
    "phase_screen": Kernel(real_inputs((2048, 2048)), phase_screen),
    "breit_wigner": Kernel(real_inputs((2**21,)), breit_wigner),
    "structure_factor": Kernel(
        real_inputs((4096,), (4096, 3), (4096, 3)), structure_factor
    ),
    "gather": Kernel(gather_inputs, gather),
    "scatter_small": Kernel(
        partial(scatter_inputs, SMALL_TARGET), partial(scatter, SMALL_TARGET)
    ),
    "scatter_large": Kernel(
        partial(scatter_inputs, LARGE_TARGET), partial(scatter, LARGE_TARGET)
    ),
    "cumsum": Kernel(complex_inputs(1, 4096, 1024), cumsum),
    "matmul": Kernel(complex_inputs(2, 1024, 1024), matmul),
    "small_matmul": Kernel(complex_inputs(2, 500_000, 3, 3), matmul),
    "tiny_ops": Kernel(complex_inputs(2, 16), tiny_ops),
}
