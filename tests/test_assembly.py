"""Blocks, splits, turns, special matrices and windows."""

import numpy as np
import pytest

import cxarray as cx
from cxarray.lib import stride_tricks
from expressions import (
    ALL_DTYPES,
    assert_expression_matches,
    assert_matches_for_each,
    lines,
)
from interpreter import run_python
from oracle import DTYPES, assert_matches_numpy, sample

CASES = lines("""
    xp.block([[m, m[:, :1]], [v[:2], 7, v[4:]]]), xp.block([[[1]], [[2j]]])
    xp.block([t, t]), xp.block([[t], [t]]), xp.block([[e], [m.T]]), xp.block(3)
    xp.block([xp.ones(1, "i1"), xp.ones(1, "u1"), xp.ones(1, "f2")])
    b = xp.block(m); b[0] = 0; m, b
    xp.block([[1], 2])
    xp.block([(1, 2)])
    xp.block([[1], []])
    xp.block([m, t])
    xp.column_stack([v[:3], m]), xp.column_stack((s, 1)), xp.column_stack(t)
    xp.column_stack([e[:, 0], e]), xp.dstack([v, v])
    xp.dstack([t[0], t.T.swapaxes(0, 1)]),
    xp.column_stack([v, i])
    xp.dstack([])
    xp.dstack(x for x in m)
    xp.split(v, 3), xp.split(m, 2.0, -1), xp.split(v, []), xp.split(e, 2)
    xp.split(v, [4, 2, -1, 9]), xp.split(v, i), xp.split(v, i[0]), xp.split([1, 2], [1])
    xp.array_split(v, 4), xp.array_split(m.T, 5, 1), xp.split(v, np.array(2))
    xp.hsplit(v, 2), xp.hsplit(t, [1]), xp.vsplit(m, 3), xp.dsplit(t, 2)
    xp.split(m, 2, 1)[1][...] = 0; xp.array_split(m, 2)[0][0] += 1; m
    xp.split(v, 4)
    xp.split(v, 2.5)
    xp.split(v, [1.5])
    xp.split(v, 2, 1)
    xp.array_split(v, 0)
    xp.hsplit(s, 1)
    xp.vsplit(v, 1)
    xp.dsplit(m, 1)
    xp.fliplr(t), xp.flipud(t), xp.flipud([1, 2]), xp.fliplr(e)
    xp.rot90(m)[0] = 1; xp.fliplr(m)[0, 1] = 2; xp.rollaxis(m, 1)[1, 2] = 3; m
    xp.fliplr(v)
    xp.flipud(s)
    xp.diagflat(m, -2), xp.diagflat(s, 1), xp.diagflat(t[0].T), xp.diagflat(e)
    xp.vander(i), xp.vander(i, 0), xp.vander(i, 1), xp.vander([], 2)
    xp.vander([np.inf, np.nan, 0], 3, True)
    xp.vander(m)
    xp.vander(v, -1)
    xp.fill_diagonal(t, 1)
    xp.fill_diagonal(v, 1)
    xp.fill_diagonal(xp.broadcast_to(s, (2, 2)), 1)
    xp.fill_diagonal(z, z[::-1, 0].copy()); xp.fill_diagonal(z.imag[1:], 5); z
    xp.zeros(2, like=v), xp.ones(2, like=np.ones(1)), xp.full(2, 3, like=v)
    xp.empty(0, like=v), xp.arange(3, like=v), xp.eye(2, like=v), xp.tri(2, like=v)
    xp.identity(2, like=v), xp.asanyarray([1], like=v), xp.asfortranarray(m, like=v)
    xp.ascontiguousarray(m.T, like=v)
    xp.zeros(2, like=[1])
    xp.eye(2, like=1.0)
""")


@pytest.mark.parametrize("source", CASES)
def test_expression(source):
    assert_expression_matches(source)


def test_row_stack_is_deprecated():
    with pytest.warns(DeprecationWarning, match="vstack"):
        assert cx.row_stack([[1], [2]], dtype=float).tolist() == [[1.0], [2.0]]


def test_turns_and_rolls():
    axes = [(0, 1), (2, 0), (-1, 1), (1, 1), (0, 3), (0, 1, 2)]
    assert_matches_for_each("xp.rot90(t, k, a)", order=True, k=range(-1, 5), a=axes)
    assert_matches_for_each("xp.rollaxis(t, a, b)", a=range(-4, 4), b=range(-4, 5))


@pytest.mark.parametrize("dtype", DTYPES)
def test_vander(dtype):
    source = "xp.vander(x), xp.vander(x[::-1], 3, True)"
    assert_expression_matches(source, ulps=2, order=True, x=sample(5, dtype))


@pytest.mark.parametrize(
    "shape", [(3, 3), (2, 5), (4, 3), (9, 2), (5, 1), (0, 2), (2,) * 3]
)
def test_fill_diagonal(shape):
    assert_matches_for_each(
        "xp.fill_diagonal(x[::-1], values, wrap); x",
        x=[sample(shape, "int16"), sample(shape, "float32").copy("F")],
        values=[9.5, [7, 8], [], np.arange(12).reshape(3, 4)],
        wrap=[False, True],
    )


