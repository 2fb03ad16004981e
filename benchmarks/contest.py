"""Libraries take turns at one case, and the best round of each counts."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

import cxarray as cx
import machine
from gradients import GRADIENTS, Problem
from kernels import KERNELS
from peers import CXARRAY, NUMPY, VALUE_ALONE, Library, Run
from programs import PROGRAMS
from programs.support import REAL, Array, Namespace, Results, assert_close, tolerance

# Long enough for the last library's idle threads to stop spinning.
SETTLE_SECONDS = 0.15
# A peer that is so many times slower than the best one sits out the other rounds.
HOPELESS = 3
OURS = CXARRAY.name, VALUE_ALONE.name


@dataclass
class Outcome:
    case: str
    dtype: str
    target: float
    seconds: dict[str, float] = field(default_factory=dict)  # By library.
    peak_bytes: dict[str, int] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    # The part of the machine's limit that cxarray reaches, and which limit it is.
    share: tuple[float, str] | None = None

    @property
    def best_peer(self) -> float:
        times = (t for name, t in self.seconds.items() if name not in OURS)
        return min(times, default=math.inf)

    @property
    def speed_up(self) -> float | None:
        own = self.seconds.get(CXARRAY.name)
        return self.best_peer / own if own and self.best_peer < math.inf else None

    @property
    def gradient_cost(self) -> float | None:
        """The time of cxarray's value and gradient over that of its value alone."""
        both, value = map(self.seconds.get, OURS)
        return both / value if both and value else None

    def fail(self, library: Library, error: Exception) -> None:
        first_line = str(error).strip().partition("\n")[0]
        self.failures[library.name] = f"{type(error).__name__}: {first_line}"


def _time(run: Run) -> tuple[float, Any]:
    time.sleep(SETTLE_SECONDS)
    start = time.perf_counter()
    result = run()
    return time.perf_counter() - start, result


def _compete(
    outcome: Outcome,
    entries: Sequence[tuple[Library, Run]],
    check: Callable[[Library, Any], None],
    rounds: int,
) -> None:
    """Fill in the outcome. An entry that raises or is wrong gets no time."""

    def record(library: Library, seconds: float) -> None:
        best = outcome.seconds.get(library.name, math.inf)
        outcome.seconds[library.name] = min(best, seconds)

    sound = []
    for library, run in entries:
        try:
            run()  # It compiles, and fills caches.
            seconds, result = _time(run)
            check(library, result)
        except Exception as error:
            outcome.fail(library, error)
            continue
        del result  # A result that lived on could spare the next round its work.
        record(library, seconds)
        sound.append((library, run, seconds))

    limit = HOPELESS * outcome.best_peer
    for _ in range(rounds - 1):
        for library, run, first in sound:
            if library.name in OURS or first < limit:
                record(library, _time(run)[0])
    for library, run, _ in sound:
        if library in (NUMPY, CXARRAY):
            outcome.peak_bytes[library.name] = machine.peak_bytes(run)


def _entries(
    outcome: Outcome,
    libraries: Sequence[Library],
    ways: Callable[[Library], list[Run]],
) -> list[tuple[Library, Run]]:
    entries = []
    for library in libraries:
        try:
            entries += [(library, run) for run in ways(library)]
        except Exception as error:
            outcome.fail(library, error)
    return entries


def _check_array(name: str, got: Array, want: Array, allowed: float) -> None:
    assert got.shape == want.shape, f"the shape is {got.shape}"
    assert got.dtype == want.dtype, f"the dtype is {got.dtype}"
    assert_close(name, got, want, allowed)


def program_contest(case: str, dtype: str, rounds: int) -> Outcome:
    """Run a program at full size, up to having its results as NumPy arrays."""
    program = PROGRAMS[case]

    def run(xp: Namespace) -> Results:
        results = program.run(xp, dtype, "full")
        return {key: np.asarray(value) for key, value in results.items()}

    outcome = Outcome(case, dtype, program.target)
    entries = [(NUMPY, partial(run, np)), (CXARRAY, partial(run, cx))]
    _compete(outcome, entries, lambda _, got: program.check(got, dtype), rounds)
    return outcome


def kernel_contest(
    case: str, dtype: str, rounds: int, peers: Sequence[Library]
) -> Outcome:
    """Record and evaluate an expression whose inputs are in each library's arrays."""
    kernel = KERNELS[case]
    inputs = kernel.inputs(dtype)
    want = kernel.compute(np, *inputs)

    def check(library: Library, result: Any) -> None:
        got = library.to_numpy(result)
        _check_array(case, got, want, tolerance(dtype, 1e-4, 1e-12))

    outcome = Outcome(case, dtype, kernel.target)
    entries = _entries(outcome, [*peers, CXARRAY], lambda each: each.ways(case, inputs))
    _compete(outcome, entries, check, rounds)

    seconds = outcome.seconds.get(CXARRAY.name)
    if seconds and kernel.flops is not None:
        least_bytes = want.nbytes + sum(x.nbytes for x in inputs)
        shares = [(least_bytes / seconds / machine.bandwidth(), "memory")]
        if kernel.flops:
            shares.append(
                (kernel.flops / seconds / machine.fma_peak(REAL[dtype]), "FMA")
            )
        outcome.share = max(shares)
    return outcome


def gradient_contest(
    case: str, dtype: str, rounds: int, peers: Sequence[Library]
) -> Outcome:
    """Evaluate a loss and its gradient, and in cxarray the loss alone too."""

    def rounded(arrays: list[Array]) -> list[Array]:
        return [
            np.asarray(x, dtype if np.iscomplexobj(x) else REAL[dtype]) for x in arrays
        ]

    gradient = GRADIENTS[case]
    parameters, constants = gradient.problem(gradient.size)
    loss = gradient.loss(np, parameters, *constants)
    wanted = rounded([loss, *gradient.by_hand(parameters, *constants)])
    problem = Problem(rounded(parameters), rounded(constants))

    def ways(library: Library) -> list[Run]:
        return library.gradient_ways(case, problem) if library.gradient_ways else []

    def check(library: Library, results: list[Any]) -> None:
        expected = wanted[:1] if library is VALUE_ALONE else wanted
        for i, (result, want) in enumerate(zip(results, expected, strict=True)):
            got = library.to_numpy(result)
            got = got.conj() if library.conjugates else got
            name = f"gradient {i}" if i else "loss"
            _check_array(name, got, want, tolerance(dtype, 1e-4, 1e-11))

    outcome = Outcome(case, dtype, gradient.target)
    entries = _entries(outcome, [*peers, VALUE_ALONE, CXARRAY], ways)
    _compete(outcome, entries, check, rounds)
    return outcome
