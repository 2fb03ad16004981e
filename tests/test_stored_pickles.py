"""What users have pickled must go on loading.

`version_1.pickle` was written by cxarray 0.1.0 and is never rewritten. It names private
modules, which therefore cannot move. A new format gets a file of its own beside it.
"""

import pickle
from pathlib import Path

import numpy as np
import pytest

import cxarray as cx
from comparisons import assert_equal

pytestmark = pytest.mark.devices("cpu")

TABLE = np.arange(24).reshape(2, 3, 4)
MATRIX = np.diag([1.0, 4.0])


@pytest.fixture
def stored():
    return pickle.loads(Path(__file__).with_name("version_1.pickle").read_bytes())


def test_arrays_keep_their_dtype_order_and_device(stored):
    assert_equal(stored["fortran"], TABLE * 1j)
    assert stored["fortran"].flags.fnc and stored["fortran"].device == "cpu"
    assert_equal(stored["bfloat16"], TABLE.astype(cx.bfloat16))
    assert stored["bfloat16"].device == "auto"
    assert type(stored["scalar"]) is type(cx.arange(1)[0]) and stored["scalar"] == 276


def test_an_array_in_pieces_loads_whole(stored):
    want = TABLE.transpose(1, 2, 0)
    assert_equal(stored["pieces"], want)
    assert stored["pieces"].strides == want.strides


@pytest.mark.parametrize("name", ["eig", "eigh", "qr", "slogdet", "svd"])
def test_results_of_linear_algebra(stored, name):
    got, want = stored[name], getattr(np.linalg, name)(MATRIX)
    assert type(got) is type(getattr(cx.linalg, name)(MATRIX))
    for field in want._fields:
        np.testing.assert_allclose(getattr(got, field), getattr(want, field))


@pytest.mark.parametrize("name", ["unique_all", "unique_counts", "unique_inverse"])
def test_results_of_unique(stored, name):
    want = getattr(np, name)([1, 1, 3])
    for field in want._fields:
        assert_equal(getattr(stored[name], field), getattr(want, field))


@pytest.mark.parametrize("name", ["default_rng", "RandomState"])
def test_a_generator_goes_on_with_its_stream(stored, name):
    generator, following = stored[name]
    assert generator.random(3).tolist() == following


def test_functions_load_by_name(stored):
    assert stored["functions"] == [cx.add, cx.matmul, cx.fft.fft, cx.sort]
