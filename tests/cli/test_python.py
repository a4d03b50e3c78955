"""Python's frames. tests/pythons installs the builds that are not the system's."""

import os
import platform
import re
import signal
import struct
import subprocess
from pathlib import Path

import pytest
from harness import PROGRAMS, Stacks, need, need_root
from perfdata import Recording
from python_frames import PYTHONS, python_frame, python_function_record

SCENES = PROGRAMS / "scenes.py"
SYSTEM = Path("/usr/bin/python3")
BUILDS = ["3.9", "3.10", "3.11", "3.12", "3.13", "3.13t", "3.14", "3.14t", "3.15"]


def need_python(build):
    path = SYSTEM if build == "system" else PYTHONS / build / "bin/python"
    if not path.exists():
        pytest.skip(f"needs {path}: see tests/pythons")
    return path


@pytest.fixture(scope="module")
def helper(shared_box):
    need_root()
    version = tuple(map(int, re.findall(r"\d+", platform.release())[:2]))
    if version < (5, 17) or not Path("/sys/kernel/btf/vmlinux").exists():
        pytest.skip("needs Linux 5.17 with BTF")
    shared_box.compile("deep.c", "-fomit-frame-pointer", "-pthread")
    if remedy := re.search("for whole stacks.*(sudo|clang).*", shared_box.record("./deep", 20, 8000, "-", 50).stderr):
        pytest.skip(remedy[0])


def attach(box, command, *scenes, options=()):
    """Records scenes from when mprof can read their frames, however busy the machine is."""
    program = box.start(*command, SCENES, 0.03, "wait_for_input", *scenes, stdin=subprocess.PIPE)
    assert program.stdout.readline() == "ready\n"
    recorder = box.start(box.binary, "record", "-v", "-e", "cpu-clock", "-F", 2000, *options, "-p", program.pid)
    assert any("reading the frames of Python" in line for line in recorder.stderr)
    program.communicate("\n")
    recorder.communicate()
    assert (program.returncode, recorder.returncode) == (0, 0)


def go_on_when_read(recorder, version=""):
    """For `record -v` of a command that waits for input."""
    assert any(f"reading the frames of Python {version}" in line for line in recorder.stderr)
    recorder.communicate("\n")
    assert recorder.returncode == 0


def stacks_of(box, *options):
    """Without the names of classes, which only later versions have."""
    stacks = Stacks()
    for stack, weight in box.stacks(*options).items():
        stack = re.sub(r";(Größe|Thread|Handle|BaseEventLoop)\.", ";", stack)
        stacks[stack] = stacks.get(stack, 0) + weight
    return stacks


def assert_only(stacks, function, path):
    """Every whole stack through the function has this path to it, and there are some."""
    through = [stack + ";" for stack in stacks if re.search(f";{function}(;|$)", stack) and "[truncated]" not in stack]
    assert through and [stack for stack in through if not re.search(f"{path};{function};", stack)] == []


def line_of(comment):
    return [number for number, line in enumerate(SCENES.read_text().splitlines(), 1) if line.endswith(f"# {comment}")]


@pytest.mark.parametrize("build", ["system", *BUILDS])
def test_frames_have_their_callers_and_lines(helper, box, build):
    attach(box, [need_python(build)], *"alternate method generator throw coroutine callback reuse deep threads forked".split())
    stacks = stacks_of(box)
    # Before 3.11 the deep stack may come too fast to be copied, and in 3.9 throw() unlinks its caller.
    assert stacks.share(r"\[unknown Python\]|\[truncated\](?!.*;(descend|delegate))") < 0.05
    assert stacks.weight(";delegate;catch;spin") == stacks.weight(r"(\[truncated\].*|;<module>;repeat;throw);delegate;catch;spin") > 0
    assert_only(stacks, "a1", ";<module>;repeat;(alternate;a|reuse;<module>;made0)")
    assert_only(stacks, "b1", ";<module>;repeat;(alternate;b|reuse;<module>;made1)")
    assert_only(stacks, "produce", ";<module>;repeat;generator")
    assert_only(stacks, "inner", ";repeat;coroutine;run_until_complete;run_forever;_run_once;_run;.*outer")
    assert_only(stacks, "compare", ";repeat;callback;.*ffi_call.*sort.*")
    assert_only(stacks, "squeeze", ";_bootstrap;_bootstrap_inner;run;repeat")
    assert stacks.weight(";made0;a1") and stacks.weight(";made1;b1") and stacks.weight(";squeeze;(.*;)?deflate")
    assert stacks.weight(";<module>;repeat;method;__init__;spin") and stacks.weight(";run;repeat;method;__init__;spin")
    assert stacks.weight(";<module>;forked;repeat;spin") and stacks.weight(";<module>;deep;(descend;){1101}spin")

    rows = box.events("-s", "sym,dso,srcline")[0]["rows"]
    of = lambda name: [row for row in rows if row["sym"] == name and row["dso"] == "scenes.py"]
    assert max(of("a"), key=lambda row: row["total_period"])["srcline"] == f"scenes.py:{line_of('calls a1')[0]}"
    assert {row["srcline"] for row in of("spin")[:2]} == {f"scenes.py:{line}" for line in line_of("spins")}
    assert of("__init__" if build in ("3.9", "3.10") else "Größe.__init__") or build == "system" and of("__init__")


