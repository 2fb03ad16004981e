"""The inspection API, and what the Array API standard asks for beyond NumPy 2.4."""

import pickle

import numpy as np
import pytest

import cxarray as cx
from comparisons import assert_same_numbers
from oracle import DTYPES, sample

INFO = cx.__array_namespace_info__()
NUMPY_INFO = np.__array_namespace_info__()

KINDS = ["bool", "signed integer", "unsigned integer", "integral", "real floating"]
KINDS += ["complex floating", "numeric", None, ("bool", "real floating"), ()]
INFINITY = float("inf")


# Inspection


def test_an_array_gives_the_namespace_of_this_version():
    x = cx.zeros(3)
    assert x.__array_namespace__(api_version=cx.__array_api_version__) is cx


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_dtypes_of_a_kind(kind, device):
    assert INFO.dtypes(kind=kind, device=device) == NUMPY_INFO.dtypes(kind=kind)


def test_default_dtypes_are_those_of_new_arrays(device):
    assert INFO.default_dtypes(device=device) == {
        "real floating": cx.asarray(1.0, device=device).dtype,
        "complex floating": cx.asarray(1j, device=device).dtype,
        "integral": cx.asarray(1, device=device).dtype,
        "indexing": cx.argsort(cx.zeros(3, device=device)).dtype,
    }


@pytest.mark.devices("cpu")
def test_the_devices_take_arrays():
    assert INFO.devices() == cx.devices()
    assert INFO.default_device() == cx.zeros(3).device
    for name in INFO.devices():
        assert cx.zeros(3, device=name).device == name


def test_the_capabilities_are_real():
    capabilities = INFO.capabilities()
    most = capabilities.pop("max dimensions")
    assert cx.zeros((1,) * most).ndim == most
    with pytest.raises(ValueError, match=str(most)):
        cx.zeros((1,) * (most + 1))
    x = cx.asarray([0, 3, 3])
    assert capabilities == {
        "boolean indexing": x[x > 0].shape == (2,),
        "data-dependent shapes": cx.unique_values(x).shape == (2,),
    }


def test_inspection_refuses_unknown_names():
    for method in (INFO.dtypes, INFO.default_dtypes):
        with pytest.raises(ValueError, match="tpu"):
            method(device="tpu")
    with pytest.raises(ValueError, match="decimal"):
        INFO.dtypes(kind="decimal")


# Result types and keywords


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16"])
def test_finfo_has_python_floats(dtype):
    got, want = cx.finfo(cx.zeros(1, dtype)), np.finfo(dtype)
    for name in ("eps", "max", "min", "smallest_normal"):
        assert isinstance(getattr(got, name), float)
        assert getattr(got, name) == float(getattr(want, name))
    for name in ("bits", "dtype", "tiny", "epsneg", "nmant", "smallest_subnormal"):
        assert repr(getattr(got, name)) == repr(getattr(want, name))
    assert (repr(got), str(got)) == (repr(want), str(want))


def test_finfo_of_float32_survives_pickling():
    limits = pickle.loads(pickle.dumps(cx.finfo(cx.float32)))
    assert (limits.eps, limits.bits) == (2.0**-23, 32)


def test_clip_takes_either_bound_alone():
    host = sample(9, "i4")
    x = cx.asarray(host)
    assert_same_numbers(cx.clip(x), host)
    assert_same_numbers(cx.clip(x, 1), np.clip(host, 1, None))
    assert_same_numbers(cx.clip(x, max=1), np.clip(host, None, 1))
    assert_same_numbers(cx.clip(x, -1, max=2), np.clip(host, -1, 2))
    assert_same_numbers(cx.clip(x, -1, a_max=2), np.clip(host, -1, 2))


