"""The C++ includes point one way, as docs/architecture.md says."""

import posixpath
import re
from pathlib import Path

import pytest

pytestmark = pytest.mark.own_device

ROOT = Path(__file__).parents[1]
SOURCES = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for folder in ("cxarray", "python/src")
    for path in (ROOT / folder).rglob("*")
    if path.suffix in (".h", ".cpp", ".metal")
}
INCLUDE = re.compile(r'^\s*#\s*include\s*(["<])(.+?)[">]', re.MULTILINE)
PYTHON = re.compile(r"(^|/)(Python\.h$|nanobind/|numpy/|pybind11/)")
GENERATED = {"metal_sources.inc"}

# What each part may include besides itself.
_BELOW_PLAN = {"graph", "ops", "core"}
_FOR_BACKENDS = {"plan", "ops", "scalar", "core"}
_FOR_RUNTIME = {"backend", "backend/cpu", "backend/metal", "plan", *_BELOW_PLAN}
ALLOWED = {
    "scalar": set(),
    "core": set(),
    "ops": {"scalar", "core"},
    "graph": {"ops", "core"},
    "plan": _BELOW_PLAN,
    "backend": _FOR_BACKENDS,
    "backend/cpu": {"backend", *_FOR_BACKENDS},
    "backend/metal": {"backend", "backend/metal/kernels", *_FOR_BACKENDS},
    "backend/metal/kernels": {"scalar"},
    "runtime": _FOR_RUNTIME,
    "python/src": {"runtime", *_FOR_RUNTIME},
}


def part_of(path):
    """Name the innermost part that holds a file, or give None."""
    inner = path.removeprefix("cxarray/")
    parts = [part for part in ALLOWED if inner.startswith(f"{part}/")]
    return max(parts, key=len, default=None)


def includes(path, sources):
    """List what a file includes, from the root. The system's headers are left out."""
    for delimiter, name in INCLUDE.findall(sources[path]):
        beside = posixpath.normpath(posixpath.join(posixpath.dirname(path), name))
        is_ours = name.startswith(("cxarray/", "python/", "tests/"))
        if beside in sources:
            yield beside
        elif (delimiter == '"' or is_ours) and name not in GENERATED:
            yield posixpath.normpath(name)
        elif PYTHON.search(name) and path.startswith("cxarray/"):
            yield name


def violations(sources):
    return [
        (path, header)
        for path in sources
        for header in includes(path, sources)
        if part_of(path) is None
        or part_of(header) not in {part_of(path), *ALLOWED[part_of(path)]}
    ]


def ways_into_the_graph(sources):
    """Give the includes by which a backend comes to see the graph, however remotely."""
    pending = [path for path in sources if path.startswith("cxarray/backend/")]
    seen, ways = set(pending), set()
    for path in pending:
        for header in includes(path, sources):
            if part_of(header) == "graph":
                ways.add((path, header))
            elif header not in seen:
                seen.add(header)
                pending.append(header)
    return ways


def planted(path, line):
    return SOURCES | {path: f"{line}\n{SOURCES.get(path, '')}"}


def test_includes_point_one_way():
    assert set(map(part_of, SOURCES)) == set(ALLOWED)
    assert violations(SOURCES) == []


@pytest.mark.parametrize(
    ("folder", "header"),
    [
        ("cxarray/core", '"cxarray/ops/row.h"'),
        ("cxarray/ops", '"cxarray/graph/node.h"'),
        ("cxarray/graph", '"cxarray/plan/kernel.h"'),
        ("cxarray/graph", '"../plan/kernel.h"'),
        ("cxarray/graph", "<cxarray/plan/kernel.h>"),
        ("cxarray/plan", '"cxarray/backend/backend.h"'),
        ("cxarray/backend", '"cxarray/backend/cpu/backend.h"'),
        ("cxarray/backend/cpu", '"cxarray/runtime/flush.h"'),
        ("cxarray/backend/cpu", '"cxarray/graph/node.h"'),
        ("cxarray/backend/cpu/simd", '"cxarray/backend/metal/backend.h"'),
        ("cxarray/backend/metal", '"cxarray/backend/cpu/backend.h"'),
        ("cxarray/backend/metal/kernels", '"cxarray/core/layout.h"'),
        ("cxarray/scalar", '"cxarray/core/layout.h"'),
        ("cxarray/runtime", "<Python.h>"),
        ("cxarray/runtime", "<nanobind/nanobind.h>"),
        ("cxarray/runtime", '"python/src/session.h"'),
        ("cxarray/backend/metal", '"tests/metal_sim/runtime/control.h"'),
        ("python/src", '"../../tests/metal_sim/runtime/control.h"'),
        ("cxarray/unlisted", '"cxarray/core/layout.h"'),
    ],
)
def test_a_planted_violation_is_found(folder, header):
    path = f"{folder}/planted.h"
    found = violations(planted(path, f"#include {header}"))
    assert [culprit for culprit, _ in found] == [path]


def test_no_header_shows_the_graph_to_a_backend():
    assert ways_into_the_graph(SOURCES) == set()
    sources = planted("cxarray/backend/planted.h", '#include "cxarray/plan/plan.h"')
    assert ways_into_the_graph(sources)
