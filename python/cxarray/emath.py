"""Functions that turn complex where a real argument has no real result.

The dtype of a result depends on the values, so each evaluates a real argument.
"""

from cxarray import _loading
from cxarray._emath import arccos, arcsin, arctanh, log, log2, log10, logn, power, sqrt

__all__ = [
    "arccos",
    "arcsin",
    "arctanh",
    "log",
    "log2",
    "log10",
    "logn",
    "power",
    "sqrt",
]
_loading.publish(__name__)


def __dir__() -> list[str]:
    return __all__
