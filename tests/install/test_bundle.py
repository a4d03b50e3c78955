"""The bundle, on this machine and in a root that has only busybox."""

import re
import shlex
import shutil
import tarfile

import pytest
from harness import ROOT, need, need_own_mounts
from terminal import Terminal


@pytest.fixture(scope="module")
def bundle(shared_box):
    """The archive, and the name of the directory in it."""
    name = "mprof-" + shared_box.mprof("--version").stdout.split()[1]
    (path,) = ROOT.glob(f"build/{name}-*.tar.gz")
    return path, name


@pytest.fixture(scope="module")
def unpacked(shared_box, bundle):
    """Under a name that would break a search path."""
    archive, name = bundle
    place = shared_box / "an odd:place"
    place.mkdir()
    shared_box.run("tar", "-x", "-f", archive, cwd=place)
    return place / name


class BareRoot:
    def __init__(self, box, archive, name):
        need("busybox")
        need_own_mounts()
        self.box, self.dir = box, box / "root"
        if "INTERP" in box.run("readelf", "-l", shutil.which("busybox")).stdout:
            pytest.skip("needs a static busybox")
        for directory in ("bin", "dev", "proc", "sys", "work"):
            (self.dir / directory).mkdir(parents=True)
        shutil.copy(shutil.which("busybox"), self.dir / "bin")
        shutil.copy(archive, self.dir / "bundle.tar.gz")
        box.compile("inlines.c", "-static", output="root/work/inlines")
        self.shell(f"busybox tar xzf /bundle.tar.gz -C /; busybox ln -s ../{name}/mprof /bin; busybox chown 65534 .")

    def command(self, script, user=0):
        """Runs a script there, with the kernel's file systems mounted as in a container."""
        inside = f"cd /work; export HOME=/work PATH=/bin; {script}"
        return ["unshare", "--mount", "sh", "-ec", 'for fs in dev proc sys; do mount --rbind /$fs "$0/$fs"; done; exec "$@"',
                str(self.dir), "chroot", f"--userspec={user}:{user}", str(self.dir), "/bin/busybox", "sh", "-ec", inside]

    def shell(self, script, user=0, **options):
        return self.box.run(*self.command(script, user), **options)


@pytest.fixture(scope="module")
def bare(shared_box, bundle):
    root = BareRoot(shared_box, *bundle)
    root.shell("mprof record -e cpu-clock ./inlines")
    return root


def test_it_records_and_reports_with_only_busybox(bare):
    done = bare.shell("mprof report")
    assert next(line for line in done.stdout.splitlines() if not re.search(r"^#|\[unsampled\]", line)).endswith(" leaf")
    assert not done.stderr
    assert "_start;" in bare.shell("mprof export").stdout
    assert re.search(r"\bret\b", bare.shell("mprof annotate outer").stdout)


def test_an_ordinary_user_can_record(box, bare):
    box.become_ordinary_user()
    script = "busybox mkdir own; cd own; HOME=$PWD; mprof record -e cpu-clock ../inlines; mprof export"
    assert ";main;outer;middle;leaf " in bare.shell(script, user=65534).stdout


def test_libraries_that_load_on_first_use_are_there(bare):
    (lib,) = bare.dir.glob("mprof-*/lib")
    named = set(re.findall(rb"\0(lib[a-z0-9]+\.so\.)", (lib / "mprof").read_bytes()))
    assert b"libcapstone.so." in named and all(list(lib.glob(f"{stem.decode()}*")) for stem in named)
    bare.shell("mprof archive -o all.tar; mprof archive --unpack all.tar --buildid-dir other")
    assert list((bare.dir / "work/other").rglob("elf"))
    bare.shell("mprof inject --no-names -i perf.data -o nameless.data")
    said = bare.shell("DEBUGINFOD_URLS=file:///work/none mprof report -i nameless.data --buildid-dir none --symfs /bin").stderr
    assert "no server has it" in said


def test_the_browser_needs_no_terminfo_or_locale(box, bare):
    terminal = Terminal(box)
    (box / "browse").write_text(shlex.join(bare.command("TERM=tmux-256color LC_ALL= LANG=en_US.UTF-8 mprof report")))
    terminal.type("clear; sh browse; echo status=$?\r").sees("leaf", "[\u2500-\u259f]")
    terminal.quit()


@pytest.mark.parametrize("own", [{}, {"LD_LIBRARY_PATH": "/own", "TERMINFO_DIRS": "/own", "LOCPATH": "", "odd.name": "1"}])
@pytest.mark.parametrize("command", ["record", "stat"])
def test_programs_inherit_nothing(box, unpacked, own, command):
    through = [unpacked / "mprof", command, "-e", "cpu-clock", "-o", "out"]
    assert box.run(*through, "env", env=own).stdout == box.run("env", env=own).stdout
    assert str(unpacked) not in box.run(*through, "cat", "/proc/self/maps", env=own).stdout


def test_it_is_called_mprof_and_maps_only_its_own_files(box, unpacked):
    (box / "link").symlink_to(unpacked / "mprof")
    name, *maps = box.run("./link", "stat", "-e", "cpu-clock", "sh", "-c", "cat /proc/$PPID/comm /proc/$PPID/maps").stdout.splitlines()
    files = re.findall(r" (/.*)", "\n".join(maps))
    assert name == "mprof"
    assert files and all(file.startswith(str(unpacked)) for file in files)


def test_a_copied_launcher_says_what_is_wrong(box, unpacked):
    shutil.copy(unpacked / "mprof", box.dir)
    assert "symbolic link" in box.run("./mprof", "--version", status=127).stderr


def test_it_has_the_licences(bundle, unpacked):
    notices = unpacked / "licences"
    packages = re.findall(r"^(\S+) +\S+=\S+$", (notices / "README").read_text(), re.M)
    assert {"libc6", "libiberty-dev", "ncurses-base"} <= set(packages)
    assert all((notices / package).stat().st_size for package in packages)
    assert (notices / "common-licenses/LGPL-3").exists()
    with tarfile.open(bundle[0]) as tar:
        assert {(member.name.split("/")[0], member.uid) for member in tar} == {(bundle[1], 0)}
