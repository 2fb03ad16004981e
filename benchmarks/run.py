"""Time cxarray beside its peers, on single kernels, whole programs and gradients.

They take turns, the best round of each counts, and every library's result is checked.
Times move a good deal between runs, so quote the ratios of one run.
"""

import argparse
import os
import platform
import sys
from functools import partial
from importlib.metadata import version
from itertools import chain

import cxarray as cx
import machine
import report
from contest import OURS, Outcome, gradient_contest, kernel_contest, program_contest
from gradients import GRADIENTS
from kernels import KERNELS
from peers import NUMPY, VALUE_ALONE, find_peers
from programs import PROGRAMS
from programs.support import REAL

# These would hold OpenBLAS to another processor's kernels. It reads them as it loads.
UNFAIR_VARIABLES = {"OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"}
CASES = {"kernels": [*KERNELS], "programs": [*PROGRAMS], "gradients": [*GRADIENTS]}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="run only these cases")
    parser.add_argument("--only", choices=list(CASES))
    parser.add_argument("--dtype", choices=list(REAL), help="default: both")
    parser.add_argument(
        "--device",
        choices=["cpu", "gpu", "auto"],
        default="cpu",
        help="where cxarray runs. The last two add MLX's GPU and PyTorch's MPS",
    )
    parser.add_argument("--rounds", type=int, default=3, help="default: %(default)s")
    parser.add_argument(
        "--write", action="store_true", help="put the figures in docs/performance.md"
    )
    arguments = parser.parse_args()

    known = CASES.get(arguments.only, [*dict.fromkeys(chain(*CASES.values()))])
    if unknown := set(arguments.names) - set(known):
        parser.error(f"no case {min(unknown)}; choose from {', '.join(known)}")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    if arguments.write and (arguments.names or arguments.only or arguments.dtype):
        parser.error("--write replaces every figure, so it needs every case")
    try:
        cx.set_options(device=arguments.device)
        if arguments.write:
            report.around_figures(report.PAGE)
    except (RuntimeError, ValueError) as error:
        parser.error(str(error))
    return arguments


def limits() -> list[str]:
    """Describe the limits that the shares are of, if any were measured."""
    found = []
    if machine.bandwidth.cache_info().currsize:
        found.append(f"{machine.bandwidth() / 1e9:.0f} GB/s")
    if machine.fma_peak.cache_info().currsize:
        for real in REAL.values():
            found.append(f"{machine.fma_peak(real) / 1e9:.0f} GFLOP/s in {real}")
    return found


def main() -> None:
    if UNFAIR_VARIABLES & os.environ.keys():
        fair = {key: os.environ[key] for key in os.environ.keys() - UNFAIR_VARIABLES}
        os.execve(sys.executable, sys.orig_argv, fair)
    arguments = parse_arguments()
    peers, absent = find_peers(arguments.device)
    lines = []

    def say(text: str) -> None:
        lines.append(text)
        print(text, flush=True)

    say(f"- {machine.description(arguments.device)}, {platform.system()}")
    say(
        f"- Python {platform.python_version()}, cxarray {cx.__version__} on "
        f'`"{arguments.device}"`, rounds: {arguments.rounds}, times in ms'
    )
    say("- " + ", ".join(f"{peer.name} {version(peer.package)}" for peer in peers))
    if absent:
        say(f"- Absent, and left out: {', '.join(absent)}")

    kernel_table = report.Table("Kernel", [peer.name for peer in peers], has_share=True)
    program_table = report.Table("Program", [NUMPY.name], has_share=False)
    differentiating = [peer.name for peer in peers if peer.gradient_ways]
    gradient_table = report.Table(
        "Value and gradient", [*differentiating, VALUE_ALONE.name], has_share=False
    )
    groups: dict[str, list[Outcome]] = {}
    for kind, contest, table in (
        ("kernels", partial(kernel_contest, peers=peers), kernel_table),
        ("programs", partial(program_contest), program_table),
        ("gradients", partial(gradient_contest, peers=peers), gradient_table),
    ):
        cases = CASES[kind]
        chosen = [case for case in cases if case in (arguments.names or cases)]
        if not chosen or arguments.only not in (None, kind):
            continue
        say(f"\n{table.head()}")
        outcomes = groups[kind.title()] = []
        for case in chosen:
            for dtype in [arguments.dtype] if arguments.dtype else REAL:
                outcomes.append(contest(case, dtype, arguments.rounds))
                say(table.row(outcomes[-1]))

    if measured := limits():
        say(f"\nThe shares are of {', '.join(measured)}.")
    everything = [outcome for outcomes in groups.values() for outcome in outcomes]
    for outcome in everything:
        for name, reason in outcome.failures.items():
            say(f"\n{name} failed {outcome.case} in {outcome.dtype}: `{reason}`")
    if any(name in outcome.failures for outcome in everything for name in OURS):
        sys.exit("cxarray failed a case" + ", so nothing was written" * arguments.write)
    if arguments.write:
        report.write(report.PAGE, "\n".join(lines), groups)


if __name__ == "__main__":
    main()
