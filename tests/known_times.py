"""Compares a profile of `programs/known_times.c` with what that program says it used."""

import os
from collections import Counter
from pathlib import Path


def stolen():
    """The nanoseconds for which a host has stopped this machine's CPUs so far.

    The program's clocks leave them out. A thread that is gone before mprof can read /proc keeps them.
    """
    return int(Path("/proc/stat").read_text().split()[8]) * 10**9 // os.sysconf("SC_CLK_TCK")


def errors(printed, folded):
    """For each thread name, the profile's share less the true one, in percentage points."""
    truth = {name: int(time) for name, time in map(str.split, printed.splitlines())}
    found = Counter()
    for line in folded.splitlines():
        stack, _, weight = line.rpartition(" ")
        found[stack.partition(";")[0]] += int(weight)
    return {name: 100 * (found[name] / found.total() - time / sum(truth.values())) for name, time in truth.items()}
