"""Design a phase mask that bends a Gaussian laser beam into two letters.

The light crosses free space by the angular spectrum method, and `cx.value_and_grad`
differentiates through both FFTs to every pixel of the mask. It needs matplotlib and
tqdm.
"""

import argparse
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure
from tqdm import trange

import cxarray as cx

Array = cx.ndarray

PIXELS = 256
# Lengths are in millimetres.
SIDE = 4.0
WAVELENGTH = 633e-6
WAIST = 0.9
DISTANCE = 60.0
STROKE = 0.13  # Half the width of a line in the picture.
STEPS = 300
RATE, MOMENTUM = 0.15, 0.95


class Design(NamedTuple):
    phase: Array
    image: Array
    target: Array
    losses: list[float]


def letters(x: Array, y: Array) -> Array:
    """Draw "cx" with soft edges, from each point's distance to the nearest stroke."""
    z = x + 0.6 + 1j * y
    on_arc = 0.5 * cx.exp(1j * cx.maximum(abs(cx.angle(z)), cx.pi / 4))
    to_c = abs(z.real + 1j * abs(z.imag) - on_arc)
    folded = (abs(x - 0.65) + 1j * abs(y)) * cx.exp(-0.28j * cx.pi)
    to_x = abs(folded - cx.minimum(folded.real, 0.65))
    picture: Array = cx.exp(-((cx.minimum(to_c, to_x) / STROKE) ** 4))
    return picture


def free_space() -> Array:
    """Give the factor that each plane wave gains on its way to the screen."""
    f = cx.fft.fftfreq(PIXELS, SIDE / PIXELS)
    axial = cx.sqrt(WAVELENGTH**-2 - f**2 - f[:, None] ** 2)
    transfer: Array = cx.exp(2j * cx.pi * DISTANCE * axial)
    return transfer


def image_of(phase: Array, beam: Array, transfer: Array) -> Array:
    field = beam * cx.exp(1j * phase)
    return abs(cx.fft.ifft2(cx.fft.fft2(field) * transfer)) ** 2


def mismatch(phase: Array, beam: Array, transfer: Array, target: Array) -> Array:
    return ((image_of(phase, beam, transfer) - target) ** 2).sum()


def design() -> Design:
    """Go downhill with momentum, from a flat mask."""
    x = cx.linspace(-SIDE / 2, SIDE / 2, PIXELS, endpoint=False)
    y = x[:, None]
    beam = cx.exp(-(x**2 + y**2) / WAIST**2)
    transfer = free_space()
    target = letters(x, y)
    target *= (beam**2).sum() / target.sum()  # The mask absorbs nothing.

    phase, velocity = cx.zeros_like(beam), cx.zeros_like(beam)
    losses = []
    for _ in (progress := trange(STEPS, desc="Designing")):
        loss, gradient = cx.value_and_grad(mismatch)(phase, beam, transfer, target)
        velocity = MOMENTUM * velocity - RATE * gradient
        phase += velocity
        losses.append(float(loss))
        progress.set_postfix_str(f"mismatch = {loss:.3g}", refresh=False)
    return Design(phase, image_of(phase, beam, transfer), target, losses)


def plot(result: Design, path: Path) -> None:
    figure = Figure(figsize=(14, 3.3), layout="compressed")
    *panels, history = figure.subplots(1, 4)
    wrapped = cx.angle(cx.exp(1j * result.phase))
    brightness = 0, 1.1 * float(result.target.max())
    pictures = [
        ("Mask (radians)", wrapped, "twilight", (-cx.pi, cx.pi)),
        (f"Intensity after {DISTANCE:g} mm", result.image, "inferno", brightness),
        ("Target", result.target, "inferno", brightness),
    ]
    extent = (-SIDE / 2, SIDE / 2) * 2
    for axes, (title, values, colours, limits) in zip(panels, pictures, strict=True):
        shown = axes.imshow(values, colours, clim=limits, extent=extent, origin="lower")
        axes.set(title=title, xlabel="mm", xticks=range(-2, 3), yticks=range(-2, 3))
        figure.colorbar(shown)
    history.semilogy(result.losses)
    history.set(title="Sum of squared errors", xlabel="Step")
    figure.savefig(path)


def main(path: Path) -> Design:
    result = design()
    error = cx.linalg.norm(result.image - result.target) / cx.linalg.norm(result.target)
    print(f"The image is within {error:.1%} of the target.")
    plot(result, path)
    print(f"Saved {path}")
    return result


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plot", nargs="?", type=Path, default="phase_mask.png")
    main(parser.parse_args().plot)
