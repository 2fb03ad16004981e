"""`dot`, `tensordot`, `einsum` and their relatives, against NumPy."""

import itertools
import pickle

import numpy as np
import pytest

import cxarray as cx
from interpreter import python_calls
from oracle import DTYPES, assert_matches_numpy, sample

pytestmark = pytest.mark.usefixtures("device", "machinery")

SHAPES = [(), (0,), (1,), (4,), (3, 4), (4, 3), (4, 0), (2, 4, 4), (2, 1, 4, 3)]


def exact(shape, dtype="complex128", seed=0):
    """Draw small whole numbers, whose products and sums are exact in any order."""
    x = sample(shape, "i1", seed).astype(dtype)
    if x.dtype.kind == "c":
        x += 1j * sample(shape, "i1", seed + 100)
    return x


def einsum(xp, *operands):
    return xp.einsum(*operands)


@pytest.mark.parametrize(
    "name",
    ["dot", "inner", "vdot", "outer", "kron", "matmul", "vecdot", "matvec", "vecmat"],
)
def test_products_of_every_shape_and_dtype(name):
    if not hasattr(np, name):
        pytest.skip(f"this NumPy has no {name}")

    def program(xp, a, b):
        return getattr(xp, name)(a, b)

    for a, b in itertools.product(SHAPES, repeat=2):
        assert_matches_numpy(program, exact(a), exact(b, seed=1), order=True)
    for a, b in itertools.product(DTYPES, ["bool", "uint8", "int32", "float16", "c8"]):
        assert_matches_numpy(program, exact((3, 3), a), exact((3, 3), b, 1), ulps=2)


SHORTCUTS = ["dot", "inner", "vdot", "vecdot", "matvec", "vecmat"]


@pytest.mark.devices("cpu", "gpu")  # At random, the two calls could go to one each.
@pytest.mark.parametrize("name", SHORTCUTS)
def test_a_shortcut_runs_no_python_and_gives_the_functions_bits(name):
    function = getattr(cx, name)
    assert pickle.loads(pickle.dumps(function)) is function
    for size, dtypes in itertools.product([3, 30], [("c8", "c8"), ("f4", "c16")]):
        a, b = (cx.asarray(sample((size, size), t, i)) for i, t in enumerate(dtypes))
        got, want = function(a, b), function.__wrapped__(a, b)
        np.testing.assert_array_equal(np.array(got), np.array(want), strict=True)
        assert type(got) is type(want)
        assert python_calls(function, a, b) == []


def test_a_repeated_einsum_of_two_operands_runs_no_python():
    a, b = exact((5, 3, 4)), exact((4, 6), seed=1)
    x, y = cx.asarray(a), cx.asarray(b)
    for subscripts in ["bij,jk->bik", "bij,jk->kib"] * 3:
        got = cx.einsum(subscripts, x, y, optimize=True)
        np.testing.assert_array_equal(np.array(got), np.einsum(subscripts, a, b))
    assert python_calls(cx.einsum, "bij,jk->bik", x, y) == []
    for _ in range(3):
        assert isinstance(cx.einsum("i,i", y[0], y[1]), cx._core.scalar)
        assert cx.shares_memory(cx.einsum("ij", y), y)


def test_dot_arguments():
    def program(xp, a, out):
        return a.dot(a.T, out=out) is out, out

    a = exact((3, 3), "f4")
    for out in (np.zeros((3, 3), "f4"), np.zeros((3, 3)), np.zeros(3, "f4")):
        assert_matches_numpy(program, a, out)
    assert_matches_numpy(lambda xp, a: program(xp, a, a), a)
    assert_matches_numpy(lambda xp, a: (xp.dot(a, 2.0), xp.dot(2, 3)), a)
    assert_matches_numpy(lambda xp, a: xp.outer(a[0], a[1], out=a), a)


def test_vecdot_arguments():
    a, b = exact((3, 4, 3)), exact((4, 3), seed=1)
    for axis, keepdims in itertools.product([0, -1, -2, 2], [False, True]):
        assert_matches_numpy(
            lambda xp, a, b, i, k: xp.vecdot(a, b, axis=i, keepdims=k),
            *(a, a[::-1] if axis >= 0 else b, axis, keepdims),
        )
    assert_matches_numpy(lambda xp, a, b: xp.vecdot(a, b, out=a[..., 0]), a, b)
    assert_matches_numpy(lambda xp, a, b: np.vecdot(a, b), a, b)


