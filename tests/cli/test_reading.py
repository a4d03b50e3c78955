"""Recordings of every form, and ones that are not recordings."""

import ctypes
import os
import random
import re
import resource
import struct

import perfdata
import pytest
from harness import MAY_LEAK, SANITIZED
from perfdata import Recording, record, words


def simple(**options):
    recording = Recording(**options)
    recording.comm(1, "prog")
    recording.mmap(1, 0x1000, 0x1000, "/none/a")
    for period in (1, 2, 3):
        recording.sample(1, 0x1100, period=period)
    return recording


def totals(box, *argv):
    return [(event["name"], event["samples"], event["period"]) for event in box.events(*argv)]


def zstd(data):
    library, out = ctypes.CDLL("libzstd.so.1"), ctypes.create_string_buffer(len(data) + 1000)
    size = library.ZSTD_compress(out, ctypes.c_size_t(len(out)), data, ctypes.c_size_t(len(data)), 1)
    return out.raw[:size]


@pytest.mark.parametrize("size", [64, 72, 80, 96, 104, 112, 120, 128, 136, 144, 256])
def test_attr_sizes(box, size):
    simple(attr_size=size).save(box)
    (box / "pipe").write_bytes(simple(attr_size=size).as_pipe())
    assert totals(box) == totals(box, "-i", "pipe") == [("cpu-clock", 3, 6)]


@pytest.mark.parametrize("kind", [perfdata.COMPRESSED, perfdata.COMPRESSED2])
def test_records_split_across_compressed_ones(box, kind):
    recording = simple()
    data = b"".join(recording.records)
    pieces = [zstd(data[at : at + 50]) for at in range(0, len(data), 50)]
    recording.records = [record(kind, piece if kind == perfdata.COMPRESSED else words(len(piece)) + perfdata.padded(piece)) for piece in pieces]
    recording.records.insert(2, record(perfdata.ROUND))
    recording.save(box)
    assert totals(box) == [("cpu-clock", 3, 6)]


@pytest.mark.parametrize("options", [["--threads"], ["--threads", "-z"], ["-z"], ["-b"], ["-e", "{task-clock,page-faults}:S"], ["-d", "-W", "-I"]])
def test_forms_that_perf_writes(box, options):
    if box.perf_record("-g", *options, box.compile("chain.c"), 60, status=None).returncode:
        pytest.skip(f"perf cannot record with {options} here")
    rows = [line.split() for line in box.perf("script", "-G", "-F", "period,event").stdout.splitlines()]
    assert {name + ":": (samples, period) for name, samples, period in totals(box) if samples} == {
        name: (sum(other == name for _, other in rows), sum(int(period) for period, other in rows if other == name)) for _, name in rows}
    assert box.hottest() == "hot"


def test_a_directory_is_dated_by_its_header(box):
    """The directory's own date is the recording's start, which would make a fresh binary look overwritten."""
    program = box.compile("chain.c")
    box.perf_record("--threads", program, 200)
    os.utime(box / "perf.data", ns=(0, program.stat().st_mtime_ns + 1))
    assert box.hottest() == "hot"


def test_branch_stacks_are_stepped_over(box):
    recording = Recording(fields=perfdata.FIELDS | perfdata.RAW | perfdata.BRANCH_STACK)
    recording.sample(1, 0x1000, after=struct.pack("<II", 4, 0) + words(2, *range(6)))
    recording.save(box)
    assert totals(box) == [("cpu-clock", 1, 1)]


def test_leader_sampling_weighs_by_difference(box):
    recording = Recording("cycles", "instructions", fields=perfdata.FIELDS | perfdata.READ, read_format=4 | 8)
    for cycles, instructions in [(100, 50), (250, 50), (300, 90)]:
        recording.sample(1, 0x1000, counts=words(2, cycles, 1, instructions, 2))
    recording.save(box)
    assert totals(box) == [("cycles", 3, 300), ("instructions", 2, 90)]


def test_core_types_are_one_event_in_the_table(box):
    recording = Recording("cpu_core/cycles/P", "cpu_atom/cycles/P", "dummy")
    recording.sample(1, 0x1000, event=0)
    recording.sample(1, 0x1000, event=1)
    recording.save(box)
    assert re.findall(r"# (\d+) samples of (\S+),", box.mprof("report").stdout) == [("2", "cycles:P")]
    assert [samples for _, samples, _ in totals(box)] == [1, 1, 0]
    assert len(totals(box, "-e", "cycles")) == 2


