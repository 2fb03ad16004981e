"""An open quantum system: one atom in a lossy cavity.

Its time goes into a long chain of small dense matrix products.
"""

import math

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

RABI, DETUNING, DECAY, PHOTONS = 1.0, 0.6, 0.15, 2.0
TIME_STEP = 0.005


def jaynes_cummings(xp: Namespace, dtype: str, size: str) -> Results:
    """Evolve an atom in a cavity, by eigh when closed and Lindblad RK4 when lossy."""
    n, steps = {"small": (12, 60), "full": (32, 500), "tenfold": (32, 5000)}[size]
    real, dt = REAL[dtype], TIME_STEP
    ladder = xp.diag(xp.sqrt(xp.arange(1, n, dtype=real)), 1)
    a = xp.kron(xp.eye(2, dtype=dtype), ladder)
    lower = xp.kron(xp.asarray([[0, 1], [0, 0]], dtype=dtype), xp.eye(n, dtype=real))
    excited = lower.conj().T @ lower
    number = excited + a.conj().T @ a
    coupling = RABI * (0.6 + 0.8j) * a.conj().T @ lower
    h = DETUNING * excited + coupling + coupling.conj().T

    psi = xp.zeros((2, 2 * n), dtype=dtype)  # excited atom; vacuum or coherent field
    psi[:, n] = 1
    psi[1, n + 1 : -1] = xp.cumprod(
        1j * xp.sqrt(PHOTONS / xp.arange(1, n - 1, dtype=real))
    )
    psi /= xp.linalg.norm(psi, axis=1, keepdims=True)

    energy, modes = xp.linalg.eigh(h)
    t = xp.linspace(0, 20, 200, dtype=real)
    states = (xp.exp(-1j * xp.outer(t, energy)) * (modes.conj().T @ psi[1])) @ modes.T
    revival = (xp.abs(states[:, n:]) ** 2).sum(axis=1)

    drift = -1j * h - 0.5 * DECAY * number

    def lindblad(rho: Array) -> Array:
        jumps = sum(c @ rho @ c.conj().T for c in (a, lower))
        return drift @ rho + rho @ drift.conj().T + DECAY * jumps

    rho = psi[:, :, None] * psi[:, None, :].conj()
    observables, history = xp.stack([excited, number]), []
    for _ in range(steps):
        history.append(xp.einsum("oij,bji->ob", observables, rho).real)
        k1 = lindblad(rho)
        k2 = lindblad(rho + dt / 2 * k1)
        k3 = lindblad(rho + dt / 2 * k2)
        k4 = lindblad(rho + dt * k3)
        rho += dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
    return {
        "t": t,
        "revival": revival,
        "hamiltonian": xp.stack([h, (modes * energy) @ modes.conj().T]),
        "history": xp.stack(history),
        "rho": rho,
    }


def check_jaynes_cummings(results: Results, dtype: str) -> None:
    """Match the Rabi formula, collapse and revival, and exponential energy loss."""
    r, tol = to_host(results, dtype), tolerance(dtype, 1e-4, 1e-11)

    def rabi(t: Array, photons: int) -> Array:
        omega2 = DETUNING**2 + 4 * RABI**2 * (photons + 1)
        return 1 - (1 - DETUNING**2 / omega2) * np.sin(np.sqrt(omega2) * t / 2) ** 2

    poisson = [
        PHOTONS**k / math.factorial(k) for k in range(r["rho"].shape[1] // 2 - 1)
    ]
    exact = sum(w * rabi(r["t"], k) for k, w in enumerate(poisson)) / sum(poisson)
    assert_close("collapse and revival", r["revival"], exact, tol)
    assert_close("spectral theorem", r["hamiltonian"][1], r["hamiltonian"][0], tol)
    t = TIME_STEP * np.arange(len(r["history"]))
    decay, quanta = np.exp(-DECAY * t), r["history"][:, 1, 1]
    rk4_tol = max(tol, 1e-8)
    assert_close("damped Rabi", r["history"][:, 0, 0], decay * rabi(t, 0), rk4_tol)
    assert_close("energy loss", quanta, quanta[0] * decay, tol)
    assert_close("trace", np.trace(r["rho"], axis1=1, axis2=2), 1, tol)
    assert np.linalg.eigvalsh(r["rho"]).min() > -1e-5, "rho must stay positive"
