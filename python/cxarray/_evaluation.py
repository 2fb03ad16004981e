"""Running what is pending, and showing how it would run."""

from collections.abc import Mapping
from textwrap import indent
from typing import NamedTuple

from cxarray import _core
from cxarray._core import ndarray

__all__ = ["eval", "explain"]


def _arrays_in(tree: object) -> list[ndarray]:
    """Collect the arrays in nested containers, which may be deep or hold themselves."""
    arrays = []
    visited: dict[int, object] = {}  # Holding each container keeps its id its own.
    stack = [tree]
    while stack:
        item = stack.pop()
        if isinstance(item, ndarray):
            arrays.append(item)
        elif isinstance(item, list | tuple | Mapping) and id(item) not in visited:
            visited[id(item)] = item
            stack += reversed(
                list(item.values()) if isinstance(item, Mapping) else item
            )
    return arrays


def eval(*arrays: object) -> None:
    """Compute arrays now, together, and wait for them.

    No program needs this, since reading a value evaluates it. It is for timing, and for
    letting several results share kernels.

    Args:
        *arrays: Arrays, or nested lists, tuples and dicts of them. Anything else that
            they hold is ignored.

    Examples:
        >>> x = cx.linspace(0, 1, 100_000)
        >>> state = {"cos": cx.cos(x), "sin": cx.sin(x), "step": 3}
        >>> with cx.profile() as p:
        ...     cx.eval(state)
        >>> p.kernels
        1
    """
    if len(arrays) == 1 and isinstance(arrays[0], ndarray):
        return _core.eval(arrays[0])
    return _core.eval(*_arrays_in(arrays))


class Kernel(NamedTuple):
    """One pass over memory, as `explain` describes it.

    Attributes:
        device: Where it would run.
        label: Its name in a profile.
        domain: The shape that it iterates over.
        listing: Its program, one instruction to a line.
        source: The code that the backend would compile, if it generates any.
        ops: The name of each op that it applies, in order.
        loads: How many arrays it reads for each element.
        stores: How many arrays it writes.
    """

    device: str
    label: str
    domain: tuple[int, ...]
    listing: str
    source: str
    ops: list[str]
    loads: int
    stores: int

    def __str__(self) -> str:
        heading = (
            f"{self.label} on {self.device} over {self.domain}, "
            f"loads: {self.loads}, stores: {self.stores}"
        )
        texts = (text.rstrip() for text in (self.listing, self.source) if text)
        return "\n".join([heading, *(indent(text, "    ") for text in texts)])


class Explanation(tuple[Kernel, ...]):
    """Kernels in the order in which they would run."""

    def __repr__(self) -> str:
        kernels = (f"kernel {i}: {kernel}" for i, kernel in enumerate(self, 1))
        return "\n".join(kernels) or "no kernels: nothing is pending"


def explain(*arrays: object) -> Explanation:
    """Describe the kernels that `eval` would run for the same arguments, and run none.

    Returns:
        A sequence that prints readably. Each item has the attributes `device`, `label`,
        `domain`, `listing`, `source`, `ops`, `loads` and `stores`.

    Examples:
        >>> x = cx.ones(100_000)
        >>> cx.eval(x)
        >>> (kernel,) = cx.explain(cx.exp(x) + x)
        >>> kernel.ops, kernel.loads, kernel.stores
        (['exp', 'add'], 1, 1)
    """
    return Explanation(
        Kernel(**report) for report in _core.explain(*_arrays_in(arrays))
    )
