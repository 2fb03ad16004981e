"""Write the constants and polynomials of the scalar bodies.

Those of the IEEE formats go to cxarray/scalar/coefficients.h, and those of
double-single to pair_coefficients.h among the Metal kernels.

Run it with no arguments. It needs mpmath and clang-format. To add a precision, add an
entry to `PRECISIONS`: degrees and splittings follow from its number of digits.
"""

from __future__ import annotations

import itertools
import struct
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from mpmath import mp, mpf

ROOT = Path(__file__).resolve().parents[1]
TARGET = ROOT / "cxarray/scalar/coefficients.h"
PAIR_TARGET = ROOT / "cxarray/backend/metal/kernels/numbers/pair_coefficients.h"
WORKING_BITS = 400
FIT_NODES = 96  # Even, so that no node falls on a removable singularity at zero.
CHUNK_BITS = 24  # A chunk of 2 / pi must be exact as a float.
CHUNK_COUNT = 50  # Covers the largest double, and twice its digits beyond that.
FLOAT_DIGITS = 24
# An angle can be within 2^-61 of a multiple of pi / 2, and the multiple up to 2^20.
HALF_PI_FLOATS = 5


def float_literal(value: mpf) -> str:
    """Spell a number that a float holds exactly."""
    return f"R({float(value):.8e}f)"


def binary64_literal(value: mpf) -> str:
    """Spell a number by its bits, since MSL has no double literals."""
    (bits,) = struct.unpack("<Q", struct.pack("<d", float(value)))
    return f"Traits<R>::from_binary64({bits:#018x}ul)"


def floats(value: mpf, count: int) -> str:
    """List the floats that add up to a number, each the nearest to what is left."""
    parts = []
    for _ in range(count):
        parts.append(mp.fadd(value, 0, prec=FLOAT_DIGITS))
        value -= parts[-1]
    return ", ".join(f"{float(part):.8e}f" for part in parts)


def pair_literal(value: mpf) -> str:
    """Spell a number as a bare pair of floats."""
    return f"Pair{{{floats(value, 2)}}}"


@dataclass(frozen=True)
class Precision:
    """A floating format, as `Traits` describes it."""

    digits: int
    max_exponent: int
    literal: Callable[[mpf], str]
    # Up to 2 to this power, three parts of pi / 2 reduce any angle accurately.
    moderate_angle_bits: int

    def nearest(self, value: mpf) -> mpf:
        """Round to this format."""
        return mp.fadd(value, 0, prec=self.digits)

    def parts(self, value: mpf, count: int, spare_bits: int = 0) -> list[mpf]:
        """Split a positive number into positive parts, the first with spare bits."""
        head = mp.fadd(value, 0, prec=self.digits - spare_bits, rounding="d")
        if count == 1:
            return [self.nearest(value)]
        return [head, *self.parts(value - head, count - 1)]

    def constant(self, value: mpf) -> str:
        """Spell a number as an R."""
        return self.literal(value)

    def horner(self, coefficients: list[mpf]) -> Iterator[str]:
        """Emit the statements that return a polynomial in `x`, lowest power first."""
        highest, *rest = reversed(coefficients)
        yield f"R p = {self.literal(highest)};"
        for coefficient in rest:
            yield f"p = mul_add(p, x, {self.literal(coefficient)});"
        yield "return p;"

    def pi(self) -> mpf:
        """Give the pi from which the inverse functions measure their angles."""
        return +mp.pi


class PairPrecision(Precision):
    """Double-single, whose polynomials run on a bare pair."""

    def parts(self, value: mpf, count: int, spare_bits: int = 0) -> list[mpf]:
        """Start with one float, since only a product of two floats is surely exact."""
        return super().parts(value, count, self.digits - FLOAT_DIGITS)

    def constant(self, value: mpf) -> str:
        """Spell a number as an R."""
        return f"R({self.literal(value)})"

    def horner(self, coefficients: list[mpf]) -> Iterator[str]:
        """Emit the statements that return a polynomial in `x`, lowest power first."""
        highest, *rest = reversed(coefficients)
        yield "const Pair t = to_pair(x);"
        yield f"Pair p = {self.literal(highest)};"
        for coefficient in rest:
            yield f"p = mul_add(p, t, {self.literal(coefficient)});"
        yield "return R(p);"

    def pi(self) -> mpf:
        """Round down, so that no angle compares greater than the float64 pi."""
        high = mp.fadd(mp.pi, 0, prec=FLOAT_DIGITS)
        return high + mp.fsub(mp.pi, high, prec=FLOAT_DIGITS, rounding="f")


