mprof-top(1)

# NAME

mprof-top - show where time is going now

# SYNOPSIS

*mprof top* [_OPTION_...] [[--] _COMMAND_ [_ARGUMENT_...]]

# DESCRIPTION

Opens the browser of *mprof-report*(1) on live samples, with complete stacks. It writes no
recording.
Without a terminal it prints a table at each update, until the target ends or you press Ctrl-C.

With no target it watches the whole machine where that is allowed. Otherwise it watches your own
processes, and those that they start.

A sample loses weight as it ages. It is forgotten after 30 seconds, or once 250,000 newer samples
have come. A stack is forgotten with the last sample that has it. A binary is closed some time after
its last sample and process have gone, but the name of each function that was sampled is kept. *p*
pauses: the numbers stand still, every view still works, and new samples are dropped.

While the browser is open, the standard streams of _COMMAND_ are _/dev/null_. The browser stays open
when the target ends, and quitting ends _COMMAND_. The exit status is mprof's own, unless _COMMAND_
could not be run.

# OPTIONS

*--stdio*, *--tui*
	Print tables, even on a terminal; or open the browser there, which is the default.

*-d*, *--interval* _SECS_
	The time between updates (default 1).

*--half-life* _SECS_
	The time in which a sample loses half its weight (default 5). With 0 it loses none.

*-s*, *--sort* _KEYS_
	Group rows as *mprof report* does. With *cmdline*, command lines are read as for
	*mprof record --args*.

*--children*, *--no-children*; *-n*, *--show-nr-samples*; *--percent-limit* _PCT_; *--max-stack* _N_
	The order, columns, rows and depth, as in *mprof-report*(1).

*-K*, *--hide_kernel_symbols*; *-U*, *--hide_user_symbols*
	The same as *--all-user* and *--all-kernel*.

*--comms* _LIST_, *--dsos* _LIST_, *--symbols* _LIST_
	Only samples of these threads, binaries or functions.

*-E*, *--entries* _N_
	The rows in each printed table (default 20).

*--no-inline*
	Fold inlined functions into their callers.

*-e*, *--event* _LIST_; *-F*, *--freq* _HZ_; *-c*, *--count* _N_; *-m*, *--mmap-pages* _SIZE_
	What to sample and how often, as in *mprof-record*(1).

*-g*, *--call-graph* _MODE_, *--no-bpf*, *--unwinder* _NAME_
	How to get stacks, as in *mprof-record*(1).

*--off-cpu*
	Also show where threads wait, as in *mprof-record*(1). A wait shows while it lasts, so a long
	one counts as several.

*--source-dir* _DIR_, *-M*, *--disassembler-style* _SYNTAX_
	For the browser's *a* key: see *mprof-annotate*(1).

The options for targets and for finding binaries are in *mprof*(1). No debuginfod server is asked.

# EXAMPLES

```
mprof top ./prog
mprof top --stdio -E 5 -s sym ./prog
mprof top -p $PID
sudo mprof top
```

# SEE ALSO

*mprof*(1), *mprof-record*(1), *mprof-report*(1)
