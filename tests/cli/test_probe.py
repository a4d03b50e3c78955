"""mprof probe on programs: the probes fire here, in groups of the tests' own."""

import os
import re
import uuid

import pytest
from harness import PROGRAMS, build_id, need, need_root, wait_until

SOURCE = (PROGRAMS / "probed.c").read_text().splitlines()
BUILDS = {
    "gcc-O0": ("gcc", "-O0"),
    "gcc-O2": ("gcc", "-O2"),
    "gcc-O2-dwarf4-no-pie": ("gcc", "-O2", "-gdwarf-4", "-no-pie"),
    "clang-O0": ("clang", "-O0"),
    "clang-O2": ("clang", "-O2"),
}


def line_of(text):
    return next(number for number, line in enumerate(SOURCE, 1) if text in line)


def tagged(tag):
    return f"probed.c:{line_of(f'tag: {tag} ')}"


class Probes:
    """Adds probes under a group that no one else has."""

    def __init__(self, box):
        need_root()
        if box.mprof("probe", "-l", status=None).returncode or not os.path.exists("/sys/bus/event_source/devices/uprobe"):
            pytest.skip("needs uprobes and tracefs")
        self.box, self.group = box, f"mprof_test_{uuid.uuid4().hex[:12]}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.box.mprof("probe", "-d", f"{self.group}:*", status=None)
        assert not self.listed()

    def add(self, program, *flags, status=0, **specs):
        words = [word for name, spec in specs.items() for word in ("-a", f"{self.group}:{name}={spec}")]
        return self.box.mprof("probe", "-x", program, *flags, *words, status=status)

    def listed(self):
        return self.box.mprof("probe", "-l", f"{self.group}:*").stdout.splitlines()

    def record(self, *command):
        self.box.record("-e", f"{self.group}:*", *command)
        return self.parse(self.box.mprof("script", "-G", "-F", "event,trace").stdout)

    def parse(self, text):
        """Each event's firings, as the text of their arguments."""
        fired = {}
        for event, values in re.findall(rf"{self.group}:(\w+): +\([^)]*\) ?(.*)", text):
            fired.setdefault(event, []).append(values.strip())
        return fired


@pytest.fixture
def probes(box):
    with Probes(box) as own:
        yield own


@pytest.fixture(scope="module")
def program(shared_box):
    return shared_box.compile("probed.c")


@pytest.fixture(scope="module")
def unoptimized(shared_box):
    return shared_box.compile("probed.c", "-O0", output="unoptimized")


def dry_run(box, program, *words, **options):
    return box.mprof("probe", "-x", program, "-D", *words, **options)


@pytest.mark.parametrize("build", BUILDS)
def test_probes_read_the_right_values(box, probes, build):
    cc, *flags = BUILDS[build]
    program = box.compile("probed.c", *flags, cc=cc)
    # Taking a probe down makes the kernel wait, so each event reads a lot.
    probes.add(
        program,
        scalars="scalars a b c:u8 s=text:string e f:u on_stack also_on_stack",
        members="follow a->name:string a->label a->b.c[2] a->area a->sides a->colour a->grid[1][2] a->corners[1].y "
                "a->next->b.c[2] counter origin.x zeroed m=motto:string",
        by_value=f"{tagged('copied')} p.x p.y",
        result="follow%return $retval->sides $retval->name:string counter",
        locals=f"{tagged('locals')} product local.x calls",
        entry="count_down n",
        inlined="twice amount",
    )
    assert probes.record(program) == {
        "scalars": ['a=-1 b=8589934592 c_u8=200 s="hello" e=-5 f_u=6 on_stack=77 also_on_stack=-88'],
        "members": ['name="square" label="sq" a_b_c_2=-9 area=1099511627776 sides=4 colour=300 grid=6 y=4 '
                    'a_next_b_c_2=33 counter=41 x=-3 zeroed="z" m="measure"'],
        "by_value": ["x=11 y=22"],
        "result": ['sides=3 name="triangle" counter=41'],
        "locals": ["product=138 x=5 calls=7"],
        "entry": ["n=3"],
        "inlined": ["amount=100", "amount=200"],
    }


def test_a_line_fires_each_time_that_it_runs(probes, program):
    probes.add(program, loop=f"{tagged('loop')} n", unrolled=f"{tagged('unrolled')} i", inlined="twice:2 amount",
               caller=f"{tagged('caller')} n")
    assert probes.record(program) == {"loop": ["n=3", "n=2", "n=1"], "unrolled": ["i=0", "i=1", "i=2"],
                                      "inlined": ["amount=100", "amount=200"], "caller": ["n=200"]}


