"""What to do about floating-point exceptions. By default, nothing looks for them."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ContextDecorator, contextmanager
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

from cxarray import _core
from cxarray._conventions import MISSING, warn
from cxarray._core import ndarray
from cxarray._exceptions import exceptions_of
from cxarray._options import cpu_only

__all__ = ["errstate", "geterr", "geterrcall", "seterr", "seterrcall"]

Mode: TypeAlias = Literal["ignore", "warn", "raise", "call", "print", "log"]
_MODES = get_args(Mode)


class _Exception(NamedTuple):
    words: str
    flag: int


# In the order in which NumPy reports them, with its words and its bits.
_EXCEPTIONS = {
    "divide": _Exception("divide by zero", 1),
    "over": _Exception("overflow", 2),
    "under": _Exception("underflow", 4),
    "invalid": _Exception("invalid value", 8),
}
_AT_ONCE = cpu_only(eager=True)
_FUSED = cpu_only(eager=False)


def _operation_name(kind: str, op: str | None) -> str:
    """Name an operation as NumPy's messages do, and add the ufunc of a reduction."""
    if kind == "reduce":
        return f"reduce ({op})"
    if kind == "scan":
        return f"accumulate ({op})"
    return "square" if op == "abs2" else op or kind


def _as_numbers(x: ndarray) -> ndarray:
    """Decode a dtype that has no kind in NumPy, or may lack the ops of a check."""
    description = _core.describe_dtype(x.dtype)
    if description and (x.dtype.kind == "V" or description[1]):
        return x.astype(description[0])
    return x


class _Watch(threading.local):
    """The open `errstate` blocks of a thread, and the recorder that serves them."""

    def __init__(self) -> None:
        # The thread's own settings, then each open block with what it overrides.
        defaults = {**dict.fromkeys(_EXCEPTIONS, "ignore"), "call": None}
        self.blocks: list[tuple[object, dict[str, Any]]] = [(None, defaults)]
        self._modes: dict[str, Mode] = {}  # Only those that are not "ignore".
        self._handler: Any = None
        self._recorder: _core.Recorder | None = None
        # A handler may open blocks of its own, but a recorder cannot stop mid-call.
        self._hearing = False
        # What the steps of one operation have met so far.
        self._gathered: set[str] | None = None

    @property
    def is_listening(self) -> bool:
        return bool(self._modes) and not self._hearing

    def settings(self) -> dict[str, Any]:
        """Give the mode of each exception, and under "call" the handler."""
        settings: dict[str, Any] = {}
        for _, block in self.blocks:
            settings |= block
        return settings

    def amend(self, settings: dict[str, Any]) -> None:
        """Change settings until the innermost block closes."""
        self.blocks[-1][1].update(settings)
        self.apply()

    def close(self, owner: object) -> None:
        """Close a block. A suspended generator may hold a later one open above it."""
        owned = [i for i, block in enumerate(self.blocks) if block[0] is owner]
        if owned:
            del self.blocks[owned[-1]]
        self.apply()

    def apply(self) -> None:
        """Listen, and run operations at once, exactly while some exception matters."""
        settings = self.settings()
        self._handler = settings.pop("call")
        self._modes = {name: how for name, how in settings.items() if how != "ignore"}
        if self._modes and self._recorder is None:
            self._recorder = _core.Recorder(self._hear)
            self._recorder.start()
            _AT_ONCE.__enter__()
        elif not self._modes and self._recorder is not None and not self._hearing:
            self._recorder.stop()
            self._recorder = None
            _AT_ONCE.__exit__()

    @contextmanager
    def as_one(self, operation: str) -> Iterator[None]:
        """Report at the end of a block, and under one name, what its steps meet."""
        met: set[str] = set()
        self._gathered = met
        try:
            yield
        finally:
            self._gathered = None
        self._report_all(met, operation)

    def _hear(
        self, kind: str, op: str | None, operands: tuple[ndarray, ...], result: ndarray
    ) -> None:
        with _FUSED:
            operands, result = tuple(map(_as_numbers, operands)), _as_numbers(result)
            met = exceptions_of(kind, op or "", operands, result, self._modes)
        if self._gathered is None:
            self._report_all(set(met), _operation_name(kind, op))
        else:
            self._gathered.update(met)

    def _report_all(self, met: set[str], operation: str) -> None:
        flags = sum(_EXCEPTIONS[name].flag for name in met)
        self._hearing = True
        try:
            for name in _EXCEPTIONS:
                if name in met:
                    self._report(name, operation, flags)
        finally:
            self._hearing = False

    def _report(self, name: str, operation: str, flags: int) -> None:
        mode, words = self._modes[name], _EXCEPTIONS[name].words
        message = f"{words} encountered in {operation}"
        if mode == "raise":
            raise FloatingPointError(message)
        if mode == "warn":
            warn(message)
        elif mode == "print":
            print(f"Warning: {message}", file=sys.stderr)
        elif self._handler is None:
            raise NameError(
                f"{message}, but there is nothing to {mode}. Pass errstate(call=...)."
            )
        elif mode == "call":
            self._handler(words, flags)
        else:
            self._handler.write(f"Warning: {message}\n")