@pytest.mark.parametrize(
    ("name", "right", "keywords"),
    [
        ("matmul", (4, 2, 5), {"axes": [(0, 1), (0, 2), (2, 0)]}),
        ("matmul", (2, 5, 4), {"axes": [(0, -2), (-1, 1), (-1, -2)], "dtype": "c16"}),
        ("matmul", (4,), {"axes": [(2, 1), 0, (0,)]}),
        ("matmul", (4, 2, 5), {"axes": [(0, 1), (0, 2)]}),
        ("matmul", (4, 2, 5), {"axes": ((0, 1), (0, 2), (2, 0))}),
        ("matmul", (4, 2, 5), {"axes": [(0, 1), 0, (2, 0)]}),
        ("matmul", (4, 2, 5), {"axes": [(1, 1), (0, 2), (2, 0)]}),
        ("matmul", (4, 2, 5), {"axes": [(0, 3), (0, 2), (2, 0)]}),
        ("matmul", (2, 2), {"axes": None}),
        ("matmul", (2, 2), {"axis": 0}),
        ("vecdot", (4, 3, 2), {"axes": [1, (0,)]}),
        ("vecdot", (4, 3, 2), {"axes": [1, 0, ()]}),
        ("vecdot", (4, 3, 2), {"axes": [1, 0], "keepdims": True}),
        ("vecdot", (4, 3, 2), {"axes": [1, 0, 1], "keepdims": True}),
        ("vecdot", (4, 3, 2), {"axes": [1, 0, 1]}),
        ("vecdot", (3, 4, 2), {"axes": [1, 1], "axis": 1}),
        ("matvec", (4, 2), {"axes": [(0, 1), 0, 0]}),
        ("matvec", (4, 2), {"axes": [(0, 1), 0]}),
        ("matvec", (4, 2), {"axis": 0}),
        ("vecmat", (5, 2, 4), {"axes": [1, (2, 0), 1]}),
    ],
)
def test_core_axes_may_lie_anywhere(name, right, keywords):
    def program(xp, a, b):
        return getattr(xp, name)(a, b, **keywords)

    assert_matches_numpy(program, exact((3, 4, 2), "c8"), exact(right, "c8", 1))


def test_matmul_with_axes_writes_to_out():
    def program(xp, a, out):
        axes = [(1, 0), (0, 1), (1, 0)]
        return xp.matmul(a, a[:, :2], out, axes=axes) is out, out

    assert_matches_numpy(program, exact((4, 3)), np.zeros((2, 3), complex))


def test_kron_of_strided_operands_and_many_axes():
    def program(xp, a, b):
        tall = b.reshape(-1, *[1] * 20)
        return (
            xp.kron(a.T, b[::-1]),
            xp.kron(tall, a),
            xp.kron([1, 2], a),
            xp.kron(2, a),
        )

    assert_matches_numpy(program, exact((5, 3)), exact((2, 4), "f4"))


@pytest.mark.filterwarnings("ignore:.*2-dimensional vectors")
def test_cross():
    def program(xp, a, b, keywords):
        return xp.cross(a, b, **keywords)

    shapes = [(), (2,), (3,), (4,), (0, 3), (2, 3), (3, 2), (5, 1, 3)]
    for a, b in itertools.product(shapes, repeat=2):
        assert_matches_numpy(program, exact(a), exact(b, seed=1), {}, order=True)
    for a, b in itertools.product(DTYPES, ["bool", "uint8", "float32"]):
        assert_matches_numpy(program, exact((4, 3), a), exact(3, b, 1), {})
    a, b = exact((3, 2, 3)), exact((3, 2, 3), seed=1)
    for name, axis in itertools.product(["axis", "axisa", "axisb", "axisc"], [0, 1, 3]):
        assert_matches_numpy(program, a, b, {name: axis}, order=True)
    assert_matches_numpy(program, np.array([1.0, 2]), np.array([np.inf, 1, 1]), {})


def test_cross_deprecates_two_components():
    with pytest.warns(DeprecationWarning, match="2-dimensional") as caught:
        cx.cross([1, 2], [3, 4, 5])
    assert caught[0].filename == __file__


def test_trace():
    for shape, dtype in itertools.product([3, (3, 4), (2, 3, 4)], ["i1", "c8"]):
        x = exact(shape, dtype)
        assert_matches_numpy(lambda xp, x: (xp.trace(x), x.trace(1, -1, 0, "c16")), x)


