"""Matrix products agree with NumPy for every dtype, shape and layout.

Most operands hold small integers, so that every order of summation is exact.
"""

import itertools
import sys
from pathlib import Path

import numpy as np
import pytest

import cxarray as cx
from interpreter import run_python
from matmul_cases import (
    BLAS_DTYPES,
    cost_of,
    default_thresholds,
    integers,
    product,
)
from oracle import DTYPES, assert_matches_numpy, on_cpu, sample, tuned

pytestmark = pytest.mark.usefixtures("machinery")


SHAPES = [
    ((1,), (1,)),
    ((5000,), (5000,)),
    ((90,), (90, 70)),
    ((70, 90), (90,)),
    ((1, 90), (90, 70)),
    ((70, 90), (90, 1)),
    ((70, 1), (1, 90)),
    ((2, 2), (2, 2)),
    ((600, 3), (3, 50)),
    ((3, 4001), (4001, 2)),
    ((67, 131), (131, 45)),
    ((200, 3, 3), (200, 3, 3)),
    ((5, 17, 33), (5, 33, 19)),
    ((5, 17, 33), (33, 19)),
    ((17, 33), (5, 33, 19)),
    ((5, 70, 90), (90,)),
    ((90,), (5, 90, 70)),
    ((5, 1, 5000), (5, 5000, 1)),
    ((2, 1, 3, 17, 33), (4, 1, 33, 19)),
    ((1, 1, 17, 33), (1, 33, 19)),
]

# Each takes a square matrix of even size, and gives one of half that size.
LAYOUTS = {
    "dense": lambda xp, x, n: x[:n, :n].copy(),
    "fortran": lambda xp, x, n: x[:n, :n].copy().T,
    "block": lambda xp, x, n: x[1 : n + 1, 3 : n + 3],
    "transposed block": lambda xp, x, n: x[1 : n + 1, 3 : n + 3].T,
    "alternate rows": lambda xp, x, n: x[::2, :n],
    "alternate both": lambda xp, x, n: x[::2, 1::2],
    "reversed rows": lambda xp, x, n: x[:n, :n][::-1],
    "reversed both": lambda xp, x, n: x[:n, :n][::-1, ::-1].T,
    "repeated row": lambda xp, x, n: xp.broadcast_to(x[0, :n], (n, n)),
    "repeated column": lambda xp, x, n: xp.broadcast_to(x[:n, :1], (n, n)),
    "rolled": lambda xp, x, n: xp.roll(x[:n, :n], (2, -3), (0, 1)),
    "pending": lambda xp, x, n: 2 * x[:n, :n].conj().T,
}


@pytest.mark.parametrize("dtype", BLAS_DTYPES)
@pytest.mark.parametrize(("left", "right"), SHAPES, ids=str)
def test_vectors_matrices_and_batches(left, right, dtype):
    assert_matches_numpy(product, integers(left, dtype, 1), integers(right, dtype, 2))


@pytest.mark.parametrize("left", DTYPES, ids=str)
def test_every_pair_of_dtypes(left):
    for right in DTYPES:
        a, b = integers((19, 23), left, 1), integers((23, 17), right, 2)
        assert_matches_numpy(product, a, b)


def test_integers_wrap_and_booleans_do_not():
    big = np.full((20, 256), 2**31 + 12345, np.int64)
    assert_matches_numpy(product, big, big.T)
    assert_matches_numpy(product, big.astype(np.int8), big.T.astype(np.int8))
    assert_matches_numpy(product, big > 0, big.T > 0)


def test_float16_accumulates_in_float32():
    ones = np.ones((2, 4096), np.float16)  # A float16 sum would stick at 2048.
    assert_matches_numpy(product, ones, ones.T)


@pytest.mark.parametrize("dtype", BLAS_DTYPES)
@pytest.mark.parametrize("left", LAYOUTS)
def test_every_pair_of_layouts(left, dtype, device):
    size = 70 if device == "cpu" else 10

    def program(xp, x, y):
        a = LAYOUTS[left](xp, x, size)
        results = []
        for layout in LAYOUTS.values():
            b = layout(xp, y, size)
            results += [a @ b, a @ b[:, 1], a[1] @ b, a[1] @ b[:, 1], a[:, :1] @ b[:1]]
        return results

    shape = (2 * size, 2 * size)
    assert_matches_numpy(program, integers(shape, dtype, 1), integers(shape, dtype, 2))


@on_cpu
@pytest.mark.parametrize("axes", list(itertools.permutations(range(4))), ids=str)
def test_batch_axes_in_any_memory_order(axes):
    def program(xp, x, y):
        a = x.transpose(axes)[:3, :2]
        return a @ y, y @ a, y[0] @ a, a[::-1] @ a[:, ::-1].mT

    x, y = integers((17,) * 4, "complex64", 1), integers((17, 17), "complex64", 2)
    assert_matches_numpy(program, x, y)