def test_loss_and_throttling_are_shown_once(box):
    recording = simple()
    recording.add(perfdata.LOST, words(1, 40))
    recording.add(perfdata.THROTTLE, words(0, 1, 1))
    recording.records.append(record(13, words(42, 0, 0, 0, 1)))
    recording.save(box)
    assert box.events()[0]["lost"] == 42
    assert re.search(r"42 samples were lost.*throttled", box.mprof("report").stdout, re.S)


@pytest.mark.parametrize("options", [(), ("--comms", "prog")])
def test_the_share_lost_is_of_the_whole_recording(box, options):
    recording = simple()
    recording.comm(2, "other")
    for _ in range(6):
        recording.sample(2, 0x1100)
    recording.add(perfdata.LOST, words(1, 1))
    recording.save(box)
    assert "lost (10.0%)" in box.mprof("report", *options).stdout


def test_rounds_put_records_in_time_order(box):
    recording, draw = Recording(), random.Random(1)
    for round in range(1, 30):
        for _ in range(40):
            recording.sample(1, 0x1000, time=10**9 + (round * 1000 + draw.randrange(1500)) * 1000)
        recording.round()
    recording.save(box)
    times = box.mprof("script", "-G", "-F", "time").stdout.split()
    assert len(times) == 29 * 40 and times == sorted(times)


def test_address_spaces_and_names_over_time(box):
    recording = Recording()
    recording.comm(1, "parent")
    recording.mmap(1, 0x1000, 0x3000, "/none/a")
    recording.fork(2, 1)
    recording.fork(1, 1, tid=3)
    recording.mmap(1, 0x2000, 0x1000, "/none/b")
    for pid, tid, address in [(1, 3, 0x2000), (2, 2, 0x2000), (1, 1, 0x3010)]:
        recording.sample(pid, address, tid=tid)
    recording.comm(2, "execed", exec=True)
    recording.sample(2, 0x2000)
    recording.fork(2, 1, kind=perfdata.EXIT)
    recording.fork(2, 1)
    recording.sample(2, 0x2004)
    recording.save(box)
    assert box.stacks() == {"parent;[b+0x0]": 1, "parent;[a+0x1000]": 1, "parent;[a+0x2010]": 1, "execed;[unknown]": 1, "parent;[b+0x4]": 1}


def test_deferred_user_frames_join_their_samples(box):
    recording = Recording(flags=1 << 38)
    recording.comm(1, "prog")
    recording.mmap(1, 0x1000, 0x1000, "/none/a")
    for cookie in (6, 7, 7):
        recording.sample(1, 2**63, 2**64 - 640, cookie, misc=perfdata.KERNEL)
    recording.add(22, words(7, 2, 0x1010, 0x1021), pid=1)
    recording.save(box)
    assert box.stacks() == {"prog;[a+0x20];[a+0x10];[unknown]": 2, "prog;[truncated];[unknown]": 1}


def test_hostile_names_stay_text(box):
    recording = Recording("ev\x1b[31m")
    recording.comm(1, b'=a\x1b]0;x\x07",\n\xff')
    recording.mmap(1, 0x1000, 0x1000, "/no\nne/\x1b[2J;", build_id="ab" * 20)
    recording.sample(1, 0x1000)
    recording.features[3] = perfdata.string("host\x1b[H")
    recording.save(box)
    for argv in ("report --header -g -v", "report -D", "report --json", "report -t,", "script", "export --format folded", "buildid-list --check"):
        done = box.mprof(*argv.split())
        assert not re.search(r"[\x00-\x08\x0b-\x1f]|^ *ne/", done.stdout + done.stderr, re.M), argv
    assert box.hottest(key="comm") == '=a\\x1b]0;x\\x07",\\x0a\\xff'


BAD_FILES = {
    "empty": (b"", "is empty"),
    "text": (b"hello, world, at some length\n", "is not a perf.data recording"),
    "program": (b"\x7fELF" + bytes(200), "is a program"),
    "big-endian": (b"2ELIFREP" + bytes(200), "byte order"),
    "header": (simple().as_file()[:60], "header is cut short"),
    "no events": (b"PERFILE2" + words(16), "describes no events"),
    "zero record": (simple().as_pipe() + bytes(16), "damaged at byte"),
    "short sample": (simple().as_pipe() + record(perfdata.SAMPLE, words(1, 2)), "too short for its fields"),
    "bad zstd": (simple().as_pipe() + record(perfdata.COMPRESSED, b"garbage!"), "cannot decompress"),
}


