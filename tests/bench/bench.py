"""bench.py [WORD...]: times mprof beside its peers. Words choose the jobs whose names hold them."""

import os
import random
import re
import resource
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
import known_times
import perfdata
import python_peers
import tui
from harness import BUILD, NOBODY, PROGRAMS, ROOT, build_id

WORK = ROOT / "build" / "bench"
ENV = {"PATH": f"{BUILD}:{os.environ['PATH']}", "HOME": str(WORK), "PERF_PAGER": "cat", "TERM": "xterm-256color"}
HOTSPOT = str(next(Path("/usr/lib").glob("*/libexec/hotspot-perfparser"), "hotspot-perfparser"))
SAMPLY = "samply import --save-only --unstable-presymbolicate -o samply.json"
PERF_RECORD = "perf record -q --no-bpf-event -e cpu-clock"
COMPILE = f"-std=c++17 -O2 -c {PROGRAMS}/templates.cpp -o /dev/null"
NODE = f"node --perf-basic-prof --no-logfile-per-isolate --logfile=v8.log {ROOT}/tests/bench/workload.js"
AS_NOBODY = f"setpriv --reuid {NOBODY} --regid {NOBODY} --clear-groups"
PATIENCE = 150

# Recordings are perf's, so that every tool reads the same bytes. They are kept between runs.
INPUTS = {
    "cxx": f"g++ -O2 -g {PROGRAMS}/templates.cpp -o cxx",
    "wordfreq": f"gcc -O2 -g {PROGRAMS}/wordfreq.c -o wordfreq",
    "node.data": f"{PERF_RECORD} -o node.data -g -F 10000 -m 4096 {NODE} 29",
    "gxx.data": f"{PERF_RECORD} -o gxx.data --call-graph dwarf -F 999 g++ {COMPILE}",
    "cxx.data": f"{PERF_RECORD} -o cxx.data --call-graph dwarf -F 999 ./cxx 200",
    "small.data": f"{PERF_RECORD} -o small.data -g -F 999 ./cxx 10",
    "cxx-again.data": f"{PERF_RECORD} -o cxx-again.data --call-graph dwarf -F 999 ./cxx 200",
    "node.pipe": "perf inject -i node.data -o - >node.pipe",
}
REPORT = "perf report --stdio -i"
HOT = "malloc"
KERNEL_PROBE = "'vfs_read count file->f_flags'"
VMLINUX = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "mprof-lab/amd64/debug/vmlinux"

# (name, mprof's command, [(peer's command, target ratio)])
JOBS = [
    ("report, node", "report --stdio -i node.data", [
        (f"{SAMPLY} node.data", 5), (f"{REPORT} node.data --children -g none --no-inline", 25),
        (f"{HOTSPOT} --input node.data --output /dev/null", 2)]),
    ("report --no-children, node", "report --no-children -i node.data", [(f"{REPORT} node.data --no-children -g none", 4)]),
    ("report --children -g, node", "report --children -g -i node.data", [(f"{REPORT} node.data --no-inline", 50)]),
    ("script, node", "script -i node.data", [("perf script --no-inline -i node.data", 8)]),
    ("report --no-inline, g++ dumps", "report --no-inline -i gxx.data", [
        (f"{SAMPLY} gxx.data", 3), ("perf script --no-inline -i gxx.data", 10),
        (f"{HOTSPOT} --input gxx.data --output /dev/null", 2)]),
    ("report --children -g, C++ inlines", "report --children -g -i cxx.data", [(f"{REPORT} cxx.data", 15)]),
    ("record true", "record -q -o true.data true", [("perf record -q --no-bpf-event -o true.data true", 10)]),
    ("report, small", "report -i small.data", [(f"{REPORT} small.data -g none", 2)]),
    ("report --no-inline, small", "report --no-inline -i small.data", [(f"{SAMPLY} small.data", 2)]),
    ("report, pipe", "report -i - < <(cat node.pipe)", [(f"{REPORT} - -g none --no-inline < <(cat node.pipe)", 2)]),
    ("annotate", f"annotate --stdio -i cxx.data {HOT}", [(f"perf annotate --stdio -i cxx.data {HOT}", 2)]),
    ("diff", "diff cxx.data cxx-again.data", [("perf diff cxx.data cxx-again.data", 2)]),
    *((f"export {kind}", f"export --format {kind} -i node.data", [(f"{SAMPLY} node.data", 2)]) for kind in ("folded", "svg", "pprof")),
    ("inject -b --no-names", "inject -b --no-names -i node.data -o copy.data", [("perf inject -b -i node.data -o copy.data", 2)]),
    ("inject, adding names", "inject -i node.data -o copy.data", [(f"{SAMPLY} node.data", 2)]),
    ("buildid-list", "buildid-list -i node.data", [("perf buildid-list -i node.data", 2)]),
    ("buildid-list -H", "buildid-list -H -i node.data", [("perf buildid-list -H -i node.data", 2)]),
    ("archive", "archive node.data", [("/usr/lib/perf-core/perf-archive node.data", 2)]),
    ("stat true", "stat true", [("perf stat true", 2)]),
    ("probe -D, small", "probe -x ./wordfreq -D compare_words a", [("perf probe -x ./wordfreq -D 'compare_words a'", 2)]),
    ("probe -D, kernel", f"probe -k {VMLINUX} -D {KERNEL_PROBE}", [(f"perf probe -k {VMLINUX} -D {KERNEL_PROBE}", 2)]),
]