def test_real_and_imaginary_parts():
    def program(xp, z):
        return z.real @ z.imag, z.imag.T @ z.real[:, 0], z.real @ z

    assert_matches_numpy(program, integers((70, 70), "complex128"))


@pytest.mark.parametrize("dtype", BLAS_DTYPES)
def test_unaligned_numpy_operand(dtype):
    records = np.zeros((40, 40), [("tag", "u1"), ("value", dtype)])
    records["value"] = integers((40, 40), dtype)
    a = records["value"]
    shared = cx.asarray(a, copy=False)
    np.testing.assert_array_equal(np.asarray(shared @ shared.T), a @ a.T, strict=True)


@on_cpu
@pytest.mark.parametrize("dtype", BLAS_DTYPES)
def test_rounding_is_like_numpys(dtype):
    a, b = sample((150, 300), dtype, 1), sample((300, 170), dtype, 2)
    assert_matches_numpy(product, a, b, ulps=16)


@on_cpu
@pytest.mark.parametrize("size", [1, 3])
def test_long_inner_axis_keeps_its_digits(size):
    # Summed in one sequence, these would be wrong by about one part in a thousand.
    a = np.random.default_rng(0).uniform(0.5, 1, (size, 2**22)).astype(np.float32)
    x = cx.asarray(a)
    exact = a.astype(np.float64) @ a.astype(np.float64).T
    np.testing.assert_allclose(np.asarray(x @ x.T), exact, rtol=2e-5)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("depth", [3, 80])
def test_nan_and_infinity_propagate(depth, dtype):
    def program(xp, a, b):
        return a @ b, a @ b[:, 0], a[0] @ b, a[0] @ b[:, 0], a @ (0 * b[:, 0])

    a, b = integers((70, depth), dtype, 1), integers((depth, 60), dtype, 2)
    a[0, 0], a[1, 1], a[2, :2] = np.inf, np.nan, (np.inf, -np.inf)
    b[0, 0], b[2, 5] = 0, -np.inf
    assert_matches_numpy(program, a, b)


@on_cpu
@pytest.mark.parametrize("dtype", BLAS_DTYPES)
@pytest.mark.parametrize(("m", "n"), [(70, 70), (70, 1), (1, 70), (1, 1)])
def test_recycled_memory_does_not_reach_the_result(m, n, dtype):
    a, b = integers((m, 5000), dtype, 1), integers((5000, n), dtype, 2)
    x, y = cx.asarray(a), cx.asarray(b)
    litter = [cx.asarray(np.full((m, n), np.nan, dtype)) for _ in range(8)]
    del litter
    np.testing.assert_array_equal(np.asarray(x @ y), a @ b)


@pytest.mark.parametrize("dtype", ["bool", "int32", "float32", "complex128"])
@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((0,), (0,)),
        ((3, 0), (0, 4)),
        ((0, 3), (3, 4)),
        ((2, 3), (3, 0)),
        ((0, 2, 3), (3, 4)),
        ((1, 2, 3), (0, 3, 4)),
    ],
    ids=str,
)
def test_empty_operands(left, right, dtype):
    assert_matches_numpy(product, np.ones(left, dtype), np.ones(right, dtype))


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((), (3,)),
        ((3, 3), ()),
        ((3,), (4,)),
        ((2, 3), (2, 3)),
        ((2, 1), (3, 2)),
        ((2, 3, 4), (3, 4, 5)),
    ],
    ids=str,
)
def test_mismatched_shapes_raise_at_the_call(left, right):
    a, b = cx.ones(left), cx.ones(right)
    with pytest.raises(ValueError, match="matmul"):
        a @ b


def test_destination_may_overlap_the_operands():
    def program(xp, a, b):
        before = a + 0
        a @= b
        xp.matmul(b, b.T, out=b[::-1])
        return before, a, b

    a, b = integers((40, 40), "float64", 1), integers((40, 40), "float64", 2)
    assert_matches_numpy(program, a, b)


VIEWS = {
    "transposed": lambda xp, x: x.conj().T,
    "of a transpose": lambda xp, x: x.T.conj(),
    "block": lambda xp, x: x.conj()[3:40, 5:50].T,
    "block of a block": lambda xp, x: x[1:50, 2:60].conj()[3:, 5:],
    "reshaped": lambda xp, x: x.conj().reshape(2, 40, 80),
    "broadcast": lambda xp, x: xp.broadcast_to(x.conj(), (2, 80, 80)),
    "twice": lambda xp, x: x.conj().T.conj(),
}
AWKWARD_VIEWS = {
    "reversed": lambda xp, x: x[::-2, 1:].conj()[::-1, ::-3],
    "across a gap": lambda xp, x: x[:, :30].conj().reshape(40, 60),
    "diagonals": lambda xp, x: x[:, :64].conj().reshape(20, 16, 16).diagonal(0, 1, 2),
    "one part": lambda xp, x: x.conj().imag,
    "as parts": lambda xp, x: x.conj().view("f4"),
    "between elements": lambda xp, x: x.conj().view("f4")[:, 1:-1].view("c8"),
    "of a repeated row": lambda xp, x: xp.broadcast_to(x[0], (9, 80)).conj(),
    "of a number": lambda xp, x: xp.broadcast_to(x[0, 0], (40, 80)).conj(),
}


