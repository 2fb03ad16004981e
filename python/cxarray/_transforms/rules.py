"""What the extension's primitives call in their own place when an operand is traced."""

from cxarray._transforms.axis_rules import argsort, fft, recurrence, scan, sort
from cxarray._transforms.index_rules import combine_at, gather, scatter

__all__ = [
    "argsort",
    "combine_at",
    "fft",
    "gather",
    "recurrence",
    "scan",
    "scatter",
    "sort",
]
