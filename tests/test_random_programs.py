"""Random programs give NumPy's bits. Set RANDOM_PROGRAMS to draw more of them."""

import os
from functools import lru_cache

import numpy as np
import pytest

import cxarray as cx
from random_programs import Program, namespace

PROGRAMS = int(os.environ.get("RANDOM_PROGRAMS", "400"))
BATCH = 50
# Nearly every kernel is new, and the simulated GPU is slow to compile them.
GPU_SHARE = 10


@lru_cache(maxsize=1)
def programs_from(first):
    return [Program(seed) for seed in range(first, first + BATCH)]


def assert_same_bits(got, want):
    """Hold the signs of zeros too, but not those of NaNs."""
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    for part in (np.real, np.imag):
        np.testing.assert_array_equal(part(got), part(want))
        zeros = part(want) == 0
        np.testing.assert_array_equal(
            np.signbit(part(got)) & zeros, np.signbit(part(want)) & zeros
        )


def check(program):
    reads = iter(program.reads)
    scope = namespace(cx, lambda x: assert_same_bits(np.array(x), next(reads)), cx.eval)
    for number, line in enumerate(program.lines):
        try:
            exec(line, scope)
        except Exception as error:
            error.add_note("\n".join(program.lines[: number + 1]))
            raise
    assert next(reads, None) is None


@pytest.mark.devices("cpu")
@pytest.mark.parametrize("first", range(0, PROGRAMS, BATCH), scope="module")
@pytest.mark.parametrize("eager", [False, True], ids=["fused", "eager"])
def test_random_programs_agree_with_numpy(device, machinery, eager, first):
    with cx.options(eager=eager):
        for program in programs_from(first):
            check(program)


@pytest.mark.devices("gpu", "mixed")
@pytest.mark.parametrize("seed", range(PROGRAMS // GPU_SHARE))
@pytest.mark.parametrize("eager", [False, True], ids=["fused", "eager"])
def test_random_programs_agree_with_numpy_on_the_gpu(device, machinery, eager, seed):
    with cx.options(eager=eager):
        check(Program(seed, double_single=device == "gpu"))
