"""Run many ops on the GPU at once, so that they share a few kernels."""

import contextlib
import sys

import numpy as np
import pytest

import cxarray as cx
from cxarray import _core
from floating_ops import ROWS

HAS_GPU = "gpu" in cx.devices()
needs_gpu = pytest.mark.skipif(not HAS_GPU, reason="there is no GPU")
needs_simulator = pytest.mark.skipif(
    not HAS_GPU or sys.platform != "linux", reason="there is no simulated GPU"
)


@contextlib.contextmanager
def only_gpu():
    """Make the GPU the default device, and check that it does all the work."""
    with cx.options(device="gpu", fallback="error"), cx.profile() as cost:
        yield cost
    assert cost.gpu_kernels > 0
    assert cost.cpu_kernels == 0


def names_for(dtype):
    """List the rows that have a loop for a dtype."""
    return [name for name, row in ROWS.items() if np.dtype(dtype).name in row["types"]]


def read_all(results):
    """Evaluate a dict of arrays together."""
    cx.eval(results)
    return {key: np.array(result) for key, result in results.items()}


def run_rows(jobs):
    """Apply each row of `{name: operands}` on the GPU."""
    results = {}
    # Unary ops are the slow ones, and have the fewest operands to try.
    for is_unary in (True, False):
        group = {name: x for name, x in jobs.items() if (len(x) == 1) == is_unary}
        results |= run_fused(group) if group else {}
    return results


def run_fused(jobs):
    """Pad the operands to one length, since only ops of one length fuse.

    An operand that several rows use takes one buffer.
    """
    distinct = {id(x): x for operands in jobs.values() for x in operands}
    length = max(map(len, distinct.values()))
    with only_gpu():
        arrays = {
            key: cx.asarray(np.pad(x, (0, length - len(x)), constant_values=1))
            for key, x in distinct.items()
        }
        results = read_all(
            {
                name: _core.apply_row(name, *(arrays[id(x)] for x in operands))
                for name, operands in jobs.items()
            }
        )
    return {name: results[name][: len(jobs[name][0])] for name in jobs}


def run_on_cpu(name, operands):
    """Apply a row on the CPU, which other tests hold to NumPy and mpmath."""
    with cx.options(device="cpu"):
        return np.array(_core.apply_row(name, *map(cx.asarray, operands)))


def parts_of(x):
    """View floating numbers as rows of their one or two parts."""
    return np.ascontiguousarray(x).view(np.finfo(x.dtype).dtype).reshape(len(x), -1)


def same_values(got, want):
    """Compare elements by their bits, except that any NaN equals any other."""
    assert got.dtype == want.dtype
    if got.dtype.kind not in "fc":
        return got == want
    a, b = parts_of(got), parts_of(want)
    same = (a == b) & (np.signbit(a) == np.signbit(b))
    return (same | (np.isnan(a) & np.isnan(b))).all(axis=1)


def random_bits(rng, dtype, count):
    """Draw numbers of every exponent, with NaNs and subnormals among them."""
    return np.frombuffer(rng.bytes(count * np.dtype(dtype).itemsize), dtype).copy()
