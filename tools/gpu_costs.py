"""Count what the benchmark's kernels and programs cost on the simulated GPU.

Each runs twice, and the second run counts. docs/gpu-costs.md explains the columns.
"""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

ROOT = Path(__file__).resolve().parent.parent
sys.path += [str(ROOT / "benchmarks"), str(ROOT / "tests")]

import cxarray as cx  # noqa: E402
import metal_sim  # noqa: E402
from kernels import (  # noqa: E402
    KERNELS,
    complex_inputs,
    gather_inputs,
    real_inputs,
    recurrence_inputs,
    scatter,
    scatter_inputs,
)
from programs import PROGRAMS  # noqa: E402
from programs.support import REAL, Array  # noqa: E402

PAGE = ROOT / "docs/gpu-costs.md"
HEADER = (
    "| Case | dtype | Size | Dispatches | Waits | Compiles | MB moved | Moved "
    "| Requested | Spread | Worst spread |\n|---|---|---|" + "--:|" * 7 + "---|\n"
)
UPDATES = 2**16


class Least(NamedTuple):
    dispatches: int
    waits: int
    nbytes: int


class Case(NamedTuple):
    """A kernel of the benchmark, at a size that the simulator can bear."""

    size: str
    inputs: Callable[[str], list[Array]]
    dispatches: int = 1  # The least.
    passes: int = 1  # The least number of times that its arrays must move.
    compute: Callable[..., Array] | None = None  # If the benchmark's holds a size.


def scatter_case(size: int) -> Case:
    text = f"2^16 into 2^{size.bit_length() - 1}"
    inputs = partial(scatter_inputs, size, UPDATES)
    return Case(text, inputs, 2, compute=partial(scatter, size))


CASES = {
    "multiply_add": Case("2^16", complex_inputs(3, 2**16)),
    "shared_sum": Case("2^16", complex_inputs(2, 2**16)),
    "phase_screen": Case("256²", real_inputs((256, 256))),
    "breit_wigner": Case("2^16", real_inputs((2**16,)), 2),
    "structure_factor": Case("512²", real_inputs((512,), (512, 3), (512, 3))),
    "gather": Case("2^16 from 2^12", partial(gather_inputs, 2**12, UPDATES)),
    "scatter_small": scatter_case(2**10),
    "scatter_large": scatter_case(2**16),
    "fft2": Case("1024²", complex_inputs(1, 1024, 1024), 2, 2),
    "fft_batch": Case("16 x 4096", complex_inputs(1, 16, 4096)),
    "fft_mixed": Case("1000²", complex_inputs(1, 1000, 1000), 2, 2),
    "fft_long": Case("2^19", complex_inputs(1, 2**19), 2, 2),
    "fft_prime": Case("8 x 4099", complex_inputs(1, 8, 4099)),
    "matmul": Case("256²", complex_inputs(2, 256, 256)),
    "small_matmul": Case("8,000", complex_inputs(2, 8000, 3, 3)),
    "cumsum": Case("256²", complex_inputs(1, 256, 256)),
    "recurrence": Case("256²", partial(recurrence_inputs, 256, 256)),
    "tiny_ops": Case("16", complex_inputs(2, 16)),
}


def count_iterations(dtype: str) -> int:
    """Solve the lattice on NumPy, which takes two products a step and three more."""
    products = []

    def vdot(a: Array, b: Array) -> Array:
        products.append(np.vdot(a, b))
        return products[-1]

    PROGRAMS["lattice_qcd"].run(
        SimpleNamespace(**vars(np) | {"vdot": vdot}), dtype, "small"
    )
    return (len(products) - 3) // 2


