"""`cx.metal_kernel`: users' Metal bodies as nodes of the graph."""

import contextlib
import warnings

import numpy as np
import pytest

import cxarray as cx
import metal_sim
from comparisons import assert_equal
from cxarray import _core
from interpreter import run_python
from on_gpu import needs_gpu, needs_simulator, only_gpu, random_bits
from oracle import sample, tuned

pytestmark = pytest.mark.own_device

INDEX = "uint i = thread_position_in_grid.x;\n"
DTYPES = [np.dtype(code) for code in "?bhilBHILefdFD"]
INEXACT = ["float32", "float64", "complex64", "complex128"]

AXPY = cx.metal_kernel("axpy", ["a", "x"], ["out"], INDEX + "out[i] = a * x[i] + 1;")


def axpy(a, x, **changes):
    arguments = {
        "inputs": [a, x],
        "output_shapes": [x.shape],
        "output_dtypes": [x.dtype],
        "grid": x.size,
    }
    (out,) = AXPY(**(arguments | changes))
    return out


def launch(source, inputs, outputs, grid, header="", **keywords):
    """Run a body on `{name: array}`, to make `{name: (shape, dtype)}`."""
    kernel = cx.metal_kernel("test", list(inputs), list(outputs), source, header=header)
    shapes, dtypes = zip(*outputs.values(), strict=True)
    return kernel(
        inputs=list(inputs.values()),
        output_shapes=shapes,
        output_dtypes=dtypes,
        grid=grid,
        **keywords,
    )


