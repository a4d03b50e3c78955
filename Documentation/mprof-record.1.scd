mprof-record(1)

# NAME

mprof-record - sample a program, with complete stacks

# SYNOPSIS

*mprof record* [_OPTION_...] [*--*] _COMMAND_ [_ARGUMENT_...]

*mprof record* [_OPTION_...] *-p* _PID_ | *-a*

# DESCRIPTION

Samples a program, by default on the event *cpu-clock* and 999 times a second. A recording of whole
CPUs or of guests samples *cycles* instead, if the machine has hardware counters (a PMU).

For each sample the kernel copies the top of the thread's stack into a ring: a buffer, one for each
CPU, that mprof reads. mprof unwinds the copy at once and writes only the call chain, so no stack
memory reaches the file. If unwinding stops before the thread's outermost function, reports show
that stack under *[truncated]*.

When recording ends, mprof adds names to the file: the function, inlined frames and source lines at
every address in its stacks. The file then gives the same reports on any machine, and after the
program has been rebuilt. It holds no code, source text or memory. Adding names takes about as long
as a report. Ctrl-C skips it and leaves a good file, to which *mprof inject* can add them later.
A recording in a pipe has no names, and nor has one with *--call-graph raw*.

Each binary that appears in a stack is also copied to the cache (see *mprof-buildid-cache*(1)).
*annotate* reads instructions from there, and so do reports of a recording without names.

The recording has mode 0600. Once the command has started, mprof renames any earlier file of that
name, adding *.old*. But if another mprof is still recording to that file, *record* fails without
running the command. If two recorders start at the same instant, one may instead add its pid to the
name of its own file, and says so.

mprof can read the file at any moment. After *kill -9*, a full disk or a crash, it holds all but the
last second. Three things are written only at the end, so such a file lacks them: the *--off-cpu*
waits that had not finished, the unsampled time of threads that were still alive, and the names.
Reports then take names from the cache, and from the files that a JIT runtime wrote.

perf can read such a file too, unless the recorder died in the instant of a write. Then
*mprof inject -i* _FILE_ *-o* _COPY_ makes a copy that perf can read.

## Short threads and unsampled time

A period is the time between two samples, and a thread that runs for less than one gets no sample.
So unless you chose a rate, mprof raises it while short threads take at least 15% of the CPU time. A
short thread is one that uses under 4 ms in its life. mprof lowers the rate again within 100 ms
after their share falls. A thread keeps the rate that it was born with. Each sample is weighted by
its own period, so a change of rate does not distort the shares.

The raised rate varies between 2,000 and 4,000 Hz, so that threads which all do the same work are
not all sampled at the same point in it. Small rings, or the kernel's limit on the rate, can hold it
lower. Even at the raised rate, no sample falls in a thread's first 250 microseconds, and that time
counts towards what the thread does next. To see into it, use *-F 20000*.

To save time, the kernel can swap a parent's events with its child's when it switches between them.
A child that then exits takes away the parent's progress towards its next sample. So mprof turns
that swapping off for a thread whose children exit. Each context switch of those children then costs
more, up to several times as much in a virtual machine.

mprof also records each thread's CPU time. Reports show the part that no sample saw as
*[unsampled]*, under the thread's name. When *kernel.perf_event_paranoid* is 2, an ordinary user
cannot sample the kernel, so all time in the kernel is unsampled.

The kernel does not say how long each thread spends in the last part of its exit. When mprof runs a
command, it knows the sum of those times, and divides it among the threads by an estimate. With
*-p*, *-t* or *-D* that time is left out. In a loop that runs tiny programs, the part left out is
about a tenth of the total.

*[unsampled]* appears only if the first event is *cpu-clock* or *task-clock* with no *u* or *k*
modifier, and the target is not whole CPUs. For other events, a report's header says what share of
the event's count went unsampled.

Two kinds of program are missed. The kernel stops recording a process once it runs a set-id or
unreadable program. And a recording ends with its command, even if the command leaves a daemon
running. In both cases *record* and the report name the program.

# OPTIONS

*-o*, *--output* _FILE_
	Where to write; the default is _perf.data_. With *-*, mprof writes the recording to stdout,
	in a form that can be read from a pipe. The command's own stdout then goes to stderr.

*-e*, *--event* _LIST_
	The events to sample; see *mprof-list*(1).

