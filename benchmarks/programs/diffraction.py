"""Fourier optics: the field behind a circular aperture, plane by plane.

Each plane is a phase screen and a large inverse FFT whose length is no power of two.
"""

import math

import numpy as np

from programs.support import (
    REAL,
    Namespace,
    Results,
    assert_close,
    to_host,
    tolerance,
)

WAVELENGTH, RADIUS, WINDOW = 633e-9, 0.5e-3, 6e-3  # metres


def diffraction(xp: Namespace, dtype: str, size: str) -> Results:
    """Propagate light from a circular aperture by the angular-spectrum method."""
    n, planes = {"small": (320, 6), "full": (1000, 20), "tenfold": (3200, 20)}[size]
    real, dx, k = REAL[dtype], WINDOW / n, 2 * math.pi / WAVELENGTH
    x = (xp.arange(n, dtype=real) - n // 2) * dx
    X, Y = xp.meshgrid(x, x)
    aperture = xp.clip((RADIUS - xp.hypot(X, Y)) / dx + 0.5, 0, 1).astype(dtype)
    kx = 2 * xp.pi * xp.fft.fftfreq(n, dx).astype(real)
    kt2 = kx[:, None] ** 2 + kx[None, :] ** 2
    dkz = -kt2 / (k + xp.sqrt(k**2 - kt2))  # kz - k, free of cancellation
    spectrum = xp.fft.fft2(aperture)
    z = xp.linspace(0.06, 0.2, planes, dtype=real)
    axis = xp.zeros(planes, dtype=dtype)
    for i in range(planes):
        field = xp.fft.ifft2(spectrum * xp.exp(1j * dkz * z[i]))
        axis[i] = field[n // 2, n // 2]
    return {"z": z, "axis": axis, "aperture": aperture, "intensity": abs(field) ** 2}


def check_diffraction(results: Results, dtype: str) -> None:
    """Match the exact on-axis Rayleigh-Sommerfeld field, and conserve power."""
    r = to_host(results, dtype)
    z, rim = r["z"], np.hypot(r["z"], RADIUS)
    exact = 1 - z / rim * np.exp(2j * np.pi / WAVELENGTH * RADIUS**2 / (rim + z))
    grid_limit = 20 / len(r["aperture"])
    assert_close("on-axis field", r["axis"], exact, grid_limit)
    power = np.sum(abs(r["aperture"]) ** 2)
    assert_close("power", r["intensity"].sum(), power, tolerance(dtype, 1e-5, 1e-12))
