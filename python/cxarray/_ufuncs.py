"""The ufuncs: one for each public row of the op table, under all of NumPy's names."""

import numpy as np

from cxarray import _core
from cxarray._gufuncs import matvec, vecdot, vecmat

# An alias, such as `np.abs`, is the same object as the ufunc that it stands for.
_UFUNCS = {
    name: _core.ufuncs[value.__name__]
    for name, value in vars(np).items()
    if isinstance(value, np.ufunc) and value.__name__ in _core.ufuncs
} | _core.ufuncs
globals().update(_UFUNCS)

_core.composed_ufuncs.update(
    (getattr(np, function.__name__), function)
    for function in (matvec, vecdot, vecmat)
    if hasattr(np, function.__name__)
)

__all__ = ["matvec", "vecdot", "vecmat"]
__all__ += sorted(_UFUNCS)
