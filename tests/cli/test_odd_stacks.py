"""Where CFI is missing or misleading, a stack is still right or is marked."""

import platform
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import PROGRAMS, need, need_root, wait_until

x86_64_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="the code is x86-64's")
WHOLE = r"^[^;]*;(?!\[truncated)"


@pytest.fixture(scope="module")
def odd(shared_box):
    shared_box.compile("odd_stacks.c", "-fno-omit-frame-pointer", "-pthread")
    return shared_box


@pytest.fixture
def runtime(box):
    """The box, with the maps of recorded processes removed at the end."""
    yield box
    for pid in set(box.mprof("script", "-G", "-F", "pid", status=None).stdout.split()):
        Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)


@pytest.mark.parametrize("level", ["-O2", "-Os"])
def test_stripped_library_without_cfi(box, level):
    flags = ("-shared", "-fPIC", "-s", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
    library = box.compile("nameless.c", level, *flags, output="nameless.so")
    (box / "user.c").write_text("""#include "burn.h"
        void entry(void (*done)(void));
        static void done(void) { if (cpu_milliseconds() > 150) exit(0); }
        FRAME static void caller(void) { entry(done); }
        FRAME int main(void) { caller(); }""")
    box.record(box.compile(box / "user.c", "-fno-omit-frame-pointer", library))
    assert box.stacks().share(r"^user;_start;.*;main;caller;entry(;\[nameless[^;]*){3}(;|$)") > 0.85


def test_musl(box):
    box.record(box.compile("odd_stacks.c", cc="musl-gcc"), "sorting")
    stacks = box.stacks()
    assert stacks.share("^odd_stacks;_start;.*;main;sorting;sorter;qsort.*;compare") > 0.3
    assert stacks.share(WHOLE + "(?!_start).*;sorter;qsort.*;compare") > 0.3
    assert stacks.share(r"\[truncated\]") < 0.05


def test_clone(odd):
    need_root()
    odd.record("./odd_stacks", "cloning")
    stacks = odd.stacks()
    assert stacks.weight(";main;cloning;_*clone;.*copy_process") == stacks.weight("cloning.*copy_process|^[^;]*;.truncated.*copy_process") > 0


@x86_64_only
@pytest.mark.parametrize("kind, pattern", [
    ("alternate", r"^odd_stacks;\[truncated\];.*;main;alternate;waiter;\[unknown\];await;[^;]*;on_signal;grind"),
    ("fiber", "^odd_stacks;start_fiber;grind"),
    ("jumping", r"^odd_stacks;\[truncated\];jumped_to"),
])
def test_other_stacks(odd, kind, pattern):
    odd.record("./odd_stacks", kind)
    assert odd.stacks().share(pattern) > 0.75


@pytest.mark.parametrize("flag", ["-fomit-frame-pointer", "-fno-omit-frame-pointer"])
def test_exceptions(box, flag):
    box.record("-F", 4000, box.compile("throws.cpp", flag, cc="g++"))
    stacks = box.stacks("--no-inline")
    right = (r"(main;catcher;passer[^;]*;(thrower[^;]*;__cxa_throw;)?|^throws;\[truncated\];)"
             "_Unwind_(Resume|RaiseException)(;|$)")
    assert stacks.weight(right) == stacks.weight(";_Unwind_(Resume|RaiseException)(;|$)")
    assert stacks.share(WHOLE + ".*" + right) > 0.5


@x86_64_only
def test_go_on_the_system_stack(box):
    need("go")
    shutil.copy(PROGRAMS / "switches.go", box.dir)
    box.run("go", "build", "-ldflags", "-s -w", "switches.go")
    box.record("./switches")
    stacks = box.stacks()
    root = "^switches;runtime.goexit;runtime.main;main.main;"
    assert stacks.share(root + "main.inRuntime;runtime.Callers;runtime.callers;runtime.systemstack;runtime.callers") > 0.25
    assert stacks.share(root + "main.inC;main._Cfunc_c_caller;runtime.cgocall;runtime.asmcgocall;[^;]*;[^;]*$") > 0.25


def skipping_weight(stacks, names):
    """Of the stacks where one of these functions is called by any but the one before it."""
    return stacks.weight("|".join(f";(?![^;]*({caller}|truncated|Interpreter))[^;]*;[^;]*{callee}"
                                  for caller, callee in zip(names, names[1:])))


@x86_64_only
def test_jit_code_is_read_from_the_process_and_again_when_it_changes(runtime):
    program = runtime.compile("generated.c")
    recorder = runtime.start(runtime.binary, "record", "-e", "cpu-clock", program, stdin=subprocess.PIPE)
    for phase in ("before_change", "resting", "after_change"):
        wait_until(lambda: runtime.stacks("-q", status=None).weight(phase) > 100e6, phase)
        recorder.stdin.write("x")
        recorder.stdin.flush()
    assert recorder.wait() == 0
    stacks = runtime.stacks()
    assert stacks.weight("^generated;_start;.*;main;after_change;gen_top;gen_bare;gen_framed;gen_leaf") > 0
    assert stacks.weight(r"\[truncated\].*gen_") < 0.05 * stacks.weight("gen_")
    assert skipping_weight(stacks, ("_change", "gen_top", "gen_bare", "gen_framed", "gen_leaf")) == 0


@x86_64_only
def test_jit_leaf_that_is_gone_is_marked(runtime):
    program = runtime.compile("generated.c")
    recorder = runtime.start(runtime.binary, "record", "-e", "cpu-clock", "--call-graph", "raw", program, stdin=subprocess.PIPE)
    wait_until(lambda: runtime.stacks("-q", status=None).weight("gen_leaf"), "samples")
    recorder.stdin.close()
    assert recorder.wait() == 0
    stacks = runtime.stacks()
    assert stacks.weight(r"^generated;\[truncated\];gen_leaf") == stacks.weight("gen_leaf")


def assert_no_link_is_missing(box, *command):
    """The program runs until enough has been recorded, as its code cannot be read once it ends."""
    recorder = box.start(box.binary, "record", "-e", "cpu-clock", *command)
    wait_until(lambda: box.stacks("-q", "--no-inline", status=None).weight() > 800e6, "samples", seconds=90)
    (box / "stop").touch()
    assert recorder.wait() == 0
    stacks = box.stacks()
    assert stacks.weight(WHOLE + ".*link0[^;]*;[^;]*link1[^;]*;[^;]*link2[^;]*;[^;]*link3") > 0
    assert skipping_weight(stacks, ("link0", "link1", "link2", "link3")) < 0.01 * stacks.weight("link")


def test_node_prologues(runtime):
    need("node")
    assert_no_link_is_missing(runtime, "node", "--perf-basic-prof", "--interpreted-frames-native-stack",
                              "--no-turbo-inlining", PROGRAMS / "links.js")


@pytest.mark.parametrize("flag", ["-XX:+PreserveFramePointer", "-XX:-PreserveFramePointer"])
def test_java_prologues(runtime, flag):
    need("java", "javac")
    if int(re.search(r"\d+", runtime.run("javac", "-version").stdout or "8")[0]) < 17:
        pytest.skip("needs Java 17")
    runtime.run("javac", "-d", ".", PROGRAMS / "Links.java")
    assert_no_link_is_missing(runtime, "java", flag, "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit",
                              "-XX:CompileCommand=dontinline,Links::link*", "Links")
