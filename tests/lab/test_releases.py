"""The oldest kernel that mprof supports, this machine's Debian's, and the newest that Debian offers."""

import re
import shlex
from bisect import bisect_right
from collections import defaultdict
from types import SimpleNamespace

import known_times
import pytest
import python_turns
from conftest import make_sandbox
from harness import Stacks
from lab import ARM64_CC, HERE, PROGRAMS, Lab, module_name

KERNELS = {"oldest": ("amd64", "bullseye"), "usual": ("amd64", None), "newest": ("amd64", "sid"),
           "newest-arm64": ("arm64", "sid")}
MODULES = ["xfs", "fuse", "overlay", "vfat", "isofs", "nf_nat", "bridge", "tcp_*", "sch_*"]

# Shell commands that run on each x86-64 kernel, once as each user, in a directory of that user's.
# A test finds what one printed in `kernel.steps.ok(f"{user}-{name}")`. Those in ON_ALL run on arm64 too.
# The emulated x86-64 is slow to start -a, so only arm64 records deep stacks that way.
ON_ALL = {"chain": "mprof record -e cpu-clock chain 300 && mprof export --format folded",
          "deep": "mprof record $([ $(id -u)-$(uname -m) != 0-aarch64 ] || echo -a) "
                  "-e cpu-clock:u -F 200 deep 50 4000 t 50 && mprof export --format folded"}
ON_X86 = ON_ALL | {
    "known": "mprof record known_times 400 && echo && mprof export --format folded",
    "group": "mprof record -e '{cpu-clock,page-faults}:S' known_times 50",
    "alone": "mprof record --no-inherit known_times 100 >/dev/null && mprof export --format folded",
}
# What they need from tests/programs, with the compiler's flags.
SOURCES = {"chain.c": [], "deep.c": ["-pthread", "-fomit-frame-pointer"], "known_times.c": ["-pthread"]}

each_user = pytest.mark.parametrize("user", ["root", "nobody"])
x86_only = pytest.mark.parametrize("kernel", [name for name in KERNELS if KERNELS[name][0] == "amd64"], indirect=True)

MODULES_JOB = """
modprobe -a $modules
cat /proc/kallsyms >/tmp/kallsyms
scatter </tmp/kallsyms >/tmp/samples
dd if=/tmp/kallsyms of=kallsyms bs=1M
step scattered mprof record -e cpu-clock -c 10000000 --call-graph none -o - true
cat /steps/scattered.out /tmp/samples >scattered.data
step named mprof script -i scattered.data -F ip,sym,dso
step busy mprof record -e cpu-clock -c 200000 -o busy.data sh -c 'for _ in $(seq 100); do echo >file; rm file; done'
step probe mprof probe -m 9p v9fs_vfs_unlink
step probed mprof record -e probe:v9fs_vfs_unlink -o probed.data sh -c 'echo >file; rm file'
"""
PYTHON_JOB = """
step python mprof record -v -e cpu-clock -o python.data python3 -S /turns.py /steps/python.err
"""
PERF_JOB = """
step perf perf record --no-bpf-event -e cpu-clock -c 10000000 --sample-cpu -o - true
cat /steps/perf.out /tmp/samples >perfs.data
"""


def as_each_user(commands):
    """Each step replaces perf.data. That stays off the shared folder, which is cached by the host's reusable inode numbers."""
    return "echo 2 >/proc/sys/kernel/perf_event_paranoid\nmkdir /root-work\n" + "".join(
        f"step root-{name} sh -c {shlex.quote(f'cd /root-work && {command}')}\nstep nobody-{name} as_nobody sh -c {shlex.quote(command)}\n"
        for name, command in commands.items())


@pytest.fixture(scope="module", params=KERNELS)
def kernel(request, scratch):
    arch, suite = KERNELS[request.param]
    for box in make_sandbox(scratch):
        cc = ARM64_CC if arch == "arm64" else "gcc"
        sources = SOURCES | {PROGRAMS / "scatter.c": []}
        programs = [box.compile(source, *flags, cc=cc) for source, flags in sources.items()]
        job = as_each_user(ON_ALL) + MODULES_JOB
        if arch == "amd64":
            programs.append("perf")
            job = as_each_user(ON_X86) + MODULES_JOB + PERF_JOB
        lab = Lab(box, arch, suite=suite, modules=MODULES, programs=programs, steady=True)
        if request.param != "oldest":
            lab.add_python()
            job += PYTHON_JOB
        steps = lab.boot(f"modules='{' '.join(lab.module_names)}'\n{job}")
        yield SimpleNamespace(name=request.param, box=box, arch=arch, root=lab.root, steps=steps, symbols=Kallsyms(box / "kallsyms"))


class Kallsyms:
    def __init__(self, path):
        self.names, self.functions = defaultdict(set), set()
        for line in path.read_text().splitlines():
            address, kind, name, owner = (*line.split(), "[kernel.kallsyms]")[:4]
            if not name.startswith("$"):
                self.names[int(address, 16)].add((name, owner))
                if kind in "tT" and not re.match(r"\[(kernel\.|bpf|__builtin)", owner):
                    self.functions.add(int(address, 16))
        self.starts = sorted(self.names)

    def at(self, address):
        return self.names[self.starts[bisect_right(self.starts, address) - 1]]

    def check(self, script, has_callers=False):
        """Allows no wrong name in the output of `script -F ip,sym,dso`. Returns the module of each named address."""
        named = {}
        for digits, name, file in re.findall(r"^\s*(ffff\w{12}) ([^[ ]+) \((.*)\)$", script, re.M):
            address, owner = int(digits, 16), file if file.startswith("[") else f"[{module_name(file)}]"
            # A return address may lie just past its function.
            assert (name, owner) in self.at(address) | (self.at(address - 1) if has_callers else set()), digits
            named[address] = owner
        return named

    def check_all_are_named(self, script):
        named = self.check(script)
        print(f"{len(self.functions & named.keys())} of {len(self.functions)} functions are named")
        assert len(self.functions & named.keys()) >= 0.999 * len(self.functions)
        assert len(set(named.values())) >= 36


