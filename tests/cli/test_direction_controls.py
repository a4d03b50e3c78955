"""No output passes on a character that would reorder the text around it."""

import csv
import gzip
import json
from xml.etree import ElementTree

import pytest
from synthetic import Library
from terminal import Terminal

CONTROLS = "\u061c\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
FUNCTIONS = [f"f{control}g" for control in CONTROLS]
# Right-to-left letters and the joiner that Persian needs are text, and stay.
LETTERS = "\u05e9\u05dc\u05d5\u05dd_\u0645\u06cc\u200c\u0631\u0648\u062f"


def escaped(text):
    return "".join("".join(f"\\x{byte:02x}" for byte in each.encode()) if each in CONTROLS else each for each in text)


def is_escaped(output):
    return "\\xe2\\x80\\xae" in output.replace("\\\\", "\\") and not set(output) & set(CONTROLS)


@pytest.fixture(scope="module")
def recorded(shared_box):
    library = Library(shared_box, [*FUNCTIONS, LETTERS], "lib\u202e.so")
    library.record("perf.data", dict.fromkeys([*FUNCTIONS, LETTERS], 1), comm="a\u202eb", event="c\u202ed")
    return shared_box


@pytest.mark.parametrize("command", [
    "report", "report -g --header", "report -D", "report -v", "script --header", "script -G", "buildid-list",
    "buildid-list --json", "diff perf.data perf.data", "diff --json perf.data perf.data",
    "export --format folded", "export --format svg", "probe -x lib\u202e.so -F",
    "report -i missing\u202e", "report -s key\u202e", "stat true \u202e",
], ids=ascii)
def test_text_and_messages(recorded, command):
    done = recorded.mprof(*command.split(), status=None)
    assert is_escaped(done.stdout + done.stderr)


def test_outputs_for_programs_stay_valid(recorded):
    names = {*map(escaped, FUNCTIONS), LETTERS}
    assert set(recorded.self_samples()) == names
    assert {row[-1] for row in csv.reader(recorded.mprof("report", "-t", ",").stdout.splitlines())} >= names
    assert set(recorded.stacks()) == {escaped("a\u202eb;") + name for name in names}
    drawing = ElementTree.fromstring(recorded.mprof("export", "--format", "svg").stdout)
    assert {title.text.split("\n")[0] for title in drawing.findall(".//{*}title")} >= names
    listed = json.loads(recorded.mprof("buildid-list", "--json").stdout)["build_ids"]
    assert listed[0]["path"].endswith(escaped("lib\u202e.so"))
    recorded.mprof("export", "--format", "pprof", "-o", "out.pb.gz")
    assert is_escaped(gzip.decompress((recorded / "out.pb.gz").read_bytes()).decode(errors="replace"))


def test_the_browser(recorded):
    terminal = Terminal(recorded).run("report")
    terminal.sees(r"f\\xe2\\x80\\xaeg", "q quit|Press")
    assert is_escaped(terminal.screen())
