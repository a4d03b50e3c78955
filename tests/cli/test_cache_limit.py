"""The cache stays within its limit, and never loses an entry that a recording needs."""

import os
import re
import shutil
import signal
import time

import pytest
from harness import build_id, wait_until

TINY = {"MPROF_CACHE_LIMIT": "1k"}


def build(box, name, padding=0):
    program = box.compile("chain.c", f"-Dhot={name}", output=name)
    os.truncate(program, program.stat().st_size + padding)
    return program


def states(box):
    """By the base name of each entry: "kept" or "expires"."""
    rows = [line.split() for line in box.mprof("buildid-cache", "-l", "-v").stdout.splitlines()]
    return {os.path.basename(row[-1]): row[-2] for row in rows}


def record(box, *argv, **options):
    """With no samples in the kernel, whose symbols take long to copy."""
    return box.record("-e", "cpu-clock:u", *argv, **options)


def test_least_recently_used_goes_first(box):
    for name in ("one", "two", "three"):
        build(box, name, padding=10 << 20)
    for name in ("one", "two", "one", "three"):
        record(box, "-o", f"{name}.data", f"./{name}", 20, env={"MPROF_CACHE_LIMIT": "0.028 GiB"})
    assert {"one", "two", "three"} & set(states(box)) == {"one", "three"}
    (box / "two").unlink()
    assert box.hottest("-i", "two.data") == "two"
    record(box, "true", env={"MPROF_CACHE_LIMIT": "0"})
    assert "one" in states(box)
    record(box, "true", env=TINY)
    assert states(box) == {}


def test_an_unchanged_cache_is_not_scanned(box):
    record(box, build(box, "one"), 20)
    (box.home / ".debug/.mprof/new-abandoned").write_text("")
    record(box, "-c", 10**9, "true")  # No sample, so no new entry.
    assert (box.home / ".debug/.mprof/new-abandoned").exists()
    record(box, build(box, "two"), 20)
    assert not (box.home / ".debug/.mprof/new-abandoned").exists()


NEEDS = {
    "no names": "mprof record --no-names ./one 20",
    "no names or copies": "mprof record -N --no-names ./one 20",
    "raw": "mprof record --call-graph raw ./one 20",
    "pipe": "mprof record -o - ./one 20 >piped",
    "injected": "mprof inject -i perf.data -o - >piped",
    "cut short": "head -c -100 perf.data >cut; mprof report -i cut",
    "added": "mprof buildid-cache -a one",
    "unpacked": "mprof archive; mprof archive --unpack",
    "untarred": "mprof archive; tar xf perf.data.tar -C home/.debug",
    "ledger lost": "rm -r home/.debug/.mprof",
}


@pytest.mark.parametrize("need", NEEDS)
def test_an_entry_that_is_needed_stays(box, need):
    record(box, build(box, "one"), 20)
    assert states(box)["one"] == "expires"
    box.shell(NEEDS[need].replace("record", "record -e cpu-clock:u"))
    record(box, "./one", 20, env=TINY)
    assert states(box)["one"] == "kept"


def test_an_entry_of_perf_s_stays_when_its_file_is_replaced(box):
    box.perf("buildid-cache", "-a", build(box, "one"))
    record(box, "./one", 20, env=TINY)
    assert states(box) == {"one": "kept"}


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_running_recorder_s_entry_stays(box, ending):
    program = build(box, "one")
    recorder = box.start(box.binary, "record", "-e", "cpu-clock:u", "-o", "long.data", "sh", "-c", "./one 20; exec sleep 100", env=TINY)
    wait_until(lambda: "one" in states(box), "the copy")
    record(box, program, 20, env=TINY)
    assert states(box)["one"] == "kept"
    recorder.send_signal(ending)
    recorder.wait()
    record(box, "true", env=TINY)
    assert ("one" in states(box)) == (ending == signal.SIGKILL)


def test_list_gives_sizes_and_dates(box):
    program = build(box, "one")
    os.truncate(program, 2_500_000)
    days = {time.strftime("%F", time.gmtime())}
    listed = box.mprof("buildid-cache", "-a", program, "-l", "-v", env={"TZ": "UTC", "MPROF_CACHE_LIMIT": "500m"})
    days.add(time.strftime("%F", time.gmtime()))
    assert re.fullmatch(rf"{build_id(program)} +2\.5 MB  ({'|'.join(days)}) \d\d:\d\d  kept +{program}\n", listed.stdout)
    assert "524.3 MB" in listed.stderr


@pytest.mark.parametrize("limit", ["lots", "-1", "4X", "1e9", "nan", "G", "4 G 5"])
def test_a_bad_limit_is_refused(box, limit):
    said = box.mprof("buildid-cache", "-l", "-v", env={"MPROF_CACHE_LIMIT": limit}, status=2).stderr
    assert f"MPROF_CACHE_LIMIT is '{limit}'" in said and "500M" in said


def test_purging_leaves_no_interrupted_copy(box):
    cache = box.home / ".debug"
    record(box, "--no-names", build(box, "one"), 20)
    first_release_s = cache / "some/program" / ("ab" * 20) / ".new-12-34"
    first_release_s.parent.mkdir(parents=True)
    for copy in (first_release_s, cache / ".mprof/new-12-34"):
        shutil.copy(box / "one", copy)
    box.mprof("buildid-cache", "-P")
    assert [path for path in cache.rglob("*") if not path.is_dir()] == []
