"""What perf's users type: it means what it does in perf, or the answer says what to use instead."""

import csv
import json
import re

import pytest
from harness import ROOT, need_root
from synthetic import Library

SECTION = (ROOT / "Documentation/from-perf.md").read_text().partition("## What to use instead")[2].partition("\n## ")[0]
ANSWERS = [[cell.replace("`", "") for cell in row] for row in re.findall(r"^\| (`.*?) \| (.*?) \| (.*) \|$", SECTION, re.M)]
STACKS = {("main", "parse", "read"): 6, ("main", "parse"): 2, ("main", "_ZN2io4loadEv", "read"): 2}


def unquoted(text):
    return re.sub(r"""[\\'"]""", "", text)


@pytest.fixture(scope="module")
def recorded(shared_box):
    Library(shared_box, ["main", "parse", "read", "_ZN2io4loadEv"]).record("perf.data", STACKS)
    return shared_box


def report(box, words):
    lines = box.mprof("report", *words.split()).stdout.splitlines()
    return [" ".join(line.split()) for line in lines if line and not line.startswith("#")]


def counts(box, *words):
    return list(csv.reader(box.mprof("stat", "-x,", "-o-", *words).stdout.splitlines()))


def test_the_page_has_the_codes_table():
    table = (ROOT / "cmd/from_perf.c").read_text().partition("answers[] = {")[2]
    strings = re.findall(r'"((?:[^"\\]|\\.)*)"', table.partition("\n};")[0])
    assert len(ANSWERS) > 50
    assert [unquoted(text) for text in strings] == [unquoted(cell.replace(",", "") if cell is row[0] else cell) for row in ANSWERS for cell in row]


def test_each_answer_is_given_and_hides_no_option(box):
    for commands, words, answer in ANSWERS:
        for command in commands.split(", "):
            argv = [] if command == "mprof" else [command]
            options = re.findall(r"^ {2,6}(?:(-\w),? )?(--[\w-]+)?", box.mprof("help", *argv).stdout, re.M)
            for word in words.split():
                assert not any(word in spellings for spellings in options), word
                if word.startswith("sched:"):
                    continue  # this kernel may have it
                typed = word.split("=") if re.match(r"-\w=", word) else [word]
                done = box.mprof(*argv, *typed, status=None)
                assert done.returncode and unquoted(answer) in unquoted(done.stderr), (command, word)


def test_the_options_in_the_answers_exist(box):
    for commands, _, answer in re.findall(r"^\| (`.*?) \| (.*?) \| (.*) \|$", SECTION, re.M):
        for example in re.findall(r"`((?:mprof |-)[^`]*)`", answer):
            named = example.split()[1:2] if example.startswith("mprof") else commands.replace("`", "").split(", ")
            if named == ["mprof"]:
                continue
            for command in named:
                help = box.mprof("help", command).stdout
                for option in re.findall(r"(?<!\S)(--[\w-]+|-[A-Za-z])", example.partition("$(")[0]):
                    assert re.search(rf"^ +(-\w, )?{option}(?![\w-])", help, re.M), (command, example)


@pytest.mark.parametrize("command", ["stat", "record", "report", "script", "annotate", "diff", "top"])
def test_no_option_of_perfs_is_taken_for_another(box, command):
    usage = box.perf(command, "-h", status=None)
    help = box.mprof("help", command).stdout
    letters = re.findall(r"^  (-\w)", help, re.M)
    assert len(letters) == len(set(letters))
    for option in set(re.findall(r"^ +(?:-\w, )?(--[\w-]+)", usage.stdout + usage.stderr, re.M)):
        if not re.search(rf"^ +(-\w, )?{option}(?![\w-])", help, re.M):
            errors = box.mprof(command, option, "--help", status=2).stderr
            assert "Did you mean" not in errors, option


