"""A linear recurrent unit: a sequence model with a complex diagonal state.

The scan updates large arrays in place through views that overlap.
"""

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
def _lru_weights(dtype: str, size: str) -> tuple[Array, ...]:
    """Draw eigenvalues near the unit circle, projections and input frequencies."""
    rng = np.random.default_rng(6)
    width = {"small": 32, "full": 128, "tenfold": 128}[size]
    lam = rng.uniform(0.9, 0.999, width) * np.exp(1j * rng.uniform(0, np.pi / 4, width))
    b, c = noise(rng, width, 8), noise(rng, 8, width)
    omega = rng.integers(1, 128, (4, 8)) / 256  # so that omega * t is exact in float32
    return (
        lam.astype(dtype),
        b.astype(dtype),
        c.astype(dtype),
        omega.astype(REAL[dtype]),
    )


def lru_scan(xp: Namespace, dtype: str, size: str) -> Results:
    """Run x[t] = lambda x[t-1] + B u[t] over a batch of tones by a log-depth scan."""
    lam, b, c, omega = (xp.asarray(w) for w in _lru_weights(dtype, size))
    length = {"small": 1000, "full": 16_000, "tenfold": 160_000}[size]
    u = xp.cos(omega[:, None, :] * xp.arange(length, dtype=omega.dtype)[:, None])
    x = (u @ b.T) * xp.sqrt(1 - abs(lam) ** 2)
    a = xp.tile(lam, (length, 1))
    shift = 1
    while shift < length:
        x[:, shift:] += a[shift:] * x[:, :-shift]
        a[shift:] *= a[:-shift]  # overlapping views: the right side is read first
        shift *= 2
    return {"output": xp.einsum("btn,hn->bth", x, c).real, "state": x[:, -1]}


def check_lru_scan(results: Results, dtype: str) -> None:
    """Match the geometric-series response of each mode to each tone."""
    r = to_host(results, dtype)
    size = "small" if r["state"].shape[1] == 32 else "full"
    lam, b, c, omega = (w.astype(complex) for w in _lru_weights(dtype, size))
    t = np.arange(1, r["output"].shape[1] + 1)[:, None]
    x = 0
    for w in (omega, -omega):
        gain = b.T * np.sqrt(1 - abs(lam) ** 2) / 2 / (np.exp(1j * w)[..., None] - lam)
        x = x + np.exp(1j * w[:, None] * t) @ gain - lam**t * gain.sum(1)[:, None]
    assert_close("output", r["output"], (x @ c.T).real, tolerance(dtype, 1e-3, 1e-10))
    assert_close(
        "last state", r["state"], np.asarray(x)[:, -1], tolerance(dtype, 1e-3, 1e-10)
    )