@pytest.mark.parametrize("kind", BAD_FILES)
def test_bad_file(box, kind):
    contents, cause = BAD_FILES[kind]
    (box / "bad.data").write_bytes(contents)
    for command in ("report", "script", "buildid-list", "inject"):
        said = box.mprof(command, "-i", "bad.data", status=1, text=False).stderr.decode()
        assert "bad.data" in said and cause in said, command


def test_missing_file_says_what_to_do(box):
    assert re.search(r"perf.data: No such file.*mprof record", box.mprof("report", status=1).stderr, re.S)
    assert "directory" in box.mprof("report", "-i", "home", status=1).stderr


def capped():
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
    if not SANITIZED:
        resource.setrlimit(resource.RLIMIT_AS, (512 << 20, 512 << 20))


def test_limits_are_refused_within_a_cap(box):
    Recording(*["e"] * 20000, attr_size=64).save(box)
    assert "limit of 16384 events" in box.mprof("report", status=1, preexec_fn=capped).stderr
    # One frame whose blocks each repeat a byte, which makes valid records of an unknown type.
    bomb = b"\x28\xb5\x2f\xfd\x00\x38" + (struct.pack("<I", 0x20000 << 3 | 2)[:3] + b"\x7f") * 16000
    (box / "perf.data").write_bytes(simple().as_pipe() + record(perfdata.COMPRESSED, bomb))
    assert "limit of 256 MiB" in box.mprof("report", status=1, preexec_fn=capped).stderr


def test_damaged_binaries_cost_only_names(box):
    program, draw = box.compile("inlines.c"), random.Random(1)
    box.record("-N", "--call-graph", "raw", "-F", 200, program)
    good, samples = program.read_bytes(), box.events()[0]["samples"]
    for _ in range(60):
        damaged = bytearray(good if draw.random() < 0.8 else good[: draw.randrange(len(good))])
        for _ in range(draw.randrange(1, 200)):
            damaged[draw.randrange(len(damaged))] = draw.choice([0, 0xFF, draw.randrange(256)])
        program.write_bytes(damaged)
        assert box.events("-s", "sym,srcline", preexec_fn=capped, env=MAY_LEAK | {"ASAN_OPTIONS": "allocator_may_return_null=1"})[0]["samples"] == samples


def test_recording_that_shrinks_while_read(box):
    recording = simple()
    for _ in range(100_000):
        recording.sample(1, 0x1100)
    recording.save(box)
    reader = box.start(box.binary, "report", "-D")
    reader.stdout.readline()
    (box / "perf.data").write_bytes(b"")
    assert re.search("shrank|damaged", reader.communicate()[1]) and reader.returncode in (0, 1)


@pytest.mark.parametrize("printing, expected", [
    ('"n=%d", 6 / REC->n', ["n=3", "", "n=1"]),
    ('"n=%d", 6 % REC->n', ["n=0", "", "n=0"]),
])
def test_a_tracepoint_that_cannot_be_printed_costs_only_its_fields(box, printing, expected):
    perfdata.traced(printing, 2, 0, 6).save(box)
    done = box.mprof("script", "-F", "trace", env=MAY_LEAK)  # libtraceevent is abandoned in mid-call
    assert [line.strip() for line in done.stdout.splitlines()] == expected
    assert done.stderr.count("some fields of test:traced are damaged") == 1


def test_a_tracepoint_s_kernel_addresses_are_named(box):
    text = 0xFFFFFFFF81000000
    recording = perfdata.traced('"at=%pS", REC->n', text + 0x104, 0x1234)
    traced, recording.records = recording.records, []
    recording.mmap(-1, text, 0x1000, "[kernel.kallsyms]_text", text, misc=perfdata.KERNEL, time=1)
    recording.records += traced
    recording.save(box)
    (box / "kallsyms").write_text(f"{text:x} T _text\n{text + 0x100:x} T caller\n{text + 0x200:x} T _etext\n")
    assert box.mprof("script", "-F", "trace", "--kallsyms", "kallsyms").stdout.split() == ["at=caller+0x4", "at=0x1234"]


@pytest.mark.parametrize("recorded, asked, remedy", [([], ["-C", "0"], "--sample-cpu"), (["--no-timestamp"], ["--time", "1,2"], "-T")])
def test_a_filter_on_what_was_not_recorded_is_an_error(box, recorded, asked, remedy):
    box.perf_record("--per-thread", *recorded, "true")
    assert f"perf record {remedy}" in box.mprof("report", *asked, status=1).stderr
