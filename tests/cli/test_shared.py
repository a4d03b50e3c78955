"""Programs and recordings made elsewhere, when they lie in ../shared."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
from harness import ROOT, need, need_own_mounts

SHARED = ROOT.parent / "shared"
EXPECTED = SHARED / "corpus" / "expected.json"


@pytest.mark.parametrize("case", sorted(path.parent.name for path in SHARED.glob("cases/*/expect")))
def test_case(box, case):
    folder = SHARED / "cases" / case
    script = (folder / "case.sh").read_text()
    need(*(tool for tool in ("lld", "dwz", "xz", "node") if re.search(rf"\b{tool}\b", script)))
    if "unshare" in script:
        need_own_mounts()
    box.run("sh", folder / "case.sh", "build", "built")
    box.mprof("record", *shlex.split(box.run("sh", folder / "case.sh", "cmd", "built").stdout))
    stacks = box.stacks()
    for path in re.findall(r"/tmp/perf-\d+\.map", box.mprof("buildid-list").stdout):
        Path(path).unlink()
    for pattern in (folder / "expect").read_text().splitlines():
        assert stacks.share(pattern) >= 0.8


@pytest.mark.parametrize("name", json.loads(EXPECTED.read_text()) if EXPECTED.exists() else [])
def test_corpus(box, name):
    expected = json.loads(EXPECTED.read_text())[name]
    shutil.copy(SHARED / "corpus" / f"{name}.data", box / "perf.data")
    events = box.events("-s", "comm,dso")
    assert [[event["samples"], event["period"]] for event in events] == expected["events"]
    assert sorted({line.split()[0] for line in box.mprof("buildid-list").stdout.splitlines()}) == expected.get("buildids", [])
    if "by_comm_dso" in expected:
        rows = next(event for event in events if event["samples"])["rows"]
        assert sorted([row["comm"], row["dso"], row["samples"]] for row in rows if row["samples"]) == sorted(expected["by_comm_dso"])
    box.shell("mprof script -q >/dev/null; mprof inject -q -z -i perf.data | mprof inject -q -o copy")
    assert box.events("-s", "comm,dso", "-i", "copy") == events
