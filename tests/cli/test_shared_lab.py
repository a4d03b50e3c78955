"""perf's recordings of guests, modules and arm64, when they lie in ../shared."""

import lzma
import re
from collections import Counter

import pytest
from harness import ROOT

RECORDINGS = ROOT.parent / "shared" / "lab" / "recordings"
pytestmark = pytest.mark.skipif(not RECORDINGS.exists(), reason="needs ../shared")


def unpack(box, path):
    (box / path.stem).write_bytes(lzma.decompress(path.read_bytes()))
    return box / path.stem


def perfs_counts(path):
    """The first event's samples by function, from a saved report."""
    counts = Counter()
    for samples, name in re.findall(r"% +(\d+) .*\[[.kg]\] (?!0x)(\S+)", path.read_text().split("# Samples:")[1]):
        counts[name] += int(samples)
    return counts


def test_two_guests(box):
    folder = RECORDINGS / "kvm-tiny"
    argv = ["-i", folder / "two-guests.data", "--guestmount", folder / "guestmount", "--kallsyms", unpack(box, folder / "host.kallsyms.xz")]
    expected, found = perfs_counts(folder / "report.txt"), box.self_samples(*argv)
    in_kernels = re.findall(r"\[[kg]\] (\S+)", (folder / "report.txt").read_text())
    assert [found[name] for name in in_kernels] == [expected[name] for name in in_kernels]
    assert box.self_samples(*argv, key="machine") == {"host": 207, "guest 93": 196, "guest 97": 198}
    listed = box.mprof("buildid-list", *argv[:2]).stdout
    assert sorted(re.sub(r" \(guest \d+\)", "", listed).splitlines()) == sorted((folder / "buildid-list.txt").read_text().splitlines())


@pytest.mark.parametrize("recording, option, file", [
    ("kallsyms", "--guestkallsyms", "guest-a.kallsyms"), ("vmlinux", "--guestvmlinux", "guest-a.elf"),
    ("plain", "--guestkallsyms", "guest-a.kallsyms"),
])
def test_the_default_guest(box, recording, option, file):
    folder = RECORDINGS / "kvm-tiny"
    found = box.self_samples("-i", folder / f"{recording}.data", option, folder / file, "--guest")
    assert list(found) == ["guest_a_hot", "guest_a_warm", "guest_a_cold"]


def test_a_module(box):
    folder = RECORDINGS / "probe"
    expected = perfs_counts(folder / "module-report.txt")
    found = box.self_samples("-i", folder / "module.data", "--kallsyms", unpack(box, folder / "host.kallsyms.xz"))
    assert {name: found[name] for name in expected} == expected
    box.mprof("buildid-cache", "-a", folder / "wp512.ko")
    assert box.self_samples("-i", folder / "module.data", "-d", "[wp512]") == {name: count for name, count in expected.items() if "wp512" in name}


@pytest.mark.parametrize("program", ["chain", "chain-pac"])
def test_arm64_unwinds_and_annotates(box, program):
    folder = RECORDINGS / "arm64"
    box.mprof("buildid-cache", "-a", unpack(box, folder / f"{program}.xz"))
    argv = ["-i", folder / f"{program}-dwarf.data"]
    assert box.stacks(*argv).share(f"^{program};_start;__libc_start_main.*;__libc_start_call_main;main;outer;middle;leaf_(hot|cold)$") == 1
    assert re.search(r"ldr +x\d", box.mprof("annotate", "--stdio", *argv, "leaf_hot").stdout)
    if program == "chain":
        assert box.self_samples(*argv) == perfs_counts(folder / "chain-dwarf-report.txt")
        assert box.self_samples("-i", folder / "pmu.data") == perfs_counts(folder / "pmu-report.txt")
