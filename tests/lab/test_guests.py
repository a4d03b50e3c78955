"""A host and two KVM guests whose kernels have the same addresses."""

import re
from collections import Counter
from types import SimpleNamespace

import pytest
from harness import build_id
from lab import PROGRAMS, Lab
from perfdata import GUEST_KERNEL, KERNEL, File

MODULE_ID = "00" + "5a" * 19

JOB = """
modprobe kvm-amd
for guest in ant bee; do
    vmm $guest.elf >/tmp/$guest &
    echo $! >$guest.pid
    cp -r $guest.root mounts/$!
    await grep running /tmp/$guest
done
cat /sys/kernel/notes >host.notes
record="mprof record -e cpu-clock -F 500"
step mount $record -a --guest --guestmount mounts -o mount.data chain 400
ant="-p $(cat ant.pid) --duration 0.7"
step kallsyms $record $ant --guestkallsyms ant.root/proc/kallsyms --guestmodules ant.root/proc/modules -o kallsyms.data
step vmlinux $record $ant --guestvmlinux ant.elf --no-names -o vmlinux.data
step bare $record -a --guest -o bare.data --duration 1.5
"""


def make_guest(box, name):
    """Its kernel, and a copy of its /proc and /sys."""
    elf = box.compile(PROGRAMS / "guest.c", f"-DHOT={name}_hot", "-nostdlib", "-static", "-fno-pie", "-no-pie",
                      "-mcmodel=kernel", "-fno-stack-protector", f"-Wl,--build-id,-T,{PROGRAMS / 'guest.lds'}",
                      output=f"{name}.elf")
    root = box / f"{name}.root"
    for directory in ("proc", "sys/kernel", "sys/module/extra/notes"):
        (root / directory).mkdir(parents=True)
    (root / "proc/kallsyms").write_text(box.run("nm", "-n", elf).stdout.replace("in_module", "in_module\t[extra]"))
    (root / "proc/modules").write_text("extra 4096 0 - Live 0xffffffffc0100000\n")
    box.run("objcopy", "-O", "binary", "-j", ".notes", elf, root / "sys/kernel/notes")
    note_header = (root / "sys/kernel/notes").read_bytes()[:16]
    (root / "sys/module/extra/notes/.note.gnu.build-id").write_bytes(note_header + bytes.fromhex(MODULE_ID))
    return build_id(elf)


@pytest.fixture(scope="module")
def lab(shared_box):
    box = shared_box
    ids = {name: make_guest(box, name) for name in ("ant", "bee")}
    (box / "mounts").mkdir()
    steps = Lab(box, modules=["kvm-amd"], programs=[box.compile(PROGRAMS / "vmm.c"), box.compile("chain.c")]).boot(JOB)
    for name in ("mount", "kallsyms", "vmlinux", "bare"):
        steps.ok(name)
    host_id = (box / "host.notes").read_bytes().partition(b"\x14\0\0\0\3\0\0\0GNU\0")[2][:20].hex()
    return SimpleNamespace(box=box, ids=ids, host_id=host_id, pids={name: int((box / f"{name}.pid").read_text()) for name in ids})


def by_machine(lab, file, *argv, **options):
    machines = {}
    for row in lab.box.events("-i", file, "-s", "machine,sym", *argv, **options)[0]["rows"]:
        if row["samples"]:
            machines.setdefault(row["machine"], Counter())[row["sym"]] = row["samples"]
    return machines


def hottest(machines):
    return {machine: samples.most_common(1)[0][0] for machine, samples in machines.items()}


def test_the_guests_share_addresses(lab):
    ant, bee = ((lab.box / f"{name}.root/proc/kallsyms").read_text() for name in lab.ids)
    assert ant.replace("ant", "bee") == bee


@pytest.mark.parametrize("argv", [[], ["--guestmount", "mounts", "--buildid-dir", "empty"]], ids=["cache", "mount"])
def test_names_each_guests_hot_function(lab, argv):
    machines = by_machine(lab, "mount.data", *argv)
    for name, pid in lab.pids.items():
        assert [sym for sym, _ in machines[f"guest {pid}"].most_common(2)] == [f"{name}_hot", "in_module"]


