"""What profiling Python costs, and how many stacks are impossible. tests/pythons installs the peers."""

import re
import statistics
from pathlib import Path

from python_frames import PYTHONS

PROGRAM = Path(__file__).with_name("in_turn.py")
PEERS = PYTHONS / "profilers/bin"
SPY = f"{PEERS}/py-spy record -r 999 -f raw -o stacks.txt"
# Each one's command, and one that prints its stacks, a line each with a weight.
TOOLS = {
    "no profiler": ("", "true"),
    "mprof": ("mprof record -e cpu-clock -F 999 -o python.data", "mprof export --format folded -i python.data"),
    "py-spy --native": (f"{SPY} --native --", "cat stacks.txt"),
    "py-spy --nonblocking": (f"{SPY} --nonblocking --", "cat stacks.txt"),
    "austin": (f"{PEERS}/austin -i 1001 -o stacks.txt", "cat stacks.txt"),
}
POSSIBLE = (["run", "left"], ["run", "left", "left_leaf"], ["run", "right"], ["run", "right", "right_leaf"])


def impossible_share(stacks):
    weights = {True: 0, False: 0}
    for line in stacks.splitlines():
        names = re.findall(r"\b(run|(?:left|right)(?:_leaf)?)\b(?!\.)", line)
        if set(names) - {"run"}:
            weights[names in POSSIBLE] += int(line.split()[-1])
    return weights[False] / max(1, sum(weights.values()))


def compare(shell, rounds=7, seconds=2):
    """They take turns, so that the machine's changes of pace hit all alike."""
    python = PYTHONS / "3.12/bin/python"
    if not python.exists() or not PEERS.exists():
        return print("  absent: run tests/pythons")
    results = {name: [] for name in TOOLS}
    for _ in range(rounds):
        for name, (record, show) in TOOLS.items():
            # A peer may report a failure when the program ends, or give up before it has.
            result = re.search(r"result (\S+) (\S+)", shell(f"{record} {python} {PROGRAM} {seconds}; true").stdout)
            if not result:
                print(f"  a run of {name} failed, and is left out")
                continue
            results[name].append((*map(float, result.groups()), impossible_share(shell(show).stdout)))
    medians = {name: list(map(statistics.median, zip(*runs))) for name, runs in results.items() if runs}
    alone = medians.pop("no profiler")[0]
    for name, (pace, cpu, impossible) in medians.items():
        targets = " (targets 3%, 2%, none)" if name == "mprof" else ""
        print(f"  {name}: {alone / pace - 1:.1%} slower, {cpu:.1%} of a CPU, {impossible:.2%} of stacks impossible{targets}")