PRECISIONS = (
    Precision(24, 127, float_literal, moderate_angle_bits=19),
    Precision(53, 1023, binary64_literal, moderate_angle_bits=45),
)
DOUBLE_SINGLE = PairPrecision(48, 1023, pair_literal, moderate_angle_bits=20)


@dataclass(frozen=True)
class Approximation:
    """A function that a polynomial P stands for."""

    name: str
    formula: str
    function: Callable[[mpf], mpf]
    # Turns an error in P into the relative error of the formula's result.
    weight: Callable[[mpf], mpf]
    interval: tuple[float, float]
    # How many bits of the result must be right, given the format's digits.
    bits: Callable[[int], float] = lambda digits: digits + 2.5


def odd(
    name: str, formula: str, function: Callable[[mpf], mpf], limit: float
) -> Approximation:
    """Describe `function(x) = x + x^3 P(x^2)` for `abs(x) <= limit`."""
    return Approximation(
        name,
        f"{formula} = x + x^3 P(x^2) for |x| <= {limit}",
        lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: z * mp.sqrt(z) / function(mp.sqrt(z)),
        (0, limit**2),
    )


def log_series(z: mpf) -> mpf:
    """Return `log((1 + s) / (1 - s)) / s` for `z = s^2`."""
    return 2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z)


# A little over pi / 4: the quadrant of a large angle comes from a rounded 2 / pi.
REDUCED_ANGLE = 0.81

APPROXIMATIONS = (
    Approximation(
        "exp",
        "exp(x) = 1 + x + x^2 P(x) for |x| <= 0.347",
        lambda x: (mp.expm1(x) - x) / x**2,
        lambda x: x**2 / mp.expm1(x),
        (-0.347, 0.347),
        lambda digits: digits + 1.5,
    ),
    Approximation(
        "exp2",
        "2^x = 1 + x P(x) for |x| <= 0.5",
        lambda x: (2**x - 1) / x,
        lambda x: x / 2**x,
        (-0.5, 0.5),
    ),
    Approximation(
        "log",
        "log((1 + x) / (1 - x)) = 2 x + x^3 P(x^2) for |x| <= 0.172",
        lambda z: (log_series(z) - 2) / z,
        lambda z: z / 2,
        (0, 0.172**2),
    ),
    Approximation(
        "extended_log",
        "log((1 + x) / (1 - x)) = 2 x + 2 x^3 / 3 + x^5 P(x^2) for |x| <= 0.172",
        lambda z: (log_series(z) - 2 - 2 * z / 3) / z**2,
        lambda z: z**2 / 2,
        (0, 0.172**2),
        lambda digits: digits + 13,
    ),
    odd("sin", "sin(x)", mp.sin, REDUCED_ANGLE),
    Approximation(
        "cos",
        f"cos(x) = 1 + x^2 P(x^2) for |x| <= {REDUCED_ANGLE}",
        lambda z: (mp.cos(mp.sqrt(z)) - 1) / z,
        lambda z: z / mp.cos(mp.sqrt(z)),
        (0, REDUCED_ANGLE**2),
    ),
    odd("tan", "tan(x)", mp.tan, REDUCED_ANGLE),
    odd("arcsin", "arcsin(x)", mp.asin, 0.5),
    odd("arctan", "arctan(x)", mp.atan, 0.5),
    odd("sinh", "sinh(x)", mp.sinh, 1.0),
    odd("tanh", "tanh(x)", mp.tanh, 0.625),
    Approximation(
        "cbrt",
        "cbrt(1.5 + x) = P(x) for |x| <= 0.5",
        lambda x: mp.cbrt(1.5 + x),
        lambda x: 1 / mp.cbrt(1.5 + x),
        (-0.5, 0.5),
        lambda digits: digits / 2 + 3,  # One Newton step follows.
    ),
)


