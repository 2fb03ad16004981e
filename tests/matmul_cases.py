"""Operands and programs that the tests of matrix products share."""

import itertools

import numpy as np
import pytest

import cxarray as cx
from oracle import sample

BLAS_DTYPES = ["float32", "float64", "complex64", "complex128"]
# For tests that count bytes, to which partial sums would add, or that set their own.
default_thresholds = pytest.mark.parametrize("machinery", ["default"], indirect=True)


def integers(shape, dtype, seed=0):
    dtype = np.dtype(dtype)
    if dtype.kind in "biu":
        return sample(shape, dtype, seed)
    return np.round(2 * sample(shape, dtype, seed))


def product(xp, a, b):
    return a @ b


def with_any_conjugates(xp, a, b):
    choices = [[x, x.conj()] if x.dtype.kind == "c" else [x] for x in (a, b)]
    return [x @ y for x, y in itertools.product(*choices)]


def cost_of(compute):
    with cx.profile() as cost:
        result = compute()
        cx.eval(result)
    return cost.kernels, cost.bytes_allocated - result.nbytes
