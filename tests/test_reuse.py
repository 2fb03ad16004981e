"""Buffers are overwritten in place when nothing would notice, and only then."""

import numpy as np
import pytest

import cxarray as cx
from oracle import assert_matches_numpy, sample

N = 100_000


def test_a_rebound_name_gives_its_buffer_to_the_result(device):
    host = sample(N, "complex128")
    z = cx.asarray(host)
    with cx.profile() as cost:
        for _ in range(5):
            z = z + z.conj()
            z -= 1j
            cx.eval(z)
            host = host + host.conj() - 1j
    assert cost.bytes_allocated == 0
    np.testing.assert_array_equal(np.array(z), host)


@pytest.mark.parametrize("pending", [False, True])
@pytest.mark.parametrize(
    "view", ["z.real", "z.imag", "z.view('float64')", "z.view('uint8')", "z[::-1]"]
)
def test_a_buffer_is_not_reused_while_a_view_of_it_is_alive(device, view, pending):
    def program(xp, source):
        z = source + 1
        if not pending:
            cx.eval(z)
        kept = eval(view, {"z": z})
        z = z + z
        cx.eval(z)
        return kept, z

    assert_matches_numpy(program, sample(N, "complex128"))


def test_a_buffer_is_not_reused_while_numpy_or_a_pending_result_needs_it(device):
    host = sample(N)
    lent, read = cx.asarray(host), cx.asarray(host)
    loan, later = np.asarray(lent), read[::2] - 1
    lent, read = lent * 2, read * 2
    cx.eval(lent, read)
    np.testing.assert_array_equal(loan, host)
    np.testing.assert_array_equal(np.array(later), host[::2] - 1)


def test_outputs_may_take_each_others_inputs(device, machinery):
    def program(xp, a, b):
        for _ in range(3):
            a, b = b.copy() + a, a - b
            cx.eval(a, b)
        return a, b

    assert_matches_numpy(program, sample(4096), sample(4096, seed=1))


@pytest.mark.parametrize("tiny", [True, False])
def test_a_thousand_element_writes_copy_no_array(device, tiny):
    a = cx.zeros(1_000_000, dtype=cx.float32)
    ones = cx.ones(1000, dtype=cx.float32)
    cx.eval(a, ones)
    with cx.profile() as cost:
        for i in range(1, 1001):
            a[i] = a[i - 1] + (1 if tiny else ones.max())
        assert float(a[1000]) == 1000
    assert cost.bytes_copied < a.nbytes / 100 and cost.bytes_allocated < a.nbytes / 100
    assert cost.compiles <= 3


def test_pending_readers_run_before_a_write_in_place_of_a_copy(device):
    host = sample((200, 1000))
    a = cx.asarray(host)
    with cx.profile() as cost:
        doubled = []
        for i in range(20):
            doubled.append(2 * a[i])
            a[i] = a[i + 1] + 1
        cx.eval(a, doubled)
    assert cost.bytes_allocated == 20 * a[0].nbytes
    np.testing.assert_array_equal(np.array(cx.stack(doubled)), 2 * host[:20])
    np.testing.assert_array_equal(np.array(a[:20]), host[1:21] + 1)


@pytest.mark.parametrize(
    "statement",
    [
        "z[1:-1] *= 2",
        "z[::2] += z[1::2]",
        "z[1::2, 1::2] = z[::2, 1::2] + z[1::2, ::2]",
        "z.real[...] = z.imag",
        "z[:50] = z[50:]",
        "z[:, :500] = z[::-1, 500:]",
        "z[4:, 4:] -= z[4:, 3:4] + z[3, 4:]",
    ],
)
def test_a_write_that_reads_nothing_it_changes_allocates_nothing(device, statement):
    host = sample((100, 1000), "complex128")
    z = cx.asarray(host)
    with cx.profile() as cost:
        exec(statement, {"z": z})
        cx.eval(z)
    assert (cost.kernels, cost.bytes_allocated) == (1, 0)
    exec(statement, {"z": host})
    np.testing.assert_array_equal(np.array(z), host)


def test_overlap_is_checked_again_when_a_plan_is_reused(device):
    def program(xp, a):
        for start in (5000, 3000, 999, 1, 0, 1001):
            a[1000:2000] = a[start : start + 1000] * 2
            cx.eval(a)
        return a

    assert_matches_numpy(program, sample(10_000))


def test_two_arrays_on_the_same_memory_overlap_as_views_do(device, machinery):
    memory = sample(5000)
    want = memory.copy()
    first, second = (cx.asarray(memory, copy=False) for _ in range(2))
    first[1:] += second[:-1]
    want[1:] += want[:-1]
    np.testing.assert_array_equal(memory, want)


def test_a_step_takes_the_buffer_of_the_step_before(device):
    x = cx.asarray(np.ones(5000, np.int32), device=device)
    with cx.profile() as cost:
        cx.eval(doubled := cx.cumsum(x, dtype=np.int32) * 2)
    assert cost.bytes_allocated < 2 * x.nbytes
    assert doubled.tolist() == list(range(2, 10_001, 2))


def test_a_copy_costs_nothing_until_one_side_is_written(device):
    host = sample(N)
    a = cx.asarray(host)
    with cx.profile() as cost:
        b = a.copy()
        cx.eval(b)
        assert cost.bytes_allocated == 0
        for i in range(100):
            b[i] = 0
        cx.eval(b)
    assert a.nbytes <= cost.bytes_allocated < 2 * a.nbytes
    np.testing.assert_array_equal(np.array(a), host)
    assert not b[:100].any()
