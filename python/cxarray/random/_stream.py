"""The state of a generator: a key, and the next position in its stream."""

import operator
import os
import threading
from typing import Any

import numpy as np

from cxarray._conventions import holds_arrays, mapping, require_room
from cxarray._core import asarray
from cxarray.random._draw import Blocks, Draw
from cxarray.random._threefry import WHOLE_WORD

_NAME = "Threefry2x32"
_STATE_VERSION = 1

# It is held only to update a few fields, so one serves every stream. A fork waits for
# it, or the child could inherit it from a thread that is not there to release it.
_lock = threading.RLock()
os.register_at_fork(
    before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
)


def _seed_sequence(seed: Any) -> "np.random.SeedSequence":
    if isinstance(seed, np.random.SeedSequence):
        return seed
    if isinstance(seed, np.random.Generator | np.random.RandomState):
        seed = int.from_bytes(seed.bytes(16), "little")
    elif isinstance(seed, np.random.BitGenerator):
        seed = seed.random_raw(4)
    elif holds_arrays(seed):  # It refuses a list in itself, on which NumPy crashes.
        words = asarray(seed)
        require_room(max((words.size, *words.shape)), "seed")
        seed = words.tolist()
    try:
        return np.random.SeedSequence(seed)
    except (TypeError, ValueError) as error:
        raise type(error)(
            "A seed must be None, a non-negative integer, a sequence of them or a "
            f"SeedSequence, not {seed!r}."
        ) from None


class Stream:
    """What NumPy calls a bit generator. Its first use seeds it, if nothing has.

    Users reach it as `bit_generator`, so the methods that are only for this package
    have underscores.
    """

    def __init__(self) -> None:
        self._sequence: np.random.SeedSequence | None = None
        self._restart(0, 0)

    def _restart(self, key: int, position: int) -> None:
        self._key = key
        self._position = position
        self._blocks: Blocks = {}  # A new one, as earlier draws may still fill theirs.

    def _seed(self, seed: Any) -> "Stream":
        """Start afresh, from the 128 bits that a seed hashes to."""
        sequence = _seed_sequence(seed)
        key, position = sequence.generate_state(2, np.uint64).tolist()
        with _lock:
            self._restart(key, position)
            self._sequence = sequence
        return self

    @property
    def seed_seq(self) -> "np.random.SeedSequence":
        """The `numpy.random.SeedSequence` that the stream and its children are from."""
        if self._sequence is None:
            fresh = _seed_sequence(None)  # It may import, which must not hold the lock.
            with _lock:
                if self._sequence is None:
                    self._seed(fresh)
        assert self._sequence is not None
        return self._sequence

    def _reserve(self, shape: tuple[int, ...]) -> Draw:
        """Take the next positions, one for each element."""
        if mapping.is_on:
            raise RuntimeError(
                "vmap: the function runs once, so one draw of random numbers would "
                "serve the whole batch. Draw them outside, and map over them."
            )
        _ = self.seed_seq
        with _lock:
            draw = Draw(self._key, self._blocks, self._position, shape)
            self._position = (self._position + draw.size) & WHOLE_WORD
        return draw

    def spawn(self, n_children: int) -> list["Stream"]:
        """Make streams that are independent of this one and of its earlier children."""
        if operator.index(n_children) < 0:
            raise ValueError(f"spawn: n_children must be >= 0, not {n_children}.")
        require_room(operator.index(n_children), "spawn")
        sequence = self.seed_seq
        with _lock:
            children = sequence.spawn(n_children)
        return [Stream()._seed(child) for child in children]

    @property
    def state(self) -> dict[str, Any]:
        """A dict of strings and integers. Assign it to return to that point."""
        _ = self.seed_seq
        with _lock:
            state = {"key": self._key, "position": self._position}
        return {"bit_generator": _NAME, "version": _STATE_VERSION, "state": state}

    @state.setter
    def state(self, state: dict[str, Any]) -> None:
        if not isinstance(state, dict):
            raise TypeError(
                f"The state must be a dict from cxarray.random, not a "
                f"{type(state).__name__}. NumPy's states are of another generator."
            )
        found = state.get("bit_generator"), state.get("version")
        if found != (_NAME, _STATE_VERSION):
            raise ValueError(
                f"The state is of {found[0]}, version {found[1]}, but this cxarray "
                f"reads only {_NAME}, version {_STATE_VERSION}. Start from a seed."
            )
        words = [operator.index(state["state"][name]) for name in ("key", "position")]
        if not all(0 <= word <= WHOLE_WORD for word in words):
            raise ValueError(f"The key and position must fit a uint64, not {words}.")
        _ = self.seed_seq
        with _lock:
            self._restart(*words)

    def __getstate__(self) -> dict[str, Any]:
        return self.state | {"seed_seq": self.seed_seq}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._sequence = state.get("seed_seq")
        self.state = state

    def __repr__(self) -> str:
        return _NAME
