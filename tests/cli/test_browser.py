"""The browser, driven in tmux, on a recording whose every number is known."""

import random
import re

import pytest
from harness import build_id, need_prompt_signals, wait_until
from perfdata import Recording
from terminal import Terminal

BASE = 0x400000
LONG = "outer::middle::inner::Container<std::pair<long, std::vector<unsigned long long> > >::find_the_entry"
NAMES = {name: name for name in ("main", "parse", "walk", "hash", "lex", "serve", "send", "表示する")}
NAMES[LONG] = "_ZN5outer6middle5inner9ContainerISt4pairIlSt6vectorIyEEE14find_the_entryEv"
# Thread, samples, and the stack from its root: 200 samples of a millisecond, in this order.
STORY = [
    (100, 60, "main parse lex"),
    (100, 20, "main parse hash"),
    (100, 50, "main walk walk walk hash"),
    (100, 10, "main walk walk"),
    (101, 30, "serve send"),
    (101, 16, f"serve|{LONG}"),
    (101, 10, "serve 表示する"),
    (101, 4, "serve kernel"),
]


def write_story(box, name, story):
    symbols = box.run("nm", "app").stdout
    address = {name: int(re.search(rf"(\w+) T {symbol}$", symbols, re.M)[1], 16) + 1 for name, symbol in NAMES.items()}
    recording = Recording("cpu-clock", "page-faults")
    recording.comm(100, "app")
    recording.mmap(100, BASE, 1 << 20, box / "app", build_id=build_id(box / "app"))
    recording.fork(100, 100, tid=101)
    for tid, count, stack in story:
        chain = [address.get(name, 1 << 63) for name in reversed(stack.split("|" if "|" in stack else " "))]
        for _ in range(count):
            recording.time += 10**6 - 1000
            recording.sample(100, *chain, tid=tid, period=10**6)
    recording.sample(100, address["send"], address["serve"], tid=101, event=1, period=7)
    recording.save(box, name)


@pytest.fixture(scope="module")
def app(shared_box):
    code = (f'void f{i}(void) __asm__("{symbol}"); void f{i}(void) {{}}\n' for i, symbol in enumerate(NAMES.values()))
    (shared_box / "app.c").write_text("".join(code))
    shared_box.compile(shared_box / "app.c", "-O0", "-g0", "-no-pie")
    write_story(shared_box, "perf.data", STORY)
    return shared_box


@pytest.fixture
def browser(app):
    terminal = Terminal(app).run("report")
    terminal.sees("200 samples", "q quit|Press")  # the last line, so that all are drawn
    yield terminal
    terminal.quit()


def test_functions_are_the_rows_of_the_table(app, browser):
    rows = re.findall(r"^ *(\S+)% +(\S+)% [━╸ ]+(\S+)", browser.screen(), re.M)
    table = re.findall(r"^ *(\S+)% +(\S+)%", app.mprof("report", "-e", "cpu-clock").stdout, re.M)
    assert [row[:2] for row in rows] == table
    assert rows[0] == ("35.00", "35.00", "hash")
    browser.sees("cpu-clock .*200.0 ms", r"::find_the_entry +app", "表示する", without="Command")


def test_moving_and_sorting(browser):
    for keys, name in (("Down", "lex"), ("j", "send"), ("k", "lex"), ("End", "serve"), ("Home", "hash"),
                       ("NPage", "serve"), ("PPage", "hash"), ("G", "serve"), ("s", "main"), ("s", "hash")):
        browser.press(keys).is_on(name)


def test_callers_and_callees_can_be_walked(browser):
    browser.press("Enter").sees(r"Callers \(2\).*\n +71.43% +25.00% .*walk.*\n +28.57% +10.00% .*parse", r"Callees \(0\)")
    # A sample counts once for a call, however deep the recursion.
    browser.press("Enter").sees(r"5.00% +30.00% +walk", r"Callers \(2\).*\n +100.00% +30.00%.*\n +100.00% +30.00%",
                                r"Callees \(2\).*\n +100.00% +30.00% .*walk.*\n +83.33% +25.00% .*hash")
    browser.press("Tab", "Down").is_on("hash")
    browser.press("Escape").sees(r"Callees \(0\)")
    browser.press("Escape").sees("▾Self", without="Callers")


def test_search_as_you_type(browser):
    browser.type("/SE").is_on("send")
    browser.type("nx").sees("/SEnx_ +no match")
    browser.press("BSpace", "BSpace").sees("/SE_", without="no match")
    browser.press("Enter", "n").is_on("parse")
    browser.press("N").is_on("send")
    browser.type("/表示").is_on("表示する")
    browser.press("Escape").sees("q quit")


