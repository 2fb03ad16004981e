"""The parts of `numpy.lib` that deal with arrays."""

from cxarray.lib import stride_tricks

__all__ = ["stride_tricks"]