@pytest.mark.parametrize(
    ("a", "b", "axes"),
    [
        ((3, 4), (3, 4), 2),
        ((3, 4), (4, 5), 1),
        ((3, 4), (2,), 0),
        ((), (), 0),
        ((20, 3, 17), (3, 18), (1, 0)),
        ((17, 3, 2, 4), (4, 19, 3), ([1, -1], [2, 0])),
        ((2, 0, 3), (3, 0, 4), ([1, 2], [1, 0])),
        ((0, 3), (3, 1), 1),
        ((1, 1), (1, 5), 1),
        ((3, 4), (4, 3), ((0, 1), (1, 0))),
        ((3, 4), (3, 4), 1),
        ((3, 1), (4, 3), 1),
        ((3, 4), (3, 4), ([0, 1], [0])),
        ((3, 3), (3, 3), ([0, 0], [0, 1])),
        ((3,), (3,), 2),
    ],
)
def test_tensordot(a, b, axes):
    def program(xp, x, y):
        return xp.tensordot(x, y, axes), xp.tensordot(x.copy("F"), xp.flip(y), axes)

    for dtype in ("bool", "int8", "float16", "complex64"):
        assert_matches_numpy(program, exact(a, dtype), exact(b, dtype, 1), order=True)


EXTENTS = {"i": 3, "j": 4, "k": 18, "l": 2, "B": 5, "u": 1, "z": 0}


def operands_for(subscripts, dtype="complex128"):
    terms = subscripts.replace(" ", "").replace("...", "Bl").partition("->")[0]
    return [
        exact([EXTENTS[label] for label in term], dtype, seed)
        for seed, term in enumerate(terms.split(","))
    ]


@pytest.mark.parametrize(
    "subscripts",
    [
        "",
        "i",
        "ji",
        "iB",
        "ij->",
        "ijk->j",
        "ii",
        "ii->i",
        "iji->ji",
        "uu->u",
        "zz",
        "zi->i",
        "...ii->...i",
        "i...->...",
        ",",
        ",ij",
        "k,k",
        "i,j",
        "ij,ij->ij",
        "ij,ji",
        "ij,jk",
        " ij , jk -> ki ",
        "ij,kl->",
        "iz,zj",
        "zi,ij",
        "iu,uj",
        "Bij,Bjk->Bik",
        "Bij,Bij->B",
        "ikj,jBl->lkBi",
        "...ij,...j",
        "...i,i->...",
        "ii,ij,jj",
        "i,i,i",
        "ij,jk,kl,li",
        "ij,jk,kl,lB,Bi,i,j,l->k",
    ],
)
def test_einsum(subscripts):
    for dtype in ("bool", "int8", "complex128"):
        assert_matches_numpy(einsum, subscripts, *operands_for(subscripts, dtype))


def test_a_repeated_einsum_follows_the_values_layouts_and_dtypes():
    def program(xp, a, b):
        operands = [a, a + 1, a.T, a[::-1], a.real, a.real.astype("f2"), a.copy("F"), a]
        return [
            (xp.einsum("iij,kj->ik", x, b), xp.einsum("iji->j", x), xp.tensordot(x, b))
            for x in operands
        ]

    assert_matches_numpy(program, exact((4, 4, 4)), exact((4, 4), "f2", 1))


def test_a_repeated_einsum_plans_nothing():
    a = cx.asarray(exact((6, 6, 3, 3)))
    cx.einsum("...ab,...cb,...cd", a, a, a)
    assert len(python_calls(cx.einsum, "...ab,...cb,...cd", a, a, a)) <= 10


@pytest.mark.parametrize(
    "subscripts", ["ij", "ij,jk", "ij,jk,k", "...i,ij,j...", "ij,jk,kl,lB,Bi,i,j,l->k"]
)
def test_numpy_can_follow_an_einsum_path(subscripts):
    operands = operands_for(subscripts)
    path, table = cx.einsum_path(subscripts, *operands)
    assert len(table.splitlines()) == len(operands) + 2
    assert_matches_numpy(
        lambda xp, *x: xp.einsum(subscripts, *x, optimize=path), *operands
    )


def test_einsum_path_is_as_cheap_as_numpys_best():
    def cost(path):
        report = np.einsum_path(subscripts, *operands, optimize=path)[1]
        return float(report.partition("Optimized FLOP count:")[2].split()[0])

    subscripts = "ab,bc,cd,de,ef"
    extents = [30, 35, 15, 5, 10, 20]
    operands = [np.zeros(shape) for shape in itertools.pairwise(extents)]
    assert cost(cx.einsum_path(subscripts, *operands)[0]) <= cost(("optimal", 10**9))


def test_random_einsums_on_strided_operands():
    rng = np.random.default_rng(0)

    def program(xp, subscripts, *arrays):
        views = [xp.flip(x + 1) if i % 2 else x.copy("F") for i, x in enumerate(arrays)]
        return xp.einsum(subscripts, *views)

    for _ in range(150):
        terms = [
            "".join(rng.choice(list("ijklBu"), rng.integers(1, 4)))
            for _ in range(rng.integers(1, 5))
        ]
        labels = rng.permutation(sorted(set("".join(terms))))
        subscripts = ",".join(terms) + "->" + "".join(labels[: rng.integers(4)])
        assert_matches_numpy(program, subscripts, *operands_for(subscripts))


