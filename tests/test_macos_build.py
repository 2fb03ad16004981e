"""The extension compiles and links for arm64 macOS. Nothing here runs on a Mac."""

import re
import sys

import pytest

from metal_sim import macos

pytestmark = [
    pytest.mark.own_device,
    pytest.mark.skipif(sys.platform == "darwin", reason="it was built natively"),
]


def ours(names):
    """Return the mangled names that are in the namespace cx."""
    return sorted(name for name in names if re.match(r"__Z[A-Z]*N[KRO]*2cx", name))


def test_the_extension_builds():
    exported, undefined = macos.extension_symbols()
    assert "_PyInit__core" in exported
    # The link leaves Python's symbols to the loader, and would leave these too.
    assert ours(undefined) == []


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("#include <sys/sysinfo.h>", "file not found"),
        ("#ifdef __APPLE__\nvoid f() { int spare; }\n#endif", "unused variable"),
        ("#include <stdint.h>\nlong* f(int64_t* p) { return p; }", "long long"),
    ],
    ids=["linux_header", "warning", "int64_is_not_long"],
)
def test_a_fault_that_only_macos_shows_is_caught(code, message, tmp_path):
    source = tmp_path / "planted.cpp"
    source.write_text(code + "\n")
    with pytest.raises(RuntimeError, match=message):
        macos.compile_objects({source: macos.WARNINGS}, tmp_path)


def test_a_missing_definition_is_caught(tmp_path):
    source = tmp_path / "planted.cpp"
    source.write_text("namespace cx { void f(); }\nvoid g() { cx::f(); }\n")
    macos.link(macos.compile_objects({source: []}, tmp_path), tmp_path / "planted.so")
    _, undefined = macos.symbols(tmp_path / "planted.so")
    assert ours(undefined) == ["__ZN2cx1fEv"]
