"""The text reports, the filters and the command line, on a recording whose every number is known."""

import csv
import re

import perfdata
import pytest
from harness import build_id


@pytest.fixture(scope="module")
def known(shared_box):
    """Ten samples of period 10: main>outer>middle>hot 6, main>middle>middle>warm 3, kernel 1."""
    box = shared_box
    program = box.compile("chain.c", "-g0")
    at = {row[2]: int(row[0], 16) + 0x400001 for row in map(str.split, box.run("nm", program).stdout.splitlines()) if len(row) == 3}
    recording = perfdata.Recording()
    recording.comm(10, "first")
    recording.mmap(10, 0x400000, 0x10000, program, 0, build_id(program))
    recording.fork(20, 10)
    recording.comm(20, "second")
    for second in range(1, 7):
        recording.sample(10, at["hot"], at["middle"], at["outer"], at["main"], period=10, time=(10 + second) * 10**9)
    for second in range(7, 10):
        recording.sample(20, at["warm"], at["middle"], at["middle"], at["main"], period=10, cpu=1, time=(10 + second) * 10**9)
    recording.sample(20, 2**63, period=10, tid=21, misc=perfdata.KERNEL, time=20 * 10**9)
    recording.features[21] = perfdata.words(11 * 10**9, 20 * 10**9)
    recording.save(box)
    return box


def body(box, *argv):
    return [line.split() for line in box.mprof("report", *argv).stdout.splitlines() if line and not line.startswith("#")]


def test_default_table(known):
    lines = known.mprof("report").stdout.splitlines()
    assert max(map(len, lines)) <= 80
    assert lines[lines.index("#") + 1].split() == ["#", "Self", "Total", "Command", "Binary", "Function"]
    assert body(known)[:2] == [["60.00%", "60.00%", "first", "chain", "hot"], ["30.00%", "30.00%", "second", "chain", "warm"]]


def test_recursion_counts_once(known):
    rows = {row["sym"]: row for row in known.events("-s", "sym")[0]["rows"]}
    assert rows["middle"] == {"sym": "middle", "samples": 0, "period": 0, "total_period": 90}


def test_children_and_limits(known):
    assert body(known, "-s", "sym", "--children", "--percent-limit", "70") == [["0.00%", "90.00%", "main"], ["0.00%", "90.00%", "middle"]]
    assert body(known, "-s", "sym", "--no-children", "-n") == [["60.00%", "6", "hot"], ["30.00%", "3", "warm"], ["10.00%", "1", "[unknown]"]]


def test_trees(known):
    names = lambda *argv: [row[-1] for row in body(known, "-s", "sym", *argv)]
    assert names("-g", "callee", "--percent-limit", 50) == ["hot", "middle", "outer", "main"]
    assert names("-g", "caller", "--children", "--percent-limit", 25)[:7] == ["main", "outer", "middle", "hot", "middle", "middle", "warm"]
    assert names("-g", "none") == names()


@pytest.mark.parametrize("key, expected", [("pid", {10: 6, 20: 4}), ("tid", {10: 6, 20: 3, 21: 1}), ("cpu", {0: 7, 1: 3}),
                                           ("machine", {"host": 10}), ("dso", {"chain": 9, "[unknown]": 1})])
def test_sort_keys(known, key, expected):
    assert known.self_samples(key=key) == expected


def test_separator(known):
    lines = [line for line in known.mprof("report", "-t", ",", "-n", "-s", "sym").stdout.splitlines() if not line.startswith("#")]
    assert next(csv.DictReader(lines)) == {"Self": "60.00", "Total": "60.00", "Samples": "6", "Function": "hot"}