@pytest.mark.parametrize(
    ("subscripts", "shapes"),
    [
        ("ij,jk", [(2, 1), (3, 4)]),
        ("i,i->i", [1, 0]),
        ("ij,ij->j", [(1, 3), (4, 1)]),
        ("...,...", [(3, 1), 4]),
        ("...i,...i", [(2, 1, 3), (4, 3)]),
        ("ij,jk", [(2, 3), (4, 5)]),
        ("ii", [(2, 3)]),
        ("ii", [(1, 3)]),
        ("ij", [3]),
        ("i", [(2, 3)]),
        ("i,j", [3]),
        ("i", [3, 3]),
        ("i->j", [3]),
        ("i->ii", [3]),
        ("i1", [(2, 3)]),
        ("i..", [(2, 3)]),
        ("...i...", [(2, 3)]),
        ("i->i->i", [3]),
        ("...i->i", [(2, 3)]),
        ("...,...", [2, 3]),
        ("i", []),
    ],
)
def test_einsum_broadcasts_and_rejects_as_numpys_does(subscripts, shapes):
    assert_matches_numpy(einsum, subscripts, *map(exact, shapes))


def test_einsum_with_lists_of_labels():
    a, b = exact((2, 3, 4)), exact((4, 3))
    assert_matches_numpy(einsum, a, [30, 1, 2], b, [2, 0])
    assert_matches_numpy(einsum, a, [..., 1, 2], b, [2, 1], [1, ...])
    assert_matches_numpy(einsum, b, [0, 52])
    assert_matches_numpy(einsum, b, [0, 1.5])


def test_einsum_of_one_operand_is_a_writable_view():
    def program(xp, x):
        xp.einsum("ii->i", x)[...] = 7
        xp.einsum("ij->ji", x)[0, 1] = 8
        return x

    assert_matches_numpy(program, exact((20, 20)))


@pytest.mark.parametrize(
    "keywords",
    [
        {"dtype": "f8"},
        {"dtype": "f2"},
        {"dtype": "i2", "casting": "unsafe"},
        {"order": "C"},
        {"order": "F"},
        {"order": "A"},
        {"order": "Z"},
        {"optimize": True, "order": "C"},
    ],
)
def test_einsum_keywords(keywords):
    def program(xp, a, b):
        return xp.einsum("ij,jk", a, b, **keywords)

    operands = exact((3, 4), "f4"), exact((4, 5), "i1")
    assert_matches_numpy(program, *operands, order="order" in keywords)


def test_einsum_writes_to_out():
    def program(xp, a, out):
        return xp.einsum("ij,jk", a, a, out=out) is out, out

    a = exact((3, 3), "f4")
    for out in (np.zeros((3, 3)), np.zeros((3, 3), "f2"), np.zeros(3, "f4")):
        assert_matches_numpy(program, a, out)
    assert_matches_numpy(lambda xp, a: program(xp, a, a), a)


@pytest.mark.parametrize("repeats", [1, 4])
def test_einsum_orders_a_chain_to_keep_intermediates_small(repeats):
    n = 200
    tall, wide, v = (cx.asarray(sample(shape)) for shape in [(n, 2), (2, n), n])
    operands = []
    for i in range(0, 2 * repeats, 2):
        operands += [tall, [i, i + 1], wide, [i + 1, i + 2]]
    with cx.profile() as cost:
        cx.eval(cx.einsum(*operands, v, [2 * repeats]))
    assert cost.bytes_allocated < n * n


@pytest.mark.devices("cpu", "mixed")
def test_transposed_operands_are_not_copied():
    a, b = cx.asarray(sample((4, 60, 50))), cx.asarray(sample((70, 60)))
    with cx.profile() as cost:
        result = cx.einsum("bji,kj->bik", a, b)
        cx.eval(result)
    assert cost.bytes_copied == 0
    assert cost.bytes_allocated < result.nbytes + b.nbytes


@pytest.mark.parametrize("machinery", ["default"], indirect=True)
@pytest.mark.parametrize("left", ["c8", "f4"])
def test_einsum_stores_no_conjugate_and_widens_no_real(left):
    links = cx.asarray(sample((6, 50, 3, 3), left))
    field = cx.asarray(sample((6, 50, 4, 3), "c8"))
    with cx.profile() as cost:
        cx.eval(cx.einsum("...ba,...sb->...sa", links, field.conj()))
    assert (cost.kernels, cost.bytes_allocated) == (1, field.nbytes)


@pytest.mark.parametrize("name", ["dot", "inner", "vdot", "tensordot", "vecdot"])
def test_a_mismatch_names_the_call(name):
    with pytest.raises(ValueError, match=f"{name}: "):
        getattr(cx, name)(cx.zeros((2, 3)), cx.zeros((4, 5)))