def test_libpython_under_a_wrapper_through_a_pipe(helper, box):
    library = next(iter(sorted(Path("/usr/lib").glob("*/libpython3.*.so.1.0"))), None)
    if not library:
        pytest.skip("needs libpython3")
    (box / "main.c").write_text("int Py_BytesMain(int, char **); int main(int c, char **v) { return Py_BytesMain(c, v); }")
    box.compile(box / "main.c", library, output="embedder")
    wrapper = f"sh -c 'env PYTHONHOME=/usr ./embedder {SCENES} 0.1 wait_for_input method; true'"
    script = f"mprof record -v -e cpu-clock -o - {wrapper} | mprof inject -i - -o perf.data"
    go_on_when_read(box.start("bash", "-o", "pipefail", "-c", script, stdin=subprocess.PIPE))
    assert stacks_of(box).weight(";<module>;repeat;method;__init__;spin")
    assert bytes(range(32, 64)) not in (box / "perf.data").read_bytes()
    assert re.search(r"^# spin in scenes.py.*\n *[\d.]+% +[\d.]+% +\d+ +total \+= step & 3", box.mprof("annotate", "--stdio", "spin").stdout, re.S)
    need("perf")
    assert "_PyEval_EvalFrameDefault" in box.perf("script", "-i", "perf.data", "-F", "ip,sym").stdout


def test_a_process_that_has_called_exec_by_the_time_it_is_looked_at(helper, box):
    stop_and_exec = "import os, signal, sys; os.kill(os.getppid(), signal.SIGSTOP); os.execv(sys.argv[1], sys.argv[1:])"
    last = [need_python("3.13"), SCENES, 0.1, "wait_for_input", "method"]
    first = [need_python("3.12"), "-c", stop_and_exec, need_python("3.11"), "-c", stop_and_exec]
    recorder = box.start(box.binary, "record", "-v", "-e", "cpu-clock", *first, *last, stdin=subprocess.PIPE)
    assert recorder.stdout.readline() == "ready\n"
    recorder.send_signal(signal.SIGCONT)
    go_on_when_read(recorder, "3.13")
    assert stacks_of(box).weight(";<module>;repeat;method;__init__;spin")


def test_a_child_whose_parent_is_gone_by_the_time_it_is_looked_at(helper, box):
    # On one CPU, the fork is reported after the mappings.
    python = f"taskset -c {min(os.sched_getaffinity(0))} {need_python('system')}"
    script = f"kill -STOP $PPID; {python} {SCENES} 0.1 daemon wait_for_input method | cat"
    recorder = box.start(box.binary, "record", "-v", "-e", "cpu-clock", "-F", 300, "sh", "-c", script, stdin=subprocess.PIPE)
    assert recorder.stdout.readline() == "ready\n"
    recorder.send_signal(signal.SIGCONT)
    go_on_when_read(recorder)
    assert stacks_of(box).weight(";<module>;repeat;method;__init__;spin")


def test_long_names_are_cut_short(helper, box):
    attach(box, [need_python("system")], "long_names")
    assert box.stacks().weight(";long_names;<module>;é{1000,};spin")


def test_trampolines_do_not_show_a_function_twice(helper, box):
    attach(box, [need_python("3.12"), "-X", "perf"], "method")
    stacks = stacks_of(box)
    assert stacks.weight(";repeat;method;__init__;spin") and not stacks.weight(";repeat;.*py::repeat|py::repeat.*;repeat")


def test_waits_have_python_frames(helper, box):
    attach(box, [need_python("system")], "method", "nap", options=["--off-cpu"])
    assert box.stacks("-e", "offcpu-time").weight(";<module>;nap;") > 0.02e9


def test_without_the_helper_the_hint_says_sudo(box):
    said = box.record("--no-bpf", need_python("system"), SCENES, 0.1, "method").stderr
    assert re.search(r"Python's own functions are not shown.*sudo", said, re.S)


def test_an_unknown_version_gets_a_note_and_no_frames(helper, box):
    python = need_python("system").resolve()
    version = struct.pack("<Q", int(box.run(python, "-c", "import sys; print(sys.hexversion)").stdout))
    if python.read_bytes().count(version) != 1:
        pytest.skip("needs a static Python 3.11 or later")
    (box / "python3").write_bytes(python.read_bytes().replace(version, struct.pack("<Q", 0x036300F0)))
    (box / "python3").chmod(0o755)
    box.run("objcopy", "-R", ".note.gnu.build-id", "python3")
    said = box.record("./python3", SCENES, 0.1, "method", env={"PYTHONHOME": "/usr"}).stderr
    assert "the frames of Python 3.99" in said and not box.stacks().weight(";spin|Python]")


def test_names_are_text_and_bad_records_name_nothing(box):
    recording = Recording("cpu-clock")
    recording.comm(7, "python", exec=True)
    python_function_record(recording, 1, "a b\033[2J", "/no where/app.py")
    python_function_record(recording, 2, "long", "app.py", name_length=99)
    recording.sample(7, 0x1000, python_frame(1, 12), python_frame(2, 1), python_frame(3, 1))
    recording.save(box)
    assert list(box.stacks()) == [r"python;[unknown];[unknown];a b\x1b[2J;[unknown]"]
    assert "app.py:12" in box.mprof("annotate", "--stdio", "a b").stdout
