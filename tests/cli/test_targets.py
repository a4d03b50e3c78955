"""Attaching, delays and durations, in record and stat. Whole CPUs and cgroups are in the lab."""

import json
import os
import re
import resource
import signal
from collections import Counter

import pytest
from counting import address, need_event, stat
from harness import wait_until
from pretend import pretend

both = pytest.mark.parametrize("command", ["record", "stat"])


@pytest.fixture(scope="module")
def crowd(shared_box):
    return shared_box.compile("crowd.c", "-no-pie", "-pthread")


@pytest.fixture(scope="module")
def chain(shared_box):
    return shared_box.compile("chain.c")


def start_crowd(box, crowd, *sizes):
    """The process, and a workload that sets it off: mprof runs that once it has attached."""
    process = box.start(crowd, *sizes)
    assert process.stdout.readline() == "ready\n"
    return process, ["sh", "-c", f"kill -USR1 {process.pid}; exec sleep 100"]


def start_chain(box, chain):
    process = box.start(chain, 100_000)
    wait_until(lambda: "libc" in open(f"/proc/{process.pid}/maps").read(), "the program to load")
    return process


def touch_event(box, crowd):
    event = f"mem:0x{address(box, crowd, 'touch')}:x"
    need_event(box, event)
    return event


def touches_by_thread(box):
    lines = box.mprof("script", "-G", "-F", "tid,ip,sym").stdout.splitlines()
    return Counter(line.split()[0] for line in lines if line.endswith(" touch"))


def few_descriptors():
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))


def need_descriptors(threads):
    if resource.getrlimit(resource.RLIMIT_NOFILE)[1] < threads * (os.cpu_count() + 1):
        pytest.skip("the hard limit on descriptors is too low")


@pytest.mark.parametrize("standing, births", [(3, 0), (100, 1000), (2000, 0)])
def test_record_sees_each_thread_once(box, crowd, standing, births):
    need_descriptors(standing + births)
    process, go = start_crowd(box, crowd, standing, births)
    box.record("-e", "page-faults", "-c", 1, "--call-graph", "none", "-p", process.pid, *go, preexec_fn=few_descriptors)
    assert Counter(touches_by_thread(box).values()) == {1: int(process.stdout.read())}


def test_threads_born_while_events_are_enabled_are_recorded(box, crowd):
    for _ in range(15):
        test_record_sees_each_thread_once(box, crowd, 100, 1000)


@pytest.mark.parametrize("standing, births", [(3, 0), (100, 50), (2000, 0)])
def test_stat_counts_each_thread_once(box, crowd, standing, births):
    need_descriptors(standing + births)
    event = touch_event(box, crowd)
    process, go = start_crowd(box, crowd, standing, births)
    done = box.mprof("stat", "-x,", "-o-", "-e", event, "-p", process.pid, *go, preexec_fn=few_descriptors)
    left_out = re.search(r"up to (\d+) may be left out", done.stderr) if births else None
    assert 0 <= int(process.stdout.read()) - int(done.stdout.split(",")[0]) <= (int(left_out[1]) if left_out else 0)


@both
def test_groups_attach_while_threads_are_born(box, crowd, command):
    process, go = start_crowd(box, crowd, 20, 1000)
    box.mprof(command, "-e", "{page-faults,minor-faults,major-faults}", "-p", process.pid, *go)
    assert process.wait() == 0


def test_a_task_named_twice_counts_once(box, crowd):
    event = touch_event(box, crowd)
    process, go = start_crowd(box, crowd, 3)
    assert list(stat(box, "-e", event, "-p", f"{process.pid},{process.pid}", "-t", process.pid, *go).values()) == [4]


def test_record_one_thread(box, crowd):
    process, go = start_crowd(box, crowd, 3)
    tid = os.listdir(f"/proc/{process.pid}/task")[1]
    box.record("-e", "page-faults", "-c", 1, "-t", tid, *go)
    assert touches_by_thread(box) == {tid: 1}


def test_stat_one_thread(box, crowd):
    event = touch_event(box, crowd)
    process, go = start_crowd(box, crowd, 3)
    assert list(stat(box, "-e", event, "-t", os.listdir(f"/proc/{process.pid}/task")[1], *go).values()) == [1]


@both
def test_ends_when_the_target_does(box, chain, command):
    target = start_chain(box, chain)
    watcher = box.start(box.binary, command, "-e", "task-clock", "-p", target.pid)
    wait_until(lambda: "perf_event" in box.run("ls", "-l", f"/proc/{watcher.pid}/fd", status=None).stdout, "the attach")
    if command == "record":
        wait_until((box / "perf.data").exists, "the recording")
    target.kill()
    assert watcher.wait(30) == 0


@both
def test_a_target_that_has_exited(box, command):
    zombie = box.start("true")
    os.waitid(os.P_PID, zombie.pid, os.WEXITED | os.WNOWAIT)
    assert "exited before" in box.mprof(command, "-p", zombie.pid, status=1).stderr
    zombie.wait()
    assert f"no process {zombie.pid}" in box.mprof(command, "-p", zombie.pid, status=1).stderr
    assert f"no thread {zombie.pid}" in box.mprof(command, "-t", zombie.pid, status=1).stderr


def test_record_for_a_duration_leaves_the_target_running(box, chain):
    target = start_chain(box, chain)
    box.record("-p", target.pid, "--duration", 0.3)
    assert box.stacks().share("main;outer;middle;hot") > 0.9
    assert target.poll() is None


