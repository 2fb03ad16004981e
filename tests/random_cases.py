"""Generators and sizes that the tests of `cx.random` share."""

import numpy as np
import pytest

from cxarray.random import default_rng

LARGE = 3000  # Too many to be cut from a block.
GOLDEN = 0x9E3779B97F4A7C15


@pytest.fixture
def count(device):
    """Give the size of a sample. The simulator is slow."""
    return 100_000 if device == "cpu" else LARGE


def generator_at(key, position):
    rng = default_rng(0)
    state = {"key": key, "position": position}
    rng.bit_generator.state = rng.bit_generator.state | {"state": state}
    return rng


def words(rng, size):
    return rng.integers(0, 2**64, size, np.uint64).tolist()


SAMPLERS = {
    "random": lambda rng, n: rng.random(n),
    "normal": lambda rng, n: rng.normal(size=n),
    "integers": lambda rng, n: rng.integers(-3, 1000, n),
    "gamma": lambda rng, n: rng.gamma(0.7, size=n),
    "small poisson": lambda rng, n: rng.poisson(2.5, n),
    "poisson": lambda rng, n: rng.poisson(25, n),
}
