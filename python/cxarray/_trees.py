"""Nested containers of arrays, taken apart into leaves and put together again.

Tuples, named tuples, lists and dicts are containers, and None is one that holds
nothing. Anything else is a leaf, other subclasses of those containers included.
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

_NONE = type(None)


def _kind_of(tree: object) -> type | None:
    """Give the type of a container, and None for a leaf."""
    kind = type(tree)
    is_named_tuple = isinstance(tree, tuple) and hasattr(kind, "_fields")
    return kind if is_named_tuple or kind in (tuple, list, dict, _NONE) else None


class _Hole:
    def __repr__(self) -> str:
        return "*"


class Structure(NamedTuple):
    """A tree without its leaves. It prints with a `*` for each."""

    kind: type | None  # None for a leaf.
    keys: tuple[Any, ...]  # What indexes each child.
    children: tuple["Structure", ...]

    def __repr__(self) -> str:
        return repr(self._build(iter(_Hole, None)))

    @property
    def size(self) -> int:
        """How many leaves it has."""
        return 1 if self.kind is None else sum(child.size for child in self.children)

    def unflatten(self, leaves: Iterable[Any]) -> Any:
        """Build a tree of this structure, from leaves in the order of `flatten`."""
        return self._build(iter(leaves))

    def leaves_of(self, tree: Any, caller: str, name: str) -> list[Any]:
        """List the leaves of another tree, whose dicts may be in any order.

        Raises:
            TypeError: If its structure differs. The message calls the tree `name`.
        """
        leaves: list[Any] = []
        if not self._match(tree, leaves):
            raise TypeError(
                f"{caller}: {name} must have the structure {self}, where * is an "
                f"array, but has {flatten(tree)[1]}."
            )
        return leaves

    def _build(self, leaves: Iterator[Any]) -> Any:
        if self.kind is None:
            return next(leaves)
        items = [child._build(leaves) for child in self.children]
        if self.kind is dict:
            return dict(zip(self.keys, items, strict=True))
        return self.kind(items) if self.kind in (tuple, list) else self.kind(*items)

    def _match(self, tree: Any, leaves: list[Any]) -> bool:
        if _kind_of(tree) is not self.kind:
            return False
        if self.kind is None:
            leaves.append(tree)
            return True
        pairs = zip(self.keys, self.children, strict=True)
        return set(_keys_of(tree)) == set(self.keys) and all(
            child._match(tree[key], leaves) for key, child in pairs
        )


def _keys_of(container: Any) -> tuple[Any, ...]:
    if container is None:
        return ()
    return tuple(container if type(container) is dict else range(len(container)))


def _take_apart(tree: Any, leaves: list[Any]) -> Structure:
    kind = _kind_of(tree)
    if kind is None:
        leaves.append(tree)
        return Structure(None, (), ())
    keys = _keys_of(tree)
    return Structure(kind, keys, tuple(_take_apart(tree[key], leaves) for key in keys))


def flatten(tree: Any) -> tuple[list[Any], Structure]:
    """Give the leaves of a tree, depth first and in each container's own order."""
    leaves: list[Any] = []
    try:
        return leaves, _take_apart(tree, leaves)
    except RecursionError:
        raise ValueError(
            "A list, tuple or dict is nested too deeply, or contains itself."
        ) from None
