"""`mprof record`: the file that it writes, and how it treats the workload."""

import os
import re
import resource
import signal
import stat
import subprocess
from pathlib import Path

import perfdata
import pytest
from harness import NOBODY, SANITIZED, build_id, need, need_prompt_signals, need_root, wait_until

ROOTED = r";_start;.*;main;outer;middle;(hot|warm)"


@pytest.fixture(scope="module")
def recorded(shared_box):
    shared_box.compile("chain.c")
    shared_box.said = shared_box.record("./chain", 400, env={"SECRET": "hunter2-" * 4}).stderr
    return shared_box


def test_default_event_and_rate(box):
    box.mprof("record", box.compile("chain.c"))
    assert re.search(r"event : .*cpu-clock.*, frequency 999", box.mprof("report", "--header-only").stdout)


def test_time_goes_where_it_was_spent(recorded):
    stacks = recorded.stacks()
    assert stacks.share(ROOTED) > 0.9
    assert stacks.share(";hot") == pytest.approx(0.75, abs=0.1)
    assert stacks.weight() == pytest.approx(400e6, rel=0.25)


def test_closing_line(recorded):
    samples = recorded.events()[0]["samples"]
    assert re.search(rf"{samples} samples, [\d.]+ kB in perf.data; [\d.]+% of stacks complete(; it mostly waited.*)?\n$", recorded.said)


def test_file_is_private_and_holds_no_stack_memory(recorded):
    file = perfdata.File(recorded / "perf.data")
    assert stat.S_IMODE((recorded / "perf.data").stat().st_mode) == 0o600
    assert file.fields & (perfdata.CALLCHAIN | perfdata.STACK_USER | perfdata.REGS_USER) == perfdata.CALLCHAIN
    assert b"hunter2" not in file.bytes


def test_table_has_kernel_vdso_and_callers(recorded):
    table = {Path(path).name: rest for *rest, path in perfdata.File(recorded / "perf.data").build_ids()}
    kernel = recorded.mprof("buildid-list", "-k").stdout.strip()
    assert table["[kernel.kallsyms]"] == [-1, perfdata.KERNEL, kernel]
    assert table["chain"] == [-1, perfdata.USER, build_id(recorded / "chain")]
    assert {"[vdso]", "libc.so.6"} <= set(table)


def test_perf_reads_the_same(recorded):
    samples = recorded.events()[0]["samples"]
    assert len(recorded.perf("script", "-G").stdout.splitlines()) == samples
    assert sorted(recorded.perf("buildid-list").stdout.splitlines()) == sorted(recorded.mprof("buildid-list").stdout.splitlines())
    report = recorded.perf("report", "--stdio", "--no-children", "-n", "-g", "none", "-s", "sym", "--header")
    assert int(re.search(r"(\d+) +\[\.\] hot", report.stdout)[1]) == recorded.self_samples("--no-inline")["hot"]
    assert "# hostname" in report.stdout and not report.stderr


def test_hotspot_reads_the_same(recorded):
    parser = next(Path("/usr/lib").glob("*/libexec/hotspot-perfparser"), None)
    if not parser:
        pytest.skip("hotspot is not installed")
    stats = recorded.run(parser, "--input", "perf.data", "--print-stats").stdout
    assert int(re.search(r"^samples: (\d+)", stats, re.M)[1]) == recorded.events()[0]["samples"]


def test_kernel_frames_sit_on_user_frames(box):
    need_root()
    box.record(box.compile("stacks.c"), "syscalls")
    assert box.stacks().share(r";main;syscalls;.*;(do_syscall_64|el0_svc);") > 0.7


def test_ordinary_user(box):
    program = box.compile("chain.c")
    box.become_ordinary_user()
    assert box.record(program).stderr.count("kernel time is left out") == 1
    assert box.stacks().share(ROOTED) > 0.9


def test_unreadable_program_is_explained(box):
    need_root()
    box.compile("chain.c").chmod(0o711)
    box.become_ordinary_user()
    assert "only root can profile" in box.record("./chain").stderr


def test_ordinary_user_without_locked_memory(box):
    program = box.compile("chain.c")
    # The kernel's own allowance is for each user, and other tests may be using nobody's.
    box.become_ordinary_user(NOBODY - 1)
    box.record(program, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_MEMLOCK, (0, 0)))
    assert box.stacks().share(ROOTED) > 0.9


