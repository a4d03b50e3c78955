"""Recordings with exactly the stacks that a test asks for, in a library with the names it asks for."""

import os

from harness import build_id
from perfdata import Recording

PID, BASE, SIZE, MILLISECOND = 4242, 0x7F0000000000, 16, 10**6


class Library:
    def __init__(self, box, names, path="libwork.so"):
        self.box, self.path = box, box / path
        source = "".join(f".type f{n}, %function\nf{n}: .skip {SIZE}\n.size f{n}, {SIZE}\n" for n in range(len(names)))
        (box / "work.s").write_text(source)
        box.run("gcc", "-shared", "-nostdlib", f"-Wl,--build-id,-soname={path},-z,noexecstack", "work.s", "-o", path)
        symbols = [line.split() for line in box.run("nm", path).stdout.splitlines()]
        first = next(int(address, 16) for address, _, name in symbols if name == "f0")
        self.addresses = {name: BASE + first + SIZE * n + SIZE // 2 for n, name in enumerate(names)}
        self.id = build_id(self.path)
        box.run("objcopy", *(f"--redefine-sym=f{n}={os.fsdecode(name)}" for n, name in enumerate(names)), path)

    def record(self, name, stacks, period=MILLISECOND, comm="work", event="cpu-clock"):
        """`stacks` maps a function, or a path of them from the root, to a count or to a list of periods."""
        recording = Recording(event)
        recording.comm(PID, comm, exec=True)
        recording.mmap(PID, BASE, 1 << 24, self.path, build_id=self.id)
        for path, periods in stacks.items():
            chain = [self.addresses[name] for name in (reversed(path) if isinstance(path, tuple) else [path])]
            for each in [period] * periods if isinstance(periods, int) else periods:
                recording.sample(PID, *chain, period=each)
        recording.save(self.box, name)