def with_ties_and_extremes(dtype):
    if dtype.kind == "b":
        return sample((3, 8), dtype)
    if dtype.kind in "iu":
        values = [np.iinfo(dtype).min, np.iinfo(dtype).max, 0, 1, 2]
    else:
        least = np.finfo(dtype).smallest_subnormal
        values = [0.0, -0.0, least, -least, 1.5, INFINITY, -INFINITY]
        values += [1.5 + 1j, 1.5 - 1j] if dtype.kind == "c" else []
    return np.random.default_rng(0).choice(np.array(values, dtype), (3, 8))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("axis", [0, 1])
def test_a_descending_sort_is_stable(dtype, axis):
    host = with_ties_and_extremes(dtype)
    backwards = np.argsort(np.flip(host, axis), axis, stable=True)
    order = host.shape[axis] - 1 - np.flip(backwards, axis)
    want = np.take_along_axis(host, order, axis)
    x = cx.asarray(host)
    assert_same_numbers(cx.argsort(x, axis=axis, descending=True), order)
    assert_same_numbers(cx.sort(x, axis=axis, descending=True), want)
    x.sort(axis, descending=True)
    assert_same_numbers(x, want)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "c8", "c16"])
def test_a_descending_sort_leaves_nan_last(dtype):
    host = np.array([1, np.nan, -INFINITY, 3, -np.nan], dtype)
    order = np.array([3, 0, 2, 1, 4])
    assert_same_numbers(cx.argsort(host, descending=True), order)
    assert np.array(cx.sort(host, descending=True)).tobytes() == host[order].tobytes()


def test_diff_takes_none_for_no_values():
    x = sample(6, "i4")
    assert_same_numbers(cx.diff(cx.asarray(x), prepend=None, append=None), np.diff(x))
    assert_same_numbers(
        cx.diff(cx.asarray(x), prepend=None, append=x[:1]), np.diff(x, append=x[:1])
    )


@pytest.mark.parametrize(("real", "result"), [("f4", "c8"), ("f8", "c16")])
@pytest.mark.devices("cpu")
def test_real_eigenvalues_are_complex(real, result):
    x = cx.asarray([[2, 1], [1, 2]], real)
    values, vectors = cx.linalg.eig(x)
    assert values.dtype == vectors.dtype == cx.linalg.eigvals(x).dtype == result


@pytest.mark.unsampled
@pytest.mark.devices("cpu", "gpu")
@pytest.mark.parametrize("start", [-np.pi * 1e154, 0.1 + 1j / 3])
def test_linspace_has_exact_ends(start):
    assert cx.linspace(start, np.e, 25)[::24].tolist() == [start, np.e]
    assert cx.linspace(start, np.e, 1).tolist() == [start]


@pytest.mark.unsampled
@pytest.mark.devices("cpu", "gpu")
def test_arange_has_an_exact_start():
    assert cx.arange(np.pi, 30)[0].item() == np.pi


# Special values


@pytest.mark.parametrize("dtype", ["c8", "c16"])
def test_tanh_at_infinity_takes_the_sign_of_the_imaginary_part(dtype):
    # sin(2 y), from which C99 takes it, is positive at 1 and negative at 2.
    parts = [(x, y) for x in (1, -1) for y in (1, 2, -1, -2)]
    z = cx.asarray([complex(x * INFINITY, y) for x, y in parts], dtype)
    assert_same_numbers(
        cx.tanh(z), np.array([complex(x, y * 0.0) for x, y in parts], dtype)
    )


@pytest.mark.parametrize("dtype", ["c8", "c16"])
def test_complex_expm1_of_zero_has_a_positive_real_part(dtype):
    parts = [(x, y) for x in (0.0, -0.0) for y in (0.0, -0.0)]
    z = cx.asarray([complex(x, y) for x, y in parts], dtype)
    assert_same_numbers(cx.expm1(z), np.array([complex(0, y) for _, y in parts], dtype))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_floor_division_with_an_infinity_is_the_quotient(dtype):
    pairs = [(a, b) for a in (INFINITY, -INFINITY) for b in (2.0, -2.0)]
    pairs += [(b, a) for a, b in pairs]
    x, y = cx.asarray(pairs, dtype).T
    assert_same_numbers(x // y, np.array([a / b for a, b in pairs], dtype))
