"""The executor runs correct kernels as a GPU would, and exposes planted faults."""

import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from metal_sim import executor
from metal_sim.executor import KernelFault, Offset, Parameter

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="simulates on Linux")

PRELUDE = """\
#pragma METAL fp contract(off)
#include <metal_stdlib>
using namespace metal;

struct Triple { float a, b, c; };
constant constexpr int kTable[3] = {10, 20, 30};

inline void synchronise() { threadgroup_barrier(mem_flags::mem_threadgroup); }

template <typename T>
T sum_of_group(T value, threadgroup T* partials, uint index, uint count) {
  for (ushort delta = 16; delta > 0; delta /= 2) {
    value += simd_shuffle_down(value, delta);
  }
  if (index % 32 == 0) partials[index / 32] = value;
  synchronise();
  T total = 0;
  for (uint i = 0; i < count; ++i) total += partials[i];
  return total;
}

template <typename T>
[[kernel]] void sum(const device T* in [[buffer(0)]],
                    device atomic<T>* out [[buffer(1)]],
                    uint i [[thread_position_in_grid]],
                    uint index [[thread_index_in_threadgroup]],
                    uint count [[simdgroups_per_threadgroup]]) {
  threadgroup T partials[32];
  const T total = sum_of_group(in[i], partials, index, count);
  if (index == 0) atomic_fetch_add_explicit(out, total, memory_order_relaxed);
}
// Generated from here on.
"""


def kernel(body, element="int", before="", **options):
    source = f"""{PRELUDE}{before}
        kernel void run(const device {element}* in [[buffer(0)]],
                        device {element}* out [[buffer(1)]],
                        uint i [[thread_position_in_grid]]) {{
          {body}
        }}"""
    return executor.compile(source, **options)["run"]


def apply(body, values, element="int", threadgroups=1, **options):
    """Return what a thread for each value writes."""
    out = np.zeros_like(values)
    kernel(body, element, **options).dispatch(
        [values, out], threadgroups=threadgroups, threads=len(values) // threadgroups
    )
    return out


def integers(count):
    return np.arange(count, dtype=np.int32)


def test_parameters_are_described():
    source = """kernel void run(constant Triple& constants [[buffer(0)]],
                                const device uchar* in [[buffer(7)]],
                                uint i [[thread_position_in_grid]],
                                device ulong2* out [[buffer(30)]]) {}"""
    assert executor.compile(PRELUDE + source)["run"].parameters == [
        Parameter("constants", 0, "constant", True, 12, 4),
        Parameter("in", 7, "read", False, 1, 1),
        Parameter("out", 30, "write", False, 16, 16),
    ]


def test_every_thread_knows_its_place():
    source = """kernel void run(device uint* out [[buffer(0)]],
                                uint3 at [[thread_position_in_grid]],
                                uint3 size [[threads_per_grid]],
                                ushort3 local [[thread_position_in_threadgroup]],
                                uint3 group [[threadgroup_position_in_grid]],
                                uint3 width [[threads_per_threadgroup]],
                                uint3 groups [[threadgroups_per_grid]],
                                uint index [[thread_index_in_threadgroup]],
                                uint lane [[thread_index_in_simdgroup]],
                                uint simdgroup [[simdgroup_index_in_threadgroup]],
                                uint lanes [[threads_per_simdgroup]]) {
        const bool agree = all(group * width + uint3(local) == at) &&
                           all(groups * width == size) &&
                           simdgroup * lanes + lane == index;
        out[(at.z * size.y + at.y) * size.x + at.x] += agree ? index + 1 : 0;
    }"""
    out = np.zeros((4, 12, 10), np.uint32)
    run = executor.compile(PRELUDE + source)["run"]
    run.dispatch([out], threadgroups=(2, 3, 2), threads=(5, 4, 2))
    want = np.tile(np.arange(1, 41).reshape(2, 4, 5), (2, 3, 2))
    np.testing.assert_array_equal(out, want)


