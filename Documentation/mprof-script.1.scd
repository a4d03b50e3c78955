mprof-script(1)

# NAME

mprof-script - print each sample and its stack as text

# SYNOPSIS

*mprof script* [_OPTION_...]

# DESCRIPTION

Prints samples in time order, in the layout of *perf script*, which FlameGraph's scripts,
speedscope and the Firefox Profiler read. A sample is a heading line, then one line for each
frame from the leaf up, then a blank line. A recording without stacks has one line a sample.

An inlined frame shows *(inlined)* in place of its binary. A stack that did not reach its
thread's root ends in a frame named *[truncated]*. A frame without a name is *[unknown]*.

*srcline* gives a file's base name, and as many directories as tell it from the other files in
the samples. From a pipe, or past a million samples, only the samples so far count, so a file's
name may grow.

# OPTIONS

*-F*, *--fields* _LIST_
	The fields to print: *comm*, *pid*, *tid*, *cpu*, *time*, *period*, *event*, *trace* (a
	tracepoint's own fields), *addr*, *ip*, *sym*, *symoff*, *dso* and *srcline*. They always
	come in that order. With *+* or *-* before each, the list changes the default, which is
	those that the event has, without *pid*, *addr* and *srcline*.

*-G*, *--hide-call-graph*
	Print one line a sample. *--focus* and *--ignore* still look at the whole stack.

*--max-stack* _N_
	Print at most _N_ calls of each stack, from the leaf. By default there is no limit.

*--ns*
	Print times to the nanosecond.

*--header*
	Start with where and how the recording was made.

The options for reading a recording, choosing samples and finding binaries are in *mprof*(1).

# EXAMPLES

```
mprof record ./prog
mprof script -F +pid > profile.txt
mprof script -G -F time,sym,srcline
```

# SEE ALSO

*mprof*(1), *mprof-export*(1)
