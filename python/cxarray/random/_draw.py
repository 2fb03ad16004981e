"""The part of a stream that one call has reserved.

A stream has 2**64 positions, and each element of a result takes one. At each position
there is a word in each of any number of lanes. So an element may use as many words as
it needs, and what it takes does not move any other.
"""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from cxarray import _core
from cxarray._core import ndarray
from cxarray._sorting import pick
from cxarray.random._threefry import WHOLE_WORD, threefry
from cxarray.random._variates import Variate

# For (variate, lane, device): a position, and the computed values from there on.
Blocks: TypeAlias = dict[tuple[Variate, int, str], tuple[int, ndarray]]

# Recording a hash costs as much as computing it for some thousands of elements. So a
# small draw is cut from a block that was computed ahead, and has the same values.
SMALL_DRAW = 1024
_BLOCK = 4096

# A long formula on more words than this exceeds the budget for pending work. The flush
# would come in mid-formula and store every temporary, so such a draw is made in pieces.
_MOST_PENDING_WORDS = 6 << 20
_WORDS_IN_A_PIECE = 1 << 21

# The keys of neighbouring lanes differ by this: 2**64 over the golden ratio.
_LANE_STEP = 0x9E3779B97F4A7C15


class Draw:
    """Gives independent arrays of one shape, each from the next unused lanes.

    Its positions follow `start` in C order, or are `start + offsets`.
    """

    __slots__ = ("_blocks", "_key", "_lane", "_offsets", "_start", "shape", "size")

    def __init__(
        self,
        key: int,
        blocks: Blocks,
        start: int,
        shape: tuple[int, ...],
        lane: int = 0,
        offsets: ndarray | None = None,
    ) -> None:
        self._key = key
        self._blocks = blocks
        self._start = start & WHOLE_WORD
        self._lane = lane
        self._offsets = offsets
        self.shape = shape
        self.size = math.prod(shape)

    def next(self, variate: Variate) -> ndarray:
        """Give a new array of a variate."""
        if self._offsets is None and self.size <= SMALL_DRAW:
            values = self._from_block(variate)
            self._lane += variate.words
            return values
        return self._compute(variate)

    def fill(
        self, sample: Callable[..., ndarray], words: int, *parameters: ndarray
    ) -> ndarray:
        """Give `sample(self, *parameters)`, which costs about `words` hashes each."""
        if self.size * words <= _MOST_PENDING_WORDS:
            return sample(self, *parameters)
        flat = [self._flattened(parameter) for parameter in parameters]
        result, lane = None, self._lane
        length = _WORDS_IN_A_PIECE // words
        for first in range(0, self.size, length):
            part = slice(first, min(first + length, self.size))
            piece = self._piece(part)
            values = sample(piece, *(x[part] if x.ndim else x for x in flat))
            if result is None:
                result = _core.empty(self.shape, values.dtype)
            result.reshape(-1)[part] = values
            lane = max(lane, piece._lane)
        assert result is not None
        self._lane = lane
        return result

    def subset(
        self, places: ndarray, *parameters: ndarray
    ) -> tuple["Draw", list[ndarray]]:
        """Narrow the draw and its parameters to the elements at some flat indices."""
        offsets = places if self._offsets is None else pick(self._offsets, places)
        flat = map(self._flattened, parameters)
        return (
            Draw(self._key, {}, self._start, places.shape, self._lane, offsets),
            [pick(x, places) if x.ndim else x for x in flat],
        )

    def _flattened(self, parameter: ndarray) -> ndarray:
        if parameter.size == 1:
            return parameter.reshape(())
        return _core.broadcast_to(parameter, self.shape).reshape(-1)

    def _piece(self, part: slice) -> "Draw":
        shape = (part.stop - part.start,)
        if self._offsets is None:
            return Draw(self._key, {}, self._start + part.start, shape, self._lane)
        return Draw(self._key, {}, self._start, shape, self._lane, self._offsets[part])

    def _word(self) -> ndarray:
        offsets = self._offsets
        if offsets is None:
            offsets = _core.iota(self.size).reshape(self.shape)
        key = (self._key + self._lane * _LANE_STEP) & WHOLE_WORD
        self._lane += 1
        return threefry(offsets.astype(np.uint64) + self._start, key)

    def _compute(self, variate: Variate) -> ndarray:
        return variate.make(*[self._word() for _ in range(variate.words)])

    def _from_block(self, variate: Variate) -> ndarray:
        """Threads may race to replace a block. Each reads the one that it has seen."""
        name = (variate, self._lane, _core.effective_device())
        start, block = self._blocks.get(name, (0, None))
        first = (self._start - start) & WHOLE_WORD
        if block is None or first + self.size > _BLOCK:
            ahead = Draw(self._key, {}, self._start, (_BLOCK,), self._lane)
            first, block = 0, ahead._compute(variate)
            _core.eval(block)
            self._blocks[name] = (self._start, block)
        if not self.shape:
            return block[first]
        return block[first : first + self.size].reshape(self.shape).copy()
