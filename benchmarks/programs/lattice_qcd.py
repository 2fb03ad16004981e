"""Lattice QCD: gauge links, and a conjugate-gradient solve for a quark propagator.

It is made of rolls and batches of tiny matrices, and reads a scalar at every step.
"""

from functools import cache

import numpy as np

from programs.support import (
    Array,
    Namespace,
    Results,
    assert_close,
    noise,
    to_host,
    tolerance,
)

QUARK_MASS = 0.4
SHAPES = {"small": (2, 3, 3, 4), "full": (6, 6, 6, 8), "tenfold": (10, 12, 12, 12)}


@cache
def _lattice_fields(dtype: str, size: str) -> tuple[Array, ...]:
    """Draw warm SU(3) links, a gauge transformation and two spinor fields."""
    rng = np.random.default_rng(4)
    shape = SHAPES[size]

    def su3(spread: float, *batch: int) -> Array:
        q, r = np.linalg.qr(np.eye(3) + spread * noise(rng, *batch, 3, 3))
        q = q * np.sign(np.diagonal(r, axis1=-2, axis2=-1))[..., None, :]
        return q / np.linalg.det(q)[..., None, None] ** (1 / 3)

    fields = su3(0.2, 4, *shape), su3(9, *shape), noise(rng, 2, *shape, 4, 3)
    return tuple(f.astype(dtype) for f in fields)


def lattice_qcd(xp: Namespace, dtype: str, size: str) -> Results:
    """Measure the SU(3) plaquette and invert the Wilson-Dirac operator by CG."""
    links, gauge, (source, probe) = (
        xp.asarray(f) for f in _lattice_fields(dtype, size)
    )
    pauli = xp.asarray(
        [[[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]], dtype=dtype
    )
    gamma = [xp.kron(pauli[1], p) for p in pauli] + [
        xp.kron(pauli[0], xp.eye(2, dtype=dtype))
    ]
    gamma5, one = gamma[0] @ gamma[1] @ gamma[2] @ gamma[3], xp.eye(4, dtype=dtype)

    def dagger(u: Array) -> Array:
        return u.conj().swapaxes(-1, -2)

    def plaquette(u: Array) -> Array:
        total = 0
        for mu in range(4):
            for nu in range(mu):
                loop = (
                    u[mu]
                    @ xp.roll(u[nu], -1, mu)
                    @ dagger(u[nu] @ xp.roll(u[mu], -1, nu))
                )
                total += xp.trace(loop, axis1=-2, axis2=-1).real.mean()
        return total / 18

    def dirac(u: Array, psi: Array) -> Array:
        out = (4 + QUARK_MASS) * psi
        for mu in range(4):
            ahead = xp.einsum("...ab,...sb->...sa", u[mu], xp.roll(psi, -1, mu))
            behind = xp.roll(xp.einsum("...ba,...sb->...sa", u[mu].conj(), psi), 1, mu)
            out -= 0.5 * ((one - gamma[mu]) @ ahead + (one + gamma[mu]) @ behind)
        return out

    x, r = xp.zeros_like(source), gamma5 @ dirac(links, gamma5 @ source)
    p, rr = r.copy(), xp.vdot(r, r).real
    target = rr * tolerance(dtype, 1e-5, 1e-12) ** 2
    for _ in range(500):
        ap = gamma5 @ dirac(links, gamma5 @ dirac(links, p))
        alpha = rr / xp.vdot(p, ap).real
        x += alpha * p
        r -= alpha * ap
        rr, previous = xp.vdot(r, r).real, rr
        if rr < target:
            break
        p = r + rr / previous * p

    def rotate(u: Array) -> Array:
        return xp.stack(
            [gauge @ u[mu] @ dagger(xp.roll(gauge, -1, mu)) for mu in range(4)]
        )

    free = xp.broadcast_to(xp.eye(3, dtype=dtype), links.shape)
    return {
        "plaquette": xp.stack(
            [plaquette(u) for u in (links, rotate(links), rotate(free))]
        ),
        "left": xp.vdot(probe, dirac(links, source)),
        "right": xp.vdot(gamma5 @ dirac(links, gamma5 @ probe), source),
        "source": source,
        "applied": dirac(links, x),
        "rotated": dirac(rotate(links), x @ gauge.mT) @ gauge.conj(),
        "free": dirac(free, source),
    }


def check_lattice_qcd(results: Results, dtype: str) -> None:
    """Test gauge invariance, gamma5-hermiticity, the residual and free dispersion."""
    r, tol = to_host(results, dtype), tolerance(dtype, 1e-4, 1e-11)
    assert 0.5 < r["plaquette"][0] < 0.9, "warm links have a plaquette well below one"
    assert_close("gauge invariance", r["plaquette"][1], r["plaquette"][0], tol)
    assert_close("pure gauge", r["plaquette"][2], 1, tol)
    assert_close("gamma5-hermiticity", r["left"], r["right"], tol)
    assert_close("residual", r["applied"], r["source"], 5 * tol)
    assert_close("gauge covariance", r["rotated"], r["applied"], tol)
    p = (
        np.array(np.meshgrid(*map(np.fft.fftfreq, r["free"].shape[:4]), indexing="ij"))
        * 2
        * np.pi
    )
    exact = (QUARK_MASS + (1 - np.cos(p)).sum(0)) ** 2 + (np.sin(p) ** 2).sum(0)
    out, src = (abs(np.fft.fftn(r[k], axes=range(4))) ** 2 for k in ("free", "source"))
    assert_close("free dispersion", out.sum((4, 5)) / src.sum((4, 5)), exact, tol)
