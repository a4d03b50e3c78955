"""record --args, -s cmdline and the tree of processes."""

import re
import struct

import pytest
from harness import wait_until
from perfdata import EXIT, MMAP2, USER, Recording, padded
from terminal import Terminal

MILLISECOND, SECRET = 10**6, "hunter2-secret"


class Build(Recording):
    """Each step is a millisecond after the one before."""

    def __init__(self):
        super().__init__()
        self.execs = {}

    def exec(self, pid, name):
        self.comm(pid, name, exec=True)
        self.execs[pid] = self.time
        return self.time

    def note(self, pid, path, size, offset, after=b""):
        self.add(MMAP2, padded(struct.pack("<iiQQQ24xII", -1, -1, pid, size, offset, 1, 0) + path + b"\0" + after), USER, pid)

    def arguments(self, pid, line, exec_time=None):
        raw = line.replace(" ", "\0").encode() + b"\0"
        self.note(pid, b"[arguments]", len(raw), exec_time or self.execs[pid], raw)

    def work(self, pid, samples):
        for _ in range(samples):
            self.time += MILLISECOND - 1000
            self.sample(pid, 0x1000, period=MILLISECOND)

    def exit(self, pid):
        self.fork(pid, pid, kind=EXIT)

    def start(self, pid, parent, line):
        if parent:
            self.fork(pid, parent)
        self.exec(pid, line.split()[0].rpartition("/")[2])
        self.arguments(pid, line)


def by_cmdline(box, *argv):
    return box.self_samples(*argv, key="cmdline")


def test_a_command_line_belongs_to_one_exec_of_one_process(box):
    made = Build()
    made.start(1, None, "make all")
    made.work(1, 1)
    made.fork(2, 1)
    made.work(2, 2)  # before its exec
    made.exec(2, "sh")
    made.work(2, 4)  # before its command line was read
    made.arguments(2, "sh -c cc")
    first = made.exec(2, "env")
    made.work(2, 8)
    made.exec(2, "cc")
    made.arguments(2, "cc a.c", first)  # read too late, after the next exec
    made.arguments(2, "cc a.c")
    made.work(2, 16)
    made.exit(2)
    made.fork(2, 1)  # the pid again
    made.work(2, 32)
    made.exec(2, "brief")
    made.work(2, 64)
    made.exit(2)
    made.arguments(2, "a stranger")  # with its pid, and not recorded
    made.start(3, 1, "ld")
    made.work(3, 128)
    made.note(0, b"[lost mappings]", 1, made.time + 2 * MILLISECOND)
    made.start(4, 1, "perhaps of a lost exec")
    made.work(3, 256)
    made.work(4, 512)
    made.save(box)
    assert by_cmdline(box) == {"make all": 1, "sh -c cc": 4, "cc a.c": 16, "ld": 128, "[unknown]": 2 + 8 + 32 + 64 + 256 + 512}
    box.mprof("inject", "-i", "perf.data", "-o", "copy.data")  # which writes as record does
    assert by_cmdline(box, "-i", "copy.data") == by_cmdline(box)
    assert not re.search(b"stranger|perhaps\0of", (box / "copy.data").read_bytes())


def test_hostile_records(box):
    made = Build()
    made.start(1, None, "evil \x1b[2J\n")
    made.work(1, 1)
    made.exec(1, "liar")
    made.note(1, b"[arguments]", 1 << 40, made.time, b"short\0")
    made.work(1, 2)
    made.save(box)
    assert by_cmdline(box) == {r"evil \x1b[2J\x0a": 1, "[unknown]": 2}


@pytest.fixture
def build(box):
    made = Build()
    made.start(1, None, "make")
    made.work(1, 1)
    for n in range(10):
        made.start(100 + n, 1, f"gcc -c file{n}.c")
    for n in range(10):
        flags = " ".join(f"-Iinclude/directory{i}" for i in range(9))
        made.start(200 + n, 100 + n, f"/usr/lib/gcc/cc1 {flags} -MQ build/file{n}.o src/file{n}.c -O2")
        made.work(200 + n, 110 if n == 7 else 10)
        made.exit(200 + n)
        made.exit(100 + n)
    made.save(box)
    return box