@pytest.mark.parametrize("words", [
    "record --al-cpus", "record --cpus", "record --gid", "record --outptu", "top --cgroups",
    "probe --dell", "buildid-cache --purge-al1", "buildid-cache --remvoe", "report -s date",
])
def test_no_guess_does_harm(box, words):
    assert "Did you mean" not in box.mprof(*words.split(), status=2).stderr


@pytest.mark.parametrize("words, message", [
    ("stat -n -e task-clock true", "-n counts no events"),
    ("stat --per-thread true", "needs running threads"),
    ("stat --table true", "--table needs -r"),
    ("stat --filter x true", "must follow the -e"),
    ("stat -e task-clock --filter x true", "is for tracepoints"),
    ("record -e duration_time true", "cannot be sampled"),
    ("record -k realtime true", "unknown clock"),
    ("record -e cpu-clock:k --all-user true", "not limited to user code"),
    ("top -KU true", "both user and kernel"),
    ("report --tui -g", "--tui cannot be combined"),
    ("report --no-children -G", "-g folded"),
    ("report -g graph,0.5,10", "takes one number"),
    ("inject --no-demangle", "unknown option"),
])
def test_a_meaning_that_cannot_be_met_is_refused(box, words, message):
    assert message in box.mprof(*words.split(), status=2).stderr


@pytest.mark.parametrize("words, lines", [
    ("-F overhead,sample,period,sym", ["80.00% 8 8000000 read", "20.00% 2 2000000 parse"]),
    ("-fns overhead,dso", ["100.00% 100.00% 10 libwork.so"]),
    ("-s sym --max-stack 2 --percent-limit 1 --children", ["80.00% 80.00% read", "20.00% 80.00% parse", "0.00% 20.00% io::load", "0.00% 20.00% main"]),
    ("-s sym --no-demangle --focus _ZN2io", ["100.00% 100.00% read", "0.00% 100.00% _ZN2io4loadEv", "0.00% 100.00% main"]),
    ("-s comm --no-children -g folded,0,caller,count", ["100.00% work", "6 main;parse;read", "2 main;io::load;read", "2 main;parse"]),
    ("-s sym --no-children -g folded,50", ["80.00% read", "60.00% read;parse;main", "20.00% parse"]),
    ("-s sym --percent-limit 15 -g folded", ["80.00% 80.00% read", "60.00% main;parse;read", "20.00% main;io::load;read",
                                             "20.00% 80.00% parse", "60.00% parse;read", "20.00% main;parse"]),
    ("-s sym -S read --no-children -g fractal", ["100.00% read", "75.00% |- parse", "100.00% | main", "25.00% `- io::load", "100.00% main"]),
])
def test_report(recorded, words, lines):
    assert report(recorded, words) == lines


def test_other_spellings(recorded):
    for ours, perfs in [("report -g caller", "report -G"), ("report", "report --tui -f --percentage relative"),
                        ("annotate read --show both", "annotate -l --stdio2 --source -s read"), ("script", "script -f")]:
        assert recorded.mprof(*perfs.split()).stdout == recorded.mprof(*ours.split()).stdout != ""


def test_script_counts_times_from_printed_lines(recorded):
    def times(*words):
        text = recorded.mprof("script", "--ns", "-F", "time", "--focus", "parse", *words).stdout
        return [int(line.strip(": ").replace(".", "")) for line in text.splitlines()]

    real = times("-S", "parse")
    assert times("-S", "parse", "--reltime") == [time - real[0] for time in real]
    real = times()
    assert times("--deltatime") == [0] + [b - a for a, b in zip(real, real[1:])]


def test_script_shows_other_records(recorded):
    lines = recorded.mprof("script", "-G", "--show-task-events", "--show-mmap-events").stdout.splitlines()
    assert "PERF_RECORD_COMM exec: work:4242/4242" in lines[0]
    assert re.search(r"PERF_RECORD_MMAP2 4242/4242: .*libwork.so$", lines[1])
    assert lines[2:] == recorded.mprof("script", "-G").stdout.splitlines()


