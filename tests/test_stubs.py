"""The type stubs describe the extension, and a user's script checks against them."""

import ast
import inspect
import subprocess
import sys
from pathlib import Path

import pytest

import cxarray as cx
from cxarray import _core

pytestmark = pytest.mark.devices("cpu")

PACKAGE = Path(cx.__file__).parent
STUB = ast.parse((PACKAGE / "_core.pyi").read_text())


def declarations(scope):
    """Map each name that a module or a class declares to its first statement."""
    found = {}
    for node in scope.body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            found.setdefault(node.name, node)
        elif isinstance(node, ast.AnnAssign):
            found.setdefault(node.target.id, node)
    return found


def public(names):
    return {name for name in names if not name.startswith("_")}


def test_the_stub_and_the_extension_have_the_same_names():
    assert (PACKAGE / "py.typed").exists()
    declared = declarations(STUB)
    assert public(declared) == public(vars(_core))
    assert public(declarations(declared["ufunc"])) == public(vars(cx.ufunc))
    stubbed = declarations(declared["ndarray"]).keys()
    assert stubbed <= {*vars(cx.ndarray), *vars(_core.real_scalar)}
    # `ctypes` only raises, and `object` declares the others well enough.
    assert (
        vars(cx.ndarray).keys() - stubbed
        <= {"ctypes", "__delitem__", "__module__"} | vars(object).keys()
    )


@pytest.mark.parametrize("name", ["ndarray", "ufunc"])
def test_methods_have_the_declared_parameters(name):
    kind, compared = getattr(_core, name), 0
    for method, node in declarations(declarations(STUB)[name]).items():
        value = vars(kind).get(method)
        has_signature = getattr(value, "__text_signature__", inspect.isfunction(value))
        if method.startswith("_") or not has_signature:
            continue
        _, *parameters = inspect.signature(value).parameters.values()
        named = [
            p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)
        ]
        declared = [a.arg for a in node.args.args + node.args.kwonlyargs]
        assert [p.name for p in named] == [a for a in declared if a != "self"], method
        compared += 1
    assert compared >= 5


SCRIPT = """
from typing import assert_type

import numpy as np

import cxarray as cx

x = cx.linspace(0, 1, 8)
z = cx.fft.fft(cx.exp(1j * x)).reshape(2, 4)
z.shape = (4, 2)
z[0] += np.ones(2)
assert_type(cx.linalg.norm(z.std(axis=0, ddof=1) @ z.T), cx.ndarray)
assert_type(cx.from_dlpack(np.from_dlpack(z)), cx.ndarray)
print(float(x.sum()), round(x.max(), 2))
with cx.profile() as cost:
    assert_type(cost.fallbacks, int)
x.mean(axes=0)  # type: ignore[call-arg]
x.size = 3  # type: ignore[misc]
"""


def test_a_script_checks_strictly(tmp_path):
    pytest.importorskip("mypy")
    command = [sys.executable, "-m", "mypy", "--strict", "-c", SCRIPT]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
