"""What the tests of saving and loading share."""

import io

import pytest

import cxarray as cx
from comparisons import assert_equal


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def written(writer, *args, **keywords):
    writer(stream := io.BytesIO(), *args, **keywords)
    return stream.getvalue()


def assert_same(got, want):
    assert type(got) is cx.ndarray
    assert_equal(got, want)
