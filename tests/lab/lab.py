"""Boots Debian's kernel under QEMU's emulation, where a test is root and may change anything.

A boot takes seconds, so a job runs many steps and the tests judge them afterwards:

    steps = Lab(box, modules=["wp512"], programs=["perf"]).boot("step version mprof --version")
    assert "mprof" in steps.ok("version").stdout

The job is a busybox script; `init` defines what else it can call. It runs in the sandbox's
directory, which has the same path and the same home inside and outside.
"""

import os
import re
import shutil
import subprocess
import tempfile
from fnmatch import fnmatch
from pathlib import Path

import pytest
from harness import BUILD, ROOT

HERE = Path(__file__).resolve().parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mprof-lab"
PROGRAMS = HERE / "programs"
ARM64_ROOT = CACHE / "arm64" / "root"
ARM64_CC = CACHE / "arm64" / "cc"
BOOT_TIMEOUT = 400

QEMU = {
    "amd64": ["qemu-system-x86_64", "-cpu", "max", "-vga", "none"],
    "arm64": ["qemu-system-aarch64", "-M", "virt", "-cpu", "max,pauth-impdef=on"],
}
# A clock that counts instructions does not depend on the host's load. arm64's PMU needs one.
STEADY_CLOCK = {"amd64": ["-icount", "shift=1,sleep=off"], "arm64": ["-icount", "shift=0,sleep=off"]}
CONSOLE = {"amd64": "ttyS0", "arm64": "ttyAMA0"}


def debug_files(*modules):
    """The directory with the x86-64 kernel's `vmlinux`, and `MODULE.ko` for each, all with DWARF."""
    subprocess.run([HERE / "setup", "debug", *modules], check=True)
    return CACHE / "amd64" / "debug"


def fetch_kernel(arch, suite):
    done = subprocess.run([HERE / "setup", "kernel", arch, suite], stderr=subprocess.PIPE, text=True)
    if done.returncode:
        pytest.fail(done.stderr, pytrace=False)
    return CACHE / arch / suite / "kernel"


def cross_build():
    build = ROOT / "build" / "arm64"
    search = f"{ARM64_ROOT}/usr/lib/aarch64-linux-gnu/pkgconfig:{ARM64_ROOT}/usr/share/pkgconfig"
    subprocess.run(["make", "-s", f"-j{os.cpu_count()}", "-C", ROOT, "build/arm64/mprof", "BUILD=build/arm64",
                    "SANITIZE=", "CFLAGS=-O1", f"CC={ARM64_CC}",
                    f"PKG_CONFIG=PKG_CONFIG_SYSROOT_DIR={ARM64_ROOT} PKG_CONFIG_LIBDIR={search} pkg-config"],
                   env=os.environ | {"MAKEFLAGS": ""}, check=True)
    return build / "mprof"


def module_name(path):
    return Path(path).name.split(".")[0].replace("-", "_")


class Steps:
    """What each `step NAME COMMAND...` of a job printed, and how it ended."""

    def __init__(self, directory, console):
        self.console = console
        self.results = {
            path.stem: subprocess.CompletedProcess(
                path.stem, int(path.read_text()),
                *(path.with_suffix(suffix).read_text(errors="replace") for suffix in (".out", ".err")))
            for path in directory.glob("*.status")}

    def __getitem__(self, name):
        assert name in self.results, f"the step {name} never ran:\n{self.console}"
        return self.results[name]

    def ok(self, name, status=0):
        assert self[name].returncode == status, self[name].stderr
        return self[name]