def chebyshev_nodes(interval: tuple[float, float], count: int) -> list[mpf]:
    """Return points that crowd towards the ends, where a fit's error would grow."""
    low, high = interval
    return [
        low + (high - low) * (1 + mp.cospi((i + mpf(0.5)) / count)) / 2
        for i in range(count)
    ]


def fit(target: Approximation, terms: int, precision: Precision) -> list[mpf]:
    """Fit coefficients, lowest power first.

    Weighted least squares on Chebyshev nodes is within about a bit of minimax. The
    coefficients are rounded one at a time, and the rest refitted to absorb the change.
    """
    nodes = chebyshev_nodes(target.interval, FIT_NODES)
    weights = [target.weight(x) ** 2 for x in nodes]
    values = [target.function(x) * w for x, w in zip(nodes, weights, strict=True)]
    moments = [mp.fdot(weights, [x**k for x in nodes]) for k in range(2 * terms)]
    right = [mp.fdot(values, [x**k for x in nodes]) for k in range(terms)]

    coefficients: list[mpf] = []
    for first in range(terms):
        free = range(first, terms)
        normal = mp.matrix([[moments[i + j] for j in free] for i in free])
        coefficient = precision.nearest(mp.lu_solve(normal, right[first:])[0])
        coefficients.append(coefficient)
        right = [b - coefficient * moments[i + first] for i, b in enumerate(right)]
    return coefficients


def correct_bits(target: Approximation, coefficients: list[mpf]) -> float:
    """Measure a fit, on more points than it was made from."""
    error = max(
        abs((mp.polyval(coefficients[::-1], x) - target.function(x)) * target.weight(x))
        for x in chebyshev_nodes(target.interval, 4 * FIT_NODES)
    )
    return float(-mp.log(error, 2))


def polynomial(target: Approximation, precision: Precision) -> Iterator[str]:
    """Emit the shortest polynomial that is accurate enough, in Horner's form."""
    for terms in range(2, 24):
        coefficients = fit(target, terms, precision)
        bits = correct_bits(target, coefficients)
        if bits >= target.bits(precision.digits):
            break
    else:
        raise ValueError(f"{target.name}: no polynomial reaches the accuracy asked for")

    yield ""
    yield f"/// {target.formula}."
    yield f"/// The relative error is 2^-{bits:.1f}."
    yield f"CX_INLINE static R {target.name}_polynomial(R x) {{"
    yield from precision.horner(coefficients)
    yield "}"


def constants(precision: Precision) -> Iterator[tuple[str, mpf]]:
    """Yield each constant's name and value."""
    whole = {
        "pi": mp.pi,
        "half_pi": precision.pi() / 2,
        "quarter_pi": mp.pi / 4,
        "two_over_pi": 2 / mp.pi,
        "radians_per_degree": mp.pi / 180,
        "degrees_per_radian": 180 / mp.pi,
        "ln2": mp.ln2,
        "ln10": mp.ln10,
        "log2_e": 1 / mp.ln2,
        "log10_e": 1 / mp.ln10,
        "sqrt2": mp.sqrt(2),
        "sqrt_half": mp.sqrt(0.5),
        "cbrt2": mp.cbrt(2),
        "cbrt4": mp.cbrt(4),
        "third": mpf(1) / 3,
        "exp_overflow": mp.ceil((precision.max_exponent + 1) * mp.ln2),
        "moderate_angle": mpf(2) ** precision.moderate_angle_bits,
    }
    for name, value in whole.items():
        yield name, precision.nearest(value)

    # Spare bits make a product with any exponent, or any octant, exact.
    exponent_bits = precision.max_exponent.bit_length() + 2
    split = {
        "ln2": precision.parts(mp.ln2, 2, exponent_bits),
        "log10_2": precision.parts(mp.log10(2), 2, exponent_bits),
        "log2_e": precision.parts(1 / mp.ln2, 2),
        "log10_e": precision.parts(1 / mp.ln10, 2),
        "two_thirds": precision.parts(mpf(2) / 3, 2),
        "quarter_pi": precision.parts(precision.pi() / 4, 2, spare_bits=2),
        "half_pi": precision.parts(mp.pi / 2, 3),
    }
    for name, parts in split.items():
        suffixes = ("high", "low", "lowest")
        for suffix, part in zip(suffixes, parts, strict=False):
            yield f"{name}_{suffix}", part


