"""X-ray scattering from a gold nanocrystal.

Nearly all of the work is a sum of complex exponentials, one for each pair of a wave
vector and an atom.
"""

from functools import cache

import numpy as np

from programs.support import (
    REAL,
    Array,
    Namespace,
    Results,
    assert_close,
    to_host,
    tolerance,
)

GOLD_CELL = 4.078  # angstroms
FCC = [[0.0, 0.0, 0.0], [0.5, 0.5, 0.0], [0.5, 0.0, 0.5], [0.0, 0.5, 0.5]]
CRYSTAL = {
    "small": (1000, (4, 5, 6)),
    "full": (6000, (8, 10, 12)),
    "tenfold": (60_000, (8, 10, 12)),
}


@cache
def _scattering_vectors(dtype: str, size: str) -> Array:
    """Scatter wave vectors around allowed and forbidden reflections."""
    rng, count = np.random.default_rng(2), CRYSTAL[size][0]
    hkl = rng.integers(-3, 4, (count, 3)) + rng.normal(0, 0.05, (count, 3))
    return (2 * np.pi / GOLD_CELL * hkl).astype(REAL[dtype])


def structure_factor(xp: Namespace, dtype: str, size: str) -> Results:
    """Sum the waves scattered by every atom of a gold nanocrystal."""
    q = xp.asarray(_scattering_vectors(dtype, size))
    edges = [xp.arange(n, dtype=q.dtype) for n in CRYSTAL[size][1]]
    cells = xp.stack(xp.meshgrid(*edges, indexing="ij"), axis=-1).reshape(-1, 1, 3)
    atoms = GOLD_CELL * (cells + xp.asarray(FCC, dtype=q.dtype)).reshape(-1, 3)
    amplitude = xp.empty(len(q), dtype=dtype)
    for i in range(0, len(q), 512):
        amplitude[i : i + 512] = xp.exp(1j * (q[i : i + 512] @ atoms.T)).sum(axis=1)
    amplitude *= xp.exp(-0.004 * xp.linalg.norm(q, axis=1) ** 2)  # Debye-Waller
    return {"q": q, "amplitude": amplitude}


def check_structure_factor(results: Results, dtype: str) -> None:
    """Match the Laue function times the face-centred-cubic cell factor."""
    r = to_host(results, dtype)
    n = np.array(dict(CRYSTAL.values())[len(r["q"])])
    half = r["q"] * GOLD_CELL / 2
    laue = np.prod(
        np.sin(n * half) / np.sin(half) * np.exp(1j * (n - 1) * half), axis=1
    )
    cell = np.exp(2j * half @ np.transpose(FCC)).sum(axis=1)
    exact = laue * cell * np.exp(-0.004 * (r["q"] ** 2).sum(axis=1))
    assert_close("Laue function", r["amplitude"], exact, tolerance(dtype, 1e-4, 1e-10))
