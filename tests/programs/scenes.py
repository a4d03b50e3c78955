"""scenes.py SECONDS SCENE...: runs each scene for that much CPU time. Tests find lines by their comments."""

import asyncio
import ctypes
import os
import sys
import threading
import time
import zlib

DATA = bytes(range(256)) * 16


def spin(count=300):
    total = 0
    for step in range(count):  # spins
        total += step & 3  # spins
    return total


def repeat(work):
    """A stalled virtual machine's clock runs on without samples, so a turn counts for only so much."""
    left = float(sys.argv[1])
    while left > 0:
        began = time.thread_time()
        for _ in range(10):
            work()
        left -= min(time.thread_time() - began, 0.005)


def a1():
    zlib.adler32(DATA)


def b1():
    zlib.crc32(DATA)


def a():
    a1()  # calls a1


def b():
    b1()


def alternate():
    a()
    b()


class Größe:
    def __init__(self):
        spin()


def method():
    Größe()


def produce():
    for _ in range(5):
        yield spin()


def generator():
    sum(produce())


def catch():
    try:
        yield
    except KeyError:
        yield spin(3000)


def delegate():
    yield from catch()


def throw():
    delegating = delegate()
    next(delegating)
    delegating.throw(KeyError)


def long_names():
    name = "é" * 3000
    exec(compile(f"def {name}(): spin(3000)\n{name}()", "/" + "ü" * 3000, "exec"), {"spin": spin})


async def inner():
    await asyncio.sleep(0)
    spin(3000)


async def outer():
    await inner()


def coroutine(loop=asyncio.new_event_loop()):
    loop.run_until_complete(outer())


@ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
def compare(left, right):
    spin()
    return 0


def callback(libc=ctypes.CDLL(None)):
    libc.qsort(ctypes.create_string_buffer(8), ctypes.c_size_t(8), ctypes.c_size_t(1), compare)


def reuse(count=[0]):
    """Each function is freed before the next is made. One named for 0 calls only a1, and one for 1 only b1."""
    count[0] += 1
    turn, names = count[0] % 2, {"a1": a1, "b1": b1}
    source = f"def made{turn}():\n for _ in range(100): {'ab'[turn]}1()\nmade{turn}()"
    exec(compile(source, f"made{turn}.py", "exec"), names)
    names.clear()


def descend(depth):
    return descend(depth - 1) if depth else spin(200000)


def deep():
    sys.setrecursionlimit(5000)
    descend(1100)


def squeeze():
    zlib.compress(DATA * 20)  # without the GIL


def threads():
    both = [threading.Thread(target=repeat, args=[work]) for work in (squeeze, method)]
    for thread in both:
        thread.start()
    for thread in both:
        thread.join()


def forked():
    if not os.fork():
        repeat(spin)
        os._exit(0)
    os.wait()


def daemon():
    parent = os.getpid()
    if os.fork():
        os._exit(0)
    while os.getppid() == parent:
        time.sleep(0.001)


def nap():
    time.sleep(float(sys.argv[1]))


def wait_for_input():
    print("ready", flush=True)
    input()


for scene in sys.argv[2:]:
    if scene in ("deep", "threads", "forked", "daemon", "nap", "wait_for_input"):
        globals()[scene]()
    else:
        repeat(globals()[scene])