*-F*, *--freq* _HZ_
	Samples a second, or *max*.

*-c*, *--count* _N_
	Take a sample every _N_ events, instead of at a rate. For tracepoints and breakpoints, the
	default is to sample every hit.

*-g*, *--call-graph* _MODE_
	How to get stacks. *dwarf*[,_SIZE_] unwinds a copy of the stack, as described above. It is
	the default, and what *-g* means. *fp* has the kernel follow frame pointers, for at most 127
	frames; mprof cuts the chain at the first address that is not in code. *raw*[,_SIZE_] stores
	the stack copies in the file, to be unwound later. They hold whatever was on the stack,
	including the environment. *none* records no stacks.

	_SIZE_ is how many bytes of the stack to copy, at most 65528. The default is 62 KiB, or less
	if the rings are too small to hold 16 ms of such samples. With *dwarf*, the BPF helper copies
	what lies beyond it.

*--no-bpf*
	Do without the BPF helper: see *DEEP STACKS*.

*--unwinder* _NAME_
	*mprof* (the default) or *libunwind*. Use the second to check mprof's own unwinder.

*-m*, *--mmap-pages* _SIZE_
	The size of each CPU's ring, in pages or with a unit (*K*, *M*), rounded up to a power of
	two. The default holds 64 ms of samples, if *ulimit -l* allows. With the BPF helper it is
	at least 8 MiB, on machines of up to 64 CPUs.

*-z*, *--compression-level*[=_LEVEL_]
	Compress with zstd. The default level is 1.

*-N*, *--no-buildid-cache*
	Copy nothing to the cache.

*--no-names*
	Add no names to the file. Reports then need the binaries, or the cache.

*--jit*
	Have node, Java, .NET and other runtimes name their code and keep frame pointers. See
	*JIT RUNTIMES*.

*--args*
	Also record each process's command line, for *mprof report -s cmdline* and the browser's
	process tree. Command lines can hold secrets, so without this none is kept but mprof's own.

	Each is read from _/proc_ just after the process's *exec*(2). It is *[unknown]* if the
	process was gone by then, or has not called *exec* since its *fork*(2).

*--off-cpu*
	Also record where threads are blocked or wait for a CPU, and who wakes them. See *WAITS*.
	Without it, the closing line says so if the program mostly waited.

*-d*, *--data*
	Also record each sample's data address, for events that have one, such as *page-faults*.
	*mprof script -F +addr* prints it. Mappings of data are not recorded, so it gets no name.

*-s*, *--stat*
	Also record each thread's count of each event, for *perf report -T*. If the first event is a
	clock, its counts are recorded anyway. The kernel gives the others as threads exit, and
	leaves some threads out, as it does for perf.

*-k*, *--clockid* _CLOCK_
	Times are always from *CLOCK_MONOTONIC*, so only that is accepted, also as *mono*,
	*monotonic* or *1*.

*--guest*
	Also sample KVM guests. Any of the *--guest*... options of *mprof*(1) implies it.

The options for what to watch and for finding binaries, and how signals reach the command, are in
*mprof*(1).

# DEEP STACKS

The kernel copies at most 64 KB of a stack, and stops at the first page that was never touched. mprof
therefore attaches a small BPF program, the helper, which copies the rest at the instant of the
sample. Stacks of up to 2 MiB and 8,100 frames are then whole. A stack that the kernel copies whole
is not copied again. The helper's bytes never reach the file, and it leaves the kernel with mprof,
even after *kill -9*.

The helper is used whenever it can be loaded. That takes root (or CAP_BPF and CAP_PERFMON), Linux
5.17 or later with BTF, libbpf, and an mprof that was built with clang. *-v* says why loading failed.

These stacks have only the kernel's copy, and are marked *[truncated]* if that is too little:

- Those of tracepoints and probes, and of any *--call-graph* but *dwarf*.
- Those that the C library did not make, such as a fiber's, a goroutine's or an alternate signal
  stack. Nor is the end known of a 32-bit program's threads, or of a child forked by a thread.
- Those that come too fast. The helper takes at most half of a CPU's time, and three quarters of its
  ring. A lower *-F* or a larger *-m* makes room.

# PYTHON

With the BPF helper, stacks show the frames of CPython 3.9 to 3.15 among the native ones, with no
option. The interpreter may be free-threaded, stripped, started by a wrapper or attached to. It must
be a 64-bit build whose file is called _python_, _python3\*_ or _libpython3\*_. Another version gets a
warning, and only its C functions.

