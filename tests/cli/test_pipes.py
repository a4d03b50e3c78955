"""Pipes, `inject` and compression."""

import itertools
import os
import re

import perfdata
import pytest
from harness import build_id, need

RECORD = {"mprof": "mprof record -e cpu-clock", "perf": "perf record -e cpu-clock --no-bpf-event"}


@pytest.mark.parametrize("recorder, injector, reporter", itertools.product(["mprof", "perf"], repeat=3))
def test_any_tool_at_any_stage(box, recorder, injector, reporter):
    if "perf" in (recorder, injector, reporter):
        need("perf")
    hex = build_id(box.compile("chain.c"))
    done = box.shell(f"{RECORD[recorder]} -o - ./chain 60 | {injector} inject -b | {reporter} report -v -i -")
    assert re.search(r" hot\b", done.stdout)
    if reporter == "mprof":
        assert f"build id {hex} for {box / 'chain'}" in done.stderr
        assert re.search(r"/chain: using \S+", done.stderr)


@pytest.mark.parametrize("output", ["-", "/dev/stdout"])
def test_workload_output_stays_out_of_the_pipe(box, output):
    done = box.shell(f"mprof record -o {output} echo noise | mprof report --stats -i -")
    assert "noise" in done.stderr and "COMM events" in done.stdout


@pytest.mark.parametrize("route", [
    "mprof inject -i perf.data | mprof inject -o copy",
    "mprof inject -z -i perf.data -o copy",
    "mprof inject -z3 <perf.data >copy",
    "cat perf.data | mprof inject -o copy",
    "cp perf.data copy; mprof inject -b -i copy -o copy",
])
def test_copies_say_the_same(box, route):
    box.record("-e", "cpu-clock,page-faults", box.compile("chain.c"), 60)
    box.shell(route)
    assert box.events("-i", "copy") == box.events()
    assert box.mprof("buildid-list", "-i", "copy").stdout == box.mprof("buildid-list").stdout
    assert box.perf("script", "-G", "-i", "copy").stdout == box.perf("script", "-G").stdout


def test_compressed_recording(box):
    box.record("-z", box.compile("stacks.c"), "deep")
    samples = box.events()[0]["samples"]
    assert (box / "perf.data").stat().st_size < samples * 300
    assert len(box.perf("script", "-G").stdout.splitlines()) == samples


def test_build_ids_added_to_a_file_without(box):
    program = box.compile("chain.c")
    box.perf_record("-B", program, 60)
    assert "has no build ids" in box.mprof("buildid-list").stderr
    box.mprof("inject", "-b", "-i", "perf.data", "-o", "copy")
    table = perfdata.File(box / "copy").build_ids()
    assert (-1, perfdata.USER, build_id(program), str(program)) in table
    assert os.geteuid() or "[kernel.kallsyms]" in [path for *_, path in table]


def test_unknown_records_are_kept(box):
    recording = perfdata.Recording()
    strange = [perfdata.record(200, b"12345678"), perfdata.record(perfdata.AUXTRACE, perfdata.words(16, 0, 0, 0, 0)) + b"\xff" * 16]
    recording.records += strange
    recording.add(55, b"abcdefgh")
    strange.append(recording.records[-1])
    recording.sample(1, 0x1000)
    recording.save(box)
    box.shell("mprof inject -i perf.data | mprof inject -o copy")
    assert all(record in (box / "copy").read_bytes() for record in strange)
    assert box.events("-i", "copy")[0]["samples"] == 1


def test_failed_inject_keeps_the_output(box):
    recording = perfdata.Recording()
    recording.sample(1, 0x1000)
    recording.records.append(bytes(8))
    recording.save(box)
    (box / "copy").write_text("precious")
    box.mprof("inject", "-i", "perf.data", "-o", "copy", status=1)
    assert (box / "copy").read_text() == "precious" and not list(box.dir.glob("*.tmp"))


def test_dump_lists_every_record_and_counts_as_perf_does(box):
    box.record("-o", "perf.out", box.compile("chain.c"), 40)
    dump, stats = (box.mprof("report", option, "-i", "perf.out").stdout for option in ("-D", "--stats"))
    assert dump.endswith(stats) and stats.split() == box.perf("report", "--stats", "-i", "perf.out").stdout.split()
    assert dump.count("PERF_RECORD_") == len(list(perfdata.File(box / "perf.out").records()))
