"""What every command's options have in common."""

import pytest


@pytest.mark.parametrize("words, message", [
    ("report --sort", "--sort needs a value"),
    ("report -ns", "-ns needs a value"),
    ("report --json=1", "--json takes no value"),
    ("report --std=1", "--std takes no value"),
    ("report --st", "unknown option '--st'"),
    ("report --stdio -Zn", "unknown option '-Z'"),
    ("report -t --bad --jsno", "Did you mean '--json'?"),
    ("report -g sideways", "unknown tree order 'sideways'"),
    ("report -g -Z", "unknown option '-Z'"),
    ("inject -z 3", "unexpected argument '3'"),
    ("inject -z23", "-z needs a whole number from 1 to 22"),
    ("top --half-life=-1", "--half-life needs a number from 0 to 3600"),
    ("script -- --ns", "unexpected argument '--ns'"),
    ("diff a --json b -- c", "'c' is a third"),
    ("archive a -i b", "unexpected argument 'b'"),
])
def test_errors_name_the_word_at_fault(shared_box, words, message):
    assert message in shared_box.mprof(*words.split(), status=2).stderr


@pytest.mark.parametrize("words", ["-qo /dev/null", "--out=/dev/null --rep 1 --"])
def test_the_workload_keeps_its_own_options(shared_box, words):
    assert shared_box.mprof("stat", *words.split(), "echo", "-h", "--", "-r").stdout == "-h -- -r\n"
