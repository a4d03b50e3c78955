"""Pools, folded frames, recursion, focus and diffs of Total, on recordings whose every number is known."""

import gzip
import json
import random
import re

import pytest
from perfdata import Recording
from python_frames import python_frame, python_function_record
from synthetic import BASE, MILLISECOND, PID, Library
from terminal import Terminal

BINARIES = {
    "app": "start main handle format expr term work compare",
    "libc.so": "clone malloc refill qsort",
    "python3.12": "Py_Main initialize eval call new_list",
}
PYTHON = {"serve": 1, "checksum": 2}


class Program:
    def __init__(self, box):
        self.box = box
        self.libraries = [Library(box, names.split(), path) for path, names in BINARIES.items()]
        self.addresses = {name: address + (n << 24) for n, library in enumerate(self.libraries)
                          for name, address in library.addresses.items()}
        self.addresses |= {name: python_frame(number, 1) for name, number in PYTHON.items()}

    def record(self, name, stacks):
        """`stacks` maps "thread root ... leaf" to a count of samples. Each also has a page fault."""
        recording = Recording("cpu-clock", "page-faults")
        recording.comm(PID, "app", exec=True)
        for n, library in enumerate(self.libraries):
            recording.mmap(PID, BASE + (n << 24), 1 << 24, library.path, build_id=library.id)
        for function, number in PYTHON.items():
            python_function_record(recording, number, function, "/srv/orders.py")
        for tid, (stack, count) in enumerate(stacks.items(), PID + 1):
            thread, *functions = stack.split()
            chain = [self.addresses[function] for function in reversed(functions)]
            recording.fork(PID, PID, tid=tid)
            recording.comm(PID, thread, tid=tid)
            for _ in range(count):
                recording.time += MILLISECOND - 1000
                recording.sample(PID, *chain, tid=tid, period=MILLISECOND)
            recording.sample(PID, *chain, tid=tid, event=1, period=1)
        recording.save(self.box, name)

    def mprof(self, *argv):
        return self.box.mprof(*argv).stdout

    def folded(self, name, *options):
        lines = self.mprof("export", "-i", name, *options).splitlines()
        return {stack.replace(";", " "): int(period) // MILLISECOND for stack, period in map(str.split, lines)}

    def rows(self, name, *options):
        """Self and Total, by function."""
        event = json.loads(self.mprof("report", "-i", name, "--json", "-s", "sym", *options))["events"][0]
        return {row["sym"]: (row["period"] // MILLISECOND, row["total_period"] // MILLISECOND) for row in event["rows"]}

    def drawn(self, name, *options):
        """The SVG's stacks that have samples of their own."""
        svg = self.mprof("export", "-i", name, "--format", "svg", *options)
        names = [line.split("\t")[1] for line in re.search(r'id="names">(.*?)<', svg, re.S)[1].splitlines()]
        unit, rows = re.search(r'data-unit="(\d+)".*?>(.*?)<', svg, re.S).groups()
        paths, stacks = [()], {}
        for row in rows.splitlines()[1:]:
            parent, name, _, own, *_ = (int(field, 16) for field in row.split())
            paths.append((*paths[parent], names[name]))
            if own:
                stacks[" ".join(paths[-1])] = own * int(unit) // MILLISECOND
        return stacks


@pytest.fixture(scope="module")
def program(shared_box):
    program = Program(shared_box)
    service = {
        "worker-1 clone start handle format malloc refill": 200,
        "worker-2 clone start handle format malloc": 100,
        "worker-2 clone start handle format": 50,
        "worker-10 clone start handle " + "expr term " * 50 + "expr work": 100,
        "sorter1 clone start qsort compare": 30,
        "sorter1 clone": 20,
    }
    program.record("perf.data", service)
    # The fix ends the allocation, and by chance the rest is faster too.
    program.record("fixed.data", dict(zip(service, (0, 0, 50, 90, 28, 20))))
    program.record("python.data", {
        "python main Py_Main initialize": 10,
        "python main Py_Main eval serve eval": 20,
        "python main Py_Main eval serve eval call checksum eval new_list": 40,
        "python main Py_Main eval serve eval call checksum eval new_list malloc": 25,
        "python main Py_Main eval serve eval call qsort call checksum eval": 5,
    })
    return program


def test_pools_are_for_people_and_comms_for_programs(program):
    assert re.search(r"20.00% +60.00% +worker-\* +libc.so +malloc", program.mprof("report"))
    assert "worker-* clone start handle format" in program.drawn("perf.data")
    for options in (("report", "--json"), ("report", "-t", ","), ("report", "-g", "folded"), ("export",), ("script",)):
        output = program.mprof(*options)
        assert "worker-2" in output and "worker-*" not in output
    assert "worker-2 clone start handle format" in program.drawn("perf.data", "-s", "comm,sym")
    assert "-s does not work" in program.box.mprof("export", "-s", "pool", "-o", "a.pb.gz", status=2).stderr


def test_a_pool_has_a_star_only_for_the_numbers_that_differ(program):
    threads = "io-1-t1 io-1-t12 io-1-t2 k/0:1 k/1:0 python3 7 88 a1 a ab1"
    program.record("pools.data", {f"{thread} main": 1 for thread in threads.split()})
    assert program.folded("pools.data", "-s", "pool") == {
        "io-1-t* main": 3, "k/*:* main": 2, "python3 main": 1, "* main": 2, "a1 main": 1, "a main": 1, "ab1 main": 1}


def test_a_pool_is_of_one_program(box):
    def record(name, programs, workers):
        made = Recording()
        made.comm(1, "server", exec=True)
        for pid, comm in enumerate(programs + workers, 2):
            made.fork(pid, 1)
            made.comm(pid, comm, exec=comm in programs)
            made.sample(pid, 0x1000, period=MILLISECOND)
        made.save(box, name)

    record("perf.data", ["sha1sum", "sha256sum"], ["worker1", "worker2"])
    record("perf.data.old", ["sha512sum"], ["worker1"])
    assert box.self_samples(key="pool") == {"sha1sum": 1, "sha256sum": 1, "worker*": 2}
    rows = json.loads(box.mprof("diff", "--json", "-s", "pool").stdout)["rows"]
    assert {row["pool"]: (row["old_samples"], row["new_samples"]) for row in rows} == {
        "sha1sum": (0, 1), "sha256sum": (0, 1), "sha512sum": (1, 0), "worker*": (1, 2)}


def test_a_folded_binary_gives_its_self_to_its_callers(program):
    whole, folded = program.rows("perf.data"), program.rows("perf.data", "--fold", "libc.so")
    assert folded == {name: whole[name] for name in whole.keys() - {"malloc", "refill", "qsort"}} | {"format": (350, 350)}
    assert folded["clone"] == (20, 500), "the outermost frame stays"
    assert program.folded("perf.data", "--fold", "libc.so")["sorter1 clone start compare"] == 30
    assert re.search(r"70.00% +format", program.mprof("report", "--no-children", "-s", "sym", "--fold", "libc.so"))
    assert "no stack has a frame of libc to fold" in program.box.mprof("report", "--fold", "libc").stderr
    program.mprof("export", "--fold", "libc.so", "-o", "folded.pb.gz")
    pprof = gzip.decompress((program.box / "folded.pb.gz").read_bytes())
    assert b"compare" in pprof and b"refill" not in pprof


def test_filters_take_names_as_the_screen_shows_them(program):
    assert program.rows("perf.data", "-c", "worker-*")["clone"] == (0, 450)
    assert program.rows("perf.data", "-c", "worker-1")["clone"] == (0, 200)
    assert not program.rows("perf.data", "-c", "worker*,sorter1*")
    box = program.box
    box.record("-o", "kernel.data", "dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=500")
    for option in "-d", "--fold":
        short, whole = (box.mprof("report", "-i", "kernel.data", option, name).stdout for name in ("[kernel]", "[kernel.kallsyms]"))
        assert short == whole


def test_the_interpreter_folds_only_where_it_serves_python(program):
    assert program.folded("python.data") == {
        "python main Py_Main initialize": 10,
        "python main serve": 20,
        "python main serve checksum": 40,
        "python main serve checksum malloc": 25,
        "python main serve qsort checksum": 5,
    }
    assert program.folded("python.data", "--interpreter-frames")["python main Py_Main eval serve eval"] == 20
    assert re.search(r"45.00% +checksum", program.mprof("report", "-i", "python.data", "--no-children", "-s", "sym"))
    assert program.rows("python.data", "-S", "checksum")["checksum"] == (45, 45)
    assert "new_list" in program.mprof("script", "-i", "python.data")


def calls_in(stacks):
    """The samples of each pair of caller and callee. A stack's last callee is None."""
    samples = {}
    for stack, count in stacks.items():
        functions = [*stack.split(), None]
        for call in set(zip(functions, functions[1:])):
            samples[call] = samples.get(call, 0) + count
    return samples


def test_recursion_folds_and_every_share_stays(program):
    assert program.drawn("perf.data")["worker-* clone start handle expr term expr work"] == 100
    assert max(map(len, program.folded("perf.data"))) > 500, "folded output keeps whole stacks"
    choose = random.Random(1)
    stacks = {" ".join(["app", *choose.choices(("expr", "term", "work"), k=choose.randrange(1, 200))]): choose.randrange(1, 4)
              for _ in range(200)}
    program.record("tangle.data", stacks)
    drawn = program.drawn("tangle.data")
    assert calls_in(drawn) == calls_in(stacks)
    assert max(len(stack.split()) for stack in drawn) < 25


def test_the_svg_starts_at_the_focus(program):
    assert program.drawn("perf.data", "--focus", "^(malloc|compare)$") == {
        "worker-* malloc refill": 200, "worker-* malloc": 100, "sorter1 compare": 30}
    assert program.drawn("python.data", "--focus", "Py_Main")["python Py_Main serve checksum"] == 40
    assert "sorter1 clone start qsort compare" in program.folded("perf.data", "--focus", "compare")


def test_a_diff_of_totals_starts_with_the_function_that_changed(program):
    def rows(*options):
        return json.loads(program.mprof("diff", "--json", "perf.data", "fixed.data", *options))["rows"]

    assert rows()[0]["sym"] == "refill"
    totals = rows("--children")
    assert totals[0] == {"sym": "format", "old_period": 350 * MILLISECOND, "new_period": 50 * MILLISECOND,
                         "old_samples": 350, "new_samples": 50, "significant": True}
    assert [row["sym"] for row in totals[:5]] == ["format", "malloc", "handle", "start", "clone"]
    assert {row["sym"]: (row["old_samples"], row["significant"]) for row in totals}["expr"] == (100, False)


def test_a_diff_folds_a_binary_that_was_renamed(program):
    for name in ("old", "new"):
        library = Library(program.box, ["main", "work"], f"{name}.so")
        library.record(f"{name}.data", {("main", "work"): 10})
    for binary in "old.so", "new.so", library.path:
        shown = program.box.mprof("diff", "--json", "--fold", binary, "old.data", "new.data")
        rows = json.loads(shown.stdout)["rows"]
        assert [(row["sym"], row["old_samples"], row["new_samples"]) for row in rows] == [("main", 10, 10)]
        assert not shown.stderr
    assert program.box.mprof("diff", "--fold", "other.so", "old.data", "new.data").stderr.count("no stack has") == 1


def test_keys_fold_split_and_focus(program):
    browser = Terminal(program.box).run("report")
    browser.sees(r"40.00% +40.00% .*refill +libc.so +worker-\*")
    browser.press("P").sees(r"refill +libc.so +worker-1", without=r"worker-\*")
    browser.press("P", "b").sees(r"\[fold libc.so\]", r"70.00% +70.00% .*format", without="malloc")
    browser.press("f", "2").sees(r"worker-\*\n +100.00% +100.00% .*format", without="handle")
    browser.press("Down", "c").sees(r"Callers \(1\).*\n.*handle")
    browser.press("Escape").sees("Top down", without="handle")
    browser.press("3").sees(r"worker-\*.*\n.format", without="handle")
    browser.press("Escape").sees("handle", without=r"\[focus|malloc")
    browser.press("Escape").sees("malloc", without=r"\[fold")
    browser.press("2").type("/work\r").press("Escape").type("/term\r").press("Enter")
    browser.sees(r"term\n.*expr \(recursive\)\n +20.00% +20.00% .*work")
    browser.quit()


def test_a_key_shows_the_interpreter(program):
    browser = Terminal(program.box).run("report", "-i", "python.data")
    browser.sees(r"45.00% +70.00% .*checksum", without="new_list")
    browser.press("d").sees(r"65 samples .*\[in orders.py\]")
    browser.press("d", "y").sees(r"40.00% +65.00% .*new_list")
    browser.quit()


def test_a_diff_has_the_filters_of_a_report(program):
    browser = Terminal(program.box).run("diff", "perf.data", "fixed.data")
    browser.sees(r"Old +New .*\n.*refill")
    browser.press("C").sees(r"Old Total.*\n.* 350.0 ms +50.0 ms .*format")
    browser.press("t").sees(r"150.0 ms . 50.0 ms .*\[worker-2\]")
    browser.press("Escape").sees("500.0 ms")
    browser.press("4", "Home", "Space", "Right", "Space", "1").sees(r"\[0.000-", "-[0-9.]+%.* malloc", without="expr|500.0 ms")
    browser.press("Escape").sees("500.0 ms")
    browser.press("e").sees(r"page-faults.* 6 . 6 ")
    browser.quit()