def test_tree(browser):
    browser.press("2").sees(r"70.00% .*▾ main.*\n +40.00% .*▾ parse.*\n +30.00% +30.00% .* lex",
                            r"30.00% +5.00% .*▸ walk \(recursive\)", "▸ serve")
    browser.press("End", "Right").sees("▾ serve.*\n.*send")
    browser.press("l").is_on("send")
    browser.press("Left", "h").sees("▸ serve", without="send")
    browser.press("Up", "Enter").sees(r"▾ walk \(recursive\)\n +25.00% +25.00% .*hash")
    browser.type("/entry\r").is_on("find_the_entry")
    browser.press("s").sees("Bottom up", r"35.00% .*▾ hash\n +25.00% .*walk \(recursive\)\n +25.00% .*main\n +10.00% .*parse")
    browser.press("c").sees(r"Callers \(2\)")


def test_flame_graph(browser):
    browser.press("3").sees("^▶all", r"^▏main {51}▏serve")
    browser.press("Down", "Down", "Right").sees(r"30.00% \(0.00% self\) +serve")
    browser.press("Enter").sees("^▶serve", "find_the_entry", without="main")
    browser.press("Escape").sees("^▏main")
    browser.type("/WALK").sees("matches: 30.00%", "▶walk")
    browser.press("Enter", "End").sees(r"25.00% \(25.00% self\) +hash")
    browser.press("Home", "s").sees("^▶all", "order of name", "^▏hash +▏lex")


def test_timeline_filters_the_other_views(browser):
    browser.press("4").sees(r"app 100 +70.0% [▁-█]{36,39} *$", r"app 101 +30.0% {30,}[▁-█]{15,17}")
    browser.press("j", "j", "Enter", "1").sees(r"60 samples \(30.0%\) +\[app 101\]", r"50.00% +50.00% .*send", without="lex")
    browser.press("Escape").sees("200 samples")
    browser.press("4", "Home", "Space", "Tab", "Left", "Right", "Enter").sees(r"\[0.000-0.056 s\]")
    browser.press("1").sees(r"100.00% +100.00% .*lex", without="hash")
    browser.press("Escape").sees("200 samples")


def test_filters_and_events(browser):
    browser.press("f").sees(r"70 samples .*\[focus hash\]", without="lex")
    browser.press("f").sees("200 samples")
    browser.press("d").sees(r"196 samples .*\[in app\]", without="unknown")
    browser.press("d", "j", "j", "t").sees(r"60 samples .*\[app 101\]")
    browser.press("t", "e").sees(r"page-faults \(2/2\) +1 sample +7 events", "100.00% .*send")
    browser.press("f", "e", "2").sees(r"cpu-clock .*30 samples")
    browser.press("i").sees("No sample is in an inlined function")


def test_help_names_every_key(browser):
    browser.resize(100, 40).press("?").sees("2.0% of samples are unnamed", "Quit")
    keys = {*"1234/nNscadtfeip?q", "hjkl", "Enter", "Esc", "Tab", "Space", "Home", "PgUp", "mouse"}
    wait_until(lambda: keys <= {word for line in browser.screen().splitlines() for word in line[:16].split()}, "every key")
    browser.press("C-l", "?").sees("▾Self")


@pytest.mark.parametrize("term", ["tmux-256color", "xterm-256color"])
def test_mouse(app, term):
    browser = Terminal(app).run("report", env=f"TERM={term}")
    browser.sees("200 samples")
    browser.mouse(30, 5).is_on("send")
    browser.mouse(30, 5).sees(r"Callers \(1\)")
    browser.mouse(3, 0).mouse(30, 5, button=65).is_on("表示する")
    browser.mouse(25, 0).mouse(70, 4).sees("▶serve")
    browser.mouse(40, 0).sees("All threads")
    browser.mouse(70, 4, until_x=78).sees(r"\[0.16\d-0.199 s\]", without="app 100")
    browser.quit()


def test_clicks_and_keys_that_arrive_together_keep_their_order(app):
    browser = Terminal(app).run("report", env="TERM=xterm-256color")
    browser.sees("200 samples")
    click = "\x1b[<0;{0};{1}M\x1b[<0;{0};{1}m".format
    browser.type(click(26, 1) + click(4, 1) + click(31, 6) + "k").is_on("lex")
    browser.quit()


