"""Make wrong calls in capped child processes, and print each that misbehaves.

`main` needs a process of its own, and writes files in the current directory.
Limits are on processor time, so a busy machine changes nothing.
"""

import contextlib
import itertools
import multiprocessing
import os
import re
import resource
import signal
import sys
import traceback
import warnings
import zlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

import cxarray as cx
from cxarray import _core
from public_calls import PAIR, WRONG, evaluate, public_names

ROOM = 192 << 20
AT_ONCE = 0.008  # Seconds. A call that seems to hang gets a second, patient trial.
PATIENT = 0.5
DEAF = 0.4  # How much longer a call may ignore a signal.
DEADLOCK = 60
SMALL = 1000
BATCH = 500

# These mean that a check is missing, unless NumPy raises the same.
LEAKS = (AssertionError, AttributeError, KeyError, NameError, RecursionError)
LEAKS += (StopIteration, SystemError, ZeroDivisionError)
INTERNALS = re.compile(
    r"std::|nanobind|_core\b(?!\.\w*scalar)|incompatible func|\b_[a-z]\w*\("
)
LACKS = re.compile(r"AttributeError: (module|'numpy.random).*no attribute")
# Their values are random, uninitialised or in no fixed order, so only shapes count.
ARBITRARY = re.compile(r"random|rng|empty|where=|partition|argsort|unique_values")
EXCUSED = [
    # The docs list these among the differences from NumPy.
    r"\.(dtype|strides|data) = |\.ctypes|polydiv|(floor_?div|divmod).*inf",
    r"(trapezoid|unwrap).*(u1|2\*\*6)",
    # NumPy's answer is an accident, such as an overflow or a test of `bias == 0`.
    r"cov.*bias=|(var|std).*mean=.*j|dot.*(nan|inf)|digitize.*nan|cholesky.*inf",
    r"array_equiv.*(\(\)|\[\]|:0)|fromiter.*count=-|kaiser\((1\.5|v\[0)|tri.*2\*\*63",
    r"assume_unique=|flat\.__array__|(\[\]|\(\)|zeros|:0).*\.strides$",
    r"pinv\(.*(:0|\[\]|zeros).*(rtol|rcond)=",
    # NumPy's own code raises these.
    r"legacy=",
]
# It was interrupted in one kernel or in a loop, or ignored the signal.
UNFINISHED = ("kernel", "loop", "deaf")


class Outcome(NamedTuple):
    kind: str  # "answer", "error", "death", or one of UNFINISHED.
    text: str = ""
    value: object = None  # A small answer, or the class of a leak.


class Interrupt(BaseException):
    pass


def _interrupt(seconds):
    """Raise in the running call, and tell whether it was in one kernel or in a loop."""
    events = itertools.count()

    def watch(*_):
        signal.signal(signal.SIGVTALRM, stop)
        sys.setprofile(lambda *_: next(events))

    def stop(_, frame):
        kind = "loop" if next(events) > 50 else "kernel"
        callers = (each.f_code.co_filename for each, _ in traceback.walk_stack(frame))
        if any("importlib" in name for name in callers):
            return  # Half a module would spoil later calls.
        sys.setprofile(None)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        raise Interrupt(kind)

    signal.signal(signal.SIGVTALRM, watch)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds, AT_ONCE / 2)


def _used(result, xp):
    """Do with a result what its caller would, and give it as NumPy's if it is small."""
    if isinstance(result, contextlib.AbstractContextManager):
        with result:
            repr(xp.ones(2) / 3)
    elif isinstance(result, Iterator):
        list(itertools.islice(result, 3))
    elif isinstance(result, tuple | list) and len(result) <= SMALL:
        return [_used(item, xp) for item in result]
    elif isinstance(result, cx.ndarray | np.ndarray | np.generic | int | float):
        if np.size(result) <= SMALL:
            return np.array(result)
        result[(-1,) * result.ndim].item()
    elif callable(result) and not isinstance(result, type):
        return _used(result(xp.ones((3, 3))), xp)
    return None


def _outcome(source, xp, seconds):
    defaults = _core.get_default_options()
    try:
        try:
            if xp is cx:
                _interrupt(seconds)
            signal.setitimer(signal.ITIMER_PROF, seconds + DEAF * (xp is cx))
            with np.printoptions(), xp.errstate(all="ignore", call=None):
                return Outcome("answer", value=_used(evaluate(source, xp), xp))
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            sys.setprofile(None)
            _core.set_default_options(defaults)
    except Interrupt as interrupt:
        return Outcome(str(interrupt), _place(interrupt))
    except Exception as error:
        # Python's own MemoryError is bare. Without the cap, a list would have grown.
        is_bare = type(error) is MemoryError and not error.args
        leak = type(error) if is_bare or isinstance(error, LEAKS) else None
        text = f"{type(error).__name__}: {error!s:.200}"
        return Outcome("error", f"{text} {_place(error)}", leak)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def _place(error):
    lines = [
        f"[{os.path.basename(frame.f_code.co_filename)}:{line}]"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").startswith("cxarray")
    ]
    return lines[-1] if lines else ""


