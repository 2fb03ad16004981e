"""The time-dependent Schroedinger equation in two dimensions.

It takes many steps on a small grid, each with two FFTs and three sums.
"""

import numpy as np

from programs.support import REAL, Namespace, Results, assert_close, to_host, tolerance

TRAP, START, TIME_STEP = (1.0, 1.3), (2.0, -1.0), 0.02


def split_step(xp: Namespace, dtype: str, size: str) -> Results:
    """Swing a wave packet in an anisotropic trap by the split-step Fourier method."""
    n, steps = {"small": (64, 150), "full": (128, 1500), "tenfold": (400, 1500)}[size]
    x, dx = xp.linspace(-9, 9, n, endpoint=False, dtype=REAL[dtype]), 18 / n
    k = 2 * xp.pi * xp.fft.fftfreq(n, dx).astype(x.dtype)
    X, Y = xp.meshgrid(x, x, indexing="ij")
    kick = xp.exp(-0.25j * TIME_STEP * ((TRAP[0] * X) ** 2 + (TRAP[1] * Y) ** 2))
    drift = xp.exp(-0.5j * TIME_STEP * xp.add.outer(k**2, k**2))
    psi = xp.exp(-((X - START[0]) ** 2 + (Y - START[1]) ** 2) / 2).astype(dtype)
    psi /= xp.linalg.norm(psi)
    track = xp.empty((steps, 3), dtype=x.dtype)
    for step in range(steps):
        psi *= kick
        psi = xp.fft.ifftn(drift * xp.fft.fftn(psi))
        psi *= kick
        density = psi.real**2 + psi.imag**2
        track[step] = density.sum(), (X * density).sum(), (Y * density).sum()
    return {"track": track, "psi": psi}


def check_split_step(results: Results, dtype: str) -> None:
    """Conserve the norm and follow the leapfrog orbit, which Ehrenfest makes exact."""
    track, tol = to_host(results, dtype)["track"], tolerance(dtype, 2e-3, 1e-10)
    angle = 2 * np.arcsin(np.array(TRAP) * TIME_STEP / 2)
    orbit = START * np.cos(np.outer(np.arange(1, len(track) + 1), angle))
    assert_close("norm", track[:, 0], 1, tol)
    assert_close("orbit", track[:, 1:], orbit, tol)
