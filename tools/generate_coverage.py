"""Write docs/coverage.md, which counts how much of NumPy's interface cxarray has.

Run it from anywhere, with cxarray importable: python tools/generate_coverage.py
"""

import inspect
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import cxarray as cx
from cxarray._absent import advice

PAGE = Path(__file__).resolve().parent.parent / "docs" / "coverage.md"
WIDTH = 88

# The functions and classes of `numpy.__all__` that are not about numbers.
NOT_COUNTED = {
    "Dates": [
        *("busday_count", "busday_offset", "busdaycalendar", "datetime_as_string"),
        *("datetime_data", "is_busday", "isnat"),
    ],
    "Records": ["fromregex", "recarray"],
    "Configuration": [
        *("get_include", "getbufsize", "info", "setbufsize", "show_config"),
        *("show_runtime", "test"),
    ],
}


class Area(NamedTuple):
    """A namespace of NumPy's beside ours, and the names that count in it."""

    title: str
    theirs: Any
    ours: Any
    names: list[str]

    @property
    def present(self) -> list[str]:
        return [name for name in self.names if self.has(name)]

    @property
    def absent(self) -> list[str]:
        return [name for name in self.names if not self.has(name)]

    def has(self, name: str) -> bool:
        return hasattr(self.ours, name)


def is_function(value: object) -> bool:
    """Tell functions and classes from modules, constants, scalar types and errors."""
    if inspect.isclass(value):
        return not issubclass(value, np.generic | Exception)
    return callable(value)


def areas() -> list[Area]:
    """List what is counted, for the installed NumPy."""
    skipped = {name for names in NOT_COUNTED.values() for name in names}

    def functions(space: Any, names: Iterable[str]) -> list[str]:
        public = (name for name in names if name[0] != "_")
        return sorted(name for name in public if is_function(getattr(space, name)))

    spaces = [
        ("numpy", np, cx, set(np.__all__) - skipped),
        ("numpy.fft", np.fft, cx.fft, np.fft.__all__),
        ("numpy.linalg", np.linalg, cx.linalg, np.linalg.__all__),
        ("ndarray methods", np.ndarray, cx.ndarray, dir(np.ndarray)),
    ]
    return [
        Area(title, theirs, ours, functions(theirs, names))
        for title, theirs, ours, names in spaces
    ]


def listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def count_row(title: str, present: int, total: int) -> str:
    tenths = 1000 * present // total  # Rounded down, so that 100% means all.
    return f"| {title} | {present} | {total} | {tenths / 10:.1f}% |"


def page() -> str:
    """Give the text of the page."""
    found = areas()
    version = ".".join(np.__version__.split(".")[:2])
    present = sum(len(area.present) for area in found)
    total = sum(len(area.names) for area in found)
    lines = [
        "# Coverage of NumPy",
        "",
        f"`python tools/generate_coverage.py` wrote this page, for NumPy {version}.",
        "",
        "A name counts if cxarray has it in its own namespace. A call of NumPy's that",
        "falls back to the host does not count. The functions that deal in text,",
        "files, shapes or dtypes use NumPy for that part.",
        "[Differences from NumPy](numpy-differences.md) covers behaviour.",
        "",
        "| Area | cxarray | NumPy | Share |",
        "|---|---|---|---|",
        *(count_row(area.title, len(area.present), len(area.names)) for area in found),
        count_row("**All**", present, total),
        "",
        "## Missing",
        "",
        "Asking for one of these raises an `AttributeError` with this advice.",
        "",
        "| Name | Instead |",
        "|---|---|",
    ]
    for area in found:
        for name in area.absent:
            owner = "" if area.ours is cx else f"{area.theirs.__name__}."
            instead = advice(name) if area.ours is cx else "Call NumPy's."
            lines.append(f"| `{owner}{name}` | {instead} |")
    lines += [
        "",
        "## Not counted",
        "",
        "The count for `numpy` is of the functions and classes in `numpy.__all__`.",
        "That leaves out constants, scalar types and submodules. Of those, cxarray",
        "lacks `char` and `strings`, which hold the functions for strings, and `rec`,",
        "`ma` and `polynomial`. These names are left out too:",
        "",
        "| Subject | Names |",
        "|---|---|",
        *(f"| {title} | {listed(names)} |" for title, names in NOT_COUNTED.items()),
        "",
        "## Present",
    ]
    for area in found:
        lines += [
            "",
            f"### {area.title}",
            "",
            textwrap.fill(listed(area.present), WIDTH),
        ]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
