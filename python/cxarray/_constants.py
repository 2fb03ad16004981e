"""NumPy's constants, and its tables of types and exceptions."""

from numpy import (
    False_,
    ScalarType,
    True_,
    dtypes,
    e,
    euler_gamma,
    exceptions,
    inf,
    little_endian,
    nan,
    newaxis,
    pi,
    sctypeDict,
    typecodes,
    typename,
)

__all__ = [
    "False_",
    "ScalarType",
    "True_",
    "dtypes",
    "e",
    "euler_gamma",
    "exceptions",
    "inf",
    "little_endian",
    "nan",
    "newaxis",
    "pi",
    "sctypeDict",
    "typecodes",
    "typename",
]
