"""Matrices and comparisons that the tests of linear algebra share."""

import functools

import numpy as np
import pytest

import comparisons
import cxarray as cx
from oracle import sample

DTYPES = ["f4", "f8", "c8", "c16"]
# Of the largest element of a result, for matrices that are well conditioned.
ULPS = 200

each_dtype = pytest.mark.parametrize("dtype", DTYPES)
assert_close = functools.partial(comparisons.assert_close, ulps=ULPS)


@pytest.fixture(autouse=True)
def fallbacks_allowed(device):
    """Let LAPACK run. The `device` fixture checks that each such kernel is counted."""
    with cx.options(fallback="allow"):
        yield


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


def invertible(shape, dtype="f8", seed=0):
    """Draw well conditioned matrices, whose elimination has to swap rows."""
    n = shape[-1]
    rows = np.random.default_rng(seed).permutation(n)
    return (sample(shape, dtype, seed) / (4 * n**0.5) + np.eye(n)[rows]).astype(dtype)


def hermitian(shape, dtype="f8"):
    a = sample(shape, dtype)
    return a + adjoint(a)


def positive(shape, dtype="f8"):
    a = invertible(shape, dtype)
    product = a @ adjoint(a)
    return product + adjoint(product)
