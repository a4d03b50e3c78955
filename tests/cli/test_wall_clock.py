"""What --off-cpu records: each thread's wall-clock time, for any user, and who ended its waits."""

import json
import os
import re
import signal
import time
from pathlib import Path

import pytest
from harness import need, need_root, wait_until
from known_times import stolen

ONE_CPU = ("taskset", "-c", max(os.sched_getaffinity(0)))
WALL_CLOCK, BLOCKED = ("-e", "wall-clock"), ("-e", "offcpu-time")


@pytest.fixture(params=["root", "ordinary user"])
def user(box, request):
    need_root() if request.param == "root" else box.become_ordinary_user()
    return request.param


def measured(printed):
    return {name: int(value) for name, value in map(str.split, printed.splitlines())}


def is_asleep(process):
    return all("State:\tS" in status.read_text() for status in Path(f"/proc/{process.pid}/task").glob("*/status"))


def header_of(box):
    return " ".join(box.mprof("report", "--stdio", *WALL_CLOCK).stdout.replace("#", "").split())


def waits_in(box, function):
    waits = json.loads(box.mprof("report", "--waits", "--json").stdout)["waits"]
    return [wait for wait in waits if function in wait["stack"]]


def wakers_of(box, function):
    return [waker for wait in waits_in(box, function) for waker in wait["wakers"]]


def test_time_adds_up_behind_three_rivals(box, user):
    program = box.compile("wall_clock.c")
    for _ in range(3):
        box.start(*ONE_CPU, "sh", "-c", "while :; do :; done")
    stolen_before = stolen()
    truth = measured(box.mprof("record", "--off-cpu", *ONE_CPU, program, "nap", "start_holder", "contend", "compute").stdout)
    # No sample is taken while the host has the CPU.
    unsampled = stolen() - stolen_before
    wall = box.stacks(*WALL_CLOCK)
    for phase in ("nap", "contend", "compute"):
        assert 0.95 * truth[phase] - unsampled < wall.weight(f";main;{phase}(;|$)") < 1.05 * truth[phase], phase
    assert wall.weight(r";compute;(.*;)?\[runnable\]$") > truth["compute"] / 2
    assert not box.stacks("-e", "runqueue-time").weight(r"\[runnable\]")
    header = header_of(box)
    assert ("With sudo, a thread is sampled where it is preempted" in header) == (user != "root") and "in [runnable]" not in header


def test_sampled_short_waits_keep_their_sums(box, user):
    """How fairly they are shared out is a matter of chance here, so tests/unit/wait_examples.c checks that."""
    done = box.mprof("record", "--off-cpu", "--call-graph", "dwarf,2048", *ONE_CPU, box.compile("wall_clock.c"), "chatter")
    truth, wall = measured(done.stdout)["chatter"], box.stacks(*WALL_CLOCK)
    assert wall.weight(";chatter;") < 1.1 * truth
    assert wall.weight("^wall_clock;") > 0.9 * truth or " lost" in done.stderr
    assert wall.weight(";quick_call;") and wall.weight(";slow_call;")
    if truth < 1e9:  # on a busy machine, the waits may be slow enough for each to have its own stack
        assert "counts are estimates" in header_of(box)


@pytest.mark.parametrize("namespace", [(), ("unshare", "-pf", "--mount-proc")])
def test_waker_is_the_thread_that_unlocked(box, namespace):
    need_root()
    if namespace and box.run(*namespace, "true", status=None).returncode:
        pytest.skip("needs a pid namespace")
    box.run(*namespace, box.binary, "record", "--off-cpu", box.compile("wall_clock.c"), "start_holder", "contend")
    if "waker" not in box.mprof("report", "--header-only").stdout:
        pytest.skip("needs tracepoints")
    waker = max(wakers_of(box, "contend"), key=lambda waker: waker["total_ns"])
    assert "hold" in waker["stack"] and re.search("mutex_unlock", " ".join(waker["stack"]))


def test_timer_is_not_the_thread_that_it_landed_on(box):
    need_root()
    # The spinner must hold the CPU, since a timer that lands on another program is not seen.
    box.mprof("record", "--off-cpu", *ONE_CPU, "nice", "-n", -20, box.compile("wall_clock.c"), "nap_beside_spinner")
    if "waker" not in box.mprof("report", "--header-only").stdout:
        pytest.skip("needs tracepoints")
    assert {waker["comm"] for waker in wakers_of(box, "usleep")} in ({"[timer]"}, {"[interrupt]"})


