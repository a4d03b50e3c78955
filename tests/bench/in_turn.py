"""in_turn.py SECONDS: calls two pairs of short functions in turn. Prints rounds a second, and its parent's share of a CPU."""

import glob
import os
import sys
import time


def left_leaf():
    return sum(range(1500))


def right_leaf():
    return [number & 3 for number in range(600)]


def left():
    left_leaf()


def right():
    right_leaf()


def parents_time():
    return sum(int(open(path).read().split()[0]) for path in glob.glob(f"/proc/{os.getppid()}/task/*/schedstat")) / 1e9


def run(seconds):
    rounds, end = 0, time.perf_counter() + seconds
    while time.perf_counter() < end:
        left()
        right()
        rounds += 1
    return rounds


run(0.3)  # while the profiler starts
seconds, before = float(sys.argv[1]), parents_time()
print("result", run(seconds) / seconds, (parents_time() - before) / seconds, flush=True)
