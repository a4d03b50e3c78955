"""Runs the real mprof, and other tools, in a directory and home of the test's own."""

import json
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = ROOT / "tests" / "programs"
BUILD = Path(os.environ.get("MPROF_BUILD") or ROOT / "build" / "release")
SANITIZED = BUILD.name != "release"
NOBODY = 65534
TIMEOUT = 120
SANITIZER_STATUS = 99
MAY_LEAK = {"LSAN_OPTIONS": "detect_leaks=0"}


def need(*tools):
    for tool in tools:
        if not shutil.which(tool):
            pytest.skip(f"{tool} is not installed")


def need_root():
    if os.geteuid():
        pytest.skip("needs root")


def need_own_mounts():
    need("unshare")
    if subprocess.run(["unshare", "-m", "true"], capture_output=True).returncode:
        pytest.skip("needs a mount namespace: root, outside a container or chroot")


def need_prompt_signals():
    if BUILD.name == "thread":
        pytest.skip("ThreadSanitizer holds signals back, and takes one for itself")


def paranoid():
    return int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())


def wait_until(condition, what, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return result


def build_id(path):
    notes = subprocess.run(["readelf", "-n", path], capture_output=True, text=True).stdout
    return re.search(r"Build ID: (\w+)", notes)[1]


class Stacks(dict):
    """Folded stacks and their weights."""

    def weight(self, pattern=""):
        return sum(weight for stack, weight in self.items() if re.search(pattern, stack))

    def share(self, pattern):
        """Of the sampled time, since what is unsampled depends on the machine."""
        return self.weight(pattern) / (self.weight() - self.weight(r";\[unsampled\]$"))


class Sandbox:
    def __init__(self, directory, mprof):
        self.dir = directory
        self.home = directory / "home"
        self.home.mkdir()
        self.binary = mprof
        self.user = {}
        self.started = []
        # Nothing of the caller's environment may reach a stack dump.
        self.env = {
            "PATH": f"{mprof.parent}:{os.environ['PATH']}",
            "HOME": str(self.home),
            "LC_ALL": "C.UTF-8",
            **{f"{tool}_OPTIONS": f"exitcode={SANITIZER_STATUS}" for tool in ("ASAN", "UBSAN", "TSAN")},
        }

    def __truediv__(self, name):
        return self.dir / name

    def become_ordinary_user(self, uid=NOBODY):
        if paranoid() != 2:
            pytest.skip("needs kernel.perf_event_paranoid=2")
        if not os.geteuid():
            for directory in (self.dir, self.home):
                os.chown(directory, uid, NOBODY)
            self.user = {"user": uid, "group": NOBODY, "extra_groups": []}

    def _options(self, env, options):
        defaults = {"cwd": self.dir, "env": self.env | (env or {}), **self.user}
        defaults |= {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        if "input" not in options:
            defaults["stdin"] = subprocess.DEVNULL
        if options.get("text", True):
            defaults["errors"] = "backslashreplace"
        return defaults | options

    def run(self, *argv, status=0, env=None, **options):
        """Runs any program. `status` is what it must exit with; None allows all but a crash."""
        done = subprocess.run(list(map(str, argv)), timeout=TIMEOUT, **self._options(env, options))
        if status is None:
            assert 0 <= done.returncode != SANITIZER_STATUS, done.stderr
        else:
            assert done.returncode == status, done.stderr
        return done

    def start(self, *argv, env=None, **options):
        """Starts a program in a session of its own, which is killed when the test ends."""
        options = self._options(env, {"start_new_session": True} | options)
        self.started.append(subprocess.Popen(list(map(str, argv)), **options))
        return self.started[-1]

    def shell(self, script, **options):
        return self.run("bash", "-o", "pipefail", "-ec", script, **options)

    def mprof(self, *argv, **options):
        return self.run(self.binary, *argv, **options)

    def perf(self, *argv, **options):
        need("perf")
        return self.run("perf", *argv, **options)

    def record(self, *argv, **options):
        """Records on the clock, so that weights are times on any machine."""
        return self.mprof("record", *(() if "-e" in argv else ("-e", "cpu-clock")), *argv, **options)

    def perf_record(self, *argv, **options):
        """The same with perf, which would otherwise write to the pipe that is its stdout."""
        event = () if "-e" in argv else ("-e", "cpu-clock")
        chains = ("--user-callchains",) if os.geteuid() else ()
        return self.perf("record", "-o", "perf.data", "--no-bpf-event", *chains, *event, *argv, **options)

    def events(self, *argv, **options):
        return json.loads(self.mprof("report", "--json", *argv, **options).stdout)["events"]

    def self_samples(self, *argv, key="sym", **options):
        """The first event's samples, by one sort key."""
        rows = self.events("-s", key, *argv, **options)[0]["rows"]
        return {row[key]: row["samples"] for row in rows if row["samples"]}

    def hottest(self, *argv, **options):
        return next(iter(self.self_samples(*argv, **options)))

    def stacks(self, *argv, **options):
        lines = self.mprof("export", "--format", "folded", *argv, **options).stdout.splitlines()
        return Stacks((line.rpartition(" ")[0], int(line.rpartition(" ")[2])) for line in lines)

    def compile(self, source, *flags, cc="gcc", output=None):
        """Builds a file from tests/programs, or any path, into the sandbox."""
        need(cc)
        output = self.dir / (output or Path(source).stem)
        self.run(cc, "-O2", "-g", "-D_GNU_SOURCE", f"-I{PROGRAMS}", PROGRAMS / source, "-o", output, *flags)
        return output
