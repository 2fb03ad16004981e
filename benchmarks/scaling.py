"""Run each program at ten times its full size, and show how time and memory grow.

It checks no result, since the checks' tolerances are set for the smaller sizes.
"""

import argparse
import time

import numpy as np

import cxarray as cx
import machine
from programs import PROGRAMS
from programs.support import Results


def measure(case: str, dtype: str, size: str) -> tuple[float, int]:
    """Give the time and the peak memory."""

    def run() -> Results:
        results = PROGRAMS[case].run(cx, dtype, size)
        return {key: np.asarray(value) for key, value in results.items()}

    run()  # It makes the inputs, and fills caches.
    peak = machine.peak_bytes(run)
    began = time.perf_counter()
    run()
    return time.perf_counter() - began, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="run only these programs")
    parser.add_argument(
        "--dtype", choices=["complex64", "complex128"], default="complex64"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(PROGRAMS):
        parser.error(f"no program {min(unknown)}; choose from {', '.join(PROGRAMS)}")
    print(f"{'':20}{'ms':>16}{'ratio':>8}{'peak MB':>16}")
    for case in arguments.names or PROGRAMS:
        (before, low), (after, high) = (
            measure(case, arguments.dtype, size) for size in ("full", "tenfold")
        )
        print(
            f"{case:20}{1e3 * before:8.0f}{1e3 * after:8.0f}{after / before:8.1f}"
            f"{low / 1e6:8.0f}{high / 1e6:8.0f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
