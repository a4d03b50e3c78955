import re
import signal
from pathlib import Path

import pytest
from terminal import Terminal

FOREVER = 600_000
QUICKLY = ("-e", "cpu-clock", "-d", "0.1")


def tables(text):
    """The share of each function in each table."""
    return [{name: float(own) for own, name in re.findall(r"^ *(\S+)% .* (\S+)$", table, re.M)}
            for table in text.strip().split("\n\n")]


def is_running(pid):
    return Path(f"/proc/{pid}/exe").exists()


def test_old_samples_fade(box):
    program = box.compile("chain.c")
    decayed = tables(box.mprof("top", *QUICKLY, "--half-life", 0.02, program, 600).stdout)
    assert decayed[-1]["warm"] > 80
    plain = tables(box.mprof("top", *QUICKLY, "--half-life", 0, "-E", 2, "-s", "sym", program, 400).stdout)
    assert plain[-1] == {"hot": pytest.approx(75, abs=12), "warm": pytest.approx(25, abs=12)}


@pytest.mark.parametrize("option", ["-p", "-t"])
def test_a_running_target(box, option):
    target = box.start(box.compile("chain.c"), FOREVER)
    top = box.start("mprof", "top", *QUICKLY, option, target.pid)
    assert any(line.endswith(" hot\n") for line in top.stdout)
    top.send_signal(signal.SIGINT)
    top.communicate()
    assert top.returncode == 0 and target.poll() is None


def test_without_a_target_it_watches_the_user_s_own_processes(box):
    program = box.compile("chain.c")
    box.become_ordinary_user()
    if box.run("unshare", "-cpf", "--mount-proc", "true", status=None).returncode:
        pytest.skip("needs user namespaces")
    script = f"{program} {FOREVER} & mprof top -d 0.1 --duration 0.5 -s comm"
    assert " chain\n" in box.run("unshare", "-cpf", "--mount-proc", "sh", "-c", script).stdout


def test_errors(box):
    assert "cannot run" in box.mprof("top", "./missing", status=127).stderr
    assert "no process" in box.mprof("top", "-p", 2**22 + 1, status=1).stderr


def test_in_the_browser(box):
    box.compile("chain.c")
    terminal = Terminal(box).run("top", *QUICKLY, "sh", "-c", f"echo $$ >pid; echo noise; exec ./chain {FOREVER}")
    terminal.sees("live: sh", r"([5-9]\d|100)\.\d+% +\S+% .* hot ", r"\d\d samples", without="noise")
    terminal.press("p").sees("PAUSED")
    paused = terminal.sees(r"\S+ samples?")[0]
    for key, text in (("2", "middle"), ("3", "▏hot"), ("4", r"chain \d+"), ("1", "▾Self"), ("a", "BURN")):
        terminal.press(key).sees(text, re.escape(paused))
    terminal.press("p").sees("live: sh", "BURN", without=" " + re.escape(paused))
    for _ in range(5):
        terminal.press("C-z").sees("Stopped")
        assert terminal.is_restored()
        terminal.type("clear; fg; echo status=$?\r").sees("live: sh", without="Stopped")
    terminal.quit()
    assert not is_running((box / "pid").read_text().strip())


def test_a_paused_browser_follows_the_terminal_s_size(box):
    terminal = Terminal(box, (100, 24)).run("top", *QUICKLY, box.compile("chain.c"), FOREVER)
    terminal.sees("live: chain")
    terminal.press("p").sees("PAUSED")
    terminal.resize(140, 24).sees(r"\A.{130}")
    terminal.quit()


@pytest.mark.parametrize("milliseconds, state", [(FOREVER, "live"), (100, "ended")])
def test_ctrl_c_restores_the_terminal(box, milliseconds, state):
    terminal = Terminal(box).run("top", *QUICKLY, box.compile("chain.c"), milliseconds)
    terminal.sees(f"{state}: chain", " hot ")
    terminal.press("C-c").sees("status=0")
    assert terminal.is_restored()