@pytest.mark.parametrize("threads", [32, 96, 1024])
def test_template_kernels_reduce_through_shuffles_and_a_barrier(threads):
    kernels = executor.compile(f"""{PRELUDE}
        template [[host_name("sum_" "int32")]] [[kernel]] decltype(sum<int>) sum<int>;
        template [[host_name("sum_float32")]] [[kernel]] void sum(
            const device float*, device atomic_float*, uint, uint, uint);""")
    for dtype in ("int32", "float32"):
        values, total = np.arange(5 * threads, dtype=dtype), np.zeros(1, dtype)
        kernels[f"sum_{dtype}"].dispatch(
            [values, total], threadgroups=5, threads=threads
        )
        assert total[0] == values.sum()


def test_only_a_kernel_that_reaches_a_barrier_is_cooperative():
    assert not kernel("out[i] = in[i];").is_cooperative
    assert kernel("synchronise();").is_cooperative


def test_slots_may_share_memory_at_offsets():
    memory = integers(8)
    kernel("out[i] = in[i];").dispatch([Offset(memory, 16), memory], threads=4)
    assert memory.tolist() == [4, 5, 6, 7] * 2


def test_structs_and_tables_are_read_and_written():
    body = """Triple t = ((const device Triple*)in)[i];
              t.b += kTable[i];
              ((device Triple*)out)[i] = t;"""
    values, out = np.ones((3, 3), np.float32), np.zeros((3, 3), np.float32)
    kernel(body, "float").dispatch([values, out], threads=3)
    assert out.tolist() == [[1, 11, 1], [1, 21, 1], [1, 31, 1]]


def test_subnormals_are_flushed_in_the_kernel_alone():
    values = np.array([2.0**-126, 2.0**-130], np.float32)
    out = apply("out[i] = in[i] * (i == 0 ? 0.5f : 1024.0f);", values, "float")
    assert out.tolist() == [0, 0]
    assert (values / np.float32(2)).tolist() == [2.0**-127, 2.0**-131]


def test_only_fma_is_fused_and_literals_are_floats():
    body = """const float a = in[0], square = a * a;
              const float results[] = {a * a - square, fma(a, a, -square),
                                       (a + 1e-9) - a};
              out[i] = results[i];"""
    out = apply(body, np.full(3, 1 + 2.0**-20, np.float32), "float")
    assert out.tolist() == [0, 2.0**-40, 0]


def test_exact_functions_match_numpy():
    x = np.array([-2.5, -0.0, 0.3, 1.5, 65519.0, 3e38, np.inf], np.float32)
    with np.errstate(over="ignore"):
        want = {
            "floor(x)": np.floor(x),
            "ceil(x)": np.ceil(x),
            "trunc(x)": np.trunc(x),
            "rint(x)": np.rint(x),
            "sqrt(fabs(x))": np.sqrt(abs(x)),
            "copysign(2.0f, x)": np.copysign(2, x),
            "ldexp(x, 3)": np.ldexp(x, 3),
            "frexp(x, exponent)": np.frexp(x)[0],
            "float(exponent)": np.frexp(x)[1],
            "float(half(x))": x.astype(np.float16),
            "float(signbit(x))": np.signbit(x),
            "fmin(x, NAN)": x,
            "(float2(x, 1.0f) * 2.0f).x": x * 2,
        }
    body = "const float x = in[i]; int exponent;" + "".join(
        f"out[{row * len(x)} + i] = {call};" for row, call in enumerate(want)
    )
    out = np.zeros((len(want), len(x)), np.float32)
    kernel(body, "float").dispatch([x, out], threads=len(x))
    for got, (call, values) in zip(out, want.items(), strict=True):
        assert got.tobytes() == values.astype(np.float32).tobytes(), call


def test_integer_functions_match_python():
    values = [0, 1, 3 << 40, 2**64 - 1]
    body = """const ulong x = in[i];
              ((device ulong4*)out)[i] =
                  ulong4(clz(x), ctz(x), popcount(x), mulhi(x, x));"""
    out = np.zeros((4, 4), np.uint64)
    kernel(body, "ulong").dispatch([np.array(values, np.uint64), out], threads=4)
    assert out.tolist() == [
        [64 - x.bit_length(), zeros, x.bit_count(), x * x >> 64]
        for x, zeros in zip(values, [64, 0, 40, 0], strict=True)
    ]


