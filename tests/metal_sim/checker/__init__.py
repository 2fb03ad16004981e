"""Say whether Metal would compile a source, as far as that can be told without it.

The C++ here is the lint. The executor builds it, and runs clang's C++ for OpenCL front
end between its two halves: lint.h reads the source, and ir.h what clang made of it.
"""

from metal_sim import executor


def check(source: str) -> str:
    """Return why the source is refused, quoting the line, or "" if it is not."""
    try:
        executor.compile(source)
    except executor.CompileError as error:
        return str(error)
    return ""
