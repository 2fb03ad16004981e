"""The public names, and the examples in their docstrings."""

import doctest
import importlib
import inspect
import pkgutil

import numpy as np
import pytest

import cxarray as cx

OUR_OWN_NAMES = {"devices", "eval", "explain", "options", "profile", "set_options"}
OUR_OWN_NAMES |= {"metal_kernel", "register_dtype", "special"}
OUR_OWN_NAMES |= {"associative_scan", "linear_recurrence"}
OUR_OWN_NAMES |= {"checkpoint", "custom_vjp", "grad", "hessian", "jacfwd", "jacrev"}
OUR_OWN_NAMES |= {"jvp", "stop_gradient", "value_and_grad", "vjp", "vmap"}
FROM_SCIPY = {"expm", "lu_factor", "lu_solve", "schur", "solve_triangular"}
# Older versions of NumPy that cxarray supports lack these.
RECENT_NAMES = {"matvec", "unstack", "vecmat"}

MODULES = [cx] + [
    importlib.import_module(module.name)
    for module in pkgutil.walk_packages(cx.__path__, "cxarray.")
    if module.name != "cxarray.__main__"
]
EXAMPLES = {
    test.name: test
    for module in MODULES
    for test in doctest.DocTestFinder().find(module, globs={"cx": cx})
    if test.examples
}


def public_names(module):
    return {name for name in dir(module) if not name.startswith("_")}


@pytest.mark.parametrize("name", EXAMPLES)
def test_example(name):
    report = []
    outcome = doctest.DocTestRunner(verbose=False).run(
        EXAMPLES[name], out=report.append
    )
    assert not outcome.failed, "".join(report)


def test_every_public_name_is_numpys_or_listed_as_ours():
    assert public_names(cx) - public_names(np) - RECENT_NAMES == OUR_OWN_NAMES
    assert public_names(cx.linalg) == set(np.linalg.__all__) | FROM_SCIPY
    assert public_names(cx.testing) <= set(np.testing.__all__)
    assert public_names(cx.fft) == set(np.fft.__all__)
    assert public_names(cx.ndarray) <= public_names(np.ndarray)


def test_a_star_import_gives_every_name_but_eval():
    namespace = {}
    exec("from cxarray import *", namespace)
    assert namespace.keys() - {"__builtins__"} == public_names(cx) - {"eval"}


@pytest.mark.parametrize(
    "module", [cx, cx.emath, cx.fft, cx.linalg, cx.random, cx.special]
)
def test_everything_public_in_python_has_an_example(module):
    for name in public_names(module):
        value = getattr(module, name)
        written = inspect.isfunction(inspect.unwrap(value)) or name in (
            "errstate",
            "options",
            "profile",
        )
        assert not written or ">>>" in value.__doc__, name
