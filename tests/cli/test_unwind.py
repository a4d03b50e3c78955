"""Stacks are complete where they can be, and marked where they cannot."""

import platform
import re
import shutil

import pytest
from harness import PROGRAMS, need, need_root

ROOT = r"^stacks;_start;.*;main;"


@pytest.fixture(scope="module")
def built(shared_box):
    shared_box.compile("stacks.c", "-fomit-frame-pointer", "-pthread")
    return shared_box


@pytest.mark.parametrize("kind, pattern", [
    ("deep", ROOT + "deep;(descend;){300}grind"),
    ("realigned", ROOT + "realigned;grind"),
    ("signalled", ROOT + "signalled;raise;.*on_signal;grind"),
    ("threaded", r"^job 7: busy;(?!\[truncated).*;worker;grind"),
    ("forked", ROOT + "forked;grind"),
    ("libc_leaf", ROOT + "libc_leaf;[^;]*strlen"),
    ("vdso", ROOT + "vdso(;|$)"),
    ("bottomless", r"^stacks;\[truncated\];(descend;){500,}grind"),
    ("roomy", r"^stacks;\[truncated\];roomy;grind"),
])
def test_without_frame_pointers(built, kind, pattern):
    built.record("--no-bpf", "./stacks", kind)
    assert built.stacks().share(pattern) > 0.85


def test_truncation_is_reported_with_a_remedy(built):
    assert "-fno-omit-frame-pointer" in built.record("--no-bpf", "./stacks", "roomy").stderr
    assert re.search(r"of stacks are truncated, in stacks", built.mprof("report").stdout)
    assert built.events()[0]["truncated"] > 0.85 * built.events()[0]["samples"]


def test_kernel_chain_continues_past_the_copy(box):
    box.record("--no-bpf", box.compile("stacks.c", "-O1", "-fno-omit-frame-pointer"), "roomy")
    assert box.stacks().share(";main;roomy;grind") > 0.85


def test_frame_pointer_chain_is_truncated_only_at_the_limit(box):
    box.record("--call-graph", "fp", box.compile("stacks.c", "-O0"), "deep", "realigned")
    stacks = box.stacks()
    assert stacks.share(r"\[truncated\];(descend;){100,}grind") > 0.35
    assert stacks.weight(r"\[truncated\].*realigned;grind$") == 0


@pytest.mark.parametrize("cc, flags", [
    ("gcc", "-no-pie"), ("gcc", "-static"), ("gcc", "-static-pie"), ("gcc", "-fuse-ld=gold"),
    ("gcc", "-fuse-ld=lld"), ("gcc", "-fuse-ld=mold"), ("clang", "-fuse-ld=lld"),
    ("gcc", "-fno-asynchronous-unwind-tables"), ("gcc", "-Wl,--build-id=none"),
])
def test_layouts(box, cc, flags):
    if "-fuse-ld" in flags:
        need("ld." + flags.partition("=")[2])
    box.record(box.compile("chain.c", flags, cc=cc), 100)
    assert box.stacks().share("^chain;_start;.*;main;outer;middle;(hot|warm)") > 0.8


