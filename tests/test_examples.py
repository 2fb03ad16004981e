"""The examples that optimise converge and save a plot, and are what is benchmarked."""

import functools
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

import cxarray as cx
import gradients
from clients import needs

pytestmark = [pytest.mark.devices("cpu"), needs("matplotlib", "tqdm")]

EXAMPLES = Path(__file__).parent.parent / "examples"


@functools.cache
def load(name):
    return runpy.run_path(str(EXAMPLES / f"{name}.py"))


def assert_is_a_picture(path):
    from matplotlib.image import imread

    assert imread(path).std() > 0


@pytest.fixture
def run(tmp_path, capsys):
    """Give a function that runs an example, and checks its plot and progress bar."""

    def run(name, progress):
        result = load(name)["main"](tmp_path / "plot.png")
        assert_is_a_picture(tmp_path / "plot.png")
        assert progress in capsys.readouterr().err
        return result

    return run


def test_the_amplitude_fit_recovers_its_parameters(run):
    example = load("amplitude_fit")
    values, errors = map(np.array, run("amplitude_fit", "-log L"))
    assert np.all(abs(values - example["TRUTH"]) < 4 * errors)
    assert np.all(errors < 0.05 * np.abs(example["TRUTH"]))

    # The covariance of the events' scores estimates the same errors, with no Hessian.
    data = example["simulate"](cx.random.default_rng(0))

    def logarithms(parameters):
        return np.log(np.array(example["intensity"](cx.asarray(parameters), data)))

    step = 1e-6
    scores = [
        (logarithms(values + shift) - logarithms(values - shift)) / (2 * step)
        for shift in step * np.eye(len(values))
    ]
    covariance = np.linalg.inv(len(data.mass) * np.cov(scores))
    np.testing.assert_allclose(errors, np.sqrt(np.diag(covariance)), rtol=0.1)


def test_the_phase_mask_forms_its_target(run):
    design = run("phase_mask", "100%")
    image, target = np.array(design.image), np.array(design.target)
    assert design.losses[-1] < 0.02 * design.losses[0]
    assert np.linalg.norm(image - target) < 0.12 * np.linalg.norm(target)
    assert image.sum() == pytest.approx(target.sum(), rel=1e-12)


def test_the_recurrent_unit_remembers(run):
    example = load("recurrent_memory")
    weights, losses = run("recurrent_memory", "100%")
    assert losses[-1] < 0.003 * losses[0]

    # A pure delay answers an impulse with an impulse.
    impulses = np.eye(example["LENGTH"])
    response = np.array(example["respond"](weights, cx.asarray(impulses[0])))
    np.testing.assert_allclose(response, impulses[example["DELAY"]], atol=0.03)


@pytest.mark.parametrize("arguments", [[], ["chosen.png"]])
def test_the_plot_goes_to_the_given_path_or_this_folder(
    arguments, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["", *arguments])
    runpy.run_path(str(EXAMPLES / "recurrent_memory.py"), run_name="__main__")
    assert_is_a_picture(arguments[0] if arguments else "recurrent_memory.png")


def test_the_benchmark_has_the_fits_loss():
    example = load("amplitude_fit")
    (couplings, mass, width), events = gradients.fit_problem(1000)
    got = example["negative_log_likelihood"](
        cx.asarray([*couplings.view(float), mass, width]),
        example["Events"](*map(cx.asarray, events[:2])),
        example["Events"](*map(cx.asarray, events[2:])),
    )
    want = gradients.fit_loss(np, [couplings, mass, width], *events)
    assert float(got) == pytest.approx(want, rel=1e-12)


def test_the_benchmark_has_the_masks_loss():
    parameters, constants = gradients.mask_problem(32)
    got = load("phase_mask")["mismatch"](*map(cx.asarray, parameters + constants))
    want = gradients.mask_loss(np, parameters, *constants)
    assert float(got) == pytest.approx(want, rel=1e-12)
