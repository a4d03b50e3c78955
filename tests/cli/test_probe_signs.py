"""A signed bit field has its sign where the kernel can read it, and a warning where it cannot."""

import re

import pytest
from test_probe import BUILDS, Probes, dry_run


@pytest.mark.parametrize("build", BUILDS)
def test_whole_bytes_keep_their_sign(box, build):
    cc, *flags = BUILDS[build]
    program = box.compile("bit_fields.c", *flags, cc=cc)
    with Probes(box) as probes:
        added = probes.add(program, memory="in_memory f->byte f->half f->plain w->first w->word:s bits=f->half:u",
                           value="in_register p.low")
        assert "warning" not in added.stderr
        assert probes.record(program) == {
            "memory": [f"byte=-2 half=-300 plain=29 first=-5 word=-70000 bits={2**16 - 300}"], "value": ["low=-6"]}


def test_the_warning_says_how_to_get_the_right_value(box):
    program = box.compile("bit_fields.c")
    with Probes(box) as probes:
        added = probes.add(program, memory="in_memory f->small f->unaligned:s32", value="in_register p.high")
        fired = probes.record(program)
    shown = dict(re.findall(r"(\w+)=(\d+)", " ".join(fired["memory"] + fired["value"])))
    rules = re.findall(r"(\w+)' is signed.*\n.*value of (\d+) or more, subtract (\d+)", added.stderr)
    converted = {name: int(shown[name]) - int(amount) for name, least, amount in rules if int(shown[name]) >= int(least)}
    assert converted == {"small": -3, "unaligned": -4, "high": -7}


def test_the_warning_comes_once_and_not_if_unsigned_was_asked_for(box):
    program = box.compile("bit_fields.c")
    assert dry_run(box, program, "in_memory a=f->small b=f->small").stderr.count("'f->small' is signed") == 1
    assert dry_run(box, program, "in_memory f->small:u").stderr == ""
