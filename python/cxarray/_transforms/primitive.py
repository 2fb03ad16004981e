"""Operations that the traces cannot see into, and whose rules are written here."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from cxarray import _core
from cxarray._conventions import on_common_device
from cxarray._core import Batch, Hearing, Tangents, Tape, ndarray
from cxarray._dtypes import kind_of
from cxarray._transforms import traces
from cxarray._transforms.traces import Changes

Arrays: TypeAlias = Sequence[ndarray]


def is_inexact(x: ndarray) -> bool:
    """Tell whether an array can have a derivative."""
    return kind_of(x.dtype) in "fc"


def align(x: ndarray, ndim: int) -> ndarray:
    """Give a batch so many axes after its first, as broadcasting would."""
    return x[(slice(None), *[None] * (ndim + 1 - x.ndim), ...)]


class Primitive:
    """A function of arrays, with rules for the transforms.

    A subclass defines `compute`, and one derivative or both: each is the adjoint of the
    other. The rules use ordinary operations, so that transforms compose. In them, `x`
    is the operands and `y` the results.
    """

    def compute(self, *x: ndarray) -> Arrays:
        """Give results that nothing else refers to."""
        raise NotImplementedError

    def push_forward(self, x: Arrays, y: Arrays, dx: Changes) -> Changes:
        """Give the tangents of the results."""
        wanted = [v is not None for v in dx]
        like = [each if is_inexact(each) else None for each in y]
        return traces.transposed(lambda *dy: self.pull_back(x, y, dy, wanted), like, dx)

    def pull_back(
        self, x: Arrays, y: Arrays, dy: Changes, wanted: Sequence[bool]
    ) -> Changes:
        """Give the cotangents of the `wanted` operands."""
        like = [each if want else None for each, want in zip(x, wanted, strict=True)]
        return traces.transposed(lambda *dx: self.push_forward(x, y, dx), like, dy)

    def needs(self, wanted: Sequence[bool], results: int) -> Sequence[bool]:
        """Tell which operands, and then results, `pull_back` reads the elements of."""
        return [True] * (len(wanted) + results)

    def map_over(self, x: Arrays, mapped: Sequence[bool]) -> Arrays:
        """Compute for a batch, which is the first axis of all of them.

        An operand that is not `mapped` only repeats along it. The default suits an
        operation that has batch axes of its own, equally many in each operand.
        """
        return self(*x)

    def __call__(self, *x: ndarray) -> Arrays:
        """Compute, under each trace that follows an operand, innermost first."""
        inner = traces.from_innermost(x)
        if not inner:
            return self.compute(*x)
        trace = inner[0]
        followed = [trace.follows(each) for each in x]
        with traces.hearing(inner, Hearing.nothing):
            if isinstance(trace, Batch):
                batches = self.map_over([trace.gathered(each) for each in x], followed)
                return [trace.watch(batch) for batch in batches]
            y = self(*x)
            if not any(map(is_inexact, y)):
                return y
            if isinstance(trace, Tangents):
                dy = self.push_forward(x, y, [trace.tangent_of(each) for each in x])
                return with_tangents(trace, y, dy)
            return self._record(trace, x, y, followed)

    def _record(self, tape: Tape, x: Arrays, y: Arrays, wanted: list[bool]) -> Arrays:
        # These run later, outside the call that chose the device.
        @on_common_device
        def pull_back(x: Arrays, y: Arrays, dy: Changes) -> Changes:
            return self.pull_back(x, y, dy, wanted)

        @on_common_device
        def repeat(x: Arrays) -> Arrays:
            return self(*x)

        return tape.add(x, y, self.needs(wanted, len(y)), pull_back, repeat)


def with_tangents(trace: Tangents, y: Arrays, dy: Changes) -> list[ndarray]:
    """Give what takes the place of some new results."""
    pairs = zip(y, dy, strict=True)
    return [each if v is None else trace.adopt(each, v) for each, v in pairs]


class Elementwise(Primitive):
    """A function of one array that is real or holomorphic, and its derivative.

    Tracing an approximation would give the derivative with fewer digits, and a NaN
    from each branch that was not taken.
    """

    def __init__(
        self,
        function: Callable[[ndarray], ndarray],
        slope: Callable[[ndarray, ndarray], ndarray],
    ) -> None:
        """`slope` takes the operand and the result."""
        self._function, self._slope = function, slope

    def compute(self, *x: ndarray) -> Arrays:
        return [self._function(*x)]

    def push_forward(self, x: Arrays, y: Arrays, dx: Changes) -> Changes:
        return [self._slope(x[0], y[0]) * traces.or_zeros(dx[0], x[0])]

    def pull_back(
        self, x: Arrays, y: Arrays, dy: Changes, wanted: Sequence[bool]
    ) -> Changes:
        return [self._slope(x[0], y[0]).conj() * traces.or_zeros(dy[0], y[0])]

    def of(self, x: ndarray) -> ndarray:
        """Apply the function."""
        return self(x)[0] if _core.is_traced(x) else self._function(x)
