"""A recording carries its own names."""

import fcntl
import os
import random
import re
import resource
import shutil
import signal
import time
from pathlib import Path

import perfdata
import pytest
from harness import PROGRAMS, build_id, need, need_prompt_signals, need_root, wait_until

OUTPUTS = [
    ["report", "--stdio"],
    ["report", "--stdio", "-g", "-s", "dso,sym,srcline"],
    ["report", "--json", "--no-inline"],
    ["script", "-F", "comm,time,ip,sym,symoff,dso,srcline"],
    ["export", "--format", "svg"],
    ["diff", "--stdio", "perf.data", "perf.data"],
]


def outputs(box, *more):
    return [(done.stdout, done.stderr) for done in (box.mprof(*argv, *more) for argv in OUTPUTS)]


def assert_needs_no_other_file(box):
    """What the recording says alone is what the binaries say without its names."""
    os.rename(box / "perf.data", box / "named.data")
    box.mprof("inject", "--no-names", "-i", "named.data", "-o", "perf.data")
    assert not perfdata.File(box / "perf.data").names()
    from_files = outputs(box)
    os.rename(box / "named.data", box / "perf.data")
    shutil.rmtree(box.home / ".debug", ignore_errors=True)
    for pid in set(box.mprof("script", "-G", "-F", "pid").stdout.split()):
        for path in (Path(f"/tmp/perf-{pid}.map"), box / f"jit-{pid}.dump"):
            path.unlink(missing_ok=True)
    (box / "empty").mkdir()
    assert outputs(box, "--symfs", "empty") == from_files


def test_cplusplus(box):
    box.record("-z", box.compile("templates.cpp", "-DVARIANTS=1", cc="g++"), 20)
    assert_needs_no_other_file(box)
    assert "(inlined)" in box.mprof("script", "--symfs", "empty").stdout


def test_rust(box):
    need("rustc")
    box.run("rustc", "-O", "-g", PROGRAMS / "spin.rs", env={"HOME": os.environ["HOME"]})
    box.record("./spin")
    assert_needs_no_other_file(box)
    assert box.stacks("--symfs", "empty").share(r";spin::main;spin::shop::tally") > 0.5


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_node(box, flag):
    need("node")
    box.record("node", flag, "--no-turbo-inlining", "--interpreted-frames-native-stack", PROGRAMS / "spin.js")
    assert_needs_no_other_file(box)
    assert box.stacks("--symfs", "empty").share(r"node::Start;.*jsCaller[^;]*;[^;]*jsLeaf") > 0.5


@pytest.mark.parametrize("how", ["map", "fork", "dump"])
def test_jit_code_without_a_cache(box, how):
    box.record("-N", box.compile("jit.c"), how)
    assert_needs_no_other_file(box)
    stacks = box.stacks()
    assert stacks.share(";call;first_jitted;grind") > 0.35 < stacks.share(";call;second_jitted;grind")


def test_kernel_as_of_another_machine(box):
    need_root()
    box.record("-N", "dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=3000")
    before, wrong = box.stacks(), box.compile("chain.c")
    assert build_id(wrong) in box.mprof("report", "-k", wrong).stderr
    release = os.uname().release.encode()
    contents = (box / "perf.data").read_bytes()
    (box / "perf.data").write_bytes(contents.replace(release, release[::-1]))
    assert box.stacks() == before and before.share(";vfs_read;") > 0.5


def test_annotate_needs_only_the_source(box):
    box.record("-N", box.compile("chain.c"), 100)
    before = box.mprof("annotate", "--stdio", "hot").stdout
    (box / "chain").unlink()
    assert box.mprof("annotate", "--stdio", "hot").stdout == before and "void hot(" in before


def test_a_changed_source_is_noticed_without_the_binary(box):
    shutil.copy(PROGRAMS / "chain.c", box.dir)
    box.record("-N", box.compile(box / "chain.c"), 30)
    (box / "chain").unlink()
    assert "newer" not in box.mprof("annotate", "--stdio", "hot").stdout
    os.utime(box / "chain.c", (time.time() + 10,) * 2)
    assert "chain.c is newer than the binary" in box.mprof("annotate", "--stdio", "hot").stdout


def test_inject_names_a_recording_of_perf(box):
    box.perf_record("-N", "--call-graph", "dwarf", box.compile("chain.c"), 100)
    box.mprof("inject", "--unwind", "-i", "perf.data", "-o", "perf.data")
    (box / "chain").unlink()
    assert box.stacks().share(";main;outer;middle;(hot|warm)") > 0.8
    box.mprof("inject", "-z", "-i", "perf.data", "-o", "perf.data")
    assert "chain.c:" in box.mprof("report", "-s", "srcline").stdout


def test_perf_passes_over_them(box):
    box.record(box.compile("chain.c"), 100)
    assert perfdata.File(box / "perf.data").names()
    box.perf("inject", "-b", "-i", "perf.data", "-o", "copy.data")
    for file in ("perf.data", "copy.data"):
        done = box.perf("script", "-i", file, "-G", "-F", "ip,sym")
        assert len(re.findall(r" hot$", done.stdout, re.M)) == box.self_samples("--no-inline")["hot"]


