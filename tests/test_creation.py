"""Filled arrays, ranges, grids, matrices, copies and dtype queries, against NumPy."""

import copy
import itertools

import numpy as np
import pytest

import cxarray as cx
from oracle import DTYPES, assert_matches_numpy, is_double_single, sample

pytestmark = pytest.mark.usefixtures("device", "machinery")

SHAPES = [(), 0, 5, (2, 0, 3), [3, 4], np.int8(3), np.array([2, 2]), (20, 30)]
BAD_SHAPES = [-1, (2, -1), 2.5, (2, 2.0), "ab", (1,) * 65, (2**40, 2**40)]


def assert_same_bits(program):
    assert_matches_numpy(program)
    want = program(np)
    if not is_double_single(want.dtype):
        assert np.array(program(cx)).tobytes() == want.tobytes()


@pytest.mark.parametrize("name", ["zeros", "ones"])
def test_filled_arrays(name):
    for shape, order in itertools.product(SHAPES + BAD_SHAPES, "CF"):
        assert_matches_numpy(
            lambda xp, *args: getattr(xp, name)(*args), shape, None, order, order=True
        )
    for dtype in [*DTYPES, int, "complex64", "no such dtype"]:
        assert_matches_numpy(lambda xp, d: getattr(xp, name)(3, d), dtype)


def test_empty_has_the_shape_dtype_and_order_asked_for():
    x = cx.empty((2, 3), cx.int16, "F")
    assert (x.shape, x.dtype, x.strides) == ((2, 3), np.int16, (2, 4))
    assert cx.empty_like(x).strides == (2, 4)
    assert cx.empty(4).dtype == np.float64


@pytest.mark.parametrize("dtype", [None, bool, "int8", "float16", "complex64"])
def test_full(dtype):
    values = [
        True,
        7,
        2.75,
        -0.0,
        np.float32(2),
        [1, 2, 3],
        [1, 2],
        np.arange(3.0),
        300,
    ]
    for value in values:
        assert_matches_numpy(lambda xp, v: xp.full((2, 3), v, dtype), value)
        assert_matches_numpy(lambda xp, v: xp.full_like([1, 2, 3], v, dtype), value)


def test_equal_filled_arrays_are_independent():
    def program(xp, n):
        a, b, row = xp.zeros(n), xp.zeros(n), xp.arange(3.0)
        c = xp.full((2, 3), row)
        a[1], row[0], c[1, 1] = 5, 6, 7
        return a, b, c, row

    for n in (3, 1000):
        assert_matches_numpy(program, n)


@pytest.mark.parametrize("order", ["K", "C", "F", "A", None, "Z", 3])
def test_like_functions_follow_the_models_order(order):
    def program(xp, x, shape):
        models = x, x.T, x.transpose(1, 2, 0), x[::-1, :, ::2].T, x[0, 0, 0]
        made = [xp.ones_like(model, order=order, shape=shape) for model in models]
        return made, [y.strides for y in made], xp.zeros_like(x.T, "i1", order)

    for shape in (None, (2, 2, 3), 4):
        assert_matches_numpy(program, sample((2, 3, 4)), shape, order=True)


def test_like_functions_do_not_evaluate_their_model():
    x = cx.exp(cx.ones(10_000))
    with cx.profile() as cost:
        cx.zeros_like(x), cx.result_type(x, 1j), cx.shape(x), cx.finfo(x)
    assert cost.kernels == 0


@pytest.mark.parametrize(
    "args",
    [
        (0,),
        (-3,),
        (1000,),
        (5, 2),
        (10, -7, -3),
        (2.5,),
        (0.1, 60, 0.1),
        (-0.0, 5),
        (0.0, -5, -1),
        (1, -1, -1 / 300),
        (1e10, 1e10 + 1, 1e-3),
        (0, 1, np.inf),
        (0, -1, np.inf),
        (np.float32(0.1), np.float32(9), np.float32(0.3)),
        (np.int8(3), np.int8(100)),
        (np.uint64(3),),
        (True,),
        (2**62, 2**62 + 5),
        (-(2**63), 2**63 - 1, 2**62),
        (0j, 4 + 9j, 0.1 + 0.2j),
    ],
)
def test_arange_has_numpys_bits(args):
    assert_same_bits(lambda xp: xp.arange(*args))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_arange_with_a_dtype(dtype):
    for args in [(2,), (300,), (3, 100, 7), (0.5, 40, 1.3), (100, 0, -3), (0, 3, 0.1)]:
        assert_matches_numpy(lambda xp, *a: xp.arange(*a, dtype=dtype), *args)


