"""Which floating-point exceptions an operation met, judged from its values.

The hardware's flags would not do, since vector code computes lanes that it discards.
Each exception is a result that the operands do not explain: a NaN from operands with
none, an infinity from finite ones, or a number too small to keep its digits.
"""

import functools
import operator
from collections.abc import Callable, Container, Iterable
from typing import TypeAlias

import numpy as np

from cxarray import _core
from cxarray import _ufuncs as ufuncs
from cxarray._conventions import any_in_batch
from cxarray._core import ndarray

Test: TypeAlias = Callable[[ndarray], ndarray]
# Tells, for each result, whether every operand behind it passes a test.
Sources: TypeAlias = Callable[[Test], ndarray]
# For each exception that may have occurred, the results at which it did.
Masks: TypeAlias = dict[str, ndarray]

# These only move or select numbers, or are defined to be quiet.
_QUIET = {"copy", "where", "clip", "maximum", "minimum", "make_complex"}
# The operand whose zeros are poles.
_ZERO_IS_POLE = {
    "divide": 1,
    "floor_divide": 1,
    "reciprocal": 0,
    "power": 0,
    "float_power": 0,
}
# These cannot overflow, so an infinity is a pole.
_LOGARITHMS = {"log", "log2", "log10", "log1p", "arctan", "arctanh"}
# The divisor of each op that divides integers.
_INTEGER_DIVISOR = {"floor_divide": 1, "remainder": 1, "fmod": 1, "reciprocal": 0}
# The digits of these results do not depend on the operands' exponents.
_SCALING = {"multiply", "divide", "square", "reciprocal", "ldexp"}
# These are never zero for finite operands, unless the first is zero.
_VANISHING = {
    "exp",
    "exp2",
    "power",
    "float_power",
    "arctan2",
    "abs2",
    "deg2rad",
    "radians",
}


def _every(masks: Iterable[ndarray]) -> ndarray:
    return functools.reduce(operator.and_, masks)


def _is_number(x: ndarray) -> ndarray:
    return x == x


def _is_regular(x: ndarray) -> ndarray:
    """Tell which elements are finite and not zero."""
    regular: ndarray = ufuncs.isfinite(x) & (x != 0)
    return regular


def _is_tiny(x: ndarray) -> ndarray:
    """Tell which elements are zero or subnormal."""
    return abs(x) < float(np.finfo(x.dtype).smallest_normal)


def _mantissa(x: ndarray) -> ndarray:
    mantissa: ndarray = ufuncs.frexp(x)[0]
    return mantissa


def _non_finite(result: ndarray, sources: Sources) -> Masks:
    """Find the infinities and NaNs that the operands did not bring."""
    if not any_in_batch(~ufuncs.isfinite(result)):
        return {}
    return {
        "over": ufuncs.isinf(result) & sources(ufuncs.isfinite),
        "invalid": ufuncs.isnan(result) & sources(_is_number),
    }


def _integer_map(op: str, operands: tuple[ndarray, ...], result: ndarray) -> Masks:
    if op not in _INTEGER_DIVISOR or result.size == 0:
        return {}
    divisor = operands[_INTEGER_DIVISOR[op]]
    masks = {"divide": divisor == 0}
    if op == "floor_divide" and result.dtype.kind == "i":
        masks["over"] = (operands[0] == np.iinfo(result.dtype).min) & (divisor == -1)
    return masks


def _map(
    op: str, operands: tuple[ndarray, ...], result: ndarray, underflow: bool
) -> Masks:
    if result.dtype.kind not in "fc":
        return _integer_map(op, operands, result)

    def sources(test: Test) -> ndarray:
        return _every(map(test, operands))

    masks = _non_finite(result, sources)
    if masks and op in _LOGARITHMS:
        masks["divide"] = masks.pop("over")
    elif masks and op in _ZERO_IS_POLE:
        at_pole = operands[_ZERO_IS_POLE[op]] == 0
        masks["divide"] = masks["over"] & at_pole
        masks["over"] = masks["over"] & ~at_pole
    elif masks and op == "spacing":
        del masks["invalid"]  # It gives NaN for an infinity, and quietly.

    if underflow and op in _SCALING | _VANISHING:
        lost = _is_tiny(result) & sources(ufuncs.isfinite) & (operands[0] != 0)
        if op == "multiply":
            lost = lost & (operands[1] != 0)
        if op in _SCALING and result.dtype.kind == "f" and any_in_batch(lost):
            scaled = map(_mantissa, operands)
            unbounded = operands[0] if op == "ldexp" else _core.apply_row(op, *scaled)
            lost = lost & (_mantissa(unbounded) != _mantissa(result))
        masks["under"] = lost
    return masks


