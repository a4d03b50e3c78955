"""The host's kernel and modules, across a reboot that moves them."""

import json
from types import SimpleNamespace

import pytest
from harness import build_id
from lab import PROGRAMS, Lab
from perfdata import KERNEL, File

# Each module's file in the lab, and the functions that can be its hottest.
MODULES = {"wp512": ("wp512.ko", {"wp512_process_buffer"}), "md4": ("md4.ko.xz", {"md4_update", "md4_transform"}),
           "rmd160": ("rmd160.ko.zst", {"rmd160_transform"})}

PREPARE = """
step text grep -m1 ' _text$' /proc/kallsyms
step id mprof buildid-list -k
modprobe algif_hash
record="mprof record -e cpu-clock -F 500"
"""
FIRST_BOOT = PREPARE + """
modprobe wp512
insmod md4.ko
step record $record --no-names sh -c 'digest 300 wp512; digest 300 md4; insmod rmd160.ko; digest 300 rmd160'
step report mprof report --json -s dso,sym
rmmod rmd160 md4
step reused $record -o reused.data sh -c 'for name in md4 rmd160; do insmod $name.ko; digest 300 $name; rmmod $name; done'
echo 2 >/proc/sys/kernel/kptr_restrict
step hidden $record -o hidden.data digest 100 wp512
"""
SECOND_BOOT = PREPARE + """
insmod rmd160.ko
modprobe wp512
step report mprof report --json -s dso,sym
step uncached mprof report --json -s dso,sym --buildid-dir empty
step record $record --no-names -o second.data digest 300 wp512
"""


@pytest.fixture(scope="module")
def lab(shared_box):
    box = shared_box
    lab = Lab(box, modules=["algif_hash", *MODULES], programs=[box.compile(PROGRAMS / "digest.c")])
    for name, tool, suffix in (("md4", "xz", ".xz"), ("rmd160", "zstd", ".zst")):
        lab.compress_module(name, tool, suffix)
        box.run("cp", lab.module(name), ".")
    first, second = lab.boot(FIRST_BOOT), lab.boot(SECOND_BOOT, "nokaslr")
    return SimpleNamespace(box=box, module=lab.module, root=lab.root, first=first, second=second)


def samples(event):
    return {(row["dso"], row["sym"]): row["samples"] for row in event["rows"] if row["samples"]}


def reported(steps, name):
    return samples(json.loads(steps.ok(name).stdout)["events"][0])


def hottest_in(rows, module):
    return next(sym for dso, sym in rows if module in dso)


@pytest.mark.parametrize("name", MODULES)
def test_modules_have_their_own_maps_names_and_ids(lab, name):
    file, functions = MODULES[name]
    assert hottest_in(reported(lab.first, "report"), name) in functions
    (entry,) = (entry for entry in File(lab.box / "perf.data").build_ids() if entry[3].endswith(file))
    assert entry[:3] == (-1, KERNEL, build_id(lab.module(name)))


def test_modules_that_come_and_go_at_one_address_stay_apart(lab):
    lab.first.ok("reused")
    lines = lab.box.mprof("script", "-i", "reused.data", "-G", "-c", "digest", "-F", "pid,ip,sym,dso").stdout.splitlines()
    modules = {}
    for line in lines:
        modules.setdefault(line.split()[0], set()).update(name for name in MODULES if name in line)
    first, second = modules.values()
    assert first <= {"md4"} and second <= {"rmd160"} and first | second


@pytest.mark.parametrize("name", MODULES)
def test_names_from_a_modules_file(lab, name):
    rows = samples(lab.box.events("-s", "dso,sym", "--symfs", lab.root, "--buildid-dir", "empty")[0])
    assert hottest_in(rows, name) in MODULES[name][1]


def test_a_call_that_the_loader_fills_in_is_not_named(lab):
    listing = lab.box.mprof("annotate", "--stdio", "--show", "instructions", "--symfs", lab.root, "wp512_process_buffer").stdout
    calls = [line for line in listing.splitlines() if " call" in line]
    assert calls and not any("<" in line for line in calls)


def test_a_report_is_the_same_after_a_reboot(lab):
    if lab.first.ok("text").stdout == lab.second.ok("text").stdout:
        pytest.skip("the kernel chanced on the same address")
    before = reported(lab.first, "report")
    assert any(dso == "[kernel.kallsyms]" and sym[0] != "[" for dso, sym in before)
    assert reported(lab.second, "report") == before
    assert reported(lab.second, "uncached").keys() >= {row for row in before if row[0] == "[kernel.kallsyms]"}
    assert samples(lab.box.events("-s", "dso,sym")[0]).items() >= {item for item in before.items() if item[0][0][0] == "["}


def test_symbols_cached_in_one_boot_serve_the_next(lab):
    lab.second.ok("record")
    stacks = lab.box.stacks("-i", "second.data")
    assert stacks.weight("do_syscall_64;.*hash_sendmsg;.*wp512_process_buffer") > 0.8 * stacks.weight("wp512_process_buffer")


def test_a_wrong_vmlinux_is_refused_with_both_ids(lab):
    wrong = lab.box.compile("chain.c", output="vmlinux")
    for cache in ([], ["--buildid-dir", "empty"]):
        done = lab.box.mprof("report", "-k", wrong, *cache)
        assert lab.first.ok("id").stdout.strip() in done.stderr and build_id(wrong) in done.stderr


def test_hidden_addresses_give_no_names_and_a_reason(lab):
    lab.first.ok("hidden")
    done = lab.box.mprof("report", "-i", "hidden.data")
    assert "kptr_restrict" in lab.first["hidden"].stderr and "kptr_restrict" in done.stderr
    assert "do_syscall_64" not in done.stdout
