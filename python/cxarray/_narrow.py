"""The narrow floats of ml_dtypes, as functions of their bits.

Importing ml_dtypes can take a second, so each dtype is defined when it is first met.
"""

from typing import Any, NamedTuple

import numpy as np

from cxarray import _core
from cxarray import _ufuncs as ufuncs
from cxarray._codecs import define_codec
from cxarray._core import ndarray, where

# The layout of a float32.
_FRACTION_BITS = 23
_BIAS = 127
_INFINITY = 0x7F800000
_NAN = 0x7FC00000
_SIZE = 0x7FFFFFFF


def _round_off(bits: ndarray, places: int) -> ndarray:
    """Shift right, rounding to nearest and ties to even."""
    return (bits + ((1 << (places - 1)) - 1) + ((bits >> places) & 1)) >> places


class _Format(NamedTuple):
    """A sign bit, unless `signed` is false, then an exponent and a fraction."""

    fraction_bits: int
    bias: int
    largest: int  # The code of the largest finite number.
    nan: int  # The code of the NaN that a conversion makes.
    signed: bool = True

    @property
    def storage(self) -> np.dtype[Any]:
        return np.dtype(np.uint8)

    @property
    def sign_bit(self) -> int:
        return 1 << (8 * self.storage.itemsize - 1) if self.signed else 0

    @property
    def has_infinity(self) -> bool:
        return self.nan > self.largest + 1

    @property
    def has_negative_zero(self) -> bool:
        return self.signed and self.nan != self.sign_bit

    def size(self, code: ndarray) -> ndarray:
        """Clear the sign bit."""
        return code & (self.sign_bit - 1) if self.signed else code

    def decode(self, bits: ndarray) -> ndarray:
        """Widen to float32, exactly."""
        code = bits.astype(np.uint32)
        size = self.size(code)
        wide = size << (_FRACTION_BITS - self.fraction_bits)
        wide = wide + ((_BIAS - self.bias) << _FRACTION_BITS)
        least = 2.0 ** (1 - self.bias - self.fraction_bits)
        subnormal = (size.astype(np.float32) * least).view(np.uint32)
        wide = where(size < 1 << self.fraction_bits, subnormal, wide)
        is_nan = code == self.nan if self.nan == self.sign_bit else size > self.largest
        wide = where(is_nan, _NAN, wide)
        if self.has_infinity:
            wide = where(size == self.largest + 1, _INFINITY, wide)
        if self.signed:
            wide = wide | (code ^ size) << 24
        return wide.view(np.float32)

    def encode(self, x: ndarray) -> ndarray:
        """Round a float32. What overflows is infinite, or NaN if nothing can be."""
        bits = x.view(np.uint32)
        size = bits & _SIZE
        places = _FRACTION_BITS - self.fraction_bits
        rebias = (_BIAS - self.bias) << _FRACTION_BITS
        # The last place of this number is our least subnormal, so adding it rounds.
        anchor = np.float32(2.0 ** (1 - self.bias + places))
        subnormal = (abs(x) + anchor).view(np.uint32) - anchor.view(np.uint32)
        is_normal = size >= rebias + (1 << _FRACTION_BITS)
        code = where(is_normal, _round_off(size - rebias, places), subnormal)
        code = ufuncs.minimum(code, self.largest + 1)
        if self.has_infinity:
            code = where(size > _INFINITY, self.nan, code)

        if not self.signed:
            return where(bits > 1 << 31, self.nan, code).astype(np.uint8)
        negated = code | (bits >> 31) << 7
        if not self.has_negative_zero:
            negated = where(code == 0, 0, negated)
        return negated.astype(np.uint8)

    def _rank(self, bits: ndarray) -> ndarray:
        """Give consecutive integers that order as the numbers do."""
        code = bits.astype(np.int32)
        return where(code == self.size(code), code, -self.size(code))

    def nextafter(self, bits: ndarray, toward: ndarray) -> ndarray:
        """Take one step."""
        start, goal = self._rank(bits), self._rank(toward)
        rank = start + ufuncs.sign(goal - start)
        negative = rank + start < 0 if self.has_negative_zero else rank < 0
        stepped = where(negative, -rank | self.sign_bit, rank).astype(self.storage)
        is_nan = ufuncs.isnan(self.decode(bits)) | ufuncs.isnan(self.decode(toward))
        return where(is_nan, self.nan, where(start == goal, toward, stepped))

    def spacing(self, bits: ndarray) -> ndarray:
        """Measure the step away from zero."""
        x = self.decode(bits)
        step = self.decode(self.size(bits) + 1) - abs(x)
        return self.encode(ufuncs.copysign(step, x))


