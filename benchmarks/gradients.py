"""The losses of examples/amplitude_fit.py and examples/phase_mask.py, at a large size.

Each has its gradient worked out by hand, against which every library is checked.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from programs.support import Array, Namespace

# The most that the value and gradient should cost, in units of the value alone.
COST_TARGET = 4
F0 = 0.990, 0.055  # mass, width
F2 = 1.275, 0.187


class Problem(NamedTuple):
    parameters: list[Array]  # The arguments to differentiate.
    constants: list[Array]


class Gradient(NamedTuple):
    problem: Callable[[int], Problem]  # In NumPy's doubles, given the size.
    size: int
    loss: Callable[..., Array]  # Takes the namespace, the parameters and the constants.
    by_hand: Callable[..., list[Array]]  # The same without the namespace.
    target: float = 1  # The speed-up over the best peer that cxarray aims for.


def fit_problem(events: int) -> Problem:
    """Give so many events, and as many again to normalise with."""
    rng = np.random.default_rng(0)
    masses = rng.uniform(0.4, 1.6, (2, events))
    cosines = rng.uniform(-1, 1, (2, events))
    couplings = np.array([0.35 + 0.45j, -0.5 + 0.6j])
    return Problem(
        [couplings, np.array(0.775), np.array(0.149)],
        [masses[0], cosines[0], masses[1], cosines[1]],
    )


def breit_wigner(s: Array, mass: Array, width: Array) -> Array:
    return mass * width / (mass**2 - s - 1j * mass * width)


def amplitude(parameters: list[Array], masses: Array, cosine: Array) -> Array:
    couplings, mass, width = parameters
    s = masses**2
    return (
        couplings[0] * breit_wigner(s, *F0)
        + breit_wigner(s, mass, width) * cosine
        + couplings[1] * breit_wigner(s, *F2) * (3 * cosine**2 - 1) / 2
    )


def fit_loss(xp: Namespace, parameters: list[Array], *events: Array) -> Array:
    normalisation = (abs(amplitude(parameters, *events[2:])) ** 2).mean()
    return -xp.log(abs(amplitude(parameters, *events[:2])) ** 2 / normalisation).sum()


def fit_gradient(parameters: list[Array], *events: Array) -> list[Array]:
    _, mass, width = parameters
    seen, flat = amplitude(parameters, *events[:2]), amplitude(parameters, *events[2:])
    # The gradient in the amplitude of each event, of both samples.
    g = 2 * np.append(-1 / seen.conj(), len(seen) * flat / np.vdot(flat, flat))
    s, cosine = np.append(*events[0::2]) ** 2, np.append(*events[1::2])
    known = [breit_wigner(s, *F0), breit_wigner(s, *F2) * (3 * cosine**2 - 1) / 2]
    common = cosine / (mass**2 - s - 1j * mass * width) ** 2
    return [
        np.conj(known) @ g,
        np.vdot(-width * (mass**2 + s) * common, g).real,
        np.vdot(mass * (mass**2 - s) * common, g).real,
    ]


def mask_problem(pixels: int) -> Problem:
    """Give a random mask, a Gaussian beam, free space, and a ring as the target."""
    x = np.linspace(-2, 2, pixels, endpoint=False)
    f = np.fft.fftfreq(pixels, 4 / pixels)
    radius = np.hypot(x, x[:, None])
    transfer = np.exp(2j * np.pi * 20 * np.sqrt(633e-6**-2 - f**2 - f[:, None] ** 2))
    phase = np.random.default_rng(0).uniform(-1, 1, radius.shape)
    ring = np.exp(-(((radius - 0.8) / 0.13) ** 4))
    return Problem([phase], [np.exp(-((radius / 0.9) ** 2)), transfer, ring])


def propagate(xp: Namespace, field: Array, transfer: Array) -> Array:
    return xp.fft.ifft2(xp.fft.fft2(field) * transfer)


def mask_loss(
    xp: Namespace, parameters: list[Array], beam: Array, transfer: Array, target: Array
) -> Array:
    (phase,) = parameters
    image = abs(propagate(xp, beam * xp.exp(1j * phase), transfer)) ** 2
    return ((image - target) ** 2).sum()


def mask_gradient(
    parameters: list[Array], beam: Array, transfer: Array, target: Array
) -> list[Array]:
    field = beam * np.exp(1j * parameters[0])
    screen = propagate(np, field, transfer)
    returned = propagate(np, 4 * (abs(screen) ** 2 - target) * screen, transfer.conj())
    return [(field.conj() * returned).imag]


GRADIENTS = {
    "amplitude_fit": Gradient(fit_problem, 10**6, fit_loss, fit_gradient),
    "phase_mask": Gradient(mask_problem, 1024, mask_loss, mask_gradient),
}
