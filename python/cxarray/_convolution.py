"""Convolution by direct sums, so that each result is as accurate as a dot product.

A short kernel is multiplied into a view of overlapping windows and summed, in one pass.
A long one is folded into a matrix, which turns most of the work into a matrix product.
No padding is ever multiplied, since zero times an infinity would be NaN.
"""

import itertools
import math

from cxarray import _core
from cxarray._core import iota, ndarray, where

# From this length on, a kernel is folded, unless few results are wanted.
_LONG_KERNEL = 48
# A longer kernel is applied in pieces.
_KERNEL_PIECE = 4096
# So is a signal, so that temporaries stay about this small, and in the cache. But its
# pieces are several times longer than the kernel's, by which their results overlap.
_TEMPORARY_ELEMENTS = 2**19
_LEAST_SIGNAL_PIECE = 4


def _windows(signal: ndarray, length: int) -> ndarray:
    """View a vector as a matrix with `signal[i + j]` in row `i` of `length`."""
    shape = length, len(signal) - length + 1
    return _core.strided_view(signal, shape, signal.strides * 2, writeable=False)


def _overhanging(signal: ndarray, kernels: ndarray, start: int, stop: int) -> ndarray:
    """Give results for which the kernels reach past an end of the signal."""
    length = kernels.shape[1]
    index = iota(stop - start + length - 1) + (start - length + 1)
    nearest = _core.clip(index, 0, len(signal) - 1)
    samples = _core.gather(signal, [nearest], [0], "convolve", checked=False)
    products = kernels[:, ::-1, None] * _windows(samples, length)
    nothing = _core.full((), 0, signal.dtype)
    return where(_windows(index == nearest, length), products, nothing).sum(
        1, signal.dtype
    )


def _each_kernel(
    signal: ndarray, kernels: ndarray, start: int, stop: int
) -> list[ndarray]:
    """Convolve with each row, and give a range of the results as blocks of columns."""
    length = kernels.shape[1]
    first = min(max(start, length - 1), stop)
    last = max(min(stop, len(signal)), first)
    blocks = [_overhanging(signal, kernels, start, first)] if start < first else []
    if first < last:
        windows = _windows(signal[first - length + 1 : last], length)
        if len(kernels) > 1:
            blocks.append(kernels[:, ::-1].copy() @ windows.copy())
        else:
            blocks.append((kernels[:, ::-1, None] * windows).sum(1, signal.dtype))
    if last < stop:
        blocks.append(_overhanging(signal, kernels, last, stop))
    return blocks


def _direct(signal: ndarray, kernel: ndarray, start: int, stop: int) -> ndarray:
    blocks = [block[0] for block in _each_kernel(signal, kernel[None], start, stop)]
    return _core.concatenate(blocks) if len(blocks) > 1 else blocks[0]


def _folded(signal: ndarray, kernel: ndarray, width: int) -> ndarray:
    """Give the full convolution with a kernel whose length is a multiple of `width`."""
    kernels = kernel.reshape(-1, width)
    blocks = _each_kernel(signal, kernels, 0, len(signal) + width - 1)
    blocks.append(_core.full((len(kernels), len(kernel)), 0, signal.dtype))
    # Read as rows that are `width` shorter, each one starts that much later.
    count = len(signal) + len(kernel) - 1
    flat = _core.concatenate(blocks, 1).reshape(-1)
    return flat[: len(kernels) * count].reshape(-1, count).sum(0, signal.dtype)


def convolution(signal: ndarray, kernel: ndarray, start: int, stop: int) -> ndarray:
    """Give a range of the full convolution of two vectors that have one dtype.

    The kernel must be the shorter, and the range must not be empty.
    """
    piece = min(len(kernel), _KERNEL_PIECE)
    if piece < _LONG_KERNEL or stop - start < piece // 4:
        return _direct(signal, kernel, start, stop)

    width = math.isqrt(piece)
    folded = len(kernel) - len(kernel) % width
    cuts = sorted({*range(0, folded, _KERNEL_PIECE), folded, len(kernel)})
    stride = max(_TEMPORARY_ELEMENTS // width, _LEAST_SIGNAL_PIECE * piece)
    total = _core.full(stop - start, 0, signal.dtype)
    for offset, end in itertools.pairwise(cuts):
        taps = kernel[offset:end]
        # Only these samples meet these taps within the range.
        earliest = max(start - offset - len(taps) + 1, 0)
        latest = min(stop - offset, len(signal))
        for position in range(earliest, latest, stride):
            samples = signal[position : min(position + stride, latest)]
            if offset == folded:
                part = _direct(samples, taps, 0, len(samples) + len(taps) - 1)
            else:
                part = _folded(samples, taps, width)
            shift = position + offset - start
            part = part[max(-shift, 0) : len(total) - shift]
            total[max(shift, 0) : max(shift, 0) + len(part)] += part
    return total
