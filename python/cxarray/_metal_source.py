"""Write the Metal source around a user's body, and explain why it did not compile."""

import functools
import re
from typing import Any, NamedTuple

import numpy as np

from cxarray import _core

METAL_TYPES: dict[np.dtype[Any], str] = {
    np.dtype(name): spelling
    for name, spelling in {
        "bool": "bool",
        "int8": "char",
        "int16": "short",
        "int32": "int",
        "int64": "long",
        "uint8": "uchar",
        "uint16": "ushort",
        "uint32": "uint",
        "uint64": "ulong",
        "float16": "half",
        "float32": "float",
        "float64": "cx::float64",
        "complex64": "cx::complex64",
        "complex128": "cx::complex128",
    }.items()
}

# The members of `Place` in kernels/user/launch.h.
_PLACES = (
    "thread_position_in_grid",
    "thread_position_in_threadgroup",
    "threadgroup_position_in_grid",
    "threads_per_grid",
    "threads_per_threadgroup",
    "dispatch_threads_per_threadgroup",
    "threadgroups_per_grid",
)
# These do not depend on how the grid is laid out, so they come straight from Metal.
_ATTRIBUTES = (
    "thread_index_in_threadgroup",
    "thread_index_in_simdgroup",
    "simdgroup_index_in_threadgroup",
    "simdgroups_per_threadgroup",
    "threads_per_simdgroup",
)
POSITION_NAMES = frozenset(_PLACES + _ATTRIBUTES)
# What follows an array's name, and the declaration of that name.
_FACTS = {
    "_shape": "constant long* {name} = cx_words + {array}->shape;",
    "_ndim": "const int {name} = int({array}->ndim);",
    "_size": "const long {name} = {array}->size;",
}
ARRAY_SUFFIXES = tuple(_FACTS)

# The simulator knows a user's kernel by the first line.
_OPENING = "// The user's header and body follow.\nusing namespace metal;\n"
_DIAGNOSTIC = re.compile(
    r"program_source:(\d+)(?::\d+)?: (?:fatal )?(error|warning|note): (.*)"
)


class Definition(NamedTuple):
    """The arguments of `metal_kernel`."""

    name: str
    input_names: tuple[str, ...]
    output_names: tuple[str, ...]
    source: str
    header: str

    @property
    def caller(self) -> str:
        """The start of an error message."""
        return f"metal_kernel {self.name!r}"


class Signature(NamedTuple):
    """All of a call that its source depends on."""

    input_types: tuple[str, ...]
    by_value: tuple[bool, ...]
    output_types: tuple[str, ...]
    template: tuple[str, ...]  # Declarations.


class _Passage(NamedTuple):
    """Some of the user's text, and the line of the whole source that it starts on."""

    argument: str
    first: int
    lines: list[str]


@functools.lru_cache(maxsize=256)
def compile_kernel(definition: Definition, signature: Signature) -> _core.MetalProgram:
    """Compile a kernel, or raise RuntimeError and quote the lines at fault."""
    entry = f"cx_kernel_{definition.name}"
    text = _core.metal_prelude() + _OPENING
    passages = []
    for argument, users, ours in (
        ("header", definition.header, _preamble(entry, definition, signature)),
        ("source", definition.source, "}\n"),
    ):
        lines = re.split(r"\r\n|\r|\n", users)
        passages.append(_Passage(argument, text.count("\n") + 1, lines))
        # The blank line ends a last line that has a backslash.
        text += "\n".join([*lines, "", ours])
    try:
        return _core.compile_metal(text, entry)
    except RuntimeError as error:
        report = _explain(str(error), text.split("\n"), passages)
    raise RuntimeError(f"{definition.caller}: the kernel did not compile.\n{report}")


def _preamble(entry: str, definition: Definition, signature: Signature) -> str:
    """Write the kernel function as far as the user's body."""
    parameters = ["constant long* cx_words [[buffer(0)]]"]
    lines = [
        "const uint cx_position =",
        "    cx_group * cx_group_size + thread_index_in_threadgroup;",
        "if (cx::user::initialise(cx_words, cx_outputs, cx_position)) return;",
        "const cx::user::Place cx_place =",
        "    cx::user::locate(cx_words, cx_group, thread_index_in_threadgroup);",
        *signature.template,
    ]
    inputs = zip(
        definition.input_names, signature.input_types, signature.by_value, strict=True
    )
    for slot, (name, element, by_value) in enumerate(inputs, 1):
        pointer = f"cx_input{slot}" if by_value else name
        parameters.append(f"const device {element}* {pointer} [[buffer({slot})]]")
        if by_value:
            lines.append(f"const {element} {name} = *{pointer};")
    parameters += [
        f"device uchar* cx_outputs [[buffer({len(parameters)})]]",
        "uint cx_group [[threadgroup_position_in_grid]]",
        "uint cx_group_size [[threads_per_threadgroup]]",
        *(f"uint {name} [[{name}]]" for name in _ATTRIBUTES),
    ]
    outputs = zip(definition.output_names, signature.output_types, strict=True)
    for index, (name, element) in enumerate(outputs, len(definition.input_names)):
        address = f"cx::user::output_in<{element}>(cx_words, {index}, cx_outputs)"
        lines.append(f"device {element}* {name} = {address};")

    # A macro of the header may be what mentions a name.
    mentioned = set(re.findall(r"\w+", f"{definition.header}\n{definition.source}"))
    lines += [
        f"const uint3 {name} = cx_place.{name};"
        for name in _PLACES
        if name in mentioned
    ]
    for index, name in enumerate(definition.input_names + definition.output_names):
        array = f"cx::user::array_in(cx_words, {index})"
        lines += [
            declaration.format(name=name + suffix, array=array)
            for suffix, declaration in _FACTS.items()
            if name + suffix in mentioned
        ]
    head = f"[[kernel]] void {entry}(\n    " + ",\n    ".join(parameters) + ") {\n"
    return head + "".join(f"  {line}\n" for line in lines)


def _explain(message: str, lines: list[str], passages: list[_Passage]) -> str:
    """Restate the compiler's errors, and its notes on the user's lines."""
    report = []
    in_error = False
    for number, severity, words in _DIAGNOSTIC.findall(message):
        in_error = in_error if severity == "note" else severity == "error"
        place, line = _find_line(int(number), lines, passages)
        if in_error and (place or severity == "error"):
            report.append(f"{place or 'In cxarray headers'}: {severity}: {words}")
            report += [f"    {line.strip()}"] if place else []
    return "\n".join(report) or message


def _find_line(
    number: int, lines: list[str], passages: list[_Passage]
) -> tuple[str, str]:
    """Name and quote a line of the whole source, unless it is one of the prelude."""
    for argument, first, own in passages:
        if 0 <= number - first < len(own):
            return f"Line {number - first + 1} of {argument}", own[number - first]
    header, source = passages
    if number < header.first:
        return "", ""
    if number < source.first and lines[number - 1].endswith(") {"):
        return "At the brace that opens source", "{"
    if number < source.first:
        return "After header, where the arguments are declared", lines[number - 1]
    return "At the end of source", "\n".join(source.lines).rstrip().rpartition("\n")[2]
