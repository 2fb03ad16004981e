"""A non-uniform FFT, as in the reconstruction of a radial MRI scan.

Its time goes into scatter-adds of complex values, many of them to the same cells.
"""

import math
from functools import cache

import numpy as np

from programs.support import (
    REAL,
    Array,
    Namespace,
    Results,
    assert_close,
    noise,
    to_host,
    tolerance,
)


@cache
def _samples(dtype: str, size: str) -> tuple[Array, Array]:
    """Draw points crowded around the origin, as on radial spokes, and their values."""
    rng = np.random.default_rng(7)
    count = {"small": 2000, "full": 60_000, "tenfold": 600_000}[size]
    z = (
        rng.uniform(0, 1, count) ** 2
        * np.pi
        * np.exp(2j * np.pi * rng.uniform(0, 1, count))
    )
    return np.stack([z.real, z.imag]).astype(REAL[dtype]), noise(rng, count).astype(
        dtype
    )


def nufft(xp: Namespace, dtype: str, size: str) -> Results:
    """Grid scattered complex samples with a Gaussian kernel, FFT and deconvolve."""
    points, values = (xp.asarray(s) for s in _samples(dtype, size))
    modes, reach = {"small": 48, "full": 192, "tenfold": 600}[size], 12
    n, tau = 2 * modes, math.pi * reach / (3 * modes**2)
    position = points * (n / (2 * math.pi))
    cell = xp.floor(position)
    offsets = xp.arange(1 - reach, reach + 1)
    distance = ((position - cell)[..., None] - offsets.astype(points.dtype)) * (
        2 * math.pi / n
    )
    wx, wy = xp.exp(-(distance**2) / (4 * tau))
    ix, iy = (cell.astype(int)[..., None] + offsets) % n
    grid = xp.zeros((n, n), dtype=dtype)
    for j in range(2 * reach):
        xp.add.at(grid, (ix[:, j, None], iy), (values * wx[:, j])[:, None] * wy)
    k = xp.arange(-modes // 2, modes // 2)
    correction = (
        math.sqrt(math.pi / tau) / n * xp.exp(tau * k.astype(points.dtype) ** 2)
    )
    image = xp.fft.fft2(grid)[xp.ix_(k, k)] * xp.outer(correction, correction)
    return {"points": points, "values": values, "image": image}


def check_nufft(results: Results, dtype: str) -> None:
    """Match the direct discrete Fourier sum on every fifth mode."""
    r = to_host(results, dtype)
    k = np.arange(-len(r["image"]) // 2, len(r["image"]) // 2)[::5]
    ex, ey = np.exp(-1j * r["points"][:, None, :] * k[:, None])
    assert_close(
        "direct DFT",
        r["image"][::5, ::5],
        (ex * r["values"]) @ ey.T,
        tolerance(dtype, 1e-3, 1e-10),
    )
