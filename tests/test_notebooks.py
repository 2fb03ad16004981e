"""The example notebooks, displays and interrupts, in a real Jupyter kernel."""

import json
import os
import re
import sys
import tempfile
import time
from pathlib import Path

import pytest

from clients import needs
from on_gpu import needs_gpu

pytestmark = [
    pytest.mark.own_device,
    needs("ipykernel", "matplotlib", "nbclient", extra="notebooks"),
]

NOTEBOOKS = Path(__file__).parent.parent / "examples" / "notebooks"
PATIENCE = 120  # Seconds, after which a cell counts as hung.


@pytest.fixture(autouse=True)
def sockets(monkeypatch):
    """Hide the user's settings and kernels, and give a kernel manager's keywords."""
    for name in list(os.environ):
        if name.startswith("CXARRAY_") and name != "CXARRAY_METAL_LIBRARY":
            monkeypatch.delenv(name)
    monkeypatch.delenv("MPLBACKEND", raising=False)
    # Parallel tests could race for a port, and `tmp_path` is too long for a socket.
    with tempfile.TemporaryDirectory() as folder:
        for name in ("IPYTHONDIR", "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR"):
            monkeypatch.setenv(name, folder)
        yield {"transport": "ipc", "ip": f"{folder}/kernel"}


@pytest.fixture
def execute(sockets):
    """Give a function that runs a notebook, and gives what it printed and displayed."""
    import nbclient
    import nbformat
    from traitlets.config import Config

    def execute(name):
        notebook = nbformat.read(NOTEBOOKS / f"{name}.ipynb", as_version=4)
        nbformat.validate(notebook)
        nbclient.execute(
            notebook, timeout=PATIENCE, config=Config(KernelManager=sockets)
        )
        outputs = [each for cell in notebook.cells for each in cell.get("outputs", [])]
        # An error in a display does not fail its cell.
        assert not [each for each in outputs if each.output_type == "error"]
        printed = "".join(each.get("text", "") for each in outputs)
        assert "Warning" not in printed
        return printed, [each.data for each in outputs if "data" in each]

    return execute


@pytest.fixture
def kernel(sockets):
    """Give a client of a kernel that has imported cxarray."""
    from jupyter_client import KernelManager

    manager = KernelManager(**sockets)
    manager.start_kernel()
    client = manager.client()
    try:
        client.start_channels()
        client.wait_for_ready(PATIENCE)
        assert not run(client, "import numpy as np, cxarray as cx")
        yield client
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def run(client, code, on_print=lambda: None):
    """Run a cell, and give the names of its errors and the data that it displays."""
    shown = []

    def hear(message):
        content = message["content"]
        if message["msg_type"] == "stream":
            on_print()
        elif item := content.get("ename") or content.get("data"):
            shown.append(item)

    client.execute_interactive(
        code, output_hook=hear, timeout=PATIENCE, stop_on_error=False
    )
    return shown


def count(displays, markup):
    return sum(markup in data.get("text/html", "") for data in displays)


def numbers(printed, label):
    """Give the first number after each occurrence of a label."""
    return [int(text) for text in re.findall(rf"{label}\D*(\d+)", printed)]


def test_the_notebooks_are_those_tested_and_hold_no_outputs():
    paths = sorted(NOTEBOOKS.glob("*.ipynb"))
    assert [path.stem for path in paths] == ["diffraction", "double_single", "tour"]
    for path in paths:
        for cell in json.loads(path.read_text("utf-8"))["cells"]:
            assert not cell.get("outputs") and not cell.get("execution_count")
            for link in re.findall(r"\]\((.+?)\)", "".join(cell["source"])):
                assert cell["cell_type"] == "code" or (NOTEBOOKS / link).exists()


def test_the_tour(execute):
    printed, displays = execute("tour")
    assert printed.splitlines() == [
        "The mean power is 1.2627.",
        "The earlier result is still all ones: True",
        "The amplitude is 3.0-2.0j.",
        "invalid value encountered in sqrt",
    ]
    assert (count(displays, "thumbnail"), count(displays, "<table")) == (4, 2)
    (profile,) = (data["text/plain"] for data in displays if "bytes " in str(data))
    assert numbers(profile.replace(",", ""), "bytes allocated")[0] < 1000


def test_diffraction(execute):
    printed, displays = execute("diffraction")
    assert numbers(printed, "differ by")[0] <= 5
    assert sum("image/png" in data for data in displays) == 3
    assert (count(displays, "thumbnail"), count(displays, "<table")) == (3, 1)


@needs_gpu
def test_double_single(execute):
    printed, displays = execute("double_single")
    assert "no GPU" not in printed
    assert numbers(printed, "complex128:") == [14]
    assert numbers(printed, "Told apart") == [1000]
    assert numbers(printed, r"x \* 1.0:")[0] > 500
    assert numbers(printed, "Differences of zero")[0] > 500
    assert numbers(printed, "Changed on the CPU") == [0]
    assert count(displays, "Metal source") == 1


@pytest.mark.skipif(sys.platform == "darwin", reason="a Mac's GPU cannot be hidden")
def test_double_single_says_when_there_is_no_gpu(execute, monkeypatch):
    monkeypatch.delenv("CXARRAY_METAL_LIBRARY", raising=False)
    printed, _ = execute("double_single")
    assert printed.startswith("There is no GPU here")


def test_a_scalar_is_plain_text_and_a_failed_array_shows_one_error(kernel):
    assert run(kernel, "cx.arange(4.0).sum()") == [{"text/plain": "6.0"}]
    assert run(kernel, "cx.ones((1000, 2))[cx.arange(1000) + 1]") == ["IndexError"]


BEFORE = """
host = np.linspace(0, 1, 4_000_000)
x = cx.asarray(host)
pending, view = x + 1, x[::2]
waves = cx.sin(x[:, None] * x)
total = waves.sum()  # 1.6e13 sines, which take hours.
half = total / 2
"""
AFTER = """
assert not cx.explain(total), "The interrupt came before the kernel had started."
np.testing.assert_array_equal(x, host)
np.testing.assert_allclose(np.array(waves[-1, :1000]), np.sin(host[:1000]))
view[1] = 7
count = cx.zeros(1000)
for _ in range(3000):  # Enough for a flush, which must leave `half` alone.
    count = count + 1
assert (x[2], count[0]) == (7, 3000)
np.testing.assert_array_equal(pending, host + 1)
"""


def test_an_interrupt_stops_a_long_kernel_and_leaves_every_array_valid(kernel):
    def interrupt():
        time.sleep(0.5)
        kernel.parent.interrupt_kernel()

    assert not run(kernel, BEFORE)
    # The second read resumes the work, and can be stopped as well.
    for read in ("float(total)", "total"):
        cell = f"print(end='started', flush=True)\n{read}"
        assert run(kernel, cell, interrupt) == ["KeyboardInterrupt"]
    assert not run(kernel, AFTER)
