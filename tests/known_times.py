"""Compares a profile of `programs/known_times.c` with what that program says it used."""

from collections import Counter


def errors(printed, folded):
    """For each thread name, the profile's share less the true one, in percentage points."""
    truth = {name: int(time) for name, time in map(str.split, printed.splitlines())}
    found = Counter()
    for line in folded.splitlines():
        stack, _, weight = line.rpartition(" ")
        found[stack.partition(";")[0]] += int(weight)
    return {name: 100 * (found[name] / found.total() - time / sum(truth.values())) for name, time in truth.items()}
