"""Run code in a new Python, for tests of what a whole process does."""

import os
import subprocess
import sys


def run_python(*parts, cwd=None, gpu=False, timeout=60):
    """Assert that the joined code exits quietly, with cxarray's default options.

    It has the simulated GPU only if it asks for a `gpu`.
    """
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("CXARRAY_") or (gpu and name == "CXARRAY_METAL_LIBRARY")
    }
    done = subprocess.run(
        [sys.executable, "-c", "\n".join(parts)],
        capture_output=True,
        text=True,
        timeout=timeout,
        cwd=cwd,
        env=environment,
    )
    print(done.stdout, end="")
    assert done.returncode == 0 and not done.stderr, done.stderr or done.returncode
