"""`dot`, `tensordot`, `einsum` and their relatives, against NumPy."""

import itertools

import numpy as np
import pytest

import cxarray as cx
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
    "name", ["dot", "inner", "vdot", "outer", "matmul", "vecdot", "matvec", "vecmat"]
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


@pytest.mark.parametrize("name", ["dot", "inner", "vdot", "tensordot", "vecdot"])
def test_a_mismatch_names_the_call(name):
    with pytest.raises(ValueError, match=f"{name}: "):
        getattr(cx, name)(cx.zeros((2, 3)), cx.zeros((4, 5)))