def _serve(connection, xp):
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    with open("/proc/self/statm") as statm:
        mapped = int(statm.read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (mapped + ROOM,) * 2)
    resource.setrlimit(resource.RLIMIT_FSIZE, (ROOM // 16,) * 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    while connection.poll(DEADLOCK):
        sources, seconds, until_one_works = connection.recv()
        for source in sources:
            connection.send(outcome := _outcome(source, xp, seconds))
            if until_one_works and outcome.kind == "answer":
                break


class Worker:
    """A child that makes calls in one library, and is replaced when it dies."""

    def __init__(self, xp):
        self.xp, self.child = xp, None

    def _start(self):
        self.connection, theirs = multiprocessing.Pipe()
        self.child = multiprocessing.get_context("fork").Process(
            target=_serve, args=(theirs, self.xp), daemon=True
        )
        self.child.start()
        theirs.close()

    def _next_outcome(self):
        with contextlib.suppress(EOFError, ConnectionError):
            if self.connection.poll(DEADLOCK):
                return self.connection.recv()
            self.child.kill()
        self.child.join()
        code, self.child = self.child.exitcode, None
        if code == -signal.SIGPROF:
            return Outcome("deaf")
        return Outcome("death", signal.Signals(-code).name if code < 0 else str(code))

    def run(self, sources, seconds, until_one_works=False):
        """Give the outcome of each call, by its source."""
        outcomes = {}
        for position, source in enumerate(sources):
            if self.child is not None and position == 0 and not self.child.is_alive():
                self.child = None  # It grew tired of waiting.
            if position == 0 or self.child is None:
                if self.child is None:
                    self._start()
                self.connection.send((sources[position:], seconds, until_one_works))
            outcomes[source] = self._next_outcome()
            if until_one_works and outcomes[source].kind == "answer":
                break
        return outcomes


def _agree(got, want, in_values):
    if isinstance(got, list) and isinstance(want, list):
        pairs = zip(got, want, strict=False)
        return len(got) == len(want) and all(_agree(*each, in_values) for each in pairs)
    if not all(getattr(x, "dtype", np.dtype("O")).kind in "biufc" for x in (got, want)):
        return True
    if got.shape != want.shape or not in_values:
        return got.shape == want.shape
    finite = np.isfinite(want).ravel()
    got, want = got.ravel()[finite] + 0.0, want.ravel()[finite] + 0.0
    return np.allclose(got, want, 1e-2, 1e-6 * np.abs(want).max(initial=1))


def _needs_numpy(got):
    return got.value is not None or got.kind in UNFINISHED


def _hangs(source, got, want):
    """Tell whether an unfinished call should have ended by now."""
    if re.search(r"\bloop\b", source):
        return "2**" not in source
    # A kernel can be interrupted, and needs no room for what NumPy could not store.
    if got.kind == "kernel" or source.endswith(PAIR):
        return want.kind == "answer"
    return want.kind in ("answer", "error")


def _fault(source, got, want, ours):
    """Say what is wrong with a call, if anything, given what NumPy made of it."""
    if got.kind in UNFINISHED and _hangs(source, got, want):
        got = ours.run([source], PATIENT)[source]
    if got.kind in UNFINISHED:
        return f"hangs ({got.kind}) {got.text}" if _hangs(source, got, want) else None
    if got.kind == "death":
        return f"died of {got.text}"
    if got.kind == "error" and INTERNALS.search(got.text):
        return f"names internals: {got.text}"
    if got.value is None or want.kind not in ("answer", "error"):
        return None
    if got.kind == "answer":
        same = _agree(got.value, want.value, not ARBITRARY.search(source))
        return None if same else f"gives {got.value!r:.80}, not {want.value!r:.80}"
    # Of two wrong arguments, NumPy may look at the other first.
    if source.endswith(PAIR):
        return None
    same = want.text.startswith(got.value.__name__) and not LACKS.match(want.text)
    return None if same else f"leaks {got.text}"


def _groups(ours, seed, pattern):
    """Give the wrong calls of each name in turn."""
    functions, statements = public_names()
    for statement in statements:
        if re.search(pattern, statement):
            yield map(statement.format, WRONG)
    for function in functions:
        if re.search(pattern, function.source):
            trials = {function.call(each): each for each in function.trials()}
            outcomes = ours.run(list(trials), PATIENT, until_one_works=True)
            best = max(outcomes, key=lambda source: outcomes[source].kind == "answer")
            yield function.wrong_calls(trials[best], seed)


def main(share, seed, pattern=""):
    """Make one call in `share`, of the names that match."""
    warnings.simplefilter("ignore")
    np.seterr(all="ignore")
    cx.set_options(device="cpu", threads=1)
    _core.set_tuning(slice_microseconds=1000)
    if seed % 2:  # Otherwise such small operands never reach the planner.
        _core.set_tuning(tiny_elements=0)
    ours, numpy = Worker(cx), Worker(np)
    excused = re.compile("|".join(EXCUSED))
    calls = dict.fromkeys(
        source
        for group in _groups(ours, seed, pattern)
        for source in group
        if zlib.crc32(source.encode(), seed) % share == 0 and not excused.search(source)
    )
    rest = iter(calls)
    while batch := list(itertools.islice(rest, BATCH)):
        outcomes = ours.run(batch, AT_ONCE)
        doubted = [source for source in batch if _needs_numpy(outcomes[source])]
        wanted = numpy.run(doubted, AT_ONCE)
        for source, got in outcomes.items():
            if fault := _fault(source, got, wanted.get(source), ours):
                print(f"{source}  {' '.join(fault.split())}", flush=True)
    print(f"{len(calls)} calls")