def least_of_program(name: str, dtype: str) -> Least:
    """Allow a pass for each step that needs all of the one before, and no set-up."""
    iterations = count_iterations(dtype) if name == "lattice_qcd" else 0
    # The passes, the reads on the host, and the complex numbers that a pass moves.
    passes, reads, elements = {
        "diffraction": (7 * 2, 1, 2 * 320**2),
        "structure_factor": (1, 1, 2500),
        "amplitude_analysis": (41, 42, 3 * 30_000),
        "lattice_qcd": (3 * iterations, iterations + 1, 72 * (36 + 2 * 12)),
        "jaynes_cummings": (60 * 4 * 2, 2, 2 * 2 * 24**2),
        "lru_scan": (10, 1, 2 * 4 * 1000 * 32),
        "nufft": (3, 1, 2 * 96**2),
        "split_step": (150 * 4, 1, 2 * 64**2),
    }[name]
    return Least(passes, reads, passes * elements * np.dtype(dtype).itemsize)


def second_run(run: Callable[[], object]) -> metal_sim.Reading:
    cx.eval(run())
    with metal_sim.metered() as reading:
        cx.eval(run())
    return reading


def measure_kernel(name: str, dtype: str) -> tuple[metal_sim.Reading, Least]:
    case = CASES[name]
    compute = case.compute or KERNELS[name].compute
    hosts = case.inputs(dtype)
    nbytes = sum(x.nbytes for x in [*hosts, compute(np, *hosts)])
    inputs = [cx.asarray(host) for host in hosts]
    reading = second_run(lambda: compute(cx, *inputs))
    return reading, Least(case.dispatches, 1, case.passes * nbytes)


def measure_program(name: str, dtype: str) -> tuple[metal_sim.Reading, Least]:
    reading = second_run(lambda: PROGRAMS[name].run(cx, dtype, "small"))
    return reading, least_of_program(name, dtype)


def describe(reading: metal_sim.Reading, least: Least) -> list[str]:
    counts, traffic = reading.counts, reading.traffic
    moved = sum(each.distinct_bytes for each in traffic)
    requested = sum(each.requested_bytes for each in traffic)
    lines = sum(each.lines for each in traffic)
    worst = max(traffic, key=lambda each: each.spread)
    culprit = f" {worst.kernel} `{worst.parameter}`" if reading.uncoalesced else ""
    return [
        f"{counts.dispatches} ({least.dispatches})",
        f"{counts.waits} ({least.waits})",
        f"{counts.compiles}",
        f"{moved / 1e6:.2f}",
        f"{moved / least.nbytes:.2f}x",
        f"{requested / least.nbytes:.2f}x",
        f"{lines / sum(each.least_lines for each in traffic):.2f}",
        f"{worst.spread:.2f}{culprit}",
    ]


def rewrite(text: str, rows: dict[str, str], order: list[str]) -> str:
    """Put rows in a page's table, and keep those that were not counted again."""
    before, rest = text.split(HEADER)
    table, after = f"\n{rest}".split("\n\n", 1)
    known = {" | ".join(row.split(" | ")[:2]): row for row in table.split("\n")} | rows
    lines = "".join(f"{known[key]}\n" for key in order if key in known)
    return f"{before}{HEADER}{lines}\n{after}"


def main() -> None:
    jobs = {
        name: (CASES[name].size, partial(measure_kernel, name)) for name in KERNELS
    } | {
        f"programs/{name}": ("small", partial(measure_program, name))
        for name in PROGRAMS
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="such as fft2 or programs/nufft")
    parser.add_argument("--dtype", choices=list(REAL), help="default: both")
    parser.add_argument("--write", action="store_true", help=f"update {PAGE.name}")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(jobs):
        parser.error(f"no case {min(unknown)}; choose from {', '.join(jobs)}")

    metal_sim.activate()
    cx.set_options(device="gpu")
    print(HEADER, end="")
    rows = {}
    for name in arguments.names or jobs:
        size, measure = jobs[name]
        for dtype in [arguments.dtype] if arguments.dtype else REAL:
            key = f"| {name} | {dtype}"
            rows[key] = " | ".join([key, size, *describe(*measure(dtype))]) + " |"
            print(rows[key], flush=True)
    if arguments.write:
        order = [f"| {name} | {dtype}" for name in jobs for dtype in REAL]
        PAGE.write_text(rewrite(PAGE.read_text("utf-8"), rows, order), "utf-8")


if __name__ == "__main__":
    main()
