"""Time cxarray against NumPy on whole programs and, optionally, on single kernels.

They take turns, the best round of each counts, and every result is checked. Times
move a good deal between runs, so quote the ratios of one run.
"""

import argparse
import math
import os
import platform
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import cxarray as cx
import peers
from cxarray import _core
from kernels import KERNELS
from programs import PROGRAMS
from programs.support import REAL, Array, Namespace, Results, assert_close, tolerance

# Long enough for the other library's idle threads to stop spinning.
SETTLE_SECONDS = 0.2


class Contest(NamedTuple):
    with_numpy: Callable[[], Any]
    with_cxarray: Callable[[], Any]
    check: Callable[[Any], None]
    with_peers: tuple[Callable[[], Any], ...] = ()


def program_contest(name: str, dtype: str) -> Contest:
    """Run a program at full size, up to having its results as NumPy arrays."""
    program = PROGRAMS[name]

    def run(xp: Namespace) -> Results:
        results = program.run(xp, dtype, "full")
        return {key: np.asarray(value) for key, value in results.items()}

    return Contest(
        partial(run, np),
        partial(run, cx),
        lambda results: program.check(results, dtype),
    )


def kernel_contest(name: str, dtype: str, rivals: Sequence[str] = ()) -> Contest:
    """Record and evaluate an expression whose inputs are in each library's arrays."""
    kernel = KERNELS[name]
    inputs = kernel.inputs(dtype)
    own_inputs = [cx.asarray(a) for a in inputs]
    cx.eval(own_inputs)
    with_numpy = partial(kernel.compute, np, *inputs)
    want = with_numpy()

    def with_cxarray() -> Array:
        result = kernel.compute(cx, *own_inputs)
        cx.eval(result)
        return result

    def check(got: Array) -> None:
        got = np.asarray(got)
        assert (got.shape, got.dtype) == (want.shape, want.dtype), name
        assert_close(name, got, want, tolerance(dtype, 1e-4, 1e-12))

    with_peers = tuple(peers.INSTALLED[rival](name, inputs) for rival in rivals)
    return Contest(with_numpy, with_cxarray, check, with_peers)


def best_times(contest: Contest, rounds: int) -> list[float]:
    """Give the seconds of NumPy, the peers and cxarray, after one untimed round."""
    runs = (contest.with_numpy, *contest.with_peers, contest.with_cxarray)
    for run in runs:
        run()
    best = [math.inf] * len(runs)
    for _ in range(rounds):
        for side, run in enumerate(runs):
            time.sleep(SETTLE_SECONDS)
            start = time.perf_counter()
            result = run()
            best[side] = min(best[side], time.perf_counter() - start)
            contest.check(result)
            # A result that lived on could spare the next round its work.
            del result
    return best


def print_table(
    title: str,
    names: list[str],
    prepare: Callable[[str, str], Contest],
    rounds: int,
    rivals: Sequence[str] = (),
) -> None:
    """Print the times, and the speed-up over the fastest of the other libraries."""
    if not names:
        return
    columns = [f"{library}, ms" for library in ("NumPy", *rivals, "cxarray")]
    print(f"\n| {title:<18} | dtype      | {' | '.join(columns)} | Speed-up |")
    rules = "".join(f"{'-' * (len(column) + 1)}:|" for column in columns)
    print(f"|{'-' * 20}|------------|{rules}---------:|")
    for name in names:
        for dtype in REAL:
            times = best_times(prepare(name, dtype), rounds)
            cells = " | ".join(
                f"{seconds * 1e3:{len(column)}.2f}"
                for seconds, column in zip(times, columns, strict=True)
            )
            gain = min(times[:-1]) / times[-1]
            print(f"| {name:<18} | {dtype:<10} | {cells} | {gain:7.2f}x |", flush=True)


def processor() -> str:
    if sys.platform == "darwin":
        command = ["sysctl", "-n", "machdep.cpu.brand_string"]
        return subprocess.check_output(command, text=True).strip()
    for line in Path("/proc/cpuinfo").read_text().splitlines():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.machine()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="run only these cases")
    parser.add_argument("--kernels", action="store_true", help="time the kernels too")
    parser.add_argument(
        "--peers",
        action="store_true",
        help="time only the kernels that JAX and PyTorch can join, beside them",
    )
    parser.add_argument("--rounds", type=int, default=5, help="default: %(default)s")
    arguments = parser.parse_args()

    kernels = KERNELS if arguments.kernels else {}
    known = set(peers.CASES) if arguments.peers else PROGRAMS.keys() | kernels.keys()
    chosen = set(arguments.names) or known
    if unknown := chosen - known:
        parser.error(f"no case {min(unknown)}; choose from {', '.join(sorted(known))}")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")

    print(f"{processor()}, {os.cpu_count()} logical cores, {_core.instruction_set()}")
    print(
        f"Python {platform.python_version()}, NumPy {np.__version__}, "
        f"cxarray {cx.__version__}; best of {arguments.rounds} rounds"
    )
    if arguments.peers:
        if peers.ABSENT:
            print(f"Not installed, and left out: {', '.join(peers.ABSENT)}")
        rivals = list(peers.INSTALLED)
        names = [name for name in peers.CASES if name in chosen]
        contest = partial(kernel_contest, rivals=rivals)
        print_table("Kernel", names, contest, arguments.rounds, rivals)
        return
    for title, cases, prepare in (
        ("Program", PROGRAMS, program_contest),
        ("Kernel", kernels, kernel_contest),
    ):
        names = [name for name in cases if name in chosen]
        print_table(title, names, prepare, arguments.rounds)


if __name__ == "__main__":
    main()
