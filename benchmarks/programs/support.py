"""What the programs and their checks have in common."""

from typing import Any

import numpy as np

Array = Any
Namespace = Any
Results = dict[str, Array]

REAL = {"complex64": "float32", "complex128": "float64"}


def to_host(results: Results, dtype: str, wide: tuple[str, ...] = ()) -> Results:
    """Check that no result changed precision; return host copies in double."""
    out = {}
    for name, value in results.items():
        a = np.asarray(value)
        allowed = ("float64",) if name in wide else (dtype, REAL[dtype])
        assert a.dtype.name in allowed, f"{name} is {a.dtype}, expected {allowed}"
        out[name] = a.astype(np.result_type(a, np.float64))
    return out


def assert_close(name: str, got: Array, want: Array, tol: float) -> None:
    """Assert that the largest error over the largest true value is below tol."""
    error = np.max(np.abs(got - want)) / np.max(np.abs(want))
    assert error < tol, f"{name}: error {error:.2e}, allowed {tol:.0e}"


def tolerance(dtype: str, single: float, double: float) -> float:
    """Pick the tolerance for a dtype."""
    return single if dtype == "complex64" else double


def noise(rng: np.random.Generator, *shape: int) -> Array:
    """Draw complex Gaussian noise on the host."""
    return rng.standard_normal(shape) + 1j * rng.standard_normal(shape)