def test_the_printed_command_records_and_both_tools_show_values_and_callers(box, probes, program):
    command = probes.add(program, consume="consume value").stdout
    assert command == f"mprof record -e {probes.group}:consume {program}\n"
    box.shell(command)
    assert box.stacks().weight("main;second_caller;twice;consume$") == 1
    assert "second_caller" in box.mprof("report", "--stdio", "-g").stdout
    values = probes.parse(box.mprof("script").stdout)
    assert values["consume"][-2:] == ["value=100", "value=200"]
    assert probes.parse(box.perf("script", "-G").stdout) == values


def test_a_function_in_a_stripped_library_needs_no_debug_information(box, probes):
    (box / "library.c").write_text("int triple(int n) { return 3 * n; }")
    (box / "user.c").write_text("int triple(int); int main(void) { return triple(-5) + 15; }")
    library = box.compile(box / "library.c", "-shared", "-fPIC", "-s", output="libtriple.so")
    user = box.compile(box / "user.c", library)
    probes.add(library, entry="triple", result="triple%return value=$retval:s32")
    assert probes.record(user) == {"entry": [""], "result": ["value=-15"]}
    assert "has no debug information" in dry_run(box, library, "triple n", status=1).stderr
    assert dry_run(box, library, "triple").stdout.startswith("p:probe_libtriple/triple ")


def test_cxx_methods_references_and_base_classes(box, probes):
    (box / "account.cc").write_text("""
        namespace bank {
        struct Named { long id = 9; };
        struct Account : Named {
            int balance = 70;
            __attribute__((noinline)) int pay(const int &sum) { return balance -= sum; }
        };
        struct Other { __attribute__((noinline)) int pay(int sum) { return sum; } };
        }
        int main(int argc, char **) { bank::Account a; return a.pay(argc * 70) + bank::Other().pay(0); }""")
    program = box.compile(box / "account.cc", "-O0", cc="g++")
    probes.add(program, pay="bank::Account::pay sum this->balance this->id")
    assert probes.record(program) == {"pay": ["sum=70 balance=70 id=9"]}
    assert len(dry_run(box, program, "pay").stdout.splitlines()) == 2
    assert box.mprof("probe", "-x", program, "-F", "bank::*").stdout.split() == ["bank::Account::pay", "bank::Other::pay"]


def test_adding_is_all_or_nothing_and_leaves_other_probes_alone(box, probes, program):
    probes.add(program, old="follow a->sides")
    before = probes.listed()
    assert re.fullmatch(rf"{probes.group}:old +on follow\+0 in {program} with sides=\S+", *before)
    rejected = probes.add(program, good="twice amount", bad="consume %nonesuch", status=1).stderr
    assert "the kernel rejected the probe at consume+0: Invalid register name" in rejected
    assert "already exists" in probes.add(program, new="consume", old="consume a=%ip", status=1).stderr
    assert probes.listed() == before
    assert f"{probes.group}:old_1 " in probes.add(program, "-f", old="consume").stdout
    assert "no probe matches" in box.mprof("probe", "-d", f"{probes.group}:old_1,{probes.group}:none", status=1).stderr
    box.mprof("probe", "-d", f"{probes.group}:old_1")
    assert probes.listed() == before


def test_a_probe_in_use_is_not_deleted(box, probes, program):
    probes.add(program, busy="follow")
    recorder = box.start("mprof", "record", "-e", f"{probes.group}:busy", "sh", "-c", "touch started; read line", stdin=-1)
    wait_until((box / "started").exists, "the recording to start")
    assert "Something is recording it" in box.mprof("probe", "-d", f"{probes.group}:busy", status=1).stderr
    recorder.communicate("\n")


def test_an_ordinary_user_can_only_print_definitions(box, program):
    box.become_ordinary_user()
    assert dry_run(box, program, "follow").stdout.startswith(f"p:probe_probed/follow {program}:0x")
    assert "sudo" in box.mprof("probe", "-x", program, "follow", status=1).stderr


@pytest.mark.parametrize("spec", ["follow a->b.c[2] a->name:string", "consume%return $retval", "locals n"])
def test_definitions_are_those_of_perf(box, program, spec):
    assert dry_run(box, program, spec).stdout == box.perf("probe", "-x", program, "-D", spec).stdout


@pytest.mark.parametrize("layout", ["-gsplit-dwarf", "-flto", "-gz", "-gdwarf-2", "-fdebug-types-section",
                                    "-fno-merge-debug-strings", "debuglink", "dwz"])