def test_arange_arguments():
    assert_matches_numpy(lambda xp: xp.arange(stop=4, step=2))
    assert_matches_numpy(lambda xp: xp.arange(1, 4, None))
    assert_matches_numpy(lambda xp, x: xp.arange(x[0], x.sum()), np.array([1, 4]))
    for args in [(), (0, 5, 0), (0.0, 5, 0), (np.inf,), (np.nan,), (1e30,), ("a", "b")]:
        assert_matches_numpy(lambda xp, *a: xp.arange(*a), *args)


@pytest.mark.parametrize("endpoint", [True, False])
@pytest.mark.parametrize(
    "ends",
    [
        (0, 1),
        (-np.pi, np.e),
        (7, -0.0),
        (3, 3),
        (0, 5e-323),
        (np.float32(0.1), 9),
        (np.float16(1), np.float16(3)),
        (np.int8(-100), np.int8(100)),
        (1j, 0.3 - 2j),
        (np.complex64(1j), 0.3),
        ([0, 1.5], [[2], [3]]),
    ],
)
def test_linspace_has_numpys_bits(ends, endpoint):
    for num in (0, 1, 2, 7, 333):
        assert_same_bits(lambda xp, n=num: xp.linspace(*ends, n, endpoint))


def test_linspace_arguments():
    assert_matches_numpy(lambda xp: xp.linspace(-5, 5, 8, dtype=int))
    assert_matches_numpy(lambda xp: xp.linspace(0, 1, 8, dtype="f4"))
    assert_matches_numpy(lambda xp: xp.linspace(0, 1, 8, retstep=True))
    assert np.isnan(cx.linspace(0, 1, 1, retstep=True)[1])
    for axis in (0, 1, -1, 3):
        assert_matches_numpy(
            lambda xp, x, i: xp.linspace(x, x.max(), 4, axis=i), sample((2, 3)), axis
        )
    for num in (-1, 2.0):
        assert_matches_numpy(lambda xp, n: xp.linspace(0, 1, n), num)


@pytest.mark.parametrize(
    "program",
    [
        lambda xp: xp.logspace(-2, 3, 40),
        lambda xp: xp.logspace(0, 5, 6, base=2, dtype=int),
        lambda xp: xp.logspace(0, 3, 4, dtype=int),
        lambda xp: xp.logspace(0, [1, 2], 4, base=[[2], [3]], axis=-1),
        lambda xp: xp.logspace(np.float32(0), 1, 4, endpoint=False),
        lambda xp: xp.geomspace(1, 1000, 9),
        lambda xp: xp.geomspace(-3, [-1, -9], 5, endpoint=False, axis=1),
        lambda xp: xp.geomspace(1j, -1 + 0j, 5),
        lambda xp: xp.geomspace(2, 8, 1),
        lambda xp: xp.geomspace(2, 8, 0),
        lambda xp: xp.geomspace(2, 8, 3, dtype="f4"),
        lambda xp: xp.geomspace(0, 1),
    ],
)
def test_logarithmic_ranges(program):
    assert_matches_numpy(program, ulps=16)


def test_ranges_and_grids_fuse_into_their_uses():
    n = 300
    with cx.profile() as cost:
        x, y = cx.meshgrid(cx.linspace(0, 1, n), cx.arange(n))
        float((x * y + cx.eye(n) + cx.ones((n, n))).sum())
    assert cost.bytes_allocated < n * n


@pytest.mark.parametrize("indexing", ["xy", "ij", "yx"])
@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("count", range(4))
def test_meshgrid(count, sparse, indexing):
    def program(xp, *axes):
        return tuple(xp.meshgrid(*axes, sparse=sparse, indexing=indexing))

    axes = sample(3), sample((2, 2), "i1"), 1j
    assert_matches_numpy(program, *axes[:count], order=True)


@pytest.mark.parametrize("copied", [False, True])
def test_meshgrid_aliases_only_without_copy(copied):
    def program(xp, x):
        grids = xp.meshgrid(x, x, copy=copied)
        x[0] = 9
        return tuple(grids)

    assert_matches_numpy(program, sample(3))


def test_indices():
    for shape, sparse in itertools.product([(), (3,), (2, 0), (2, 3, 4)], [0, 1]):
        assert_matches_numpy(
            lambda xp, *args: xp.indices(*args), shape, "i2", sparse, order=True
        )