def shell(command, **options):
    return subprocess.run(["bash", "-c", command], cwd=WORK, env=ENV, capture_output=True, errors="replace", check=True, **options)


def run_quietly(script):
    return shell(f"ulimit -t {PATIENCE}; {script}", stdin=subprocess.DEVNULL).stdout


def peak_megabytes(command):
    """None if it fails. This also warms the page cache."""
    try:
        return int(run_quietly(f"command time -o peak -f %M {command} >/dev/null 2>&1 && cat peak")) / 1000
    except subprocess.CalledProcessError:
        return None


def seconds(command):
    """Timed inside the shell, to leave out its own start."""
    start, end = map(float, run_quietly(f"s=$EPOCHREALTIME; {command} >/dev/null 2>&1 && echo $s $EPOCHREALTIME").split())
    return end - start


def race(*commands):
    """Each one's median seconds. They take turns, so that the machine's changes of pace hit all alike."""
    rounds, deadline = [], time.monotonic() + 5
    while len(rounds) < 3 or len(rounds) < 41 and time.monotonic() < deadline:
        rounds.append([seconds(command) for command in commands])
    return map(statistics.median, zip(*rounds))


def compare(name, ours, peers):
    peak = peak_megabytes(f"mprof {ours}")
    print(f"{name}: " + (f"{peak:.0f} MB" if peak else "FAILED"))
    for command, target in peers if peak else []:
        label = re.sub(r" (-i |--input |-o )?\S+\.(data|json)| --stdio| --save-only.*| --output.*|/\S*/", "", command)
        if their_peak := peak_megabytes(command):
            own, theirs = race(f"mprof {ours}", command)
            print(f"  {theirs / own:7.1f}x (target {target:2}x) {own * 1000:6.1f} ms; {label}: {theirs * 1000:.0f} ms, {their_peak:.0f} MB")
        else:
            print(f"  absent, failed or too slow: {label}")


def cost_of_recording(name, command, options=""):
    shares = []
    for _ in range(3):
        # `times` gives the children's CPU; /proc, the recorder's.
        done = shell(f"mprof record {options} -o own.data bash -c '{command} >/dev/null; times; cat /proc/$PPID/task/*/schedstat'")
        lines = done.stdout.splitlines()
        workload = sum(60 * int(minutes) + float(rest) for minutes, rest in re.findall(r"(\d+)m([\d.]+)s", lines[1]))
        shares.append(sum(int(line.split()[0]) for line in lines[2:]) / 1e7 / workload)
    samples, complete = re.search(r"([\d,]+) samples.*?; (.*)", done.stderr).groups()
    print(f"  {name}: {statistics.median(shares):.2f}% of the workload's CPU (target 1%), "
          f"{(WORK / 'own.data').stat().st_size // int(samples.replace(',', ''))} bytes a sample, {complete}")


