"""Special functions, with the names and signatures of `scipy.special`.

They are composed from elementwise operations, so they fuse and run on every device.
float32 and complex64 compute in single precision, and all else in double. Error bounds
are in units of eps: 2^-23 in single precision, 2^-52 in double, and 2^-46 in the GPU's
double-single. There the complex error functions may be off by `abs(z)^2` eps more,
where `exp(-z^2)` is a part of the result.
"""

from cxarray.special._bessel import j0, j1, spherical_jn
from cxarray.special._error_functions import erf, erfc, erfcx, wofz
from cxarray.special._gamma import gammaln
from cxarray.special._harmonics import sph_harm_y
from cxarray.special._logsumexp import logsumexp

__all__ = [
    "erf",
    "erfc",
    "erfcx",
    "gammaln",
    "j0",
    "j1",
    "logsumexp",
    "sph_harm_y",
    "spherical_jn",
    "wofz",
]


def __dir__() -> list[str]:
    return __all__
