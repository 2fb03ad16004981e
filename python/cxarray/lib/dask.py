"""Makes cxarray arrays the chunks of `dask.array`.

Dask finds this module through the package's entry points. Importing it does not import
Dask, and nothing happens until Dask asks.
"""

from cxarray import _loading
from cxarray.lib._dask import _make_backend as _make_backend
from cxarray.lib._dask import _register_sizeof as _register_sizeof
from cxarray.lib._dask import dask_setup

__all__ = ["dask_setup"]
_loading.publish(__name__)
