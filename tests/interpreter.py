"""Run code in a new Python, for tests of what a whole process does."""

import os
import subprocess
import sys


def run_python(*parts, cwd=None):
    """Assert that the joined code exits quietly, with cxarray's default options."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("CXARRAY_")}
    done = subprocess.run(
        [sys.executable, "-c", "\n".join(parts)],
        capture_output=True,
        text=True,
        timeout=60,
        cwd=cwd,
        env=environment,
    )
    assert done.returncode == 0 and not done.stderr, done.stderr or done.returncode
