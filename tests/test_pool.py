"""Freed memory is reused, the amount kept is bounded, and running out is an error."""

import gc
import sys

import numpy as np
import pytest

import cxarray as cx
from cxarray import _core
from interpreter import run_python

pytestmark = pytest.mark.own_device

MIB = 2**20


@pytest.fixture(autouse=True)
def empty_pool():
    gc.collect()
    _core.release_pool()
    yield
    _core.release_pool()


def stored(nbytes, value=1):
    return cx.asarray(np.full(nbytes, value, np.uint8))


def address(x):
    return np.asarray(x).ctypes.data


def usage(name):
    return _core.pool_usage()[name]


@pytest.mark.parametrize("nbytes", [5000, 100_000, 3 * MIB])
def test_the_buffer_freed_last_is_reused_first(nbytes):
    first, second = stored(nbytes), stored(nbytes)
    freed_last = address(second)
    del first, second
    assert address(stored(nbytes)) == freed_last


def test_a_somewhat_smaller_array_reuses_a_buffer_and_a_tiny_one_does_not():
    freed = address(stored(4 * MIB))
    assert address(stored(3 * MIB)) == freed
    assert address(stored(MIB // 4)) != freed


def test_live_arrays_are_aligned_and_never_overlap():
    rng = np.random.default_rng(0)
    live = {}
    for step in range(3000):
        nbytes = int(2 ** rng.uniform(0, 18))
        live[rng.integers(250)] = stored(nbytes, step % 251), step % 251
    for x, value in live.values():
        assert address(x) % 64 == 0
        assert (np.asarray(x) == value).all()


def test_equal_arrays_start_in_different_cache_sets():
    arrays = [stored(2 * MIB) for _ in range(8)]
    assert len({address(x) % 4096 for x in arrays}) == len(arrays)


def test_usage_follows_an_array_from_live_to_cached_to_gone():
    before = usage("live_bytes")
    _core.reset_peak()
    x = stored(8 * MIB)
    assert usage("live_bytes") == before + x.nbytes
    del x
    assert usage("live_bytes") == before
    assert usage("peak_bytes") == before + 8 * MIB
    assert usage("cached_bytes") >= 8 * MIB
    _core.release_pool()
    assert usage("cached_bytes") == 0


def test_memory_of_small_arrays_can_be_given_back():
    arrays = [stored(4000) for _ in range(2000)]
    del arrays
    assert usage("cached_bytes") > 7 * MIB
    _core.release_pool()
    assert usage("cached_bytes") == 0


def test_growing_sizes_evict_what_they_cannot_use():
    sizes = [int(MIB * 1.13**step) for step in range(34)]
    bound = 2 * (max(sizes) + usage("live_bytes")) + 64 * MIB
    assert sum(sizes) > 2 * bound
    for nbytes in sizes:
        stored(nbytes)
        assert usage("cached_bytes") < bound


def test_the_cache_keeps_at_most_an_eighth_of_memory():
    cap = _core.physical_memory() // 8
    # The pages are never touched, so they cost no real memory.
    arrays = [np.asarray(cx.empty(cap // 4 + step, np.uint8)) for step in range(6)]
    del arrays
    assert cap // 4 <= usage("cached_bytes") <= cap


def test_an_impossible_size_raises_and_leaves_other_arrays_valid():
    pending = stored(MIB) + 1
    stored(MIB)
    side = cx.ones(10**6)
    huge = side[:, None] * side
    for _ in range(2):
        with pytest.raises(MemoryError, match=r"Unable to allocate 7\.28 TiB"):
            np.asarray(huge)
    assert usage("cached_bytes") < MIB
    assert int(pending.sum()) == 2 * MIB


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS and /proc")
def test_when_the_system_refuses_the_cache_is_spent_before_raising():
    run_python("""
import resource
import numpy as np, pytest, cxarray as cx

def allocate(mib):
    return np.asarray(cx.full(mib << 20, 7, np.uint8))

cx.set_options(threads=1)
allocate(48)
with open("/proc/self/statm") as statm:
    mapped = int(statm.read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (mapped + (32 << 20),) * 2)

assert allocate(60)[-1] == 7  # Fits only once the cached 48 MiB are gone.
with pytest.raises(MemoryError, match="Unable to allocate 200 MiB"):
    allocate(200)
assert allocate(60)[-1] == 7
""")


def test_arrays_may_outlive_the_interpreter():
    run_python("""
import numpy as np, cxarray as cx

cycle = [cx.ones(10**6) + 1, np.asarray(cx.ones(10**6)), cx.ones(3)]
cycle.append(cycle)
""")
