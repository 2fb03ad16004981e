"""Threefry-2x32 with 20 rounds, the hash from which every random number comes.

It is from Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3"
(2011). It needs only 32-bit arithmetic, which is what SIMD units and GPUs are best at.
"""

import numpy as np

from cxarray._core import apply_row, ndarray

LOW_HALF = 2**32 - 1
WHOLE_WORD = 2**64 - 1

_ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24))
_KEY_PARITY = 0x1BD11BDA
_KEY_INJECTIONS = 5  # One after every four rounds.


def _rotate_left(x: ndarray, count: int) -> ndarray:
    """The product shifts, and the sum cannot carry: two ops in place of three."""
    return apply_row("multiply_add", x, np.uint32(1 << count), x >> (32 - count))


def threefry(counter: ndarray, key: int) -> ndarray:
    """Hash uint64 counters to uint64 words. The low half of each is its first."""
    schedule = [key & LOW_HALF, key >> 32]
    schedule.append(schedule[0] ^ schedule[1] ^ _KEY_PARITY)
    first = counter.astype(np.uint32) + schedule[0]
    second = (counter >> 32).astype(np.uint32) + schedule[1]
    for injection in range(1, _KEY_INJECTIONS + 1):
        for count in _ROTATIONS[(injection - 1) % 2]:
            first = first + second
            second = _rotate_left(second, count) ^ first
        first = first + schedule[injection % 3]
        second = second + ((schedule[(injection + 1) % 3] + injection) & LOW_HALF)
    return first.astype(np.uint64) | (second.astype(np.uint64) << 32)