def test_every_layout_of_dwarf_gives_the_same_fetches(box, program, layout):
    def fetches(path):
        lines = dry_run(box, path, "follow a->next->b.c[1]", "-D", "twice", "-D", tagged("inlined")).stdout.splitlines()
        return [(words[0], words[2:]) for words in map(str.split, lines)]

    other = box.compile("probed.c", *([layout, "-rdynamic"] if layout.startswith("-") else []))
    if layout == "debuglink":
        box.shell("objcopy --only-keep-debug probed p.debug; objcopy --strip-all --add-gnu-debuglink=p.debug probed")
    if layout == "dwz":
        need("dwz")
        box.shell("cp probed twin; dwz -m $PWD/common.debug probed twin")
    assert fetches(other) == fetches(program)


def test_copies_that_lack_a_variable_get_an_event_of_their_own(box):
    (box / "copies.c").write_text("""
        int sink(int);
        static inline __attribute__((always_inline)) int pass(int kept, int lost) { return sink(kept); }
        int poor(int n) { return pass(n, n * n / 7) + 1; }
        int rich(int n, int m) { return pass(n, m) + m; }""")
    done = dry_run(box, box.compile(box / "copies.c", "-shared", "-fPIC"), "pass kept lost")
    assert re.fullmatch(r"p:probe_copies/pass \S+ kept=\S+ lost=\S+\np:probe_copies/pass_1 \S+ kept=\S+\n", done.stdout)
    assert "'lost' cannot be read at 1 of 2 places" in done.stderr


def test_a_function_that_gcc_split_fires_once_a_call(box, probes):
    (box / "split.c").write_text("""
        #include <stdio.h>
        volatile int quiet = 1;
        void tell(int n) { if (__builtin_expect(quiet, 1)) return; for (int i = 0; i < n; i++) { printf("%d", i); puts("a"); puts("b"); } }
        int main(void) { tell(1); quiet = 0; tell(2); return 0; }""")
    program = box.compile(box / "split.c")
    assert "tell.part" in box.run("nm", program).stdout
    probes.add(program, tell="tell n")
    assert probes.record(program) == {"tell": ["n=1", "n=2"]}


def test_params_leaves_out_what_cannot_be_read(box, program):
    done = dry_run(box, program, "count_down $params")
    assert re.search(r" n=%\w+:s32$", done.stdout) and "unused=" not in done.stdout
    assert "Leaving out 'unused'" in done.stderr


@pytest.mark.parametrize("spec, messages", [
    ("locals cpu", ["there is no variable 'cpu' at locals", "Available there: n, calls."]),
    ("locals product", ["it has no value yet", "'product' can be read at lines 4, 6-10 (as in locals:4)"]),
    ("unrolled i", ["'i' is not in scope", "(as in unrolled:4)"]),
    ("locals%return n", ["gone once the function has returned"]),
    ("locals+0 n", ["has not been stored yet"]),
    ("main per_thread", ["thread-local"]),
    ("follow a->nmae", ["struct shape has no member 'nmae'", "Did you mean 'name'?"]),
    ("follow a->b", ["is not one number"]),
    ("follow a->b.c[3]", ["has 3 elements"]),
    ("follow a->area:string", ["not a string"]),
    ("folow", ["has no function folow", "Did you mean 'follow'?"]),
    ("twice%return", ["always inlined"]),
    ("follow+2", ["no instruction starts at follow+2"]),
    ("follow+0x1000", ["past the end"]),
    ("locals:5", ["no code starts at locals:5", "Nearby lines that can be probed: 0-1, 3-4, 6-10"]),
    ("other.c:5", ["no code from a file other.c"]),
    ("follow@other.c", ["no function follow in a file other.c"]),
])
def test_errors_say_what_there_is_instead(box, unoptimized, spec, messages):
    done = dry_run(box, unoptimized, spec, status=1)
    assert not done.stdout and all(message in done.stderr for message in messages), done.stderr


def test_listing_variables(box, program):
    listing = box.mprof("probe", "-x", program, "-V", tagged("locals")).stdout
    assert re.search(r"int +product\n +struct point +local\n", listing)
    assert box.mprof("probe", "-x", program, "-V", "twice").stdout.count(" amount\n") == 2


def test_listing_lines(box):
    (box / "moved").mkdir()
    (box / "probed.c").write_text("\n".join(SOURCE))
    program = box.compile(box / "probed.c", "-O0")
    (box / "probed.c").rename(box / "moved/probed.c")
    assert "-s DIR" in box.mprof("probe", "-x", program, "-L", "locals", status=1).stderr
    lines = box.mprof("probe", "-x", program, "-s", "moved", "-L", "locals").stdout.splitlines()[1:]
    first = line_of("int locals(")
    assert [line[8:] for line in lines] == SOURCE[first - 1:first + 10]
    assert [int(line[:6]) for line in lines if line[:6].strip()] == [0, 1, 3, 4, 6, 7, 8, 9, 10]
    part = box.mprof("probe", "-x", program, "-s", "moved", "-L", f"probed.c:{first + 3}+2").stdout.splitlines()[1:]
    assert [int(line[:6]) for line in part] == [first + 3, first + 4]


