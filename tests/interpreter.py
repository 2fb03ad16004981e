"""Run code in a new Python, or watch the calls that it makes in this one."""

import os
import subprocess
import sys


def run_python(*parts, cwd=None, gpu=False, timeout=60):
    """Assert that the joined code exits quietly, with cxarray's default options.

    It has the simulated GPU only if it asks for a `gpu`. The result is what it printed.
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
    return done.stdout


def python_calls(function, *arguments):
    """Name each Python function that a call enters, `function` included."""
    frames = []
    sys.setprofile(lambda frame, event, _: event == "call" and frames.append(frame))
    try:
        function(*arguments)
    finally:
        sys.setprofile(None)
    return [frame.f_code.co_name for frame in frames]
