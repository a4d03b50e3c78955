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

Results go to stdout, and notes, warnings and errors to stderr. Control characters in a name
from a recording or a binary, Unicode's direction controls included, are shown as *\\xNN*, in every
output format.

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

## Choosing samples

These work alike in every command that reads samples. A _LIST_ is separated by commas, and a
list of numbers may hold ranges such as *4-7*. Percentages are of the samples that are left.

*-e*, *--event* _LIST_
	Only these events. Modifiers may be left out, and *cycles* means every core type's.
	*wall-clock* is time on and off the CPU together, in an *--off-cpu* recording of a clock.

*-c*, *--comms* _LIST_
	Only threads that had one of these names when sampled.

*-d*, *--dsos* _LIST_
	Only samples taken in these binaries, by base name or path.

*-S*, *--symbols* _LIST_
	Only samples taken in these functions, or in code inlined into them.

*--pid* _LIST_, *--tid* _LIST_
	Only these processes or threads.

*-C*, *--cpu* _LIST_
	Only these CPUs.

*--time* _RANGE_
	_START_,_STOP_ in the seconds that *mprof script* prints, either of which may be left out;
	or a share of the recording, as *25%-50%* or *10%/3* (the third tenth). Separate several
	by spaces. A wait counts for its part inside the range. Unsampled time is spread evenly
	over its thread's life.

*--host*, *--guest*
	Only samples of the host, or of its KVM guests.

*--focus* _REGEX_, *--ignore* _REGEX_
	Only stacks with, or without, a function that matches the extended regular expression.

## Finding binaries

A binary is looked for in a file named here, the cache, the recorded path, _/usr/lib/debug_ and
its *.gnu_debuglink*, and last on the servers in *DEBUGINFOD_URLS*. A file whose build id is not
the recorded one is never used. When nothing matches, a warning gives the id wanted, each file
found, and what to do.

Where the recording has no build id, a file is used only if it is the very one that ran and has not
changed since. perf records no wall-clock time without *-k*, so for its recordings "since" is judged
from the recording's own date and the machine's uptime. For a copied or piped one, a file that was
overwritten in place within a second plus a thousandth of the uptime can go unnoticed, as can any
after a restart.

*--buildid-dir* _DIR_
	The cache; see *mprof-buildid-cache*(1).

*--symfs* _DIR_
	Look for recorded paths under _DIR_. Files there that have no build id to check are trusted.

*-k*, *--vmlinux* _FILE_
	The host's kernel image, for its inlined frames, lines and instructions.

*--kallsyms* _FILE_
	A copy of the host's _/proc/kallsyms_, from any boot of that kernel. It is trusted, but
	names modules only if it is from the recorded boot. A file that is empty, or whose addresses
	are hidden, is not used, and mprof says so.

*--guestmount* _DIR_
	Each guest's files under _DIR/PID_, where _PID_ is its VMM's: _proc/kallsyms_,
	_proc/modules_, _sys/kernel/notes_, and for modules _sys/module_ or _lib/modules_.

*--guestkallsyms* _FILE_, *--guestmodules* _FILE_, *--guestvmlinux* _FILE_
	The same for guests that are not under a *--guestmount*. Without its kallsyms, a guest's
	vmlinux is taken to run where it was linked, which needs *nokaslr*. A list of modules
	whose addresses are hidden is not used, and mprof says so.

## What to watch

For *record*, *stat* and *top*. With none of the first five, the target is the command and all
that it starts. With one, a command only says how long to watch.

*-p*, *--pid* _LIST_
	Running processes, with all their threads and descendants, existing and later. mprof itself
	is never among them. Commas or any white space separate the pids, so *-p $(pgrep nginx)*
	works. The recording ends when the named processes have.

*-t*, *--tid* _LIST_
	Running threads, with their later children.

*-a*, *--all-cpus*
	The whole machine. This needs root, or *kernel.perf_event_paranoid* at 0 or less.

*-C*, *--cpu* _LIST_
	Whatever runs on these CPUs; with *-p* or *-t*, those tasks while they do.

*-G*, *--cgroup* _LIST_
	Whatever runs in these cgroups.

*--no-inherit*
	Leave out child processes: only the command or the named processes, and their threads.
	Before Linux 5.13, *stat* then misses later threads too.

*-D*, *--delay* _MS_
	Start after this many milliseconds.

*--duration* _SECS_
	Stop after this long. A command that is still running is then sent SIGTERM, as are
	its descendants in the same process group.

# SIGNALS

A command keeps its stdin, its signals and its exit status. It gets each signal once, whether that
was sent to the process group, as Ctrl-C is, or to mprof alone. Measuring goes on until the command
exits. To tell the two cases apart, mprof keeps an idle child called _signal-witness_. A tool that
picks processes by their program file, as *killall /usr/bin/mprof* does, signals that child too.
mprof then takes the signal for the group's, and does not pass it on.

There are two exceptions, both for a signal to mprof alone that asks it to end. A stopped command is
also continued. And where both inherited SIGINT or SIGQUIT as ignored, as a script's background jobs
do, the command gets SIGTERM instead.

With no command, any signal that would end mprof ends the measurement, and the results are written.

If the output fails, as on a full disk or a closed pipe, measuring stops but the command runs on, and
mprof waits for it. If mprof is told to end while nothing reads its output, it gives up after two
seconds.

# ENVIRONMENT

*PERF_BUILDID_DIR*
	The cache, in place of _~/.debug_.

*DEBUGINFOD_URLS*, *DEBUGINFOD_TIMEOUT*
	Servers to download binaries and debug data from, and the seconds to wait for a silent one
	(default 10; 0 for no limit). After one timeout, only files that were downloaded earlier are
	used. Without the first, mprof uses no network. *record* never does.

*MPROF_THREADS*
	How many threads to work with. The output does not depend on it.

*SYSFS_PATH*
	Where to read PMUs and CPUs, in place of _/sys_.

# EXIT STATUS

0 for success, 1 for failure and 2 for bad usage. *record* and *stat* exit with the command's
status: 128 plus the number of a signal that ended it, 127 if it was not found, and 126 if it
could not be run. If SIGINT ended it, they die of SIGINT too, so that a shell stops its loop.

# EXAMPLES

```
mprof record ./prog
mprof report --focus '^middle$' --time 0%-50%
```
