"""The workload behaves as it would without mprof, and recorders leave each other's files alone."""

import contextlib
import fcntl
import os
import signal
import struct
import subprocess
import termios
import time
from collections import Counter
from pathlib import Path

import pytest
from harness import NOBODY, need, need_prompt_signals, need_root, wait_until
from terminal import Terminal

SIGNALS = [signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGUSR1, signal.SIGALRM, signal.SIGRTMIN]


def with_default_signals():
    for number in SIGNALS:
        signal.signal(number, signal.SIG_DFL)


class Counting:
    """mprof, running a workload that counts its signals."""

    def __init__(self, box, *argv):
        need_prompt_signals()
        self.process = box.start(box.binary, *argv, box.compile("signals.c"), stdin=subprocess.PIPE,
                                 preexec_fn=with_default_signals)
        self.counts()

    def counts(self):
        print(file=self.process.stdin, flush=True)
        pairs = (pair.split("=") for pair in self.process.stdout.readline().split())
        return Counter({int(number): int(count) for number, count in pairs})

    def send(self, send, number):
        before = self.counts()[number]
        send(self.process.pid, number)
        wait_until(lambda: self.counts()[number] > before, f"signal {number}")
        time.sleep(0.05)  # for a second copy to show, and for the next not to merge with this one


@pytest.mark.parametrize("command", ["record", "stat"])
def test_each_signal_arrives_exactly_once(box, command):
    job = Counting(box, command)
    for send in (os.killpg, os.kill, os.killpg):
        for number in SIGNALS:
            job.send(send, number)
    assert job.counts() == dict.fromkeys(SIGNALS, 3)
    job.process.communicate()
    assert job.process.returncode == 7


def test_a_signal_to_everything_called_mprof_is_passed_on(box):
    need("pkill")
    job = Counting(box, "record", "-o", "perf.data")
    job.send(lambda pid, number: box.run("pkill", f"-{int(number)}", "-g", pid, "mprof"), signal.SIGUSR1)
    job.send(lambda pid, number: box.run("pkill", f"-{int(number)}", "-g", pid, "-f", "mprof record"), signal.SIGTERM)
    job.send(lambda pid, number: box.run("pkill", f"-{int(number)}", "-g", pid, "-f", "record -o"), signal.SIGINT)
    job.send(lambda pid, number: box.run("pkill", f"-{int(number)}", "-g", pid, "-f", "/signals$"), signal.SIGHUP)
    assert job.counts() == {signal.SIGUSR1: 1, signal.SIGTERM: 1, signal.SIGINT: 1, signal.SIGHUP: 1}


def test_a_workload_in_a_group_of_its_own_still_gets_the_group_s_signals(box):
    job = Counting(box, "record", "setsid")
    job.send(os.killpg, signal.SIGTERM)
    assert job.counts() == {signal.SIGTERM: 1}
    job.process.communicate()


def test_recording_goes_on_after_a_signal_that_the_workload_handles(box):
    box.record("sh", "-c", f"trap : HUP; kill -HUP $PPID; sleep 0.2; {box.compile('chain.c')} 100")
    assert box.hottest() == "hot"


def test_ctrl_c_is_the_workload_s_however_often(box):
    box.compile("signals.c")
    terminal = Terminal(box).run("record", "sh", "-c", "echo pid=$$.; exec ./signals")
    status = Path("/proc", terminal.sees(r"pid=(\d+)\.")[1], "status")
    caught = lambda: int(status.read_text().partition("SigCgt:")[2].split()[0], 16)
    wait_until(lambda: caught() >> (signal.SIGRTMIN - 1) & 1, "its last handler")
    wait_until((box / "perf.data").exists, "the recording")
    for count in range(1, 4):
        terminal.press("C-c").type("\r")
        terminal.sees(f"^2={count}$")
    terminal.press("C-d").sees("status=7")


@pytest.mark.parametrize("command", ["record", "stat"])
def test_ctrl_c_stops_a_shell_loop(box, command):
    shell = box.start("bash", "-c", f"for i in 1 2; do mprof {command} sh -c 'echo started; exec sleep 100'; done",
                      preexec_fn=with_default_signals)
    assert shell.stdout.readline() == "started\n"
    os.killpg(shell.pid, signal.SIGINT)
    assert shell.communicate(timeout=30)[0] == "" and shell.returncode == -signal.SIGINT
    box.mprof(command, "sh", "-c", "exit 130", status=130)


