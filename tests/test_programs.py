"""Whole NumPy programs run unchanged, and meet their closed forms."""

import numpy as np
import pytest

import cxarray as cx
from cxarray import _core
from programs import PROGRAMS

# How many LAPACK factorisations each program has. Nothing else may fall back.
FACTORISATIONS = {"jaynes_cummings": 1}
# These take the simulated GPU many seconds.
SLOW = ["diffraction", "lattice_qcd", "jaynes_cummings", "nufft", "split_step"]

each_dtype = pytest.mark.parametrize("dtype", ["complex64", "complex128"])


@pytest.fixture(params=PROGRAMS)
def name(request, device):
    if request.param in SLOW and device != "cpu":
        pytest.skip("a slow program runs on the GPU in only one test")
    return request.param


@pytest.fixture
def full(request):
    if not request.config.getoption("full"):
        pytest.skip("it needs --full")


def run(name, dtype, size="small"):
    """Run a program, and check its results and its fallbacks."""
    program = PROGRAMS[name]
    factorisations = FACTORISATIONS.get(name, 0)
    fallback = "allow" if factorisations else "error"
    # A profile would keep the GPU from batching its kernels.
    before = _core.counters()["fallbacks"]
    with cx.options(fallback=fallback):
        results = program.run(cx, dtype, size)
        assert all(isinstance(value, cx.ndarray) for value in results.values())
        results = {key: np.asarray(value) for key, value in results.items()}
    program.check(results, dtype)
    assert _core.counters()["fallbacks"] - before <= factorisations


@each_dtype
def test_program_passes_its_check(name, dtype, machinery):
    run(name, dtype)


@each_dtype
@pytest.mark.devices("cpu")
def test_program_passes_its_check_at_full_size(name, dtype, full):
    run(name, dtype, "full")


@each_dtype
@pytest.mark.devices("gpu")
@pytest.mark.parametrize("slow", SLOW)
def test_slow_program_passes_its_check_on_the_gpu(slow, dtype, full):
    run(slow, dtype)


def test_program_passes_its_check_eagerly(name):
    with cx.options(eager=True):
        run(name, "complex128")


def test_second_run_compiles_nothing(name):
    run(name, "complex64")
    with cx.profile() as cost:
        run(name, "complex64")
    assert cost.kernels > 0
    assert cost.compiles == 0
