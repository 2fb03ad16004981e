"""The installed package carries the licence of everything that it bundles."""

import sys
from pathlib import Path

import pytest

import cxarray as cx

pytestmark = pytest.mark.own_device

PACKAGE = Path(cx.__file__).parent

# Phrases from the start and the end of each notice.
NOTICES = {
    "nanobind.txt": ["Wenzel Jakob", "Redistributions in binary form", "SUCH DAMAGE"],
    "robin-map.txt": ["MIT License", "Thibaut Goetghebuer-Planchon", "\nSOFTWARE.\n"],
}
if sys.platform == "linux":
    NOTICES["openblas.txt"] = [
        "Name: OpenBLAS",
        "Name: LAPACK",
        "Name: GCC runtime library",
        "GCC RUNTIME LIBRARY EXCEPTION",
    ]


@pytest.mark.parametrize("name", NOTICES)
def test_the_licence_is_installed(name):
    text = (PACKAGE / "licenses" / name).read_text(encoding="utf-8")
    assert [phrase for phrase in NOTICES[name] if phrase not in text] == []


def test_no_other_library_is_bundled():
    # auditwheel and delocate put what they graft in the last two folders.
    folders = [PACKAGE / "openblas", PACKAGE.with_suffix(".libs"), PACKAGE / ".dylibs"]
    names = [path.name for folder in folders for path in folder.glob("lib*")]
    assert names == (["libscipy_openblas.so"] if sys.platform == "linux" else [])