def test_sigint_stops_a_script_s_background_recording(box):
    """The shell has both of them ignore it."""
    box.shell("mprof record sleep 100 & until [ -e perf.data ]; do sleep 0.01; done; kill -INT $!; wait $!", status=143)


@pytest.mark.parametrize("job_has_ended", [False, True])
def test_signals_are_answered_while_the_output_is_blocked(box, job_has_ended):
    need_prompt_signals()
    reader, writer = os.pipe()
    capacity = fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)
    script = f"echo $$; exec {box.compile('chain.c')} {300 if job_has_ended else 600_000}"
    recorder = box.start(box.binary, "record", "-o", "-", "sh", "-c", script, stdout=writer)
    job = Path(f"/proc/{recorder.stderr.readline().strip()}/exe")
    wait_until(lambda: "pipe" in Path(f"/proc/{recorder.pid}/wchan").read_text()
               or struct.unpack("i", fcntl.ioctl(reader, termios.FIONREAD, bytes(4)))[0] == capacity, "a full pipe")
    wait_until(lambda: job.exists() != job_has_ended, "the job to end")
    recorder.terminate()
    assert recorder.wait(30) == 1 and not job.exists()
    os.close(reader)
    os.close(writer)


def test_a_handled_signal_does_not_make_it_give_up_on_a_slow_reader(box):
    job = f"trap : USR1; {box.compile('chain.c')} 600; kill -USR1 $PPID; sleep 0.5"
    box.shell(f"mprof record -o - sh -c '{job}' | (sleep 4; cat >perf.data)")
    assert box.hottest() == "hot"


def test_no_process_is_left_behind(box):
    recorder = box.start(box.binary, "record", "true")
    recorder.communicate()
    with pytest.raises(ProcessLookupError):
        os.killpg(recorder.pid, 0)


def test_a_directory_is_never_renamed(box):
    need_root()
    (box / "theirs").mkdir()
    os.chown(box / "theirs", NOBODY, NOBODY)
    assert "Is a directory" in box.record("-o", "theirs", "touch", "ran", status=1).stderr
    assert sorted(path.name for path in box.dir.iterdir()) == ["home", "theirs"]


def start_waiting_recorder(box):
    recorder = box.start(box.binary, "record", "sh", "-c", f"{box.compile('chain.c')} 50; read go", stdin=subprocess.PIPE)
    wait_until((box / "perf.data").exists, "the recording")
    return recorder


def test_a_second_recorder_leaves_the_first_s_file_alone(box):
    first = start_waiting_recorder(box)
    assert "another mprof is recording to perf.data" in box.record("touch", "ran", status=1).stderr
    assert " in perf.data;" in first.communicate("\n")[1]
    assert box.hottest() == "hot" and not (box / "ran").exists()


def test_recorders_that_start_at_once_each_name_their_own_file(box):
    recorders = [box.start(box.binary, "record", "sh", "-c", "read go", f"job{n}", stdin=subprocess.PIPE) for n in range(6)]
    wait_until(lambda: not list(box.dir.glob("*.tmp")) and
               sum(each.poll() is not None for each in recorders) + len(list(box.dir.glob("perf.data*"))) == 6, "all to start")
    for n, recorder in enumerate(recorders):
        with contextlib.suppress(BrokenPipeError):
            said = recorder.communicate("\n")[1]
        if recorder.returncode:
            assert "another mprof is recording" in said
        else:
            name = said.rpartition("B in ")[2].split()[0].rstrip(";")
            assert f"job{n}" in box.mprof("report", "--header-only", "-i", name).stdout


def test_a_file_that_another_program_moves_or_deletes(box):
    recorder = start_waiting_recorder(box)
    (box / "perf.data").rename(box / "moved")
    assert f" in {box / 'moved'};" in recorder.communicate("\n")[1]
    recorder = start_waiting_recorder(box)
    (box / "perf.data").unlink()
    assert "deleted or replaced" in recorder.communicate("\n")[1] and recorder.returncode == 1


def test_only_the_recorder_goes_without_huge_pages(box):
    """khugepaged would otherwise lock its memory, for seconds if the workload keeps the CPUs busy."""
    if "THP_enabled:\t1" not in Path("/proc/self/status").read_text():
        pytest.skip("needs transparent huge pages")
    script = "until grep -q 'THP_enabled:.0' /proc/$PPID/status; do sleep 0.01; done; grep THP_enabled /proc/self/status"
    assert box.record("sh", "-c", script).stdout == "THP_enabled:\t1\n"