def test_fill_diagonal_writes_to_a_numpy_array():
    host = np.zeros((2, 2))
    with cx.options(fallback="allow"):
        cx.fill_diagonal(host, cx.asarray([1, 2]))
    assert host.tolist() == [[1, 0], [0, 2]]


@pytest.mark.parametrize("dtype", ALL_DTYPES)
def test_the_dtype_is_kept(dtype):
    source = "xp.block([[x], [x]]), xp.column_stack([x, x]), xp.diagflat(x[:2])"
    assert_expression_matches(source, x=sample(3).clip(0).astype(dtype))


@pytest.mark.devices("cpu")
def test_like_gives_the_device():
    model = cx.zeros(1, device="cpu")
    for make in (cx.zeros, cx.ones, cx.empty, cx.arange, cx.eye, cx.identity, cx.tri):
        assert make(2, like=model).device == "cpu"
    assert cx.asfortranarray([1], like=model).device == "cpu"
    assert cx.zeros(2, like=model, device="auto").device == "auto"


@pytest.mark.devices("cpu")
def test_results_keep_the_device_of_their_arguments():
    x = cx.eye(2, device="cpu")
    results = [*cx.diag_indices_from(x), *cx.tril_indices_from(x), cx.pad(x, 1)]
    results += [*cx.vectorize(divmod)(x, 2), cx.block([cx.eye(2), x])]
    results += [cx.select([True], [1], x), cx.lexsort(list(x)), cx.r_[:2, x[0]]]
    assert {result.device for result in results} == {"cpu"}


@pytest.mark.parametrize("counts", [2, [2, 0, 1]])
def test_repeat_on_64_axes(counts):
    x = sample((2, 3, 2)).reshape(2, *[1] * 30, 3, *[1] * 31, 2)
    source = "r = xp.repeat(x, counts, 31); r.shape, r.squeeze()"
    assert_expression_matches(source, x=x, counts=counts)


WINDOWS = lines("""
    window(v, 3), window(m, (2, 4)), window(t[::-1].T, 2, -1), window(s, ())
    window(m, (2, 2), (1, 1)), window(v, 0), window(e, 2, 1), window([1, 2], 2)
    w = window(v, 2); v[1] = 9; w, w.flags.writeable
    window(v, 2, writeable=True)[::2].sum(1),
    window(v, 1, writeable=True).flags.writeable,
    window(v, 7)
    window(v, -1)
    window(m, 2)
    window(m, 2, 2)
    strided(v, (4, 3), (8, 8)), strided(m), strided(m.T), strided(m, (2, 6))
    strided(v, (3,), (16,))[...] = 0; v, strided(v, writeable=False).flags.writeable
    strided(v[2:], (3, 4), (-8, 8)), strided(v[:2], (5,), (8,)), strided(v, (0, 2))
    strided(z.imag[1], (3,), (-4,))[...] = 7; z
    strided(xp.broadcast_to(v[:1], 2), (3,), (8,)).flags.writeable
    strided(v, (2, 2), (8,))
""")


@pytest.mark.parametrize("source", WINDOWS)
def test_stride_tricks(source):
    setup = "window = tricks[xp].sliding_window_view; strided = tricks[xp].as_strided; "
    tricks = {cx: stride_tricks, np: np.lib.stride_tricks}
    assert_expression_matches(setup + source, tricks=tricks)


def test_as_strided_stays_within_the_owner():
    x = cx.arange(6)
    for view, shape, strides in [
        (x, (7,), (8,)),
        (x[2:], (4,), (-8,)),
        (x[2:], (2,), (4,)),
        (x, (2, 2), (2**62, 2**62)),
        (np.arange(6)[2:], (5,), (8,)),
    ]:
        with pytest.raises(ValueError, match=r"as_strided: .* does not lie on"):
            stride_tricks.as_strided(view, shape, strides)


def test_as_strided_reads_a_numpy_array_by_its_own_strides():
    host = sample((4, 6))[1:, ::2]
    tricks = {cx: stride_tricks, np: np.lib.stride_tricks}
    with cx.options(fallback="allow"):
        assert_matches_numpy(lambda xp: tricks[xp].as_strided(host, (2, 2), (-48, 8)))


def test_a_window_fuses_into_its_reduction():
    x = cx.asarray(sample(10_000, "float32"))
    with cx.profile() as cost:
        cx.eval(stride_tricks.sliding_window_view(x, 50).max(1))
    assert cost.bytes_allocated < 5 * x.nbytes


@pytest.mark.devices("cpu")
def test_a_join_of_very_many_parts_does_not_hang():
    run_python("""
import cxarray as cx

rows = list(cx.arange(800_000).reshape(-1, 2))
assert (cx.concatenate(rows) == cx.arange(800_000)).all()

# Each part brings a check of its pending indices, and only the last fails.
table, steps = cx.arange(15_299), cx.arange(300)
sums = [table[steps + i].sum() for i in range(15_001)]
assert (cx.stack(sums[:-1]) == 300 * cx.arange(15_000) + steps.sum()).all()
try:
    cx.eval(cx.stack(sums))
except IndexError as error:
    assert "index 15299" in str(error)
else:
    raise AssertionError("The bad index went unnoticed.")
""")
