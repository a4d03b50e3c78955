"""Reading waits: `report --waits`, its view, and wall-clock time by state, on a story whose every number is known."""

import json
import re
import struct
import xml.etree.ElementTree as ElementTree

import pytest
from harness import need_root
from perfdata import CONTEXT_KERNEL, CONTEXT_USER, EXIT, FIELDS, KERNEL, SAMPLE, USER, Recording, record, words
from synthetic import BASE, MILLISECOND, PID, Library
from terminal import Terminal

CPU, BLOCKED, RUNNABLE, WAKER = range(4)
ADDRESS, START, TEXT = 8, 10**10, 0xFFFFFFFF81000000
IS_ESTIMATE = IS_INTERRUPT = 1 << 32
OPEN_AT_START, OPEN_AT_END = 1 << 35, 1 << 36
OWN = "main serve read_config reload nap spare compute tick".split()
LIBRARY = "lock futex unlock sleep park".split()
KERNELS = "schedule sys_futex sys_sleep wake_up hrtimer_wakeup disk_irq".split()
THREADS = {"app": PID, "first": PID + 1, "second": PID + 2, "reloader": PID + 3, "spare": PID + 4}
LOCKING = "serve read_config lock futex sys_futex schedule"


class Story(Recording):
    """An --off-cpu recording. Times are in milliseconds, and a stack is its names from the root."""

    def __init__(self, box):
        super().__init__("cpu-clock", "offcpu-time", "runqueue-time", "waker", fields=FIELDS | ADDRESS)
        self.addresses = {name: TEXT + 16 * n + 8 for n, name in enumerate(KERNELS, 1)}
        lines = (f"{address - 8:x} T {name}\n" for name, address in self.addresses.items())
        (box / "kallsyms").write_text(f"{TEXT:x} T _text\n{''.join(lines)}{TEXT + 0x1000:x} T _etext\n")
        self.mmap(-1, TEXT, 0x1000, "[kernel.kallsyms]_text", TEXT, misc=KERNEL)
        self.comm(PID, "app", exec=True)
        for offset, names, path in ((0, OWN, "app"), (1 << 24, LIBRARY, "libsync.so")):
            library = Library(box, names, path)
            self.mmap(PID, BASE + offset, 1 << 24, library.path, build_id=library.id)
            self.addresses |= {name: address + offset for name, address in library.addresses.items()}
        for name, tid in list(THREADS.items())[1:]:
            self.fork(PID, PID, tid=tid)
            self.comm(PID, name, tid=tid)

    def _attr(self, name):
        return super()._attr(name if name == "cpu-clock" else "offcpu-time")

    def _sample(self, event, thread, stack, end, period, facts=0):
        frames = [self.addresses[name] for name in reversed(stack.split())]
        kernel, user = [at for at in frames if at >= TEXT], [at for at in frames if at < TEXT]
        chain = [CONTEXT_KERNEL, *kernel] * bool(kernel) + [CONTEXT_USER, *user] * bool(user)
        head = struct.pack("<QQii", event + 1, frames[0], PID if thread else 0, THREADS.get(thread, 0))
        body = words(START + round(end * MILLISECOND), facts, 0, round(period), len(chain), *chain)
        self.records.append(record(SAMPLE, head + body, KERNEL if kernel else USER))

    def runs(self, thread, stack, start, end):
        for now in range(start, end):
            self._sample(CPU, thread, stack, now + 1, MILLISECOND)

    def waits(self, thread, stack, start, end, waker=None, event=BLOCKED, facts=1):
        """A waker is (thread, stack), with no thread for an interrupt."""
        if waker:
            self._sample(WAKER, *waker, end, 1, THREADS[thread] | (0 if waker[0] else IS_INTERRUPT))
        self._sample(event, thread, stack, end, (end - start) * MILLISECOND, facts)

    def exits(self, thread, at):
        body = struct.pack("<iiiiQ", PID, PID, THREADS[thread], PID, 0)
        self.add(EXIT, body, pid=PID, time=START + round(at * MILLISECOND))


