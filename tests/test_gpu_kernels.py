"""The Metal templates: each form and layout class, and what they cost."""

import numpy as np
import pytest

import cxarray as cx
import metal_sim
from on_gpu import needs_gpu, needs_simulator, only_gpu
from oracle import assert_matches_numpy, needs_memory, sample, tuned

pytestmark = needs_gpu


@pytest.fixture(params=["narrow", "wide"])
def index_width(request):
    with tuned(gpu_index_limit=2**31 if request.param == "narrow" else 0):
        yield


def every_form(xp, x):
    """Use each template, with negative strides, wraps and an index."""
    y = xp.roll(x[::-1], (3, -7), (0, 1)) + xp.arange(x.shape[1], dtype=x.dtype)
    return [y, (y - 1).sum(), (y - 2).sum(0), (y - 3).sum(1), xp.subtract.reduce(-y, 1)]


@pytest.mark.parametrize("split", [False, True], ids=["whole", "split"])
def test_every_form_at_each_index_width(index_width, split):
    small = {"gpu_batch_work": 3000, "gpu_thread_elements": 2} if split else {}
    with tuned(**small), only_gpu():
        assert_matches_numpy(every_form, sample((70, 300), "int32"))


@pytest.mark.parametrize("thread_elements", [2, 64, 4096])
def test_reductions_of_every_awkward_length(thread_elements):
    lengths = [2, 3, 7, 8, 9, 15, 16, 17, 31, 33, 127, 129, 255, 257, 1025, 4095, 4097]

    def program(xp, x):
        return [(x[:, :n].sum(1), x[:, :n].T.copy().sum(0)) for n in lengths]

    with tuned(gpu_thread_elements=thread_elements), only_gpu():
        assert_matches_numpy(program, sample((3, lengths[-1]), "int64"))


@pytest.mark.parametrize("dtype", ["int8", "complex128"])
def test_transposes_pass_through_tiles_of_every_shape(dtype, index_width):
    def program(xp, a, b):
        return a + xp.roll(b[..., ::-1], 2, -2).mT

    shapes = [(32, 32), (33, 70), (2, 700), (700, 3), (17, 9), (3, 2, 19, 40)]
    with tuned(gpu_batch_work=3000), only_gpu():
        for shape in shapes:
            a, b = (np.round(4 * sample(shape, dtype, seed)) for seed in (0, 1))
            b = b.mT.copy()
            assert_matches_numpy(program, a, b)
            (kernel,) = cx.explain(program(cx, cx.asarray(a), cx.asarray(b)))
            assert "map_tiles<cx::msl::Fused>" in kernel.source


@needs_simulator
def test_more_transposes_than_a_tile_holds():
    def program(xp, a, *others):
        a = a + 1
        a += others[0].transpose(0, 2, 1)
        for other in others:
            a += other.T
        return a, a.astype("int8") + others[0].view("int8")[..., ::8].T

    hosts = [sample((12, 12, 12), "int64", seed) for seed in range(15)]
    with metal_sim.inject(max_threads=96), tuned(), only_gpu():
        assert_matches_numpy(program, *hosts)
        assert_matches_numpy(
            lambda xp, a, *others: sum((b.T for b in others), a), *hosts
        )


def test_one_kernel_stores_and_reduces_several_types():
    host = np.round(4 * sample((50, 400), "complex128"))
    with only_gpu() as cost:
        z = cx.asarray(host)
        twice = z + z
        results = twice, twice.sum(1), z.real.max(1), (z.imag > 9).any(1)
        cx.eval(results)
    assert cost.kernels == 1
    wanted = 2 * host, 2 * host.sum(1), host.real.max(1), (host.imag > 9).any(1)
    for got, want in zip(results, wanted, strict=True):
        np.testing.assert_array_equal(got, want)


@pytest.mark.parametrize("dtype", ["int8", "int64", "complex64"])
def test_every_store_depends_on_every_load(dtype):
    """Metal assumes no overlap, yet a result may take the buffer of the other input."""
    hosts = sample(100, dtype), sample(100, dtype)[::-1].copy()
    with only_gpu():
        x, y = (cx.asarray(host) for host in hosts)
        results = -y, x + x, x - y
        (kernel,) = cx.explain(results)
        del x, y
        cx.eval(results)
    assert "digest(load0) | digest(load1))" in kernel.source
    assert kernel.source.count("] + zero, values.") == len(results)
    x, y = hosts
    for got, want in zip(results, (-y, x + x, x - y), strict=True):
        np.testing.assert_array_equal(got, want)


