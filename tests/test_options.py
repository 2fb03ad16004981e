"""Options for a block, for the process and from the environment, and the devices."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cxarray as cx
from cxarray import _core
from interpreter import run_python

pytestmark = pytest.mark.own_device


@pytest.fixture(autouse=True)
def restore_defaults():
    before = _core.get_default_options()
    cx.set_options(eager=False)
    yield
    _core.set_default_options(before)


def current():
    return _core.get_thread_options() or _core.get_default_options()


def is_eager():
    return not cx.explain(cx.exp(cx.zeros(10_000)))


def test_blocks_nest_and_end_on_an_exception():
    before = current()
    with pytest.raises(KeyError), cx.options(eager=True, threads=1):
        with cx.options(eager=False, fallback="error"):
            assert not is_eager()
            assert (current()["threads"], current()["forbid_fallback"]) == (1, True)
        assert is_eager()
        raise KeyError
    assert current() == before


def test_options_decorate_recursive_functions():
    @cx.options(eager=True)
    def descend(depth):
        return (depth == 0 or descend(depth - 1)) and is_eager()

    assert descend(2)
    assert not is_eager()


def test_blocks_may_close_out_of_order():
    def generator():
        with cx.options(threads=1):
            yield

    suspended = generator()
    with cx.options(eager=True):
        next(suspended)
    assert not is_eager()
    suspended.close()
    assert _core.get_thread_options() is None


def test_a_block_is_for_one_thread_and_set_options_for_all():
    with ThreadPoolExecutor(1) as pool:
        with cx.options(eager=True):
            assert not pool.submit(is_eager).result()
        cx.set_options(eager=True)
        assert pool.submit(is_eager).result()


def test_set_options_within_a_block_outlasts_it():
    with cx.options(threads=1):
        cx.set_options(threads=3, eager=True)
        assert (current()["threads"], is_eager()) == (1, True)
    assert (current()["threads"], is_eager()) == (3, True)


def test_eager_mode_and_the_thread_count_change_no_bits(machinery):
    def compute(**settings):
        with cx.options(device="cpu", **settings):
            x = cx.linspace(0, 9, 5000)
            return np.array(cx.sin(x) * x - x.mean()).tobytes()

    assert compute(threads=1) == compute(threads=3) == compute(eager=True)


@pytest.mark.parametrize("configure", [cx.options, cx.set_options])
@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        ("device", "tpu", ValueError),
        ("device", None, ValueError),
        ("threads", -1, ValueError),
        ("threads", 10**30, ValueError),
        ("threads", 2.0, TypeError),
        ("threads", True, TypeError),
        ("deterministic", "no", TypeError),
        ("fallback", "never", ValueError),
        ("colour", 1, TypeError),
    ],
)
def test_a_bad_setting_raises_and_changes_nothing(configure, name, value, error):
    before = current()
    with pytest.raises(error, match=f"{configure.__name__}: .*{name}"):
        configure(eager=True, **{name: value})
    assert current() == before


def test_devices_are_their_names():
    assert {"auto", "cpu"} <= set(cx.devices())
    for name in cx.devices():
        assert cx.zeros(1, device=name).device == name
    assert (cx.zeros(1, device="cpu") + cx.zeros(1, device="auto")).device == "cpu"


@pytest.mark.skipif(sys.platform == "darwin", reason="a Mac has a GPU")
def test_asking_for_a_missing_gpu_says_why():
    run_python(
        "import cxarray as cx, pytest",
        "for ask in cx.options, cx.set_options, lambda **where: cx.arange(3, **where):",
        "    with pytest.raises(RuntimeError, match='not available: .*macOS'):",
        "        ask(device='gpu')",
    )


def test_the_environment_sets_the_defaults():
    run_python(
        "import os",
        "os.environ.update(CXARRAY_DEVICE='CPU', CXARRAY_THREADS=' 3',",
        "    CXARRAY_EAGER='1', CXARRAY_DETERMINISTIC='', CXARRAY_FALLBACK='error')",
        "from cxarray import _core",
        "assert _core.get_default_options() == dict(device='cpu', threads=3,",
        "    eager=True, deterministic=False, forbid_fallback=True, cpu_only=False)",
    )


def test_a_bad_variable_fails_the_import_and_is_named():
    run_python(
        "import os",
        "for name in 'DEVICE', 'THREADS', 'EAGER', 'FALLBACK':",
        "    os.environ['CXARRAY_' + name] = 'many'",
        "    try:",
        "        import cxarray",
        "    except ValueError as error:",
        "        assert 'CXARRAY_' + name in str(error), error",
        "    else:",
        "        raise AssertionError(name)",
        "    del os.environ['CXARRAY_' + name]",
    )