@pytest.mark.parametrize("kept", ["--strip-all", "--strip-debug", "--remove-section=.debug_line"])
def test_a_file_that_knows_more_wins(box, kept):
    box.run("objcopy", kept, box.compile("chain.c", output="whole"), "chain")
    box.record("./chain", 100)
    assert "chain.c:" not in box.mprof("report", "-s", "srcline").stdout
    shutil.rmtree(box.home / ".debug")
    shutil.copy(box / "whole", box / "chain")
    assert box.stacks().share(";main;outer;middle;(hot|warm)") > 0.8
    assert "chain.c:" in box.mprof("report", "-s", "srcline").stdout


def test_a_file_that_knows_less_loses(box):
    box.record("-N", box.compile("chain.c"), 100)
    before = outputs(box)
    box.run("strip", "chain")
    assert outputs(box) == before


@pytest.mark.parametrize("options", [["--no-names"], ["--call-graph", "raw"]])
def test_recordings_that_have_none(box, options):
    box.record("-N", *options, box.compile("chain.c"), 50)
    assert not perfdata.File(box / "perf.data").names()


def test_ctrl_c_skips_them(box):
    """mprof is held up while it names: it warns of a missing .dwo file, into a pipe that is full."""
    need_prompt_signals()
    box.compile("chain.c", "-gsplit-dwarf")
    next(box.dir.glob("*.dwo")).unlink()
    messages, full = os.pipe()
    os.write(full, b"\n" * fcntl.fcntl(full, fcntl.F_GETPIPE_SZ))
    recorder = box.start("mprof", "record", "-e", "cpu-clock:u", "./chain", 50, stderr=full)
    os.close(full)
    wait_until(lambda: (box / "perf.data").exists() and (box / "perf.data").read_bytes()[112:113] == b"\1", "a finished file")
    time.sleep(0.2)
    recorder.send_signal(signal.SIGINT)
    wait_until(lambda: "ShdPnd:\t" + "0" * 16 in Path(f"/proc/{recorder.pid}/status").read_text(), "the signal to be taken")
    time.sleep(0.2)
    with open(messages) as stream:
        assert "mprof inject" in stream.read()
    assert recorder.wait() == 0 and not perfdata.File(box / "perf.data").names()
    assert box.stacks().share(";main;outer;middle;(hot|warm)") > 0.8


def synthetic(box, table):
    made = perfdata.Recording()
    made.mmap(1, 0x1000, 0x1000, "/gone", build_id="ab" * 20)
    made.sample(1, 0x1010)
    made.save(box)
    box.mprof("inject", "--no-names", "-i", "perf.data", "-o", "perf.data")
    (box / "perf.data").write_bytes(perfdata.File(box / "perf.data").with_names(table))


def test_the_documented_bytes(box):
    synthetic(box, perfdata.name_table(perfdata.binary_names(function="out\033er")))
    assert box.mprof("script", "-F", "ip,sym,symoff,srcline").stdout.split() == [
        "10", "inner+0x8", "b.h:2", "10", r"out\x1ber+0x8", "a.c:7"]


@pytest.mark.parametrize("table, reason", [
    (perfdata.words(2), "its version is 2"),
    (perfdata.words(1) + b"junk", "does not start with its size"),
    (perfdata.name_table(b"", size=2**40), "limit of 1 GiB"),
    (perfdata.name_table(perfdata.binary_names())[:-9], "cannot decompress"),
    (perfdata.name_table(perfdata.binary_names()[:-8]), "cut short"),
    (perfdata.name_table(perfdata.binary_names(function_index=1)), "contradicts itself"),
    (perfdata.name_table(perfdata.binary_names(frames_end=3)), "contradicts itself"),
], ids=range(7))
def test_a_damaged_table_costs_only_the_names(box, table, reason):
    synthetic(box, table)
    done = box.mprof("report")
    assert "the table of names in perf.data cannot be used" in done.stderr and reason in done.stderr
    assert "[gone+0x10]" in done.stdout


def test_inject_does_not_overwrite_names_that_it_cannot_read(box):
    synthetic(box, perfdata.words(2))
    before = (box / "perf.data").read_bytes()
    assert "its names would be lost" in box.mprof("inject", "-i", "perf.data", "-o", "perf.data", status=1).stderr
    assert (box / "perf.data").read_bytes() == before


def test_inject_fails_if_the_names_do_not_fit(box):
    box.record("-N", box.compile("chain.c"), 30)
    box.mprof("inject", "--no-names", "-i", "perf.data", "-o", "nameless.data")
    before, room = (box / "perf.data").read_bytes(), (box / "nameless.data").stat().st_size + 8

    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    assert "cannot write" in box.mprof("inject", "-i", "perf.data", "-o", "perf.data", status=1, preexec_fn=limit_files).stderr
    assert (box / "perf.data").read_bytes() == before


def test_any_changed_byte_is_noticed(box):
    box.record("-N", box.compile("chain.c"), 30)
    file, chance = perfdata.File(box / "perf.data"), random.Random(1)
    expected = box.mprof("report").stdout
    for _ in range(10):
        table = bytearray(file.names())
        table[chance.randrange(len(table))] ^= 0xFF
        (box / "perf.data").write_bytes(file.with_names(table))
        assert box.mprof("report").stdout == expected
