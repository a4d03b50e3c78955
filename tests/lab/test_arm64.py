"""mprof built for arm64, on an emulated PMU that counts one cycle an instruction."""

import json
import re
from types import SimpleNamespace

import pytest
import python_turns
from counting import counters
from harness import Stacks
from lab import ARM64_CC, PROGRAMS, Lab

BUILDS = {"plain": ["-fomit-frame-pointer"], "signed": ["-mbranch-protection=standard"]}
each_build = pytest.mark.parametrize("build", BUILDS)

JOB = """
many=$(for index in $(seq 14); do echo instructions/name=n$index/; done | xargs | tr " " ,)
step default mprof record -a -o default.data chain 60
step command mprof record -o command.data chain 20
step report mprof report --json -s sym --comms chain -i default.data
step python mprof record -v -a -o python.data python3 -S /turns.py /steps/python.err
step list mprof list hw pmu
step stat mprof stat --json chain 20
step multiplexed mprof stat --json -e $many chain 100
step table mprof stat -e $many chain 40
step events mprof stat --json -e 'instructions:u,r8:u,inst_retired/name=named/u,armv8_pmuv3/event=8,name=terms/u' plain
step unsupported mprof record -e branches -o none.data true
step crowded mprof record -e "{$many}" -o none.data true
step leader mprof record -e '{cycles,instructions}:S' -c 200000 -o leader.data chain 20
for build in plain signed; do
    record="mprof record -e cycles:u -c 50021"
    step $build $record -o $build.data $build
    step $build-folded mprof export --format folded -i $build.data
    step $build-raw $record --call-graph raw,8192 -o $build-raw.data $build
    step $build-mprof mprof inject --unwind -i $build-raw.data -o $build-mprof.data
    step $build-libunwind mprof inject --unwind --unwinder libunwind -i $build-raw.data -o $build-libunwind.data
done
"""


@pytest.fixture(scope="module")
def lab(shared_box):
    box = shared_box
    programs = [box.compile(PROGRAMS / "frames.c", "-fno-builtin", *flags, cc=ARM64_CC, output=name) for name, flags in BUILDS.items()]
    lab = Lab(box, "arm64", programs=[*programs, box.compile("chain.c", cc=ARM64_CC)])
    lab.add_python()
    return SimpleNamespace(box=box, steps=lab.boot(JOB))


def test_cycles_is_the_default_event_only_for_the_whole_machine(lab):
    assert lab.box.events("-i", "command.data")[0]["name"] == "cpu-clock"
    (event,) = json.loads(lab.steps.ok("report").stdout)["events"]
    assert event["name"] == "cycles" and event["period"] == pytest.approx(60e6, rel=0.15)
    assert lab.box.stacks("-i", "default.data", "--comms", "chain").share("^chain;_start;.*;main;outer;middle;hot") == pytest.approx(0.75, abs=0.1)


def test_python_frames_in_the_pmus_samples(lab):
    assert "reading the frames of Python" in lab.steps.ok("python").stderr
    python_turns.assert_right(lab.box.stacks("-i", "python.data"))


def test_list(lab):
    names = lab.steps.ok("list").stdout.split()
    assert {"cycles", "instructions", "armv8_pmuv3/inst_retired/"} <= set(names) and "branches" not in names


def test_stat(lab):
    found = counters(lab.steps.ok("stat").stderr)
    assert found["cycles"]["derived"] == {"value": pytest.approx(1, rel=0.05), "unit": "GHz"}
    assert found["instructions"]["derived"] == {"value": pytest.approx(1, rel=0.05), "unit": "insn per cycle"}
    assert found["branches"]["status"] == "not supported"


def test_multiplexed_counts_are_scaled(lab):
    for counter in counters(lab.steps.ok("multiplexed").stderr).values():
        assert 20 < counter["running_percent"] < 70
        assert counter["value"] == pytest.approx(100e6, rel=0.1)
    assert len(re.findall(r" n\d+ +\(\d\d\.\d\d%\)\n", lab.steps.ok("table").stderr)) == 14


def test_each_way_to_name_an_event(lab):
    values = [counter["value"] for counter in counters(lab.steps.ok("events").stderr).values()]
    assert values == [pytest.approx(values[0], rel=0.01)] * 4 and values[0] > 10**7


def test_refusals(lab):
    assert "does not support it" in lab.steps.ok("unsupported", status=1).stderr
    assert "group must fit" in lab.steps.ok("crowded", status=1).stderr


def test_leader_sampling(lab):
    lab.steps.ok("leader")
    cycles, instructions = lab.box.events("-i", "leader.data")
    assert instructions["period"] == pytest.approx(cycles["period"], rel=0.05) and cycles["samples"] > 50


def test_return_addresses_are_really_signed(lab):
    assert "paciasp" in lab.box.mprof("annotate", "--stdio", "--show", "instructions", "-i", "signed.data", "brief").stdout


@each_build
@pytest.mark.parametrize("place", [
    "leaf", "calls;brief", "calls;brief;leaf", "signalled;interrupted_leaf;__kernel_rt_sigreturn;on_signal;leaf",
    "stubs;abs@plt", "stubs;abs", "vdso;clock_gettime;__kernel_clock_gettime",
])
def test_stacks(lab, build, place):
    lines = lab.steps.ok(f"{build}-folded").stdout.splitlines()
    stacks = Stacks((line.rpartition(" ")[0], int(line.rpartition(" ")[2])) for line in lines)
    assert stacks == lab.box.stacks("-i", f"{build}.data")
    assert stacks.share(f"^{build};_start;[^;]*;[^;]*;main;{place}$") > 0.01


@each_build
def test_no_stack_is_wrong_or_cut(lab, build):
    callers = {"leaf": "main|brief|on_signal", "brief": "calls", "calls": "main", "abs": "stubs", "abs@plt": "stubs",
               "__kernel_clock_gettime": "clock_gettime"}
    stacks = lab.box.stacks("-i", f"{build}.data")
    for function, caller in callers.items():
        assert stacks.weight(f";{function}$") == stacks.weight(f"^{build};_start;.*;({caller});{function}$")
    assert stacks.share("truncated") < 0.01


@each_build
def test_unwinders_and_machines_agree(lab, build):
    def chains(name):
        return lab.box.mprof("script", "-i", f"{build}-{name}.data", "--no-inline", "-F", "tid,ip,sym").stdout.split("\n\n")

    for name in ("raw", "mprof", "libunwind"):
        lab.steps.ok(f"{build}-{name}")
    assert chains("raw") == chains("mprof")
    complete = [pair for pair in zip(chains("mprof"), chains("libunwind"), strict=True) if "[truncated]" not in pair[1]]
    # libunwind 1.6 stops at a signed return address.
    assert len(complete) > 0.8 * len(chains("mprof")) or build == "signed"
    assert [ours for ours, _ in complete] == [theirs for _, theirs in complete]