@pytest.fixture(scope="module")
def told(shared_box):
    """`reload` holds a lock for 50 ms and unlocks by a tail call. `first` passes the lock on to `second`."""
    story = Story(shared_box)
    story.runs("app", "main compute", 0, 20)
    story.waits("app", "main compute", 20, 50, event=RUNNABLE)
    story.waits("app", "main tick sleep sys_sleep schedule", 50, 60, facts=100 | IS_ESTIMATE)
    story.waits("app", "main tick sleep sys_sleep schedule", 60, 62, (None, "disk_irq wake_up"))
    story.waits("reloader", "serve reload sleep sys_sleep schedule", 100, 150, (None, "hrtimer_wakeup wake_up"))
    story.waits("first", LOCKING, 101, 150.05, ("reloader", "serve unlock sys_futex wake_up"))
    story.waits("second", LOCKING, 109.15, 150.1, ("first", "serve read_config unlock sys_futex wake_up"))
    story.runs("first", "serve compute", 160, 170)
    story.waits("second", LOCKING, 160, 170.5, ("first", "serve read_config unlock sys_futex wake_up"))
    story.waits("spare", "spare park sys_futex schedule", 0, 200, facts=1 | OPEN_AT_END)
    story.save(shared_box)
    return shared_box


def report(box, *options, **more):
    return box.mprof("report", "--kallsyms", "kallsyms", *options, **more)


def waits(box, *options):
    return json.loads(report(box, "--waits", "--json", *options).stdout)["waits"]


def places(box, *options):
    return [" ".join(wait["stack"]) for wait in waits(box, *options)]


def browse(box, *options, size=(80, 24)):
    terminal = Terminal(box, size).run("report", "--kallsyms", "kallsyms", *options, env="NO_COLOR=1")
    terminal.sees("wall-clock")
    return terminal


def test_json_has_each_place_with_its_wakers(told):
    assert waits(told) == [
        {"stack": ["serve", "read_config", "lock", "futex"], "count": 3, "total_ns": 100_500_000, "max_ns": 49_050_000,
         "wakers": [{"comm": "reloader", "stack": ["serve", "unlock"], "total_ns": 90_000_000},
                    {"comm": "first", "stack": ["serve", "read_config", "unlock"], "total_ns": 10_500_000}]},
        {"stack": ["serve", "reload", "sleep"], "count": 1, "total_ns": 50_000_000, "max_ns": 50_000_000,
         "wakers": [{"comm": "[timer]", "stack": [], "total_ns": 50_000_000}]},
        {"stack": ["main", "tick", "sleep"], "count": 101, "total_ns": 12_000_000, "max_ns": 2_000_000,
         "wakers": [{"comm": "[interrupt]", "stack": [], "total_ns": 2_000_000}]},
    ]


def test_text_names_the_holder_of_a_lock(told):
    text = report(told, "--waits").stdout
    assert re.search(r"101 ms +3 +33.5 ms +49.0 ms +first \+1 +serve > read_config > lock\n"
                     r" +90% woken by reloader in serve > unlock, after serve > reload > sleep\n", text)
    assert re.search(r"12.0 ms +~101 +0.119 ms +2.00 ms", text) and "estimates" in text
    assert "futex" not in text and "tick" not in report(told, "--waits", "--percent-limit", 10).stdout
    assert "futex lock read_config serve 90.0 ms woken by reloader unlock serve after it was in sleep reload" in " ".join(
        report(told, "--waits", "-g").stdout.split())


@pytest.mark.parametrize("options, total, by_reloader", [
    (["--tid", PID + 2], 51.45, 40.95), (["--comms", "first"], 49.05, 49.05), (["--focus", "read_config"], 100.5, 90),
    (["--time", "10.120,10.130", "--comms", "first,second"], 20, 20)])