def recorder_cost():
    for command in (f"g++ {COMPILE}", f"clang++ {COMPILE}", "./cxx 400", f"{NODE} 4"):
        name = command.split()[0]
        if shutil.which(name) or (WORK / name).exists():
            cost_of_recording(name, command)


def compare_ways(name, target, ways, seconds_under, more_for=0):
    """
    How many times longer a job takes under each of `ways` than alone. They take turns, in a new
    order each round, for five rounds and then until `more_for` seconds have passed.
    """
    rounds, deadline = [], time.monotonic() + more_for
    while len(rounds) < 5 or time.monotonic() < deadline:
        order = random.sample(["", *ways.values()], len(ways) + 1)
        rounds.append({way: seconds_under(way) for way in order})
    ratios = (f"{label} {statistics.median(times[way] / times[''] for times in rounds):.2f}x" for label, way in ways.items())
    print(f"  {name} (target {target}; {len(rounds)} rounds):", ", ".join(ratios))


def elapsed(command):
    """Timed inside the recording, to leave out the recorder's start and end."""
    def seconds_under(way):
        said = shell(f"{way} bash -c 's=$EPOCHREALTIME; {command} >/dev/null; echo from $s $EPOCHREALTIME >&2' >/dev/null").stderr
        start, end = map(float, re.search(r"from (\S+) (\S+)", said).groups())
        return end - start

    return seconds_under


def pipe(pinning):
    return lambda way: float(re.search(
        r"([\d.]+) usecs/op", shell(f"{way} sh -c '{pinning} perf bench sched pipe -l 50000 >&2' >/dev/null").stderr)[1])


def redis(requests, over_tcp=False):
    """Only the server is recorded. The SETs take the recorder's start."""
    def seconds_under(way):
        with tempfile.TemporaryDirectory() as directory:
            os.chmod(directory, 0o777)
            path, port = f"{directory}/socket", free_port() if over_tcp else 0
            address = f"-h 127.0.0.1 -p {port}" if over_tcp else f"-s {path}"
            said = shell(f"""{way} redis-server --bind 127.0.0.1 --port {port} --unixsocket {path} --dir {directory} --save '' >/dev/null &
                until redis-cli -s {path} ping; do sleep 0.05; done; sleep 0.1
                redis-benchmark {address} -t set,get -n {requests} --csv; redis-cli -s {path} shutdown; wait""", timeout=PATIENCE).stdout
        return 1 / float(re.search(r'"GET","([\d.]+)', said)[1])

    return seconds_under


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def slowdown():
    """Each tool at its default rate. -B spares perf a pass over its file, after the workload."""
    ways = {"mprof": "mprof record -q --no-names -o slow.data",
            "perf -g": f"{PERF_RECORD} -B -N -o slow.data -g",
            "perf dwarf": f"{PERF_RECORD} -B -N -o slow.data --call-graph dwarf"}
    (WORK / "small.cpp").write_text("#include <iostream>\n#include <map>\nstd::map<std::string, int> counts;\n"
                                    "int main() { for (std::string word; std::cin >> word;) counts[word]++; }")
    loop = "for i in {1..500}; do /bin/true; done"
    compare_ways("g++", "1.03x", ways, elapsed(f"g++ -O2 -c small.cpp -o /dev/null"), 45)
    if shutil.which("redis-server"):
        compare_ways("Redis", "1.03x", ways, redis(20_000, over_tcp=True), 50)
    compare_ways("500 short processes", "perf dwarf's", ways, elapsed(loop), 25)
    compare_ways("perf bench sched pipe, on one core", "perf dwarf's", ways, pipe("taskset -c 0"), 20)
    shell("rm -f slow.data slow.data.old")


def waits():
    """How much longer a program that switches often takes."""
    ways = {"record": "./mprof record -N -o -", "--off-cpu": "./mprof record --off-cpu -N -o -"}
    if not os.geteuid():
        ways["--off-cpu as an ordinary user"] = f"{AS_NOBODY} {ways['--off-cpu']}"
    shutil.copy(BUILD / "mprof", WORK)
    compare_ways("perf bench sched pipe, on one core", "2x", ways, pipe("taskset -c 0"))
    compare_ways("perf bench sched pipe", "2x", ways, pipe(""))
    if shutil.which("redis-server"):
        compare_ways("Redis", "1.1x", ways, redis(80_000))


