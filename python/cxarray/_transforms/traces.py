"""The traces that a thread is inside, and the linear maps that they give."""

import contextlib
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeAlias, TypeVar

from cxarray import _core
from cxarray._core import Batch, Hearing, Tangents, Tape, ndarray

Trace: TypeAlias = Tape | Tangents | Batch
# A tangent or a cotangent for each of some arrays. None stands for zero.
Changes: TypeAlias = Sequence[ndarray | None]
Function: TypeAlias = Callable[..., Changes]
_Result = TypeVar("_Result")


class _Stack(threading.local):
    def __init__(self) -> None:
        self.traces: list[Trace] = []  # The outermost is first.


_stack = _Stack()


def run(trace: Trace, function: Callable[[], _Result]) -> _Result:
    """Have a trace follow what this thread computes in a call.

    Ctrl-C can land on entry to any Python function and after any call. So this is no
    context manager, and each step of the cleanup comes first in its own `finally`.
    """
    stack = _stack.traces
    depth = len(stack)
    try:
        stack.append(trace)
        trace.start()
        return function()
    finally:
        try:
            trace.stop()
        finally:
            del stack[depth:]


@contextlib.contextmanager
def hearing(traces: Iterable[Trace], what: Hearing) -> Iterator[None]:
    """Change meanwhile what some traces hear, unless that is nothing already."""
    before = [(t, t.hearing) for t in traces if t.hearing != Hearing.nothing]
    for trace, _ in before:
        trace.hearing = what
    try:
        yield
    finally:
        for trace, setting in before:
            trace.hearing = setting


def attentive() -> list[Trace]:
    """List the traces that hear every operation now, outermost first."""
    return [trace for trace in _stack.traces if trace.hearing == Hearing.all]


def from_innermost(arrays: Sequence[ndarray]) -> list[Trace]:
    """Give the innermost trace that follows one of the arrays, and those inside it."""
    traces = attentive()
    for depth in reversed(range(len(traces))):
        if any(map(traces[depth].follows, arrays)):
            return traces[depth:]
    return []


def paused(what: Hearing = Hearing.nothing) -> contextlib.AbstractContextManager[None]:
    """Keep what is computed meanwhile from derivatives. `vmap` still maps it."""
    return hearing((t for t in _stack.traces if not isinstance(t, Batch)), what)


def is_differentiating() -> bool:
    """Tell whether this thread is computing a derivative."""
    return not all(isinstance(trace, Batch) for trace in attentive())


def zeros_like(x: ndarray) -> ndarray:
    """Give zeros in C order, even for a scalar or a view."""
    return _core.full(x.shape, 0, x.dtype, device=x.device)


def or_zeros(change: ndarray | None, x: ndarray) -> ndarray:
    """Give a tangent or a cotangent of `x` as an array."""
    return zeros_like(x) if change is None else change


def pull_back(function: Function, primals: Changes, cotangents: Changes) -> Changes:
    """Give a vector-Jacobian product. A primal of None is passed on as it is."""
    tape = Tape()
    watched = [x if x is None else tape.watch(x) for x in primals]
    pairs = zip(run(tape, lambda: function(*watched)), cotangents, strict=True)
    seeded = [(y, g) for y, g in pairs if y is not None and g is not None]
    watched.clear()
    del pairs
    found = iter(tape.vjp([y for y, _ in seeded], [g for _, g in seeded], True))
    return [x if x is None else next(found) for x in primals]


def push_forward(
    function: Function, primals: Sequence[ndarray], tangents: Changes
) -> Changes:
    """Give a Jacobian-vector product."""
    trace = Tangents()
    pairs = zip(primals, tangents, strict=True)
    watched = [x if v is None else trace.watch(x, v) for x, v in pairs]
    return run(
        trace,
        lambda: [y if y is None else trace.tangent_of(y) for y in function(*watched)],
    )


def transposed(linear: Function, like: Changes, changes: Changes) -> Changes:
    """Apply the adjoint of a linear function, whose arguments are `like` these."""
    return pull_back(linear, [x if x is None else zeros_like(x) for x in like], changes)
