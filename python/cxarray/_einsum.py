"""Einstein summation."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from cxarray import _core
from cxarray._contraction import Tensor, contract
from cxarray._conventions import Out, deliver, on_common_device, out_dtype
from cxarray._core import asarray, ndarray
from cxarray._dtypes import can_cast, result_type
from cxarray._statistics import widen_half
from cxarray._subscripts import Labels, Plan, make_plan, spell_sublist

__all__ = ["einsum"]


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


def _as_tensor(x: ndarray, labels: Labels) -> Tensor:
    """View without the axes of length 1, and with a diagonal for a repeated label."""
    if 1 not in x.shape and len(set(labels)) == len(labels):
        return Tensor(x, labels)
    extents: dict[int, int] = {}
    strides: dict[int, int] = {}
    for label, extent, stride in zip(labels, x.shape, x.strides, strict=True):
        if extent != 1:
            extents[label] = extent
            strides[label] = strides.get(label, 0) + stride
    view = _core.strided_view(x, list(extents.values()), list(strides.values()))
    return Tensor(view, tuple(extents))


def _sum_unneeded(tensor: Tensor, needed: Labels) -> Tensor:
    """Sum the axes that no other operand and no output axis shares."""
    axes = tuple(i for i, label in enumerate(tensor.labels) if label not in needed)
    if not axes:
        return tensor
    labels = tuple(label for label in tensor.labels if label in needed)
    return Tensor(tensor.array.sum(axes, tensor.array.dtype), labels)


def _run(plan: Plan, arrays: list[ndarray], dtype: np.dtype[Any]) -> ndarray:
    """Carry out a plan. One operand with nothing to sum gives a view."""
    results = {}
    for i, x in enumerate(arrays):
        x = x.astype(dtype, copy=False)
        tensor = _as_tensor(widen_half(x) if plan.steps else x, plan.inputs[i])
        results[frozenset([i])] = _sum_unneeded(tensor, plan.needed[i])
    for left, right, kept in plan.steps:
        results[left | right] = contract(results.pop(left), results.pop(right), kept)
    (result,) = results.values()
    return result.arranged(plan.output)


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
    pair is one batched `matmul` or one fused product.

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
    plan = make_plan(subscripts, tuple(x.shape for x in arrays))
    working = _working_dtype(arrays, dtype, out, casting)
    if order in ("A", "a"):
        order = "F" if all(x.flags.f_contiguous for x in arrays) else "C"
    result = _run(plan, arrays, working).astype(working, order, copy=False)
    return deliver(result, out, "einsum")