def go_workload():
    shell("go build -ldflags='-s -w' -o gofmt cmd/gofmt")
    return f"./gofmt -l {shell('go env GOROOT').stdout.strip()}/src/cmd/compile/internal/ssa/"


def dotnet_workload():
    """Its compiler, on a long file."""
    root = Path(shutil.which("dotnet")).resolve().parent
    library = max(root.glob("shared/Microsoft.NETCore.App/*/System.Private.CoreLib.dll"))
    methods = "".join(f"static int F{i}(int n) => n < 2 ? n : F{i // 2}(n - 1) + {i};\n" for i in range(30_000))
    (WORK / "long.cs").write_text(f"class Long {{\n{methods}}}")
    return f"dotnet {max(root.glob('sdk/*/Roslyn/bincore/csc.dll'))} -nologo -target:library -r:{library} long.cs"


def runtimes():
    """The recording has no names, so that every tool has to find them."""
    java = ROOT / "tests/bench/Workload.java"
    for name, tool, workload in (("node", "node", lambda: f"node {ROOT}/tests/bench/workload.js 4"),
                                 ("Java", "javac", lambda: f"java {java} {java}"),
                                 ("stripped Go", "go", go_workload), (".NET", "dotnet", dotnet_workload)):
        if not shutil.which(tool):
            print(f"  {name}: absent")
            continue
        command = workload()
        shell(f"mprof record --jit --no-names -F 5000 -o runtime.data {command} >/dev/null")
        compare(f"report, {name}", "report --stdio -i runtime.data",
                [(f"{SAMPLY} runtime.data", 2), (f"{REPORT} runtime.data --children -g none --no-inline", 2)])
        cost_of_recording("recorder", command, "--jit")


def python():
    python_peers.compare(shell)


def loss():
    shell(f"gcc -O2 {PROGRAMS}/chain.c -o chain")
    busy = lambda count: f"sh -c 'for i in $(seq {count * os.cpu_count()}); do ./chain 1500 & done; wait'"
    ordinary = AS_NOBODY if not os.geteuid() else ""
    shutil.copy(BUILD / "mprof", WORK)
    for name, command in {
        "ordinary user, 3 processes a core": f"{ordinary} ./mprof record -N -o - {busy(3)}",
        "the same with ulimit -l 0": f"ulimit -l 0; {ordinary} ./mprof record -N -o - {busy(3)}",
        "10 kHz, every core busy": f"mprof record -F 10000 -o - {busy(2)}",
        "parallel build of 3,000 processes": f"mprof record -o - sh -c 'seq 1000 | xargs -P{2 * os.cpu_count()} -I@ gcc -c -xc /dev/null -o /dev/null'",
    }.items():
        said = shell(f"{command} >/dev/null").stderr
        print(f"  {name}:", re.search(r"[\d,]+ samples", said)[0] + ",", re.search(r"[\d,]+ lost \S+|$", said)[0] or "none lost")


def accuracy():
    """The largest error in any thread name's share, as the median of three runs."""
    def perf_folded():
        lines = shell("perf script -i - -G -F comm,period <known.data").stdout.splitlines()
        return "\n".join(" ".join(line.split()) for line in lines)

    shell(f"gcc -O2 -D_GNU_SOURCE -pthread {PROGRAMS}/known_times.c -o known_times")
    shutil.copy(BUILD / "mprof", WORK)
    tools = {
        "mprof": ("./mprof record -N -o -", lambda: shell("mprof export --format folded -i known.data").stdout),
        "perf": (f"{PERF_RECORD} -N -o -", perf_folded),
        "perf -F 999": (f"{PERF_RECORD} -N -F 999 -o -", perf_folded),
    }
    users = {"this user": ""} if os.geteuid() else {"root": "", "an ordinary user": AS_NOBODY}
    for user, prefix in users.items():
        for order in ("in turn", "together"):
            worst = {}
            for name, (record, folded) in tools.items():
                def error():
                    said = shell(f"{prefix} {record} ./known_times 400 '{order}' >known.data").stderr
                    truth = "\n".join(re.findall(r"^\w+ \d+$", said, re.M))
                    return max(map(abs, known_times.errors(truth, folded()).values()))

                worst[name] = statistics.median(error() for _ in range(3))
            print(f"  {user}, {order} (target 3 points):", ", ".join(f"{name} {points:.1f}" for name, points in worst.items()))


