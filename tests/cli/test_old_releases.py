"""What earlier releases stored still opens whole. tests/releases/capture made the files."""

import shutil

import pytest
from harness import ROOT

FIELDS = "comm,tid,time,period,event,ip,sym,dso,srcline"
NAMES = {
    "file": ["spin", "work", "program.c:", "made_code"],
    "compressed": ["spin", "work", "program.c:", "made_code"],
    "pipe": ["spin", "work", "program.c:"],
    "before-renaming": ["work_one"],
    "after-renaming": ["work_two"],
}


@pytest.fixture(params=["0.1.0"])
def stored(request, box):
    """Unpacks a release's recordings and archive, with its cache as the home's."""
    box.run("tar", "-xzf", ROOT / "tests" / "releases" / f"{request.param}.tar.gz")
    shutil.move(box / ".debug", box.home)


def assert_reads_as_it_did(box, name):
    text = box.mprof("script", "-i", f"{name}.data", "-F", FIELDS).stdout
    assert text == (box / f"{name}.txt").read_text()
    assert [word for word in NAMES[name] if word not in text] == []


@pytest.mark.parametrize("name", NAMES)
def test_recordings_and_their_cache(box, stored, name):
    assert_reads_as_it_did(box, name)


def test_archive(box, stored):
    shutil.rmtree(box.home / ".debug")
    assert "work" not in box.mprof("script", "-i", "file.data", "-F", FIELDS).stdout
    box.mprof("archive", "--unpack", "file.tar")
    assert_reads_as_it_did(box, "file")


def test_its_cache_never_expires(box, stored):
    box.record(box.compile("chain.c"), 20, env={"MPROF_CACHE_LIMIT": "1k"})
    for name in NAMES:
        assert_reads_as_it_did(box, name)