def test_another_kernels_vmlinux_defines_nothing(box):
    if b"GNU" not in open("/sys/kernel/notes", "rb").read():
        pytest.skip("the kernel has no build id")
    (box / "kernel.c").write_text('const char linux_banner[] = "Linux version 1.2.3-4-rt (a@b)";'
                                  "int schedule(int cpu) { return cpu; } int main(void) { return 0; }")
    vmlinux = box.compile(box / "kernel.c", output="vmlinux")
    assert box.mprof("probe", "-k", vmlinux, "-D", "schedule cpu").stdout.startswith("p:probe/schedule schedule+0 cpu=%")
    named = box.mprof("probe", "-k", vmlinux, "schedule", "nonesuch", status=1).stderr
    assert "the vmlinux found is not the running kernel's" in named or "not the build that is running" in named
    if "nonesuch" not in named:  # this machine has no right one to fall back on
        box.mprof("buildid-cache", "-a", vmlinux)
        for message in (named, box.mprof("probe", "schedule", "cpu", status=1).stderr):
            assert str(vmlinux) in message and build_id(vmlinux) in message and "DEBUGINFOD_URLS" in message
            assert "It is Linux 1.2.3-4-rt: another release" in message


@pytest.mark.parametrize("words", [[], ["-l", "-d", "x"], ["f+x"], ["f", "$retval"], ["f", "a:u7"], ["-x", "a", "-m", "b", "f"]])
def test_bad_usage(box, words):
    assert box.mprof("probe", *words, status=2).stderr


@pytest.mark.parametrize("cc", ["g++", "clang++"])
def test_names_are_looked_up_from_the_function_s_scope(box, probes, cc):
    program = box.compile("scoped.cpp", "-O0", cc=cc)
    lines = (PROGRAMS / "scoped.cpp").read_text().splitlines()
    in_lambda = next(number for number, line in enumerate(lines, 1) if "tag: lambda" in line)
    probes.add(program, near="net::get count far=disk::count top=::count", member="queue::get depth packets own=this->count",
               closure=f"scoped.cpp:{in_lambda} y", instances="twice")
    assert probes.record(program) == {"near": ["count=1 far=2 top=100"], "member": ["depth=20 packets=4 own=7"],
                                      "closure": ["y=9"], "instances": ["", ""]}
    assert "may be net::packets or disk::packets" in dry_run(box, program, "main packets", status=1).stderr
    assert "this->count" in dry_run(box, program, "queue::get count", status=1).stderr


@pytest.mark.parametrize("flags", [[], ["-fvisibility=hidden", "-rdynamic"], ["-flto"]])
def test_an_extern_is_not_another_file_s_static(box, probes, flags):
    (box / "a.c").write_text("static int n = 1; __attribute__((noipa)) int a(void) { return n++; }")
    (box / "b.c").write_text("int n = 2;")
    (box / "c.c").write_text("extern int n; int a(void); __attribute__((noipa)) int c(void) { return n++; } int main(void) { return !(a() + c()); }")
    probes.add(box.compile(box / "a.c", "b.c", "c.c", *flags), a="a n", c="c n")
    assert probes.record("./a") == {"a": ["n=1"], "c": ["n=2"]}


def test_an_inlined_call_in_a_rotated_loop_fires_each_time(box, probes):
    (box / "loop.c").write_text("""#include <stdio.h>
        volatile int sum;
        static int part(int x, int y) {
            if (x & 1) return -1;
            for (int i = 0; i < x; i++) { printf("%s", y > 999 ? "a" : ""); sum += i; fflush(stdout); }
            return x + y;
        }
        int main(int argc, char **argv) { for (int i = 0; i < 4 * argc; i++) sum += part(i, 7 * argc); }""")
    probes.add(box.compile(box / "loop.c", cc="clang"), part="part x")
    assert probes.record("./loop") == {"part": ["x=0", "x=1", "x=2", "x=3"]}


def test_included_lines_wide_casts_and_floating_results(box, probes):
    (box / "body.inc").write_text("total += small;\n")
    (box / "odd.c").write_text("""int total;
        double half(signed char small, int whole, unsigned big) {
        #include "body.inc"
            return whole / 2.0;
        }
        int main(void) { return half(-1, -3, -1) > 0; }""")
    program = box.compile(box / "odd.c", "-O0")
    probes.add(program, included="body.inc:1 a=small:s32 b=whole:s64 c=big:s64")
    assert probes.record(program) == {"included": ["a=-1 b=-3 c=4294967295"]}
    assert "floating-point register" in dry_run(box, program, "half%return $retval", status=1).stderr
