"""Whatever ends a recording, what was recorded can be read."""

import os
import re
import resource
import signal
import struct
from pathlib import Path

import perfdata
import pytest
from harness import NOBODY, need_own_mounts, need_root, wait_until


def start_recording(box, *argv, **options):
    """Returns once some samples are in the file."""
    program = box.compile("chain.c")
    recorder = box.start(box.binary, "record", "-e", "cpu-clock", *(argv or [program, 600_000]), **options)
    wait_until(lambda: "hot" in box.mprof("report", status=None).stdout, "samples")
    [workload] = Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children").read_text().split() or [0]
    return recorder, int(workload)


def assert_whole(box):
    report = box.mprof("report")
    assert "hot" in report.stdout and not report.stderr
    assert any(path.endswith("/chain") for *_, path in perfdata.File(box / "perf.data").build_ids())


@pytest.mark.parametrize("number, send", [(signal.SIGINT, os.killpg), (signal.SIGINT, os.kill),
                                          (signal.SIGTERM, os.kill), (signal.SIGHUP, os.kill)])
def test_signals_end_the_workload_and_finish_the_file(box, number, send):
    recorder, workload = start_recording(box, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    send(recorder.pid, number)
    assert recorder.wait() == (-number if number == signal.SIGINT else 128 + number)
    assert not os.path.exists(f"/proc/{workload}")
    assert_whole(box)


def test_stopped_workload_is_not_left_behind(box):
    recorder, workload = start_recording(box)
    os.kill(workload, signal.SIGSTOP)
    recorder.terminate()
    assert recorder.wait() == 128 + signal.SIGTERM


def test_workload_may_handle_the_signal(box):
    recorder, _ = start_recording(box, "sh", "-c", "trap 'kill $!; exit 9' TERM; ./chain 600000 & wait")
    recorder.terminate()
    assert recorder.wait() == 9
    assert_whole(box)


@pytest.mark.parametrize("options", [(), ("-z",)])
def test_killed_recorder(box, options):
    recorder, workload = start_recording(box, *options, "./chain", 600_000)
    wait_until(lambda: box.self_samples("--no-inline").get("hot", 0) > 200, "samples to outweigh the program's start")
    assert "still being written" in box.mprof("report").stderr
    os.killpg(recorder.pid, signal.SIGKILL)
    recorder.wait()
    (box / "chain").unlink()
    assert box.stacks().share(";main;outer;middle;hot") > 0.8
    assert_perf_reads_the_same(box)


def assert_perf_reads_the_same(box):
    """As the manual says: if the recorder died in the middle of a flush, that takes inject."""
    file = "perf.data"
    if not perfdata.File(box / file).features():
        file = "finished.data"
        box.mprof("inject", "-i", "perf.data", "-o", file)
    script = box.perf("script", "-i", file, "-G", "-F", "ip,sym").stdout
    assert len(re.findall(r" hot$", script, re.M)) == box.self_samples("--no-inline")["hot"]


@pytest.mark.parametrize("options", [(), ("-z",)])
def test_recorder_killed_during_a_flush(box, options):
    """The header then lists no features, and what follows the data is half overwritten."""
    box.record(*options, box.compile("chain.c"), 100)
    file, before = perfdata.File(box / "perf.data"), box.stacks()
    unfinished = bytearray(file.bytes[: file.data_at + file.data_size]) + b"\xff" * 100
    unfinished[72:104] = bytes(32)  # the header's features
    unfinished[112:120] = bytes(8)  # the mark of a finished file
    (box / "perf.data").write_bytes(unfinished)
    assert box.stacks() == before
    assert_perf_reads_the_same(box)


def test_attached_process_is_unharmed(box):
    target = box.start(box.compile("chain.c", output="target"), 600_000)
    recorder, _ = start_recording(box, "-p", target.pid)
    recorder.terminate()
    assert recorder.wait() == 0
    assert target.poll() is None and "State:\tR" in Path(f"/proc/{target.pid}/status").read_text()


@pytest.mark.parametrize("options", [(), ("-z",)])
def test_file_cut_anywhere(box, options):
    box.record(*options, "-F", 400, box.compile("chain.c"), 100)
    file, total = perfdata.File(box / "perf.data"), box.events()[0]["samples"]
    ends = [end for kind, end, _ in file.records() if kind == perfdata.SAMPLE]
    for size in [*range(1, len(file.bytes), len(file.bytes) // 25), file.data_at + file.data_size]:
        (box / "cut").write_bytes(file.bytes[:size])
        if size < file.data_at:
            assert "cut is" in box.mprof("report", "-i", "cut", status=1).stderr
            continue
        done = box.mprof("report", "--stats", "-i", "cut")
        found = re.search(r"SAMPLE events: +(\d+)", done.stdout)
        assert "using every whole record" in done.stderr
        if not options or size >= file.data_at + file.data_size:
            assert int(found[1] if found else 0) == (total if options else sum(end <= size for end in ends))
    assert box.hottest("-i", "cut") == "hot"


def test_unfinished_file_of_perf(box):
    box.perf_record(box.compile("chain.c"), 100)
    file, total = perfdata.File(box / "perf.data"), box.events()[0]["samples"]
    unfinished = bytearray(file.bytes[: file.data_at + file.data_size] + b"\x09\0\0")
    struct.pack_into("<Q", unfinished, 48, 0)
    (box / "perf.data").write_bytes(unfinished)
    assert "was not finished" in box.mprof("report").stderr
    assert box.events()[0]["samples"] == total
    assert box.hottest() == "hot"


def test_file_size_limit(box):
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (80_000, 80_000))
    done = box.record("-N", "sh", "-c", f"{box.compile('chain.c')} 2500 && echo finished", preexec_fn=limit, status=1)
    said = done.stderr
    assert done.stdout == "finished\n"
    assert "cannot write perf.data: File too large" in said and "is readable" in said
    assert box.hottest() == "hot"
    assert "hot" in box.perf("script").stdout


def test_full_disk(box):
    need_own_mounts()
    box.compile("chain.c")
    said = box.run("unshare", "-m", "sh", "-c", """mkdir small && mount -t tmpfs -o size=96k none small
        mprof record -e cpu-clock -o small/perf.data sh -c './chain 2500 && echo finished'; echo status $?; cp small/perf.data .""")
    assert said.stdout == "finished\nstatus 1\n" and "No space left on device" in said.stderr
    assert box.hottest() == "hot"


def test_closed_pipe(box):
    box.compile("chain.c")
    said = box.shell("mprof record -o - sh -c './chain 1500 && echo finished' | head -c 100 >/dev/null", status=1).stderr
    assert re.search(r"Broken pipe.*\nfinished\n$", said, re.S)


def test_root_follows_no_planted_link(box):
    need_root()
    victim = box / "victim"
    victim.mkdir()
    (victim / "file").write_text("untouched")
    (box / "cache").mkdir()
    for link, target in [("perf.data", victim / "file"), ("perf.data.old", victim / "file"), ("planted", victim),
                         ("cache/.build-id", victim), ("cache/tmp", victim)]:
        (box / link).symlink_to(target)
        os.lchown(box / link, NOBODY, NOBODY)
    for cache in ("cache", "planted"):
        assert "recording is not affected" in box.record("--buildid-dir", cache, box.compile("chain.c"), 50).stderr
    assert os.listdir(victim) == ["file"] and (victim / "file").read_text() == "untouched"
    assert box.hottest() == "hot"


def test_fifo_at_a_mapped_path_does_not_hang(box):
    box.record("-N", "--no-names", box.compile("chain.c"), 50)
    (box / "chain").unlink()
    os.mkfifo(box / "chain")
    assert "not a readable ELF file" in box.mprof("report").stderr


def test_a_script_s_children_end_with_it(box):
    box.record("--duration", 0.5, "sh", "-c", "sh -c 'echo $$ >pid; exec sleep 100 >&- 2>&-'; true")
    status = f"/proc/{(box / 'pid').read_text().strip()}/status"
    wait_until(lambda: "State:\tS" not in box.run("cat", status, status=None).stdout, "the child to end")
