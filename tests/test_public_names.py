"""Every name and keyword that a user can reach is a peer's, or is listed as ours."""

import importlib
import inspect
import io
import pickle
import pkgutil
from inspect import Parameter

import numpy as np
import pytest
import scipy.linalg
import scipy.special

import cxarray as cx

OUR_OWN_NAMES = {"devices", "eval", "explain", "options", "profile", "set_options"}
OUR_OWN_NAMES |= {"metal_kernel", "register_dtype", "special"}
OUR_OWN_NAMES |= {"associative_scan", "linear_recurrence"}
OUR_OWN_NAMES |= {"checkpoint", "custom_vjp", "grad", "hessian", "jacfwd", "jacrev"}
OUR_OWN_NAMES |= {"jvp", "stop_gradient", "value_and_grad", "vjp", "vmap"}
FROM_SCIPY = {"expm", "lu_factor", "lu_solve", "schur", "solve_triangular"}
# Older versions of NumPy that cxarray supports lack these.
RECENT_NAMES = {"matvec", "unstack", "vecmat"}
COUNTS = "kernels cpu_kernels gpu_kernels compiles fallbacks"
COUNTS += " bytes_allocated bytes_copied"

# For each public module: what it follows, and the names that it adds.
MODULES = {
    "cxarray": ([np], " ".join(OUR_OWN_NAMES)),
    "cxarray.emath": ([np.emath], ""),
    "cxarray.fft": ([np.fft], ""),
    "cxarray.lib": ([np.lib], "autoray dask"),
    "cxarray.lib.autoray": ([], "register"),
    "cxarray.lib.dask": ([], "dask_setup"),
    "cxarray.lib.stride_tricks": ([np.lib.stride_tricks], ""),
    "cxarray.linalg": ([np.linalg, scipy.linalg], ""),
    "cxarray.random": ([np.random], "complex_normal"),
    "cxarray.special": ([scipy.special], ""),
    "cxarray.testing": ([np.testing], ""),
}


def archive(xp):
    xp.savez(stream := io.BytesIO(), x=xp.ones(1))
    return xp.load(io.BytesIO(stream.getvalue()))


# Each is made by both libraries, and has the names that ours adds.
SHARED_OBJECTS = {
    "xp.ones(2)": "",
    "xp.ones(2).flags": "",
    "xp.ones(2).flat": "",
    "xp.add": "",
    "xp.matmul": "",
    "xp.dot": "",
    "xp.mgrid": "",
    "xp.r_": "",
    "xp.broadcast(1)": "",
    "xp.ndenumerate([1])": "",
    "xp.poly1d([1])": "",
    "xp.vectorize(abs)": "",
    "xp.errstate()": "",
    "xp.finfo(xp.float32)": "",
    "xp.unique_all([1])": "",
    "xp.linalg.svd([[1]])": "",
    "archive(xp)": "",
    "xp.random.default_rng(0)": "complex_normal",
    "xp.random.default_rng(0).bit_generator": "",
    "xp.random.RandomState(0)": "complex_normal",
}
# Each has what it is a kind of, and the names that it adds.
OWN_OBJECTS = {
    "cx.ones(2).sum()": (np.ndarray, "as_integer_ratio is_integer"),
    "cx.profile()": (object, COUNTS),
    "cx.options()": (object, ""),
    "cx.explain()": (tuple, ""),
    "cx.explain(cx.ones(10**5) + 1)[0]": (
        tuple,
        "device domain label listing loads ops source stores",
    ),
    "cx.custom_vjp(abs)": (object, "defvjp"),
    "cx.metal_kernel('k', [], ['out'], '')": (object, ""),
    "cx.__array_namespace_info__()": (
        object,
        "capabilities default_device default_dtypes devices dtypes",
    ),
}
# The keywords that NumPy's function of the same name lacks.
OUR_OWN_KEYWORDS = {
    "device": "array astype geomspace identity indices logspace tri",
    "descending": "argsort sort",
    "dtype": "fftfreq rfftfreq",
    "start": "arange",  # NumPy takes it, but its signature spells it otherwise.
    "b": "dot",
}

pytestmark = pytest.mark.devices("cpu")