def _cast(source: ndarray, result: ndarray, underflow: bool) -> Masks:
    if result.dtype.kind != "c":
        source = source.real
    if result.dtype.kind in "fc":
        masks = _non_finite(result, lambda test: test(source))
        if underflow:
            masks["under"] = _is_tiny(result) & (result != source)
        return masks
    if result.dtype.kind == "b" or source.dtype.kind != "f":
        return {}
    # Conversion goes by way of a register of 32 bits or 64, and wraps from there.
    name = result.dtype.name
    bits = 64 if name in ("uint32", "int64", "uint64") else 32
    lowest, limit = -(2.0 ** (bits - 1)), 2.0 ** (bits - (name != "uint64"))
    whole = ufuncs.trunc(source.astype(np.float64))
    return {"invalid": ~((whole >= lowest) & (whole < limit))}


def _fold(op: str, result: ndarray, sources: Sources, underflow: bool) -> Masks:
    """Judge the inexact results of a reduce or a scan."""
    masks = _non_finite(result, sources)
    if masks and op in _ZERO_IS_POLE:
        has_zero = ~sources(lambda x: x != 0)
        masks["divide"] = masks["over"] & has_zero
        masks["over"] = masks["over"] & ~has_zero
    if underflow and op in _SCALING:
        masks["under"] = _is_tiny(result) & sources(_is_regular)
    return masks


def _reduce(op: str, elements: ndarray, result: ndarray, underflow: bool) -> Masks:
    # The bindings reduce with the axes kept, and drop them afterwards.
    axes = tuple(
        axis
        for axis in range(elements.ndim)
        if result.ndim != elements.ndim or result.shape[axis] != elements.shape[axis]
    )

    def sources(test: Test) -> ndarray:
        return test(elements).all(axes, keepdims=True)

    if result.dtype.kind not in "fc":
        if op not in _INTEGER_DIVISOR or not axes:
            return {}
        return {"divide": elements.swapaxes(0, axes[0])[1:] == 0}
    return _fold(op, result, sources, underflow)


def _scan(
    op: str, operands: tuple[ndarray, ...], result: ndarray, underflow: bool
) -> Masks:
    # A recorder is shown the arrays with the scanned axis first.
    elements, *keys = operands

    def sources(test: Test) -> ndarray:
        return _core.scan("logical_and", test(elements), 0, *keys)

    if result.dtype.kind in "fc":
        return _fold(op, result, sources, underflow)
    return {"divide": elements[1:] == 0} if op in _INTEGER_DIVISOR else {}


def _matmul(a: ndarray, b: ndarray, result: ndarray, underflow: bool) -> Masks:
    if result.dtype.kind not in "fc":
        return {}

    def sources(test: Test) -> ndarray:
        # A product of bools tells whether any pair is true in both.
        all_a, all_b = (_core.full(x.shape, True) for x in (a, b))
        return ~((~test(a) @ all_b) | (all_a @ ~test(b)))

    masks = _non_finite(result, sources)
    if underflow and any_in_batch(_is_tiny(result)):
        # A sum that is small only because its terms cancel has lost nothing.
        masks["under"] = _is_tiny(abs(a) @ abs(b)) & ((a != 0) @ (b != 0))
    return masks


def exceptions_of(
    kind: str,
    op: str,
    operands: tuple[ndarray, ...],
    result: ndarray,
    wanted: Container[str],
) -> list[str]:
    """List which of "divide", "over", "under" and "invalid" an operation met.

    Args:
        kind: The kind of node, as a `Recorder` hears it.
        op: The row of a map, a reduce or a scan.
        operands: What the operation read.
        result: What it made.
        wanted: The exceptions to look for.
    """
    underflow = "under" in wanted
    masks: Masks = {}
    if kind == "map" and op not in _QUIET:
        masks = _map(op, operands, result, underflow)
    elif kind == "reduce" and op not in _QUIET:
        masks = _reduce(op, operands[0], result, underflow)
    elif kind == "scan" and op not in _QUIET:
        masks = _scan(op, operands, result, underflow)
    elif kind == "cast":
        masks = _cast(operands[0], result, underflow)
    elif kind == "matmul":
        masks = _matmul(operands[0], operands[1], result, underflow)
    elif kind in ("fft", "recurrence") and result.dtype.kind in "fc":
        masks = _non_finite(
            result, lambda test: _every(test(x).all() for x in operands)
        )
    return [
        name for name, mask in masks.items() if name in wanted and any_in_batch(mask)
    ]
