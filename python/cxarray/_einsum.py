"""Einstein summation."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from cxarray import _core
from cxarray._contraction import CACHED_PLANS, Call, Contraction, need_no_cast
from cxarray._conventions import Out, deliver, on_common_device, out_dtype
from cxarray._core import asarray, ndarray
from cxarray._dtypes import can_cast, result_type
from cxarray._statistics import widen_half
from cxarray._subscripts import Labels, Shapes, label_axes, make_plan, spell_sublist

__all__ = ["einsum", "einsum_path"]


def _separate(operands: tuple[Any, ...]) -> tuple[str, list[ndarray]]:
    """Give the subscripts and the arrays, from either form of call."""
    if len(operands) < 2:
        raise ValueError(
            "einsum: give subscripts and at least one operand, or at least one operand "
            "and its list of subscripts."
        )
    if isinstance(operands[0], str):
        return operands[0], [asarray(x) for x in operands[1:]]
    subscripts = ",".join(map(spell_sublist, operands[1::2]))
    if len(operands) % 2:
        subscripts += "->" + spell_sublist(operands[-1])
    return subscripts, [asarray(x) for x in operands[:-1:2]]


def _working_dtype(
    arrays: list[ndarray], dtype: DTypeLike | None, out: Out, casting: Any
) -> np.dtype[Any]:
    """Choose the dtype to compute in. As in NumPy, `out` takes part in promotion."""
    sources = [x.dtype for x in arrays]
    targets = [] if out is None else [out_dtype(out, "einsum")]
    if dtype is None:
        dtype = result_type(*sources, *targets)
    working = _core.supported_dtype(dtype, "einsum")
    casts = [(s, working) for s in sources] + [(working, t) for t in targets]
    for source, target in casts:
        if not can_cast(source, target, casting):
            raise TypeError(
                f"einsum: cannot cast {source} to {target} under the rule {casting!r}. "
                "Pass casting='unsafe' to allow it."
            )
    return working


@functools.lru_cache(maxsize=CACHED_PLANS)
def _contraction(subscripts: str, shapes: Shapes) -> Contraction:
    return Contraction(make_plan(*label_axes(subscripts, shapes), shapes))


def noted_calls(subscripts: str, *arrays: ndarray) -> list[Call] | None:
    """Tell the shortcut what an earlier `einsum` did with the same layouts."""
    return _contraction(subscripts, tuple(x.shape for x in arrays)).noted_calls(arrays)


@_core.with_shortcut
@on_common_device
def einsum(
    *operands: Any,
    out: Out = None,
    optimize: Any = False,
    dtype: DTypeLike | None = None,
    order: str = "K",
    casting: str = "safe",
) -> ndarray:
    """Multiply arrays and sum over axes, as subscripts in Einstein's notation say.

    Operands are contracted in pairs, in an order chosen from their shapes, and each
    pair is one batched `matmul` or one fused product. The plan is cached.

    Args:
        *operands: Subscripts such as "ij,jk->ik", then the arrays. Without "->", the
            result has the letters that appear once, in alphabetical order. "..." stands
            for axes that broadcast, and a letter repeated in one operand takes a
            diagonal. Alternatively each array is followed by a list of integer labels,
            with an optional last list for the result.
        out: Where to store the result.
        optimize: Has no effect, since the order is always optimised.
        dtype: The dtype to compute in.
        order: The memory order of the result: "C", "F", "A", or "K" for any.
        casting: The conversions to allow.

    Examples:
        >>> a = cx.arange(4).reshape(2, 2)
        >>> cx.einsum("ij,jk", a, a).tolist()
        [[2, 3], [6, 11]]
        >>> cx.einsum("ii->i", a)
        array([0, 3])
        >>> cx.einsum(a, [0, 1], [1])
        array([2, 4])
    """
    subscripts, arrays = _separate(operands)
    contraction = _contraction(subscripts, tuple([x.shape for x in arrays]))
    has_defaults = out is None and dtype is None and (order, casting) == ("K", "safe")
    if has_defaults and need_no_cast(arrays):
        return _core.to_scalar(contraction(arrays))

    working = _working_dtype(arrays, dtype, out, casting)
    if order in ("A", "a"):
        order = "F" if all(x.flags.f_contiguous for x in arrays) else "C"
    arrays = [x.astype(working, copy=False) for x in arrays]
    if len(arrays) > 1:
        arrays = list(map(widen_half, arrays))
    result = contraction(arrays).astype(working, order, copy=False)
    return deliver(result, out, "einsum")


def _spell(labels: Labels) -> str:
    """Write labels as subscripts, with a dot for each axis of an ellipsis."""
    return "".join(chr(label) if label > 0 else "." for label in labels)


def einsum_path(*operands: Any, optimize: Any = "greedy") -> tuple[list[Any], str]:
    """Tell the order in which `einsum` contracts its operands. Nothing is computed.

    Args:
        *operands: As for `einsum`.
        optimize: Has no effect, since `einsum` always chooses the order.

    Returns:
        The path, in NumPy's form, and a table of its steps to print. After the word
        "einsum_path" come the positions of the operands of each step, in a list from
        which a step removes them, and to the end of which it adds its result.

    Examples:
        >>> a, v = cx.ones((9, 9)), cx.ones(9)
        >>> cx.einsum_path("ij,jk,k", a, a, v)[0]
        ['einsum_path', (1, 2), (0, 1)]
    """
    subscripts, arrays = _separate(operands)
    plan = _contraction(subscripts, tuple(x.shape for x in arrays)).plan

    def size(*terms: Labels) -> int:
        return math.prod(plan.extents[label] for label in set().union(*terms))

    terms = {frozenset([i]): labels for i, labels in enumerate(plan.needed)}
    path: list[Any] = ["einsum_path"] if plan.steps else ["einsum_path", (0,)]
    lines = [
        f"{','.join(map(_spell, plan.inputs))}->{_spell(plan.output)}",
        f"Terms in a single sum: {size(*plan.inputs):,}",
        f"{'terms':>16}  {'elements':>16}  step",
    ]
    for left, right, kept in plan.steps:
        path.append(tuple(sorted(map(list(terms).index, (left, right)))))
        a, b = terms.pop(left), terms.pop(right)
        terms[left | right] = kept
        step = f"{_spell(a)},{_spell(b)}->{_spell(kept)}"
        lines.append(f"{size(a, b):16,}  {size(kept):16,}  {step}")
    return path, "\n".join(lines)
