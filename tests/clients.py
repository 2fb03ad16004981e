"""Find the optional packages that some tests drive."""

import importlib.util
import os

import pytest


def needs(*packages, extra="clients"):
    """Skip a test if a package of an optional extra is absent, except in CI."""
    absent = [name for name in packages if importlib.util.find_spec(name) is None]
    return pytest.mark.skipif(
        bool(absent) and not os.environ.get("REQUIRE_CLIENTS"),
        reason=f"{', '.join(absent)} is not installed: pip install '.[{extra}]'",
    )
