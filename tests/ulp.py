"""Measure errors in units in the last place (ulp), against mpmath."""

import math
from dataclasses import dataclass

import numpy as np
from mpmath import mp

GUARD_BITS = 120


def to_mpmath(value):
    """Convert a NumPy scalar exactly."""
    return mp.mpc(complex(value)) if np.iscomplexobj(value) else mp.mpf(float(value))


def working_bits(operands):
    """Give a precision at which no function here cancels away its answer.

    mpmath's complex functions are textbook formulas, which may square an operand and
    add 1 to it.
    """
    parts = [part for x in operands for part in (x.real, x.imag) if part]
    reach = max((abs(mp.mag(part)) for part in parts), default=0)
    return GUARD_BITS + 2 * reach


def split_parts(values):
    """View numbers as rows of (real, imaginary) doubles."""
    return np.stack([values.real, values.imag], axis=-1).astype(np.float64)


@dataclass(frozen=True)
class Reference:
    """True results, each part as `high + low` units of `2 ** exponent`, its ulp.

    A complex result is judged norm-wise, by the ulp of its magnitude. Infinity, and any
    true value that overflows, count as the first power of two beyond the dtype.
    """

    dtype: np.dtype
    exponent: np.ndarray
    high: np.ndarray
    low: np.ndarray

    @classmethod
    def compute(cls, function, operands, dtype, floor=None):
        """Evaluate `function` on each element of the operands.

        Args:
            function: Takes and gives mpmath numbers. A complex value where `dtype` is
                real means that the result must be NaN.
            operands: NumPy arrays of one length.
            dtype: The dtype of the results to be judged.
            floor: Gives, from the true value and the operands, the least magnitude
                whose ulp is the unit.
        """
        dtype, info = np.dtype(dtype), np.finfo(dtype)
        limit = mp.ldexp(1, int(info.maxexp))
        count = len(operands[0])
        exponent = np.zeros(count, np.int32)
        high, low = np.full((2, count, 2), np.nan)
        for i, elements in enumerate(zip(*operands, strict=True)):
            arguments = [to_mpmath(x) for x in elements]
            with mp.workprec(working_bits(arguments)):
                value = function(*arguments)
                if mp.isnan(value) or (dtype.kind == "f" and value.imag):
                    continue
                parts = [max(-limit, min(p, limit)) for p in (value.real, value.imag)]
            with mp.workprec(GUARD_BITS):
                size = mp.hypot(*parts)
                if floor:
                    size = max(size, floor(size, *arguments))
                binade = mp.frexp(max(size, float(info.tiny)))[1] - 1
                exponent[i] = min(binade, info.maxexp + GUARD_BITS) - info.nmant
                for j, part in enumerate(parts):
                    units = mp.ldexp(part, -int(exponent[i]))
                    high[i, j] = float(units) if abs(units) > 2.0**-60 else 0
                    low[i, j] = float(units - high[i, j]) if high[i, j] else 0
        return cls(dtype, exponent, high, low)

    def errors(self, got):
        """Give the error of each element. A wrong or missing NaN is infinitely bad."""
        assert got.dtype == self.dtype
        parts, shift = split_parts(got), -self.exponent[:, None]
        with np.errstate(all="ignore"):
            beyond = np.ldexp(np.sign(parts), np.finfo(self.dtype).maxexp + shift)
            units = np.where(np.isinf(parts), beyond, np.ldexp(parts, shift))
            errors = np.hypot(*((units - self.high) - self.low).T)
        errors[np.isnan(errors)] = math.inf
        errors[np.isnan(self.high[:, 0]) & np.isnan(got)] = 0
        return errors


def describe(name, operands, got, wrong, note):
    """List the first few wrong elements, with `note(index)` after each."""
    lines = [f"{len(wrong)} of {len(got)} results are wrong:"]
    for i in wrong[:8]:
        arguments = ", ".join(repr(x[i].item()) for x in operands)
        lines.append(f"  {name}({arguments}) gave {got[i].item()!r}, {note(i)}")
    return "\n".join(lines)
