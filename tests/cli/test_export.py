"""mprof export: the choice of format, safe writing, and pprof as the real pprof reads it."""

import gzip
import re

import pytest
from harness import build_id, need
from synthetic import Library

INLINING = """#include "burn.h"
INLINED void inner(void) { BURN(100); }
FRAME static void outer(void) { inner(); }
int main(void) { outer(); BURN(30); }
"""


@pytest.fixture(scope="module")
def recorded(shared_box):
    (shared_box / "inlining.c").write_text(INLINING)
    shared_box.compile(shared_box / "inlining.c")
    shared_box.record("sh", "-c", "./inlining; ./inlining")
    return shared_box


def pprof(box, *argv):
    need("go")
    return box.run("go", "tool", "pprof", *argv).stdout


def format_of(data):
    return "pprof" if data.startswith(b"\x1f\x8b") else "svg" if data.startswith(b"<?xml") else "folded"


@pytest.mark.parametrize("argv, expected", [
    ("-o a.svg", "svg"), ("-o a.1.SVG", "svg"), ("-o a.pb.gz", "pprof"), ("-o a.pprof", "pprof"),
    ("-o a.folded", "folded"), ("-o plain", "folded"), ("--format PPROF -o b.svg", "pprof"),
    ("--base perf.data -o change", "svg"),
])
def test_format_follows_the_extension(recorded, argv, expected):
    recorded.mprof("export", *argv.split(), umask=0o022)
    written = recorded / argv.split()[-1]
    assert format_of(written.read_bytes()) == expected
    assert written.stat().st_mode & 0o777 == 0o644


@pytest.mark.parametrize("argv, message", [
    ("-o a.png", "--format"), ("--format svgg", "svg"), ("--base perf.data -o a.pb.gz", "only with --format svg"),
    ("--format svg -o ./perf.data", "is the recording"), ("perf.data", "-i FILE"),
])
def test_bad_usage(recorded, argv, message):
    assert message in recorded.mprof("export", *argv.split(), status=2).stderr


@pytest.mark.parametrize("name", ["kept.svg", "kept.pb.gz", "kept.folded"])
@pytest.mark.parametrize("command", ["mprof export -i inlining.c", "trap '' XFSZ; ulimit -f 0; mprof export"])
def test_a_failure_leaves_the_old_file(recorded, name, command):
    (recorded / name).write_text("precious")
    before = set(recorded.dir.iterdir())
    recorded.shell(f"{command} -o {name}", status=1)
    assert (recorded / name).read_text() == "precious"
    assert set(recorded.dir.iterdir()) == before


def test_pprof_totals_equal_the_report(recorded):
    recorded.mprof("export", "-o", "cpu.pb.gz")
    event = recorded.events("-s", "sym")[0]
    top = pprof(recorded, "-top", "-unit=ns", "-nodefraction=0", "cpu.pb.gz")
    assert "Type: cpu" in top and f"of {event['period']}ns total" in top
    rows = re.findall(r"^ *(\d+)(?:ns)? +\S+% +\S+% +(\d+)ns +\S+% +(.*?)(?: \((?:partial-)?inline\))?$", top, re.M)
    assert {name: (int(own), int(total)) for own, total, name in rows if name != "[truncated]"} == {
        row["sym"]: (row["period"], row["total_period"]) for row in event["rows"]}
    assert f"of {event['samples']} total" in pprof(recorded, "-top", "-sample_index=samples", "cpu.pb.gz")


def test_pprof_has_mappings_lines_inlines_and_labels(recorded):
    recorded.mprof("export", "-c", "inlining", "-o", "cpu.pb.gz")
    raw = pprof(recorded, "-raw", "cpu.pb.gz")
    program = recorded / "inlining"
    mapping = re.search(rf"^(\d+): (\w+)/(\w+)/(\w+) {program} {build_id(program)} \[FN\]\[FL\]\[LN\]\[IN\]", raw, re.M)
    start, end, offset = (int(number, 16) for number in mapping.groups()[1:])
    inlined = re.search(rf"(0x\w+) M={mapping[1]} inner \S*inlining.c:2\b.*\n +outer \S*inlining.c:3\b", raw)
    assert start <= int(inlined[1], 16) < end
    assert recorded.run("addr2line", "-fe", program, hex(int(inlined[1], 16) - start + offset)).stdout.startswith("inner")
    assert "thread:[inlining]" in raw and len(set(re.findall(r"tid:\[(\d+)", raw))) == 2
    assert re.search(r"^Time: 2\d\d\d-", raw, re.M)


def test_pprof_of_other_events_odd_names_and_nothing(box):
    library = Library(box, [b"odd\xff\x1b[2J", "vector<int>::at"])
    library.record("perf.data", {b"odd\xff\x1b[2J": 3, "vector<int>::at": 1}, period=1000, event="cycles:u")
    data = box.mprof("export", "--format", "pprof", text=False).stdout
    assert b"\x1b[2J" not in gzip.decompress(data)
    (box / "a.pb.gz").write_bytes(data)
    top = pprof(box, "-top", "a.pb.gz")
    assert "Type: cycles_u" in top and "of 4000 total" in top
    assert r"odd\xff\x1b[2J" in top and "vector<int>::at" in top

    library.record("perf.data", {})
    assert "no samples" in box.mprof("export", "-o", "a.pb.gz").stderr
    assert "of 0 total" in pprof(box, "-top", "a.pb.gz")