class Lab:
    """`programs` are paths, or names on PATH; they and mprof land in /bin, with their libraries.

    `suite` is the release of Debian whose kernel boots, if not this machine's. `modules` may be shell patterns.
    `steady` is for tests that compare times. It is slower, and works with only one CPU.
    """

    def __init__(self, box, arch="amd64", cpus=1, modules=(), programs=(), suite=None, steady=False):
        self.box, self.arch, self.cpus = box, arch, cpus
        self.clock = STEADY_CLOCK[arch] if steady or arch == "arm64" else []
        self.kernel = fetch_kernel(arch, suite) if suite else CACHE / arch / "kernel"
        self.userland = ARM64_ROOT if arch == "arm64" else Path("/")
        self.modules = next((self.kernel / "lib/modules").iterdir())
        self.root = Path(tempfile.mkdtemp(prefix="root-", dir=box.dir))
        self._make_skeleton()
        self._add_modules({"virtio_pci", "9pnet_virtio", "9p", *(name.replace("-", "_") for name in modules)})
        busybox = shutil.which("busybox", path=f"{self.userland}/bin:{self.userland}/usr/bin")
        for program in (busybox, cross_build() if arch == "arm64" else BUILD / "mprof", *programs):
            self._add_program(Path(shutil.which(program)), "bin")
        self._add_library("libbpf.so.1")  # mprof loads it on first use

    def module(self, name):
        """A module's file as Debian ships it."""
        return next(self.modules.rglob(f"{name}.ko*"))

    def compress_module(self, name, tool, suffix):
        """Leaves only a compressed file of it in /lib/modules."""
        path = next(self.root.rglob(f"{name}.ko"))
        Path(f"{path}{suffix}").write_bytes(subprocess.check_output([tool, "-c", path]))
        path.unlink()
        index = next(self.root.rglob("modules.dep"))
        index.write_text(index.read_text().replace(f"/{name}.ko", f"/{name}.ko{suffix}"))

    def add_python(self):
        """Debian's python3, with only as much of its library as `python3 -S` needs, and /turns.py."""
        shutil.copy(ROOT / "tests/programs/turns.py", self.root)
        python = (self.userland / "usr/bin/python3").resolve()
        self._add_program(python, "bin")
        (self.root / "bin/python3").symlink_to(python.name)
        library = Path("usr/lib", python.name)
        for directory in ("encodings", "lib-dynload"):
            (self.root / library / directory).mkdir(parents=True)
        for name in ("os", "encodings/__init__", "encodings/aliases", "encodings/ascii", "encodings/utf_8"):
            shutil.copy(self.userland / library / f"{name}.py", self.root / library / f"{name}.py")

    def boot(self, job, kernel_options=""):
        (self.root / "job").write_text(job)
        shutil.rmtree(self.box / "steps", ignore_errors=True)
        initrd = self.root.with_suffix(".cpio")
        subprocess.run(f"find . | cpio -o -H newc -R 0:0 --quiet >{initrd}", shell=True, cwd=self.root, check=True)
        command = [
            # With a thread for each CPU, QEMU 7.2 can freeze when the kernel patches its own code.
            *QEMU[self.arch], "-accel", "tcg,thread=single", "-smp", str(self.cpus), "-m", "2048", "-nic", "none",
            *self.clock, "-display", "none", "-monitor", "none", "-serial", f"file:{self.box / 'console'}", "-no-reboot",
            "-virtfs", f"local,path={self.box.dir},mount_tag=share,security_model=none",
            "-kernel", next(self.kernel.rglob("vmlinuz*")), "-initrd", initrd, "-append",
            f"console={CONSOLE[self.arch]} quiet panic=-1 mitigations=off cryptomgr.notests {kernel_options}"]
        try:
            subprocess.run(command, stdin=subprocess.DEVNULL, timeout=BOOT_TIMEOUT, check=True)
        finally:
            console = (self.box / "console").read_text(errors="replace")
            print(console)
        assert (self.box / "steps").exists(), "the job did not finish"
        return Steps(self.box / "steps", console)

    def _make_skeleton(self):
        for directory in ("bin", "dev", "etc", "lib", "proc", "sys", "tmp"):
            (self.root / directory).mkdir()
        self.root.chmod(0o755)
        (self.root / "tmp").chmod(0o1777)
        (self.root / "lib64").symlink_to("lib")
        (self.root / "etc/passwd").write_text("root:x:0:0::/:/bin/sh\nnobody:x:65534:65534::/tmp:/bin/sh\n")
        (self.root / "etc/group").write_text("root:x:0:\nnogroup:x:65534:\n")
        (self.root / "share-path").write_text(str(self.box.dir))
        shutil.copy(HERE / "init", self.root)

    def _add_modules(self, names):
        lines = {line.partition(":")[0]: line for line in (self.modules / "modules.dep").read_text().splitlines()}
        wanted = [path for path in lines if any(fnmatch(module_name(path), name) for name in names)]
        files = {file for path in wanted for file in lines[path].replace(":", "").split()}
        self.module_names = sorted(map(module_name, files))
        target = self.root / "lib/modules" / self.modules.name
        for file in (*files, "modules.builtin"):
            (target / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(self.modules / file, target / file)
        (target / "modules.dep").write_text("".join(f"{lines[file]}\n" for file in files))

    def _add_program(self, path, directory):
        shutil.copy(path, self.root / directory)
        dynamic = subprocess.run(["readelf", "-d", path], capture_output=True, text=True).stdout
        for name in re.findall(r"NEEDED.*\[(.*)\]", dynamic):
            self._add_library(name)

    def _add_library(self, name):
        triplet = {"amd64": "x86_64", "arm64": "aarch64"}[self.arch] + "-linux-gnu"
        if not (self.root / "lib" / name).exists():
            places = (self.userland / top / triplet / name for top in ("usr/lib", "lib"))
            self._add_program(next(place for place in places if place.exists()), "lib")