class _BFloat16(_Format):
    """The upper half of a float32."""

    @property
    def storage(self) -> np.dtype[Any]:
        return np.dtype(np.uint16)

    def decode(self, bits: ndarray) -> ndarray:
        return (bits.astype(np.uint32) << 16).view(np.float32)

    def encode(self, x: ndarray) -> ndarray:
        bits = x.view(np.uint32)
        nan = (bits >> 16) & self.sign_bit | self.nan
        return where(bits & _SIZE > _INFINITY, nan, _round_off(bits, 16)).astype(
            np.uint16
        )


class _PowerOfTwo(_Format):
    """The exponent of a float32 alone. It has no zero, and ties round up."""

    _HALF = 1 << (_FRACTION_BITS - 1)  # Also the bits of its least number.

    def decode(self, bits: ndarray) -> ndarray:
        wide = ufuncs.maximum(bits.astype(np.uint32) << _FRACTION_BITS, self._HALF)
        return where(bits == self.nan, _NAN, wide).view(np.float32)

    def encode(self, x: ndarray) -> ndarray:
        bits = x.view(np.uint32)
        code = (bits + self._HALF) >> _FRACTION_BITS
        code = where(bits < self._HALF * 3 // 2, 0, code)
        return where((bits == 0) | (bits >= _INFINITY), self.nan, code).astype(np.uint8)


_FORMATS = {
    "bfloat16": _BFloat16(7, bias=127, largest=0x7F7F, nan=0x7FC0),
    "float8_e3m4": _Format(4, bias=3, largest=0x6F, nan=0x78),
    "float8_e4m3": _Format(3, bias=7, largest=0x77, nan=0x7C),
    "float8_e4m3b11fnuz": _Format(3, bias=11, largest=0x7F, nan=0x80),
    "float8_e4m3fn": _Format(3, bias=7, largest=0x7E, nan=0x7F),
    "float8_e4m3fnuz": _Format(3, bias=8, largest=0x7F, nan=0x80),
    "float8_e5m2": _Format(2, bias=15, largest=0x7B, nan=0x7E),
    "float8_e5m2fnuz": _Format(2, bias=16, largest=0x7F, nan=0x80),
    "float8_e5m3fnu": _Format(3, bias=15, largest=0xFE, nan=0xFF, signed=False),
    "float8_e8m0fnu": _PowerOfTwo(0, bias=127, largest=0xFE, nan=0xFF, signed=False),
}
NAMES = frozenset({*_FORMATS, "complex32"})


def _decode_complex32(bits: ndarray) -> ndarray:
    halves = (half.astype(np.uint16).view(np.float16) for half in (bits, bits >> 16))
    return _core.apply_row("make_complex", *(x.astype(np.float32) for x in halves))


def _encode_complex32(z: ndarray) -> ndarray:
    real, imag = (x.astype(np.float16).view(np.uint16) for x in (z.real, z.imag))
    return real.astype(np.uint32) | imag.astype(np.uint32) << 16


def define(name: str) -> bool:
    """Let arrays have the narrow dtype of that name. Tell whether there is one."""
    if name not in NAMES:
        return False
    import ml_dtypes

    dtype = np.dtype(getattr(ml_dtypes, name))
    if name == "complex32":
        types = np.dtype(np.uint32), np.dtype(np.complex64)
        define_codec(
            dtype, *types, _decode_complex32, _encode_complex32, {}, part=np.float16
        )
    else:
        form = _FORMATS[name]
        steps: dict[str, Any] = {"nextafter": form.nextafter, "spacing": form.spacing}
        compute = np.dtype(np.float32)
        define_codec(dtype, form.storage, compute, form.decode, form.encode, steps)
    return True


def scalar_type(name: str) -> Any:
    """Give `cx.bfloat16` and the like."""
    return _core.supported_dtype(name).type