def script(kernel, *argv):
    return kernel.box.mprof("script", "-F", "ip,sym,dso", *argv).stdout


@each_user
def test_recording(kernel, user):
    lines = kernel.steps.ok(f"{user}-chain").stdout.splitlines()
    stacks = Stacks((line.rpartition(" ")[0], int(line.rpartition(" ")[2])) for line in lines)
    assert stacks.share("^chain;_start;.*;main;outer;middle;hot") > 0.5


@each_user
def test_deep_stacks_are_whole_where_the_helper_loads(kernel, user):
    step = kernel.steps.ok(f"{user}-deep")
    roots = set(re.findall(r"^deep;([^;]*);.*descend;bottom", step.stdout, re.M))
    if user == "root" and kernel.name != "oldest":
        assert re.search(r"^deep;_start;.*;main;(descend;){50}bottom", step.stdout, re.M)
        assert re.search(r";in_thread;(descend;){50}bottom", step.stdout) and "[truncated]" not in roots
    else:
        assert roots == {"[truncated]"}
        assert ("Linux 5.17" if user == "root" else "sudo") in re.search("for whole stacks.*", step.stderr)[0]


def test_python_frames(kernel):
    if kernel.name == "oldest":
        pytest.skip("the BPF helper needs Linux 5.17")
    assert "reading the frames of Python" in kernel.steps.ok("python").stderr
    python_turns.assert_right(kernel.box.stacks("-i", "python.data"))


@x86_only
@each_user
def test_shares_are_true(kernel, user):
    step = kernel.steps.ok(f"{user}-known")
    printed, folded = step.stdout.split("\n\n")
    print(step.stderr, folded[:2000])
    errors = known_times.errors(printed, folded)
    # The emulated CPU is slow, so starts and exits take far more of a short task than real ones do.
    assert max(map(abs, errors.values())) < 5, errors
    assert re.search("^spawner;.*;spawner_work", folded, re.M)


@x86_only
def test_a_group_follows_later_threads_on_the_newest_kernel(kernel):
    assert ("started later were not sampled" in kernel.steps.ok("root-group").stderr) == (kernel.name != "newest")


@x86_only
def test_no_inherit(kernel):
    names = {line.partition(";")[0] for line in kernel.steps.ok("nobody-alone").stdout.splitlines()}
    assert "spawner" in names and "true" not in names


def test_modules_are_named_where_they_run(kernel):
    kernel.symbols.check_all_are_named(kernel.steps.ok("named").stdout)


def test_modules_are_named_from_a_copy_of_kallsyms(kernel):
    kernel.symbols.check_all_are_named(script(kernel, "-i", "scattered.data", "--buildid-dir", "empty", "--kallsyms", "kallsyms"))


@x86_only
def test_modules_are_named_in_perfs_recording(kernel):
    kernel.steps.ok("perf")
    kernel.symbols.check_all_are_named(script(kernel, "-i", "perfs.data", "--kallsyms", "kallsyms"))


def test_modules_are_named_from_their_files_only_if_the_layout_is_known(kernel):
    argv = ["-i", "scattered.data", "--buildid-dir", "empty", "--symfs", kernel.root]
    if kernel.arch == "amd64":
        kernel.symbols.check_all_are_named(script(kernel, *argv))
    else:
        assert not kernel.symbols.check(script(kernel, *argv))
        assert "only kallsyms tells" in kernel.box.mprof("report", *argv).stderr


def test_modules_are_named_from_the_cache(kernel):
    kernel.steps.ok("busy")
    stacks = script(kernel, "-i", "busy.data")
    assert {"[9p]", "[9pnet]"} <= set(kernel.symbols.check(stacks, has_callers=True).values()) and "[9p+" not in stacks


def test_a_probe_on_a_module(kernel):
    kernel.steps.ok("probe")
    kernel.steps.ok("probed")
    assert kernel.box.self_samples("-i", "probed.data") == {"v9fs_vfs_unlink": 1}


def test_a_modules_instructions_are_its_functions_own(kernel):
    listing = kernel.box.mprof("annotate", "--stdio", "--show", "instructions", "-i", "probed.data", "--symfs", kernel.root,
                               "v9fs_vfs_unlink").stdout
    assert re.search(r" (jmp|call|b|bl) \S+ <v9fs_remove>", listing)


def test_a_release_that_has_left_its_mirror_is_explained(box):
    (box.home / ".cache/mprof-lab/amd64/kernel").mkdir(parents=True)
    said = box.run(HERE / "setup", "kernel", "amd64", "bullseye", f"file:{box.dir}", status=1).stderr
    assert "cannot get Debian's bullseye" in said and said.endswith("setup kernel amd64 bullseye MIRROR\n")