def floats(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


# The graph


@needs_gpu
def test_a_launch_is_one_lazy_kernel_with_no_copy():
    x = cx.asarray(floats(1000))
    with cx.profile() as recorded:
        out = axpy(2.0, x)
    (kernel,) = cx.explain(out)
    with cx.profile() as cost:
        cx.eval(out)
    assert recorded.kernels == 0
    assert (cost.kernels, cost.gpu_kernels, cost.bytes_copied) == (1, 1, 0)
    assert kernel.device == "gpu"
    assert "out[i] = a * x[i] + 1;" in kernel.source
    assert out.device == "auto"
    assert_equal(out, 2 * floats(1000) + 1)


@needs_gpu
@pytest.mark.parametrize("device_name", ["auto", "gpu"])
@pytest.mark.parametrize(
    "view",
    [
        lambda x: x.T,
        lambda x: x[::-2, 3:],
        lambda x: x[2],
        lambda x: x[2, 3:4],
        lambda x: x + 1,
        lambda x: np.broadcast_to(x[0], (4, 30)),
    ],
)
def test_inputs_arrive_dense_in_c_order(view, device_name):
    host = floats(20, 30)
    out = axpy(3.0, cx.asarray(view(cx.asarray(host, device=device_name))))
    assert_equal(out, 3 * view(host) + 1)


@needs_gpu
def test_a_launch_sees_its_inputs_as_they_were():
    host = floats(600)
    ours, shared = cx.asarray(host), cx.asarray(host, copy=False)
    outs = [axpy(1.0, x) for x in (ours, shared, host)]
    ours[:300] = 0
    host[:] = 0
    for out in outs:
        assert_equal(out, floats(600) + 1)


@needs_gpu
def test_launches_chain_with_other_operations():
    x = cx.asarray(floats(10), device="gpu")
    with only_gpu():
        out = axpy(x.max(), axpy(2.0, x))
        out[0] = -1
        assert out.device == "gpu"
        assert out.tolist() == [-1, *(9 * (2 * floats(10) + 1) + 1)[1:]]


@needs_gpu
def test_a_loop_of_launches_flushes_itself(machinery):
    x = cx.asarray(floats(5))
    with cx.profile() as cost:
        for _ in range(1200):
            x = axpy(1.0, x)
    assert cost.gpu_kernels > 0
    assert_equal(x, floats(5) + 1200)


@needs_gpu
def test_new_scalars_and_grids_neither_compile_nor_plan():
    x = cx.asarray(floats(300))
    cx.eval(axpy(0.5, x))
    plans = _core.counters()["plans"]
    with cx.profile() as cost:
        for n in range(1, 5):
            want = np.where(np.arange(300) < 50 * n, n * floats(300) + 1, n)
            got = axpy(float(n), x, grid=50 * n, threadgroup=7 * n, init_value=n)
            assert_equal(got, want)
        assert _core.counters()["plans"] == plans
        cx.eval(axpy(1.0, floats(4, 5)))
    assert cost.compiles == 0


@needs_gpu
def test_outputs_are_separate_arrays_with_their_shapes_at_hand():
    source = """
        for (int axis = 0; axis < x_ndim; ++axis) shape[axis] = x_shape[axis];
        *size = short(x_size + none_size + empty_size);
        flags[flags_shape[0] - 1] = false;
    """
    outputs = {
        "flags": (3, bool),
        "empty": ((2, 0), "f4"),
        "shape": (4, "i8"),
        "size": ((), "i2"),
    }
    inputs = {"x": cx.ones((2, 3, 4)), "none": cx.ones((0, 2))}
    flags, empty, shape, size = launch(source, inputs, outputs, 1, init_value=7)
    assert not _core.shares_storage(flags, shape)
    assert_equal(flags, np.array([True, True, False]))
    assert_equal(empty, np.empty((2, 0), "f4"))
    assert_equal(shape, np.array([2, 3, 4, 7]))
    assert_equal(size, np.array(24, "i2"))


@needs_gpu
def test_unwritten_elements_are_zero_even_with_no_threads():
    x = cx.asarray(floats(5000))
    with tuned(gpu_batch_work=2048):
        for grid in (0, (3, 0), 1):
            cx.eval(x + 5)  # It leaves a used buffer in the pool.
            assert np.array(axpy(1.0, x, grid=grid)).sum() == np.prod(grid)
    assert np.array(axpy(1.0, x, grid=0, init_value=None)).shape == x.shape
    assert_equal(axpy(1.0, x, init_value=None), floats(5000) + 1)
    assert_equal(axpy(1.0, floats(0, 3)), floats(0, 3))


# Threads


@needs_gpu
@pytest.mark.parametrize("batch_work", [2**23, 64 * 50])
@pytest.mark.parametrize(
    ("grid", "group"),
    [((7, 5, 9), (3, 2, 4)), ((8, 4, 2), (2, 2, 1)), ((3, 2, 1), (32, 32, 1))],
)
def test_each_thread_of_the_grid_runs_once(grid, group, batch_work):
    source = """
        uint3 p = thread_position_in_grid;
        uint3 facts[6] = {threads_per_grid, threadgroup_position_in_grid,
                          thread_position_in_threadgroup, threads_per_threadgroup,
                          dispatch_threads_per_threadgroup, threadgroups_per_grid};
        device uint* row = out + ((p.x * out_shape[1] + p.y) * out_shape[2] + p.z) * 18;
        for (int k = 0; k < 18; ++k) cx::atomic_add(row + k, facts[k / 3][k % 3]);
    """
    with tuned(gpu_batch_work=batch_work):
        outputs = {"out": ((*grid, 6, 3), "u4")}
        (got,) = launch(source, {}, outputs, grid, threadgroup=group)
        cx.eval(got)
    outer, inner = np.divmod(np.moveaxis(np.indices(grid), 0, -1), group)
    actual = np.minimum(group, grid - outer * group)
    facts = (grid, outer, inner, actual, group, -(np.negative(grid) // group))
    assert_equal(got, np.stack(np.broadcast_arrays(*facts), axis=-2).astype("u4"))


@needs_gpu
@pytest.mark.parametrize("dtype", ["int64", "complex128"])
def test_threadgroup_memory_and_barriers_work_in_a_partial_group(dtype):
    source = """
        threadgroup T tile[N];
        uint lane = thread_index_in_threadgroup;
        tile[lane] = x[thread_position_in_grid.x];
        threadgroup_barrier(mem_flags::mem_threadgroup);
        T total = 0;
        for (uint k = 0; k < threads_per_threadgroup.x; ++k) total += tile[k];
        T next = cx::shuffle_down(total + int(lane), 1);
        int count = simd_sum(1);
        if (lane == 0) out[threadgroup_position_in_grid.x] = NEGATE ? -next : next;
        if (lane == 0) out[threadgroup_position_in_grid.x] += count;
    """
    x = (np.arange(150) * (2**33 if dtype == "int64" else 1 + 2j)).astype(dtype)
    template = [("T", dtype), ("N", 64), ("NEGATE", True)]
    (got,) = launch(
        source, {"x": x}, {"out": (3, dtype)}, 150, threadgroup=64, template=template
    )
    assert_equal(got, [32, 32, 22] - (np.add.reduceat(x, [0, 64, 128]) + 1))


@needs_gpu
def test_atomics_lose_no_update():
    source = """
        cx::atomic_add(narrow + i % 3, 1);
        cx::atomic_add(wide, long(i) << 28);
        cx::atomic_add(z + i % 2, cx::complex64(1, -2));
        cx::atomic_add(halves, 0.5f);
        cx::atomic_max(single, i);
        cx::atomic_min(single + 1, -float(i));
        cx::atomic_add(single + 2, 1);
        cx::atomic_or(bits, 1 << i % 9);
        cx::atomic_xor(bits + 1, i + 1);
        if (i == 0) {
          cx::atomic_store(bits + 2, 7);
          cx::atomic_multiply(bits + 2, 3);
          cx::atomic_and(bits + 2, cx::atomic_load(bits + 2) - 1);
        }
    """
    want = {
        "narrow": np.array([200, 200, 200, 0], "u1"),
        "wide": np.array([sum(range(600)) << 28]),
        "z": np.full(2, 300 - 600j, "c8"),
        "halves": np.array([300], "f2"),
        "single": np.array([599, -599, 600], "f4"),
        "bits": np.array([511, 600, 20], "i2"),
    }
    outputs = {name: (x.shape, x.dtype) for name, x in want.items()}
    got = launch(INDEX + source, {}, outputs, 600, threadgroup=32)
    for result, expected in zip(got, want.values(), strict=True):
        assert_equal(result, expected)


# Numbers


@needs_gpu
def test_every_dtype_moves_with_all_its_bits_and_converts():
    rng = np.random.default_rng(0)
    inputs, outputs, lines = {}, {}, [INDEX]
    for k, dtype in enumerate(DTYPES):
        x = random_bits(rng, dtype, 9) if dtype.kind != "b" else np.arange(9) % 2 == 1
        inputs |= {f"x{k}": x, f"s{k}": dtype.type(3)}
        outputs[f"y{k}"] = (12, dtype)
        lines.append(
            f"y{k}[i] = x{k}[i];"
            f"if (i == 0) y{k}[9] = cx::cast<T{k}>(cx::cast<cx::float64>(s3) / 2);"
            f"if (i == 0) y{k}[10] = cx::cast<T{k}>(cx::abs(s{k}));"
        )
    template = {f"T{k}": dtype for k, dtype in enumerate(DTYPES)}
    results = launch("\n".join(lines), inputs, outputs, 9, template=template)
    for k, (dtype, got) in enumerate(zip(DTYPES, results, strict=True)):
        assert np.array(got)[:9].tobytes() == inputs[f"x{k}"].tobytes(), dtype
        assert_equal(np.array(got)[9:], np.array([1.5, 3, 0]).astype(dtype))


@needs_gpu
@pytest.mark.parametrize("dtype", INEXACT)
def test_the_maths_matches_numpy(dtype):
    unary = "sqrt exp expm1 log log1p sin cos tan arcsin arccos arctan sinh cosh tanh"
    unary += " rint abs conj isnan isinf isfinite"
    binary = "power minimum maximum"
    if dtype.startswith("complex"):
        unary += " angle"
    else:
        unary += " floor ceil"
        binary += " arctan2 hypot"
    formulas = [f"cx::{name}(a)" for name in unary.split()]
    formulas += [f"cx::{name}(a, b)" for name in binary.split()]
    formulas += [
        f"a {op} b" for op in ["+", "-", "*", "/", "==", "!=", "<", "<=", ">", ">="]
    ]
    formulas += ["-a", "2 * a - 1", "1 / b", "a * 0.5", "cx::power(a, 3)"]
    source = INDEX + "T a = x[i];\nT b = y[i];\n"
    source += "".join(f"out[{k} * 8 + i] = {f};\n" for k, f in enumerate(formulas))
    source += "a *= b; a -= 1; a /= b; last[i] += a;"

    rng = np.random.default_rng(1)
    real, imag = rng.uniform(0.1, 0.9, (2, 2, 8))
    a, b = (real + 1j * imag if dtype.startswith("complex") else real).astype(dtype)
    outputs = {"out": ((len(formulas), 8), dtype), "last": (8, dtype)}
    out, last = launch(source, {"x": a, "y": b}, outputs, 8, template={"T": dtype})
    bound = 1e-13 if np.finfo(dtype).bits == 64 else 2e-6
    for formula, got in zip(formulas, np.array(out), strict=True):
        want = eval(formula.replace("cx::", "np."), {"np": np, "a": a, "b": b})
        np.testing.assert_allclose(got, want, rtol=bound, atol=bound, err_msg=formula)
    np.testing.assert_allclose(np.array(last), (a * b - 1) / b, rtol=bound)


@needs_gpu
def test_a_python_float_is_as_wide_as_the_arrays():
    x = sample(20) * 1e200
    np.testing.assert_allclose(np.array(axpy(0.1, x)), 0.1 * x + 1, rtol=1e-13)
    wide = np.array(axpy(0.1j, floats(20), output_dtypes=[complex]))
    np.testing.assert_allclose(wide, 0.1j * np.arange(20) + 1, rtol=1e-13)
    with pytest.raises(RuntimeError, match="Line 2 of source"):
        axpy(np.float64(0.1), floats(20))  # Nothing narrows without a cast.


@needs_gpu
def test_a_narrow_dtype_computes_in_float32_and_rounds_once():
    x = cx.asarray(floats(300)).astype(cx.bfloat16)
    want = np.float32(0.1) * np.array(x).astype("f4") + 1
    assert_equal(axpy(0.1, x), want.astype(cx.bfloat16))


@needs_gpu
def test_a_header_can_hold_templates_over_our_types():
    header = """
        template <typename T>
        T larger(T a, T b) { return cx::abs(a) > cx::abs(b) ? a : b; }
    """
    source = """
        threadgroup cx::complex64 shared;
        shared = {1, 2};
        shared *= cx::complex64(0, 1);
        cx::complex128 total = {};
        total += larger<cx::complex128>(shared, cx::float64{1});
        out[0] = total;
        out[1] = cx::complex128(cx::float64(1) / 10, z[0].imag);
        out[2] = cx::cast<cx::complex64>(z[0]);
        out[2].real = (1l << 53) - 1;
    """
    z = np.array([1 + 0.1j])
    (got,) = launch(source, {"z": z}, {"out": (3, complex)}, 1, header=header)
    assert got[0] == -2 + 1j
    assert abs(complex(got[1]) - (0.1 + 0.1j)) < 1e-15
    assert got[2] == complex(2**53 - 1, np.float32(0.1))


# Errors


@needs_gpu
@pytest.mark.parametrize(
    ("header", "source", "place", "line"),
    [
        ("", "\nout[0] = 1;\n  out[1] = oops;\n", "Line 3 of source", "out[1] = oops;"),
        ("// a\r\nint f() { return g; }", "", "Line 2 of header", "int f() { return g"),
        ("", "if (true) {", "At the brace that opens source", "{"),
        (
            "#define TWO 2\n",
            "out[0] = TWO;\ndouble x;",
            "Line 2 of source",
            "double x;",
        ),
        (
            "",
            "\ncx::atomic_max((device long*)out, 1);",
            "Line 2 of source",
            "atomic_max",
        ),
    ],
)
def test_a_compile_error_quotes_the_line_and_spoils_nothing(
    header, source, place, line
):
    with warnings.catch_warnings(), cx.profile() as cost:
        warnings.simplefilter("error")
        with pytest.raises(RuntimeError, match="'test': the kernel did not") as caught:
            launch(source, {}, {"out": (2, "f4")}, 1, header=header)
    assert line in str(caught.value).partition(place)[2].split("\n")[1]
    assert cost.fallbacks == 0
    assert_equal(axpy(1.0, floats(3)), floats(3) + 1)


@needs_gpu
def test_the_cpu_is_refused():
    x = cx.asarray(floats(3))
    with pytest.raises(ValueError, match=r"'cpu'.*to_device"):
        axpy(1.0, x.to_device("cpu"))
    with cx.errstate(all="raise"), pytest.raises(RuntimeError, match="errstate"):
        axpy(1.0, x)
    with cx.options(device="cpu"):
        with pytest.raises(ValueError, match="'cpu'"):
            axpy(1.0, x)
        assert_equal(axpy(1.0, x.to_device("gpu")), floats(3) + 1)


@needs_gpu
@needs_simulator
def test_a_refused_buffer_raises_and_blocks_no_later_work():
    x = cx.asarray(floats(3))
    cx.eval(axpy(1.0, x))
    with metal_sim.inject(max_buffer_length=2**20), pytest.raises(MemoryError):
        axpy(1.0, x, output_shapes=[2**19])

    # No block of this size is in the pool, with a mapping from earlier.
    out = axpy(1.0, x, output_shapes=[11_111_111], init_value=None)
    target = cx.zeros(1000, "f4")
    with metal_sim.inject(failed_allocation=True), cx.profile() as cost:
        target[:3] = out[:3]
        for failed in (target, out):
            with pytest.raises(MemoryError, match=r"(?s)metal_kernel.*recorded at"):
                cx.eval(failed)
    assert cost.fallbacks == 0
    target[...] = 1
    target[:3] = axpy(1.0, x)
    assert target.sum() == 1003


SCRIPT = """
import os, signal, warnings
import cxarray as cx, pytest
kernel = cx.metal_kernel("one", [], ["out"], "out[0] = 1;")
def call():
    return kernel(inputs=[], output_shapes=[1], output_dtypes=[int], grid=1)[0]
"""


@needs_simulator
def test_without_a_gpu_only_the_call_raises():
    run_python(
        SCRIPT, "with pytest.raises(RuntimeError, match='needs the GPU'): call()"
    )


@needs_gpu
def test_a_forked_child_raises_and_does_not_fall_back():
    child = """
pending = call()
warnings.simplefilter("ignore", DeprecationWarning)
if os.fork() == 0:
    signal.alarm(30)
    for attempt in (call, (pending + 1).tolist):
        with pytest.raises(RuntimeError, match="metal_kernel.*fork"):
            attempt()
    os._exit(0)
assert os.wait()[1] == 0 and pending.tolist() == [1]
"""
    run_python(SCRIPT, child, gpu=True)


@pytest.mark.parametrize(
    ("changes", "error", "words"),
    [
        ({"name": "my kernel"}, ValueError, "identifier"),
        ({"source": None}, TypeError, "must be a str"),
        ({"header": "\0"}, ValueError, "null"),
        ({"input_names": "xy"}, TypeError, "list or tuple"),
        ({"input_names": ["out"]}, ValueError, "two meanings"),
        ({"input_names": ["out_shape"]}, ValueError, "two meanings"),
        ({"input_names": ["device"]}, ValueError, "reserved"),
        ({"input_names": ["cx_words"]}, ValueError, "reserved"),
        ({"input_names": [f"x{i}" for i in range(30)]}, ValueError, "slots for 29"),
        ({"output_names": []}, ValueError, "at least one"),
    ],
)
def test_a_bad_definition_raises(changes, error, words):
    good = {"name": "k", "input_names": ["x"], "output_names": ["out"], "source": ""}
    with pytest.raises(error, match=words):
        cx.metal_kernel(**(good | changes))


@needs_gpu
@pytest.mark.parametrize(
    ("changes", "error", "words"),
    [
        ({"inputs": [1.0]}, ValueError, "an item for each"),
        ({"inputs": np.ones(2)}, TypeError, "list or tuple"),
        ({"output_shapes": (2, 3)}, ValueError, "an item for each"),
        ({"output_shapes": [-1]}, ValueError, "negative"),
        ({"output_shapes": [2**50]}, MemoryError, "no buffer"),
        ({"output_dtypes": [object]}, TypeError, "object"),
        ({"grid": -1}, ValueError, "grid must"),
        ({"grid": 2**32}, ValueError, "grid must"),
        ({"grid": (1, 1, 1, 1)}, ValueError, "grid must"),
        ({"grid": 1.5}, TypeError, "integer"),
        ({"threadgroup": 0}, ValueError, "threadgroup must"),
        ({"threadgroup": (64, 32)}, ValueError, "2048 threads"),
        ({"template": {"x": 1}}, ValueError, "two meanings"),
        ({"template": {"A": 0.5}}, TypeError, "as inputs"),
        ({"template": ["T"]}, TypeError, "pairs"),
        ({"init_value": 1j}, TypeError, "cannot hold"),
        ({"init_value": "1"}, TypeError, "a number"),
    ],
)
def test_a_bad_call_raises_at_once(changes, error, words):
    with pytest.raises(error, match=words):
        axpy(1.0, floats(3), **changes)


@needs_gpu
def test_the_most_inputs_fit_unless_their_shapes_do_not():
    names = [f"x{i}" for i in range(29)]
    source = f"*out = {' + '.join(f'*{name}' for name in names)};"
    for ndim, outcome in [
        (1, contextlib.nullcontext()),
        (32, pytest.raises(ValueError, match="fewer axes")),
    ]:
        inputs = dict.fromkeys(names, cx.ones((1,) * ndim, int))
        with outcome:
            assert launch(source, inputs, {"out": ((), int)}, 1)[0] == 29
