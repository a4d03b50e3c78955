"""Each kind of event in record and stat, `mprof list`, and why an event is refused."""

import re
from pathlib import Path

import pytest
from counting import address, need_event, stat
from harness import need_root

both = pytest.mark.parametrize("command", ["record", "stat"])


@pytest.fixture(scope="module")
def tally(shared_box):
    return shared_box.compile("tally.c", "-no-pie")


def listed(box, *argv, **options):
    return [line.split()[0] for line in box.mprof("list", *argv, **options).stdout.splitlines()]


def step_weights(box, field):
    return [sum(row[field] for row in event["rows"] if row["sym"] == "step") for event in box.events("-s", "sym")]


def test_periods_and_names(box, tally):
    box.record("-e", "faults/period=10,name=tenth/,minor-faults", "-c", 1, "--call-graph", "none", tally, 1000)
    assert box.events()[0]["name"].startswith("tenth")
    assert step_weights(box, "samples") == [pytest.approx(100, abs=5), 1000]


def test_modifiers_split_a_count(box):
    need_event(box, "faults:k")
    done = box.mprof("stat", "-x,", "-e", "faults,faults:u,faults:k", "dd", "if=/dev/zero", "of=/dev/null", "bs=1M",
                     "count=1", "status=none")
    whole, user, kernel = (int(line.split(",")[0]) for line in done.stderr.splitlines())
    assert whole == user + kernel and user and kernel


@pytest.mark.parametrize("symbol, form", [("watched", "mem:0x{}/8:w"), ("watched", "mem:{}:u"), ("step", "mem:{}:x")])
def test_breakpoints(box, tally, symbol, form):
    event = form.format(address(box, tally, symbol))
    need_event(box, event)
    assert list(stat(box, "-e", event, tally, 40).values()) == [40]
    box.record("-e", event, tally, 40)
    assert box.stacks().weight("main;step$") == 40


def test_groups(box, tally):
    counts = stat(box, "-e", "{faults,minor-faults}:u", tally, 300)
    assert counts["faults"] >= counts["minor-faults"] > 300
    box.record("-e", "{faults,minor-faults}", "-c", 1, "--call-graph", "none", tally, 300)
    assert step_weights(box, "samples") == [300, 300]


def test_only_the_leader_samples(box, tally):
    box.record("-e", "{faults/period=100/,minor-faults}:S", tally, 5000)
    assert step_weights(box, "period") == [pytest.approx(5000, abs=200)] * 2
    assert step_weights(box, "samples") == [pytest.approx(50, abs=2)] * 2
    assert box.perf("script", "-F", "event").stdout.count("minor-faults") == box.events()[1]["samples"]


def test_tracepoints_with_wildcards(box, tally):
    need_event(box, "syscalls:sys_enter_getppid")
    events = "syscalls:sys_*_getppi?,sched:sched_process_exe[c]"
    expected = {"syscalls:sys_enter_getppid": 25, "syscalls:sys_exit_getppid": 25, "sched:sched_process_exec": 1}
    assert stat(box, "-e", events, tally, 25) == expected
    box.record("-e", events, tally, 25)
    assert box.stacks("-e", "syscalls:sys_enter_getppid").weight("main;step;.*getppid") == 25
    ours, perfs = (tool("script", "-F", "event,trace").stdout for tool in (box.mprof, box.perf))
    assert ours.split() == perfs.split()
    assert {name: ours.count(name) for name in expected} == expected and f"filename={tally}" in ours


def test_tracepoints_in_a_pipe_and_under_another_name(box, tally):
    need_event(box, "sched:sched_process_exec")
    box.shell(f"mprof record -e sched:sched_process_exec/name=started/ -o - {tally} >stream")
    for tool in (box.mprof, box.perf):
        assert f"filename={tally}" in tool("script", "-i", "stream").stdout


def test_list_shows_only_what_can_be_counted(box):
    names = listed(box, "hw", "SW", "cache")
    assert "page-faults" in names
    assert "<not supported>" not in box.mprof("stat", "-e", ",".join(names), "true").stderr


def test_list_patterns(box):
    assert listed(box, "sw", "MINOR") == ["minor-faults"]
    assert listed(box, "sw", "m*-faults", "cs") == ["context-switches", "minor-faults", "major-faults"]
    assert "'page-faults'" in box.mprof("list", "page-fualts", status=1).stderr


def test_list_has_tracepoints(box):
    need_event(box, "sched:sched_switch")
    assert {"sched:sched_switch", "sched:sched_process_exec"} <= set(listed(box, "sched:*"))
    assert "'sched:sched_switch'" in box.mprof("stat", "-e", "sched:sched_swich", "true", status=2).stderr


def test_list_as_an_ordinary_user(box):
    box.become_ordinary_user()
    done = box.mprof("list")
    assert "cpu-clock" in done.stdout and ("sched:" in done.stdout or "sudo" in done.stderr)


@both
@pytest.mark.parametrize("event, message", [
    ("cycels", "'cycles'"), ("cs:z", "unknown modifier"), ("cs,", "an event is missing"), ("{cs", "a group is written"),
    ("cs/period=0/", "above 0"), ("cs/period=1", "closing '/'"), ("mem:here", "mem:ADDRESS"),
])
def test_mistyped_events(box, command, event, message):
    assert message in box.mprof(command, "-e", event, "true", status=2).stderr


def test_no_pmu(box):
    if box.mprof("list", "hw", status=None).stdout:
        pytest.skip("this machine has a PMU")
    assert re.search("no PMU.*VM.*-e cpu-clock", box.record("-e", "instructions", "true", status=1).stderr, re.S)
    box.mprof("record", "true")
    assert box.events()[0]["name"].startswith("cpu-clock")


def test_rate_above_the_limit(box):
    limit = int(Path("/proc/sys/kernel/perf_event_max_sample_rate").read_text())
    for argv in (["-F", limit + 1], ["-e", f"cpu-clock/freq={limit + 1}/"]):
        assert re.search("above the kernel's limit.*Use -F", box.record(*argv, "true", status=1).stderr, re.S)
    box.record("-F", "max", "--call-graph", "none", "true")


@both
def test_too_many_breakpoints(box, command):
    need_event(box, "mem:0x1000:w")
    events = ",".join(f"mem:{0x1000 + 8 * index}:w" for index in range(17))
    assert "no breakpoint register left" in box.mprof(command, "-e", events, "true", status=1).stderr


@both
def test_seccomp(box, command):
    done = box.run(box.compile("confined.c"), box.binary, command, "touch", "ran", status=1)
    assert "seccomp filter" in done.stderr and "--cap-add PERFMON" in done.stderr
    assert not (box / "ran").exists()


@both
def test_no_permission(box, command):
    need_root()
    roots = box.start("sleep", 100)
    box.become_ordinary_user()
    assert "another user's" in box.mprof(command, "-p", roots.pid, status=1).stderr
    assert "perf_event_paranoid=1" in box.mprof(command, "-e", "cpu-clock:k", "true", status=1).stderr
    assert "sudo" in box.mprof(command, "-e", "sched:sched_switch", "true", status=1).stderr
