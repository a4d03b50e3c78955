"""Code that a runtime makes."""

import os
import re
import time
from pathlib import Path

import perfdata
import pytest
from harness import NOBODY, PROGRAMS, need, need_own_mounts, need_root

CROSSES = "^jit;_start;.*;main;call;%s;grind"


@pytest.fixture
def jit(box):
    """The box, with the test's program, and with the maps of recorded processes removed at the end."""
    box.compile("jit.c")
    yield box
    for pid in set(box.mprof("script", "-G", "-F", "pid", status=None).stdout.split()):
        Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)


def assert_both_named(box, *argv):
    stacks = box.stacks(*argv)
    assert stacks.share(CROSSES % "first_jitted") > 0.35 < stacks.share(CROSSES % "second_jitted")


def test_map_is_kept_with_the_recording(jit):
    path = Path(f"/tmp/perf-{jit.record('./jit', 'map').stdout.strip()}.map")
    path.write_text(path.read_text().replace("jitted", "stale"))
    assert_both_named(jit)


def test_forked_child_has_its_own_map_and_its_parent_s(jit):
    jit.record("./jit", "fork")
    assert_both_named(jit)


def test_python_trampolines(jit):
    candidates = [*Path.home().glob(".pyenv/versions/*/bin/python3"), *Path("/usr/bin").glob("python3.1[2-9]")]
    python = next((path for path in candidates if not jit.run(path, "-c", "import sys; sys.activate_stack_trampoline", status=None).returncode), None)
    if not python:
        pytest.skip("needs Python 3.12")
    script = "import time\ndef inner(): return sum(range(9999))\ndef outer():\n while time.process_time() < .4: inner()\nouter()"
    jit.record(python, "-X", "perf", "-c", script)
    assert jit.stacks().share("^[^;]*;_start;.*;py::outer.*;py::inner") > 0.6


def test_dump_tells_apart_code_at_one_address(jit):
    pid = jit.record("./jit", "dump").stdout.strip()
    (jit / f"jit-{pid}.dump").unlink()
    assert_both_named(jit)


def test_dump_in_a_recording_of_perf(jit):
    jit.perf_record("-k", "mono", "--call-graph", "dwarf", "./jit", "dump")
    assert_both_named(jit)


def test_map_in_a_container(jit):
    need_own_mounts()
    assert jit.record("unshare", "-mpf", "sh", "-c", "exec 3<jit; mount -t tmpfs none /tmp; cat <&3 >/tmp/jit; chmod +x /tmp/jit; exec /tmp/jit map").stdout == "1\n"
    assert_both_named(jit)


@pytest.mark.parametrize("tamper, reason", [
    (f"chown {NOBODY} $map", "belongs to another user"),
    ("mv $map moved; ln -s $PWD/moved $map", "not a regular file"),
    ("rm $map; mkfifo $map", "not a regular file"),
    ("touch -d 2001-01-01 $map", "left by an earlier process"),
])
def test_map_that_is_not_the_process_s_own(jit, tamper, reason):
    if "chown" in tamper:
        need_root()
    jit.record("sh", "-c", f"map=/tmp/perf-$(./jit map).map; {tamper}")
    report = jit.mprof("report")
    assert "jitted" not in report.stdout and reason in report.stderr


@pytest.mark.parametrize("running, written, named", [(True, 0, True), (True, -5, False), (False, 0, True), (False, -10**9, False)])
def test_map_from_before_an_attach(box, running, written, named):
    """Without a copy in the cache, as after kill -9. The recording begins a minute after the process."""
    started = time.time_ns()
    process = box.start("sleep", 100)
    if not running:
        process.kill()
        process.wait()
    recording = perfdata.Recording()
    recording.features[3] = perfdata.string(os.uname().nodename)
    recording.features[29] = perfdata.words(1 | time.CLOCK_MONOTONIC << 32, started + 60 * 10**9, 1)
    recording.mmap(process.pid, 0x1000, 0x1000, "//anon", time=0)
    recording.sample(process.pid, 0x1000)
    recording.save(box)
    path = Path(f"/tmp/perf-{process.pid}.map")
    try:
        path.write_text("1000 10 compiled_early\n")
        os.utime(path, (0, path.stat().st_mtime + written))
        report = box.mprof("report")
    finally:
        path.unlink()
    assert ("compiled_early" in report.stdout, "left by an earlier process" in report.stderr) == (named, not named)


def test_map_as_people_save_it(box):
    pid = os.getpid()
    path = Path(f"/tmp/perf-{pid}.map")
    recording = perfdata.Recording()
    recording.features[3] = perfdata.string(os.uname().nodename)
    recording.mmap(pid, 0x1000, 0x1000, "//anon")
    for address in (0x10A0, 0x1100, 0x1200, 0x1300):
        recording.sample(pid, address)
    recording.save(box)
    try:
        path.write_bytes(b"0x10A0 0X10 with spaces\r\n\r\n  1100\t10\ttabbed\n1200 10 old\nnoise\n1200 8 new\x1b[2J")
        assert set(box.self_samples()) == {"with spaces", "tabbed", "new\\x1b[2J", "[JIT+0x1300]"}
    finally:
        path.unlink()


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_node(jit, flag):
    need("node")
    jit.record("node", flag, "--no-turbo-inlining", "--interpreted-frames-native-stack", PROGRAMS / "spin.js")
    assert jit.stacks().share(r"^[^;]*;_start;.*node::Start;.*jsCaller[^;]*;[^;]*jsLeaf") > 0.5


def test_java(jit):
    need("java", "javac")
    if int(re.search(r"\d+", jit.run("javac", "-version").stdout or "8")[0]) < 17:
        pytest.skip("needs Java 17")
    jit.run("javac", "-d", ".", PROGRAMS / "Spin.java")
    jit.record("java", "-XX:+PreserveFramePointer", "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit", "Spin")
    assert jit.stacks().share(r"^java;(?!\[truncated).*;JavaMain;.*Spin\.(leaf|main)") > 0.4