The helper copies the thread's list of frames at the instant of the sample, whether or not it holds
the GIL. A frame's function is its qualified name, such as *Order.total* (before 3.11, *total*). Its
binary is its source file, and its line is the one being run. Names and paths are the only text from
the process that reaches the recording. Reports fold the interpreter's C functions into the Python
function that they serve: see mprof-report(1). The trampolines of *-X perf* are left out.

One frame, *[unknown Python]*, stands for frames that could not be had:

- In a process's first 10 to 70 ms, until mprof has examined its interpreter. A forked child has its
  frames from the start.
- In a wait whose stack was read from _/proc_, such as one that began before *-p* attached.
- When the helper's data was lost, or the interpreter was changing the list.

Before 3.11 each Python call also takes C frames, so recursion is cut sooner: in 3.9, at about 2,700
calls. While *throw()* passes through a generator, as when *asyncio* cancels a task, 3.9 hides the
generator's callers. Both kinds of stack are marked as truncated. From 3.11, such a generator may be
shown outside the C functions that called *throw()*.

Tracepoints and probes have no Python frames, nor has any *--call-graph* but *dwarf*. A thread that
has entered a second interpreter shows the frames of only one.

# WAITS

*--off-cpu* adds two events, whose periods are nanoseconds: *offcpu-time*, in which a thread is
blocked, and *runqueue-time*, in which it could run but has no CPU. The default event is then always
*cpu-clock*, and the three add up to each thread's *wall-clock* time. A wait that is open when the
recording starts or ends counts from that start, or up to that end. With *-a*, *-C* or *-G*, a
thread counts from its first switch.

Every length is measured. What else is known depends on the user's rights:

