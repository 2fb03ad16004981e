"""The Metal host code, and the stand-in runtime that checks it."""

import contextlib
import ctypes
import mmap
import os
import subprocess
import sys
from ctypes import c_bool, c_char_p, c_uint64, c_void_p

import pytest

import metal_sim
from metal_sim import build

IS_MAC = sys.platform == "darwin"
simulated = pytest.mark.skipif(IS_MAC, reason="needs the stand-in for Metal")

PAGE = 16384
PRAGMA = "#pragma METAL fp contract(off)\n"
# As in host_driver.cpp, so that it is compiled once.
SOURCE = """#pragma METAL fp contract(off)
#include <metal_stdlib>
[[kernel]] void add(constant uint& amount [[buffer(0)]],
                    const device uint* in [[buffer(1)]],
                    device uint* out [[buffer(2)]],
                    uint position [[thread_position_in_grid]]) {
  out[position] = in[position] + amount;
}
"""


@pytest.fixture(scope="module", autouse=True)
def _gpu():
    if not IS_MAC:
        metal_sim.activate()


def run(*command, cwd=None, **variables):
    """Run a command. A variable that is None is removed from its environment."""
    merged = {**os.environ, **variables}
    env = {name: value for name, value in merged.items() if value is not None}
    return subprocess.run(
        command, cwd=cwd, env=env, capture_output=True, text=True, timeout=120
    )


def drive(scenario, **variables):
    done = run(build.host_driver(), scenario, **variables)
    assert done.returncode == 0, done.stderr
    return done.stdout


# The host code


@pytest.mark.parametrize(
    "scenario",
    [
        "dispatches_take_effect_in_order",
        "missing_kernel_is_named",
        "threads_share_the_queue",
        "child_has_the_results_but_no_gpu",
        "fork_waits_for_a_thread_that_enqueues",
        "exit_with_work_pending",
    ],
)
def test_host(scenario):
    drive(scenario)


@simulated
@pytest.mark.parametrize(
    "scenario",
    [
        "early_read_is_stale",
        "polling_sees_finished_work",
        "work_bounds_a_batch",
        "work_in_flight_is_bounded",
        "failure_reaches_only_dependants",
        "fences_do_not_chain",
        "resources_last_as_long_as_their_work",
        "compile_error_quotes_metal",
        "refused_buffer_is_a_memory_error",
        "thread_limit_is_whole_simd_groups",
    ],
)
def test_host_on_the_stand_in(scenario):
    drive(scenario)


@simulated
@pytest.mark.parametrize(
    ("faults", "outcome"),
    [
        ("", "found: Simulated GPU"),
        ("old_macos", "found"),
        ("no_default_device", "found"),
        ("compile_error,failed_allocation,failed_command_buffer", "found"),
        ("no_device", "surprise: Metal found no device"),
        ("failed_self_test", "surprise: Simulated GPU failed the self-test"),
        ("simd_width=16", "surprise: Simulated GPU failed the self-test"),
    ],
)
def test_discovery(faults, outcome):
    assert drive("discover", METAL_SIM_INJECT=faults).startswith(outcome)


@simulated
def test_linux_has_no_metal_and_that_is_no_surprise():
    assert drive("discover", CXARRAY_METAL_LIBRARY=None).startswith("absent")


@pytest.mark.parametrize("library", ["no-such-library", "libm.so.6"])
def test_a_library_that_is_not_metal_is_reported(library):
    report = drive("discover", CXARRAY_METAL_LIBRARY=library)
    assert report.startswith("surprise: Metal did not load")


# The stand-in, against a host that makes mistakes


class Size(ctypes.Structure):
    _fields_ = [("width", c_uint64), ("height", c_uint64), ("depth", c_uint64)]


