"""The shape of the source tree."""

import re

from harness import ROOT

LAYERS = ["util/base", "arch", "util/format", "util/binary", "util/machine", "util/unwind",
          "util/capture", "util/probe", "util/profile", "util/export", "ui", "cmd", "tests"]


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