@pytest.mark.parametrize("k", [-30, -2, 0, 1, 30])
def test_diagonal_and_triangular_matrices(k):
    for rows, columns in [(0, None), (3, None), (2, 5), (20, 17), (-1, 2)]:
        size = rows, columns, k
        assert_matches_numpy(lambda xp, *a: xp.eye(*a, "c8", "F"), *size, order=True)
        assert_matches_numpy(lambda xp, *a: xp.eye(*a), *size, order=True)
        assert_matches_numpy(lambda xp, *a: xp.tri(*a, dtype=bool), *size)
    for name, shape in itertools.product(
        ["diag", "tril", "triu"], [(), 0, 3, (4, 3), (2, 3, 4)]
    ):
        x = sample(shape, "f4")
        x[x > 1] = np.nan
        assert_matches_numpy(lambda xp, f, x: getattr(xp, f)(x, k), name, x)
    assert_matches_numpy(lambda xp: xp.identity(abs(k), int))


@pytest.mark.parametrize(
    "convert",
    [
        lambda xp, x: xp.copy(x),
        lambda xp, x: xp.copy(x, "C"),
        lambda xp, x: copy.copy(x),
        lambda xp, x: copy.deepcopy([x])[0],
        lambda xp, x: xp.asanyarray(x),
        lambda xp, x: xp.ascontiguousarray(x),
        lambda xp, x: xp.asfortranarray(x),
        lambda xp, x: xp.asfortranarray(x, "c16"),
        lambda xp, x: xp.astype(x, "f8"),
        lambda xp, x: xp.astype(x, "f8", copy=False),
    ],
)
def test_conversions_copy_when_numpys_do(convert):
    def program(xp, x):
        results = [convert(xp, y) for y in (x, x.T, x[:, ::2], x[0, 0, ...], x[0, 0])]
        x += 1
        return results

    assert_matches_numpy(program, sample((3, 4)), order=True)


@pytest.mark.parametrize("dtype", ["bool", "int8", "float32"])
def test_copyto(dtype):
    def program(xp, target, source, keywords):
        assert xp.copyto(target, source, **keywords) is None
        return target

    sources = [True, 3, 300, 2.5, 1j, sample(3), sample((1, 1, 3), "i1"), sample(2)]
    settings = [{}, {"where": [True, False, True]}, {"casting": "safe"}]
    for source, keywords in itertools.product(sources, settings):
        assert_matches_numpy(program, sample((2, 3), dtype), source, keywords)
    for source in (2.5, sample(3)):
        assert_matches_numpy(program, sample(3, dtype), source, {"casting": "unsafe"})


def test_copyto_writes_a_numpy_array_at_once():
    target = np.zeros(1000)
    cx.copyto(target[::-1], cx.arange(1000))
    np.testing.assert_array_equal(target, np.arange(1000)[::-1])
    with pytest.raises(TypeError, match="copyto"):
        cx.copyto([0], 1)


def test_dtypes_are_numpys_and_queries_take_arrays():
    assert cx.float32 is np.float32
    assert cx.dtype is np.dtype
    x = cx.zeros(2, cx.float32)
    assert cx.result_type(x, 1j, cx.int8) == np.complex64
    assert cx.result_type(x.sum(), cx.int32) == np.float64
    assert cx.can_cast(x, cx.float64) and not cx.can_cast(x, cx.float16)
    assert cx.finfo(x).eps == np.finfo(np.float32).eps
    assert cx.iinfo(x.astype("u1")).max == 255
    assert cx.isdtype(x.dtype, "real floating")


@pytest.mark.parametrize(
    "make",
    [
        lambda **where: cx.empty(3, **where),
        lambda **where: cx.zeros(3, **where),
        lambda **where: cx.full(3, 2, **where),
        lambda **where: cx.ones_like([1], **where),
        lambda **where: cx.ones_like(cx.zeros((2, 3), **where).T),
        lambda **where: cx.arange(2, **where),
        lambda **where: cx.arange(0.5, 9, **where),
        lambda **where: cx.linspace(0, 1, **where),
        lambda **where: cx.geomspace(1, 2, **where),
        lambda **where: cx.eye(3, **where),
        lambda **where: cx.indices((2, 2), **where),
        lambda **where: cx.tril(cx.ones((2, 2), **where)),
    ],
)
def test_the_device_argument_is_kept(make, device):
    assert make(device=device).device == device
    with pytest.raises(ValueError, match="tpu"):
        make(device="tpu")


@pytest.mark.parametrize("k", [0, 3, -40, 41, 10**6, -(10**6)])
@pytest.mark.parametrize(
    "shape", [(0, 0), (0, 3), (3, 0), (1, 1), (41, 300), (300, 41)]
)
@pytest.mark.devices("cpu")
def test_eye_has_any_diagonal(shape, k):
    for order in "CF":
        assert_matches_numpy(lambda xp, o=order: xp.eye(*shape, k, "i2", o), order=True)