@pytest.mark.parametrize("options, samples", [
    ("-c second", 3), ("--pid 10,99", 6), ("--tid 21", 1), ("-C 1-3", 3), ("-d chain", 9), ("-S warm,nonesuch", 3),
    ("--focus ^out", 6), ("--ignore outer|warm", 1), ("--focus middle --ignore hot", 3), ("--host", 10), ("--guest", 0),
    ("--time 12,14.5", 3), ("--time ,12", 2), ("--time 19,", 2), ("--time 50%/1", 5), ("--time 50%-100%", 5), ("-e CPU-CLOCK", 10),
])
def test_filters_agree_across_commands(known, options, samples):
    argv = options.split()
    assert known.events(*argv)[0]["samples"] == samples
    assert known.stacks(*argv).weight() == 10 * samples
    assert known.mprof("script", *argv).stdout.count("cpu-clock:") == samples
    assert known.mprof("report", "--no-children", *argv).stdout.startswith(f"# {samples} sample")


@pytest.mark.parametrize("options", [(), ("-G",), ("-F", "comm,pid,tid,time,event,ip,sym,dso"), ("-F", "+pid", "--ns")])
def test_script_says_what_perf_s_does(box, options):
    program = box.compile("chain.c", "-O0", "-g0", "-static")
    box.perf_record("-e", "cpu-clock:u", "-g", program, 60)
    base = int(re.search(r"LOAD +0x0+ +(\w+)", box.run("readelf", "-lW", program).stdout)[1], 16)

    def samples(script):
        texts = script.split("\n" if "-G" in options else "\n\n")
        # Above main, the two choose differently among aliases. perf's padding depends on its version.
        return [re.sub(" +", " ", text.partition(" main")[0]) for text in texts if re.search(r" hot\b", text)]

    # In a call chain, perf 6.1 prints offsets into the file, as mprof does; 6.12 prints addresses.
    theirs = re.sub(r"(?m)^\t +(\w+)", lambda frame: f"\t {int(frame[1], 16) % base:x}", box.perf("script", *options).stdout)
    assert samples(box.mprof("script", *options).stdout) == samples(theirs) != []


def test_the_advice_for_a_stripped_program_knows_of_debuginfod(box):
    box.run("strip", box.compile("chain.c"))
    box.record("./chain", 50)
    assert "DEBUGINFOD_URLS" in box.mprof("report").stdout
    said = box.mprof("report", env={"DEBUGINFOD_URLS": f"file://{box.home}"}).stdout.replace("\n#", "")
    assert "DEBUGINFOD_URLS" not in said and "no server has it" in " ".join(said.split())


def test_output_is_the_same_at_any_thread_count(box):
    box.record(box.compile("wordfreq.c"))
    for argv in ("report -g --children", "script", "export --format folded"):
        assert len({box.mprof(*argv.split(), env={"MPROF_THREADS": count}).stdout for count in ("1", "2", "7")}) == 1


@pytest.mark.parametrize("argv, said", [
    ("reprot", "Did you mean 'report'"), ("report --sdtio", "Did you mean '--stdio'"), ("report -s comm,smy", "Did you mean 'sym'"),
    ("report -e cpu-clokc", "Did you mean 'cpu-clock'"), ("record -e cylces true", "Did you mean 'cycles'"),
    ("script -F tmie", "Did you mean 'time'"), ("report -s", "-s needs a value"), ("report -Z", "unknown option '-Z'"),
    ("report perf.data", "-i FILE"), ("record", "nothing to watch"), ("record -F fast true", "whole number"),
    ("report --focus (", "not a regular expression"), ("report --time soon", "time range"), ("", "Commands:"),
])
def test_bad_usage(known, argv, said):
    done = known.mprof(*argv.split(), status=2)
    assert said in done.stderr and not done.stdout


def test_help_and_version(box):
    assert box.mprof("help", "record").stdout == box.mprof("record", "--help").stdout != ""
    assert re.fullmatch(r"mprof \d+\.\d+\.\d+\n", box.mprof("--version").stdout)


def test_failed_write_is_an_error_but_a_closed_pipe_is_not(known):
    assert "No space left" in known.shell("mprof script -q >/dev/full", status=1).stderr
    assert known.shell("mprof script -q | true", status=None).stderr == ""
