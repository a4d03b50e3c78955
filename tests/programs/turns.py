"""turns.py LOG: takes turns between two callers, in the main thread, two others and a forked child.

It starts once `mprof record -v` has said in LOG whether it can read Python's frames.
It imports only built-in modules, so it runs without the standard library.
"""

import _thread
import posix
import sys
import time
import zlib

DATA = bytes(200000)


def a1():
    zlib.crc32(DATA)  # without the GIL


def b1(count):
    for _ in range(count):
        pass


def a():
    a1()


def b():
    sorted([5000], key=b1)  # through C


def take_turns():
    end = time.thread_time() + 0.06
    while time.thread_time() < end:
        a()
        b()


def first(done):
    take_turns()
    done.release()


def second(done):
    take_turns()
    done.release()


def child():
    take_turns()
    posix._exit(0)


def await_recorder():
    """It has no deadline, since an emulated clock races ahead whenever mprof waits for the host."""
    with open(sys.argv[1], "rb") as log:
        said = b""
        while b"reading the frames" not in said and b"cannot be" not in said:
            time.sleep(0.02)
            said += log.read()


def main():
    locks = {work: _thread.allocate_lock() for work in (first, second)}
    for work, done in locks.items():
        done.acquire()
        _thread.start_new_thread(work, (done,))
    take_turns()
    for done in locks.values():
        done.acquire()
    if not posix.fork():
        child()
    posix.wait()


await_recorder()
main()
