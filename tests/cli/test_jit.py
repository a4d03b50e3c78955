"""Code that a runtime makes."""

import os
import re
import shutil
import time
from pathlib import Path

import perfdata
import pytest
from harness import NOBODY, PROGRAMS, need, need_own_mounts, need_root

CROSSES = "^jit;_start;.*;main;call;%s;grind"


def assert_both_named(box, *argv):
    stacks = box.stacks(*argv)
    assert stacks.share(CROSSES % "first_jitted") > 0.35 < stacks.share(CROSSES % "second_jitted")


@pytest.mark.parametrize("keep", ["--no-names", "-N"])
def test_map_is_kept_with_the_recording(jit, keep):
    path = Path(f"/tmp/perf-{jit.record(keep, './jit', 'map').stdout.strip()}.map")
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
    jit.record("--no-bpf", python, "-X", "perf", "-c", script)
    assert jit.stacks().share("^[^;]*;_start;.*;py::outer.*;py::inner") > 0.6


@pytest.mark.parametrize("keep", ["--no-names", "-N"])
def test_dump_tells_apart_code_at_one_address(jit, keep):
    pid = jit.record(keep, "./jit", "dump").stdout.strip()
    (jit / f"jit-{pid}.dump").unlink()
    assert_both_named(jit)


@pytest.mark.parametrize("keep", ["-g", "--no-names", "-N"])
def test_finished_dump_wins_over_the_start_that_was_recorded(jit, keep):
    jit.record(keep, "sh", "-c", "dump=jit-$(./jit dump).dump; cp $dump whole; truncate -s -20 $dump")
    dump, whole = next(jit.dir.glob("jit-*.dump")), (jit / "whole").read_bytes()
    dump.write_bytes(whole.replace(b"first", b"other"))
    assert set(re.findall(r"\w+_jitted", str(jit.stacks()))) == {"first_jitted"}
    dump.write_bytes(whole)
    assert_both_named(jit)


def generations(stacks):
    """Checks the name of each call by reuse.c. Gives the share of those that have one name."""
    for stack in stacks:
        if call := re.search(r";gen(\d+);(even|odd)\b", stack):
            assert call[2] == ("even", "odd")[int(call[1]) % 2], stack
    assert stacks.weight(r";(gen\d+|\[ambiguous: gen[^;]*);(even|odd)\b") == stacks.weight(r";(even|odd)\b") > 0
    return stacks.weight(r";gen\d+;(even|odd)\b") / stacks.weight(r";(even|odd)\b")


def test_map_gives_each_name_its_time(jit):
    jit.record(jit.compile("reuse.c"), "prompt")
    stacks = jit.stacks()
    assert generations(stacks) > 0.3
    jit.mprof("inject", "-i", "perf.data", "-o", "copy.data")
    shutil.rmtree(jit.home / ".debug")
    assert jit.stacks("-i", "copy.data") == stacks


@pytest.mark.parametrize("flag, mode", [("-g", "buffered"), ("-g", "once"), ("--no-names", "prompt"),
                                        ("-g", "rewritten"), ("-N", "rewritten")])
def test_name_is_ambiguous_where_its_time_is_unknown(jit, flag, mode):
    jit.record(flag, jit.compile("reuse.c"), mode)
    assert generations(jit.stacks()) < 0.5


@pytest.mark.parametrize("mode", ["prompt", "rewritten"])
def test_top_follows_the_map(box, mode):
    shown = box.mprof("top", "--stdio", "-e", "cpu-clock", "-s", "pid,sym", "-E", 100, "--half-life", 0, box.compile("reuse.c"), mode).stdout
    rows = re.findall(r"(\d+) +(gen\d+)$", shown, re.M)
    Path(f"/tmp/perf-{rows[0][0]}.map").unlink()
    assert len(set(rows)) >= 5


@pytest.mark.parametrize("copy, named", [("same", True), ("other", False)])
@pytest.mark.parametrize("attach", [False, True])
def test_text_moved_to_anonymous_memory(box, copy, named, attach):
    program = box.compile("moved_text.c")
    if attach:
        process = box.start(program, copy, 100000)
        process.stdout.readline()
        box.record("-p", process.pid, "--duration", 0.5)
    else:
        box.record("--duration", 0.5, program, copy, 100000)
    stacks = box.stacks()
    assert stacks.share(";_start;.*;main;grind" if named else r"\[JIT\+") > 0.5
    assert named or not stacks.weight("grind")


def test_dump_in_a_recording_of_perf(jit):
    # The whole run fits in perf's ring, so no sample is lost if perf is held up.
    jit.perf_record("-k", "mono", "--call-graph", "dwarf,2048", "-F", 500, "./jit", "dump")
    assert_both_named(jit)


def test_map_in_a_container(jit):
    need_own_mounts()
    script = "exec 3<jit; mount -t tmpfs none /tmp; cat <&3 >/tmp/jit; chmod +x /tmp/jit; exec /tmp/jit map"
    # mprof must reach the container before it ends. On one CPU, a host that stalls mprof stalls both.
    one_cpu = [min(os.sched_getaffinity(0))]
    assert jit.record("unshare", "-mpf", "sh", "-c", script, preexec_fn=lambda: os.sched_setaffinity(0, one_cpu)).stdout == "1\n"
    assert_both_named(jit)


@pytest.mark.parametrize("tamper, reason", [
    (f"chown {NOBODY} $map", "belongs to another user"),
    ("mv $map moved; ln -s $PWD/moved $map", "not a regular file"),
    ("rm $map; mkfifo $map", "not a regular file"),
    ("touch -d 2001-01-01 $map", "left by an earlier process"),
])
@pytest.mark.parametrize("flags", [[], ["--no-names"]])
def test_map_that_is_not_the_process_s_own(jit, tamper, reason, flags):
    if "chown" in tamper:
        need_root()
    jit.record(*flags, "sh", "-c", f"map=/tmp/perf-$(./jit map).map; {tamper}")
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
        assert set(box.self_samples()) == {"with spaces", "tabbed", "[ambiguous: new\\x1b[2J | old]", "[JIT+0x1300]"}
    finally:
        path.unlink()


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_node(jit, flag):
    need("node")
    jit.record("node", flag, "--no-turbo-inlining", "--interpreted-frames-native-stack", PROGRAMS / "spin.js")
    assert jit.stacks().share(r"^[^;]*;_start;.*node::Start;.*jsCaller[^;]*;[^;]*jsLeaf") > 0.5
