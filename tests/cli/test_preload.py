"""Binaries are opened on a second thread while samples are read. That must change no name."""

import os
import shutil
import socket
import struct

import perfdata
import pytest
from harness import need
from synthetic import BASE, Library

THREADS = pytest.mark.parametrize("threads", [1, 2])
# Enough for the second thread to be done with a small library long before the reader is.
MANY = 30000


def test_a_program_overwritten_before_perf_ends_gets_no_names_of_the_new_one(box):
    need("perl")
    shutil.copy(shutil.which("bash"), box / "program")
    box.perf_record("-e", "cpu-clock:u", "-g", "-F", "20000", "sh", "-c",
                    f"./program -c 'for ((i = 0; i < 1500000; i++)); do :; done'; cp {shutil.which('perl')} program; : >ended")
    # The file's date places its records in time, and on a busy machine perf takes long to close it.
    os.utime(box / "perf.data", ns=(0, (box / "ended").stat().st_mtime_ns))
    # With inlines, libc would keep the second thread busy until the samples were read.
    for threads in "122222":
        names = box.self_samples("--no-inline", "--dsos", "program", env={"MPROF_THREADS": threads})
        assert names and [name for name in names if not name.startswith("[program+0x")] == []


def sampled_without_an_id(box):
    """A recording of a library that is here, by a mapping that does not say which build it was."""
    library = Library(box, ["work"])
    recording = perfdata.Recording()
    recording.features[3] = perfdata.string(socket.gethostname())
    recording.mmap(1, BASE, 1 << 24, library.path)
    for _ in range(MANY):
        recording.sample(1, library.addresses["work"])
        recording.round()
    return library, recording


def table_entry(library, hex_id):
    body = struct.pack("<i20sB3x", -1, bytes.fromhex(hex_id), 20) + perfdata.text(str(library.path))
    return perfdata.record(perfdata.BUILD_ID, body, perfdata.USER | 0x8000)


def names_from_pipe(box, recording, threads, *options):
    return box.self_samples("-i", "-", *options, input=recording.as_pipe(), text=False, env={"MPROF_THREADS": str(threads)})


@THREADS
@pytest.mark.parametrize("right", [True, False])
def test_an_id_that_comes_after_the_samples_still_counts(box, threads, right):
    library, recording = sampled_without_an_id(box)
    recording.records.append(table_entry(library, library.id if right else "11" * 20))
    assert ("work" in names_from_pipe(box, recording, threads, "--symfs", "/")) == right


@THREADS
def test_an_id_is_taken_back_when_a_second_file_has_the_path(box, threads):
    library, recording = sampled_without_an_id(box)
    recording.features[3] = perfdata.string("elsewhere")
    recording.records.insert(0, table_entry(library, library.id))
    assert "work" in names_from_pipe(box, recording, threads)
    recording.mmap(2, BASE, 1 << 24, library.path, build_id=library.id)
    assert "work" not in names_from_pipe(box, recording, threads)


@THREADS
def test_a_header_that_grows_after_the_samples_still_counts(box, threads):
    _, recording = sampled_without_an_id(box)
    recording.records.append(perfdata.record(perfdata.FEATURE, perfdata.words(3) + perfdata.string("elsewhere")))
    report = box.mprof("report", "-i", "-", input=recording.as_pipe(), text=False, env={"MPROF_THREADS": str(threads)})
    assert b"the recording may be from another machine" in report.stderr


def test_a_file_opened_for_unwinding_is_let_go_with_its_id(box):
    box.compile("chain.c")
    box.compile("chain.c", "-Dhot=decoy", output="other")
    # The whole run fits in perf's ring, so the second mapping is not lost if perf is held up.
    box.perf_record("--call-graph", "dwarf,2048", "-F", "500", "sh", "-c", "./chain 300; mv other chain; ./chain 1")
    stacks = box.stacks()
    assert stacks.share("decoy") < 0.1 and stacks.share(r"\[chain\+0x") > 0.8