def test_filters_keep_the_wakers(told, options, total, by_reloader):
    (wait,) = waits(told, *options)
    assert wait["total_ns"] == round(total * MILLISECOND)
    assert wait["wakers"][0] == {"comm": "reloader", "stack": ["serve", "unlock"], "total_ns": round(by_reloader * MILLISECOND)}
    assert "after serve > reload" in report(told, "--waits", *options).stdout


def test_idle_threads_are_set_aside_and_said_to_be(told):
    note = "1 thread that never woke is set aside (200 ms): --idle shows it."
    assert note in report(told, "--waits").stdout and note in report(told, "--waits", "--json").stderr
    assert places(told, "--idle")[0] == "spare park"
    assert "spare park" not in places(told, "--time", "10.120,10.130")


def test_which_threads_are_idle(box):
    story = Story(box)
    story.runs("reloader", "serve compute", 0, 10)
    story.waits("first", "serve nap sleep", 0, 99.7)
    story.exits("first", 99.75)
    story.waits("app", "main park", 0, 99.8)
    story.exits("app", 100)
    story.waits("spare", "spare park", 0, 100.1)
    story.waits("reloader", "serve lock", 10, 100.2, facts=1 | OPEN_AT_END)
    story.save(box)
    assert places(box) == ["main park", "serve nap sleep", "serve lock"]


def test_a_program_that_hangs_shows_where(box):
    story = Story(box)
    story.waits("app", "main lock", 0, 100, facts=1 | OPEN_AT_END)
    story.save(box)
    assert places(box) == ["main lock"]


def test_a_wait_in_pieces_is_one_wait(box):
    story = Story(box)
    story.waits("app", "main lock", 0, 250, facts=1 | OPEN_AT_END)
    story.waits("app", "main lock", 250, 300, facts=1 | OPEN_AT_START)
    story.exits("app", 400)
    story.save(box)
    assert waits(box) == [{"stack": ["main", "lock"], "count": 1, "total_ns": 300 * 10**6, "max_ns": 300 * 10**6, "wakers": []}]


def test_waits_refuse_what_they_cannot_do(told, box):
    for options in (["-s", "dso"], ["-t", ","], ["--children"], ["--stats"]):
        assert "own rows and columns" in report(told, "--waits", *options, status=2).stderr
    assert "Leave out -e" in report(told, "--waits", "-e", "cpu-clock", status=2).stderr
    Library(box, ["work"]).record("perf.data", {"work": 1})
    assert "record --off-cpu" in box.mprof("report", "--waits", status=1).stderr


@pytest.mark.parametrize("options", [[], ["--no-children"]])
def test_self_of_a_wait_is_the_function_that_asked(told, options):
    text = report(told, "-e", "wall-clock", "--comms", "reloader", *options).stdout
    assert re.search(r"^100.00% .* 50.0 ms +reloader +libsync.so +sleep$", text, re.M) and "schedule" not in text
    assert re.search(r"^100.00% .* schedule$", report(told, "-c", "reloader", "--kernel-side", *options).stdout, re.M)


def test_table_has_a_column_for_each_state(told):
    text = report(told, "-e", "wall-clock").stdout
    assert re.search(r"Running +Blocked +Runnable", text) and re.search(r"20.0 ms +12.0 ms +30.0 ms +app +app +main$", text, re.M)


def test_programs_still_get_the_kernels_side_and_idle_threads(told):
    options = "-e", "offcpu-time", "--comms", "spare", "--kallsyms", "kallsyms"
    assert told.hottest(*options) == "schedule"
    assert "\n100.00,100.00,spare,[kernel.kallsyms],schedule\n" in told.mprof("report", "-t", ",", *options).stdout
    assert told.stacks(*options) == {"spare;spare;park;sys_futex;schedule": 200 * MILLISECOND}


