"""The functions and objects that make indices, ranges and grids."""

import numpy as np
import pytest

import cxarray as cx
from expressions import assert_expression_matches, assert_matches_for_each, lines

CASES = lines("""
    xp.diag_indices(3), xp.diag_indices(0, 3), xp.diag_indices_from(z)
    xp.diag_indices_from(m)
    xp.diag_indices_from(v)
    xp.tril_indices_from(m, 1), xp.triu_indices_from(m.T, -1), xp.tril_indices_from(e)
    z[xp.triu_indices(4, 1)] = 0; z
    xp.triu_indices_from(t)
    xp.mask_indices(3, xp.triu, 1), xp.mask_indices(0, xp.tril)
    xp.unravel_index(i * 3, (2, 3, 2)), xp.unravel_index([[5], [1]], (2, 3), "F")
    xp.unravel_index(m.argmax(), m.shape), xp.unravel_index(0, ())
    xp.unravel_index(2, 3),
    xp.unravel_index(i[:0], (0, 2)), xp.unravel_index(i.astype("u1"), (1, 300))
    xp.unravel_index(2**62 + 5, (2**31 + 1, 2**31))
    xp.unravel_index(i, (4,))[0][...] = 0; i
    xp.unravel_index(6, (2, 3))
    xp.unravel_index(i - 1, (2, 3))
    xp.unravel_index(0, (0,))
    xp.unravel_index([0], ())
    xp.unravel_index([1.0], (2,))
    xp.unravel_index(0, (2**32, 2**32))
    xp.unravel_index(0, (2,), "K")
    xp.ravel_multi_index((i[:, None], [0, 1]), (4, 2)),
    xp.ravel_multi_index((1, 2), (2, 3)),
    xp.ravel_multi_index(t[:, 0], (3, 2), ("wrap", "clip"), "F")
    xp.ravel_multi_index((i[:0], 0), (0, 2)), xp.ravel_multi_index((), ())
    xp.ravel_multi_index((i.astype("u1"), 299), (4, 300)), xp.ravel_multi_index([i], 9)
    xp.ravel_multi_index((i, -1), (4, 2))
    xp.ravel_multi_index((i, i), (4, 3))
    xp.ravel_multi_index((i, i[:2]), (4, 4))
    xp.ravel_multi_index((i,), (4, 4))
    xp.ravel_multi_index((v,), (4,))
    xp.ravel_multi_index((i,), (0,), "wrap")
    xp.ravel_multi_index((i,), (4,), "other")
    list(xp.ndindex(2, 1)), list(xp.ndindex(m.shape)), xp.s_[1:, ...], xp.index_exp[::2]
    list(xp.ndenumerate(m.T)), list(xp.ndenumerate(s)), list(xp.ndenumerate(e))
    b = xp.broadcast(m[:, :1], v, 1); b.shape, b.nd, b.ndim, b.size, b.numiter, list(b)
    b = xp.broadcast(i, 2); next(b); k = b.index; b.reset(); \
        k, b.index, list(b.iters[0])
    xp.broadcast(xp.broadcast(1, i), s).numiter, xp.broadcast().shape
    list(xp.broadcast(e)),
    xp.broadcast(v, i)
    xp.r_[v, 0, 1:4, [1j]], xp.r_[:3], xp.r_[0:1:4j, 2], xp.r_[1], xp.r_[5:1:-1.5]
    xp.r_[z[0], 2.5], xp.r_[t[0, 0], 1], xp.r_[True, False], xp.r_[z[0], v.max()]
    xp.r_[m, m], xp.r_["-1", m, m], xp.r_["0,2", v, v], xp.r_["1,2,0", v, :6]
    xp.r_["0,3,1", v, v], xp.r_["0,3,-2", m, m], xp.r_["0, 3, 0", m, m]
    xp.r_["0,2", 1, 2],
    xp.c_[v, v], xp.c_[m, :3], xp.c_[1, 2], xp.c_[v[None], 0], xp.c_["0", v, v]
    xp.c_[t, t],
    xp.r_[m, v]
    xp.r_[v, "0"]
    xp.r_["x", v]
    xp.r_["0,2,3", v]
    xp.r_[()]
    xp.r_[t[0, 0].astype("i1"), 300]
    xp.mgrid[:3], xp.mgrid[1:2:0.25], xp.mgrid[-1:1:5j], xp.ogrid[0:1:1j], xp.ogrid[3:0]
    xp.mgrid[:2, 5:0:-2], xp.mgrid[0:1:4j, :2, 0:1:0.3], xp.mgrid[:2,], xp.mgrid[:0, :2]
    xp.ogrid[:2, 1:4], xp.ogrid[0:1:3j, 2:3:1j], xp.ogrid[0:1:0j, :1]
    xp.mgrid[v.min() : v.max() : 3j, : i[0]], xp.ogrid[z.real[0, 0] : 9 : 2, :2]
    x, y = xp.mgrid[:2, :3]; x[0] = 7; y += 1; x, y
    xp.mgrid[:2, 3:0]
    xp.mgrid[:2, 0:1:0]
""")


@pytest.mark.parametrize("source", CASES)
def test_expression(source):
    assert_expression_matches(source)


@pytest.mark.parametrize("name", ["tril_indices", "triu_indices"])
def test_triangles(name):
    assert_matches_for_each(
        f"xp.{name}(n, k, columns)",
        n=[0, 1, 4],
        k=[-9, -4, -3, -1, 0, 1, 2, 5, 6, 9],
        columns=[None, 0, 2, 6],
    )


def test_a_triangle_takes_memory_for_itself_and_not_for_the_matrix():
    with cx.profile() as cost:
        cx.eval(cx.triu_indices(2_000, 1_900))
    assert cost.bytes_allocated < 2_000**2 / 10


def test_wrapped_positions_do_not_wait():
    with cx.profile() as cost:
        cx.ravel_multi_index(cx.ogrid[:2_000, :3_000], (50, 50), "wrap")
    assert cost.kernels == 0


def test_a_range_needs_a_stop():
    for maker in (cx.mgrid, cx.ogrid, cx.r_):
        with pytest.raises(TypeError, match="slice with a stop"):
            maker[1:, :2]


@pytest.mark.devices("cpu")
@pytest.mark.parametrize(
    "grid", ["xp.mgrid[0:1:500j, 0:2:400j]", "xp.indices((500, 400))"]
)
def test_a_grid_takes_no_memory(grid):
    with cx.profile() as cost:
        x, y = eval(grid, {"xp": cx})
        total = float((x * y).sum())
    assert total == pytest.approx(eval(grid, {"xp": np}).prod(0).sum())
    assert cost.bytes_allocated < x.nbytes / 10


def test_a_matrix_directive_is_refused():
    with pytest.raises(ValueError, match="no matrix type"):
        cx.r_["r", 1, 2]
