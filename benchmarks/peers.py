"""Some of the kernels in JAX and PyTorch, which need not be installed."""

import importlib
import importlib.util
from collections.abc import Callable
from functools import partial
from typing import Any

from kernels import LARGE_TARGET, SMALL_TARGET
from programs.support import Array

CASES = ("gather", "scatter_small", "scatter_large", "cumsum")


def with_jax(case: str, inputs: list[Array]) -> Callable[[], Any]:
    """Compile the case with `jit`, at its first call, for the CPU."""
    jax = importlib.import_module("jax")
    jax.config.update("jax_enable_x64", True)

    def scatter(size: int, index: Array, values: Array) -> Array:
        return jax.numpy.zeros(size, values.dtype).at[index].add(values)

    compiled = jax.jit(
        {
            "gather": lambda table, index: table[index],
            "scatter_small": partial(scatter, SMALL_TARGET),
            "scatter_large": partial(scatter, LARGE_TARGET),
            "cumsum": lambda a: a.cumsum(axis=0),
        }[case]
    )
    own = jax.device_put(inputs, jax.devices("cpu")[0])
    return lambda: compiled(*own).block_until_ready()


def with_torch(case: str, inputs: list[Array]) -> Callable[[], Any]:
    """Run the case eagerly, on the CPU."""
    torch = importlib.import_module("torch")

    def scatter(size: int, index: Array, values: Array) -> Array:
        return torch.zeros(size, dtype=values.dtype).index_add_(0, index, values)

    cases: dict[str, Callable[..., Array]] = {
        "gather": lambda table, index: table[index],
        "scatter_small": partial(scatter, SMALL_TARGET),
        "scatter_large": partial(scatter, LARGE_TARGET),
        "cumsum": lambda a: a.cumsum(0),
    }
    return partial(cases[case], *map(torch.tensor, inputs))


_PEERS = {"JAX": ("jax", with_jax), "PyTorch": ("torch", with_torch)}
INSTALLED = {
    name: prepare
    for name, (module, prepare) in _PEERS.items()
    if importlib.util.find_spec(module)
}
ABSENT = [name for name in _PEERS if name not in INSTALLED]