@pytest.mark.parametrize(
    ("call", "want"),
    [
        ("simd_shuffle_down(in[i], 3)", [*range(3, 32), 29, 30, 31]),
        ("simd_shuffle_up(in[i], 3)", [0, 1, 2, *range(29)]),
        ("simd_shuffle_xor(in[i], 1)", [lane ^ 1 for lane in range(32)]),
        ("simd_prefix_exclusive_sum(2)", range(0, 64, 2)),
        ("i < 4 ? simd_sum(in[i]) + simd_max(in[i]) : 0", [9] * 4 + [0] * 28),
        ("int(simd_vote::vote_t(simd_ballot(i == 1 || i == 4)))", [18] * 32),
    ],
)
def test_simd_functions_exchange_between_active_lanes(call, want):
    assert apply(f"out[i] = {call};", integers(32)).tolist() == list(want)


REVERSE = "threadgroup int a[64], b[64]; a[i] = in[i]; {} out[i] = a[63 - i]; {}"


def test_barriers_order_threadgroup_memory():
    body = REVERSE.format("synchronise();", "b[i] = 1; synchronise(); a[i] = b[0];")
    np.testing.assert_array_equal(apply(body, integers(64)), integers(64)[::-1])
    within_simdgroup = """threadgroup int a[64]; a[i] = in[i];
                          simdgroup_barrier(mem_flags::mem_threadgroup);
                          out[i] = a[i ^ 1];"""
    np.testing.assert_array_equal(
        apply(within_simdgroup, integers(64)), integers(64) ^ 1
    )


@pytest.mark.parametrize(
    ("between", "after"),
    [
        ("", ""),
        ("threadgroup_barrier(mem_flags::mem_device);", ""),
        ("simdgroup_barrier(mem_flags::mem_threadgroup);", ""),
        ("synchronise();", "a[i] = 0;"),
    ],
)
def test_a_missing_barrier_is_a_fault(between, after):
    with pytest.raises(KernelFault, match="a race"):
        apply(REVERSE.format(between, after), integers(64))


@pytest.mark.parametrize("start", ["", "synchronise();"])
def test_threads_run_out_of_order(start):
    body = f"""{start} out[i] = atomic_fetch_add_explicit(
                   (device atomic_int*)(out + 256), 1, memory_order_relaxed);"""
    out = np.zeros(257, np.int32)
    kernel(body).dispatch([out, out], threadgroups=4, threads=64)
    turns = out[:256].reshape(4, 64)
    np.testing.assert_array_equal(np.sort(turns, axis=None), integers(256))
    assert (np.diff(turns) != 1).any()


@pytest.mark.parametrize("keyword", ["while", "if"])
def test_an_exchange_loses_updates_unless_it_retries(keyword):
    body = f"""device atomic_int* count = (device atomic_int*)out;
               int seen = atomic_load_explicit(count, memory_order_relaxed);
               {keyword} (!atomic_compare_exchange_weak_explicit(
                   count, &seen, seen + 1,
                   memory_order_relaxed, memory_order_relaxed)) {{}}"""
    for groups in (1, 512):
        out = apply(body, integers(64 * groups), threadgroups=groups)
        assert (out[0] == 64 * groups) == (keyword == "while")