def test_the_recording_alone_names_every_machine(lab):
    def report(*argv):
        return lab.box.mprof("report", "-s", "machine,dso,sym", *argv).stdout

    lab.box.mprof("inject", "--no-names", "-i", "mount.data", "-o", "nameless.data")
    (lab.box / "empty").mkdir(exist_ok=True)
    alone = report("-i", "mount.data", "--buildid-dir", "empty", "--symfs", "empty")
    assert alone == report("-i", "nameless.data") and "ant_hot" in alone


def test_names_the_hosts_hot_function(lab):
    assert hottest(by_machine(lab, "mount.data", "--host", "-c", "chain")) == {"host": "hot"}
    assert set(by_machine(lab, "mount.data", "--guest")) == {f"guest {pid}" for pid in lab.pids.values()}


def test_the_table_has_every_machine(lab):
    table = File(lab.box / "mount.data").build_ids()
    assert (-1, KERNEL, lab.host_id, "[kernel.kallsyms]") in table
    for name, pid in lab.pids.items():
        assert (pid, GUEST_KERNEL, lab.ids[name], f"[guest.kernel.kallsyms.{pid}]") in table
        assert (pid, GUEST_KERNEL, MODULE_ID, "[extra]") in table


def test_buildid_list(lab):
    lines = lab.box.mprof("buildid-list", "-i", "mount.data").stdout.splitlines()
    assert f"{lab.host_id} [kernel.kallsyms]" in lines
    for name, pid in lab.pids.items():
        assert f"{lab.ids[name]} [guest.kernel.kallsyms.{pid}] (guest {pid})" in lines
    assert lines == sorted(lines, key=lambda line: "(guest" in line)


def test_perf_kvm_agrees(lab):
    kvm = ["kvm", "--host", "--guest", f"--guestmount={lab.box / 'mounts'}"]
    report = lab.box.perf(*kvm, "report", "-i", "mount.data", "--stdio", "-n", "--no-children", "-g", "none", "-s", "sym").stdout
    listed = lab.box.perf(*kvm, "buildid-list", "-i", "mount.data").stdout
    machines = by_machine(lab, "mount.data", "--no-inline")  # perf bills inlined code to its caller
    for name, pid in lab.pids.items():
        assert int(re.search(rf"(\d+) +\[g\] {name}_hot", report)[1]) == machines[f"guest {pid}"][f"{name}_hot"]
        assert lab.ids[name] in listed
    assert int(re.search(r"(\d+) +\[\.\] hot", report)[1]) == machines["host"]["hot"]


def test_guestkallsyms_and_guestmodules(lab):
    (samples,) = by_machine(lab, "kallsyms.data", "--guest", "--guestkallsyms", "ant.root/proc/kallsyms",
                            "--guestmodules", "ant.root/proc/modules").values()
    assert [sym for sym, _ in samples.most_common(2)] == ["ant_hot", "in_module"]


def test_guestvmlinux(lab):
    assert (0, GUEST_KERNEL, lab.ids["ant"], "[guest.kernel.kallsyms]") in File(lab.box / "vmlinux.data").build_ids()
    for argv in ([], ["--guestvmlinux", "ant.elf", "--buildid-dir", "empty"]):
        assert hottest(by_machine(lab, "vmlinux.data", "--guest", *argv)) == {f"guest {lab.pids['ant']}": "ant_hot"}


def test_another_guests_vmlinux_is_refused(lab):
    done = lab.box.mprof("report", "-i", "vmlinux.data", "--guestvmlinux", "bee.elf", "--buildid-dir", "empty")
    assert "_hot" not in done.stdout
    assert lab.ids["ant"] in done.stderr and lab.ids["bee"] in done.stderr


def test_guests_without_symbols_are_counted(lab):
    assert {f"guest {pid}" for pid in lab.pids.values()} <= set(by_machine(lab, "bare.data"))
    done = lab.box.mprof("report", "-i", "bare.data")
    assert "_hot" not in done.stdout and "--guestmount" in done.stderr


def test_symbols_can_be_named_after_recording(lab):
    machines = by_machine(lab, "bare.data", "--guestmount", "mounts", "--guest")
    assert hottest(machines) == {f"guest {pid}": f"{name}_hot" for name, pid in lab.pids.items()}
    for argv in (["--guestkallsyms", "ant.root/proc/kallsyms"], ["--guestvmlinux", "ant.elf"]):
        assert hottest(by_machine(lab, "bare.data", *argv))[f"guest {lab.pids['ant']}"] == "ant_hot"
