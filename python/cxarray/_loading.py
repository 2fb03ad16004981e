"""The public namespaces. The package's own loads the rest of it at first use."""

import importlib
import sys
from typing import Any

from cxarray import _narrow

SUBMODULES = ("emath", "fft", "lib", "linalg", "random", "special", "testing")


def _namespace() -> dict[str, Any]:
    return vars(sys.modules["cxarray"])


def publish(module: str) -> None:
    """Make a module the home of its functions, for pickles and for help."""
    namespace = vars(sys.modules[module])
    for name in namespace["__all__"]:
        namespace[name].__module__ = module


def _load_chapters() -> None:
    """Add the names of `_chapters` to the package, but keep any that a user has set."""
    for name, value in (
        vars(importlib.import_module("cxarray._chapters")).copy().items()
    ):
        if not name.startswith("_"):
            _namespace().setdefault(name, value)


def names() -> list[str]:
    """List the package's names, whether or not they have been used."""
    _load_chapters()
    return sorted({*_namespace(), *SUBMODULES, "__all__"})


def attribute(name: str) -> Any:
    """Give a name that is not in the package yet, or say what to use instead."""
    if name in SUBMODULES:
        return importlib.import_module(f"cxarray.{name}")
    if name in _narrow.NAMES:
        return _narrow.scalar_type(name)
    if name == "__all__":  # A star import must not hide Python's own `eval`.
        return [each for each in names() if each[0] != "_" and each != "eval"]
    # The import system and introspection probe for private names.
    if name.startswith("_"):
        raise AttributeError(f"module 'cxarray' has no attribute {name!r}", name=name)
    _load_chapters()
    if name in _namespace():
        return _namespace()[name]
    from cxarray._absent import missing

    raise missing(name)
