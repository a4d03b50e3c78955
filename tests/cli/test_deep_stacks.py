"""The BPF helper completes the stacks that the kernel's copy cuts short."""

import platform
import re
import signal
from pathlib import Path

import pytest
from harness import need_own_mounts, need_root, wait_until


@pytest.fixture(scope="module")
def built(shared_box):
    need_root()
    shared_box.compile("deep.c", "-fomit-frame-pointer", "-pthread")
    version = tuple(map(int, re.findall(r"\d+", platform.release())[:2]))
    if version < (5, 17) or not Path("/sys/kernel/btf/vmlinux").exists():
        pytest.skip("needs Linux 5.17 with BTF")
    if remedy := re.search("for whole stacks.*(sudo|clang).*", shared_box.record("./deep", 20, 8000, "-", 50).stderr):
        pytest.skip(remedy[0])
    return shared_box


def whole(frames, caller="main"):
    return rf"^deep;(?!\[truncated).*;{caller};(descend;){{{frames}}}bottom"


def assert_whole(stacks, frames, *callers):
    """The helper leaves any number of stacks out while a busy machine keeps mprof from emptying the ring."""
    at_bottom = stacks.weight(";bottom")
    right = [stacks.weight(whole(frames, caller)) for caller in callers or ["main"]]
    assert sum(right) + stacks.weight(r"^deep;\[truncated\];(descend;)+bottom") == at_bottom
    assert all(right)


@pytest.mark.parametrize("frames, size, mode", [(8100, 128, "t"), (100, 19000, "t"), (20, 60000, "ut"), (1, 30000, "uft")])
def test_deep_and_untouched_stacks_are_whole(built, frames, size, mode):
    built.record("-F", 200, "./deep", frames, size, mode, 100)
    assert_whole(built.stacks(), frames, "main", "in_thread")
    assert b"SECRET!!" not in (built / "perf.data").read_bytes()


def test_no_stack_is_left_out_while_the_ring_has_room(built):
    """Two dozen stacks of 100 KB fit in it even if it is never emptied."""
    built.record("-F", 200, "-m", "16M", "./deep", 25, 4000, "-", 100)
    stacks = built.stacks()
    assert stacks.weight(whole(25)) > 0.8 * stacks.weight(";bottom")


@pytest.mark.parametrize("options, frames, size", [(["--no-bpf"], 100, 1000), ([], 100, 30000), ([], 9000, 16)])
def test_what_is_beyond_the_limits_is_marked(built, options, frames, size):
    built.record("-F", 200, *options, "./deep", frames, size, "-", 100)
    stacks = built.stacks()
    assert stacks.weight(r"^deep;\[truncated\];(descend;)+bottom") == stacks.weight(";bottom") > 0


def test_libunwind_and_perf_read_them_too(built):
    built.record("-F", 200, "--unwinder", "libunwind", "./deep", 100, 4000, "-", 100)
    assert_whole(built.stacks(), 100)
    assert "__libc_start_main" in built.perf("script", "--no-inline", "-F", "ip,sym").stdout


def test_attaching(built):
    program = built.start("./deep", 100, 4000, "-", 20000)
    built.record("-p", program.pid, "--duration", 0.5)
    program.kill()
    assert_whole(built.stacks(), 100)


def test_waits(built):
    built.record("--off-cpu", "./deep", 100, 4000, "uwt", 100)
    assert_whole(built.stacks("-e", "offcpu-time"), 100, "main", "in_thread")


def test_a_wait_that_began_before_the_recording(built):
    program = built.start("./deep", 100, 4000, "uw", 20000)
    wait_until(lambda: "(deep) S" in Path(f"/proc/{program.pid}/stat").read_text(), "the wait")
    built.record("--off-cpu", "-p", program.pid, "--duration", 0.2)
    program.kill()
    assert_whole(built.stacks("-e", "offcpu-time"), 100)


@pytest.mark.parametrize("inside", [True, False])
def test_in_a_pid_namespace(built, inside):
    need_own_mounts()
    unshare, record = ["unshare", "--pid", "--fork", "--mount-proc"], [built.binary, "record"]
    built.run(*(unshare + record if inside else record + unshare), "./deep", 100, 4000, "t", 100)
    assert_whole(built.stacks(), 100, "main", "in_thread")


def test_stacks_are_whole_or_marked_when_the_ring_overflows(built):
    script = "./deep 60 4000 - 300 & ./deep 70 4000 - 300 & sleep 0.1; kill -STOP $PPID; ./deep 60 4000 - 100; kill -CONT $PPID; wait"
    said = built.record("-m", "1M", "sh", "-c", script).stderr
    stacks = built.stacks()
    assert "lost" in said and stacks.weight(whole(60)) and stacks.weight(whole(70))
    assert stacks.weight(r"^deep;_start;.*;bottom") == stacks.weight(whole(60)) + stacks.weight(whole(70))


def test_a_stack_too_large_for_the_ring_has_a_hint(built):
    assert "raise -m" in built.record("-m", "512K", "-F", 300, "./deep", 100, 10000, "-", 100).stderr


def test_an_ordinary_user_is_told_what_sudo_adds(built, box):
    box.become_ordinary_user()
    assert "up to 2 MiB, record with sudo" in box.record(built / "deep", 100, 4000, "-", 100).stderr


def test_no_process_keeps_the_helper_after_kill_9(built):
    def holds_bpf(pid):
        return "bpf" in built.shell(f"readlink /proc/{pid}/fd/*; grep anon_inode /proc/{pid}/maps", status=None).stdout

    recorder = built.start(built.binary, "record", "sh", "-c", "echo $$; exec sleep 20")
    workload = int(recorder.stdout.readline())
    assert holds_bpf(recorder.pid) and not holds_bpf(workload)
    family = built.shell(f"cat /proc/{recorder.pid}/task/*/children").stdout.split()
    recorder.send_signal(signal.SIGKILL)
    recorder.wait()
    wait_until(lambda: not any(map(holds_bpf, family)), "mprof's children to let go")
