"""Running what is pending, and showing how it would run."""

from textwrap import indent
from typing import NamedTuple

from cxarray import _core
from cxarray._core import eval

__all__ = ["eval", "explain"]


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

    def _repr_html_(self) -> str | None:
        from cxarray._notebook import explanation_html

        return explanation_html(self) if self else None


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
    return Explanation(Kernel(**report) for report in _core.explain(*arrays))
