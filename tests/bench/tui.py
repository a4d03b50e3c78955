"""Times the browser on a pseudo-terminal: its first screen, and its answer to each key.

    tui.py MPROF RECORDING [--perf]
"""

import contextlib
import fcntl
import os
import pty
import re
import select
import signal
import struct
import sys
import termios
import time
from pathlib import Path

ROWS, COLUMNS = 50, 200
PATIENCE = 600
QUIET = 0.15
UP, DOWN, RIGHT, PAGE_DOWN, END, ESCAPE = "\x1bOA", "\x1bOB", "\x1bOC", "\x1b[6~", "\x1bOF", "\x1b"
# Every view, and every kind of filter. Each key changes the screen.
KEYS = [
    *(DOWN, PAGE_DOWN, END, "s", "s", "\r", "\r", ESCAPE, ESCAPE),
    *("f", ESCAPE, "d", ESCAPE, "t", ESCAPE, "i", "i", "b", ESCAPE, "P", "P", "e"),
    *("/", "e", "r", "\r", "n", ESCAPE, "g", "a", "\t", ESCAPE),
    *("2", DOWN, "\r", "s", DOWN, "f", ESCAPE),
    *("3", DOWN, DOWN, "\r", "/", "a", "l", "\r", ESCAPE, "f", ESCAPE, ESCAPE),
    *("4", DOWN, RIGHT, " ", "\t", "\r", "\r", "1", ESCAPE, ESCAPE),
    *("5", "+", ">", "-", "\t", "\t", UP, RIGHT, "\r", ESCAPE, "]", "[", "i", "i", "f", ESCAPE),
    *("/", "a", "l", "\r", "n", ESCAPE, " ", ESCAPE, ESCAPE, "T", "s"),
    *("6", DOWN, "s", "?"),
]


@contextlib.contextmanager
def terminal(*argv):
    """Runs a program on a terminal of its own, and yields the other end of that."""
    pid, fd = pty.fork()
    if not pid:
        try:
            fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("4H", ROWS, COLUMNS, 0, 0))
            os.execvpe(argv[0], argv, os.environ | {"TERM": "xterm-256color", "LC_ALL": "C.UTF-8"})
        finally:
            os._exit(127)
    try:
        yield fd
    finally:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
        os.close(fd)


def await_text(fd, text):
    seen = b""
    while text not in seen:
        assert select.select([fd], [], [], PATIENCE)[0], f"{text} never came"
        seen = seen[-len(text) :] + os.read(fd, 1 << 16)


def watch(fd, seconds):
    deadline = time.monotonic() + seconds
    while (left := deadline - time.monotonic()) > 0:
        if select.select([fd], [], [], left)[0]:
            os.read(fd, 1 << 16)


def last_output(fd, patience):
    """When the screen stopped changing; None if it did not change."""
    last = None
    while select.select([fd], [], [], QUIET if last else patience)[0]:
        os.read(fd, 1 << 16)
        last = time.perf_counter()
    return last


def measure_keys(mprof, recording, patience=2):
    """Seconds to the first screen, a list of (seconds, key), and the peak megabytes."""
    start = time.perf_counter()
    with terminal(str(mprof), "report", "-i", str(recording)) as fd:
        await_text(fd, b"Function")
        first = (last_output(fd, 0) or time.perf_counter()) - start
        time.sleep(0.3)  # as long as a person takes to see it
        times = []
        for key in KEYS:
            start = time.perf_counter()
            os.write(fd, key.encode())
            times.append(((last_output(fd, patience) or start) - start, key))
        status = Path(f"/proc/{os.tcgetpgrp(fd)}/status").read_text()
    return first, times, int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1000


def measure(mprof, recording):
    """Seconds to the first screen, and seconds to answer the slowest key."""
    first, times, _ = measure_keys(mprof, recording)
    return first, max(times)[0]


def first_chart(mprof, recording):
    """Seconds from the start until the flame chart is on the screen."""
    start = time.perf_counter()
    with terminal(str(mprof), "report", "-i", str(recording)) as fd:
        await_text(fd, b"Function")
        os.write(fd, b"5")
        await_text(fd, b"brief calls")
        return time.perf_counter() - start


def slowest_keys(times, count):
    slowest = sorted(enumerate(times), key=lambda answer: answer[1], reverse=True)[:count]
    return ", ".join(f"#{at} {key!r} {seconds * 1000:.0f} ms" for at, (seconds, key) in slowest)


def perf_first_screen(recording, *options):
    start = time.perf_counter()
    with terminal("perf", "report", "--tui", "-i", str(recording), *options) as fd:
        await_text(fd, b"Symbol")
        return time.perf_counter() - start


if __name__ == "__main__":
    first_screen, answers, _ = measure_keys(*sys.argv[1:3])
    print(f"first screen: {first_screen * 1000:.0f} ms")
    print("slowest keys:", slowest_keys(answers, 8))
    if "--perf" in sys.argv:
        print(f"perf report --no-inline: {perf_first_screen(sys.argv[2], '--no-inline') * 1000:.0f} ms")
