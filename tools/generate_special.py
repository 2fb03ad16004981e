"""Write the constants and polynomials of `cxarray.special`.

Run it with no arguments. It needs mpmath and ruff. The fits are those of
generate_coefficients.py, and each is the shortest that is accurate enough.
"""

from __future__ import annotations

import dataclasses
import functools
import subprocess
from collections.abc import Callable, Iterator

from mpmath import mp, mpf

from generate_coefficients import (
    PRECISIONS,
    ROOT,
    Approximation,
    Precision,
    correct_bits,
    fit,
)

TARGET = ROOT / "python/cxarray/special/_coefficients.py"
WORKING_BITS = 256
SPARE_BITS = 1  # The error of a fit is then small beside that of evaluating it.

# Where the formulas change, and the centres and scales of their variables.
PARAMETERS = {
    "ERF_SCALE": (ERF_SCALE := 3.0),
    "ERF_LIMIT": (ERF_LIMIT := 6.0),
    "ERFCX_SCALE": (ERFCX_SCALE := 3.5),
    "ERFCX_SERIES_START": (ERFCX_SERIES_START := 7.0),
    "BESSEL_SPLIT": (BESSEL_SPLIT := 6.0),
    "BESSEL_CENTRE": (BESSEL_CENTRE := BESSEL_SPLIT**2 / 2),
    "STIRLING_START": (STIRLING_START := 8.0),
    "GAMMALN_CENTRE": (GAMMALN_CENTRE := 1.0),
}
# By digits. The trapezoidal rule is off by exp(-(pi / step)^2).
TRAPEZOID_STEPS = {24: 0.75, 53: 0.5}
BERNOULLI_COUNT = 12


def erf_exponent(u: mpf) -> mpf:
    """Give `-log(erfc(x)) / x - x`, for `u = x / (x + ERF_SCALE)`."""
    x = ERF_SCALE * u / (1 - u)
    return -mp.log(mp.erfc(x)) / x - x


def erf_weight(u: mpf) -> mpf:
    """Give the relative change in erf for a change in `erf_exponent`."""
    x = ERF_SCALE * u / (1 - u)
    return x * mp.erfc(x) / mp.erf(x)


def erfcx_excess(t: mpf) -> mpf:
    """Give `((1 + sqrt(pi) x) erfcx(x) - 1) / u`, for `u = t + 1 / 2`."""
    u = t + 0.5
    x = ERFCX_SCALE * u / (1 - u)
    return ((1 + mp.sqrt(mp.pi) * x) * mp.exp(x * x) * mp.erfc(x) - 1) / u


def bessel_near(order: int) -> Approximation:
    """Describe J0 or J1 below the split."""

    def excess(t: mpf) -> mpf:
        z = t + BESSEL_CENTRE
        return (mp.besselj(order, mp.sqrt(z)) / mp.sqrt(z) ** order - 2**-order) / z

    return Approximation(
        f"J{order}_NEAR",
        f"J{order}(x) = {('1 + z P', 'x (1 / 2 + z P)')[order]}, of z - BESSEL_CENTRE, "
        "for z = x^2",
        excess,
        lambda t: (t + BESSEL_CENTRE) * mp.sqrt(1 + t + BESSEL_CENTRE) ** (order + 0.5),
        (-BESSEL_CENTRE, BESSEL_CENTRE),
    )


@functools.cache
def hankel_amplitude(order: int, z: mpf) -> mpf:
    """Give `P + i Q` in the Hankel function's form for large `x = 1 / sqrt(z)`."""
    x = 1 / mp.sqrt(z)
    phase = x - (2 * order + 1) * mp.pi / 4
    return mp.sqrt(mp.pi * x / 2) * mp.expj(-phase) * mp.hankel1(order, x)


def bessel_far(order: int) -> Iterator[Approximation]:
    """Describe the amplitudes of J0 or J1 above the split."""
    interval = (0, BESSEL_SPLIT**-2)
    yield Approximation(
        f"J{order}_EVEN",
        f"Hankel's P for order {order} = 1 + z P(z), for z = 1 / x^2",
        lambda z: (hankel_amplitude(order, z).real - 1) / z,
        lambda z: z,
        interval,
    )
    yield Approximation(
        f"J{order}_ODD",
        f"Hankel's Q for order {order} = P(z) / x, for z = 1 / x^2",
        lambda z: hankel_amplitude(order, z).imag / mp.sqrt(z),
        mp.sqrt,
        interval,
    )


def gammaln_without_zeros(t: mpf) -> mpf:
    """Divide gammaln by its zeros, at `x = exp(t + GAMMALN_CENTRE)`."""
    x = mp.exp(t + GAMMALN_CENTRE)
    return mp.loggamma(x) / ((x - 1) * (x - 2))


def stirling_remainder(z: mpf) -> mpf:
    """Give `x` times what Stirling's formula leaves out, for `z = 1 / x^2`."""
    x = 1 / mp.sqrt(z)
    return x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)