def public_names(owner):
    """Include those that a `__dir__` leaves out."""
    names = {*dir(owner), *getattr(owner, "__dict__", ())}
    return {name for name in names if not name.startswith("_")}


def listed_names(module):
    return {name for name in dir(module) if not name.startswith("_")}


def parameters(function):
    """Give the kind of each parameter, or None if it has no signature."""
    try:
        found = inspect.signature(function).parameters
    except (TypeError, ValueError):
        return None
    return {name: each.kind for name, each in found.items()}


def added_keywords(ours, peers):
    """List the (function, keyword) pairs that no peer has."""
    by_name = Parameter.KEYWORD_ONLY, Parameter.POSITIONAL_OR_KEYWORD
    added = set()
    for name in public_names(ours):
        kinds = parameters(getattr(ours, name, None)) or {}
        mine = {keyword for keyword, kind in kinds.items() if kind in by_name}
        known = [parameters(getattr(peer, name)) for peer in peers if name in dir(peer)]
        if known and all(k and Parameter.VAR_KEYWORD not in k.values() for k in known):
            mine = mine.difference(*known)
        else:  # Nothing says what it should take, but this one is always internal.
            mine &= {"caller"}
        added |= {(name, keyword) for keyword in mine}
    return added


def test_every_public_module_is_listed():
    found = {module.name for module in pkgutil.walk_packages(cx.__path__, "cxarray.")}
    assert {name for name in found if "._" not in name} == MODULES.keys() - {"cxarray"}


@pytest.mark.parametrize("name", MODULES)
def test_a_module_has_only_what_it_promises(name):
    module, (peers, own) = importlib.import_module(name), MODULES[name]
    promised = {*module.__all__, *own.split()}
    assert public_names(module) <= promised
    theirs = RECENT_NAMES.union(*map(listed_names, peers))
    assert promised - theirs == set(own.split())


def test_the_submodules_are_complete():
    assert listed_names(cx.linalg) == set(np.linalg.__all__) | FROM_SCIPY
    assert listed_names(cx.testing) <= set(np.testing.__all__)
    assert listed_names(cx.fft) == set(np.fft.__all__)


def test_a_star_import_gives_every_name_but_eval():
    namespace = {}
    exec("from cxarray import *", namespace)
    assert namespace.keys() - {"__builtins__"} == listed_names(cx) - {"eval"}


@pytest.mark.parametrize("source", SHARED_OBJECTS)
def test_an_object_has_numpys_attributes(source):
    ours, theirs = (eval(source, {"xp": xp, "archive": archive}) for xp in (cx, np))
    added = public_names(ours) - public_names(theirs)
    assert added == set(SHARED_OBJECTS[source].split())


@pytest.mark.parametrize("source", OWN_OBJECTS)
def test_an_object_of_ours_has_the_listed_attributes(source):
    base, own = OWN_OBJECTS[source]
    assert public_names(eval(source)) - public_names(base) == set(own.split())


@pytest.mark.skipif(
    np.lib.NumpyVersion(np.__version__) < "2.4.0", reason="NumPy lacks later keywords"
)
def test_every_keyword_is_a_peers_or_listed_as_ours():
    rng = np.random.default_rng(0)
    owners = {name: peers for name, (peers, _) in MODULES.items()}
    owners["cxarray.random"] = [np.random, rng]  # Its functions take both sets.
    pairs = [(importlib.import_module(name), peers) for name, peers in owners.items()]
    pairs += [(cx.eye(2), [np.eye(2)]), (cx.add, [np.add])]
    pairs += [(cx.random.default_rng(0), [rng])]
    added = set().union(*(added_keywords(*pair) for pair in pairs))
    assert ("tri", "device") in added
    assert added <= {
        (name, keyword)
        for keyword, names in OUR_OWN_KEYWORDS.items()
        for name in names.split()
    }


@pytest.mark.parametrize("name", ["cxarray.emath", "cxarray.fft", "cxarray.lib.dask"])
def test_functions_pickle_by_their_public_names(name):
    module = importlib.import_module(name)
    for function in (getattr(module, each) for each in module.__all__):
        assert function.__module__ == name
        assert pickle.loads(pickle.dumps(function)) is function
