mprof-stat(1)

# NAME

mprof-stat - count events while a program runs

# SYNOPSIS

*mprof stat* [_OPTION_...] [--] [_COMMAND_ [_ARGUMENT_...]]

# DESCRIPTION

Counts events in a command and its children, in running processes or on the whole machine, and
prints the totals on stderr in the layout of *perf stat*. It exits with the command's status.

The usual events are *task-clock* (*cpu-clock* for whole CPUs), *context-switches*,
*cpu-migrations*, *page-faults*, *cycles*, *instructions*, *branches* and *branch-misses*. After
*#* comes a figure derived from the count: CPUs utilized, GHz, instructions per cycle, a miss
rate, or a rate per second of CPU time.

*<not supported>* marks an event that this machine lacks, and *<not counted>* one that never got a
counter. If you may not watch the kernel, only user code is counted, and the events' names end in
*:u*.

When there are more events than counters, the events take turns on the counters. Each count is then
scaled to the whole time, and its line ends with the share of the time that was measured. On a
hybrid CPU each type of core has its own line, scaled as if the program had run only there, so do
not add those lines up. Counts for *-p* or *-t* together with *-C* are not scaled.

When it attaches to a running process, mprof counts no thread twice. If a thread is born while it is
attaching, it starts again. If threads keep being born so that it cannot finish cleanly, it says so.

# OPTIONS

*-e*, *--event* _LIST_
	The events to count instead of the usual ones; see *mprof-list*(1). May be repeated.
	*duration_time* is the elapsed time in nanoseconds. *user_time* and *system_time* are the CPU
	time of a command that is counted from its start to its exit.

*-d*, *--detailed*
	Also count loads and misses in the first and last levels of cache. *-dd* adds the
	instruction cache and the TLBs, and *-ddd* prefetches.

*-n*, *--null*
	Count nothing, and only time the run.

*--per-thread*
	With *-p* or *-t*, give each thread its own lines. What a thread starts later counts as
	that thread.

*-A*, *--no-aggr*
	With *-a*, *-C* or *-G*, give each CPU its own lines.

*-S*, *--sync*
	Call *sync*(2) before each run.

*--timeout* _MS_
	The same as *--duration*, in milliseconds.

*-r*, *--repeat* _N_
	Run the command _N_ times, and show each mean with its standard error. The exit status is
	that of the first run that failed.

*--table*
	With *-r*, also list each run's elapsed time, and how far that is from the mean.

*-I*, *--interval-print* _MS_
	Print the counts of every _MS_ milliseconds as they come, instead of totals.

*--interval-count* _N_
	Stop counting after _N_ intervals. A command runs on to its end.

*-B*, *--big-num*, *--no-big-num*
	Put commas between the thousands in the table (the default), or leave them out.

*-x*, *--field-separator* _SEP_
	Print CSV, with _SEP_ between the fields. *\\t* means a tab. The fields are: the time (with
	*-I*), the thread or CPU (with *--per-thread* or *-A*), count, unit, event, spread (with
	*-r*), nanoseconds measured, percentage measured, derived figure, its unit.

*--json*
	Print one line of JSON, or one for each interval. It has *counters*, *seconds* and, where
	they apply, *user_seconds*, *system_seconds*, *runs*, *spread_percent* and *time*. A counter
	has *event*, *value*, *running_percent* and, where they apply, *unit*, *derived*, *thread*,
	*cpu* and *spread_percent*. If an event has no count, *value* is null and *status* says why.

*-o*, *--output* _FILE_
	Print to _FILE_, or to stdout for *-*.

*--append*
	Add to _FILE_ instead of replacing it.

The options that choose a target are in *mprof*(1).

# EXAMPLES

```
mprof stat ./prog
mprof stat -r 3 -e task-clock,page-faults ./prog
mprof stat -I 50 -x, -o counts.csv ./prog
sudo mprof stat -a -e 'syscalls:sys_enter_read*' --duration 5
```

# SEE ALSO

*mprof*(1), *mprof-list*(1), *mprof-record*(1)