def test_stat_for_a_duration_leaves_the_target_running(box, chain):
    target = start_chain(box, chain)
    result = json.loads(box.mprof("stat", "--json", "-p", target.pid, "--duration", 0.2).stderr)
    assert 0 < result["counters"][0]["value"] / 1000 < result["seconds"] + 0.1
    assert target.poll() is None


def test_a_sleeping_target_counts_zero(box):
    target = box.start("sleep", 100)
    wait_until(lambda: "(sleep) S" in open(f"/proc/{target.pid}/stat").read(), "the program to sleep")
    assert stat(box, "-e", "page-faults", "-p", target.pid, "true") == {"page-faults": 0}


@both
def test_a_duration_ends_the_workload(box, command):
    box.mprof(command, "--duration", 0.2, "sleep", 1000)


@both
def test_interrupt_leaves_the_target_running(box, chain, command):
    target = start_chain(box, chain)
    watcher = box.start(box.binary, command, "-p", target.pid)
    wait_until(lambda: "perf_event" in box.run("ls", "-l", f"/proc/{watcher.pid}/fd", status=None).stdout, "the attach")
    watcher.send_signal(signal.SIGINT)
    assert re.search("sample|seconds time elapsed", watcher.communicate(timeout=30)[1])
    assert (watcher.returncode, target.poll()) == (0, None)


def test_delay_leaves_out_the_start(box):
    tally = box.compile("tally.c")
    workload = ["sh", "-c", f"{tally} 500; sleep 1.2; {tally} 100"]
    recorder = box.start(box.binary, "record", "-e", "page-faults", "-c", 1, "-D", 600, *workload)
    assert 100 <= stat(box, "-e", "page-faults", "-D", 600, *workload)["page-faults"] < 500
    assert recorder.wait() == 0
    assert 100 <= box.self_samples()["step"] < 500


def test_a_delay_longer_than_the_run(box):
    assert stat(box, "-e", "page-faults", "-D", 100_000, "true") == {"page-faults": None}


def test_a_task_on_one_cpu_is_not_scaled(box, chain):
    here, *elsewhere = os.sched_getaffinity(0)
    if not elsewhere:
        pytest.skip("needs two CPUs")
    target = start_chain(box, chain)
    os.sched_setaffinity(target.pid, [here])
    watch = ["-e", "task-clock", "-p", target.pid, "--duration", 0.2]
    assert stat(box, *watch, "-C", here)["task-clock"] > 0
    assert stat(box, *watch, "-C", elsewhere[0])["task-clock"] == 0


@both
@pytest.mark.parametrize("argv, status, message", [
    ([], 2, "nothing to watch"),
    (["-p", "1", "-a"], 2, "cannot be combined"),
    (["-p", "one"], 2, "needs a list of numbers"),
    (["-C", "60000", "true"], 1, "is online"),
    (["--duration", "0", "true"], 2, "--duration needs a number"),
])
def test_bad_targets(box, command, argv, status, message):
    assert message in box.mprof(command, *argv, status=status).stderr


@both
def test_too_few_descriptors(box, crowd, command):
    process, _ = start_crowd(box, crowd, 100)
    done = box.shell(f"ulimit -n 64; mprof {command} -p {process.pid} true", status=1)
    assert "the limit is 64" in done.stderr and "ulimit -Hn" in done.stderr


def start_server(box, chain):
    """An idle parent, whose grandchild does the work."""
    server = box.start("sh", "-c", f"sh -c '{chain} 600000 & echo $!; wait'; true")
    worker = int(server.stdout.readline())
    wait_until(lambda: "chain" in open(f"/proc/{worker}/maps").read(), "the worker to start")
    return server, worker


def test_attaching_takes_existing_descendants(box, chain):
    server, _ = start_server(box, chain)
    watch = ["-p", server.pid, "--duration", 0.3]
    box.record(*watch)
    assert box.stacks().share("^chain;.*;main;outer;middle;hot") > 0.8
    assert stat(box, "-e", "task-clock", *watch)["task-clock"] > 10
    assert " hot\n" in box.mprof("top", *watch).stdout
    box.record("--no-inherit", *watch)
    assert box.events()[0]["samples"] == 0
    assert stat(box, "-e", "task-clock", "--no-inherit", *watch)["task-clock"] == 0


def test_mprof_is_not_among_the_descendants(box, chain):
    box.shell(f"{chain} 600000 & mprof record -p $$ {chain} 300; kill $!; echo $! >pid")
    assert set(box.self_samples(key="pid")) == {int((box / "pid").read_text())}


@pytest.mark.parametrize("linux", [None, "5.10"])
def test_no_inherit_keeps_later_threads_but_not_children(box, linux):
    program = box.compile("known_times.c", "-pthread")
    said = box.record("--no-inherit", program, 100, env=pretend(box, linux=linux)).stderr
    names = {row["comm"] for row in box.events("-s", "comm")[0]["rows"]}
    assert {"long", "short"} <= names and "true" not in names and "Still running" not in said


@pytest.mark.parametrize("words", ["{} {}".format, "{}\n{}\n".format, " {},\t{}\r\n".format, lambda *pids: pids])
def test_any_white_space_separates_pids(box, chain, words):
    pids = [start_chain(box, chain).pid for _ in range(2)]
    typed = words(*pids)
    box.record("--duration", 0.3, "-p", *([typed] if isinstance(typed, str) else typed))
    assert set(box.self_samples(key="pid")) == set(pids)
