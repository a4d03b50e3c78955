"""Kernel probes on Debian's kernel, with the files of its debug package."""

import os
import re

import pytest
from harness import build_id
from lab import ARM64_CC, Lab, debug_files

JOB = r"""
echo 'p:other/theirs vfs_write' >>/sys/kernel/tracing/kprobe_events
step release uname -r
step cached_stranger mprof probe --buildid-dir strangers schedule cpu
step named_stranger mprof probe --buildid-dir strangers -k stranger/vmlinux schedule
step plain mprof probe --buildid-dir strangers 'plain=vfs_read%return'
step none_defined mprof probe -l

modprobe wp512
step no_variable mprof probe schedule cpu
step notrace mprof probe -a 'undone=vfs_read count' -a 'context_switch prev->pid next->pid'
step add mprof probe -a 'vfs_read count file->f_flags' -a 'do_sys_openat2 path=filename:ustring' \
    -a 'vfs_read%return bytes=$retval:s64' -a 'add_rchar amt tsk->pid' -a 'line=schedule:10 tsk->comm init_task.comm'
step add_module mprof probe -m wp512 wp512_update len
step list mprof probe -l
step record mprof record -e 'probe:*' reader
echo 0 >/sys/module/cryptomgr/parameters/notests
step record_module mprof record -e probe:wp512_update -o module.data sh -c 'modprobe tcrypt mode=22; true'
step delete mprof probe -d '*'
step left cat /sys/kernel/tracing/kprobe_events
"""


@pytest.fixture(scope="module")
def debug():
    return debug_files("wp512")


@pytest.fixture(scope="module")
def stranger(shared_box, debug):
    """A stand-in for the vmlinux of the same version's real-time flavour."""
    box = shared_box
    version = re.search(r"\d+\.\d+\.\d+-\d+", (debug.parent / "kernel/debug-package").read_text())[0]
    (box / "stranger").mkdir()
    (box / "stranger.c").write_text(f'const char linux_banner[] = "Linux version {version}-rt-amd64 (a@b)";'
                                    "int schedule(int cpu) { return cpu; } int main(void) { return 0; }")
    vmlinux = box.compile(box / "stranger.c", output="stranger/vmlinux")
    box.mprof("buildid-cache", "--buildid-dir", "strangers", "-a", vmlinux)
    return vmlinux


@pytest.fixture(scope="module")
def steps(shared_box, debug, stranger):
    box = shared_box
    box.mprof("buildid-cache", "-a", debug / "vmlinux")
    box.mprof("buildid-cache", "-a", debug / "wp512.ko")
    lab = Lab(box, modules=["wp512", "tcrypt"], programs=[box.compile("reader.c", "-static")])
    return lab.boot(JOB)


@pytest.fixture(scope="module")
def trace(shared_box, steps):
    for step in ("add", "record"):
        steps.ok(step)
    return shared_box.mprof("script", "-G", "-F", "comm,tid,event,trace").stdout


def values(trace, event):
    return re.findall(rf"probe:{event}: +\([^)]*\) (.*)", trace)


def test_parameters_members_and_strings(trace):
    flags = int(re.fullmatch(r"count=0x10e1 f_flags=(\w+)", values(trace, "vfs_read")[-1])[1], 16)
    assert flags & (os.O_ACCMODE | os.O_NONBLOCK) == os.O_RDONLY | os.O_NONBLOCK
    assert values(trace, "do_sys_openat2") == ['path="/dev/zero"']


def test_a_return_a_line_a_global_and_an_inlined_function(trace):
    pid = re.search(r"reader +(\d+)", trace)[1]
    assert values(trace, "vfs_read__return")[-1] == "bytes=4321"
    assert values(trace, "add_rchar")[-1] == f"amt=4321 pid={pid}"
    assert values(trace, "line")[-1] == 'tsk_comm="reader" init_task_comm="swapper/0"'


def test_perf_shows_the_same_values_and_stacks_reach_the_program(shared_box, trace):
    assert values(shared_box.perf("script", "-G").stdout, "vfs_read") == values(trace, "vfs_read")
    assert shared_box.stacks("-e", "probe:vfs_read").weight(r"main;.*ksys_read.*;vfs_read") == 1


def test_a_module(shared_box, steps):
    steps.ok("add_module")
    steps.ok("record_module")
    lengths = values(shared_box.mprof("script", "-G", "-i", "module.data").stdout, "wp512_update")
    assert {"len=0x1", "len=0x3", "len=0x1a"} <= set(lengths)  # the test vectors "a", "abc" and the alphabet


@pytest.mark.parametrize("step", ["cached_stranger", "named_stranger"])
def test_a_mismatched_vmlinux_defines_nothing(steps, debug, stranger, step):
    message, release = steps.ok(step, status=1).stderr, steps.ok("release").stdout.strip()
    for part in ("not the running kernel's", build_id(debug / "vmlinux"), build_id(stranger), "stranger/vmlinux",
                 "another flavour", f"linux-image-{release}-dbg", "DEBUGINFOD_URLS"):
        assert part in message
    assert "schedule" not in steps.ok("none_defined").stdout


def test_a_plain_probe_needs_no_vmlinux(steps, trace):
    assert steps.ok("plain").stdout == "mprof record -e probe:plain -a sleep 1\n"
    assert "probe:plain:" in trace


def test_the_right_vmlinux_blames_the_variable(steps):
    assert "there is no variable 'cpu' at schedule" in steps.ok("no_variable", status=1).stderr


def test_a_rejected_probe_undoes_the_others(steps):
    assert "__schedule cannot be traced" in steps.ok("notrace", status=1).stderr
    assert "undone" not in steps.ok("list").stdout


def test_deleting_spares_other_groups(steps):
    assert re.search(r"other:theirs +on vfs_write\n", steps.ok("list").stdout)
    steps.ok("delete")
    assert steps.ok("left").stdout == "p:other/theirs vfs_write\n"


@pytest.mark.parametrize("spec", [
    "schedule", "vfs_read count file->f_flags", "do_sys_openat2 filename:string", "vfs_read%return $retval",
    "sched_submit_work tsk->pid", "cs=context_switch from=prev->pid to=next->pid rq->cpu",
    "schedule:10 tsk->comm:string", "rw_verify_area count", "add_rchar amt"])
def test_definitions_are_those_of_perf(box, debug, spec):
    ours, theirs = (run("probe", "-k", debug / "vmlinux", "-D", spec).stdout for run in (box.mprof, box.perf))
    assert sorted(ours.splitlines()) == sorted(theirs.splitlines())


def test_arm64_registers(box):
    program = box.compile("probed.c", cc=str(ARM64_CC))
    assert box.mprof("probe", "-x", program, "-D", "scalars b text:string also_on_stack").stdout.split()[2:] == [
        "b=%x1:s64", "text_string=+0(%x3):string", "also_on_stack=%x7:s64"]
