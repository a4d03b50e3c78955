"""What the profiler holds must not depend on how long it has run."""

import re
from pathlib import Path

import pytest
from harness import SANITIZED

# Small stack copies keep the queue of samples, which depends on the machine's load, small too.
SAMPLING = ("-e", "cpu-clock", "--call-graph", "dwarf,2048")
RECORD = ("record", *SAMPLING)
TOP = ("top", "--stdio", "-d", 0.1, *SAMPLING)


def bytes_a_step(box, command, mode, count, rounds=4):
    """
    The memory gained with each step; it also checks that no mappings or descriptors are. A leak
    shows in every round, and a passing peak in few, so the round that gained least counts.
    """
    said = box.mprof(*command, box.compile("endless.c"), mode, count, rounds).stderr
    for pid in re.findall(r"^map (\d+)$", said, re.M):
        Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)
    assert "warning" not in said
    held = [[int(number) for number in line.split()] for line in re.findall(r"^holds (.*)", said, re.M)]
    assert len(held) == rounds
    kilobytes, mappings, descriptors = (min(b - a for a, b in zip(each, each[1:])) / count for each in zip(*held))
    assert mappings < 0.1 or SANITIZED
    assert descriptors < 0.05
    return 0 if SANITIZED else kilobytes * 1024


@pytest.mark.parametrize("command", [RECORD, (*TOP, "-F", 99)], ids=["record", "top"])
def test_a_process_that_keeps_compiling(box, command):
    """Each line of its map has 220 bytes. The lines that arrive between two of top's updates take several rounds' worth."""
    assert bytes_a_step(box, command, "code", 4000, rounds=20) < 60


@pytest.mark.parametrize("command", [RECORD, TOP], ids=["record", "top"])
def test_short_processes_with_perf_maps(box, command):
    bytes_a_step(box, command, "runtimes", 150)


def test_short_processes_with_arguments_and_waits(box):
    assert bytes_a_step(box, (*RECORD, "--args", "--off-cpu"), "processes", 300, rounds=6) < 1000


def test_new_programs_are_closed_and_keep_their_names(box):
    """Each has 20 kB, and one in 16 does some work. They are closed once a thousand more have exited."""
    assert bytes_a_step(box, (*RECORD, "-F", 999), "programs", 500) < 6000
    box.shell("rm -r home/.debug")
    stacks = box.stacks()
    assert stacks.weight(r"^program-\d\d\d?;_start;.*;main;work$") > 0
    assert not stacks.weight(r";__libc_start_call_main;\[program-")
