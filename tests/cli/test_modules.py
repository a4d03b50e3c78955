"""Kernel and module names from copies of kallsyms. tests/lab checks them on real kernels."""

from itertools import permutations

import pytest
from harness import build_id, need_root
from perfdata import GUEST_KERNEL, KERNEL, Recording, string

TEXT, MODULES = 0xFFFFFFFF81000000, 0xFFFFFFFFC0000000
KERNEL_LINES = f"{TEXT:x} T _text\n{TEXT:x} T start\n{TEXT + 0x100:x} T _etext\n"


def recording_of(arch="x86_64"):
    made = Recording()
    made.features[6] = string(arch)
    made.mmap(-1, TEXT, 0x1000, "[kernel.kallsyms]_text", TEXT, misc=KERNEL)
    return made


def names(box, made, symbols, offsets):
    """The (module, function) of a sample at each offset, given (offset, function, module) for kallsyms."""
    for offset in offsets:
        made.sample(1, MODULES + offset, misc=KERNEL)
    made.save(box)
    lines = (f"{MODULES + offset:x} t {name}\t[{module}]\n" for offset, name, module in symbols)
    (box / "kallsyms").write_text(KERNEL_LINES + "".join(lines))
    done = box.mprof("script", "-G", "-F", "ip,sym,dso", "--kallsyms", "kallsyms")
    assert "not using" not in done.stderr
    return [(module.strip("([])"), name) for _, name, module in map(str.split, done.stdout.splitlines())]


@pytest.mark.parametrize("order", list(permutations(range(3))), ids=str)
def test_modules_whose_sizes_overlap(box, order):
    made, starts = recording_of(), [0, 0x2000, 0x4000]
    for index in order:
        made.mmap(-1, MODULES + starts[index], 0x9000, f"[m{index}]", misc=KERNEL)
    symbols = [(start, f"f{index}", f"m{index}") for index, start in enumerate(starts)]
    assert names(box, made, symbols, [start + 8 for start in starts]) == [("m0", "f0"), ("m1", "f1"), ("m2", "f2")]


def test_an_unloaded_module_leaves_its_neighbour_alone(box):
    made = recording_of()
    for start, path in [(0, "[gone]"), (0x2000, "[kept]"), (0, "unloaded module")]:
        made.mmap(-1, MODULES + start, 0x9000, path, misc=KERNEL)
    assert names(box, made, [(0x2000, "still", "kept")], [0x2008]) == [("kept", "still")]


@pytest.mark.parametrize("arch, name", [("aarch64", "first"), ("x86_64", "[unknown]")])
def test_only_on_arm64_may_functions_start_pages_into_a_module(box, arch, name):
    made = recording_of(arch)
    made.mmap(-1, MODULES, 0x9000, "[big]", misc=KERNEL)
    assert names(box, made, [(0x12E0, "first", "big")], [0x12E4]) == [("big", name)]


def test_a_module_that_was_elsewhere_in_another_boot_is_not_named(box):
    made = recording_of("aarch64")
    made.mmap(-1, MODULES, 0x9000, "[big]", misc=KERNEL)
    assert names(box, made, [(0x20, "early", "small"), (0x2020, "first", "big")], [0x2024]) == [("big", "[unknown]")]


@pytest.mark.parametrize("has_file", [True, False])
def test_the_remedy_for_a_module_that_no_file_can_name(box, has_file):
    """An arm64 module is known by its .plt section."""
    made, path, hex_id = recording_of("aarch64"), box / "big.ko", ""
    if has_file:
        (box / "big.c").write_text('__asm__(".section .plt; .byte 0; .text"); int first(void) { return 1; }')
        hex_id = build_id(box.compile(box / "big.c", "-r", "-nostdlib", "-Wl,--build-id", output=path))
    made.mmap(-1, MODULES, 0x9000, path, misc=KERNEL, build_id=hex_id)
    made.sample(1, MODULES + 1, misc=KERNEL)
    made.save(box)
    said = box.mprof("report").stderr
    assert ("only kallsyms tells" in said) == has_file and "Give --kallsyms a copy" in said


def test_a_modules_last_function_reaches_up_to_other_code(box):
    made = recording_of()
    made.mmap(-1, MODULES, 0x9000, "[big]", misc=KERNEL)
    found = names(box, made, [(0, "last", "big"), (0x3000, "bpf_prog_1", "bpf")], [0x2000, 0x3004])
    assert found == [("big", "last"), ("big", "[unknown]")]


@pytest.mark.parametrize("text, reason", [
    ("", "no lines of the form"), ("0000000000000000 T _text\n0000000000000000 t start\n", "addresses are hidden"),
    (f"{TEXT:x} T start\n", "lacks the symbol _"), (None, "No such file"),
])
def test_a_useless_kallsyms_is_not_passed_over_in_silence(box, text, reason):
    need_root()
    box.record("dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=1000")
    if text is not None:
        (box / "copy").write_text(text)
    said = box.mprof("report", "--kallsyms", "copy", status=None).stderr
    assert said.count("copy:") == 1 and reason in said


def test_each_useless_kallsyms_is_named(box):
    made = recording_of()
    made.sample(1, TEXT + 8, misc=KERNEL)
    made.sample(7, TEXT + 8, misc=GUEST_KERNEL)
    made.save(box)
    for name in ("host", "guest"):
        (box / name).write_text("")
    said = box.mprof("report", "--kallsyms", "host", "--guestkallsyms", "guest").stderr
    assert said.count("not using host:") == said.count("not using guest:") == 1


@pytest.mark.parametrize("text, warnings", [
    ("extra 4096 0 - Live 0x0000000000000000\n", 1), (KERNEL_LINES, 1), (f"extra 4096 0 - Live {MODULES:#x}\n", 0), ("", 0)])
def test_a_useless_list_of_a_guests_modules_is_not_passed_over_in_silence(box, text, warnings):
    made = Recording()
    made.sample(7, MODULES + 8, misc=GUEST_KERNEL)
    made.save(box)
    (box / "copy").write_text(text)
    assert box.mprof("report", "--guestmodules", "copy").stderr.count("copy: it gives no module's address") == warnings
    assert box.mprof("report", "--guestmodules", "copy", "-q").stderr == ""
