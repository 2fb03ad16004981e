"""Runs every family of kernels on each device against NumPy, and reports."""

import os
import platform
from collections.abc import Callable
from typing import Any

import numpy as np

import cxarray as cx
from cxarray import _core

# Large enough that a reduction on the GPU takes a second pass.
_SHAPE = (67, 301)
# The error allowed, relative to a result's largest element.
_TOLERANCES = {
    "int32": 0.0,
    "float32": 2e-5,
    "complex64": 2e-5,
    "float64": 1e-13,
    "complex128": 1e-13,
}
_DOUBLE_SINGLE_TOLERANCE = 2e-12


def _slice_update(xp: Any, x: Any) -> tuple[Any, ...]:
    x[1:, ::2] += x[:-1, ::2]
    x[3] = 7
    return (x,)


def _transcendental(xp: Any, x: Any) -> tuple[Any, ...]:
    return xp.exp(x / 4), xp.log(x), xp.sin(x), xp.sqrt(x), xp.exp(2j * x) / x


def _repeated_indices(xp: Any) -> Any:
    """Give one index for each column, of both signs, so that updates race."""
    return xp.asarray(np.random.default_rng(1).integers(-9, 9, _SHAPE[1]))


def _assign_at(xp: Any, x: Any) -> tuple[Any, ...]:
    x[0, _repeated_indices(xp)] = x[1]
    return (x,)


def _add_at(xp: Any, x: Any) -> tuple[Any, ...]:
    xp.add.at(x[0], _repeated_indices(xp), x[1])
    return (x,)


def _sorts(xp: Any, x: Any) -> tuple[Any, ...]:
    # The long line takes merges after its blocks are sorted.
    return xp.sort(x[:, :9], 0), xp.argsort(x[:15].ravel(), kind="stable")


def _products(xp: Any, x: Any) -> tuple[Any, ...]:
    small = x[:, :300].reshape(-1, 5, 5)
    return x[:40, :90] @ x[:50, :90].T.conj(), x @ x[0], small @ small.mT


def _transforms(xp: Any, x: Any) -> tuple[Any, ...]:
    # 67 is a prime, and the long line takes several passes on the GPU.
    return xp.fft.fft2(x[:, :60]), xp.fft.irfft(xp.fft.rfft(x.real.ravel()[:6000]))


def _recurrence(xp: Any, x: Any) -> tuple[Any, ...]:
    a = x / 8 if x.dtype.kind in "fc" else x.copy()
    if xp is cx:
        return (cx.linear_recurrence(a, x),)
    for t in range(1, len(x)):
        x[t] += a[t] * x[t - 1]
    return (x,)


def _small_matrices(xp: Any, x: Any) -> tuple[Any, ...]:
    a = x[:, :16].reshape(-1, 4, 4) + 30 * xp.eye(4, dtype=x.dtype)
    return xp.linalg.solve(a, a.mT), xp.linalg.det(a), xp.linalg.cholesky(a)


# Each takes a namespace and an array, and gives arrays.
_FAMILIES: dict[str, Callable[[Any, Any], tuple[Any, ...]]] = {
    "elementwise": lambda xp, x: (x * x + 2, xp.where(x.real > 2, x, -x)),
    "transcendental": _transcendental,
    "strided loads": lambda xp, x: (x[::-1, 1::2].T + x[:, 0],),
    "rolled loads": lambda xp, x: (xp.roll(x, (2, -5), (0, 1)) - x,),
    "arange, fill": lambda xp, x: (xp.arange(3, 999, 2, x.dtype), xp.full_like(x, 3)),
    "copies, casts": lambda xp, x: (
        xp.concatenate([x.T, x.T[::2]]),
        *(x.real.astype(dtype) for dtype in ("uint8", "int64", "float16")),
    ),
    "slice updates": _slice_update,
    "full reductions": lambda xp, x: ((x * x).sum(), x.max()),
    "row reductions": lambda xp, x: ((x * x).sum(1), x.min(1)),
    "column reductions": lambda xp, x: ((x * x).sum(0), (x.real > 4).any(0)),
    "ordered reductions": lambda xp, x: (xp.subtract.reduce(x, 0),),
    "arg-reductions": lambda xp, x: (x.argmax(), x.argmin(0), x.argmax(1)),
    "gathers": lambda xp, x: (x[:9, _repeated_indices(xp)],),
    "scattered writes": _assign_at,
    "scattered sums": _add_at,
    "scans": lambda xp, x: (x.cumsum(0, x.dtype), x.cumsum(1, x.dtype)),
    "sorts": _sorts,
    "matmul": _products,
    "FFTs": _transforms,
    "recurrences": _recurrence,
    "small matrices": _small_matrices,
}


def _sample(dtype: str) -> Any:
    real, imag = np.random.default_rng(0).uniform(1, 5, (2, *_SHAPE))
    return (real + 1j * imag if "complex" in dtype else real).astype(dtype)


def _tolerance(device: str, dtype: np.dtype[Any]) -> float:
    if device == "gpu" and dtype in (np.float64, np.complex128):
        return _DOUBLE_SINGLE_TOLERANCE
    return _TOLERANCES.get(dtype.name, 0.0)


def _fault(device: str, family: str, dtype: str) -> str | None:
    """Describe what is wrong with one case, if anything is."""
    program = _FAMILIES[family]
    with cx.options(device=device, fallback="error"):
        results = program(cx, cx.asarray(_sample(dtype)))
        cx.eval(results)
    for result, want in zip(results, program(np, _sample(dtype)), strict=True):
        got = np.asarray(result)
        if (got.dtype, got.shape) != (want.dtype, want.shape):
            return f"gave {got.dtype} {got.shape} for {want.dtype} {want.shape}"
        error = np.abs(got.astype(complex) - want).max()
        if not error <= _tolerance(device, want.dtype) * np.abs(want).max():
            return f"off by {error:.3g} in values up to {np.abs(want).max():.3g}"
    return None


def _faults(device: str, family: str) -> list[str]:
    faults = []
    for dtype in _TOLERANCES:
        try:
            fault = _fault(device, family, dtype)
        except Exception as error:  # Whatever it is, the report is the place for it.
            fault = f"{type(error).__name__}: {error}"
        if fault:
            faults.append(f"{family}, {dtype}, on {device}: {fault}")
    return faults


def _describe_gpu() -> str:
    try:
        return _core.gpu_name()
    except RuntimeError as error:
        return f"none. {error}"


def check() -> bool:
    """Print the report, and return whether every case passed."""
    print(
        f"cxarray {cx.__version__}, NumPy {np.__version__}, "
        f"Python {platform.python_version()}, {platform.platform()}\n"
        f"CPU: {os.cpu_count()} cores, {_core.instruction_set()}\n"
        f"GPU: {_describe_gpu()}\n"
        f"Each family runs in {', '.join(_TOLERANCES)}.\n"
    )
    devices = [device for device in cx.devices() if device != "auto"]
    print(" " * 20, *(f"{device:>6}" for device in devices))
    failures = []
    for family in _FAMILIES:
        faults = [_faults(device, family) for device in devices]
        marks = (f"{'FAILED' if found else 'ok':>6}" for found in faults)
        print(f"{family:20}", *marks, flush=True)
        failures += [found[0] for found in faults if found]
    print("", *failures or ["Every check passed."], sep="\n")
    return not failures
