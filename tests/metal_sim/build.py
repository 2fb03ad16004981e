"""Build the stand-in for Metal on demand, into a cache that processes share."""

import contextlib
import fcntl
import hashlib
import os
import platform
import shlex
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent
REPOSITORY = ROOT.parent.parent
FLAGS = ["-std=c++20", "-fPIC", "-pthread", "-fvisibility=hidden", "-Wall", "-Wextra"]


def cache_folder() -> Path:
    """Return METAL_SIM_CACHE, or else a folder in the user's cache directory."""
    if chosen := os.environ.get("METAL_SIM_CACHE"):
        return Path(chosen).resolve()
    base = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    folder = Path(base).resolve() / "cxarray-metal-sim"
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    if os.access(folder, os.W_OK):
        return folder
    # Libraries are loaded from it, so it must be no other user's.
    folder = Path(tempfile.gettempdir()) / f"cxarray-metal-sim-{os.getuid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    if folder.lstat().st_uid != os.getuid():
        raise RuntimeError(f"{folder} belongs to another user. Set METAL_SIM_CACHE.")
    return folder


def compiler() -> list[str]:
    """Return the command of the host's C++ compiler."""
    return shlex.split(os.environ.get("CXX") or "c++")


def run_all(commands: Iterable[Sequence[object]]) -> None:
    """Run commands on every core, and raise with the output of those that fail."""

    def run(command: Sequence[object]) -> str:
        words = [str(word) for word in command]
        done = subprocess.run(words, capture_output=True, text=True, check=False)
        if done.returncode == 0:
            return ""
        return f"{shlex.join(words)} failed:\n{done.stdout}{done.stderr}\n"

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        if failures := "".join(pool.map(run, commands)):
            raise RuntimeError(failures)


def cached(name: str, inputs: Iterable[Path], make: Callable[[Path], None]) -> Path:
    """Return the file that `make` writes, calling it only if an input has changed.

    `make` may leave other files beside the one that it is told to write.
    """
    digest = hashlib.sha256(repr([platform.machine(), compiler()]).encode())
    for path in sorted({*inputs, Path(__file__).resolve()}):
        digest.update(path.name.encode() + hashlib.sha256(path.read_bytes()).digest())
    folder = cache_folder() / "builds"
    target = folder / f"{digest.hexdigest()[:16]}-{name}"
    if target.exists():
        return target

    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not target.exists():
            with tempfile.TemporaryDirectory(dir=folder) as scratch:
                make(Path(scratch) / name)
                os.replace(Path(scratch) / name, target)
    return target


def write_unit(path: Path, sources: Iterable[Path]) -> Path:
    """Join sources into one, since parsing standard headers is most of their cost."""
    path.write_text("".join(f'#include "{source}"\n' for source in sources))
    return path


def library() -> Path:
    """Return the shared library of the runtime and the executor."""
    runtime = sorted((ROOT / "runtime").glob("*.cpp"))
    executor = sorted((ROOT / "executor").glob("*.cpp"))
    inputs = [
        path
        for folder in ("runtime", "executor", "checker")
        for path in (ROOT / folder).iterdir()
        if path.suffix in (".h", ".cpp")
    ]

    def make(target: Path) -> None:
        # Only running a kernel has inner loops.
        stems = ("fiber", "memory", "worker", "meter")
        hot = [path for path in executor + runtime if path.stem in stems]
        cold = [path for path in executor if path not in hot]
        host = [path for path in runtime if path not in hot]
        levels = {
            write_unit(target.with_name("cold.cpp"), cold): "-O0",
            write_unit(target.with_name("runtime.cpp"), host): "-O0",
            write_unit(target.with_name("hot.cpp"), hot): "-O2",
        }
        objects = {source: target.with_name(f"{source.stem}.o") for source in levels}
        run_all(
            [*compiler(), *FLAGS, level, "-c", source, "-o", objects[source]]
            for source, level in levels.items()
        )
        link = ["-shared", "-pthread", *objects.values(), "-ldl", "-Wl,-z,defs"]
        run_all([[*compiler(), *link, "-o", target]])

    return cached("libmetal_sim.so", inputs, make)


def embed(folder: Path, files: Iterable[Path]) -> None:
    """Write the metal_sources.inc that prelude.cpp includes, as CMake would."""
    texts = {file.relative_to(REPOSITORY): file.read_text() for file in files}
    entries = (
        f'{{"{name}", R"embedded({text})embedded"}},' for name, text in texts.items()
    )
    (folder / "metal_sources.inc").write_text("\n".join(entries))


def host_driver() -> Path:
    """Return the program of host_driver.cpp, with the host code that it tests."""
    metal, core = REPOSITORY / "cxarray/backend/metal", REPOSITORY / "cxarray/core"
    host = ["gpu", "objc", "prelude", "queue", "self_test"]
    sources = [
        *(metal / f"{name}.cpp" for name in host),
        *(core / f"{name}.cpp" for name in ["buffer", "pages", "pool", "system"]),
        ROOT / "host_driver.cpp",
    ]
    kernel = metal / "kernels/self_test.metal"
    headers = [*metal.glob("*.h"), *core.glob("*.h"), ROOT / "runtime/control.h"]

    def make(target: Path) -> None:
        embed(target.parent, [kernel])
        unit = write_unit(target.with_name("unit.cpp"), sources)
        flags = [*FLAGS, "-ffp-contract=off", f"-I{REPOSITORY}", f"-I{target.parent}"]
        run_all([[*compiler(), *flags, unit, "-ldl", "-o", target]])

    return cached("host_driver", [*sources, kernel, *headers], make)
