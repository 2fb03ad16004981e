"""NumPy's interface on a lazy core that fuses whole array programs.

Examples:
    >>> import cxarray as cx
    >>> z = cx.exp(1j * cx.linspace(0, 2 * cx.pi, 1000, endpoint=False))
    >>> round(float(abs(z).sum()))
    1000
"""

# ruff: noqa: F403

import typing as _typing

from cxarray import _methods as _methods
from cxarray import _narrow
from cxarray import emath as emath
from cxarray import fft as fft
from cxarray import lib as lib
from cxarray import linalg as linalg
from cxarray import random as random
from cxarray import special as special
from cxarray._assembly import *
from cxarray._bits import *
from cxarray._choosing import *
from cxarray._constants import *
from cxarray._core import array as array
from cxarray._core import asarray as asarray
from cxarray._core import ndarray as ndarray
from cxarray._core import ufunc as ufunc
from cxarray._covariance import *
from cxarray._creation import *
from cxarray._custom_dtypes import *
from cxarray._differences import *
from cxarray._dtypes import *
from cxarray._editing import *
from cxarray._einsum import *
from cxarray._elementwise import *
from cxarray._errstate import *
from cxarray._evaluation import *
from cxarray._files import *
from cxarray._functional import *
from cxarray._histograms import *
from cxarray._importing import *
from cxarray._index_helpers import *
from cxarray._index_tricks import *
from cxarray._manipulation import *
from cxarray._matrices import *
from cxarray._memory import *
from cxarray._metal_kernel import *
from cxarray._nan_functions import *
from cxarray._options import *
from cxarray._padding import *
from cxarray._partitioning import *
from cxarray._polynomials import *
from cxarray._printing import *
from cxarray._products import *
from cxarray._profiling import *
from cxarray._quantiles import *
from cxarray._ranges import *
from cxarray._recurrences import *
from cxarray._reductions import *
from cxarray._scans import *
from cxarray._searching import *
from cxarray._selection import *
from cxarray._sets import *
from cxarray._signals import *
from cxarray._sorting import *
from cxarray._splitting import *
from cxarray._statistics import *
from cxarray._transforms import *
from cxarray._type_checks import *
from cxarray._ufuncs import *
from cxarray._windows import *

if _typing.TYPE_CHECKING:
    from ml_dtypes import bfloat16 as bfloat16
    from ml_dtypes import complex32 as complex32
    from ml_dtypes import float8_e3m4 as float8_e3m4
    from ml_dtypes import float8_e4m3 as float8_e4m3
    from ml_dtypes import float8_e4m3b11fnuz as float8_e4m3b11fnuz
    from ml_dtypes import float8_e4m3fn as float8_e4m3fn
    from ml_dtypes import float8_e4m3fnuz as float8_e4m3fnuz
    from ml_dtypes import float8_e5m2 as float8_e5m2
    from ml_dtypes import float8_e5m2fnuz as float8_e5m2fnuz
    from ml_dtypes import float8_e5m3fnu as float8_e5m3fnu
    from ml_dtypes import float8_e8m0fnu as float8_e8m0fnu
else:
    __getattr__ = _narrow.scalar_type

__version__ = "0.1.0"

# A star import must not hide Python's own `eval`. Type checkers would take a computed
# `__all__` for an empty one, so they are not shown it.
globals()["__all__"] = [name for name in dir() if name[0] != "_" and name != "eval"]