class Host:
    """A small host that is correct until a test makes it otherwise."""

    def __init__(self):
        self.library = ctypes.CDLL(os.environ["CXARRAY_METAL_LIBRARY"])
        self.memory = mmap.mmap(-1, 2 * PAGE)
        start = ctypes.addressof(ctypes.c_char.from_buffer(self.memory))
        self.page = start + -start % PAGE
        self.words = (ctypes.c_uint32 * 32).from_address(self.page)
        self.encoder = None

    def call(self, function, *arguments):
        kinds = {int: c_uint64, bytes: c_char_p, bool: c_bool}
        types = [kinds.get(type(value), type(value)) for value in arguments]
        prototype = ctypes.CFUNCTYPE(c_void_p, *types)
        return prototype((function, self.library))(*arguments) or 0

    def send(self, receiver, name, *arguments):
        selector = self.call("sel_registerName", name.encode())
        return self.call("objc_msgSend", receiver, selector, *arguments)

    @contextlib.contextmanager
    def pool(self):
        token = self.call("objc_autoreleasePoolPush")
        yield
        self.call("objc_autoreleasePoolPop", token)

    def string(self, text):
        strings = self.call("objc_getClass", b"NSString")
        return self.send(strings, "stringWithUTF8String:", text.encode())

    def compile(self, source=SOURCE, version=0x30001, math=(("setMathMode:", 0),)):
        options = self.send(self.call("objc_getClass", b"MTLCompileOptions"), "new")
        self.send(options, "setLanguageVersion:", version)
        for name, value in [("setMathFloatingPointFunctions:", 1), *math]:
            self.send(options, name, value)
        name = "newLibraryWithSource:options:error:"
        return self.send(self.device, name, self.string(source), options, 0)

    def wrap(self, address, length):
        name = "newBufferWithBytesNoCopy:length:options:deallocator:"
        return self.send(self.device, name, address, length, 0, 0)

    def set_bytes(self, data, slot):
        self.send(self.encoder, "setBytes:length:atIndex:", data, len(data), slot)

    def set_buffer(self, offset, slot):
        self.send(self.encoder, "setBuffer:offset:atIndex:", self.buffer, offset, slot)

    def dispatch(self, groups=1, threads=32):
        name = "dispatchThreadgroups:threadsPerThreadgroup:"
        self.send(self.encoder, name, Size(groups, 1, 1), Size(threads, 1, 1))

    def prepare(self):
        """Get as far as an encoder that is ready to add 5 to `words`."""
        self.device = self.call("MTLCreateSystemDefaultDevice")
        function = self.send(self.compile(), "newFunctionWithName:", self.string("add"))
        with metal_sim.inject(max_threads=384):
            name = "newComputePipelineStateWithFunction:error:"
            pipeline = self.send(self.device, name, function, 0)
        self.buffer = self.wrap(self.page, PAGE)
        self.queue = self.send(self.device, "newCommandQueue")
        self.commands = self.send(self.queue, "commandBuffer")
        self.encoder = self.send(self.commands, "computeCommandEncoder")
        self.send(self.encoder, "setComputePipelineState:", pipeline)
        self.set_bytes((5).to_bytes(4, "little"), 0)
        self.set_buffer(0, 1)
        self.set_buffer(0, 2)

    def commit(self):
        self.send(self.encoder, "endEncoding")
        self.send(self.commands, "commit")

    def finish(self):
        self.commit()
        self.send(self.commands, "waitUntilCompleted")
        return self.send(self.commands, "status")


def use_after_its_pool(host):
    with host.pool():
        name = host.send(host.device, "name")
    host.send(name, "UTF8String")


def drop_an_open_encoder(host):
    with host.pool():
        host.send(host.send(host.queue, "commandBuffer"), "computeCommandEncoder")


def ignore_the_status(host):
    with host.pool():
        commands = host.send(host.queue, "commandBuffer")
        host.send(commands, "commit")
        host.send(commands, "waitUntilCompleted")


def use_a_new_selector_on_an_old_system(host):
    with metal_sim.inject(old_macos=True):
        host.compile()


def write_past_the_buffer(host):
    host.set_buffer(PAGE - 64, 2)
    host.dispatch()
    assert host.finish() == 5


def unmap_too_early(host):
    host.dispatch()
    host.memory.close()
    host.finish()


MISTAKES = [
    (lambda h: h.send(h.queue, "comandBuffer"), "[comandBuffer] unrecognized selector"),
    (lambda h: h.send(h.device, "commit"), "unrecognized selector sent to MTLDevice"),
    (lambda h: h.call("sel_registerTypedName", b"comit", b"v@:"), "no class has this"),
    (lambda h: h.call("sel_registerTypedName", b"name", b"Q@:"), "signature is @@:"),
    (lambda h: h.send(h.encoder, "setComputePipelineState:", h.buffer), "class MTLBuf"),
    (
        lambda h: h.send(h.device, "newLibraryWithSource:options:error:", b"", 0, 0),
        "not an object",
    ),
    (lambda h: h.send(0, "commit"), "the receiver is nil"),
    (lambda h: h.send(h.commands, "release"), "over-release"),
    (lambda h: [h.send(h.buffer, "release") for _ in range(2)], "already freed"),
    (use_after_its_pool, "outlived its autorelease pool"),
    (use_a_new_selector_on_an_old_system, "unrecognized selector"),
    (lambda h: h.compile(math=[]), "fast math is on"),
    (lambda h: h.compile(math=[("setFastMathEnabled:", True)]), "fast math is on"),
    (
        lambda h: h.compile(
            math=[("setMathMode:", 0), ("setMathFloatingPointFunctions:", 0)]
        ),
        "not the precise",
    ),
    (lambda h: h.compile(version=0x30002), "MSL 3.1"),
    (lambda h: h.compile(SOURCE.removeprefix(PRAGMA)), "contract(off)"),
    (lambda h: h.compile(SOURCE + PRAGMA.replace("off", "on")), "contract(on)"),
    (lambda h: h.compile(SOURCE + "nonsense"), "does not compile"),
    (lambda h: h.wrap(h.page, 0), "the length is zero"),
    (lambda h: h.wrap(h.page + 4096, PAGE), "not aligned to a page"),
    (lambda h: h.wrap(h.page, 4096), "whole number of pages"),
    (lambda h: h.wrap(h.page, 1 << 40), "exceeds maxBufferLength"),
    (lambda h: h.set_buffer(0, 31), "there is no slot 31"),
    (lambda h: h.set_buffer(PAGE, 1), "outside a buffer"),
    (lambda h: h.set_buffer(2, 1), "not a multiple of 4"),
    (lambda h: h.set_bytes(bytes(4097), 0), "exceed the limit of 4096"),
    (lambda h: [h.set_bytes(bytes(2), 0), h.dispatch()], "needs 4 bytes, but has 2"),
    (lambda h: [h.set_bytes(bytes(128), 2), h.dispatch()], "bound with setBytes"),
    (lambda h: [h.dispatch(), h.dispatch()], "was not bound"),
    (lambda h: h.dispatch(threads=416), "this pipeline's limit of 384"),
    (lambda h: h.dispatch(groups=0), "the grid is empty"),
    (lambda h: h.dispatch(groups=1 << 27), "32-bit position"),
    (lambda h: h.send(h.commands, "commit"), "has not had endEncoding"),
    (lambda h: h.send(h.commands, "computeCommandEncoder"), "previous encoder"),
    (lambda h: h.send(h.commands, "waitUntilCompleted"), "would never end"),
    (lambda h: [h.commit(), h.dispatch()], "has had endEncoding"),
    (lambda h: [h.commit(), h.send(h.commands, "commit")], "already committed"),
    (lambda h: [h.send(h.queue, "commandBuffer") for _ in range(64)], "would block"),
    (drop_an_open_encoder, "released without endEncoding"),
    (ignore_the_status, "outcome unread"),
    (write_past_the_buffer, "kernel 'add'"),
    (unmap_too_early, "unmapped before its work ran"),
]


