import os
import platform
import re
import shutil
import time

import pytest
from harness import PROGRAMS, build_id, need
from perfdata import Recording, string
from terminal import Terminal

x86_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")


@pytest.fixture(scope="module")
def recorded(shared_box):
    shared_box.record(shared_box.compile("callers.c"))
    return shared_box


def costs(listing, text):
    """Self and total, in percent, of the one line with this text."""
    (line,) = (line for line in listing.splitlines() if text in line)
    return [float(cell.strip(" %")) if "%" in cell else 0 for cell in (line[:7], line[7:16])]


def test_a_caller_shows_which_call_is_dear(recorded):
    listing = recorded.mprof("annotate", "parent").stdout
    assert costs(listing, "the dear call") == [0, pytest.approx(75, abs=10)]
    assert costs(listing, "the cheap call") == [0, pytest.approx(25, abs=10)]
    assert re.search(r"the cheap call \*/ +-> work", listing)


def test_recursion_counts_once(recorded):
    assert costs(recorded.mprof("annotate", "descend").stdout, "the recursion") == [0, pytest.approx(100, abs=3)]


def test_totals_are_the_report_s(recorded):
    table = recorded.mprof("report", "-s", "sym").stdout
    for name in ("work", "descend", "spin", "main"):
        own, total = re.search(rf"(\S+) +(\S+) +{name}$", table, re.M).groups()
        assert f"# {name} in callers: {own} self, {total} total" in recorded.mprof("annotate", name).stdout


def test_inlined_functions(recorded):
    assert costs(recorded.mprof("annotate", "spin").stdout, "the inlined loop")[0] > 60  # the rest is the kernel's
    assert "inlined in main" in recorded.mprof("annotate", "spin", "--show", "instructions").stdout
    assert costs(recorded.mprof("annotate", "main").stdout, "spin(milli")[0] == 0
    assert costs(recorded.mprof("annotate", "main", "--no-inline").stdout, "spin(milli")[0] > 10


def test_choosing_the_function(recorded):
    for typed, name in (((), "work"), (("PARENT",), "parent"), (("scen",), "descend")):
        assert recorded.mprof("annotate", *typed).stdout.startswith(f"# {name} in")
    assert "Did you mean 'parent'?" in recorded.mprof("annotate", "parnet", status=1).stderr
    assert "no samples" in recorded.mprof("annotate", "-c", "nobody", status=1).stderr


@x86_only
def test_instructions(recorded):
    listing = recorded.mprof("annotate", "parent", "--show", "both").stdout
    assert costs(listing, "<work>")[1] > 60
    assert re.search(r"call \*%r\w+ +-> work", listing) and "vaddps %zmm1, %zmm0, %zmm0" in listing
    target = re.search(r"[v^] j\w+ 0x(\w+)", listing)[1]
    assert f"{target}  > " in listing
    assert "vaddps zmm0, zmm0, zmm1" in recorded.mprof("annotate", "parent", "--show=instructions", "-M", "intel").stdout


def test_source_that_is_missing_moved_or_newer(box):
    shutil.copy(PROGRAMS / "callers.c", box.dir)
    box.record(box.compile(box / "callers.c"), 100)
    (box / "elsewhere").mkdir()
    moved = (box / "callers.c").rename(box / "elsewhere/callers.c")
    listing = box.mprof("annotate", "parent").stdout
    assert "No source" in listing and "--source-dir" in listing and "<work>" in listing and "callers.c:32" in listing
    assert costs(box.mprof("annotate", "parent", "--show", "source").stdout, "callers.c:32")[1] > 50

    listing = box.mprof("annotate", "parent", "--source-dir", "elsewhere").stdout
    assert "the dear call" in listing and "newer" not in listing
    moved.write_text(moved.read_text().replace("dear", "\x1b[2J"))
    os.utime(moved, (time.time() + 60,) * 2)
    listing = box.mprof("annotate", "parent", "--source-dir", "elsewhere").stdout
    assert "callers.c is newer than the binary" in listing and r"the \x1b[2J call" in listing


def test_arm64_code_and_few_samples(box):
    need("ld.lld")
    (box / "arm.c").write_text("__attribute__((noinline)) int leaf(volatile int *n) { while (*n) --*n; return 1; }\n"
                               "int _start(int *n) { return leaf(n) + 1; }\n")
    program = box.compile(box / "arm.c", "--target=aarch64-linux-gnu", "-nostdlib", "-shared", "-fuse-ld=lld",
                          "-fvisibility=hidden", "-Wl,--build-id,-z,separate-code", cc="clang")
    leaf = int(re.search(r"(\w+) +\d+ FUNC.* leaf", box.run("readelf", "-s", program).stdout)[1], 16)
    recording = Recording()
    recording.features[6] = string("aarch64")
    recording.mmap(1, 1 << 30, 1 << 20, program, build_id=build_id(program))
    for offset in [0] * 97 + [4] * 3:
        recording.sample(1, (1 << 30) + leaf + offset)
    recording.save(box)
    listing = box.mprof("annotate", "--show", "instructions").stdout
    if "install libcapstone" in listing:
        pytest.skip("libcapstone is not installed")
    assert re.search(r"97.00% +97.00% +\w+ +ldr w8, \[x0\].*\n +\(3\) +\(3\) +\w+ +v cbz", listing)


def test_in_the_browser(recorded):
    terminal = Terminal(recorded).run("annotate", "parent")
    terminal.is_on("the dear call")
    terminal.press("Tab").is_on("the cheap call")
    terminal.press("BTab", "s").is_on("<work>")
    terminal.press("s").sees("Both", r"callers.c:32 +work\(")
    terminal.press("Enter").sees("^ work ")
    terminal.press("s").is_on(r"BURN\(milliseconds\)")
    terminal.press("Right").is_on(r" 8  BURN\(milliseconds\)")
    terminal.press("a", "Left").sees("Instructions")
    mnemonic = "jle" if platform.machine() == "x86_64" else "b."
    terminal.type(f"/{mnemonic}\r").is_on(re.escape(mnemonic))
    terminal.sees("┌", "└", "→")
    jump = terminal.selected()
    terminal.press("Enter").is_on("›|[↑↓]")
    terminal.press("BSpace", "BSpace").is_on(re.escape(jump.strip()))
    terminal.press("1").sees("▾Self", " spin ")
    terminal.press("i").sees(r"\[no inlines\]", without=" spin ")
    terminal.press("i", "g").type("/work\r").press("a").sees("^ work ", without="no inlines")
    terminal.quit()
