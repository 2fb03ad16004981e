"""The op table's floating rows, and what each should compute."""

import operator

import numpy as np
import pytest
from mpmath import mp

import cxarray as cx
from cxarray import _core

ROWS = {row["name"]: row for row in _core.op_table()}
INEXACT = ("float32", "float64", "complex64", "complex128")


def cases(names=ROWS):
    """List (name, dtype) for each floating loop. Ufuncs also run on float16."""
    found = []
    for name in names:
        row = ROWS[name]
        dtypes = [dtype for dtype in INEXACT if dtype in row["types"]]
        if row["ufunc"] and "float32" in dtypes:
            dtypes.insert(0, "float16")
        found += [pytest.param(name, np.dtype(d), id=f"{name}-{d}") for d in dtypes]
    return found


def operand_dtypes(name, dtype):
    """Give the dtypes that a loop takes."""
    mixed = {
        "ldexp": [dtype, np.int32],
        "divide_real": [dtype, np.finfo(dtype).dtype],
        "where": [np.bool_, dtype, dtype],
    }
    return [np.dtype(d) for d in mixed.get(name, [dtype] * ROWS[name]["arity"])]


def run(name, operands):
    """Apply a row to NumPy arrays."""
    arrays = [cx.asarray(x) for x in operands]
    if ROWS[name]["ufunc"]:
        return np.array(getattr(cx, name)(*arrays))
    return np.array(_core.apply_row(name, *arrays))


def stated_bound(name, operands, result):
    """Give the error that a row allows, in ulp."""
    row = ROWS[name]
    if result.dtype == np.float16:
        return min(row["max_ulp"], 1)
    is_complex = any(np.iscomplexobj(x) for x in (*operands, result))
    return row["complex_ulp" if is_complex else "max_ulp"]


def make_complex(real, imag):
    """Pair two parts, with no arithmetic to disturb their special values."""
    result = np.empty(real.shape, np.result_type(real, np.complex64))
    result.real, result.imag = real, imag
    return result


def fused(a, b, c):
    """Give the special values of `fma`, whose product cannot overflow or underflow."""
    outweighed = np.isfinite(a) & np.isfinite(b) & np.isinf(c)
    alone = (a != 0) & (b != 0) & (c == 0)
    return np.select([outweighed, alone], [c, a * b], a * b + c)


# The rows that are not ufuncs, spelled in NumPy.
_SPELLINGS = {
    "copy": np.copy,
    "where": np.where,
    "clip": np.clip,
    "multiply_add": lambda a, b, c: a * b + c,
    "fma": fused,
    "make_complex": make_complex,
    "cis": lambda x: make_complex(np.cos(x), np.sin(x)),
    "abs2": lambda z: np.abs(z) ** 2,
    "divide_real": np.divide,
    "angle": np.angle,
    "modf_fraction": lambda x: np.modf(x)[0],
    "frexp_mantissa": lambda x: np.frexp(x)[0],
    "frexp_exponent": lambda x: np.frexp(x)[1],
    "encode_float16": lambda x: x.astype(np.float16).view(np.uint16),
}


def run_numpy(name, operands):
    """Apply NumPy's version of a row."""
    function = getattr(np, name) if ROWS[name]["ufunc"] else _SPELLINGS[name]
    with np.errstate(all="ignore"):
        return function(*operands)


def _power(x, y):
    # mpmath would square its way to a whole exponent, however huge.
    if isinstance(x, mp.mpf) and x < 0:
        return _power(-x, y) * (1 - 2 * (int(y) % 2)) if mp.isint(y) else mp.nan
    return mp.exp(y * mp.log(x))


def _logaddexp(x, y, log_base):
    return max(x, y) + mp.log1p(mp.exp(-abs(x - y) * log_base)) / log_base


def _remainder(x, y):
    with mp.extraprec(mp.prec):
        return x - y * mp.floor(x / y)


# The rows that round, as functions of mpmath numbers.
TRUE_VALUES = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "divide_real": operator.truediv,
    "multiply_add": lambda a, b, c: a * b + c,
    "fma": lambda a, b, c: mp.fadd(mp.fmul(a, b, exact=True), c, exact=True),
    "remainder": _remainder,
    "absolute": abs,
    "abs2": lambda z: z.real**2 + z.imag**2,
    "angle": mp.arg,
    "sign": mp.sign,
    "square": lambda x: x * x,
    "reciprocal": lambda x: 1 / x,
    "sqrt": mp.sqrt,
    "cbrt": lambda x: mp.sign(x) * mp.cbrt(abs(x)),
    "hypot": mp.hypot,
    "power": _power,
    "float_power": _power,
    "ldexp": lambda x, n: mp.ldexp(x, int(n)),
    "deg2rad": mp.radians,
    "radians": mp.radians,
    "rad2deg": mp.degrees,
    "degrees": mp.degrees,
    "exp": mp.exp,
    "exp2": lambda x: mp.exp(x * mp.ln2),
    "expm1": lambda x: mp.exp(x) - 1,
    "log": mp.log,
    "log2": lambda x: mp.log(x) / mp.ln2,
    "log10": lambda x: mp.log(x) / mp.ln10,
    "log1p": lambda x: mp.log(1 + x),
    "logaddexp": lambda x, y: _logaddexp(x, y, 1),
    "logaddexp2": lambda x, y: _logaddexp(x, y, mp.ln2),
    "cis": mp.expj,
    "sin": mp.sin,
    "cos": mp.cos,
    "tan": mp.tan,
    "arcsin": mp.asin,
    "arccos": mp.acos,
    "arctan": mp.atan,
    "arctan2": mp.atan2,
    "sinh": mp.sinh,
    "cosh": mp.cosh,
    "tanh": mp.tanh,
    "arcsinh": mp.asinh,
    "arccosh": mp.acosh,
    "arctanh": mp.atanh,
}


def error_floor(name, dtype):
    """Give the `floor` of `Reference.compute`, where a bound is not simply relative."""
    if name in ("power", "float_power") and dtype.kind == "c":
        # The rounding of w log(z) is magnified by its size.
        return lambda size, z, w: size * abs(w * mp.log(z))
    if not ROWS[name]["cancels"]:
        return None
    if name == "multiply_add":
        return lambda size, a, b, c: abs(a * b)
    return lambda size, x, y: min(abs(max(x, y)), 1)
