"""What NumPy cannot say of a registered dtype: how it promotes, casts and is parsed."""

from typing import Any, NamedTuple, NoReturn, TypeAlias

import numpy as np

from cxarray import _core

DType: TypeAlias = np.dtype[Any]
# An operand's dtype, the type of a Python number, or None for a result.
Slot: TypeAlias = DType | type | None


class Rules(NamedTuple):
    """The rules of one registered dtype, which the bindings ask in place of NumPy.

    The dtype combines with itself, with bool, and with the Python numbers that its
    compute dtype takes in. Nothing tells which of two other dtypes is the wider, so
    any other mixture is an error.
    """

    dtype: DType
    compute: DType
    own_ops: frozenset[str]
    only_own_ops: bool

    def _is_mine(self, slot: Slot) -> bool:
        return isinstance(slot, np.dtype) and slot == self.dtype

    def _absorbs(self, other: Slot) -> bool:
        if isinstance(other, type):
            return np.result_type(self.compute, other(0)) == self.compute
        return other is None or self._is_mine(other) or other == np.bool_

    def _refuse(self, other: Slot, caller: str) -> NoReturn:
        name = f"a Python {other.__name__}" if isinstance(other, type) else other
        raise TypeError(
            f"{caller}: the registered dtype {self.dtype} does not promote with "
            f"{name}. Convert one of them with .astype() first."
        )

    def refuse_operation(self, caller: str) -> NoReturn:
        """Raise the error for an operation that the dtype's own arithmetic lacks."""
        raise TypeError(
            f"{caller}: the dtype {self.dtype} has its own arithmetic, which does not "
            f"include this operation. Convert with .astype(cx.{self.compute}) first."
        )

    def promote_types(self, *others: Slot, caller: str = "promote_types") -> DType:
        """Give the dtype itself, or raise TypeError if it does not absorb them all."""
        for other in others:
            if not self._absorbs(other):
                self._refuse(other, caller)
        return self.dtype

    @staticmethod
    def can_cast(source: DType, target: DType, casting: Any) -> bool:
        """Go by the compute dtypes, but call no cast safe except from bool."""
        if source == target or source == np.bool_:
            return source == target or casting not in ("no", "equiv")
        allowed = np.can_cast(_stand_in(source), _stand_in(target), casting)
        return allowed and casting in ("same_kind", "unsafe")

    def resolve_dtypes(
        self,
        ufunc: np.ufunc,
        slots: tuple[Slot, ...],
        signature: Any,
        casting: Any,
        reduction: bool,
    ) -> tuple[DType, ...]:
        """Take the loop of the compute dtype, with this dtype in its place."""
        name = ufunc.__name__
        named = signature if isinstance(signature, tuple) else (signature,)
        if all(slot is None for slot in named):
            # An exponent is no partner in the arithmetic.
            self.promote_types(*(slots[:1] if name == "ldexp" else slots), caller=name)
        asks_for_me = any(map(self._is_mine, named))
        asks_for_another = not asks_for_me and any(
            slot is not None and (reduction or slot != np.bool_) for slot in named
        )
        if reduction and name in self.own_ops and not asks_for_another:
            signature = (self.compute, None, None)  # Small integers must not widen.
        elif isinstance(signature, tuple):
            signature = tuple(map(_stand_in, signature))
        loop = ufunc.resolve_dtypes(
            tuple(map(_stand_in, slots)),
            signature=signature,
            casting=casting,
            reduction=reduction,
        )
        if not asks_for_another:
            loop = self._claim(name, loop)
        for slot, dtype in zip(slots[: ufunc.nin], loop, strict=False):
            if isinstance(slot, np.dtype) and not can_cast(slot, dtype, casting):
                raise TypeError(
                    f"{name}: cannot cast {slot} to {dtype} under the rule "
                    f"{casting!r}. Convert it with .astype() first."
                )
        return loop

    def _claim(self, name: str, loop: tuple[DType, ...]) -> tuple[DType, ...]:
        """Put this dtype where a loop has the type that stood in for it."""
        # NumPy takes the square roots of integers, say, in a floating dtype.
        standing = loop[0] if name in self.own_ops else self.compute
        if self.only_own_ops and standing != loop[0]:
            self.refuse_operation(name)
        if loop[0] != standing:
            return loop
        return tuple(self.dtype if dtype == standing else dtype for dtype in loop)

    def parse(self, values: Any) -> np.ndarray[Any, Any]:
        """Read numbers as numbers, where NumPy would copy each into every field."""
        innermost, item = None, values
        for _ in range(64):  # A list may contain itself.
            if not isinstance(item, list | tuple) or not item:
                break
            innermost, item = item, item[0]
        is_record = isinstance(innermost, tuple) and not hasattr(item, "__len__")
        if self.dtype.names and is_record:
            return np.asarray(values, self.dtype)
        array = np.asarray(values)
        if _core.describe_dtype(array.dtype) is None:
            return np.asarray(values, self.compute)
        return array


def rules_of(dtype: Slot) -> Rules | None:
    """Give the rules of a registered dtype, and None for anything else."""
    description = _core.describe_dtype(dtype)
    return description and description[1]


def _stand_in(slot: Any) -> Any:
    rules = rules_of(slot)
    return rules.compute if rules else slot


def can_cast(source: DType, target: DType, casting: Any) -> bool:
    """Tell whether a casting rule allows a cast, by the rules that govern the pair."""
    rules = rules_of(source) or rules_of(target)
    return (rules or np).can_cast(source, target, casting)
