"""Source files that share a base name are kept apart, and one file is never split."""

import gzip
import json
import re

import pytest
from harness import build_id
from perfdata import Recording
from terminal import Terminal

BASE = 0x400000
# Each function's file, as the compiler is told it.
FILES = {
    "main": "src/main.c",
    "lex": "src/lexer/mod.c",
    "parse": "src/parser/mod.c",
    "emit": "src/x86/util/mod.c",
    "encode": "src/arm/util/mod.c",
    "top": "mod.c",
    "longer": "src/amod.c",
    "one_way": "src/lexer/../shared.h",
    "other_way": "./src//shared.h",
}


def build(box, directory, program="app"):
    (box / directory).mkdir(exist_ok=True)
    code = (f'#line 7 "{path}"\nint {name}(void) {{ return {len(directory)}; }}\n' for name, path in FILES.items())
    (box / directory / "all.c").write_text("".join(code))
    box.run("gcc", "-g", "-no-pie", "all.c", "-o", program, cwd=box / directory)
    return box / directory / program


def record(box, program, samples, name="perf.data"):
    symbols = box.run("nm", program).stdout
    recording = Recording()
    recording.comm(1, "app")
    recording.mmap(1, BASE, 1 << 20, program, build_id=build_id(program))
    for function, count in samples.items():
        address = int(re.search(rf"(\w+) T {function}$", symbols, re.M)[1], 16)
        for _ in range(count):
            recording.sample(1, address, period=10**6)
    recording.save(box, name)


@pytest.fixture(scope="module")
def program(shared_box):
    return build(shared_box, "tree")


def test_a_name_has_as_much_of_the_path_as_it_needs(box, program):
    record(box, program, {function: count for count, function in enumerate(FILES, 1)})
    expected = {"main.c": 1, "lexer/mod.c": 2, "parser/mod.c": 3, "x86/util/mod.c": 4, "arm/util/mod.c": 5,
                "tree/mod.c": 6, "amod.c": 7, "shared.h": 8 + 9}
    assert box.self_samples(key="srcfile") == expected
    assert box.self_samples(key="srcline") == {f"{name}:7": count for name, count in expected.items()}
    table = box.mprof("report", "-s", "srcfile", "-t", ",").stdout
    assert all(f",{name}\n" in table for name in expected)


def test_a_file_without_a_sampled_namesake_keeps_its_base_name(box, program):
    record(box, program, {"lex": 1, "longer": 2})
    assert box.self_samples(key="srcfile") == {"mod.c": 1, "amod.c": 2}


def test_script_names_a_file_one_way_though_its_namesake_comes_late(box, program):
    record(box, program, {"lex": 20000, "parse": 1})
    assert set(box.mprof("script", "-G", "-F", "sym,srcline").stdout.split()) == {"lex", "lexer/mod.c:7", "parse", "parser/mod.c:7"}


def test_pprof_has_one_path_for_each_file(box, program):
    record(box, program, {"lex": 1, "parse": 1, "one_way": 1, "other_way": 1})
    box.mprof("export", "--format", "pprof", "-o", "out.pb.gz")
    exported = gzip.decompress((box / "out.pb.gz").read_bytes())
    assert [exported.count(name) for name in (b"/src/lexer/mod.c", b"/src/parser/mod.c", b"shared.h")] == [1, 1, 1]


def test_the_browser_keeps_namesakes_apart(box, program):
    record(box, program, {"lex": 3, "parse": 1})
    Terminal(box).run("report", "-s", "srcfile").sees(r"75\.0.*lexer/mod\.c", r"25\.0.*parser/mod\.c")


def compare(box, old_program, old, new_program, new):
    record(box, old_program, old, "perf.data.old")
    record(box, new_program, new)
    rows = json.loads(box.mprof("diff", "-s", "srcfile", "--json").stdout)["rows"]
    return sorted((row["srcfile"], row["old_samples"], row["new_samples"]) for row in rows)


@pytest.mark.parametrize("old, new, expected", [
    ({"main": 1, "lex": 2, "parse": 3}, {"main": 4, "lex": 5, "parse": 6},
     [("lexer/mod.c", 2, 5), ("main.c", 1, 4), ("parser/mod.c", 3, 6)]),
    ({"parse": 1}, {"lex": 2, "parse": 3}, [("lexer/mod.c", 0, 2), ("parser/mod.c", 1, 3)]),
    ({"lex": 1, "parse": 2}, {"lex": 3, "emit": 4}, [("lexer/mod.c", 1, 3), ("parser/mod.c", 2, 0), ("util/mod.c", 0, 4)]),
    ({"top": 1, "lex": 2}, {"top": 3, "lex": 4}, [("elsewhere/mod.c", 1, 3), ("lexer/mod.c", 2, 4)]),
    ({"one_way": 1}, {"other_way": 2}, [("shared.h", 1, 2)]),
], ids=["both", "one-sided", "different-namesakes", "at-the-root", "no-function-in-common"])
def test_diff_matches_files_across_build_directories(box, program, old, new, expected):
    assert compare(box, program, old, build(box, "elsewhere"), new) == expected


def test_diff_of_one_build_does_not_match_namesakes(box, program):
    assert compare(box, program, {"lex": 1}, program, {"parse": 2}) == [("lexer/mod.c", 1, 0), ("parser/mod.c", 0, 2)]