def churn():
    def peak(count):
        return peak_megabytes(f"mprof record -o churn.data sh -c 'seq {count} | xargs -n1 -P{os.cpu_count()} true'")

    print(f"  the recorder's peak memory: {peak(10_000):.0f} MB for 10,000 processes, {peak(100_000):.0f} MB for 100,000")


def top():
    """Both watch for the same time, so what differs is the CPU that they use."""
    def cost(command):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        with tui.terminal(*command.split(), "-F", "999", "-e", "cpu-clock", "-p", str(watched.pid)) as fd:
            tui.watch(fd, 10)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    os.environ.update(ENV)
    with subprocess.Popen([WORK / "cxx", "100000"], stdout=subprocess.DEVNULL) as watched:
        own, theirs = cost("mprof top"), cost("perf top --call-graph dwarf")
        watched.kill()
    print(f"  {theirs / own:7.1f}x (target  2x) {own * 1000:.0f} ms of CPU in 10 s; perf top --call-graph dwarf: {theirs * 1000:.0f} ms")


def rings():
    shell(f"mprof record --call-graph raw,32768 -o raw.data g++ -DVARIANTS=2 {COMPILE}")
    print("  256 CPUs make 255,744 a second;", shell(f"{BUILD}/replay-rings raw.data").stdout.strip())


def browser():
    os.environ.update(ENV)
    first, slowest = min(tui.measure(str(BUILD / "mprof"), str(WORK / "node.data")) for _ in range(3))
    theirs = tui.perf_first_screen(str(WORK / "node.data"), "--no-inline")
    print(f"  first screen {first * 1000:.0f} ms, {theirs / first:.1f}x perf's (target 50x); slowest key {slowest * 1000:.0f} ms (target 50)")


def flame_chart():
    """perf draws none, but the tools that do start from the text of `perf script`."""
    os.environ.update(ENV)
    for name in ("small.data", "node.data"):
        own = statistics.median(tui.first_chart(BUILD / "mprof", WORK / name) for _ in range(5))
        for label, command in (("samply", f"{SAMPLY} {name}"), ("perf script", f"perf script --no-inline -i {name}")):
            if peak_megabytes(command):
                [theirs] = race(command)
                print(f"  {theirs / own:7.1f}x (target  2x) {own * 1000:6.1f} ms on {name}; {label}: {theirs * 1000:.0f} ms")
            else:
                print(f"  absent, failed or too slow: {label}")


def wait_table():
    """`perf sched` cannot read mprof's waits, so it reads its own recording of the same work."""
    for size, loops in (("small", 30), ("large", 6000)):
        workload = f"perf bench sched messaging --thread --group 2 --nr_loops {loops}"
        shell(f"mprof record --off-cpu -o waits.data {workload}")
        shell(f"perf record -q --no-bpf-event -g -e sched:sched_switch,sched:sched_waking -o sched.data {workload} || rm -f sched.data")
        compare(f"report --waits, {size}", "report --waits --stdio -i waits.data",
                [("perf sched timehist -i sched.data", 2), (f"{REPORT} waits.data --no-inline", 2)])
    shell("rm -f waits.data* sched.data*")


def distinct():
    """No two samples have the same stack, so nothing is saved by merging them."""
    os.environ.update(ENV)
    shell(f"gcc -O2 -g -fno-omit-frame-pointer {PROGRAMS}/distinct.c -o distinct")
    for functions, depth, target in ((16, 40, 3), (32, 50, 10)):
        name = f"distinct{functions}.data"
        if not (WORK / name).exists():
            shell(f"{PERF_RECORD} -o {name} -g -F 20000 -m 4096 ./distinct {functions} {depth} 10")
        compare(f"report, {functions} functions at depth {depth}", f"report --stdio -i {name}",
                [(f"{REPORT} {name} --children -g none", target)])
        size = (WORK / name).stat().st_size / 1e6
        report, (*_, browser) = peak_megabytes(f"mprof report -i {name}"), tui.measure_keys(BUILD / "mprof", WORK / name, 5)
        print(f"  memory: {report / size:.1f}x the file's size for report (target 3x), {browser / size:.1f}x for the browser (target 5x)")