def test_any_keys_at_any_size(app):
    browser = Terminal(app).run("report", env="2>errors")
    browser.sees("200 samples")
    keys = [*"1234hjklsafdteicnNgG?", "Enter", "Tab", "BTab", "Space", "BSpace", "NPage", "PPage"]
    chance = random.Random(1)
    for size in ((1, 1), (2, 50), (250, 70), (10, 3), (200, 1), (25, 6), (49, 9), (80, 24)):
        browser.resize(*size).press(*chance.choices(keys, k=150))
        browser.press("/", chance.choice("aex"), "Enter", *chance.choices(keys, k=50))
    browser.press("1", "?")
    wait_until(lambda: (app / "errors").read_text() or "Move by a page" in browser.screen(), "the help")
    assert not (app / "errors").read_text()
    browser.quit()


@pytest.mark.parametrize("env", ["NO_COLOR=1", "TERM=screen", "TERM=vt100", "LC_ALL=C"])
def test_poorer_terminals(app, env):
    terminal = Terminal(app).run("report", env=env)
    terminal.sees(r"\?{8} +app" if env == "LC_ALL=C" else "表示する", "q quit|Press")
    for tab, text in zip("2341", ("Top down", "inlined", "All threads", "Self")):
        terminal.press(tab).sees(text)
        screen = terminal.screen("-e")
        assert screen.isascii() == (env == "LC_ALL=C")
        assert ("8;5;" in screen) == (env == "LC_ALL=C")
        assert bool(re.search(r"\x1b\[[34][0-8]", screen)) == (env in ("LC_ALL=C", "TERM=screen"))
    terminal.quit()


def test_the_table_is_printed_where_a_browser_will_not_do(app):
    terminal = Terminal(app, (100, 60))
    cases = [((), "TERM=dumb"), ((), "TERM=no-such"), (("--stdio",), ""), (("-g",), ""), (("-t", ","), ""), ((), "</dev/null"),
             (("-i", "-"), "<perf.data")]
    for options, env in cases:
        terminal.run("report", *options, env=env).sees("^# 200 samples", "status=0")
        terminal.type("clear\r").sees(without="status=0")


def test_the_terminal_is_restored(app):
    need_prompt_signals()
    terminal = Terminal(app)
    terminal.type("before=$(stty -g)\r").run("report").sees("200 samples")
    terminal.press("C-z").sees("Stopped")
    assert terminal.is_restored()
    terminal.type("fg\r").sees("▾Self")
    terminal.press("2").sees("Top down")
    # Until the prompt, the terminal may be in a mode in which Return ends no line.
    terminal.press("C-c").sees(r"^\$\s*\Z")
    assert terminal.is_restored()
    terminal.type('echo "ended=$?" $([ $before = $(stty -g) ] && echo as before)\r').sees("ended=130 as before")
    terminal.run("report", "-i", "missing").sees("cannot open missing", "status=1")


def test_a_recording_without_samples(app):
    write_story(app, "none.data", [])
    terminal = Terminal(app).run("report", "-i", "none.data", "-e", "cpu-clock")
    for tab in "1234":
        terminal.sees("0 samples", "No samples")
        terminal.press(tab, *"jlsafdtc", "Enter", "Space", "Enter", "/", "x", "Enter", "n")
    terminal.quit()


def test_diff_colours_what_changed(app):
    write_story(app, "new.data", [(100, 300, "main parse lex"), *STORY[1:2], *STORY[3:]])
    terminal = Terminal(app).run("diff", "perf.data", "new.data")
    terminal.sees("Changes", "200.0 ms → 390.0 ms", r"\+120.00%\* +60.0 ms +300.0 ms .*lex.*\n +-25.00%\* .*hash")
    terminal.sees_styled(r"38;5;33m.* -25.00%")
    terminal.press("f").sees(r"300 samples .*\[focus lex\]", without="hash")
    terminal.press("f", "2").sees(r"\+120.00%\* .*parse")
    terminal.press("3").sees("slower", "faster")
    terminal.sees_styled("48;5;203m[^\x1b]*▏lex", "48;5;69m▏")
    terminal.press("4", "j", "Enter").sees(r"\[app\]")
    terminal.quit()


@pytest.mark.parametrize("env", ["LC_ALL=C", "LC_ALL=C.UTF-8"])
def test_bytes_that_are_no_character_are_ignored(app, env):
    terminal = Terminal(app).run("report", env=env)
    terminal.sees("Self")
    terminal.tmux("send-keys", "-H", "c3", "a9", "e9")
    terminal.press("2").sees("Top down")
    terminal.quit()