def test_each_threadgroup_finds_its_memory_poisoned():
    body = "threadgroup float fresh; out[i] = fresh; fresh = 1.0f;"
    assert np.isnan(apply(body, np.zeros(3, np.float32), "float", threadgroups=3)).all()


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        ("out[i + 1] = 1;", "writes 4 bytes at byte 256 of 'out' in slot 1, outside"),
        ("out[int(i) - 1] = 1;", "writes 4 bytes at byte -4 of 'out'"),
        ("out[0] = in[i + 1];", "reads 4 bytes at byte 256 of 'in'"),
        ("out[1l << 40] = 1;", "outside its 256 bytes"),
        ("((device Triple*)out)[21] = Triple{};", "writes 12 bytes at byte 252"),
        (
            "atomic_fetch_add_explicit((device atomic_int*)out + 64, 1,"
            "                          memory_order_relaxed);",
            "outside its 256 bytes",
        ),
        ("const_cast<device int*>(in)[i] = 1;", "read-only"),
        ("*(device long*)(out + 1) = 1;", "not aligned to 8"),
        ("device int* none = nullptr; *none = 1;", "null or wild pointer"),
        ("threadgroup int a[8], b[64]; (a + 0)[i] = 1;", "variable 0, outside"),
        ("threadgroup int a[4096], b[4097];", "needs 32784 bytes"),
        ("int own[8]; own[i] = 1;", "out of its bounds"),
        ("out[i] = kTable[i];", "out of its bounds"),
        ("out[i] = 1 / in[i];", "by zero"),
        ("out[i] = (INT_MIN + in[0]) % (in[0] - 1);", "by -1"),
        ("if (i == 7) return; synchronise();", "thread 7 .* diverged from the barrier"),
        (
            "if (i < 32) threadgroup_barrier(mem_flags::mem_none);\n"
            "else threadgroup_barrier(mem_flags::mem_none);",
            "diverged from the barrier",
        ),
        ("if (i % 2) simd_sum(1);\nelse simd_sum(2);", "another lane diverged"),
    ],
)
def test_a_fault_is_reported_and_spares_other_memory(body, fault):
    memory = np.zeros((4, 64), np.int32)  # Each binding has a neighbour on both sides.
    with pytest.raises(KernelFault, match=fault):
        kernel(body).dispatch([memory[2], memory[1]], threads=64)
    assert not memory[[0, 2, 3]].any()
    assert apply("synchronise(); out[i] = in[i];", integers(64))[63] == 63


@pytest.mark.parametrize(
    ("slots", "shape", "fault"),
    [
        (1, {}, "nothing bound to 'out'"),
        (2, {"threads": (33, 32)}, "from 1 to 1024"),
        (2, {"threads": 2, "threadgroups": 2**31}, "32 bits"),
    ],
)
def test_a_bad_dispatch_is_a_fault(slots, shape, fault):
    with pytest.raises(KernelFault, match=fault):
        kernel("out[i] = in[i];").dispatch([integers(1)] * slots, **shape)


@pytest.mark.parametrize("number", [1, 2])
def test_kernels_share_a_function_only_if_it_means_the_same(number):
    before = f"""constant int kOwn[] = {{0, {number}}};
                 int leaf(uint i) {{ return kOwn[i]; }}
                 int branch(uint i) {{ return leaf(i); }}
                 struct Row {{ int values[{number}]; }};
                 int second(const device Row* rows) {{ return *(rows + 1)->values; }}"""
    for scale in (1, 10):  # The second kernel borrows from the first.
        call = f"{scale} * (branch(1) + second((const device Row*)in))"
        out = apply(f"out[i] = {call};", integers(4), before=before)
        assert out[0] == 2 * scale * number


def test_a_kernel_that_runs_long_is_optimised_and_still_checked(tmp_path):
    run = kernel("out[i] = in[i] * in[i] - kTable[i % 3];", "float", cache=tmp_path)
    values = np.random.default_rng(0).random(1 << 18, np.float32)
    want = values * values - np.resize(np.float32([10, 20, 30]), len(values))
    deadline = time.monotonic() + 60
    while not any(tmp_path.rglob("*-optimised.so")):
        assert time.monotonic() < deadline
        run.dispatch([values, values.copy()], threadgroups=1024, threads=256)
    run.dispatch([values, values], threadgroups=1024, threads=256)
    np.testing.assert_array_equal(values, want)
    with pytest.raises(KernelFault, match="outside"):
        run.dispatch([values, values], threadgroups=1025, threads=256)


def test_threads_may_fill_one_cache_which_then_serves(tmp_path):
    def run(number):
        body = f"out[i] = min(in[i], {number % 2});"
        return apply(body, integers(1 << 14), threadgroups=64, cache=tmp_path)[-1]

    def written():
        return {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, range(4))) == [0, 1, 0, 1]
    before = written()
    kernel("out[i] = min(in[i], 1);", cache=tmp_path)
    assert written() == before


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_compiles_and_dispatches():
    values = integers(1 << 16)
    apply("out[i] = in[i];", values, threadgroups=256)  # Starts the helper threads.
    child = os.fork()
    if child == 0:
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(60)
            out = apply("out[i] = -in[i];", values, threadgroups=256)
            os._exit(0 if (out == -values).all() else 1)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
