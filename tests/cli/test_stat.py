"""mprof stat: its counts, layouts and exit statuses."""

import csv
import json
import re
import signal

import pytest
from counting import counters, stat
from harness import wait_until


@pytest.fixture(scope="module")
def tally(shared_box):
    return shared_box.compile("tally.c")


@pytest.fixture(scope="module")
def chain(shared_box):
    return shared_box.compile("chain.c")


def layout(text):
    """The lines, with each number and run of blanks reduced to a mark."""
    text = re.sub(r"[KMG]/sec", "/sec", re.sub(r"\d[\d.]*(,\d{3}\b(?= ))?", "0", text))
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()]


def test_counts_agree_with_perf(box, tally, chain):
    workload = ["sh", "-c", f"{tally} 5000; {chain} 100"]
    lines = box.perf("stat", "-x,", "-e", "page-faults,task-clock", *workload).stderr.splitlines()
    ours = stat(box, *workload)
    assert ours["page-faults"] == pytest.approx(float(lines[0].split(",")[0]), rel=0.01)
    assert ours["task-clock"] >= 98 <= float(lines[1].split(",")[0])


@pytest.mark.parametrize("options", [[], ["-x;"], ["-x;", "-r2"], ["-I", "10000"], ["-x;", "-I", "10000"]])
def test_layout_is_perfs(box, options):
    argv = ["stat", "-e", "task-clock,page-faults", *options, "true"]
    # With -I, perf prints nothing if the command has ended before it first looks.
    assert layout(box.mprof(*argv).stderr) == layout(wait_until(lambda: box.perf(*argv).stderr, "perf's counts"))


def test_usual_events(box):
    usual = ["task-clock", "context-switches", "cpu-migrations", "page-faults", "cycles", "instructions",
             "branches", "branch-misses"]
    assert list(dict.fromkeys(re.sub(r".*/(.*)/u?", r"\1", name) for name in stat(box, "true"))) == usual
    assert any("LLC-load-misses" in name for name in stat(box, "-d", "true"))


def test_derived_figures(box, chain):
    result = json.loads(box.mprof("stat", "--json", "-e", "task-clock,page-faults", chain, 100).stderr)
    clock, faults = result["counters"]
    assert (clock["unit"], clock["derived"]["unit"]) == ("msec", "CPUs utilized")
    assert clock["derived"]["value"] == pytest.approx(clock["value"] / 1000 / result["seconds"])
    scale = {"/sec": 1, "K/sec": 1000}[faults["derived"]["unit"]]
    assert faults["derived"]["value"] * scale == pytest.approx(faults["value"] / clock["value"] * 1000)
    assert result["user_seconds"] + result["system_seconds"] >= 0.09


def test_unsupported_events_are_marked(box):
    argv = ["-e", "software/config=999/,{software/config=999,name=leader/,page-faults}", "true"]
    assert "<not supported>      software/config=999/" in box.mprof("stat", *argv).stderr
    absent, leader, member = counters(box.mprof("stat", "--json", *argv).stderr).values()
    assert absent["value"] is leader["value"] is None and absent["status"] == "not supported"
    assert member["value"] > 0


def test_repeats_give_mean_and_standard_error(box, tally):
    script = f"echo >>runs; {tally} $(wc -l <runs)0000"
    result = json.loads(box.mprof("stat", "--json", "-r", 3, "-e", "page-faults", "sh", "-c", script).stderr)
    assert result["runs"] == 3
    assert result["counters"][0]["value"] == pytest.approx(20_000, rel=0.03)
    assert result["counters"][0]["spread_percent"] == pytest.approx(100 / 2 / 3**0.5, rel=0.03)
    assert re.search(r"\(2 runs\):.*\( \+- *[\d.]+% \).*\+- [\d.]+ seconds", box.mprof("stat", "-r2", "true").stderr, re.S)


def test_interrupt_ends_the_repeats(box):
    process = box.start(box.binary, "stat", "-r", 1000, "sh", "-c", "echo; exec sleep 100")
    process.stdout.readline()
    process.terminate()
    assert "seconds time elapsed" in process.communicate(timeout=30)[1]
    assert process.returncode == 128 + signal.SIGTERM


def test_intervals_add_up(box, tally):
    workload = ["-e", "page-faults", "sh", "-c", f"{tally} 2000; sleep 0.2; {tally} 3000"]
    intervals = [json.loads(line) for line in box.mprof("stat", "--json", "-I", 20, *workload).stderr.splitlines()]
    assert len(intervals) > 2
    assert sum(each["seconds"] for each in intervals) == pytest.approx(intervals[-1]["time"])
    assert sum(each["counters"][0]["value"] for each in intervals) == pytest.approx(stat(box, *workload)["page-faults"], rel=0.01)


def test_intervals_can_be_read_as_they_come(box):
    box.start(box.binary, "stat", "-I", 10, "-o", "counts", "sleep", 100)
    wait_until(lambda: (box / "counts").exists() and "page-faults" in (box / "counts").read_text(), "an interval")


def test_a_closed_pipe_ends_the_intervals_but_not_the_command(box):
    assert box.shell("mprof stat -q -I 10 -o - sh -c 'sleep 0.5; touch finished' | head -1").stderr == ""
    assert (box / "finished").exists()
    sleeper = box.start("sleep", 1000)
    assert box.shell(f"mprof stat -I 10 -o - -p {sleeper.pid} | head -1").stderr == ""


def test_names_stay_text(box):
    argv = ["-e", "page-faults/period=5,name==a\"\x1b/,software/config=2,config1=0/", "true", "\x1b[2J"]
    rows = list(csv.reader(box.mprof("stat", "-x,", *argv).stderr.splitlines()))
    assert [len(row) for row in rows] == [7, 7] and rows[0][2].startswith("'=a\"\\x1b")
    assert "\x1b" not in box.mprof("stat", *argv).stderr
    assert box.mprof("stat", "-x", r"\t", "-e", "cs", "true").stderr.count("\t") == 6


def test_output_file(box):
    done = box.mprof("stat", "--json", "-o", "counts", "echo", "hello")
    assert (done.stdout, done.stderr) == ("hello\n", "")
    box.mprof("stat", "-o", "counts", "./absent", status=127)
    assert counters((box / "counts").read_text())
    assert "cannot write" in box.mprof("stat", "-o", "absent/counts", "touch", "ran", status=1).stderr
    assert not (box / "ran").exists()
    assert "No space" in box.mprof("stat", "-o", "/dev/full", "true", status=1).stderr


@pytest.mark.parametrize("argv, status", [
    (["sh", "-c", "exit 7"], 7), (["-r2", "false"], 1), (["sh", "-c", "kill -9 $$"], 137), (["./absent"], 127),
    (["/"], 126), (["-r2", "-I5", "true"], 2), (["-r2", "-p1"], 2), (["-r0", "true"], 2), (["-x", "", "true"], 2),
    (["--json", "-x,", "true"], 2),
])
def test_exit_status(box, argv, status):
    box.mprof("stat", *argv, status=status)


def test_an_ordinary_user_counts_user_code(box, tally):
    box.become_ordinary_user()
    found = counters(box.mprof("stat", "--json", "-e", "faults,faults/period=9/,faults:H,{cs}:H", tally, 500).stderr)
    assert list(found) == ["faults:u", "faults/period=9/u", "faults:Hu", "cs:u"]
    assert found["faults:u"]["value"] > 500
