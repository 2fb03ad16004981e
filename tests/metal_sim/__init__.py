"""A simulated Metal GPU, for testing the Metal backend on Linux.

`activate` puts it in Metal's place. It is stricter than Metal: whatever would crash,
hang or give wrong answers on a Mac is a *violation*, which is printed at once. A
process that exits with a violation that `take_violations` has not collected exits with
status 70.
"""

import contextlib
import ctypes
import functools
import json
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from . import build

__all__ = [
    "Counts",
    "Reading",
    "Traffic",
    "activate",
    "check",
    "counts",
    "inject",
    "metered",
    "take_violations",
]

# What contiguous elements can cost when they start in the middle of a line.
COALESCED_SPREAD = 1.5


class Counts(NamedTuple):
    """Totals for this process, the self-test included. Subtract two for a change."""

    dispatches: int  # Encoded, whether or not they have run.
    command_buffers: int  # Committed.
    waits: int
    compiles: int
    live_objects: int
    violations: int

    def __sub__(self, earlier: "Counts") -> "Counts":
        return Counts(*(now - then for now, then in zip(self, earlier, strict=True)))


class Traffic(NamedTuple):
    """The reads, or the writes, of one buffer parameter in one dispatch.

    A request is what the 32 threads of a SIMD-group ask for at one access in the
    source, on one turn. An atomic update is a write.
    """

    kernel: str
    parameter: str
    writes: bool
    requested_bytes: int  # Over all requests. What lanes share in one counts once.
    distinct_bytes: int
    lines: int  # Of 64 bytes, over all requests.
    least_lines: int  # If the bytes of each request lay side by side.

    @property
    def spread(self) -> float:
        return self.lines / self.least_lines


@dataclass
class Reading:
    """What `metered` found. It is filled in when the block ends."""

    counts: Counts
    traffic: list[Traffic] = field(default_factory=list)

    @property
    def uncoalesced(self) -> list[Traffic]:
        return [each for each in self.traffic if each.spread > COALESCED_SPREAD]


def activate() -> None:
    """Give this process and its children the simulated GPU, building it if need be.

    Call it before cxarray first looks for a GPU.
    """
    if sys.platform != "linux":
        raise RuntimeError("The simulated GPU runs only on Linux.")
    os.environ.update(
        CXARRAY_METAL_LIBRARY=str(build.library()),
        METAL_SIM_PYTHON=sys.executable,
        METAL_SIM_ROOT=str(build.ROOT),
        METAL_SIM_CACHE=str(build.cache_folder()),
    )


@functools.cache
def _library() -> ctypes.CDLL:
    if not os.environ.get("CXARRAY_METAL_LIBRARY"):
        raise RuntimeError(
            "There is no simulated GPU. Call metal_sim.activate() first."
        )
    library = ctypes.CDLL(os.environ["CXARRAY_METAL_LIBRARY"])
    library.metal_sim_swap_fault.restype = ctypes.c_bool
    library.metal_sim_take_violation.restype = ctypes.c_char_p
    library.metal_sim_switch_meter.restype = ctypes.c_char_p
    return library


def _swap_fault(name: str, value: int) -> int:
    cell = ctypes.c_int64(value)
    if not _library().metal_sim_swap_fault(name.encode(), ctypes.byref(cell)):
        raise TypeError(f"inject: there is no fault named {name!r}")
    return cell.value


@contextlib.contextmanager
def inject(**faults: bool | int) -> Iterator[None]:
    """Make the simulated GPU of this process misbehave meanwhile.

    For another process, set METAL_SIM_INJECT to a list such as
    ``old_macos,compile_error=2``, in which a bare name means True.

    Faults that matter only when the device is first opened:
        no_device: Neither device function finds one.
        no_default_device: Only MTLCopyAllDevices does.
        failed_self_test: The self-test's kernel gives wrong answers.

    Faults that strike so many times, or always if True, and spare the self-test:
        compile_error: A source is refused.
        failed_command_buffer: One that is added to or committed meanwhile ends in an
            error, and leaves garbage where it wrote.
        failed_allocation: A new MTLBuffer is nil.

    Other kinds of Mac:
        max_buffer_length: In bytes.
        max_threads: In a group, for new pipelines. Otherwise each gets 1024, 832 or
            384, by a hash of its source, and a user's kernel 1024.
        simd_width: What pipelines report.
        old_macos: The selectors of macOS 15 are missing.
        finish_at_commit: Work runs when it is committed, not when it is waited for.
    """
    with contextlib.ExitStack() as undo:
        for name, value in faults.items():
            previous = _swap_fault(name, -1 if value is True else int(value))
            undo.callback(_swap_fault, name, previous)
        yield


def counts() -> Counts:
    """Return what the simulated GPU has seen of this process so far."""
    values = (ctypes.c_int64 * len(Counts._fields))()
    _library().metal_sim_counts(values)
    return Counts(*values)


@contextlib.contextmanager
def metered() -> Iterator[Reading]:
    """Count the device memory that kernels touch meanwhile, which slows them.

    Work runs only when it is waited for, so evaluate the inputs before the block and
    the results inside it.
    """
    reading = Reading(counts())
    _library().metal_sim_switch_meter(True)
    try:
        yield reading
    finally:
        dispatches = _library().metal_sim_switch_meter(False).splitlines()
    reading.counts = counts() - reading.counts
    for kernel, parameters in map(json.loads, dispatches):
        reading.traffic += (Traffic(kernel, *fields) for fields in parameters)


def take_violations() -> list[str]:
    """Return the violations since the last call, which then no longer fail the exit."""
    texts = iter(_library().metal_sim_take_violation, None)
    return [text.decode(errors="replace") for text in texts]


def check() -> None:
    """Raise AssertionError if there have been violations since they were last taken."""
    if violations := take_violations():
        raise AssertionError("\n".join(["The simulated GPU objects:", *violations]))
