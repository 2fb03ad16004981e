"""The checker refuses what Apple's compiler would, and passes what resembles it."""

import sys

import pytest

from metal_sim.checker import check

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="simulates on Linux")

PRELUDE = """\
#pragma METAL fp contract(off)
#include <metal_stdlib>
#define REAL double
#define POINTER(T) T*
template <typename T> struct Box {
  T value;
  T get() const { return value; }
};
// Generated from here on.
"""
OUT = "device float* out [[buffer(0)]]"
RELAXED = "metal::memory_order_relaxed"


def program(*, before="", parameters=OUT, body=""):
    return f"{PRELUDE}{before}\n[[kernel]] void run({parameters}) {{\n{body}\n}}\n"


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("double x = out[0];", "no 'double'"),
        ("REAL x = out[0];", "no 'double'"),
        ("unsigned long long x = 0;", "no 'long long'"),
        ("out[0] = 1ull;", "no 'long long'"),
        ("out[0] = 1.0L;", "no 'long double'"),
        ("goto end; end:;", "no 'goto'"),
        ("throw 1;", "no 'throw'"),
        ("new int;", "no 'new'"),
        ("out[0] = std::abs(1);", "standard library"),
        ("auto f = [](int x) { return x; };", "no lambdas"),
        ("float* p = out;", "needs an address space"),
        ("POINTER(float) p = out;", "needs an address space"),
        ("const auto& x = out[0];", "needs an address space"),
        ("*reinterpret_cast<uint*>(out) = 1;", "needs an address space"),
        ("Box<Box<int>> const* p;", "needs an address space"),
        ("device float** p;", "needs an address space"),
        ("static int calls;", "static variables"),
        ("threadgroup int n = 0;", "cannot have an initialiser"),
        ("int vertex = 0;", "'vertex' is reserved"),
        ("int kernel = 0;", "'kernel' is reserved"),
        ("float half = 0.5f;", "'half' is reserved"),
        ("int device;", "'device' is reserved"),
        ("out[0] = __builtin_sinf(1.0f);", "is reserved"),
        ("[[maybe_unused]] int x;", "attribute 'maybe_unused'"),
        ("thread float* p = out; *p = 1;", "as thread memory"),
        ("out[0] = ((device Box<float>*)out)->get();", "to call 'Box<float>::get'"),
        ("threadgroup Box<int> b; out[0] = b.get();", "as thread memory to call"),
        ("threadgroup float* p = out;", "cannot initialize"),
        ("constant float* p = out;", "cannot initialize"),
        ("auto p = reinterpret_cast<threadgroup int*>(out);", "is not allowed"),
        ("if constexpr (true) {}", "before C++17"),
        ("auto [x] = Box<int>{1};", "before C++17"),
        ("Box<int> b{.value = 1};", "C++20"),
        ("Box<int> b{out[0]};", "narrowed"),
        ("out[0] = metal::exp(1.0f);", "not exact"),
        ("out[0] = sqrt(2.0f);", "undeclared identifier"),
        ("out[0] = metal::min(1, 2u);", "ambiguous"),
        ("out[0] = as_type<ulong>(1.0f);", "same size"),
        ("out[0] = metal::simd_shuffle_down(1l, 1);", "no matching function"),
        ("out[0] = metal::simd_shuffle_down(true, 1);", "no matching function"),
        ("metal::atomic<ulong> wide;", "an int, a uint or a float"),
        ("auto order = metal::memory_order_seq_cst;", "no member named"),
        (
            "metal::atomic_fetch_max_explicit("
            f"(device metal::atomic_float*)out, 1.0f, {RELAXED});",
            "no matching function",
        ),
    ],
)
def test_a_bad_statement_is_refused(body, reason):
    assert reason in check(program(body=body))