def table(precision: Precision) -> Iterator[str]:
    """Emit one specialisation of Constants."""
    yield ""
    yield "template <typename R>"
    yield f"struct Constants<R, {precision.digits}> {{"
    for name, value in constants(precision):
        yield f"CX_INLINE static R {name}() {{ return {precision.constant(value)}; }}"
    for target in APPROXIMATIONS:
        yield from polynomial(target, precision)
    yield "};"


def chunks(fraction: mpf) -> str:
    """List the binary expansion of a fraction."""
    ends = range(CHUNK_BITS, CHUNK_BITS * CHUNK_COUNT + 1, CHUNK_BITS)
    values = (int(mp.ldexp(fraction, end)) % 2**CHUNK_BITS for end in ends)
    return ", ".join(f"{value:#08x}" for value in values)


def fractions() -> Iterator[str]:
    """Emit 2 / pi, which reduces an angle, and 2 ln(2) / pi, for the angle of 2^z."""
    with mp.workprec(CHUNK_BITS * CHUNK_COUNT + 64):
        two_over_pi, two_ln2_over_pi = chunks(2 / mp.pi), chunks(2 * mp.ln2 / mp.pi)
    yield "/// The binary fraction 2 / pi, in chunks, most significant first."
    yield f"CX_CONSTANT int kChunkBits = {CHUNK_BITS};"
    yield f"CX_CONSTANT int kChunkCount = {CHUNK_COUNT};"
    yield "CX_CONSTANT int kTwoOverPi[kChunkCount] = {"
    yield two_over_pi + "};"
    yield ""
    yield "/// The binary fraction 2 ln(2) / pi, in the same form."
    yield "CX_CONSTANT int kTwoLn2OverPi[kChunkCount] = {"
    yield two_ln2_over_pi + "};"


def half_pi_floats() -> Iterator[str]:
    """Emit pi / 2 as a sum of floats, which reduces a double-single angle."""
    yield "/// These add up to pi / 2."
    yield f"CX_CONSTANT int kHalfPiPartCount = {HALF_PI_FLOATS};"
    yield "CX_CONSTANT float kHalfPiParts[kHalfPiPartCount] = {"
    yield floats(mp.pi / 2, HALF_PI_FLOATS) + "};"


PROLOGUE = """\
// Generated by tools/generate_coefficients.py. Do not edit.

#pragma once

#include "cxarray/scalar/traits.h"

namespace cx {
namespace scalar {

/// Numbers and polynomials, rounded for the precision of R.
///
/// The positive parts `name_high`, `name_low` and any `name_lowest` add up to the
/// number. `ln2_high` and `log10_2_high` times an exponent are exact, as is
/// `quarter_pi_high` times 0 to 4.
template <typename R, int Digits = Traits<R>::digits>
struct Constants;
"""

PAIR_PROLOGUE = """\
// Generated by tools/generate_coefficients.py. Do not edit.

#pragma once

#include "cxarray/backend/metal/kernels/numbers/double_single.h"
#include "cxarray/scalar/coefficients.h"

namespace cx {
namespace scalar {
"""

EPILOGUE = """
}  // namespace scalar
}  // namespace cx
"""


def write(path: Path, lines: list[str]) -> None:
    """Write a header. One that has not changed is left alone, to spare a rebuild."""
    text = subprocess.run(
        ["clang-format", f"--assume-filename={path}"],
        input="\n".join(lines),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    ).stdout
    if not path.exists() or path.read_text() != text:
        path.write_text(text)


def main() -> None:
    """Write the headers."""
    with mp.workprec(WORKING_BITS):
        tables = itertools.chain.from_iterable(map(table, PRECISIONS))
        write(TARGET, [PROLOGUE, *fractions(), *tables, EPILOGUE])
        pairs = [*half_pi_floats(), *table(DOUBLE_SINGLE)]
        write(PAIR_TARGET, [PAIR_PROLOGUE, *pairs, EPILOGUE])


if __name__ == "__main__":
    main()