def test_a_narrow_screen_shows_what_tells_runs_apart(build):
    assert build.hottest(key="cmdline").startswith("/usr/lib/gcc/cc1 -Iinclude/directory0 ")
    terminal = Terminal(build).run("report", "--stdio", "-s", "cmdline")
    terminal.sees(r"Command line\n 54.73% +54.73%  cc1 \.\. src/file7.c \.\.$", "status=0")
    terminal.run("report", "-s", "cmdline").sees("1 Functions")
    terminal.is_on(r"54.73% .* cc1 \.\. src/file7.c")
    for tab in "23":
        terminal.press(tab).sees(r"cc1 \.\. src/file7.c \.\.", without="-Iinclude")
    terminal.quit()
    assert "-Iinclude" not in build.mprof("export", "-s", "cmdline", "--format", "svg").stdout
    assert "-Iinclude/directory8" in build.mprof("export", "-s", "cmdline").stdout


def test_the_tree_of_processes(build):
    terminal = Terminal(build).run("report")
    terminal.sees("201 samples")
    terminal.press("T").sees(r"^ make .* ─{29}\n  gcc \.\. file0.c +──\n   cc1 \.\. src/file0.c \.\. +10.0 ms ▇▇\n  gcc \.\. file1.c")
    terminal.press("s").sees(r"Process .*\n cc1 \.\. src/file7.c \.\. +110.0 ms {11}▇{16,17}$", r"cc1 207, 0.070-0.180 s +lived 110.0 ms",
                             "^ /usr/lib/gcc/cc1 -Iinclude")
    terminal.type("/file3.o\r").sees("cc1 203,")
    terminal.press("Escape", "T").sees("All threads")
    terminal.press("T", "s", "Enter").sees(r"110 samples .*\[cc1 207\]", "Function$")
    terminal.quit()


@pytest.fixture
def spin(box):
    (box / "spin.c").write_text('#include "burn.h"\nint main(int argc, char **argv) { BURN(argument_or(argc, argv, 0)); }\n')
    box.compile(box / "spin.c")


def test_real_processes_through_pipes_and_inject(box, spin):
    script = f"./spin 150 {SECRET} & ./spin 100 $(seq 20000); wait"
    (box / "build.sh").write_text(script)
    box.shell("mprof record --args -o - sh build.sh | tee pipe.data | mprof inject -i - -o perf.data")
    for name in "pipe.data", "perf.data":
        lines = [line for line in by_cmdline(box, "-i", name) if line.startswith("./spin")]
        assert f"./spin 150 {SECRET}" in lines and len(lines) == 2
        assert any(line.startswith("./spin 100 1 2 3 ") and line.endswith("..") for line in lines)
        shown = box.perf("script", "-i", name, "-F", "comm")
        assert "spin" in shown.stdout and "fail" not in shown.stderr.lower()


def test_without_args_none_is_kept_and_it_is_suggested(box, spin):
    (box / "build.sh").write_text(f"for i in 1 2 3 4 5 6 7 8 9; do ./spin 15 {SECRET}; done")
    notes = box.record("sh", "build.sh").stderr
    assert SECRET.encode() not in (box / "perf.data").read_bytes()
    assert "spin ran 9 times" in notes and "--args" in notes
    assert "--args" in box.mprof("report").stdout
    assert "record --args" in box.mprof("report", "-s", "cmdline").stderr
    notes = box.record("--args", "sh", "build.sh").stderr
    assert "-s cmdline" in notes and "--args" not in notes
    assert "ran 9 times" not in box.mprof("report", "-s", "cmdline").stdout


def test_top_sorts_by_command_line(box, spin):
    shown = box.mprof("top", "--stdio", "-d", "0.1", "-s", "cmdline", "sh", "-c", "./spin 100 one; ./spin 100 two; :")
    assert "./spin 100 one" in shown.stdout and "./spin 100 two" in shown.stdout


def test_attached_processes_have_their_own_or_none(box):
    loop = "while :; do :; done"
    script = f"({loop}) & echo >ready; {loop}"
    shell = box.start("sh", "-c", script)
    wait_until((box / "ready").exists, "the subshell")
    box.record("--args", "-p", shell.pid, "--duration", "0.3")
    rows = box.events("-s", "pid,cmdline")[0]["rows"]
    assert {(row["pid"] == shell.pid, row["cmdline"]) for row in rows} == {(True, f"sh -c {script}"), (False, "[unknown]")}
