"""Cross-compile the extension for arm64 macOS, with the clang and headers of ziglang.

The result is never run. It shows that the code compiles against libc++, Darwin's
headers and NEON, and that nothing of ours is left undefined.
"""

import fcntl
import hashlib
import re
import shutil
import struct
import sys
import sysconfig
from importlib.metadata import version
from pathlib import Path

import nanobind

from .build import REPOSITORY, cache_folder, embed, run_all

ZIG = [sys.executable, "-m", "ziglang", "c++", "-target", "aarch64-macos.14.0"]
# Zig would otherwise add debug information, a sanitizer and a checked libc++.
CHEAP = ["-O0", "-g0", "-fno-sanitize=all", "-DNDEBUG", "-U_LIBCPP_HARDENING_MODE"]
CHEAP += ["-D_LIBCPP_HARDENING_MODE=_LIBCPP_HARDENING_MODE_NONE"]
COMPILE = [*ZIG, *CHEAP, "-std=c++20", "-fvisibility=hidden", "-ffp-contract=off"]
WARNINGS = ["-Wall", "-Wextra", "-Wno-psabi", "-Werror"]

MACH_O_64, CPU_ARM64, LOAD_SYMBOL_TABLE = 0xFEEDFACF, 0x0100000C, 2


def compile_objects(flags_of: dict[Path, list[str]], folder: Path) -> list[Path]:
    """Compile each source with its flags. Zig's cache skips the unchanged."""
    # The largest go first, so that no core is left with one at the end.
    sources = sorted(flags_of, key=lambda source: -source.stat().st_size)
    objects = [folder / f"{i}.o" for i in range(len(sources))]
    run_all(
        [*COMPILE, *flags_of[source], "-c", source, "-o", result]
        for source, result in zip(sources, objects, strict=True)
    )
    return objects


def link(objects: list[Path], target: Path) -> None:
    """Link a module. Without -nostdlib, Zig would spend a minute on building libc++."""
    options = ["-nostdlib", "-shared", "-undefined", "dynamic_lookup"]
    run_all([[*ZIG, "-g0", "-fno-sanitize=all", *options, *objects, "-o", target]])


def symbols(module: Path) -> tuple[set[str], set[str]]:
    """Return the names that an arm64 Mach-O file exports, and those that it lacks."""
    data = module.read_bytes()
    magic, cpu, _, _, commands = struct.unpack_from("<5I", data)
    if (magic, cpu) != (MACH_O_64, CPU_ARM64):
        raise ValueError(f"{module} is not an arm64 Mach-O file")
    exported, undefined = set(), set()
    place = 32
    for _ in range(commands):
        kind, size = struct.unpack_from("<2I", data, place)
        if kind == LOAD_SYMBOL_TABLE:
            table, count, strings = struct.unpack_from("<3I", data, place + 8)
            entries = data[table : table + 16 * count]
            for offset, flags, section, _, _ in struct.iter_unpack("<IBBHQ", entries):
                start = strings + offset
                if flags & 1:  # External.
                    name = data[start : data.index(0, start)].decode()
                    (exported if section else undefined).add(name)
        place += size
    return exported, undefined


def _python_headers(folder: Path) -> Path:
    """Copy them, since Debian's pyconfig.h only forwards to a header for Linux."""
    include = Path(sysconfig.get_path("include"))
    copy = folder / "python"
    shutil.copytree(include, copy, dirs_exist_ok=True)
    multiarch = sysconfig.get_config_var("MULTIARCH") or ""
    actual = include.parent / multiarch / include.name / "pyconfig.h"
    if actual.exists():
        shutil.copy2(actual, copy)
    return copy


def _standard_headers() -> list[str]:
    """Return those that CMake precompiles, so that the same includes are implied."""
    text = (REPOSITORY / "CMakeLists.txt").read_text()
    return re.search(r"set\(standard_headers([^)]*)\)", text)[1].split()


def _build(folder: Path) -> Path:
    nanobind_root = Path(nanobind.include_dir()).parent
    outside = [
        f"-isystem{path}"
        for path in [
            _python_headers(folder),
            nanobind_root / "include",
            nanobind_root / "ext/robin_map/include",
        ]
    ]
    ours = [*WARNINGS, *outside, f"-I{REPOSITORY}", f"-I{folder}", "-DCX_ISA=baseline"]

    groups = {
        "cxarray": _standard_headers(),
        "python/src": ["<nanobind/nanobind.h>", *_standard_headers()],
    }
    flags_of = {nanobind_root / "src/nb_combined.cpp": [*outside, "-DNB_BUILD", "-w"]}
    precompile = []
    for group, headers in groups.items():
        prefix = folder / f"{Path(group).name}.h"
        prefix.write_text("".join(f"#include {header}\n" for header in headers))
        result = prefix.with_suffix(".pch")
        options = ["-fpch-instantiate-templates", "-Xclang", "-fno-pch-timestamp"]
        precompile.append(
            [*COMPILE, *ours, *options, "-x", "c++-header", "-c", prefix, "-o", result]
        )
        for source in (REPOSITORY / group).rglob("*.cpp"):
            flags_of[source] = [*ours, "-include-pch", str(result)]
    run_all(precompile)

    kernels = REPOSITORY / "cxarray/backend/metal/kernels"
    texts = [*kernels.rglob("*.h"), *kernels.rglob("*.metal")]
    embed(folder, sorted([*texts, *(REPOSITORY / "cxarray/scalar").rglob("*.h")]))

    link(compile_objects(flags_of, folder), folder / "_core.so")
    return folder / "_core.so"


def extension_symbols() -> tuple[set[str], set[str]]:
    """Build the whole extension with warnings as errors, and return its `symbols`."""
    # Whatever a precompiled header depends on is in the folder's name.
    setup = [REPOSITORY, sys.executable, sys.version, _standard_headers(), COMPILE]
    setup += [version("ziglang"), version("nanobind")]
    key = hashlib.sha256(repr(setup).encode()).hexdigest()[:16]
    folder = cache_folder() / "macos" / key
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        return symbols(_build(folder))
