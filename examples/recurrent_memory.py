"""Train a linear recurrent unit to repeat white noise after a delay.

Each state is a damped complex oscillator, `h[t] = pole * h[t - 1] + input[t]`, and the
output is a weighted sum of them. `cx.linear_recurrence` runs the whole sequence as one
operation, forwards and backwards. It needs matplotlib and tqdm.
"""

import argparse
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure
from tqdm import trange

import cxarray as cx

Array = cx.ndarray
Weights = dict[str, Array]

DELAY = 12
STATES = 24
LENGTH, BATCH = 96, 16
STEPS = 600
RATE = 0.03
# How long Adam remembers the gradient and its square, and its guard against 0 / 0.
MEAN_DECAY, SQUARE_DECAY, EPSILON = 0.9, 0.99, 1e-8


class Training(NamedTuple):
    weights: Weights
    losses: list[float]


def initial_weights(rng: cx.random.Generator) -> Weights:
    return {
        "log_damping": cx.log(rng.uniform(0.05, 0.2, STATES)),
        "frequency": rng.uniform(0, cx.pi, STATES),
        "readout": cx.zeros(STATES, dtype=complex),
    }


def poles_of(weights: Weights) -> Array:
    """The damping is positive whatever the weights, so no state can blow up."""
    poles: Array = cx.exp(-cx.exp(weights["log_damping"]) + 1j * weights["frequency"])
    return poles


def respond(weights: Weights, signal: Array) -> Array:
    """Run the unit on signals whose first axis is time."""
    poles = poles_of(weights)
    gain = cx.sqrt(1 - abs(poles) ** 2)  # It gives each state the input's variance.
    states = cx.linear_recurrence(poles, gain * signal[..., None])
    return (states @ weights["readout"]).real


def forgetting(weights: Weights, signal: Array) -> Array:
    """Give the mean squared error, which is 1 for a unit that stays silent."""
    return ((respond(weights, signal)[DELAY:] - signal[:-DELAY]) ** 2).mean()


def train(weights: Weights, rng: cx.random.Generator) -> Training:
    """Take steps of Adam, each on fresh noise. Complex weights need no special case."""
    weights = dict(weights)
    mean = {name: cx.zeros_like(w) for name, w in weights.items()}
    square = {name: cx.zeros(w.shape) for name, w in weights.items()}
    losses = []
    for step in (progress := trange(1, STEPS + 1, desc="Training")):
        signal = rng.standard_normal((LENGTH, BATCH))
        loss, gradients = cx.value_and_grad(forgetting)(weights, signal)
        rate = RATE * (1 - step / STEPS)
        for name, gradient in gradients.items():
            mean[name] += (1 - MEAN_DECAY) * (gradient - mean[name])
            square[name] += (1 - SQUARE_DECAY) * (abs(gradient) ** 2 - square[name])
            slope = mean[name] / (1 - MEAN_DECAY**step)
            spread = cx.sqrt(square[name] / (1 - SQUARE_DECAY**step))
            weights[name] = weights[name] - rate * slope / (spread + EPSILON)
        losses.append(float(loss))
        progress.set_postfix_str(f"error = {loss:.2e}", refresh=False)
    return Training(weights, losses)


def plot(start: Weights, result: Training, signal: Array, path: Path) -> None:
    figure = Figure(figsize=(13, 3.8), layout="constrained")
    history, plane, recall = figure.subplots(1, 3, width_ratios=[3, 3, 5])
    history.semilogy(result.losses)
    history.set(title="Mean squared error", xlabel="Step")

    circle = cx.exp(1j * cx.linspace(0, 2 * cx.pi, 200))
    plane.plot(circle.real, circle.imag, color="grey", lw=1)
    for label, weights, style in (("start", start, "x"), ("end", result.weights, "o")):
        poles = poles_of(weights)
        poles = cx.concatenate([poles, poles.conj()])  # A real output has both.
        plane.plot(poles.real, poles.imag, style, markersize=4, label=label)
    plane.set(title="Poles and their conjugates", xlabel="Re", ylabel="Im", aspect=1)
    plane.legend(loc="center", frameon=False)

    times = cx.arange(len(signal))
    recall.plot(times[DELAY:], signal[:-DELAY], lw=1, label=f"input, {DELAY} steps ago")
    recall.plot(times, respond(result.weights, signal), ".", label="output")
    recall.set(title="Noise that it has not seen", xlabel="Time", ylim=(-3.5, 4))
    recall.legend(loc="upper left", frameon=False, ncols=2)
    figure.savefig(path)


def main(path: Path) -> Training:
    rng = cx.random.default_rng(0)
    start = initial_weights(rng)
    result = train(start, rng)
    unseen = rng.standard_normal(LENGTH)
    print(f"Mean squared error on new noise: {forgetting(result.weights, unseen):.1e}")
    plot(start, result, unseen, path)
    print(f"Saved {path}")
    return result


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plot", nargs="?", type=Path, default="recurrent_memory.png")
    main(parser.parse_args().plot)
