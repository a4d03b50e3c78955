"""`record --jit`, and advice that fits the runtime."""

import re
import shutil
from pathlib import Path

import perfdata
import pytest
from harness import NOBODY, PROGRAMS, need, need_root, wait_until

SPIN_JS = PROGRAMS / "spin.js"


@pytest.fixture(scope="module")
def spin_class(shared_box):
    need("java", "javac")
    if int(re.search(r"\d+", shared_box.run("javac", "-version").stdout or "8")[0]) < 17:
        pytest.skip("needs Java 17")
    shared_box.run("javac", "-d", ".", PROGRAMS / "Spin.java")
    return shared_box / "Spin.class"


@pytest.fixture
def java(spin_class, jit):
    shutil.copy(spin_class, jit.dir)
    return jit


def advice(box, *argv):
    """All that a report says besides its table, on one line."""
    report = box.mprof("report", "--stdio", *argv)
    header = " ".join(line[1:] for line in report.stdout.splitlines() if line.startswith("#"))
    return " ".join(f"{report.stderr} {header}".split())


def test_settings_add_to_the_user_s(box):
    own = {"NODE_OPTIONS": "--no-warnings", "DOTNET_PerfMapEnabled": "3"}
    seen = lambda *flags: dict(line.split("=", 1) for line in box.record(*flags, "env", env=own).stdout.splitlines())
    assert seen() == box.env | own
    changed = seen("--jit")
    assert re.fullmatch("--perf-basic-prof .* --no-warnings", changed["NODE_OPTIONS"])
    assert (changed["DOTNET_PerfMapEnabled"], changed["PYTHONPERFSUPPORT"]) == ("3", "1")


def test_node_under_a_script_leaves_only_the_user_s_logs(jit):
    need("node")
    (jit / "sub").mkdir()
    jit.record("--jit", "sh", "-c", f"node --prof -e 0; node --log-function-events -e 0; touch isolate-0x1-$$-v8.log; cd sub; node --no-turbo-inlining {SPIN_JS}; :")
    assert jit.stacks().share("jsCaller[^;]*;[^;]*jsLeaf") > 0.3
    assert len(list(jit.dir.glob("isolate-*"))) == 3 and not list((jit / "sub").iterdir())


def test_java(java):
    java.record("--jit", "sh", "-c", "java Spin")
    assert java.stacks().share(r"^java;(?!\[truncated).*;JavaMain;.*Spin\.(leaf|main)") > 0.4


@pytest.mark.parametrize("flag, attachable", [("-Xmixed", True), ("-Xrs", True), ("-XX:+DisableAttachMechanism", False)])
def test_attaching_asks_a_jvm_for_its_map(java, flag, attachable):
    with open(java / "said", "w") as said:
        jvm = java.start("java", flag, "Spin", "forever", stdout=said)
    wait_until(lambda: (java / "said").read_text(), "the JVM to start")
    Path(f"/tmp/perf-{jvm.pid}.map").unlink(missing_ok=True)
    java.record("-p", jvm.pid, "--duration", 0.05)
    assert not Path(f"/tmp/perf-{jvm.pid}.map").exists()
    notes = java.record("--jit", "-p", jvm.pid, "--duration", 0.3).stderr
    assert jvm.poll() is None and (java / "said").read_text() == "spinning\n"
    assert any("Spin." in name for name in java.self_samples()) == attachable
    assert ("does not say that tools may attach" in notes) != attachable
    assert not Path(f"/tmp/.attach_pid{jvm.pid}").exists()
    jvm.terminate()
    jvm.wait()


def test_root_asks_another_user_s_jvm_without_making_it_print_its_stacks(java):
    need_root()
    with open(java / "said", "w") as said:
        jvm = java.start("java", "Spin", "forever", stdout=said, user=NOBODY, group=NOBODY)
    wait_until(lambda: (java / "said").read_text(), "the JVM to start")
    Path(f"/tmp/perf-{jvm.pid}.map").unlink(missing_ok=True)
    java.record("--jit", "-p", jvm.pid, "--duration", 0.3)
    assert any("Spin." in name for name in java.self_samples()) and (java / "said").read_text() == "spinning\n"
    jvm.terminate()
    jvm.wait()


def test_a_process_that_only_looks_like_a_jvm_is_not_signalled(box):
    program = box.start(box.compile("chain.c", output="libjvm.so"), 100000)
    box.record("--jit", "-p", program.pid, "--duration", 0.1)
    assert program.poll() is None


def recording_of(box, program, *code, processes=1):
    """Truncated stacks in each piece of code, by processes whose files are not on this machine."""
    recording = perfdata.Recording()
    for pid in range(2**22 + 1, 2**22 + 1 + processes):
        for number, path in enumerate((program, *code), 1):
            recording.mmap(pid, number << 16, 0x1000, path)
            for _ in range(30 if path in code else 0):
                recording.sample(pid, number << 16)
    recording.save(box)


@pytest.mark.parametrize("program, fix", [("node", "--perf-basic-prof"), ("libjvm.so", "Java 17"), ("libcoreclr.so", "DOTNET_PerfMapEnabled")])
def test_missing_maps_get_one_warning_that_names_the_runtime(box, program, fix):
    recording_of(box, f"/none/{program}", "//anon", "/none/System.dll", "/none/Other.dll", processes=3)
    said = advice(box)
    assert said.count("warning:") == 1 and fix in said and "build-id" not in said


@pytest.mark.parametrize("program, language", [
    ("libruby-3.1.so.3.1.2", "Ruby"), ("php-fpm8.2", "PHP"), ("perl", "Perl"), ("lua5.4", "Lua"), ("python3.11", "Python"), ("phpstorm", None)])
def test_interpreters_are_known_by_name(box, program, language):
    recording_of(box, f"/none/{program}", f"/none/{program}")
    assert re.findall(r"(\w+)'s own functions are not shown", advice(box).replace("interpreter's", "")) == [language] * bool(language)


def test_stripped_interpreter_is_not_sent_for_a_debug_package(box):
    program = box.compile("chain.c", "-s", output="ruby")
    assert "Ruby's own functions are not shown" in box.record(program, 200).stderr
    said = advice(box)
    assert "Ruby's own functions are not shown" in said and "debug package" not in said
    program.unlink()
    shutil.rmtree(box.home / ".debug")
    assert advice(box) == said


def test_java_is_not_given_a_c_flag(box):
    program = box.compile("stacks.c", "-pthread", output="libjvm.so")
    said = box.record(program, "bottomless").stderr + advice(box)
    assert said.count("-XX:+PreserveFramePointer") == 2 and "-fno-omit" not in said
