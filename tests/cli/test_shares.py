"""Shares of time are true: for spawners, short tasks and the kernel, and whoever records."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import known_times
import perfdata
import pytest
from harness import NOBODY, need_root, wait_until
from pretend import pretend
from synthetic import BASE, MILLISECOND, PID, Library
from terminal import Terminal

UNSAMPLED = r";\[unsampled\]$"
LOOP = "i=0; while [ $i -lt 600 ]; do /bin/true; i=$((i + 1)); done"
for_each_user = pytest.mark.parametrize("user", ["root", "ordinary"])


@pytest.fixture(scope="module")
def known(shared_box):
    return shared_box.compile("known_times.c", "-pthread")


@pytest.fixture(scope="module")
def chain(shared_box):
    return shared_box.compile("chain.c")


def become(box, user):
    need_root() if user == "root" else box.become_ordinary_user()


def header(box, *options):
    """The report's comments, as one line."""
    lines = box.mprof("report", *options).stdout.splitlines()
    return " ".join(line.lstrip("# ") for line in lines if line.startswith("#"))


def periods(box, comm):
    lines = box.mprof("script", "-G", "-F", "period", "--comms", comm).stdout
    return list(map(int, lines.split()))


def true_times(printed):
    return {name: int(time) for name, time in map(str.split, printed.splitlines())}


def record_known(box, *command):
    """What the program printed, and the time that the host took meanwhile."""
    before = known_times.stolen()
    printed = box.mprof("record", *command).stdout
    return printed, known_times.stolen() - before


def test_the_default_event_is_the_clock_even_with_a_pmu(box, chain):
    target = box.start(chain, 600_000)
    for what in ([chain, 10], ["-p", target.pid, "true"], ["-t", target.pid, "true"]):
        box.mprof("record", *what, env=pretend(box))
        assert box.events()[0]["name"].startswith("cpu-clock")
    box.mprof("record", "--guest", chain, 10, env=pretend(box))
    assert box.events()[0]["name"].startswith("cycles")


@for_each_user
@pytest.mark.parametrize("order", ["in turn", "together"])
def test_every_part_is_within_three_points_of_the_truth(box, known, user, order):
    become(box, user)
    printed, stolen = record_known(box, known, 400, order)
    errors = known_times.errors(printed, box.mprof("export", "--format", "folded").stdout)
    assert max(map(abs, errors.values())) < 3 + 100 * stolen / sum(true_times(printed).values()), errors


@for_each_user
@pytest.mark.parametrize("event", ["cpu-clock", "cycles"])
def test_a_spawner_deep_in_the_tree_keeps_its_samples(box, known, user, event):
    """On one CPU the kernel always switches straight from the parent to the child."""
    env = pretend(box)
    become(box, user)
    cpu = min(os.sched_getaffinity(0))
    printed = box.record("-e", event, "-F", 999, "sh", "-c", f"taskset -c {cpu} {known} 300; true", env=env).stdout
    # Only root has samples of the time that starting the children takes in the kernel.
    least = 0.7 if user == "root" else 0.5
    assert box.stacks().weight("^spawner;.*;spawner_work") > least * true_times(printed)["spawner"]


def test_the_unsampled_share_of_cycles_is_given(box, chain):
    box.record("-e", "cycles", "-F", 100, "sh", "-c", LOOP, env=pretend(box))
    assert float(re.search(r"([\d.]+)% of the count went unsampled", header(box))[1]) > 50
    assert not box.stacks().weight(UNSAMPLED)
    box.record("-e", "page-faults,cpu-clock", "sh", "-c", LOOP)
    assert "of the count went unsampled" in header(box, "-e", "cpu-clock")


