"""Repeat each test on every device, and some on other thresholds or instruction sets.

The devices are `cpu`, `gpu`, and `mixed`, which is "auto" with each kernel placed at
random. On Linux the GPU is simulated, and compiles each new kernel slowly. So without
`--full`, only a fixed sample of the `gpu` and `mixed` cases runs.
"""

import os
import sys
import zlib
from collections import defaultdict

import pytest

import cxarray as cx
import metal_sim

if cx.__file__ is None:
    raise pytest.UsageError(
        "`import cxarray` found the C++ source folder, which Python takes for an empty "
        "namespace package. Install the package first: pip install '.[test]'"
    )

from cxarray import _core

pytest.register_assert_rewrite(
    "comparisons", "derivatives", "on_gpu", "oracle", "special_cases"
)
from oracle import tuned  # noqa: E402

# A cross-compiled extension cannot load the simulator, which is built for the host.
SIMULATED = sys.platform == "linux" and not os.environ.get("CPU_ONLY")
if SIMULATED:
    metal_sim.activate()
    # A command buffer should last about as long as it would on a GPU.
    _core.set_tuning(gpu_batch_work=2**23)
DEVICES = ["cpu", "gpu", "mixed"] if "gpu" in cx.devices() else ["cpu"]

# The tests in these modules choose their own devices, as if marked `own_device`.
OWN_DEVICE_PREFIXES = ("test_gpu_", "test_metal_")
# Without --full, one in so many cases runs on each device other than the CPU.
SAMPLE = 16

# Small enough that arrays of a few hundred elements reach tiles, threads, BLAS, and
# the GPU's later passes and dispatches.
SMALL_PIECES = {
    "tiny_elements": 0,
    "tile_elements": 64,
    "chunk_work": 64,
    "slice_microseconds": 0,
    "kernel_work": 0,
    "blas_work": 8,
    "gpu_batch_work": 20_000,
    "gpu_thread_elements": 2,
}
MACHINERY = {
    "default": {},
    "small": {
        **SMALL_PIECES,
        "flush_nodes": 12,
        "kernel_buffers": 6,
        "kernel_instructions": 24,
    },
    "small pieces": SMALL_PIECES,
}

VECTOR_LAYOUTS = {
    "contiguous": lambda xp, x: x,
    "backwards": lambda xp, x: x[::-1].copy()[::-1],
    "column": lambda xp, x: xp.stack([x, x, x], axis=1)[:, 1],
}


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="run every case on the GPU")
    parser.addoption(
        "--cases", type=int, help="run at most so many cases of each test function"
    )


def pytest_generate_tests(metafunc):
    marked, module = metafunc.definition.get_closest_marker, metafunc.module.__name__
    if marker := marked("devices"):
        devices = [name for name in DEVICES if name in marker.args]
    elif "instruction_set" in metafunc.fixturenames:
        devices = ["cpu"]
    elif marked("own_device") or module.startswith(OWN_DEVICE_PREFIXES):
        return
    else:
        devices = DEVICES
    metafunc.parametrize("device", devices, indirect=True)


def is_left_out(item):
    device = getattr(item, "callspec", None) and item.callspec.params.get("device")
    if device in (None, "cpu") or item.get_closest_marker("unsampled"):
        return False
    return zlib.crc32(item.name.encode()) % SAMPLE != 0


def spare_cases(items, limit):
    """Give all but a fixed sample of `limit` cases of each function."""
    cases = defaultdict(list)
    for item in sorted(items, key=lambda item: zlib.crc32(item.name.encode())):
        cases[item.nodeid.partition("[")[0]].append(item)
    return {item for group in cases.values() for item in group[limit:]}


def pytest_collection_modifyitems(config, items):
    if SIMULATED and not config.getoption("full"):
        config.hook.pytest_deselected(items=list(filter(is_left_out, items)))
        items[:] = [item for item in items if not is_left_out(item)]
    if limit := config.getoption("cases"):
        spare = spare_cases(items, limit)
        config.hook.pytest_deselected(items=list(spare))
        items[:] = [item for item in items if item not in spare]


def unexplained_cpu_kernels():
    """Leave out the fallbacks, which happen only where a test allows them."""
    counters = _core.counters()
    return counters["cpu_kernels"] - counters["fallbacks"]


@pytest.fixture(autouse=True)
def device(request):
    """Give the name of a device, and make it the default meanwhile."""
    name = getattr(request, "param", None)
    before = unexplained_cpu_kernels()
    if name is None:
        with tuned(gpu_work=2**62):
            yield "auto"
    else:
        # The threads that a test starts have only the process's options.
        option = "auto" if name == "mixed" else name
        cx.set_options(device=option, fallback="error")
        seed = zlib.crc32(request.node.name.encode()) + 1
        with tuned(placement_seed=seed if name == "mixed" else 0):
            yield option
        cx.set_options(device="auto", fallback="allow")
    if name == "gpu" and not request.node.get_closest_marker("uses_the_cpu"):
        assert unexplained_cpu_kernels() == before, "a kernel ran on the CPU"
    if SIMULATED:
        metal_sim.check()


@pytest.fixture(params=["default", "small"])
def machinery(request):
    """Run with the default thresholds, then with the tiny path off and all small."""
    with tuned(**MACHINERY[request.param]):
        yield request.param


@pytest.fixture(params=VECTOR_LAYOUTS)
def laid_out(request):
    """Give a function that holds the values of a vector in each way in turn."""
    return VECTOR_LAYOUTS[request.param]


@pytest.fixture(params=_core.instruction_sets())
def instruction_set(request):
    """Run the CPU backend on each instruction set that this machine has."""
    before = _core.instruction_set()
    _core.use_instruction_set(request.param)
    yield request.param
    _core.use_instruction_set(before)
