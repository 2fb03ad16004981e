"""Random numbers: NumPy's interface on a counter-based generator that fuses.

A seed gives the same bits on every device, but not the values that it gives in NumPy.

Examples:
    >>> rng = cx.random.default_rng(42)
    >>> x, y = rng.random(100_000), rng.random(100_000)
    >>> round(4 * float((x * x + y * y < 1).mean()), 1)
    3.1
"""

import typing as _typing

import numpy as _np

from cxarray.random import _generator, _stream
from cxarray.random._generator import Generator, default_rng
from cxarray.random._legacy import RandomState

__all__ = [
    "Generator",
    "RandomState",
    "beta",
    "binomial",
    "bytes",
    "chisquare",
    "choice",
    "complex_normal",
    "default_rng",
    "dirichlet",
    "exponential",
    "f",
    "gamma",
    "geometric",
    "get_state",
    "gumbel",
    "laplace",
    "logistic",
    "lognormal",
    "multivariate_normal",
    "negative_binomial",
    "normal",
    "pareto",
    "permutation",
    "poisson",
    "power",
    "rand",
    "randint",
    "randn",
    "random",
    "random_sample",
    "ranf",
    "rayleigh",
    "sample",
    "seed",
    "set_state",
    "shuffle",
    "standard_cauchy",
    "standard_exponential",
    "standard_gamma",
    "standard_normal",
    "standard_t",
    "uniform",
    "weibull",
]

# Its first use seeds it, as the first use of `numpy.random` seeds NumPy's. A child that
# is forked after that repeats its parent's values.
_shared = RandomState(_stream.Stream())

beta = _shared.beta
binomial = _shared.binomial
bytes = _shared.bytes
chisquare = _shared.chisquare
choice = _shared.choice
complex_normal = _shared.complex_normal
dirichlet = _shared.dirichlet
exponential = _shared.exponential
f = _shared.f
gamma = _shared.gamma
geometric = _shared.geometric
get_state = _shared.get_state
gumbel = _shared.gumbel
laplace = _shared.laplace
logistic = _shared.logistic
lognormal = _shared.lognormal
multivariate_normal = _shared.multivariate_normal
negative_binomial = _shared.negative_binomial
normal = _shared.normal
pareto = _shared.pareto
permutation = _shared.permutation
poisson = _shared.poisson
power = _shared.power
rand = _shared.rand
randint = _shared.randint
randn = _shared.randn
random = _shared.random
random_sample = _shared.random_sample
rayleigh = _shared.rayleigh
seed = _shared.seed
set_state = _shared.set_state
shuffle = _shared.shuffle
standard_cauchy = _shared.standard_cauchy
standard_exponential = _shared.standard_exponential
standard_gamma = _shared.standard_gamma
standard_normal = _shared.standard_normal
standard_t = _shared.standard_t
uniform = _shared.uniform
weibull = _shared.weibull
ranf = sample = random_sample


def __dir__() -> list[str]:
    return __all__


if not _typing.TYPE_CHECKING:

    def __getattr__(name):
        # Tools probe for private names, which must not import `numpy.random`.
        in_numpy = None if name.startswith("_") else _np.random
        raise _generator.missing("module 'cxarray.random'", name, in_numpy)
