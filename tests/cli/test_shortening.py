"""Names in narrow places: what is kept of them, and finding them by what is not."""

import fcntl
import glob
import os
import pty
import re
import shutil
import struct
import subprocess
import termios

import pytest
from harness import build_id
from perfdata import Recording
from synthetic import BASE, PID, Library
from terminal import Terminal

VECTOR = "store::Table<std::pair<long, std::vector<wide_payload, std::allocator<wide_payload> > > >::insert"
HASHER = "<core::hash::sip::Hasher<S> as core::hash::Hasher>::write"


def on_terminal(box, columns, *argv):
    master, slave = pty.openpty()
    fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", 24, columns, 0, 0))
    box.start("mprof", *argv, stdout=slave)
    os.close(slave)
    output = bytearray()
    try:
        while chunk := os.read(master, 1 << 16):
            output += chunk
    except OSError:  # how a terminal says that its other end is closed
        os.close(master)
    return output.decode()


def own_name(name):
    """A function's own identifier, if its name ends in one, after any balanced template arguments."""
    while name.endswith(">"):
        name, count = re.subn(r"<[^<>]*>(?=[^<]*$)", "", name)
        if not count:
            return None
    found = re.search(r"::(~?[A-Za-z]\w*)(::)?$", name)
    return found and found[1]


def large_binaries(language):
    if language == "c++":
        return glob.glob("/usr/lib/*/libclang-cpp.so.*")[:1]
    root = shutil.which("rustc") and subprocess.run(["rustc", "--print", "sysroot"], capture_output=True, text=True)
    return glob.glob(f"{root.stdout.strip()}/lib/librustc_driver-*.so") if root else []


@pytest.mark.parametrize("language", ["c++", "rust"])
def test_every_name_of_a_large_binary_keeps_its_function(box, language):
    for path in large_binaries(language) or pytest.skip(f"no large {language} library is installed"):
        listing = box.run("nm", "--defined-only", *(["-D"] if language == "c++" else []), path).stdout
        symbols = sorted(set(re.findall(r" [TtW] (_[ZR]\S+)", listing)))
    source = (f'.type "{name}", %function\n"{name}": .skip 16\n.size "{name}", 16\n' for name in symbols)
    (box / "names.s").write_text("".join(source))
    box.run("gcc", "-shared", "-nostdlib", "-Wl,--build-id,-z,noexecstack", "names.s", "-o", "names.so")
    recording = Recording("cpu-clock")
    recording.mmap(PID, BASE, 1 << 24, box / "names.so", build_id=build_id(box / "names.so"))
    for address in re.findall(r"^(\w+) t _[ZR]", box.run("nm", "names.so").stdout, re.M):
        recording.sample(PID, BASE + int(address, 16))
    recording.save(box)

    rows = r"^ *[\d.]+% +(\S.*?)\r?$"
    argv = "report", "--stdio", "--no-children", "-s", "sym"
    whole = re.findall(rows, box.mprof(*argv).stdout, re.M)
    short = re.findall(rows, on_terminal(box, 50, *argv), re.M)
    assert len(whole) == len(short) > 10000
    checked = 0
    for name, shown in zip(whole, short):
        own = own_name(name)
        assert len(shown) <= 50 and not shown.startswith("<..>"), name
        # What lies inside a closure, or after "operator", is known by what comes before it.
        if own and "{" not in name and "operator" not in name:
            assert own[:30] in shown, name
            checked += 1
    assert checked > len(whole) / 2


@pytest.fixture(scope="module")
def library(shared_box):
    return Library(shared_box, ["main", "load", "save", "save_one", "save_all", VECTOR, HASHER])


def test_a_search_goes_to_the_heaviest_match_and_shows_it(library):
    library.record("perf.data", {("main", "load", "save_one"): 5, ("main", "load", HASHER): 50,
                                 ("main", "save", "save_all"): 25, ("main", VECTOR): 20})
    browser = Terminal(library.box, (60, 24)).run("report")
    browser.sees(" Hasher::write", "Table<pair<..> >::insert", without="payload")
    browser.press("End", "Up", "Up").type("/save_\r").is_on("save_all")
    browser.type("/PAYLOAD\r").is_on(r"insert \.\.payload")
    browser.press("Escape", "2").sees("save_one", without="save_all")
    browser.type("/save_\r").is_on("save_all")
    browser.press("Escape", "3").sees("^▶all")
    browser.type("/save_\r").sees("▶save_all")
    browser.quit()


def test_the_event_key_lists_the_events_that_have_samples(box):
    recording = Recording("cpu-clock", "major-faults", "page-faults")
    for event, count in (0, 1234), (2, 56):
        for _ in range(count):
            recording.sample(PID, 1 << 63, event=event)
    recording.save(box)
    browser = Terminal(box).run("report")
    browser.sees("1,234 samples")
    browser.press("Down").sees("^ e event .* q quit")
    browser.press("e").sees("^ page-faults", r"1 more had none.*\n +1,234 +cpu-clock *\n +56 +page-faults")
    browser.press("Down").sees("^ page-faults", without="cpu-clock")
    browser.press("e").sees("^ cpu-clock")
    browser.quit()
