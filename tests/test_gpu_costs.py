"""What work costs on the simulated GPU: dispatches, waits, compiles and bytes."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import cxarray as cx
import kernels
import metal_sim
from cxarray import _core
from on_gpu import needs_simulator
from oracle import sample, tuned

pytestmark = needs_simulator

# Queue::kBatchDispatches and Queue::kRunningBatches.
BATCH_DISPATCHES = 64
RUNNING_BATCHES = 3
SUM_OF_FOUR = "float s = 0; for (uint j = 0; j < 4; ++j) s += {}; out[i] = s;"

each_dtype = pytest.mark.parametrize("dtype", ["float32", "complex64", "complex128"])


@pytest.fixture(autouse=True)
def as_on_a_mac():
    with tuned(gpu_batch_work=2**30), cx.options(device="gpu", fallback="error"):
        cx.devices()  # The self-test is not to be counted.
        yield


def measure(compute, dtype, *shapes):
    """Check a function of a namespace and arrays. Give its reading and least bytes."""
    hosts = [sample(shape, dtype, seed) for seed, shape in enumerate(shapes)]
    arrays = [cx.asarray(host) for host in hosts]
    with metal_sim.metered() as reading:
        got = np.asarray(compute(cx, *arrays))
    want = compute(np, *hosts)
    assert np.linalg.norm(got - want) <= 1e-4 * np.linalg.norm(want)
    return reading, sum(x.nbytes for x in [*hosts, got])


def requested(reading):
    return sum(each.requested_bytes for each in reading.traffic)


def worst_spread(reading):
    return max(each.spread for each in reading.traffic)


# The meter


def read_custom(source):
    """Give the reads of `x` by 256 threads, and the reading."""
    body = f"uint i = thread_position_in_grid.x;\n{source}"
    kernel = cx.metal_kernel("probe", ["x"], ["out"], body)
    x = cx.asarray(sample(16 * 256, "float32"))
    with metal_sim.metered() as reading:
        cx.eval(
            kernel(
                inputs=[x],
                output_shapes=[(256,)],
                output_dtypes=[x.dtype],
                grid=256,
                init_value=None,
            )
        )
    (reads,) = (each for each in reading.traffic if not each.writes)
    return reads, reading


@pytest.mark.parametrize(
    ("source", "floats", "distinct", "spread"),
    [
        ("out[i] = x[i];", 256, 256, 1),
        ("out[i] = x[i + 1];", 256, 256, 1.5),
        ("out[i] = x[i ^ 31];", 256, 256, 1),
        ("out[i] = x[7];", 256 // 32, 1, 1),
        ("out[i] = x[2 * i];", 256, 256, 2),
        ("out[i] = x[16 * i];", 256, 256, 16),
        ("out[i] = x[i] + x[255 - i];", 512, 256, 1),
        (SUM_OF_FOUR.format("x[256 * j + i]"), 1024, 1024, 1),
        (SUM_OF_FOUR.format("x[4 * i + j]"), 1024, 1024, 4),
        # A lane that takes a branch is still in step after it.
        ("float s = i == 0 ? x[4000] : 0; out[i] = s + x[i];", 257, 257, 1),
    ],
)
def test_the_meter_flags_strides_and_passes_neighbours(
    source, floats, distinct, spread
):
    reads, reading = read_custom(source)
    assert (reads.requested_bytes, reads.distinct_bytes) == (4 * floats, 4 * distinct)
    assert reads.spread == spread
    assert reading.uncoalesced == ([reads] if spread >= 2 else [])
    assert requested(reading) == 4 * (floats + 256)


def test_the_meter_hears_nothing_outside_its_block():
    cx.eval(cx.asarray(sample(1000, "float32")) * 2)
    with metal_sim.metered() as reading:
        pass
    assert not reading.traffic


def test_the_page_has_what_the_tool_counts():
    root = Path(__file__).resolve().parent.parent
    command = [sys.executable, root / "tools/gpu_costs.py", "shared_sum", "gather"]
    table = subprocess.check_output([*command, "--dtype=complex64"], encoding="utf-8")
    page = (root / "docs/gpu-costs.md").read_text("utf-8")
    assert len(table.splitlines()) == 4
    assert set(table.splitlines()) <= set(page.splitlines())


# Kernels


@each_dtype
@pytest.mark.parametrize(
    ("compute", "shapes"),
    [
        (kernels.multiply_add, [4096] * 3),
        (kernels.shared_sum, [4096] * 2),
        (kernels.phase_screen, [(64, 64)]),
        (lambda xp, a: a.T.copy(), [(64, 96)]),
        (lambda xp, a, b: a + b.T, [(96, 64), (64, 96)]),
        (lambda xp, a, b: a + b.T, [(3, 1024), (1024, 3)]),
        (lambda xp, a, b: a + b.T, [(1024, 3), (3, 1024)]),
        (lambda xp, a, b: a + b.T, [(32, 3, 64), (64, 3, 32)]),
    ],
)
def test_a_map_is_one_dispatch_that_moves_each_byte_once(compute, shapes, dtype):
    reading, least = measure(compute, dtype, *shapes)
    assert reading.counts.dispatches == 1
    assert requested(reading) == least
    assert worst_spread(reading) == 1


def test_only_the_arithmetic_of_doubles_counts_as_emulated():
    # Both are a 1,024th of the benchmark's length and of a Mac's batch.
    with tuned(gpu_batch_work=2**20):
        reading, _ = measure(kernels.multiply_add, "complex128", *[2**12] * 3)
    assert reading.counts.dispatches == 1


@each_dtype
@pytest.mark.parametrize("axis", [0, 1, None])
def test_reductions_are_coalesced_and_read_once(axis, dtype):
    for shape in [(512, 5), (512, 8), (300, 24), (200, 33), (128, 128), (7, 3001)]:
        for compute in (lambda xp, a: a.sum(axis), lambda xp, a: a.T.sum(axis)):
            reading, least = measure(compute, dtype, shape)
            assert reading.counts.dispatches <= 2
            assert requested(reading) < 1.1 * least
            assert not reading.uncoalesced, shape


@each_dtype
@pytest.mark.parametrize(
    ("compute", "shapes"),
    [
        (kernels.matmul, [(128, 32), (32, 128)]),
        (lambda xp, a, b: a.T @ b, [(32, 64), (32, 64)]),
        (lambda xp, a, b: a @ b.T, [(64, 32), (64, 32)]),
        (kernels.matmul, [(6, 16, 16), (6, 16, 16)]),
        (kernels.matmul, [(32, 1024), (1024, 32)]),
        (kernels.matmul, [(256, 128), 128]),
        (kernels.matmul, [(256, 16), 16]),
        (kernels.matmul, [128, (128, 256)]),
        (kernels.matmul, [(300, 3, 3), (300, 3, 3)]),
    ],
)
def test_products_are_coalesced(compute, shapes, dtype):
    reading, _ = measure(compute, dtype, *shapes)
    assert not reading.uncoalesced


@each_dtype
@pytest.mark.parametrize(
    ("compute", "shape", "passes"),
    [
        (kernels.fft, (64, 64), 1),
        (kernels.fft, (4, 1000), 1),
        (kernels.fft, (2, 2048), 1),
        (kernels.fft, 2**15, 2),
        (kernels.fft2, (2048, 16), 2),
        (lambda xp, a: xp.fft.fft(a, axis=0), (512, 16), 1),
        (lambda xp, a: xp.fft.fft(a, axis=0), (2048, 16), 2),
        (lambda xp, a: xp.fft.irfft(xp.fft.rfft(a.real.copy())), (8, 1024), None),
        (kernels.fft, (4, 101), None),
        (kernels.fft, (2, 4099), None),
    ],
)
def test_ffts_are_coalesced(compute, shape, passes, dtype):
    reading, _ = measure(compute, dtype, shape)
    transforms = [each for each in reading.traffic if each.kernel == "fft_pass"]
    assert not set(transforms) & set(reading.uncoalesced)
    assert passes in (None, sum(each.parameter == "roots" for each in transforms))


def test_a_large_square_fft_is_two_passes_over_memory():
    reading, least = measure(kernels.fft2, "complex64", (1024, 1024))
    data = [each for each in reading.traffic if each.parameter in ("source", "target")]
    assert reading.counts.dispatches == 2
    assert sum(each.requested_bytes for each in data) == 2 * least
    assert sum(each.distinct_bytes for each in reading.traffic) < 2.01 * least
    assert worst_spread(reading) < 1.01


@pytest.mark.parametrize(("n", "first", "later"), [(101, 2, 1), (4099, 5, 3)])
def test_a_convolution_transforms_its_filter_once(n, first, later):
    readings = [measure(kernels.fft, "complex64", (2, n))[0] for _ in range(2)]
    assert [reading.counts.dispatches for reading in readings] == [first, later]


# Loops


class Wave:
    """A split-step loop, with a gather and a record of each step."""

    def __init__(self, n=16):
        self.psi = cx.asarray(sample((n, n), "complex64"))
        self.kick = cx.asarray(np.exp(1j * sample((n, n), "float32")))
        self.orders = cx.asarray(np.tile(np.arange(n)[::-1], (400, 1)))
        self.track = cx.zeros(400, cx.float32)
        self.steps = 0

    def advance(self, steps):
        for step in range(self.steps, self.steps + steps):
            turned = self.psi[self.orders[step]] * np.exp(0.01j * step).item()
            self.psi = cx.fft.ifft2(self.kick * cx.fft.fft2(turned))
            self.track[step] = (abs(self.psi) ** 2).sum()
        self.steps += steps


def test_a_steady_loop_waits_only_at_its_bound():
    wave = Wave()
    wave.advance(5)
    cx.eval(wave.track)
    before = metal_sim.counts()
    wave.advance(100)
    cost = metal_sim.counts() - before
    assert cost.compiles == 0
    assert cost.command_buffers == cost.dispatches // BATCH_DISPATCHES
    assert cost.waits == cost.command_buffers - RUNNING_BATCHES > 0
    np.testing.assert_allclose(wave.track[:105], float(wave.track[0]), 1e-3)


def test_a_loop_that_reads_waits_once_for_each_read():
    wave = Wave()

    def run(steps):
        for _ in range(steps):
            wave.advance(1)
            assert float(abs(wave.psi).max()) > 0

    run(3)
    before = metal_sim.counts()
    run(10)
    cost = metal_sim.counts() - before
    assert (cost.compiles, cost.waits) == (0, 10)


def test_a_loop_reuses_buffers_that_queued_work_still_uses():
    host = sample(2**14, "int32")
    x, track = cx.asarray(host), cx.zeros(10, cx.int32)
    cx.eval(track)
    _core.release_pool()
    for step in range(10):
        x, host = (y[::-1].cumsum(dtype="int32") for y in (x, host))
        track[step] = x[0]
    np.testing.assert_array_equal(x, host)
    # A size that it lacks makes the pool take back what the GPU has done with.
    large = cx.asarray(np.ones(2**16))
    small_slab = 2**18
    assert _core.pool_usage()["live_bytes"] > large.nbytes
    assert _core.pool_usage()["cached_bytes"] < small_slab + 4 * host.nbytes