@pytest.mark.parametrize(
    ("before", "reason"),
    [
        ("#include <cmath>", "only <metal_stdlib>"),
        ("struct A { virtual void f(); };", "no 'virtual'"),
        ("struct A : Box<int> {};", "no derived classes"),
        ("template <> struct Box<bool> : Box<int> {};", "no derived classes"),
        ("void f(const Box<float>& b) {}", "needs an address space"),
        ("template <typename T> void f(T&& x) {}", "needs an address space"),
        ("void f(float values[4]) {}", "needs an address space"),
        ("constexpr int n = 1;", "constant address space"),
        ("namespace a { const float x[2] = {1, 2}; }", "constant address space"),
        ("struct A { static constexpr int n = 1; };", "constant address space"),
        ("int f() { return 1; } constant int n = f();", "constant initialiser"),
        ("void main() {}", "'main' is reserved"),
        ("void f() { threadgroup int shared[4]; }", "only a kernel can"),
        ("void f(uint i [[thread_position_in_grid]]) {}", "only a kernel's"),
        ("[[kernel]] int f() { return 0; }", "returns void"),
        ("namespace a::b {}", "before C++17"),
        ("static_assert(true);", "before C++17"),
        ("int f(int x) { if (x) return 1; }", "does not return a value"),
        ("int g(int); int f(int n) { return g(n); }", "'g' is called but not defined"),
        (
            "int g(int); int f(int n) { return g(n); } int g(int n) { return f(n); }",
            "is recursive",
        ),
        (
            "template <typename T> kernel void f() {} template kernel void f<int>();",
            "needs a host_name",
        ),
    ],
)
def test_a_bad_declaration_is_refused(before, reason):
    assert reason in check(program(before=before))


@pytest.mark.parametrize(
    ("parameters", "reason"),
    [
        ("float* out [[buffer(0)]]", "needs an address space"),
        ("thread float* out [[buffer(0)]]", "device or constant"),
        ("uint n [[buffer(0)]]", "device or constant"),
        ("device float* out [[buffer(31)]]", "from 0 to 30"),
        (f"{OUT}, device int* again [[buffer(0)]]", "already used by 'out'"),
        ("device float* out", "needs one attribute"),
        ("uint i [[thread_position_in_grids]]", "attribute 'thread_position_in_grids'"),
        ("ulong i [[thread_position_in_grid]]", "a uint or a ushort"),
        ("uint2 i [[thread_index_in_threadgroup]]", "must be a scalar"),
        (
            "uint i [[thread_position_in_grid]], uint2 n [[threads_per_grid]]",
            "as many dimensions",
        ),
    ],
)
def test_a_bad_kernel_parameter_is_refused(parameters, reason):
    assert reason in check(program(parameters=parameters))


@pytest.mark.parametrize("line", ["double wide;", "out[0] = missing;"])
def test_a_refusal_quotes_its_line(line):
    source = program(body=line)
    number = source.splitlines().index(line) + 1
    reason = check(source)
    assert f"program_source:{number}:" in reason
    assert line in reason


@pytest.mark.parametrize(
    "line", ["void f(float* p);", "template <int N> void f() { if constexpr (N) {} }"]
)
def test_a_prelude_is_checked_even_where_no_kernel_uses_it(line):
    assert line in check(f"{line}\n{program()}")


def test_metal_needs_its_header():
    source = f"kernel void run({OUT}) {{ out[0] = metal::sqrt(2.0f); }}"
    assert "undeclared identifier 'metal'" in check(source)


def test_what_only_resembles_a_fault_passes():
    before = """
        // A double, a goto and a float* in a comment.
        #ifndef __METAL_VERSION__
        double host_only(float* p);
        #endif
        static_assert(__METAL_VERSION__ == 310, "not a double");
        enum class Side : uchar { left, right };
        struct Pair {
          float high, low;
          static constant constexpr int width = 2;
          Pair() = default;
          explicit Pair(float x) : high{x}, low(0.0f) {}
          thread Pair& operator+=(Pair other) { high += other.high; return *this; }
          float operator[](int i) const { return i < 1 ? high : low; }
          float operator()() const { return high; }
        };
        constant constexpr float kTable[2] = {1.0, 2.0};
        inline Pair operator*(Pair a, Pair b) { return Pair(a.high * b.high); }
        template <typename T, int N = (1 << 2)>
        T first(const thread Box<T>& box) { return box.get() * N; }
        float load(const device float* p) { return *p; }
        float load(constant float* p) { return *p; }
        float load(const thread float* p) { return *p; }
        float last(const thread float (&values)[2]) { return values[1]; }
    """
    body = """
        const float local = out[0], global = sizeof(float) * 2;
        const float both[] = {local * global, float(local > 0 && global < 1)};
        Pair pair(load(out) * load(kTable) * load(both) * last(both));
        pair += pair.low < 0 ? pair : pair * pair;
        decltype(pair) other = pair;
        static_assert(metal::is_same_v<decltype(other), Pair>, "no address space");
        const Box<float> copy = *reinterpret_cast<device Box<float>*>(out);
        device float& result = out[Pair::width & 1];
        #pragma unroll
        for (int i = 0; i < 2; ++i) result += first(copy) * first(Box<half>{1.0h});
    """
    parameters = "device float* out [[buffer(30)]]"
    assert check(program(before=before, parameters=parameters, body=body)) == ""
