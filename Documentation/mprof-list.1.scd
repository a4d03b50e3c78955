mprof-list(1)

# NAME

mprof-list - list the events that this machine has

# SYNOPSIS

*mprof list* [*hw*|*sw*|*cache*|*pmu*|*tracepoint*|_PATTERN_]...

# DESCRIPTION

Lists the events that the *-e* option of *record*, *stat* and *top* takes on this machine. If kinds
are named, it lists only events of those kinds. A _PATTERN_ keeps the names that contain it or match
it as a shell pattern, in any case. Hardware and cache events are listed only if they can be opened.
Tracepoints usually need root. If nothing is listed, the exit status is 1.

# EVENTS

*-e* takes a comma-separated list of events and groups, in perf's syntax.

_NAME_
	A hardware, software or cache event, such as *cycles*, *page-faults* or *LLC-load-misses*,
	or an event that a PMU names in sysfs. A PMU is a source of events, such as the counters of
	a CPU. The vendors' tables of event names are not included.

*r*_HEX_
	A raw event of the CPU, such as *r1a8*.

_PMU_*/*_TERM_,...*/*
	An event of one PMU. A term is one of the PMU's events, or sets a field. The fields in the
	PMU's *format* directory take *=*_VALUE_, which is 1 if left out. *config=*, *config1=* and
	*config2=* set a whole word of the event's configuration. A name such as *imc* stands for
	*uncore_imc_0*, *uncore_imc_1* and so on, each of which is shown by itself.

_SYSTEM_*:*_EVENT_
	A tracepoint. Either part may have wildcards. By default every hit is a sample.

*mem:*_ADDRESS_[*/*_LENGTH_][*:*_ACCESS_]
	A breakpoint. _ACCESS_ is *rw* (the default), *w*, *r* or *x*; _LENGTH_ is 4 bytes by
	default. The address is hexadecimal if it starts with 0 or has a letter. By default every
	hit is a sample.

*{*_EVENT_,...*}*
	A group, whose events are always counted at the same time. The first is its leader.

Any event but a breakpoint takes the terms *period=*_N_, *freq=*_HZ_ and *name=*_TEXT_, as in
*page-faults/period=100/*. They override *-c* and *-F*.

On a hybrid CPU, an event or group that names no type of core is opened on each type that has it:
*cycles* becomes *cpu_atom/cycles/* and *cpu_core/cycles/*. A type whose CPUs are all offline is
left out. On arm64 before Linux 6.6, the generic cache events cannot be opened on each type. Name
the PMU's own event instead, as in *armv8_cortex_a55/l1d_cache_refill/*.

Where no PMU can sample *cycles*, as in most virtual machines, *record* and *top* say so and
sample *cpu-clock* with the same terms and modifiers.

# MODIFIERS

Modifiers follow an event or a group after a colon, or straight after the closing slash.

*u*, *k*, *h*
	Only in user code, the kernel or the hypervisor. They can be combined.

*G*, *H*
	Only in guests, or only in the host.

*I*
	Not while the CPU is idle.

*p*, *pp*, *ppp*, *P*
	With more and more precise addresses, or the most precise that the PMU has.

*D*, *e*
	*D* keeps the event on a counter at all times. *e* lets no other event use the PMU while
	this one does.

*S*
	On a group: only the leader takes samples, and each carries the counts of all. With a
	command, *-p* or *-t*, following the threads and children that start later needs Linux 6.12.
	On older kernels, *record* and the report say that they were missed.

# ENVIRONMENT

*SYSFS_PATH*
	Where to read about PMUs and CPUs, instead of _/sys_.

# EXAMPLES

```
mprof list sw
mprof list '*-faults'
mprof stat -e '{task-clock,page-faults}:u' ./prog
mprof record -e page-faults/period=10/ ./prog
sudo mprof record -e 'sched:sched_process_*' ./prog
```

# SEE ALSO

*mprof*(1), *mprof-record*(1), *mprof-stat*(1), *perf_event_open*(2)
