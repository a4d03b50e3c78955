"""Names, inlined frames and lines, wherever the debug data is."""

import ctypes
import json
import os
import platform
import random
import re
import struct

import go_table
import perfdata
import pytest
from harness import PROGRAMS, build_id, need

INLINED = ";main;outer;middle;leaf"
BASE = 0x10000000


def line_of(marker):
    lines = (PROGRAMS / "inlines.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if marker in line)


def text_segment(box, path):
    """(offset, address, size)"""
    row = re.search(r"LOAD +(\S+) +(\S+) +\S+ +(\S+) +\S+ +R?.E", box.run("readelf", "-lW", path).stdout)
    return [int(field, 16) for field in row.groups()]


def frames_at(box, path, addresses, fields="ip,sym"):
    """The lines that `mprof script` prints for a sample at each ELF address."""
    offset, start, size = text_segment(box, path)
    recording = perfdata.Recording()
    recording.mmap(1, BASE + start, size, path, offset, build_id(path))
    for address in addresses:
        recording.sample(1, BASE + address)
    recording.save(box)
    return [sample.strip("\n").splitlines() for sample in box.mprof("script", "-F", fields).stdout.split("\n\n")[:-1]]


def names_at(box, path, addresses):
    return [lines[-1].split(None, 1)[1] for lines in frames_at(box, path, addresses)]


def symbols(box, path, *flags):
    rows = [line.split() for line in box.run("nm", "-S", *flags, path).stdout.splitlines()]
    return {row[3].partition("@")[0]: (int(row[0], 16), int(row[1], 16)) for row in rows if len(row) == 4}


def test_inlines_and_lines(box):
    box.record(box.compile("inlines.c"))
    assert box.stacks().share(INLINED + "$") > 0.8
    assert box.hottest("--no-inline") == "outer"
    assert box.hottest(key="srcline") == f"inlines.c:{line_of('the hot line')}"
    assert box.hottest(key="srcfile") == "inlines.c"
    totals = {row["srcline"]: row["total_period"] for row in box.events("-s", "srcline")[0]["rows"]}
    assert totals[f"inlines.c:{line_of('the inlined call')}"] > 100e6


SPLIT = "objcopy --only-keep-debug inlines whole.debug; strip inlines"
DEBUG_DATA = {
    "dwarf4": ("gcc", ["-gdwarf-4"], ""),
    "clang": ("clang", [], ""),
    "compressed": ("gcc", ["-gz"], ""),
    "zstd": ("gcc", [], "objcopy --compress-debug-sections=zstd inlines"),
    "compressed the old way": ("gcc", ["-gz=zlib-gnu"], ""),
    "dwo": ("gcc", ["-gsplit-dwarf"], ""),
    "dwo4": ("gcc", ["-gsplit-dwarf", "-gdwarf-4"], ""),
    "lto": ("gcc", ["-flto"], ""),
    "debuglink": ("gcc", [], f"{SPLIT}; objcopy --add-gnu-debuglink=whole.debug inlines"),
    "debuglink without id": ("gcc", ["-Wl,--build-id=none"],
                             f"{SPLIT}; objcopy --add-gnu-debuglink=whole.debug inlines; mkdir .debug; mv whole.debug .debug"),
    "dwz": ("gcc", [], f"cp inlines twin; dwz -m common -M common inlines twin; {SPLIT}; objcopy --add-gnu-debuglink=whole.debug inlines"),
    "compressed dwz": ("gcc", [], "cp inlines twin; dwz -m common -M common inlines twin; "
                       "for file in common inlines; do objcopy --compress-debug-sections $file; done"),
    "cache": ("gcc", [], f"{SPLIT}; mprof buildid-cache -a whole.debug; rm whole.debug"),
}


@pytest.mark.parametrize("place", DEBUG_DATA)
def test_debug_data(box, place):
    cc, flags, script = DEBUG_DATA[place]
    if "dwz" in script:
        need("dwz")
    box.compile("inlines.c", *flags, cc=cc)
    box.shell(script)
    box.record("./inlines")
    assert box.stacks().share(INLINED + "$") > 0.8
    assert box.hottest(key="srcline") == f"inlines.c:{line_of('the hot line')}"


def test_debug_file_by_build_id_alone(box):
    hex = build_id(box.compile("inlines.c"))
    box.record("-N", "./inlines")
    box.shell(f"d=root/usr/lib/debug/.build-id/{hex[:2]}; mkdir -p $d; objcopy --only-keep-debug inlines $d/{hex[2:]}.debug; rm inlines")
    assert box.stacks("--symfs", "root").share(INLINED + "$") > 0.8


def test_mini_debug_info(box):
    box.compile("inlines.c")
    box.shell(f"{SPLIT}; strip -g whole.debug; xz whole.debug; objcopy --add-section .gnu_debugdata=whole.debug.xz inlines")
    box.record("./inlines")
    assert box.stacks().share(";main;outer$") > 0.8


def test_missing_dwo_is_explained(box):
    box.record("--no-names", box.compile("inlines.c", "-gsplit-dwarf"))
    box.shell("rm *.dwo")
    assert ".dwo files are missing" in box.mprof("report").stdout
    assert box.mprof("diff", "perf.data", "perf.data").stderr.count(".dwo files are missing") == 1
    assert box.hottest() == "outer"


def libdw_version():
    version = ctypes.CDLL("libdw.so.1").dwfl_version
    version.restype = ctypes.c_char_p
    return version(None).decode()


@pytest.mark.parametrize("cc, flags, packer", [
    ("gcc", ["-gdwarf-4"], "dwp"), ("gcc", ["-gdwarf-4", "-Wl,--compress-debug-sections=zlib"], "dwp"), ("clang", [], "llvm-dwp")])
def test_dwp(box, cc, flags, packer):
    need(packer)
    box.compile("inlines.c", "-c", "-gsplit-dwarf", *flags, cc=cc, output="inlines.o")
    box.run(cc, "inlines.o", "-o", "inlines", *flags)
    box.shell(f"{packer} -o inlines.dwp inlines.dwo; rm inlines.dwo")
    box.record("--no-names", "./inlines")
    assert box.hottest(key="srcline") == f"inlines.c:{line_of('the hot line')}"
    if libdw_version() < "0.191":
        assert f"its .dwp file needs libdw 0.191 or later, and this is {libdw_version()}" in box.mprof("report").stderr
        assert box.hottest() == "outer"
    else:
        assert box.stacks().share(INLINED + "$") > 0.8
        box.compile("chain.c", "-c", "-gsplit-dwarf", *flags, cc=cc, output="chain.o")
        box.run(packer, "-o", "inlines.dwp", "chain.dwo")
        assert "its .dwp file is damaged, or of another build" in box.mprof("report").stderr
        assert box.hottest() == "outer"


def section_span(box, path, name):
    """(offset, size)"""
    row = re.search(rf" {name} +\S+ +\S+ +(\S+) +(\S+)", box.run("readelf", "-SW", path).stdout)
    return [int(field, 16) for field in row.groups()]


def test_zstd_section_of_several_frames(box):
    need("mold")
    (box / "large.c").write_text("".join(f"int variable_{'x' * 1000}{number};" for number in range(3000)))
    program = box.compile(box / "large.c", PROGRAMS / "inlines.c", "-fuse-ld=mold", "-Wl,--compress-debug-sections=zstd")
    offset, size = section_span(box, program, ".debug_str")
    assert program.read_bytes()[offset : offset + size].count(b"\x28\xb5\x2f\xfd") > 2
    box.record(program)
    assert box.stacks().share(INLINED + "$") > 0.8
    assert box.hottest(key="srcline") == f"inlines.c:{line_of('the hot line')}"


@pytest.mark.parametrize("compression", ["zlib", "zstd"])
@pytest.mark.parametrize("section", [".debug_info", ".debug_line"])
@pytest.mark.parametrize("at, damage", [
    (24, bytes(8)), (8, struct.pack("Q", 1)), (8, struct.pack("Q", 1 << 20)), (8, struct.pack("Q", 2**64 - 1)), (0, b"\x09")],
    ids=["stream", "smaller", "larger", "absurd", "method"])
def test_damaged_compressed_section_is_reported(box, compression, section, at, damage):
    program = box.compile("inlines.c")
    address, _ = symbols(box, program)["outer"]
    box.run("objcopy", f"--compress-debug-sections={compression}", program)
    with program.open("r+b") as file:
        file.seek(section_span(box, program, section)[0] + at)
        file.write(damage)
    assert frames_at(box, program, [address], "ip,sym,srcline")
    assert "its DWARF is damaged" in box.mprof("report", "-s", "srcline").stdout
    assert "its DWARF is damaged" in box.mprof("script", "-F", "ip,sym,srcline").stderr


def test_stripped_code_is_grouped_by_function(box):
    start, _ = symbols(box, box.compile("chain.c"))["hot"]
    box.run("strip", "chain")
    box.record("./chain", 100)
    assert box.hottest() == f"[chain+{start:#x}]"
    assert re.search(r"% of samples are unnamed, in chain.*stripped", box.mprof("report").stdout, re.S)


def test_gaps_aliases_and_sizeless_symbols(box):
    (box / "odd.s").write_text("""
        .text
        .globl public, __internal; .weak weak_alias
        .type public, %function; .type __internal, %function; .type weak_alias, %function
        public: __internal: weak_alias: local_alias: .fill 8
        inner_label: .fill 8
        .size public, 16; .size __internal, 16; .size weak_alias, 16
        .fill 16
        sizeless: .fill 16
        .type last, %function
        last: .fill 16
        index: strchr: .fill 8
        .size last, 8
    """)
    library = box.compile(box / "odd.s", "-shared", "-nostdlib", "-g0")
    start, _ = symbols(box, library)["public"]
    assert names_at(box, library, [start + at for at in (0, 12, 16, 31, 32, 47, 48, 56, 64)]) == [
        "public", "public", "[unknown]", "[unknown]", "sizeless", "sizeless", "last", "[unknown]", "strchr"]


def test_libc_goes_by_its_public_names(box):
    libc = os.path.realpath(box.run("gcc", "-print-file-name=libc.so.6").stdout.strip())
    wanted, exported = ["malloc", "free", "raise", "write", "qsort_r"], symbols(box, libc, "-D")
    assert names_at(box, libc, [exported[name][0] for name in wanted]) == wanted


def test_stripped_ifunc_implementation_takes_its_name(box):
    if platform.machine() != "x86_64":
        pytest.skip("resolvers are read on x86-64 only")
    (box / "pick.c").write_text("""
        static int fast(int x) { return x * 3; }
        static void *choose(void) { return fast; }
        int triple(int) __attribute__((ifunc("choose")));
    """)
    library = box.compile(box / "pick.c", "-shared", "-fPIC")
    start, _ = symbols(box, library)["fast"]
    box.run("strip", library)
    assert names_at(box, library, [start + 1]) == ["triple"]


@pytest.mark.parametrize("flags", ["", "-Wl,-z,now", "-no-pie", "-fcf-protection -Wl,-z,ibtplt", "-fuse-ld=gold",
                                   "-fuse-ld=lld", "-fuse-ld=mold", "-m32", "-m32 -no-pie -fno-pie", "-static"])
def test_plt_stubs(box, flags):
    library = "plugin.c" if flags == "-static" else "libplugin.so"
    built = box.shell(f"""cp {PROGRAMS}/plugin.c .; gcc -I{PROGRAMS} {'-m32' * ('-m32' in flags)} -shared -fPIC plugin.c -o libplugin.so
                      gcc -O1 -I{PROGRAMS} {flags} {PROGRAMS}/stubs.c {library} -o stubs""", status=None)
    if built.returncode:
        pytest.skip(f"cannot link with {flags}")
    main = box.run("objdump", "--disassemble=main", "stubs").stdout
    called = names_at(box, box / "stubs", [int(target, 16) + 4 for target in re.findall(r"\t(?:call|bl)\s+([0-9a-f]+) ", main)])
    assert set(called) >= ({"strlen@plt"} if flags == "-static" else {"strlen@plt", "tiny@plt", "printf@plt"})


@pytest.mark.parametrize("mangling", ["default", "v0"])
def test_rust(box, mangling):
    need("rustc")
    flags = ["-C", "symbol-mangling-version=v0"] * (mangling == "v0")
    box.run("rustc", "-O", "-g", *flags, PROGRAMS / "spin.rs", env={"HOME": os.environ["HOME"]})
    box.record("./spin")
    assert box.stacks().share(r";spin::main;spin::shop::tally(::<u64>)?;.*btree") > 0.5


COMPILERS = {
    "g++ 5": ["g++", "-O2", "-gdwarf-5", "-DVARIANTS=1", "templates.cpp"],
    "g++ 4": ["g++", "-O2", "-gdwarf-4", "-DVARIANTS=1", "templates.cpp"],
    "clang++ 5": ["clang++", "-std=c++17", "-O2", "-gdwarf-5", "-DVARIANTS=1", "templates.cpp"],
    "clang++ 4": ["clang++", "-std=c++17", "-O2", "-gdwarf-4", "-DVARIANTS=1", "templates.cpp"],
    "rustc": ["rustc", "-O", "-g", "spin.rs"],
}


@pytest.mark.parametrize("compiler", COMPILERS)
def test_frames_agree_with_llvm_symbolizer(box, compiler):
    *command, source = COMPILERS[compiler]
    need(command[0], "llvm-symbolizer")
    box.run(*command, PROGRAMS / source, "-o", "program", env={"HOME": os.environ["HOME"]})
    _, start, size = text_segment(box, "program")
    code = [at for first, length in symbols(box, "program").values() if start <= first < start + size for at in range(first, first + length)]
    addresses = random.Random(1).sample(code, 3000)
    answers = box.run("llvm-symbolizer", "-e", "program", "--output-style=JSON", "--no-demangle", input="".join(f"{at:#x}\n" for at in addresses))
    theirs = [json.loads(line)["Symbol"] for line in answers.stdout.splitlines()]
    mangled = sorted({frame["FunctionName"] for frames in theirs for frame in frames[:-1]})
    plain = dict(zip(mangled, box.run("c++filt", "-p", "-i", input="\n".join(mangled)).stdout.splitlines()))
    compared = 0
    for address, lines, frames in zip(addresses, frames_at(box, box / "program", addresses, "ip,sym,srcline"), theirs, strict=True):
        if not frames[-1]["Line"] or " | " in lines[0]:  # it takes folded functions for one of them
            continue
        assert [os.path.basename(line.strip()) for line in lines[1::2]] == [f"{os.path.basename(f['FileName'])}:{f['Line']}" for f in frames], hex(address)
        assert [line.split(None, 1)[1] for line in lines[:-2:2]] == [plain[f["FunctionName"]] for f in frames[:-1]], hex(address)
        compared += len(frames) > 1
    assert compared > 1000


def test_counts_equal_those_of_perf(box):
    box.perf_record("-e", "cpu-clock:u", "-g", box.compile("wordfreq.c"))
    lines = box.perf("report", "--stdio", "--no-children", "-g", "none", "-d", "wordfreq", "-F", "sample,sym").stdout
    # perf bills PLT stubs to the _init before them.
    theirs = {name: int(count) for count, name in re.findall(r"(\d+) +\[\.\] (?!0x|_init)(\S+)", lines)}
    assert len(theirs) > 2 and theirs.items() <= box.self_samples("--no-inline", "-d", "wordfreq").items()


@pytest.mark.parametrize("flags", [[], ["-flto"], ["-gsplit-dwarf"]])
def test_inlined_functions_without_mangled_names_stay_apart(box, flags):
    box.record(box.compile("scoped.cpp", *flags, cc="g++"), "work")
    assert {"(anonymous namespace)::parser::run", "(anonymous namespace)::writer::run",
            "work()::{lambda#1}::operator()", "work()::{lambda#2}::operator()"} <= set(box.self_samples())
    assert box.hottest() == "work()::{lambda#3}::operator()"


FOLDED = """
    #ifndef LINKAGE
    #define LINKAGE
    #endif
    static int sink;
    static inline __attribute__((always_inline)) void weigh_pear(void) { sink += 3; }
    static inline __attribute__((always_inline)) void weigh_grape(void) { sink += 3; }
    LINKAGE __attribute__((noinline)) void pears(void) { weigh_pear(); }
    LINKAGE __attribute__((noinline)) void grapes(void) { weigh_grape(); }
    int main(void) { pears(); grapes(); return sink; }
    int single(void) { return sink * 7; }
    int twin(void) __attribute__((ALIAS));
"""


@pytest.mark.parametrize("cc, flags", [
    ("clang", "-fuse-ld=lld -Wl,--icf=all"), ("clang", "-fuse-ld=lld -Wl,--icf=all -g0"),
    ("gcc", "-fuse-ld=gold -Wl,--icf=all -fno-ipa-icf"), ("gcc", "-fuse-ld=mold -Wl,--icf=all -fno-ipa-icf"),
    ("gcc", "-fuse-ld=bfd -DLINKAGE=static")])
def test_folded_functions_bear_all_their_names(box, cc, flags):
    need("ld." + re.search(r"-fuse-ld=(\w+)", flags)[1])
    # Without DWARF, only a weak or reserved name is known for an alias.
    alias = "weak, " * ("-g0" in flags) + 'alias("single")'
    (box / "fruit.c").write_text(FOLDED.replace("ALIAS", alias))
    program = box.compile(box / "fruit.c", "-ffunction-sections", *flags.split(), cc=cc)
    found = symbols(box, program)
    if not {"pears", "grapes"} <= found.keys():
        pytest.skip("this linker drops the symbols of the functions that it folds")
    folded, aliased = frames_at(box, program, [found["pears"][0], found["single"][0]], "ip,sym,srcline")
    assert [folded[0].split(None, 1)[1], *map(str.strip, folded[1:])] == ["grapes | pears", "??:0"]
    assert aliased[0].split(None, 1)[1] in ("single", "twin")


def test_a_folded_function_answers_to_each_name(box):
    need("ld.lld")
    (box / "twins.c").write_text("""
        __attribute__((noinline)) void one(void) { for (volatile int i = 0; i < 100000000; i++); }
        __attribute__((noinline)) void two(void) { for (volatile int i = 0; i < 100000000; i++); }
        int main(int count, char **words) { count > 1 ? one() : two(); }
    """)
    box.record(box.compile(box / "twins.c", "-ffunction-sections", "-fuse-ld=lld", "-Wl,--icf=all", cc="clang"))
    assert [box.hottest("-S", name) for name in ("one", "two", "one | two")] == ["one | two"] * 3
    assert "folded into one" in box.mprof("annotate", "--stdio", "two").stdout


def test_folded_methods_are_listed_but_constructors_are_not(box):
    need("ld.lld")
    (box / "shapes.cpp").write_text("""
        struct shape { shape(); int width(); int height(); int size; };
        shape::shape() : size(5) {}
        int shape::width() { return size; }
        int shape::height() { return size; }
        int main() {}
    """)
    program = box.compile(box / "shapes.cpp", "-ffunction-sections", "-fuse-ld=lld", "-Wl,--icf=all", cc="clang++")
    found = symbols(box, program)
    assert found["_ZN5shapeC1Ev"] == found["_ZN5shapeC2Ev"]
    assert names_at(box, program, [found["_ZN5shape5widthEv"][0], found["_ZN5shapeC1Ev"][0]]) == [
        "shape::height | shape::width", "shape::shape"]


DEMANGLED = {
    "_ZN4shop5tallyEv._omp_fn.0": "shop::tally._omp_fn.0",
    "_ZN4shop5tallyEv._omp_fn.12.cold": "shop::tally._omp_fn.12",
    "_ZN4shop5tallyEv.omp_outlined": "shop::tally.omp_outlined",
    "_ZN4shop5tallyEv.isra.0": "shop::tally",
    "_D4farm4Plow4turnMxFiZv": "farm.Plow.turn",
    "_D4farm__T3sowTiZQhFPFiZvZv": "farm.sow!(int).sow",
    "_Dmain": "D main",
    "_Detach": "_Detach",
    "camlStdlib__List__map_12": "Stdlib.List.map_12",
    "camlStdlib__List.map_13": "Stdlib.List.map_13",
    "camlStdlib__List$add_14": "Stdlib.List.add_14",
    "camlFarm__$3e$3e$3d_15": "Farm.>>=_15",
    "camlFarm__sow__twice$27_16": "Farm.sow__twice'_16",
    "caml_alloc": "caml_alloc",
}


def test_demangling(box):
    (box / "names.s").write_text("".join(f'"{name}": .fill 4\n.size "{name}", 4\n' for name in DEMANGLED))
    library = box.compile(box / "names.s", "-shared", "-nostdlib", "-g0")
    found = symbols(box, library)
    assert names_at(box, library, [found[name][0] for name in DEMANGLED]) == list(DEMANGLED.values())


@pytest.mark.parametrize("style", ["gnu", "sysv"])
def test_file_without_section_headers(box, style):
    exported = [f"f{number}" for number in range(20)]
    (box / "bare.c").write_text("static __attribute__((noinline)) int hidden(int x) { return x * x; }" +
                                "".join(f"int {name}(int x) {{ return hidden(x) + {name[1:]}; }}" for name in exported))
    library = box.compile(box / "bare.c", "-shared", "-fPIC", f"-Wl,--hash-style={style}")
    found, hex = symbols(box, library), build_id(library)
    library.write_bytes(go_table.without_sections(library.read_bytes()))
    assert build_id(library) == hex
    assert names_at(box, library, [found[name][0] + 1 for name in exported]) == exported
    frames_at(box, library, [found["hidden"][0], found["hidden"][0] + 1])
    assert box.self_samples() == {f"[bare+{found['hidden'][0]:#x}]": 2}


@pytest.mark.parametrize("release", go_table.RELEASES)
def test_layouts_of_go_table(box, release):
    path = box / "program"
    path.write_bytes(go_table.image(release))
    plain, inlined, looping = frames_at(box, path, [go_table.TEXT, go_table.TEXT + 8, go_table.TEXT + 12], "ip,sym,srcline")
    assert [line.split()[-1] for line in plain] == ["main.outer", "a.go:10"]
    assert [line.split()[-1] for line in inlined] == ["main.inner", "a.go:20", "main.outer", "a.go:10"]
    assert looping[-2].split()[-1] == "main.outer"


def test_stripped_go_agrees_with_its_dwarf(box):
    need("go", "llvm-symbolizer", "llvm-strip")
    box.run("go", "build", "-ldflags=-B 0x" + "ab" * 20, "-o", "whole", PROGRAMS / "spin.go")
    box.run("llvm-strip", "-o", "stripped", "whole")
    _, start, size = text_segment(box, "whole")
    code = [at for first, length in symbols(box, "whole").values() if start <= first < start + size for at in range(first, first + length)]
    addresses = random.Random(1).sample(code, 1000)
    answers = box.run("llvm-symbolizer", "-e", "whole", "--output-style=JSON", input="".join(f"{at:#x}\n" for at in addresses))
    compared = 0
    for lines, answer in zip(frames_at(box, box / "stripped", addresses, "ip,sym,srcline"), answers.stdout.splitlines(), strict=True):
        frames = json.loads(answer)["Symbol"]
        # Before Go 1.21 the table shortens what is in brackets. Symbols have no middle dot.
        if not frames[-1]["Line"] or re.search(r"\[\.\.\.\]|·", "".join(lines)):
            continue
        assert [line.split(None, 1)[1] for line in lines[::2]] == [f["FunctionName"].removesuffix(".abi0") for f in frames]
        assert [os.path.basename(line.strip()) for line in lines[1::2]] == [f"{os.path.basename(f['FileName'])}:{f['Line']}" for f in frames]
        compared += len(frames) > 1
    assert compared > 50

    box.record("./stripped")
    box.shell("rm -r stripped ~/.debug")
    assert box.stacks().share(";runtime.main;main.main;main.caller;main.leaf$") > 0.5
    assert box.hottest(key="srcfile") == "spin.go"
    assert "It is stripped" not in box.mprof("report").stdout