@for_each_user
def test_short_threads_get_real_stacks_with_right_weights(box, known, user):
    become(box, user)
    truth = true_times(box.mprof("record", known, 300).stdout)
    stacks = box.stacks()
    # They spin for 300 ms in all. Their true time also has their starts and exits, whose cost varies.
    assert 0.5 * 300e6 < stacks.weight("^short;.*;short_work") < 1.05 * truth["short"]
    # Periods differ, or each of these threads would be sampled at the same age.
    raised = {period for period in periods(box, "short") if period < 1_000_000}
    assert len(raised) > 4 and 250_000 <= min(raised) and max(raised) <= 500_000


def test_an_attached_thread_s_samples_weigh_less_while_its_rate_is_raised(box, known):
    """Unlike later threads, it changes its rate along the way, and the kernel does not say so."""
    os.mkfifo(box / "go")
    target = box.start("sh", "-c", f"read go <go; exec {known} 300 together")
    box.mprof("record", "-p", target.pid, "sh", "-c", "echo >go; exec sleep 100")
    truth = true_times(target.stdout.read())
    assert min(periods(box, "long")) <= 500_000
    assert box.stacks().weight("^long;.*;main;long_work") / truth["long"] == pytest.approx(0.95, abs=0.15)


@for_each_user
def test_threads_that_only_switch_are_timed_too(box, user):
    """They switch too often for SWITCH records, and most of their time is the kernel's."""
    program = box.compile("ping_pong.c", "-pthread")
    become(box, user)
    printed, stolen = record_known(box, program, 700)
    total = sum(true_times(printed).values())
    errors = known_times.errors(printed, box.mprof("export", "--format", "folded").stdout)
    assert max(map(abs, errors.values())) < 6 + 100 * stolen / total, errors
    assert box.stacks().weight() == pytest.approx(total, abs=0.1 * total + stolen)


def test_an_attached_process_s_switches_count(box):
    """Its threads cannot swap events, and the timer is off for much of each switch."""
    target = box.start(box.compile("ping_pong.c", "-pthread"), 600_000)
    wait_until(lambda: len(os.listdir(f"/proc/{target.pid}/task")) == 3, "its threads")
    used = lambda: sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{target.pid}/task").glob("*/schedstat"))
    before = used()
    # The command's readings fall within the recording, and the test's own fall around it.
    read = f"echo $(cut -d' ' -f1 /proc/{target.pid}/task/*/schedstat)"
    readings = box.mprof("record", "-p", target.pid, "sh", "-c", f"{read}; sleep 2; {read}").stdout
    around = used() - before
    first, last = (sum(map(int, line.split())) for line in readings.splitlines())
    assert 0.9 * (last - first) < box.stacks().weight() < 1.1 * around


def test_mprof_itself_is_not_sampled_after_a_delay(box, chain):
    box.mprof("record", "-D", 50, "-e", "cpu-clock,page-faults/period=1/", "sh", "-c", f"{chain} 300; {chain} 100")
    assert {row["comm"] for event in box.events("-s", "comm") for row in event["rows"]} <= {"sh", "chain"}


def test_the_rate_is_raised_only_while_tasks_are_short(box, chain):
    box.mprof("record", "sh", "-c", f"{LOOP}; sleep 0.5; {chain} 50; true")
    assert min(periods(box, "true")) <= 500_000
    assert set(periods(box, "chain")) == {1_001_001}


@pytest.mark.parametrize("options", [("-F", 1000), ("-c", 1_000_000), ("-e", "cpu-clock/freq=1000/")])
def test_a_chosen_rate_is_kept(box, known, options):
    box.record(*options, known, 60)
    assert set(box.mprof("script", "-G", "-F", "period").stdout.split()) == {"1000000"}


@pytest.fixture(scope="module")
def hidden(shared_box, known):
    """A recording in which one thread's time is all in the kernel, where this user may not look."""
    box = shared_box
    box.become_ordinary_user()
    printed, box.stolen = record_known(box, known, 300)
    box.truth = true_times(printed)
    return box


