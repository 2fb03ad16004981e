"""How much of NumPy's surface there is, what replaces the rest, and its loading."""

import ast
import inspect
import re
import sys
from pathlib import Path

import numpy as np
import pytest

import cxarray as cx
import generate_coverage as coverage
from cxarray import _absent, _loading
from interpreter import run_python

pytestmark = pytest.mark.devices("cpu")

AREAS = coverage.areas()

# The time that an import takes goes with the number of its modules.
MOST_MODULES = 60
# NumPy's parameters that ours do not take by name.
KNOWN_GAPS = {
    "array": {"ndmax"},
    "clip": {"a_min", "a_max"},  # Keywords here: the Array API names their positions.
    "einsum_path": {"einsum_call"},  # NumPy documents it as private.
    "fill": {"value"},
    **{f"unique_{kind}": {"x"} for kind in ("all", "counts", "inverse", "values")},
}

each_area = pytest.mark.parametrize("area", AREAS, ids=lambda area: area.title)


def output_of(program):
    """Run a program in a new Python, and give the words that it prints."""
    return run_python("import sys, numpy as np", program, gpu=True, timeout=120).split()


@each_area
def test_nine_tenths_are_present(area):
    assert len(area.present) >= 0.9 * len(area.names) > 0


def test_the_page_is_current():
    written, wanted = coverage.PAGE.read_text("utf-8"), coverage.page()
    version = re.compile(r"for NumPy [\d.]+")
    if version.search(written)[0] != version.search(wanted)[0]:
        pytest.skip("the page is for another version of NumPy")
    assert written == wanted, "run python tools/generate_coverage.py"


def parameters_of(function, is_method):
    try:
        return list(inspect.signature(function).parameters.values())[is_method:]
    except ValueError:  # Some compiled functions have no signature.
        return None


def refused(theirs, ours):
    """Name NumPy's parameters that a call could not pass to ours in the same way."""
    signature = inspect.Signature(ours)
    for position, p in enumerate(theirs):
        own = signature.parameters.get(p.name)
        try:
            if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD):
                signature.bind_partial(*[None] * (position + 1))
            if p.kind in (p.KEYWORD_ONLY, p.POSITIONAL_OR_KEYWORD):
                signature.bind_partial(**{p.name: None})
        except TypeError:
            yield p.name
        if own and p.kind is p.POSITIONAL_OR_KEYWORD and ours.index(own) != position:
            yield p.name
        if own and p.default is not p.empty and own.default is p.empty:
            yield p.name


@each_area
def test_signatures_accept_numpys_parameters(area):
    gaps, compared = {}, 0
    for name in area.present:
        theirs, ours = (
            parameters_of(getattr(space, name), area.theirs is np.ndarray)
            for space in (area.theirs, area.ours)
        )
        if theirs is not None and ours is not None:
            compared += 1
            if names := set(refused(theirs, ours)) - KNOWN_GAPS.get(name, set()):
                gaps[name] = names
    assert not gaps
    assert compared > len(area.present) / 2


def test_each_name_left_out_says_what_to_do():
    absent = [name for name in np.__all__ if not hasattr(cx, name)]
    for name in [*absent, *np.__expired_attributes__, "trapz", "float", "in1d"]:
        with pytest.raises(AttributeError, match=rf"attribute '{name}'\. \w+"):
            getattr(cx, name)
    with pytest.raises(AttributeError, match=r"no attribute 'exq'$"):
        _ = cx.exq
    with pytest.raises(ImportError):
        from cxarray import matrix  # noqa: F401


def test_advice_is_for_absent_names_and_points_to_present_ones():
    for names, text in (_absent._LEFT_OUT | _absent._REMOVED).items():
        assert not any(hasattr(cx, name) for name in names.split())
        for path in re.findall(r"\bcx(?:\.\w+)+", text):
            assert eval(path) is not None


def test_the_import_loads_few_modules():
    loaded = output_of(
        "before = set(sys.modules)\n"
        "import cxarray as cx\n"
        "repr(cx.exp(1j * cx.linspace(0, 1, 5)).sum()), hasattr(cx, '__wrapped__')\n"
        "print(*set(sys.modules) - before)"
    )
    assert len(loaded) <= MOST_MODULES
    assert not {f"cxarray.{name}" for name in _loading.SUBMODULES} & set(loaded)
    packages = {name.partition(".")[0] for name in loaded}
    assert packages - sys.stdlib_module_names <= {"cxarray", "numpy"}


@pytest.mark.parametrize(
    "program",
    [
        "import cxarray.fft\nfrom cxarray import pad, linalg\n"
        "print(cxarray.fft.fft and pad is cxarray.pad and 'linalg' in vars(cxarray))",
        "import cxarray\nprint({'pad', 'random', 'exp'} <= set(dir(cxarray)))",
        "from cxarray import *\nprint(callable(pad) and callable(special.erf))",
        "import cxarray as cx, concurrent.futures as futures\n"
        "names = ['pad', 'grad', 'fft', 'linalg', 'save', 'special', 'cov', 'random']\n"
        "pool = futures.ThreadPoolExecutor(8)\n"
        "print(all(pool.map(lambda name: getattr(cx, name), names)))",
        "import cxarray as cx\nx = cx.eye(4)\n"
        "with cx.profile() as cost:\n"
        "    np.pad(x, 1), np.fft.fft(x), np.linalg.norm(x), np.emath.sqrt(x)\n"
        "print(cost.fallbacks == 0)",
    ],
    ids=["import", "dir", "star", "threads", "dispatch"],
)
def test_any_first_use_finds_the_rest(program):
    assert output_of(program) == ["True"]


def test_type_checkers_are_shown_every_submodule():
    tree = ast.parse(Path(cx.__file__).read_text("utf-8"))
    shown = {
        alias.asname
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom) and node.module == "cxarray"
        for alias in node.names
    }
    folder = Path(cx.__file__).parent
    public = {p.stem for p in folder.glob("[a-z]*.py")}
    public |= {p.parent.name for p in folder.glob("[a-z]*/__init__.py")}
    assert shown & public == set(_loading.SUBMODULES)


def test_testing_compares_cxarrays_without_sharing_them():
    x = cx.arange(3000) / 7
    cx.testing.assert_equal({"x": [x, x[7]]}, {"x": [np.arange(3000) / 7, 1.0]})
    cx.testing.assert_allclose(x.astype(cx.bfloat16), desired=x, rtol=0.01)
    cx.testing.assert_array_almost_equal_nulp(x, cx.nextafter(x, 500))
    cx.testing.assert_approx_equal(x[1], 0.1428571)
    for name in ("assert_equal", "assert_allclose", "assert_array_less"):
        with pytest.raises(AssertionError) as _held:
            getattr(cx.testing, name)(x + 1, x)
    with cx.profile() as cost:
        _pending = x * 2
    assert cost.kernels == 0
