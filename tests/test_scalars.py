"""The lazy scalars that stand where NumPy returns one of its own."""

import math
import numbers
import operator
from collections.abc import Hashable, Iterable

import numpy as np
import pytest

import cxarray as cx
from oracle import DTYPES, assert_matches_numpy, sample

PROGRAMS = {
    "bool": bool,
    "int": int,
    "float": float,
    "complex": complex,
    "index": operator.index,
    "round": round,
    "round to digits": lambda t: round(t, 1),
    "floor": lambda t: (math.floor(t), math.ceil(t)),
    "hash": hash,
    "format": lambda t: f"{t:.3e}",
    "item": lambda t: t.item(),
    "repeat": lambda t: ([0] * t, t * (1,), "ab" * t),
    "add a list": lambda t: t + [1, 2],  # noqa: RUF005
    "numbers": lambda t: [
        isinstance(t, kind)
        for kind in (numbers.Integral, numbers.Real, numbers.Complex)
    ],
    "collections": lambda t: (isinstance(t, Hashable), isinstance(t, Iterable)),
    "views": lambda t: (t[()], t[...], t[None], t.T, t.real, t.imag, t.reshape(())),
    "copies": lambda t: (t.copy(), t.astype("c16"), t.ravel(), t.reshape(1, 1)),
    "flags": lambda t: (t.flags.writeable, t.base, t.shape, t.ndim, t.size),
    "assign": lambda t: operator.setitem(t, (), 1),
    "len": len,
}


@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
@pytest.mark.parametrize("name", PROGRAMS)
def test_scalars_behave_as_numpys(name, device):
    for dtype in DTYPES:
        value = {"f": 2.75, "c": 2.75 - 1j}.get(dtype.kind, 3)
        x = np.array([value], dtype)
        assert_matches_numpy(lambda xp, x: PROGRAMS[name](x[0]), x, ulps=1)


def test_an_in_place_operator_rebinds_the_name(device, machinery):
    def program(xp, x):
        t, history = x.sum() * 0, []
        for dt in x:
            history.append(t)
            t += dt
            t **= 1
        t *= 1j
        return history, t

    assert_matches_numpy(program, sample(5, "int32"))


def test_a_scalar_aliases_nothing(device, machinery):
    x = cx.arange(1000.0)
    t = x[3]
    x[3] = -1
    for array in (t[...], t.reshape(1), cx.asarray(t), np.asarray(t)):
        array[...] = 7
    assert float(t) == 3
    with pytest.raises(TypeError, match="scalar cannot be changed"):
        cx.add(1, 2, out=t)


def test_a_zero_dimensional_array_is_mutable_and_unhashable():
    x = cx.zeros(3)
    cell, lone = x[1, ...], cx.array(1.0)
    alias = lone
    cell += 2
    lone *= 3
    assert (x.tolist(), float(alias)) == ([0, 2, 0], 3)
    assert not isinstance(lone, numbers.Number | Hashable)


def test_a_scalar_is_computed_only_when_it_is_read(device):
    x = cx.asarray(sample(10_000))
    with cx.profile() as cost:
        t = x.sum() / 2
    assert cost.kernels == 0
    assert float(t) == pytest.approx(sample(10_000).sum() / 2)


def test_scalars_are_dictionary_keys():
    x = cx.asarray([1.0, 2.0, np.nan])
    nan = x[2]
    table = {x[0]: "one", 2: "two", nan: "nan"}
    keep_addresses_busy = [float("nan") for _ in range(9)]
    assert (table[1], table[x[1]], table[nan]) == ("one", "two", "nan")
    assert keep_addresses_busy[0] not in table


def test_large_integers_stay_exact():
    t = cx.asarray([2**64 - 1], "uint64")[0]
    assert int(t) == math.floor(t) == math.trunc(t) == round(t) == 2**64 - 1
    assert (t.numerator, t.denominator, t.is_integer()) == (2**64 - 1, 1, True)


def test_a_complex_scalar_warns_when_it_becomes_real():
    with pytest.warns(np.exceptions.ComplexWarning):
        assert float(cx.asarray([2 + 1j])[0]) == 2
    with pytest.raises(TypeError):
        float(cx.array(2 + 1j))


def test_numpy_accepts_scalars():
    x = cx.asarray([1.5, 2.5], "float32")
    np.testing.assert_array_equal(
        np.array(list(x)), np.float32([1.5, 2.5]), strict=True
    )
    host = np.zeros(cx.asarray([3])[0])
    host[cx.asarray([1])[0]] = x[1]
    assert host.tolist() == [0, 2.5, 0]
