"""Older kernels and real PMUs, through a stand-in for perf_event_open."""

import os

import pytest
from counting import counters
from harness import need_root
from pretend import ARM_BIG, ARM_EVENTS, INTEL_BIG, LITTLE, accepted, pretend

two_cpus = pytest.mark.skipif(not {0, 1} <= os.sched_getaffinity(0), reason="needs CPUs 0 and 1")


@pytest.fixture(scope="module")
def chain(shared_box):
    return shared_box.compile("chain.c"), 50


def last_accepted(box, *fields):
    return tuple(accepted(box)[-1][field] for field in fields)


def assert_named(box):
    assert box.stacks().share("main;") > 0.5


@pytest.mark.parametrize("linux, lost, build_id, ksymbol", [
    ("6.0", 1, 1, 1), ("5.15", 0, 1, 1), ("5.10", 0, 0, 1), ("4.19", 0, 0, 0),
])
def test_only_what_the_kernel_lacks_is_given_up(box, chain, linux, lost, build_id, ksymbol):
    box.record("-e", "cycles:P", *chain, env=pretend(box, "intel", linux))
    assert last_accepted(box, "precise_ip", "exclude_guest") == (2, 1)
    tracker = accepted(box, hardware=False)[-1]
    assert (*last_accepted(box, "lost"), tracker["build_id"], tracker["ksymbol"]) == (lost, build_id, ksymbol)
    assert_named(box)


def test_an_old_kernel_and_an_ordinary_user(box, chain):
    env = pretend(box, "intel", "4.19")
    box.become_ordinary_user()
    assert "kernel time is left out" in box.record("-e", "cycles:P", *chain, env=env).stderr
    assert last_accepted(box, "precise_ip") == (2,) and box.events()[0]["name"] == "cycles:Pu"


def test_the_tracking_event_on_an_old_kernel(box, chain):
    box.record("-D", 1, chain[0], 200, env=pretend(box, "none", "4.19"))
    assert_named(box)


@pytest.mark.parametrize("linux", ["5.10", "6.12"])
@pytest.mark.parametrize("event, precision, exclude_guest", [
    ("cycles", 0, 1), ("cycles:p", 1, 0), ("cycles:P", 2, 0), ("cycles:Pu", 0, 1), ("instructions:P", 0, 1),
])
def test_amd(box, linux, event, precision, exclude_guest):
    need_root()
    box.record("-e", event, "true", env=pretend(box, "amd", linux))
    assert last_accepted(box, "precise_ip", "exclude_guest", "lost") == (precision, exclude_guest, linux == "6.12")


@pytest.mark.parametrize("pmu, event", [("intel", "cycles:ppp"), ("amd", "cycles:pH")])
def test_what_the_user_chose_is_not_given_up(box, pmu, event):
    assert "without the p modifier" in box.record("-e", event, "true", env=pretend(box, pmu), status=1).stderr


def test_a_pmu_that_must_exclude_guests(box):
    done = box.mprof("stat", "--json", "-e", "cycles:u", "true", env=pretend(box, "apple"))
    assert counters(done.stderr)["cycles:u"]["value"] > 0 and last_accepted(box, "exclude_guest") == (1,)


@two_cpus
@pytest.mark.parametrize("pmu, linux, big, config", [
    ("hybrid", "5.15", INTEL_BIG, 0), ("hybrid", "6.12", INTEL_BIG, 0), ("big-little", "6.6", ARM_BIG, 0),
    ("big-little", "6.1", ARM_BIG, ARM_EVENTS["cpu_cycles"]), ("big-little", "5.10", ARM_BIG, ARM_EVENTS["cpu_cycles"]),
])
def test_each_type_of_core_is_sampled(box, chain, pmu, linux, big, config):
    on_both = "taskset -c 0 {0} {1}; taskset -c 1 {0} {1}".format(*chain)
    box.record("-e", "cycles:u", "sh", "-c", on_both, env=pretend(box, pmu, linux))
    opened = {event["cpu"]: (event["pmu"], event["config"]) for event in accepted(box)}
    assert (opened[0], opened[1]) == ((big, config), (LITTLE, config))
    assert [event["samples"] > 20 for event in box.events()] == [True, True]
    assert_named(box)


@two_cpus
def test_counting_on_big_little_before_6_6(box, chain):
    done = box.mprof("stat", "-e", "cycles,instructions,branches,ref-cycles", *chain,
                     env=pretend(box, "big-little", "6.1"))
    assert sorted((event["pmu"], event["config"]) for event in accepted(box)) == sorted(
        (pmu, ARM_EVENTS[name]) for pmu in (ARM_BIG, LITTLE) for name in ("cpu_cycles", "inst_retired", "br_retired"))
    assert done.stderr.count("insn per cycle") == 2 and done.stderr.count("<not supported>") == 2


@pytest.mark.parametrize("event", ["cycles", "mem-loads", "{cycles,instructions}"])
def test_offline_efficiency_cores(box, chain, event):
    box.record("-e", event, *chain, env=pretend(box, "hybrid-offline"))
    assert {event["pmu"] for event in accepted(box)} == {INTEL_BIG}
    assert box.events()[0]["samples"]


def test_naming_an_offline_type_of_core(box):
    env = pretend(box, "hybrid-offline")
    assert "all CPUs of cpu_atom are offline" in box.record("-e", "cpu_atom/cycles/", "true", env=env, status=1).stderr
    assert box.mprof("list", "pmu", env=env).stdout.split()[0] == "cpu_core/mem-loads/"


def test_offline_little_cores(box):
    done = box.mprof("stat", "--json", "-e", "cycles:u", "true", env=pretend(box, "big-little", online="0"))
    assert list(counters(done.stderr)) == ["armv8_cortex_a76/cycles/u"]


@pytest.mark.parametrize("event, name", [
    ("cycles:u", "cpu-clock:u"), ("cpu-cycles:upp", "cpu-clock:upp"), ("cycles/freq=500/u", "cpu-clock/freq=500/u"),
    ("cycles/name=mine/u", "mine"), ("cycles", "cpu-clock:u"),
])
def test_cycles_fall_back_to_the_clock(box, chain, event, name):
    env = pretend(box, "none")
    if event == "cycles":
        box.become_ordinary_user()
    assert "so the event is cpu-clock" in box.record("-e", event, *chain, env=env).stderr
    assert box.events()[0]["name"] == name
    assert_named(box)


def test_counted_cycles_do_not_fall_back(box):
    assert "<not supported>" in box.mprof("stat", "-e", "cycles", "true", env=pretend(box, "none")).stderr
