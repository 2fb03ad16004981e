"""Options, from the environment, for the process or for a block, and the devices."""

import operator
import os
import threading
from collections.abc import Callable
from contextlib import ContextDecorator
from typing import Any, Literal, TypedDict, Unpack, cast

from cxarray import _core

__all__ = ["devices", "options", "set_options"]

_MOST_THREADS = 1024
_WORDS_FOR_TRUE = ("1", "true", "yes", "on")
_WORDS_FOR_FALSE = ("0", "false", "no", "off")


class Settings(TypedDict, total=False):
    """The keywords of `set_options` and `options`."""

    device: str
    threads: int
    eager: bool
    deterministic: bool
    fallback: Literal["allow", "error"]


def devices() -> tuple[str, ...]:
    """Give the names that `device=` accepts on this machine.

    Examples:
        >>> "cpu" in cx.devices()
        True
    """
    try:
        _core.require_device("gpu")
    except RuntimeError:
        return ("auto", "cpu")
    return ("auto", "cpu", "gpu")


def _check_device(value: Any, name: str) -> dict[str, Any]:
    if value not in ("auto", "cpu", "gpu"):
        raise ValueError(f"{name} must be 'auto', 'cpu' or 'gpu', not {value!r}.")
    _core.require_device(value)
    return {"device": value}


def _check_threads(value: Any, name: str) -> dict[str, Any]:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer, not {value!r}.")
    if not 0 <= value <= _MOST_THREADS:
        raise ValueError(
            f"{name} must be from 1 to {_MOST_THREADS}, or 0 for every core, not "
            f"{value}."
        )
    return {"threads": operator.index(value)}


def _check_switch(value: Any, name: str) -> bool:
    if value not in (True, False):
        raise TypeError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def _check_fallback(value: Any, name: str) -> dict[str, Any]:
    if value not in ("allow", "error"):
        raise ValueError(f"{name} must be 'allow' or 'error', not {value!r}.")
    return {"forbid_fallback": value == "error"}


# Each gives the fields of the core's options that a valid value sets.
_CHECKS: dict[str, Callable[[Any, str], dict[str, Any]]] = {
    "device": _check_device,
    "threads": _check_threads,
    "eager": lambda value, name: {"eager": _check_switch(value, name)},
    "deterministic": lambda value, name: {"deterministic": _check_switch(value, name)},
    "fallback": _check_fallback,
}


def _validate(settings: Settings, caller: str) -> dict[str, Any]:
    """Translate settings for the core, or raise before any of them takes effect."""
    fields: dict[str, Any] = {}
    for name, value in settings.items():
        if name not in _CHECKS:
            raise TypeError(
                f"{caller}: there is no option {name!r}. The options are "
                f"{', '.join(_CHECKS)}."
            )
        fields |= _CHECKS[name](value, f"{caller}: {name}")
    return fields


def _read_environment() -> dict[str, Any]:
    """Translate the CXARRAY_<NAME> variables. An empty one counts as unset."""
    fields: dict[str, Any] = {}
    for name, check in _CHECKS.items():
        variable = f"CXARRAY_{name.upper()}"
        text = os.environ.get(variable, "").strip().lower()
        if not text:
            continue
        value: object = text
        if name == "threads":
            if not text.isdecimal():
                raise ValueError(f"{variable} must be a whole number, not {text!r}.")
            value = int(text)
        elif name in ("eager", "deterministic"):
            if text not in _WORDS_FOR_TRUE + _WORDS_FOR_FALSE:
                raise ValueError(f"{variable} must be 1 or 0, not {text!r}.")
            value = text in _WORDS_FOR_TRUE
        fields |= check(value, variable)
    return fields


class _Blocks(threading.local):
    """What each open `options` block of a thread overrides, outermost first."""

    def __init__(self) -> None:
        self.stack: list[dict[str, Any]] = []

    def apply(self) -> None:
        fields: dict[str, Any] = dict(_core.get_default_options())
        for overrides in self.stack:
            fields |= overrides
        _core.set_thread_options(cast("Any", fields) if self.stack else None)


_blocks = _Blocks()


def remove_innermost(stack: list[dict[str, Any]], block: dict[str, Any]) -> None:
    """Close a block. A suspended generator may hold a later one open above it."""
    for i in reversed(range(len(stack))):
        if stack[i] is block:
            del stack[i]
            return


def _set_defaults(fields: dict[str, Any]) -> None:
    _core.set_default_options(cast("Any", {**_core.get_default_options(), **fields}))
    _blocks.apply()


def set_options(**settings: Unpack[Settings]) -> None:
    """Change options for the whole process. An open `options` block keeps its own.

    Each option starts from the environment variable `CXARRAY_<NAME>`, if that is set.

    Args:
        **settings: Any of these.

            - `device`: where operations on "auto" arrays run: "auto", "cpu" or "gpu".
            - `threads`: how many threads a kernel uses. 0, the default, is every core.
            - `eager`: whether each operation runs at once, unfused, for debugging.
            - `deterministic`: whether the GPU must give the same bits on every run.
            - `fallback`: "allow" runs on the CPU what the GPU cannot, and in NumPy what
              cxarray lacks; "error" raises.

    Examples:
        >>> cx.set_options(deterministic=False)
    """
    _set_defaults(_validate(settings, "set_options"))


class options(ContextDecorator):
    """Change options within a block or a decorated function, for this thread only.

    Args:
        **settings: As for `set_options`.

    Examples:
        >>> with cx.options(eager=True):
        ...     y = cx.exp(cx.zeros(100_000))
        >>> len(cx.explain(y))
        0
    """

    def __init__(self, **settings: Unpack[Settings]) -> None:
        self._fields = _validate(settings, "options")

    def __enter__(self) -> None:
        _blocks.stack.append(self._fields)
        _blocks.apply()

    def __exit__(self, *exception: object) -> None:
        remove_innermost(_blocks.stack, self._fields)
        _blocks.apply()


def cpu_only(*, eager: bool) -> options:
    """Give a block in which even arrays that name the GPU compute on the CPU."""
    block = options(eager=eager)
    block._fields["cpu_only"] = True
    return block


_set_defaults(_read_environment())
