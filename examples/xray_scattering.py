"""Scatter X-rays off a gold nanocrystal, with NumPy and then with cxarray.

Both run the same function. NumPy stores a phase for every pair of a wave vector and an
atom; cxarray fuses the product, the exponential and the sum, and stores only the sums.
"""

import timeit
from typing import Any

import numpy as np

import cxarray as cx

CELL = 4.078  # The edge of gold's cubic cell, in angstroms.
BASIS = np.array([[0, 0, 0], [0.5, 0.5, 0], [0.5, 0, 0.5], [0, 0.5, 0.5]])
CELLS = np.array([8, 10, 12])  # Along each edge of the crystal.


def scatter(xp: Any, q: Any, atoms: Any) -> Any:
    """Add up the waves from every atom. `xp` is either numpy or cxarray."""
    q, atoms = xp.asarray(q), xp.asarray(atoms)
    amplitude = xp.exp(1j * (q @ atoms.T)).sum(axis=1)
    return np.asarray(amplitude)  # cxarray computes here, where the values are read.


def laue(q: Any) -> Any:
    """Give the same sum in closed form: the Laue function times the cell's factor."""
    half = q * CELL / 2
    edges = np.sin(CELLS * half) / np.sin(half) * np.exp(1j * (CELLS - 1) * half)
    return edges.prod(axis=1) * np.exp(2j * half @ BASIS.T).sum(axis=1)


def main() -> None:
    corners = np.indices(tuple(CELLS)).reshape(3, -1).T
    atoms = CELL * (corners[:, None] + BASIS).reshape(-1, 3)
    rng = np.random.default_rng(0)
    reflections = rng.integers(-3, 4, (3000, 3))
    q = 2 * np.pi / CELL * rng.normal(reflections, 0.05)

    exact = laue(q)
    error = abs(scatter(cx, q, atoms) - exact).max() / abs(exact).max()

    def seconds(xp: Any) -> float:
        return min(timeit.repeat(lambda: scatter(xp, q, atoms), number=1, repeat=3))

    ours, theirs = seconds(cx), seconds(np)
    print(f"{len(atoms)} atoms, {len(q)} wave vectors, complex128")
    print(f"Error against the Laue function: {error:.1e}")
    print(f"NumPy {theirs * 1e3:.0f} ms, cxarray {ours * 1e3:.0f} ms")
    print(f"Speed-up over NumPy: {theirs / ours:.1f}x")


if __name__ == "__main__":
    main()