def test_a_kernel_thread_keeps_its_stack(box):
    story = Story(box)
    story.waits("app", "disk_irq sys_sleep schedule", 0, 100)
    story.save(box)
    assert re.search(r"^100.00% +100.00% .* schedule$", report(box, "-e", "offcpu-time").stdout, re.M)
    assert "sys_sleep > schedule" in report(box, "--waits").stdout and places(box) == [""]


def test_svg_is_of_wall_clock_by_state(told):
    page = ElementTree.fromstring(told.mprof("export", "--format", "svg", "--kallsyms", "kallsyms").stdout)
    assert "wall-clock" in "".join(page.find("{*}text[@id='heading']").itertext())
    (main,) = (frame for frame in page.iterfind(".//{*}svg") if frame.find("{*}title").text.startswith("main\n"))
    parts = {part.get("class"): part.get("width") for part in main.iterfind("{*}rect[@class]")}
    assert parts == {"blocked": f"{100 * 12 / 62:.1f}%", "runnable": f"{100 * 30 / 62:.1f}%"}
    assert told.stacks("--kallsyms", "kallsyms").weight() == 30 * MILLISECOND


def test_browser_tells_the_states_apart(told):
    terminal = browse(told, "--children", size=(160, 50))
    terminal.sees(r"=running 30.0 ms \.blocked 163 ms ~runnable 30.0 ms +1 thread never woke", r"62.0 ms =+\.+~+ +main ",
                  without="spare|schedule")
    terminal.press("K").sees("schedule")
    terminal.press("K").sees("folded into the function", without="schedule")
    terminal.press("I").sees(r"blocked 363 ms", r"200 ms \.+ +spare", without="never woke")
    terminal.press("I", "2", "/").type("main\r").sees(r"62.0 ms =+\.+~+ .* main")
    terminal.press("Escape", "c").sees(r"Callees.*\n.* 50.0 ms =+~+ +compute.*\n.* 12.0 ms \.+ +tick")
    terminal.press("2", "s").sees(r"30.0 ms ~+ .* \[runnable\]", r"30.0 ms =+ .* compute")
    terminal.quit()


def test_browser_leads_from_a_row_to_its_waker_and_its_longest_wait(told):
    terminal = browse(told)
    terminal.press("e", "6").sees("wall-clock", r"49.0 ms +serve > read_config > lock\n +90% woken by reloader .* reload")
    terminal.press("s").is_on("reload > sleep")
    terminal.press("Down", "Enter").sees(r"Longest: 49.0 ms, first 4243, 0.10\d-0.1[45]\d s", r"futex +unlock\n",
                                         r"after it was in\n.* sleep\n.* reload\n")
    terminal.press("K").sees(r"schedule +wake_up\n")
    terminal.press("L").sees(r"first 4243, 0.12\d-0.12\d s", r"\[0.07\d-0.17\d s\]")
    terminal.press("Escape", "6").sees("tick", without=r"\[0")
    terminal.quit()
    browse(told, "--waits", "--idle").is_on("spare > park")


def test_a_real_program(box):
    need_root()
    napped = int(box.mprof("record", "--off-cpu", box.compile("waits.c")).stdout)
    done = box.mprof("report", "--waits", "--json")
    longest = next(wait for wait in json.loads(done.stdout)["waits"] if "nap" in wait["stack"])
    assert longest["stack"][0] == "_start" and "schedule" not in longest["stack"]
    assert longest["max_ns"] == pytest.approx(napped, rel=0.05)


def test_a_waker_ends_only_the_wait_that_follows_it(box):
    story = Story(box)
    story.waits("app", LOCKING, 0, 10, ("first", "serve unlock"), facts=100 | IS_ESTIMATE)
    story.waits("app", "main tick sleep", 5, 10, facts=100 | IS_ESTIMATE)
    story.save(box)
    assert [len(wait["wakers"]) for wait in waits(box)] == [1, 0]
