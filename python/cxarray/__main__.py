"""The command line: `python -m cxarray check`."""

import argparse
import sys

from cxarray._check import check


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m cxarray")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser(
        "check",
        help="test this installation on each device against NumPy",
        description="Run every family of kernels on each device against NumPy, and "
        "print a report to paste into a bug. The exit status is 1 if any fails.",
    )
    parser.parse_args()
    return 0 if check() else 1


if __name__ == "__main__":
    sys.exit(main())
