"""Time spent blocked."""

import sys

import perfdata
import pytest
from harness import need_root

OFF = ("-e", "offcpu-time")


def test_sleep_is_billed_to_its_caller(box):
    need_root()
    napped = int(box.mprof("record", "--off-cpu", box.compile("waits.c")).stdout)
    assert [event["name"] for event in box.events()] == ["cpu-clock", "offcpu-time", "runqueue-time"]
    off, wall = box.stacks(*OFF), box.stacks("-e", "wall-clock")
    assert off.weight("^waits;_start;.*;main;nap;") > 590e6
    assert wall.weight(";main;nap;") == pytest.approx(napped, rel=0.05)
    assert off.weight(";work") < 20e6
    assert wall.weight() == off.weight() + box.stacks("-e", "cpu-clock").weight() + box.stacks("-e", "runqueue-time").weight()
    assert "samples of wall-clock" in box.mprof("report").stdout
    assert "offcpu-time" in box.perf("report", "--stdio").stdout


def test_wait_still_open_at_the_end(box):
    need_root()
    recorder = box.start(box.binary, "record", "--off-cpu", box.compile("waits.c"), "stay")
    recorder.stdout.readline()
    recorder.terminate()
    recorder.wait()
    assert box.stacks(*OFF).weight(";forever;") > 600e6


def test_wait_of_an_attached_process_that_stays_blocked(box):
    need_root()
    target = box.start(box.compile("waits.c"), "stay")
    target.stdout.readline()
    box.mprof("record", "--off-cpu", "-p", target.pid, "--duration", 0.3)
    assert box.stacks(*OFF).weight(";forever;") > 100e6 < box.stacks(*OFF).weight(";main;")


def test_every_blocked_thread_counts_from_the_start(box):
    need_root()
    target = box.start(sys.executable, "-c", """if True:
        import signal, threading
        threading.stack_size(1 << 16)
        for _ in range(300):
            threading.Thread(target=signal.pause).start()
        print(flush=True)""")
    target.stdout.readline()
    box.mprof("record", "--off-cpu", "-p", target.pid, "--duration", 0.3)
    waits = sorted(map(int, box.mprof("script", *OFF, "-G", "-F", "period").stdout.split()))
    assert waits.count(waits[-1]) >= 295 and waits[-1] >= 300e6


def test_wait_that_began_during_the_delay(box):
    need_root()
    box.mprof("record", "--off-cpu", "-D", 300, "--duration", 0.7, "sh", "-c", "sleep 100; true")
    assert box.stacks(*OFF).weight("^sleep;") > 350e6


def test_a_time_range_takes_its_part_of_a_wait(box):
    recording = perfdata.Recording("offcpu-time")
    recording.sample(1, 0x1000, period=10 * 10**9, time=20 * 10**9)
    recording.save(box)
    periods = {"12,13": 10**9, "19,25": 10**9, "5,11 14,16": 3 * 10**9, "1,30": 10 * 10**9, "21,22": 0, "1,9": 0,
               "12,14 13,15": 3 * 10**9, "13,14 12,16 12,16": 4 * 10**9}
    assert {times: box.events("--time", times)[0]["period"] for times in periods} == periods
