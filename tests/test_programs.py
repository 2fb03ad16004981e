"""Whole NumPy programs run unchanged, and meet their closed forms."""

import numpy as np
import pytest

import cxarray as cx
from programs import PROGRAMS


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_program_passes_its_check(name, dtype, device, machinery):
    program = PROGRAMS[name]
    results = program.run(cx, dtype, "small")
    assert all(isinstance(value, cx.ndarray) for value in results.values())
    program.check(results, dtype)


@pytest.mark.parametrize("name", PROGRAMS)
def test_program_passes_its_check_eagerly(name, device):
    program = PROGRAMS[name]
    with cx.options(eager=True):
        program.check(program.run(cx, "complex128", "small"), "complex128")


@pytest.mark.parametrize("name", PROGRAMS)
def test_second_run_compiles_nothing(name, device):
    def run():
        for value in PROGRAMS[name].run(cx, "complex64", "small").values():
            np.asarray(value)

    run()
    with cx.profile() as cost:
        run()
    assert cost.kernels > 0
    assert cost.compiles == 0