@pytest.mark.parametrize("dtype", ["int16", "float32", "float64", "complex128"])
def test_elements_that_are_not_aligned(dtype):
    size = np.dtype(dtype).itemsize

    def program(xp, values):
        raw = xp.zeros((40, 20 * size + 3), "uint8")
        odd = raw[:, 1 : 1 + 20 * size].view(dtype)
        odd[...] = values
        odd[1:] += odd[:-1]
        return raw, odd + 1, odd.sum(1), raw[1, 2 : 2 + size * 9].view("int16") + 1

    with only_gpu():
        assert_matches_numpy(program, np.round(4 * sample((40, 20), dtype)))


@needs_memory
def test_offsets_past_32_bits():
    with only_gpu():
        x = cx.empty(5 << 30, cx.uint8)  # Untouched pages take no memory.
        x[5 :: 1 << 29] = cx.arange(10, dtype=cx.uint8)
        x[-3:] = 7
        assert (x[5 :: 1 << 29][::-1] + 1).tolist() == list(range(10, 0, -1))
        assert x[-3:].sum() == 21
        assert (cx.arange(2**32 + 2)[-2:] + 1).tolist() == [2**32 + 1, 2**32 + 2]


def test_more_arrays_than_metal_has_slots():
    def program(xp, *arrays):
        return sum(arrays).sum(0), xp.stack(arrays)

    with only_gpu():
        assert_matches_numpy(program, *(sample((5, 9), "int32", i) for i in range(70)))


def test_more_axes_and_scalars_than_the_constants_hold():
    def program(xp, x):
        total = x
        for i in range(1, 12):
            total = total + xp.roll(x, 1, i).transpose(np.roll(np.arange(12), i))
        for i in range(300):
            total = total + i
        return total

    with only_gpu():
        assert_matches_numpy(program, sample((2,) * 12, "int32"))


def test_new_sizes_scalars_and_slices_compile_nothing():
    def step(n):
        x = cx.asarray(sample((n, n + 20), "float32"))
        cx.eval((x[n // 2 :: -1, 2:] * n).sum(1), x[1:].T + 1 / n)

    with only_gpu():
        step(5)
    with only_gpu() as cost:
        for n in (6, 33, 200):
            step(n)
    assert cost.compiles == 0


def test_explain_shows_the_source():
    x = cx.asarray(sample(100, "float32"), device="gpu")
    (kernel,) = cx.explain(cx.exp(x).sum())
    assert kernel.device == "gpu"
    assert kernel.source.startswith("#pragma METAL fp contract(off)")
    assert "reduce_rows<cx::msl::Fused>" in kernel.source


@needs_simulator
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_spherical_wave_is_one_dispatch(dtype):
    host, k = 1 + abs(sample((30, 40), dtype)), 5.0
    r = cx.asarray(host, device="gpu")
    before = metal_sim.counts()
    wave = np.asarray(cx.exp(1j * k * r) / r)
    assert (metal_sim.counts() - before).dispatches == 1
    tolerance = {"float32": 1e-5, "float64": 1e-12}[dtype]
    np.testing.assert_allclose(wave, np.exp(1j * k * host) / host, tolerance)


@needs_simulator
def test_kernels_are_batched_and_only_a_read_waits():
    x = cx.zeros(1000, cx.int32, device="gpu")
    cx.eval(x)
    before = metal_sim.counts()
    for i in range(40):
        x[i::40] += i
    assert (metal_sim.counts() - before).waits == 0
    np.testing.assert_array_equal(x, np.arange(1000) % 40)
    cost = metal_sim.counts() - before
    assert (cost.dispatches, cost.command_buffers, cost.waits) == (40, 1, 1)


@needs_simulator
def test_long_work_is_split_over_command_buffers():
    with tuned(gpu_batch_work=100_000):
        before = metal_sim.counts()
        x = cx.arange(100_000, device="gpu") * 3
        np.testing.assert_array_equal(x, np.arange(100_000) * 3)
        assert (metal_sim.counts() - before).command_buffers >= 5


@needs_simulator
def test_the_passes_of_one_busy_thread_do_not_share_a_command_buffer():
    with tuned(gpu_batch_work=2**23):
        x = cx.asarray(sample(10_000, "int32"), device="gpu")
        before = metal_sim.counts()
        cx.eval(cx.subtract.reduce(x))
        cost = metal_sim.counts() - before
    assert cost.command_buffers == cost.dispatches > 4


@needs_simulator
def test_a_pipeline_with_few_threads_still_reduces():
    with metal_sim.inject(max_threads=96), tuned(), only_gpu():
        assert_matches_numpy(lambda xp, x: x.sum(1), sample((3, 9000), "int64"))
