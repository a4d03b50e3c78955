"""A report names the build that ran, or says why it cannot."""

import json
import os
import select
import socket
import stat
import tarfile
import time
import urllib.request

import perfdata
import pytest
from harness import MAY_LEAK, build_id, need, need_own_mounts, wait_until

OTHER_BUILD = ("-Dhot=decoy", "-Dwarm=decoy2")
NO_ID = "-Wl,--build-id=none"
ZEROS = "0000" + "ab" * 18


def record_on_one_cpu(box, *argv):
    """For files that mprof must open before they go. A host that stalls mprof's CPU then stalls the program too."""
    return box.record(*argv, preexec_fn=lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]))


def overwrite_in_place(box):
    (box / "chain").write_bytes(box.compile("chain.c", *OTHER_BUILD, output="other").read_bytes())


CHANGES = {
    "rebuilt": lambda box: box.compile("chain.c", *OTHER_BUILD),
    "overwritten": overwrite_in_place,
    "deleted": lambda box: (box / "chain").unlink(),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("kept_in", ["-N", "--no-names"], ids=["recording", "cache"])
def test_names_survive_the_binary(box, change, kept_in):
    box.record(kept_in, box.compile("chain.c"), 60)
    CHANGES[change](box)
    assert box.hottest() == "hot"
    assert kept_in == "-N" or "hot" in box.perf("script").stdout


@pytest.mark.parametrize("change", CHANGES)
def test_without_a_build_id_or_a_copy_a_changed_binary_has_no_names(box, change):
    box.record("-N", "--no-names", box.compile("chain.c", NO_ID), 60)
    box.shell("ln chain link; touch chain")
    assert box.hottest() == "hot"
    CHANGES[change](box)
    report = box.mprof("report")
    assert "decoy" not in report.stdout and "[chain+0x" in report.stdout
    assert "no build id" in report.stderr


@pytest.mark.parametrize("kept_in", ["-N", "--no-names"], ids=["recording", "cache"])
def test_builds_without_ids_are_told_apart_by_their_contents(box, kept_in):
    box.compile("chain.c", NO_ID)
    box.compile("chain.c", NO_ID, *OTHER_BUILD, output="other")
    record_on_one_cpu(box, kept_in, "sh", "-c", "./chain 150 & ln chain link; wait; cp -p other chain; ./chain 150; rm chain link other")
    if kept_in == "--no-names":
        box.shell("mprof archive; rm -r home/.debug; mprof archive --unpack")
    samples = box.self_samples()
    assert samples["hot"] == pytest.approx(samples["decoy"], rel=0.5)


def test_perf_names_a_binary_that_has_only_a_hash(box):
    box.record(box.compile("chain.c", NO_ID), 60)
    assert " hot+0x" in box.perf("script").stdout
    assert "chain" not in box.mprof("buildid-list").stdout


@pytest.mark.parametrize("ordinary", [False, True])
def test_program_without_an_id_in_a_memfd(box, ordinary):
    box.compile("chain.c", NO_ID)
    box.compile("from_memory.c")
    if ordinary:
        box.become_ordinary_user()
    record_on_one_cpu(box, "--no-names", "./from_memory", "chain", 200)
    assert box.stacks().share(";main;outer;middle;(hot|warm)") > 0.8


def test_library_without_an_id_that_is_deleted_once_loaded(box):
    need_own_mounts()  # for the same privilege, which /proc/PID/map_files needs
    library = box / "one.so"
    (box / "vanish.c").write_text(f'#include <unistd.h>\n__attribute__((constructor)) static void vanish(void) {{ unlink("{library}"); }}')
    box.compile("plugin.c", "vanish.c", "-shared", "-fPIC", "-DNAME=one", NO_ID, output="one.so")
    record_on_one_cpu(box, "--no-names", box.compile("loader.c"), library)
    assert not library.exists() and box.stacks().share(";main;entry;one") > 0.8


@pytest.mark.parametrize("flag", ["-Wl,--build-id", NO_ID])
def test_deleted_library_of_an_ordinary_user(box, flag):
    library = box / "one.so"
    (box / "vanish.c").write_text(f'#include <unistd.h>\n__attribute__((constructor)) static void vanish(void) {{ unlink("{library}"); usleep(200000); }}')
    box.compile("plugin.c", "vanish.c", "-shared", "-fPIC", "-DNAME=one", flag, output="one.so")
    loader = box.compile("loader.c")
    box.become_ordinary_user()
    record_on_one_cpu(box, loader, library)
    assert not library.exists() and box.stacks().share(r"^loader;_start;.*;main;entry;(one|\[one\.so\+0x)") > 0.8


def test_deleted_libraries_of_one_name_are_never_confused(box):
    for name in ("first", "second"):
        (box / f"{name}.c").write_text(f"__attribute__((noinline)) void in_{name}(void) {{ for (volatile int i = 0; i < 2000000; i++); }}\n"
                                       f"volatile int calls; void entry(void) {{ in_{name}(); calls++; }}")
        box.compile(box / f"{name}.c", "-shared", "-fPIC", NO_ID)
    program = box.compile("same_name.c")
    box.become_ordinary_user()
    assert box.record(program, "first", "second").stderr.count("warning") <= 1
    stacks = box.stacks()
    assert stacks.weight("copy.so|;in_") and not stacks.weight("via_first;.*in_second|via_second;.*in_first")


def test_archive_of_a_stripped_binary_without_an_id(box):
    box.compile("inlines.c", NO_ID)
    box.shell("objcopy --only-keep-debug inlines d.debug; strip inlines; objcopy --add-gnu-debuglink=d.debug inlines")
    box.record("--no-names", "./inlines")
    box.shell("rm inlines d.debug")
    box.mprof("archive", "-o", "all.tar.zst")
    assert (box / "all.tar.zst").read_bytes().startswith(b"\x28\xb5\x2f\xfd")
    box.mprof("archive", "--unpack", "all.tar.zst", "--buildid-dir", "elsewhere")
    assert box.hottest("--buildid-dir", "elsewhere") == "leaf"


@pytest.mark.parametrize("flag", ["-Wl,--build-id", NO_ID])
def test_a_large_binary_that_is_overwritten_after_its_run(box, flag):
    """One that is too large to be copied into memory."""
    box.compile("chain.c", flag)
    box.compile("chain.c", flag, *OTHER_BUILD, output="other")
    box.shell("truncate -s 17M chain other; cp chain spare")
    box.record("-N", "sh", "-c", "./chain 600; cp other chain")
    assert "decoy" not in box.self_samples()
    box.record("sh", "-c", "./spare 50; until [ -n \"$(find home -size 17M -name elf)\" ]; do ./spare 50; done; cp other spare")
    assert "hot" in box.self_samples() and "decoy" not in box.self_samples()


def test_mismatch_explains_itself_once(box):
    box.record("-N", "--no-names", box.compile("chain.c", f"-Wl,--build-id=0x{ZEROS}"), 60)
    assert not (box.home / ".debug").exists()
    found = build_id(box.compile("chain.c", *OTHER_BUILD))
    report = box.mprof("report")
    assert "decoy" not in report.stdout
    assert report.stderr.count(f"wanted build id {ZEROS}") == 1
    assert f"{box / 'chain'}: it has build id {found}" in report.stderr and "buildid-cache -a" in report.stderr
    assert f"rejected {box / 'chain'}: it has build id {found}" in box.mprof("buildid-list", "--check").stdout


@pytest.mark.parametrize("replace", ["cp other chain", "cp other next; mv next chain"])
def test_two_builds_at_one_path(box, replace):
    ids = {build_id(box.compile("chain.c")), build_id(box.compile("chain.c", *OTHER_BUILD, output="other"))}
    record_on_one_cpu(box, "--no-names", "sh", "-c", f"./chain 150; {replace}; ./chain 150; rm chain")
    samples = box.self_samples()
    assert samples["hot"] == pytest.approx(samples["decoy"], rel=0.5)
    assert ids <= {hex for _, _, hex, _ in perfdata.File(box / "perf.data").build_ids()}


def test_one_build_whose_code_was_moved_in_the_file(box):
    need("patchelf")
    box.record("--no-names", box.compile("chain.c", "-no-pie"), 60)
    box.shell("mv perf.data before; cp chain moved; patchelf --set-rpath /some/long/path moved")
    box.record("--no-names", "./moved", 60)
    for recording in ("before", "perf.data"):
        assert box.stacks("-i", recording).share(";_start;.*;main;outer;middle;(hot|warm)") > 0.8


def test_one_table_entry_does_not_speak_for_two_files(box):
    box.compile("chain.c")
    box.compile("chain.c", *OTHER_BUILD, output="other")
    box.perf_record("sh", "-c", "./chain 200; mv other chain; ./chain 100")
    stacks = box.stacks()
    assert stacks.share("decoy") < 0.45 < stacks.share(r"\[chain\+0x")


@pytest.mark.parametrize("ordinary", [False, True])
def test_program_that_deletes_itself(box, ordinary):
    box.compile("stacks.c")
    if ordinary:
        box.become_ordinary_user()
    record_on_one_cpu(box, "--no-names", "./stacks", "unlinked")
    assert not (box / "stacks").exists() and box.stacks().share(";main;unlinked;grind") > 0.8


def test_libraries_that_share_an_address(box):
    libraries = [box.compile("plugin.c", "-shared", "-fPIC", f"-DNAME={name}", output=f"{name}.so") for name in ("one", "two")]
    box.record(box.compile("loader.c"), *libraries)
    stacks = box.stacks()
    assert stacks.share(";main;entry;one") > 0.35 < stacks.share(";main;entry;two")


def test_another_binary_at_the_path_in_a_container(box):
    need_own_mounts()
    box.compile("chain.c", output="real")
    box.compile("chain.c", *OTHER_BUILD)
    record_on_one_cpu(box, "--no-names", "unshare", "-m", "sh", "-c", "mount --bind real chain && exec ./chain 200")
    assert box.hottest() == "hot"


def test_cache_is_private_and_in_perf_s_layout(box):
    program = box.compile("chain.c")
    hex, cache = build_id(program), box.home / ".debug"
    recorders = [box.start(box.binary, "record", "-o", f"{n}.data", program, 50) for n in range(4)]
    assert [("warning" in recorder.stderr.read(), recorder.wait()) for recorder in recorders] == [(False, 0)] * 4
    assert os.readlink(cache / ".build-id" / hex[:2] / hex[2:]) == f"../..{program}/{hex}"
    assert [path.read_bytes() for path in (cache / ".build-id" / hex[:2] / hex[2:]).iterdir()] == [program.read_bytes()]
    assert stat.S_IMODE(cache.stat().st_mode) == 0o700


def test_entries_of_perf_are_used_and_checked(box):
    box.perf_record(box.compile("chain.c"), 60)
    (box / "chain").rename(box / "moved")
    assert box.hottest() == "hot"
    (box / "moved").rename(box / "chain")
    overwrite_in_place(box)  # and with it, perf's hard link
    assert "decoy" not in box.mprof("report").stdout


def test_unusable_cache_does_not_cost_the_recording(box):
    (box.home / ".debug").write_text("")
    assert box.record(box.compile("chain.c"), 60).stderr.count("warning") == 1
    assert box.hottest() == "hot"


def test_kernel_symbols_follow_another_boot_s_offset(box):
    recording, text = perfdata.Recording(), 0xFFFFFFFFA1000000
    recording.mmap(-1, text, 0x10000, "[kernel.kallsyms]_text", text, ZEROS, perfdata.KERNEL)
    for offset in (0x10, 0x110, 0x210):
        recording.sample(1, text + offset, misc=perfdata.KERNEL)
    recording.save(box)
    assert f"wanted build id {ZEROS}" in box.mprof("report").stderr
    entry = box.home / ".debug" / ".build-id" / ZEROS[:2] / ZEROS[2:]
    entry.mkdir(parents=True)
    kallsyms = "FFFFFFFF81000000 T _text\r\n\r\n0xffffffff81000000 t first\r\nffffffff81000100 T second\r\nffffffff81000200 T _etext"
    (entry / "kallsyms").write_text(kallsyms)
    assert set(box.self_samples()) == {"first", "second", "[kernel.kallsyms+0x210]"}
    (box / "named").write_text(kallsyms.replace("second", "named"))
    assert "named" in box.self_samples("--kallsyms", "named")


def test_buildid_list_forms(box):
    program = box.compile("chain.c", "-Wl,--build-id=0x00c0ffee00c0ffee")
    box.record(program, 60)
    assert box.mprof("buildid-list", "-i", program).stdout == "00c0ffee00c0ffee\n"
    assert box.mprof("buildid-list", "-k").stdout == box.perf("buildid-list", "-k").stdout
    assert f"00c0ffee00c0ffee {program}\n" in box.mprof("buildid-list", "-H", "--host").stdout
    assert box.mprof("buildid-list", "--guest").stdout == ""
    listed = json.loads(box.mprof("buildid-list", "--json", "--check").stdout)["build_ids"]
    assert listed[0]["path"] == "[kernel.kallsyms]"
    assert next(entry for entry in listed if entry["path"] == str(program))["found"]


def test_names_in_the_recording_do_not_pass_for_a_file(box):
    program = box.compile("chain.c")
    box.record("-N", program, 60)
    assert f"  found {program}\n  the recording has its names\n" in box.mprof("buildid-list", "--check").stdout
    box.mprof("archive")
    assert program.read_bytes() in (box / "perf.data.tar").read_bytes()
    program.unlink()
    assert "not found, but only annotate needs it" in box.mprof("buildid-list", "--check").stdout
    listed = json.loads(box.mprof("buildid-list", "--json", "--check").stdout)["build_ids"]
    assert [(entry["found"], entry["has_names"]) for entry in listed if entry["path"] == str(program)] == [(False, True)]
    assert f"{program} is left out\n  the recording has its names" in box.mprof("archive").stderr


def test_buildid_cache_commands(box):
    listed = lambda: sorted(box.mprof("buildid-cache", "-l").stdout.splitlines())
    first = f"{build_id(box.compile('chain.c'))} {box / 'chain'}"
    box.record("-N", "./chain", 30)
    assert first in box.mprof("buildid-cache", "-M", "perf.data").stdout
    assert first in box.mprof("buildid-cache", "-v", "-a", "chain").stderr
    assert first not in box.mprof("buildid-cache", "-M", "perf.data").stdout
    second = f"{build_id(box.compile('chain.c', *OTHER_BUILD))} {box / 'chain'}"
    box.mprof("buildid-cache", "-u", "chain")
    assert listed() == sorted([first, second])
    assert set(box.perf("buildid-cache", "-l").stdout.splitlines()) & {first, second}
    box.mprof("buildid-cache", "-r", "chain")
    assert listed() == [first]
    box.mprof("buildid-cache", "-a", "chain,/bin/true", "-p", "chain")
    assert len(listed()) == 1
    box.mprof("buildid-cache", "-P")
    assert listed() == [] and not list((box.home / ".debug").rglob("elf"))
    assert "not an ELF file" in box.mprof("buildid-cache", "-a", "perf.data", status=1).stderr


def test_adding_another_kernel_says_so(box):
    (box / "kernel.s").write_text(".text\n.globl _stext, _start\n_stext: _start: .fill 16\n")
    box.compile(box / "kernel.s", "-nostdlib", "-static", f"-Wl,--build-id=0x{ZEROS}", output="vmlinux")
    said = box.mprof("buildid-cache", "-a", "vmlinux").stderr
    assert "not the running kernel" in said and ZEROS in said and box.mprof("buildid-list", "-k").stdout.strip() in said
    assert ZEROS in box.mprof("buildid-cache", "-l").stdout


def test_archive_reports_on_an_empty_machine(box):
    need("dwz")
    box.compile("inlines.c")
    box.shell("""cp inlines twin; dwz -m common -M $PWD/common inlines twin; objcopy --only-keep-debug inlines d.debug
              strip inlines; objcopy --add-gnu-debuglink=d.debug inlines""")
    box.record("--no-names", "./inlines")
    here = box.stacks()
    box.mprof("archive")
    box.shell("rm -r inlines common d.debug home/.debug")
    assert box.stacks() != here
    box.mprof("archive", "--unpack")
    assert box.stacks() == here and here.share(";middle;leaf") > 0.8
    box.shell("rm -r home/.debug; mkdir home/.debug; tar xf perf.data.tar -C home/.debug")
    assert box.stacks() == here


@pytest.mark.parametrize("name, status", [("../escape/%s/elf", 1), ("a/../../../escape/%s/elf", 1), ("link/%s/elf", 0),
                                          ("{box}/escape/%s/elf", 0), (f"wrong/{ZEROS}/elf%.0s", 1), ("stray%.0s", 1)])
def test_unpacking_stays_in_the_cache(box, name, status):
    program = box.compile("chain.c")
    (box / "escape").mkdir()
    with tarfile.open(box / "perf.data.tar", "w") as tar:
        link, member = tarfile.TarInfo("link"), tar.gettarinfo(program)
        link.type, link.linkname = tarfile.SYMTYPE, str(box / "escape")
        member.name = name.format(box=box.dir) % build_id(program)
        tar.addfile(link)
        tar.addfile(member, program.open("rb"))
    box.mprof("archive", "--unpack", "--buildid-dir", "cache", status=status)
    assert len(list(box.dir.rglob("elf"))) == len(list((box / "cache").rglob("elf"))) == 1 - status


def listening_socket():
    listener = socket.create_server(("127.0.0.1", 0))
    return listener, f"http://127.0.0.1:{listener.getsockname()[1]}"


def requests_made(listener):
    """The distinct request lines of the connections that wait on it."""
    lines = set()
    while select.select([listener], [], [], 0)[0]:
        with listener.accept()[0] as connection:
            lines.update(connection.recv(4096).splitlines()[:1])
    return lines


def start_debuginfod(box, *programs):
    """Moves the programs to a server, and returns its URL."""
    need("debuginfod")
    (box / "served").mkdir()
    ids = [build_id(program) for program in programs]
    for program in programs:
        program.rename(box / "served" / program.name)
    listener, url = listening_socket()
    listener.close()
    box.start("debuginfod", "-d", ":memory:", "-p", url.rpartition(":")[2], "-F", "served")

    def serves():
        try:
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            return [opener.open(f"{url}/buildid/{hex}/debuginfo") for hex in ids]
        except OSError:
            return None

    wait_until(serves, "debuginfod to index the programs")
    return url


def test_debuginfod(box):
    program = box.compile("inlines.c")
    box.record("-N", "--no-names", program)
    url = start_debuginfod(box, program)
    without = box.mprof("report")
    assert "leaf" not in without.stdout.split() and "set DEBUGINFOD_URLS" in without.stderr
    assert box.hottest(env={"DEBUGINFOD_URLS": url}) == "leaf"
    box.mprof("archive", env={"DEBUGINFOD_URLS": url})
    box.mprof("archive", "--unpack")
    assert box.hottest() == "leaf"


def test_silent_debuginfod_costs_one_wait_and_hides_nothing(box):
    lost, cached, later = (box.compile("chain.c", f"-Dhot={name}", output=name) for name in ("lost", "cached", "later"))
    box.record("-N", "--no-names", "-o", "first.data", cached, 30)
    box.record("-N", "--no-names", "sh", "-c", "./lost 120; ./cached 30; ./later 30")
    lost.unlink()
    working = {"DEBUGINFOD_URLS": start_debuginfod(box, cached, later)}
    assert box.hottest("-i", "first.data", env=working) == "cached"

    listener, url = listening_socket()
    with listener:
        done = box.mprof("export", env={"DEBUGINFOD_URLS": url, "DEBUGINFOD_TIMEOUT": "1", "MPROF_THREADS": "1"})
        assert len(requests_made(listener)) == 1
    assert ";middle;cached " in done.stdout
    assert "timed out" in done.stderr and "DEBUGINFOD_URLS" not in done.stderr
    # A file that the silent server was not asked for is not remembered as missing.
    assert "later" in box.self_samples(env=working)


def test_a_guests_modules_can_be_named_after_recording(box):
    recording = perfdata.Recording()
    for address in (0xFFFFFFFF81000004, 0xFFFFFFFFC0000004):
        recording.sample(7, address, misc=perfdata.GUEST_KERNEL)
    recording.save(box)
    (box / "kallsyms").write_text("ffffffff81000000 T in_kernel\nffffffff81000200 T _etext\nffffffffc0000000 t in_module\t[extra]\n")
    (box / "modules").write_text("extra 4096 0 - Live 0xffffffffc0000000\n")
    (event,) = box.events("--guestkallsyms", "kallsyms", "--guestmodules", "modules")
    assert {row["sym"]: row["dso"] for row in event["rows"]} == {"in_kernel": "[guest.kernel.kallsyms.7]", "in_module": "[extra]"}


@pytest.mark.parametrize("argv", [[], ["--no-names"]], ids=["recording", "cache"])
def test_a_rename_that_keeps_the_build_id(box, argv):
    first = build_id(box.compile("chain.c", "-g0", "-Dhot=old"))
    box.record(*argv, "-o", "old.data", "./chain", 60)
    if build_id(box.compile("chain.c", "-g0", "-Dhot=new")) != first:
        pytest.skip("this linker's build id covers the names")
    box.record(*argv, "-o", "new.data", "./chain", 60)
    (box / "chain").unlink()
    assert [box.hottest("-i", f"{name}.data") for name in ("old", "new")] == ["old", "new"]
    box.mprof("buildid-cache", "-P")
    assert not [path for path in (box.home / ".debug").rglob("elf*")]


@pytest.mark.parametrize("added", [False, True])
def test_a_rename_that_was_recorded_without_the_cache(box, added):
    first = build_id(box.compile("chain.c", "-g0", "-Dhot=old"))
    box.record("--no-names", "-o", "old.data", "./chain", 60)
    if build_id(box.compile("chain.c", "-g0", "-Dhot=new")) != first:
        pytest.skip("this linker's build id covers the names")
    box.record("-N", "--no-names", "-o", "new.data", "./chain", 60)
    if added:
        box.mprof("buildid-cache", "-a", "chain")
        (box / "chain").unlink()
    assert [box.hottest("-i", f"{name}.data") for name in ("old", "new")] == ["old", "new"]


def test_touching_a_program_after_perf_ran_it_costs_no_names(box):
    box.perf_record(box.compile("chain.c"), 100)
    later = time.time() + 3600
    os.utime(box / "chain", (later, later))
    os.utime(box / "perf.data", (later + 1, later + 1))  # as a copy's would be
    assert box.hottest() == "hot"


@pytest.mark.parametrize("command", ["archive -o perf.data", "archive -o link perf.data", "archive -o perf.data - <perf.data",
                                     "export --format svg -o perf.data -i - <perf.data"])
def test_no_output_replaces_the_recording(box, command):
    box.record(box.compile("chain.c"), 30)
    (box / "link").symlink_to("perf.data")
    before = (box / "perf.data").read_bytes()
    assert "is the recording" in box.shell(f"{box.binary} {command}", status=2).stderr
    assert (box / "perf.data").read_bytes() == before


def test_failures_to_write_name_their_cause(box):
    box.record(box.compile("chain.c"), 30)
    # libarchive 3.6 leaks after a failed write.
    assert "No space left" in box.mprof("archive", "-o", "/dev/full", status=1, env=MAY_LEAK).stderr
    assert "No space left" in box.shell(f"{box.binary} archive --help >/dev/full", status=1).stderr
    box.become_ordinary_user()
    assert "Permission denied" in box.mprof("buildid-cache", "--buildid-dir", "/cache", "-a", "chain", status=1).stderr


def test_perf_s_id_for_a_file_overwritten_during_the_recording(box):
    box.compile("chain.c")
    box.compile("chain.c", *OTHER_BUILD, output="other")
    box.perf_record("sh", "-c", "./chain 300; sleep 1; cp other chain; ./chain 300; : >ended")
    # The file's date places its records in time, and on a busy machine perf takes long to close it.
    os.utime(box / "perf.data", ns=(0, (box / "ended").stat().st_mtime_ns))
    stacks = box.stacks()
    assert stacks.share("decoy") < 0.5 and stacks.share(r"\[chain\+0x") > 0.4


def test_a_copied_recording_does_not_vouch_for_a_later_file(box):
    recording = perfdata.Recording()
    recording.features[3] = perfdata.string(socket.gethostname())
    recording.mmap(1, 0x1000, 0x1000, box.compile("chain.c"))  # a second after this machine started
    recording.sample(1, 0x1000)
    recording.save(box)
    assert "it has changed since it ran" in box.mprof("report").stderr
