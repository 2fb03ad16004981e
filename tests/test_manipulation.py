"""Shapes, views, joins and elementwise helpers: NumPy's values, order and aliasing."""

import itertools

import numpy as np
import pytest

import cxarray as cx
from oracle import DTYPES, assert_matches_numpy, sample

pytestmark = pytest.mark.usefixtures("device", "machinery")

INF, NAN = np.inf, np.nan
LAYOUTS = [
    lambda x: x,
    lambda x: x.T,
    lambda x: x.transpose(1, 2, 0),
    lambda x: x[::-1, :, 1::2],
    lambda x: x[:, :1],
    lambda x: x[:, :0],
    lambda x: x[1].T,
    lambda x: x[1, 2],
    lambda x: x[1, 2, 3, ...],
    lambda x: x[1, 2, 3],
]


@pytest.mark.parametrize(
    "call",
    [
        "reshape(x, -1)",
        "reshape(x, (2, -1), order='F')",
        "reshape(x, (-1, 3, 2), order='A')",
        "reshape(x, ())",
        "reshape(x, (7, 7))",
        "reshape(x, (-1, -1))",
        "ravel(x)",
        "ravel(x, 'F')",
        "ravel(x, 'K')",
        "transpose(x)",
        "transpose(x, (0, 0, 1))",
        "permute_dims(x, (2, 0, -2))",
        "matrix_transpose(x)",
        "swapaxes(x, 0, -1)",
        "moveaxis(x, 0, -1)",
        "moveaxis(x, (0, 2), [1, 0])",
        "moveaxis(x, (0, 1), 0)",
        "moveaxis(x, (0, 0), (0, 1))",
        "squeeze(x)",
        "squeeze(x, 1)",
        "expand_dims(x, -1)",
        "expand_dims(x, (0, 3))",
        "expand_dims(x, (1, 1))",
        "atleast_1d(x)",
        "atleast_2d(x)",
        "atleast_3d(x, 5)",
        "broadcast_to(x, (2, *x.shape))",
        "broadcast_to(x, (3, 4))",
        "broadcast_arrays(x, x[..., None])",
        "broadcast_arrays(x, [[1], [2], [3]])",
        "flip(x)",
        "flip(x, (0, -1))",
        "diagonal(x)",
        "diagonal(x, 1, -1, 0)",
        "diagonal(x, -9)",
        "diagonal(x, 0, 1, 1)",
        "real(x)",
        "imag(x)",
        "shape(x)",
        "ndim(x)",
        "size(x)",
        "size(x, 1)",
        "concatenate([x, x])",
        "concatenate([x, x, x], -1)",
        "concatenate([x])",
        "concatenate([x, x.T], 1)",
        "concatenate([x, x.T, 2], None)",
        "concat(x)",
        "stack([x, x])",
        "stack([x, -x], -1)",
        "stack([x, x], 2)",
        "stack([x, x.T])",
        "hstack([x, x])",
        "vstack((x, x))",
        "roll(x, 5)",
        "roll(x, 0, 0)",
        "roll(x, -7, -1)",
        "roll(x, (1, 2), (0, 2))",
        "roll(x, 1, (0, 1, 0))",
        "roll(x, (1, 2), 0)",
        "roll(x, (1, 2), (0, 1, 2))",
        "tile(x, 1)",
        "tile(x, ())",
        "tile(x, 3)",
        "tile(x, (2, 1, 1, 2))",
        "tile(x, (0, 2))",
        "tile(x, -1)",
    ],
)
def test_values_order_and_aliasing_are_numpys(call):
    def program(xp, base, layout):
        base = base * 2  # Pending, in cxarray.
        result = eval(f"xp.{call}", {"xp": xp, "x": layout(base)})
        base += 1
        return result

    for layout in LAYOUTS:
        assert_matches_numpy(program, sample((2, 3, 4), "c8"), layout, order=True)


def test_unstack_gives_views():
    x = cx.zeros((2, 3))
    columns = cx.unstack(x, axis=-1)
    columns[1][...] = 1
    assert (len(columns), x.tolist()) == (3, [[0, 1, 0]] * 2)
    with pytest.raises(ValueError, match="unstack"):
        cx.unstack(cx.zeros(()))


def test_views_that_repeat_or_skew_are_read_only():
    x = cx.zeros((2, 2))
    grown, _ = cx.broadcast_arrays(x[0], x)
    for view in (grown, cx.broadcast_to(x, (2, 2)), cx.diagonal(x), cx.diag(x)):
        with pytest.raises(ValueError, match="read-only"):
            view[...] = 1


def test_broadcast_shapes():
    for shapes in [(), (3,), ((2, 1), 0), ((1, 2), (3, 1, 1), ()), (2, 3), (-1,)]:
        assert_matches_numpy(lambda xp, *s: xp.broadcast_shapes(*s), *shapes)


def test_joins_promote_every_pair_of_dtypes():
    for a, b in itertools.product(DTYPES, repeat=2):
        assert_matches_numpy(lambda xp, *x: xp.stack(x), sample(3, a), sample(3, b))


@pytest.mark.parametrize("name", ["concatenate", "stack", "hstack", "vstack"])
def test_join_arguments(name):
    def program(xp, x, parts, keywords):
        return getattr(xp, name)(parts(x), **keywords)

    x = sample(300)
    for parts in (lambda x: [], lambda x: iter([x]), lambda x: [x, x[1:].tolist()]):
        assert_matches_numpy(program, x, parts, {})
    for dtype, casting in itertools.product(
        ["f4", "i2"], ["same_kind", "unsafe", "no"]
    ):
        keywords = {"dtype": dtype, "casting": casting}
        assert_matches_numpy(program, x, lambda x: (x, x), keywords)


