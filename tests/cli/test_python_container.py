"""Python's frames, where the interpreter has pid and mount namespaces of its own."""

import shlex

import pytest
from harness import PROGRAMS, need_own_mounts
from python_turns import assert_right
from test_python import helper, need_python  # noqa: F401 (a fixture)

CONTAINER = "unshare --pid --fork --mount-proc"


@pytest.mark.parametrize("inside", [True, False])
def test_an_interpreter_that_only_the_container_has(helper, box, inside):
    need_own_mounts()
    python = need_python("system")
    (box / "image").mkdir()
    # A warning about forking while threads are ending would run Python code of its own.
    script = f"mount -t tmpfs none image && cp {python} image && PYTHONHOME=/usr exec image/python3 -S -W ignore {PROGRAMS}/turns.py log"
    record = "mprof record -v -e cpu-clock"
    wrappers = f"{CONTAINER} {record}" if inside else f"{record} {CONTAINER}"
    box.shell(f"{wrappers} sh -c {shlex.quote(script)} 2>log")
    assert_right(box.stacks())
