"""Whole CPUs and cgroups, on a machine whose middle CPU is offline, and what paranoia forbids."""

from types import SimpleNamespace

import pytest
from counting import counters
from lab import Lab

both = pytest.mark.parametrize("command", ["record", "stat"])

JOB = """
echo 0 >/sys/devices/system/cpu/cpu1/online
mkdir /sys/fs/cgroup/pen
cp /bin/chain /bin/first
cp /bin/chain /bin/penned
taskset -c 0 first 1000000 &
taskset -c 2 penned 1000000 &
penned=$!
echo $penned >/sys/fs/cgroup/pen/cgroup.procs
await grep libc /proc/$penned/maps

both() {
    name=$1
    shift
    step record-$name $as mprof record -e cpu-clock -F 100 -o ${as:+/tmp/}$name.data $record_for "$@"
    step stat-$name $as mprof stat --json -e cpu-clock $count_for "$@"
}
# The CPUs take turns on one thread of the host, so a counter may start or be read 0.1 s late, or more.
timed() {
    record_for="--duration 0.5" count_for="--duration 1.5"
    both "$@"
    record_for= count_for=
}
timed all -a
timed cpu -C 1-2
both uncontrolled -G pen true
echo +pids >/sys/fs/cgroup/cgroup.subtree_control
timed cgroup -G pen
timed task -p $penned
both offline -C 1 true
both absent -G nowhere true
both unplugged -a sh -c 'echo 0 >/sys/devices/system/cpu/cpu2/online; sleep 0.2'
step top mprof top --stdio -e cpu-clock -F 100 --duration 1
kill $(pidof first penned)
cp /bin/chain /bin/setid
chown 65534 /bin/setid
chmod u+s /bin/setid
step setid mprof record -o setid.data sh -c 'setid 300; true'
step setid-all mprof record -a -F 100 -o setid-all.data sh -c 'setid 300; true'
step setid-report mprof report -i setid-all.data --comms setid
step tracepoint mprof stat --json -a -e syscalls:sys_enter_getppid tally 77
echo 100 >/proc/sys/kernel/perf_event_max_sample_rate
step slow mprof record -o slow.data chain 100

as=as_nobody
for level in 4 3 2 1 0; do
    echo $level >/proc/sys/kernel/perf_event_paranoid
    both own-$level true
    both all-$level -a true
done
echo 3 >/proc/sys/kernel/perf_event_paranoid
step list as_nobody mprof list
"""


@pytest.fixture(scope="module")
def lab(shared_box):
    programs = [shared_box.compile(name) for name in ("chain.c", "tally.c")]
    return SimpleNamespace(box=shared_box, steps=Lab(shared_box, cpus=3, programs=programs).boot(JOB))


def sampled(lab, name, key):
    lab.steps.ok(f"record-{name}")
    return set(lab.box.self_samples("-i", f"{name}.data", key=key))


def cpus_counted(lab, name):
    return counters(lab.steps.ok(f"stat-{name}").stderr)["cpu-clock"]["derived"]["value"]


def test_all_cpus(lab):
    assert sampled(lab, "all", "cpu") == {0, 2}
    for name in ("first", "penned"):
        assert lab.box.stacks("-i", "all.data", "-c", name).share("_start;.*main;outer;middle;hot") > 0.9
    assert cpus_counted(lab, "all") == pytest.approx(2, rel=0.25)


def test_some_cpus(lab):
    assert sampled(lab, "cpu", "cpu") == {2}
    assert "first" not in sampled(lab, "cpu", "comm") and "hot" in sampled(lab, "cpu", "sym")
    assert cpus_counted(lab, "cpu") == pytest.approx(1, rel=0.25)


@pytest.mark.parametrize("name", ["cgroup", "task"])
def test_a_cgroup_or_task(lab, name):
    assert sampled(lab, name, "comm") == {"penned"} and "hot" in sampled(lab, name, "sym")
    assert 0.25 < cpus_counted(lab, name) < 1.25


@both
def test_targets_that_are_not_there(lab, command):
    assert "is online" in lab.steps.ok(f"{command}-offline", status=1).stderr
    assert "/sys/fs/cgroup/nowhere" in lab.steps.ok(f"{command}-absent", status=1).stderr


@both
def test_a_cgroup_without_the_controller(lab, command):
    done = lab.steps[f"{command}-uncontrolled"]
    assert done.returncode == 0 or "subtree_control" in done.stderr


def test_a_cpu_goes_offline_meanwhile(lab):
    assert "first" in sampled(lab, "unplugged", "comm")
    assert cpus_counted(lab, "unplugged") > 0.75


def test_top_watches_the_whole_machine(lab):
    assert all(word in lab.steps.ok("top").stdout for word in ("first", "penned", "hot"))


def test_tracepoints_on_all_cpus(lab):
    assert counters(lab.steps.ok("tracepoint").stderr)["syscalls:sys_enter_getppid"]["value"] == 77


def test_the_default_rate_keeps_below_the_limit(lab):
    lab.steps.ok("slow")
    (event,) = lab.box.events("-i", "slow.data")
    assert sum(row["period"] for row in event["rows"] if row["samples"]) == event["samples"] * 10**7 > 0


@both
@pytest.mark.parametrize("level", [3, 4])
def test_paranoia_forbids_everything(lab, command, level):
    message = lab.steps.ok(f"{command}-own-{level}", status=1).stderr
    assert f"kernel.perf_event_paranoid is {level}" in message and "perf_event_paranoid=2" in message
    assert "perf_event_paranoid=0" in lab.steps.ok(f"{command}-all-{level}", status=1).stderr


@both
def test_whole_cpus_need_level_zero(lab, command):
    for level in (2, 1):
        lab.steps.ok(f"{command}-own-{level}")
        assert "perf_event_paranoid=0" in lab.steps.ok(f"{command}-all-{level}", status=1).stderr
    lab.steps.ok(f"{command}-all-0")


def test_the_kernel_needs_level_one(lab):
    assert "kernel time is left out" in lab.steps["record-own-2"].stderr
    assert "kernel time is left out" not in lab.steps["record-own-1"].stderr
    assert [*counters(lab.steps["stat-own-2"].stderr), *counters(lab.steps["stat-own-1"].stderr)] == ["cpu-clock:u", "cpu-clock"]


def test_list_says_what_it_cannot_try(lab):
    done = lab.steps.ok("list")
    assert "cpu-clock" in done.stdout and "perf_event_paranoid is 3" in done.stderr


def test_the_remedy_for_a_set_id_program_works(lab):
    assert "Not sampled: setid." in lab.steps.ok("setid").stderr
    assert "Not sampled" not in lab.steps.ok("setid-all").stderr + lab.steps.ok("setid-report").stdout
    assert " hot\n" in lab.steps.ok("setid-report").stdout
