"""The manual agrees with the program, and its examples run."""

import re
import subprocess

import pytest
from harness import BUILD, ROOT, need

PAGES = ROOT / "Documentation"
OVERVIEW = subprocess.run([BUILD / "mprof", "help"], capture_output=True, text=True, check=True).stdout
COMMANDS = re.findall(r"^  (\S+)", OVERVIEW.partition("Commands:")[2], re.M)
OPTION = r"(?<![\w-])--?[A-Za-z][\w-]*"


def page(command):
    return (PAGES / (f"mprof-{command}.1.scd" if command else "mprof.1.scd")).read_text()


def options_in_help(box, command):
    heads = re.findall(r"^ {2,6}(-[^\s,]+(?:, -[^\s,]+)*)", box.mprof(command, "--help").stdout, re.M)
    return set(re.findall(OPTION, " ".join(heads)))


def options_listed(text):
    """Those that head an indented paragraph."""
    return set(re.findall(r"\*(--?[A-Za-z][\w-]*)", " ".join(re.findall(r"^\*-.*(?=\n\t)", text, re.M))))


def examples(text):
    section = re.search(r"^# EXAMPLES\n(.*?)(?=^# [A-Z ]+$|\Z)", text, re.M | re.S)
    blocks = "".join(re.findall(r"^```\n(.*?)^```", section[1] if section else "", re.M | re.S))
    lines = re.sub(r"\\(.)", r"\1", blocks).replace("\\\n", "").splitlines()  # scdoc's escapes, then the shell's
    return [line for line in lines if line.strip() and not re.search(r"\bsudo\b|\bcurl\b|\$\{?[A-Z]", line)]


def test_every_page_is_of_a_command():
    assert {"record", "report"} <= set(COMMANDS)
    assert {path.name[len("mprof-"): -len(".1.scd")] for path in PAGES.glob("mprof-*.1.scd")} <= set(COMMANDS)


@pytest.mark.parametrize("command", COMMANDS)
def test_options_and_pages_agree(shared_box, command):
    real, text = options_in_help(shared_box, command), page(command)
    assert "--help" in real
    named = set(re.findall(r"\*(--?[A-Za-z][\w-]*)", text)) | options_listed(page(None))
    assert not real - named, "options that no page has"
    assert not options_listed(text) - real, "options that the command lacks"
    assert re.search(rf"\*(mprof-)?{command}\*", page(None)), "mprof(1) does not list it"


def test_the_shared_options_exist(shared_box):
    real = {"--version"}.union(*(options_in_help(shared_box, command) for command in COMMANDS))
    assert not options_listed(page(None)) - real


@pytest.mark.parametrize("path", sorted(PAGES.glob("*.scd")), ids=lambda path: path.name)
def test_pages_format_and_refer_to_pages(shared_box, path):
    need("scdoc")
    assert ".TH" in shared_box.run("scdoc", input=path.read_text()).stdout
    for name, section in re.findall(r"\*(mprof[\w.-]*)\*\((\d)\)", path.read_text()):
        assert (PAGES / f"{name}.{section}.scd").exists()


@pytest.mark.parametrize("command", [None, *COMMANDS])
def test_examples_run(box, command):
    text = page(command)
    assert "# EXAMPLES" in text
    if not examples(text):
        pytest.skip("every example needs privileges or a server")
    box.compile("chain.c", output="prog")
    box.shell("set -x +o pipefail\n" + "\n".join(examples(text)))
