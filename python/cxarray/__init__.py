"""NumPy's interface on a lazy core that fuses whole array programs.

Examples:
    >>> import cxarray as cx
    >>> z = cx.exp(1j * cx.linspace(0, 2 * cx.pi, 1000, endpoint=False))
    >>> round(float(abs(z).sum()))
    1000
"""

# ruff: noqa: F403

import typing as _typing

from cxarray import _loading
from cxarray import _methods as _methods
from cxarray._array_api import *
from cxarray._assembly import *
from cxarray._choosing import *
from cxarray._constants import *
from cxarray._core import array as array
from cxarray._core import asarray as asarray
from cxarray._core import ndarray as ndarray
from cxarray._core import ufunc as ufunc
from cxarray._counts import *
from cxarray._creation import *
from cxarray._dtypes import *
from cxarray._editing import *
from cxarray._elementwise import *
from cxarray._errstate import *
from cxarray._evaluation import *
from cxarray._manipulation import *
from cxarray._matrices import *
from cxarray._memory import *
from cxarray._options import *
from cxarray._partitioning import *
from cxarray._printing import *
from cxarray._products import *
from cxarray._profiling import *
from cxarray._ranges import *
from cxarray._reductions import *
from cxarray._scans import *
from cxarray._searching import *
from cxarray._selection import *
from cxarray._sorting import *
from cxarray._statistics import *
from cxarray._type_checks import *
from cxarray._ufuncs import *
from cxarray._unique import *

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

    from cxarray import emath as emath
    from cxarray import fft as fft
    from cxarray import lib as lib
    from cxarray import linalg as linalg
    from cxarray import random as random
    from cxarray import special as special
    from cxarray import testing as testing
    from cxarray._chapters import *
else:
    # These, and `__all__`, come at first use.
    __getattr__ = _loading.attribute
    __dir__ = _loading.names

__version__ = "0.1.0"