def test_wait_open_at_attach_is_whole_with_frame_pointers(box, user):
    target = box.start(box.compile("wall_clock.c", "-fno-omit-frame-pointer"), "start_idler", "await_line", stdin=-1)
    wait_until(lambda: target.stdout.readline().startswith("awaiting"), "the wait")
    wait_until(lambda: is_asleep(target), "both threads to block")
    for mode in ("dwarf", "fp"):
        box.mprof("record", "--off-cpu", "--call-graph", mode, "-p", target.pid, "--duration", 0.2)
        blocked = box.stacks(*BLOCKED)
        assert blocked.weight(";start_thread;forever;") > 190e6 < blocked.weight("^wall_clock;_start;.*;main;await_line;"), mode


def test_untraceable_thread_keeps_its_lengths(box):
    box.become_ordinary_user()
    done = box.mprof("record", "--off-cpu", box.compile("wall_clock.c"), "hide", "nap")
    assert box.stacks(*BLOCKED).weight(r"^wall_clock;\[unknown\]$") == pytest.approx(measured(done.stdout)["nap"], rel=0.05)
    assert "ptrace_scope" in done.stderr and "ptrace_scope" in box.mprof("report", "--stdio").stdout


def test_no_wait_spans_lost_records(box):
    """The thread leaves one wait and enters the next while the ring is full."""
    box.become_ordinary_user()
    program = box.compile("wall_clock.c")
    target = box.start(*ONE_CPU, program, "await_line", "await_line", "chatter", "await_line", stdin=-1)

    def go_on():
        print(file=target.stdin, flush=True)
        wait_until(lambda: target.stdout.readline().startswith("awaiting"), "the next wait")

    target.stdout.readline()
    recorder = box.start(box.binary, "record", "--off-cpu", "-m", "64K", "-p", target.pid)
    wait_until(lambda: (box / "perf.data").exists(), "the recording")
    go_on()
    recorder.send_signal(signal.SIGSTOP)
    stopped = time.monotonic()
    go_on()
    resumed, size = time.monotonic(), (box / "perf.data").stat().st_size
    recorder.send_signal(signal.SIGCONT)
    wait_until(lambda: (box / "perf.data").stat().st_size > size, "the recorder to catch up")
    time.sleep(0.2)
    recorder.send_signal(signal.SIGINT)
    assert " lost" in recorder.communicate()[1]
    lines = box.mprof("script", *BLOCKED, "-G", "-F", "time,period").stdout.replace(":", "").splitlines()
    starts = [end - length / 1e9 for end, length in (map(float, line.split()) for line in lines) if end > resumed + 0.1]
    assert starts and min(starts) > stopped + 0.36
    assert box.stacks(*BLOCKED).weight(";await_line;")


def test_pipe_and_copy_have_the_same_waits(box):
    need("perf")
    box.shell(f"mprof record --off-cpu -o - {box.compile('wall_clock.c')} nap | tee pipe.data | mprof inject -i - -o perf.data")
    assert box.stacks(*WALL_CLOCK) == box.stacks(*WALL_CLOCK, "-i", "pipe.data")
    assert box.stacks(*WALL_CLOCK).weight(";nap;") > 290e6
    assert "offcpu-time" in box.perf("script").stdout


def test_one_truncated_wait_is_one_stack_among_many(box):
    box.become_ordinary_user()
    script = f"{box.compile('deep.c')} 50 4000 w 100 && exec {box.compile('wall_clock.c')} compute"
    said = box.mprof("record", "--off-cpu", "sh", "-c", script).stderr
    assert box.stacks(*BLOCKED).weight(r"\[truncated\].*;bottom;")
    assert 80 < float(re.search(r"([\d.]+)% of stacks complete", said)[1]) < 100


def test_plain_record_names_the_option(box):
    assert "it mostly waited, and --off-cpu" in box.mprof("record", "sleep", 0.3).stderr


def test_top_shows_a_wait_that_has_not_ended(box):
    top = box.start(box.binary, "top", "--off-cpu", "--stdio", "-d", 0.2, "sleep", 100)
    wait_until(lambda: "nanosleep" in top.stdout.readline(), "the wait")