def test_hidden_kernel_time_is_a_row_with_no_samples(hidden):
    [row] = [row for row in hidden.events("-s", "comm,sym")[0]["rows"] if (row["comm"], row["sym"]) == ("kernel", "[unsampled]")]
    assert row["samples"] == 0
    assert 0.8 * hidden.truth["kernel"] < row["period"] < 1.2 * hidden.truth["kernel"] + hidden.stolen
    assert hidden.stacks()["kernel;[unsampled]"] == row["period"]
    assert re.search(r"% of the time has no sample, .* in the kernel, which takes sudo", header(hidden))
    assert "[unsampled]" in hidden.mprof("export", "--format", "svg").stdout
    assert "unnamed, in [unsampled]" not in header(hidden)
    assert "-C leaves it out" in header(hidden, "-C", 0)


def test_the_browser_shows_it_in_every_view(hidden):
    terminal = Terminal(hidden, (120, 40)).run("report", "--comms", "kernel")
    terminal.sees(r"(9\d|100)\.\d+% .*\[unsampled\]")
    terminal.press("a").sees("has no code")
    for key in "234":
        terminal.press(key).sees("kernel", r"\[unsampled\]")
    terminal.quit()


def test_perf_and_script_count_only_the_samples(hidden):
    samples = hidden.events()[0]["samples"]
    assert len(hidden.mprof("script", "-G").stdout.splitlines()) == samples
    assert len(hidden.perf("script", "-G").stdout.splitlines()) == samples


def test_unsampled_time_survives_pipes_and_compression(hidden):
    piped = hidden.shell("mprof inject -z -i perf.data | mprof export --format folded -i -").stdout
    assert piped == hidden.mprof("export", "--format", "folded").stdout


def test_an_attached_process_s_kernel_time_counts_from_the_attach(box):
    box.become_ordinary_user()
    target = box.start("dd", "if=/dev/urandom", "of=/dev/null", "bs=64k")
    used = lambda: int(Path(f"/proc/{target.pid}/schedstat").read_text().split()[0])
    wait_until(lambda: used() > 500e6, "it to run for a while")
    before = used()
    box.mprof("record", "-p", target.pid, "--duration", 0.3)
    assert 20e6 < box.stacks()["dd;[unsampled]"] < used() - before + 150e6


def test_top_shows_it_too(box):
    box.become_ordinary_user()
    top = box.mprof("top", "-d", 0.1, "--duration", 1, "dd", "if=/dev/urandom", "of=/dev/null", "bs=64k")
    assert len(re.findall(r"^ *(9\d|100)\.\d+% .* dd .* \[unsampled\]$", top.stdout, re.M)) > 1


def test_time_that_the_user_left_out_is_not_unsampled(box):
    box.record("-e", "cpu-clock:u", "dd", "if=/dev/urandom", "of=/dev/null", "bs=64k", "count=300")
    assert "unsampled" not in box.mprof("report").stdout


def timed_recording(box, name, sampled, unsampled):
    """One thread that lives from second 1 to second 2. Amounts are in milliseconds."""
    library = Library(box, ["work"])
    made = perfdata.Recording(flags=perfdata.EXCLUDE_KERNEL, period=MILLISECOND)
    made.comm(PID, "prog", exec=True)
    made.mmap(PID, BASE, 1 << 24, library.path, build_id=library.id)
    made.read(PID, 0, time=10**9)
    for _ in range(sampled):
        made.sample(PID, library.addresses["work"], period=MILLISECOND)
    made.read(PID, (sampled + unsampled) * MILLISECOND, time=2 * 10**9)
    made.save(box, name)


@pytest.mark.parametrize("unsampled, shown", [(19, 0), (21, 21)])
def test_it_is_left_out_below_two_percent(box, unsampled, shown):
    timed_recording(box, "perf.data", 1000 - unsampled, unsampled)
    assert box.stacks().weight(UNSAMPLED) == shown * MILLISECOND
    assert ("[unsampled]" in header(box)) == bool(shown)


