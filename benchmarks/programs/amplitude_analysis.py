"""A partial-wave fit, as in hadron spectroscopy.

Each step of the scan sums a log likelihood over every event, and reads it on the host.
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
    to_host,
    tolerance,
)

WAVES = [  # l, m, mass, width
    (0, 0, 0.98, 0.07),
    (1, 1, 1.10, 0.25),
    (2, 1, 1.32, 0.11),
]
COUPLINGS, TRUE_PHASE = [0.5, 0.9j, 0.8], 0.7  # the phase is that of the last wave
S_MIN, S_MAX = 0.5, 2.5  # GeV^2


def _textbook_intensity(s: Array, cos: Array, phi: Array) -> Array:
    """Evaluate the true model on the host from tabulated spherical harmonics."""
    wave = -np.sqrt(1 - cos**2) * np.exp(1j * phi) / np.sqrt(8 * np.pi)
    ylm = [1 / np.sqrt(4 * np.pi), np.sqrt(3) * wave, np.sqrt(15) * cos * wave]
    ylm[2] = ylm[2] * np.exp(1j * TRUE_PHASE)
    terms = zip(COUPLINGS, ylm, WAVES, strict=True)
    return (
        abs(sum(c * y / ((m * m - s) / (m * g) - 1j) for c, y, (*_, m, g) in terms))
        ** 2
    )


@cache
def _events(dtype: str, size: str) -> Array:
    """Draw (s, cos theta, phi) from the true model by accept-reject."""
    rng = np.random.default_rng(3)
    count = {"small": 30_000, "full": 1_000_000, "tenfold": 10**7}[size]
    kept: list[Array] = []
    while sum(map(len, kept)) < count:
        trial = rng.uniform([S_MIN, -1, -np.pi], [S_MAX, 1, np.pi], (200_000, 3))
        kept.append(trial[rng.uniform(0, 0.3, 200_000) < _textbook_intensity(*trial.T)])
    return np.concatenate(kept)[:count].astype(REAL[dtype])


def _partial_waves(xp: Namespace, s: Array, cos: Array, phi: Array) -> Array:
    """Stack Breit-Wigner times Y_lm for each wave, with Legendre by recurrence."""
    columns = []
    for ell, m, mass, width in WAVES:
        below, p = (
            0,
            (-1) ** m * math.prod(range(1, 2 * m, 2)) * (1 - cos**2) ** (m / 2),
        )
        for j in range(m + 1, ell + 1):
            below, p = p, ((2 * j - 1) * cos * p - (j + m - 1) * below) / (j - m)
        norm = math.sqrt((2 * ell + 1) / (4 * math.pi) / math.perm(ell + m, 2 * m))
        breit_wigner = mass * width / (mass**2 - s - 1j * mass * width)
        columns.append(breit_wigner * norm * p * xp.exp(1j * m * phi))
    return xp.stack(columns, axis=-1)


def amplitude_analysis(xp: Namespace, dtype: str, size: str) -> Results:
    """Scan the negative log likelihood of a partial-wave model over one phase."""
    events = xp.asarray(_events(dtype, size))
    waves = _partial_waves(xp, *events.T)
    (s, ws), (cos, wc) = (
        xp.asarray(np.polynomial.legendre.leggauss(n), dtype=events.dtype)
        for n in (240, 4)
    )
    phi = xp.linspace(0, 2 * xp.pi, 4, endpoint=False, dtype=events.dtype)
    half = (S_MAX - S_MIN) / 2
    grid = _partial_waves(
        xp, *xp.meshgrid(S_MIN + half * (s + 1), cos, phi, indexing="ij")
    )
    overlap = xp.einsum(
        "s,c,scpi,scpj->ij", ws * half, wc * xp.pi / 2, grid.conj(), grid
    )
    phases = TRUE_PHASE + xp.linspace(-0.2, 0.2, 41, dtype=events.dtype)
    nll = []
    for phase in phases:
        c = xp.asarray(COUPLINGS, dtype=dtype)
        c[-1] *= xp.exp(1j * phase)
        density = xp.abs(waves @ c) ** 2 / (c.conj() @ overlap @ c).real
        nll.append(float(-xp.log(density).sum(dtype="float64")))
    curve = xp.asarray(nll)
    return {
        "events": events,
        "overlap": overlap,
        "nll": curve,
        "fit": phases[curve.argmin()],
    }


def check_amplitude_analysis(results: Results, dtype: str) -> None:
    """Match orthonormality and the arctangent integral, and recover the true phase."""
    r = to_host(results, dtype, wide=("nll",))
    m, g = np.array(WAVES)[:, 2:].T
    area = (
        m
        * g
        * (np.arctan((S_MAX - m * m) / (m * g)) - np.arctan((S_MIN - m * m) / (m * g)))
    )
    assert_close("overlap", r["overlap"], np.diag(area), tolerance(dtype, 1e-4, 1e-11))
    density = _textbook_intensity(*r["events"].T) / (np.abs(COUPLINGS) ** 2 @ area)
    assert_close(
        "likelihood",
        r["nll"][20],
        -math.fsum(np.log(density)),
        tolerance(dtype, 1e-5, 1e-11),
    )
    sigma = 0.01 / np.sqrt(np.diff(r["nll"], 2)[19])
    assert abs(r["fit"] - TRUE_PHASE) < 0.005 + 4 * sigma, f"fitted phase {r['fit']}"
