"""Runs each of the C unit tests as one test."""

import subprocess

import pytest
from harness import BUILD

PROGRAM = BUILD / "unit-tests"


@pytest.mark.parametrize("name", subprocess.check_output([PROGRAM, "--list"], text=True).split())
def test_unit(box, name):
    assert "[  PASSED  ] 1 test" in box.run(PROGRAM, name).stderr
