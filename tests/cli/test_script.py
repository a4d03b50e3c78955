"""What script prints for each sample, and before the first."""

import pytest
from perfdata import Recording, string
from synthetic import BASE, Library

STACKS = {("main", "parse", "lex"): 2, ("main", "send"): 1}


@pytest.fixture(scope="module")
def library(shared_box):
    library = Library(shared_box, ["main", "parse", "lex", "send"])
    library.record("perf.data", STACKS)
    return library


@pytest.mark.parametrize("layout", ["-G", "-G -F comm,ip,sym", "-F comm,time"])
@pytest.mark.parametrize("choice", ["--focus parse", "--ignore send", "--focus main --ignore send", "--symbols lex"])
def test_a_filter_chooses_lines_and_does_not_change_them(library, layout, choice):
    every = library.box.mprof("script", *layout.split()).stdout.splitlines()
    assert len(every) == 3
    assert library.box.mprof("script", *layout.split(), *choice.split()).stdout.splitlines() == every[:2]


def test_one_line_has_the_address_in_its_own_process(box, library):
    recording = Recording()
    addresses = [library.addresses["lex"], library.addresses["lex"] + (1 << 32)]
    for pid, address in enumerate(addresses, 1):
        recording.mmap(pid, BASE + address - addresses[0], 1 << 24, library.path, build_id=library.id)
        recording.sample(pid, address)
    recording.save(box)
    assert box.mprof("script", "-G", "-F", "ip,sym").stdout.split() == [f"{addresses[0]:x}", "lex", f"{addresses[1]:x}", "lex"]


@pytest.mark.parametrize("rounds", [0, 3])
def test_the_header_of_a_pipe_comes_once_and_first(box, rounds):
    recording = Recording()
    recording.features[3] = string("somewhere")
    for _ in range(rounds):
        recording.sample(7, 0x1000)
        recording.round()
    printed = box.mprof("script", "--header", "-F", "tid", "-i", "-", input=recording.as_pipe(), text=False).stdout.decode()
    assert [line.strip() for line in printed.splitlines()] == [
        "# hostname : somewhere", "# arch : x86_64", "# event : cpu-clock, period 1, call chains", *["7"] * rounds]


@pytest.mark.parametrize("recorder", ["mprof", "perf"])
def test_the_header_of_a_recorder_s_pipe(box, recorder):
    box.compile("chain.c")
    stream = getattr(box, recorder)("record", "-e", "cpu-clock", "-o", "-", "./chain", 30, text=False).stdout
    printed = box.mprof("script", "--header", "-i", "-", input=stream, text=False).stdout.decode()
    assert printed.startswith("# ") and printed.count("# hostname : ") == 1 and "# event : cpu-clock" in printed