def approximations() -> Iterator[Approximation]:
    """Yield what is fitted."""
    yield Approximation(
        "ERF",
        "erfc(x) = exp(-x (x + P(u))), for u = x / (x + ERF_SCALE)",
        erf_exponent,
        erf_weight,
        (0, ERF_LIMIT / (ERF_LIMIT + ERF_SCALE)),
    )
    yield Approximation(
        "ERFCX",
        "(1 + sqrt(pi) x) erfcx(x) = 1 + u P(u - 1 / 2), for u = x / (x + ERFCX_SCALE)",
        erfcx_excess,
        lambda t: t + 0.5,
        (-0.5, 0.5),
    )
    for order in (0, 1):
        yield bessel_near(order)
        yield from bessel_far(order)
    yield Approximation(
        "GAMMALN",
        "gammaln(x) = (x - 1) (x - 2) P(log(x) - GAMMALN_CENTRE)",
        gammaln_without_zeros,
        lambda t: 1 / gammaln_without_zeros(t),
        (-GAMMALN_CENTRE, mp.log(STIRLING_START) - GAMMALN_CENTRE),
    )
    yield Approximation(
        "STIRLING",
        "gammaln(x) = (x - 1 / 2) log(x) - x + log(2 pi) / 2 + P(1 / x^2) / x",
        stirling_remainder,
        lambda z: mp.sqrt(z) / mp.loggamma(1 / mp.sqrt(z)),
        (0, STIRLING_START**-2),
    )
    yield Approximation(
        "SINC",
        "sin(pi x) / (pi x) = 1 + x^2 P(x^2), for |x| <= 1 / 2",
        lambda z: (mp.sincpi(mp.sqrt(z)) - 1) / z,
        lambda z: z / mp.sincpi(mp.sqrt(z)),
        (0, 0.25),
    )


def shortest_fit(target: Approximation, precision: Precision) -> list[mpf]:
    """Give the coefficients, lowest power first.

    The length is chosen before they are rounded, since no length makes up for that.
    """
    unrounded = dataclasses.replace(precision, digits=WORKING_BITS)
    for terms in range(2, 32):
        bits = correct_bits(target, fit(target, terms, unrounded))
        if bits >= precision.digits + SPARE_BITS:
            return fit(target, terms, precision)
    raise ValueError(f"{target.name}: no polynomial reaches the accuracy asked for")


def gaussian_samples(precision: Precision) -> list[mpf]:
    """Give the weights of the nodes at every half step, until they are negligible."""
    step = mpf(TRAPEZOID_STEPS[precision.digits])
    reach = mp.sqrt(precision.digits * mp.ln2)
    weights = [
        2 * step / mp.pi * mp.exp(-((k * step / 2) ** 2))
        for k in range(2 * int(mp.ceil(reach / step)))
    ]
    # Each other node stands for a pair, at t and -t.
    return [weights[0] / 2, *weights[1:]]


def erfcx_slope_series(precision: Precision) -> list[mpf]:
    """Give the asymptotic series of `x^2 erfcx'(x)`, in powers of `1 / x^2`."""
    terms = [-1 / mp.sqrt(mp.pi)]
    while True:
        following = -terms[-1] * (len(terms) + 0.5)
        if (
            abs(following) / ERFCX_SERIES_START ** (2 * len(terms))
            < 2**-precision.digits
        ):
            return terms
        terms.append(following)


def spelled(values: list[mpf]) -> str:
    """Spell a tuple of floats."""
    return repr(tuple(map(float, values)))


def by_size(name: str, note: str, spell: Callable[[Precision], str]) -> str:
    """Emit a dict with an entry for each format, under its size in bytes."""
    entries = zip((4, 8), map(spell, PRECISIONS), strict=True)
    body = "".join(f"{size}: {text}," for size, text in entries)
    return f"\n# {note}.\n{name} = {{{body}}}"


def table(name: str, note: str, values: Callable[[Precision], list[mpf]]) -> str:
    """Emit a tuple for each format."""
    return by_size(name, note, lambda precision: spelled(values(precision)))


def lines() -> Iterator[str]:
    """Emit the module."""
    yield '"""Generated by tools/generate_special.py. Do not edit.\n'
    yield "A dict goes by the bytes in a real number."
    yield 'A polynomial P has its lowest power first.\n"""\n'
    constants = {
        "INVERSE_ROOT_PI": 1 / mp.sqrt(mp.pi),
        "STIRLING_CONSTANT": (mp.log(2 * mp.pi) - 1) / 2,
    }
    for name, value in (PARAMETERS | constants).items():
        yield f"{name} = {float(value)!r}"
    for target in approximations():
        cached = dataclasses.replace(
            target,
            function=functools.cache(target.function),
            weight=functools.cache(target.weight),
        )
        yield table(
            target.name, target.formula, functools.partial(shortest_fit, cached)
        )
    yield by_size(
        "TRAPEZOID_STEP",
        "The step h of the trapezoidal rule for wofz",
        lambda precision: repr(TRAPEZOID_STEPS[precision.digits]),
    )
    yield table(
        "TRAPEZOID_WEIGHTS",
        "2 h exp(-t^2) / pi for t = 0, h / 2, h and so on. The first is halved",
        gaussian_samples,
    )
    yield table(
        "ERFCX_SLOPE",
        "erfcx'(x) = z P(z), for z = 1 / x^2 and |x| >= ERFCX_SERIES_START",
        erfcx_slope_series,
    )
    yield "\n# The Bernoulli numbers B2, B4 and so on."
    numbers = [mp.bernoulli(2 * k + 2) for k in range(BERNOULLI_COUNT)]
    yield f"BERNOULLI = {spelled(numbers)}"


def main() -> None:
    """Write the module."""
    with mp.workprec(WORKING_BITS):
        source = "\n".join(lines())
    formatted = subprocess.run(
        ["ruff", "format", f"--stdin-filename={TARGET}"],
        input=source,
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    ).stdout
    TARGET.write_text(formatted)


if __name__ == "__main__":
    main()
