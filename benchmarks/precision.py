"""Measure the worst error of each floating op on the GPU, as a Markdown table.

Where there is no GPU, run it in the simulator:

    tests/metal_sim/run python benchmarks/precision.py

The reference is the CPU's float64 result, which the tests hold to a few ulp of mpmath.
"""

from __future__ import annotations

import argparse
from typing import Any

import numpy as np
from numpy.typing import NDArray

import cxarray as cx

Values = NDArray[Any]

DTYPES = ("float32", "complex64", "float64", "complex128")
OPS = """
    add subtract multiply divide reciprocal sqrt cbrt hypot power
    exp exp2 expm1 log log2 log10 log1p sin cos tan arcsin arccos arctan arctan2
    sinh cosh tanh arcsinh arccosh arctanh
""".split()  # noqa: SIM905


def nearest_pair(x: Values) -> Values:
    """Round each part to the nearest sum of two floats, times any power of two."""
    parts = np.ascontiguousarray(x).view(np.float64)
    fraction, exponent = np.frexp(parts)
    high = fraction.astype(np.float32).astype(np.float64)
    with np.errstate(invalid="ignore"):
        rounded = np.ldexp(high + (fraction - high).astype(np.float32), exponent)
    return np.where(np.isfinite(parts) & (parts != 0), rounded, parts).view(x.dtype)


def draw(rng: np.random.Generator, dtype: str, count: int) -> Values:
    """Draw normal numbers: some of any size, and the rest where functions vary."""
    info = np.finfo(dtype)
    parts = 2 if dtype.startswith("complex") else 1
    size = count * parts // 5
    exponents = [
        rng.uniform(info.minexp, info.maxexp - 1, size),
        rng.uniform(-info.nmant, info.nmant, size),
        rng.uniform(-2, np.log2(info.maxexp), size),
        rng.uniform(-3, 2, size),
        rng.uniform(-1, 1, size) * np.exp2(-rng.uniform(0, info.nmant, size)),
    ]
    values = np.exp2(np.concatenate(exponents)) * rng.choice([-1, 1], 5 * size)
    return rng.permutation(values.astype(info.dtype).view(dtype))


def apply(name: str, operands: list[Values], device: str) -> Values:
    """Run a ufunc on one device."""
    with cx.options(device=device, fallback="error"):
        return np.array(getattr(cx, name)(*map(cx.asarray, operands)))


def worst_error(name: str, dtype: str, count: int) -> float:
    """Give the largest relative error among results that are far from the limits."""
    rng = np.random.default_rng(0)
    operands = [draw(rng, dtype, count) for _ in range(getattr(np, name).nin)]
    rounded = [nearest_pair(x.astype(np.result_type(x, np.float64))) for x in operands]
    got, want = apply(name, operands, "gpu"), apply(name, rounded, "cpu")
    info = np.finfo(dtype)
    with np.errstate(all="ignore"):
        errors = abs(got - want) / abs(want)
        judged = (abs(want) > info.tiny / info.eps) & (abs(want) < info.max / 4)
        if name == "power" and dtype.startswith("complex"):
            z, w = rounded
            magnification = np.maximum(abs(w), abs(w * np.log(z)))
            errors /= np.maximum(magnification, 1)
            judged &= magnification < 4 * info.maxexp
    return float(errors[judged].max())


def describe(name: str, dtype: str, count: int) -> str:
    """Give one cell of the table."""
    if not any(loop[0] == np.dtype(dtype).char for loop in getattr(np, name).types):
        return ""
    return f"2^{np.log2(worst_error(name, dtype, count)):.1f}"


def main() -> None:
    """Print the table."""
    parser = argparse.ArgumentParser(description="Measure the GPU's worst errors.")
    parser.add_argument("--count", type=int, default=200_000, help="samples per op")
    count = parser.parse_args().count // 5 * 5
    print("| Op |", " | ".join(DTYPES), "|")
    print("|---" * (len(DTYPES) + 1) + "|")
    for name in OPS:
        cells = [describe(name, dtype, count) for dtype in DTYPES]
        print(f"| `{name}` |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
