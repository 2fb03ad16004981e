"""Colours for a matrix of numbers, with the key to them, and their PNG file."""

import struct
import zlib
from typing import Any, NamedTuple, TypeAlias

import numpy as np

Numbers: TypeAlias = np.ndarray[Any, Any]
# Red, green and blue from 0 to 255, along a last axis.
Pixels: TypeAlias = np.ndarray[Any, np.dtype[np.uint8]]
Colour: TypeAlias = tuple[int, int, int]
Ramp: TypeAlias = tuple[Colour, ...]

_BLACK, _GREY, _WHITE = (0, 0, 0), (128, 128, 128), (255, 255, 255)
_CYAN, _MAGENTA = (0, 255, 255), (255, 0, 255)
_RISING = ((30, 20, 80), (45, 90, 145), (35, 150, 135), (120, 205, 85), (250, 235, 70))
_SIGNED = (
    (20, 60, 150),
    (95, 155, 215),
    (245, 245, 245),
    (235, 130, 95),
    (160, 20, 35),
)
# From -pi to pi, so that positive numbers are red.
_HUES = (_CYAN, (0, 0, 255), _MAGENTA, (255, 0, 0), (255, 255, 0), (0, 255, 0), _CYAN)

_ACROSS_A_SCALE = np.linspace(0, 1, 64)[None]
# A pole would leave the rest black, so the largest few magnitudes may saturate. The
# floor keeps the rounding errors around a lone peak dark.
_BRIGHTEST_QUANTILE = 0.99
_MOST_GAIN = 30


class Scale(NamedTuple):
    """One entry of a key: a row of colours between two labels."""

    first: str
    pixels: Pixels
    last: str


class Picture(NamedTuple):
    pixels: Pixels
    key: list[Scale]


def _along(ramp: Ramp, fractions: Numbers) -> Pixels:
    stops = np.linspace(0, 1, len(ramp))
    channels = [np.interp(fractions, stops, levels) for levels in np.transpose(ramp)]
    return np.stack(channels, axis=-1).round().astype(np.uint8)


def _scale(first: str, ramp: Ramp, last: str) -> Scale:
    return Scale(first, _along(ramp, _ACROSS_A_SCALE), last)


def _swatch(colour: Colour, label: str) -> Scale:
    return Scale("", np.array([[colour]], np.uint8), label)


def _labels(low: float, high: float) -> tuple[str, str]:
    """Write two numbers with enough digits to tell them apart, unless equal."""
    if isinstance(low, int):
        return str(low), str(high)
    for digits in range(3, 18):
        labels = f"{low:.{digits}g}", f"{high:.{digits}g}"
        if low == high or labels[0] != labels[1]:
            break
    return labels


def _paint_truths(values: Numbers) -> Picture:
    key = [_swatch(_RISING[0], "False"), _swatch(_RISING[-1], "True")]
    return Picture(_along(_RISING, values.astype(float)), key)


def _paint_reals(values: Numbers) -> Picture:
    low, high = values.min().item(), values.max().item()
    if low == high:
        pixels = _along(_RISING, np.zeros(values.shape))
        return Picture(pixels, [_swatch(_RISING[0], _labels(low, high)[0])])
    if low < 0 < high:
        high = max(-low, high)
        low, ramp = -high, _SIGNED
        fractions = values.astype(float) / high / 2 + 0.5
    else:
        # Wrapping subtraction is exact for integers that a float cannot tell apart.
        wide = np.uint64 if isinstance(low, int) else np.float64
        above = values.astype(wide) - values.min().astype(wide)
        ramp, fractions = _RISING, above / float(high - low)
    first, last = _labels(low, high)
    return Picture(_along(ramp, fractions), [_scale(first, ramp, last)])


def _paint_complex(values: Numbers) -> Picture:
    values = values.astype(complex)
    magnitudes = np.minimum(abs(values), np.finfo(float).max)
    peak = magnitudes.max()
    if peak == 0:
        return Picture(np.zeros((*values.shape, 3), np.uint8), [_swatch(_BLACK, "0")])
    usual = np.quantile(magnitudes, _BRIGHTEST_QUANTILE, method="higher")
    top = max(usual, peak / _MOST_GAIN) if peak / 2 > usual else peak
    top = top or peak  # A share of a subnormal peak may be zero.
    hues = _along(_HUES, np.angle(values) / (2 * np.pi) + 0.5)
    # The square root keeps the hues of faint parts visible.
    pixels = hues * np.sqrt(np.minimum(magnitudes / top, 1))[..., None]
    greys = _along((_BLACK, _WHITE), np.sqrt(_ACROSS_A_SCALE))
    brightest = f"{top:.3g}" if top == peak else f"≥ {top:.3g}"
    key = [_scale("phase -π", _HUES, "π"), Scale("abs 0", greys, brightest)]
    return Picture(pixels.round().astype(np.uint8), key)


def _non_finite(values: Numbers) -> list[tuple[str, Colour, Numbers]]:
    """Give each kind of number that no scale holds, with a colour that none uses."""
    if values.dtype.kind == "c":
        infinite = np.isinf(values)
        return [("nan", _GREY, np.isnan(values) & ~infinite), ("inf", _WHITE, infinite)]
    return [
        ("nan", _GREY, np.isnan(values)),
        ("-inf", _CYAN, np.isneginf(values)),
        ("inf", _MAGENTA, np.isposinf(values)),
    ]


def paint(values: Numbers) -> Picture:
    """Colour a matrix that has one of NumPy's own dtypes, and is not empty."""
    if values.dtype.kind == "b":
        return _paint_truths(values)
    pixels: Pixels = np.empty((*values.shape, 3), np.uint8)
    key: list[Scale] = []
    with np.errstate(all="ignore"):
        if (finite := np.isfinite(values)).any():
            painter = _paint_complex if values.dtype.kind == "c" else _paint_reals
            pixels[finite], key = painter(values[finite])
        for label, colour, mask in _non_finite(values):
            if mask.any():
                pixels[mask] = colour
                key.append(_swatch(colour, label))
    return Picture(pixels, key)


def _chunk(name: bytes, body: bytes) -> bytes:
    checksum = zlib.crc32(name + body)
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", checksum)


def png(pixels: Pixels) -> bytes:
    """Encode rows of pixels as a PNG file."""
    height, width, _ = pixels.shape
    bits, truecolour, no_filter = 8, 2, b"\0"
    header = struct.pack(">IIBB3x", width, height, bits, truecolour)
    rows = b"".join(no_filter + row.tobytes() for row in pixels)
    chunks = {b"IHDR": header, b"IDAT": zlib.compress(rows), b"IEND": b""}
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(_chunk, chunks, chunks.values()))
