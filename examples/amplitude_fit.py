"""Fit three interfering resonances to simulated pion pairs, by unbinned likelihood.

SciPy minimises, `cx.value_and_grad` gives it the slopes, and `cx.hessian` gives the
errors. It needs SciPy, matplotlib and tqdm.
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from scipy.optimize import minimize  # type: ignore[import-untyped]
from tqdm import tqdm

import cxarray as cx

Array = cx.ndarray

LIGHTEST, HEAVIEST = 0.4, 1.6  # The pair's mass, in GeV.
F0 = 0.990, 0.055  # The mass and width of the S wave, which are known.
F2 = 1.275, 0.187  # Those of the D wave.
# The P wave is the rho. Its coupling is 1, which fixes the overall size and phase.
NAMES = ["Re c(f0)", "Im c(f0)", "Re c(f2)", "Im c(f2)", "rho mass", "rho width"]
TRUTH = [0.35, 0.45, -0.5, 0.6, 0.775, 0.149]
# Interference makes false minima too, so a real analysis tries many guesses.
GUESS = [0.1, 0.1, 0.1, 0.1, 0.7, 0.25]
TRIALS = 200_000  # About one in thirteen becomes an event.
# So many more than the events that the errors can leave out this sample's own.
MONTE_CARLO = 500_000


class Events(NamedTuple):
    mass: Array
    cosine: Array  # Of the decay angle.


class Fit(NamedTuple):
    values: Array
    errors: Array


def breit_wigner(s: Array, mass: Array | float, width: Array | float) -> Array:
    return mass * width / (mass**2 - s - 1j * mass * width)


def waves(parameters: Array, events: Events) -> list[Array]:
    """Give the S, P and D amplitudes: coupling, line shape and Legendre polynomial."""
    couplings = parameters[0:4:2] + 1j * parameters[1:4:2]
    mass, width = parameters[4:]
    s, cosine = events.mass**2, events.cosine
    return [
        couplings[0] * breit_wigner(s, *F0),
        breit_wigner(s, mass, width) * cosine,
        couplings[1] * breit_wigner(s, *F2) * (3 * cosine**2 - 1) / 2,
    ]


def intensity(parameters: Array, events: Events) -> Array:
    s_wave, p_wave, d_wave = waves(parameters, events)
    return abs(s_wave + p_wave + d_wave) ** 2


def negative_log_likelihood(parameters: Array, data: Events, flat: Events) -> Array:
    """The mean over events that are flat in phase space normalises the intensity."""
    normalisation = intensity(parameters, flat).mean()
    logarithms: Array = cx.log(intensity(parameters, data) / normalisation)
    return -logarithms.sum()


def phase_space(rng: cx.random.Generator, count: int) -> Events:
    return Events(rng.uniform(LIGHTEST, HEAVIEST, count), rng.uniform(-1, 1, count))


def simulate(rng: cx.random.Generator) -> Events:
    """Keep each trial with a probability in proportion to its true intensity."""
    trials = phase_space(rng, TRIALS)
    weights = intensity(cx.asarray(TRUTH), trials)
    kept = rng.uniform(0, 1, TRIALS) * weights.max() < weights
    return Events(trials.mass[kept], trials.cosine[kept])


def fit(data: Events, flat: Events) -> Fit:
    value_and_grad = cx.value_and_grad(negative_log_likelihood)
    with tqdm(desc="L-BFGS-B", unit=" calls") as progress:

        def objective(parameters: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = value_and_grad(parameters, data, flat)
            progress.set_postfix_str(f"-log L = {value:.2f}", refresh=False)
            progress.update()
            return float(value), np.array(gradient)

        bounds = [(None, None)] * 4 + [(LIGHTEST, HEAVIEST), (0.01, 1)]
        found = minimize(objective, GUESS, jac=True, method="L-BFGS-B", bounds=bounds)
    if not found.success:
        raise RuntimeError(f"The fit failed: {found.message}")
    best = cx.asarray(found.x)
    covariance = cx.linalg.inv(cx.hessian(negative_log_likelihood)(best, data, flat))
    return Fit(best, cx.sqrt(cx.diag(covariance)))


def plot(result: Fit, data: Events, flat: Events, path: Path) -> None:
    figure = Figure(figsize=(13, 4), layout="constrained")
    masses, angles, pulls = figure.subplots(1, 3, width_ratios=[5, 4, 3])

    weights = intensity(result.values, flat)
    scale = len(data.mass) / weights.sum()
    curves = {"fit": weights}
    names = ["$f_0$, S wave", r"$\rho$, P wave", "$f_2$, D wave"]
    for name, wave in zip(names, waves(result.values, flat), strict=True):
        curves[name] = abs(wave) ** 2
    for axes, seen, simulated, edges in (
        (masses, data.mass, flat.mass, cx.linspace(LIGHTEST, HEAVIEST, 81)),
        (angles, data.cosine, flat.cosine, cx.linspace(-1, 1, 41)),
    ):
        counts = cx.histogram(seen, edges)[0]
        centres = (edges[1:] + edges[:-1]) / 2
        axes.errorbar(centres, counts, cx.sqrt(counts), fmt="k.", lw=1, label="data")
        for name, curve in curves.items():
            expected = cx.histogram(simulated, edges, weights=scale * curve)[0]
            axes.plot(centres, expected, "-" if name == "fit" else "--", label=name)
        axes.set(xlim=(float(edges[0]), float(edges[-1])), ylim=(0, None))
    masses.set(xlabel=r"$\pi\pi$ mass (GeV)", ylabel="Events per bin")
    masses.legend(frameon=False, ncols=2)
    masses.set_ylim(0, 1.25 * masses.get_ylim()[1])
    angles.set(xlabel=r"$\cos\theta$", xticks=[-1, -0.5, 0, 0.5, 1])

    pull = (result.values - cx.asarray(TRUTH)) / result.errors
    pulls.axvline(0, color="grey", lw=1)
    pulls.errorbar(pull, NAMES, xerr=1, fmt="o", capsize=3)
    pulls.set(xlabel="(fit - truth) / error", xlim=(-4, 4), ylim=(5.5, -0.5))
    figure.suptitle(f"An unbinned fit to {len(data.mass):,} events")
    figure.savefig(path)


def main(path: Path) -> Fit:
    rng = cx.random.default_rng(0)
    data, flat = simulate(rng), phase_space(rng, MONTE_CARLO)
    result = fit(data, flat)
    for name, value, error, true in zip(NAMES, *result, TRUTH, strict=True):
        print(f"{name:<10}{value:8.4f} +- {error:.4f}, truly {true:6.3f}")
    plot(result, data, flat, path)
    print(f"Saved {path}")
    return result


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plot", nargs="?", type=Path, default="amplitude_fit.png")
    main(parser.parse_args().plot)