def test_it_is_spread_over_its_thread_s_life(box):
    timed_recording(box, "perf.data", 100, 400)
    assert box.stacks("--time", "1.25,1.5") == {"prog;[unsampled]": pytest.approx(100 * MILLISECOND, rel=0.02)}
    assert not box.stacks("--time", "2.1,3")


@pytest.mark.parametrize("old, new, significant", [(400, 430, False), (400, 600, True), (19, 22, False)])
def test_diff_treats_it_as_the_samples_that_it_stands_for(box, old, new, significant):
    timed_recording(box, "old.data", 1000, old)
    timed_recording(box, "new.data", 1000, new)
    rows = json.loads(box.mprof("diff", "--json", "--percent-limit", 0, "old.data", "new.data").stdout)["rows"]
    [row] = [row for row in rows if row["sym"] == "[unsampled]"]
    assert (row["old_period"], row["new_period"]) == (old * MILLISECOND, new * MILLISECOND)
    assert row["significant"] == significant


def test_diff_leaves_it_out_if_one_recording_cannot_know_it(box):
    timed_recording(box, "new.data", 1000, 400)
    Library(box, ["work"]).record("old.data", {"work": 1000})
    assert "[unsampled]" not in box.mprof("diff", "--fail-over", 1, "old.data", "new.data").stdout
    assert not box.stacks("-i", "new.data", "--ignore", r"^\[unsampled\]$").weight(UNSAMPLED)


def test_the_header_weighs_samples_as_the_table_does(box):
    library = Library(box, ["work"])
    made = perfdata.Recording()
    made.mmap(PID, BASE, 1 << 24, library.path, build_id=library.id)
    for _ in range(700):
        made.sample(PID, library.addresses["work"])
    made.sample(PID, library.addresses["work"], perfdata.CONTEXT_USER, period=200)
    made.sample(PID, 0x1000, period=100)
    made.save(box)
    assert "20.0% of stacks are truncated" in header(box) and "10.0% of samples are unnamed" in header(box)


def test_wall_clock_needs_a_clock(box):
    made = perfdata.Recording("cycles", "offcpu-time")
    made.sample(PID, 0x1000)
    made.sample(PID, 0x1000, event=1)
    made.save(box)
    said = box.mprof("report", "-e", "wall-clock", status=1).stderr
    assert "has no clock" in said and "-e cpu-clock" in said


def test_a_skidded_kernel_address_is_no_cause_for_a_warning(box):
    made = perfdata.Recording("cycles:u", flags=perfdata.EXCLUDE_KERNEL)
    made.mmap(-1, 0, 0, "[kernel.kallsyms]_text", build_id="ab" * 20, misc=perfdata.KERNEL)
    made.sample(PID, 0xFFFFFFFF81000000, misc=perfdata.KERNEL)
    made.save(box)
    report = box.mprof("report")
    assert not report.stderr and "--kallsyms" not in report.stdout


def test_a_group_that_samples_as_one_follows_later_threads_or_says_that_it_cannot(box, known):
    truth = true_times(box.record("-e", "{cpu-clock,page-faults}:S", known, 100).stdout)
    if tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) >= (6, 12):
        assert box.stacks().weight("^spawner;.*;spawner_work") > 0.5 * truth["spawner"]
        assert "started later" not in header(box)
    said = box.record("-e", "{cpu-clock,page-faults}:S", known, 100, env=pretend(box, linux="6.1")).stderr
    assert "started later were not sampled" in said and "started later were not sampled" in header(box)
    assert box.stacks()["spawner;[unsampled]"] > 0.7 * truth["spawner"]


def test_a_set_id_child_is_pointed_out(box):
    need_root()
    if os.statvfs(box.dir).f_flag & os.ST_NOSUID:
        pytest.skip("needs a file system that honours set-id bits")
    program = box.compile("chain.c", output="setid")
    os.chown(program, NOBODY, NOBODY)
    program.chmod(0o4755)
    said = box.record("sh", "-c", "./setid 200; true").stderr
    for text in (said, header(box)):
        assert "Not sampled: setid." in text and "sudo mprof record -a" in text
    assert box.stacks()["setid;[unsampled]"] > 150e6


