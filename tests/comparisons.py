"""Compare one result with a NumPy array, in dtype and shape as well as in values."""

import numpy as np

from oracle import epsilon


def bits(x):
    """Give the bytes of the elements, in C order."""
    return np.array(x).tobytes()


def assert_close(got, want, ulps=16):
    """Allow an error in ulp of the largest element."""
    allowed = ulps * epsilon(want.dtype) * float(abs(want).max(initial=0))
    np.testing.assert_allclose(np.array(got), want, rtol=0, atol=allowed, strict=True)


def assert_equal(got, want):
    np.testing.assert_array_equal(np.array(got), want, strict=True)


def assert_same_numbers(got, want):
    """Compare each part, and the signs of zeros. Any NaN equals any other."""
    got = np.array(got)
    assert_equal(got, want)
    for ours, theirs in ((got.real, want.real), (got.imag, want.imag)):
        assert_equal(ours, theirs)
        assert_equal(np.signbit(ours)[theirs == 0], np.signbit(theirs)[theirs == 0])


def assert_same_bits(got, want):
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    assert bits(got) == bits(want)