@pytest.mark.parametrize("dtype", ["c8", "f4", "i2"])
@pytest.mark.parametrize("name", VIEWS | AWKWARD_VIEWS)
def test_views_of_pending_conjugates_and_casts(name, dtype):
    def program(xp, x, y):
        x = x.astype("c8", copy=False)
        a = (VIEWS | AWKWARD_VIEWS)[name](xp, x)
        return a @ y[: a.shape[-1]], y[: a.shape[-2]].T @ a, a @ a.mT

    assert_matches_numpy(program, integers((80, 80), dtype), integers((160, 9), "c8"))


@default_thresholds
@pytest.mark.parametrize("name", VIEWS)
def test_conjugated_operands_are_not_stored(name):
    x = cx.asarray(sample((80, 80), "complex64"))

    def compute():
        a = VIEWS[name](cx, x)
        return a @ x[:64, : a.shape[-1]].conj().T

    kernels, extra_bytes = cost_of(compute)
    assert kernels == 1
    # Accelerate takes a conjugate that is not transposed through scratch.
    assert extra_bytes < 64 or sys.platform != "linux"


@default_thresholds
@pytest.mark.parametrize("shape", [(200, 200), (500, 3, 3)], ids=str)
def test_transposed_operands_are_not_copied(shape):
    a = cx.asarray(sample(shape, "complex64"))
    kernels, extra_bytes = cost_of(lambda: a.mT @ a.mT)
    assert (kernels, extra_bytes // 64) == (1, 0)


@on_cpu
@default_thresholds
@pytest.mark.parametrize("columns", [1, 40])
def test_a_real_operand_is_not_widened(columns):
    real = cx.asarray(sample((600, 500), "f4"))
    z = cx.asarray(sample((500, columns), "c8"))
    for compute in (lambda: real @ z, lambda: z.conj().T @ real.T):
        with cx.options(threads=1):
            kernels, extra_bytes = cost_of(compute)
        assert kernels == 1
        assert extra_bytes < real.nbytes / 4


def test_a_write_after_the_product_does_not_reach_it():
    def program(xp, z, r):
        adjoint = z.conj().T
        z[0] = 1
        first, second = adjoint @ z, r @ adjoint
        z[1] = r[1] = 2
        return first, second, adjoint

    assert_matches_numpy(program, integers((40, 40), "c8"), integers((40, 40), "f4"))


@on_cpu
@pytest.mark.parametrize("dtypes", [("c8", "c8"), ("f4", "c8"), ("c8", "f4")], ids=str)
def test_the_thread_count_does_not_change_the_bits(dtypes):
    for left, right in [((3000, 3, 3), (3000, 3, 3)), ((700,), (700, 500))]:
        a, b = cx.asarray(sample(left, dtypes[0])), cx.asarray(sample(right, dtypes[1]))
        with cx.options(threads=1):
            alone = np.array(a @ b)
        with cx.options(threads=3):
            np.testing.assert_array_equal(np.array(a @ b), alone)


@on_cpu
@default_thresholds
@pytest.mark.skipif(sys.platform != "linux", reason="macOS has its own BLAS")
def test_a_missing_blas_library_is_an_error_and_the_rest_still_works(tmp_path):
    package = tmp_path / "cxarray"
    package.mkdir()
    for entry in Path(cx.__file__).parent.iterdir():
        if entry.name not in ("openblas", "__pycache__"):
            (package / entry.name).symlink_to(entry)
    code = """
import pytest, cxarray as cx
x = cx.ones((100, 100), device="cpu")
with pytest.raises(RuntimeError, match="[Cc]annot load the BLAS library"):
    cx.eval(x @ x)
assert float(x.sum()) == 10_000
"""
    run_python(code, cwd=tmp_path)


@pytest.mark.unsampled
@pytest.mark.devices("mixed")
@default_thresholds
def test_dot_and_thin_products_that_auto_gives_the_gpu():
    def program(xp, a, b):
        return xp.vdot(a, b), xp.vecdot(a.real, b), a[:, :3] @ b[:3]

    a, b = integers((40, 300), "c8", 1), integers((40, 300), "c8", 2)
    with tuned(placement_seed=0, gpu_work=1, tiny_elements=0), cx.profile() as cost:
        assert_matches_numpy(program, a, b)
    assert cost.gpu_kernels >= 3


@pytest.mark.parametrize("rows", [1, 2])
def test_a_product_of_more_terms_than_can_be_counted_is_refused(rows):
    a = cx.broadcast_to(cx.asarray(1, np.int8), (4096, 1, rows, 2**40))
    b = cx.broadcast_to(cx.asarray(1, np.int8), (4096, 2**40, 1))
    with pytest.raises(ValueError, match=r"matmul: shapes \(4096, .* too many terms"):
        a @ b