def test_a_daemon_is_pointed_out(box, chain):
    script = f"{chain} 600000 >&- 2>&- & echo $!; until grep -q chain /proc/$!/maps; do :; done"
    recorder = box.start(box.binary, "record", "sh", "-c", script)
    pid, said = recorder.communicate()
    for text in (said, header(box)):
        assert "Still running when the recording ended: chain." in text and f"record -p {pid.strip()}" in text
    box.record("-p", pid.strip(), "--duration", 0.3)
    assert box.hottest() == "hot"
    box.perf_record("--no-inherit", "bash", "-c", f"{chain} 10; true")
    assert "Still running" not in header(box)
    assert "Still running" not in box.record("sh", "-c", f"{chain} 10 & wait").stderr


@pytest.mark.parametrize("linux", [None, "5.10"])
def test_names_are_right_again_after_mappings_are_lost(box, linux):
    for name in ("first", "other"):
        box.compile("plugin.c", "-shared", "-fPIC", f"-DNAME={name}", output=f"{name}.so")
    # The file holds the command line too, so only a mapping may have the whole path.
    libraries = ["./first.so", "./other.so"]
    # On one CPU, since an old kernel tells of a loss only with the next record in the same ring.
    on_one_cpu = ["taskset", "-c", min(os.sched_getaffinity(0))]
    recorder = box.start(box.binary, "record", "-m", "256K", *on_one_cpu, box.compile("reloader.c"), *libraries,
                         stdin=subprocess.PIPE, env=pretend(box, linux=linux))
    recorder.stdout.readline()
    wait_until((box / "perf.data").exists, "the recording")
    recorder.send_signal(signal.SIGSTOP)
    wait_until(lambda: "State:\tT" in Path(f"/proc/{recorder.pid}/status").read_text(), "it to stop")
    print(file=recorder.stdin, flush=True)
    recorder.stdout.readline()
    recorder.send_signal(signal.SIGCONT)
    wait_until(lambda: bytes(box / "other.so") in (box / "perf.data").read_bytes(), "the mappings to be read again")
    assert "mappings were lost" in recorder.communicate("\n")[1]
    stacks = box.stacks()
    assert stacks.weight(";main;run_second;entry;other") > 300e6 and not stacks.weight(";first(;|$)")
    assert "mappings were lost" in header(box)
    # Thousands of mappings were lost, but only as many samples as there was time for.
    assert ("Up to" in header(box)) == bool(linux)
    assert linux or box.events()[0]["lost"] * MILLISECOND < 1.2 * stacks.weight(UNSAMPLED) + 10e6


def test_a_program_whose_mappings_were_lost_is_not_taken_for_set_id(box):
    made = perfdata.Recording(period=MILLISECOND)
    made.read(PID, 0)
    made.mmap(-1, 0, 1, "[lost mappings]", offset=2 * 10**9)
    for pid, name, execs in ((1, "unseen", True), (2, "other", False)):
        made.fork(pid, PID)
        made.comm(pid, name, exec=execs)
        made.fork(pid, PID, kind=perfdata.EXIT)
    made.read(-1, 2 * MILLISECOND)
    made.save(box)
    assert box.stacks() == {"unseen;[unsampled]": MILLISECOND, "other;[unsampled]": MILLISECOND}
    assert "set-id" not in header(box)


def test_frame_pointers_lead_no_stack_contents_into_the_file(box):
    if os.uname().machine != "x86_64":
        pytest.skip("the program is for x86-64")
    box.record("--call-graph", "fp", box.compile("false_frame.c"))
    assert b"hunter2!" not in (box / "perf.data").read_bytes()
    assert box.stacks().share(r";\[truncated\];main$") > 0.5