@pytest.mark.parametrize("mode, pattern", [("fp", ";main;outer;middle;"), ("none", r"^chain;[^;]*$"),
                                           ("raw", ROOTED), ("dwarf,4096", ROOTED)])
def test_call_graph_modes(box, mode, pattern):
    box.record("--call-graph", mode, box.compile("chain.c", "-O0"), 100)
    assert box.stacks("--no-inline").share(pattern) > 0.8


@pytest.mark.parametrize("option, period", [(("-F", 4000), 250_000), (("-c", 2_000_000), 2_000_000)])
def test_rate_options(box, option, period):
    box.record(*option, "-m", "256K", "--call-graph", "fp", box.compile("chain.c"), 100)
    [event] = box.events()
    assert sum(row["period"] for row in event["rows"] if row["samples"]) == event["samples"] * period > 0


def test_fixed_period_is_not_every_occurrence(box):
    box.record("-e", "page-faults", "-c", 100, box.compile("wordfreq.c"))
    assert 5 <= box.events()[0]["samples"] < 500


def test_workload_keeps_stdin_and_status(box):
    assert box.record("-q", "sh", "-c", "cat; exit 7", input="typed", status=7).stdout == "typed"
    assert box.record("-q", "sh", "-c", "kill -SEGV $$", status=128 + signal.SIGSEGV).stderr == ""


def test_workload_inherits_nothing_of_ours(box):
    need_prompt_signals()
    probe = ["sh", "-c", "grep -E '^Sig(Blk|Ign)' /proc/self/status; ulimit -n; ls /proc/self/fd; env | sort"]
    assert box.record(*probe).stdout == box.run(*probe).stdout


def test_old_recording_moves_only_when_the_workload_starts(box):
    (box / "perf.data").write_text("precious")
    (box / "plain").write_text("")
    assert "cannot run nonesuch: No such file" in box.record("nonesuch", status=127).stderr
    assert "Permission denied" in box.record("./plain", status=126).stderr
    box.record("-e", "cyclez", "true", status=2)
    assert sorted(path.name for path in box.dir.iterdir()) == ["home", "perf.data", "plain"]
    box.record("true")
    assert (box / "perf.data.old").read_text() == "precious"


def test_unwritable_output_does_not_run_the_workload(box):
    assert "cannot write no/such" in box.record("-o", "no/such", "touch", "ran", status=1).stderr
    assert not (box / "ran").exists()


def test_output_to_a_device_leaves_it_a_device(box):
    box.record("-o", "/dev/null", "true")
    assert stat.S_ISCHR(os.stat("/dev/null").st_mode) and not os.path.exists("/dev/null.old")


def test_loss_is_counted(box):
    recorder = box.start(box.binary, "record", "-e", "cpu-clock", "-m", "128K", "sh", "-c",
                         f"echo; read go; {box.compile('chain.c')} 300; echo; read go", stdin=subprocess.PIPE)
    recorder.stdout.readline()
    recorder.send_signal(signal.SIGSTOP)
    wait_until(lambda: "State:\tT" in Path(f"/proc/{recorder.pid}/status").read_text(), "it to stop")
    print(file=recorder.stdin, flush=True)
    recorder.stdout.readline()
    recorder.send_signal(signal.SIGCONT)
    said = recorder.communicate("\n")[1]
    [event] = box.events()
    assert event["samples"] + event["lost"] == pytest.approx(310, rel=0.25) and event["lost"] > 200
    assert f"{event['lost']} lost" in said and "-m" in said
    assert f"{event['lost']} samples were lost" in box.mprof("report").stdout


def test_memory_is_flat_under_process_churn(box):
    if SANITIZED:
        pytest.skip("a sanitizer holds on to freed memory")
    need("perl")
    peak = "grep VmHWM /proc/$PPID/status"
    churn = "perl -e 'fork ? wait : exec \"true\" for 1..%d'"
    said = box.record("-N", "sh", "-c", f"{churn % 1500}; {peak}; {churn % 3000}; {peak}").stdout
    early, late = map(int, re.findall(r"(\d+) kB", said))
    assert late - early < 4096


def test_work_in_threads_too_short_to_sample_is_pointed_out(box):
    said = box.record("-F", 20, "sh", "-c", f"for i in $(seq 150); do {box.compile('chain.c')} 24; done").stderr
    assert "went unseen" in said and "raise -F" in said
    assert "unseen" not in box.record("./chain", 200).stderr
