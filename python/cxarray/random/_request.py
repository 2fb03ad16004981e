"""The arguments of one call: its parameters, their checks, and the result's shape."""

from collections.abc import Callable, Collection
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from cxarray import _core
from cxarray._conventions import (
    Integers,
    Out,
    as_extent,
    as_integers,
    holds_arrays,
    out_dtype,
)
from cxarray._core import asarray, ndarray, where
from cxarray._dtypes import as_dtype, kind_of

Size: TypeAlias = Integers | None


class Rule(NamedTuple):
    """What a parameter must be, and a test that takes numbers and arrays alike."""

    wording: str
    is_broken: Callable[[Any], Any]


NON_NEGATIVE = Rule("non-negative", lambda x: x < 0)
POSITIVE = Rule("positive", lambda x: x <= 0)


def anywhere(mask: Any) -> bool:
    """Read whether a bool, or any element of an array, is true."""
    return bool(mask.any() if getattr(mask, "ndim", 0) else mask)


def is_known(value: object) -> bool:
    """Tell whether a value can be checked with no evaluation and no wait."""
    return not isinstance(value, ndarray) or _core.is_at_hand(value)


def as_given(value: Any) -> Any:
    """Convert to an array of the library that holds the data. Numbers stay."""
    if type(value) in (int, float):
        return value
    return asarray(value) if holds_arrays(value) else np.asarray(value)


def widened(given: Any) -> Any:
    """Convert to float64 in the same library, so that a check cannot overflow."""
    if type(given) in (int, float):
        return float(given)
    return given.astype(np.float64, copy=False)


class Request:
    """Collects the shape of a result while the parameters are read."""

    __slots__ = ("_checks", "_is_plain", "_is_sized", "caller", "shape")

    def __init__(self, caller: str, size: Size, out: Out = None) -> None:
        self.caller = caller
        self.shape: tuple[int, ...] = ()
        self._is_sized = size is not None or out is not None
        self._is_plain = True  # No parameter is a cxarray array.
        self._checks: list[tuple[ndarray, str]] = []
        if size is not None:
            extents = (size,) if type(size) is int else as_integers(size)
            self.shape = tuple([as_extent(extent, caller) for extent in extents])
        if out is not None:
            out_dtype(out, caller)
            if size is not None and out.shape != self.shape:
                raise ValueError(
                    f"{caller}: size is {self.shape}, but out has shape {out.shape}."
                )
            self.shape = out.shape

    def dtype(self, dtype: Any, names: Collection[str], out: Out = None) -> str:
        """Give the name of the result's dtype, which must be one of `names`."""
        chosen = as_dtype(dtype)
        # NumPy's `name` is slow to compute.
        name: str = chosen.type.__name__ if chosen.isnative else chosen.str
        if name not in names:
            raise TypeError(
                f"{self.caller}: dtype must be {' or '.join(names)}, not {chosen}. "
                "Convert the result with .astype()."
            )
        if out is not None and out.dtype != chosen:
            raise TypeError(
                f"{self.caller}: dtype is {chosen}, but out has dtype {out.dtype}."
            )
        return name

    def include(self, parameter: Any, name: str) -> None:
        """Broadcast the shape with a parameter's."""
        self._is_plain &= not isinstance(parameter, ndarray)
        shape = getattr(parameter, "shape", ())
        if not shape or shape == self.shape:
            return
        try:
            common = np.broadcast_shapes(shape, self.shape)
        except ValueError:
            common = None
        if common is None or (self._is_sized and common != self.shape):
            raise ValueError(
                f"{self.caller}: {name} has shape {shape}, which does not broadcast to "
                f"{self.shape}, the shape of the result."
            )
        self.shape = common

    def real(self, value: Any, name: str, rule: Rule | None = None) -> ndarray:
        """Read a float64 parameter. Where a pending one breaks the rule, it is NaN."""
        given = as_given(value)
        if type(given) not in (int, float) and kind_of(given.dtype) not in "biuf":
            raise TypeError(f"{self.caller}: {name} must be real, not {given.dtype}.")
        self.include(given, name)
        parameter = asarray(given, np.float64)
        if rule is None:
            return parameter
        if not is_known(given):
            return where(rule.is_broken(parameter), np.nan, parameter)
        self.require(given, name, rule)
        return parameter

    def require(self, value: Any, name: str, rule: Rule) -> None:
        """Raise ValueError if a value breaks a rule. A pending one is evaluated."""
        broken = rule.is_broken(value)
        if anywhere(broken):
            example = value[broken][0] if getattr(value, "ndim", 0) else value
            raise ValueError(
                f"{self.caller}: {name} must be {rule.wording}, not {example}."
            )

    def refuse(self, broken: Any, complaint: str, *, known: bool) -> None:
        """Raise ValueError now if it is known, or else IndexError at the result's read.

        The second is for integer results, which have no NaN.
        """
        if not known:
            self._checks.append((broken, complaint))
        elif anywhere(broken):
            raise ValueError(f"{self.caller}: {complaint}.")

    def checked(self, values: ndarray) -> ndarray:
        """Make values depend on the checks that `refuse` had to put off."""
        for broken, complaint in self._checks:
            table, index = _core.full(1, 0, values.dtype), broken.any().astype(np.intp)
            caller = f"{self.caller}: {complaint}"
            values = values + _core.gather(table, [index], [0], caller)
        return values

    def result(self, values: ndarray, out: Out = None, *, plain: bool = True) -> Any:
        """Return values as NumPy would: with `plain`, one number is Python's.

        It stays a lazy scalar if it depends on arrays, which may be pending or traced.
        """
        if out is not None:
            return _core.store(out, values, caller=self.caller)
        if self.shape:
            return values
        if self._is_sized:
            return _core.array(values)
        return values.item() if plain and self._is_plain else _core.to_scalar(values)
