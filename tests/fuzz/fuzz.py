"""fuzz.py SECONDS [TARGET...]: runs the fuzz targets, two at a time. 0 is a short, seeded run."""

import os
import random
import re
import shutil
import struct
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
import go_table
import perfdata
from harness import BUILD, ROOT, Sandbox

OUT = ROOT / "build" / "fuzz"
SHORT_RUNS = {"recording": 5000, "syntax": 5000, "names": 3000}


def recordings(box):
    made = perfdata.Recording("cpu_core/cycles/", "cpu_atom/cycles/")
    made.comm(1, "a")
    made.mmap(1, 0x1000, 0x1000, "/a", build_id="ab" * 20)
    made.mmap(1, 0x2000, 0x1000, "//anon")
    made.mmap(7, 2**63, 0x1000, "[guest.kernel.kallsyms.7]_text", 2**63, misc=perfdata.GUEST_KERNEL)
    made.fork(2, 1)
    made.sample(2, 0x1000, 0x2001, event=1)
    made.round()
    made.sample(7, 2**63, misc=perfdata.GUEST_KERNEL)
    made.add(perfdata.LOST, perfdata.words(1, 2))
    yield from (made.as_file(), made.as_pipe())
    yield box.run("mprof", "inject", "-z", input=made.as_pipe(), text=False).stdout
    yield perfdata.traced('"n=%d %s", 6 / REC->n, __print_flags(REC->n, "|", { 1, "a" })', 2).as_file()
    dumps = perfdata.Recording(fields=perfdata.FIELDS | perfdata.REGS_USER | perfdata.STACK_USER)
    dumps.sample(1, 0x1000, after=perfdata.words(2, 16, 0x1001, 0x1002, 16))
    yield dumps.as_file()


def real_recordings(box):
    for options in ("--call-graph raw,64", "-e {cpu-clock,page-faults}:S", "-e sched:sched_process_exec", "--off-cpu"):
        for output in ("-o perf.data", "-o - >perf.data"):
            if not box.shell(f"mprof record -N -F 2000 {options} {output} true", status=None).returncode:
                # As of another machine, or every run would read this one's symbols.
                release = os.uname().release.encode()
                contents = (box / "perf.data").read_bytes().replace(release, release[::-1])
                for hex in re.findall(r"\b[0-9a-f]{40}\b", box.mprof("report", "-D").stdout):
                    contents = contents.replace(bytes.fromhex(hex), bytes.fromhex(hex)[::-1])
                yield contents


def archives(box):
    (box / "tiny.s").write_text(".text\n.fill 4\n")
    tiny = box.compile(box / "tiny.s", "-shared", "-nostdlib", "-g0", "-Wl,-N,--build-id")
    box.mprof("buildid-cache", "--buildid-dir", "cache", "-a", tiny)
    for flag in ("c", "cz"):
        yield box.run("tar", flag, "-b1", "-C", "cache", ".", text=False).stdout


def jit_files(box):
    load = struct.pack("<IIQ5Q", 0, 58, 1, 1, 0x1000, 0x1000, 16, 1) + b"f\0"
    move = struct.pack("<IIQ6Q", 1, 64, 2, 1, 0x2000, 0x1000, 0x2000, 16, 1)
    return [b"1000 10 one\n0x1008 20 two\r\n", struct.pack("<6I2Q", 0x4A695444, 1, 40, 62, 0, 1, 0, 0) + load + move]


def name_tables(box):
    parts = perfdata.binary_names(build_id="") + perfdata.binary_names("/jit-1.dump", "", load=(0, 0x2000, 0x20, 8))
    return [parts, perfdata.name_table(parts)]


def bare_images(box):
    yield from (go_table.image(release) for release in go_table.RELEASES)
    (box / "few.c").write_text("void one(void) {} void two(void) { one(); }")
    for style in ("gnu", "sysv"):
        library = box.compile(box / "few.c", "-shared", "-fPIC", "-nostdlib", "-s", f"-Wl,-z,noseparate-code,--hash-style={style}")
        yield go_table.without_sections(library.read_bytes())


SEEDS = {
    "image": bare_images,
    "names": name_tables,
    "recording": recordings,
    "archive": archives,
    "jit": jit_files,
    "kernel": lambda box: [b"ffffffff81000000 T _text\nffffffff81000010 t a\nffffffff81000020 T _etext\n"
                           b"ffffffffc0000000 t b\t[mod]\nmod 4096 0 - Live 0xffffffffc0000000\n"],
    "syntax": lambda box: [b"{cycles:u,faults/period=3,name='a'/}:S", b"mem:0x1000/8:w", b"software/config=1/k,r1a", b"10%/2",
                           b"1.5,2", b"a<b<c>>::operator<<", b"n=f:3@a.c x=p->q[2].r:u32 $params", b"f%return $retval"],
    "unwind": lambda box: [random.Random(seed).randbytes(1024) for seed in range(8)],
}


def fuzz(target, seconds):
    corpus = OUT / "corpus" / target
    if not seconds:
        shutil.rmtree(corpus, ignore_errors=True)
    corpus.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as directory:
        box = Sandbox(Path(directory), BUILD / "mprof")
        seeds = [*SEEDS[target](box)]
        if seconds and target == "recording":  # these differ from run to run
            seeds += real_recordings(box)
        for number, seed in enumerate(seeds):
            (corpus / f"seed-{number}").write_bytes(seed)
        length = [f"-max_total_time={seconds}"] if seconds else ["-seed=1", f"-runs={SHORT_RUNS.get(target, 20000)}"]
        done = subprocess.run([OUT / f"fuzz_{target}", corpus, *length, "-timeout=25", "-max_len=16384", f"-artifact_prefix={OUT}/{target}-"],
                              env=box.env | {"MPROF_FUZZ_SCRATCH": str(box.home)}, stderr=subprocess.PIPE, errors="replace")
    lines = done.stderr.splitlines()
    print(f"{target}:", "\n".join(lines[-70:] if done.returncode else [line for line in lines if line.startswith("Done")]), flush=True)
    return not done.returncode


if __name__ == "__main__":
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda target: fuzz(target, int(sys.argv[1])), sys.argv[2:] or SEEDS))
    print(f"{sum(results)} passed, {results.count(False)} failed")
    sys.exit(not all(results))
