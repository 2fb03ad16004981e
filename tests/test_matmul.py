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
from oracle import DTYPES, assert_matches_numpy, sample

pytestmark = pytest.mark.usefixtures("device", "machinery")

BLAS_DTYPES = ["float32", "float64", "complex64", "complex128"]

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


def integers(shape, dtype, seed=0):
    dtype = np.dtype(dtype)
    if dtype.kind in "biu":
        return sample(shape, dtype, seed)
    return np.round(2 * sample(shape, dtype, seed))


def product(xp, a, b):
    return a @ b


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
def test_every_pair_of_layouts(left, dtype):
    size = 70

    def program(xp, x, y):
        a = LAYOUTS[left](xp, x, size)
        results = []
        for layout in LAYOUTS.values():
            b = layout(xp, y, size)
            results += [a @ b, a @ b[:, 1], a[1] @ b, a[1] @ b[:, 1], a[:, :1] @ b[:1]]
        return results

    shape = (2 * size, 2 * size)
    assert_matches_numpy(program, integers(shape, dtype, 1), integers(shape, dtype, 2))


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


@pytest.mark.parametrize("dtype", BLAS_DTYPES)
def test_rounding_is_like_numpys(dtype):
    a, b = sample((150, 300), dtype, 1), sample((300, 170), dtype, 2)
    assert_matches_numpy(product, a, b, ulps=16)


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


def test_transposed_operands_are_not_copied():
    a = cx.asarray(sample((200, 200), "complex64"))
    with cx.profile() as cost:
        cx.eval(a.T @ a.T)
    assert cost.kernels == 1
    assert cost.bytes_allocated == a.nbytes


@pytest.mark.devices("cpu")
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