def test_code_without_cfi_is_crossed_by_frame_pointer(box):
    box.record(box.compile("chain.c", "-g0", "-O0", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"), 100)
    assert box.stacks().share("^chain;_start;.*;main;outer;middle;(hot|warm)") > 0.8


def test_code_without_cfi_or_frame_pointer_keeps_its_caller(box):
    box.record(box.compile("chain.c", "-g0", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"), 100)
    assert box.stacks().share("^chain;_start;.*;main;outer;middle;(hot|warm)") > 0.8


def test_frames_made_with_lea(box):
    if platform.machine() != "x86_64":
        pytest.skip("only gcc for x86 makes them")
    box.record(box.compile("chain.c", "-g0", "-fno-asynchronous-unwind-tables", "-mtune=bonnell"), 100)
    assert box.stacks().share("^chain;_start;.*;main;outer;middle;(hot|warm)") > 0.8


def test_dynamic_linker_start_is_a_root(box):
    box.record("-F", 10000, "sh", "-c", "for i in $(seq 40); do /bin/true; done")
    stacks = box.stacks()
    assert stacks.weight(r"^true;\[truncated\]") < 0.15 * stacks.weight("^true;")


def test_32_bit_process(box):
    if platform.machine() != "x86_64" or box.shell("echo 'int main(){}' | gcc -m32 -xc - && ./a.out", status=None).returncode:
        pytest.skip("cannot build or run 32-bit x86 programs")
    box.record(box.compile("stacks.c", "-m32"), "signalled", "vdso", "realigned")
    stacks = box.stacks()
    assert stacks.share(ROOT) > 0.9
    assert stacks.share("signalled;.*sigreturn;on_signal;grind") > 0.25


def chains(box, *argv):
    text = box.shell("mprof inject --unwind -i perf.data " + " ".join(argv) + " | mprof script -i - --no-inline -F tid,ip,sym").stdout
    return text.split("\n\n")


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_cached_rules_agree_with_libunwind(box, compiler):
    need(compiler)
    box.record("--call-graph", "raw", "--duration", 1.5, compiler, "-O2", "-c", PROGRAMS / "templates.cpp", status=None)
    ours, theirs = chains(box), chains(box, "--unwinder", "libunwind")
    complete = [(a, b) for a, b in zip(ours, theirs, strict=True) if "[truncated]" not in b]
    assert len(complete) > 0.8 * len(ours) > 100
    assert [a for a, _ in complete] == [b for _, b in complete]


def test_libunwind_agrees_across_signals(built):
    built.record("--unwinder", "libunwind", "./stacks", "signalled", "realigned")
    assert built.stacks().share(ROOT + "(signalled;raise;.*on_signal|realigned);grind") > 0.85


def test_dumps_of_perf_unwind_and_shrink(box):
    box.perf_record("--call-graph", "dwarf", box.compile("chain.c"), 100)
    box.mprof("inject", "--unwind", "-i", "perf.data", "-o", "small.data")
    assert box.stacks().share("^chain;_start;.*;main;outer;middle;") > 0.8
    assert box.stacks() == box.stacks("-i", "small.data")
    assert (box / "small.data").stat().st_size < (box / "perf.data").stat().st_size / 12
    assert "middle" in box.perf("script", "-i", "small.data").stdout


def test_go(box):
    need("go")
    shutil.copy(PROGRAMS / "spin.go", box.dir)
    box.run("go", "build", "spin.go")
    box.record("./spin")
    stacks = box.stacks()
    assert stacks.share(r"^spin;runtime.goexit[^;]*;runtime.main;main.main;main.caller;main.leaf") > 0.4
    assert stacks.share(r"\[truncated\]") < 0.1
    assert stacks.weight(r";runtime[^;]*;runtime\.mcall[;.]") == 0


def test_assembly_is_never_given_a_false_caller(box):
    if platform.machine() != "x86_64":
        pytest.skip("the assembly is x86-64's")
    box.record(box.compile("assembly.c", "-O0"))
    stacks = box.stacks()
    for leaf in ("frameless", "pushing"):
        assert stacks.share(f"^assembly;_start;.*;main;caller;{leaf}$") > 0.2
    assert stacks.share(r"^assembly;\[truncated\];opaque$") > 0.2
    assert stacks.weight(";main;(frameless|pushing|opaque)") == 0


def test_coroutine_stack_is_whole(built):
    built.record("./stacks", "switched")
    assert built.stacks().share(r"^stacks;(?!\[truncated)[^;]*;coroutine;grind") > 0.85


def test_time_in_exec_is_not_billed_to_the_next_program(box):
    need_root()
    box.record("-F", 10000, box.compile("relay.c", "-static"), 200)
    stacks = box.stacks()
    assert stacks.weight("load_elf_binary") > 0 == stacks.weight(r"\[truncated\];(?!execve;).*load_elf_binary")


def test_unwinding_in_place_keeps_dumps_that_it_cannot_use(box):
    box.record("-N", "--call-graph", "raw", box.compile("chain.c"), 30)
    before = (box / "perf.data").read_bytes()
    (box / "chain").unlink()
    assert "left as it was" in box.mprof("inject", "--unwind", "-i", "perf.data", "-o", "perf.data", status=1).stderr
    assert (box / "perf.data").read_bytes() == before


def test_go_in_the_vdso(box):
    need("go")
    (box / "now.go").write_text('package main\nimport "time"\nfunc main() { for i := 0; i < 4000000; i++ { time.Now() } }\n')
    box.run("go", "build", "now.go")
    box.record("./now")
    # Go 1.24 has one more function on the way.
    assert box.stacks().share(r"^now;runtime.goexit[^;]*;runtime.main;main.main;time.Now;(time.runtimeNow;)?time.now") > 0.7


def test_the_system_call_that_returns_from_a_signal(box):
    need_root()
    (box / "raiser.c").write_text("""#include <signal.h>
        #include "burn.h"
        static void ignore(int number) {}
        int main(void) { signal(SIGUSR1, ignore); while (cpu_milliseconds() < 400) raise(SIGUSR1); }""")
    box.record(box.compile(box / "raiser.c"))
    assert box.stacks().share(r"\[truncated\]") < 0.04