[[ *Rights*
:[ *Blocked stack*
:[ *Preempted stack*
:[ *Waker*
|  root
:  sampled
:  sampled
:  yes
|  *perf_event_paranoid* 1
:  sampled
:  sampled
:  no
|  *perf_event_paranoid* 2
:  read from _/proc_
:  the last CPU sample
:  no

A waker is the thread and stack that ended a wait, or else a timer or an interrupt. From that moment
the wait is *runqueue-time*; without a waker, all of it counts as blocked. Recent kernels report
only the wake-ups that happen on a recorded thread, and so not those by another program, by a timer
that interrupts another program or an idle CPU, or by the last part of an exit.

Reading a stack from _/proc_ takes the right to trace the thread. Yama may refuse that with *-p* and
*-t*, and the waits are then *[unknown]*. Such a stack has no kernel frames. It may be truncated in a
function that calls *alloca*(3), in JIT code, and on arm64.

To bound the cost, mprof samples about 2,000 switches and wake-ups a second, and reads about 1,000
short waits. A thread that is blocked for 17 ms or more still gets its own stack, though in a very
busy program it may lack its waker. A shorter wait that was missed is charged to a sampled one of
the same thread and length. Totals stay true, and the report's header says how much is estimated.
An ordinary user cannot catch waits of a few microseconds, which are *[unknown]*. Nor can such a user
read a thread that has been woken. On a machine that is short of CPUs, a brief wait and the delay after
it may therefore be charged to a longer wait of the same thread.

# JIT RUNTIMES

A runtime that compiles code as it runs can list that code's names in a perf map,
_/tmp/perf-PID.map_, or in a jitdump file. mprof reads both directly, from containers too, and keeps
copies in the cache. The runtime's own files stay where it wrote them.

*--jit* asks for those through the command's environment, so it reaches a runtime under any wrapper
script that passes that on. Your own values win: mprof puts its options before yours, and leaves
other variables as you set them. A version that is too old runs as usual, without names,
except as noted below.

Node.js
	*NODE_OPTIONS* gains *--perf-basic-prof --interpreted-frames-native-stack*. node then also
	writes an _isolate-\*.log_. mprof removes those that a recorded process made during the run,
	unless they hold the results of an option such as *--prof*. Old releases of node, such as 10
	and 12.4, refuse the second option in *NODE_OPTIONS* and do not start.

Java 17 and later
	*JAVA_TOOL_OPTIONS* gains *-XX:+IgnoreUnrecognizedVMOptions*, *-XX:+PreserveFramePointer*
	and *-XX:-MethodFlushing*. *\_JAVA_OPTIONS* gains *-XX:+UnlockDiagnosticVMOptions* and
	*-XX:+DumpPerfMapAtExit*. The JVM says so on stderr, and no longer refuses an unknown *-XX*
	option of yours. Without frame pointers, a stack is truncated where compiled code calls
	interpreted code. The JVM frees no compiled code in this mode, so a long run may need a
	larger *-XX:ReservedCodeCacheSize*.

.NET 6 and later
	*DOTNET_PerfMapEnabled=1* and *DOTNET_PerfMapStubGranularity=2*.

Erlang/OTP 25 to 32
	*ERL_OTP25_FLAGS* and its like gain *+JPperf true*. An emulator of those releases that was
	built without the JIT refuses to start.

Julia
	*ENABLE_JITPROFILING=1*.

Python 3.12 and later
	*PYTHONPERFSUPPORT=1*. It slows code that makes many calls, and is needed only without the
	BPF helper: see *PYTHON*.

Three runtimes have no variable that is safe to set, and need an option of their own:
*ruby --yjit-perf* (3.3 and later), *php -d opcache.jit_debug=16* with PHP's JIT on, and
*wasmtime --profile=perfmap*. Otherwise the stacks of Ruby, PHP, Perl and Lua show only the
interpreter's C functions.

Go 1.18 and later needs no option, even when it is stripped. Its stacks go on from the system stack
and from C code to the goroutine. They are truncated if that C code has reused the frame pointer's
register, and in calls from C back into Go: build the C code with *-fno-omit-frame-pointer*.

## Attaching to a JVM

With *--jit* and *-p*, mprof asks each JVM for its map when recording begins and when it ends, as
*jcmd PID Compiler.perfmap* does. That replaces any map that the process had. *--jit* also asks a
JVM that the command leaves running, unless whole CPUs are recorded. The first request takes a
SIGQUIT, which mprof sends only if the JVM's _hsperfdata_ file says that tools may attach. Java 8,
and a JVM in a user namespace, answer only their own user.

A JVM's map lists only the code that is there at that moment. If the two maps differ at an address,
its name is ambiguous. If the JVM exits first, code that it compiled meanwhile has no names. And
unless it runs with *-XX:-MethodFlushing*, a method that is in neither map may get the name of
other code that had its address.

## Reused addresses

A runtime may put new code where it has freed old code. A jitdump says when it did so. A map does
not, so *record* and *top* note when each line is written. Where the time is not known, a name that
could be one of several is shown as *[ambiguous:* _NEW_ | _OLD_*]*. That is so:

- for a few milliseconds around the line's writing, or up to 20 ms while the map keeps growing. On a
  busy machine it can be longer;
- while the line was in the runtime's buffer. But a line that is still there when recording ends
  is not seen at all, and the older name stays;
- throughout a recording in which the map was written anew, as *jcmd* does. *top* instead
  uses the new lines from then on;
- throughout a recording that has no names, such as perf's or a killed one.

In case a map is written anew, both commands keep a copy of it while they run. That is in a nameless
file in *TMPDIR*, or else in _/var/tmp_.

If a runtime still has part of its jitdump in a buffer when recording ends, reports use the finished
file for as long as it exists. *mprof inject* can then store its names.

## Stacks and trust

mprof reads JIT code from the running process, so that a sample in a prologue, an epilogue or a
function without a frame keeps its caller. That needs the right to trace the process. Without it,
and for stack copies that are unwound later, such samples are under *[truncated]*. With the same
right, code that a program has moved to huge pages keeps the names from its file. The code is read
up to 200 ms after its sample. If the runtime has overwritten it by then, the sample may be given a
wrong caller.

Anyone can write to _/tmp_, so a map is used only if it belongs to the process's user and is no
older than the process. The test of age is weaker in one case: mprof attached to the process, the
process has since ended, and the cache has no copy of its map. Its start time is then unknown, so
the map need only be newer than the last boot.

# EXAMPLES

```
mprof record ./prog
mprof record -F 4000 -z -o fast.data ./prog
mprof record -o - ./prog | mprof report -i -
mprof record --jit java -jar $JAR
mprof record -p $PID --duration 10
mprof record --off-cpu ./prog
```

# SEE ALSO

*mprof*(1), *mprof-report*(1), *mprof-list*(1)
