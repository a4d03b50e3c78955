"""Views over time: the flame chart, the strips and --time, on a recording whose every moment is known."""

import random
import re

import pytest
from perfdata import Recording
from synthetic import BASE, MILLISECOND, PID, Library
from terminal import Terminal

START = 100 * 10**9
BUSY, STALLED = PID, PID + 1
CPU, BLOCKED, RUNNABLE = range(3)


def begin(library, *events):
    recording = Recording(*events)
    recording.comm(PID, "server", exec=True)
    recording.mmap(PID, BASE, 1 << 24, library.path, build_id=library.id)
    recording.fork(PID, PID, tid=STALLED)

    def add(tid, millisecond, stack, length=1, event=CPU):
        chain = [library.addresses[name] for name in reversed(stack.split())]
        recording.sample(PID, *chain, tid=tid, time=START + millisecond * MILLISECOND, period=length * MILLISECOND, event=event)

    return recording, add


@pytest.fixture(scope="module")
def server(shared_box):
    """For ten seconds two threads serve brief requests. One spends 6.000-6.050 s in rehash, and 2.000-2.020 s in flush."""
    library = Library(shared_box, "main serve parse reply rehash copy flush lock".split())
    recording, add = begin(library, "cpu-clock")
    choose = random.Random(1).choice
    for at in range(10001):
        add(BUSY, at, "main serve " + choose(["parse", "reply", "copy"]))
        if 6000 < at <= 6050:
            add(STALLED, at, "main serve rehash " + choose(["copy", "parse", ""]))
        elif 2000 < at <= 2020:
            add(STALLED, at, "main serve flush")
        elif not 8000 < at <= 9000:
            add(STALLED, at, "main serve " + choose(["parse", "reply", "copy"]))
    recording.save(shared_box)

    recording, add = begin(library, "cpu-clock", "offcpu-time", "runqueue-time")
    for at in range(101):
        add(BUSY, at, "main parse")
    add(BUSY, 200, "main lock", 100, BLOCKED)
    add(BUSY, 300, "main reply", 100, RUNNABLE)
    recording.save(shared_box, "waits.data")
    return shared_box


@pytest.fixture
def browser(server):
    terminal = Terminal(server).run("report", env="NO_COLOR=1")
    terminal.sees("19,002 samples", "q quit|Press")
    yield terminal
    terminal.quit()


def test_two_keys_find_a_stall_in_the_less_busy_thread(browser):
    browser.press("5").sees(rf"server {STALLED} ", without=r"^.rehash")
    box = browser.press("Tab").sees("▶rehash_+", rf"server {STALLED} +6.000-6.050 s +50.0 ms +rehash .* 50 samples", "stall 1/")
    assert 56 <= len(box[0]) <= 62
    browser.press("Tab").sees("▶flush", r"2.000-2.020 s +20.0 ms")
    browser.press("BTab", "Space", "1").sees(rf"50 samples .*\[server {STALLED}\] +\[6.000-6.050 s\]", without="reply")


def test_zoom_pan_and_threads(browser):
    browser.press("5", "Tab").sees("^▏5.992 s", "▶rehash_{50,}")
    browser.press("-").sees("^▏5.958 s", "▶rehash_{21,25}[^_]")
    browser.press(">").sees("^▏5.992 s")
    browser.press("<", "<").sees("^▏5.925 s")
    browser.press("+").sees(r"^▏5.975 s", "▶rehash")
    browser.press("Up").sees("▶serve")
    browser.press("]").sees(rf"server {BUSY} +-0.001-10.000 s .*serve", without="rehash")
    # The thread slept for a second, and no call is drawn across that.
    browser.press("[", "Escape").sees(r"^▏0.0 s", r"^.main_{55,} {7,8}.main")
    browser.type("/flush\r").press("n").sees("▶flush_{50,}")
    browser.press("Escape").mouse(40, 5).sees("▶serve")


def test_the_window_stays_when_a_filter_changes_the_thread(browser):
    browser.press("5", "Tab", "Tab", "]").sees("^▏1.99", rf"server {BUSY} ")
    browser.type("1/rehash\rf5").sees(rf"server {STALLED} ")
    browser.press("+").sees("^▏2.01")


def test_the_chart_opens_on_the_timelines_thread_and_survives_any_size(browser):
    browser.press("4", "j", "5").sees(rf"server {BUSY} ")
    for size in (10, 3), (1, 1), (30, 8):
        browser.resize(*size).press("Tab", "+", "End", "Left", "4", "j", "T", "5")
    browser.resize(80, 24).sees("5 Chart", "next stall")


def test_strips_use_their_height(browser):
    browser.press("4").sees(rf"^ +█{{53}}\n server {BUSY} .* █{{53}}$")
    browser.resize(80, 10).sees(rf"^ server {BUSY} .* ▇{{53}}\n server {STALLED}")


def test_the_three_states_are_told_apart(server):
    terminal = Terminal(server).run("report", "-i", "waits.data", env="NO_COLOR=1")
    terminal.sees("wall-clock")
    terminal.press("4").sees(r"server \d+ .* █{17,18}░{17,19}▒{17,18}$")
    terminal.press("5").sees(r"^[▆▇]{26,27}.?░{25,27}▒{26,27}$")
    terminal.press("Home").sees(r"^=parse_+\.lock_+~reply_+$")
    terminal.quit()


@pytest.mark.parametrize("range, samples", [
    ("+6.001,+6.05", 100), ("106.001,106.05", 100), (",+0.009", 20), ("+9.991,", 20), ("+9.991", 20), ("-5,+0", 2),
    ("+0,+0 +1,+1.001", 6),
])
def test_times_count_from_the_first_sample(server, range, samples):
    assert server.events(f"--time={range}")[0]["samples"] == samples


def test_every_command_takes_the_times_on_screen(server):
    stall = "--time", "+6.001,+6.05", "--tid", STALLED
    assert server.stacks(*stall).share(";rehash") == 1
    assert len(server.mprof("script", "-G", *stall).stdout.splitlines()) == 50
    assert re.search(r"^# 50 samples", server.mprof("report", *stall).stdout, re.M)
    assert "reply" not in server.mprof("diff", "perf.data", "perf.data", *stall).stdout
    piped = server.shell("mprof inject -i perf.data -o - | mprof script -i - -G --time +6.001,+6.05")
    assert len(piped.stdout.splitlines()) == 100
    assert "rehash" not in server.mprof("annotate", "--stdio", "--time", "+0,+1", "rehash", status=None).stdout
    assert "rehash" in server.mprof("annotate", "--stdio", *stall, "rehash").stdout


def test_a_filter_does_not_move_the_screens_zero(server):
    terminal = Terminal(server).run("report", "--time", "+6,+7")
    terminal.sees("2,002 samples")
    terminal.press("4").sees("Thread +▏6.00 s")
    terminal.quit()


@pytest.mark.parametrize("command", ["report", "script"])
def test_an_empty_range_says_what_the_recording_spans(server, command):
    advice = server.mprof(command, "--time", "1.5,2").stderr
    assert "spans 100.000000 to 110.000000 s" in advice and re.search(r"--time \+0,\+10.00[01]", advice)
    assert "spans" not in server.mprof(command, "--time", "+1,+1.01", "--tid", "1").stderr


@pytest.mark.parametrize("range", ["+2,+1", "+1,2", "1,+2", "+", "+1,+2x", "+10%", "+99999999999"])
def test_bad_ranges(server, range):
    assert "cannot read the time range" in server.mprof("report", "--time", range, status=2).stderr
