"""The shape of the source tree."""

import re

from harness import ROOT

# A folder includes only from itself and those before it.
LAYERS = ["util/base", "arch", "util/format", "util/bpf", "util/binary", "util/dwarf", "util/symbols", "util/machine", "util/unwind",
          "util/pipeline", "util/workload", "util/events", "util/capture", "util/record", "util/probe", "util/profile",
          "util/query", "util/export", "ui", "cmd"]


def layer(path):
    return next(rank for rank, folder in enumerate(LAYERS) if path.startswith(folder + "/"))


def sources():
    return [path for top in ("arch", "util", "ui", "cmd") for path in (ROOT / top).rglob("*.[ch]")]


def test_includes_point_one_way():
    for path in sources():
        own = str(path.relative_to(ROOT))
        for included in re.findall(r'#include "(.*)"', path.read_text()):
            assert layer(included) <= layer(own), f"{own} includes {included}"


def test_only_arch_knows_the_build_architecture():
    knowing = [path for path in sources() if re.search(r"__(x86_64|aarch64|i386)__", path.read_text())]
    assert knowing == [ROOT / "arch" / "arch.c"]