def service():
    """An hour of 16 busy threads, and a tenth of that, made from node's stacks."""
    os.environ.update(ENV)
    for count in (5_700_000, 57_000_000):
        shell(f"{BUILD}/make-service node.data {count} service.data")
        start = time.monotonic()
        peak = peak_megabytes("mprof report -i service.data")
        print(f"  {count:,} samples: report {time.monotonic() - start:.1f} s, {peak:.0f} MB (target 45 s, 1,000 MB for the hour)")
        first, times, peak = tui.measure_keys(BUILD / "mprof", WORK / "service.data", 10)
        print(f"    browser {first:.1f} s, {peak:.0f} MB; {sum(seconds > 0.1 for seconds, _ in times)} of {len(times)} keys "
              f"take over 100 ms: {tui.slowest_keys(times, 5)}")
    shell("rm service.data")


def scale():
    def samples(recording, count):
        recording.mmap(1, 0x1000, 0x100000, "/none")
        for index in range(1000):
            recording.sample(1, *(0x1000 + 16 * (index >> depth) for depth in range(20)))
        recording.round()
        recording.records[1:] *= count // 1000

    def processes(recording, count):
        for pid in range(2, count):
            recording.fork(pid, 1)
            recording.comm(pid, "child", exec=True)
            for library in range(10):
                recording.mmap(pid, pid << 24 | library << 16, 0x1000, f"/none/{library}")
                recording.sample(pid, pid << 24 | library << 16)
            recording.fork(pid, 1, kind=perfdata.EXIT)

    def mappings(recording, count):
        for index in range(count, 0, -1):
            recording.mmap(1, index << 12, 0x1000, f"/none/{index}")
            recording.sample(1, index << 12)

    def kernel_addresses(recording, count):
        symbols = shell(f"nm {VMLINUX} | grep -E ' _e?text$' | sort").stdout.splitlines()
        start, end = (int(line.split()[0], 16) for line in symbols)
        recording.mmap(-1, start, end - start, "[kernel.kallsyms]_text", start, build_id(VMLINUX), perfdata.KERNEL)
        for address in random.Random(1).sample(range(start, end), count):
            recording.sample(1, address, misc=perfdata.KERNEL)

    jobs = [(samples, 3_000_000, ""), (processes, 10_000, ""), (mappings, 50_000, "")]
    for build, count, options in jobs + [(kernel_addresses, 100_000, f"-k {VMLINUX}")] * VMLINUX.exists():
        for name, size in (("tenth.data", count // 10), ("whole.data", count)):
            build(recording := perfdata.Recording(), size)
            recording.save(WORK, name)
        commands = [f"mprof report {options} -i {name}.data" for name in ("tenth", "whole")]
        (small_peak, large_peak), (small, large) = map(peak_megabytes, commands), race(*commands)
        print(f"  {count:,} {build.__name__}: {large * 1000:.0f} ms, {large / small:.1f}x the time of a tenth; {small_peak:.0f} to {large_peak:.0f} MB")
    shell("rm tenth.data whole.data")


def main(words):
    wanted = lambda name: not words or any(word in name for word in words)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    WORK.mkdir(parents=True, exist_ok=True)
    sys.stdout.reconfigure(line_buffering=True)
    for name, command in INPUTS.items():
        if not (WORK / name).exists():
            print(f"making {name}")
            shell(command)
    for name, ours, peers in JOBS:
        if wanted(name):
            compare(name, ours, peers)
    for job in (browser, flame_chart, wait_table, distinct, service, top, recorder_cost, slowdown, waits, runtimes, python, accuracy, loss, churn, rings, scale):
        if wanted(job.__name__):
            print(job.__name__.replace("_", " ") + ":")
            job()


if __name__ == "__main__":
    main(sys.argv[1:])