def test_no_demangle_looks_past_the_recorded_names(recorded):
    recorded.mprof("inject", "-b", "-i", "perf.data", "-o", "named.data")
    assert "_ZN2io4loadEv" in recorded.mprof("report", "-i", "named.data", "--no-demangle").stdout


def test_stat_times(box):
    result = json.loads(box.mprof("stat", "--json", "-o-", "-e", "duration_time,user_time,system_time", "true").stdout)
    assert [each["value"] / 1e9 for each in result["counters"]] == pytest.approx([result[key] for key in ("seconds", "user_seconds", "system_seconds")], abs=1e-6)
    text = box.mprof("stat", "-Bnr3", "--table", "true").stderr
    assert "task-clock" not in text and len(re.findall(r"\([+-]\d\.\d+\)", text)) == 3
    rows = [len(counts(box, "-e", "faults", detail, "true")) for detail in ("-d", "-dd", "-ddd")]
    assert 1 < rows[0] < rows[1] < rows[2]
    for _ in range(2):
        box.mprof("stat", "-x,", "-e", "faults", "-o", "log", "--append", "true")
    assert len((box / "log").read_text().splitlines()) == 2


def test_stat_counts_threads_apart(box):
    busy, idle = box.start("sh", "-c", "while :; do :; done"), box.start("sleep", "60")
    rows = counts(box, "--per-thread", "-e", "task-clock", "-p", f"{busy.pid},{idle.pid}", "-I", "100", "--interval-count", "3")
    times = {name: [float(row[2]) for row in rows if row[1] == name] for name in (f"sh-{busy.pid}", f"sleep-{idle.pid}")}
    assert [len(each) for each in times.values()] == [3, 3]
    assert sum(times[f"sh-{busy.pid}"]) > sum(times[f"sleep-{idle.pid}"][1:])


def test_filter_is_for_the_last_events(box):
    need_root()
    write = "syscalls:sys_enter_write"
    if box.mprof("list", write, status=None).returncode:
        pytest.skip("needs tracepoints")
    dd = ["dd", "if=/dev/zero", "of=/dev/null", "ibs=40", "obs=7", "count=1", "status=none"]
    assert [row[0] for row in counts(box, "-e", write, "-e", write, "--filter", "count == 7", "--filter", "fd == 1", *dd)] == ["6", "5"]
    box.record("-e", write, "--filter", "count == 5", *dd)
    assert box.events()[0]["samples"] == 1
    assert "cannot filter" in box.record("-e", write, "--filter", "nothing == 1", "true", status=1).stderr


def test_record_keeps_to_one_mode(box):
    need_root()
    for option, in_kernel in ("--all-user", False), ("--all-kernel", True):
        box.record("-e", "page-faults", "-c1", "-Tsd", "-k", "mono", "--sample-cpu", option, "true")
        samples = [line.split() for line in box.mprof("script", "-G", "-F", "addr,ip").stdout.splitlines()]
        assert {int(ip, 16) >> 63 for _, ip in samples} == {in_kernel}
        assert all(int(address, 16) for address, _ in samples)


def test_top(box):
    box.compile("chain.c")
    text = box.mprof("top", "-K", "-ns", "comm,dso", "--no-children", "--dsos", "chain", "./chain", "100").stdout
    assert "cpu-clock:u" in text and re.search(r"Self +Samples +Command +Binary\n100.00% +\d+ +chain +chain\n", text)


@pytest.mark.parametrize("line, offers", [
    ("top -ns comm,ds", "comm,dso"), ("record -gF 99 --call", "--call-graph"), ("record -gF99 --call", "--call-graph"),
    ("record -ocs --call", "--call-graph"), ("annotate -s sy", ""), ("report -F overhead,sy", "overhead,sym"),
])
def test_completion(box, line, offers):
    script = f'source <(mprof completion); COMP_WORDS=(mprof {line}); COMP_CWORD={len(line.split())}; _mprof; echo "${{COMPREPLY[*]}}"'
    assert box.run("bash", "-c", script).stdout.strip() == offers
