mprof(1)

# NAME

mprof - a sampling profiler for Linux

# SYNOPSIS

*mprof* _COMMAND_ [_OPTION_...]

*mprof help* [_COMMAND_]

*mprof --version*

# DESCRIPTION

*mprof record* samples a program into _perf.data_, with complete stacks, and *mprof report* shows
where the time went. Neither frame pointers nor root are needed. The files are perf's format:
perf and Hotspot read mprof's, and mprof reads perf's.

Results go to stdout, and notes, warnings and errors to stderr. Names from a recording or a binary
may hold control characters, such as Unicode's direction controls. Every output format shows those
as *\\xNN*.

# COMMANDS

[[ *mprof-record*(1)
:[ sample a program into perf.data
|  *mprof-report*(1)
:  browse or print where the time went
|  *mprof-top*(1)
:  the same browser, live
|  *mprof-stat*(1)
:  count events
|  *mprof-annotate*(1)
:  show a function's source and instructions with their cost
|  *mprof-diff*(1)
:  compare two recordings
|  *mprof-export*(1)
:  write a flame graph, a pprof profile or folded stacks
|  *mprof-script*(1)
:  print each sample as text
|  *mprof-list*(1)
:  list this machine's events
|  *mprof-probe*(1)
:  define kernel and user probes
|  *mprof-inject*(1)
:  copy a recording, adding build ids or call chains
|  *mprof-archive*(1)
:  pack a recording's binaries for another machine
|  *mprof-buildid-list*(1)
:  list a recording's build ids
|  *mprof-buildid-cache*(1)
:  manage the cache of binaries
|  *mprof-completion*(1)
:  print the bash completion script

# OPTIONS

## Every command

*-q*, *--quiet*
	Print no notes or warnings. Errors are still printed.

*-v*, *--verbose*
	Explain what is being done, such as each file tried for a binary.

*-h*, *--help*
	List the command's options.

## Reading a recording

*-i*, *--input* _FILE_
	The recording: a file, the directory that *perf record --threads* writes, or *-* for stdin.
	The default is _perf.data_.

*--no-inline*, *--inline*
	Fold inlined functions into their callers, or show them as frames (the default).

*--fold* _LIST_
	Fold the frames of these binaries into their callers, as in *--fold libc.so.6*. This and the
	next option are for *report*, *top*, *diff* and *export*: see *FOLDING* in *mprof-report*(1).

*--interpreter-frames*
	Show CPython's own C functions among Python's frames. By default they are folded.

*--no-demangle*, *--demangle*
	Show functions by their mangled symbols, or by their names in the source (the default). A
	recording holds only demangled names, so *--no-demangle* needs the binaries, or the cache.

## Choosing samples

These work alike in every command that reads samples. A _LIST_ is separated by commas, and a list of
numbers may hold ranges such as *4-7*. Percentages are shares of the samples that pass these
filters.

*-e*, *--event* _LIST_
	Only these events. Modifiers may be left out. On a hybrid CPU, *cycles* means the cycles of
	every type of core. *wall-clock* is time on and off the CPU together; it needs a recording
	of *cpu-clock* or *task-clock* that was made with *--off-cpu*.

*-c*, *--comms* _LIST_
	Only threads that had one of these names when sampled. A star stands for a number, as in the
	pool _worker-\*_.

*-d*, *--dsos* _LIST_
	Only samples taken in these binaries, by base name or path. _[kernel]_ is the kernel.

*-S*, *--symbols* _LIST_
	Only samples taken in these functions, or in code inlined into them.

*--pid* _LIST_, *--tid* _LIST_
	Only these processes or threads.

*-C*, *--cpu* _LIST_
	Only these CPUs.

*--time* _RANGE_
	Only samples in this range of time. Give *+*_START_*,+*_STOP_ in seconds from the first
	sample, as the browser shows them, or _START_,_STOP_ in the seconds that *mprof script*
	prints. Either end may be left out. Or give a share of the recording, as *25%-50%* or *10%/3*
	(the third tenth). Separate several ranges by spaces.

	Of an off-CPU wait, only the part inside the range counts. A thread's unsampled time is
	taken to be spread evenly over its life.

*--host*, *--guest*
	Only samples of the host, or of its KVM guests.

*--focus* _REGEX_, *--ignore* _REGEX_
	Only stacks with, or without, a function that matches the extended regular expression.

## Finding binaries

A build id is a hash that the linker puts in a binary, and that tells one build from another. mprof
never uses a file whose build id differs from the recorded one.

A finished recording of mprof's holds the names of its code, and needs no binary for them. mprof still
looks for one that may know more. So a debug package that was installed after recording is used.

It looks for a binary in this order: a file named by an option below, the cache, the recorded path,
_/usr/lib/debug_ and the file that the binary's *.gnu_debuglink* names, and last the servers in
*DEBUGINFOD_URLS*. When nothing matches, a warning gives the id wanted, each file found, and what to
do.

*mprof record* knows a binary without a build id by a hash of its contents, taken while it runs. It
opens each binary as soon as that is mapped. Only root can open a library that has been deleted by
then, unless the process still has it open. For other users, mprof reads a 64-bit library from the
process's memory. That gives whole stacks, but names only for the functions that it exports. Those
names are stored in the recording, and nothing is cached.

A recording may have neither a build id nor a hash for a binary, as perf's often do. A file is then
used only if it is the very one that ran and has not changed since. That test needs the wall-clock
time of the run, which perf records only with *-k*. For perf's other recordings, mprof estimates the
time from the date of the recording's file and the machine's uptime.

A copied or piped recording has lost that date, so mprof can miss that a binary was overwritten in
place. It can miss a change made soon after the run: within a second, plus a thousandth of the
uptime. If the machine has restarted since the run, it can miss any change.

*--buildid-dir* _DIR_
	The cache; see *mprof-buildid-cache*(1).

*--symfs* _DIR_
	Look for recorded paths under _DIR_. If there is no build id to check, a file found there is
	trusted.

*-k*, *--vmlinux* _FILE_
	The host's kernel image, for its inlined frames, lines and instructions.

*--kallsyms* _FILE_
	A copy of the host's _/proc/kallsyms_, from any boot of that kernel. mprof trusts that it is
	of the right kernel. Functions in modules are named from it only if it is from the boot that
	was recorded. A file that is empty, or whose addresses are hidden, is not used, and mprof
	says so.

*--guestmount* _DIR_
	Look for each guest's files under _DIR/PID_, where _PID_ is the process that runs the guest,
	such as QEMU. mprof reads _proc/kallsyms_, _proc/modules_ and _sys/kernel/notes_ there, and
	for modules _sys/module_ or _lib/modules_.

*--guestkallsyms* _FILE_, *--guestmodules* _FILE_, *--guestvmlinux* _FILE_
	The kernel symbols, the list of modules and the kernel image of guests that are not under a
	*--guestmount*. Without the guest's kallsyms, mprof assumes that its kernel runs at the
	address that it was linked for. That is true only if the guest was booted with *nokaslr*. A
	list of modules whose addresses are hidden is not used, and mprof says so.

## What to watch

These options are for *record*, *stat* and *top*. By default the target is the command and all that
it starts. *-p*, *-t*, *-a*, *-C* and *-G* choose another target. A command given with one of them
only sets how long to watch.

*-p*, *--pid* _LIST_
	Running processes, with all their threads and descendants, existing and later. mprof itself
	is never among them. Commas or any white space separate the pids, so *-p $(pgrep nginx)*
	works. The recording ends when the named processes have ended.

*-t*, *--tid* _LIST_
	Running threads, and the threads and processes that they start from now on.

*-a*, *--all-cpus*
	The whole machine. This needs root, or *kernel.perf_event_paranoid* at 0 or less.

*-C*, *--cpu* _LIST_
	Whatever runs on these CPUs. With *-p* or *-t*, only those processes or threads, while they
	run on these CPUs.

*-G*, *--cgroup* _LIST_
	Whatever runs in these cgroups.

*-i*, *--no-inherit*
	Leave out child processes, and watch only the threads of the command or of the named
	processes. Before Linux 5.13, *stat* with this option also misses threads that start later.

*--all-user*, *--all-kernel*
	Give every event the modifier *u* or *k*, so that it counts only user code, or only the
	kernel. A clock is then sampled only there, but *stat* still counts all of its time.

*--filter* _TEST_
	Of the tracepoints in the *-e* before it, take only the hits whose fields pass the test, such
	as *'fd == 1 && count > 4096'*. The kernel does the testing. If it is repeated, all must pass.

*-D*, *--delay* _MS_
	Start after this many milliseconds.

*--duration* _SECS_
	Stop after this long. A command that is still running is then sent SIGTERM, as are
	its descendants in the same process group.

## Always so

These options of perf's ask for what mprof always does. They are accepted where perf has them. Most
of perf's other options and commands are refused with a line that says what to use instead.

*-T*, *--timestamp*; *-P*, *--period*; *--sample-cpu*; *-R*, *--raw-samples*
	A recording gives each sample's time, period and CPU, and the fields of a tracepoint.

*--no-bpf-event*
	The loading of BPF programs is not recorded, other than as the kernel's symbols.

*--scale*, *--no-merge*
	*stat* scales the counts of events that take turns, and gives each PMU's event its own line.

*-f*, *--force*
	A recording is read whoever owns it. A JIT runtime's files are still checked for their owner.

*-m*, *--modules*; *--demangle-kernel*
	Code in kernel modules is named, and the kernel's names are demangled as any others are.

*--percentage* relative
	Percentages are shares of the samples that pass the filters.

*--no-desc*
	*list* prints no descriptions of events.

*-l*, *--print-line*
	*annotate* shows the source line of the code.

# SIGNALS

The command that mprof runs keeps its stdin, its signals and its exit status. Measuring goes on
until the command exits.

The command gets each signal once. A signal sent to the process group, as Ctrl-C is, reaches it
directly. A signal sent to mprof alone is passed on. To tell these apart, mprof keeps an idle child
called _signal-witness_: if that child got the signal too, it was sent to the group. A tool that
picks processes by their program file, as *killall /usr/bin/mprof* does, also signals that child.
mprof then does not pass the signal on.

When a signal to mprof alone asks it to end, two more rules apply. If the command is stopped, mprof
also continues it. And if the signal is SIGINT or SIGQUIT, and both mprof and the command inherited
it as ignored, the command gets SIGTERM instead. A script's background jobs start with those two
signals ignored.

With no command, any signal that would end mprof ends the measurement, and the results are written.

If the output fails, as on a full disk or a closed pipe, measuring stops but the command runs on,
and mprof waits for it. If mprof is told to end while nothing reads its output, it gives up after
two seconds.

# ENVIRONMENT

*PERF_BUILDID_DIR*
	The cache, in place of _~/.debug_.

*MPROF_CACHE_LIMIT*
	The most that the cache's entries that may expire can take, such as *500M* or *1.5G*; *0*
	for no limit. The default is *4G*. The units are K, M, G and T, in either case and with or
	without B or iB. All are powers of 1024. See *mprof-buildid-cache*(1).

*DEBUGINFOD_URLS*, *DEBUGINFOD_TIMEOUT*
	The servers to download binaries and debug data from, and how many seconds to wait for a
	server that does not answer (default 10; 0 for no limit). After one timeout, mprof uses only
	the files that were downloaded earlier. Without *DEBUGINFOD_URLS*, mprof does not use the
	network. *record* never uses it.

*MPROF_THREADS*
	How many threads to work with. The output does not depend on it.

*TMPDIR*
	Where *record* and *top* keep their copies of perf maps, in place of _/var/tmp_.

*SYSFS_PATH*
	Where to read PMUs and CPUs, in place of _/sys_.

# EXIT STATUS

0 for success, 1 for failure and 2 for bad usage. *record* and *stat* exit with the command's
status: 128 plus the number of a signal that ended it, 127 if it was not found, and 126 if it could
not be run. If SIGINT ended the command, mprof dies of SIGINT too, so that a shell loop that runs it
stops.

# EXAMPLES

```
mprof record ./prog
mprof report --focus '^middle$' --time 0%-50%
```
