mprof-record(1)

# NAME

mprof-record - sample a program, with complete stacks

# SYNOPSIS

*mprof record* [_OPTION_...] [*--*] _COMMAND_ [_ARGUMENT_...]

*mprof record* [_OPTION_...] *-p* _PID_ | *-a*

# DESCRIPTION

Samples *cpu-clock* at 999 Hz. Recordings of whole CPUs or of guests sample *cycles* instead, where
there is a PMU. For each sample the kernel copies the top of the stack; mprof unwinds that at once
and writes only the call chain. No stack memory reaches the file. A stack that did not reach its
thread's root is marked, and reports show it under *[truncated]*.

Each binary in a stack is copied to the cache, so the recording keeps its names after a rebuild.

The file has mode 0600. An existing one is renamed with *.old* once the command has started, unless
another mprof is still recording to it: then *record* fails without running the command. If two
start at the same instant, one may instead add its pid to the name, and says so.

The file is valid throughout: after *kill -9*, a full disk or a crash it has all but the last
second. It then lacks the waits that were still open, the unsampled time of threads that were still
alive, and its own copy of JIT names; for those, reports read the originals.

## Short threads and unsampled time

A thread that lives for less than a period gets no sample. So unless a rate was chosen, mprof raises
it while threads that use under 4 ms are at least 15% of the CPU time, and lowers it within 100 ms
after. A thread keeps the rate that it was born with, and each sample is weighed by its own period.

A thread whose children exit would lose its samples to them, so mprof stops the kernel from sharing
events between them. Each context switch of those children then costs more, up to several times as
much in a virtual machine.

The raised rate varies between 2,000 and 4,000 Hz, so that threads which all do the same are not all
sampled at the same point. Small rings, or the kernel's limit, can hold it lower. A thread's first
250 microseconds are still never seen, and count towards what it does next; *-F 20000* shows them.

mprof also records each thread's CPU time, and reports show the part that no sample saw as
*[unsampled]*, under the thread's name. At *kernel.perf_event_paranoid* 2 that includes all of an
ordinary user's time in the kernel. The kernel does not tell how long the end of each exit took.
For a command, mprof knows their sum, and shares it among them by an estimate. With *-p*, *-t* or *-D*
it is left out, which for a loop of tiny programs is about a tenth of the time.

That needs the first event to be a clock, with no *u* or *k* modifier, and a target other than
CPUs. For other events, a report's header gives the share of the count that went unsampled.

The kernel stops recording a process that runs a set-id or unreadable program, and a recording ends
with its command even if a daemon lives on. In both cases *record* and the report name the program.

# OPTIONS

*-o*, *--output* _FILE_
	Where to write; the default is _perf.data_. *-* writes the pipe form to stdout, and sends
	the command's stdout to stderr.

*-e*, *--event* _LIST_
	The events to sample; see *mprof-list*(1).

*-F*, *--freq* _HZ_
	Samples a second, or *max*.

*-c*, *--count* _N_
	Sample once in _N_ events instead. Tracepoints and breakpoints default to every one.

*-g*, *--call-graph* _MODE_
	*dwarf*[,_SIZE_] is the default, and what *-g* means. *fp* has the kernel follow frame
	pointers, for at most 127 frames; the chain is cut at the first address that is not in code.
	*raw*[,_SIZE_] stores the stack copies, to unwind later;
	they hold whatever was on the stack, the environment included. *none* records no stacks.

	_SIZE_ is the copy in bytes, at most 65528. The default is 62 KiB, or less if the rings are
	too small to hold 16 ms of such samples.

*--unwinder* _NAME_
	*mprof*, or *libunwind* to check it against.

*-m*, *--mmap-pages* _SIZE_
	Each CPU's ring, in pages or with a unit (*K*, *M*), rounded up to a power of two. The
	default holds 64 ms of samples, if *ulimit -l* allows.

*-z*, *--compression-level*[=_LEVEL_]
	Compress with zstd. The default level is 1.

*-N*, *--no-buildid-cache*
	Copy nothing to the cache.

*--off-cpu*
	Also record where threads block, as the event *offcpu-time*, whose period is nanoseconds.
	A wait still open at the end counts up to then. With *-p*, *-t* or *-D*, one already open counts
	from the start. Time spent runnable but waiting for a CPU is not counted. The default event
	is always *cpu-clock*, so that reports can add the two as *wall-clock*. This needs root, or
	*kernel.perf_event_paranoid* at 1 or less.

*--guest*
	Also sample KVM guests. Any of the *--guest*... options of *mprof*(1) implies it.

The options for what to watch and for finding binaries, and how signals reach the command, are in
*mprof*(1).

# JIT RUNTIMES

mprof reads _/tmp/perf-PID.map_ and jitdump files directly, from containers too, and keeps them
in the cache. A map must belong to the process's user and be no older than the process. Without a
cached copy, that of an attached process which has since ended need only be newer than the boot. A
map has no times, so where an address was reused the latest name wins; a jitdump tells the two
apart. JIT code is crossed by frame pointer.

Node.js
	*node --perf-basic-prof --interpreted-frames-native-stack*, or *--perf-prof* for a jitdump.

Java 17 and later
	*java -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit*. For
	a JVM that goes on running, use *jcmd PID Compiler.perfmap* before recording ends.

Python 3.12 and later
	*python -X perf*.

Go
	Nothing, as long as it was linked without *-s* and *-w*. Work that the runtime does on a
	system stack starts at *runtime.systemstack* or *runtime.mcall*, not at the goroutine.

# EXAMPLES

```
mprof record ./prog
mprof record -F 4000 -z -o fast.data ./prog
mprof record -o - ./prog | mprof report -i -
mprof record -p $PID --duration 10
sudo mprof record --off-cpu ./prog
```

# SEE ALSO

*mprof*(1), *mprof-report*(1), *mprof-list*(1)
