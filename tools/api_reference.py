"""The API reference, as Markdown.

It inspects the imported package, since a reader of source files would miss the names
that C++ defines and those that load at first use.
"""

import functools
import importlib
import inspect
import re
import textwrap
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

import cxarray as cx
from cxarray import _core, _narrow

WIDTH = 76
SECTION = re.compile(
    r"^(Args|Attributes|Returns|Raises|Examples):\n((?: .*\n|\n)*)", re.M
)
CANCELLING = {row["name"] for row in _core.op_table() if row["cancels"]}
UFUNCS = """
Each has the [methods and attributes](#ufunc) of NumPy's. An error bound is in units in
the last place of the result, or of its magnitude if that is complex: 0.5 is correctly
rounded. The bounds hold on the CPU, and in single precision on the GPU.
[Precision](../precision.md) has those of double-single.
"""


def public(owner: object) -> dict[str, Any]:
    """Give the public members of a module or a class, in alphabetical order."""
    names = {*getattr(owner, "__all__", dir(owner)), *(["eval"] if owner is cx else [])}
    members = {
        name: getattr(owner, name)
        for name in sorted(names, key=lambda name: (name.lower(), name))
        if not name.startswith("_")
    }
    return {name: each for name, each in members.items() if not inspect.ismodule(each)}


def is_ours(value: object) -> bool:
    return getattr(value, "__module__", "").startswith("cxarray")


class Default(NamedTuple):
    """A default that prints as a caller would write it."""

    value: object

    def __repr__(self) -> str:
        text = getattr(self.value, "__name__", repr(self.value))
        return "..." if self.value is ... or text.startswith("<") else text


def signature(value: Any, *, is_method: bool) -> str:
    """Give the parameters without their types, which expand to several lines each."""
    if isinstance(value, cx.ufunc):
        return str(value.__doc__).partition("\n")[0].removeprefix(value.__name__)
    if value in (cx.ndarray, cx.ufunc):  # They cannot be called.
        return ""
    parameters = list(inspect.signature(value).parameters.values())
    bare = [
        each.replace(
            annotation=each.empty,
            default=each.empty if each.default is each.empty else Default(each.default),
        )
        for each in parameters[1 if is_method else 0 :]
    ]
    return str(inspect.Signature(bare))


def section(match: re.Match[str]) -> str:
    title, body = match[1], textwrap.dedent(match[2]).strip()
    if title == "Examples":
        return f"```pycon\n{body}\n```\n\n"
    if title == "Returns":
        return f"**Returns:** {body}\n\n"
    items = re.sub(r"^(\S.*?):", r"- `\1`:", body, flags=re.M)
    return f"**{'Arguments' if title == 'Args' else title}**\n\n{items}\n\n"


def description(value: Any) -> str:
    """Give a docstring as Markdown."""
    text = inspect.getdoc(value) or ""
    if isinstance(value, cx.ufunc):
        text = text.partition("\n\n")[2]
        if value.__name__ in CANCELLING:
            text += " Where the result cancels to near zero, the bound is absolute."
    return SECTION.sub(section, text + "\n")


def entry(
    name: str, prefix: str, value: Any, *, in_class: bool = False
) -> Iterator[str]:
    """Give the paragraphs for one name, and for its members if it is a class."""
    short = name.split(".")[-1]
    yield f"{'###' if in_class else '##'} `{short}` {{#{name}}}"
    if isinstance(value, cx.ufunc) and value.__name__ != name:
        yield f"The same as [`{value.__name__}`](#{value.__name__})."
        return
    call = prefix + name
    if callable(value):
        is_method = in_class and not inspect.ismethod(value)
        call += signature(value, is_method=is_method)
    yield f"```python\n{textwrap.fill(call, WIDTH, subsequent_indent='    ')}\n```"
    if in_class and getattr(cx, short, None) is value:
        summary = description(value).partition("\n")[0]
        yield f"{summary} [`cx.{short}`](functions.md#{short}) has the details."
    else:
        yield description(value)
    if inspect.isclass(value):
        for member, each in public(value).items():
            yield from entry(f"{name}.{member}", "", each, in_class=True)


class Page(NamedTuple):
    """One page. `members` are named as they are after `prefix`."""

    name: str
    title: str
    introduction: str
    prefix: str
    members: dict[str, Any]

    @property
    def path(self) -> str:
        return f"reference/{self.name}.md"

    def markdown(self) -> str:
        paragraphs = [f"# {self.title}", self.introduction]
        borrowed = []
        for name, value in self.members.items():
            if is_ours(value):
                paragraphs += entry(name, self.prefix, value)
            else:
                borrowed.append(f"`{name}`{{#{name}}}")
        if borrowed:
            paragraphs += ["## NumPy's own objects", ", ".join(borrowed)]
        return "\n\n".join(paragraphs)


def submodule_page(name: str) -> Page:
    module = importlib.import_module(f"cxarray.{name}")
    return Page(name, f"cx.{name}", description(module), f"cx.{name}.", public(module))


def lib_page() -> Page:
    members = {
        f"{name}.{member}": value
        for name in ("stride_tricks", "dask", "autoray")
        for member, value in public(
            importlib.import_module(f"cxarray.lib.{name}")
        ).items()
    }
    introduction = "Import `cxarray.lib.dask` and `cxarray.lib.autoray` before use."
    return Page("lib", "cx.lib", introduction, "cx.lib.", members)


@functools.cache
def pages() -> list[Page]:
    """Put each public name on one page."""
    rest = public(cx)
    array = {"ndarray": rest.pop("ndarray")}
    ufuncs = {name: rest[name] for name in rest if isinstance(rest[name], cx.ufunc)}
    ufuncs["ufunc"] = rest["ufunc"]
    ours = {name: each for name, each in rest.items() if not hasattr(np, name)}
    functions = {name: rest[name] for name in rest if name not in ufuncs | ours}
    narrow = ", ".join(f"`{name}`" for name in sorted(_narrow.NAMES))
    narrow = f"Besides these there are the [narrow dtypes](../dtypes.md): {narrow}."
    as_numpy = (
        "These have NumPy's meaning, with a few [differences](../numpy-differences.md)."
    )
    return [
        Page("ndarray", "The array", "", "cx.", array),
        Page("functions", "NumPy's functions", as_numpy, "cx.", functions),
        Page("ufuncs", "Ufuncs", UFUNCS, "cx.", ufuncs),
        Page("extensions", "Beyond NumPy", narrow, "cx.", ours),
        *map(
            submodule_page, ("fft", "linalg", "random", "special", "emath", "testing")
        ),
        lib_page(),
    ]


def index() -> str:
    """Give a link to each name, under its page's title."""
    paragraphs = []
    for page in pages():
        names = list(page.members)
        if page.name == "ndarray":
            names += [f"ndarray.{member}" for member in public(cx.ndarray)]
        links = (f"[`{name.split('.')[-1]}`]({page.path}#{name})" for name in names)
        paragraphs += [f"## {page.title}", ", ".join(links)]
    return "\n\n".join(paragraphs)
