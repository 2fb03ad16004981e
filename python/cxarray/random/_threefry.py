"""The hash from which every random number comes: see cxarray/scalar/threefry.h."""

import numpy as np

from cxarray._core import apply_row, ndarray

LOW_HALF = 2**32 - 1
WHOLE_WORD = 2**64 - 1


def threefry(counter: ndarray, key: int) -> ndarray:
    """Hash uint64 counters to uint64 words."""
    return apply_row("threefry", counter, np.uint64(key))
