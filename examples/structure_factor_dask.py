"""Compute a structure factor in chunks of cxarray, on a local Dask cluster.

Each task adds up the waves from one chunk of atoms at one chunk of wave vectors, in a
fused kernel that stores no phases. It needs `pip install "dask[array,distributed]"`.
"""

from typing import Any

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

import cxarray as cx

EDGE = 16  # Atoms along each edge of a simple cubic crystal, of spacing 1.
WAVE_VECTORS = 2000


def waves(q: cx.ndarray, atoms: cx.ndarray) -> cx.ndarray:
    """Give a column of amplitudes, with one row for each wave vector."""
    phases: cx.ndarray = cx.exp(1j * (q @ atoms.T))
    return phases.sum(axis=1, keepdims=True)


def amplitudes(q: Any, atoms: Any) -> Any:
    """Give a Dask array with one column of amplitudes for each chunk of atoms."""
    q = da.from_array(cx.asarray(q), chunks=(500, 3), asarray=False)
    atoms = da.from_array(cx.asarray(atoms), chunks=(EDGE**3 // 4, 3), asarray=False)
    return da.blockwise(
        *(waves, "qa", q, "qx", atoms, "ax"),
        concatenate=True,
        adjust_chunks={"a": 1},
        meta=cx.empty((0, 0), cx.complex128),
    )


def structure_factor(parts: Any) -> Any:
    """Give S(q), the intensity for each atom."""
    return abs(parts.sum(axis=1)) ** 2 / EDGE**3


def laue(q: Any) -> Any:
    """Give S(q) in closed form."""
    return (np.sin(EDGE * q / 2) / np.sin(q / 2)).prod(axis=1) ** 2 / EDGE**3


def crystal() -> tuple[Any, Any]:
    """Give wave vectors near the Bragg peaks, and the positions of the atoms."""
    rng = np.random.default_rng(0)
    q = 2 * np.pi * rng.normal(rng.integers(-2, 3, (WAVE_VECTORS, 3)), 0.03)
    return q, np.indices((EDGE,) * 3, float).reshape(3, -1).T


def local_cluster() -> Any:
    """Start two workers that listen on the loopback interface alone."""
    return LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        # With no dashboard there is still a status page, by default on a fixed port.
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        env={"CXARRAY_THREADS": "1"},  # Dask spreads the work over the cores.
    )


def main() -> None:
    q, atoms = crystal()
    with local_cluster() as cluster, Client(cluster):
        result = structure_factor(amplitudes(q, atoms)).compute()
    exact = laue(q)
    print(f"{len(atoms)} atoms, {len(q)} wave vectors, as a {type(result)}")
    print(f"Error against Laue: {abs(result - exact).max() / exact.max():.1e}")


if __name__ == "__main__":
    main()