_watch = _Watch()
as_one_operation = _watch.as_one


def is_checking() -> bool:
    """Tell whether any exception matters to this thread."""
    return _watch.is_listening


def _modes(caller: str, all: Mode | None, *each: Mode | None) -> dict[str, Any]:
    """Check the modes of the four exceptions, and give those that are to change."""
    named = dict(zip(_EXCEPTIONS, each, strict=True))
    for name, mode in {"all": all, **named}.items():
        if mode is not None and mode not in _MODES:
            raise ValueError(
                f"{caller}: invalid error mode {mode!r} for {name}. The modes are "
                f"{', '.join(_MODES)}."
            )
    return {name: mode or all for name, mode in named.items() if mode or all}


def _handler(caller: str, call: Any) -> dict[str, Any]:
    if not (call is None or callable(call) or hasattr(call, "write")):
        raise TypeError(
            f"{caller}: the handler must be callable or have a write method, not "
            f"{call!r}."
        )
    return {"call": call}


class errstate(ContextDecorator):
    """Report floating-point exceptions within a block or a decorated function.

    By default all are ignored. While one is not, this thread's operations run at once
    on the CPU, unfused, and each result is checked. An operation that raises has no
    effect, so the target of `a /= b` keeps its old values. Blocks nest, and a mode that
    is not given stays as it was.

    Each mode is "ignore", "warn" (RuntimeWarning), "raise" (FloatingPointError),
    "print" (to standard error), "call" or "log".

    Args:
        all: The mode of the exceptions that are not named.
        divide: For an exact infinity, as from `1 / 0` or `log(0)`, and for division of
            an integer by zero.
        over: For a result too large for its dtype.
        under: For a result that lost digits by being too small for its dtype.
        invalid: For a NaN made from operands with none, and for a cast to an integer of
            a number that has no such value.
        call: For "call", a function of the exception's name and NumPy's flag bits. For
            "log", an object with a `write` method.

    Examples:
        >>> with cx.errstate(invalid="raise"):
        ...     cx.sqrt(cx.asarray([4.0, -1.0]))
        Traceback (most recent call last):
        FloatingPointError: invalid value encountered in sqrt
    """

    def __init__(
        self,
        *,
        call: Any = MISSING,
        all: Mode | None = None,
        divide: Mode | None = None,
        over: Mode | None = None,
        under: Mode | None = None,
        invalid: Mode | None = None,
    ) -> None:
        self._settings = _modes("errstate", all, divide, over, under, invalid)
        if call is not MISSING:
            self._settings |= _handler("errstate", call)

    def __enter__(self) -> None:
        _watch.blocks.append((self, dict(self._settings)))
        _watch.apply()

    def __exit__(self, *exception: object) -> None:
        _watch.close(self)


def geterr() -> dict[str, Mode]:
    """Give this thread's mode for each floating-point exception. See `errstate`.

    Examples:
        >>> cx.geterr()["divide"]
        'ignore'
    """
    settings = _watch.settings()
    return {name: settings[name] for name in _EXCEPTIONS}


def seterr(
    all: Mode | None = None,
    divide: Mode | None = None,
    over: Mode | None = None,
    under: Mode | None = None,
    invalid: Mode | None = None,
) -> dict[str, Mode]:
    """Set this thread's modes, and give the old ones. The arguments are `errstate`'s.

    Inside an `errstate` block, the change ends with the block. While any mode is not
    "ignore", operations run at once on the CPU, unfused.

    Examples:
        >>> old = cx.seterr(over="raise")
        >>> cx.seterr(**old)["over"]
        'raise'
    """
    old = geterr()
    _watch.amend(_modes("seterr", all, divide, over, under, invalid))
    return old


def geterrcall() -> Any:
    """Give this thread's handler for the modes "call" and "log", or None.

    Examples:
        >>> cx.geterrcall() is None
        True
    """
    return _watch.settings()["call"]


def seterrcall(func: Any) -> Any:
    """Set this thread's handler, and give the old one. See `call` of `errstate`.

    Examples:
        >>> old = cx.seterrcall(print)
        >>> cx.seterrcall(old)
        <built-in function print>
    """
    old = geterrcall()
    _watch.amend(_handler("seterrcall", func))
    return old
