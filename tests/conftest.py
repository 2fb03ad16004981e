"""Fixtures that repeat a test on each device, set of thresholds or instruction set."""

import pytest

import cxarray as cx

if cx.__file__ is None:
    raise pytest.UsageError(
        "`import cxarray` found the C++ source folder, which Python takes for an empty "
        "namespace package. Install the package first: pip install '.[test]'"
    )

from cxarray import _core

# Small enough that arrays of a few hundred elements reach tiles, threads, flushes,
# kernel splitting and BLAS.
SMALL_THRESHOLDS = {
    "tiny_elements": 0,
    "tile_elements": 64,
    "chunk_work": 64,
    "slice_microseconds": 0,
    "flush_nodes": 12,
    "kernel_work": 0,
    "kernel_buffers": 6,
    "kernel_instructions": 24,
    "blas_work": 8,
}


@pytest.fixture(params=[str(name) for name in cx.devices() if name != "auto"])
def device(request):
    """Give the name of each device in turn, and make it the default meanwhile."""
    with cx.options(device=request.param, fallback="error"):
        yield request.param


@pytest.fixture(params=["default", "small"])
def machinery(request):
    """Run with the default thresholds, then with the tiny path off and all small."""
    before = _core.get_tuning()
    if request.param == "small":
        _core.set_tuning(**SMALL_THRESHOLDS)
    yield request.param
    _core.set_tuning(**before)


@pytest.fixture(params=_core.instruction_sets())
def instruction_set(request):
    """Run the CPU backend on each instruction set that this machine has."""
    before = _core.instruction_set()
    _core.use_instruction_set(request.param)
    yield request.param
    _core.use_instruction_set(before)