@simulated
@pytest.mark.parametrize(("mistake", "message"), MISTAKES, ids=[m for _, m in MISTAKES])
def test_a_planted_mistake_is_a_violation(mistake, message):
    host = Host()
    with host.pool():
        host.prepare()
        metal_sim.check()
        mistake(host)
        violations = metal_sim.take_violations()
    metal_sim.take_violations()  # For the work that it abandoned.
    assert violations
    assert message in violations[0]


@simulated
def test_a_message_needs_an_autorelease_pool():
    host = Host()
    with host.pool():
        device = host.call("MTLCreateSystemDefaultDevice")
    host.send(device, "name")
    with pytest.raises(AssertionError, match="no autorelease pool"):
        metal_sim.check()


@simulated
def test_work_runs_only_at_a_wait():
    host = Host()
    before = metal_sim.counts()
    with host.pool():
        host.prepare()
        host.dispatch()
        host.commit()
        assert {host.send(host.commands, "status") for _ in range(100)} == {2}
        assert set(host.words) == {0}
        host.send(host.commands, "waitUntilCompleted")
        assert host.send(host.commands, "status") == 4
        assert set(host.words) == {5}
    # This host never releases the seven objects that it owns.
    assert metal_sim.counts() - before == metal_sim.Counts(
        dispatches=1,
        command_buffers=1,
        waits=1,
        compiles=1,
        live_objects=7,
        violations=0,
    )


@simulated
def test_an_injection_ends_with_its_block():
    host = Host()
    with host.pool():
        with metal_sim.inject(no_device=True):
            assert not host.call("MTLCreateSystemDefaultDevice")
        with pytest.raises(TypeError, match="no_devise"):
            metal_sim.inject(no_device=True, no_devise=True).__enter__()
        assert host.call("MTLCreateSystemDefaultDevice")


@simulated
def test_a_violation_fails_the_process():
    done = run(build.host_driver(), "discover", METAL_SIM_INJECT="no_devise")
    assert done.stdout.startswith("found")
    assert done.returncode == 70
    assert '"no_devise" is not a fault' in done.stderr


@simulated
def test_a_call_after_fork_aborts():
    program = (
        "import ctypes, os, resource\n"
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
        "metal = ctypes.CDLL(os.environ['CXARRAY_METAL_LIBRARY'])\n"
        "if os.fork() == 0: metal.objc_autoreleasePoolPush()\n"
        "else: print(os.WIFSIGNALED(os.wait()[1]))\n"
    )
    done = run(sys.executable, "-c", program)
    assert done.stdout == "True\n"
    assert "after fork" in done.stderr


@simulated
def test_run_gives_any_command_the_gpu(tmp_path):
    unset = dict.fromkeys(["CXARRAY_METAL_LIBRARY", "METAL_SIM_ROOT"])
    runner = [sys.executable, build.ROOT / "run"]
    done = run(*runner, build.host_driver(), "discover", cwd=tmp_path, **unset)
    assert done.stdout.startswith("found"), done.stderr
    assert run(*runner, "sh", "-c", "exit 3").returncode == 3