def test_joins_write_to_out():
    def program(xp, x, out):
        return xp.concatenate([x[3:], x[:3]], out=out) is out, out

    for out in (np.zeros(5, "f4"), np.zeros(5, int), np.zeros(4), np.zeros((1, 5))):
        assert_matches_numpy(program, sample(5), out)
    assert_matches_numpy(
        lambda xp, x: xp.stack([x], out=x[None], dtype="f8"), sample(2)
    )


def test_a_join_reads_its_parts_before_it_overwrites_them():
    x = cx.arange(500)
    cx.concatenate([x[3:], x[:3]], out=x)
    assert x.tolist() == [*range(3, 500), 0, 1, 2]


def test_many_parts_join():
    assert_matches_numpy(lambda xp, x: xp.stack(list(x * 2), 1), sample((200, 3)))


def test_rolls_and_tiles_fuse():
    x = cx.asarray(sample((100, 100)))
    with cx.profile() as cost:
        cx.eval(cx.roll(x, 1, 0) + cx.roll(x, -1, 1) - cx.flip(x).T)
    assert cost.kernels == 1
    with cx.profile() as cost:
        cx.eval(cx.tile(x, (2, 3)))
    assert cost.kernels == 1


def test_where_promotes_and_broadcasts():
    def program(xp, *operands):
        return xp.where(*operands)

    for dtype, other in itertools.product(DTYPES, [True, 3, 0.5, 1j, sample(4, "i1")]):
        assert_matches_numpy(program, sample((3, 1), "i4"), sample(4, dtype), other)
    assert_matches_numpy(program, True, 1, 2.0)
    assert_matches_numpy(program, [NAN, 0, 1j], 1, 0)
    assert_matches_numpy(program, [True, False], [1, 2, 3], 0)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_clip(dtype):
    x = sample((3, 4), dtype)
    bounds = [None, 0, 2, 0.5, NAN, sample(4, dtype, seed=1)]
    for low, high in itertools.product(bounds, repeat=2):
        assert_matches_numpy(lambda xp, *args: xp.clip(*args), x, low, high)


def test_clip_arguments():
    x = sample(9, "i1")
    assert_matches_numpy(lambda xp, x: xp.clip(x, -1000, 1000), x)
    assert_matches_numpy(lambda xp, x: (x.clip(min=1), x.clip(max=1), x.clip(1)), x)
    assert_matches_numpy(lambda xp, x: (xp.clip(x, 0, 1, out=x) is x, x), x)
    assert_matches_numpy(lambda xp, x: xp.clip(x, 0.5, 1, out=x), x)
    assert_matches_numpy(lambda xp, x: xp.clip(x, a_min=0, a_max=1), x)
    assert_matches_numpy(lambda xp: xp.clip(5, 0, 2))
    with pytest.raises(ValueError, match="clip"):
        cx.clip(x, a_min=0, a_max=1, min=0)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_angle(dtype):
    for shape, deg in itertools.product([(), 300], [False, True]):
        x = sample(shape, dtype)
        assert_matches_numpy(lambda xp, *args: xp.angle(*args), x, deg, ulps=4)


def test_angle_keeps_the_sides_of_the_cut():
    parts = [0.0, -0.0, 1, -1, INF, -INF, NAN]
    z = np.array([complex(*pair) for pair in itertools.product(parts, repeat=2)])
    assert_matches_numpy(lambda xp, z: (xp.angle(z), xp.angle(z.real)), z, ulps=2)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_round(dtype):
    x = sample(300, dtype)
    if dtype.kind != "b":
        x = x * 23
    if dtype.kind in "fc":
        x[:7] = [0.5, 1.5, -2.5, 0.125, -0.0, INF, NAN]
    for decimals in (0, 1, 2, 7, 25, 400, -1, -2):
        assert_matches_numpy(lambda xp, x, n: xp.round(x, n), x, decimals)
    assert_matches_numpy(lambda xp, x: (x[8].round(), xp.around(x, out=x) is x, x), x)
    assert_matches_numpy(lambda xp, x: xp.round(x, 1.0), x)


@pytest.mark.parametrize("equal_nan", [False, True])
def test_comparisons_of_whole_arrays(equal_nan):
    def program(xp, a, b):
        return (
            xp.isclose(a, b, equal_nan=equal_nan),
            xp.isclose(a, b, 0.5, 0),
            xp.allclose(a, b, equal_nan=equal_nan),
            xp.array_equal(a, b, equal_nan),
        )

    special = np.array([0, 1e-9, 1, 1 + 1e-6, 1.4, INF, -INF, NAN])
    pairs = [
        (special, special),
        (special[:, None], special),
        (special.astype("c8"), 1),
        (np.array([3, 200], "u1"), np.array([4, 100], "u1")),
        ([True], [True]),
        (1.0, 1),
        ([1, 2], [1, 2, 3]),
    ]
    for a, b in pairs:
        assert_matches_numpy(program, a, b)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: cx.moveaxis(x, 2, 0), "moveaxis: axis 2 is out of bounds"),
        (lambda x: cx.roll(x, 1, -3), "roll: axis -3 is out of bounds"),
        (lambda x: cx.stack([x, x.T]), r"stack: .*\(2, 3\) and \(3, 2\)"),
        (lambda x: cx.vstack([x, x.T]), "vstack: "),
        (lambda x: cx.tile(x, -2), "tile: .*-2"),
    ],
)
def test_errors_name_the_call_and_the_values(call, message):
    with pytest.raises(ValueError, match=message):
        call(cx.zeros((2, 3)))
