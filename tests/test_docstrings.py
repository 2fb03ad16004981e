"""The examples in the docstrings."""

import ast
import doctest
import importlib
import inspect
import pkgutil
from pathlib import Path

import pytest

import cxarray as cx

pytestmark = pytest.mark.own_device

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
# These classes name another module than their methods do, so the search skips those.
EXAMPLES |= {
    test.name: test
    for kind in (cx.random.Generator, cx.random.RandomState)
    for test in doctest.DocTestFinder().find(
        kind, f"{kind.__module__}.{kind.__name__}", module=False, globs={"cx": cx}
    )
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


def test_every_example_in_the_source_is_run():
    def code(examples):
        return tuple(example.source for example in examples)

    collected = {code(test.examples) for test in EXAMPLES.values()}
    for path in Path(cx.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
                text = ast.get_docstring(node) or ""
                examples = doctest.DocTestParser().get_examples(text)
                assert not examples or code(examples) in collected, text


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
