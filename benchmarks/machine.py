"""What this machine is, how fast it can go, and how much of its memory a call takes."""

import ctypes
import gc
import os
import platform
import re
import subprocess
import sys
import time
import timeit
import tracemalloc
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np

import cxarray as cx
from cxarray import _core

# The bytes of each array that measures the bandwidth: well past any cache.
STREAM_BYTES = 2**28
MATRIX_SIZE = 2048
# A shared machine has slow spells, which a limit's measurement must outlast.
LIMIT_SECONDS = 10


def description(device: str) -> str:
    if sys.platform == "darwin":
        command = ["sysctl", "-n", "machdep.cpu.brand_string"]
        processor = subprocess.check_output(command, text=True).strip()
    else:
        model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        processor = model[1] if model else platform.machine()
    text = f"{processor}, {os.cpu_count()} logical cores, {_core.instruction_set()}"
    return text if device == "cpu" else f"{text}, GPU {_core.gpu_name() or 'absent'}"


def _least_seconds(*calls: Callable[[], object]) -> float:
    deadline = time.perf_counter() + LIMIT_SECONDS
    seconds: list[float] = []
    while time.perf_counter() < deadline:
        for call in calls:
            seconds += timeit.repeat(call, number=1, repeat=4)
    return min(seconds)


@cache
def bandwidth() -> float:
    """Give the bytes per second of `a + b` on all cores, by NumPy or cxarray."""
    threads = os.cpu_count() or 1
    arrays = np.ones((3, STREAM_BYTES // 4), np.float32)
    shares = [np.array_split(array, threads) for array in arrays]
    a, b = map(cx.asarray, arrays[:2])
    with ThreadPoolExecutor(threads) as pool:
        seconds = _least_seconds(
            lambda: list(pool.map(np.add, *shares)), lambda: cx.eval(a + b)
        )
    return arrays.nbytes / seconds


@cache
def fma_peak(dtype: str) -> float:
    """Give the flops of a large real matrix product, which is nearly all FMAs."""
    host = np.ones((2, MATRIX_SIZE, MATRIX_SIZE), dtype)
    a, b = map(cx.asarray, host)
    seconds = _least_seconds(lambda: host[0] @ host[1], lambda: cx.eval(a @ b))
    return 2 * MATRIX_SIZE**3 / seconds


def _resident_peak() -> int:
    found = re.findall(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return int(found[0]) * 1024


def peak_bytes(call: Callable[[], object]) -> int:
    """Give the most memory that a call adds to the process, from empty caches.

    On Linux that is resident memory. Elsewhere it is what Python, NumPy and cxarray's
    pool allocate, since the resident peak cannot be reset.
    """
    gc.collect()
    _core.release_pool()
    if sys.platform == "linux":
        if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
            trim(0)
        Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
        before = _resident_peak()
        call()
        return max(_resident_peak() - before, 0)
    return _allocated_peak(call)


def _allocated_peak(call: Callable[[], object]) -> int:
    _core.reset_peak()
    before = _core.pool_usage()["peak_bytes"]
    tracemalloc.start()
    try:
        call()
        traced = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    return traced + _core.pool_usage()["peak_bytes"] - before
